"""The kinds of check that a claim can make: equal, unbiased, above, and so on."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats
from varsim.common.text import Text
from varsim.notes.framework.verdict import Check, Measured
from varsim.statistics.bias import ROUNDING
from varsim.statistics.estimate import Estimate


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
