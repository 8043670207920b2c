"""Sections 2 and 3: the score function gives the gradient, and needs no model."""

from numpy.linalg import norm

from varsim.claims.definition import Argument, claim
from varsim.claims.evidence import equal, identity
from varsim.common.text import Text
from varsim.experiments import unbiasedness


@claim(
    "score-mean-zero",
    unbiasedness.score_mean,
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
def score_mean_zero(r: unbiasedness.ScoreMean) -> Argument:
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
    unbiasedness.reinforce_mean,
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
def reinforce_unbiased(r: unbiasedness.ReinforceMean) -> Argument:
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
    unbiasedness.two_worlds,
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
def dynamics_cancel(r: unbiasedness.TwoWorlds) -> Argument:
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
