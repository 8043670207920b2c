"""Beyond the notes: Gaussian policies, and the reparameterisation trick."""

import math
from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import Reinforce, RewardToGo
from varsim.lqg import LQG, Gaussian, Pathwise
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import Ascending, Horizon, Within, experiment
from varsim.problems import gaussian_action, point_mass
from varsim.statistics.estimate import Estimate

Std = Annotated[float, Within(1e-4, 100)]
Stds = Annotated[tuple[float, ...], Ascending(1e-4, 100)]
Mean = Annotated[float, Within(-100, 100)]

BRAKING = Gaussian([[-2, -2]])  # a spring and a damper, which bring the point mass to rest
_SCORE_AND_PATHWISE = Reinforce(), RewardToGo("value"), Pathwise()
NARROW = (0.01, 0.001)  # standard deviations far below the point mass's own noise
VARIANCE_RATIOS = (0.5, 1.9, 1.999, 2.0, 3.0)  # of the target's variance to the behaviour's
GAINS, GAIN_HORIZONS = (-0.1, -0.2), (2, 10, 11)  # the target's, and the behaviour's


class GaussianBaseline(Result):
    """The last axis of each estimate is the parameter: the mean, then log σ."""

    mean: float
    std: float
    best: Estimate  # the baseline at which the variance is least
    variance: Estimate  # [baseline, 2]: with none, with the mean return, and with "optimal"


@experiment
def gaussian_baseline(
    *, mean: Mean = 1.0, std: Std = 1.0, rng: Any = None, quick: bool = False
) -> GaussianBaseline:
    """REINFORCE's variance against its baseline, for one Gaussian action a that pays -a².

    Parameters
    ----------
    mean, std : float
        The action's mean d and standard deviation σ.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    GaussianBaseline
        Where the variance is least, and its value at three baselines.

    Examples
    --------
    >>> import varsim as vs
    >>> print(vs.experiments.gaussian_baseline(rng=0, quick=True).best.exact.round(6))
    [-4. -6.]
    """
    budget, setting = Budget(rng, quick), (gaussian_action(), Gaussian(0, mean, math.log(std)))

    def variance(baseline: float | str) -> Estimate:
        return budget.measure(*setting, Reinforce(baseline), n=1.6e7).variance[1:]

    # The variance is a parabola of curvature E[g²], so two points place its vertex.
    J, reach = vs.values(*setting).J, 4 * std * math.hypot(std, mean)
    curvature = np.array([std**-2, 2])
    best = (variance(J - reach) - variance(J + reach)) / (4 * reach * curvature) + J
    variances = Estimate.stack([variance(0), variance("mean"), variance("optimal")])
    return GaussianBaseline(mean, std, best, variances)


class PathwiseGradient(Result):
    """The first axis of each estimate is the estimator."""

    gradient: Floats  # on the point mass, at σ = 1
    means: Estimate  # [2, p]: there, reward-to-go less V, and pathwise
    growth: Estimate  # [2]: the factor on their total variances, across NARROW
    mean: float
    stds: tuple[float, ...]
    variance: Estimate  # [3, σ]: for one action's mean, with b = 0, with b = J, and pathwise


@experiment
def pathwise_gradient(
    *, mean: Mean = 1.0, stds: Stds = (0.01, 0.1, 1.0), rng: Any = None, quick: bool = False
) -> PathwiseGradient:
    """The score function against the pathwise estimator, on the point mass and on one action.

    Parameters
    ----------
    mean : float
        The mean d of the one action.
    stds : tuple of float
        Its standard deviations σ.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    PathwiseGradient
        Their means, and their variances as σ falls.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.pathwise_gradient(stds=(1,), rng=0, quick=True)
    >>> print(result.variance.exact.round(6).ravel())
    [30. 18.  4.]
    """
    budget, mass, pair = Budget(rng, quick), point_mass(horizon=10), _SCORE_AND_PATHWISE[1:]

    def growth(estimator: vs.Estimator) -> Estimate:
        policies = (_with_std(BRAKING, std) for std in NARROW)
        wide, narrow = (budget.measure(mass, p, estimator, n=4e5).total_variance for p in policies)
        return narrow / wide

    def variance(estimator: vs.Estimator) -> Estimate:
        policies = (Gaussian(0, mean, math.log(std)) for std in stds)
        runs = (budget.measure(gaussian_action(), p, estimator, n=3e6) for p in policies)
        return Estimate.stack(run.variance[1] for run in runs)

    return PathwiseGradient(
        gradient=vs.gradient(mass, BRAKING),
        means=Estimate.stack(budget.measure(mass, BRAKING, e, n=3e6).mean for e in pair),
        growth=Estimate.stack(map(growth, pair)),
        mean=mean,
        stds=stds,
        variance=Estimate.stack(map(variance, (Reinforce(), Reinforce("mean"), Pathwise()))),
    )


class PathwiseSweep(Result):
    """Total variances of REINFORCE, of reward-to-go less V, and of the pathwise estimator."""

    custom: bool  # whether the problem or the policy is the caller's own
    horizon: int
    stds: tuple[float, ...]
    by_std: Estimate  # [3, σ], at `horizon`
    std: float
    horizons: tuple[int, ...]
    by_horizon: Estimate  # [3, T], at `std`


