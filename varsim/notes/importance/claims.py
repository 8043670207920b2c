"""Section 9: importance weights are unbiased, and their variance is exponential in T."""

from collections.abc import Iterator

import numpy as np

from varsim import closed_forms
from varsim.common.arrays import Floats, Ints
from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import aside, below, differs, equal, unbiased
from varsim.notes.framework.setup import Setup
from varsim.notes.framework.variations import policies_apart, standard_behavior
from varsim.notes.framework.verdict import Check
from varsim.notes.importance import experiments
from varsim.problems import toys

_INDEPENDENT = Text(
    "The ratios of different steps are independent, with the same variance $v$.",
    "各步比值相互独立，且方差同为 $v$。",
)


@claim(
    "importance-unbiased",
    experiments.off_policy_means,
    section="9",
    rank=1,
    notes="3.22",
    title=Text("To be unbiased, importance weights need only coverage", "重要性采样无偏只需覆盖性"),
    statement=Text(
        r"Weighted by $W=\prod_t\rho_t$, another policy's episodes estimate $J$ and $\nabla J$ "
        "without bias, however far apart the policies are. Without the weights they do not, nor "
        "without coverage.",
        r"用 $W=\prod_t\rho_t$ 加权后，无论两个策略相差多远，行为策略的轨迹都能无偏地估计 $J$ 与 "
        r"$\nabla J$。不加权，或不满足覆盖性，则有偏。",
    ),
    assumptions=Text(
        "Coverage: the behaviour policy can take every action that the target can.",
        "覆盖性：目标策略可能采取的动作，行为策略都可能采取。",
    ),
    expected=Text(
        r"$J$ by dynamic programming, and $\nabla J$ as its derivative, with no score function.",
        r"$J$ 由动态规划求得；$\nabla J$ 由 $J$ 直接求导得到，不经过得分函数。",
    ),
    sampled=Text(
        "Episodes of behaviours whose logit of action 0 is shifted by the lag. The one without "
        "coverage never takes action 0 in state 0.",
        "行为策略的轨迹；行为策略由动作 0 的 logit 加上偏移得到。不满足覆盖性的那个策略，"
        "在状态 0 从不选择动作 0。",
    ),
)
def importance_unbiased(r: experiments.OffPolicyMeans, *, horizon: int, gamma: float) -> Argument:
    at = [Text("lag {lag:+g}", "偏移 {lag:+g}").format(lag=lag) for lag in r.lags]
    behaviors = {
        Text(r"$\mu$, {lag}", r"$\mu$，{lag}").format(lag=label): standard_behavior(lag)
        for label, lag in zip(at, r.lags, strict=True)
    }
    yield phrases.three_states(behaviors, horizon=horizon, gamma=gamma)
    J, gradient = r.estimates_of_J, r.estimates_of_gradient
    weighted = Text("The weighted return has mean $J$", "加权回报的期望等于 $J$")
    yield equal(weighted, J[:-2], r.J, margin=0.02, at=at)
    weighted = Text(
        r"The weighted estimate has mean $\nabla J$", r"加权梯度估计的期望等于 $\nabla J$"
    )
    yield (mean := unbiased(weighted, gradient[:-2], r.gradient, margin=0.1, at=at))
    broken = Text("Without weights", "不加权"), Text("Without coverage", "不满足覆盖性")
    for i, how in zip((-2, -1), broken, strict=True):
        what = Text("{how}, the estimate of {what} is biased", "{how}时，{what} 的估计有偏")
        yield differs(what.format(how=how, what=formula("J")), J[i], r.J)
        what = what.format(how=how, what=formula(r"\nabla J"))
        yield differs(what, gradient[i], r.gradient, axes="s, a")
    yield mean.planted(
        Text("Old episodes can be used as they are", "旧轨迹不加校正也可以直接使用"),
        measured=gradient[-2],
        at=(),
    )


def _one_state(v: float, horizon: int) -> Setup:
    label = Text(
        r"One state, shown at the shortest horizon. $\mu$ acts, and the rewards play no part.",
        r"单状态问题，表中取最短的时域。由 $\mu$ 采样动作，奖励在这里不起作用。",
    )
    target, behavior = policies_apart(v)
    pi, mu = target.probabilities(), behavior.probabilities()
    columns = {formula(r"\mu"): mu, formula(r"\rho"): pi / mu}
    return Setup(label, toys.pure_noise(horizon=horizon), target, columns)


