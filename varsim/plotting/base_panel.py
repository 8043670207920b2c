"""A panel before any mark: its axes, its type and colours, and its record of what is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.text import Language
from varsim.common.typeset import Label, plain_number, to_plain
from varsim.common.wrapping import wrap
from varsim.plotting.style import FAINT, GREY, INK, LOOKS, MATH, Look, families
from varsim.plotting.wording import headline, in_language

if TYPE_CHECKING:  # figures can be listed without loading matplotlib
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

COLUMNS = ("panel", "series", "mark", "x", "y", "low", "high", "reliable")


class BasePanel:
    """One set of axes. It remembers what is drawn, as the rows of the figure's CSV file."""

    def __init__(self, ax: Axes, lang: Language, type_size: float, colours: Sequence[str]) -> None:
        from varsim.plotting.labels import Labeller

        self.ax, self.lang, self.type_size = ax, lang, type_size
        self.rows: list[tuple[Any, ...]] = []
        self.has_unreliable = False
        self.heading: Label = ""  # the title and the foot line that it has when it stands alone
        self.foot: Label = ""
        self.follows = False  # whether the panel before it is on show to its left
        self.can_grow = False  # whether the figure will give it its wanted height, in ems
        self.wanted_height = 0.0
        self._colours = colours
        self._names: dict[int, Label] = {}
        self._labeller = Labeller(ax, type_size)
        self.stroke = type_size / 12.5
        self.ems = np.divide(ax.bbox.size, type_size * ax.figure.dpi / 72)  # width and height

        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set(color=GREY, linewidth=0.8 * self.stroke)
        ax.tick_params(
            color=GREY, labelcolor=INK, labelsize=0.9 * type_size, labelfontfamily=families(),
            length=3.5 * self.stroke, width=0.8 * self.stroke, pad=3 * self.stroke,
        )  # fmt: skip
        ax.grid(axis="y", color=FAINT, linewidth=0.8 * self.stroke)
        ax.set_axisbelow(True)

    def axes(
        self,
        x: Label = "",
        y: Label = "",
        *,
        title: Label = "",
        foot: Label = "",
        xlog: bool = False,
        ylog: bool = False,
    ) -> None:
        """Name and scale the axes, before any mark.

        In a figure of several panels, ``title`` stands above this one. When the panel is drawn
        alone, ``title`` heads it and ``foot`` replaces the figure's foot line.
        """
        from varsim.plotting.ticks import set_ticks

        ax = self.ax
        ax.set(xscale="log" if xlog else "linear", yscale="log" if ylog else "linear")
        for axis, label, space in zip((ax.xaxis, ax.yaxis), (x, y), self.ems, strict=True):
            axis.set_label_text(self.text(label, space), **self.font(1))
            axis.labelpad = 0.4 * self.type_size
            set_ticks(axis)
        self.heading, self.foot = title, foot

    def blank(self) -> None:
        """Do without axes, for a drawing that takes their whole space."""
        self.ax.set(xticks=[], yticks=[], frame_on=False)
        self.ems *= (1.08, 1.05)

    def make_space_for(self, title: str, foot: str) -> None:
        """Count a long title and foot line against the height that this lone panel will get."""
        across, down = np.divide(self.ax.figure.bbox.size, self.type_size * self.ax.figure.dpi / 72)
        for text, size in ((title, 1.3), (foot, 0.8)):
            down -= 1.25 * size * (wrap(text, (across - 1.2) / size).count("\n") + 1)
        self.ems[1] = (down - 3.6) / 1.05

    def record(self, name: Label, mark: str, *columns: ArrayLike | None) -> None:
        """Add rows of ``x, y, low, high`` to the CSV file, for what was drawn on ``ax`` itself."""
        padded = np.broadcast_arrays(*map(np.atleast_1d, (*columns, None, None, None)[:5]))  # type: ignore[arg-type]
        text = to_plain(in_language(name, self.lang)).replace("\n", " ")
        self.rows += [(text, mark, *row) for row in zip(*(c.tolist() for c in padded), strict=True)]

    def summary(self) -> str:
        """What is drawn, in words: each bar's length, and where each series starts and ends."""
        series: dict[str, list[str]] = {}
        marks: dict[str, str] = {}
        for name, mark, x, y, *_ in self.rows:
            if marks.setdefault(name, mark) == mark:
                place = ", ".join(plain_number(z, 3) for z in (x, y) if z is not None)
                series.setdefault(name, []).append(place if None in (x, y) else f"({place})")
        ends = (
            f"{name} {' → '.join(dict.fromkeys([places[0], places[-1]]))}".strip()
            for name, places in series.items()
        )
        names = ", ".join(filter(None, (self.ax.get_xlabel(), self.ax.get_ylabel())))
        return f"{to_plain(names)}: {'; '.join(ends)}".replace("\n", " ").removeprefix(": ")

    def text(self, label: Label, ems: float = np.inf) -> str:
        """``label`` in the figure's language, in lines of at most ``ems`` times the type size."""
        return headline(in_language(label, self.lang), ems)

    def font(self, size: float = 1.0, colour: str = INK) -> dict[str, Any]:
        """Options for matplotlib's text, ``size`` times as large as an axis's name."""
        family = {"fontfamily": families(), "math_fontfamily": MATH}
        return {"fontsize": size * self.type_size, "color": colour, "usetex": False, **family}

    def look(self, series: int) -> Look:
        """The colour, dashes and marker of a series."""
        colour = self._colours[series % len(self._colours)]
        return LOOKS[series % len(LOOKS)]._replace(colour=colour)

    def _name(self, series: int, name: Label | None) -> Label:
        if name is not None:
            self._names[series] = name
        return self._names.get(series, "")

    def _label(
        self, label: Label | None, colour: str, subject: Line2D | None, along: float | None = 1.0
    ) -> None:
        if label is not None:
            self._labeller.add(self.text(label, 0.62 * self.ems[0]), colour, subject, along)
