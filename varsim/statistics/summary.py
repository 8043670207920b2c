"""Moments of a sample that merge, and give standard errors for its variance too."""

from typing import NamedTuple, Self

import numpy as np

from varsim.common.arrays import Floats, Ints

_ROUNDING = 1e-14  # of a mean of squares


class Groups(NamedTuple):
    """Draws of a vector, split into independent groups and kept only as sums."""

    sizes: Ints  # [G]
    sums: Floats  # [G, D]
    squares: Floats  # [G, D]


class Summary(NamedTuple):
    """A variance is a mean of squared deviations, so its error follows from how those scatter.

    That needs fourth moments, and for the total variance their cross terms as well. The scatter
    between groups gives both.
    """

    n: int
    mean: Floats  # [D]
    deviations: Floats  # [D]: the sum of the squared deviations from the mean
    scatter: Floats  # [D + 1], the total's last: dof times the variance of one squared deviation
    dof: int

    @classmethod
    def of(cls, groups: Groups) -> Self:
        sizes, sums, squares = groups
        n = int(sizes.sum())
        mean = sums.sum(0) / n
        deviations = squares.sum(0) - n * mean**2
        excess = squares - 2 * mean * sums - np.outer(sizes, deviations / n - mean**2)
        scatter = np.append(
            np.einsum("g,gd,gd->d", 1 / sizes, excess, excess), np.sum(excess.sum(1) ** 2 / sizes)
        )
        return cls(n, mean, np.maximum(deviations, 0), scatter * (n / (n - 1)) ** 2, len(sizes) - 1)

    def merge(self, other: Self) -> Self:
        n, gap = self.n + other.n, other.mean - self.mean
        return type(self)(
            n,
            self.mean + gap * (other.n / n),
            self.deviations + other.deviations + gap**2 * (self.n * other.n / n),
            self.scatter + other.scatter,
            self.dof + other.dof,
        )

    @property
    def variance(self) -> Floats:
        return self.deviations / (self.n - 1)

    @property
    def mean_se(self) -> Floats:
        return np.sqrt(self.variance / self.n)

    @property
    def variance_se(self) -> Floats:
        """``[D + 1]``, the total's last.

        The second term is all that remains for a fair coin, whose squared deviations are equal.
        The last is rounding, which shows only where the mean dwarfs the spread.
        """
        variance, square = (np.append(x, x.sum()) for x in (self.variance, self.mean**2))
        sampling = (self.scatter / self.dof + 2 * variance**2 / (self.n - 1)) / self.n
        return np.sqrt(sampling) + _ROUNDING * square

    @property
    def relative_error(self) -> float:
        """Of the total variance, unless that is 0 but for rounding."""
        floor = 1e-9 * np.sum(self.mean**2) + 1e-300
        return float(self.variance_se[-1] / (self.variance.sum() + floor))
