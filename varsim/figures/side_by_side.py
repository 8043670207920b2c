"""The plot of ``compare``'s result."""

import math

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import literal, number
from varsim.comparison import Comparison, compare
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel

_NAMES = {"exact": Text("{name}", "{name}"), "sampled": Text("{name} (sampled)", "{name}（采样）")}
_OFF_SCALE = Text("{name}: {value}", "{name}：{value}")


@figure(compare, section="10", title=Text("Estimators side by side", "估计量对比"))
def comparison(result: Comparison, error: Panel, batch: Panel) -> tuple[Text, Text]:
    rows = result.estimators
    names = [_NAMES[row.method].format(name=literal(row.name)) for row in rows]
    budget, snr = number(result.budget), number(result.snr)
    error.axes(Text(f"MSE from {budget} trajectories", f"{budget} 条轨迹的均方误差"), xlog=True)
    batch.axes(
        Text(
            f"Trajectories for a signal-to-noise ratio of {snr}", f"信噪比达到 {snr} 所需的轨迹数"
        ),
        xlog=True,
    )
    for panel, values in ((error, [r.mse for r in rows]), (batch, [r.batch for r in rows])):
        # A log axis has no place for 0 or infinity, so those follow the name, without a bar.
        drawn = np.array([value if 0 < value < math.inf else np.nan for value in values])
        panel.bars(
            [
                _OFF_SCALE.format(name=name, value=number(value)) if np.isnan(bar) else name
                for name, value, bar in zip(names, values, drawn, strict=True)
            ],
            drawn,
            captions=[Text(number(value, 3), number(value, 3)) for value in values],
            series=[int(row.bias > 0) for row in rows],
        )

    best = min(rows, key=lambda row: (row.batch, row.mse))
    # MSE would flatter an estimator that only shrinks, so it decides only where nothing else can.
    if best.batch < math.inf:
        finding = Text("{name} needs the fewest trajectories", "{name} 所需的轨迹最少")
    else:
        finding = Text("{name} has the lowest error at equal cost", "相同代价下，{name} 的误差最小")
    setting = Text("{problem}; J = {J}. Hatched: biased.", "{problem}；J = {J}。斜线表示有偏。")
    return finding.format(name=literal(best.name)), setting.format(
        problem=result.setting, J=number(result.J)
    )
