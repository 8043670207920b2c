"""Judged claims as text for a terminal."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text as Styled

from varsim.common.grids import text_table
from varsim.common.text import Language, Text
from varsim.common.typeset import number, to_plain
from varsim.notes.framework.claim import Judgement
from varsim.notes.framework.parameters import as_options
from varsim.notes.framework.setup import Setup
from varsim.notes.framework.verdict import Check, Verdict
from varsim.notes.report import verdicts
from varsim.notes.report.checks import worded
from varsim.notes.report.verdicts import LABELS

_COLOURS = {
    "green": ("confirmed", "holds"),
    "red": ("refuted", "fails"),
    "yellow": ("inconclusive", "undecided", "missed"),
    "cyan": ("differs", "caught"),  # as claimed, but what the row shows is an error
}
_STYLES = {word: f"bold {colour}" for colour, words in _COLOURS.items() for word in words}
_COLON = Text(": ", "：")
_RATE = Text(
    "Seed {seed}. The chance of a false alarm in this run is at most {rate}.",
    "随机种子为 {seed}。本次运行出现误判的概率不超过 {rate}。",
)
_MORE = Text("'varsim check ID' explains a claim.", "用 varsim check ID 查看某条命题的详细说明。")


class Narrator:
    """Prints to ``console`` in one language."""

    def __init__(self, console: Console, language: Language) -> None:
        self.console, self.language = console, language

    def headline(self, judged: Judgement) -> None:
        """The verdict, the id and the title, on one line."""
        claim, line = judged.claim, Table.grid(padding=(0, 1))
        for width in (12, 22, None):
            line.add_column(min_width=width)
        line.add_row(self._verdict(judged.verdict), Styled(claim.id), self._words(claim.title))
        self._print(line)

    def explain(self, judged: Judgement) -> None:
        """The statement, its problems, every check, any correction, and the verdict."""
        claim = judged.claim
        place = "; ".join(filter(None, [claim.id, claim.place]))
        self._print(self._words(claim.title, "bold") + self._words(f"  [{place}]"))
        self._labelled(LABELS["claim"], claim.statement, gap=True)
        self._labelled(LABELS["assumptions"], claim.assumptions)
        if typed := as_options(judged.parameters):
            self._labelled(LABELS["parameters"], typed)
        for setup in judged.setups:
            self._setup(setup)
        for i, (label, text) in enumerate(verdicts.method(judged).items()):
            self._labelled(label, text, gap=not i)
        self._checks(judged.checks)
        self._labelled(LABELS["planted"], verdicts.PLANTED, gap=True)
        self._checks(judged.planted)
        for correction in judged.corrections:
            self._labelled(LABELS["says"], correction.notes, gap=True)
            self._labelled(LABELS["instead"], correction.instead)
            self._labelled(LABELS["example"], correction.example)
            self._checks(correction.checks)
        self._labelled(LABELS["verdict"], self._verdict(judged.verdict), gap=True)
        self._print(self._words(verdicts.conclusion(judged)))

    def summarise(self, everything: Sequence[Judgement], seed: int, *, explained: bool) -> None:
        """The count of each verdict, and how to read them."""
        self.console.print()
        if len(everything) > 1:
            tally = Counter(each.verdict for each in everything).items()
            counts = (verdicts.COUNT.format(n=n, verdict=verdicts.VERDICTS[v]) for v, n in tally)
            self._print(Styled(", ").join(self._words(count, "bold") for count in counts))
        rate = number(sum(each.false_alarm_rate for each in everything), 2)
        notes = [verdicts.LEGEND if explained else _MORE, _RATE.format(seed=seed, rate=rate)]
        for note in notes + [verdicts.QUICK] * everything[0].quick:
            self._print(self._words(note, "dim"))

    def _setup(self, setup: Setup) -> None:
        self._labelled(LABELS["problem"], setup.label, gap=True)
        if setup.mdp is not None:
            self._print(self._words(setup.rules(self.language)), indent=2)
            header, *rows = setup.table(self.language)
            self._table(header, rows, "left")

    def _checks(self, checks: Sequence[Check]) -> None:
        for check in (worded(each, self.language) for each in checks):
            self.console.print()
            self._print(self._words(check.what), indent=2)
            self._table(check.header, check.rows, "right")
            if check.entry:
                self._print(self._words(check.entry, "dim"), indent=4)
            reasons = _COLON[self.language] + check.reasons if check.reasons else ""
            label = self._words(check.label, _STYLES.get(check.status, "dim"))
            self._print(label + self._words(reasons), indent=4)

    def _table(self, header: list[str], rows: list[list[str]], align: str) -> None:
        first, *rest = ([self._words(cell).plain for cell in row] for row in (header, *rows))
        lines = text_table(first, rest, ["left", *[align] * (len(header) - 1)]).split("\n")
        for i, line in enumerate(lines):
            self.console.print(Styled(f"    {line}", "" if i else "dim"), soft_wrap=True)

    def _verdict(self, verdict: Verdict) -> Styled:
        return self._words(verdicts.VERDICTS[verdict], _STYLES[verdict])

    def _labelled(self, label: Text, text: Styled | Text | str, *, gap: bool = False) -> None:
        if gap:
            self.console.print()
        body = text if isinstance(text, Styled) else self._words(text)
        self._print(self._words(label, "bold") + self._words(_COLON) + body)

    def _words(self, text: Text | str, style: str = "") -> Styled:
        plain = to_plain(text[self.language] if isinstance(text, Text) else text)
        # What the locale lacks is escaped before the layout, so that columns still line up.
        encoding = self.console.encoding
        return Styled.assemble((plain.encode(encoding, "backslashreplace").decode(encoding), style))

    def _print(self, shown: RenderableType, indent: int = 0) -> None:
        if isinstance(shown, Styled) and self.language == "zh":  # rich would break only at spaces
            self.console.print(Styled(" " * indent) + shown, soft_wrap=True)
        else:
            self.console.print(Padding(shown, (0, 0, 0, indent), expand=False) if indent else shown)
