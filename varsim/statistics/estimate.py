"""A sampled number or array with its uncertainty, beside its exact value where that is known."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Bools, Floats
from varsim.common.results import Result


class Estimate(Result, init=False):
    """A sampled ``value``, its standard error, and the degrees of freedom of that error.

    All fields have one shape. Arithmetic carries the error and the exact value along, and takes
    two estimates to come from independent samples.

    Parameters
    ----------
    value, se : array_like
        What was measured, and its standard error.
    dof : array_like
        The degrees of freedom of ``se``, for Student's t.
    reliable : array_like of bool
        False where ``se`` cannot be trusted.
    exact : array_like, optional
        The same quantity without sampling.

    Examples
    --------
    >>> import varsim as vs
    >>> gap = vs.experiments.Estimate(5.0, 0.3) - vs.experiments.Estimate(2.0, 0.4)
    >>> print(gap.value, gap.se, gap.half_width().round(2))
    3.0 0.5 0.98
    """

    shown = ("value", "se", "exact")
    __array_ufunc__ = None  # so that `array * estimate` comes to __rmul__

    value: Floats
    se: Floats
    dof: Floats
    reliable: Bools
    exact: Floats | None

    def __init__(
        self,
        value: ArrayLike,
        se: ArrayLike,
        dof: ArrayLike = math.inf,
        reliable: ArrayLike = True,
        exact: ArrayLike | None = None,
    ) -> None:
        def full(x: ArrayLike, dtype: type = float) -> Any:
            return np.full(np.shape(value), x, dtype)[()]

        vars(self).update(value=full(value), se=full(se), dof=full(dof))
        vars(self).update(
            reliable=full(reliable, bool), exact=None if exact is None else full(exact)
        )

    @classmethod
    def mean_of(cls, draws: ArrayLike, exact: ArrayLike | None = None) -> Self:
        """The mean of independent draws along the first axis."""
        x = np.asarray(draws, float)
        return cls(x.mean(0), x.std(0, ddof=1) / math.sqrt(len(x)), len(x) - 1, exact=exact)

    @classmethod
    def stack(cls, estimates: Iterable["Estimate"]) -> Self:
        """Estimates of one shape, along a new first axis."""
        *sampled, exact = zip(*(vars(each).values() for each in estimates), strict=True)
        return cls(*sampled, exact=None if any(x is None for x in exact) else exact)  # type: ignore[misc]

    @property
    def best(self) -> Floats:
        """The exact value if it is known, and otherwise the sampled one."""
        return self.value if self.exact is None else self.exact

    def half_width(self, miss: float = 0.05) -> Floats:
        """Half the length of the Student interval that misses the truth with chance ``miss``."""
        from scipy.special import stdtrit

        return -stdtrit(self.dof, miss / 2) * self.se

    def interval(self, miss: float = 0.05) -> tuple[Floats, Floats]:
        reach = self.half_width(miss)
        return self.value - reach, self.value + reach

    def apply(self, function: Callable[[Floats], Floats], slope: ArrayLike) -> "Estimate":
        """A smooth function of each entry, whose derivative at ``value`` is ``slope``."""
        exact = None if self.exact is None else function(self.exact)
        se = np.abs(slope) * self.se
        return Estimate(function(self.value), se, self.dof, self.reliable, exact)

    def log(self) -> "Estimate":
        return self.apply(np.log, 1 / self.value)

    def sum(self, axis: int = 0) -> "Estimate":
        """The sum of entries that were sampled independently."""
        exact = None if self.exact is None else self.exact.sum(axis)
        se, dof = np.linalg.norm(self.se, axis=axis), self.dof.min(axis)
        return Estimate(self.value.sum(axis), se, dof, self.reliable.all(axis), exact)

    def ravel(self) -> "Estimate":
        return self[np.ones(np.shape(self.value), bool)]

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(*(None if x is None else x[index] for x in vars(self).values()))  # type: ignore[arg-type]

    def __add__(self, other: "Estimate | ArrayLike") -> "Estimate":
        return self._combine(np.add, _estimate(other), 1, 1)

    def __sub__(self, other: "Estimate | ArrayLike") -> "Estimate":
        return self._combine(np.subtract, _estimate(other), 1, 1)

    def __mul__(self, other: "Estimate | ArrayLike") -> "Estimate":
        other = _estimate(other)
        return self._combine(np.multiply, other, other.value, self.value)

    def __truediv__(self, other: "Estimate | ArrayLike") -> "Estimate":
        other = _estimate(other)
        return self._combine(np.divide, other, 1 / other.value, self.value / other.value**2)

    def __rsub__(self, other: ArrayLike) -> "Estimate":
        return _estimate(other) - self

    def __rtruediv__(self, other: ArrayLike) -> "Estimate":
        return _estimate(other) / self

    __radd__, __rmul__ = __add__, __mul__

    def _combine(
        self, operation: np.ufunc, other: "Estimate", slope: Any, other_slope: Any
    ) -> "Estimate":
        known = self.exact is not None and other.exact is not None
        return Estimate(
            operation(self.value, other.value),
            np.hypot(slope * self.se, other_slope * other.se),
            np.minimum(self.dof, other.dof),
            self.reliable & other.reliable,
            operation(self.exact, other.exact) if known else None,
        )


def _estimate(x: Estimate | ArrayLike) -> Estimate:
    return x if isinstance(x, Estimate) else Estimate(x, 0.0, exact=x)
