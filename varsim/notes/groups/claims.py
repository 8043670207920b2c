"""Sections 7′ and 8: baselines from the same batch, and the group estimators built on them."""

import numpy as np

from varsim import closed_forms
from varsim.common.text import Text
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, below, equal, identity
from varsim.notes.groups import experiments
from varsim.statistics import scale_and_cosine


@claim(
    "batch-coupling",
    experiments.batch_coupling,
    section="7′",
    rank=5,
    notes="",
    title=Text("A baseline from the same batch biases", "取自同一批样本的 baseline 有偏"),
    statement=Text(
        r"Subtracting the mean return of the same $N$ episodes scales the gradient by $(N-1)/N$, "
        r"and a $b(s)$ fitted on them can also turn it. Leaving the episode out of its own "
        r"baseline, singly or by cross-fitting, removes the bias.",
        r"减去同一批 $N$ 条轨迹的平均回报，会把梯度缩小到 $(N-1)/N$；在这批轨迹上拟合的 $b(s)$ "
        r"还可能改变梯度的方向。用 leave-one-out 或交叉拟合把轨迹自身排除在外，偏差就消失。",
    ),
    assumptions=Text("The episodes of a batch are independent.", "批内各条轨迹相互独立。"),
)
def batch_coupling(r: experiments.BatchCoupling) -> Argument:
    N, gradient = np.array(r.batches)[:, None, None], r.same_batch.truth
    near, at = {"margin": 0.02, "of": r.same_batch.size}, [f"N = {N}" for N in r.batches]
    shrunk = equal(
        Text(
            r"The batch's own mean, against $(1-1/N)\nabla J$",
            r"减去本批均值，对照 $(1-1/N)\nabla J$",
        ),
        r.same_batch.mean,
        (N - 1) / N * gradient,
        at=at,
        **near,
    )
    yield shrunk
    yield equal(
        Text(r"The others' mean, against $\nabla J$", r"减去其余轨迹的均值，对照 $\nabla J$"),
        r.leave_one_out.mean,
        gradient,
        at=at,
        **near,
    )
    yield above(
        Text(
            "$b(s)$ fitted on a batch of {N}: the bias, as a share of the gradient",
            "在 {N} 条轨迹的本批上拟合 $b(s)$：偏差与梯度的长度之比",
        ).format(N=r.fitted_batch),
        r.fitted.bias[0],
        0,
    )
    if r.fitted.mean.exact is not None:
        _, cosine = scale_and_cosine(r.fitted.mean.exact[0], gradient)
        yield below(Text("Its cosine with the gradient", "它与真实梯度夹角的余弦"), cosine or 0, 1)
    yield equal(
        Text("$b(s)$ cross-fitted", "交叉拟合的 $b(s)$"), r.fitted.mean[1], gradient, **near
    )
    yield shrunk.planted(Text("No factor at all", "没有缩放因子"), predicted=gradient)
    yield Correction(
        notes=Text("The mean return is an unbiased baseline.", "平均回报是无偏的 baseline。"),
        instead=Text(
            r"Only that of other episodes. The batch's own scales the gradient by $(N-1)/N$.",
            r"仅当它来自其他轨迹时才成立；用本批的均值，梯度会缩小到 $(N-1)/N$。",
        ),
        example=Text(
            r"Two equally likely arms pay 1 and 0, so the first logit's gradient is $1/4$. Pull "
            r"twice. Half the time the arms agree and the estimate is 0. Otherwise both scores "
            r"and both centred rewards are $\pm 1/2$, and it is $1/4$. The mean is $1/8$.",
            r"两个等概率的臂分别得 1 分和 0 分，第一个 logit 的梯度为 $1/4$。拉两次："
            r"有一半概率两次相同，估计为 0；"
            r"否则得分函数与中心化后的奖励都是 $\pm 1/2$，估计为 $1/4$。期望是 $1/8$。",
        ),
        checks=[
            identity(Text("The gradient", "梯度"), r.two_arms.truth[0, 0], 1 / 4),
            equal(
                Text("The mean estimate", "估计的期望"),
                r.two_arms.mean[0, 0, 0],
                1 / 8,
                margin=0.02,
            ),
        ],
    )


@claim(
    "group-estimators",
    experiments.groups,
    experiments.rival_prompts,
    section="8",
    rank=3,
    notes="",
    title=Text("RLOO is unbiased, and GRPO is not", "RLOO 无偏，GRPO 有偏"),
    statement=Text(
        "RLOO gives every prompt its true gradient. GRPO divides by the group's standard "
        "deviation, and so weighs a prompt by its pass rate and forgets the size of its rewards. "
        "Where prompts share parameters, the sum can point downhill.",
        "RLOO 对每道题都给出真实梯度。GRPO 除以组内标准差，于是各题的权重随通过率而变，"
        "奖励的大小也被抹去；各题共享参数时，总梯度可能反向。",
    ),
    assumptions=Text(
        "A group answers one prompt, on-policy, without a clip or a KL term. At $G=2$ or 3, "
        "rewards of 0 or 1 give all prompts the same weight.",
        "每组回答同一道题，on-policy，不含裁剪与 KL 项。"
        "$G=2$ 或 3 且奖励为 0 或 1 时，各题的权重相同。",
    ),
)
def group_estimators(r: experiments.PromptWeights, rivals: experiments.RivalPrompts) -> Argument:
    at = [f"p = {p:g}" for p in r.pass_rates]
    yield equal(
        Text("RLOO over the true gradient, by pass rate", "各通过率下，RLOO 与真实梯度之比"),
        r.weights[0],
        1,
        margin=0.03,
        at=at,
    )
    for i, G in enumerate(r.sizes[1:], 1):
        reweighted = equal(
            Text("The same for GRPO, $G={G}$", "GRPO 的同一比值，$G={G}$").format(G=G),
            r.weights[i],
            closed_forms.grpo_weight(G, r.pass_rates),
            margin=0.03,
            at=at,
        )
        yield reweighted

    rewards, rates = rivals.uneven_rewards, rivals.uneven_pass_rates
    yield equal(
        Text(
            "One prompt pays 4 for an answer, and two pay 1 for the other: RLOO's mean, against "
            "the gradient $(4-1-1)/12$",
            "一题给某种回答 4 分，另两题给另一种回答 1 分：RLOO 的期望，对照梯度 $(4-1-1)/12$",
        ),
        rewards.mean[0, 0],
        2 / 12,
        margin=0.08,
    )
    yield below(
        Text("GRPO's mean, where each prompt has one vote", "GRPO 的期望：每题只有一票"),
        rewards.mean[1, 0],
        0,
    )
    yield above(
        Text(
            "Rewards of 0 or 1; two answers pass 61% and 39% of the time on one prompt, and 0% "
            "and 20% on another: the gradient",
            "奖励为 0 或 1；两种回答在一题上的通过率为 61% 和 39%，在另一题上为 0% 和 20%：梯度",
        ),
        rates.truth[0],
        0,
    )
    yield below(
        Text("GRPO's mean, $G={G}$", "GRPO 的期望，$G={G}$").format(G=rivals.size),
        rates.mean[0, 0],
        0,
    )
    yield reweighted.planted(
        Text("Standardising only changes the step size", "标准化只是改变了学习率"),
        predicted=closed_forms.grpo_weight(r.sizes[-1], 0.5),
    )