@claim(
    "importance-variance",
    experiments.weights,
    experiments.uneven_ratios,
    section="9",
    rank=2,
    notes="3.23, 3.24",
    title=Text("The weights' variance is exponential in $T$", "权重的方差随 $T$ 指数增长"),
    statement=Text(
        r"$\mathbb{E}[W]=1$ and $\mathrm{Var}[W]=\mathbb{E}[W^2]-1=(1+v)^T-1$. Plain sampling "
        r"cannot show it at large $T$, since it never meets the weights that matter. Where $v$ "
        r"depends on the state the formula fails, and the exact engine still holds.",
        r"$\mathbb{E}[W]=1$，$\mathrm{Var}[W]=\mathbb{E}[W^2]-1=(1+v)^T-1$。$T$ 较大时，普通采样"
        r"采不到起决定作用的大权重，因而无法验证这个公式。$v$ 随状态变化时公式不再成立，"
        r"而精确计算依然正确。",
    ),
    assumptions=_INDEPENDENT,
    expected=phrases.BY_FORMULA,
    sampled=Text(
        "Particles, not whole trajectories: a crowd, held as a count for each state, takes a step, "
        "is weighted and is resampled, and the steps' mean weights are multiplied. On one state "
        "resampling does nothing, so that product is the very factorisation claimed, and only "
        "each step's mean is put to the test. On two states, whose ratios differ, resampling "
        "does real work.",
        "采样的是粒子而非完整轨迹：大量粒子（按状态计数）每走一步就加权并重采样，"
        "最后把各步的平均权重连乘。只有一个状态时重采样不起作用，这个连乘正是命题所说的分解，"
        "真正受到检验的只是每一步的均值。在比值随状态而异的两状态问题上，重采样才真正起作用。",
    ),
)
def importance_variance(
    r: experiments.WeightMoments, uneven: experiments.SecondMoments
) -> Argument:
    T, at = np.array(r.horizons), [f"T = {T}" for T in r.horizons]
    yield _one_state(r.v, r.horizons[0])
    yield Setup(
        Text(
            "Two equally likely states that are never left. The ratios have variance $2v$ in one, "
            "and are all 1 in the other.",
            "两个等概率且互不连通的状态：一个状态下比值的方差为 $2v$，另一个状态下比值恒为 1。",
        )
    )
    yield Setup(
        Text(
            "Two states that mix: action $a$ leads to state $a$. In state 0, the start, the "
            "policies are those above, and in state 1 both are uniform.",
            "两个相互转移的状态：动作 $a$ 通向状态 $a$。在初始状态 0 下两个策略同上，"
            "在状态 1 下两者都是均匀策略。",
        )
    )
    logs = closed_forms.log_weight_second_moment(T, r.v)

    def by_particles(what: Text, of: experiments.SecondMoments, logs: object) -> Check:
        measured, scale = of.readable(of.particles), None if of.in_range else 1
        what = what.format(moment=of.symbol)
        return equal(what, measured, of.readable(logs), margin=0.05, of=scale, at=at)

    mean = Text(r"On one state, $\mathbb{E}[W]=1$", r"单状态问题上，$\mathbb{E}[W]=1$")
    yield equal(mean, r.mean, 1, margin=0.01, at=at)
    second = Text(
        "On one state, {moment} follows $(1+v)^T$", "单状态问题上，{moment} 与 $(1+v)^T$ 一致"
    )
    yield (headline := by_particles(second, r, logs))
    plain = Text(
        "What plain sampling of {n:,} whole trajectories reports instead",
        "对 {n:,} 条完整轨迹做普通采样，得到的却是",
    )
    yield aside(plain.format(n=r.n), r.readable(r.plain), r.readable(logs), at=at)
    mixed = Text(
        r"Where the states mix, {moment} follows the first row's sum in the $T$-th power of "
        r"$M_{{sa}}=\pi(a|s)^2/\mu(a|s)$",
        r"状态相互转移时，{moment} 与矩阵 $M$ 的 $T$ 次幂的第一行之和一致，其中 "
        r"$M_{{sa}}=\pi(a|s)^2/\mu(a|s)$",
    )
    yield by_particles(mixed, r.mixing, _log_mixing_moment(T, r.v))
    two = Text(
        "Where they do not, {moment} follows $((1+2v)^T+1)/2$",
        "状态互不连通时，{moment} 与 $((1+2v)^T+1)/2$ 一致",
    )
    yield by_particles(two, uneven, closed_forms.log_uneven_second_moment(T, r.v))
    if T[-1] > 1:  # a single step cannot tell the two apart
        fails = Text(
            r"There the mean $v$ misleads: $\log\mathbb{E}[W^2]$ is not $T\log(1+v)$",
            r"此时代入平均的 $v$ 是错的：$\log\mathbb{E}[W^2]$ 不等于 $T\log(1+v)$",
        )
        yield differs(fails, uneven.particles, logs, at=at)
    yield headline.planted(
        Text(r"The variances add up: $\mathrm{Var}[W]=Tv$", r"方差逐步相加：$\mathrm{Var}[W]=Tv$"),
        predicted=r.readable(np.log1p(T * r.v)),
    )
    if r.v == 0.1:
        yield from _corrections(r)


def _log_mixing_moment(T: Ints, v: float) -> Floats:
    """log E[W²] on two states that mix, by powers of M with its growth taken out."""
    pi, mu = (policy.probabilities()[0] for policy in policies_apart(v))
    M = np.array([pi**2 / mu, [0.5, 0.5]])
    growth = abs(np.linalg.eigvals(M)).max()
    return T * np.log(growth) + np.log([np.linalg.matrix_power(M / growth, n)[0].sum() for n in T])


