"""Run each experiment once, and feed its result to its claims, tables and figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from varsim.common.progress import progress
from varsim.common.text import Language, Text
from varsim.notes.framework.claim import Outcome, all_claims
from varsim.notes.framework.evidence import Verdict, worst
from varsim.notes.framework.exhibits import FIGURES, TABLES
from varsim.notes.framework.lab import Lab
from varsim.notes.framework.tables.definition import Table
from varsim.notes.framework.tables.sheet import Sheet
from varsim.plotting.definition import Figure
from varsim.plotting.style import Format, Style


class Drawn(NamedTuple):
    figure: Figure
    files: dict[str, bytes]
    finding: Text


@dataclass(frozen=True)
class Report:
    lab: Lab
    lang: Language
    outcomes: list[Outcome]
    figures: list[Drawn]
    tables: list[tuple[Table, Sheet]]

    @property
    def verdict(self) -> Verdict:
        return worst(outcome.verdict for outcome in self.outcomes)

    @property
    def tally(self) -> Counter[Verdict]:
        return Counter(outcome.verdict for outcome in self.outcomes)

    @property
    def false_alarm_rate(self) -> float:
        return sum(outcome.false_alarm_rate for outcome in self.outcomes)


def assemble(lab: Lab, lang: Language, style: Style, formats: Sequence[Format]) -> Report:
    """Everything in memory. PNG is always among the formats, since ``index.html`` shows it."""
    formats = list(dict.fromkeys(["png", *formats]))
    claims = all_claims().values()
    outcomes, figures, tables = [], [], []
    with progress("Reproducing", len(claims) + len(FIGURES) + len(TABLES)) as advance:
        for claim in claims:
            outcomes.append(claim.check(lab))
            advance()
        for figure in FIGURES.values():
            results = map(lab.run, figure.experiments)
            drawn = figure.files(*results, formats=formats, lang=lang, style=style)
            figures.append(Drawn(figure, *drawn))
            advance()
        for table in TABLES.values():
            tables.append((table, table(*map(lab.run, table.experiments), lang=lang)))
            advance()
    return Report(lab, lang, outcomes, figures, tables)
