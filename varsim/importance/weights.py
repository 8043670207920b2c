"""The moments of W, the product of target over behaviour along a trajectory, in log space."""

import math
import warnings
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.errors import Unreliable
from varsim.common.results import Result
from varsim.importance import plain
from varsim.importance.gaussian import GaussianRatios
from varsim.importance.ratios import Ratios
from varsim.importance.tabular import TabularRatios
from varsim.lqg.sampler import MAX_RELATIVE_ERROR
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.problems.lqg import LQG, Gaussian
from varsim.statistics.estimate import Estimate

MAX_LOG_WEIGHTS = 10**8
_MOST_RUNS, _FEWEST_RUNS, _FEWEST_PARTICLES = 64, 16, 16  # independent runs, and in each


class Weights(Result):
    """The moments of the importance weight W. Past float64's range, only the log stays finite.

    Attributes
    ----------
    method : str
        "exact", "plain" or "particles".
    log_second_moment, log_second_moment_se : float
        The natural log of E[W²], and its standard error.
    mean, mean_se : float
        E[W], which is truly 1, and its standard error.
    variance : float
        Var[W].
    ess_fraction : float
        E[W]² / E[W²]: the effective sample size, as a share of the sample.
    n, seed, dof : int or None
        The number of draws, the seed that repeats them, and the degrees of freedom of the
        standard errors for Student's t. None if exact.
    warnings : tuple of str
        Why the standard errors should not be trusted; empty if they can be.
    """

    shown = ("method", "log_second_moment", "log_second_moment_se", "ess_fraction", "warnings")

    method: str
    log_second_moment: float
    log_second_moment_se: float
    mean: float
    mean_se: float
    variance: float
    ess_fraction: float
    n: int | None = None
    seed: int | None = None
    dof: int | None = None
    warnings: tuple[str, ...] = ()

    @property
    def reliable(self) -> bool:
        """Whether the standard errors can be trusted."""
        return not self.warnings


def importance_weights(
    mdp: MDP | LQG,
    target: Softmax | Gaussian,
    behavior: Softmax | Gaussian,
    *,
    method: Literal["exact", "plain", "particles"] = "exact",
    n: int | None = None,
    rng: Any = None,
    warn: bool = True,
) -> Weights:
    """The moments of the importance weight, on trajectories of ``behavior``::

        W = product over t of rho_t,   rho_t = target(a_t | s_t) / behavior(a_t | s_t)

    E[W²] may be infinite. Where episodes never end, it is the limit as the horizon grows.

    Parameters
    ----------
    mdp : MDP or LQG
        The problem. Its rewards and its discount play no part.
    target, behavior : Softmax or Gaussian
        The policy to learn about, and the one that acts.
    method : {"exact", "plain", "particles"}
        "exact" uses dynamic programming. "plain" averages over trajectories, and fails once W is
        heavy-tailed. "particles" resamples by rho² at each step, and reaches any horizon.
    n : int, optional
        The number of trajectories or particles. An LQG problem takes at most 1e7 particles.
    rng : int or numpy.random.Generator, optional
        The seed.
    warn : bool
        False issues no `Unreliable` warning; the result's ``warnings`` are the same.

    Returns
    -------
    Weights
        With ``log_second_moment``, ``variance``, ``ess_fraction`` and ``reliable``.

    Examples
    --------
    Ratios of 1.2 and 0.8 have a mean square of 1.04, so ten steps give 1.04^10 - 1.

    >>> import varsim as vs
    >>> target, behavior = vs.Softmax.from_probabilities([[0.6, 0.4]]), vs.Softmax([[0, 0]])
    >>> weights = vs.importance_weights(vs.problems.pure_noise(horizon=10), target, behavior)
    >>> round(weights.variance, 4)
    0.4802
    """
    checks.choice("method", method, ("exact", "plain", "particles"))
    ratios = _ratios(mdp, target, behavior)
    if method == "exact":
        logs = [ratios.log_moment(power) for power in (1, 2)]
        return _from_logs(method, *(Estimate(log, 0) for log in logs))
    if n is None:
        raise ValueError(f"n is None, but method {method!r} needs a number of draws")
    sample = _plain if method == "plain" else _particles
    result = sample(ratios, checks.count("n", n, 2), checks.seed(rng))
    if warn and result.warnings:
        warnings.warn(" ".join(result.warnings), Unreliable, stacklevel=2)
    return result


