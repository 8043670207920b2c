"""What a figure is: experiments, and a function that draws their results on panels."""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

from varsim.common import checks
from varsim.common.output import write_files
from varsim.common.spreadsheet import csv_bytes, csv_text
from varsim.common.text import Language, Text
from varsim.common.typeset import to_plain
from varsim.plotting.base_panel import COLUMNS
from varsim.plotting.exhibit import Exhibit
from varsim.plotting.options import Options
from varsim.plotting.style import Format, Style


class Rendering(NamedTuple):
    files: dict[str, bytes]  # by name; the figure's data are among them
    finding: Text  # its title
    foot: Text
    description: str  # with the main numbers, for a reader who cannot see it
    narrow: bytes | None  # a PNG for a phone, if asked for


class Figure(Exhibit):
    """Call it with its experiments' results to draw them."""

    @property
    def panels(self) -> int:
        """How many panels it has."""
        return len(inspect.signature(self.function).parameters) - len(self.experiments)

    def __call__(
        self,
        *results: Any,
        ax: Any = None,
        lang: Language = "en",
        style: Style = "paper",
        title: str | None = None,
        foot: str | None = None,
        panel: int | None = None,
        colors: Sequence[Any] | None = None,
    ) -> Any:
        """Draw the results of the figure's experiments.

        Other Parameters
        ----------------
        ax : Axes or sequence of Axes, optional
            Where to draw. Each takes a panel, and further panels are left out.
        lang : {"en", "zh"}
            English or Chinese.
        style : {"paper", "slides"}
            Slides are 16:9, in large type.
        title, foot : str, optional
            Your own title and foot line, with formulas in ``$...$``; ``""`` for none.
        panel : int, optional
            Draw this panel alone, counting from 0.
        colors : sequence of colours, optional
            By default your colour cycle if you have set one, and otherwise varsim's.

        Returns
        -------
        Axes
            ``ax``, or else the first axes of a new pyplot figure.
        """
        from varsim.plotting import layout

        options = self.options(
            lang=lang, style=style, title=title, foot=foot, panel=panel, colors=colors
        )
        self.check(results)
        draw = partial(self.function, *results)
        if ax is None:
            return layout.compose(draw, self.panels, options, shown=True).figure.axes[0]
        layout.draw_on(ax, draw, self.panels, options)
        return ax

    def options(self, **keywords: Any) -> Options:
        """The keywords of a call, checked. A command asks for them before it samples."""
        options = Options(**keywords)
        if options.panel is None:
            return options
        panel = checks.count("panel", options.panel, -(10**9))
        if not 0 <= panel < self.panels:
            known = f"panels 0 to {self.panels - 1}" if self.panels > 1 else "only panel 0"
            raise ValueError(f"panel is {panel}, but {self.name} has {known}")
        return replace(options, panel=panel)

    def render(
        self, *results: Any, formats: Iterable[Format], narrow: bool = False, **keywords: Any
    ) -> Rendering:
        """The figure as files. Slides of several panels also give ``NAME-0``, ``NAME-1``, ..."""
        from varsim.plotting import layout

        options, formats = self.options(**keywords), list(formats)
        self.check(results)
        compose = partial(layout.compose, partial(self.function, *results), self.panels)
        whole = compose(options)
        phone = layout.encode(compose(options, narrow=True).figure, ["png"]) if narrow else {}
        pictures = {self.name: whole.figure}
        if options.style == "slides" and len(whole.panels) > 1:
            for i in whole.panels:
                pictures[f"{self.name}-{i}"] = compose(replace(options, panel=i)).figure
        files = {
            f"{name}.{suffix}": content
            for name, picture in pictures.items()
            for suffix, content in layout.encode(picture, formats).items()
        }
        rows = [(i + 1, *row) for i, panel in whole.panels.items() for row in panel.rows]
        files[f"{self.name}.csv"] = csv_bytes(csv_text([COLUMNS, *rows]))
        words = [to_plain(whole.title[options.lang]), *(p.summary() for p in whole.panels.values())]
        return Rendering(files, whole.title, whole.foot, " | ".join(words), phone.get("png"))


def figure(*experiments: Callable[..., Any], section: str, title: Text) -> Callable[..., Figure]:
    """Define a figure by a function of each experiment's result and a ``Panel`` for each panel.

    The function draws, and returns two lines of wording: the title, which states a finding only
    where the data bear it out, and the foot line, which gives the setting.

    Parameters
    ----------
    *experiments : callable
        The experiments whose results it draws, in the order of its arguments.
    section : str
        Its section of the notes.
    title : Text
        Its name in listings.

    Returns
    -------
    callable
        A decorator that makes the function a `Figure`.

    Examples
    --------
    >>> import varsim as vs
    >>> from varsim.common.text import Text
    >>> from varsim.plotting.definition import figure
    >>> name = Text("After an update", "更新之后")
    >>> @figure(vs.experiments.weighted_likelihood, section="10", title=name)
    ... def after(update, panel):
    ...     panel.axes("advantage", "probability")
    ...     panel.points(update.advantages, update.after)
    ...     return name, Text("Five arms.", "五个臂。")
    >>> after(vs.experiments.weighted_likelihood(rng=0)).figure.get_suptitle()
    'After an update'
    """
    return partial(Figure, experiments=experiments, section=section, title=title)


def save(ax: Any, *paths: str | os.PathLike[str]) -> None:
    """Save a plot, with the same bytes every time.

    Parameters
    ----------
    ax : Axes or matplotlib Figure
        What a figure returned, or a plot of your own.
    *paths : path
        The files to write, as PNG, PDF or SVG by their suffixes.

    Returns
    -------
    None

    Examples
    --------
    >>> import tempfile, varsim as vs
    >>> ax = vs.figures.weighted_likelihood(vs.experiments.weighted_likelihood(rng=0))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     vs.figures.save(ax, f"{folder}/update.svg")
    """
    import numpy as np
    from matplotlib.artist import Artist

    from varsim.plotting.layout import encode

    first = np.ravel(np.array(ax, object))[0]
    picture: Any = checks.instance("ax", first, Artist).get_figure(root=True)
    for path in map(Path, paths):
        suffix = checks.choice("file type", path.suffix[1:].lower(), get_args(Format))
        write_files(path.parent, {path.name: encode(picture, [suffix])[suffix]})
