"""Figure 3 of the notes, measured."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.importance import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel


@figure(
    experiments.effective_samples,
    section="9",
    title=Text("Figure 3: the long tail of importance weights", "图 3：重要性权重的长尾"),
)
def weights(
    r: experiments.EffectiveSamples, tail: Panel, shares: Panel, ess: Panel
) -> tuple[Text, Text]:
    tail.axes(
        Text("Powers of ten above the median", "比中位数大几个数量级"),
        Text("Share of weights that large", "达到该值的权重占比"),
        title=Text("The weights grow a long tail", "权重的尾部越来越长"),
        ylog=True,
    )
    shares.axes(
        Text("The $k$ largest of {N:,}", "{N:,} 个权重中最大的 $k$ 个").format(N=r.batch),
        Text("Share of the total weight", "占总权重的比例"),
        title=Text("The largest take over", "少数权重独大"),
        xlog=True,
    )
    for i, horizon in enumerate(r.horizons):
        # Weights of 0 have no place on a log scale: if the median is one, start after them.
        seen, label = (
            np.isfinite(r.log_thresholds[i]) & (r.tail.value[i] > 0),
            formula(f"T={horizon}"),
        )
        powers = r.log_thresholds[i, seen] / np.log(10)
        for panel, x, y, along in (
            (tail, powers - powers[:1], r.tail[i, seen], 1.0),
            (shares, r.ranks, r.shares[i], 0.5),
        ):
            panel.line(x, y.value, label, series=i, along=along)
            panel.points(x, y, series=i)

    ess.axes(
        Text("Horizon $T$", "时域 $T$"),
        Text("Effective sample size", "有效样本数 ESS"),
        title=Text("Few samples count", "有效样本数崩塌"),
        xlog=True,
        ylog=True,
    )
    limit = formula(r"N/\mathbb{E}[W^2]" if r.v is None else "N(1+v)^{-T}")
    T = np.geomspace(1, r.grid[-1], 200)
    logs = np.interp(T, r.grid, r.log_second_moment)  # all but straight in T
    ess.line(T, r.batch * np.exp(-np.minimum(logs, 600)), limit, series=5, along=0.3)
    ess.points(r.grid, r.ess, Text("sampled", "采样值"), series=3)
    ess.ax.set_ylim(0.5, 2 * r.batch)

    finding = Text(
        "After {T:,} steps, {N:,} weighted trajectories are worth {ess} unweighted ones",
        "连乘 {T:,} 步之后，{N:,} 条加权轨迹只相当于 {ess} 条有效样本",
    ).format(T=r.grid[-1], N=r.batch, ess=number(r.ess.value[-1], 2))
    ratios = Text("Ratios of variance $v={v:g}$. ", "单步比值的方差 $v={v:g}$。")
    setting = Text(
        "{ratios}Points: means over batches of $N$ = {N:,}, with 95% intervals. A batch's own "
        "effective size cannot fall below 1, so it flatters long horizons.",
        "{ratios}点：多批样本（每批 $N$ = {N:,} 条）的均值，附 95% 区间。"
        "由一批样本算出的有效样本数不会低于 1，因此步数多时偏高。",
    )
    return finding, setting.format(ratios="" if r.v is None else ratios.format(v=r.v), N=r.batch)
