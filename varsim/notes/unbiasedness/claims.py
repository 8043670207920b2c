"""Sections 2 to 4: the score function gives the gradient, with no model and no past rewards."""

import numpy as np

from varsim.common.text import Text
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, aside, cancellation, equal, identity, unbiased
from varsim.notes.framework.setting import standard_setting
from varsim.notes.framework.setup import Setup
from varsim.notes.unbiasedness import experiments

_MEAN_IS_GRADIENT = Text(r"The mean estimate is $\nabla J$", r"估计的期望等于 $\nabla J$")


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
        "采样动作的策略与求得分函数的策略相同。",
    ),
    expected=phrases.BY_FORMULA,
    sampled=Text("Single actions, drawn in each state in turn.", "依次在每个状态下采样单个动作。"),
)
def score_mean_zero(r: experiments.ScoreMean) -> Argument:
    mdp, policy = standard_setting(horizon=1)
    paying = mdp.replace(reward=1, reward_std=0)
    tabular = Text(
        "One step that pays 1, so that the estimate is the score itself.",
        "只走一步，奖励恒为 1，因此估计值就是得分函数本身。",
    )
    yield Setup(tabular, paying, policy)
    shared = Text("The same, with two parameters for all states.", "同上，但各状态共用两个参数。")
    yield Setup(shared, paying, experiments.SHARED_POLICY)

    states = [Text("state {s}", "状态 {s}").format(s=s) for s in range(mdp.shape[0])]
    what = Text("The mean score is 0", "得分函数的期望为 0")
    yield (zero := equal(what, r.tabular, 0, margin=0.005, of=1, at=states, axes="s, a"))
    what = Text("It is 0 with shared parameters too", "共用参数时，期望同样为 0")
    yield equal(what, r.shared, 0, margin=0.01, of=1, at=states)
    yield zero.planted(
        Text("It is 0 for actions drawn uniformly too", "即使动作是均匀采样的，期望也为 0"),
        measured=r.off_policy,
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
        "轨迹由策略自身采样，且奖励不依赖于策略参数。",
    ),
    expected=phrases.BY_DIFFERENTIATION,
    sampled=phrases.BATCHES,
)
def reinforce_unbiased(
    r: experiments.ReinforceMean, *, horizon: int, gamma: float, reward_mean: float
) -> Argument:
    yield phrases.three_states(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    at, tolerance = [f"N = {N}" for N in r.batches], cancellation(reward_mean, horizon)
    mean = unbiased(
        _MEAN_IS_GRADIENT, r.means, r.gradient, margin=0.025, at=at, tolerance=tolerance
    )
    yield mean
    yield mean.planted(
        Text(r"The mean is the gradient per step, $\nabla J/T$", r"期望等于 $\nabla J/T$"),
        predicted=r.gradient / horizon,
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
        r"轨迹的概率 $p(\tau)$ 依赖于转移概率 $P$，但 $\nabla\log p(\tau)=\sum_t\psi_t$ 与 $P$ "
        r"无关，两个策略下 $p(\tau)$ 的比值也与 $P$ 无关。",
    ),
    assumptions=Text(
        "The transitions and the start do not depend on the parameters, and both policies act in "
        "the same environment.",
        "转移概率和初始分布不依赖于策略参数，且两个策略处在同一个环境中。",
    ),
    expected=Text(
        "Sums over each trajectory's steps, from the policies alone. The second policy is uniform.",
        "沿每条轨迹逐步求和，只用到策略本身。第二个策略是均匀策略。",
    ),
    sampled=Text(
        "Nothing is estimated. Ten trajectories are drawn, and the identities are worked out on "
        "each, without the exact engine.",
        "不涉及任何统计估计：只抽取十条轨迹，在每一条上直接验算恒等式。",
    ),
)
def dynamics_cancel(r: experiments.TwoWorlds, *, horizon: int) -> Argument:
    yield phrases.three_states(horizon=horizon)
    worlds = [Text("the true $P$", "真实的 $P$"), Text("a uniform $P$", "均匀的 $P$")]
    gradient = Text(
        r"The derivative of $\log p(\tau)$, transitions included, is the sum of the scores",
        r"对含转移概率的 $\log p(\tau)$ 求导，结果等于各步得分函数之和",
    )
    yield identity(gradient, r.gradients, r.score_sums, at=worlds, axes="τ, s, a")
    ratio = Text(
        r"The log of the ratio of $p(\tau)$ is the sum of the logs of the policies' ratios",
        r"$p(\tau)$ 比值的对数，等于各步策略比值的对数之和",
    )
    yield (cancels := identity(ratio, r.log_ratios, r.log_policy_ratios, at=worlds))
    yield cancels.planted(
        Text("It is so even if each policy has its own $P$", "即使两个策略所处的 $P$ 不同也是如此"),
        measured=r.log_ratios_across,
        at=(),
    )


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
        r"当 $u<t$ 时 $E[\psi_t r_u]=0$：采样动作之前该奖励已经确定，而得分函数的期望为 0。",
    ),
    assumptions=Text(
        "Actions are drawn from the policy, and cannot affect earlier rewards.",
        "动作由策略采样，且不会影响更早的奖励。",
    ),
    expected=phrases.BY_FORMULA,
    sampled=Text(
        "For each $u$, episodes of the problem in which only step $u$ pays, and each step has its "
        "own copy of the logits.",
        "对每个 $u$，只保留第 $u$ 步的奖励，并让每一步各有一份 logit，再采样轨迹。",
    ),
)
def past_rewards_vanish(
    r: experiments.ScoreTimesReward, *, horizon: int, reward_mean: float
) -> Argument:
    yield phrases.three_states(horizon=horizon, gamma=1, reward_mean=reward_mean)
    u, t = np.triu_indices(horizon, 1)
    at = [f"u = {earlier}, t = {later}" for earlier, later in zip(u, t, strict=True)]
    what = Text(r"$E[\psi_t r_u]=0$ for every $u<t$", r"对所有 $u<t$，$E[\psi_t r_u]=0$")
    vanish = equal(what, r.products[u, t], 0, margin=0.005, of=1, at=at, axes="s, a")
    yield vanish
    steps = np.arange(horizon)
    yield vanish.planted(
        Text("It is 0 for the step's own reward too", "对本步的奖励，期望也为 0"),
        measured=r.products[steps, steps],
        at=[f"u = t = {step}" for step in steps],
    )


