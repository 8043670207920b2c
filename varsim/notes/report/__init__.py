"""A whole run: every claim checked, every figure and table made, and two files that hold all."""

from varsim.notes.report.assembly import Report, assemble
from varsim.notes.report.data import results_json
from varsim.notes.report.page import index_html

__all__ = ["Report", "all_files", "assemble"]


def all_files(report: Report) -> dict[str, bytes]:
    """What ``varsim reproduce`` writes, by path within its folder."""
    files = {name: content for figure in report.figures for name, content in figure.files.items()}
    for _, sheet in report.tables:
        files |= sheet.files()
    return files | {"results.json": results_json(report), "index.html": index_html(report)}
