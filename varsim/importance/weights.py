"""The moments of W, the product of target over behaviour along a trajectory, in log space."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.errors import Unreliable
from varsim.common.results import Result
from varsim.dynamics import Chain
from varsim.dynamics.products import FEW, log_moment, unmet_tail
from varsim.estimators.ratios import acting, ratios
from varsim.importance import particles
from varsim.importance.plain import LogWeights
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.sampling.trust import WIDE

_REPLICATES = 64


@dataclass(frozen=True, eq=False, repr=False)
class Weights(Result):
    """Moments of the importance weight. Past float64's range, only the log stays finite."""

    shown = ("method", "log_second_moment", "log_second_moment_se", "ess_fraction", "warnings")

    method: str
    log_second_moment: float  # the natural log of E[W²]
    log_second_moment_se: float
    mean: float
    mean_se: float
    variance: float
    ess_fraction: float  # E[W]² / E[W²]
    n: int | None = None
    seed: int | None = None
    dof: int | None = None  # of the standard errors, for Student's t
    warnings: tuple[str, ...] = ()  # why the standard errors should not be trusted

    @property
    def reliable(self) -> bool:
        return not self.warnings


def importance_weights(
    mdp: MDP,
    target: Softmax,
    behavior: Softmax,
    *,
    method: Literal["exact", "plain", "particles"] = "exact",
    n: int | None = None,
    rng: Any = None,
) -> Weights:
    """The moments of W on trajectories of ``behavior``.

    "exact" uses dynamic programming. "plain" averages over ``n`` trajectories, and fails once W is
    heavy-tailed. "particles" resamples ``n`` particles at each step, and reaches any horizon.
    """
    checks.choice("method", method, ("exact", "plain", "particles"))
    chain, ratio = _ratios(mdp, target, behavior)
    if method == "exact":
        mean = math.exp(log_moment(chain, ratio, 1))
        return _covered(method, max(log_moment(chain, ratio, 2), 0.0), 0.0, mean, 0.0)
    if n is None:
        raise ValueError(f"n is None, but method {method!r} needs a number of draws")
    sample = _plain if method == "plain" else _particles
    result = sample(chain, ratio, checks.count("n", n, 2), checks.seed(rng))
    if result.warnings:
        warnings.warn(" ".join(result.warnings), Unreliable, stacklevel=2)
    return result


def sample_log_weights(
    mdp: MDP, target: Softmax, behavior: Softmax, *, n: int, rng: Any = None
) -> Floats:
    """``[n]``: log W on independent trajectories of ``behavior``."""
    n = checks.count("n", n, 1, 10**8)
    return LogWeights(*_ratios(mdp, target, behavior), n, checks.seed(rng)).all()


def _ratios(mdp: MDP, target: Softmax, behavior: Softmax) -> tuple[Chain, Floats]:
    chain = acting(checks.instance("mdp", mdp, MDP), behavior)
    ratio = ratios(mdp, checks.instance("target", target, Softmax), behavior)
    return chain, ratio.ravel()[chain.pair]


def _covered(method: str, log_second: float, error: float, mean: float, mean_se: float) -> Weights:
    """The result where E[W] = 1 can be relied on, as the behaviour covers the target."""
    spread = max(log_second, 0)
    with np.errstate(over="ignore"):
        variance = float(np.expm1(spread))
    return Weights(method, log_second, error, mean, mean_se, variance, math.exp(-spread))


def _plain(chain: Chain, ratio: Floats, n: int, seed: int) -> Weights:
    top, sums = LogWeights(chain, ratio, n, seed).power_sums()
    if not sums[0]:
        raise ValueError(f"all n = {n:,} weights are 0; raise n, or use particles")
    first, second, fourth = sums / n
    with np.errstate(over="ignore", divide="ignore"):
        log_variance = 2 * top + np.log(max(second - first**2, 0) * n / (n - 1))
        mean, variance = np.exp([top + math.log(first), log_variance]).tolist()
    doubt = unmet_tail(chain, ratio, n)
    return Weights(
        method="plain",
        log_second_moment=2 * float(top) + math.log(second),
        log_second_moment_se=math.sqrt(max(fourth / second**2 - 1, 0) / (n - 1)),
        mean=mean,
        mean_se=math.sqrt(variance / n),
        variance=variance,
        ess_fraction=float(first**2 / second),
        n=n,
        seed=seed,
        dof=n - 1,
        warnings=(f"{doubt} Use particles, or exact.",) if doubt else (),
    )


def _particles(chain: Chain, ratio: Floats, n: int, seed: int) -> Weights:
    if chain.horizon is None and math.isinf(log_moment(chain, ratio, 2)):
        raise ValueError("horizon is None and E[W²] is infinite, so particles would never end")
    runs, rng = int(np.clip(n // 16, 2, _REPLICATES)), np.random.default_rng(seed)
    sizes = (n + np.arange(runs)) // runs

    def moment(power: int) -> tuple[float, float]:
        """Its log, and its relative error. Replicates are averaged before the log is taken."""
        with np.errstate(divide="ignore"):
            logs = particles.log_estimates(chain, power * np.log(ratio), sizes, rng)
        if np.isneginf(top := float(logs.max())):
            raise ValueError(f"all n = {n:,} particles came to a weight of 0; raise n")
        scaled = np.exp(logs - top)
        return top + math.log(scaled.mean()), float(scaled.std(ddof=1) / scaled.mean() / runs**0.5)

    (log_second, error), (log_mean, mean_error) = moment(2), moment(1)
    share = chain.probability * ratio * ratio
    rare = chain.by_state(share * (sizes[0] * chain.probability < FEW)) > WIDE * chain.by_state(
        share
    )
    doubts: tuple[str, ...] = ()
    if error > WIDE or rare.any():
        doubts = ("The estimate rests on a few particles, so its error means little; raise n.",)
    mean = math.exp(log_mean)
    found = _covered("particles", log_second, error, mean, mean * mean_error)
    return replace(found, n=n, seed=seed, dof=runs - 1, warnings=doubts)
