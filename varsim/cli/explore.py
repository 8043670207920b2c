"""``varsim explore``."""

from pathlib import Path

from varsim.cli import options
from varsim.common.output import check_writable, write_files
from varsim.notes.explore.page import explore_html


def explore(*, out: options.Out = Path("figures"), lang: options.Lang = "en") -> None:
    """Write explore.html, one offline page on which sliders move exact results."""
    check_writable(out)
    write_files(out, {"explore.html": explore_html(lang)})
    print(out / "explore.html")
