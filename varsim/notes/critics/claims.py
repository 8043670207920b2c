"""Sections 5 and 7′: what a return estimates, and when a critic leaves the gradient as it is."""

import numpy as np

from varsim.common.text import Text
from varsim.notes.critics import experiments
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import above, below, differs, equal

_USES = (Text("Q as the weight", "以 Q 为权重"), "TD", Text("n-step", "n 步"), "GAE")


@claim(
    "estimands",
    experiments.estimands,
    section="5",
    rank=5,
    notes="",
    title=Text("Which return estimates what", "哪种回报估计的是什么"),
    statement=Text(
        r"Given $s_t$ and $a_t$, the reward-to-go $G_t$ has mean $Q$. The whole return does not, "
        r"nor does a rollout cut short without a bootstrap. $G_t-b$ has mean $A$ only for $b=V$, "
        r"although every $b$ leaves the gradient unbiased.",
        r"给定 $s_t$ 与 $a_t$，reward-to-go $G_t$ 的期望是 $Q$；整条轨迹的回报不是，"
        r"截断而不自举的 rollout 也不是。只有 $b=V$ 时 $G_t-b$ 的期望才是 $A$，"
        r"尽管任何 $b$ 都不改变梯度的期望。",
    ),
    assumptions=Text(
        r"On-policy episodes, and a step $t$ with rewards both before and after it.",
        r"轨迹是 on-policy 的，且时刻 $t$ 的前后都有奖励。",
    ),
)
def estimands(r: experiments.Estimands) -> Argument:
    near = {"margin": 0.015, "of": abs(r.Q).max()}
    is_Q = equal(
        Text("$G_t$ at $t={t}$, against $Q$", "$t={t}$ 时的 $G_t$，对照 $Q$").format(t=r.step),
        r.reward_to_go,
        r.Q,
        **near,
    )
    yield is_Q
    yield differs(Text("The whole return", "整条轨迹的回报"), r.whole_return, r.Q, **near)
    yield differs(Text("A cut after one step", "一步之后截断"), r.cut_short, r.Q, **near)
    yield equal(Text("That cut, then $V$", "截断后用 $V$ 自举"), r.bootstrapped, r.Q, **near)
    yield equal(Text("$G_t-V$, against $A$", "$G_t-V$，对照 $A$"), r.minus_value, r.A, **near)
    yield differs(
        Text("$G_t-b$ for $b={b:g}$", "$b={b:g}$ 时的 $G_t-b$").format(b=r.baseline),
        r.minus_baseline,
        r.A,
        **near,
    )
    yield equal(
        Text(
            r"The gradient with that $b$, against $\nabla J$", r"用这个 $b$ 的梯度，对照 $\nabla J$"
        ),
        r.gradient.mean[0],
        r.gradient.truth,
        margin=0.04,
        of=r.gradient.size,
    )
    yield is_Q.planted(
        Text("The whole return, taken for $Q$", "把整条轨迹的回报当作 $Q$"), measured=r.whole_return
    )


@claim(
    "compatible-critic",
    experiments.compatible_critic,
    section="5",
    rank=6,
    notes="",
    title=Text("A compatible critic adds no bias", "compatible critic 不引入偏差"),
    statement=Text(
        r"Fit the advantage by least squares as $\psi^\top w$. However poor, the fit gives the "
        r"true gradient when used as the weight, and the shortest $w$ is the natural gradient "
        r"$F^{+}\nabla J$. A fit on other features need do neither.",
        r"用 $\psi^\top w$ 对优势做最小二乘拟合。即使拟合得很差，以它为权重仍得到真实梯度，"
        r"且范数最小的 $w$ 就是自然梯度 $F^{+}\nabla J$。换用其他特征则没有这些保证。",
    ),
    assumptions=Text(
        "The fit is exact, and weighted by the policy's own discounted visits.",
        "拟合是精确的投影，并按当前策略的折扣占用度加权。",
    ),
)
def compatible_critic(r: experiments.CompatibleFit) -> Argument:
    on_scores, on_others = r.critics.mean[0], r.critics.mean[1]
    unbiased = equal(
        Text(r"Fitted on the scores, against $\nabla J$", r"在得分特征上拟合，对照 $\nabla J$"),
        on_scores,
        r.critics.truth,
        margin=0.02,
        of=r.critics.size,
    )
    yield unbiased
    natural = equal(
        Text("Its weights, against the natural gradient", "拟合的权重，对照自然梯度"),
        r.weights,
        r.natural_gradient,
        margin=0.06,
        of=np.linalg.norm(r.natural_gradient),
    )
    yield natural
    yield above(
        Text(
            "Fitted on other features: the bias, as a share of the gradient",
            "在其他特征上拟合：偏差与梯度的长度之比",
        ),
        r.critics.bias[1],
        0,
    )
    yield unbiased.planted(
        Text("Any least-squares critic will do", "任何最小二乘 critic 都可以"), measured=on_others
    )


@claim(
    "critic-bias",
    experiments.critics,
    section="7′",
    rank=1,
    notes="",
    title=Text("A wrong critic trades bias for variance", "不准的 critic 以偏差换方差"),
    statement=Text(
        r"With an exact critic, $Q$ as the weight, TD, n-step and GAE are all unbiased, and so is "
        r"GAE at $\lambda=1$ with any critic. Otherwise the critic's error becomes bias, in return "
        r"for less variance than at $\lambda=1$.",
        r"critic 精确时，以 $Q$ 为权重、TD、n 步与 GAE 都无偏；"
        r"$\lambda=1$ 的 GAE 对任何 critic 都无偏。"
        r"其余情形下，critic 的误差会变成偏差，换来比 $\lambda=1$ 更低的方差。",
    ),
    assumptions=Text(
        r"Whole on-policy episodes. For the trade: a critic that errs, but not wildly, with "
        r"$\lambda<1$ and $n<T$.",
        r"完整的 on-policy 轨迹。这种取舍要求 critic 有误差但不太离谱，且 $\lambda<1$、$n<T$。",
    ),
)
def critic_bias(r: experiments.Critics) -> Argument:
    exact, wrong = r.exact_critic, r.wrong_critic
    near = {"margin": 0.05, "of": exact.size}
    unbiased = equal(
        Text(r"An exact critic, against $\nabla J$", r"精确的 critic，对照 $\nabla J$"),
        exact.mean,
        exact.truth,
        at=_USES,
        **near,
    )
    yield unbiased
    yield equal(
        Text(
            r"A critic shrunk {error:.0%} of the way to its mean over states, at $\lambda=1$",
            r"向各状态的均值收缩了 {error:.0%} 的 critic，$\lambda=1$",
        ).format(error=r.critic_error),
        r.baseline_only.mean[0],
        exact.truth,
        **near,
    )
    yield above(
        Text(
            "That critic in place of rewards: the bias, as a share of the gradient",
            "用这个 critic 顶替奖励：偏差与梯度的长度之比",
        ),
        wrong.bias,
        0,
        at=_USES,
    )
    yield below(
        Text(r"Its variance, over that at $\lambda=1$", r"其方差与 $\lambda=1$ 时的方差之比"),
        wrong.variance[1:] / r.baseline_only.variance[0],
        1,
        at=_USES[1:],
    )
    yield unbiased.planted(
        Text(
            "A wrong critic is as harmless as a wrong baseline",
            "critic 不准与 baseline 不准一样无害",
        ),
        measured=wrong.mean,
    )
