"""Section 8: variance against the horizon and the batch size."""

import numpy as np
from numpy.linalg import norm

from varsim import closed_forms
from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import aside, differs, equal, unbiased
from varsim.notes.framework.setting import noise_setting
from varsim.notes.framework.setup import Setup
from varsim.notes.horizon import experiments
from varsim.statistics.estimate import Estimate

_ASSUMPTIONS = Text(
    r"No discount. Rewards are independent of each other and of the actions, with mean 0 and "
    r"variance $\sigma^2$. Features of ±1 under a uniform policy make every score ±1, so $F=1$.",
    r"无折扣（$\gamma=1$）。各步奖励相互独立且与动作无关，均值为 0，方差为 $\sigma^2$。"
    r"特征取 ±1、策略均匀，于是得分函数取 ±1，即 $F=1$。",
)


@claim(
    "horizon-scaling",
    experiments.horizon,
    section="8",
    rank=1,
    notes="3.20, 3.21",
    title=Text(
        "With rewards of mean 0, variance grows as $T^2$", "奖励均值为 0 时，方差按 $T^2$ 增长"
    ),
    statement=Text(
        r"The reward-to-go $\hat{Q}_t$ has variance $(T-t)\sigma^2$. The steps' terms add up to "
        r"$F\sigma^2(T+\cdots+1)$, which is $F\sigma^2T(T+1)/2$; with the whole return the "
        r"variance is $F\sigma^2T^2$. Where the assumptions fail, it can grow faster or level off.",
        r"后续回报 $\hat{Q}_t$ 的方差是 $(T-t)\sigma^2$。各步相加得 $F\sigma^2(T+\cdots+1)$，即 "
        r"$F\sigma^2T(T+1)/2$；使用整条回报时则为 $F\sigma^2T^2$。假设不成立时，"
        r"方差可能增长得更快，也可能趋于常数。",
    ),
    assumptions=_ASSUMPTIONS,
    expected=phrases.BY_FORMULA,
    sampled=Text(
        "Whole episodes at every horizon. The fitted powers reuse those samples.",
        "在每个时域下采样完整的轨迹；拟合幂次用的是同一批样本。",
    ),
)
def horizon_scaling(r: experiments.HorizonSweep) -> Argument:
    T, at, std = r.horizons, [f"T = {T}" for T in r.horizons], r.reward_std
    yield Setup(phrases.PURE_NOISE, *noise_setting(T[0], r.reward_mean, std))
    luck = Text(
        "Correlated rewards: a coin decides them all.", "相关的奖励：整条轨迹的奖励由一枚硬币决定。"
    )
    yield Setup(luck, *experiments.lasting_luck(T[0]))
    triangle = closed_forms.reward_to_go_variance(T, reward_std=std)
    square = closed_forms.whole_return_variance(T, reward_std=std)
    to_go = Text(
        r"With reward-to-go, the variance is $F\sigma^2T(T+1)/2$",
        r"使用后续回报时，方差为 $F\sigma^2T(T+1)/2$",
    )
    yield (quadratic := equal(to_go, r.reward_to_go.variance, triangle, margin=0.01, at=at))
    yield quadratic.planted(
        Text(r"Every step adds $FT\sigma^2$ to it", r"每一步贡献的方差都是 $FT\sigma^2$"),
        predicted=square,
    )
    whole = Text(
        r"With the whole return, it is $F\sigma^2T^2$", r"使用整条回报时，方差为 $F\sigma^2T^2$"
    )
    yield equal(whole, r.whole_return.variance, square, margin=0.05, at=at)

    last, t = experiments.REFERENCE_HORIZON, np.array([0, 5, 9])
    each = Text(
        r"At $T$ = {T}, the variance of $\hat{{Q}}_t$ is $(T-t)\sigma^2$",
        r"$T$ = {T} 时，$\hat{{Q}}_t$ 的方差为 $(T-t)\sigma^2$",
    ).format(T=last)
    left = closed_forms.return_variance(last, t, reward_std=std)
    yield equal(each, r.to_go[t], left, margin=0.035, at=[f"t = {step}" for step in t])

    mean = formula(rf"\mu={r.shift:g}")
    curves = {
        phrases.REWARD_TO_GO: r.reward_to_go,
        phrases.WHOLE_RETURN: r.whole_return,
        mean: r.shifted,
        Text("{mean}, less $V_t$", "{mean}，减去 $V_t$").format(mean=mean): r.shifted_with_baseline,
        Text("correlated rewards", "奖励彼此相关"): r.correlated,
        Text(r"$\gamma=0.9$: it levels off", r"$\gamma=0.9$：趋于常数"): r.discounted,
    }
    if fitted := [curve.exponent for curve in curves.values() if curve.exponent]:
        power = Text(
            "The slope of log variance against log $T$, over these horizons, is the formulas'",
            "在这些时域上，对数方差对 log $T$ 的斜率与公式给出的一致",
        )
        formulas = np.array([curve.closed_form_exponent for curve in curves.values()])
        yield equal(power, Estimate.stack(fitted), formulas, margin=0.025, of=1, at=[*curves])

    cubic = Text(
        "At {mean}, the variance is the formula's with that term",
        "{mean} 时，方差与加上该项的公式一致",
    ).format(mean=mean)
    example = Text(
        r"At $T$ = 10 and $\mu=\sigma=1$ the variance is 440, and 55 only with the baseline",
        r"$T$ = 10、$\mu=\sigma=1$ 时方差为 440，减去基线后才是 55",
    )
    baselines = [phrases.NO_BASELINE, Text("less $V_t$", "减去 $V_t$")]
    yield Correction(
        notes=Text(
            r"For independent rewards the variance is about $F\sigma^2T(T+1)/2$.",
            r"奖励相互独立时，方差约为 $F\sigma^2T(T+1)/2$。",
        ),
        instead=Text(
            r"Only if their mean is 0. A mean $\mu$ adds $F\mu^2T(T+1)(2T+1)/6$, so growth is "
            r"cubic. The baseline $V_t=\mu(T-t)$, which depends on the step, makes it quadratic "
            "again.",
            r"仅当奖励的均值为 0 时才如此。均值 $\mu$ 会带来额外的 $F\mu^2T(T+1)(2T+1)/6$，"
            r"使方差按 $T^3$ 增长；减去随时间步变化的基线 $V_t=\mu(T-t)$ 后，才回到 $T^2$。",
        ),
        example=Text(
            r"With $\mu=\sigma=1$, a step with $k$ steps left adds $k+k^2$. At $T$ = 10 that makes "
            r"55 + 385 = 440, not 55.",
            r"取 $\mu=\sigma=1$，还剩 $k$ 步的那一步贡献 $k+k^2$。$T$ = 10 时总和是 55 + 385 = "
            r"440，而不是 55。",
        ),
        checks=[
            equal(example, r.example, [440, 55], margin=0.01, at=baselines),
            equal(cubic, r.shifted.variance, r.shifted.closed_form, margin=0.07, at=at),
        ],
    )


