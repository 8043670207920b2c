"""``varsim check [ID...]``."""

import json as json_module
import sys
from collections import Counter
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text as Styled

from varsim.claims import Check, Outcome, Verdict, all_claims, worst
from varsim.cli import VERDICT_STATUS, options, parameters
from varsim.common import checks
from varsim.common.text import Language, Text
from varsim.common.typeset import number, to_plain
from varsim.notes.framework import display
from varsim.notes.framework.budget import QUICK_WIDENING
from varsim.notes.framework.evidence import MISS
from varsim.notes.framework.lab import Lab

_COLOURS = {"confirmed": "green", "refuted": "red", "inconclusive": "yellow"}


def check(
    *ids: Annotated[str, Parameter(help="Claims to explain; by default, every claim's verdict.")],
    json: Annotated[bool, Parameter(negative="", help="Print every number as JSON.")] = False,
    lang: options.Lang = "en",
    seed: options.Seed = 0,
    quick: Annotated[bool, Parameter(negative="", help="Fewer samples, wider margins.")] = False,
    **settings: parameters.Option,
) -> int:
    """Check claims by closed form, exactly, and by sampling."""
    known = all_claims()
    claims = [known[checks.choice("claim", id, known)] for id in dict.fromkeys(ids or known)]
    experiments = [experiment for claim in claims for experiment in claim.experiments]
    lab, page = Lab(seed, quick, parameters.overrides(settings, experiments)), Page(lang)
    for claim in claims:
        try:
            lab.vet(*claim.experiments)
        except ValueError as error:  # an option reaches many claims, and each has its own limits
            raise ValueError(f"{claim.id}: {error}") from None
    outcomes = []
    for claim in claims:
        outcomes.append(outcome := claim.check(lab))
        if not json:
            if ids and len(outcomes) > 1:
                page.console.print()
                page.console.rule(characters="-")
            (page.explain if ids else page.headline)(outcome)
    if json:
        print(json_module.dumps([display.as_data(each, lang) for each in outcomes], indent=2))
    else:
        page.summarise(outcomes, lab, explained=bool(ids))
    return VERDICT_STATUS[worst(outcome.verdict for outcome in outcomes)]


