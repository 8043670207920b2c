"""Figure 3 of the notes, measured."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.framework import phrases
from varsim.notes.importance import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel


@figure(
    experiments.effective_samples,
    section="9",
    title=Text("Figure 3: the long tail of importance weights", "图 3：重要性权重的长尾"),
)
def weights(
    result: experiments.EffectiveSamples, tail: Panel, shares: Panel, ess: Panel
) -> tuple[Text, Text]:
    """Figure 3: the long tail of importance weights.

    The panels show the weights' distribution, the share that the largest hold, and the effective
    sample size beside N / E[W²].

    Parameters
    ----------
    result : EffectiveSamples
        The result of ``vs.experiments.effective_samples``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.effective_samples(horizons=(5, 20), batch=100, rng=0)
    >>> ax = vs.figures.weights(result, panel=2)
    """
    T, median = result.horizons[-1], result.log_median[-1]
    ratios = Text("Ratios of variance $v={v:g}$. ", "单步比值的方差 $v={v:g}$。")
    setting = Text(
        "{ratios}Points: means over batches of $N$ = {N:,}, with 95% intervals.",
        "{ratios}点：多批样本（每批 $N$ = {N:,} 条）的均值，附 95% 置信区间。",
    ).format(ratios="" if result.v is None else ratios.format(v=result.v), N=result.batch)
    tail.axes(
        Text(r"The weight, as $\log_{10}W$", r"权重的对数 $\log_{10}W$"),
        Text("Share of trajectories with at least that weight", "权重不低于该值的轨迹比例"),
        title=Text(
            "At $T={T}$ the median weight is {median}", "$T={T}$ 时权重的中位数为 {median}"
        ).format(T=T, median=_exp(median)),
        foot=setting,
        ylog=True,
    )
    tail.rule(Text("the mean, 1", "期望为 1"), x=0)
    shares.axes(
        Text("The $k$ largest of {N:,}", "{N:,} 个权重中最大的 $k$ 个").format(N=result.batch),
        Text("Share of the total weight", "占总权重的比例"),
        title=Text(
            "At $T={T}$ the largest holds {share}%", "$T={T}$ 时最大的权重占 {share}%"
        ).format(T=T, share=number(100 * result.shares.value[-1, 0], 2)),
        foot=setting,
        xlog=True,
    )
    for i, horizon in enumerate(result.horizons):
        # A weight or a share of 0 has no logarithm.
        seen = np.isfinite(result.log_thresholds[i]) & (result.tail.value[i] > 0)
        for panel, x, y, along in (
            (tail, result.log_thresholds[i, seen] / np.log(10), result.tail[i, seen], 0.7),
            (shares, result.ranks, result.shares[i], 0.5),
        ):
            panel.line(x, y.value, formula(f"T={horizon}"), series=i, along=along)
            panel.points(x, y, series=i)

    seeming, log_true = result.ess.value[-1], np.log(result.batch) - result.log_second_moment[-1]
    title = Text("The effective sample size", "有效样本数随时域的变化")
    finding = Text(
        "At $T={T}$, {N:,} weighted trajectories are worth {true} unweighted ones",
        "$T={T}$ 时，{N:,} 条加权轨迹相当于 {true} 条不加权的轨迹",
    )
    if np.log(max(result.ess.interval()[0][-1], 1)) > log_true + np.log(2):
        title = Text("A batch overrates its own worth", "样本高估了有效样本数")
        finding = Text(
            "At $T={T}$, {N:,} weighted trajectories appear to be worth {seeming}; "
            "the formula gives {true}",
            "$T={T}$ 时，{N:,} 条加权轨迹看似相当于 {seeming} 条，按公式只有 {true} 条",
        )
        setting = Text(
            "{setting} A batch's own effective size is too high, because the rare large weights "
            r"that make up $\mathbb{{E}}[W^2]$ are almost never drawn.",
            "{setting}由样本算出的有效样本数偏高，"
            r"因为决定 $\mathbb{{E}}[W^2]$ 的罕见大权重几乎抽不到。",
        ).format(setting=setting)
    ess.axes(
        phrases.HORIZON,
        Text("Effective sample size", "有效样本数"),
        title=title,
        foot=setting,
        xlog=True,
        ylog=True,
    )
    limit = formula(r"N/\mathbb{E}[W^2]" if result.v is None else "N(1+v)^{-T}")
    steps = np.geomspace(1, T, 200)
    logs = np.interp(steps, result.grid, result.log_second_moment)  # all but straight in T
    ess.line(steps, result.batch * np.exp(-np.minimum(logs, 600)), limit, series=5, along=0.3)
    ess.points(result.grid, result.ess, Text("as it appears", "由样本算出"), series=3)
    ess.ax.set_ylim(0.1, 2 * result.batch)
    return finding.format(
        T=T, N=result.batch, seeming=number(seeming, 2), true=_exp(log_true)
    ), setting


def _exp(log: float) -> str:
    """A number from its logarithm, also where float64 could not hold it."""
    return f"$10^{{{log / np.log(10):.0f}}}$" if -np.inf < log < -700 else number(np.exp(log), 2)
