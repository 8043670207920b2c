"""``varsim table NAME``."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from varsim.cli import options, parameters
from varsim.common import checks
from varsim.common.output import check_writable, write_files
from varsim.common.typeset import to_plain
from varsim.notes.framework.lab import Lab
from varsim.plotting.style import Style
from varsim.tables import TABLES


def table(
    name: Annotated[str, Parameter(help="A table that 'varsim list' names.")],
    /,
    *,
    format: Annotated[
        Literal["md", "tex", "csv"], Parameter(help="Print Markdown, LaTeX or CSV.")
    ] = "md",
    out: Annotated[
        Path | None, Parameter(help="Also write all three formats to tables/ in this folder.")
    ] = None,
    lang: options.Lang = "en",
    style: Annotated[
        Style, Parameter(help="With slides, also write the table as a PNG; by default to figures/.")
    ] = "paper",
    seed: options.Seed = 0,
    quick: options.Quick = False,
    **settings: parameters.Option,
) -> None:
    """Print one table."""
    chosen = TABLES[checks.choice("table", name.replace("_", "-"), TABLES)]
    lab = Lab(seed, quick, parameters.overrides(settings, chosen.experiments))
    lab.vet(*chosen.experiments)
    out = out or (Path("figures") if style == "slides" else None)
    if out is not None:
        check_writable(out / "tables")
    sheet = chosen(*map(lab.run, chosen.experiments), lang=lang)
    if out is not None:
        write_files(out, sheet.files(style))
    if format == "md":  # a terminal cannot typeset formulas
        print(sheet.markdown(to_plain) if sys.stdout.isatty() else sheet.markdown(), end="")
    else:
        print(sheet.latex() if format == "tex" else sheet.csv(), end="")
