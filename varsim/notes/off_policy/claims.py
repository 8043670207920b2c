"""Beyond the notes: a critic lowers the weights' constant, and marginal weights their exponent."""

import numpy as np
from numpy.typing import ArrayLike

from varsim import closed_forms
from varsim.common.arrays import Floats
from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import aside, below, equal, identity
from varsim.notes.framework.setup import Setup
from varsim.notes.framework.variations import policies_apart, standard_behavior
from varsim.notes.off_policy import experiments
from varsim.problems import toys

_Q = formula("Q")
_NO_CRITIC, _WRONG = Text("no critic", "无 critic"), Text("the $Q$ shown", "表中的 $Q$")
_EXACT = Text("the exact $Q$", "精确的 $Q$")
_NOISE = Text(
    r"Coverage. The variances are for independent ratios of variance $v$, and independent rewards "
    r"of mean $m$ and variance $\sigma^2$ that ignore the action, with no discount.",
    r"满足覆盖性。计算方差时，各步比值相互独立、方差为 $v$；各步奖励相互独立且与动作无关，"
    r"均值为 $m$、方差为 $\sigma^2$；无折扣（$\gamma=1$）。",
)
_EXPECTED = Text(
    "The formulas stated, and $J$ by dynamic programming.", "文中给出的公式；$J$ 由动态规划求得。"
)


def _problems(v: float, T: int, reward_mean: float, reward_std: float, lag: float) -> Argument:
    mu = formula(r"\mu")
    yield phrases.three_states({mu: standard_behavior(lag), _Q: experiments.WRONG_CRITIC})
    target, behavior = policies_apart(v)
    noise = toys.pure_noise(horizon=T, reward_mean=reward_mean, reward_std=reward_std)
    yield Setup(phrases.PURE_NOISE, noise, target, {mu: behavior.probabilities()})


def _summed_moments(T: ArrayLike, v: float) -> Floats:
    """The sum over the steps of E[w_t²] = (1 + v)^(t + 1)."""
    return (1 + v) * closed_forms.weight_variance(T, v) / v


@claim(
    "doubly-robust",
    experiments.doubly_robust,
    section="off-policy",
    rank=1,
    title=Text(
        "A critic lowers the variance, and leaves the exponent",
        "critic 能降低方差，但消除不了指数增长",
    ),
    statement=Text(
        r"The doubly robust estimate of $J$ is unbiased with any critic, and a good critic lowers "
        r"its variance. But the rewards' noise is still weighted by products of ratios. Even with "
        r"the exact critic, the variance on pure noise is $\sigma^2(1+v)((1+v)^T-1)/v$.",
        r"无论 critic 是否准确，$J$ 的双重稳健估计都是无偏的；好的 critic 能降低它的方差。"
        r"但奖励的噪声仍要乘以比值的连乘积：即使 critic 完全精确，纯噪声问题上的方差仍是 "
        r"$\sigma^2(1+v)((1+v)^T-1)/v$。",
    ),
    assumptions=_NOISE,
    expected=_EXPECTED,
    sampled=Text(
        "The behaviour's episodes, at short horizons. At $T$ = 100 and 1000 no sample would meet "
        "the heavy weights, so those values are only exact.",
        "行为策略的轨迹，仅限较短的时域。$T$ = 100 和 1000 时采不到大权重，因此只有精确值。",
    ),
)
def doubly_robust(
    r: experiments.CriticAndWeights,
    *,
    v: float,
    horizons: tuple[int, ...],
    reward_mean: float,
    reward_std: float,
    lag: float,
) -> Argument:
    yield from _problems(v, horizons[0], reward_mean, reward_std, lag)
    what = Text(
        "On three states, the mean estimate is $J$ with any critic",
        "在三状态问题上，无论用哪个 critic，估计的期望都等于 $J$",
    )
    yield equal(what, r.means, r.J, margin=0.01, at=[_NO_CRITIC, _WRONG, _EXACT])
    lower = Text(
        "The exact critic lowers the variance there: the ratio to that with none is below 1",
        "精确的 critic 降低了方差：与无 critic 时的方差之比小于 1",
    )
    yield below(lower, r.saving, 1)

    at, long = ([f"T = {T}" for T in each] for each in (horizons, experiments.LONG_HORIZONS))
    left = Text(
        r"On pure noise, with the exact critic, the variance is $\sigma^2(1+v)((1+v)^T-1)/v$",
        r"在纯噪声问题上，critic 精确时的方差为 $\sigma^2(1+v)((1+v)^T-1)/v$",
    )
    expected = reward_std**2 * _summed_moments(horizons, v)
    yield (exponential := equal(left, r.variance, expected, margin=0.04, at=at))
    expected = reward_std**2 * _summed_moments(experiments.LONG_HORIZONS, v)
    still = Text("So it is at long horizons", "时域很长时也是如此")
    yield identity(still, r.long_variance[1], expected, at=long)
    constant = Text(
        r"The variance with no critic over that one. It tends to the constant "
        r"$1+(1+2/v)m^2/\sigma^2$, so both have the same exponent",
        r"无 critic 时的方差与它之比趋于常数 $1+(1+2/v)m^2/\sigma^2$，可见两者的增长指数相同",
    )
    limit = 1 + (1 + 2 / v) * (reward_mean / reward_std) ** 2
    yield aside(constant, r.long_variance[0] / r.long_variance[1], limit, at=long)
    yield exponential.planted(
        Text(
            r"An exact critic removes the exponent: the variance is $\sigma^2T(1+v)$",
            r"精确的 critic 能消除指数增长：方差为 $\sigma^2T(1+v)$",
        ),
        predicted=reward_std**2 * np.multiply(horizons, 1 + v),
    )


