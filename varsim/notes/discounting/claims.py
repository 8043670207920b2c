"""Section 7′: the two biases that come with a discount."""

import numpy as np
from numpy.linalg import norm

from varsim.common.text import Text
from varsim.notes.discounting import experiments
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, below, differs, equal
from varsim.notes.framework.setting import gain_then_loss
from varsim.notes.framework.setup import Setup

_PAIR = [Text(r"with $\gamma^t$", r"保留 $\gamma^t$"), Text("without", r"去掉 $\gamma^t$")]


@claim(
    "outer-discount",
    experiments.outer_discount,
    section="7′",
    rank=3,
    notes="3.10, 3.19",
    title=Text(r"Without $\gamma^t$ it is not a gradient", r"去掉 $\gamma^t$ 就不再是梯度"),
    statement=Text(
        r"Without the outer $\gamma^t$, the mean of reward-to-go is not $\nabla J$. Nor is it the "
        r"gradient of anything else: its Jacobian is not symmetric.",
        r"去掉外层的 $\gamma^t$ 后，估计的期望不再是 $\nabla J$，也不是任何其他目标的梯度："
        r"它的雅可比矩阵不对称。",
    ),
    assumptions=Text(
        r"$\gamma<1$, and an action affects the states that follow.",
        r"$\gamma<1$，且动作会影响之后的状态。",
    ),
    expected=Text(
        r"With $\sigma$ the logistic function and logits $x$ and $y$, $J=\gamma\sigma(x)\sigma(y)$."
        r" Dropping $\gamma^t$ divides the second component of its gradient by $\gamma$.",
        r"记两个 logit 为 $x$、$y$，$\sigma(x)=1/(1+e^{-x})$，则 $J=\gamma\sigma(x)\sigma(y)$。"
        r"去掉 $\gamma^t$ 相当于把梯度的第二个分量除以 $\gamma$。",
    ),
    sampled=Text(
        "Independent episodes of the problems shown; for the Jacobian, with each logit at ±1.",
        "在所列问题上独立采样的轨迹；求雅可比矩阵时，每个 logit 分别取 ±1。",
    ),
)
def outer_discount(r: experiments.OuterDiscount) -> Argument:
    fork = Text(
        "Two choices with a logit each. Only taking action 0 twice pays.",
        "两次选择各有一个 logit，只有连续两次选动作 0 才有奖励。",
    )
    yield Setup(fork, *experiments.fork(r.gamma, np.zeros(2)))
    yield Setup(phrases.TWO_STEPS, *gain_then_loss())
    kept = Text(
        r"With $\gamma^t$ the mean is $\nabla J$", r"保留 $\gamma^t$ 时，期望等于 $\nabla J$"
    )
    yield (mean := equal(kept, r.mean[0], r.gradient, margin=0.015, of=1 / 8))
    yield mean.planted(
        Text(r"Without $\gamma^t$ it still is", r"去掉 $\gamma^t$，期望仍是 $\nabla J$"),
        measured=r.mean[1],
    )
    dropped = Text(
        r"Without it the mean is $(\gamma/8,1/8)$, where $\nabla J=(\gamma/8,\gamma/8)$",
        r"去掉后期望为 $(\gamma/8,1/8)$，而 $\nabla J=(\gamma/8,\gamma/8)$",
    )
    yield equal(dropped, r.mean[1], [r.gamma / 8, 1 / 8], margin=0.015, of=1 / 8)

    slope = np.tanh(1 / 2) / 8  # the logistic function's slope at 0, times that from -1 to 1
    asymmetry = r.cross_slopes[:, 1] - r.cross_slopes[:, 0]
    what = Text(
        r"The Jacobian's two cross terms, over logits from −1 to 1, differ by 0 and by "
        r"$(1-\gamma)(\sigma(1)-\sigma(-1))/8$",
        r"logit 从 −1 变到 1 时，雅可比矩阵两个交叉项之差分别为 0 和 "
        r"$(1-\gamma)(\sigma(1)-\sigma(-1))/8$",
    )
    yield equal(what, asymmetry, [0, (1 - r.gamma) * slope], margin=0.025, of=slope, at=_PAIR)
    no_gradient = Text(
        r"Without $\gamma^t$ the mean is no gradient: that difference is not 0",
        r"去掉 $\gamma^t$ 后的期望不是梯度：这个差不为 0",
    )
    yield differs(no_gradient, asymmetry[1], 0, margin=0.01, of=slope)
    signs = Text("The two means have opposite signs", "两个期望的符号相反")
    yield Correction(
        notes=Text(
            r"Equation 3.19 and the second note estimate the gradient without $\gamma^t$.",
            r"式 3.19 和第二份讲义在估计梯度时都略去了 $\gamma^t$。",
        ),
        instead=Text(
            r"With $\gamma<1$ that estimator is biased, and can point downhill.",
            r"当 $\gamma<1$ 时该估计有偏，方向甚至可能与梯度相反。",
        ),
        example=Text(
            r"Two steps share one logit, at 0. Its action pays 1 at the first step and −1.5 at the "
            r"second; the other pays nothing. With $\gamma$ = 0.5 the gradient is (1 − 0.75)/4 = "
            r"0.0625, but that estimator's mean is (1 − 1.5)/4 = −0.125.",
            r"两步共用一个取值为 0 的 logit。对应的动作在第一步奖励为 1，在第二步为 −1.5；"
            r"另一个动作没有奖励。取 $\gamma$ = 0.5，梯度为 (1 − 0.75)/4 = 0.0625，"
            r"而该估计的期望是 (1 − 1.5)/4 = −0.125。",
        ),
        checks=[equal(signs, r.example, [0.0625, -0.125], margin=0.04, at=_PAIR)],
    )


