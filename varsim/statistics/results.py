"""The mean and variance of an estimator, and what follows from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from varsim.common.arrays import Bools, Floats
from varsim.common.results import Result

Estimated = Any  # an array shaped like the parameters, or a float for an estimator of J


class Doubts(Protocol):
    @property
    def warnings(self) -> tuple[str, ...]: ...

    @property
    def components(self) -> Bools: ...


@dataclass(frozen=True, eq=False, repr=False)
class Moments(Result):
    """The moments of the mean of ``batch`` draws, component by component."""

    shown: ClassVar[tuple[str, ...]] = ("mean", "variance", "total_variance")
    exported: ClassVar[tuple[str, ...]] = (
        *shown,
        *("gradient", "bias", "mse", "scale", "cosine", "batch", "cost"),
    )

    mean: Estimated
    variance: Estimated
    _truth: Callable[[], Estimated]
    batch: int = 1
    draw_cost: int = 1

    @property
    def cost(self) -> int:
        """The trajectories that one estimate is charged."""
        return self.batch * self.draw_cost

    @property
    def variance_per_trajectory(self) -> float:
        """The total variance times the cost: what to compare at an equal budget."""
        return self.total_variance * self.cost

    @property
    def total_variance(self) -> float:
        return float(np.sum(self.variance))

    @cached_property
    def truth(self) -> Estimated:
        """What the estimator aims at: the gradient of J, or J. Computed when first asked for."""
        return self._truth()

    @property
    def gradient(self) -> Estimated:
        return self.truth

    @property
    def bias(self) -> Estimated:
        return self.mean - self.truth

    @property
    def mse(self) -> float:
        return float(np.sum(self.bias**2)) + self.total_variance

    @property
    def scale(self) -> float | None:
        """How far the mean goes along the truth, as a multiple of it."""
        return scale_and_cosine(self.mean, self.truth)[0]

    @property
    def cosine(self) -> float | None:
        """The cosine of the angle between the mean and the truth."""
        return scale_and_cosine(self.mean, self.truth)[1]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampledMoments(Moments):
    """``Moments`` measured on ``n`` estimates, with standard errors."""

    shown = ("mean", "mean_se", "total_variance", "total_variance_se", "n", "seed", "warnings")
    exported = (
        *Moments.exported,
        *("mean_se", "variance_se", "total_variance_se", "dof", "warnings", "trusted"),
        *("n", "trajectories", "steps", "seed"),
    )

    mean_se: Estimated
    variance_se: Estimated
    total_variance_se: float
    dof: int  # of the variances' standard errors, for Student's t
    n: int
    trajectories: int
    steps: int
    seed: int  # as `rng`, it repeats the run
    _trust: Doubts
    along_se: float | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why the standard errors should not be trusted; empty if they can be."""
        return self._trust.warnings

    @property
    def trusted(self) -> Bools:
        """By component: false also where its own action is too rare in the run."""
        return self._trust.components

    @property
    def reliable(self) -> bool:
        return not self.warnings


def scale_and_cosine(mean: Floats, truth: Floats) -> tuple[float | None, float | None]:
    """Split a bias into rescaling and turning. Each is None where a zero vector leaves it open."""
    from scipy.linalg import norm  # survives entries whose squares would not

    mean, truth = np.ravel(mean), np.ravel(truth)
    if not truth.any():
        return None, None
    along = float(mean @ (truth / norm(truth)))
    cosine = float(np.clip(along / norm(mean), -1, 1)) if mean.any() else None
    return along / float(norm(truth)), cosine
