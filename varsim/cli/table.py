"""``varsim table NAME``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from varsim.cli import options, parameters
from varsim.common.output import check_writable, write_files
from varsim.experiments.lab import Lab
from varsim.tables import TABLES
from varsim.tables.sheet import Format


def table(
    name: Annotated[str, Parameter(help="A table that 'varsim list' names.")],
    /,
    *,
    format: Annotated[Format, Parameter(help="Print Markdown, LaTeX or CSV.")] = "md",
    out: Annotated[
        Path | None, Parameter(help="Also write all three formats to tables/ in this folder.")
    ] = None,
    lang: options.Lang = "en",
    seed: options.Seed = 0,
    quick: options.Quick = False,
    **settings: parameters.Option,
) -> None:
    """Print one table."""
    chosen = TABLES.find(name)
    lab = Lab(seed, quick, parameters.overrides(settings, chosen.experiments))
    if out is not None:
        check_writable(out / "tables")
    sheet = chosen(*map(lab.run, chosen.experiments), lang=lang)
    if out is not None:
        write_files(out, sheet.files())
    print(sheet.text(format), end="")
