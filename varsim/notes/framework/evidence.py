"""Checks: a prediction held against the exact engine and the sampler, and the verdict of each."""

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


def identity(what: Text, exact: ArrayLike, predicted: ArrayLike, **options: Any) -> Check:
    """Two exact computations agree, but for rounding.

    Parameters
    ----------
    what : Text
        A sentence that is true if the check holds.
    exact, predicted : array_like
        Their results.
    **options
        Other fields of ``Check``, such as the labels ``at``.

    Returns
    -------
    Check

    Examples
    --------
    >>> from varsim.claims import identity
    >>> from varsim.common.text import Text
    >>> from varsim.experiments import Estimate
    >>> identity(Text("It is 0.3", "它是 0.3"), 0.1 + 0.2, 0.3).verdict
    'confirmed'
    """
    return Check(what, exact, "=", predicted, **options)


def equal(
    what: Text,
    measured: Estimate,
    predicted: ArrayLike | None = None,
    *,
    margin: float,
    **options: Any,
) -> Check:
    """The exact value is the prediction, and the sampled interval lies within the margin of it.

    Parameters
    ----------
    what : Text
        A sentence that is true if the check holds.
    measured : Estimate
        What was found.
    predicted : array_like, optional
        What was expected; by default the exact value.
    margin : float
        A share of the prediction, or of ``of=``. A quick run widens it; noise never does.
    **options
        Other fields of ``Check``, such as the labels ``at``.

    Returns
    -------
    Check

    Examples
    --------
    >>> from varsim.claims import equal
    >>> from varsim.common.text import Text
    >>> from varsim.experiments import Estimate
    >>> equal(Text("It is 2", "它是 2"), Estimate(2, 0.1), 2, margin=0.01).verdict
    'inconclusive'
    """
    return Check(what, measured, "=", predicted, margin, **options)


def unbiased(
    what: Text, mean: Estimate, gradient: Floats, *, margin: float, **options: Any
) -> Check:
    """``equal`` for a gradient, whose components share one margin.

    Parameters
    ----------
    what : Text
        A sentence that is true if the check holds.
    mean : Estimate
        An estimator's mean, or several along a first axis that ``at=`` labels.
    gradient : ndarray
        What it should be.
    margin : float
        A share of the gradient's length.
    **options
        Other fields of ``Check``, such as the labels ``at``.

    Returns
    -------
    Check

    Examples
    --------
    >>> from varsim.claims import unbiased
    >>> from varsim.common.text import Text
    >>> from varsim.experiments import Estimate
    >>> mean, gradient = Estimate([1, 0.001], 1e-4), [1, 0]
    >>> unbiased(Text("No bias", "无偏"), mean, gradient, margin=0.01).verdict
    'confirmed'
    """
    shared = {"of": np.linalg.norm(gradient), "axes": "s, a" if np.ndim(gradient) == 2 else ""}
    return equal(what, mean, gradient, margin=margin, **shared | options)


def differs(
    what: Text, measured: Measured, other: ArrayLike, *, margin: float = 0.0, **options: Any
) -> Check:
    """Some entry is not ``other``: its sampled interval lies wholly beyond the margin.

    Parameters
    ----------
    what : Text
        A sentence that is true if the check holds.
    measured : Estimate or array_like
        What was found. Plain numbers are exact.
    other : array_like
        What it is said not to be.
    margin : float
        A share of ``other``, or of ``of=``.
    **options
        Other fields of ``Check``, such as the labels ``at``.

    Returns
    -------
    Check

    Examples
    --------
    >>> from varsim.claims import differs
    >>> from varsim.common.text import Text
    >>> from varsim.experiments import Estimate
    >>> differs(Text("It is not 0", "它不是 0"), Estimate(2, 0.1), 0).verdict
    'confirmed'
    """
    return Check(what, measured, "≠", other, margin, **options)


def above(what: Text, measured: Measured, bound: ArrayLike, **options: Any) -> Check:
    """Every entry, with the whole of its interval, exceeds ``bound``.

    Parameters
    ----------
    what : Text
        A sentence that is true if the check holds.
    measured : Estimate or array_like
        What was found. Plain numbers are exact.
    bound : array_like
        One for all entries, or one for each.
    **options
        Other fields of ``Check``, such as the labels ``at``.

    Returns
    -------
    Check

    Examples
    --------
    >>> from varsim.claims import above
    >>> from varsim.common.text import Text
    >>> from varsim.experiments import Estimate
    >>> above(Text("It is positive", "它为正"), Estimate(2, 0.1), 0).verdict
    'confirmed'
    """
    return Check(what, measured, ">", bound, **options)


def below(what: Text, measured: Measured, bound: ArrayLike, **options: Any) -> Check:
    """Every entry, with the whole of its interval, is less than ``bound``.

    Parameters
    ----------
    what : Text
        A sentence that is true if the check holds.
    measured : Estimate or array_like
        What was found. Plain numbers are exact.
    bound : array_like
        One for all entries, or one for each.
    **options
        Other fields of ``Check``, such as the labels ``at``.

    Returns
    -------
    Check

    Examples
    --------
    >>> from varsim.claims import below
    >>> from varsim.common.text import Text
    >>> from varsim.experiments import Estimate
    >>> below(Text("It is negative", "它为负"), Estimate(2, 0.1), 0).verdict
    'refuted'
    """
    return Check(what, measured, "<", bound, **options)


def aside(
    what: Text, measured: Measured, predicted: ArrayLike | None = None, **options: Any
) -> Check:
    """Numbers worth seeing among the checks, which count neither for nor against the claim.

    Parameters
    ----------
    what : Text
        What the numbers are.
    measured : Estimate or array_like
        What was found. Plain numbers are exact.
    predicted : array_like, optional
        Something to set beside it.
    **options
        Other fields of ``Check``, such as the labels ``at``.

    Returns
    -------
    Check

    Examples
    --------
    >>> from varsim.claims import aside
    >>> from varsim.common.text import Text
    >>> from varsim.experiments import Estimate
    >>> print(aside(Text("The ratio", "比值"), Estimate(2, 0.1)).verdict)
    None
    """
    return Check(what, measured, "=", predicted, judged=False, **options)


def cancellation(offset: float, horizon: int) -> float:
    """The tolerance for an exact gradient in which ``offset`` on every reward has to cancel."""
    return ROUNDING + 1e-15 * abs(offset) * horizon**2  # values of size cT, over T steps
