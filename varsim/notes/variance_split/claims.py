"""Beyond the notes: the variance has four parts, and a baseline reaches one."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import equal, identity
from varsim.notes.framework.setting import standard_setting
from varsim.notes.framework.setup import Setup
from varsim.notes.variance_split import experiments
from varsim.plotting.wording import SOURCE_NAMES


@claim(
    "variance-split",
    experiments.variance_split,
    section="split",
    rank=1,
    title=Text("A baseline reaches one part of the variance", "基线只能触及方差的一部分"),
    statement=Text(
        "An estimate's variance is the sum of four parts: from the start state, the actions, the "
        "transitions and the reward's noise. A state baseline changes only the actions' part.",
        "估计的方差是四部分之和，分别来自初始状态、动作、状态转移和奖励噪声。"
        "状态基线只改变来自动作的那一部分。",
    ),
    assumptions=Text(
        "The episodes come from the policy itself. An episode is revealed in order, and each event "
        "is charged the mean square of the change that it makes in the expected estimate.",
        "轨迹由策略本身采样。按时间顺序逐个揭示轨迹中的事件；每个事件使估计的条件期望发生变化，"
        "这一变化的均方就是它对方差的贡献。",
    ),
    expected=Text(
        r"In the one step, the estimate $\psi\,(r-b)$ is a sum of four uncorrelated terms: ±1 by "
        "the start, ±$(3-b)$ by the action, ±2 by the outcome, and noise of variance 1/4. On the "
        "three states the parts come from the exact engine alone.",
        r"在单步问题中，估计 $\psi\,(r-b)$ 是四个互不相关的项之和：初始状态决定 ±1，"
        "动作决定 ±$(3-b)$，转移结果决定 ±2，噪声的方差为 1/4。三状态问题的各部分只来自精确计算。",
    ),
    sampled=Text(
        "The whole variance, on independent episodes. No part is sampled on its own.",
        "在独立的轨迹上采样总方差；各部分不单独采样。",
    ),
)
def variance_split(r: experiments.SplitRemedies, *, horizon: int, gamma: float) -> Argument:
    yield Setup(
        Text("One step, to check on paper.", "可以手算的单步问题。"), *experiments.on_paper()
    )
    yield Setup(
        Text("Three states.", "三状态问题。"), *standard_setting(horizon=horizon, gamma=gamma)
    )

    parts = np.array([[1, (3 - b) ** 2, 4, 1 / 4] for b in experiments.PAPER_BASELINES])
    baselines = [f"b = {b}" for b in experiments.PAPER_BASELINES]
    each_part = [Text(f"{b}: ", f"{b}：") + name for b in baselines for name in SOURCE_NAMES]
    what = Text(
        "In the one step the parts are 1, $(3-b)^2$, 4 and 1/4",
        "单步问题中，四部分依次为 1、$(3-b)^2$、4 和 1/4",
    )
    yield identity(what, r.paper_parts.ravel(), parts.ravel(), at=each_part)
    what = Text("Its variance is their sum", "其方差等于四部分之和")
    yield (whole := equal(what, r.paper_variance, parts.sum(1), margin=0.03, at=baselines))
    yield whole.planted(
        Text("The best baseline removes the outcome's part too", "最优基线也能消除转移带来的方差"),
        predicted=parts.sum(1) - [0, 4],
    )

    what = Text(
        "On three states, the four parts add up to the variance", "三状态问题中，四部分之和等于方差"
    )
    yield equal(what, r.variance, r.parts.sum(1), margin=0.06, at=r.names)
    what = Text(
        "With $V_t(s)$, and with a poor baseline of {b}, the other parts are reward-to-go's",
        "无论基线是 $V_t(s)$ 还是很差的常数 {b}，其余三部分都与后续回报的相同",
    ).format(b=number(experiments.POOR_BASELINE))
    others = [0, 2, 3]
    found, names = np.c_[r.parts[2], r.poor_parts][others], [SOURCE_NAMES[i] for i in others]
    yield identity(what, found, r.parts[1, others, None], at=names)
