"""Variance against the horizon, the batch size and the reward's mean."""

from functools import cache

import numpy as np

import varsim as vs
from varsim.common.arrays import Floats
from varsim.common.text import Text
from varsim.notes.framework.demo import Axis, Frame, Slider, along, demo
from varsim.notes.framework.setting import noise_setting

_HORIZONS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
_ESTIMATORS = {
    Text("Whole return", "整条回报"): vs.Reinforce(),
    Text("Reward-to-go", "后续回报"): vs.RewardToGo(),
    Text("Reward-to-go less $V_t$", "后续回报减去 $V_t$"): vs.RewardToGo(baseline="value"),
}


@cache
def _variances(estimator: vs.Estimator, reward_mean: float) -> Floats:
    settings = (noise_setting(T, reward_mean) for T in _HORIZONS)
    return np.array([vs.exact(*each, estimator).total_variance for each in settings])


@demo(
    section="8",
    title=Text("Horizon and batch size", "时域与批量"),
    problem=Text(
        r"One state, $T$ steps and no discount. Each reward is normal with mean $\mu$ and variance "
        "1, whatever the action, and each score is ±1. The numbers are variances of the mean of "
        r"$B$ estimates. The baseline $V_t=(T-t)\mu$ knows the step.",
        r"单状态，共 $T$ 步，无折扣。每步奖励服从均值为 $\mu$、方差为 1 的正态分布，与动作无关；"
        r"得分函数取 ±1。所示为 $B$ 次估计取平均后的方差。基线 $V_t=(T-t)\mu$ 随时间步变化。",
    ),
    hint=Text(
        "Make the horizon ten times as long. What batch undoes that? Then give the reward a mean.",
        "把时域加长到十倍，批量要多大才能抵消？再让奖励的均值不为零。",
    ),
    sliders={
        "T": Slider(Text("Horizon $T$", "时域 $T$"), _HORIZONS, 10),
        "B": Slider(Text("Batch $B$", "批量 $B$"), (1, 3, 10, 30, 100, 300, 1000, 10_000), 1),
        "mean": Slider(Text(r"Reward's mean $\mu$", r"奖励均值 $\mu$"), (0, 0.1, 0.3, 1, 3), 0),
    },
    charts=[
        (
            Axis(Text("Horizon T", "时域 T"), (1, 1000), log=True),
            Axis(Text("Variance", "方差"), (1e-4, 1e10), log=True),
        )
    ],
)
def horizon(T: int, B: int, mean: float) -> Frame:
    curves = {name: _variances(each, mean) / B for name, each in _ESTIMATORS.items()}
    return along(_HORIZONS, curves, T)