def _corrections(r: experiments.WeightMoments) -> Iterator[Correction]:
    """Both concern the notes' own example, v = 0.1."""
    if 1000 in r.horizons and r.in_range:
        moment = r.readable(r.particles[r.horizons.index(1000)])
        printed = Text(
            r"At $T$ = 1000, $\mathbb{E}[W^2]$ is below the printed value",
            r"$T$ = 1000 时，$\mathbb{E}[W^2]$ 小于讲义给出的数值",
        )
        yield Correction(
            notes=Text(
                r"$1.1^{1000}\approx 3\times10^{41}$.", r"$1.1^{1000}\approx 3\times10^{41}$。"
            ),
            instead=Text(r"It is $2.4699\times10^{41}$.", r"应为 $2.4699\times10^{41}$。"),
            example=Text(
                r"$1000\log_{10}(1.1)=41.39269$, and $10^{0.39269}=2.47$.",
                r"$1000\log_{10}(1.1)=41.39269$，而 $10^{0.39269}=2.47$。",
            ),
            checks=[below(printed, moment, 3e41)],
        )
    spread = Text(r"A ratio's standard deviation is $\sqrt{v}$", r"单步比值的标准差为 $\sqrt{v}$")
    yield Correction(
        notes=Text("At $v=0.1$ a ratio fluctuates by 10%.", "$v=0.1$ 即每步比值有 10% 的波动。"),
        instead=Text(
            "$v$ is a variance. The standard deviation is 31.6%.", "$v$ 是方差，标准差为 31.6%。"
        ),
        example=Text(
            r"Two equally likely ratios $1\pm d$ have variance $d^2$. So $v=0.1$ takes 1.316 and "
            r"0.684, while 1.1 and 0.9 have $v=0.01$.",
            r"等概率取 $1\pm d$ 的比值，方差为 $d^2$。因此 $v=0.1$ 对应 1.316 与 0.684，"
            r"而 1.1 与 0.9 只对应 $v=0.01$。",
        ),
        checks=[equal(spread, r.ratio_std, np.sqrt(r.v), margin=0.01)],
    )


@claim(
    "ess-collapse",
    experiments.effective_samples,
    section="9",
    rank=3,
    title=Text("The effective sample size collapses", "有效样本数崩塌"),
    statement=Text(
        r"$\mathrm{ESS}=(\sum_i W_i)^2/\sum_i W_i^2$ follows $N(1+v)^{-T}$ while $N$ is large "
        r"enough to meet the heavy weights. After that it misses them, and sticks at a few "
        r"samples, which flatters the batch.",
        r"只要 $N$ 大到能采到大权重，$\mathrm{ESS}=(\sum_i W_i)^2/\sum_i W_i^2$ 就约等于 "
        r"$N(1+v)^{-T}$。此后采不到大权重，它便停在个位数，反而高估了这批样本。",
    ),
    assumptions=_INDEPENDENT,
    expected=Text(
        "The formula stated, which is a limit for large $N$. A finite batch has no exact value.",
        "文中给出的公式，它是 $N$ 很大时的极限。有限批量的有效样本数没有精确值。",
    ),
    sampled=Text("Many batches of $N$ whole trajectories.", "多批完整的轨迹，每批 $N$ 条。"),
)
def ess_collapse(r: experiments.EffectiveSamples, *, v: float) -> Argument:
    yield _one_state(v, r.grid[0])
    T, at = np.array(r.grid), np.array([f"T = {T}" for T in r.grid])
    limit = r.batch * closed_forms.ess_fraction(T, v)
    # The mean of W² is known to a few percent while N is well above E[W⁴] / E[W²]², about (1+v)^4T.
    early = (r.batch * closed_forms.ess_fraction(4 * T, v) > 100) | (T == 1)
    what = Text(
        "At first, the ESS of $N={N}$ weights is $N(1+v)^{{-T}}$",
        "$T$ 较小时，$N={N}$ 个权重的有效样本数为 $N(1+v)^{{-T}}$",
    ).format(N=r.batch)
    yield (follows := equal(what, r.ess[early], limit[early], margin=0.05, at=at[early].tolist()))
    if (late := limit < r.batch**-3.0).any():
        few = Text("Much later, it is below 10", "$T$ 很大时，有效样本数不到 10")
        yield below(few, r.ess[late], 10, at=at[late].tolist())
    if not early.all():
        flattered = Text(
            "At the longer horizons, the formula beside what a batch appears to be worth",
            "时域较长时，公式值与一批样本表面上的有效样本数",
        )
        yield aside(flattered, r.ess[~early], limit[~early], at=at[~early].tolist())
    yield follows.planted(
        Text(r"The ESS is $N/\mathrm{Var}[W]$", r"有效样本数等于 $N/\mathrm{Var}[W]$"),
        predicted=r.batch / closed_forms.weight_variance(T[early], v),
    )
