"""The exact moments of a score-function estimator, in time linear in the horizon.

The estimate is the sum over t of psi_t A_t, where A_t = delta_t + decay * A_{t+1}. Reveal an
episode a step at a time. The changes in E[estimate | history] are uncorrelated, so the variance is
that of E[estimate | s_0], plus the mean square of each step's change:

    e_t (a_t - E[a_t | s_t])        the earlier scores, e_t = sum over u < t of decay^(t-u) psi_u,
                                    meet the surprise in a_t = E[A_t | z_t]
    + psi_t a_t                     this step's score meets its weight
    + H_{t+1}(s') - H_t(s)          H_t = E[the sum from t on | s_t]

With the whole return, the weight in the second line also has the return so far, G_t, less the
baseline. A sweep back gives a and H, which are quadratics. The past (e_t, G_t) is independent of
the future given s_t, and the change is linear in it, so all that matters of it is its mean and
covariance given s_t. These are quadratics too, and a sweep forward gives them. What is left is the
variance of a sum of products of quadratics in Gaussian noise, which is in `wick`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, divide_or_zero
from varsim.common.errors import Intractable
from varsim.dynamics.closed_loop import ClosedLoop, average, covariance, substitute, widened
from varsim.dynamics.rounding import EPSILON, NEGLIGIBLE, nudged, vouch
from varsim.lqg.wick import mean_of_product, mean_of_three, variance_of_sum

MAX_TABLE = 5 * 10**7  # numbers in H
_BLOCK = 2**15  # numbers in the arrays of the steps that are handled together


class ScoreForm(NamedTuple):
    """The sum over t of psi_t A_t, or with ``whole``, (sum of psi_t)(sum of delta_t - whole)."""

    loop: ClosedLoop
    errors: Floats  # [T, d, d]: delta_t, with any gamma^t, as a quadratic of the step's z
    decay: float
    whole: Floats | None = None  # [p]

    def shaken(self, trial: int) -> "ScoreForm":
        """The form as other roundings of the baseline, or of the return, might have left it."""
        return self if self.whole is None else self._replace(whole=nudged(self.whole, trial, 4))


class _Steps(NamedTuple):
    """Some steps' terms, each ``[steps, p or 1]`` quadratics of the white z, or of the state."""

    score: Floats
    weight: Floats
    surprise: Floats
    later: Floats  # the change in H
    trace: Floats  # E[e | s]
    trace_variance: Floats  # Var[e | s]
    trace_with_return: Floats  # Cov[e, G | s]
    return_variance: Floats  # Var[G | s]


def moments(form: ScoreForm) -> tuple[Floats, Floats]:
    mean, variance, score_squares = _moments(form)
    if form.whole is None or not np.isfinite(variance).all():
        return mean, variance
    # Where the baseline cancels nearly all of the return, their last bits may be what is left.
    floor = float(score_squares @ (8 * EPSILON * form.whole) ** 2)
    bound, zero = floor + 2 * np.sqrt(floor * abs(variance).sum()), min(floor, NEGLIGIBLE)
    return mean, vouch("the variance", variance, bound, lambda i: _moments(form.shaken(i))[1], zero)


def _moments(form: ScoreForm) -> tuple[Floats, Floats, Floats]:
    """The mean, the variance, and with the whole return E[g²] for g = sum of psi_t."""
    (weights, H), known = _sweep_back(form), form.loop.known
    first = substitute(H[0], form.loop.start)
    variance, score_squares = covariance(first, first, 1).ravel(), np.zeros(form.loop.parameters)
    for at in _sweep_forward(form, weights, H):
        products = [(widened(at.trace, form.loop.size), at.surprise), (at.score, at.weight)]
        change = variance_of_sum(products, at.later)
        # What the past adds by straying from its mean given the state.
        change += mean_of_product(covariance(at.surprise, at.surprise, known), at.trace_variance)
        if form.whole is not None:
            shared, own = (covariance(at.score, x, known) for x in (at.surprise, at.score))
            change += 2 * mean_of_product(shared, at.trace_with_return)
            change += mean_of_product(own, at.return_variance)
            score_squares += mean_of_product(at.score, at.score).sum(0)
        variance += change.sum(0)
    return average(first, 1).ravel(), variance, score_squares


