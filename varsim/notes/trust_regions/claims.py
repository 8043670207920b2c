"""Section 9: what stands in for whole importance weights, and what that costs."""

import numpy as np

from varsim.common.text import Text
from varsim.notes.framework.claim import Argument, claim
from varsim.notes.framework.evidence import above, aside, below, equal
from varsim.notes.framework.tradeoff import lengths
from varsim.notes.trust_regions import experiments

_CAPS = (Text("truncated weights", "截断权重"), "PPO", "V-trace")


@claim(
    "surrogate-error",
    experiments.surrogate,
    section="9",
    rank=4,
    notes="3.24′",
    title=Text("The surrogate's error is of second order", "代理目标的误差是二阶的"),
    statement=Text(
        r"The surrogate $\tilde{J}$ keeps the old policy's visits to states. $J-\tilde{J}$ grows "
        r"with the square of the step, and so with the first power of the KL divergence.",
        r"代理目标 $\tilde{J}$ 沿用旧策略的状态占用度。$J-\tilde{J}$ 与步长的平方成正比，"
        r"即与 KL 散度的一次方成正比。",
    ),
    assumptions=Text(
        "Small steps, and the old policy's exact advantages.", "步长较小，且使用旧策略的精确优势。"
    ),
)
def surrogate_error(r: experiments.SurrogateError) -> Argument:
    # After a long step the ratios' product can be too heavy-tailed to sample.
    rows = np.flatnonzero(r.error.reliable | ~r.error.reliable.any())
    yield equal(
        Text(
            r"$J-\tilde{J}$, from the old policy's episodes", r"用旧策略的轨迹测得的 $J-\tilde{J}$"
        ),
        r.error[rows],
        margin=0.06,
        at=[
            Text("step {size:g}", "步长 {size:g}").format(size=size) for size in r.step_sizes[rows]
        ],
    )
    # Steps of finite length leave a little of the next order in the exact exponent.
    near = {"margin": 0.02, "tolerance": 0.02}
    in_step = equal(
        Text("Its exponent in the step", "对步长的幂次"), r.exponent(r.step_sizes), 2, **near
    )
    yield in_step
    in_kl = equal(Text("Its exponent in KL", "对 KL 的幂次"), r.exponent(r.kl), 1, **near)
    yield in_kl
    yield in_kl.planted(Text("Second order in KL", "误差是 KL 的二阶量"), predicted=2)


@claim(
    "clipping-bias",
    experiments.clipping,
    experiments.clip_escape,
    section="9",
    rank=5,
    notes="",
    title=Text("Clipping trades bias for variance", "裁剪以偏差换方差"),
    statement=Text(
        "Truncated weights, PPO's clip and V-trace each lower the variance and move the mean. "
        "And the clip does not bound KL: it stops rewarding a ratio that has left its range, but "
        "other states that share the parameters carry it further.",
        "截断权重、PPO 裁剪与 V-trace 都降低方差，也都改变期望。裁剪并不限制 KL："
        "比值越界后只是不再得到奖励，共享参数的其他状态仍会把它推得更远。",
    ),
    assumptions=Text(
        "The policies are far enough apart for the caps to act.",
        "两个策略相差足够远，使裁剪确实起作用。",
    ),
)
def clipping_bias(r: experiments.Clipping, escape: experiments.ClipEscape) -> Argument:
    unbiased = equal(
        Text(r"Whole weights, against $\nabla J$", r"不截断的轨迹权重，对照 $\nabla J$"),
        r.free.mean[0],
        r.free.truth,
        margin=0.08,
        of=r.free.size,
    )
    yield unbiased
    yield aside(
        Text(
            "The bias without a cap, in gradients: PPO and V-trace keep the old policy's visits",
            "不截断时的偏差（以梯度长度计）：PPO 与 V-trace 本就沿用旧策略的状态占用度",
        ),
        r.free.bias[1:],
        at=_CAPS[1:],
    )
    yield above(
        Text(
            "How far the cap moves the mean, in gradients", "截断使期望移动的距离（以梯度长度计）"
        ),
        lengths(r.capped.mean - r.free.mean) / r.free.size,
        0,
        at=_CAPS,
    )
    yield below(
        Text("The variance with the cap, over that without", "截断后与截断前的方差之比"),
        r.capped.variance / r.free.variance,
        1,
        at=_CAPS,
    )
    yield above(
        Text(
            r"Two uniform states with logits $\theta$ and ${k:g}\theta$, where action 0 pays 1: "
            r"the clipped gradient still raises $\theta$",
            r"两个状态起初均匀，logit 为 $\theta$ 与 ${k:g}\theta$，动作 0 得 1 分："
            r"裁剪后的梯度仍在推高 $\theta$",
        ).format(k=escape.leverage),
        escape.gradients,
        0,
        at=[f"θ = {theta:.3g}" for theta in escape.thetas],
    )
    yield above(
        Text(
            r"KL at the last, against the most that ratios within $1\pm{clip:g}$ allow",
            r"最后一点的 KL，对照比值都在 $1\pm{clip:g}$ 之内时的上限",
        ).format(clip=escape.clip),
        escape.kl[-1],
        -np.log1p(-(escape.clip**2)) / 2,
    )
    yield unbiased.planted(
        Text("A cap only removes noise", "截断只是去掉了噪声"), measured=r.capped.mean[0]
    )