def sample_log_weights(
    mdp: MDP | LQG,
    target: Softmax | Gaussian,
    behavior: Softmax | Gaussian,
    *,
    n: int,
    rng: Any = None,
) -> Floats:
    """log W, the sum of the log ratios, on independent trajectories of ``behavior``.

    Parameters
    ----------
    mdp, target, behavior
        As in `importance_weights`.
    n : int
        The number of trajectories, at most 1e8.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    ndarray
        ``[n]``, with -inf for a trajectory that the target never takes.

    Examples
    --------
    >>> import varsim as vs
    >>> from varsim.importance import sample_log_weights
    >>> coin = vs.Softmax([[0, 0]])
    >>> sample_log_weights(vs.problems.pure_noise(), coin, coin, n=3)
    array([0., 0., 0.])
    """
    n = checks.count("n", n, 1, MAX_LOG_WEIGHTS)
    return plain.log_weights(_ratios(mdp, target, behavior).sampler(n, checks.seed(rng)), n)


def _ratios(mdp: object, target: object, behavior: object) -> Ratios:
    if isinstance(mdp, LQG):
        return GaussianRatios(mdp, target, behavior)
    return TabularRatios(mdp, target, behavior)


@np.errstate(over="ignore")
def _from_logs(method: str, log_mean: Estimate, log_second: Estimate) -> Weights:
    """The variance takes E[W] as 1, which it is, since the behaviour covers the target."""
    mean, spread = np.exp(log_mean.value), np.maximum(log_second.value, 0)
    numbers = log_second.value, log_second.se, mean, mean * log_mean.se
    return Weights(method, *map(float, (*numbers, np.expm1(spread), np.exp(-spread))))  # type: ignore[arg-type]


def _plain(ratios: Ratios, n: int, seed: int) -> Weights:
    sampler, doubts = ratios.sampler(n, seed), _doubts_of_plain(ratios, n)
    top, summary = plain.summarise(sampler, n)
    if not summary.mean[0]:
        raise ValueError(f"all n = {n:,} weights are 0; raise n, or use particles")
    logs = Estimate(summary.mean, summary.mean_se).log() + np.array([top, 2 * top])
    with np.errstate(over="ignore", divide="ignore"):
        variance = float(np.exp(2 * top + np.log(summary.variance[0])))
    found = _from_logs("plain", logs[0], logs[1])
    measured = {"variance": variance, "ess_fraction": float(summary.mean[0] ** 2 / summary.mean[1])}
    return replace(found, **measured, n=n, seed=seed, dof=n - 1, warnings=doubts)  # type: ignore[arg-type]


def _doubts_of_plain(ratios: Ratios, n: int) -> tuple[str, ...]:
    """A sample's variance has a relative error of sqrt(kurtosis / n), which it cannot see."""
    if (second := ratios.log_moment(2)) < 1e-28:  # W is 1, but for rounding
        return ()
    if math.isinf(second):
        return ("E[W²] is infinite, so no sample can estimate it.",)
    if math.isinf(fourth := ratios.log_moment(4)):
        return ("E[W⁴] is infinite, so no n gives a standard error. Use particles, or exact.",)
    logs = np.array([fourth, ratios.log_moment(3), second, 0])
    central = np.exp(logs - fourth) @ [1, -4, 6, -3]  # E[(W - 1)⁴] / E[W⁴]
    if central > 1e-9:
        log_kurtosis = fourth + math.log(central) - 2 * (second + math.log(-math.expm1(-second)))
    else:
        log_kurtosis = math.log(ratios.kurtosis_near_one())
    digits = log_kurtosis / math.log(10) - 2 * math.log10(MAX_RELATIVE_ERROR)
    if digits <= math.log10(n):
        return ()
    return (
        "The importance weights have a tail that this sample has hardly met, so the variance and "
        f"the standard errors are likely too small; n must reach 1e{math.ceil(digits)}. "
        "Use particles, or exact.",
    )


def _particles(ratios: Ratios, n: int, seed: int) -> Weights:
    runs = int(np.clip(n // _FEWEST_PARTICLES, 2, _MOST_RUNS))
    sizes, rng = (n + np.arange(runs)) // runs, np.random.default_rng(seed)
    spread, kurtosis = ratios.particle_spread()

    def log_moment(power: int) -> Estimate:
        """Each run is unbiased, so they are averaged before the log is taken."""
        logs = ratios.particles(power, sizes, rng)
        if np.isneginf(top := logs.max()):
            raise ValueError(f"all n = {n:,} particles came to a weight of 0; raise n")
        return Estimate.mean_of(np.exp(logs - top)).log() + top

    log_second = log_moment(2)
    found = _from_logs("particles", log_moment(1), log_second)
    enough = spread <= sizes[0] and kurtosis <= n * MAX_RELATIVE_ERROR**2
    doubts: tuple[str, ...] = ()
    if math.isinf(spread) and math.isinf(ratios.log_moment(2)):
        doubts = ("E[W²] is infinite, so no sample can estimate it.",)
    elif not enough or (kurtosis and runs < _FEWEST_RUNS):
        remedy = "raise n" if math.isfinite(spread) else "use exact"
        doubts = (f"The estimate rests on a few particles, so its error means little; {remedy}.",)
    return replace(found, n=n, seed=seed, dof=runs - 1, warnings=doubts)
