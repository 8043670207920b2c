"""A table in one language, in each format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rich.cells import cell_len

from varsim.common.grids import escape, html_table
from varsim.common.spreadsheet import csv_bytes, csv_text
from varsim.common.text import Language, Text
from varsim.common.typeset import to_plain
from varsim.common.wrapping import wrap
from varsim.notes.framework.tables import markup
from varsim.notes.framework.tables.cells import UNRELIABLE, Cell, Contents, show
from varsim.plotting.columns import draw_columns
from varsim.plotting.options import Options
from varsim.plotting.panel import Panel
from varsim.plotting.style import Format, Style
from varsim.statistics.estimate import Estimate

_INTERVAL = (Text("low", "下限"), Text("high", "上限"), Text("reliable", "是否可信"))
_PROSE = 22  # a column of words wider than this many letters is set as paragraphs


@dataclass(frozen=True, repr=False)
class Sheet:
    """Prints as Markdown, and shows as HTML in a notebook."""

    name: str
    contents: Contents
    lang: Language

    def markdown(self, mark: Callable[[str], str] = markup.markdown) -> str:
        """Columns line up also where they hold Chinese, which is twice as wide."""
        from tabulate import tabulate

        title, header, rows, note = self.marked_up(mark)
        align = ["right" if kind == "number" else "left" for kind in self.kinds()]
        grid = tabulate(rows, header, "pipe", disable_numparse=True, colalign=align)
        return f"**{title}**\n\n{grid}\n\n{note}\n"

    def latex(self) -> str:
        title, _, rows, note = self.marked_up(markup.latex)
        prose = r">{\raggedright\arraybackslash}p{11em}"
        columns = [{"number": "r", "word": "l", "prose": prose}[kind] for kind in self.kinds()]
        header = [
            rf"\shortstack[{'r' if column == 'r' else 'l'}]{{"
            + r"\\".join(map(markup.latex, wrap(show(heading, self.lang), 8).split("\n")))
            + "}"
            for column, heading in zip(columns, self.contents.header, strict=True)
        ]
        lines = [
            r"% Needs \usepackage{amssymb,array,booktabs,graphicx}"
            + (r" and \usepackage{ctex}" if self.lang == "zh" else ""),
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{title}}}\label{{tab:{self.name}}}\smallskip",
            r"\sbox0{\begin{tabular}{@{}" + "".join(columns) + "@{}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
            rf"\parbox{{\wd0}}{{\usebox0\par\smallskip\footnotesize\raggedright {note}}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        return csv_text(self.values())

    def values(self) -> list[tuple[object, ...]]:
        """The header and rows at full precision. A sampled column is followed by its interval."""
        columns: list[list[object]] = []
        for heading, *cells in self._columns():
            columns.append([self._raw(cell) for cell in (heading, *cells)])
            if any(isinstance(cell, Estimate) for cell in cells):
                names = [f"{self._raw(heading)} {part[self.lang]}" for part in _INTERVAL]
                intervals = [
                    [*map(float, c.interval()), c.reliable]
                    if isinstance(c, Estimate)
                    else [None] * 3
                    for c in cells
                ]
                columns += map(list, zip(names, *intervals, strict=True))
        return list(zip(*columns, strict=True))

    def html(self) -> str:
        title, header, rows, note = self.marked_up(str)
        grid = html_table(header, rows, title, mark=markup.hypertext, classes=self.kinds())
        region = f'tabindex="0" role="region" aria-label="{escape(to_plain(title))}"'
        foot = markup.hypertext(note)
        return f'<div class="scroll" {region}>{grid}</div>\n<p class="note">{foot}</p>'

    def files(
        self, style: Style = "paper", formats: Iterable[Format] = ("png",)
    ) -> dict[str, bytes]:
        """The table's files, in a folder of their own since a figure may share its name.

        In the slides style it is also a slide, in each of ``formats``.
        """
        files = {
            "md": self.markdown().encode(),
            "tex": self.latex().encode(),
            "csv": csv_bytes(self.csv()),
        }
        if style == "slides":
            from varsim.plotting.layout import compose, encode

            files |= encode(compose(self.draw, 1, Options(self.lang, style)).figure, formats)
        return {f"tables/{self.name}.{suffix}": content for suffix, content in files.items()}

    def draw(self, panel: Panel) -> tuple[Text, Text]:
        """Set the table on a panel, and return its title and note."""
        title, header, rows, note = self.marked_up(str)
        panel.make_space_for(title, note)
        cells, right = [header, *rows], [kind == "number" for kind in self.kinds()]
        if len(header) > 2 * len(cells) and "prose" not in self.kinds():  # turned, it fits better
            cells, right = [*map(list, zip(*cells, strict=True))], [False] + [True] * len(rows)
        draw_columns(panel, cells, right)
        return Text(title, title), Text(note, note)

    def marked_up(self, mark: Callable[[str], str]) -> tuple[str, list[str], list[list[str]], str]:
        """The title, header, rows and note, with ``mark`` applied to each piece of wording."""
        finding, header, rows, note = self.contents
        first, *rest = ([mark(show(cell, self.lang)) for cell in row] for row in (header, *rows))
        doubted = any(isinstance(c, Estimate) and not c.reliable for row in rows for c in row)
        foot = note[self.lang] + UNRELIABLE[self.lang] * doubted
        return mark(finding[self.lang]), first, rest, mark(foot)

    def kinds(self) -> list[str]:
        """How each column is set: as a "number", a "word" or "prose"."""

        def kind(cells: Iterable[Cell]) -> str:
            words = [to_plain(show(c, self.lang)) for c in cells if isinstance(c, Text | str)]
            if any(cell_len(text) > _PROSE for text in words):
                return "prose"
            return "word" if any(text[:1].isalpha() for text in words) else "number"

        return [kind(cells) for _, *cells in self._columns()]

    def _columns(self) -> Iterable[tuple[Cell, ...]]:
        return zip(self.contents.header, *self.contents.rows, strict=True)

    def _raw(self, cell: Cell) -> object:
        if isinstance(cell, Text | str):
            return to_plain(show(cell, self.lang))
        return float(cell.value) if isinstance(cell, Estimate) else cell

    def __repr__(self) -> str:
        return self.markdown()

    _repr_html_ = html
