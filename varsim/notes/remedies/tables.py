"""The notes' three sources of variance, each with what its remedy is worth."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.framework.tables.cells import Contents
from varsim.notes.framework.tables.definition import table
from varsim.notes.remedies import experiments
from varsim.notes.remedies.experiments import VarianceSources
from varsim.plotting.wording import SOURCE_NAMES

_SOURCES = (
    (
        Text("The scale of returns", "回报的绝对尺度"),
        Text("Large returns of one sign drown their differences", "同号的大回报盖过了好坏之差"),
        Text("Subtract $V_t(s)$", "减去基线 $V_t(s)$"),
    ),
    (
        Text("Past rewards", "无关的过去奖励"),
        Text("An action is credited with what came before it", "动作被记上了它发生之前的奖励"),
        Text("Reward-to-go", "改用后续回报"),
    ),
    (
        Text("The Monte Carlo return", "蒙特卡洛回报本身"),
        Text("One episode stands for every possible future", "用一条轨迹代表所有可能的未来"),
        Text("An exact critic (TD)", "精确的 critic（TD）"),
    ),
)


@table(
    experiments.variance_sources,
    section="7",
    title=Text("The sources of variance, and their remedies", "方差的三个来源及对策"),
)
def variance_sources(sources: VarianceSources) -> Contents:
    """The notes' three sources of variance, each before and after its remedy.

    Parameters
    ----------
    sources : VarianceSources
        The result of ``vs.experiments.variance_sources``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.variance_sources(rng=0, quick=True)
    >>> markdown = vs.tables.variance_sources(result).markdown()
    """
    before, after = sources.before, sources.after
    ratio = before / (after * np.where(after.best > 0, 1, np.nan))
    finding = Text("Three sources of variance, and a remedy for each", "方差的三个来源及其对策")
    if (before.best > 1.01 * after.best).all():
        finding = Text(
            "Each of the three sources of variance has a remedy that adds no bias",
            "方差的三个来源，各有不引入偏差的对策",
        )
    parts = sources.parts * (sources.parts > 1e-9 * sources.parts.sum(1, keepdims=True))
    constant, by_step, by_state = (number(each, 3) for each in sources.coarser)
    return Contents(
        finding,
        header=[
            Text("Source", "来源"),
            Text("Mechanism", "机制"),
            Text("Remedy", "对策"),
            Text("Before", "之前"),
            Text("After", "之后"),
            Text("Ratio", "比值"),
            Text("Sampled (95%)", "比值的采样值（95%）"),
            *(Text("Left: {part}", "剩余：{part}").format(part=name) for name in SOURCE_NAMES),
        ],
        rows=[
            [*words, before[i].exact, after[i].exact, ratio[i].exact, ratio[i], *parts[i]]
            for i, words in enumerate(_SOURCES)
        ],
        note=Text(
            "{setting}. Exact total variance of one trajectory's estimate. Row 1 adds {offset} to "
            "every reward and starts from reward-to-go. Its $V_t(s)$ knows the step and the state: "
            "the best constant leaves {constant}, the best baseline by the state alone {by_state}, "
            "and by the step alone {by_step}. Row 2 starts from the whole return, and row 3 from "
            "the baseline $V_t(s)$. The last four columns split what is left by its source.",
            "{setting}。单条轨迹估计的精确总方差。第一行给每步奖励加上 {offset}，从后续回报出发；"
            "其中 $V_t(s)$ 既看时刻也看状态：若用最优常数，方差为 {constant}；"
            "用只看状态的最优基线，为 {by_state}；只看时刻，为 {by_step}。"
            "第二行从整条回报出发，第三行从基线 $V_t(s)$ 出发。最后四列把剩余的方差按来源分解。",
        ).format(
            setting=sources.setting,
            offset=number(sources.reward_mean),
            constant=constant,
            by_step=by_step,
            by_state=by_state,
        ),
    )
