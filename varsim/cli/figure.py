"""``varsim figure NAME``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from varsim.cli import options, parameters
from varsim.common import checks
from varsim.common.output import check_writable, write_files
from varsim.common.typeset import printable
from varsim.figures import FIGURES
from varsim.notes.framework.lab import Lab

_OWN_WORDS = "Your own {}, with formulas between dollar signs; '' for none."


def figure(
    name: Annotated[str, Parameter(help="A figure that 'varsim list' names.")],
    /,
    *,
    out: options.Out = Path("figures"),
    lang: options.Lang = "en",
    style: options.PageStyle = "paper",
    format: options.Formats = None,
    title: Annotated[str | None, Parameter(help=_OWN_WORDS.format("title"))] = None,
    foot: Annotated[str | None, Parameter(help=_OWN_WORDS.format("foot line"))] = None,
    panel: Annotated[int | None, Parameter(help="Draw this panel alone, counting from 0.")] = None,
    colors: Annotated[
        str | None, Parameter(help="Your own colours, with commas, such as 'teal,#c85200'.")
    ] = None,
    seed: options.Seed = 0,
    quick: options.Quick = False,
    **settings: parameters.Option,
) -> None:
    """Draw one figure, and write its data beside it as CSV."""
    chosen = FIGURES[checks.choice("figure", name.replace("_", "-"), FIGURES)]
    formats = options.formats(format, quick)
    cycle = None if colors is None else [colour.strip() for colour in colors.split(",")]
    looks = chosen.options(
        lang=lang, style=style, title=title, foot=foot, panel=panel, colors=cycle
    )
    lab = Lab(seed, quick, parameters.overrides(settings, chosen.experiments))
    lab.vet(*chosen.experiments)
    check_writable(out)
    results = [lab.run(experiment) for experiment in chosen.experiments]
    files = chosen.render(*results, formats=formats, **vars(looks)).files
    write_files(out, files)
    print(*(printable(str(out / name)) for name in files), sep="\n")
