"""The variance's parts, stacked, remedy by remedy."""

import math

from varsim.common.text import Text
from varsim.notes.variance_split import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel
from varsim.plotting.wording import SOURCE_NAMES

_DRAWN = Text("Variance by its source", "按来源分解的方差")


@figure(experiments.variance_split, section="split", title=_DRAWN)
def variance_split(result: experiments.SplitRemedies, panel: Panel) -> tuple[Text, Text]:
    """Each estimator's variance as a stack of its four sources.

    Parameters
    ----------
    result : SplitRemedies
        From ``vs.experiments.variance_split``.

    Examples
    --------
    >>> import varsim as vs
    >>> ax = vs.figures.variance_split(vs.experiments.variance_split(rng=0, quick=True))
    """
    panel.axes(Text("Total variance of one estimate", "单次估计的总方差"))
    panel.stacked_bars(result.names, result.parts, SOURCE_NAMES, totals=result.variance)

    finding, left = _DRAWN, result.parts[2]
    if 0 < left.sum() < math.inf and (beyond := int(100 * (1 - left[1] / left.sum()))):
        finding = Text(
            "Of the variance that $V_t(s)$ leaves, {share}% is beyond any state baseline",
            "减去 $V_t(s)$ 后剩下的方差中，{share}% 是任何状态基线都无法消除的",
        ).format(share=beyond)
    return finding, Text(
        "{setting}. Bars: exact. Points: sampled totals, with 95% intervals.",
        "{setting}。条形：精确值；点：总方差的采样值，附 95% 置信区间。",
    ).format(setting=result.setting)
