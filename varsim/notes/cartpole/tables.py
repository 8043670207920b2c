"""Section 5.4's lucky, average and unlucky episode, from real rollouts."""

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.cartpole import experiments
from varsim.notes.framework.tables.cells import Contents
from varsim.notes.framework.tables.definition import table

_PRINTED = (
    (Text("Lucky", "运气好"), 150, 50),
    (Text("Average", "运气一般"), 100, 0),
    (Text("Unlucky", "运气差"), 50, -50),
)


@table(
    experiments.cartpole_updates,
    section="5.4",
    title=Text(
        "CartPole: what a lucky, an average and an unlucky episode teach",
        "CartPole：运气好、一般、差的回合各带来什么更新",
    ),
)
def cartpole_updates(result: experiments.CartPoleUpdates) -> Contents:
    """What a lucky, an average and an unlucky episode of CartPole reinforce.

    Parameters
    ----------
    result : CartPoleUpdates
        The result of ``vs.experiments.cartpole_updates``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.cartpole_updates(rng=0)
    >>> markdown = vs.tables.cartpole_updates(result).markdown()
    """
    mean = float(result.value.value)
    return Contents(
        finding=Text(
            "The value network discourages {share:.0%} of an unlucky episode's actions; "
            "without a baseline, all are reinforced",
            "运气差的回合里，价值网络抑制了 {share:.0%} 的动作；没有基线时，它们全被强化",
        ).format(share=result.pushed_down[2, 1]),
        header=[
            Text("Episode", "情况"),
            Text("Printed $G$", "讲义的 $G$"),
            Text("Printed $G-V$", "讲义的 $G-V$"),
            Text("Measured $G_0$", "实测 $G_0$"),
            Text("Minus the mean", "减去均值"),
            Text("Minus the learned $V$", "减去学到的 $V$"),
            Text("First action, no baseline", "第一个动作：无基线"),
            Text("First action, mean as baseline", "第一个动作：以均值为基线"),
            Text("Discouraged, no baseline (%)", "被抑制的动作，无基线（%）"),
            Text("Discouraged, learned $V$ (%)", "被抑制的动作，学到的 $V$（%）"),
        ],
        rows=[
            [
                *words,
                *(round(x) for x in (G, G - mean, result.learned_advantage[i])),
                *(_update(weight / mean) for weight in (G, G - mean)),
                *(round(100 * share) for share in result.pushed_down[i]),
            ]
            for i, (words, G) in enumerate(zip(_PRINTED, result.lengths, strict=True))
        ],
        note=Text(
            r"One policy, frozen where its episodes last {mean} ± {error} steps (95%), with "
            r"$\gamma=1$. Each row is the mean of the {each} among {n:,} episodes that come "
            "nearest 1.5, 1 or 0.5 times that. An action is discouraged where its weight is "
            "negative. The network's $V$ at the first state is {learned}: it sees no clock, and "
            "fits the later steps too.",
            r"冻结一个平均坚持 {mean} ± {error} 步（95%）的策略，无折扣（$\gamma=1$）。"
            "每行是 {n:,} 个回合中最接近该值 1.5、1、0.5 倍的 {each} 个的平均。"
            "权重为负的动作即被抑制。价值网络对初始状态的估计是 {learned}："
            "它看不到时间，还要拟合之后的各步。",
        ).format(
            mean=f"{result.value.value:.0f}",
            error=number(float(result.value.half_width()), 1),
            each=result.each,
            n=result.n,
            learned=f"{(result.lengths - result.learned_advantage).mean():.0f}",
        ),
    )


def _update(weight: float) -> Text:
    """What a weight, as a multiple of the mean return, does to its action."""
    if abs(weight) < 0.05:
        return Text("hardly changed", "几乎不更新")
    if weight < 0:
        return Text("discouraged", "被抑制")
    if weight > 1.25:
        return Text("strongly reinforced", "强烈强化")
    return (
        Text("reinforced", "中等强化") if weight > 0.75 else Text("mildly reinforced", "轻微强化")
    )
