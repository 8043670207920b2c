"""What a figure is: experiments, and a function that draws their results on panels."""

import inspect
import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, get_args

from varsim.common import checks
from varsim.common.output import write_files
from varsim.common.spreadsheet import csv_bytes, csv_text
from varsim.common.text import Language, Text
from varsim.plotting.exhibit import Exhibit
from varsim.plotting.panel import COLUMNS
from varsim.plotting.style import Format, Style


class Figure(Exhibit):
    """Call it with its experiments' results to draw them."""

    @property
    def panels(self) -> int:
        return len(inspect.signature(self.function).parameters) - len(self.experiments)

    def __call__(
        self, *results: Any, ax: Any = None, lang: Language = "en", style: Style = "paper"
    ) -> Any:
        """Draw the results, and return ``ax``, or else the first axes of a new pyplot figure.

        ``ax`` is one set of axes or several. Each takes a panel; further panels are left out.
        """
        from varsim.plotting import page

        draw = self._bind(results, lang, style)
        if ax is None:
            return page.compose(draw, self.panels, lang, style, shown=True).panels[0].ax
        page.draw_on(ax, draw, self.panels, lang, style)
        return ax

    def files(
        self, *results: Any, formats: Iterable[Format], lang: Language, style: Style
    ) -> tuple[dict[str, bytes], Text]:
        """The figure's files by name, its data among them, and the finding in its title."""
        from varsim.plotting import page

        draw = self._bind(results, lang, style)
        _, panels, finding = page.compose(draw, self.panels, lang, style, shown=False)
        rows = [(i, *row) for i, panel in enumerate(panels, 1) for row in panel.rows]
        files = page.render(panels[0].ax, formats) | {"csv": csv_bytes(csv_text([COLUMNS, *rows]))}
        return {f"{self.name}.{suffix}": content for suffix, content in files.items()}, finding

    def _bind(self, results: tuple[Any, ...], lang: Language, style: Style) -> Callable[..., Any]:
        self.check(results, lang)
        checks.choice("style", style, get_args(Style))
        return partial(self.function, *results)


def figure(*experiments: Callable[..., Any], section: str, title: Text) -> Callable[..., Figure]:
    """Define a figure by a function of each experiment's result and a ``Panel`` for each panel.

    The function returns the finding, to head the figure, and the setting, for its foot.
    """
    return partial(Figure, experiments=experiments, section=section, title=title)


def save(ax: Any, *paths: str | os.PathLike[str]) -> None:
    """Save the figure that ``ax`` is in, as PNG, PDF or SVG by the suffix of each path."""
    from varsim.plotting.page import render

    for path in map(Path, paths):
        suffix = checks.choice("file type", path.suffix[1:].lower(), get_args(Format))
        write_files(path.parent, {path.name: render(ax, [suffix])[suffix]})
