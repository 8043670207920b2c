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
def surrogate(result: experiments.SurrogateError, error: Panel, gain: Panel) -> tuple[Text, Text]:
    """The surrogate's error against KL(new ‖ old), and both objectives along the step.

    Parameters
    ----------
    result : SurrogateError
        The result of ``vs.experiments.surrogate``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.surrogate(rng=0, quick=True)
    >>> ax = vs.figures.surrogate(result, panel=0)
    """
    in_kl, in_step = (float(result.exponent(x).best) for x in (result.kl, result.step_sizes))
    error.axes(
        Text(r"KL(new $\Vert$ old)", r"KL(新策略 $\Vert$ 旧策略)"),
        Text("Error of the surrogate", "代理目标的误差"),
        title=Text(
            "For the shorter steps, the error has slope {k:.2f} in KL",
            "步长较小时，误差对 KL 的斜率为 {k:.2f}",
        ).format(k=in_kl),
        xlog=True,
        ylog=True,
    )
    error.curve(
        result.kl, result.error.apply(np.abs, 1), Text("error", "误差"), series=2, along=0.5
    )

    gain.axes(
        Text("Length of the step along the gradient", "沿梯度方向的步长"),
        Text("Gain over the old policy", "相对旧策略的提升"),
        title=Text("The objectives start out tangent", "两个目标在起点相切"),
    )
    gain.line(result.grid, result.exact_gain, Text("true objective", "真实目标"), along=0.75)
    gain.points(result.step_sizes, result.gain)
    promised = Text("surrogate", "代理目标")
    gain.line(result.grid, result.exact_gain - result.exact_error, promised, series=1, along=0.75)

    finding = Text("The surrogate beside the true objective", "代理目标与真实目标")
    if abs(in_kl - 1) < 0.1 and abs(in_step - 2) < 0.2:
        finding = Text(
            "The surrogate's error is of order 1 in KL, and of order 2 in the step",
            "代理目标的误差对 KL 是一阶的，对步长是二阶的",
        )
    setting = Text(
        "{problem}. Lines: exact. Points: from the old policy's episodes, with 95% intervals.",
        "{problem}。线：精确值；点：由旧策略的轨迹测得，附 95% 置信区间。",
    )
    return finding, setting.format(problem=result.setting)
