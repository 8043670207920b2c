"""The score function against the pathwise gradient, as a Gaussian policy narrows."""

import math
from functools import cache

import varsim as vs
from varsim.common.text import Text
from varsim.notes.framework.demo import Axis, Frame, Slider, along, demo

_SIGMAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10)
_ESTIMATORS = {
    Text("Score function", "得分函数法"): vs.RewardToGo(),
    Text("Score function, with a baseline", "得分函数法（有基线）"): vs.RewardToGo("value"),
    Text("Pathwise", "路径梯度"): vs.Pathwise(),
}


@cache
def _variances(T: int) -> dict[Text, list[float]]:
    problem = vs.LQG(A=0, B=0, Q=0, R=1, horizon=T)
    policies = [vs.Gaussian(0, offset=1, log_std=math.log(sigma)) for sigma in _SIGMAS]
    return {
        name: [vs.exact(problem, policy, each).variance[1] for policy in policies]
        for name, each in _ESTIMATORS.items()
    }


@demo(
    section="continuous",
    title=Text("Score function and pathwise gradients", "得分函数法与路径梯度"),
    problem=Text(
        r"At each of $T$ steps the action is normal with mean 1 and standard deviation $\sigma$, "
        "and pays $-a^2$. The numbers are variances of one estimate of the mean's gradient. The "
        "score function is weighted by reward-to-go, and its baseline is $V_t$.",
        r"共 $T$ 步，每步的动作服从均值为 1、标准差为 $\sigma$ 的正态分布，奖励为 $-a^2$。"
        "所示为对均值的梯度做单次估计的方差。得分函数法以后续回报加权，其基线为 $V_t$。",
    ),
    hint=Text(
        "Narrow the policy. Which estimator suffers, and how much of that does a baseline undo?",
        "让策略变窄：哪个估计量会变差？基线能挽回多少？",
    ),
    sliders={
        "sigma": Slider(Text(r"Standard deviation $\sigma$", r"标准差 $\sigma$"), _SIGMAS, 1),
        "T": Slider(Text("Horizon $T$", "时域 $T$"), (1, 2, 5, 10, 20), 1),
    },
    charts=[
        (
            Axis(Text("σ", "σ"), (0.01, 10), log=True),
            Axis(Text("Variance", "方差"), (1e-4, 1e8), log=True),
        )
    ],
)
def pathwise(sigma: float, T: int) -> Frame:
    return along(_SIGMAS, _variances(T), sigma)
