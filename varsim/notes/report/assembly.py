"""Run each experiment once, and feed its result to its claims, tables and figures."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass
from typing import Any

from varsim.common.progress import progress
from varsim.common.tasks import usable_cores
from varsim.common.text import Language
from varsim.notes.framework.claim import Claim, Judgement, all_claims
from varsim.notes.framework.exhibits import FIGURES, TABLES
from varsim.notes.framework.lab import POLL_SECONDS, Lab
from varsim.notes.framework.second_process import running_apart
from varsim.notes.framework.tables.definition import Table
from varsim.notes.framework.tables.sheet import Sheet
from varsim.notes.framework.verdict import Verdict, worst
from varsim.plotting.definition import Figure, Rendering
from varsim.plotting.style import Format, Style

# Topics whose kernels the others do not use, so that a second process can compile them meanwhile.
_OWN_KERNELS = ("cartpole", "learning", "continuous")


@dataclass(frozen=True)
class Report:
    """Everything that ``reproduce`` makes, in memory."""

    lab: Lab
    lang: Language
    style: Style
    claims: list[Judgement]
    figures: dict[Figure, Rendering]
    tables: dict[Table, tuple[Sheet, dict[str, bytes]]]  # each with its files

    @property
    def verdict(self) -> Verdict:
        return worst(each.verdict for each in self.claims)

    @property
    def false_alarm_rate(self) -> float:
        return sum(each.false_alarm_rate for each in self.claims)


def assemble(lab: Lab, lang: Language, style: Style, formats: Sequence[Format]) -> Report:
    """Make each item as soon as its experiments end, while the others go on sampling.

    PNG is always among the formats, since ``index.html`` shows it.
    """
    formats = list(dict.fromkeys(["png", *formats]))

    def make(item: Any) -> Any:
        if isinstance(item, Claim):
            return item.check(lab)
        results = map(lab.run, item.experiments)
        if isinstance(item, Table):
            sheet = item(*results, lang=lang)
            return sheet, sheet.files(style, formats)
        return item.render(*results, formats=formats, lang=lang, style=style, narrow=True)

    # Figures come first, so that drawing, which takes one core, is over before the sampling is.
    items: list[Any] = [*FIGURES.values(), *TABLES.values(), *all_claims().values()]
    experiments = dict.fromkeys(each for item in items for each in item.experiments)
    apart = [
        each
        for each in experiments
        if each.__module__.split(".")[-2] in _OWN_KERNELS
        and each.__name__ not in lab.runs
        and usable_cores() > 1
    ]
    made: dict[Any, Any] = {}
    with (
        progress("Reproducing", len(items)) as advance,
        running_apart(lab, apart) as there,
        lab.running(each for each in experiments if each not in apart) as here,
    ):
        futures = here | there
        while len(made) < len(items):
            running = {future for future in futures.values() if not future.done()}
            ready = [i for i in items if running.isdisjoint(futures[e] for e in i.experiments)]
            for item in ready:
                if item not in made:
                    made[item] = make(item)
                    advance()
            wait(running, POLL_SECONDS, FIRST_COMPLETED)
    return Report(
        lab=lab,
        lang=lang,
        style=style,
        claims=[made[claim] for claim in all_claims().values()],
        figures={figure: made[figure] for figure in FIGURES.values()},
        tables={table: made[table] for table in TABLES.values()},
    )
