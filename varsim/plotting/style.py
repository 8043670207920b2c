"""The one visual language: colours, dashes, markers, type and page sizes."""

import functools
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, NamedTuple

Style = Literal["paper", "slides"]
Format = Literal["png", "pdf", "svg"]

FONT = Path(__file__).parent / "font" / "VarsimSans.otf"
MATH = "stix"
INK, GREY, FAINT = "#1A1A1A", "#5F6368", "#E6E7E9"


class Look(NamedTuple):
    """How a series is drawn. Dashes and markers tell series apart where colour cannot."""

    colour: str
    dashes: Any
    marker: str


# Okabe and Ito's hues, some darkened until a label in them is easy to read on white.
LOOKS = (
    Look("#0067A5", "-", "o"),
    Look("#C85200", (0, (4, 1.6)), "s"),
    Look("#00805E", (0, (5, 1.3, 1, 1.3)), "^"),
    Look("#A8458A", (0, (1, 1.2)), "D"),
    Look("#946800", (0, (8, 1.6)), "v"),
    Look(INK, (0, (3, 1.2, 1, 1.2, 1, 1.2)), "p"),  # no plus or cross: that marks a doubted point
)


class Sizes(NamedTuple):
    inches: tuple[float, float]
    dpi: int
    type: float  # points


def sizes(style: Style, panels: int) -> Sizes:
    if style == "slides":
        return Sizes((40 / 3, 7.5), 144, {1: 22, 2: 20}.get(panels, 17))
    return Sizes((3.6 + 3.4 * panels, 4.9), 150, 12.5)


def settings(type_size: float) -> AbstractContextManager[None]:
    """Our settings in place of the user's, for as long as a figure is being built."""
    import matplotlib as mpl

    stroke = type_size / 12.5
    ours = {
        "font.family": families(),
        "font.size": type_size,
        "mathtext.fontset": MATH,
        "text.color": INK,
        "axes.labelcolor": INK,
        "lines.linewidth": 2 * stroke,
        "lines.markersize": 6 * stroke,
        "lines.markeredgewidth": 1.4 * stroke,
        "patch.linewidth": 0.8 * stroke,
        "pdf.fonttype": 3,  # type 42 cannot hold this font's outlines
        "svg.hashsalt": "varsim",
    }
    drawing = {k: v for k, v in mpl.rcParamsDefault.items() if not k.startswith("backend")}
    return mpl.rc_context(drawing | ours)  # type: ignore[arg-type]


@functools.cache
def families() -> list[str]:
    """Our font comes first, because a label with a formula in it uses the first alone."""
    from matplotlib.font_manager import fontManager

    fontManager.addfont(FONT)
    return ["Varsim Sans", "DejaVu Sans"]
