"""Training on tabular problems, where J is exact: what variance and bias each do."""

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.framework import phrases
from varsim.notes.learning import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel
from varsim.plotting.wording import own_words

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
    """What variance and bias do to training: on bandits, a corridor, and a biased estimator.

    Parameters
    ----------
    bandit : GradientBandit
        The result of ``vs.experiments.gradient_bandit``.
    corridor : Ascent
        The result of ``vs.experiments.corridor``.
    biased : Ascent
        The result of ``vs.experiments.biased_ascent``.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit = vs.experiments.gradient_bandit(runs=8, updates=10, rng=0)
    >>> corridor = vs.experiments.corridor(corridor_runs=8, corridor_updates=10, rng=0)
    >>> biased = vs.experiments.biased_ascent(runs=8, updates=10, rng=0)
    >>> ax = vs.figures.learning(bandit, corridor, biased, panel=2)
    """
    none, average = bandit.final.value.max(1)
    of_bandits = Text(
        "After Sutton and Barto's Figure 2.5: "
        "means of {n:,} bandits whose arms pay about {mean:g}, "
        "with 95% bands. The title takes the best step size of each.",
        "仿 Sutton 与 Barto 的图 2.5：{n:,} 个赌博机（各臂奖励约为 {mean:g}）的均值，"
        "附 95% 置信区间。"
        "标题中各取最好的步长。",
    ).format(n=bandit.runs, mean=bandit.reward_mean)
    left.axes(
        _UPDATES,
        Text("Chance of the best arm", "选中最优臂的概率"),
        title=Text(
            "Ten arms: {average:.0%} with a baseline, {none:.0%} without",
            "十臂赌博机：有基线 {average:.0%}，无基线 {none:.0%}",
        ).format(none=none, average=average),
        foot=of_bandits + phrases.diverged_runs(len(bandit.diverged)),
    )
    for baseline, (label, series) in enumerate(zip(_BANDIT, _BANDIT_SERIES, strict=True)):
        for i, step in enumerate(bandit.step_sizes):
            share = bandit.best_arm[baseline, i]
            name, look, band = label.format(step=step), series[i % 2], share.interval()
            left.line(bandit.steps, share.value, name, series=look, band=band, along=0.8)
    left.ax.set_ylim(0, 1)

    value, none = map(len, corridor.diverged)
    _draw(
        middle, corridor, Text("Short corridor: the spread between runs", "短走廊：各次训练的差异")
    )
    counts = Text(
        "runs that diverge: {none:,}, or {value:,} with $V(s)$",
        "发散次数：无基线 {none:,}，有基线 {value:,}",
    )
    middle.note(counts.format(value=value, none=none))
    best = corridor.deciles.max()
    middle.ax.set_ylim(min(1.7 * best, 1.2 * corridor.deciles[..., -1].min()), 0.9 * best)

    # An estimator falls behind if nine runs in ten end below both the true gradient and nine in ten
    # of another estimator's runs.
    low, median, high = biased.deciles[..., -1].T
    worst, true = median.argmin(), biased.exact[-1]
    behind = high[worst] < min(true, low.max()) and number(median[worst], 2) != number(true, 2)
    title = Text("Training with each estimator", "用各估计量训练")
    if behind:
        title = Text(
            "$J$ ends at {worst} {name}, not {true}", "{name}：$J$ 最终为 {worst}，而非 {true}"
        )
    name = own_words(biased.labels[worst])
    if not isinstance(biased.labels[worst], Text):
        name = Text("with {name}", "{name}").format(name=name)
    _draw(
        right, biased, title.format(name=name, worst=number(median[worst], 2), true=number(true, 2))
    )

    setting = Text(
        "Left: after Sutton and Barto's Figure 2.5; means of {bandits:,} bandits with 95% bands. "
        "Others: the median of {corridors:,} and of {runs:,} runs at a shared step size; "
        "bands hold "
        "80% of runs.{diverged}",
        "左：仿 Sutton 与 Barto 的图 2.5，{bandits:,} 个赌博机的均值及 95% 置信区间。中、右："
        "步长相同，"
        "分别为 {corridors:,} 次和 {runs:,} 次训练的中位数，色带包含 80% 的训练。{diverged}",
    ).format(
        bandits=bandit.runs,
        corridors=corridor.runs,
        runs=biased.runs,
        diverged=phrases.diverged_runs(
            sum(map(len, (bandit.diverged, *corridor.diverged, *biased.diverged)))
        ),
    )
    steady, noisy = corridor.deciles[:, 2, -1] - corridor.deciles[:, 0, -1]
    finding = Text("Training with different estimators", "用不同的估计量训练")
    if noisy > 1.2 * steady and behind and biased.biased[worst]:
        finding = Text(
            "Variance makes training unsteady; bias changes where it ends",
            "方差使训练不稳定，偏差则改变训练的终点",
        )
    return finding, setting


def _draw(panel: Panel, r: experiments.Ascent, title: Text) -> None:
    foot = Text(
        "{problem}. The median of {runs:,} runs at step size {step:.3g}; bands hold 80% of runs.",
        "{problem}。步长为 {step:.3g}，{runs:,} 次训练的中位数，色带包含 80% 的训练。",
    ).format(problem=r.setting, runs=r.runs, step=r.step_size) + phrases.diverged_runs(
        sum(map(len, r.diverged))
    )
    panel.axes(_UPDATES, Text("Expected return $J$", "期望回报 $J$"), title=title, foot=foot)
    for i, (label, (low, median, high)) in enumerate(zip(r.labels, r.deciles, strict=True)):
        panel.line(r.steps, median, label, series=i % 5, band=(low, high), along=0.7)
    panel.line(r.steps, r.exact, phrases.TRUE_GRADIENT, series=5, along=0.4)
