"""Section 5.4's comparison, over many seeds."""

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.cartpole import experiments
from varsim.notes.learning.figures import included
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_CURVES = (  # algorithm, with the baseline, label, series, where the label goes
    (0, 1, Text("note's loss + $V(s)$", "讲义 + $V(s)$"), 0, 0.3),
    (1, 1, Text("unbiased + $V(s)$", "无偏 + $V(s)$"), 3, 0.7),
    (1, 0, Text("unbiased", "无偏"), 4, 0.7),
    (0, 0, Text("note's loss", "讲义"), 1, 0.7),
)
_BASELINES = (
    (Text("no baseline", "无基线"), 1),
    (Text("best constant", "最优常数"), 2),
    (Text("learned $V(s)$", "学到的 $V(s)$"), 0),
)
_ALGORITHMS = (Text("Note's loss", "讲义的损失"), Text("Unbiased", "无偏形式"))


@figure(
    experiments.cartpole,
    section="5.4",
    title=Text("CartPole: learning curves and gradient variance", "CartPole：学习曲线与梯度方差"),
)
def cartpole(
    r: experiments.CartPole, curves: Panel, note: Panel, unbiased: Panel
) -> tuple[Text, Text]:
    curves.axes(
        Text("Episode", "回合"),
        Text("Steps balanced", "坚持的步数"),
        title=Text(
            "{value:.0f} steps with $V$, {none:.0f} without",
            "有 $V$ 时 {value:.0f} 步，否则 {none:.0f} 步",
        ).format(none=r.final.value[0, 0], value=r.final.value[0, 1]),
    )
    for algorithm, baseline, label, series, along in _CURVES:
        curve = r.curves[algorithm, baseline]
        curves.line(
            r.episodes, curve.value, label, series=series, band=curve.interval(), along=along
        )
    curves.ax.set_ylim(0, 560)

    for algorithm, panel in enumerate((note, unbiased)):
        panel.axes(
            Text("Episodes before freezing", "冻结前训练的回合数"),
            Text("Total variance of one estimate", "单次梯度估计的总方差"),
            title=Text(
                "{name}: $V$ leaves {percent}%",
                "{name}：用 $V$ 后剩 {percent}%",
            ).format(
                name=_ALGORITHMS[algorithm],
                percent=number(100 * r.value_over_none.value[algorithm], 2),
            ),
            ylog=bool(r.variance.value[algorithm].min() > 0),
        )
        for baseline, (label, series) in enumerate(_BASELINES):
            median, (low, high) = (
                x[algorithm, baseline] for x in (r.variance.value, r.variance_band)
            )
            panel.line(r.frozen_at, median, label, series=series, band=(low, high), along=0.7)
            panel.points(r.frozen_at, median, series=series)

    setting = Text(
        r"$\gamma={gamma:g}$; each variant at its tuned step size. Means of {runs:,} seeds, and "
        "median variances of {frozen:,}, with 95% bands. The constant is fitted to each "
        "frozen policy.{diverged}",
        r"$\gamma={gamma:g}$；各变体使用各自调好的步长。曲线为 {runs:,} 个随机种子的均值，"
        "方差为 {frozen:,} 个的中位数，附 95% 区间。常数基线对每个冻结策略分别拟合。{diverged}",
    )
    diverged = included(sum(map(len, r.diverged.values())))
    return _finding(r), setting.format(
        gamma=r.gamma, runs=r.runs, frozen=r.frozen_runs, diverged=diverged
    )


def _finding(r: experiments.CartPole) -> Text:
    faster = ((r.score[:, 1] - r.score[:, 0]).interval()[0] > 0).all()
    if not (faster and (r.value_over_none.interval()[1] < 1).all()):
        return Text("CartPole with and without a value network", "CartPole：有无价值网络的对比")
    if (r.value_over_constant.value < 0.7).any():
        return Text(
            "A value network cuts the variance and speeds up learning",
            "价值网络降低了方差，也加快了学习",
        )
    return Text(
        "A value network speeds up learning, though a constant can cut variance as well",
        "价值网络加快了学习，不过常数基线也能同样有效地降低方差",
    )
