"""``varsim reproduce``."""

from pathlib import Path

from varsim.cli import VERDICT_STATUS, options
from varsim.common.output import check_writable, write_files
from varsim.common.text import Text
from varsim.notes import report
from varsim.notes.framework.display import VERDICTS
from varsim.notes.framework.lab import Lab
from varsim.notes.report.wording import WORDS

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
    made = report.assemble(lab, lang, style, formats)
    write_files(out, report.all_files(made))

    width = max(len(outcome.claim.id) for outcome in made.outcomes)
    for outcome in made.outcomes:
        print(f"{outcome.claim.id:{width}}  {VERDICTS[outcome.verdict][lang]}")
    if quick:
        print(WORDS["quick"][lang])
    counts = {"figures": len(made.figures), "tables": len(made.tables)}
    print(_WROTE.format(**counts, page=out / "index.html")[lang])
    return VERDICT_STATUS[made.verdict]
