"""Section 8: variance against the horizon T and the batch size B."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.framework import phrases
from varsim.notes.framework.tables.cells import CLOSED_FORM, EXACT, PRINTED, SAMPLED, Contents
from varsim.notes.framework.tables.definition import table
from varsim.notes.horizon import experiments
from varsim.notes.horizon.experiments import REFERENCE_HORIZON, BatchSweep, HorizonSweep

_PRINTED = {10: 55, 100: 5050, 1000: 500500}  # for rewards of mean 0 and variance 1


@table(
    experiments.horizon,
    section="8",
    title=phrases.AGAINST_HORIZON,
)
def horizon(result: HorizonSweep) -> Contents:
    """The variance at each horizon: as printed, by formula, exact and sampled.

    Parameters
    ----------
    result : HorizonSweep
        The result of ``vs.experiments.horizon``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.horizon(horizons=(10,), rng=0, quick=True)
    >>> csv = vs.tables.horizon(result).csv()
    """
    if result.custom:
        raise ValueError("this table is for the notes' problem; vs.figures.horizon takes any")
    T, growth = result.horizons, result.reward_to_go
    printed = _PRINTED if (result.reward_mean, result.reward_std) == (0, 1) else {}
    base = T.index(10) if 10 in T else 0
    finding = {
        2: Text(
            "Ten times the horizon gives about a hundred times the variance",
            "时域增至 10 倍，方差约增至 100 倍",
        ),
        3: Text(
            "Rewards with a mean make the variance grow with the cube of the horizon",
            "奖励均值不为零时，方差按 $T^3$ 增长",
        ),
        None: phrases.AGAINST_HORIZON,
    }[growth.power]
    latex = r"\sigma^2T(T+1)/2" + r"+\mu^2T(T+1)(2T+1)/6" * bool(result.reward_mean)
    relative = Text("Relative to $T={T}$", "相对 $T={T}$ 的倍数").format(T=T[base])
    return Contents(
        finding,
        header=[formula("T"), PRINTED, CLOSED_FORM, EXACT, SAMPLED, relative],
        rows=[
            [steps, printed.get(steps), closed, each.exact, each, closed / growth.closed_form[base]]
            for i, (steps, closed) in enumerate(zip(T, growth.closed_form, strict=True))
            for each in [growth.variance[i]]
        ],
        note=Text(
            "The variance of one trajectory's reward-to-go estimate, with scores ±1 ($F=1$) and "
            r"independent rewards of $\mu={mean:g}$, $\sigma={std:g}$. "
            "The closed form is ${latex}$.",
            "用后续回报时单条轨迹估计的方差；得分函数取 ±1（$F=1$），各步奖励独立，"
            r"$\mu={mean:g}$，$\sigma={std:g}$。公式为 ${latex}$。",
        ).format(mean=result.reward_mean, std=result.reward_std, latex=latex),
    )


_PRINTED_BATCH = {10: 1, 100: 92, 1000: 9100}  # for rewards of mean 0


@table(
    experiments.batch,
    section="8",
    title=Text("The batch size that a horizon needs", "各时域所需的批量"),
)
def batch(result: BatchSweep) -> Contents:
    """The batch size that brings each horizon's variance back to that of T = 10.

    Parameters
    ----------
    result : BatchSweep
        The result of ``vs.experiments.batch``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.batch(horizons=(10,), batches=(1,), rng=0, quick=True)
    >>> markdown = vs.tables.batch(result).markdown()
    """
    T, needed = np.array(result.horizons), result.needed_closed_form
    printed = _PRINTED_BATCH if np.allclose(needed, T * (T + 1) / 110) else {}
    target = number(result.single_closed_form[0] / needed[0])
    return Contents(
        finding=Text(
            "Holding the variance at {target} takes a batch of {B} at $T={T}$",
            "要把方差压回 {target}，$T={T}$ 时批量需达到 {B}",
        ).format(target=target, B=number(np.ceil(needed[-1] - 1e-9)), T=T[-1]),
        header=[
            formula("T"),
            Text("Sampled variance (95%)", "单条轨迹方差（95%）"),
            Text("$B$ in the notes", "讲义中的 $B$"),
            CLOSED_FORM,
            EXACT,
            Text("Derived (95%)", "推算值（95%）"),
            Text("Steps, $TB$", "总步数 $TB$"),
        ],
        rows=[
            [steps, result.single[i], printed.get(steps), B, each.exact, each, steps * B]
            for i, (steps, B) in enumerate(zip(result.horizons, needed, strict=True))
            for each in [result.needed[i]]
        ],
        note=Text(
            "$B$ trajectories bring the variance down to {target}, which one has at $T={T}$ with "
            "rewards of mean 0. The derived $B$ is one trajectory's sampled variance over "
            "{target}; no batch of that size was drawn.",
            "$B$ 条轨迹的批平均把方差压回 {target}，即奖励均值为零时 $T={T}$ 的单条轨迹方差。"
            "推算值是采样得到的单条轨迹方差除以 {target}，并未真的采样这么大的批。",
        ).format(target=target, T=REFERENCE_HORIZON),
    )
