"""The plot of ``compare``'s result."""

import math
from collections.abc import Sequence

import numpy as np

from varsim.common.text import Text
from varsim.common.typeset import number
from varsim.comparison import Comparison, EstimatorRow, compare
from varsim.plotting.definition import figure
from varsim.plotting.panel import Panel
from varsim.plotting.wording import SOURCE_NAMES, verbatim

_NAMES = {
    "exact": Text("{name}", "{name}"),
    "sampled": Text("{name} (sampled)", "{name}（采样）"),
    "failed": Text("{name} (failed)", "{name}（失败）"),
}
_BIASED = Text("{name}, which is biased,", "有偏的 {name}")
_TITLE = Text("Estimators side by side", "估计量对比")


@figure(compare, section="10", title=_TITLE)
def comparison(result: Comparison, error: Panel, batch: Panel, sources: Panel) -> tuple[Text, Text]:
    """Each estimator's MSE, the batch that it needs, and where its variance comes from.

    Parameters
    ----------
    result : Comparison

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.compare(vs.MDP.bandit([1, 0]), vs.Softmax([[0, 0]]), snr=3)
    >>> len(comparison(result).figure.axes)
    3
    """
    rows = result.estimators
    names = [_NAMES[row.method].format(name=verbatim(row.name)) for row in rows]
    foot = Text("{problem}; J = {J}.", "{problem}；J = {J}。")
    foot = foot.format(problem=result.setting, J=number(result.J))
    if result.estimand == "J":
        foot = foot + Text(" It is estimated off policy.", "J 由异策略轨迹估计。")
    hatched = foot
    if any(row.biased for row in rows):
        hatched += Text(
            " A hatched MSE or batch marks a biased estimator.",
            "均方误差和批量中的斜线表示估计量有偏。",
        )

    mse = Text("MSE from {n} trajectories", "{n} 条轨迹的均方误差").format(n=number(result.budget))
    error.axes(mse, title=Text("Error at equal cost", "相同代价下的误差"), foot=hatched, xlog=True)
    _bars(error, names, rows, [row.mse for row in rows])

    needed = Text(
        "Trajectories for a signal-to-noise ratio of {snr}", "信噪比达到 {snr} 所需的轨迹数"
    )
    title = Text("Batch size needed", "所需的批量大小")
    batch.axes(needed.format(snr=number(result.snr)), title=title, foot=hatched, xlog=True)
    _bars(batch, names, rows, [row.batch for row in rows])

    if any(row.shares for row in rows):
        title = Text("Where the variance comes from", "方差从何而来")
        sources.axes(Text("Share of the variance", "占方差的比例"), title=title, foot=foot)
        _shares(sources, names, rows)
    else:
        label, title = Text("Variance per trajectory", "每条轨迹的方差"), Text("Variance", "方差")
        sources.axes(label, title=title, foot=hatched, xlog=True)
        _bars(sources, names, rows, [row.variance for row in rows])
    return _finding(rows), hatched


def _bars(
    panel: Panel, names: list[Text], rows: Sequence[EstimatorRow], values: list[float | None]
) -> None:
    """A log axis has no place for 0, infinity or what is unknown, so those get only a caption."""
    panel.bars(
        names,
        np.array([x if x and x < math.inf else np.nan for x in values]),
        captions=["–" if x is None else number(x, 3) for x in values],
        series=[int(bool(row.biased)) for row in rows],
        same_rows=True,
    )


def _shares(panel: Panel, names: list[Text], rows: Sequence[EstimatorRow]) -> None:
    parts = np.array([list(row.shares.values()) if row.shares else [0.0] * 4 for row in rows])
    captions = ["" if row.shares else Text("not split", "未分解") for row in rows]
    panel.stacked_bars(names, parts, SOURCE_NAMES, captions=captions, same_rows=True)


def _finding(rows: Sequence[EstimatorRow]) -> Text:
    """Name the estimator that needs the fewest trajectories, if it beats all others beyond doubt.

    MSE would flatter an estimator that only shrinks.
    """
    if len(rows) < 2 or any(row.batch is None for row in rows):
        return _TITLE
    best, *others = sorted(rows, key=lambda row: _batch_range(row)[1])
    if any(_batch_range(row)[0] <= _batch_range(best)[1] for row in others):
        return _TITLE
    name = _BIASED.format(name=verbatim(best.name)) if best.biased else verbatim(best.name)
    return Text("{name} needs the fewest trajectories", "{name} 所需的轨迹最少").format(name=name)


def _batch_range(row: EstimatorRow) -> tuple[float, float]:
    """Four standard errors to either side."""
    error = (row.variance_se or 0) / (row.variance or 1)
    error += 2 * (row.scale_se or 0) / abs(row.scale or 1)
    batch = row.batch or math.inf
    return batch / (1 + 4 * error), batch * (1 + 4 * error)
