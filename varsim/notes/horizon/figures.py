"""Figure 2 of the notes, measured, beside what a batch does to it."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.framework import phrases
from varsim.notes.horizon import experiments
from varsim.notes.horizon.experiments import BatchSweep, HorizonSweep
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_VARIANCE = Text("Variance of the estimate", "梯度估计的方差")
_WITH_FORMULA = Text("{name}, ${formula}$", "{name}，${formula}$")
_LIMIT = Text(" Only small batches were drawn.", "只对较小的批量做了采样。")


@figure(
    experiments.horizon,
    experiments.batch,
    section="8",
    title=Text("Figure 2: variance against horizon and batch size", "图 2：方差与时域、批量的关系"),
)
def horizon(
    growth: HorizonSweep, batch: BatchSweep, left: Panel, right: Panel
) -> tuple[Text, Text]:
    """Figure 2: the variance against the horizon T, and against the batch size B.

    Parameters
    ----------
    growth : HorizonSweep
        The result of ``vs.experiments.horizon``.
    batch : BatchSweep
        The result of ``vs.experiments.batch``.

    Examples
    --------
    >>> import varsim as vs
    >>> growth = vs.experiments.horizon(horizons=(3, 10), rng=0, quick=True)
    >>> batch = vs.experiments.batch(horizons=(10,), batches=(1, 10), rng=0, quick=True)
    >>> ax = vs.figures.horizon(growth, batch)
    """
    log = bool(growth.reward_to_go.variance.best.min() > 0)
    left.axes(phrases.HORIZON, _VARIANCE, xlog=True, ylog=log)
    right.axes(Text("Batch size $B$", "批量 $B$"), _VARIANCE, xlog=True, ylog=log)
    right.heading = Text("A batch of $B$ divides the variance by $B$", "批平均使方差按 $1/B$ 下降")
    finding = Text("Variance against the horizon and the batch size", "方差与时域、批量的关系")
    if growth.custom:
        return _on_own_problem(growth, batch, left, right) or finding, Text(
            "{problem}. Lines: exact. Points: sampled, with 95% intervals. Batches: reward-to-go.",
            "{problem}。线：精确值；点：采样值，附 95% 置信区间。批量图为后续回报。",
        ).format(problem=growth.custom)
    _against_horizon(growth, left)
    _against_batch(batch, right)
    if power := growth.reward_to_go.power:
        finding = Text(
            "Variance grows like $T^{power}$ with the horizon, and a batch only divides it by $B$",
            "方差随时域按 $T^{power}$ 增长，增大批量只能按 $1/B$ 降低方差",
        ).format(power=power)
    rewards = Text(r"$\mu={mean:g}$ and $\sigma={std:g}$", r"$\mu={mean:g}$，$\sigma={std:g}$")
    own, batched = (rewards.format(mean=r.reward_mean, std=r.reward_std) for r in (growth, batch))
    setting = Text(
        "One state, scores ±1, independent rewards with {rewards}. "
        "Lines: formulas. Points: sampled, with 95% intervals.{limit}",
        "单状态，得分函数取 ±1，各步奖励独立，{rewards}。"
        "线：公式值；点：采样值，附 95% 置信区间。{limit}",
    ).format
    limit = _LIMIT if batch.derived.any() else ""
    left.foot, right.foot = setting(rewards=own, limit=""), setting(rewards=batched, limit=limit)
    if own != batched:
        own = Text("{a} (right: {b})", "{a}（右图：{b}）").format(a=own, b=batched)
    return finding, setting(rewards=own, limit=limit)


def _against_horizon(growth: HorizonSweep, panel: Panel) -> None:
    to_go, whole = growth.reward_to_go, growth.whole_return
    if growth.reward_mean:
        by_step = Text("minus $V_t$, by the step", "减去随时刻变化的 $V_t$")
        curves = [
            (to_go, phrases.REWARD_TO_GO),
            (whole, phrases.WHOLE_RETURN),
            (growth.shifted_with_baseline, by_step),
        ]
    else:
        cubic = Text(r"$\mu=1$: like $T^3$", r"$\mu=1$ 时按 $T^3$ 增长")
        curves = [
            (to_go, _WITH_FORMULA.format(name=phrases.REWARD_TO_GO, formula=r"\sigma^2T(T+1)/2")),
            (whole, _WITH_FORMULA.format(name=phrases.WHOLE_RETURN, formula=r"\sigma^2T^2")),
            (growth.shifted, cubic if growth.shifted.power == 3 else formula(r"\mu=1")),
        ]
    title = Text(
        r"With $\mu={mean:g}$, variance grows like $T^{k}$", r"$\mu={mean:g}$ 时方差按 $T^{k}$ 增长"
    )
    panel.heading = (
        title.format(mean=growth.reward_mean, k=to_go.power)
        if to_go.power
        else phrases.AGAINST_HORIZON
    )
    for series, (curve, label) in enumerate(curves):
        panel.line(growth.horizons, curve.closed_form, label, series=series)
        panel.points(growth.horizons, curve.variance, series=series)


def _against_batch(batch: BatchSweep, panel: Panel) -> None:
    sizes = np.array(batch.batches)
    for i, T in enumerate(batch.horizons):
        real = ~batch.derived[i]  # the rest are one trajectory's variance over B, and no evidence
        panel.line(sizes, batch.closed_form[i], formula(f"T={T}"), series=3 + i)
        panel.points(sizes[real], batch.variance[i][real], series=3 + i)


def _on_own_problem(
    growth: HorizonSweep, batch: BatchSweep, left: Panel, right: Panel
) -> Text | None:
    """No formula applies, and no batch was drawn on this problem. Returns a finding, if any."""
    to_go, sizes, T = growth.reward_to_go, np.array(batch.batches), growth.horizons
    left.heading = Text("The variance of one trajectory's estimate", "单条轨迹估计的方差")
    left.curve(T, to_go.variance, phrases.REWARD_TO_GO)
    left.curve(T, growth.whole_return.variance, phrases.WHOLE_RETURN, series=1)
    for i, (steps, variance) in enumerate([*zip(T, to_go.variance.best, strict=True)][::-2]):
        right.line(sizes, variance / sizes, formula(f"T={steps}"), series=3 + i)
    slopes = to_go.slopes[-2:]
    if (abs(slopes[-1:]) < 0.05).any():
        return Text(  # as under a discount, where a fitted power would mislead
            "With reward-to-go, the variance here levels off at {level}",
            "在这个问题上，用后续回报时方差趋于 {level}，不再增长",
        ).format(level=number(to_go.variance.best[-1], 3))
    if len(slopes) == 2 and slopes.min() > 0.5 and np.ptp(slopes) < 0.1 * slopes.max():
        return Text(
            "With reward-to-go, the variance here grows like $T^{{{power:.1f}}}$ from $T={T}$ on",
            "在这个问题上，用后续回报时方差从 $T={T}$ 起按 $T^{{{power:.1f}}}$ 增长",
        ).format(power=slopes.mean(), T=T[-3])
    return None
