"""What a claim is, how it is judged, and where the claims are found."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from varsim.common import checks
from varsim.common.text import Text
from varsim.notes.framework.budget import QUICK_WIDENING
from varsim.notes.framework.lab import Lab
from varsim.notes.framework.parameters import Experiment
from varsim.notes.framework.sections import IN_THE_NOTES, SECTIONS
from varsim.notes.framework.setup import Setup
from varsim.notes.framework.topics import collect
from varsim.notes.framework.verdict import MISS, Check, Verdict, worst

# Changed parameters can be noisier than the margins allow for. The answer is more samples.
EXTRA_EFFORT = 16


@dataclass(frozen=True, eq=False)
class Correction:
    """A place where the notes overstate.

    Parameters
    ----------
    notes : Text
        What they say.
    instead : Text
        What holds.
    example : Text
        A case that shows it, if possible one to work out on paper.
    checks : sequence of Check
        The example's numbers, which count towards the claim's verdict.

    Examples
    --------
    >>> import varsim as vs
    >>> (correction,) = vs.check("batch-coupling", quick=True).corrections
    >>> correction.notes.en
    'The mean return is an unbiased baseline.'
    """

    notes: Text
    instead: Text
    example: Text
    checks: Sequence[Check]


Argument = Iterator[Setup | Check | Correction]


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement, and how to judge it. ``claim`` makes one, and describes its fields.

    Attributes
    ----------
    argue : callable
        The generator that turns the experiments' results into checks.
    id, experiments, section, rank, title, statement, assumptions, notes, expected, sampled
        As in ``claim``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.claims.all_claims()["optimal-baseline"].place
    '§6, 3.16–3.18'
    """

    argue: Callable[..., Argument]
    id: str
    experiments: tuple[Experiment, ...]
    section: str
    rank: int
    title: Text
    statement: Text
    assumptions: Text
    notes: str = ""
    expected: Text | None = None
    sampled: Text | None = None

    def __post_init__(self) -> None:
        checks.choice(f"section of {self.id}", self.section, SECTIONS)

    @property
    def place(self) -> str:
        """Its section and equations in the notes; empty if it goes beyond them."""
        parts = [f"§{self.section}", self.notes] if self.section in IN_THE_NOTES else []
        return ", ".join(filter(None, parts))

    def check(self, lab: Lab | None = None) -> "Judgement":
        """Judge the claim on the results in ``lab``; by default a full run with seed 0.

        If changed parameters leave it inconclusive, it is judged once more on more samples.
        """
        lab = lab or Lab()
        first = self.judge(list(map(lab.run, self.experiments)), lab)
        if first.verdict != "inconclusive" or not lab.changes(*self.experiments):
            return first
        larger = Lab(lab.seed, lab.quick, lab.overrides, effort=EXTRA_EFFORT)
        return replace(self.judge(list(map(larger.run, self.experiments)), larger), looks=2)

    def judge(self, results: Sequence[Any], lab: Lab) -> "Judgement":
        """Judge the claim on these ``results`` of its experiments, at the parameters of ``lab``."""
        parameters, factor = lab.parameters(*self.experiments), QUICK_WIDENING if lab.quick else 1
        wanted = inspect.getfullargspec(self.argue).kwonlyargs
        found = list(self.argue(*results, **{name: parameters[name] for name in wanted}))

        def at_budget(items: Iterable[object]) -> tuple[Check, ...]:
            return tuple(
                replace(c, margin=c.margin * factor) for c in items if isinstance(c, Check)
            )

        judged = at_budget(found)
        return Judgement(
            claim=self,
            parameters=parameters,
            quick=lab.quick,
            setups=tuple(each for each in found if isinstance(each, Setup)),
            checks=tuple(c for c in judged if not c.original),
            planted=tuple(c for c in judged if c.original),
            corrections=tuple(
                replace(c, checks=at_budget(c.checks)) for c in found if isinstance(c, Correction)
            ),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Judgement:
    """A claim, judged.

    Attributes
    ----------
    claim : Claim
    parameters : dict
        Those of its experiments.
    quick : bool
        Whether the samples were fewer and the margins wider.
    setups : tuple of Setup
        The problems that it was checked on.
    checks : tuple of Check
        Those that must hold, and numbers that are only shown.
    planted : tuple of Check
        Those that must be refuted.
    corrections : tuple of Correction
    looks : int
        2 if the usual samples were inconclusive, and these checks are on more.

    Examples
    --------
    >>> import varsim as vs
    >>> judged = vs.claims.all_claims()["dynamics-cancel"].check()
    >>> judged.verdict, [check.verdict for check in judged.planted]
    ('confirmed', ['refuted'])
    """

    claim: Claim
    parameters: dict[str, Any]
    quick: bool
    setups: tuple[Setup, ...]
    checks: tuple[Check, ...]
    planted: tuple[Check, ...]
    corrections: tuple[Correction, ...]
    looks: int = 1

    @property
    def evidence(self) -> tuple[Check, ...]:
        """Every check that has to hold, the corrections' included."""
        corrected = tuple(c for each in self.corrections for c in each.checks)
        return tuple(c for c in self.checks + corrected if c.judged)

    @property
    def verdict(self) -> Verdict:
        """The worst of the checks'. Checks that let a planted error through confirm nothing."""
        verdicts = [check.verdict for check in self.evidence]
        if any(check.verdict != "refuted" and not check.is_void for check in self.planted):
            verdicts.append("inconclusive")
        return worst(verdicts)

    @property
    def false_alarm_rate(self) -> float:
        """At most the chance that some interval misses. Rates add up over a run."""
        intervals = sum(c.target.size for c in self.evidence + self.planted if c.sampled)
        return MISS * intervals * self.looks


def claim(id: str, *experiments: Experiment, **wording: Any) -> Callable[[Any], Claim]:
    """Make a claim of a generator that yields its problems, checks and corrections.

    The generator takes each experiment's result. Its keyword-only arguments get the experiments'
    parameters of those names.

    Parameters
    ----------
    id : str
        The name that commands know it by.
    *experiments : callable
        The functions that measure.
    **wording
        The keywords below.

    Other Parameters
    ----------------
    section : str
        A key of ``SECTIONS``.
    rank : int
        Its place within the section.
    notes : str, optional
        Its equation numbers in the notes.
    title, statement, assumptions : Text
        What it says, and when.
    expected, sampled : Text, optional
        Where its expected values come from, and what its samples are.

    Returns
    -------
    callable
        A decorator that gives a ``Claim``.

    Examples
    --------
    >>> import varsim as vs
    >>> from varsim.common.text import Text
    >>> says = Text("The dynamics cancel", "环境动态会被消去")
    >>> words = {"title": says, "statement": says, "assumptions": Text("None", "无")}
    >>> @vs.claims.claim("mine", vs.experiments.two_worlds, section="3", rank=2, **words)
    ... def mine(result):
    ...     yield vs.claims.identity(says, result.gradients, result.score_sums)
    >>> mine.check().verdict
    'confirmed'
    """
    return partial(Claim, id=id, experiments=experiments, **wording)


@cache
def all_claims() -> dict[str, Claim]:
    """Every claim of every topic, by its id, in the notes' order.

    Returns
    -------
    dict of str to Claim

    Examples
    --------
    >>> import varsim as vs
    >>> next(iter(vs.claims.all_claims()))
    'score-mean-zero'
    """
    found = collect("claims", Claim)
    ordered = sorted(found, key=lambda each: (list(SECTIONS).index(each.section), each.rank))
    return {each.id: each for each in ordered}
