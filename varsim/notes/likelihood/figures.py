"""Figure 4 of the notes, from a real update."""

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.likelihood import experiments
from varsim.notes.likelihood.experiments import WeightedLikelihood
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_BEFORE = Text("before the update", "更新前")


@figure(
    experiments.weighted_likelihood,
    section="10",
    title=Text("Figure 4: one update, weighted by advantage", "图 4：一次按优势加权的更新"),
)
def weighted_likelihood(update: WeightedLikelihood, panel: Panel) -> tuple[Text, Text]:
    r"""Figure 4: how one update moves each action's probability, against its advantage.

    Parameters
    ----------
    update : WeightedLikelihood
        The result of ``vs.experiments.weighted_likelihood``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.weighted_likelihood(rng=0)
    >>> ax = vs.figures.weighted_likelihood(result, title=r"Up with $\hat A$", foot="")
    """
    panel.axes(
        Text(r"Each action's advantage $\hat{A}$", r"各动作的优势 $\hat{A}$"),
        Text(r"Probability $\pi(a)$", r"概率 $\pi(a)$"),
    )
    x, change = update.advantages, update.after - update.before
    panel.rule(x=0)
    panel.rule(_BEFORE, y=update.before[0])
    for series, moved, label in (
        (0, change > 0, Text("pushed up", "被拉高")),
        (1, change < 0, Text("pushed down", "被压低")),
    ):
        if moved.any():
            panel.arrows(x[moved], update.before[moved], update.after[moved], label, series=series)
    panel.ax.margins(0.14)

    setting = Text(
        "{problem}. Arrows: one step of size {step:g}, on {batch:,} pulls.",
        "{problem}。箭头：用 {batch:,} 个样本做一步梯度上升，步长为 {step:g}。",
    ).format(problem=update.setting, step=update.step_size, batch=update.batch)
    if (contrary := x * change < 0).any():
        i = (abs(x) * contrary).argmax()
        finding = Text(
            "An action of advantage {x} goes {way}, against the sign of its advantage",
            "优势为 {x} 的动作反而被{way}",
        ).format(
            x="+" * int(x[i] > 0) + number(x[i], 2),
            way=Text("up", "拉高") if change[i] > 0 else Text("down", "压低"),
        )
        return finding, setting + Text(
            " Probabilities sum to 1, so each moves with its weight relative to the others'.",
            "概率之和为 1，所以升降取决于它与其他动作相比得到多少权重。",
        )
    if (x * change > 0).all():
        return Text(
            "This update raises the actions of positive advantage, and lowers the rest",
            "这次更新拉高了优势为正的动作，压低了其余动作",
        ), setting
    return Text("One update, weighted by advantage", "一次按优势加权的更新"), setting
