"""Training on tabular problems, where J is exact: variance slows learning, and bias misleads it."""

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.experiments import ascent
from varsim.figures import Panel, figure

_UPDATES = Text("Updates", "更新次数")
_BANDIT = (
    Text("none, step {step:g}", "无基线，步长 {step:g}"),
    Text("baseline, step {step:g}", "有基线，步长 {step:g}"),
)
_BANDIT_SERIES = ((1, 4), (0, 3))


@figure(
    ascent.gradient_bandit,
    ascent.corridor,
    ascent.biased_ascent,
    section="5.4",
    title=Text("What variance and bias do to training", "方差与偏差如何影响训练"),
)
def learning(
    bandit: ascent.GradientBandit,
    corridor: ascent.Ascent,
    biased: ascent.Ascent,
    left: Panel,
    middle: Panel,
    right: Panel,
) -> tuple[Text, Text]:
    none, average = bandit.final.value.max(1)
    left.axes(
        _UPDATES,
        Text("Chance of the best arm", "选中最优臂的概率"),
        title=Text(
            "Ten arms: {average:.0%} right with a baseline, {none:.0%} without",
            "十臂赌博机：有基线选对 {average:.0%}，无基线 {none:.0%}",
        ).format(none=none, average=average),
    )
    for baseline, (label, series) in enumerate(zip(_BANDIT, _BANDIT_SERIES, strict=True)):
        for i, step in enumerate(bandit.step_sizes):
            share = bandit.best_arm[baseline, i]
            left.line(
                bandit.steps,
                share.value,
                label.format(step=step),
                series=series[i % 2],
                band=share.interval(),
                along=0.8,
            )
    left.ax.set_ylim(0, 1)
    _draw(middle, corridor, Text("Short corridor", "短走廊"), first_series=(1, 0))
    _draw(right, biased, Text("Bias", "偏差"), first_series=(0, 1))

    setting = Text(
        "Means with 95% bands. Left: {bandits:,} bandits, as in Sutton and Barto's Figure 2.5. "
        "Others: exact $J$ of {runs:,} runs; the corridor's step sizes are {none} without the "
        "baseline and {value} with it. {diverged:,} runs diverged, and are included.",
        "均值及 95% 区间。左：{bandits:,} 个赌博机，同 Sutton 与 Barto 的图 2.5。"
        "其余：{runs:,} 次训练的精确 $J$；短走廊的步长，无基线为 {none}，有基线为 {value}。"
        "有 {diverged:,} 次训练发散，均已计入。",
    ).format(
        bandits=bandit.runs,
        runs=corridor.runs,
        none=number(corridor.step_sizes[0], 2),
        value=number(corridor.step_sizes[1], 2),
        diverged=sum(len(r.diverged) for r in (bandit, corridor, biased)),
    )
    finding = Text(
        "Variance slows learning down; bias changes where it ends",
        "方差拖慢学习，偏差则改变学习的终点",
    )
    return finding, setting


def _draw(panel: Panel, r: ascent.Ascent, name: Text, first_series: tuple[int, int]) -> None:
    title = Text(
        "{name}: $J$ ends at {best} against {worst}", "{name}：$J$ 最终为 {best} 对 {worst}"
    )
    best, worst = number(r.final.value.max(), 3), number(r.final.value.min(), 3)
    panel.axes(_UPDATES, formula("J"), title=title.format(name=name, best=best, worst=worst))
    for i, label in enumerate(r.labels):
        series = first_series[i] if i < 2 else 2 + i % 3
        panel.line(r.steps, r.J.value[i], label, series=series, band=r.J[i].interval(), along=0.7)
    panel.line(r.steps, r.exact, Text("true gradient", "真实梯度"), series=5, along=0.3)
