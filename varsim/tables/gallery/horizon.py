"""The notes' table of variance against the horizon."""

from varsim import experiments
from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.experiments.scaling import Horizon
from varsim.tables import CLOSED_FORM, EXACT, PRINTED, SAMPLED, Contents, table

_PRINTED = {10: 55, 100: 5050, 1000: 500500}  # for rewards of mean 0 and variance 1


@table(
    experiments.horizon,
    section="8",
    title=Text("Variance against the horizon", "方差与时域的关系"),
)
def horizon(result: Horizon) -> Contents:
    if result.custom:
        raise ValueError("this table is for the notes' problem; vs.figures.horizon takes any")
    T, growth = result.horizons, result.reward_to_go
    printed = _PRINTED if (result.reward_mean, result.reward_std) == (0, 1) else {}
    base = T.index(10) if 10 in T else 0
    finding = Text(
        "Ten times the horizon gives about a hundred times the variance",
        "时域涨 10 倍，方差约涨 100 倍",
    )
    latex = r"\sigma^2T(T+1)/2"
    if result.reward_mean:
        finding = Text(
            "Rewards with a mean make the variance grow with the cube of the horizon",
            "奖励均值不为零时，方差随时域三次增长",
        )
        latex += r"+\mu^2T(T+1)(2T+1)/6"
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
            "单条轨迹 reward-to-go 估计的方差；得分为 ±1（$F=1$），各步奖励独立，"
            r"$\mu={mean:g}$，$\sigma={std:g}$。闭式解为 ${latex}$。",
        ).format(mean=result.reward_mean, std=result.reward_std, latex=latex),
    )
