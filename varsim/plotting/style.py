"""The one visual language: colours, dashes, markers, type and sizes."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from varsim.common import checks
from varsim.common.text import Language

Style = Literal["paper", "slides"]
Format = Literal["png", "pdf", "svg"]

FONT = Path(__file__).parent / "font" / "VarsimSans.otf"
MATH = "stix"
INK, GREY, FAINT = "#1A1A1A", "#5F6368", "#E6E7E9"

_THEMES: dict[object, dict[str, Any]] = {}  # those in force, after the user's settings under None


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


def sizes(style: Style | Literal["narrow"], panels: int) -> Sizes:
    """The size of a figure. A narrow one, for a phone, has its panels one above another."""
    if style == "slides":
        return Sizes((40 / 3, 7.5), 144, {1: 22, 2: 20}.get(panels, 17))
    if style == "narrow":
        return Sizes((4.56, 1.5 + 3.5 * panels), 150, 12.5)  # paper's type, so formulas are reused
    return Sizes((3.6 + 3.4 * panels, 4.9), 150, 12.5)


def palette(colours: Sequence[Any] | None = None) -> list[str]:
    """``colours``, or else those of matplotlib's cycle if the user has changed it, or else ours."""
    import matplotlib as mpl
    from matplotlib.colors import is_color_like, to_hex

    if colours is None:
        with _lock():
            cycle = mpl.rcParams["axes.prop_cycle"]
        changed = "color" in cycle.keys and cycle != mpl.rcParamsDefault["axes.prop_cycle"]
        colours = cycle.by_key()["color"] if changed else [look.colour for look in LOOKS]
    if isinstance(colours, str) or not len(colours) or not all(map(is_color_like, colours)):
        raise ValueError(f"colors is {colours!r:.80}, but it must list colours: 'teal', '#c85200'")
    return [to_hex(colour) for colour in colours]


@contextmanager
def settings(type_size: float) -> Iterator[None]:
    """Our settings in place of the user's, for as long as a figure is being built or written."""
    import matplotlib as mpl

    drawing = {k: v for k, v in mpl.rcParamsDefault.items() if not k.startswith("backend")}
    with _lock(), mpl.rc_context(drawing | _parameters(type_size)):  # type: ignore[arg-type]
        yield


@contextmanager
def theme(lang: Language = "en", style: Style = "paper") -> Iterator[None]:
    """Give your own matplotlib plot the fonts, sizes and colours of varsim's figures.

    Use it in a ``with`` statement. A colour cycle that you have set is kept, and every setting is
    restored at the end.

    Parameters
    ----------
    lang : {"en", "zh"}
        The language of your labels. The one bundled font sets both.
    style : {"paper", "slides"}
        Slides are 16:9, in large type.

    Returns
    -------
    context manager

    Examples
    --------
    >>> import varsim as vs
    >>> from matplotlib import pyplot as plt
    >>> with vs.figures.theme(lang="zh", style="slides"):
    ...     figure, ax = plt.subplots()
    ...     label = ax.set_xlabel("时域 $T$")
    >>> figure.canvas.get_width_height()
    (1920, 1080)
    """
    import matplotlib as mpl
    from matplotlib.rcsetup import cycler

    checks.choice("lang", lang, get_args(Language))
    checks.choice("style", style, get_args(Style))
    size, key = sizes(style, 1), object()
    ours = _parameters(size.type) | {
        "figure.figsize": size.inches,
        "figure.dpi": size.dpi,
        "figure.constrained_layout.use": True,
        "axes.prop_cycle": cycler(color=palette()),
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.grid": True,
        "axes.grid.axis": "y",
        "axes.axisbelow": True,
        "grid.color": FAINT,
        "legend.frameon": False,
    }
    rc: Any = mpl.rcParams
    # The lock is not held while the user's code runs, so themes on threads may end in any order.
    with _lock():
        _THEMES.setdefault(None, {name: rc[name] for name in ours})
        _THEMES[key] = ours
        rc.update(ours)
    try:
        yield
    finally:
        with _lock():
            del _THEMES[key]
            rc.update(_THEMES.pop(None) if len(_THEMES) == 1 else [*_THEMES.values()][-1])


def _lock() -> AbstractContextManager[Any]:
    """The lock that matplotlib draws under. It has one set of settings and one parser of formulas.

    A lock of our own would leave out a user's ``savefig`` on another thread.
    """
    from matplotlib.figure import Figure

    return Figure._render_lock  # type: ignore[attr-defined]


def _parameters(type_size: float) -> dict[str, Any]:
    stroke = type_size / 12.5
    return {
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


@functools.cache
def families() -> list[str]:
    """Our font comes first, because a label with a formula in it uses the first alone."""
    from matplotlib.font_manager import fontManager

    fontManager.addfont(FONT)
    return ["Varsim Sans", "DejaVu Sans"]
