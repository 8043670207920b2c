"""The mean and variance of an estimator, and what follows from them."""

from collections.abc import Callable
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


class Moments(Result):
    """An estimator's mean and variance, component by component, as `exact` returns them.

    Parameters
    ----------
    mean, variance : ndarray or float
        Of one estimate, shaped like the policy's parameters; numbers for an estimator of J.
    batch : int
        An estimate is the mean of this many independent draws.
    draw_cost : int
        The trajectories that one draw is charged.

    Attributes
    ----------
    total_variance : float
        The sum of the components' variances.
    truth, gradient : ndarray or float
        What the estimator aims at: the gradient of J, or J. It is computed when first asked for.
    bias : ndarray or float
        The mean minus the truth.
    mse : float
        The mean squared error: the bias's squared length plus the total variance.
    scale, cosine : float or None
        The bias, split into rescaling and turning: how far the mean goes along the truth, as a
        multiple of it, and the cosine of their angle. None where a zero vector leaves it open.
    cost : int
        The trajectories that one estimate is charged.
    variance_per_trajectory : float
        The total variance times the cost, which compares estimators at an equal budget.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> result = vs.exact(mdp, policy, vs.Reinforce(), batch=2)
    >>> print(result.mean, result.total_variance, result.variance_per_trajectory)
    [[ 0.25 -0.25]] 0.0625 0.125
    """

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


class SampledMoments(Moments, kw_only=True):
    """`Moments` measured on a sample, with their standard errors, as `simulate` returns them.

    Parameters
    ----------
    mean, variance : ndarray or float
        Of one estimate, shaped like the policy's parameters; numbers for an estimator of J.
    batch : int
        An estimate is the mean of this many independent draws.
    draw_cost : int
        The trajectories that one draw is charged.
    mean_se, variance_se, total_variance_se : ndarray or float
        The standard errors.
    dof : int
        The degrees of freedom of the variances' errors, for Student's t. Those errors come from the
        scatter between groups of estimates.
    n, trajectories, steps : int
        The estimates that were drawn, and what they took.
    seed : int
        As ``rng``, it repeats the run, also one that was given no seed.
    along_se : float or None
        The standard error of the mean along the direction that `simulate` was given, if any.

    Attributes
    ----------
    reliable : bool
        Whether the run was long enough for its standard errors to be trusted.
    warnings : tuple of str
        The reasons, if it was not.
    trusted : ndarray of bool
        The same for each component. In a reliable run it is false for a component that hangs on
        something rare.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[10.0, 0.0]])
    >>> for n in 10**3, 10**7:
    ...     print(vs.simulate(mdp, policy, vs.Reinforce(), n=n, rng=0, warn=False).reliable)
    False
    True
    """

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
