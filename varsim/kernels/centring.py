"""The coefficient that a group estimator puts on an episode, from the returns of its group."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats
from varsim.kernels.jit import stage
from varsim.kernels.vectors import (
    WIDTH,
    Reals,
    convert,
    load,
    short_loops,
    splat,
    sqrt,
    store,
    where,
)

NOTHING, OWN_LENGTH, DRAW_LENGTH = range(3)  # what a coefficient is divided by


class Grouping(NamedTuple):
    """A ``Centring`` as plain numbers. Without one, ``size`` is 1 and the arrays are empty."""

    size: int  # the episodes in a draw of the estimator: one group, or several
    sharing: int  # how many in a row have the same start
    gains: Floats  # [episodes in a group], as is the next
    shares: Floats
    dof: int  # what the variance divides by; 0 if the returns are not standardised
    eps: float
    rounding: float  # a spread below this fraction of a return counts as 0
    divisor: int


@stage
def centre(grouping: Grouping, returns: Reals, lengths: NDArray[np.int32], first: int) -> None:
    """Replace the returns ``[size, WIDTH]`` from ``first`` on by their episodes' coefficients."""
    short_loops()
    real, m, stop = returns.dtype, len(grouping.gains), first + grouping.size * WIDTH
    draw_length = splat(0, real)
    for e in range(first, stop if grouping.divisor == DRAW_LENGTH else 0, WIDTH):
        draw_length += convert(load(lengths, e), real)
    for group in range(first, stop, m * WIDTH):
        level = load(returns, group)  # measured from one of the returns, ties give exactly 0
        baseline = squares = splat(0, real)
        for j in range(m):
            baseline += grouping.shares[j] * (load(returns, group + j * WIDTH) - level)
        factor = (
            1 / where(draw_length > 0, draw_length, 1)
            if grouping.divisor == DRAW_LENGTH
            else splat(1, real)
        )
        if grouping.dof:
            for e in range(group, group + m * WIDTH, WIDTH):
                deviation = load(returns, e) - level - baseline
                squares += deviation * deviation
            spread, rounding = sqrt(squares / grouping.dof), grouping.rounding * level
            spread = where((spread > rounding) & (spread > 0 - rounding), spread, 0) + grouping.eps
            factor = where(spread > 0, factor / spread, 0)
        for j in range(m):
            e = group + j * WIDTH
            coefficient = (load(returns, e) - level - baseline) * factor * grouping.gains[j]
            if grouping.divisor == OWN_LENGTH:
                length = convert(load(lengths, e), real)
                coefficient /= where(length > 0, length, 1)  # 0 in a lane that is not wanted
            store(returns, e, coefficient)
