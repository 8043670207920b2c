"""Section 6: which baseline gives the least variance."""

import numpy as np

from varsim import closed_forms
from varsim.common.text import Text
from varsim.common.typeset import formula, number
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, aside, below, equal, identity
from varsim.notes.framework.setup import Setup
from varsim.notes.optimal_baseline import experiments
from varsim.policies import Softmax
from varsim.problems import MDP


@claim(
    "optimal-baseline",
    experiments.optimal_baseline,
    section="6",
    rank=1,
    notes="3.16–3.18",
    title=Text("The optimal baseline is a weighted mean return", "最优基线是回报的加权平均"),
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
        "从整条回报 $r$ 中减去一个常数，$g$ 是整条轨迹得分函数的某一个分量。",
    ),
    expected=phrases.BY_FORMULA,
    sampled=Text(
        "Pulls of the arms, afresh at each of ten baselines that are placed without knowing $b^*$.",
        "在十个基线处分别重新采样；这些基线的位置与 $b^*$ 无关。",
    ),
)
def optimal_baseline(r: experiments.OptimalBaseline, *, reward_std: float) -> Argument:
    arms = MDP.bandit(r.action_values, reward_std), Softmax.from_probabilities([r.probabilities])
    yield Setup(Text("A bandit.", "多臂老虎机。"), *arms)
    best = closed_forms.optimal_baseline(r.probabilities, r.action_values)
    at = [f"logit {i}" for i in range(len(best))]
    found = Text(
        "A parabola through the variances is lowest at $b^*$",
        "对各方差拟合抛物线，其最低点位于 $b^*$",
    )
    yield (
        least := equal(found, r.sampled_optimum, best, margin=0.01, of=np.ptp(r.baselines), at=at)
    )
    yield least.planted(
        Text("The mean return is optimal", "平均回报就是最优基线"), predicted=r.mean_return
    )
    yield least.planted(
        Text("One $b^*$ serves every component", "所有分量的 $b^*$ 都相同"), predicted=best[0]
    )

    excess = closed_forms.baseline_curvature(r.probabilities) * (r.baselines[:, None] - best) ** 2
    parabola = Text(
        "The variance at $b$, less that at $b^*$, is $E[g^2](b-b^*)^2$",
        "$b$ 处的方差减去 $b^*$ 处的方差，等于 $E[g^2](b-b^*)^2$",
    )
    each = [f"b = {number(b, 6)}" for b in r.baselines]
    yield equal(parabola, r.variance - r.at_optimum, excess, margin=0.03, of=excess.max(0), at=each)
    ratio = Text(
        "The variance with the mean return, over that with $b^*$",
        "以平均回报为基线时的方差与 $b^*$ 处的方差之比",
    )
    yield aside(ratio, r.at_mean / r.at_optimum, at=at)


@claim(
    "value-baseline",
    experiments.value_baseline,
    section="6",
    rank=2,
    notes="5.4",
    title=Text("$V$ is often a good baseline, but not the best", "$V$ 常是好基线，但并非最优"),
    statement=Text(
        "On most of these problems $V_t(s)$, which knows the step as well as the state, gives less "
        "variance than the best constant. It gives more than the optimal $b_t(s)$, which weights "
        "returns by the size of the score.",
        "在这些问题中的大多数上，同时依赖时间步和状态的 $V_t(s)$ 比最优的常数基线方差更低；"
        "但它不如最优的 $b_t(s)$，后者按得分函数的大小对回报加权。",
    ),
    assumptions=Text(
        "The total variance of reward-to-go, on random problems of 4 states, 3 actions and 8 steps "
        "under random policies.",
        "考察使用后续回报时的总方差。问题和策略随机生成，每个问题有 4 个状态、3 个动作、8 步。",
    ),
    expected=Text(
        "For the two arms, the numbers worked out below. The random problems have no formula, so "
        "there the exact engine is trusted, and held to the samples on one of them.",
        "两臂问题用手算的结果。随机问题没有公式，只能依靠精确计算，并在其中一个问题上用采样核对。",
    ),
    sampled=Text(
        "Pulls of the two arms, and episodes of the one random problem where $V$ does worst.",
        "两臂问题的动作，以及 $V$ 表现最差的那个随机问题的轨迹。",
    ),
)
def value_baseline(r: experiments.ValueBaseline) -> Argument:
    yield Setup(phrases.TWO_ARMS, *experiments.nearly_sure())
    quantiles = [0, 0.5, 1]
    at = [Text("least", "最小值"), Text("median", "中位数"), Text("greatest", "最大值")]
    to_optimal = Text(
        "On all {n} problems, the variance with $V$ over that with the optimal baseline is above 1",
        "在全部 {n} 个问题上，使用 $V$ 与使用最优基线的方差之比都大于 1",
    ).format(n=len(r.value))
    yield above(to_optimal, np.quantile(r.value / r.optimal, quantiles), 1, at=at)
    beaten = Text(
        "A constant beats $V$ on fewer than half of them", "常数基线胜过 $V$ 的问题不到一半"
    )
    yield below(beaten, np.mean(r.best_constant < r.value), 0.5)
    to_constant = Text(
        "The variance with $V$ over that with the best constant",
        "使用 $V$ 与使用最优常数的方差之比",
    )
    yield aside(to_constant, np.quantile(r.value / r.best_constant, quantiles), at=at)
    widest = Text(
        "Where the gap is widest, samples bear out the exact variance with the optimal baseline",
        "在差距最大的问题上，使用最优基线时的采样方差与精确值一致",
    )
    yield (least := equal(widest, r.widest_gap[0], margin=0.02))
    yield least.planted(
        Text("$V$ gives that variance too", "使用 $V$ 也能得到同样的方差"), measured=r.widest_gap[1]
    )

    variance = Text(
        "A component's variance is 0.0009 with no baseline, and 0.0576 with $V$",
        "一个分量的方差：无基线时为 0.0009，使用 $V$ 时为 0.0576",
    )
    optimum = Text("$b^*$ is 0.1, and leaves no variance", "$b^*$ 为 0.1，此时方差为 0")
    yield Correction(
        notes=Text(
            "$V(s)$ is the best baseline, or nearly so.", "$V(s)$ 是最好的基线，或接近最优。"
        ),
        instead=Text(
            "Once the policy is nearly sure of a good action, $V$ can be far worse than no "
            "baseline.",
            "当策略几乎总是选择好动作时，使用 $V$ 可能比不用基线还差得多。",
        ),
        example=Text(
            "Two arms pay 1 and 0, and are chosen with 0.9 and 0.1, so their scores for the first "
            "logit are 0.1 and −0.9. The variance is 0.0009 with no baseline, 0.0576 with "
            "$V$ = 0.9, and 0 with $b^*$ = 0.1.",
            "两个臂的奖励为 1 和 0，被选中的概率为 0.9 和 0.1，因此对第一个 logit，得分函数分别取 "
            "0.1 和 −0.9。无基线时方差为 0.0009，取 $V$ = 0.9 时为 0.0576，取 $b^*$ = 0.1 时为 0。",
        ),
        checks=[
            equal(
                variance,
                r.example,
                [0.0009, 0.0576],
                margin=0.015,
                at=[phrases.NO_BASELINE, formula("V")],
            ),
            identity(
                optimum,
                [r.example_optimum, r.example_least],
                [0.1, 0],
                at=[formula("b^*"), Text("variance", "方差")],
            ),
        ],
    )
