"""The score function against the pathwise estimator."""

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.continuous import experiments
from varsim.notes.continuous.experiments import PathwiseSweep
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_NAMES = (
    Text("REINFORCE", "REINFORCE"),
    Text("reward-to-go $-V_t(s)$", "后续回报 $-V_t(s)$"),
    Text("pathwise", "路径梯度"),
)
_VARIANCE = Text("Total variance", "总方差")
_MASS = Text(
    r"A point mass, pushed by $-2x-2v+\sigma\epsilon$",
    r"质点问题，施加的力为 $-2x-2v+\sigma\epsilon$",
)
_OWN = Text("A linear-quadratic problem with a Gaussian policy", "线性二次问题，高斯策略")
_FOOT = Text(
    "{problem}. {where}. Lines: exact. Points: sampled, with 95% intervals.",
    "{problem}。{where}。线：精确值；点：采样值，附 95% 区间。",
)


@figure(
    experiments.pathwise,
    section="continuous",
    title=Text("The score function against the pathwise gradient", "得分函数法与路径梯度"),
)
def pathwise(result: PathwiseSweep, left: Panel, right: Panel) -> tuple[Text, Text]:
    """The variance of two score-function estimators and of the pathwise one, over σ and over T.

    Parameters
    ----------
    result : PathwiseSweep
        From ``vs.experiments.pathwise``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.pathwise(stds=(0.1, 1), horizons=(3, 10), rng=0, quick=True)
    >>> ax = vs.figures.pathwise(result)
    """
    r, problem = result, _OWN if result.custom else _MASS
    T, std = f"$T={r.horizon}$", rf"$\sigma={r.std:g}$"
    left.axes(
        Text(r"The action's standard deviation $\sigma$", r"动作的标准差 $\sigma$"),
        _VARIANCE,
        title=_as_std_falls(r.stds, r.by_std.best),
        foot=_FOOT.format(problem=problem, where=T),
        xlog=True,
        ylog=bool((r.by_std.best > 0).all()),
    )
    right.axes(
        Text("Horizon $T$", "时域 $T$"),
        _VARIANCE,
        title=_at_longest(r.horizons[-1], r.by_horizon.best[:, -1]),
        foot=_FOOT.format(problem=problem, where=std),
        xlog=True,
        ylog=bool((r.by_horizon.best > 0).all()),
    )
    for series, name in enumerate(_NAMES):
        left.curve(r.stds, r.by_std[series], name, series=series, along=0.25)
        right.curve(r.horizons, r.by_horizon[series], name, series=series, along=0.75)

    finding = Text("The variance of three estimators of one gradient", "同一梯度的三种估计量的方差")
    everywhere = np.hstack([r.by_std.best, r.by_horizon.best])
    if (everywhere[2] < everywhere[:2]).all():
        finding = Text(
            "Here the pathwise gradient has less variance than the score function",
            "在这个问题上，路径梯度的方差低于得分函数法",
        )
    where = Text("Left: {T}; right: {std}", "左图 {T}，右图 {std}").format(T=T, std=std)
    return finding, _FOOT.format(problem=problem, where=where)


def _as_std_falls(stds: tuple[float, ...], variance: Floats) -> Text:
    """Judged between the two smallest σ."""
    if len(stds) > 1 and (variance[:, :2] > 0).all():
        power = np.log(variance[:, 1] / variance[:, 0]) / np.log(stds[1] / stds[0])
        if (np.abs(power[:2] + 2) < 0.1).all() and power[2] > -0.1:
            return Text(
                r"At small $\sigma$, the score function's variance grows as $\sigma^{-2}$",
                r"$\sigma$ 很小时，得分函数法的方差按 $\sigma^{-2}$ 增长",
            )
    return Text(r"Variance against $\sigma$", r"方差与 $\sigma$ 的关系")


def _at_longest(T: int, variance: Floats) -> Text:
    if variance[1] > 1.5 * variance[2] > 0:
        return Text(
            "At $T={T}$, even with $V_t(s)$ the variance is {times} times the pathwise one",
            "$T={T}$ 时，即使减去 $V_t(s)$，方差仍是路径梯度的 {times} 倍",
        ).format(T=T, times=number(variance[1] / variance[2], 2))
    return Text("Variance against the horizon", "方差与时域的关系")
