"""Moments of a sample that merge, and give standard errors for its variance too."""

from typing import NamedTuple, Self

import numpy as np

from varsim.common.arrays import Floats, Ints

_ROUNDING = 1e-14  # of a mean of squares
_DRAW_ROUNDING = 1e-15  # of one draw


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
    rounding: Floats  # [D]: how far rounding may have moved the variance
    along: float = 0.0  # dof times the variance of a draw's dot product with a direction

    @classmethod
    def of(cls, groups: Groups, direction: Floats | None = None) -> Self:
        sizes, sums, squares = groups
        n = int(sizes.sum())
        mean = sums.sum(0) / n
        deviations = squares.sum(0) - n * mean**2
        excess = squares - 2 * mean * sums - np.outer(sizes, deviations / n - mean**2)
        scatter = np.append(
            np.einsum("g,gd,gd->d", 1 / sizes, excess, excess), np.sum(excess.sum(1) ** 2 / sizes)
        )
        scatter *= (n / (n - 1)) ** 2
        along = 0.0
        if direction is not None:
            along = float(np.sum((sums @ direction - sizes * (mean @ direction)) ** 2 / sizes))
        dof, rounding = len(sizes) - 1, _ROUNDING * mean**2
        return cls(n, mean, np.maximum(deviations, 0), scatter, dof, rounding, along)

    @classmethod
    def of_draws(cls, draws: Floats, direction: Floats | None = None) -> Self:
        """From ``[n, D]`` single draws. They are centred first, so no large mean is squared."""
        centre = draws[0] + (draws - draws[0]).mean(0)
        x, grain = draws - centre, _DRAW_ROUNDING * abs(centre)
        summary = cls.of(Groups(np.ones(len(x), np.intp), x, x * x), direction)
        rounding = grain * (grain + np.sqrt(summary.variance))
        return summary._replace(mean=summary.mean + centre, rounding=rounding)

    def merge(self, other: Self) -> Self:
        n, gap = self.n + other.n, other.mean - self.mean
        return type(self)(
            n,
            self.mean + gap * (other.n / n),
            self.deviations + other.deviations + gap**2 * (self.n * other.n / n),
            self.scatter + other.scatter,
            self.dof + other.dof,
            np.maximum(self.rounding, other.rounding),
            self.along + other.along,
        )

    @property
    def variance(self) -> Floats:
        return self.deviations / (self.n - 1)

    @property
    def mean_se(self) -> Floats:
        return np.sqrt((self.variance + self.rounding) / self.n)

    def along_se(self, direction: Floats) -> float:
        """Of the mean's dot product with the ``direction`` that the summary was made with."""
        return float(np.sqrt((self.along / self.dof + self.rounding @ direction**2) / self.n))

    @property
    def variance_se(self) -> Floats:
        """``[D + 1]``, the total's last.

        The second term is all that remains for a fair coin, whose squared deviations are equal.
        """
        sampling = self.scatter / self.dof + 2 * _with_total(self.variance) ** 2 / (self.n - 1)
        return np.sqrt(sampling / self.n) + _with_total(self.rounding)

    @property
    def relative_errors(self) -> Floats:
        """``[D + 1]``: ``variance_se`` over the variance, or little where that is only rounding."""
        return self.variance_se / (_with_total(self.variance + 1e3 * self.rounding) + 1e-300)

    @property
    def is_blurred(self) -> bool:
        """Whether sums of squares would have rounding in the total variance's sixth digit."""
        return bool(_ROUNDING * np.sum(self.mean**2) > 1e-6 * self.variance.sum())


def _with_total(x: Floats) -> Floats:
    return np.append(x, x.sum())
