"""The ``--plot`` option of ``compare`` and ``audit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from varsim.common import checks
from varsim.common.output import check_writable, write_files

if TYPE_CHECKING:
    from varsim.plotting.definition import Figure


def check_plot(path: Path) -> None:
    """Refuse, before the work starts, a file that could not be written."""
    checks.choice("file type for --plot", _format(path), ("png", "pdf", "svg"))
    check_writable(path.parent)


def write_plot(path: Path, figure: "Figure", result: Any) -> None:
    files = figure.render(result, formats=[_format(path)]).files
    write_files(path.parent, {path.name: files[f"{figure.name}.{_format(path)}"]})


def _format(path: Path) -> Any:
    return path.suffix[1:].lower()
