"""Figure 2 of the notes, measured, beside what a batch does to it."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.horizon import experiments
from varsim.notes.horizon.experiments import BatchSweep, HorizonSweep
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_VARIANCE = Text("Variance of the estimate", "梯度估计的方差")
_TO_GO = Text("reward-to-go", "reward-to-go")
_WHOLE = Text("whole return", "整条轨迹回报")
_WITH_FORMULA = Text("{name}, ${formula}$", "{name}，${formula}$")
_LIMIT = Text("; small batches only", "；只对较小的批做了采样")


@figure(
    experiments.horizon,
    experiments.batch,
    section="8",
    title=Text("Figure 2: variance against horizon and batch size", "图 2：方差与时域、批量的关系"),
)
def horizon(
    growth: HorizonSweep, batch: BatchSweep, left: Panel, right: Panel
) -> tuple[Text, Text]:
    left.axes(Text("Horizon $T$", "时域 $T$"), _VARIANCE, xlog=True, ylog=True)
    right.axes(Text("Batch size $B$", "批量 $B$"), _VARIANCE, xlog=True, ylog=True)
    right.title(Text("A batch divides it by $B$", "批平均使方差按 $1/B$ 下降"))
    if growth.custom:
        return _on_own_problem(growth, batch, left, right)
    _against_horizon(growth, left)
    _against_batch(batch, right)
    power = 3 if growth.reward_mean else 2
    finding = Text(
        "Variance grows like $T^{power}$ with the horizon, and a batch only divides it by $B$",
        "方差随时域按 $T^{power}$ 增长，而批量只能把它除以 $B$",
    )
    setting = Text(
        r"One state, scores ±1, independent rewards with $\mu={mean:g}$ and $\sigma={std:g}$. "
        "Lines: closed forms. Points: sampled, with 95% intervals{limit}.",
        r"单状态，得分为 ±1，各步奖励独立，$\mu={mean:g}$，$\sigma={std:g}$。"
        "线：闭式解；点：采样值，附 95% 区间{limit}。",
    )
    return finding.format(power=power), setting.format(
        mean=growth.reward_mean, std=growth.reward_std, limit=_LIMIT if batch.derived.any() else ""
    )


def _against_horizon(growth: HorizonSweep, panel: Panel) -> None:
    curves = [(growth.reward_to_go, _TO_GO), (growth.whole_return, _WHOLE)]
    if growth.reward_mean:
        title = Text("Rewards with a mean: cubic growth", "奖励均值不为零：三次增长")
        curves.append((growth.shifted_with_baseline, Text("with $V(s)$", "减去 $V(s)$")))
    else:
        title = Text("Quadratic, if rewards have mean 0", "奖励均值为零时，方差二次增长")
        curves = [
            (curve, _WITH_FORMULA.format(name=name, formula=latex))
            for (curve, name), latex in zip(
                curves, (r"\sigma^2T(T+1)/2", r"\sigma^2T^2"), strict=True
            )
        ]
        curves.append((growth.shifted, Text("rewards of mean 1: cubic", "奖励均值为 1：三次")))
    panel.title(title)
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
) -> tuple[Text, Text]:
    """No formula applies, and no batch was drawn on this problem."""
    to_go, sizes = growth.reward_to_go, np.array(batch.batches)
    left.title(Text("One trajectory", "单条轨迹"))
    left.curve(growth.horizons, to_go.variance, _TO_GO)
    left.curve(growth.horizons, growth.whole_return.variance, _WHOLE, series=1)
    for i, (T, variance) in enumerate(
        list(zip(growth.horizons, to_go.variance.best, strict=True))[::-2]
    ):
        right.line(sizes, variance / sizes, formula(f"T={T}"), series=3 + i)
    finding = Text("Variance against the horizon and the batch size", "方差与时域、批量的关系")
    horizons, last = np.array(growth.horizons), to_go.variance.best[-1]
    if np.isclose(to_go.variance.best[2 * horizons <= horizons[-1]][-1:], last, 0.01, 0).any():
        finding = Text(  # as under a discount, where a fitted power would mislead
            "With reward-to-go, the variance here levels off at {level}",
            "在这个问题上，reward-to-go 的方差趋于 {level}，不再增长",
        ).format(level=number(last, 3))
    elif to_go.exponent is not None:
        finding = Text(
            "With reward-to-go, the variance here grows like $T^{{{power:z.1f}}}$",
            "在这个问题上，reward-to-go 的方差随时域按 $T^{{{power:z.1f}}}$ 增长",
        ).format(power=to_go.exponent.best)
    return finding, Text(
        "Lines: exact. Points: sampled, with 95% intervals. Right: reward-to-go.",
        "线：精确值；点：采样值，附 95% 区间。右图为 reward-to-go。",
    )