@claim(
    "marginal-weights",
    experiments.marginal_weights,
    section="off-policy",
    rank=2,
    title=Text("Marginal weights remove the exponent", "边际权重能消除指数增长"),
    statement=Text(
        r"Weight step $t$ by the target's chance of being at $(s_t,a_t)$ over the behaviour's. The "
        r"estimate of $J$ is unbiased, and on pure noise with the exact critic its variance is "
        r"$\sigma^2T(1+v)$. But the weights need the true chances of each state, which a learner "
        "lacks; the actions' ratio alone is biased.",
        r"把第 $t$ 步的权重取为目标策略与行为策略处于 $(s_t,a_t)$ 的概率之比。这样得到的 $J$ 的估计"
        r"是无偏的；在纯噪声问题上，critic 精确时方差只有 $\sigma^2T(1+v)$。但这种权重要用到真实的"
        "状态分布，而学习者并不知道它；只用动作概率之比则有偏。",
    ),
    assumptions=_NOISE,
    expected=_EXPECTED,
    sampled=Text(
        "The behaviour's episodes. Their weights are computed from the problem's table.",
        "行为策略的轨迹；其权重由问题的转移概率表算出。",
    ),
)
def marginal_weights(
    r: experiments.MarginalWeights,
    *,
    v: float,
    horizons: tuple[int, ...],
    reward_mean: float,
    reward_std: float,
    lag: float,
    p: float,
) -> Argument:
    yield from _problems(v, horizons[0], reward_mean, reward_std, lag)
    mdp, target, behavior = experiments.ring(p, horizons[-1])
    ring = Text(
        r"A ring, on which $\mu$ goes clockwise with chance $p$, and $\pi$ with $1-p$.",
        r"环形问题：$\mu$ 以概率 $p$ 顺时针移动，$\pi$ 则以概率 $1-p$ 顺时针移动。",
    )
    yield Setup(ring, mdp, target, {formula(r"\mu"): behavior.probabilities()})
    what = Text("On three states, the mean estimate is $J$", "在三状态问题上，估计的期望等于 $J$")
    yield (mean := equal(what, r.means, r.J, margin=0.01, at=[_NO_CRITIC, _WRONG]))
    yield mean.planted(
        Text(
            "The action's ratio is enough, without the state's",
            "只用动作概率之比即可，不必考虑状态分布",
        ),
        measured=r.actions_only,
        at=(),
    )
    T, at = np.array(horizons), [f"T = {T}" for T in horizons]
    linear = Text(
        r"On pure noise, with the exact critic, the variance is $\sigma^2T(1+v)$",
        r"在纯噪声问题上，critic 精确时的方差为 $\sigma^2T(1+v)$",
    )
    yield equal(linear, r.variance, reward_std**2 * T * (1 + v), margin=0.03, at=at)
    also = Text(
        "On the ring, with no critic, it is $T(1-p)^3/p$",
        "在环形问题上，无 critic 时的方差为 $T(1-p)^3/p$",
    )
    yield equal(also, r.ring_variance, T * (1 - p) ** 3 / p, margin=0.03, at=at)
