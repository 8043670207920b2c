"""CartPole's networks as flat arrays of weights.

A network maps (position, velocity, angle, spin) to one number. A linear one has 4 weights and a
bias. One with H hidden ReLU units has 6H + 1: each unit's 4 weights, bias and outgoing weight,
and last the output's bias.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varsim.common import checks
from varsim.common.arrays import Floats, aligned

MAX_HIDDEN = 1024
MAX_WEIGHT = 1e15  # a product of two stays inside float32


def size(hidden: int) -> int:
    return 6 * hidden + 1 if hidden else 5


def initial(hidden: int, count: int, rng: np.random.Generator) -> Floats:
    """``[count, parameter]``: uniform within 1 / sqrt(a layer's inputs), as PyTorch starts."""
    bound = np.full(size(hidden), 1 / math.sqrt(4))
    if hidden:
        bound[5::6] = bound[-1] = 1 / math.sqrt(hidden)
    return rng.uniform(-bound, bound, (count, len(bound)))


def checked(name: str, value: ArrayLike) -> Floats:
    """A user's network."""
    weights = checks.finite(name, value)
    hidden = weights.size // 6
    if weights.shape != (size(hidden),) or hidden > MAX_HIDDEN:
        raise ValueError(
            f"{name} has shape {weights.shape}, but it must be 5 weights, or 6H + 1 for up to "
            f"{MAX_HIDDEN:,} hidden units"
        )
    checks.require(abs(weights) <= MAX_WEIGHT, name, weights, f"it must be within {MAX_WEIGHT:g}")
    return weights


def lanes(*shape: int) -> NDArray[np.float32]:
    """Zeros for the kernels."""
    return aligned(math.prod(shape), np.float32).reshape(shape)
