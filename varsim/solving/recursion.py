"""The exact mean and variance of a ``Recursion``, each checked for rounding.

``steps`` has the mean, and ``variance`` the variance. Without a horizon it may be infinite.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.errors import Diverges
from varsim.dynamics.chain import Chain
from varsim.dynamics.components import MAX_ENTRIES, require_tractable
from varsim.dynamics.rounding import (
    ACCURACY,
    EPSILON,
    NEGLIGIBLE,
    crowded,
    lost,
    nudged,
    shaken,
    vouch,
    vouch_sum,
)
from varsim.estimators.forms import Recursion
from varsim.policies import Scores
from varsim.solving.steps import LinearStep
from varsim.solving.variance import ACTIONS, EVERY_EVENT, NOISE, TRANSITIONS, Parts, Variance

_RETRIES = 16
_LONGEST_WEIGHTED = 1e8  # steps without a horizon, over which ratios' rounding stays small
_FACTORS = "carry", "gain", "trace", "td", "ratio"
_VALUES = "critic", "bootstrap", "offset", "reward_shift", "whole"  # may be equal only by rounding


def moments(form: Recursion, scores: Scores) -> tuple[Floats, Floats]:
    """The mean and the variance of one draw."""
    mean, parts = solve(form, scores, partial(_parts, [EVERY_EVENT]))
    return mean, parts.sum(0)


def moments_by_source(form: Recursion, scores: Scores) -> tuple[Floats, Floats]:
    """The mean, and ``[4, ...]``: the variance from the start, actions, transitions and noise."""
    chain = form.chain
    occurs = True, bool((np.diff(chain.pair) == 0).any()), bool(chain.reward_std.any())
    events = [event for event, so in zip((ACTIONS, TRANSITIONS, NOISE), occurs, strict=True) if so]
    mean, found = solve(form, scores, partial(_parts, events if events[1:] else [EVERY_EVENT]))
    parts = np.zeros((4, *found.shape[1:]))
    parts[[True, *occurs]] = found
    return mean, parts


@np.errstate(over="ignore", invalid="ignore")
def solve(
    form: Recursion, scores: Scores, parts_of: Callable[[LinearStep], Parts]
) -> tuple[Floats, Floats]:
    """The mean, and the parts of the variance that ``parts_of`` computes."""
    form.chain.limit_tables(MAX_ENTRIES, "exact moments; use simulate")
    if form.estimand == "gradient":
        require_tractable(form.chain, scores)
    step = LinearStep(form, scores)
    mean = _mean(step)
    try:
        terms, largest = step.magnitudes()
    except Diverges:  # the terms without end are all 0
        terms, largest = _on(step, replace(form.chain, damping=1.0)).magnitudes()
    # By branch: the size that a score times a weight can have.
    sizes = largest * np.sqrt(
        1.0 if form.estimand == "J" else scores.squared_norms.take(form.chain.pair)
    )
    repeat = partial(_repeated, step, _mean, 1)
    mean = vouch_sum("the estimator's mean", form.chain, mean, terms, np.max(sizes), repeat)
    return mean, _checked_variances(step, parts_of, mean, sizes)


def _checked_variances(
    step: LinearStep, parts_of: Callable[[LinearStep], Parts], mean: Floats, sizes: Floats
) -> Floats:
    chain, floor = step.chain, mean**2 + (1e-8 * np.max(sizes)) ** 2
    magnitudes: list[float] = []  # from the first time that the sums converge

    def variances(step: LinearStep) -> Floats:
        def on(chain: Chain) -> Floats:
            parts = parts_of(own := _on(step, chain))
            if not np.isfinite(parts.variances).all():
                raise ValueError("the estimate's second moment is past the range of float64")
            if not magnitudes:
                magnitudes.extend([parts.squares, *_magnitudes(own, sizes, mean)])
            return parts.variances

        return np.maximum(step.chain.despite_divergence(on, floor), 0)

    # Changes are rounded before they are squared; squares may cancel; each step rounds a factor.
    parts, (squares, scale, length) = variances(step), magnitudes
    long = chain.horizon is None and length > _LONGEST_WEIGHTED
    if long and np.ptp((step.ratio * step.carry)[chain.counted]):
        raise lost("the variance", f"ratios are multiplied over {length:.0e} steps")
    total, error = parts[np.isfinite(parts)].sum(), 8 * EPSILON * np.sqrt(scale)
    bound = error * (error + 2 * np.sqrt(total)) + 8 * EPSILON * (squares + length * total)
    if bound <= ACCURACY / 10 * total:
        return parts
    slack = 0.0 if crowded(chain) else np.sqrt(total) * min(error, NEGLIGIBLE / 100)
    negligible = max(NEGLIGIBLE, 0 if chain.reward_std.any() else NEGLIGIBLE**2 * np.sum(mean**2))
    zero = min(bound + 64 * error**2, negligible)
    return vouch("the variance", parts, bound, partial(_repeated, step, variances, 2), zero, slack)


def _on(step: LinearStep, chain: Chain) -> LinearStep:
    return step if chain is step.chain else LinearStep(replace(step.form, chain=chain), step.scores)


def _mean(step: LinearStep) -> Floats:
    baselines = _baselines(step)

    def on(chain: Chain) -> Floats:
        mean = _interpolated(step, baselines, list(map(_on(step, chain).mean, baselines)))
        return np.where(np.isinf(mean), np.nan, mean)  # an overflow, which is another matter

    mean = step.chain.despite_divergence(on, 1e-3 * abs(step.chain.reward).max())
    if np.isinf(mean).any():
        raise Diverges(
            "horizon is None, and the estimator's mean is a sum over steps that does not converge, "
            "as when episodes never end and gamma^t is left out; give a horizon"
        )
    return mean


def _parts(events: list[int], step: LinearStep) -> Parts:
    variance, baselines = Variance(step, events), _baselines(step)
    found, squares = variance.parts(*map(step.returns.first, baselines))
    parts = _interpolated(step, baselines, list(found))
    if len(baselines) > 1:
        # Near a parabola's bottom, interpolation cancels. The worst components get their own.
        whole, errors = np.asarray(step.form.whole), 8 * EPSILON * abs(found).sum(1).max(0)
        for _ in range(_RETRIES):
            if not errors.sum() > ACCURACY / 100 * abs(parts).sum():
                break
            own = np.unique(whole.ravel()[np.argsort(errors, axis=None)[-3:]])
            for b, each in zip(own, variance.parts(*map(step.returns.first, own))[0], strict=True):
                parts[:, whole == b], errors[whole == b] = each[:, whole == b], 0
    return Parts(parts, squares)


def _baselines(step: LinearStep) -> list[float]:
    """A moment is quadratic in a whole return's baseline, so three serve for every component's."""
    chain, baseline = step.chain, step.form.whole
    if baseline is None or step.form.estimand == "J":
        return [0.0]
    if np.ndim(baseline) == 0:
        return [float(baseline)]
    visits = chain.forward(chain.gamma if chain.endless else 1.0)[: chain.rows, :-1].sum(0) > 0
    moved = step.scores.sum_squares(visits[:, None] * chain.by_pair(chain.probability)) > 0
    used = np.asarray(baseline)[moved] if moved.any() else np.zeros(1)
    low, high = used.min(), used.max()
    return [low, middle, high] if low < (middle := (low + high) / 2) < high else [low]


def _interpolated(step: LinearStep, baselines: list[float], moments: list[Floats]) -> Floats:
    if len(baselines) == 1:
        return moments[0]
    (low, middle, high), (first, second, third) = baselines, moments
    b = np.clip(np.asarray(step.form.whole), low, high)
    left, right = (second - first) / (middle - low), (third - second) / (high - middle)
    return second + (b - middle) * (left + (right - left) * ((b - low) / (high - low)))


def _magnitudes(step: LinearStep, sizes: Floats, mean: Floats) -> tuple[float, float]:
    """The sum of the squares of the terms that changes are taken between, and of their weights."""
    chain, gain = step.chain, step.on.gain if step.causal else 1.0
    factor = step.ratio * (1.0 if step.weighted or step.form.whole is not None else step.carry)
    weights = chain.forward(factor**2)[: chain.rows].sum(0).take(chain.state) * chain.probability
    return np.sum(weights * ((step.ratio * gain * sizes) ** 2 + np.sum(mean**2))), weights.sum()


def _repeated(
    step: LinearStep, moment: Callable[[LinearStep], Floats], power: int, trial: int
) -> Floats:
    """A ``moment`` of the form as other roundings might have left it.

    Tables and baselines, unlike rewards, have usually been rounded on their way here. The draws
    are scaled too, which changes the rounding even of a small weight that is added to a large sum.
    """
    form = step.form
    moved: dict[str, Any] = {
        name: nudged(x, trial, ties=name in _FACTORS)
        for name in _FACTORS + _VALUES
        if (x := getattr(form, name)) is not None and (np.ndim(x) or name in _VALUES)
    }
    scale = 1.0
    if form.whole is None and form.estimand == "gradient":
        scale = 1.1 + trial / 7
        moved["gain"] = scale * moved.get("gain", form.gain)
        if form.offset is not None:
            moved["offset"] *= scale
    other = replace(form, chain=shaken(form.chain, trial), **moved)
    return moment(LinearStep(other, step.scores)) / scale**power
