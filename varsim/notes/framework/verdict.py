"""A check: a prediction held against the exact engine and the sampler, and its verdict."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats
from varsim.common.text import Text
from varsim.statistics.bias import ROUNDING
from varsim.statistics.estimate import Estimate

Verdict = Literal["confirmed", "inconclusive", "refuted"]
Relation = Literal["=", "≠", "<", ">"]
Measured = Estimate | ArrayLike  # plain numbers are exact
Labels = Sequence[str | Text]

# The chance that one interval misses: 10,000 of them keep a whole run's false alarms within 1e-4.
MISS = 1e-8


_WORST_FIRST: tuple[Verdict, ...] = ("refuted", "inconclusive", "confirmed")


def worst(verdicts: Iterable[Verdict | None]) -> Verdict:
    """The least favourable of ``verdicts``: refuted, then inconclusive, then confirmed.

    Parameters
    ----------
    verdicts : iterable of str or None
        None, for numbers that are not judged, is passed over.

    Returns
    -------
    str

    Examples
    --------
    >>> import varsim as vs
    >>> vs.claims.worst(["confirmed", None, "inconclusive"])
    'inconclusive'
    """
    return min(filter(None, verdicts), key=_WORST_FIRST.index, default="confirmed")


@dataclass(frozen=True, eq=False)
class Check:
    """``measured`` stands in ``relation`` to ``predicted``: in every entry, or for ≠ in some.

    ``equal``, ``above`` and their kin make one. The exact value is judged to within rounding, and
    the samples by an interval that misses with chance 1e-8.

    Attributes
    ----------
    what : Text
        A sentence that is true if the check holds.
    measured : Estimate or array_like
        What was found. Plain numbers are exact.
    relation : {"=", "≠", "<", ">"}
    predicted : array_like or None
        What was expected. None holds the samples to the exact value.
    margin : float
        What a sampled interval must lie within, as a share of ``of``.
    of : array_like, optional
        By default each entry's prediction.
    tolerance : float
        For rounding in the exact value: relative above 1, and absolute below.
    at : sequence of str or Text
        Labels along the first axis.
    axes : str
        The names of the other axes, such as "s, a".
    original : Check or None
        For a planted error, the check that it repeats.
    judged : bool
        False for numbers that are only shown.

    Examples
    --------
    >>> import varsim as vs
    >>> check = vs.check("score-mean-zero", quick=True).checks[0]
    >>> check.relation, check.exact_verdict, check.sampled_verdict
    ('=', 'confirmed', 'confirmed')
    """

    what: Text
    measured: Measured
    relation: Relation
    predicted: ArrayLike | None
    margin: float = 0.0
    of: ArrayLike | None = None
    tolerance: float = ROUNDING
    at: Labels = ()
    axes: str = ""
    original: "Check | None" = None
    judged: bool = True

    def planted(
        self,
        error: Text,
        *,
        predicted: ArrayLike | None = None,
        measured: Measured | None = None,
        at: Labels | None = None,
    ) -> "Check":
        """This check, with its margin, on a wrong formula or on a wrong estimator's results.

        Parameters
        ----------
        error : Text
            The false sentence.
        predicted : array_like, optional
            The wrong formula's values.
        measured : Estimate or array_like, optional
            The wrong estimator's results.
        at : sequence of str or Text, optional
            Their labels, if they are not this check's.

        Returns
        -------
        Check
            One that must be refuted.
        """
        right = self.target if self.predicted is None else self.predicted
        return replace(
            self,
            what=error,
            measured=self.measured if measured is None else measured,
            predicted=right if predicted is None else predicted,
            of=right if self.of is None else self.of,
            at=self.at if at is None else at,
            original=self,
        )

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
        return np.maximum(self.margin * self._scale, self.rounding)

    @property
    def exact_verdict(self) -> Verdict | None:
        if self.exact is None:
            return None
        return (
            "confirmed" if self._overall(self.slack(self.exact, self.rounding)) > 0 else "refuted"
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
        if self.relation == "≠" and self.exact_verdict == "confirmed":
            return "inconclusive"  # the difference is real, but less than the margin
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
            return (excess if self.relation == ">" else -excess) - self.rounding
        return allowance - abs(excess) if self.relation == "=" else abs(excess) - allowance

    def _overall(self, slack: Floats) -> float:
        return float(slack.max() if self.relation == "≠" else slack.min())

    @property
    def _scale(self) -> Floats:
        size = np.abs(self.target if self.of is None else np.full(self.target.shape, self.of))
        return np.nan_to_num(size, posinf=0)

    @property
    def rounding(self) -> Floats:
        """How far an exact value may be from the prediction. No sample has a say in it."""
        size = np.nan_to_num(abs(self.target), posinf=0)
        # Entries near 0 come of terms like the others; where all are small, so is their rounding.
        largest = max(size.max(), self._scale.max())
        return self.tolerance * np.maximum(size, np.clip(largest or 1, 1e-3, 1))
