"""Section 6: which baseline gives the least variance."""

import numpy as np

from varsim import closed_forms
from varsim.common.text import Text
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, aside, below, equal, identity
from varsim.notes.optimal_baseline import experiments


@claim(
    "optimal-baseline",
    experiments.optimal_baseline,
    section="6",
    rank=1,
    notes="3.16–3.18",
    title=Text("The optimal baseline is a weighted mean return", "最优基线是加权的平均回报"),
    statement=Text(
        r"A component's variance is least at $b^*=E[g^2r]/E[g^2]$, and any other $b$ adds "
        r"$E[g^2](b-b^*)^2$. In general $b^*$ differs from one component to the next, and from "
        r"the mean return.",
        r"每个分量的方差在 $b^*=E[g^2r]/E[g^2]$ 处最小，取其他的 $b$ 会多出 $E[g^2](b-b^*)^2$。"
        r"一般而言，$b^*$ 因分量而异，也不等于平均回报。",
    ),
    assumptions=Text(
        "One constant is subtracted from the whole return $r$, and $g$ is one component of the "
        "trajectory's score.",
        "从整条回报 $r$ 中减去一个常数，$g$ 是轨迹得分的某一个分量。",
    ),
)
def optimal_baseline(r: experiments.OptimalBaseline) -> Argument:
    best = closed_forms.optimal_baseline(r.probabilities, r.action_values)
    at = [Text(f"component {i}", f"分量 {i}") for i in range(len(best))]
    found = Text(
        "The lowest point of a parabola through sampled variances, against $b^*$",
        "对采样方差拟合出的抛物线的最低点，对照 $b^*$",
    )
    span = np.ptp(r.baselines)
    yield (least := equal(found, r.sampled_optimum, best, margin=0.01, of=span, at=at))
    yield least.planted(
        Text("The mean return is optimal", "平均回报就是最优基线"), predicted=r.mean_return
    )
    yield least.planted(
        Text("One $b^*$ serves every component", "所有分量共用一个 $b^*$"), predicted=best[0]
    )

    excess = closed_forms.baseline_curvature(r.probabilities) * (r.baselines[:, None] - best) ** 2
    parabola = Text(
        f"The variance at {len(r.baselines)} baselines less that at $b^*$, against "
        f"$E[g^2](b-b^*)^2$",
        f"{len(r.baselines)} 个基线下的方差减去 $b^*$ 处的方差，对照 $E[g^2](b-b^*)^2$",
    )
    yield equal(parabola, r.variance - r.at_optimum, excess, margin=0.03, of=excess.max(0))
    yield aside(
        Text(
            "The variance with the mean return, over that with $b^*$",
            "以平均回报为基线时的方差与 $b^*$ 处的方差之比",
        ),
        r.at_mean / r.at_optimum,
        at=at,
    )


@claim(
    "value-baseline",
    experiments.value_baseline,
    section="6",
    rank=2,
    notes="5.4",
    title=Text("$V$ is a good baseline, but not the best", "$V$ 是好基线，但不是最优的"),
    statement=Text(
        "On most problems $V(s)$ gives less variance than the best constant. It gives more than "
        "the optimal $b(t,s)$, which weighs returns by the size of the score, and "
        "sometimes far more.",
        "在多数问题上，$V(s)$ 的方差低于最好的常数基线，但高于按得分大小对回报加权的最优 $b(t,s)$，"
        "有时还高得多。",
    ),
    assumptions=Text(
        "The total variance of reward-to-go, on random problems of 4 states, 3 actions and 8 steps "
        "under random policies.",
        "考察 reward-to-go 的总方差；问题随机生成，各有 4 个状态、3 个动作、8 步，策略也是随机的。",
    ),
)
def value_baseline(r: experiments.ValueBaseline) -> Argument:
    n, quantiles = len(r.value), [0, 0.5, 1]
    at = [Text("least", "最小值"), Text("median", "中位数"), Text("greatest", "最大值")]
    to_optimal = Text(
        f"The variance with $V$ over that with the optimal baseline, on {n} problems",
        f"{n} 个问题上，使用 $V$ 与使用最优基线的方差之比",
    )
    to_constant = Text(
        "The variance with $V$ over that with the best constant",
        "使用 $V$ 与使用最好的常数的方差之比",
    )
    yield above(to_optimal, np.quantile(r.value / r.optimal, quantiles), 1, at=at)
    yield aside(to_constant, np.quantile(r.value / r.best_constant, quantiles), at=at)
    yield below(
        Text(
            "The share of problems on which a constant beats $V$",
            "常数基线胜过 $V$ 的问题所占的比例",
        ),
        np.mean(r.best_constant < r.value),
        0.5,
    )
    widest = Text(
        "The variance with the optimal baseline, where the gap to $V$ is widest",
        "在与 $V$ 差距最大的问题上，使用最优基线时的方差",
    )
    yield (least := equal(widest, r.widest_gap[0], margin=0.02))
    yield least.planted(Text("$V$ does as well", "$V$ 能做得一样好"), measured=r.widest_gap[1])

    variance = Text("A component's variance", "一个分量的方差")
    baselines = [Text("no baseline", "无基线"), Text("$V$", "$V$")]
    optimum = Text("$b^*$, and the variance there", "$b^*$ 及该处的方差")
    yield Correction(
        notes=Text(
            "$V(s)$ is the best baseline, or nearly so.", "$V(s)$ 是最好的基线，或接近最优。"
        ),
        instead=Text(
            "Once the policy is nearly sure of a good action, $V$ can be far worse than no "
            "baseline.",
            "当策略几乎确定地选择好动作时，$V$ 可能比不用基线还差得多。",
        ),
        example=Text(
            "Two arms pay 1 and 0, and are chosen with 0.9 and 0.1, so their scores are 0.1 and "
            "−0.9. The variance is 0.0009 with no baseline, 0.0576 with $V$ = 0.9, and 0 with "
            "$b^*$ = 0.1.",
            "两个臂的奖励为 1 和 0，被选中的概率为 0.9 和 0.1，得分因而是 0.1 和 −0.9。"
            "无基线时方差为 0.0009，取 $V$ = 0.9 时为 0.0576，取 $b^*$ = 0.1 时为 0。",
        ),
        checks=[
            equal(variance, r.example, [0.0009, 0.0576], margin=0.015, at=baselines),
            identity(
                optimum,
                [r.example_optimum, r.example_least],
                [0.1, 0],
                at=[Text("$b^*$", "$b^*$"), Text("variance", "方差")],
            ),
        ],
    )
