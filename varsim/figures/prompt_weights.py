"""The plot of an audit: the weight that a function gives a prompt, against its pass rate."""

import numpy as np

from varsim.auditing import Audit, audit
from varsim.common.text import Text
from varsim.common.typeset import literal, number
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel


@figure(audit, section="8", title=Text("The weight of a prompt", "提示的权重"))
def prompt_weights(result: Audit, panel: Panel) -> tuple[Text, Text]:
    if not result.prompt_weights:
        raise ValueError(
            f"a {result.verdict} audit of kind {result.kind!r} has no prompt weights to draw"
        )
    rates, weights = result.pass_rates, np.array(result.prompt_weights)
    panel.axes(Text("Pass rate", "通过率"), Text("Factor on the gradient", "梯度的倍数"))
    panel.rule(Text("unbiased", "无偏"), y=1)
    panel.line(rates, weights, result.function, series=int(result.reweights_prompts), along=0.7)
    panel.ax.set(xlim=(0, 1), ylim=(1.2 * min(0, weights.min()), 1.2 * max(1, weights.max())))

    finding = (
        Text(
            "{name} weighs prompts by {low} to {high}", "{name} 给提示的权重从 {low} 到 {high} 不等"
        )
        if result.reweights_prompts
        else Text("{name} weighs every prompt by {low}", "{name} 给每个提示的权重都是 {low}")
    )
    setting = Text("Rewards of 0 or 1, in groups of {size}.", "奖励为 0 或 1，每组 {size} 个。")
    low, high = number(weights.min(), 3), number(weights.max(), 3)
    name = literal(result.function)
    return finding.format(name=name, low=low, high=high), setting.format(size=result.size)
