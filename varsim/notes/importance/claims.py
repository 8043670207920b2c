"""Section 9: importance weights are unbiased, and their variance is exponential in T."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from varsim import closed_forms
from varsim.common.text import Text
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import Check, above, aside, below, differs, equal
from varsim.notes.importance import experiments

_BROKEN = (Text("no weights", "不加权"), Text("no coverage", "不满足覆盖性"))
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
    title=Text("Importance weights need only coverage", "重要性采样无偏只需覆盖性"),
    statement=Text(
        r"Weighted by $W=\prod_t\rho_t$, another policy's episodes estimate $J$ and $\nabla J$ "
        "without bias, however far apart the policies are. Without the weights they do not, nor "
        "without coverage.",
        r"用 $W=\prod_t\rho_t$ 加权后，无论两个策略相差多远，行为策略的轨迹都能无偏地估计 $J$ 与 "
        r"$\nabla J$。不加权，或不满足覆盖性，则有偏。",
    ),
    assumptions=Text(
        "The behaviour policy can take every action that the target can.",
        "目标策略可能采取的动作，行为策略都可能采取。",
    ),
)
def importance_unbiased(r: experiments.OffPolicyMeans) -> Argument:
    at = [Text("logits {lag:+g} apart", "logit 相差 {lag:+g}").format(lag=lag) for lag in r.lags]
    J, gradient = r.estimates_of_J, r.estimates_of_gradient
    yield equal(Text("The estimate of $J$", "$J$ 的估计"), J[:-2], r.J, margin=0.02, at=at)
    near: dict[str, Any] = {"margin": 0.1, "of": np.linalg.norm(r.gradient)}
    unbiased = equal(
        Text(r"The estimate of $\nabla J$", r"$\nabla J$ 的估计"),
        gradient[:-2],
        r.gradient,
        at=at,
        **near,
    )
    yield unbiased
    for i, broken in zip((-2, -1), _BROKEN, strict=True):
        yield differs(Text("$J$, with {it}", "$J$，{it}").format(it=broken), J[i], r.J)
        what = Text(r"$\nabla J$, with {it}", r"$\nabla J$，{it}").format(it=broken)
        yield differs(what, gradient[i], r.gradient)
    yield equal(unbiased.what, gradient[-2], r.gradient, **near).planted(
        Text("Old episodes, used as they are", "旧轨迹不加校正直接使用")
    )


@claim(
    "importance-variance",
    experiments.weights,
    experiments.uneven_ratios,
    section="9",
    rank=2,
    notes="3.23, 3.24",
    title=Text("The weights' variance is exponential in T", "权重的方差随 T 指数增长"),
    statement=Text(
        r"$\mathbb{E}[W]=1$ and $\mathrm{Var}[W]=\mathbb{E}[W^2]-1=(1+v)^T-1$. Plain sampling "
        r"cannot show it at large $T$, since it never meets the weights that matter; particles, "
        r"resampled at each step, can. Where $v$ depends on the state the formula fails, and the "
        r"exact engine still holds.",
        r"$\mathbb{E}[W]=1$，$\mathrm{Var}[W]=\mathbb{E}[W^2]-1=(1+v)^T-1$。$T$ 较大时，普通采样"
        r"碰不到起决定作用的权重，因而验证不了它；"
        r"逐步重采样的粒子法可以。$v$ 随状态变化时公式失效，"
        r"而精确求解依然正确。",
    ),
    assumptions=_INDEPENDENT,
)
def importance_variance(
    r: experiments.WeightMoments, uneven: experiments.SecondMoments
) -> Argument:
    T, at = np.array(r.horizons), [f"T = {T}" for T in r.horizons]
    formula = closed_forms.log_weight_second_moment(T, r.v)

    def by_particles(what: Text, of: experiments.SecondMoments, logs: object) -> Check:
        measured, scale = of.readable(of.particles), None if of.in_range else 1
        what = what.format(moment=of.symbol)
        return equal(what, measured, of.readable(logs), margin=0.05, of=scale, at=at)

    yield equal(
        Text(r"$\mathbb{E}[W]$ by particles", r"粒子法得到的 $\mathbb{E}[W]$"),
        r.mean,
        1,
        margin=0.01,
        at=at,
    )
    headline = by_particles(Text("{moment} by particles", "粒子法得到的 {moment}"), r, formula)
    yield headline
    yield aside(
        Text(
            "What plain sampling of {n:,} trajectories reports instead",
            "对 {n:,} 条轨迹做普通采样，报告的却是",
        ).format(n=r.n),
        r.readable(r.plain),
        r.readable(formula),
        at=at,
    )
    yield by_particles(
        Text(
            "{moment} if half of all episodes have $2v$ and half 0, against $((1+2v)^T+1)/2$",
            "一半轨迹的比值方差为 $2v$、另一半为 0 时的 {moment}，对照 $((1+2v)^T+1)/2$",
        ),
        uneven,
        closed_forms.log_uneven_second_moment(T, r.v),
    )
    if T[-1] > 1:  # a single step cannot tell the two apart
        yield differs(
            Text(
                "Its log, against the formula at the mean $v$", "它的对数，对照代入平均 $v$ 的公式"
            ),
            uneven.particles,
            formula,
            at=at,
        )
    yield headline.planted(
        Text(r"The variances add up: $\mathrm{Var}[W]=Tv$", r"方差逐步相加：$\mathrm{Var}[W]=Tv$"),
        predicted=r.readable(np.log1p(T * r.v)),
    )
    if r.v == 0.1:
        yield from _corrections(r)


def _corrections(r: experiments.WeightMoments) -> Iterator[Correction]:
    """Both concern the notes' own example, v = 0.1."""
    if 1000 in r.horizons and r.in_range:
        moment = r.readable(r.particles[r.horizons.index(1000)])
        yield Correction(
            notes=Text(
                r"$1.1^{1000}\approx 3\times10^{41}$.", r"$1.1^{1000}\approx 3\times10^{41}$。"
            ),
            instead=Text(r"It is $2.4699\times10^{41}$.", r"应为 $2.4699\times10^{41}$。"),
            example=Text(
                r"$1000\log_{10}(1.1)=41.39269$, and $10^{0.39269}=2.47$.",
                r"$1000\log_{10}(1.1)=41.39269$，而 $10^{0.39269}=2.47$。",
            ),
            checks=[
                equal(r.symbol, moment, 2.4699e41, margin=0.05, tolerance=2e-5, at=["T = 1000"]),
                below(Text("Against the printed value", "对照讲义数值"), moment, 3e41),
            ],
        )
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
        checks=[
            equal(
                Text("A ratio's standard deviation", "单步比值的标准差"),
                r.ratio_std,
                np.sqrt(r.v),
                margin=0.01,
            )
        ],
    )


