"""GAE's trade between bias and variance."""

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.critics import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel


@figure(
    experiments.gae,
    section="7′",
    title=Text("GAE: bias and variance against λ", "GAE：偏差与方差随 λ 的变化"),
)
def gae(sweep: experiments.LambdaSweep, panel: Panel) -> tuple[Text, Text]:
    """GAE's squared bias, its variance, and their sum against λ.

    Parameters
    ----------
    sweep : LambdaSweep
        The result of ``vs.experiments.gae``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.gae(lams=(0, 1), rng=0, quick=True)
    >>> ax = vs.figures.gae(result)
    """
    mse = sweep.exact_squared_bias + sweep.exact_variance
    steep = bool(0 < 8 * mse.min() < mse.max())  # a linear scale would flatten the minimum
    panel.axes(
        Text(r"$\lambda$, from TD at 0 to Monte Carlo at 1", r"$\lambda$（0 为 TD，1 为蒙特卡洛）"),
        Text("Squared error ÷ squared gradient", "平方误差 ÷ 梯度长度的平方"),
        ylog=steep,
    )
    for series, along, label, exact, sampled in (
        (2, 0.2, Text("mean squared error", "均方误差"), mse, sweep.mse),
        (1, 0.9, Text("squared bias", "偏差的平方"), sweep.exact_squared_bias, sweep.squared_bias),
        (0, 0.1, Text("variance", "方差"), sweep.exact_variance, sweep.variance),
    ):
        panel.line(sweep.grid, exact, label, series=series, along=along)
        panel.points(sweep.runs.names, sampled, series=series)
    if steep:
        panel.ax.set_ylim(mse.min() / 20, mse.max() * 2)

    finding = Text(
        r"The error against $\lambda$, in batches of {B:,}",
        r"批量为 {B:,} 时误差随 $\lambda$ 的变化",
    )
    if mse.max() > 1.01 * mse.min():
        panel.mark(sweep.best_lam, mse.min(), formula(rf"\lambda={sweep.best_lam:g}"))
        finding = Text(
            r"With this critic and batches of {B:,}, $\lambda={lam:g}$ errs least",
            r"对这个 critic，批量为 {B:,} 时 $\lambda={lam:g}$ 的误差最小",
        )
    runs = sweep.runs
    setting = Text(
        "{problem}; {critic}. Lines: exact. Points: {n:,} trajectories each, with 95% intervals.",
        "{problem}；{critic}。线：精确值；点：各采样 {n:,} 条轨迹，附 95% 置信区间。",
    ).format(problem=runs.setting, critic=sweep.critic, n=runs.n)
    if runs.biased[0]:
        setting += Text(
            r" At $\lambda={lam:g}$ the mean is the gradient times {scale}, turned {angle}°.",
            r"$\lambda={lam:g}$ 时，期望是真实梯度缩放为 {scale} 倍，再偏转 {angle}°。",
        ).format(
            lam=runs.names[0], scale=number(runs.scale.best[0], 2), angle=number(runs.angle[0], 2)
        )
    return finding.format(B=sweep.batch, lam=sweep.best_lam), setting
