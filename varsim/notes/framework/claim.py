"""What a claim is, how it is judged, and where the claims are found."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from varsim.common.text import Text
from varsim.notes.framework.budget import QUICK_WIDENING
from varsim.notes.framework.evidence import MISS, Check, Verdict, worst
from varsim.notes.framework.lab import Lab
from varsim.notes.framework.parameters import Experiment
from varsim.notes.framework.sections import SECTIONS
from varsim.notes.framework.topics import collect


@dataclass(frozen=True, eq=False)
class Correction:
    """Where the notes overstate: what they say, what holds, and a case to check on paper."""

    notes: Text
    instead: Text
    example: Text
    checks: Sequence[Check]  # the example's numbers


Argument = Iterator[Check | Correction]


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement of the notes. ``argue`` turns its experiments' results into checks."""

    argue: Callable[..., Argument]
    id: str
    experiments: tuple[Experiment, ...]
    section: str  # a key of SECTIONS
    rank: int  # its place within the section
    notes: str  # equation numbers
    title: Text
    statement: Text
    assumptions: Text

    def check(self, lab: Lab | None = None) -> "Outcome":
        lab = lab or Lab()
        found = list(self.argue(*map(lab.run, self.experiments)))
        parameters, factor = lab.parameters(*self.experiments), QUICK_WIDENING if lab.quick else 1
        # The stated margins fit the budget at the default parameters, and may not at others.
        changed = parameters != Lab().parameters(*self.experiments)

        def at_budget(checks: Iterable[object]) -> tuple[Check, ...]:
            return tuple(c.widened(factor, to_fit=changed) for c in checks if isinstance(c, Check))

        checks = at_budget(found)
        return Outcome(
            claim=self,
            parameters=parameters,
            checks=tuple(c for c in checks if not c.original),
            planted=tuple(c for c in checks if c.original),
            corrections=tuple(
                replace(c, checks=at_budget(c.checks)) for c in found if isinstance(c, Correction)
            ),
        )


@dataclass(frozen=True, eq=False)
class Outcome:
    """A claim, judged."""

    claim: Claim
    parameters: dict[str, Any]
    checks: tuple[Check, ...]
    planted: tuple[Check, ...]
    corrections: tuple[Correction, ...]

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
        return MISS * sum(c.target.size for c in self.evidence + self.planted if c.sampled)


def claim(id: str, *experiments: Experiment, **wording: Any) -> Callable[[Any], Claim]:
    """Make a claim of a generator that takes the experiments' results and yields its checks."""
    return partial(Claim, id=id, experiments=experiments, **wording)


@cache
def all_claims() -> dict[str, Claim]:
    """Every claim of every topic, by its id, in the notes' order."""
    found = collect("claims", Claim)
    ordered = sorted(found, key=lambda each: (list(SECTIONS).index(each.section), each.rank))
    return {each.id: each for each in ordered}
