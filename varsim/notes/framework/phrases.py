"""What several topics say alike, in their claims, figures and tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats
from varsim.common.text import Text
from varsim.notes.framework.evidence import aside
from varsim.notes.framework.setting import standard_setting
from varsim.notes.framework.setup import Setup
from varsim.notes.framework.verdict import Check, Labels
from varsim.statistics import scale_and_cosine

BY_FORMULA = Text("The formulas stated.", "文中给出的公式。")
BY_DIFFERENTIATION = Text(
    r"The formulas stated. $\nabla J$ is the derivative of $J$ itself, with no score function.",
    r"文中给出的公式。$\nabla J$ 由 $J$ 直接求导得到，不经过得分函数。",
)
BY_VALUES = Text(
    r"The formulas stated. $V$, $Q$ and $\nabla J$ come from dynamic programming, which the "
    "exact engine uses too; no estimator enters them.",
    r"文中给出的公式。$V$、$Q$ 和 $\nabla J$ 由动态规划求得；精确值也用到这一动态规划，"
    "但预期值与任何估计量无关。",
)
EPISODES = Text("Independent episodes of the problems shown.", "在所列问题上独立采样的轨迹。")
BATCHES = Text("Real batches of $N$ episodes.", "实际采样每批 $N$ 条轨迹。")
TWO_ARMS = Text("The correction's two arms.", "更正中的两个臂。")
TWO_STEPS = Text("The correction's two steps.", "更正中的两步问题。")
PURE_NOISE = Text("Pure noise, shown at the shortest horizon.", "纯噪声问题，表中取最短的时域。")

NO_BASELINE = Text("no baseline", "无基线")
WHOLE_RETURN = Text("whole return", "整条回报")
REWARD_TO_GO = Text("reward-to-go", "后续回报")
TRUE_GRADIENT = Text("true gradient", "真实梯度")
HORIZON = Text("Horizon $T$", "时域 $T$")
AGAINST_HORIZON = Text("Variance against the horizon", "方差与时域的关系")

_THREE_STATES = Text(
    "Three states. Action 0 pays now, and action 1 tends towards the state that pays most.",
    "三个状态。动作 0 的即时奖励较高，动作 1 则更容易进入奖励最高的状态。",
)


def three_states(columns: Mapping[Text, ArrayLike] | None = None, **parameters: Any) -> Setup:
    """The standard setting at these parameters, to show."""
    return Setup(_THREE_STATES, *standard_setting(**parameters), columns or {})


def rescaling(means: Floats, gradient: Floats, at: Labels) -> Iterator[Check]:
    """How much of each mean's bias only rescales the gradient, and how much turns it."""
    scale, cosine = np.array([scale_and_cosine(mean, gradient) for mean in means], float).T
    along = Text(
        r"The mean along $\nabla J$, as a multiple of it. A step size can undo this part",
        r"期望在 $\nabla J$ 方向上是它的多少倍（这部分偏差可以靠调整步长抵消）",
    )
    yield aside(along, scale, at=at)
    turned = Text(
        r"The cosine between the mean and $\nabla J$. At 1, the bias is only a rescaling",
        r"期望与 $\nabla J$ 的夹角余弦（等于 1 表示偏差只是缩放）",
    )
    yield aside(turned, cosine, at=at)


def diverged_runs(diverged: int) -> Text:
    """A sentence for the foot of a figure, if any run diverged."""
    sentence = Text(" Diverged runs are included ({n:,}).", "发散的 {n:,} 次训练均已计入。")
    return sentence.format(n=diverged) if diverged else Text("", "")
