"""GAE's trade between bias and variance."""

from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.notes.critics import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel


@figure(
    experiments.gae,
    section="7′",
    title=Text("GAE: bias and variance against λ", "GAE：偏差与方差随 λ 的变化"),
)
def gae(sweep: experiments.LambdaSweep, panel: Panel) -> tuple[Text, Text]:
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
    panel.mark(sweep.best_lam, mse.min(), formula(rf"\lambda={sweep.best_lam:g}"))
    if steep:
        panel.ax.set_ylim(mse.min() / 20, mse.max() * 2)

    finding = Text(
        r"With this critic and batches of {B:,}, $\lambda={lam:g}$ errs least",
        r"对这个 critic，批量为 {B:,} 时 $\lambda={lam:g}$ 的误差最小",
    )
    setting = Text(
        "{problem}. Lines: exact. Points: {n:,} trajectories each, with 95% intervals.",
        "{problem}。线：精确值；点：各采样 {n:,} 条轨迹，附 95% 区间。",
    )
    return finding.format(B=sweep.batch, lam=sweep.best_lam), setting.format(
        problem=sweep.runs.setting, n=sweep.runs.n
    )
