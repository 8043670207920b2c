"""The weight that a group estimator gives a prompt, against the group size and the pass rate."""

from functools import cache

import varsim as vs
from varsim.common.text import Text
from varsim.notes.framework.demo import Axis, Frame, Slider, along, demo

_RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
_RATE = Text("Pass rate", "通过率")


@cache
def _weights(G: int) -> dict[Text, list[float]]:
    prompt = vs.MDP.bandit([1, 0])
    policies = [vs.Softmax.from_probabilities([[p, 1 - p]]) for p in _RATES]
    estimators = {"GRPO": vs.GRPO(G, eps=0.0), "Dr. GRPO": vs.DrGRPO(G), "RLOO": vs.RLOO(G)}
    return {
        Text(name, name): [vs.exact(prompt, policy, each).scale or 0.0 for policy in policies]
        for name, each in estimators.items()
    }


@demo(
    section="8",
    title=Text("Groups and pass rates", "组大小与通过率"),
    problem=Text(
        "One prompt, whose $G$ responses each score 1 with the pass rate and otherwise 0. Its "
        "weight is the estimator's mean over the true gradient, so 1 is unbiased. GRPO divides by "
        r"the group's sample standard deviation, with no $\epsilon$.",
        "一道题采样 $G$ 个回答，每个回答按通过率得 1 分，否则得 0 分。题目的权重是估计量的期望"
        r"与真实梯度之比，1 表示无偏。GRPO 除以组内的样本标准差，不加 $\epsilon$。",
    ),
    hint=Text(
        "Enlarge the group, and compare a hard prompt with a middling one.",
        "加大组的规模，比较难题与中等难度题目的权重。",
    ),
    sliders={
        "G": Slider(Text("Group size $G$", "组大小 $G$"), (2, 3, 4, 8, 16, 32, 64, 128), 8),
        "rate": Slider(_RATE, _RATES, 0.5),
    },
    charts=[(Axis(_RATE, (0, 1)), Axis(Text("Weight", "权重"), (0, 9)))],
)
def groups(G: int, rate: float) -> Frame:
    curves = _weights(G)
    return along(_RATES, curves, rate)
