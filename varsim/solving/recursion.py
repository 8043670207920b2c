"""The exact mean and variance of a ``Recursion``, each checked for rounding.

``steps`` has the mean, and ``variance`` the variance. Without a horizon it may be infinite.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.errors import Diverges
from varsim.dynamics.chain import Chain
from varsim.dynamics.components import MAX_ENTRIES, require_tractable
from varsim.dynamics.rounding import EPSILON, nudged, shaken, vouch, vouch_sum
from varsim.dynamics.truth import weighted_by_visits
from varsim.estimators.forms import Recursion
from varsim.policies import Scores
from varsim.solving.steps import LinearStep
from varsim.solving.variance import (
    ACTIONS,
    EVERY_EVENT,
    NOISE,
    TRANSITIONS,
    Parts,
    Variance,
    has_many_arms,
)

_ROUNDED = "carry", "gain", "trace", "td", "ratio", "critic", "bootstrap", "offset", "reward_shift"


def moments(form: Recursion, scores: Scores) -> tuple[Floats, Floats]:
    """The mean and the variance of one draw."""
    mean, parts = solve(form, scores, partial(_parts, [EVERY_EVENT]))
    return mean, parts.sum(0)


def variance_by_source(form: Recursion, scores: Scores) -> Floats:
    """``[4, *estimate]``: the variance from the start, actions, transitions and noise."""
    chain = form.chain
    occurs = True, bool((np.diff(chain.pair) == 0).any()), bool(chain.reward_std.any())
    events = [event for event, so in zip((ACTIONS, TRANSITIONS, NOISE), occurs, strict=True) if so]
    _, found = solve(form, scores, partial(_parts, events if events[1:] else [EVERY_EVENT]))
    parts = np.zeros((4, *found.shape[1:]))
    parts[[True, *occurs]] = found
    return parts


@np.errstate(over="ignore", invalid="ignore")
def solve(
    form: Recursion, scores: Scores, parts_of: Callable[[LinearStep], Parts]
) -> tuple[Floats, Floats]:
    """The mean, and the parts of the variance that ``parts_of`` computes."""
    form.chain.limit_tables(MAX_ENTRIES, "exact moments; use simulate")
    step = LinearStep(form, scores)
    if form.estimand == "gradient" and not has_many_arms(step):
        require_tractable(form.chain, scores)

    def on(chain: Chain, step: LinearStep = step) -> LinearStep:
        return step if chain is step.chain else LinearStep(replace(step.form, chain=chain), scores)

    def again(trial: int) -> LinearStep:
        return LinearStep(_shaken(form, trial), scores)

    baseline = float(np.max(np.abs(0.0 if form.whole is None else form.whole)))
    try:
        mean, (terms, largest) = _mean(step), step.magnitudes(baseline)
    except Diverges:
        raise Diverges(
            "horizon is None, and the estimator's mean is a sum over steps that does not converge, "
            "as when episodes never end and gamma^t is left out; give a horizon"
        ) from None
    norms = 1.0 if form.estimand == "J" else scores.squared_norms.take(form.chain.pair)
    top = largest * np.sqrt(np.max(norms))
    mean = vouch_sum("the estimator's mean", mean, terms, top, lambda trial: _mean(again(trial)))

    sizes: list[float] = []

    def variances(step: LinearStep) -> Floats:
        def on_chain(chain: Chain) -> Floats:
            own = on(chain, step)
            parts = parts_of(own)
            if not np.isfinite(parts.variances).all():
                raise ValueError("the estimate's second moment is past the range of float64")
            sizes[:] = sizes or (parts.squares, _mean_square(own, largest**2 * norms, mean))
            return parts.variances

        return np.maximum(step.chain.despite_divergence(on_chain, mean**2), 0)

    parts, (squares, scale) = variances(step), sizes
    error = 8 * EPSILON * np.sqrt(scale)  # of the standard deviation
    bound = error * (error + 2 * np.sqrt(parts[np.isfinite(parts)].sum())) + 8 * EPSILON * squares
    return mean, vouch("the variance", parts, bound, scale, lambda trial: variances(again(trial)))


def _mean(step: LinearStep) -> Floats:
    return _at_baseline(step, step.mean)


def _parts(events: list[int], step: LinearStep) -> Parts:
    variance, squares = Variance(step, events), []

    def at(baseline: float) -> Floats:
        parts = variance.parts(step.returns.first(baseline))
        squares.append(parts.squares)
        return parts.variances

    return Parts(_at_baseline(step, at), max(squares))


def _at_baseline(step: LinearStep, moment: Callable[[float], Floats]) -> Floats:
    """A moment is quadratic in a whole return's baseline, so three serve for every component's."""
    chain, baseline = step.chain, step.form.whole
    if baseline is None or step.form.estimand == "J":
        return moment(0.0)
    if np.ndim(baseline) == 0:
        return moment(float(baseline))
    visits = chain.forward(chain.gamma if chain.endless else 1.0)[: chain.rows, :-1].any(0)
    moved = step.scores.sum_squares(visits[:, None] * chain.by_pair(chain.probability)) > 0
    used = np.asarray(baseline)[moved] if moved.any() else np.zeros(1)
    low, high = used.min(), used.max()
    if not low < (middle := (low + high) / 2) < high:
        return moment(low)
    b, (first, second, third) = np.clip(baseline, low, high), map(moment, (low, middle, high))
    left, right = (second - first) / (middle - low), (third - second) / (high - middle)
    return second + (b - middle) * (left + (right - left) * ((b - low) / (high - low)))


def _mean_square(step: LinearStep, sizes: Floats | float, mean: Floats) -> float:
    """The sum of the squares of the terms that changes are taken between, at their largest."""
    chain, gain = step.chain, step.on.gain if step.causal else 1.0
    factor = step.ratio * (1.0 if step.form.whole is not None else step.carry)
    terms = (step.ratio * gain) ** 2 * sizes + np.sum(mean**2)
    return float(weighted_by_visits(chain, factor**2, lambda _: np.atleast_2d(terms)).sum())


def _shaken(form: Recursion, trial: int) -> Recursion:
    """Tables, unlike rewards and plain factors, have usually been rounded on their way here."""
    tables = {name: x for name in _ROUNDED if np.ndim(x := getattr(form, name))}
    if form.whole is not None:
        tables["whole"] = form.whole
    moved = {name: nudged(x, trial) for name, x in tables.items()}
    return replace(form, chain=shaken(form.chain, trial), **moved)  # type: ignore[arg-type]
