"""Figure 1 of the notes, measured."""

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.experiments import variance_remedies
from varsim.figures import Panel, figure

_UNBIASED = Text("{variance}", "{variance}")
_BIASED = Text("{variance}, but biased by {bias}%", "{variance}，但有 {bias}% 的偏差")


@figure(
    variance_remedies.variance_ladder,
    section="7",
    title=Text("Figure 1: variance as remedies are added", "图 1：方差随降方差技巧的叠加而变化"),
)
def variance_ladder(ladder: variance_remedies.Ladder, panel: Panel) -> tuple[Text, Text]:
    sampled = ladder.variance.exact is None
    variances = ladder.variance.value if ladder.variance.exact is None else ladder.variance.exact
    biased = (ladder.bias > 1e-7) & (not sampled)
    panel.axes(
        Text("Total variance of one estimate", "单次梯度估计的总方差"), xlog=variances.min() > 0
    )
    captions = [
        (_BIASED if flag else _UNBIASED).format(variance=number(v, 3), bias=number(100 * b, 2))
        for v, b, flag in zip(variances, ladder.bias, biased, strict=True)
    ]
    panel.bars(ladder.labels, ladder.variance, captions=captions, series=biased.astype(int))

    if 0 < variances.min() < variances.max():
        finding = Text(
            "The right estimator cuts the variance {times}-fold", "选对估计量，方差相差 {times} 倍"
        ).format(times=number(variances.max() / variances.min(), 2))
    else:
        finding = Text("The variance of each estimator", "各估计量的方差")
    setting = Text(
        r"{S} states, $T={T}$, $\gamma={gamma:g}$. Bars: {bars}. "
        "Points: {n:,} estimates each, with 95% intervals.",
        r"{S} 个状态，$T={T}$，$\gamma={gamma:g}$。"
        "条形：{bars}；圆点：各采样 {n:,} 次，附 95% 区间。",
    )
    return finding, setting.format(
        S=ladder.states,
        T=ladder.horizon or r"\infty",
        gamma=ladder.gamma,
        n=ladder.n,
        bars=Text("sampled", "采样值") if sampled else Text("exact", "精确值"),
    )
