"""The variance of off-policy estimates of J, against the horizon."""

import numpy as np

from varsim.common.text import Text
from varsim.notes.framework import phrases
from varsim.notes.off_policy import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_LABELS = (
    Text("whole-trajectory weights", "整条轨迹的权重"),
    Text("per-decision weights", "逐步权重"),
    Text("doubly robust", "双重稳健"),
    Text("marginal weights", "边际权重"),
)
_DRAWN = Text("The variance of four unbiased estimates of $J$", "$J$ 的四种无偏估计的方差")


@figure(
    experiments.off_policy,
    section="off-policy",
    title=Text("Off-policy estimates against the horizon", "离策略估计的方差与时域的关系"),
)
def off_policy(result: experiments.OffPolicyVariances, panel: Panel) -> tuple[Text, Text]:
    """The variance of whole, per-decision, doubly robust and marginal weights against T.

    Parameters
    ----------
    result : OffPolicyVariances
        From ``vs.experiments.off_policy``.

    Examples
    --------
    >>> import varsim as vs
    >>> ax = vs.figures.off_policy(vs.experiments.off_policy(horizons=(1, 10), rng=0, quick=True))
    >>> ax.get_yscale()
    'log'
    """
    exact, horizons = result.exact_variance, np.array(result.horizons)
    panel.axes(
        phrases.HORIZON,
        Text("Variance of the estimate of $J$", "$J$ 的估计的方差"),
        ylog=bool((exact > 0).all()),
    )
    for i, label in enumerate(_LABELS):
        sampled = result.variance[i]
        panel.line(result.grid, exact[i], label, series=i)
        panel.points(horizons[sampled.reliable], sampled[sampled.reliable], series=i)

    # On the default problem the exponents are known. The title needs a range that shows them.
    _, per_decision, robust, marginal = exact[:, -1]
    shows = result.v is not None and per_decision > 1.5 * robust and robust > 3 * marginal
    finding = Text(
        "A critic lowers the constant; only marginal weights remove the exponent",
        "critic 只能降低常数因子，边际权重才能消除指数增长",
    )
    foot = Text(
        "{setting}. The last two use the exact critic, and marginal weights the true visits. "
        "Lines: exact. Points: {n:,} trajectories, with 95% intervals, where those can be trusted.",
        "{setting}。后两种使用精确的 critic，边际权重还用到真实的状态分布。线：精确值；"
        "点：各采样 {n:,} 条轨迹，附 95% 置信区间，区间不可信的点未画出。",
    )
    return finding if shows else _DRAWN, foot.format(setting=result.setting, n=result.n)
