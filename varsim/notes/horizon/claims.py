"""Section 8: variance against the horizon and the batch size."""

import numpy as np

from varsim import closed_forms
from varsim.common.text import Text
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import aside, differs, equal
from varsim.notes.horizon import experiments
from varsim.statistics.estimate import Estimate

_ASSUMPTIONS = Text(
    r"No discount. Rewards are independent of each other and of the actions, with mean 0 and "
    r"variance $\sigma^2$. Features of ±1 under a uniform policy make every score ±1, so $F=1$.",
    r"不打折扣。各步奖励彼此独立、与动作无关，均值为 0，方差为 $\sigma^2$。特征取 ±1、策略均匀，"
    r"于是得分恒为 ±1，即 $F=1$。",
)


@claim(
    "horizon-scaling",
    experiments.horizon,
    section="8",
    rank=1,
    notes="3.20, 3.21",
    title=Text("Variance grows with the square of the horizon", "方差随时域二次增长"),
    statement=Text(
        r"The reward-to-go $\hat{Q}_t$ has variance $(T-t)\sigma^2$, so the estimate has variance "
        r"$F\sigma^2T(T+1)/2$; with the whole return it has $F\sigma^2T^2$. Where the assumptions "
        r"fail, it can grow faster or not at all.",
        r"Reward-to-go $\hat{Q}_t$ 的方差是 $(T-t)\sigma^2$，因此梯度估计的方差是 "
        r"$F\sigma^2T(T+1)/2$；使用整条回报时则为 $F\sigma^2T^2$。假设不成立时，"
        r"方差可能增长得更快，也可能不再增长。",
    ),
    assumptions=_ASSUMPTIONS,
)
def horizon_scaling(r: experiments.Horizon) -> Argument:
    T, at, std = r.horizons, [f"T = {T}" for T in r.horizons], r.reward_std
    triangle = closed_forms.reward_to_go_variance(T, reward_std=std)
    square = closed_forms.whole_return_variance(T, reward_std=std)
    to_go = Text(
        r"The variance with reward-to-go, against $F\sigma^2T(T+1)/2$",
        r"使用 reward-to-go 时的方差，对照 $F\sigma^2T(T+1)/2$",
    )
    yield (quadratic := equal(to_go, r.reward_to_go.variance, triangle, margin=0.01, at=at))
    yield quadratic.planted(
        Text(r"Each step's term has variance $T\sigma^2$", r"每一步的方差都按 $T\sigma^2$ 计"),
        predicted=square,
    )
    whole = Text(
        r"With the whole return, against $F\sigma^2T^2$", r"使用整条回报时，对照 $F\sigma^2T^2$"
    )
    yield equal(whole, r.whole_return.variance, square, margin=0.05, at=at)

    last, t = experiments.REFERENCE_HORIZON, np.array([0, 5, 9])
    each = Text(
        r"The variance of $\hat{{Q}}_t$ at $T$ = {T}, against $(T-t)\sigma^2$",
        r"$T$ = {T} 时 $\hat{{Q}}_t$ 的方差，对照 $(T-t)\sigma^2$",
    ).format(T=last)
    left = closed_forms.return_variance(last, t, reward_std=std)
    yield equal(each, r.to_go[t], left, margin=0.035, at=[f"t = {step}" for step in t])

    mean = Text(f"reward mean {r.shift:g}", f"奖励均值为 {r.shift:g}")
    curves = {
        Text("reward-to-go", "reward-to-go"): r.reward_to_go,
        Text("whole return", "整条回报"): r.whole_return,
        mean: r.shifted,
        Text("{mean}, less $V$", "{mean}，减去 $V$").format(mean=mean): r.shifted_with_baseline,
        Text("correlated rewards", "奖励彼此相关"): r.correlated,
        Text("discount 0.9", "折扣 0.9"): r.discounted,
    }
    if fitted := [curve.exponent for curve in curves.values() if curve.exponent]:
        power = Text(
            "The fitted power of $T$, against the formulas'", "拟合出的 $T$ 的幂次，对照公式的幂次"
        )
        formulas = np.array([curve.closed_form_exponent for curve in curves.values()])
        yield equal(power, Estimate.stack(fitted), formulas, margin=0.025, of=1, at=[*curves])

    cubic = Text("With that term, at {mean}", "加上这一项后（{mean}）").format(mean=mean)
    baselines = [Text("no baseline", "无基线"), Text("less $V$", "减去 $V$")]
    yield Correction(
        notes=Text(
            r"For independent rewards the variance is about $F\sigma^2T(T+1)/2$.",
            r"奖励相互独立时，方差约为 $F\sigma^2T(T+1)/2$。",
        ),
        instead=Text(
            r"Only if their mean is 0. A mean $\mu$ adds $F\mu^2T(T+1)(2T+1)/6$, so growth is "
            r"cubic; the value baseline makes it quadratic again.",
            r"仅当奖励的均值为 0 时才如此。均值 $\mu$ 会带来额外的 $F\mu^2T(T+1)(2T+1)/6$，增长变为"
            r"三次；减去价值基线后才回到二次。",
        ),
        example=Text(
            r"With $\mu=\sigma=1$, a step with $k$ steps left adds $k+k^2$. At $T$ = 10 that makes "
            r"55 + 385 = 440, not 55.",
            r"取 $\mu=\sigma=1$，还剩 $k$ 步的那一步贡献 $k+k^2$。$T$ = 10 时总和是 55 + 385 = "
            r"440，而不是 55。",
        ),
        checks=[
            equal(
                Text("The variance at $T$ = 10", "$T$ = 10 时的方差"),
                r.example,
                [440, 55],
                margin=0.01,
                at=baselines,
            ),
            equal(cubic, r.shifted.variance, r.shifted.closed_form, margin=0.07, at=at),
        ],
    )


