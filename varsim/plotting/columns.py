"""Rows of words, set in columns on a panel, in the largest type at which they fit."""

from collections.abc import Sequence

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.wrapping import width, wrap
from varsim.plotting.panel import Panel
from varsim.plotting.style import FAINT, GREY

_GAP, _LINE, _PAD = 1.1, 1.25, 0.55  # ems: between columns, of a line, and around a row


def draw_columns(panel: Panel, rows: Sequence[Sequence[str]], right: Sequence[bool]) -> None:
    """``rows`` begins with the header. Columns that are set to the ``right`` are never wrapped."""
    panel.blank()
    natural = np.array([[width(cell) for cell in row] for row in rows])
    for size in 0.95 ** np.arange(40):
        space = panel.ems / size
        cells, widths = _wrapped(rows, natural, np.array(right), space[0] - _GAP * (len(right) - 1))
        heights = np.array([_LINE * max(c.count("\n") + 1 for c in row) + _PAD for row in cells])
        spare = space - (widths.sum() + _GAP * (len(right) - 1), heights.sum())
        if (spare >= 0).all():
            break
    gap = _GAP + min(spare[0] / max(len(right) - 1, 1), 3)
    heights += min(spare[1] / len(rows), 0.8)
    ends, bottoms = (widths + gap).cumsum() - gap, heights.cumsum()
    for i, row in enumerate(cells):
        for j, cell in enumerate(row):
            side, x = ("right", ends[j]) if right[j] else ("left", ends[j] - widths[j])
            font = panel.font(size) if i else panel.font(size, GREY)
            y = bottoms[i] - heights[i] / 2
            panel.ax.text(x, y, cell, ha=side, ma=side, va="center", in_layout=False, **font)
    panel.ax.hlines(bottoms, 0, ends[-1], [GREY, *[FAINT] * (len(rows) - 1)], linewidth=1.5)
    panel.ax.set(xlim=(0, space[0]), ylim=(space[1] + 0.1, 0))


def _wrapped(
    rows: Sequence[Sequence[str]], natural: Floats, right: np.ndarray, space: float
) -> tuple[list[list[str]], Floats]:
    """The cells in lines, and the columns' widths. The widest columns of words give way first."""
    allowed = np.maximum(natural[1:].max(0), np.minimum(natural[0], 4))
    for most in np.arange(allowed.max(), 6, -0.5):
        if (allowed := np.where(right, allowed, np.minimum(allowed, most))).sum() <= space:
            break
    cells = [[wrap(c, ems + 0.3) for c, ems in zip(row, allowed, strict=True)] for row in rows]
    widths = [[max(map(width, cell.split("\n"))) for cell in row] for row in cells]
    return cells, np.max(widths, 0)
