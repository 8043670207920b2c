"""TRPO's surrogate beside the objective that it stands for."""

import numpy as np

from varsim.common.text import Text
from varsim.notes.trust_regions import experiments
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel


@figure(
    experiments.surrogate,
    section="9",
    title=Text("The surrogate's error against KL", "代理目标的误差随 KL 的变化"),
)
def surrogate(r: experiments.SurrogateError, error: Panel, gain: Panel) -> tuple[Text, Text]:
    in_kl, in_step = (float(r.exponent(x).best) for x in (r.kl, r.step_sizes))
    error.axes(
        Text("KL from the old policy", "新旧策略的 KL 散度"),
        Text("Error of the surrogate", "代理目标的误差"),
        title=Text("The error has slope {k:.2f} against KL", "误差对 KL 的斜率为 {k:.2f}").format(
            k=in_kl
        ),
        xlog=True,
        ylog=True,
    )
    error.curve(r.kl, r.error.apply(np.abs, 1), Text("error", "误差"), series=2, along=0.5)

    gain.axes(
        Text("Length of the step along the gradient", "沿梯度方向的步长"),
        Text("Gain over the old policy", "相对旧策略的提升"),
        title=Text("The objectives start out tangent", "两个目标在起点相切"),
    )
    gain.line(r.grid, r.exact_gain, Text("true objective", "真实目标"), along=0.75)
    gain.points(r.step_sizes, r.gain)
    promised = Text("surrogate", "代理目标")
    gain.line(r.grid, r.exact_gain - r.exact_error, promised, series=1, along=0.75)

    finding = Text(
        "The surrogate's error is of order {a:.2g} in KL, and of order {b:.2g} in the step",
        "代理目标的误差按 KL 的 {a:.2g} 次方、步长的 {b:.2g} 次方增长",
    )
    setting = Text(
        "{problem}. Lines: exact. Points: from the old policy's episodes, with 95% intervals.",
        "{problem}。线：精确值；点：由旧策略的轨迹测得，附 95% 区间。",
    )
    return finding.format(a=in_kl, b=in_step), setting.format(problem=r.setting)