def optimal_baseline(form: ScoreForm, *, shared: bool) -> Floats:
    """E[g²R] / E[g²] for g = sum of psi_t, by component or ``shared``, from a form with b = 0.

    E[g²R] is the covariance of the estimate with g, whose change at step t is psi_t.
    """
    top, bottom = np.zeros((2, form.loop.parameters))
    for at in _sweep_forward(form, *_sweep_back(form)):
        change = mean_of_product(covariance(at.score, at.surprise, form.loop.known), at.trace)
        change += mean_of_three(at.score, at.weight, at.score) + mean_of_product(at.later, at.score)
        top += change.sum(0)
        bottom += mean_of_product(at.score, at.score).sum(0)
    baseline = top.sum() / bottom.sum() if shared else divide_or_zero(top, bottom)
    form.loop.require_finite(baseline, "the optimal baseline passes")
    return baseline


def _sweep_back(form: ScoreForm) -> tuple[Floats, Floats]:
    """``a[T, d, d]`` and ``H[T + 1, p, n + 1, n + 1]``."""
    loop, known, T = form.loop, form.loop.known, len(form.errors)
    if (size := T * loop.parameters * known**2) > MAX_TABLE:
        raise Intractable(
            f"exact moments need horizon * parameters * (n + 1)² = {size:,} numbers, "
            f"over the limit of {MAX_TABLE:,}. Use simulate instead"
        )
    weights, H = form.errors.copy(), np.zeros((T + 1, loop.parameters, known, known))
    for t in reversed(range(T)):
        if t + 1 < T:
            weights[t] += form.decay * substitute(average(weights[t + 1], known), loop.step)
        H[t] = covariance(loop.scores, weights[t], known)
        H[t] += average(substitute(H[t + 1], loop.step), known)
    return weights, H


def _sweep_forward(form: ScoreForm, weights: Floats, H: Floats) -> Iterator[_Steps]:
    loop, known, past = form.loop, form.loop.known, _Past(form)
    each = max(_BLOCK // loop.scores.size, 1)
    for first in range(0, len(weights), each):
        steps = slice(first, first + each)
        frames, rotations = (x[steps, None] for x in loop.whitening)
        score, weight = substitute(loop.scores, frames), substitute(weights[steps, None], frames)
        surprise = weight - widened(average(weight, known), loop.size)
        later = substitute(H[1:][steps], loop.step @ frames)
        later[..., :known, :known] -= substitute(H[:-1][steps], frames[..., :known, :known])
        error = substitute(form.errors[steps, None], frames)
        mean, variance, with_return = past.advance(score, error, rotations[:, 0])
        if form.whole is not None:
            weight = np.repeat(weight + widened(mean[:, -1:], loop.size), loop.parameters, 1)
            weight[..., 0, 0] -= form.whole
        traces = mean[:, :-1], variance[:, :-1], with_return[:, :-1]
        yield _Steps(score, weight, surprise, later, *traces, variance[:, -1:])


class _Past:
    """The mean and variance of (e_1, ..., e_p, G) given the state, and their covariance with G."""

    def __init__(self, form: ScoreForm) -> None:
        self._known, self._decay = form.loop.known, form.decay
        self._moments = np.zeros((3, form.loop.parameters + 1, self._known, self._known))

    def advance(self, scores: Floats, errors: Floats, rotations: Floats) -> Floats:
        """Go through some steps, and return ``[3, steps, p + 1]`` quadratics from before each."""
        known, before = self._known, np.empty((len(scores), *self._moments.shape))
        added = substitute(np.concatenate([scores, errors], 1), rotations[:, None])
        for t, rotation in enumerate(rotations):
            before[t] = self._moments
            turned = substitute(self._moments, rotation[:known])
            turned[0] += added[t]
            self._moments = average(turned, known)
            self._moments[0] *= self._decay
            self._moments[1] += covariance(turned[0], turned[0], known)
            self._moments[1] *= self._decay**2
            self._moments[2] += covariance(turned[0], turned[0, -1], known)
        return before.swapaxes(0, 1)
