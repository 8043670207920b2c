"""Figure 1′ of the notes, measured: the mirror of the variance ladder."""

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.notes.bias import experiments
from varsim.notes.framework.tradeoff import Tradeoffs
from varsim.notes.remedies.figures import under_bars
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_CAPTION = Text("{bias}% (variance {variance})", "{bias}%（方差 {variance}）")


@figure(
    experiments.bias_ledger,
    section="7′",
    title=Text("Figure 1′: bias as shortcuts are added", "图 1′：偏差账单"),
)
def bias_ledger(ledger: Tradeoffs, panel: Panel) -> tuple[Text, Text]:
    percent, variance = 100 * ledger.bias, ledger.variance.best
    biases = percent.best.round(6)
    panel.axes(
        Text("Length of the bias, in % of the gradient's", "偏差的长度（占真实梯度长度的 %）")
    )
    captions = [
        _CAPTION.format(bias=number(bias, 2), variance=number(noise, 3))
        for bias, noise in zip(biases, variance, strict=True)
    ]
    biased = biases > (percent.half_width(1e-6) if percent.exact is None else 0)
    panel.bars(ledger.names, percent, captions=captions, series=biased.astype(int))

    if len(biases) > 1 and (np.diff(biases) > 0).all():
        finding = Text("Each shortcut adds to the bias", "每走一条捷径，就多记一笔偏差")
    else:
        finding = Text("The bias reaches {most}% of the gradient", "偏差最高达到梯度的 {most}%")
    return finding.format(most=number(biases.max(), 2)), under_bars(ledger)
