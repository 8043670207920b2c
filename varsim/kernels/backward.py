"""Discounted sums from each step of a stored episode to its end."""

from varsim.common.arrays import Floats
from varsim.kernels.jit import kernel

_ROWS = 4  # summed side by side, so that none waits for its own last addition


@kernel
def accumulate(y: Floats, factor: Floats) -> None:
    """y[i, t] += factor[i, t] * y[i, t + 1], from the end. ``factor`` may be ``[1, 1]``."""
    varies = factor.size > 1
    for first in range(0, len(y), _ROWS):
        for t in range(y.shape[1] - 2, -1, -1):
            for i in range(first, min(first + _ROWS, len(y))):
                y[i, t] += (factor[i, t] if varies else factor[0, 0]) * y[i, t + 1]
