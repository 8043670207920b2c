"""From expected estimates to a verdict, and the fewest problems that bear it out."""

import itertools
from collections.abc import Sequence

import numpy as np

from varsim.auditing.enumeration import ROUNDING, Expectation
from varsim.auditing.results import Verdict
from varsim.common.arrays import Floats

SOUND, FAULTY = ("unbiased", "rescaled"), ("biased", "reversed")
SAMPLED_MARGIN = 0.05  # a sample clears a function only if it would show a bias of this share


def judge(measurements: Sequence[Expectation]) -> Verdict:
    if not all(np.isfinite(m.mean).all() for m in measurements):
        return "non-finite"
    if any(goes_downhill(m) for m in measurements):
        return "reversed"
    mean, truth, tolerance = _components(measurements)
    if (np.abs(mean - truth) <= tolerance).all():
        sampled = [resolution(m) or 0.0 for m in measurements if m.standard_error is not None]
        return "inconclusive" if max(sampled, default=0.0) > SAMPLED_MARGIN else "unbiased"
    low, _, high = common_factor(measurements)
    return "rescaled" if 0 < low <= high else "biased"


def scale_of(measurements: Sequence[Expectation]) -> float | None:
    """The positive constant that turns the gradient into the mean, if there is one."""
    verdict = judge(measurements)
    return (
        common_factor(measurements)[1] if verdict == "rescaled" else {"unbiased": 1.0}.get(verdict)
    )


def common_factor(measurements: Sequence[Expectation]) -> tuple[float, float, float]:
    """The lowest, best and highest c for which mean = c × truth. With none, lowest > highest."""
    mean, truth, tolerance = _components(measurements)
    live = truth != 0
    if (np.abs(mean) > tolerance)[~live].any():
        return np.inf, 0.0, -np.inf
    if not live.any():
        return 1.0, 1.0, 1.0
    ratio, slack = mean[live] / truth[live], tolerance[live] / np.abs(truth[live])
    low, high = (ratio - slack).max(), (ratio + slack).min()
    best = np.average(ratio, weights=np.square(slack.min() / slack))
    return float(low), float(np.clip(best, low, high)), float(high)


def _components(measurements: Sequence[Expectation]) -> Floats:
    return np.hstack([(m.mean, m.table.gradient, m.tolerance) for m in measurements])


def goes_downhill(m: Expectation) -> bool:
    truth = m.table.gradient
    dust = ROUNDING * m.table.reach / 10  # all that is left where advantages cancel to 0
    return bool(m.mean @ truth < -((m.tolerance + dust) @ np.abs(truth)))


def resolution(m: Expectation) -> float | None:
    """The smallest bias that is sure to show, as a share of the gradient's length."""
    truth = np.linalg.norm(m.table.gradient)
    return (
        float(np.linalg.norm(m.tolerance) / truth) if truth and np.isfinite(m.mean).all() else None
    )


def witnesses(measurements: Sequence[Expectation], verdict: Verdict) -> Sequence[Expectation]:
    """The one or two problems with the fewest batches that earn the verdict by themselves.

    It takes two to show that no one constant fits, and never more: intervals that meet in
    pairs have a point in common.
    """
    candidates = [
        *itertools.combinations(measurements, 1),
        *itertools.combinations(measurements, 2),
    ]
    candidates.sort(key=lambda some: (sum(map(_bulk, some)), -max(map(_plainness, some))))
    return next((some for some in candidates if judge(some) == verdict), measurements)


def _bulk(m: Expectation) -> int:
    return m.picks.size + int(m.table.all.mask.sum())


def _plainness(m: Expectation) -> float:
    """The bias as a share of the gradient, up to 1."""
    bias, truth = (np.abs(x).sum() for x in (m.mean - m.table.gradient, m.table.gradient))
    return round(float(bias / truth), 6) if bias < truth else 1.0
