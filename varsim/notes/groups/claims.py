"""Sections 7′ and 8: baselines from the same batch, and the group estimators built on them."""

from typing import Any

import numpy as np
from numpy.linalg import norm

from varsim import closed_forms
from varsim.common.text import Text
from varsim.notes.framework import phrases
from varsim.notes.framework.claim import Argument, Correction, claim
from varsim.notes.framework.evidence import above, below, differs, equal, identity, unbiased
from varsim.notes.framework.setting import uniform
from varsim.notes.framework.setup import Setup
from varsim.notes.groups import experiments
from varsim.problems import counterexamples
from varsim.statistics import scale_and_cosine


@claim(
    "batch-coupling",
    experiments.batch_coupling,
    section="7′",
    rank=5,
    title=Text("A baseline from the same batch biases", "取自同一批样本的基线会带来偏差"),
    statement=Text(
        r"Subtracting the mean return of the same $N$ episodes only rescales the gradient, by "
        r"$(N-1)/N$. A $b(s)$ fitted on them can also turn it. Leaving the episode out of its own "
        r"baseline, singly or by cross-fitting, removes the bias.",
        r"减去同一批 $N$ 条轨迹的平均回报，只会把梯度缩小到原来的 $(N-1)/N$；在这批轨迹上拟合的 "
        r"$b(s)$ 还可能改变梯度的方向。用留一法或交叉拟合把轨迹自身排除在外，偏差即可消除。",
    ),
    assumptions=Text("The episodes of a batch are independent.", "批内各条轨迹相互独立。"),
    expected=phrases.BY_VALUES,
    sampled=phrases.BATCHES,
)
def batch_coupling(r: experiments.BatchCoupling) -> Argument:
    detour = Text("Take 1 now, or go where more is paid.", "现在拿 1 分，或者去奖励更高的状态。")
    yield Setup(detour, *uniform(counterexamples.detour()))
    yield Setup(phrases.TWO_ARMS, *experiments.prompt(0.5))
    N, gradient = np.array(r.batches)[:, None, None], r.same_batch.truth
    at = [f"N = {N}" for N in r.batches]
    own = Text(
        r"Less the batch's own mean return, the mean estimate is $(1-1/N)\nabla J$",
        r"减去本批的平均回报，估计的期望为 $(1-1/N)\nabla J$",
    )
    near: dict[str, Any] = {"margin": 0.02, "of": norm(gradient), "axes": "s, a"}
    yield (shrunk := equal(own, r.same_batch.mean, (N - 1) / N * gradient, at=at, **near))
    others = Text(
        r"Less the others' mean return, it is $\nabla J$",
        r"减去其余轨迹的平均回报，期望为 $\nabla J$",
    )
    yield unbiased(others, r.leave_one_out.mean, gradient, margin=0.02, at=at)
    fitted = Text(
        r"A $b(s)$ fitted on the batch of {N} biases: the mean is not $\nabla J$",
        r"在本批 {N} 条轨迹上拟合 $b(s)$，估计有偏：期望不等于 $\nabla J$",
    )
    yield differs(fitted.format(N=r.fitted_batch), r.fitted.mean[0], gradient, axes="s, a")
    if r.fitted.mean.exact is not None:
        turned = Text(
            "It turns the mean too: 1 less the cosine with the gradient is above 0",
            "它还改变了方向：1 减去与真实梯度的夹角余弦大于 0",
        )
        yield above(turned, 1 - (scale_and_cosine(r.fitted.mean.exact[0], gradient)[1] or 0), 0)
    crossed = Text(
        r"With $b(s)$ cross-fitted, the mean is $\nabla J$", r"交叉拟合 $b(s)$，期望为 $\nabla J$"
    )
    yield unbiased(crossed, r.fitted.mean[1], gradient, margin=0.02)
    yield shrunk.planted(
        Text("The batch's own mean return adds no bias", "本批的平均回报不引入偏差"),
        predicted=gradient,
    )
    yield Correction(
        notes=Text("The mean return is an unbiased baseline.", "以平均回报为基线是无偏的。"),
        instead=Text(
            r"Only that of other episodes. The batch's own scales the gradient by $(N-1)/N$.",
            r"仅当它来自其他轨迹时才如此。用本批的平均回报，梯度会缩小到原来的 $(N-1)/N$。",
        ),
        example=Text(
            r"Two equally likely arms pay 1 and 0, so the first logit's gradient is $1/4$. Pull "
            r"twice. Half the time the arms agree and the estimate is 0. Otherwise both scores "
            r"and both centred rewards are $\pm 1/2$, and it is $1/4$. The mean is $1/8$.",
            r"两个等概率的臂，奖励分别为 1 和 0，第一个 logit 的梯度为 $1/4$。采样两次："
            r"有一半的概率两次选中同一个臂，估计值为 0；"
            r"否则得分函数与减去均值后的奖励都取 $\pm 1/2$，估计值为 $1/4$。因此期望是 $1/8$。",
        ),
        checks=[
            identity(Text("The gradient is 1/4", "梯度为 1/4"), r.two_arms.truth[0, 0], 1 / 4),
            equal(
                Text("The mean estimate is only 1/8", "估计的期望只有 1/8"),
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
    title=Text("RLOO is unbiased, and GRPO is not", "RLOO 无偏，GRPO 有偏"),
    statement=Text(
        "RLOO gives every prompt its true gradient. GRPO divides by the group's standard "
        "deviation. On one prompt that only rescales the gradient, but by a factor that depends on "
        "the pass rate and ignores the size of the rewards. Where prompts share parameters, the "
        "sum can point downhill.",
        "RLOO 对每道题都给出真实梯度。GRPO 要除以组内标准差：对单独一道题，这只是把梯度缩放，"
        "但倍数随通过率而变，奖励的大小也被抹去。各题共用参数时，总梯度的方向可能相反。",
    ),
    assumptions=Text(
        "A group of $G$ answers one prompt, on-policy, without a clip or a KL term. At $G=2$ or 3, "
        "rewards of 0 or 1 give all prompts the same weight.",
        "每组 $G$ 个回答针对同一道题，同策略采样，不含裁剪与 KL 项。"
        "$G=2$ 或 3 且奖励为 0 或 1 时，各题的权重相同。",
    ),
    expected=Text(
        r"With $k$ passes, a group moves the logit of passing by $\sqrt{k(G-k)G(G-1)}/G^2$. Its "
        r"mean over a binomial $k$ is divided by the gradient $p(1-p)$.",
        r"组内有 $k$ 个回答通过时，“通过”的 logit 的估计值为 $\sqrt{k(G-k)G(G-1)}/G^2$。"
        r"按二项分布对 $k$ 求期望，再除以梯度 $p(1-p)$。",
    ),
    sampled=Text("Real groups of $G$ answers.", "实际采样每组 $G$ 个回答。"),
)
def group_estimators(r: experiments.PromptWeights, rivals: experiments.RivalPrompts) -> Argument:
    prompt = Text(
        "One prompt, on which action 0 passes; shown at the lowest pass rate $p$.",
        "一道题，动作 0 表示通过；表中取最低的通过率 $p$。",
    )
    yield Setup(prompt, *experiments.prompt(r.pass_rates[0]))
    by_reward, by_pass_rate = experiments.rivals()
    yield Setup(Text("Uneven rewards: three prompts.", "奖励不均：三道题。"), *by_reward)
    yield Setup(Text("Uneven pass rates: two prompts.", "通过率不均：两道题。"), *by_pass_rate)
    at = [f"p = {p:g}" for p in r.pass_rates]
    rloo = Text(
        "RLOO's mean over the true gradient is 1 at every pass rate",
        "在每个通过率下，RLOO 的期望与真实梯度之比都是 1",
    )
    yield equal(rloo, r.weights[0], 1, margin=0.03, at=at)
    grpo = Text(
        "For GRPO with $G={G}$, that ratio follows the formula",
        "对 $G={G}$ 的 GRPO，该比值与公式一致",
    )
    for i, G in enumerate(r.sizes[1:], 1):
        expected = closed_forms.grpo_weight(G, r.pass_rates)
        yield (reweighted := equal(grpo.format(G=G), r.weights[i], expected, margin=0.03, at=at))

    rewards, rates = rivals.uneven_rewards, rivals.uneven_pass_rates
    uphill = Text(
        "With uneven rewards, RLOO's mean is the gradient $(4-1-1)/12$",
        "奖励不均时，RLOO 的期望等于梯度 $(4-1-1)/12$",
    )
    yield equal(uphill, rewards.mean[0, 0], 2 / 12, margin=0.08)
    votes = Text(
        "GRPO with $G={G}$ gives each prompt one vote, and points downhill: its mean is below 0",
        "$G={G}$ 的 GRPO 让每道题各投一票，方向因而相反：期望小于 0",
    )
    yield below(votes.format(G=rivals.size), rewards.mean[1, 0], 0)
    positive = Text("With uneven pass rates, the gradient is above 0", "通过率不均时，梯度大于 0")
    yield above(positive, rates.truth[0], 0)
    again = Text("GRPO points downhill there too", "GRPO 的方向同样相反")
    yield below(again, rates.mean[0, 0], 0)
    yield reweighted.planted(
        Text(
            "Standardising only changes the step size, alike for every prompt",
            "标准化只是改变了步长，对每道题都一样",
        ),
        predicted=closed_forms.grpo_weight(r.sizes[-1], 0.5),
    )
