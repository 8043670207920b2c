"""How much a group estimator makes of a prompt, by how often the prompt is solved."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.groups import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel
from varsim.plotting.wording import own_words


@figure(
    experiments.groups,
    section="8",
    title=Text(
        "Groups: a prompt's weight against its pass rate", "组估计：题目的权重随通过率的变化"
    ),
)
def groups(result: experiments.PromptWeights, panel: Panel) -> tuple[Text, Text]:
    """The weight that each group estimator gives a prompt, against its pass rate.

    Parameters
    ----------
    result : PromptWeights
        The result of ``vs.experiments.groups``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.groups(sizes=(4,), rng=0, quick=True)
    >>> ax = vs.figures.groups(result)
    """
    panel.axes(
        Text("The prompt's pass rate", "题目的通过率"),
        Text("Weight: mean ÷ true gradient", "权重：期望 ÷ 真实梯度"),
    )
    for i, name in enumerate(result.names):
        panel.line(result.grid, result.exact_weights[i], name, series=i, along=0.08)
        panel.points(result.pass_rates, result.weights[i], series=i)
    panel.ax.set(xlim=(0, 1), ylim=(min(0, result.exact_weights.min()), None))

    setting = Text(
        "Groups of G responses, rewarded 0 or 1. Lines: exact. Points: sampled, "
        "with 95% intervals.",
        "每组 G 个回答，奖励为 0 或 1。线：精确值；点：采样值，附 95% 置信区间。",
    )
    middle = np.where(result.at_half > 0, result.at_half, np.inf)[:, None]
    ends = (result.exact_weights[:, [0, -1]] / middle).round(6)
    if ends.max() < 1.05:
        return Text(
            "The weight that each estimator gives a prompt", "各估计量赋予一道题的权重"
        ), setting
    i, end = divmod(int(ends.argmax()), 2)
    finding = Text(
        "{name} weighs a prompt {times} times as much at a pass rate of {rate:g} as at 0.5",
        "{name} 给通过率 {rate:g} 的题目的权重，是通过率 0.5 时的 {times} 倍",
    ).format(name=own_words(result.names[i]), rate=result.grid[-end], times=number(ends[i, end], 2))
    return finding, setting + Text(
        " As the pass rate goes to {end}, that factor goes to {limit}.",
        "通过率趋于 {end} 时，这个倍数趋于 {limit}。",
    ).format(end=end, limit=number(result.limits[i, end] / result.at_half[i], 2))