@claim(
    "reward-to-go-unbiased",
    experiments.causality,
    section="4",
    rank=2,
    notes="3.10",
    title=Text("Reward-to-go is unbiased", "使用后续回报是无偏的"),
    statement=Text(
        r"$\sum_t\gamma^t\psi_t\hat{Q}_t$, which leaves out past rewards, has mean $\nabla J$; "
        r"leaving out future ones biases it. Its variance is usually lower than with the whole "
        r"return, but not always.",
        r"$\sum_t\gamma^t\psi_t\hat{Q}_t$ 去掉了过去的奖励，期望仍是 $\nabla J$；去掉未来的奖励则"
        r"会引入偏差。它的方差通常低于使用整条回报时的方差，但并非总是如此。",
    ),
    assumptions=Text(
        r"Whole on-policy trajectories, and the outer $\gamma^t$ is kept.",
        r"使用完整的同策略轨迹，并保留外层的 $\gamma^t$。",
    ),
    expected=phrases.BY_DIFFERENTIATION,
    sampled=Text(
        "Independent episodes of the problems shown. The random problems, of 4 states, 3 actions "
        "and 8 steps, are only solved exactly.",
        "在所列问题上独立采样的轨迹。随机问题（4 个状态、3 个动作、8 步）只做精确计算。",
    ),
)
def reward_to_go_unbiased(
    r: experiments.Causality, *, horizon: int, gamma: float, reward_mean: float
) -> Argument:
    yield phrases.three_states(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    yield Setup(phrases.TWO_STEPS, *experiments.debt_first())
    tolerance = cancellation(reward_mean, horizon)
    mean = unbiased(
        _MEAN_IS_GRADIENT, r.reward_to_go.mean, r.gradient, margin=0.03, tolerance=tolerance
    )
    yield mean
    yield mean.planted(
        Text("Future rewards can be left out as well", "未来的奖励也可以去掉"),
        measured=r.next_reward_only.mean,
    )
    yield aside(
        Text("Its variance over that with the whole return", "其方差与使用整条回报时的方差之比"),
        r.reward_to_go.total_variance / r.whole_return.total_variance,
    )
    usually = Text(
        "It lowers the variance on more than half of {n} random problems",
        "在 {n} 个随机问题中，方差降低的占一半以上",
    )
    yield above(usually.format(n=len(r.variance_ratios)), np.mean(r.variance_ratios < 1), 0.5)
    total = Text("The total variances are 0.375 and 55.375", "总方差分别为 0.375 和 55.375")
    weights = [phrases.WHOLE_RETURN, phrases.REWARD_TO_GO]
    yield Correction(
        notes=Text("Reward-to-go lowers the variance.", "使用后续回报会降低方差。"),
        instead=Text(
            "Not always: past rewards can happen to act as a good baseline.",
            "并非总是如此：过去的奖励可能恰好起到了好基线的作用。",
        ),
        example=Text(
            "Two steps, each a fair choice of two actions with a logit for each, so four "
            "components, and every score is ±1/2. The first step pays −10, and the second 11 or "
            "10 by action. With the whole return, 1 or 0, the first step's components have "
            "variance 1/8 each and the second's 1/16: 0.375 in all. Reward-to-go weights the "
            "second step by 11 or 10, which makes its components 5.5 or −5, of variance 27.5625 "
            "each: 55.375 in all.",
            "共两步，每步在两个动作中等概率选择，每个动作各有一个 logit，因此梯度有四个分量，"
            "得分函数均取 ±1/2。第一步奖励为 −10，第二步依动作为 11 或 10。整条回报是 1 或 0，"
            "此时第一步的两个分量方差各为 1/8，第二步的各为 1/16，合计 0.375。改用后续回报，"
            "第二步的权重变成 11 或 10，其分量取 5.5 或 −5，方差各为 27.5625，合计 55.375。",
        ),
        checks=[equal(total, r.example, [0.375, 55.375], margin=0.02, at=weights)],
    )
