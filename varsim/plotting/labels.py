"""Put each label beside what it names, where it covers nothing.

Places are chosen when the axes are rendered, so they suit any data, language and size.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from varsim.common.arrays import Bools, Floats, ranges

# Lengths are in cells of a grid laid over the axes.
_CELLS_PER_EM = 6
_GAPS = np.array([2.5, 4.5, 8, 14, 22, 34, 50])
_NEEDS_LEADER = 8
_SIDES = np.array([(0, 1), (1, 0), (-1, 1), (1, 1), (0, -1), (1, -1), (-1, -1), (-1, 0)])
_TEXT_INK = 20  # covering text is this much worse than covering a line


class _Wish(NamedTuple):
    label: Annotation
    subject: Line2D | None  # None: anywhere that there is space
    along: float | None  # the best place on the subject, from 0 at its start to 1 at its end


class Labeller(Artist):
    """Draws nothing itself, but comes first, and moves the labels before they are drawn."""

    zorder = -1

    def __init__(self, ax: Axes, type_size: float) -> None:
        super().__init__()
        self._ax, self._type_size = ax, type_size
        self._wishes: list[_Wish] = []
        self._placed_for: tuple[Any, ...] = ()
        self.set_in_layout(False)
        ax.add_artist(self)

    def add(self, text: str, colour: str, subject: Line2D | None, along: float | None) -> None:
        label = self._ax.annotate(
            text, (0.5, 0.5), (0.5, 0.5), "axes fraction", "axes fraction",
            {"arrowstyle": "-", "color": colour, "shrinkA": 0, "shrinkB": 4},
            color=colour, size=0.95 * self._type_size, ha="center", va="center", ma="left",
            bbox={"facecolor": self._ax.get_facecolor(), "linewidth": 0, "pad": 0},
            in_layout=False, zorder=0.9,  # hides the grid, but no mark
        )  # fmt: skip
        self._wishes.append(_Wish(label, subject, along))

    def draw(self, renderer: RendererBase) -> None:
        ax = self._ax
        pixels_per_cell = self._type_size / _CELLS_PER_EM * ax.figure.dpi / 72
        grid = _Grid(ax, pixels_per_cell)
        state = (*grid.size.round(), *ax.viewLim.extents, len(ax.get_children()))
        if self._wishes and state != self._placed_for:
            self._placed_for = state
            self._place(renderer, grid)

    def _place(self, renderer: RendererBase, grid: "_Grid") -> None:
        ink = grid.blank()
        for line in self._ax.lines:
            ink += grid.trace(line)
        for patch in self._ax.patches:
            if isinstance(patch, Rectangle):
                grid.cover(ink, patch.get_window_extent(renderer), 1)
        ours = [wish.label for wish in self._wishes]
        for text in self._ax.texts:
            if text not in ours:
                grid.cover(ink, text.get_window_extent(renderer), _TEXT_INK)
        order = sorted(self._wishes, key=lambda wish: wish.subject is None)
        for _ in order:  # a label that found no space goes first the next time
            taken = ink.copy()
            clear = [self._grant(wish, renderer, grid, taken) for wish in order]
            if all(clear):
                break
            order.insert(0, order.pop(clear.index(False)))

    def _grant(self, wish: _Wish, renderer: RendererBase, grid: "_Grid", ink: Floats) -> bool:
        """Put a label in its best place, and return whether it covers nothing there."""
        label, leader = wish.label, wish.label.arrow_patch
        assert leader is not None
        half = np.divide(super(Annotation, label).get_window_extent(renderer).size, 2 * grid.scale)
        if wish.subject is None:
            across, up = np.meshgrid(np.linspace(0, 1, 15), np.linspace(1, 0, 15))
            spots = np.stack([across.ravel(), up.ravel()], 1)
            anchors = centres = half + 2 + spots * (grid.size - 2 * half - 4)
            gaps, others = np.zeros(len(spots)), ink
            cost = 8 * np.minimum(spots, 1 - spots).sum(1)
        else:
            path = grid.path(wish.subject)
            label.set_visible(len(path) > 0)  # its subject may lie outside the limits
            if not len(path):
                return True
            along, side, gaps = (
                a.ravel() for a in np.meshgrid(np.linspace(0, 1, 41), range(len(_SIDES)), _GAPS)
            )
            anchors, outward = path[(along * (len(path) - 1)).round().astype(int)], _SIDES[side]
            centres = anchors + outward * (half + (gaps / np.hypot(*outward.T))[:, None])
            others = ink - grid.trace(wish.subject)
            astray = 0 if wish.along is None else np.abs(along - wish.along)
            cost = 1.2 * gaps + 12 * astray + 0.1 * side

        low, high = centres - half, centres + half
        covered = grid.totals(ink, low - 1, high + 1)
        cost += 200 * (covered > 0) + 3 * covered
        marks, reach = others * (others < _TEXT_INK), gaps[:, None] + 1
        doubtful = grid.totals(marks, low - reach, high + reach) > 0  # another mark is as near
        cost += 25 * doubtful + 0.2 * grid.totals(others > 0, low - 5, high + 5)
        cost += 10 * grid.totals(marks, anchors - 1, anchors + 1).clip(0, 1)
        cost += 1000 * (np.maximum(1 - low, 0) + np.maximum(high - grid.size, 0)).sum(1)
        crowded = doubtful & np.ptp(anchors, axis=0).any()  # a lone dot is plain enough
        led = gaps >= np.where(crowded, _GAPS[1], _NEEDS_LEADER)
        leaders = np.linspace(anchors, centres, 16).clip(0, grid.size).astype(int)
        crossed = others[leaders[..., 0], leaders[..., 1]].max(0)
        cost += led * (10 * (crossed > 0) + 150 * (crossed >= _TEXT_INK))
        best = cost.argmin()
        label.xy, label.xyann = tuple(anchors[best] / grid.size), tuple(centres[best] / grid.size)
        leader.set_visible(led[best])
        if led[best]:
            ink[tuple(leaders[:, best].T)] += 1
        grid.fill(ink, low[best] - 1, high[best] + 1, _TEXT_INK)
        return not covered[best]


class _Grid:
    """Cells over the axes, in which to count ink."""

    def __init__(self, ax: Axes, pixels_per_cell: float) -> None:
        self.origin, self.scale = ax.bbox.p0, pixels_per_cell
        self.size = np.divide(ax.bbox.size, pixels_per_cell)
        self.shape = self.size.astype(int) + 1

    def blank(self) -> Floats:
        return np.zeros(self.shape)

    def cells(self, pixels: Any) -> Floats:
        return np.subtract(pixels, self.origin) / self.scale

    def path(self, line: Line2D) -> Floats:
        """Places on a line, about one to a cell, or those of its markers."""
        points = self.cells(line.get_transform().transform(line.get_xydata()))
        if line.get_linestyle() != "None" and len(points) > 1:
            inside = Path(points).cleaned(remove_nans=True, clip=(0, 0, self.size[0], self.size[1]))
            points, drawn = np.array(inside.vertices), np.array(inside.codes) == Path.LINETO
            steps = np.diff(points, axis=0, prepend=np.nan)[drawn]
            counts = np.hypot(*steps.T).astype(int) + 1
            back = 1 - ranges(np.zeros_like(counts), counts) / counts.repeat(counts)
            points = points[drawn].repeat(counts, 0) - steps.repeat(counts, 0) * back[:, None]
        return points[((points >= 0) & (points <= self.size)).all(1)]

    def trace(self, line: Line2D) -> Floats:
        ink, points = self.blank(), self.path(line)
        if line.get_marker() == "None":
            ink[tuple(points.astype(int).T)] = 1
        else:
            radius = line.get_markersize() / 2 * line.figure.dpi / 72 / self.scale
            for point in points:
                self.fill(ink, point - radius, point + radius, 1)
        return ink

    def cover(self, ink: Floats, box: Bbox, value: float) -> None:
        self.fill(ink, self.cells(box.p0), self.cells(box.p1), value)

    def fill(self, ink: Floats, low: Floats, high: Floats, value: float) -> None:
        (x0, y0), (x1, y1) = self._bounds(np.minimum(low, high), np.maximum(low, high))
        ink[x0:x1, y0:y1] = value

    def totals(self, ink: Floats | Bools, low: Floats, high: Floats) -> Floats:
        """The ink in each of many boxes, from a table of running sums."""
        sums = np.pad(ink.cumsum(0).cumsum(1), (1, 0))
        (x0, y0), (x1, y1) = (corner.T for corner in self._bounds(low, high))
        return sums[x1, y1] - sums[x0, y1] - sums[x1, y0] + sums[x0, y0]

    def _bounds(self, low: Floats, high: Floats) -> list[Any]:
        return [np.nan_to_num(x).clip(0, self.shape).astype(int) for x in (low, high + 1)]