@experiment
def pathwise(
    *,
    mdp: LQG | None = None,
    policy: Gaussian | None = None,
    stds: Stds = (0.001, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0),
    horizon: Horizon = 20,
    horizons: Annotated[tuple[int, ...], Ascending(1, 1000)] = (3, 10, 30, 100, 300),
    std: Std = 0.3,
    rng: Any = None,
    quick: bool = False,
) -> PathwiseSweep:
    """The variance of the score function and of the pathwise estimator, over σ and over T.

    Parameters
    ----------
    mdp : LQG, optional
        The problem; by default the point mass.
    policy : Gaussian, optional
        Its gain and offset are used. By default the force is -2 (position + velocity) on the point
        mass, and the mean action is 0 on any other problem.
    stds : tuple of float
        The standard deviations σ of the action, in the sweep over σ.
    horizon : int
        The number of steps T in that sweep.
    horizons : tuple of int
        The horizons in the sweep over T.
    std : float
        σ in that sweep.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    PathwiseSweep
        Three estimators' total variances along both sweeps.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.pathwise(stds=(0.1,), horizons=(5,), rng=0, quick=True)
    >>> print(result.by_std.exact.argmin())  # pathwise is the last
    2
    """
    budget, custom = Budget(rng, quick), mdp is not None or policy is not None
    problem = point_mass() if mdp is None else checks.instance("mdp", mdp, LQG)
    default = BRAKING if mdp is None else Gaussian(0)
    acting = default if policy is None else checks.instance("policy", policy, Gaussian)

    def variance(estimator: vs.Estimator, T: int, std: float) -> Estimate:
        setting, n = (problem.replace(horizon=T), _with_std(acting, std)), 6e4 + 2e6 / (T + 10)
        return budget.measure(*setting, estimator, n=n).total_variance

    def sweep(points: list[tuple[int, float]]) -> Estimate:
        rows = (Estimate.stack(variance(e, *at) for at in points) for e in _SCORE_AND_PATHWISE)
        return Estimate.stack(rows)

    by_std, by_horizon = sweep([(horizon, s) for s in stds]), sweep([(T, std) for T in horizons])
    return PathwiseSweep(custom, horizon, stds, by_std, std, horizons, by_horizon)


class GaussianWeights(Result):
    """Each entry is log E[W²]. Plain numbers are exact."""

    shift: float
    horizons: tuple[int, ...]
    shifted: Estimate  # [T]
    narrowed: Estimate  # one step, at the first of VARIANCE_RATIOS
    widened: Floats  # at the others
    early: Estimate  # with the GAINS, at the first of GAIN_HORIZONS
    late: Floats  # at the others


@experiment
def gaussian_weights(
    *,
    shift: Annotated[float, Within(0.01, 10)] = 0.2,
    horizons: Annotated[tuple[int, ...], Ascending(1, 1000)] = (1, 5, 20),
    rng: Any = None,
    quick: bool = False,
) -> GaussianWeights:
    """E[W²] between Gaussian policies that differ in their mean, their variance or their gain.

    Parameters
    ----------
    shift : float
        The gap d between the means, in standard deviations.
    horizons : tuple of int
        The numbers of steps T for that gap.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    GaussianWeights
        The logs of E[W²], exact, and sampled where a sample can find them.

    Examples
    --------
    >>> import varsim as vs
    >>> print(vs.experiments.gaussian_weights(rng=0, quick=True).late.round(6))
    [1.234066      inf]
    """
    budget = Budget(rng, quick)

    def exact(setting: tuple[LQG, Gaussian, Gaussian]) -> float:
        return vs.importance_weights(*setting).log_second_moment

    def sampled(setting: tuple[LQG, Gaussian, Gaussian]) -> Estimate:
        run = vs.importance_weights(*setting, method="plain", n=budget.draws(4e6), rng=budget.rng)
        error = run.log_second_moment_se, run.dof or math.inf, run.reliable
        return Estimate(run.log_second_moment, *error, exact(setting))

    standard, line = Gaussian(0), LQG(1, 1, 0, 0, start_cov=1)
    shifted = [(gaussian_action(horizon=T), Gaussian(0, shift), standard) for T in horizons]
    narrow, *wide = [
        (gaussian_action(), _with_std(standard, math.sqrt(ratio)), standard)
        for ratio in VARIANCE_RATIOS
    ]
    new, old = map(Gaussian, GAINS)
    early, *late = [(line.replace(horizon=T), new, old) for T in GAIN_HORIZONS]
    return GaussianWeights(
        shift=shift,
        horizons=horizons,
        shifted=Estimate.stack(map(sampled, shifted)),
        narrowed=sampled(narrow),
        widened=np.array([*map(exact, wide)]),
        early=sampled(early),
        late=np.array([*map(exact, late)]),
    )


def _with_std(policy: Gaussian, std: float) -> Gaussian:
    return Gaussian(policy.gain, policy.offset, math.log(std))
