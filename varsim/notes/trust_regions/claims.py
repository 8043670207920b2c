"""Section 9: what stands in for whole importance weights, and what that costs."""

from typing import Any

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import formula
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import above, aside, below, equal, identity, unbiased
from varsim.notes.framework.setting import uniform
from varsim.notes.framework.setup import Setup
from varsim.notes.framework.tradeoff import lengths
from varsim.notes.framework.variations import standard_behavior
from varsim.notes.trust_regions import experiments
from varsim.problems import chain

_CAPS = (Text("truncated weights", "截断权重"), "PPO", "V-trace")


@claim(
    "surrogate-error",
    experiments.surrogate,
    section="9",
    rank=4,
    notes="3.24′",
    title=Text("The surrogate's error is second order in the step", "代理目标的误差是步长的二阶量"),
    statement=Text(
        r"The surrogate $\tilde{J}$ keeps the old policy's visits to states. $J-\tilde{J}$ grows "
        r"with the square of the step, and so with the first power of the new policy's KL "
        "divergence from the old.",
        r"代理目标 $\tilde{J}$ 沿用旧策略的状态访问频率。$J-\tilde{J}$ 与步长的平方成正比，"
        r"也就是与新策略相对于旧策略的 KL 散度的一次方成正比。",
    ),
    assumptions=Text(
        "Small steps along the gradient, and the old policy's exact advantages. The powers are "
        "taken over the shorter half of the steps, and may be 2% off, since no step is infinitely "
        "short.",
        "沿梯度方向的小步长，并使用旧策略的精确优势。幂次由较短的一半步长求得；"
        "步长毕竟不是无穷小，因此允许其精确值有 2% 的出入。",
    ),
    expected=Text(
        "The powers 2 and 1. The error itself has no formula, so its samples are held to its exact "
        "value.",
        "幂次 2 和 1。误差本身没有公式，因此用采样值核对其精确值。",
    ),
    sampled=Text(
        "The old policy's episodes, reweighted by the new one. A step so long that the weights "
        "cannot be sampled is left out.",
        "旧策略的轨迹，按新策略重新加权。步长过大、权重无法可靠采样的情形不予列出。",
    ),
)
def surrogate_error(r: experiments.SurrogateError, *, horizon: int, gamma: float) -> Argument:
    label = Text(
        "A slippery chain, whose last state pays for going forward.",
        "一条会打滑的链，在最后一个状态前进才有较高的奖励。",
    )
    yield Setup(label, *uniform(chain(3, horizon=horizon, gamma=gamma)))
    rows = np.flatnonzero(r.error.reliable | ~r.error.reliable.any())
    what = Text(r"Samples bear out the exact $J-\tilde{J}$", r"$J-\tilde{J}$ 的采样值与精确值一致")
    at = [Text("step {size:g}", "步长 {size:g}").format(size=size) for size in r.step_sizes[rows]]
    yield equal(what, r.error[rows], margin=0.06, at=at)
    near: dict[str, Any] = {"margin": 0.02, "tolerance": 0.02}
    square = Text("It grows with the power 2 of the step", "误差对步长的幂次为 2")
    yield (in_step := equal(square, r.exponent(r.step_sizes), 2, **near))
    kl = Text(
        "So does KL, and the error is therefore first order in KL",
        "KL 对步长的幂次也是 2，所以误差是 KL 的一阶量",
    )
    yield identity(kl, r.exponent(r.step_sizes, of=r.kl).best, 2, tolerance=0.02)
    yield in_step.planted(
        Text("The error grows with the power 2 of KL", "误差对 KL 的幂次为 2"),
        measured=r.exponent(r.kl),
    )


@claim(
    "clipping-bias",
    experiments.clipping,
    experiments.clip_escape,
    section="9",
    rank=5,
    title=Text("Clipping trades bias for variance", "裁剪以偏差换方差"),
    statement=Text(
        "Truncated weights, PPO's clip and V-trace each move the mean and lower the variance, "
        "partly by shrinking the estimate. And the clip does not bound KL: it stops rewarding a "
        "ratio that has left its range, but other states that share the parameters carry it "
        "further.",
        "截断权重、PPO 裁剪与 V-trace 都会改变期望，也都能降低方差，部分原因是估计整体变小了。"
        "此外，裁剪并不限制 KL：比值越界后只是不再得到鼓励，共用参数的其他状态仍会把它推得更远。",
    ),
    assumptions=Text(
        r"The old policy $\mu$ is far enough from the new for the caps to act.",
        r"旧策略 $\mu$ 与新策略相差足够大，使裁剪确实起作用。",
    ),
    expected=phrases.BY_VALUES,
    sampled=Text("The old policy's episodes.", "旧策略的轨迹。"),
)
def clipping_bias(
    r: experiments.Clipping, escape: experiments.ClipEscape, *, horizon: int, lag: float
) -> Argument:
    yield phrases.three_states({formula(r"\mu"): standard_behavior(lag)}, horizon=horizon)
    two = Text(
        "Two states that share one parameter, shown under the old policy.",
        "两个状态共用一个参数，表中为旧策略。",
    )
    yield Setup(two, *experiments.levered(escape.leverage, 0.0))
    whole = Text(
        r"With whole weights, the mean estimate is $\nabla J$",
        r"权重不截断时，估计的期望等于 $\nabla J$",
    )
    yield (mean := unbiased(whole, r.free.mean[0], r.free.truth, margin=0.08))
    uncapped = Text(
        "The bias with no cap, as a share of the gradient: these two keep the old policy's visits",
        "不裁剪时的相对偏差：这两种方法本来就沿用旧策略的状态访问频率",
    )
    yield aside(uncapped, r.free.bias[1:], at=_CAPS[1:])
    moved = Text(
        "The cap moves the mean: the distance, as a share of the gradient, is above 0",
        "裁剪改变了期望：移动的距离与梯度长度之比大于 0",
    )
    yield above(moved, lengths(r.capped.mean - r.free.mean) / r.free.size, 0, at=_CAPS)
    yield from phrases.rescaling(r.capped.mean.best, r.capped.truth, _CAPS)
    lower = Text(
        "The cap lowers the variance: the ratio to that without is below 1",
        "裁剪降低了方差：与不裁剪时的方差之比小于 1",
    )
    yield below(lower, r.capped.variance / r.free.variance, 1, at=_CAPS)
    rising = Text(
        r"On the two states, the clipped gradient still raises $\theta$",
        r"在两状态问题上，裁剪后的梯度仍在推高 $\theta$",
    )
    yield above(rising, escape.gradients, 0, at=[f"θ = {theta:.3g}" for theta in escape.thetas])
    escaped = Text(
        r"At the last $\theta$, the old policy's KL divergence from the new exceeds the most that "
        r"ratios within $1\pm{clip:g}$ allow",
        r"在最后一个 $\theta$ 处，旧策略相对于新策略的 KL 散度已超过比值都在 $1\pm{clip:g}$ "
        "之内时的上限",
    ).format(clip=escape.clip)
    yield above(escaped, escape.kl[-1], -np.log1p(-(escape.clip**2)) / 2)
    yield mean.planted(
        Text("Truncating the weights only removes noise", "截断权重只是去掉了噪声，不改变期望"),
        measured=r.capped.mean[0],
    )
