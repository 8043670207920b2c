"""The options that ``reproduce``, ``figure`` and ``table`` share."""

from pathlib import Path
from typing import Annotated, Any, get_args

from cyclopts import Parameter

from varsim.common import checks
from varsim.common.text import Language
from varsim.plotting.style import Format, Style

Out = Annotated[Path, Parameter(help="The folder to write to.")]
Lang = Annotated[Language, Parameter(help="English or Chinese.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same output.")]
Quick = Annotated[
    bool, Parameter(negative="", help="Fewer samples, so wider intervals; figures as PNG only.")
]
PageStyle = Annotated[Style, Parameter(help="Slides are 16:9, in large type.")]
Formats = Annotated[
    list[str] | None,
    Parameter(negative="", help="Some of png,pdf,svg, with commas; by default png,pdf."),
]


def formats(asked: list[str] | None, quick: bool) -> list[Any]:
    """The figures' file types."""
    names = ",".join(asked or ["png" if quick else "png,pdf"]).lower().split(",")
    return [checks.choice("format", name, get_args(Format)) for name in dict.fromkeys(names)]
