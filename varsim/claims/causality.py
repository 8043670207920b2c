"""Section 4: an action need not answer for the rewards that came before it."""

import numpy as np
from numpy.linalg import norm

from varsim.claims.definition import Argument, Correction, claim
from varsim.claims.evidence import above, aside, equal
from varsim.common.text import Text
from varsim.experiments import unbiasedness

_WEIGHTS = [Text("whole return", "整条回报"), Text("reward-to-go", "reward-to-go")]


@claim(
    "past-rewards-vanish",
    unbiasedness.score_times_reward,
    section="4",
    rank=1,
    notes="3.11",
    title=Text("Past rewards add nothing to the mean", "过去的奖励对期望没有贡献"),
    statement=Text(
        r"$E[\psi_t r_u]=0$ for $u<t$: the reward is settled before the action is drawn, and the "
        r"score has mean 0.",
        r"当 $u<t$ 时 $E[\psi_t r_u]=0$：采样动作之前该奖励已经确定，而得分的期望为 0。",
    ),
    assumptions=Text(
        "Actions are drawn from the policy, and cannot affect earlier rewards.",
        "动作由策略采样，且不能影响更早的奖励。",
    ),
)
def past_rewards_vanish(r: unbiasedness.ScoreTimesReward) -> Argument:
    u, t = np.triu_indices(len(r.products.value), 1)
    what = Text(r"$E[\psi_t r_u]$ for every $u<t$", r"所有 $u<t$ 的 $E[\psi_t r_u]$")
    yield (vanish := equal(what, r.products[u, t], 0, margin=0.005, of=1))
    yield vanish.planted(
        Text("Off by one: the step's own reward counts as past", "差一步：把本步的奖励也算作过去"),
        measured=r.products[t, t],
    )


@claim(
    "reward-to-go-unbiased",
    unbiasedness.causality,
    section="4",
    rank=2,
    notes="3.10",
    title=Text("Reward-to-go is unbiased", "Reward-to-go 是无偏的"),
    statement=Text(
        r"$\sum_t\gamma^t\psi_t\hat{Q}_t$, which leaves out past rewards, has mean $\nabla J$; "
        r"leaving out future ones biases it. Its variance is usually lower than with the whole "
        r"return, but not always.",
        r"$\sum_t\gamma^t\psi_t\hat{Q}_t$ 去掉了过去的奖励，期望仍是 $\nabla J$；去掉未来的奖励则"
        r"会引入偏差。它的方差通常低于使用整条回报时的方差，但并非总是如此。",
    ),
    assumptions=Text(
        r"Whole on-policy trajectories, and the outer $\gamma^t$ is kept.",
        r"使用完整的 on-policy 轨迹，并保留外层的 $\gamma^t$。",
    ),
)
def reward_to_go_unbiased(r: unbiasedness.Causality) -> Argument:
    mean = Text(r"The mean estimate, against $\nabla J$", r"估计的均值，对照 $\nabla J$")
    yield (
        unbiased := equal(mean, r.reward_to_go.mean, r.gradient, margin=0.03, of=norm(r.gradient))
    )
    yield unbiased.planted(
        Text("Future rewards cut off as well", "把未来的奖励也砍掉"),
        measured=r.next_reward_only.mean,
    )
    yield aside(
        Text("Its variance over that with the whole return", "其方差与使用整条回报时的方差之比"),
        r.reward_to_go.total_variance / r.whole_return.total_variance,
    )
    problems = len(r.variance_ratios)
    yield above(
        Text(
            f"The share of {problems} random problems on which it lowers the variance",
            f"在 {problems} 个随机问题中，方差降低的问题所占的比例",
        ),
        np.mean(r.variance_ratios < 1),
        0.5,
    )
    total = Text("Total variance", "总方差")
    yield Correction(
        notes=Text("Reward-to-go lowers the variance.", "Reward-to-go 会降低方差。"),
        instead=Text(
            "Not always: past rewards can happen to act as a good baseline.",
            "并非总是如此：过去的奖励可能恰好起到了一个好基线的作用。",
        ),
        example=Text(
            "Two steps, each with its own fair choice of two actions. The first pays −10; the "
            "second pays 11 or 10 by action. The whole return is 1 or 0, while the second step's "
            "reward-to-go is 11 or 10: the total variance rises from 0.375 to 55.375.",
            "共两步，每步各自等概率地在两个动作中选择。第一步奖励为 −10，第二步依动作为 11 或 10。"
            "整条回报是 1 或 0，而第二步的 reward-to-go 是 11 或 10：总方差从 0.375 升到 55.375。",
        ),
        checks=[equal(total, r.example, [0.375, 55.375], margin=0.02, at=_WEIGHTS)],
    )