class Page:
    """Outcomes as text on standard output."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.console = Console(highlight=False)
        self.console.width = min(self.console.width, 110) if self.console.is_terminal else 100

    def headline(self, outcome: Outcome) -> None:
        claim, line = outcome.claim, Table.grid(padding=(0, 1))
        for width in (12, 22, None):
            line.add_column(min_width=width)
        line.add_row(self._verdict(outcome.verdict), Styled(claim.id), self._words(claim.title))
        self._print(line)

    def explain(self, outcome: Outcome) -> None:
        claim = outcome.claim
        place = ", ".join(dict.fromkeys(filter(None, [f"§{claim.section}", claim.notes])))
        self._print(self._words(claim.title, "bold") + self._words(f"  [{claim.id}; {place}]"))
        self._print("")
        self._labelled(Text("Claim: ", "命题："), claim.statement)
        self._labelled(Text("Assumptions: ", "假设："), claim.assumptions)
        if typed := parameters.as_options(outcome.parameters):
            self._labelled(Text("Parameters: ", "参数："), typed)
        for each in outcome.checks:
            self._check(each)
        self._print("")
        self._labelled(Text("Planted errors, ", "故意植入的错误，"), _MUST_REFUTE)
        for each in outcome.planted:
            self._check(each)
        for correction in outcome.corrections:
            self._print("")
            self._labelled(Text("The notes say: ", "讲义的说法："), correction.notes)
            self._labelled(Text("Correction: ", "更正："), correction.instead)
            self._labelled(Text("On paper: ", "纸笔验证："), correction.example)
            for each in correction.checks:
                self._check(each)
        self._print("")
        label = self._words(Text("Verdict: ", "结论："), "bold")
        self._print(label + self._verdict(outcome.verdict))
        if advice := display.advice(outcome):
            self._print(self._words(advice))

    def summarise(self, outcomes: list[Outcome], lab: Lab, *, explained: bool) -> None:
        self._print("")
        if len(outcomes) > 1:
            tally = Counter(outcome.verdict for outcome in outcomes).items()
            counts = (_COUNT.format(n=n, verdict=display.VERDICTS[v]) for v, n in tally)
            self._print(Styled(", ").join(self._words(count, "bold") for count in counts))
        rate = number(sum(outcome.false_alarm_rate for outcome in outcomes), 2)
        notes = [_RATE.format(seed=lab.seed, miss=number(MISS), rate=rate)]
        notes += [_QUICK] * lab.quick + [_REFIT] * bool(lab.overrides) + [_MORE] * (not explained)
        for note in notes:
            self._print(self._words(note, "dim"))

    def _check(self, check: Check) -> None:
        self._print("")
        heading = self._words(check.what)
        if check.is_void:
            heading += self._words(" … ") + self._words(_VOID)
        elif check.verdict:
            heading += self._words(" … ") + self._verdict(check.verdict, wanted=not check.original)
        self._print(heading, indent=2)
        rows = display.rows(check, self.language)
        used = [i for i in range(len(display.HEADINGS)) if any(row[i] for row in rows)]
        table = Table(box=None, header_style="dim", pad_edge=False)
        for i in used:
            title = self._words(display.HEADINGS[i])
            table.add_column(title, justify="right" if i else "left", overflow="fold")
        for row in rows:
            table.add_row(*(self._words(row[i]) for i in used))
        self._print(table, indent=4)

    def _verdict(self, verdict: Verdict, *, wanted: bool = True) -> Styled:
        """In colour; a planted error is not ``wanted``, so its refutation is good news."""
        colour = "green" if verdict == "refuted" and not wanted else _COLOURS[verdict]
        return self._words(display.VERDICTS[verdict], f"bold {colour}")

    def _labelled(self, label: Text, text: Text | str) -> None:
        self._print(self._words(label, "bold") + self._words(text))

    def _words(self, text: Text | str, style: str = "") -> Styled:
        plain = to_plain(text[self.language] if isinstance(text, Text) else text)
        # What the locale lacks is spelt out before the layout, so that columns still line up.
        encoding, errors = self.console.encoding, sys.stdout.errors or "strict"
        return Styled.assemble((plain.encode(encoding, errors).decode(encoding), style))

    def _print(self, shown: RenderableType, indent: int = 0) -> None:
        if isinstance(shown, Styled) and self.language == "zh":  # rich would break only at spaces
            self.console.print(Styled(" " * indent) + shown, soft_wrap=True)
        else:
            self.console.print(Padding.indent(shown, indent) if indent else shown)


_COUNT = Text("{n} {verdict}", "{verdict} {n} 项")
_MUST_REFUTE = Text("which the same checks must refute:", "同样的检验必须把它们推翻：")
_VOID = Text("no error at these parameters", "在这组参数下并不是错误")
_RATE = Text(
    "Seed {seed}. Each interval misses with chance {miss}, so the chance of a false alarm in this "
    "run is at most {rate}.",
    "随机种子 {seed}。每个区间不含真值的概率为 {miss}，因此本次运行出现误判的概率不超过 {rate}。",
)
_QUICK = Text(
    f"A quick run: margins are {QUICK_WIDENING} times as wide as in a full one.",
    f"快速运行：容差是完整运行的 {QUICK_WIDENING} 倍。",
)
_REFIT = Text(
    "Parameters were changed: a margin that the budget of steps cannot meet is widened, up to 50%.",
    "参数已被修改：步数预算达不到的容差会被放宽，至多到 50%。",
)
_MORE = Text("'varsim check ID' explains a claim.", "用 varsim check ID 查看某个命题的详细说明。")