@claim(
    "batch-scaling",
    experiments.batch,
    section="8",
    rank=2,
    notes="3.21′",
    title=Text(
        "A batch divides the variance, and leaves the bias", "增大批量降低方差，但不改变偏差"
    ),
    statement=Text(
        r"The mean of $B$ trajectories has variance $F\sigma^2T(T+1)/(2B)$, so its standard error "
        r"goes as $T/\sqrt{B}$, and holding that steady takes $B\propto T^2$. A bias is the same "
        r"at every $B$.",
        r"$B$ 条轨迹的平均，方差为 $F\sigma^2T(T+1)/(2B)$，标准误按 $T/\sqrt{B}$ 变化，要保持不变"
        r"就需要 $B\propto T^2$。偏差则与 $B$ 无关。",
    ),
    assumptions=_ASSUMPTIONS,
    expected=Text(
        "The formula stated. For the bias, the exact engine's value for one trajectory.",
        "文中给出的公式。偏差的预期值取单条轨迹时的精确值。",
    ),
    sampled=Text(
        "Real batches of $B$ episodes, where $TB$ is small enough. The $B$ that a horizon needs is "
        "derived from single episodes; no batch of that size is drawn.",
        "在 $TB$ 不太大时，实际采样每批 $B$ 条轨迹。各时域所需的 $B$ 由单条轨迹的方差推算，"
        "并未真正采样这么大的批量。",
    ),
)
def batch_scaling(r: experiments.BatchSweep, *, reward_mean: float) -> Argument:
    yield Setup(phrases.PURE_NOISE, *noise_setting(r.horizons[0], reward_mean, r.reward_std))
    yield phrases.three_states(gamma=0.5)
    i, j = np.nonzero(~r.derived)
    T, B, variance = np.take(r.horizons, i), np.take(r.batches, j), r.variance[i, j]
    at = [f"T = {steps}, B = {size}" for steps, size in zip(T, B, strict=True)]
    single = closed_forms.reward_to_go_variance(T, reward_std=r.reward_std)
    real = Text(
        r"On pure noise, a batch's mean has variance $F\sigma^2T(T+1)/(2B)$",
        r"在纯噪声问题上，批平均的方差为 $F\sigma^2T(T+1)/(2B)$",
    )
    yield (divided := equal(real, variance, single / B, margin=0.05, at=at))
    yield divided.planted(
        Text(r"Variance falls as $1/\sqrt{B}$", r"方差按 $1/\sqrt{B}$ 下降"),
        predicted=single / np.sqrt(B),
    )
    error = variance.apply(np.sqrt, 0.5 / np.sqrt(variance.value)) * np.sqrt(B) / T
    steady = Text(
        r"Its standard error over $T/\sqrt{B}$, which tends to $\sigma/\sqrt{2}$",
        r"其标准误与 $T/\sqrt{B}$ 之比，趋于 $\sigma/\sqrt{2}$",
    )
    yield aside(steady, error, at=at)

    bias = Text(
        r"On three states, an estimator without $\gamma^t$ has the same bias at every $B$",
        r"在三状态问题上，去掉 $\gamma^t$ 的估计量在每个 $B$ 下的偏差都相同",
    )
    yield unbiased(bias, r.bias, r.single_bias, margin=0.05, at=[f"B = {B}" for B in r.batches])
    stays = Text("At the largest $B$ the bias is still not 0", "$B$ 最大时，偏差仍不为 0")
    yield differs(stays, r.bias[-1], 0, margin=0.05, of=norm(r.single_bias), axes="s, a")

    horizons, at = np.array(r.horizons), [f"T = {steps}" for steps in r.horizons]
    needed = Text(
        r"The $B$ that gives the variance of $T$ = 10: one trajectory's variance, checked above, "
        r"over $55\sigma^2$",
        r"把方差压回 $T$ = 10 的水平所需的 $B$：上面已检验的单条轨迹方差除以 $55\sigma^2$",
    )
    cost = Text("The steps in such a batch: $B$ times $T$", "这样一批轨迹的总步数：$B$ 乘以 $T$")
    yield Correction(
        notes=Text(
            r"$B\propto T^2$ makes the cost quadratic in $T$.",
            r"$B\propto T^2$ 意味着算力成本按 $T^2$ 增长。",
        ),
        instead=Text(
            "Quadratic in trajectories; but each has $T$ steps, so the cost in steps is cubic.",
            "轨迹条数按 $T^2$ 增长；但每条轨迹有 $T$ 步，所以总步数按 $T^3$ 增长。",
        ),
        example=Text(
            "From $T$ = 10 to 1000, $B$ goes from 1 to 9,100, and the steps from 10 to 9,100,000.",
            "$T$ 从 10 增到 1000，$B$ 从 1 增到 9,100，总步数则从 10 增到 9,100,000。",
        ),
        checks=[
            aside(needed, r.needed, r.needed_closed_form, at=at),
            aside(cost, r.needed * horizons, r.needed_closed_form * horizons, at=at),
        ],
    )
