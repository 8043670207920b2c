"""The notes' table of E[W²], beside what particles and plain sampling make of it."""

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.framework.tables.cells import CLOSED_FORM, EXACT, PRINTED, Contents
from varsim.notes.framework.tables.definition import table
from varsim.notes.importance import experiments

_PRINTED = {(0.1, 10): 2.6, (0.1, 100): 1.4e4, (0.1, 1000): 3e41}  # by v and T


@table(
    experiments.weights,
    section="9",
    title=Text("The second moment of importance weights", "重要性权重的二阶矩"),
)
def weights(result: experiments.WeightMoments) -> Contents:
    """E[W²] as printed, by formula, exact and sampled; and where ratios depend on the state.

    Parameters
    ----------
    result : WeightMoments
        The result of ``vs.experiments.weights``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.weights(horizons=(10,), rng=0, quick=True)
    >>> markdown = vs.tables.weights(result).markdown()
    """
    logs = result.log_closed_form, result.particles, result.plain, result.mixing.particles
    closed, particles, plain, mixing = map(result.readable, logs)
    finding = Text("{moment} against the horizon", "{moment} 随时域的变化")
    if (abs(result.plain.value - result.log_closed_form) > 1).any():
        finding = Text(
            "{moment} grows as the formula says, and plain sampling cannot see it",
            "{moment} 按公式增长，而普通采样看不到这一点",
        )
    return Contents(
        finding=finding.format(moment=result.symbol),
        header=[
            formula("T"),
            PRINTED,
            CLOSED_FORM,
            EXACT,
            Text("Particles (95%)", "粒子法（95%）"),
            Text("Plain sampling (95%)", "普通采样（95%）"),
            formula(r"\mathrm{Var}[W]"),
            Text("Two states: exact", "两状态：精确值"),
            Text("Two states: particles (95%)", "两状态：粒子法（95%）"),
        ],
        rows=[
            [
                T,
                _PRINTED.get((result.v, T)) if result.in_range else None,
                *(closed[i], particles.exact[i], particles[i], plain[i]),
                closed[i] - 1 if result.in_range else None,
                *(mixing.exact[i], mixing[i]),
            ]
            for i, T in enumerate(result.horizons)
        ],
        note=Text(
            r"One state, with ratios of variance $v={v:g}$: the closed form is $(1+v)^T$, and "
            r"$\mathrm{{Var}}[W]$ is 1 less. "
            "Plain sampling averages $W^2$ over {n:,} trajectories. "
            r"The {particles} particles are counts by state, resampled by $\rho^2$ at each step. "
            "On one state resampling does nothing: they multiply the steps' sampled means, which "
            "is the formula's own factoring, and no test of it. With two states it matters: action "
            "$a$ leads to state $a$, and ratios vary as before in the first state and are 1 in the "
            "other.",
            r"单状态，单步比值的方差 $v={v:g}$：公式为 $(1+v)^T$，$\mathrm{{Var}}[W]$ 比它小 1。"
            "普通采样对 {n:,} 条轨迹的 $W^2$ 取平均。{particles} 个粒子按状态计数，"
            r"每步按 $\rho^2$ 重采样。"
            "单状态时重采样不起作用，粒子法只是把各步的样本均值相乘，与公式的分解相同，"
            "不能算作对它的检验。"
            "两状态时重采样才起作用：动作 $a$ 通向状态 $a$，比值在初始状态同上，在另一状态恒为 1。",
        ).format(v=result.v, n=result.n, particles=number(result.particle_count)),
    )
