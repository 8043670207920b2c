"""From expected estimates to a verdict, and the fewest problems that bear it out."""

import itertools
from collections.abc import Sequence

import numpy as np

from varsim.auditing.enumeration import Measurement
from varsim.auditing.results import Verdict

SAMPLED_MARGIN = 0.05  # a sample clears a function only if it would show a bias of this share


def judge(measurements: Sequence[Measurement]) -> tuple[Verdict, float | None]:
    """The verdict, and the constant that turns the gradient into the mean, if there is one."""
    if not all(np.isfinite(m.mean).all() for m in measurements):
        return "non-finite", None
    if any(goes_downhill(m) for m in measurements):
        return "reversed", None
    mean = np.concatenate([m.mean for m in measurements])
    truth = np.concatenate([m.catalogue.gradient for m in measurements])
    tolerance = np.concatenate([m.tolerance for m in measurements])
    if (np.abs(mean - truth) <= tolerance).all():
        sampled = [resolution(m) or 0.0 for m in measurements if m.standard_error is not None]
        return (
            ("unbiased", 1.0)
            if max(sampled, default=0) <= SAMPLED_MARGIN
            else ("inconclusive", None)
        )

    # Each component admits an interval of constants, and all of them must share one.
    live = truth != 0
    if (np.abs(mean) > tolerance)[~live].any():
        return "biased", None
    ratio, slack = mean[live] / truth[live], tolerance[live] / np.abs(truth[live])
    low, high = (ratio - slack).max(), (ratio + slack).min()
    if low > high or low <= 0:
        return "biased", None
    return "rescaled", float(np.clip(np.average(ratio, weights=slack**-2), low, high))


def goes_downhill(m: Measurement) -> bool:
    truth = m.catalogue.gradient
    return bool(m.mean @ truth < -(m.tolerance @ np.abs(truth)))


def resolution(m: Measurement) -> float | None:
    """The smallest bias that is sure to show, as a share of the gradient's length."""
    truth = np.linalg.norm(m.catalogue.gradient)
    return (
        float(np.linalg.norm(m.tolerance) / truth) if truth and np.isfinite(m.mean).all() else None
    )


def witnesses(measurements: Sequence[Measurement], verdict: Verdict) -> Sequence[Measurement]:
    """The one or two problems with the fewest batches that earn the verdict by themselves.

    It takes two to show that no one constant fits, and never more: intervals that meet in
    pairs have a point in common.
    """
    candidates = [
        *itertools.combinations(measurements, 1),
        *itertools.combinations(measurements, 2),
    ]
    candidates.sort(key=lambda some: sum(m.picks.size for m in some))
    return next((some for some in candidates if judge(some)[0] == verdict), measurements)
