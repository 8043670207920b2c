"""Give a drawing its axes, title and foot line, and turn it into files that never vary."""

import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from varsim.common import checks
from varsim.common.text import Language, Text
from varsim.common.wrapping import wrap
from varsim.plotting.panel import Panel
from varsim.plotting.style import GREY, INK, Sizes, Style, settings, sizes

Draw = Callable[..., tuple[Text, Text]]  # panels -> the finding and the setting

_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_CROSSED = Text(
    " Crossed points have intervals that cannot be trusted.", "打叉的点，其区间不可信。"
)


class Page(NamedTuple):
    sheet: Figure
    panels: list[Panel]
    finding: Text


def compose(draw: Draw, count: int, lang: Language, style: Style, *, shown: bool) -> Page:
    """The whole figure on a page of its own, which pyplot knows of if it is to be ``shown``."""
    new_sheet: Callable[..., Figure] = Figure
    if shown:
        from matplotlib import pyplot

        pyplot.get_backend()  # chosen now, so that the choice outlives our settings
        new_sheet = pyplot.figure
    size = sizes(style, count)
    with settings(size.type):
        sheet = new_sheet(figsize=size.inches, dpi=size.dpi)
        # About the room that the layout will leave, for labels to be wrapped to.
        room = {"left": 0.11, "right": 0.98, "bottom": 0.2, "top": 0.86}
        axes = sheet.subplots(1, count, squeeze=False, gridspec_kw=room)[0]
        panels = [Panel(ax, lang, size.type) for ax in axes]
        finding, setting = draw(*panels)
        warning = _CROSSED[lang] if any(panel.has_unreliable for panel in panels) else ""
        _frame(sheet, size, finding[lang], setting[lang] + warning)
    return Page(sheet, panels, finding)


def draw_on(
    ax: Axes | Sequence[Axes], draw: Draw, count: int, lang: Language, style: Style
) -> None:
    """The first panels on a user's axes, in type that suits their size."""
    axes = [checks.instance("ax", one, Axes) for one in np.ravel(np.array(ax, object))]
    checks.count("the number of axes in ax", len(axes), 1, count)
    inches = np.divide(axes[0].bbox.size, axes[0].figure.dpi)
    type_size = float(np.clip(min(inches * (2.3, 3.2)), 6, sizes(style, 1).type))
    with settings(type_size):
        unseen = [Figure().add_subplot() for _ in range(count - len(axes))]
        panels = [Panel(one, lang, type_size) for one in axes + unseen]
        finding, _ = draw(*panels)
        if not axes[0].get_title("left"):
            panels[0].title(finding)


def render(ax: Axes, formats: Iterable[str]) -> dict[str, bytes]:
    """The figure that ``ax`` is in, in each format."""
    sheet: Any = checks.instance("ax", ax, Axes).get_figure(root=True)
    files = {}
    with settings(mpl.rcParams["font.size"]):
        for suffix in formats:
            buffer = io.BytesIO()
            sheet.savefig(buffer, format=suffix, dpi=sheet.dpi, metadata=_UNDATED.get(suffix))
            files[suffix] = buffer.getvalue()
    return files


def _frame(sheet: Figure, size: Sizes, finding: str, setting: str) -> None:
    """Add the title and the foot line, and lay the page out once for every format."""
    em = size.type / 72
    margin = 0.6 * em
    room = (size.inches[0] - 2 * margin) / em
    for write, text, scale, colour in (
        (sheet.suptitle, finding, 1.3, INK),
        (sheet.supxlabel, setting, 0.8, GREY),
    ):
        write(
            wrap(text, room / scale, even=scale > 1), x=margin / size.inches[0],
            ha="left", ma="left", size=scale * size.type, color=colour,
        )  # fmt: skip
    sheet.set_layout_engine("constrained", w_pad=margin, h_pad=margin, wspace=0.03)
    sheet.get_layout_engine().execute(sheet)  # type: ignore[union-attr]
    sheet.set_layout_engine(None)
