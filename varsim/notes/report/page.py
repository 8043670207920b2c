"""``index.html``: one offline page that walks through the notes. It needs no script."""

import base64
from typing import Any

import jinja2
from markupsafe import Markup

from varsim.common import typeset
from varsim.common.text import Text
from varsim.notes.framework import display
from varsim.notes.framework.claim import Outcome
from varsim.notes.framework.sections import SECTIONS
from varsim.notes.framework.tables.markup import hypertext, mathml
from varsim.notes.report import wording
from varsim.notes.report.assembly import Report
from varsim.notes.report.data import versions
from varsim.plotting.exhibit import Exhibit
from varsim.plotting.style import FONT

MATH_FONT = FONT.with_name("VarsimMath.woff")


def index_html(report: Report) -> bytes:
    lang = report.lang

    def worded(text: Text | str) -> str:
        return text[lang] if isinstance(text, Text) else text

    def typeset_with(text: Text | str, **values: Any) -> Markup:
        return Markup(hypertext(worded(text).format(**values) if values else worded(text)))

    def illustrated(item: Exhibit) -> Outcome | None:
        """The claim that a figure or table goes before: its section's first on the same data."""
        near = (each for each in report.outcomes if each.claim.section == item.section)
        return next(
            (each for each in near if {*each.claim.experiments} & {*item.experiments}), None
        )

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("varsim.notes.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        t=typeset_with,
        plain=lambda text: typeset.to_plain(worded(text)),
        equation=lambda latex: Markup(mathml(latex, "block")),
        number=typeset.number,
        base64=lambda content: base64.b64encode(content).decode(),
    )
    page = templates.get_template("index.html").render(
        report=report,
        lang=lang,
        in_language="" if lang == "en" else f" --lang {lang}",  # for the commands shown
        sections={key: SECTIONS[key] for key in wording.INTRODUCTIONS},
        display=display,
        illustrated=illustrated,
        words=wording.WORDS,
        introductions=wording.INTRODUCTIONS,
        versions=versions(),
        # The reader may have no font for mathematics, or for Chinese.
        fonts={"Varsim Math": MATH_FONT} | ({"Varsim Sans": FONT} if lang == "zh" else {}),
    )
    return page.encode()
