"""How much a group estimator makes of a prompt, by how often the prompt is solved."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import literal, number
from varsim.notes.groups import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel


@figure(
    experiments.groups,
    section="8",
    title=Text(
        "Groups: a prompt's weight against its pass rate", "组估计：题目的权重随通过率的变化"
    ),
)
def groups(r: experiments.PromptWeights, panel: Panel) -> tuple[Text, Text]:
    panel.axes(
        Text("The prompt's pass rate", "题目的通过率"),
        Text("Weight: mean ÷ true gradient", "权重：期望 ÷ 真实梯度"),
    )
    for i, name in enumerate(r.names):
        panel.line(r.grid, r.exact_weights[i], name, series=i, along=0.08)
        panel.points(r.pass_rates, r.weights[i], series=i)
    panel.ax.set(xlim=(0, 1), ylim=(min(0, r.exact_weights.min()), None))

    middle = r.exact_weights[:, abs(r.grid - 0.5).argmin()]
    ends = r.exact_weights[:, [0, -1]].min(1) / np.where(middle == 0, np.inf, middle)
    if ends.max() > 1.01:
        name = r.names[ends.argmax()]
        finding = Text(
            "{name} gives very hard and very easy prompts "
            "{times} times the weight of middling ones",
            "{name} 给极难、极易题目的权重是中等题的 {times} 倍",
        ).format(
            name=name if isinstance(name, Text) else literal(str(name)), times=number(ends.max(), 2)
        )
    else:
        finding = Text("The weight that each estimator gives a prompt", "各估计量赋予一道题的权重")
    return finding, Text(
        "Groups of G responses, rewarded 0 or 1. Lines: exact. Points: sampled, 95% intervals.",
        "每组 G 个回答，奖励为 0 或 1。线：精确值；点：采样值，附 95% 区间。",
    )
