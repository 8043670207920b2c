"""The one rule for when a mean counts as biased."""

import math

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Bools, Floats
from varsim.statistics.estimate import Estimate

ROUNDING = 1e-9  # of the size of what was added up, in float64
FALSE_ALARM = 1e-7  # for one comparison: about 5.3 standard errors


def resolution(
    size: ArrayLike, se: ArrayLike = 0.0, dof: ArrayLike = math.inf, rounding: float = ROUNDING
) -> Floats:
    """The largest gap that rounding of terms of this ``size``, and sampling, can explain."""
    return rounding * np.abs(size) + Estimate(se, se, dof).half_width(FALSE_ALARM)


def is_biased(bias: Estimate | ArrayLike, size: ArrayLike) -> Bools:
    """Whether each entry of ``bias`` is shown not to be 0. Plain numbers are exact.

    False proves nothing of a sampled bias, which may lie anywhere below its ``resolution``.
    """
    if not isinstance(bias, Estimate):
        return np.abs(bias) > resolution(size)
    if bias.exact is not None:
        return is_biased(bias.exact, size)
    return bias.reliable & (np.abs(bias.value) > resolution(size, bias.se, bias.dof))
