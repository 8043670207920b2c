"""Sections 2 to 4: what the score function estimates, and which rewards an action answers for."""

import numpy as np
from numpy.linalg import norm

from varsim.common.text import Text
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, aside, equal, identity
from varsim.notes.unbiasedness import experiments


@claim(
    "score-mean-zero",
    experiments.score_mean,
    section="2",
    rank=1,
    notes="3.12, 5.4",
    title=Text("The score has mean zero", "得分函数的期望为零"),
    statement=Text(
        r"In every state the score $\psi=\nabla\log\pi(a|s)$ has mean 0, because the "
        r"probabilities add up to 1 whatever the parameters are.",
        r"在每个状态下，得分函数 $\psi=\nabla\log\pi(a|s)$ 的期望都是 0，因为无论参数取何值，"
        r"各动作的概率之和总是 1。",
    ),
    assumptions=Text(
        "Actions are drawn from the same policy whose score is taken.",
        "采样动作的策略，就是求得分的那个策略。",
    ),
)
def score_mean_zero(r: experiments.ScoreMean) -> Argument:
    states = [Text(f"state {s}", f"状态 {s}") for s in range(len(r.tabular.value))]
    tabular = Text(
        "The mean score, with a logit for each action", "每个动作一个 logit 时得分的均值"
    )
    shared = Text("The same, with parameters shared by the states", "各状态共享参数时得分的均值")
    yield (zero := equal(tabular, r.tabular, 0, margin=0.005, of=1, at=states))
    yield equal(shared, r.shared, 0, margin=0.01, of=1, at=states)
    yield zero.planted(
        Text("Actions drawn from another policy", "动作由另一个策略采样"), measured=r.off_policy
    )


@claim(
    "reinforce-unbiased",
    experiments.reinforce_mean,
    section="2",
    rank=2,
    notes="3.8, 3.9",
    title=Text("REINFORCE is unbiased", "REINFORCE 是无偏的"),
    statement=Text(
        r"The mean of $R\sum_t\psi_t$ over $N$ trajectories has expectation $\nabla J$, "
        r"whatever $N$ is.",
        r"无论 $N$ 取多少，$R\sum_t\psi_t$ 在 $N$ 条轨迹上的平均，其期望都是 $\nabla J$。",
    ),
    assumptions=Text(
        "Trajectories come from the policy itself, and rewards do not depend on its parameters.",
        "轨迹由策略自身采样，且奖励不依赖策略参数。",
    ),
)
def reinforce_unbiased(r: experiments.ReinforceMean) -> Argument:
    what = Text(
        r"The mean estimate, against $\nabla J$ found without the score function",
        r"估计的均值，对照不用得分函数求出的 $\nabla J$",
    )
    at = [f"N = {N}" for N in r.batches]
    yield (unbiased := equal(what, r.means, r.gradient, margin=0.025, of=norm(r.gradient), at=at))
    yield unbiased.planted(
        Text("The mean is a gradient per step", "均值是平均到每一步的梯度"),
        predicted=r.gradient / r.horizon,
    )


@claim(
    "dynamics-cancel",
    experiments.two_worlds,
    section="3",
    rank=1,
    notes="3.7, 3.22",
    title=Text("The dynamics cancel", "环境动态会被消去"),
    statement=Text(
        r"A trajectory's probability $p(\tau)$ depends on the transitions $P$, but "
        r"$\nabla\log p(\tau)=\sum_t\psi_t$ does not, and neither does the ratio of $p(\tau)$ "
        r"under two policies.",
        r"轨迹的概率 $p(\tau)$ 依赖转移概率 $P$，但 $\nabla\log p(\tau)=\sum_t\psi_t$ 与 $P$ 无关，"
        r"两个策略下 $p(\tau)$ 的比值也与 $P$ 无关。",
    ),
    assumptions=Text(
        "The transitions and the start do not depend on the parameters, and both policies act in "
        "the same environment.",
        "转移概率和初始分布不依赖策略参数，且两个策略处在同一个环境中。",
    ),
)
def dynamics_cancel(r: experiments.TwoWorlds) -> Argument:
    worlds = [Text("true $P$", "真实的 $P$"), Text("another $P$", "另一个 $P$")]
    gradient = Text(
        r"$\nabla\log p(\tau)$ of sampled trajectories, against the sum of their scores",
        r"采样轨迹的 $\nabla\log p(\tau)$，对照其得分之和",
    )
    ratio = Text(
        "The log of the trajectory ratio, against that of the product of the policy's ratios",
        "轨迹比值的对数，对照各步策略比值连乘的对数",
    )
    yield identity(gradient, r.gradients, r.score_sums, at=worlds)
    yield (cancels := identity(ratio, r.log_ratios, r.log_policy_ratios, at=worlds))
    yield cancels.planted(
        Text("The other policy's data come from another environment", "旧数据来自另一个环境"),
        measured=[r.log_ratios_across] * 2,
    )


_WEIGHTS = [Text("whole return", "整条回报"), Text("reward-to-go", "reward-to-go")]


@claim(
    "past-rewards-vanish",
    experiments.score_times_reward,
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
def past_rewards_vanish(r: experiments.ScoreTimesReward) -> Argument:
    u, t = np.triu_indices(len(r.products.value), 1)
    what = Text(r"$E[\psi_t r_u]$ for every $u<t$", r"所有 $u<t$ 的 $E[\psi_t r_u]$")
    yield (vanish := equal(what, r.products[u, t], 0, margin=0.005, of=1))
    yield vanish.planted(
        Text("Off by one: the step's own reward counts as past", "差一步：把本步的奖励也算作过去"),
        measured=r.products[t, t],
    )


@claim(
    "reward-to-go-unbiased",
    experiments.causality,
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
def reward_to_go_unbiased(r: experiments.Causality) -> Argument:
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
