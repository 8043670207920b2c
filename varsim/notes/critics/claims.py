"""Sections 5 and 7′: what a return estimates, and when a critic leaves the gradient as it is."""

from typing import Any

from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.notes.critics import experiments
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import above, below, cancellation, differs, equal, unbiased
from varsim.notes.framework.setting import standard_setting
from varsim.notes.framework.setup import Setup

_USES = (Text("Q as the weight", "以 Q 为权重"), "TD", Text("n-step", "n 步回报"), "GAE")


@claim(
    "estimands",
    experiments.estimands,
    section="5",
    rank=5,
    title=Text("Which return estimates what", "哪种回报估计的是什么"),
    statement=Text(
        r"Given $s_t$ and $a_t$, the reward-to-go $G_t$ has mean $Q$. The whole return does not, "
        r"nor does a rollout cut short without a bootstrap. So $G_t-b$ has mean $Q-b$, which is "
        r"the advantage $A$ only for $b=V$, although every $b$ leaves the gradient unbiased.",
        r"给定 $s_t$ 与 $a_t$，后续回报 $G_t$ 的期望是 $Q$；整条回报的期望不是 $Q$，"
        r"截断而不自举的回报也不是。因此 $G_t-b$ 的期望是 $Q-b$，只有 $b=V$ 时才等于优势 $A$，"
        r"尽管任何 $b$ 都不会使梯度估计有偏。",
    ),
    assumptions=Text(
        r"On-policy episodes, and a step $t$ with rewards both before and after it.",
        r"轨迹是同策略的，且第 $t$ 步的前后都有奖励。",
    ),
    expected=phrases.BY_VALUES,
    sampled=Text(
        "One set of episodes, sorted by their state and action at step $t$; these averages do not "
        "pass through the exact engine. The gradient has episodes of its own.",
        "同一批轨迹按第 $t$ 步的状态和动作分组求平均，这些平均值没有对应的精确值。梯度另行采样。",
    ),
)
def estimands(r: experiments.Estimands, *, horizon: int, gamma: float) -> Argument:
    columns = {formula(f"Q_{{{r.step}}}"): r.Q, formula(f"A_{{{r.step}}}"): r.A}
    yield phrases.three_states(columns, horizon=horizon, gamma=gamma)
    near: dict[str, Any] = {"margin": 0.015, "of": abs(r.Q).max(), "axes": "s, a"}
    what = Text(
        "At $t={t}$, $G_t$ estimates $Q$, and so $G_t-V$ estimates $A$",
        "$t={t}$ 时，$G_t$ 的期望是 $Q$，从而 $G_t-V$ 的期望是 $A$",
    )
    yield (is_Q := equal(what.format(t=r.step), r.reward_to_go, r.Q, **near))
    whole = Text("The whole return does not estimate $Q$", "整条回报的期望不是 $Q$")
    yield differs(whole, r.whole_return, r.Q, **near)
    cut = Text("A return cut after one step does not estimate $Q$", "只取一步就截断，期望不是 $Q$")
    yield differs(cut, r.cut_short, r.Q, **near)
    mended = Text(
        "That cut, completed with the exact $V$, estimates $Q$",
        "截断后用精确的 $V$ 自举，期望是 $Q$",
    )
    yield equal(mended, r.bootstrapped, r.Q, **near)
    less = Text(
        "For $b={b:g}$, $G_t-b$ does not estimate $A$", "$b={b:g}$ 时，$G_t-b$ 的期望不是 $A$"
    )
    yield differs(less.format(b=r.baseline), r.minus_baseline, r.A, **near)
    still = Text(
        r"Yet with that $b$ the mean estimate is $\nabla J$",
        r"但使用这个 $b$ 时，梯度估计的期望仍是 $\nabla J$",
    )
    gradient, tolerance = r.gradient, cancellation(r.baseline, horizon)
    yield unbiased(still, gradient.mean[0], gradient.truth, margin=0.04, tolerance=tolerance)
    yield is_Q.planted(
        Text("The whole return estimates $Q$", "整条回报的期望是 $Q$"), measured=r.whole_return
    )