@claim(
    "discount-myopia",
    experiments.myopia,
    section="7′",
    rank=4,
    title=Text("A discount makes the gradient short-sighted", "折扣使梯度短视"),
    statement=Text(
        r"An estimator that discounts follows the gradient of the discounted return. If the total "
        r"return is what counts, a smaller $\gamma$ brings more bias. The variance falls too, but "
        "so does the gradient's length.",
        r"带折扣的估计量给出的是折扣回报的梯度。如果真正关心的是总回报，那么 $\gamma$ 越小，"
        r"偏差越大。方差虽然随之下降，但梯度本身也变短了。",
    ),
    assumptions=Text(
        "The better action pays later, as here. The estimator is reward-to-go less $V_t(s)$.",
        "较好的动作要到之后才见效，这里的问题正是如此。估计量为后续回报减去 $V_t(s)$。",
    ),
    expected=phrases.BY_DIFFERENTIATION,
    sampled=phrases.EPISODES,
)
def discount_myopia(r: experiments.Myopia, *, horizon: int) -> Argument:
    yield phrases.three_states(horizon=horizon, gamma=1)
    at, size = [f"γ = {gamma:g}" for gamma in r.gammas], norm(r.gradient)
    what = Text("The mean estimate is the discounted gradient", "估计的期望等于折扣回报的梯度")
    discounted = equal(
        what, r.means, r.discounted_gradients, margin=0.025, of=size, at=at, axes="s, a"
    )
    yield discounted
    yield discounted.planted(
        Text("A discount leaves the gradient as it is", "折扣不改变梯度"), predicted=r.gradient
    )
    bias = norm(r.discounted_gradients - r.gradient, axis=(1, 2)) / size
    growing = Text(
        r"The bias, as a share of the undiscounted gradient, exceeds that at the $\gamma$ before",
        r"相对于无折扣梯度的相对偏差，大于前一个 $\gamma$ 处的值",
    )
    yield above(growing, bias[1:], bias[:-1], at=at[1:])
    variance = Text(
        r"The total variance is less than at the $\gamma$ before",
        r"总方差小于前一个 $\gamma$ 处的值",
    )
    yield below(variance, r.total_variance[1:], r.total_variance.best[:-1], at=at[1:])
    yield from phrases.rescaling(r.discounted_gradients, r.gradient, at)
