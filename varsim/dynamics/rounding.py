"""Whether an exact result can be believed: it is right to 1e-6 of its size, or it is refused.

Each route gives a crude bound on its rounding, from the size of the terms that it added. Nearly
always that settles it. Otherwise the result is computed again with the last bits of its rounded
inputs changed, which also changes every rounding on the way, and the results must agree.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.errors import Intractable
from varsim.dynamics.chain import Chain

EPSILON = float(np.finfo(float).eps)
ACCURACY = 1e-6  # of a result's size: the sum of its entries' magnitudes
NEGLIGIBLE = 1e-12  # an error this small, and as small beside the terms, is no reason to refuse
TRIALS = range(3)

Repeat = Callable[[int], Floats]  # the result in one of the trials


def vouch(what: str, result: Floats, bound: float, terms: float, repeat: Repeat) -> Floats:
    """``result``, whose rounding is below ``bound`` and whose ``terms`` have that size.

    Infinite entries are taken as they are.
    """
    finite = np.isfinite(result)
    size = abs(result[finite]).sum()
    if bound <= ACCURACY / 10 * size:
        return result
    error = max(abs(repeat(trial)[finite] - result[finite]).sum() for trial in TRIALS)
    if error <= ACCURACY * size:
        return result
    if error <= NEGLIGIBLE * min(terms, 1):  # as at a stationary point
        return result if size > 8 * error else np.where(finite, 0, result)
    raise Intractable(
        f"{what} is lost to rounding: it comes out near {size:.2g}, and moves by {error:.2g} with "
        "the last bit of the inputs. float64 cannot resolve it beside a large mean reward, terms "
        "that nearly cancel, or very long episodes"
    )


def vouch_sum(what: str, total: Floats, terms: Floats, largest: float, repeat: Repeat) -> Floats:
    """The same for sums whose ``terms`` add up to that much without their signs.

    Sums that are all within the last bit of their terms are 0. That takes terms not too many for
    the last bit to mean something beside the ``largest`` of them.
    """
    if not np.isfinite(total).all():
        raise ValueError(f"{what} is past the range of float64, or so is the length of an episode")
    if (abs(total) <= np.minimum(2 * EPSILON * terms, 1e-9 * largest)).all():
        return np.zeros(total.shape)
    return vouch(what, total, 8 * EPSILON * terms.sum(), terms.sum(), repeat)


def nudged(x: Floats, trial: int, bits: int = 1) -> Floats:
    """``x``, moved up or down in its last place. Equal entries stay equal, and zeros stay 0."""
    magnitude = abs(np.asarray(x, float))
    rank = np.unique(magnitude, return_inverse=True)[1].reshape(magnitude.shape)
    direction = 1 - 2 * ((rank // (trial + 1) + trial) % 2)
    return x + np.sign(x) * direction * bits * np.spacing(magnitude)


def shaken(chain: Chain, trial: int) -> Chain:
    """``chain`` as other roundings of its probabilities might have left it."""
    tiny = chain.probability < 1e-300  # these must stay positive
    moved = nudged(chain.probability, trial, trial + 1)
    return replace(chain, probability=np.where(tiny, chain.probability, moved))