@claim(
    "compatible-critic",
    experiments.compatible_critic,
    section="5",
    rank=6,
    title=Text("A compatible critic adds no bias", "相容的 critic 不引入偏差"),
    statement=Text(
        r"Fit the advantage by least squares as $\psi^\top w$. However poor, the fit gives the "
        r"true gradient when used as the weight, and the shortest $w$ is the natural gradient "
        r"$F^{+}\nabla J$. A fit on other features can be biased.",
        r"用 $\psi^\top w$ 对优势做最小二乘拟合。即使拟合得很差，以它为权重仍得到真实梯度，"
        r"且范数最小的 $w$ 就是自然梯度 $F^{+}\nabla J$。换用其他特征拟合则可能有偏。",
    ),
    assumptions=Text(
        "The fit is exact, and weighted by the policy's own discounted visits.",
        "拟合是精确的投影，并按当前策略的折扣访问频率加权。",
    ),
    expected=phrases.BY_VALUES,
    sampled=Text(
        "Episodes weighted by each exact fit. Separately, $w$ is fitted to the returns of 64 "
        "batches.",
        "以各个精确拟合为权重采样轨迹；另取 64 批轨迹，用采样的回报拟合 $w$。",
    ),
)
def compatible_critic(r: experiments.CompatibleFit, *, horizon: int, gamma: float) -> Argument:
    label = Text(
        "Three states, under a policy whose third feature is the sum of the others. The other "
        "features are these, moved on by one state.",
        "三个状态；策略的第三个特征是前两个之和。“其他特征”是把这些特征依次错开一个状态。",
    )
    yield Setup(label, standard_setting(horizon=horizon, gamma=gamma)[0], experiments.REDUNDANT)
    what = Text(
        r"Fitted on the scores, the critic gives a mean of $\nabla J$",
        r"以得分函数为特征拟合时，估计的期望等于 $\nabla J$",
    )
    yield (mean := unbiased(what, r.critics.mean[0], r.critics.truth, margin=0.02))
    natural = Text("Its $w$ is the natural gradient", "拟合得到的 $w$ 等于自然梯度")
    yield unbiased(natural, r.weights, r.natural_gradient, margin=0.06)
    other = Text(
        r"Fitted on other features it is biased: the mean is not $\nabla J$",
        r"用其他特征拟合则有偏：期望不等于 $\nabla J$",
    )
    yield differs(other, r.critics.mean[1], r.critics.truth)
    yield mean.planted(
        Text("Any least-squares critic will do", "任何最小二乘 critic 都是无偏的"),
        measured=r.critics.mean[1],
    )


@claim(
    "critic-bias",
    experiments.critics,
    section="7′",
    rank=1,
    title=Text("A wrong critic trades bias for variance", "不准确的 critic 以偏差换方差"),
    statement=Text(
        r"With an exact critic, $Q$ as the weight, TD, n-step and GAE are all unbiased, and so is "
        r"GAE at $\lambda=1$ with any critic. Otherwise the critic's error becomes bias. In "
        r"return, the last three have less variance than at $\lambda=1$, though partly because "
        "the estimate has shrunk.",
        r"critic 精确时，以 $Q$ 为权重、TD、n 步回报与 GAE 都无偏；"
        r"$\lambda=1$ 的 GAE 对任何 critic 都无偏。其余情形下，critic 的误差会变成偏差，"
        r"后三种方法由此换来比 $\lambda=1$ 时更低的方差，不过部分原因只是估计整体变小了。",
    ),
    assumptions=Text(
        r"Whole on-policy episodes. For the trade: $\lambda<1$, $n<T$, and a critic that is shrunk "
        "part of the way to its mean at each step.",
        r"完整的同策略轨迹。这一取舍还要求 $\lambda<1$、$n<T$，且 critic 的误差表现为"
        "向同一时间步的平均值收缩。",
    ),
    expected=phrases.BY_VALUES,
    sampled=phrases.EPISODES,
)
def critic_bias(r: experiments.Critics, *, horizon: int, gamma: float) -> Argument:
    yield phrases.three_states(horizon=horizon, gamma=gamma)
    exact, wrong = r.exact_critic, r.wrong_critic
    what = Text(
        r"With an exact critic, the mean estimate is $\nabla J$",
        r"critic 精确时，估计的期望等于 $\nabla J$",
    )
    yield (mean := unbiased(what, exact.mean, exact.truth, margin=0.05, at=_USES))
    as_baseline = Text(
        r"So it is at $\lambda=1$, with a critic shrunk {error:.0%} of the way to its mean",
        r"critic 向平均值收缩 {error:.0%} 时，只要 $\lambda=1$，期望仍等于 $\nabla J$",
    ).format(error=r.critic_error)
    yield unbiased(as_baseline, r.baseline_only.mean[0], exact.truth, margin=0.05)
    biased = Text(
        "In place of rewards, that critic biases: the bias, as a share of the gradient, is above 0",
        "用这个 critic 代替奖励则有偏：相对偏差大于 0",
    )
    yield above(biased, wrong.bias, 0, at=_USES)
    yield from phrases.rescaling(wrong.mean.best, wrong.truth, _USES)
    lower = Text(
        r"It lowers the variance: the ratio to that at $\lambda=1$ is below 1",
        r"但方差更低：与 $\lambda=1$ 时的方差之比小于 1",
    )
    # Q as the weight subtracts no baseline, so its variance is not comparable.
    yield below(lower, wrong.variance[1:] / r.baseline_only.variance[0], 1, at=_USES[1:])
    yield mean.planted(
        Text(
            "A wrong critic is as harmless as a wrong baseline",
            "critic 不准确与基线不准确一样，都不引入偏差",
        ),
        measured=wrong.mean,
    )
