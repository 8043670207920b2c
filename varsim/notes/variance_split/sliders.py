"""Each estimator's variance by its source, against slips and the reward's noise."""

import numpy as np

import varsim as vs
from varsim.common.text import Text
from varsim.notes.framework.demo import Axis, Frame, Series, Slider, demo
from varsim.notes.variance_split.experiments import REMEDIES
from varsim.plotting.wording import SOURCE_NAMES

# A chart cannot set a formula.
_ROWS = [*list(REMEDIES)[:2], Text("Value baseline", "价值基线"), Text("TD error", "TD 误差")]


@demo(
    section="split",
    title=Text("Where the variance comes from", "方差从哪里来"),
    problem=Text(
        "Two states, either as likely to be the start, 5 steps and a uniform policy. An action "
        "names the next state, but may slip to the other. A step taken in the second state pays 1, "
        "and every reward has normal noise. The baseline and the TD error use the exact $V_t(s)$.",
        "两个状态，等概率地作为起点；共 5 步，策略均匀。动作指定下一个状态，但可能打滑到另一个。"
        "在第二个状态每走一步得 1，每个奖励都带正态噪声。基线和 TD 误差使用精确的 $V_t(s)$。",
    ),
    hint=Text(
        "A baseline shortens one part only. Make the moves slip, and see how much it leaves.",
        "基线只能缩短其中一段。加大打滑的概率，看看它还剩多大作用。",
    ),
    sliders={
        "slip": Slider(Text("Chance of a slip", "打滑的概率"), (0, 0.05, 0.1, 0.2, 0.3, 0.4), 0.1),
        "noise": Slider(
            Text("Reward's standard deviation", "奖励噪声的标准差"), (0, 0.25, 0.5, 0.75, 1), 0.5
        ),
    },
    charts=[(Axis(Text("Total variance", "总方差"), (0, 32)), Axis(Text("Estimator", "估计量")))],
)
def variance_split(slip: float, noise: float) -> Frame:
    moves = [[[1 - slip, slip], [slip, 1 - slip]]] * 2
    mdp = vs.MDP(moves, [[0, 0], [1, 1]], start=[0.5, 0.5], horizon=5, reward_std=noise)
    policy = vs.Softmax(np.zeros(mdp.shape))
    totals = np.array([vs.variance_split(mdp, policy, each).totals for each in REMEDIES.values()])
    parts = zip(SOURCE_NAMES, totals.T, strict=True)
    bars = [Series(name, part, _ROWS, "bar") for name, part in parts]
    return Frame(dict(zip(_ROWS, totals.sum(1), strict=True)), [bars])
