"""Estimates of J from another policy's episodes, and how their variance grows with the horizon."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim.common import checks
from varsim.common.arrays import Floats, Ints
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import DoublyRobust, Estimator, ImportanceWeighted
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import Ascending, Lag, Within, experiment
from varsim.notes.framework.setting import standard_setting
from varsim.notes.framework.variations import policies_apart, shifted
from varsim.policies import Softmax
from varsim.problems import MDP, toys
from varsim.statistics.estimate import Estimate

LONG_HORIZONS = (100, 1000)  # too long to sample a product of ratios
WRONG_CRITIC = np.array([[2.0, 5.0], [4.0, 3.0], [6.0, 8.0]])  # some Q for the three states

_V = Annotated[float, Within(1e-4, 0.5)]  # (1 + v)^1000 must fit a float
_Horizons = Annotated[tuple[int, ...], Ascending(1, 1000)]
_Mean = Annotated[float, Within(-1000, 1000)]
_Noise = Annotated[float, Within(1e-3, 1000)]


def ring(p: float, horizon: int) -> tuple[MDP, Softmax, Softmax]:
    """Three states in a ring, a target and a behaviour. Action 0 goes clockwise and pays 1."""
    moves = np.stack([np.roll(np.eye(3), step, axis=1) for step in (1, -1)], axis=1)
    mdp = MDP(moves, [[1, 0]] * 3, start=np.full(3, 1 / 3), horizon=horizon)
    target, behavior = (Softmax.from_probabilities([[x, 1 - x]] * 3) for x in (1 - p, p))
    return mdp, target, behavior


class OffPolicyVariances(Result):
    """Rows are whole-trajectory weights, per-decision ones, doubly robust, and marginal weights."""

    shown = ("horizons", "variance")

    horizons: tuple[int, ...]
    variance: Estimate  # [estimator, horizon]
    grid: Ints  # a fine one of horizons, for the exact engine alone
    exact_variance: Floats  # [estimator, grid]
    v: float | None  # None on the caller's own problem
    setting: Text
    n: int


@experiment
def off_policy(
    *,
    v: _V = 0.1,
    horizons: _Horizons = (1, 10, 20, 30, 60, 100),
    reward_mean: _Mean = 1.0,
    reward_std: _Noise = 1.0,
    mdp: MDP | None = None,
    target: Softmax | None = None,
    behavior: Softmax | None = None,
    rng: Any = None,
    quick: bool = False,
) -> OffPolicyVariances:
    """The variance of four unbiased estimates of J against the horizon.

    They weight the return by the whole trajectory's ratio, or each reward by the ratios so far; or
    they start from the exact critic, and weight its errors by those ratios, or by marginal ones.

    Parameters
    ----------
    v : float
        The variance of a step's ratio in the default problem, which has one state.
    horizons : tuple of int
        Those to sample at.
    reward_mean, reward_std : float
        Of the default problem's rewards, which ignore the action.
    mdp : MDP, optional
        Your own problem, whose horizon is replaced. It needs the next two.
    target, behavior : Softmax, optional
        The policy whose J is wanted, and the one that acts.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    OffPolicyVariances
        Exact and sampled. Samples that never met the heavy weights are marked as unreliable.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.off_policy(horizons=(10,), rng=0, quick=True)
    >>> print(result.variance.exact[:, 0].round(1))
    [185.3  65.7  17.5  11. ]
    """
    budget, n = Budget(rng, quick), int(min(4e5, 4e7 / horizons[-1]))
    if standard := mdp is None and target is None and behavior is None:
        mdp = toys.pure_noise(reward_mean=reward_mean, reward_std=reward_std)
        target, behavior = policies_apart(v)
    problem = checks.instance("mdp", mdp, MDP)
    policy = checks.instance("target", target, Softmax)
    acting = checks.instance("behavior", behavior, Softmax)
    estimators = (
        ImportanceWeighted(acting, estimand="J"),
        DoublyRobust(acting, critic=0),
        DoublyRobust(acting),
        DoublyRobust(acting, weights="marginal"),
    )
    grid = np.union1d(np.linspace(horizons[0], horizons[-1], 21).round(), horizons).astype(int)
    grid = np.union1d(grid, [T for T in (2, 3, 4) if horizons[0] < T < horizons[-1]]).astype(int)
    noise = Text(
        r"One state, independent rewards with mean {mean:g} and standard deviation {std:g}, ratios "
        r"of variance $v={v:g}$",
        r"单状态，各步奖励独立，均值 {mean:g}、标准差 {std:g}，比值的方差 $v={v:g}$",
    ).format(mean=reward_mean, std=reward_std, v=v)
    own = Text("{S:,} states, $\\gamma={gamma:g}$", "{S:,} 个状态，$\\gamma={gamma:g}$")
    return OffPolicyVariances(
        horizons=horizons,
        variance=Estimate.stack(
            _sampled(budget, problem, policy, each, horizons, n, warn=False) for each in estimators
        ),
        grid=grid,
        exact_variance=np.array([_exact(problem, policy, each, grid) for each in estimators]),
        v=v if standard else None,
        setting=noise if standard else own.format(S=problem.shape[0], gamma=problem.gamma),
        n=budget.draws(n),
    )


class CriticAndWeights(Result):
    """Per-decision weights on a critic's errors."""

    shown = ("J", "means", "variance")

    J: float  # on three states, as are the next two
    means: Estimate  # with no critic, a wrong one and the exact one
    saving: Estimate  # the variance with the exact critic, over that with none
    variance: Estimate  # [horizon], on pure noise with the exact critic
    long_variance: Floats  # [no critic or the exact one, LONG_HORIZONS], exact


