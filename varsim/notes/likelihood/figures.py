"""Figure 4 of the notes, from a real update."""

from varsim.common.text import Text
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

    finding = Text(
        "An update moves each action's probability with its advantage",
        "一次更新按优势拉高或压低各动作的概率",
    )
    setting = Text(
        "A bandit with {arms} arms. Arrows: one step of gradient ascent on a sampled batch.",
        "{arms} 臂赌博机。箭头：在一批采样数据上做一步梯度上升。",
    )
    return finding, setting.format(arms=len(x))
