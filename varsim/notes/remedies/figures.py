"""Figure 1 of the notes, measured."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.framework.tradeoff import Tradeoffs, under_bars
from varsim.notes.remedies import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_AXIS = Text("Total variance of one estimate{scale}", "单次梯度估计的总方差{scale}")
_LOG_SCALE = Text(" (log scale)", "（对数刻度）")
_BIASED = Text("{variance}, but biased", "{variance}，但有偏")
_BIASED_BY = Text("{variance}, but biased by {share}%", "{variance}，但有 {share}% 的偏差")
_RESCALED = Text("{variance}, but scaled by {scale}", "{variance}，但期望缩放为 {scale} 倍")


@figure(
    experiments.variance_ladder,
    section="7",
    title=Text("Figure 1: variance as remedies are added", "图 1：逐步叠加降方差技巧后的方差"),
)
def variance_ladder(ladder: Tradeoffs, panel: Panel) -> tuple[Text, Text]:
    """Figure 1: a bar for each estimator's total variance.

    A biased estimator's bar is hatched, and its caption says by how much.

    Parameters
    ----------
    ladder : Tradeoffs
        The result of ``vs.experiments.variance_ladder``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.variance_ladder(rng=0, quick=True)
    >>> ax = vs.figures.variance_ladder(result)
    """
    variances, biased = ladder.variance.best, ladder.biased
    captions = [Text(number(each, 3), number(each, 3)) for each in variances]
    for i in np.flatnonzero(biased):
        if ladder.has_gradient:
            captions[i] = (_RESCALED if ladder.rescaled[i] else _BIASED_BY).format(
                variance=captions[i],
                share=number(100 * ladder.bias.best[i], 2),
                scale=number(ladder.scale.best[i], 3),
            )
        else:
            captions[i] = _BIASED.format(variance=captions[i])
    log = variances.min() > 0
    panel.axes(_AXIS.format(scale=_LOG_SCALE if log else ""), xlog=log)
    panel.bars(ladder.names, ladder.variance, captions=captions, series=biased.astype(int))

    # A biased estimator may be quiet only by being small, and no sample proves one unbiased.
    fair = variances[~biased] if ladder.mean.exact is not None else variances[:0]
    finding = Text("The variance of each estimator", "各估计量的方差")
    if len(fair) and 0 < 1.1 * fair.min() < fair.max() < np.inf:
        falls = Text(
            "The variance falls {times}-fold, with no bias", "不引入偏差，方差降至原来的 1/{times}"
        )
        differs = Text(
            "The unbiased estimators differ {times}-fold in variance",
            "无偏估计量的方差相差 {times} 倍",
        )
        finding = (falls if fair.argmax() == 0 else differs).format(
            times=number(fair.max() / fair.min(), 2)
        )
    return finding, under_bars(ladder)