@claim(
    "ess-collapse",
    experiments.effective_samples,
    section="9",
    rank=3,
    notes="",
    title=Text("The effective sample size collapses", "有效样本数崩塌"),
    statement=Text(
        r"$\mathrm{ESS}=(\sum_i W_i)^2/\sum_i W_i^2$ follows $N(1+v)^{-T}$ while $N$ is large "
        r"enough to meet the heavy weights. It cannot follow it below 1, and sticks at a few "
        r"samples, which flatters the batch.",
        r"只要 $N$ 大到能采到大权重，$\mathrm{ESS}=(\sum_i W_i)^2/\sum_i W_i^2$ 就跟随 "
        r"$N(1+v)^{-T}$。但它不可能小于 1，最终停在个位数，反而高估了这批样本。",
    ),
    assumptions=_INDEPENDENT,
)
def ess_collapse(r: experiments.EffectiveSamples) -> Argument:
    assert r.v is not None
    T, at = np.array(r.grid), np.array([f"T = {T}" for T in r.grid])
    formula = r.batch * closed_forms.ess_fraction(T, r.v)
    # The mean of W² is known to a few percent while N is well above E[W⁴] / E[W²]², about (1+v)^4T.
    early = (r.batch * closed_forms.ess_fraction(4 * T, r.v) > 100) | (T == 1)
    follows = equal(
        Text(
            "The ESS of $N={N}$ weights, against $N(1+v)^{{-T}}$",
            "$N={N}$ 个权重的 ESS，对照 $N(1+v)^{{-T}}$",
        ).format(N=r.batch),
        r.ess[early],
        formula[early],
        margin=0.05,
        at=at[early].tolist(),
    )
    yield follows
    if (late := formula < r.batch**-3.0).any():
        where = {"at": at[late].tolist()}
        yield below(
            Text("Much later, a few are left", "$T$ 很大时，只剩个位数"), r.ess[late], 10, **where
        )
        yield above(
            Text("Yet more than the formula gives", "但仍高于公式的值"),
            r.ess[late],
            formula[late],
            **where,
        )
    yield follows.planted(
        Text(r"The ESS is $N/\mathrm{Var}[W]$", r"ESS 等于 $N/\mathrm{Var}[W]$"),
        predicted=r.batch / closed_forms.weight_variance(T[early], r.v),
    )
