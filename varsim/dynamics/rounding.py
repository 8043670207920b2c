"""Whether an exact result can be believed: it is right to 1e-6 of its size, or it is refused.

Each route gives a crude bound on its rounding, from the size of the terms that it added. Nearly
always that settles it. Otherwise the result is computed again with the last bits of its rounded
inputs changed, which also changes every rounding on the way, and the results must agree.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.errors import Diverges, Intractable
from varsim.dynamics.chain import Chain

EPSILON = float(np.finfo(float).eps)
ACCURACY = 1e-6  # of a result's size: the sum of its entries' magnitudes
NEGLIGIBLE = 1e-12  # the most that is let pass where a result goes through 0
TRIALS = range(3)

Repeat = Callable[[int], Floats]  # the result in one of the trials


def vouch(
    what: str, result: Floats, bound: float, repeat: Repeat, zero: float = 0.0, slack: float = 0.0
) -> Floats:
    """``result``, whose rounding is below ``bound``. Infinite entries are taken as they are.

    A result that is mostly rounding, and no larger than ``zero``, is 0. An error within ``slack``
    is let pass, so that a search for a stationary point is not refused as it arrives.
    """
    finite = np.isfinite(result)
    size = abs(result[finite]).sum()
    if bound <= ACCURACY / 10 * size:
        return result
    try:
        error = max(abs(repeat(trial)[finite] - result[finite]).sum() for trial in TRIALS)
    except Diverges:
        error = np.inf
    if error <= ACCURACY * size:
        return result
    if size <= min(1000 * error, zero) and error <= 8 * zero:
        return np.where(finite, 0, result)
    if error <= slack:
        return result
    raise lost(
        what, f"it comes out near {size:.2g}, but the inputs' last bits move it by {error:.2g}"
    )


def vouch_sum(
    what: str, chain: Chain, total: Floats, terms: Floats, largest: float, repeat: Repeat
) -> Floats:
    """The same for sums whose ``terms`` add up to that much without their signs.

    They are 0 if they are all within the last bits of their terms, and of the ``largest`` value.
    """
    if not np.isfinite(total).all():
        raise ValueError(f"{what} is past the range of float64, or so is the length of an episode")
    if (abs(total) <= EPSILON * np.minimum(2 * terms, 4 * largest)).all():
        return np.zeros(total.shape)
    bound = 8 * EPSILON * float(terms.sum())
    if bound <= ACCURACY / 10 * abs(total).sum():
        return total
    slack = 0.0 if crowded(chain) else min(8 * bound, NEGLIGIBLE)
    return vouch(what, total, bound, repeat, min(bound, 1e-9 * largest), slack)


def lost(what: str, evidence: str) -> Intractable:
    return Intractable(
        f"{what} is lost to rounding: {evidence}. float64 cannot resolve it beside a large mean "
        "reward, terms that nearly cancel, or very long episodes"
    )


def crowded(chain: Chain) -> bool:
    """Whether rewards differ by so little, beside a return's size, that their sums may lose it."""
    gaps = np.append(np.diff(np.unique(chain.reward)), chain.reward_std[chain.reward_std > 0])
    return bool(gaps.min(initial=np.inf) < 1e-8 * abs(chain.reward).max() * (chain.horizon or 100))


def nudged(x: Floats, trial: int, bits: int = 1, *, ties: bool = True) -> Floats:
    """``x``, moved up or down in its last place. 0 and 1 stay put; ``ties`` stay equal."""
    magnitude = abs(np.asarray(x, float))
    if ties:
        rank = np.unique(magnitude, return_inverse=True)[1].reshape(magnitude.shape)
    else:
        rank = sum(np.indices(magnitude.shape, sparse=True), np.zeros((), np.intp))
    direction = 1 - 2 * ((rank // (trial + 1) + trial) % 2)
    return x + np.sign(x) * (magnitude != 1) * direction * bits * np.spacing(magnitude)


def shaken(chain: Chain, trial: int) -> Chain:
    """``chain`` as other roundings of its probabilities might have left it."""
    tiny = chain.probability < 1e-300  # these must stay positive
    moved = nudged(chain.probability, trial, trial + 1)
    return replace(chain, probability=np.where(tiny, chain.probability, moved))
