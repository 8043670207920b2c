"""Section 7′: the two biases that come with a discount."""

import numpy as np
from numpy.linalg import norm

from varsim.common.text import Text
from varsim.notes.discounting import experiments
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, aside, below, differs, equal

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
        r"去掉外层的 $\gamma^t$ 后，reward-to-go 的期望不是 $\nabla J$，也不是任何其他目标的梯度："
        r"它的雅可比矩阵不对称。",
    ),
    assumptions=Text(
        r"$\gamma<1$, and an action affects the states that follow. Here each of two choices has a "
        r"logit; the first ends the episode or leads to the second, which pays 1 or 0.",
        r"$\gamma<1$，且动作会影响之后的状态。这里两次选择各有一个 logit：第一次选择或者结束回合，"
        r"或者进入第二次选择，后者的奖励为 1 或 0。",
    ),
)
def outer_discount(r: experiments.OuterDiscount) -> Argument:
    kept = Text(
        r"The mean with $\gamma^t$, against $\nabla J$",
        r"保留 $\gamma^t$ 时的均值，对照 $\nabla J$",
    )
    yield (unbiased := equal(kept, r.mean[0], r.gradient, margin=0.015, of=1 / 8))
    yield unbiased.planted(Text(r"$\gamma^t$ dropped", r"去掉 $\gamma^t$"), measured=r.mean[1])
    dropped = Text(
        r"The mean without it, against $(\gamma/8,1/8)$", r"去掉它之后的均值，对照 $(\gamma/8,1/8)$"
    )
    yield equal(dropped, r.mean[1], [r.gamma / 8, 1 / 8], margin=0.015, of=1 / 8)

    # With s the logistic function, the mean is (gamma s'(x) s(y), s(x) s'(y)) without gamma^t.
    slope = np.tanh(1 / 2) / 8  # s'(0) times the slope of s from -1 to 1
    asymmetry = r.cross_slopes[:, 1] - r.cross_slopes[:, 0]
    what = Text(
        "The difference of the Jacobian's two cross terms, over logits from −1 to 1",
        "雅可比矩阵两个交叉项之差（logit 从 −1 变到 1）",
    )
    yield equal(what, asymmetry, [0, (1 - r.gamma) * slope], margin=0.025, of=slope, at=_PAIR)
    yield differs(
        Text("A gradient's would be 0", "若是梯度，这个差应为 0"),
        asymmetry[1],
        0,
        margin=0.01,
        of=slope,
    )
    yield Correction(
        notes=Text(
            r"Equation 3.19 and the second note estimate the gradient without $\gamma^t$.",
            r"式 3.19 和第二份讲义在估计梯度时都没有 $\gamma^t$。",
        ),
        instead=Text(
            r"With $\gamma<1$ that estimator is biased, and can point downhill.",
            r"当 $\gamma<1$ 时该估计有偏，方向甚至可能相反。",
        ),
        example=Text(
            r"Two steps share one logit, at 0. Its action pays 1 at the first step and −1.5 at the "
            r"second; the other pays nothing. With $\gamma$ = 0.5 the gradient is (1 − 0.75)/4 = "
            r"0.0625, but that estimator's mean is (1 − 1.5)/4 = −0.125.",
            r"两步共用一个取值为 0 的 logit。对应的动作在第一步奖励为 1，在第二步为 −1.5；"
            r"另一个动作没有奖励。取 $\gamma$ = 0.5，梯度为 (1 − 0.75)/4 = 0.0625，"
            r"而该估计的期望是 (1 − 1.5)/4 = −0.125。",
        ),
        checks=[
            equal(
                Text("The mean estimate", "估计的均值"),
                r.example,
                [0.0625, -0.125],
                margin=0.04,
                at=_PAIR,
            )
        ],
    )


@claim(
    "discount-myopia",
    experiments.myopia,
    section="7′",
    rank=4,
    notes="",
    title=Text("A discount makes the gradient short-sighted", "折扣使梯度短视"),
    statement=Text(
        r"An estimator that discounts follows the gradient of the discounted return. If the total "
        r"return is what counts, a smaller $\gamma$ buys less variance with more bias.",
        r"带折扣的估计量给出的是折扣回报的梯度。如果真正在意的是总回报，那么 $\gamma$ 越小，"
        r"方差越低，偏差也越大。",
    ),
    assumptions=Text(
        "The better action pays later, as it does in this problem of three states.",
        "较好的动作要到之后才有回报，这里的三状态问题正是如此。",
    ),
)
def discount_myopia(r: experiments.Myopia) -> Argument:
    at, size = [f"γ = {gamma:g}" for gamma in r.gammas], norm(r.gradient)
    what = Text(
        "The mean estimate, against the discounted gradient", "估计的均值，对照折扣回报的梯度"
    )
    yield (discounted := equal(what, r.means, r.discounted_gradients, margin=0.025, of=size, at=at))
    yield discounted.planted(
        Text("A discount leaves the gradient as it is", "折扣不改变梯度"), predicted=r.gradient
    )
    means = r.discounted_gradients.reshape(len(at), -1)
    bias = norm(means - r.gradient.ravel(), axis=1) / size
    yield above(
        Text(
            r"The bias as a share of the undiscounted gradient, against that at the "
            r"$\gamma$ before",
            r"偏差与无折扣梯度的长度之比，对照前一个 $\gamma$ 处的值",
        ),
        bias[1:],
        bias[:-1],
        at=at[1:],
    )
    cosine = means @ r.gradient.ravel() / norm(means, axis=1) / size
    yield aside(
        Text("The cosine with the undiscounted gradient", "与无折扣梯度的夹角余弦"), cosine, at=at
    )
    variance = Text(
        r"Total variance, against that at the $\gamma$ before",
        r"总方差，对照前一个 $\gamma$ 处的值",
    )
    yield below(variance, r.total_variance[1:], r.total_variance.best[:-1], at=at[1:])
