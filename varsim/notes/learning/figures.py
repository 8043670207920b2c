"""Training on tabular problems, where J is exact: what variance and bias each do."""

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.learning import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_UPDATES = Text("Updates", "更新次数")
_BANDIT = (
    Text(r"no baseline, $\alpha={step:g}$", r"无基线，$\alpha={step:g}$"),
    Text(r"baseline, $\alpha={step:g}$", r"有基线，$\alpha={step:g}$"),
)
_BANDIT_SERIES = ((1, 4), (0, 3))


@figure(
    experiments.gradient_bandit,
    experiments.corridor,
    experiments.biased_ascent,
    section="5.4",
    title=Text("What variance and bias do to training", "方差与偏差如何影响训练"),
)
def learning(
    bandit: experiments.GradientBandit,
    corridor: experiments.Ascent,
    biased: experiments.Ascent,
    left: Panel,
    middle: Panel,
    right: Panel,
) -> tuple[Text, Text]:
    none, average = bandit.final.value.max(1)
    left.axes(
        _UPDATES,
        Text("Chance of the best arm", "选中最优臂的概率"),
        title=Text(
            "Ten arms: {average:.0%} against {none:.0%}",
            "十臂赌博机：{average:.0%} 对 {none:.0%}",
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

    value, none = map(len, corridor.diverged)
    _draw(middle, corridor, Text("Short corridor: the spread", "短走廊：训练间的差异"))
    counts = Text(
        "{none:,} runs diverge, or {value:,} with $V(s)$",
        "发散 {none:,} 次；有 $V(s)$ 时 {value:,} 次",
    )
    middle.note(counts.format(value=value, none=none))
    best = corridor.deciles.max()
    middle.ax.set_ylim(min(1.7 * best, 1.2 * corridor.deciles[..., -1].min()), 0.9 * best)

    worst, true = biased.deciles[:, 1, -1].min(), biased.exact[-1]
    title = Text("$J$ ends at {worst}, not {best}", "$J$ 停在 {worst}，而非 {best}")
    if (biased.deciles[:, 2, -1] >= true).all():  # a caller's estimators may all keep up
        title = Text("None falls behind", "各估计量都跟上了真实梯度")
    _draw(right, biased, title.format(worst=number(worst, 2), best=number(true, 2)))

    setting = Text(
        "Left: Sutton and Barto's Figure 2.5; means of {bandits:,} bandits with 95% bands. Others: "
        "the median of {corridors:,} and of {runs:,} runs at a shared step size; bands hold 80% "
        "of runs.{diverged}",
        "左：Sutton 与 Barto 的图 2.5，{bandits:,} 个赌博机的均值及 95% 区间。中、右：步长相同，"
        "分别为 {corridors:,} 次和 {runs:,} 次训练的中位数，色带包含 80% 的训练。{diverged}",
    ).format(
        bandits=bandit.runs,
        corridors=corridor.runs,
        runs=biased.runs,
        diverged=included(sum(map(len, (bandit.diverged, *corridor.diverged, *biased.diverged)))),
    )
    finding = Text(
        "Variance throws runs off course; bias changes where they end",
        "方差让训练偏离正轨，偏差则改变训练的终点",
    )
    return finding, setting


def included(diverged: int) -> Text:
    """A sentence for the foot of a figure, if any run diverged."""
    sentence = Text(" Diverged runs are included ({n:,}).", "发散的 {n:,} 次训练均已计入。")
    return sentence.format(n=diverged) if diverged else Text("", "")


def _draw(panel: Panel, r: experiments.Ascent, title: Text) -> None:
    panel.axes(_UPDATES, Text("Expected return $J$", "期望回报 $J$"), title=title)
    for i, (label, (low, median, high)) in enumerate(zip(r.labels, r.deciles, strict=True)):
        panel.line(r.steps, median, label, series=i % 5, band=(low, high), along=0.7)
    panel.line(r.steps, r.exact, Text("true gradient", "真实梯度"), series=5, along=0.4)