@claim(
    "batch-scaling",
    experiments.batch,
    section="8",
    rank=2,
    notes="3.21′",
    title=Text("A batch divides the variance, and leaves the bias", "批平均降低方差，但不改变偏差"),
    statement=Text(
        r"The mean of $B$ trajectories has variance $F\sigma^2T(T+1)/(2B)$, so its standard error "
        r"goes as $T/\sqrt{B}$, and holding that steady takes $B\propto T^2$. A bias is the same "
        r"at every $B$.",
        r"$B$ 条轨迹的批平均，方差为 $F\sigma^2T(T+1)/(2B)$，标准误按 $T/\sqrt{B}$ 变化，要维持不变"
        r"就需要 $B\propto T^2$。偏差则与 $B$ 无关。",
    ),
    assumptions=_ASSUMPTIONS,
)
def batch_scaling(r: experiments.Batch) -> Argument:
    i, j = np.nonzero(~r.derived)
    T, B, variance = np.take(r.horizons, i), np.take(r.batches, j), r.variance[i, j]
    at = [f"T = {steps}, B = {size}" for steps, size in zip(T, B, strict=True)]
    single = closed_forms.reward_to_go_variance(T, reward_std=r.reward_std)
    real = Text("The variance of real batch means", "真实批平均的方差")
    yield (divided := equal(real, variance, single / B, margin=0.05, at=at))
    yield divided.planted(
        Text(r"Variance falls as $1/\sqrt{B}$", r"方差按 $1/\sqrt{B}$ 下降"),
        predicted=single / np.sqrt(B),
    )
    error = variance.apply(np.sqrt, 0.5 / np.sqrt(variance.value)) * np.sqrt(B) / T
    steady = Text(
        r"Their standard error over $T/\sqrt{B}$, which tends to $\sigma/\sqrt{2}$",
        r"其标准误与 $T/\sqrt{B}$ 之比，趋于 $\sigma/\sqrt{2}$",
    )
    yield aside(steady, error, at=at)

    sizes, length = [f"B = {size}" for size in r.batches], np.linalg.norm(r.single_bias)
    bias = Text(
        r"The bias of an estimator without $\gamma^t$, against one trajectory's",
        r"去掉 $\gamma^t$ 的估计量的偏差，对照单条轨迹时的偏差",
    )
    yield equal(bias, r.bias, r.single_bias, margin=0.05, of=length, at=sizes)
    yield differs(
        Text("At the largest $B$ it is still not 0", "$B$ 最大时偏差仍不为 0"),
        r.bias[-1],
        0,
        margin=0.05,
        of=length,
    )

    horizons, at = np.array(r.horizons), [f"T = {steps}" for steps in r.horizons]
    needed = Text(
        "The $B$ that gives the variance of $T$ = 10; derived, as one trajectory's sampled "
        "variance "
        r"over $55\sigma^2$",
        r"把方差压回 $T$ = 10 的水平所需的 $B$（推算值：单条轨迹的采样方差除以 $55\sigma^2$）",
    )
    cost = Text("The steps in such a batch", "这样一批轨迹的总步数")
    yield Correction(
        notes=Text(
            r"$B\propto T^2$ makes the cost quadratic in $T$.",
            r"$B\propto T^2$ 意味着算力成本随 $T$ 二次增长。",
        ),
        instead=Text(
            "Quadratic in trajectories; but each has $T$ steps, so the cost in steps is cubic.",
            "按轨迹条数算是二次的；但每条轨迹有 $T$ 步，按步数算是三次的。",
        ),
        example=Text(
            "From $T$ = 10 to 1000, $B$ goes from 1 to 9,100, and the steps from 10 to 9,100,000.",
            "$T$ 从 10 增到 1000，$B$ 从 1 增到 9,100，总步数则从 10 增到 9,100,000。",
        ),
        checks=[
            equal(needed, r.needed, r.needed_closed_form, margin=0.035, at=at),
            equal(cost, r.needed * horizons, r.needed_closed_form * horizons, margin=0.035, at=at),
        ],
    )
