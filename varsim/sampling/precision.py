"""Whether a run may compute in float32, which puts twice as many numbers in a register.

Sums over draws are in float64 in either case. Two things can make float32's rounding show: it
grows over the steps of a draw, and it is relative to the numbers that are added, which may be far
larger than the spread of the result. The tables bound both.
"""

import math

import numpy as np

from varsim.kernels.recursion import CAUSAL, VALUE
from varsim.sampling.request import SamplingRequest

TOLERANCE = 0.1  # the most that rounding may come to, in standard errors
_HALF_ULP = 2.0**-25  # of a float32, relative to it, on average at most
_WORTHWHILE = 2**24  # steps; a shorter run saves less than loading a second kernel costs
_SMALL, _LARGE = 1e-5, 1e15  # three small factors, or one large, can be squared in float32
_MOST_CANCELLED = 1000  # the largest term over the spread; its square must leave some digits
_MIXED = 8  # steps, after which a sum of rewards without noise takes many values


def choose_precision(request: SamplingRequest) -> type[np.floating]:
    """float32 if it pays, and its rounding is far below the standard errors; or else float64."""
    worthwhile = request.n * request.members * request.length >= _WORTHWHILE
    safe = worthwhile and relative_rounding(request) * math.sqrt(request.n) <= TOLERANCE
    return np.float32 if safe else np.float64


def relative_rounding(request: SamplingRequest) -> float:
    """How far float32 can move a draw, as a share of its spread; inf where that is not known."""
    c, walker, on = request.constants, request.walker, request.branches
    if not c.plain or c.kind == VALUE or len(request.baselines[1]):
        return math.inf
    if c.kind == CAUSAL and (c.offset or c.td or not _SMALL < abs(c.gain) < 1 / _SMALL):
        return math.inf
    decay = abs(c.gamma * c.trace)
    if max(decay, abs(c.carry)) > 1 or abs(c.carry) ** (c.horizon - 1) < _SMALL:
        return math.inf

    chain, shift = walker.chain, request.form.reward_shift
    terms = chain.reward, chain.reward_std, on.critic, on.bootstrap, c.baseline, shift
    largest = sum(float(np.max(np.abs(x))) for x in terms if x is not None)
    spread, steps = _least_spread(request), request.members * request.length
    if spread < max(_SMALL, largest / _MOST_CANCELLED) or largest * steps**2 > _LARGE:
        return math.inf
    if not _scores_are_in_range(request):
        return math.inf
    # Noise makes the errors of a sum independent. A rounded factor errs alike at every step.
    growth = math.sqrt(steps) if walker.noise.all() else steps
    growth += request.length * (decay not in (0, 1) or c.carry != 1)
    return _HALF_ULP * (growth + 4 * largest / spread)


def _least_spread(request: SamplingRequest) -> float:
    """A lower bound on the standard deviation of any step's weight, before its discount."""
    c, walker, chain = request.constants, request.walker, request.form.chain
    if request.kind != CAUSAL and (c.trace != 1 or c.td):
        return 0.0
    if request.grouping.dof and (len(request.grouping.gains) < 4 or not walker.noise.all()):
        return 0.0  # a group's returns may be close, or tied, and are divided by their spread
    if walker.noise.all():
        return float(walker.noise.min())
    # Without noise, nothing can cancel the last step's surprise. But a state that only the last
    # steps can reach may have estimates of two values, whose variance has almost no error.
    if walker.can_end or chain.horizon is None or chain.horizon < _MIXED or not chain.start.all():
        return 0.0
    last = request.branches.td_errors(slice(chain.horizon - 1, chain.horizon))[0]
    surprise = last - chain.by_state(chain.probability * last)[chain.state]
    variance = chain.by_state(chain.probability * surprise**2).min()
    return math.sqrt(variance) * float(abs(c.gamma * c.trace) ** (chain.horizon - 1))


def _scores_are_in_range(request: SamplingRequest) -> bool:
    scores = request.scores
    if scores.features is None:
        return not ((scores.pi > 0) & (scores.pi < _SMALL)).any()
    sizes = np.sqrt(scores.pi.ravel() @ scores.table**2 / len(scores.pi))
    return bool(
        sizes.min() > _SMALL
        and np.abs(scores.table).max() < _MOST_CANCELLED * sizes.min() < 1 / _SMALL
    )
