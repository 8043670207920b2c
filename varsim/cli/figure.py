"""``varsim figure NAME``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from varsim.cli import options, parameters
from varsim.common import checks
from varsim.common.output import check_writable, write_files
from varsim.figures import FIGURES
from varsim.notes.framework.lab import Lab


def figure(
    name: Annotated[str, Parameter(help="A figure that 'varsim list' names.")],
    /,
    *,
    out: options.Out = Path("figures"),
    lang: options.Lang = "en",
    style: options.PageStyle = "paper",
    format: options.Formats = None,
    seed: options.Seed = 0,
    quick: options.Quick = False,
    **settings: parameters.Option,
) -> None:
    """Draw one figure, and write its data beside it as CSV."""
    chosen = FIGURES[checks.choice("figure", name.replace("_", "-"), FIGURES)]
    formats = options.formats(format, quick)
    lab = Lab(seed, quick, parameters.overrides(settings, chosen.experiments))
    lab.vet(*chosen.experiments)
    check_writable(out)
    results = [lab.run(experiment) for experiment in chosen.experiments]
    files, _ = chosen.files(*results, formats=formats, lang=lang, style=style)
    write_files(out, files)
    print(*(out / name for name in files), sep="\n")
