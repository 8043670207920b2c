"""The variance as a parabola in the baseline, and where the usual choices fall on it."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula, interval, number
from varsim.notes.framework import phrases
from varsim.notes.optimal_baseline import experiments
from varsim.notes.optimal_baseline.experiments import OptimalBaseline
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_MEAN = Text("mean return", "平均回报")
_BEST = formula(r"b^{\!*}")
_MARK = Text("{name}\nvariance {variance}", "{name}\n方差 {variance}")


@figure(
    experiments.optimal_baseline,
    section="6",
    title=Text("Variance against the baseline", "方差随基线的变化"),
)
def optimal_baseline(sweep: OptimalBaseline, panel: Panel) -> tuple[Text, Text]:
    """The variance as a parabola in the baseline, with 0, the mean return and b* marked.

    Parameters
    ----------
    sweep : OptimalBaseline
        The result of ``vs.experiments.optimal_baseline``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.optimal_baseline(rng=0, quick=True)
    >>> ax = vs.figures.optimal_baseline(result)
    """
    i = sweep.component
    best, mean = sweep.optimum[i], sweep.mean_return
    panel.axes(Text("Baseline $b$", "基线 $b$"), Text("Variance of $g(r-b)$", "$g(r-b)$ 的方差"))
    span = np.array([*sweep.baselines, best, mean])
    zero_is_near = np.abs(span).min() < 2 * np.ptp(span)  # or else it would flatten the rest
    span = np.append(span, 0) if zero_is_near else span
    b = np.linspace(span.min(), span.max(), 121)
    panel.line(b, sweep.parabola(b), name=Text("variance", "方差"))
    panel.points(sweep.baselines, sweep.variance[:, i])
    top = sweep.parabola(b).max()
    for at, label in ((best, _BEST), (mean, _MEAN), (0.0, phrases.NO_BASELINE)):
        variance = float(sweep.parabola(np.array(at)))
        text = _MARK.format(name=label, variance=number(variance * (variance > 1e-12 * top), 3))
        if at or zero_is_near:
            panel.mark(at, variance, text)
        else:
            panel.note(text)
    panel.ax.set_ylim(-0.04 * top, 1.08 * top)

    finding = Text(
        r"Variance is least at $b^{{\!*}}$ = {best}, not at the mean return, {mean}",
        r"方差在 $b^{{\!*}}$ = {best} 处最小，而不是在平均回报 {mean} 处",
    )
    digits = 3 + int(np.log10(max(abs(best) / np.ptp(sweep.baselines), 1)))
    if number(best, digits) == number(mean, digits):
        finding = Text(
            r"Variance is least at $b^{{\!*}}$ = {best}, which here is the mean return",
            r"方差在 $b^{{\!*}}$ = {best} 处最小，这里它与平均回报一致",
        )
    setting = Text(
        "{problem}. Component {i} of REINFORCE. Line: exact, "
        r"lowest at $b^{{\!*}}=E[g^2r]/E[g^2]$. "
        "Open points: sampled, with 95% intervals{fit}.",
        r"{problem}。REINFORCE 的分量 {i}。线：精确值，顶点在 $b^{{\!*}}=E[g^2r]/E[g^2]$；"
        "空心点：采样值，附 95% 置信区间{fit}。",
    )
    found = sweep.sampled_optimum[i]
    fit = Text("; their parabola is lowest at {at}", "，对其拟合的抛物线在 {at} 处最低").format(
        at=interval(float(found.value), float(found.half_width()))
    )
    return (
        finding.format(best=number(best, digits), mean=number(mean, digits)),
        setting.format(problem=sweep.setting, i=i, fit=fit if found.reliable else ""),
    )
