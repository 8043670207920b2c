"""The variance as a parabola in the baseline, beside the estimates' distribution."""

from functools import cache

import numpy as np

import varsim as vs
from varsim import closed_forms
from varsim.common.text import Text
from varsim.notes.framework.demo import Axis, Frame, Series, Slider, demo

_MEANS, _CHANCES, _NOISE = np.array([7.0, 3.0]), np.array([0.7, 0.3]), 1.0
_BASELINES = np.arange(43) / 5
_VARIANCE = Text("Variance", "方差")
_GRADIENT = Text("True gradient", "真实梯度")
_BEST = Text("Optimal baseline", "最优基线")
_RETURN = Text("Mean return", "平均回报")


@cache
def _moments(b: float) -> tuple[float, float, float]:
    bandit, policy = vs.MDP.bandit(_MEANS, _NOISE), vs.Softmax.from_probabilities([_CHANCES])
    moments = vs.exact(bandit, policy, vs.Reinforce(baseline=b))
    return moments.mean[0, 0], moments.variance[0, 0], moments.gradient[0, 0]


@demo(
    section="6",
    title=Text("The baseline", "基线"),
    problem=Text(
        "Two arms pay 7 and 3, plus normal noise of standard deviation 1. The policy pulls the "
        r"first with probability 0.7. An estimate is $\psi\,(r-b)$ for the first arm's logit, "
        r"so the score $\psi$ is 0.3 or −0.7.",
        "两个臂的平均奖励为 7 和 3，另加标准差为 1 的正态噪声。策略以 0.7 的概率选第一个臂。"
        r"对第一个臂的 logit，单次估计为 $\psi\,(r-b)$，得分函数 $\psi$ 取 0.3 或 −0.7。",
    ),
    hint=Text(
        "Move the baseline: the spread changes, and the mean does not. Is the mean return best?",
        "移动基线：分布的宽窄在变，期望不变。平均回报是最好的基线吗？",
    ),
    sliders={"b": Slider(Text("Baseline $b$", "基线 $b$"), _BASELINES.tolist(), 0)},
    charts=[
        (Axis(Text("Baseline", "基线"), (0, 8.4)), Axis(_VARIANCE, (0, 4.2))),
        (
            Axis(Text("One estimate", "单次估计"), (-4, 6)),
            Axis(Text("Density", "概率密度"), (0, 1.2)),
        ),
    ],
)
def baseline(b: float) -> Frame:
    mean, variance, gradient = _moments(b)
    best = closed_forms.optimal_baseline(_CHANCES, _MEANS)[0]
    estimates = np.linspace(-4, 6, 201)
    density = closed_forms.bandit_estimate_density(estimates, _CHANCES, _MEANS - b, _NOISE)
    parabola = [
        Series(_VARIANCE, _BASELINES, [_moments(each)[1] for each in _BASELINES]),
        Series(_VARIANCE, b, variance, "point"),
        Series(_BEST, best, 0, "rule"),
        Series(_RETURN, _CHANCES @ _MEANS, 0, "rule"),
    ]
    spread = [
        Series(Text("Estimates", "估计值的分布"), estimates, density, "area"),
        Series(_GRADIENT, gradient, 0, "rule"),
    ]
    readouts = {_VARIANCE: variance, Text("Mean", "期望"): mean, _GRADIENT: gradient, _BEST: best}
    return Frame(readouts, [parabola, spread])
