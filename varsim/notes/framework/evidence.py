"""Checks: a prediction held against the exact engine and the sampler, and the verdict of each."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats, divide_or_zero
from varsim.common.text import Text
from varsim.statistics.estimate import Estimate

Verdict = Literal["confirmed", "inconclusive", "refuted"]
Relation = Literal["=", "≠", "<", ">"]
Measured = Estimate | ArrayLike  # plain numbers are exact
Labels = Sequence[str | Text]

# The chance that one interval misses: 10,000 of them keep a whole run's false alarms within 1e-4.
MISS = 1e-8
TOLERANCE = 1e-9  # for rounding in exact values; relative above 1, and absolute below

_WORST_FIRST: tuple[Verdict, ...] = ("refuted", "inconclusive", "confirmed")


def worst(verdicts: Iterable[Verdict | None]) -> Verdict:
    return min(filter(None, verdicts), key=_WORST_FIRST.index, default="confirmed")


@dataclass(frozen=True, eq=False)
class Check:
    """``measured`` stands in ``relation`` to ``predicted``: in every entry, or for ≠ in some."""

    what: Text
    measured: Measured
    relation: Relation
    predicted: ArrayLike | None  # None holds the samples to the exact engine
    margin: float = 0.0  # what a sampled interval must lie within, as a share of `of`
    of: ArrayLike | None = None  # by default each entry's prediction
    tolerance: float = TOLERANCE
    at: Labels = ()  # labels along the first axis
    original: "Check | None" = None  # for a planted error, the check that it repeats
    judged: bool = True

    def planted(
        self, error: Text, *, predicted: ArrayLike | None = None, measured: Measured | None = None
    ) -> "Check":
        """This check, with its margin, on a wrong formula or on a wrong estimator's results."""
        return replace(
            self,
            what=error,
            measured=self.measured if measured is None else measured,
            predicted=self.target if predicted is None else predicted,
            of=self._scale,
            original=self,
        )

    def widened(self, factor: float, *, to_fit: bool) -> "Check":
        """With ``factor`` times the margin, or, up to 50%, with what the samples at hand afford."""
        margin, lead = self.margin * factor, self.original or self
        if to_fit and lead.sampled and lead.relation == "=" and margin > 0:
            afforded = divide_or_zero(2.2 * lead.sampled.half_width(MISS), lead._scale).max()
            margin = max(margin, min(afforded, 0.5))
        return replace(self, margin=margin)

    @property
    def sampled(self) -> Estimate | None:
        return self.measured if isinstance(self.measured, Estimate) else None

    @property
    def exact(self) -> Floats | None:
        return self.sampled.exact if self.sampled else np.asarray(self.measured, float)

    @cached_property
    def target(self) -> Floats:
        """The prediction for each entry."""
        if self.predicted is None and self.exact is None and self.judged:
            raise ValueError(f"{self.what.en!r} has neither a prediction nor an exact value")
        best: Any = self.sampled.best if self.sampled else self.exact
        return np.full(np.shape(best), best if self.predicted is None else self.predicted, float)

    @property
    def is_void(self) -> bool:
        """Whether this is a planted error that is right at these parameters, such as T = 1."""
        return self.original is not None and self.exact_verdict == "confirmed"

    @property
    def allowance(self) -> Floats:
        """The margin in the units of what is measured."""
        return np.maximum(self.margin * self._scale, self._rounding)

    @property
    def exact_verdict(self) -> Verdict | None:
        if self.exact is None:
            return None
        return (
            "confirmed" if self._overall(self.slack(self.exact, self._rounding)) > 0 else "refuted"
        )

    @cached_property
    def sampled_verdict(self) -> Verdict | None:
        """Confirmed or refuted only if it is so wherever in its interval the truth lies."""
        if self.sampled is None:
            return None
        slack = self.slack(self.sampled.value, self.allowance)
        reach = np.where(self.sampled.reliable, self.sampled.half_width(MISS), np.inf)
        if self._overall(slack - reach) > 0:
            return "confirmed"
        return "refuted" if self._overall(slack + reach) < 0 else "inconclusive"

    @property
    def verdict(self) -> Verdict | None:
        """The worse of the two routes' verdicts. A planted error has to be refuted by both."""
        if not self.judged:
            return None
        routes = {self.exact_verdict, self.sampled_verdict} - {None}
        if self.original and len(routes) > 1:
            return "inconclusive"
        return worst(routes)

    @property
    def headroom(self) -> float:
        """By how many standard errors the samples would have to stray to lose the due verdict.

        At 5 or more, the verdict does not depend on the seed.
        """
        if self.sampled is None:
            return math.inf
        centre = self.exact
        if centre is None:
            centre = (
                self.target if self.relation == "=" and not self.original else self.sampled.value
            )
        side = -1 if self.original else 1
        slack = self.slack(centre, self.allowance) - side * self.sampled.half_width(MISS)
        with np.errstate(divide="ignore"):
            return side * self._overall(slack / self.sampled.se)

    def slack(self, x: Floats, allowance: Floats) -> Floats:
        """For each entry, how far ``x`` can move before the relation fails; negative if it has."""
        with np.errstate(invalid="ignore"):
            excess = np.where(x == self.target, 0, x - self.target)  # also where both are infinite
        if self.relation in "<>":
            return (excess if self.relation == ">" else -excess) - self._rounding
        return allowance - abs(excess) if self.relation == "=" else abs(excess) - allowance

    def _overall(self, slack: Floats) -> float:
        return float(slack.max() if self.relation == "≠" else slack.min())

    @property
    def _scale(self) -> Floats:
        return np.abs(self.target if self.of is None else np.full(self.target.shape, self.of))

    @property
    def _rounding(self) -> Floats:
        # Where huge terms cancel, rounding goes with their size, and so does the standard error.
        terms = np.maximum(abs(self.target), 1000 * self.sampled.se if self.sampled else 0)
        return self.tolerance * np.maximum(np.nan_to_num(terms, posinf=0), 1)


def identity(
    what: Text,
    exact: ArrayLike,
    predicted: ArrayLike,
    *,
    tolerance: float = TOLERANCE,
    at: Labels = (),
) -> Check:
    """Two exact computations agree, but for rounding."""
    return Check(what, exact, "=", predicted, tolerance=tolerance, at=at)


def equal(
    what: Text,
    measured: Estimate,
    predicted: ArrayLike | None = None,
    *,
    margin: float,
    **options: Any,
) -> Check:
    """The exact value is the prediction, and the sampled interval lies within the margin of it.

    ``margin`` is a share of the prediction, or of ``of=``. A quick run widens it.
    """
    return Check(what, measured, "=", predicted, margin, **options)


def differs(
    what: Text, measured: Measured, other: ArrayLike, *, margin: float = 0.0, **options: Any
) -> Check:
    """Some entry is not ``other``: its sampled interval lies wholly beyond the margin."""
    return Check(what, measured, "≠", other, margin, **options)


def above(what: Text, measured: Measured, bound: ArrayLike, *, at: Labels = ()) -> Check:
    """Every entry, with the whole of its interval, exceeds ``bound``."""
    return Check(what, measured, ">", bound, at=at)


def below(what: Text, measured: Measured, bound: ArrayLike, *, at: Labels = ()) -> Check:
    """Every entry, with the whole of its interval, is less than ``bound``."""
    return Check(what, measured, "<", bound, at=at)


def aside(
    what: Text, measured: Measured, predicted: ArrayLike | None = None, *, at: Labels = ()
) -> Check:
    """Numbers worth seeing among the checks, which count neither for nor against the claim."""
    return Check(what, measured, "=", predicted, at=at, judged=False)
