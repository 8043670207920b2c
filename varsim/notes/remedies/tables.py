"""The notes' three sources of variance, each with what its remedy is worth."""

from varsim.common.text import Text
from varsim.notes.framework.tables.cells import Contents
from varsim.notes.framework.tables.definition import table
from varsim.notes.remedies import experiments
from varsim.notes.remedies.experiments import Sources

_SOURCES = (
    (
        Text("The scale of returns", "回报的绝对尺度"),
        Text("Large returns of one sign drown their differences", "同号的大回报盖过了好坏之差"),
        Text("Subtract $V(s)$", "减去 baseline $V(s)$"),
    ),
    (
        Text("Past rewards", "无关的过去奖励"),
        Text("An action is credited with what came before it", "动作被记上了它发生之前的奖励"),
        Text("Reward-to-go", "因果性（reward-to-go）"),
    ),
    (
        Text("The Monte Carlo return", "蒙特卡洛回报本身"),
        Text("One rollout stands for every possible future", "用一条 rollout 代表所有可能的未来"),
        Text("An exact critic (TD)", "精确的 critic（TD）"),
    ),
)


@table(
    experiments.variance_sources,
    section="7",
    title=Text("The sources of variance, and their remedies", "方差的三个来源及对策"),
)
def variance_sources(sources: Sources) -> Contents:
    before, after, ratio = sources.before, sources.after, sources.before / sources.after
    return Contents(
        finding=Text(
            "Each of the three sources of variance has a remedy that adds no bias",
            "方差的三个来源，各有不引入偏差的对策",
        ),
        header=[
            Text("Source", "来源"),
            Text("Mechanism", "机制"),
            Text("Remedy", "对策"),
            Text("Before", "之前"),
            Text("After", "之后"),
            Text("Ratio", "比值"),
            Text("Sampled (95%)", "比值的采样值（95%）"),
        ],
        rows=[
            [*words, before[i].exact, after[i].exact, ratio[i].exact, ratio[i]]
            for i, words in enumerate(_SOURCES)
        ],
        note=Text(
            "Exact total variance of one trajectory's estimate; {setting}. The first row adds "
            "{offset:,g} to every reward and starts from reward-to-go; the second starts from the "
            "whole return, and the third from the baseline $V(s)$.",
            "单条轨迹估计的精确总方差；{setting}。第一行给每步奖励加上 {offset:,g}，"
            "从 reward-to-go 出发；第二行从整条轨迹回报出发；第三行从 baseline $V(s)$ 出发。",
        ).format(setting=sources.setting, offset=sources.reward_mean),
    )
