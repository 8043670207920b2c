"""Section 5.4: a learned value baseline on CartPole."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.cartpole import experiments
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, aside, below, equal
from varsim.notes.framework.setup import Setup

_ALGORITHMS = (
    Text("the note's loss", "按步平均（讲义的损失）"),
    Text("the unbiased sum", "按步求和（无偏）"),
)


@claim(
    "cartpole-baseline",
    experiments.cartpole,
    experiments.cartpole_mean,
    section="5.4",
    rank=1,
    title=Text(
        "On CartPole, a value network beats no baseline", "在 CartPole 上，价值网络优于无基线"
    ),
    statement=Text(
        r"Subtracting a learned $V(s)$ lowers the gradient's variance, and the policy learns "
        r"faster. The mean of $\sum_t\gamma^t\psi_t(G_t-V(s_t))$ stays as it is; that of the "
        "note's loss, which averages over the episode's steps, does not.",
        r"减去学到的 $V(s)$ 能降低梯度的方差，策略也学得更快。"
        r"$\sum_t\gamma^t\psi_t(G_t-V(s_t))$ 的期望不因此改变；"
        "讲义的损失对回合内各步取平均，其期望则会改变。",
    ),
    assumptions=Text(
        "One step of Adam an episode, at each variant's best step size from a sweep on other "
        "seeds. The value network is read before it learns from the episode. Runs that diverge "
        "stay in the means.",
        "每个回合做一步 Adam 更新；各变体的步长是在其他随机种子上搜索出的最优值。"
        "价值网络先给出基线，再用该回合训练。发散的训练也计入平均。",
    ),
    expected=Text(
        "Only bounds, and a ratio of 1. CartPole has no formula and no exact value.",
        "只有不等式的界和比值 1。CartPole 没有公式，也没有精确值。",
    ),
    sampled=Text(
        "Independent training runs, and fresh episodes at policies frozen along them.",
        "多次独立的训练，以及在训练途中冻结策略后重新采样的回合。",
    ),
)
def cartpole_baseline(
    r: experiments.CartPole, mean: experiments.CartPoleMean, *, episodes: int, hidden: int
) -> Argument:
    problem = Text(
        r"CartPole-v1: each of at most 500 steps pays 1 until the pole falls. $\gamma={gamma:g}$; "
        "{runs} runs of {episodes} episodes, with {hidden} hidden units in the policy.",
        r"CartPole-v1：杆倒下之前每步奖励为 1，至多 500 步。$\gamma={gamma:g}$；"
        "训练 {runs} 次，每次 {episodes} 个回合，策略网络有 {hidden} 个隐藏单元。",
    )
    yield Setup(problem.format(gamma=r.gamma, runs=r.runs, episodes=episodes, hidden=hidden))
    lower = Text(
        "The network lowers the variance: in a typical run, the ratio to that with no baseline is "
        "below 1",
        "价值网络降低了方差：在典型的一次训练中，与无基线时的方差之比小于 1",
    )
    yield below(lower, r.value_over_none, 1.0, at=_ALGORITHMS)
    longer = Text(
        "It speeds up learning: over all of training, the steps that it adds to an episode are "
        "above 0",
        "它加快了学习：在整个训练过程中，每回合平均多坚持的步数大于 0",
    )
    yield above(longer, r.score[:, 1] - r.score[:, 0], 0.0, at=_ALGORITHMS)
    same = Text(
        "It leaves the unbiased sum's mean as it is: without it over with it, the ratio is 1",
        "它不改变按步求和的期望：无基线与有价值网络时的期望之比为 1",
    )
    yield (unmoved := equal(same, mean.scale[1], 1.0, margin=0.08))
    yield unmoved.planted(
        Text("The same is true of the note's loss", "对讲义的损失也是如此"), measured=mean.scale[0]
    )
    constant = Text(
        "The variance with the network over that with the best constant, in a typical run",
        "在典型的一次训练中，使用价值网络与使用最优常数基线的方差之比",
    )
    yield aside(constant, r.value_over_constant, at=_ALGORITHMS)
    if (episodes, hidden, r.gamma) != (500, 32, 0.99):  # the correction is about this training
        return
    late = r.late_log_ratio[1]
    worse = Text(
        "Late in training the network loses to the best constant: for the unbiased sum, the "
        "log of the ratio of their variances is above 0",
        "训练后期，价值网络不如最优常数基线：对按步求和，两者方差之比的对数大于 0",
    )
    yield Correction(
        notes=Text(
            "A baseline that tells states apart does better than a constant.",
            "能区分状态的基线比常数基线更好。",
        ),
        instead=Text(
            "Not the learned $V(s)$, late in training on CartPole. There the best constant, fitted "
            "to the frozen policy, gives the unbiased sum less variance.",
            "在 CartPole 的训练后期，学到的 $V(s)$ 并非如此：对按步求和的估计，"
            "针对冻结策略拟合的最优常数基线方差更低。",
        ),
        example=Text(
            "At policies frozen after 200, 350 and 500 episodes, a typical run has about {ratio} "
            "times the variance with the network. This is measured, not worked out on paper.",
            "在第 200、350、500 个回合冻结策略，典型情形下，使用价值网络的方差约为常数基线的 "
            "{ratio} 倍。这是实测结果，无法用纸笔验算。",
        ).format(ratio=number(float(np.exp(late.value)), 2)),
        checks=[above(worse, late, 0)],
    )
