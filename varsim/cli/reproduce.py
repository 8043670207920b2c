"""``varsim reproduce``."""

from pathlib import Path

from varsim.cli import VERDICT_STATUS, options
from varsim.common.output import check_writable, write_files
from varsim.common.text import Text
from varsim.common.typeset import printable
from varsim.notes.framework.lab import Lab
from varsim.notes.report import verdicts
from varsim.notes.report.assembly import assemble
from varsim.notes.report.data import results_json
from varsim.notes.report.page import index_html

_CORRECTS = Text(" (corrects the notes)", "（更正了讲义）")
_WROTE = Text(
    "Wrote {figures} figures, {tables} tables and results.json. Open {page}",
    "已写入 {figures} 张图、{tables} 张表和 results.json。请打开 {page}",
)


def reproduce(
    *,
    out: options.Out = Path("figures"),
    lang: options.Lang = "en",
    seed: options.Seed = 0,
    quick: options.Quick = False,
    style: options.PageStyle = "paper",
    format: options.Formats = None,
) -> int:
    """Check every claim, and write every figure and table, results.json and index.html."""
    lab, formats = Lab(seed, quick), options.formats(format, quick)
    for folder in (out, out / "tables"):
        check_writable(folder)
    report = assemble(lab, lang, style, formats)
    files = {"results.json": results_json(report), "index.html": index_html(report)}
    for drawn in report.figures.values():
        files |= drawn.files
    for _, written in report.tables.values():
        files |= written
    write_files(out, files)

    width = max(len(each.claim.id) for each in report.claims)
    for each in report.claims:
        remark = _CORRECTS[lang] * bool(each.corrections)
        print(f"{each.claim.id:{width}}  {verdicts.VERDICTS[each.verdict][lang]}{remark}")
    if quick:
        print(verdicts.QUICK[lang])
    counts = {"figures": len(report.figures), "tables": len(report.tables)}
    print(_WROTE.format(**counts, page=printable(str(out / "index.html")))[lang])
    return VERDICT_STATUS[report.verdict]