@experiment
def doubly_robust(
    *,
    v: _V = 0.1,
    horizons: _Horizons = (1, 3, 8),
    reward_mean: _Mean = 1.0,
    reward_std: _Noise = 1.0,
    lag: Lag = 0.5,
    rng: Any = None,
    quick: bool = False,
) -> CriticAndWeights:
    """The doubly robust estimate of J: its mean with any critic, and its variance against T.

    Parameters
    ----------
    v : float
        The variance of a step's ratio on pure noise.
    horizons : tuple of int
        Those to sample at there.
    reward_mean, reward_std : float
        Of its rewards.
    lag : float
        On three states, by how much the behaviour's logit of action 0 is higher.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    CriticAndWeights
        The means on three states, and the variances on pure noise.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.doubly_robust(horizons=(1,), rng=0, quick=True)
    >>> print(abs(result.means.exact - result.J).max() < 1e-9)
    True
    """
    budget, (mdp, policy) = Budget(rng, quick), standard_setting()
    runs = [
        budget.measure(mdp, policy, DoublyRobust(shifted(policy, lag), critic), n=2e6)
        for critic in (0, WRONG_CRITIC, "value")
    ]
    noise = toys.pure_noise(reward_mean=reward_mean, reward_std=reward_std)
    target, behavior = policies_apart(v)
    pair = DoublyRobust(behavior, 0), DoublyRobust(behavior)
    return CriticAndWeights(
        J=vs.values(mdp, policy).J,
        means=Estimate.stack(run.mean for run in runs),
        saving=runs[2].total_variance / runs[0].total_variance,
        variance=_sampled(budget, noise, target, pair[1], horizons, 6e6),
        long_variance=np.array([_exact(noise, target, e, LONG_HORIZONS) for e in pair]),
    )


class MarginalWeights(Result):
    """Estimates of J whose weight at a step does not depend on the path that led there."""

    shown = ("J", "means", "variance")

    J: float  # on three states, as are the next two
    means: Estimate  # with no critic, and with a wrong one
    actions_only: Estimate  # the mean if a reward is weighted by its own action's ratio alone
    variance: Estimate  # [horizon], on pure noise with the exact critic
    ring_variance: Estimate  # [horizon], with no critic


@experiment
def marginal_weights(
    *,
    v: _V = 0.1,
    horizons: _Horizons = (1, 10, 100),
    reward_mean: _Mean = 1.0,
    reward_std: _Noise = 1.0,
    lag: Lag = 0.5,
    p: Annotated[float, Within(0.01, 0.99)] = 0.3,
    rng: Any = None,
    quick: bool = False,
) -> MarginalWeights:
    """Weight each step by the ratio of the two policies' chances of its state and action.

    Parameters
    ----------
    v : float
        The variance of a step's ratio on pure noise.
    horizons : tuple of int
        Those to sample at there, and on the ring.
    reward_mean, reward_std : float
        Of the rewards of pure noise.
    lag : float
        On three states, by how much the behaviour's logit of action 0 is higher.
    p : float
        On the ring, the behaviour goes clockwise with chance p, and the target with 1 - p.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    MarginalWeights
        The means on three states, and the variances on pure noise and on the ring.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.marginal_weights(horizons=(1, 10), rng=0, quick=True)
    >>> print(result.variance.exact)
    [ 1.1 11. ]
    """
    budget, (mdp, policy) = Budget(rng, quick), standard_setting()
    old = shifted(policy, lag)

    def mean(estimator: Estimator) -> Estimate:
        return budget.measure(mdp, policy, estimator, n=2e6).mean

    def variance(mdp: MDP, target: Softmax, behavior: Softmax, critic: float | str) -> Estimate:
        n = min(6e5, 6e7 / horizons[-1])
        return _sampled(
            budget, mdp, target, DoublyRobust(behavior, critic, "marginal"), horizons, n
        )

    noise = toys.pure_noise(reward_mean=reward_mean, reward_std=reward_std)
    return MarginalWeights(
        J=vs.values(mdp, policy).J,
        means=Estimate.stack(mean(DoublyRobust(old, Q, "marginal")) for Q in (0, WRONG_CRITIC)),
        actions_only=mean(ImportanceWeighted(old, "one-step", estimand="J")),
        variance=variance(noise, *policies_apart(v), "value"),
        ring_variance=variance(*ring(p, 1), 0),
    )


def _sampled(
    budget: Budget,
    mdp: MDP,
    target: Softmax,
    estimator: Estimator,
    horizons: Iterable[int],
    n: float,
    warn: bool = True,
) -> Estimate:
    """The variance at each horizon."""
    return Estimate.stack(
        budget.measure(
            mdp.replace(horizon=T), target, estimator, n=min(n, 1e8 / T), warn=warn
        ).total_variance
        for T in horizons
    )


def _exact(mdp: MDP, target: Softmax, estimator: Estimator, horizons: Iterable[int]) -> list[float]:
    return [vs.exact(mdp.replace(horizon=T), target, estimator).total_variance for T in horizons]
