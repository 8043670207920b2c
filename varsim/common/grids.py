"""Rows of cells as a table, for a terminal and for a web page or a notebook."""

import html
from collections.abc import Callable, Iterable, Sequence

from varsim.common.typeset import printable

Cells = Sequence[str]


def text_table(header: Cells, rows: Iterable[Cells], align: Cells | None = None) -> str:
    """Aligned columns: by default the first to the left and the rest to the right.

    A cell may have several lines. Pass users' text through ``printable`` first.
    """
    from tabulate import tabulate

    align = align or ["left", *["right"] * (len(header) - 1)]
    return tabulate([header, *rows], tablefmt="plain", disable_numparse=True, colalign=align)


def escape(text: str) -> str:
    """``text`` as HTML that shows it."""
    return html.escape(printable(text))


def html_table(
    header: Cells,
    rows: Iterable[Cells],
    caption: str = "",
    *,
    mark: Callable[[str], str] = escape,
    classes: Cells = (),
) -> str:
    """A table whose first column names its rows. ``mark`` turns each cell's text into HTML."""

    def line(cells: Cells, heading: bool) -> str:
        parts = []
        for i, cell in enumerate(cells):
            scope = ' scope="col"' if heading else "" if i else ' scope="row"'
            tag, kind = "th" if scope else "td", f' class="{classes[i]}"' if classes else ""
            parts.append(f"<{tag}{scope}{kind}>{mark(cell)}</{tag}>")
        return f"<tr>{''.join(parts)}</tr>"

    name = f"<caption>{mark(caption)}</caption>" if caption else ""
    head = f"<thead>{line(header, True)}</thead>" if header else ""
    body = "\n".join(line(row, False) for row in rows)
    return f"<table>{name}{head}<tbody>{body}</tbody></table>"
