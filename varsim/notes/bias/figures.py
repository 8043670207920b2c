"""Figure 1′ of the notes, measured: the mirror of the variance ladder."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.bias import experiments
from varsim.notes.framework.tradeoff import SLIGHT, Tradeoffs, under_bars
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel
from varsim.statistics.bias import is_biased

_RESCALED = Text("{bias}%: only a scale of {scale}", "{bias}%：只是缩放为 {scale} 倍")
_TURNED = Text("{bias}%: scale {scale}, turned {angle}°", "{bias}%：{scale} 倍，偏转 {angle}°")
_RAW = Text("{equal} (unscaled {raw})", "{equal}（缩放前 {raw}）")
_BACKWARDS = Text("no part of its mean goes forward", "期望没有沿梯度方向的分量")


@figure(
    experiments.bias_ledger,
    section="7′",
    title=Text("Figure 1′: bias as shortcuts are added", "图 1′：偏差账单"),
)
def bias_ledger(result: Tradeoffs, left: Panel, right: Panel) -> tuple[Text, Text]:
    """Figure 1′: each estimator's bias, and its variance at equal scale.

    The scale is the mean's part along the true gradient. An estimator that only shrinks has less
    variance and is no better, so panel 1 divides the variance by the scale squared.

    Parameters
    ----------
    result : Tradeoffs
        The result of ``vs.experiments.bias_ledger``.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.bias_ledger(rng=0, quick=True)
    >>> ax = vs.figures.bias_ledger(result)
    """
    percent, scale, angle = 100 * result.bias, result.scale.best, result.angle
    biased, rescaled, equal = result.biased, result.rescaled, result.variance_at_scale
    series = np.where(rescaled, 2, biased.astype(int))
    foot = Text(
        "{bars} Scale: the mean's part along the gradient. Hatched: not just a rescaling.",
        "{bars}缩放倍数：期望沿真实梯度方向的分量。斜线：不只是缩放。",
    ).format(bars=under_bars(result))

    none = Text("0%", "0%") if percent.exact is not None else Text("none seen", "未测出")
    captions = [
        (_RESCALED if rescaled[i] else _TURNED if biased[i] else none).format(
            bias=number(bias, 2), scale=number(scale[i], 2), angle=number(angle[i], 2)
        )
        for i, bias in enumerate(percent.best)
    ]
    left.axes(
        Text("Bias, in % of the gradient's length", "相对偏差（%）"),
        title=Text("How far each mean is from the gradient", "期望偏离真实梯度多少"),
        foot=foot,
    )
    left.bars(result.names, percent, captions=captions, series=series)

    raw = Text("{raw}", "{raw}")
    captions = [
        (_BACKWARDS if np.isnan(each) else _RAW if biased[i] else raw).format(
            equal=number(each, 3), raw=number(result.variance.best[i], 3)
        )
        for i, each in enumerate(equal.best)
    ]
    right.axes(
        Text("Total variance ÷ scale²", "总方差 ÷ 缩放倍数的平方"),
        title=Text("The variance, at equal scale", "缩放到同一尺度后的方差"),
        foot=foot,
    )
    right.bars(result.names, equal, captions=captions, series=series, same_rows=True)

    turned = biased & (angle >= SLIGHT) & is_biased(result.across, 1)
    finding = Text("The bias and the variance of each estimator", "各估计量的偏差与方差")
    if turned.any() and rescaled.any():
        finding = Text(
            "Some biases only rescale the gradient; others turn it, by up to {most}°",
            "有的偏差只是缩放梯度，有的使梯度偏转，最多达 {most}°",
        )
    elif turned.any():
        finding = Text("Bias turns the gradient by up to {most}°", "偏差使梯度偏转，最多达 {most}°")
    elif biased.any() and (rescaled == biased).all():
        finding = Text("The bias here only rescales the gradient", "这里的偏差只是缩放梯度")
    return finding.format(most=number(angle[turned].max(initial=0), 2)), foot
