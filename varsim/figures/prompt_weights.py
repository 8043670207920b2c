"""The plot of an audit: the weight that a function gives a prompt, against its pass rate."""

import numpy as np

from varsim.auditing import Audit, audit
from varsim.common.text import Text
from varsim.common.typeset import literal, number, printable
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel
from varsim.plotting.wording import verbatim


@figure(audit, section="8", title=Text("The weight of a prompt", "提示的权重"))
def prompt_weights(result: Audit, panel: Panel) -> tuple[Text, Text]:
    """The factor that an audited function puts on a prompt's gradient, against its pass rate.

    Parameters
    ----------
    result : Audit
        Of a function of kind "group", "tokens" or "loss".

    Examples
    --------
    >>> import varsim as vs
    >>> from varsim.figures.prompt_weights import prompt_weights
    >>> figure = prompt_weights(vs.audit(lambda r: r - r.mean(), kind="group"))
    """
    if not result.prompt_weights:
        raise ValueError(
            f"a {result.verdict} audit of kind {result.kind!r} has no prompt weights to draw"
        )
    rates, weights = result.pass_rates, np.array(result.prompt_weights)
    panel.axes(Text("Pass rate", "通过率"), Text("Factor on the gradient", "梯度的倍数"))
    if wanted := result.objective_weights:
        panel.line(rates, wanted, Text("the objective", "目标函数"), series=2, along=0.15)
    else:
        panel.rule(Text("unbiased", "无偏"), y=1)
    panel.line(
        rates, weights, verbatim(result.function), series=int(result.reweights_prompts), along=0.7
    )
    drawn = [0, *weights, *(wanted or [1])]
    panel.ax.set(xlim=(0, 1), ylim=(1.2 * min(drawn), 1.2 * max(drawn)))

    finding = (
        Text(
            "{name} weighs prompts by {low} to {high}", "{name} 给提示的权重从 {low} 到 {high} 不等"
        )
        if result.reweights_prompts
        else Text("{name} weighs every prompt by {low}", "{name} 给每个提示的权重都是 {low}")
    )
    setting = Text("Rewards of 0 or 1, in groups of {size}.", "奖励为 0 或 1，每组 {size} 个。")
    low, high = number(weights.min(), 3), number(weights.max(), 3)
    name = literal(printable(result.function))
    return finding.format(name=name, low=low, high=high), setting.format(size=result.size)
