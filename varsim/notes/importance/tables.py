"""The notes' table of E[W²], beside what particles and plain sampling make of it."""

from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.notes.framework.tables.cells import CLOSED_FORM, EXACT, PRINTED, Contents
from varsim.notes.framework.tables.definition import table
from varsim.notes.importance import experiments

_PRINTED = {(0.1, 10): 2.6, (0.1, 100): 1.4e4, (0.1, 1000): 3e41}  # by v and T


@table(
    experiments.weights,
    section="9",
    title=Text("The second moment of importance weights", "重要性权重的二阶矩"),
)
def weights(r: experiments.WeightMoments) -> Contents:
    logs = r.log_formula
    closed, particles, plain = map(r.readable, (logs, r.particles, r.plain))
    variances = r.formula_variance
    if (abs(r.plain.value - logs) > 1).any():
        finding = Text(
            "{moment} grows as the formula says, and plain sampling cannot see it",
            "{moment} 按公式增长，而普通采样看不到这一点",
        )
    else:
        finding = Text("{moment} against the horizon", "{moment} 随时域的变化")
    return Contents(
        finding=finding.format(moment=r.symbol),
        header=[
            formula("T"),
            PRINTED,
            CLOSED_FORM,
            EXACT,
            Text("Particles (95%)", "粒子法（95%）"),
            Text("Plain sampling (95%)", "普通采样（95%）"),
            formula(r"\mathrm{Var}[W]"),
        ],
        rows=[
            [
                T,
                _PRINTED.get((r.v, T)) if r.in_range else None,
                *(closed[i], particles.exact[i], particles[i], plain[i]),
                variances[i] if r.in_range else None,
            ]
            for i, T in enumerate(r.horizons)
        ],
        note=Text(
            r"Ratios of variance $v={v:g}$; the closed form is $(1+v)^T$, and $\mathrm{{Var}}[W]$ "
            r"is 1 less. Plain sampling averages $W^2$ over {n:,} trajectories. Particles are "
            r"resampled by $\rho^2$ at each step, and use no formula.",
            r"单步比值的方差 $v={v:g}$；闭式解为 $(1+v)^T$，$\mathrm{{Var}}[W]$ 比它小 1。"
            r"普通采样对 {n:,} 条轨迹的 $W^2$ 取平均；"
            r"粒子法每步按 $\rho^2$ 重采样，不使用任何公式。",
        ).format(v=r.v, n=r.n),
    )
