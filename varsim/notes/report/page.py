"""``index.html``, one offline page that walks through the notes, and a claim for a notebook."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from varsim.common.grids import html_table
from varsim.common.text import Language, Text
from varsim.notes.framework.claim import Judgement
from varsim.notes.framework.parameters import as_options
from varsim.notes.framework.sections import BEYOND_THE_NOTES, IN_THE_NOTES
from varsim.notes.framework.tables.markup import hypertext
from varsim.notes.framework.webpage import render
from varsim.notes.report import verdicts, wording
from varsim.notes.report.checks import worded
from varsim.notes.report.data import versions
from varsim.notes.report.introductions import INTRODUCTIONS
from varsim.plotting.exhibit import Exhibit

if TYPE_CHECKING:  # it loads every figure, which a single claim does not need
    from varsim.notes.report.assembly import Report


def index_html(report: "Report") -> bytes:
    """The whole page. It holds its pictures and fonts, and needs no script."""
    lab, lang = report.lab, report.lang

    def illustrated(item: Exhibit) -> Judgement | None:
        """The claim that a figure or table goes before: its section's first on the same data."""
        near = (each for each in report.claims if each.claim.section == item.section)
        if item.name == "problem":  # everything after it refers to it
            return next(near)
        return next(
            (each for each in near if {*each.claim.experiments} & {*item.experiments}), None
        )

    def tally(sections: dict[str, Text]) -> Counter[str]:
        return Counter(each.verdict for each in report.claims if each.claim.section in sections)

    filled = {each.claim.section for each in report.claims}
    filled |= {item.section for item in (*report.figures, *report.tables)}
    options = _options(lang, lab.seed, lab.quick)
    # Any other look gets a folder of its own, so that its files replace nobody's.
    look = [str(each) for each in (lang, report.style) if each not in ("en", "paper")]
    look += [f"seed{lab.seed}"] * bool(lab.seed) + ["quick"] * lab.quick
    drawing = f" --style {report.style}" * (report.style != "paper")
    drawing += f" --out figures-{'-'.join(look)}" * bool(look)
    return _render(
        "index.html",
        lang,
        report=report,
        parts={
            name: {key: title for key, title in sections.items() if key in filled}
            for name, sections in (("notes", IN_THE_NOTES), ("beyond", BEYOND_THE_NOTES))
        },
        tally=tally,
        corrections=[(each.claim, one) for each in report.claims for one in each.corrections],
        illustrated=illustrated,
        parameters=lambda item: as_options(lab.parameters(*item.experiments)),
        options=options,
        figure_options=options + drawing,
        introductions=INTRODUCTIONS,
        terms=wording.TERMS,
        versions=versions(),
    )


def claim_html(judged: Judgement, seed: int, lang: Language) -> str:
    """One claim with its evidence open, styled so as to leave the rest of a notebook alone."""
    typed = as_options(judged.parameters)
    options = f" {typed}" * bool(typed) + _options(lang, seed, judged.quick)
    return _render("notebook.html", lang, judged=judged, options=options).decode()


def _options(lang: Language, seed: int, quick: bool) -> str:
    """What a command needs to repeat this run."""
    return f" --lang {lang}" * (lang != "en") + f" --seed {seed}" * bool(seed) + " --quick" * quick


def _render(template: str, lang: Language, **values: Any) -> bytes:
    def table(name: str, header: list[str], rows: list[list[str]], classes: list[str]) -> Markup:
        # On a phone a line may break between outcomes, but not before an outcome's chance.
        rows = [[cell.replace(" (", "\u00a0(") for cell in row] for row in rows]
        return Markup(html_table(header, rows, name, mark=hypertext, classes=classes))

    shared = {"words": wording.WORDS, "verdicts": verdicts, "worded": worded, "table": table}
    return render("varsim.notes.report", template, lang, **shared, **values)
