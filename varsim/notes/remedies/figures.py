"""Figure 1 of the notes, measured."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.framework.tradeoff import Tradeoffs
from varsim.notes.remedies import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_AXIS = Text("Total variance of one estimate{scale}", "单次梯度估计的总方差{scale}")
_LOG_SCALE = Text(" (log scale)", "（对数刻度）")
_COST = Text(
    " For equal cost, a group's variance is multiplied by its size.",
    "为使成本相同，组估计的方差已乘以组的大小。",
)
_UNBIASED = Text("{variance}", "{variance}")
_BIASED = Text("{variance}, but biased", "{variance}，但有偏")
_BIASED_BY = Text("{variance}, but biased by {share}%", "{variance}，但有 {share}% 的偏差")


@figure(
    experiments.variance_ladder,
    section="7",
    title=Text("Figure 1: variance as remedies are added", "图 1：逐步叠加降方差技巧后的方差"),
)
def variance_ladder(ladder: Tradeoffs, panel: Panel) -> tuple[Text, Text]:
    variances, bias = ladder.variance.best, ladder.bias_length
    size, solved = float(np.linalg.norm(ladder.truth)), bias.exact is not None
    biased = bias.best > (1e-9 * max(size, 1) if solved else bias.half_width(1e-6))
    captions = [
        (_UNBIASED if not flag else _BIASED_BY if size > 1e-9 else _BIASED).format(
            variance=number(variance, 3), share=number(100 * length / (size or 1), 2)
        )
        for variance, length, flag in zip(variances, bias.best, biased, strict=True)
    ]
    least, most = variances.min(), variances.max()
    panel.axes(_AXIS.format(scale=_LOG_SCALE if least > 0 else ""), xlog=least > 0)
    panel.bars(ladder.names, ladder.variance, captions=captions, series=biased.astype(int))

    finding = Text("The variance of each estimator", "各估计量的方差")
    if 0 < 1.1 * least < most:
        finding = Text(
            "The right estimator cuts the variance {times}-fold",
            "换个估计量，方差可相差 {times} 倍",
        ).format(times=number(most / least, 2))
    return finding, under_bars(ladder)


def under_bars(result: Tradeoffs) -> Text:
    """The foot line of a figure with a bar for each estimator."""
    bars = Text("sampled", "采样值") if result.mean.exact is None else Text("exact", "精确值")
    return Text(
        "{problem}. Bars: {bars}. Points: {n:,} trajectories each, with 95% intervals.{cost}",
        "{problem}。条形：{bars}；圆点：各采样 {n:,} 条轨迹，附 95% 区间。{cost}",
    ).format(problem=result.setting, bars=bars, n=result.n, cost=_COST if result.grouped else "")
