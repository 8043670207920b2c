"""The marks that figures are made of. What is exact is a line or a bar; a sample is a point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats
from varsim.common.text import Text
from varsim.common.typeset import Label, number
from varsim.common.wrapping import width
from varsim.plotting.base_panel import BasePanel
from varsim.plotting.style import GREY, INK, Look, families
from varsim.plotting.wording import own_words
from varsim.statistics.estimate import Estimate

if TYPE_CHECKING:  # figures can be listed without loading matplotlib
    from matplotlib.lines import Line2D

_BAR_HEIGHT = 0.36
_HATCHES = ("xx", "", "//", "..")
_ROW = 2.55  # ems, for a bar with its label above it


class Panel(BasePanel):
    """A set of axes, with a method for each kind of mark.

    A ``label`` is written beside its mark, and names the series in the CSV file; a line's
    ``name`` does only the latter. Marks of one ``series`` look alike, and share a name if given
    none.
    """

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        label: Label | None = None,
        *,
        series: int = 0,
        band: tuple[ArrayLike, ArrayLike] | None = None,
        along: float = 0.9,
        name: Label | None = None,
    ) -> None:
        """A curve, with ``band = (low, high)`` shaded. The label stays near ``along``, 0 to 1."""
        look = self.look(series)
        (line,) = self.ax.plot(x, y, color=look.colour, linestyle=look.dashes)
        if band is not None:
            self.ax.fill_between(x, *band, color=look.colour, alpha=0.18, linewidth=0)
        self._label(label, look.colour, line, along)
        self.record(self._name(series, name or label), "line", x, y, *(band or ()))

    def points(
        self,
        x: ArrayLike,
        y: Estimate | ArrayLike,
        label: Label | None = None,
        *,
        series: int = 0,
        along: float = 0.9,
    ) -> None:
        """Samples; those of an ``Estimate`` come with their 95% intervals."""
        look, name = self.look(series), self._name(series, label)
        if isinstance(y, Estimate):
            self._whiskers((x, x), y.interval(), look.colour)
        columns = (y.value, *y.interval(), y.reliable) if isinstance(y, Estimate) else (y,)
        self.record(name, "point", x, *columns)
        dots = self._dots(x, columns[0], look, getattr(y, "reliable", True))
        self._label(label, look.colour, dots, along)

    def curve(
        self,
        x: ArrayLike,
        y: Estimate,
        label: Label | None = None,
        *,
        series: int = 0,
        along: float = 0.9,
    ) -> None:
        """The exact values as a line, if they are known, and the samples as points."""
        if y.exact is not None:
            self.line(x, y.exact, label, series=series, along=along)
        self.points(x, y, label if y.exact is None else None, series=series, along=along)

    def cloud(self, x: ArrayLike, y: ArrayLike, label: Label, *, series: int = 0) -> None:
        """Many single draws, as small dots."""
        look = self.look(series)
        size = 3.5 * self.stroke
        (dots,) = self.ax.plot(x, y, look.marker, color=look.colour, ms=size, mew=0, alpha=0.55)
        self._label(label, look.colour, dots, None)
        self.record(label, "draw", x, y)

    def steps(self, edges: Floats, heights: Floats, label: Label, *, series: int = 0) -> None:
        """A histogram. Its rows in the CSV file hold the middle of each bin."""
        colour, x, y = self.look(series).colour, edges.repeat(2), np.pad(heights.repeat(2), 1)
        (outline,) = self.ax.plot(x, y, color=colour, linewidth=1.3 * self.stroke)
        self.ax.fill_between(x, y, color=colour, alpha=0.25, linewidth=0)
        self._label(label, colour, outline, 0.5)
        self.record(label, "bin", (edges[1:] + edges[:-1]) / 2, heights)

    def arrows(
        self, x: Floats, start: Floats, end: Floats, label: Label, *, series: int = 0
    ) -> None:
        """Upright arrows. Their rows in the CSV file hold where they end."""
        colour = self.look(series).colour
        self._whiskers((x, x), (start, end), colour, 2.5)
        down, up = 7, 6  # matplotlib's markers that have their tip on the point
        size = 13 * self.stroke
        for head, which in ((down, end < start), (up, end >= start)):
            self.ax.plot(x[which], end[which], ls="none", marker=head, color=colour, ms=size)
        (tip,) = self.ax.plot(x[i := np.abs(end - start).argmax()], end[i], "o", alpha=0)
        self._label(label, colour, tip)
        self.record(label, "arrow", x, end)

    def mark(self, x: float, y: float, label: Label) -> None:
        """Single out one place."""
        (dot,) = self.ax.plot(x, y, "o", color=INK, markersize=7 * self.stroke, zorder=4)
        self._label(label, INK, dot)
        self.record(label, "mark", x, y)

    def rule(
        self, label: Label | None = None, *, x: float | None = None, y: float | None = None
    ) -> None:
        """A thin line to compare with, upright at ``x`` or level at ``y``."""
        thin: dict[str, Any] = {"color": GREY, "linewidth": self.stroke, "zorder": 1.5}
        line = self.ax.axhline(y or 0.0, **thin) if x is None else self.ax.axvline(x, **thin)
        self._label(label, GREY, line)
        if label is not None:
            self.record(label, "rule", x, y)

    def note(self, text: Label) -> None:
        """A remark, wherever there is space."""
        self._label(text, GREY, None)

    def bars(
        self,
        labels: Sequence[Label],
        values: Estimate | ArrayLike,
        *,
        captions: Sequence[Label] | None = None,
        series: ArrayLike = 0,
        same_rows: bool = False,
    ) -> None:
        """Level bars from the top down, each with its label, and with samples as points.

        A caption, by default the value, follows each bar. Series 1 is hatched. If the panel
        before has the ``same_rows``, their labels are not repeated beside it.
        """
        ax, sampled = self.ax, values if isinstance(values, Estimate) else None
        lengths, kinds = _arrays(values.best if isinstance(values, Estimate) else values, series)
        if sampled:  # what a sample says of an infinite value means nothing
            sampled *= np.where(np.isinf(lengths), np.nan, 1)
        everything = np.array([lengths, *(sampled.interval() if sampled else ())])
        tips = np.fmax.reduce(np.where(np.isfinite(everything), everything, np.nan))
        texts = [*map(self.text, captions)] if captions else [number(x, 3) for x in lengths]
        rows = np.arange(len(labels))
        ax.set(ylim=(len(labels) - 0.6, -0.8), yticks=[])
        height, size = self._name_bars(labels, shown=not (same_rows and self.follows))
        self._bar_limits(everything, texts)
        base = ax.get_xlim()[0] if ax.get_xscale() == "log" else 0.0
        if (lengths < 0).any():
            ax.vlines(0 * rows, rows - height / 2, rows + height / 2, GREY, linewidth=self.stroke)
        for row, label in enumerate(labels):
            look, length = self.look(int(kinds[row])), np.nan_to_num(lengths[row] - base, posinf=0)
            ax.barh(
                row, length, height, left=base, facecolor=(look.colour, 0.45),
                edgecolor=look.colour, hatch="///" if kinds[row] == 1 else None,
            )  # fmt: skip
            tip = np.fmax(tips[row], base), row
            self._beside(texts[row], tip, "data", (0.55, 0), "center_baseline", 0.95 * size)
            self.record(label, "bar", None, lengths[row])
            if sampled:
                one = sampled[row]
                self.record(label, "point", None, one.value, *one.interval(), one.reliable)
        if sampled:
            self._whiskers(sampled.interval(), (rows, rows), INK)
            self._dots(sampled.value, rows, Look(INK, "-", "o"), sampled.reliable)
        ax.grid(False)

    def stacked_bars(
        self,
        labels: Sequence[Label],
        parts: Floats,
        names: Sequence[Label],
        *,
        totals: Estimate | None = None,
        captions: Sequence[Label] | None = None,
        same_rows: bool = False,
    ) -> None:
        """``bars`` of the sums of ``parts[bar, part]``, on a linear axis, split into them."""
        lengths = parts.sum(1) if totals is None else totals
        self.bars(labels, lengths, captions=captions, same_rows=same_rows)
        whole: list[Any] = [*self.ax.patches]
        drawn = np.where(np.isfinite(parts.sum(1, keepdims=True)), parts, 0)
        for bar in whole:
            bar.set(facecolor="none", linewidth=0)
        for i, name in enumerate(names):
            colour = self.look(i).colour
            self.ax.barh(
                range(len(labels)), drawn[:, i], whole[0].get_height(), drawn[:, :i].sum(1),
                facecolor=(colour, 0.45), edgecolor=colour, hatch=_HATCHES[i % len(_HATCHES)],
                label=self.text(name),
            )  # fmt: skip
            for label, part in zip(labels, parts[:, i], strict=True):
                self.record(
                    own_words(label) + Text(": ", "：") + own_words(name), "part", None, part
                )
        self.ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.6, frameon=False,
            ncols=len(names) if self.ems[0] > 26 else 2, columnspacing=1, handletextpad=0.4,
            handlelength=1.4, prop={"family": families(), "size": 0.9 * self.type_size},
        )  # fmt: skip

    def _dots(self, x: ArrayLike, y: ArrayLike, look: Look, reliable: ArrayLike) -> Line2D:
        """Open markers, crossed where their interval cannot be trusted."""
        style: dict[str, Any] = {"linestyle": "none", "color": look.colour, "zorder": 3}
        x, y, trusted = _arrays(x, y, reliable)
        (dots,) = self.ax.plot(x, y, marker=look.marker, markerfacecolor="white", **style)
        if not trusted.all():
            self.has_unreliable = True
            x, y = x[trusted == 0], y[trusted == 0]
            self.ax.plot(x, y, marker="x", markersize=9 * self.stroke, **style)
        return dots

    def _whiskers(
        self, x: Sequence[ArrayLike], y: Sequence[ArrayLike], colour: str, weight: float = 1.3
    ) -> None:
        """One line, broken between intervals, from ``(x[0], y[0])`` to ``(x[1], y[1])``."""
        across, up = (np.stack(_arrays(*ends, np.nan), 1).ravel() for ends in (x, y))
        thickness = weight * self.stroke
        self.ax.plot(across, up, color=colour, lw=thickness, zorder=2.5, solid_capstyle="butt")

    def _name_bars(self, labels: Sequence[Label], shown: bool) -> tuple[float, float]:
        """Write labels above their bars, or left of many on a slide.

        Returns the height of a bar, and the size of type that a row has space for.
        """
        ax, space = self.ax, 0.95 * self.ems[1] / len(labels)  # in ems, for a bar with its label
        if space < _ROW and self.ems[0] > 36:
            across = 0.5 * self.ems[0] if space > 2.1 else np.inf  # two lines, where they fit
            names = [self.text(label, across) for label in labels]
            widest = max(width(line) for name in names for line in name.split("\n"))
            fit = min(1.0, space / 1.1, 0.55 * self.ems[0] / max(widest, 1))
            ax.set_yticks(range(len(names)), names, **self.font(fit))
            ax.tick_params(axis="y", length=0, pad=0.5 * self.type_size)
            ax.set_ylim(len(labels) - 0.4, -0.6)
            self.ems[0] -= fit * widest
            return 0.6, min(1.0, space / 1.1)
        self.wanted_height = _ROW * len(labels) / 0.95
        size = 1.0 if self.can_grow else min(1.0, space / _ROW)
        for row, name in enumerate(map(self.text, labels if shown else ())):
            fit = min(size, self.ems[0] / max(width(name), 1))
            place = 0, row - _BAR_HEIGHT / 2
            self._beside(name, place, ax.get_yaxis_transform(), (0.3, 0.12), "bottom", fit)
        return _BAR_HEIGHT, size

    def _bar_limits(self, values: Floats, captions: list[str]) -> None:
        """Leave space for its caption after each bar; ``values`` has a column for each."""
        log = self.ax.get_xscale() == "log"
        scaled = np.ma.masked_invalid(np.ma.log10(values) if log else values)
        least = scaled.min() if scaled.count() else 0
        low = np.floor(least - 0.3) if log else 1.1 * least * (scaled[0].min() < 0)
        tips = scaled.max(0).filled(low).clip(low if log else 0)
        shares = np.maximum(0.4, 1 - (np.array([*map(width, captions)]) + 1) / self.ems[0])
        limits = np.array([low, low + (((tips - low) / shares).max() or 1)])
        self.ax.set_xlim(*(10**limits if log else limits))

    def _beside(
        self, text: str, xy: Any, frame: Any, ems: tuple[float, float], align: str, size: float
    ) -> None:
        offset = (ems[0] * self.type_size, ems[1] * self.type_size)
        self.ax.annotate(
            text, xy, offset, frame, "offset points", va=align, annotation_clip=False,
            in_layout=False, **self.font(size),
        )  # fmt: skip


def _arrays(*values: ArrayLike) -> Sequence[Floats]:
    return np.broadcast_arrays(*(np.atleast_1d(np.asarray(value, float)) for value in values))
