"""Give a drawing its axes, title and foot line, and turn it into files that never vary."""

import io
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure

from varsim.common import checks
from varsim.common.text import Language, Text
from varsim.common.typeset import Label
from varsim.common.wrapping import wrap
from varsim.plotting.options import Options
from varsim.plotting.panel import Panel
from varsim.plotting.style import GREY, INK, Sizes, palette, settings, sizes
from varsim.plotting.wording import headline, in_language, own_words

Draw = Callable[..., tuple[Text, Text]]  # panels -> the title and the foot line

_PARSER = RendererAgg(1, 1, 72).mathtext_parser  # type: ignore[no-untyped-call]
_METADATA: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_CROSSED = Text(
    "{foot} Crossed points have intervals that cannot be trusted.",
    "{foot}打叉的点，其置信区间不可信。",
)


class Composed(NamedTuple):
    figure: Figure
    panels: dict[int, Panel]  # those on show, by their places in the whole figure
    title: Text
    foot: Text


def compose(
    draw: Draw, count: int, options: Options, *, shown: bool = False, narrow: bool = False
) -> Composed:
    """A figure of its own for the drawing, which pyplot knows of if it is to be ``shown``."""
    new_figure: Callable[..., Figure] = Figure
    if shown:
        from matplotlib import pyplot

        pyplot.get_backend()  # chosen now, so that the choice outlives our settings
        new_figure = pyplot.figure
    places = range(count) if options.panel is None else [options.panel]
    n, colours = len(places), palette(options.colors)
    size = sizes("narrow" if narrow else options.style, n)
    with settings(size.type):
        figure = new_figure(figsize=size.inches, dpi=size.dpi)
        # About the space that the layout will leave, for labels to be wrapped to.
        space = {"left": 0.11, "right": 0.98, "bottom": 0.2, "top": 0.86 if n == 1 else 0.78}
        axes = figure.subplots(*((n, 1) if narrow else (1, n)), squeeze=False, gridspec_kw=space)
        panels = {
            i: Panel(ax, options.lang, size.type, colours)
            for i, ax in zip(places, axes.flat, strict=True)
        }
        for i, panel in panels.items():
            panel.follows = i - 1 in panels and not narrow
            panel.can_grow = narrow or options.style == "paper"
        title, foot = _draw(draw, count, panels, options)
        if lacking := max(p.can_grow * max(p.wanted_height - p.ems[1], 0) for p in panels.values()):
            figure.set_figheight(size.inches[1] + len(axes) * lacking * size.type / 72)
        if not shown:  # with one renderer and one parser, each text is measured and parsed once
            canvas: Any = FigureCanvasAgg(figure)
            canvas.get_renderer().mathtext_parser = _PARSER
        for panel in panels.values() if n > 1 else ():
            _head(panel, panel.heading, 0.84 if narrow else 1)
        frame(figure, size, title, foot, options.lang)
    return Composed(figure, panels, title, foot)


def draw_on(ax: Axes | Sequence[Axes], draw: Draw, count: int, options: Options) -> None:
    """The first panels, or the one asked for, on a user's axes, in type that suits their size."""
    axes = [checks.instance("ax", one, Axes) for one in np.ravel(np.array(ax, object))]
    checks.count("the number of axes in ax", len(axes), 1, count if options.panel is None else 1)
    inches = np.divide(axes[0].bbox.size, axes[0].figure.dpi)
    type_size = float(np.clip(min(inches * (2.3, 3.2)), 6, sizes(options.style, 1).type))
    colours = palette(_cycle_of(axes[0]) if options.colors is None else options.colors)
    with settings(type_size):
        panels = [Panel(one, options.lang, type_size, colours) for one in axes]
        title, foot = _draw(draw, count, dict(enumerate(panels, options.panel or 0)), options)
        first, *others = panels
        _head(first, (first.heading or title) if options.title is None else title)
        for panel in others:
            _head(panel, panel.heading)
        if options.foot:
            first.ax.annotate(
                first.text(foot, first.ems[0] / 0.8), (0, 0), (0, -0.5 * type_size),
                (first.ax.transAxes, first.ax.xaxis.label), "offset points",
                va="top", **first.font(0.8, GREY),
            )  # fmt: skip


def encode(figure: Figure, formats: Iterable[str]) -> dict[str, bytes]:
    """The figure as a file of each format."""
    files = {}
    with settings(mpl.rcParamsDefault["font.size"]):
        for suffix in formats:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, dpi=figure.dpi, metadata=_METADATA.get(suffix))
            files[suffix] = buffer.getvalue()
    return files


def frame(figure: Figure, size: Sizes, title: Label, foot: Label, lang: Language) -> None:
    """Add the title and the foot line, and lay the figure out once for every format."""
    em = size.type / 72
    margin = 0.6 * em
    space = (size.inches[0] - 2 * margin) / em
    for write, label, scale, colour in (
        (figure.suptitle, title, 1.3 if space > 30 else 1.15, INK),
        (figure.supxlabel, foot, 0.8 if space > 30 else 0.95, GREY),
    ):
        if text := in_language(label, lang):
            write(
                (headline if scale > 1 else partial(wrap, even=False))(text, space / scale),
                x=margin / size.inches[0],
                ha="left", ma="left", size=scale * size.type, color=colour,
            )  # fmt: skip
    figure.set_layout_engine("constrained", w_pad=margin, h_pad=margin, wspace=0.03)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine(None)


def _draw(draw: Draw, count: int, shown: dict[int, Panel], options: Options) -> tuple[Text, Text]:
    """Draw all ``count`` panels, and return the title and the foot line of those ``shown``."""
    first = next(iter(shown.values()))
    panels = [
        shown.get(i) or Panel(Figure().add_subplot(), first.lang, first.type_size, [INK])
        for i in range(count)
    ]
    words: tuple[Label, Label] = draw(*panels)
    title, foot = words
    if len(shown) < count:
        title, foot = first.heading or title, first.foot or foot
    if any(panel.has_unreliable for panel in shown.values()):
        foot = _CROSSED.format(foot=foot)
    return (
        own_words(title if options.title is None else options.title),
        own_words(foot if options.foot is None else options.foot),
    )


def _head(panel: Panel, title: Label, share: float = 1) -> None:
    text = panel.text(title, share * panel.ems[0] / 1.05)
    panel.ax.set_title(text, loc="left", y=1, pad=0.7 * panel.type_size, **panel.font(1.05))


def _cycle_of(ax: Axes) -> list[Any] | None:
    """The colours that ``ax`` would give its next lines, unless they are matplotlib's own."""
    usual = mpl.rcParamsDefault["axes.prop_cycle"].by_key()["color"]
    lines = ax.plot(np.empty((0, 10)))
    for line in lines:
        line.remove()
    colours = palette([line.get_color() for line in lines])
    return None if set(colours) == set(palette(usual)) else colours
