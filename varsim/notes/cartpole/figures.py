"""Section 5.4's comparison, over many seeds."""

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.cartpole import experiments
from varsim.notes.framework import phrases
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_CURVES = (  # algorithm, with the baseline, label, series, where the label goes
    (0, 1, Text("mean + $V$", "按步平均 + $V$"), 0, 0.3),
    (1, 1, Text("sum + $V$", "按步求和 + $V$"), 3, 0.7),
    (1, 0, Text("sum, no baseline", "按步求和（无基线）"), 4, 0.7),
    (0, 0, Text("mean, no baseline", "按步平均（无基线）"), 1, 0.7),
)
_BASELINES = (
    (phrases.NO_BASELINE, 1),
    (Text("best constant", "最优常数"), 2),
    (Text("learned $V(s)$", "学到的 $V(s)$"), 0),
)
_ALGORITHMS = (Text("Mean over steps", "按步平均"), Text("Sum over steps", "按步求和"))


@figure(
    experiments.cartpole,
    section="5.4",
    title=Text("CartPole: learning curves and gradient variance", "CartPole：学习曲线与梯度方差"),
)
def cartpole(
    result: experiments.CartPole, curves: Panel, note: Panel, unbiased: Panel
) -> tuple[Text, Text]:
    """CartPole with and without a value network.

    The panels show the learning curves, and the gradient's variance under the notes' loss and under
    the unbiased one.

    Parameters
    ----------
    result : CartPole
        The result of ``vs.experiments.cartpole``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.cartpole(runs=2, episodes=5, rng=0, quick=True)
    >>> ax = vs.figures.cartpole(result, panel=0)
    """
    setting = Text(
        r"The notes' loss is a mean over steps; the sum, with $\gamma^t$, is unbiased. "
        r"$\gamma={gamma:g}$; step sizes tuned for {tuned}.",
        r"讲义的损失按步平均；按步求和并保留 $\gamma^t$ 则无偏。"
        r"$\gamma={gamma:g}$；步长{tuned}调优。",
    ).format(
        gamma=result.gamma,
        tuned=Text("each variant", "对各变体分别")
        if result.tuned
        else Text("other settings", "只针对默认设置"),
    )
    of_curves = Text(
        " Curves: means of {runs:,} seeds, with 95% bands.{diverged}",
        "曲线：{runs:,} 个随机种子的均值，附 95% 置信区间。{diverged}",
    ).format(
        runs=result.runs, diverged=phrases.diverged_runs(sum(map(len, result.diverged.values())))
    )
    of_variances = Text(
        " Variances: medians of {frozen:,} frozen policies, each with a constant of its own, with "
        "95% bands; percentages are of the last variance with no baseline.",
        "方差：{frozen:,} 个冻结策略的中位数（常数对每个策略分别拟合），附 95% 置信区间；"
        "百分比以训练结束时无基线的方差为准。",
    ).format(frozen=result.frozen_runs)
    curves.axes(
        Text("Episode", "回合"),
        Text("Steps balanced", "坚持的步数"),
        title=Text(
            "The notes' loss: {value:.0f} steps with $V$, {none:.0f} without",
            "按步平均：有基线最终坚持 {value:.0f} 步，无基线 {none:.0f} 步",
        ).format(none=result.final.value[0, 0], value=result.final.value[0, 1]),
        foot=setting + of_curves,
    )
    for algorithm, baseline, label, series, along in _CURVES:
        curve = result.curves[algorithm, baseline]
        curves.line(
            result.episodes, curve.value, label, series=series, band=curve.interval(), along=along
        )
    curves.ax.set_ylim(0, 560)

    for algorithm, panel in enumerate((note, unbiased)):
        none, constant, value = result.variance.value[algorithm, :, -1]
        title = _ALGORITHMS[algorithm]
        if max(value, constant) < none:
            title = Text(
                "{name}: down to {value}% with $V$, {constant}% with a constant",
                "{name}：用 $V$ 方差降至 {value}%，用常数降至 {constant}%",
            ).format(
                name=title,
                value=number(100 * value / none, 2),
                constant=number(100 * constant / none, 2),
            )
        panel.axes(
            Text("Episodes before freezing", "冻结前训练的回合数"),
            Text("Total variance of one estimate", "单次梯度估计的总方差"),
            title=title,
            foot=setting + of_variances,
            ylog=bool(result.variance.value[algorithm].min() > 0),
        )
        for baseline, (label, series) in enumerate(_BASELINES):
            median, (low, high) = (
                x[algorithm, baseline] for x in (result.variance.value, result.variance_band)
            )
            panel.line(result.frozen_at, median, label, series=series, band=(low, high), along=0.7)
            panel.points(result.frozen_at, median, series=series)
    return _finding(result), setting + of_curves + of_variances


def _finding(result: experiments.CartPole) -> Text:
    faster = ((result.score[:, 1] - result.score[:, 0]).interval()[0] > 0).all()
    low, high = result.variance_band[..., -1].T  # [baseline, algorithm], at the end
    if not (faster and (high[2] < low[0]).all()):
        return Text("CartPole with and without a value network", "CartPole：有无价值网络的对比")
    if (high[1] < low[2]).any():
        return Text(
            "A value network speeds up learning and cuts the variance; "
            "late on, a constant can cut more",
            "价值网络加快了学习，也降低了方差；训练后期，常数基线有时降得更多",
        )
    return Text(
        "A value network speeds up learning and cuts the variance",
        "价值网络加快了学习，也降低了方差",
    )
