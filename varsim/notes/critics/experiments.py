"""Sections 5 and 7′: what a return estimates, and what a critic costs and saves."""

from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim.common.arrays import Floats, sum_by
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import (
    GAE,
    TD,
    CompatibleCritic,
    ImportanceWeighted,
    NStep,
    QWeighted,
    RewardToGo,
    along_paths,
    compatible_weights,
    natural_gradient,
)
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import Ascending, Horizon, Offset, Share, Within, experiment
from varsim.notes.framework.setting import chosen_setting, standard_setting
from varsim.notes.framework.tradeoff import Tradeoffs, weigh_up
from varsim.notes.framework.variations import blurred_critic, shifted
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.estimate import Estimate

_REPLICATES = 64
_FEATURES = np.stack([np.zeros((3, 3)), [[1, 0, 1], [0, 1, 1], [1, -2, -1]]], axis=1)
REDUNDANT = Softmax([-0.3, 0.2, 0.1], _FEATURES)  # a policy for the three states


class Critics(Result):
    """Estimators that use a critic, by its quality."""

    shown = ("exact_critic", "wrong_critic")

    exact_critic: Tradeoffs  # "Q", "TD", "n-step" and "GAE"
    wrong_critic: Tradeoffs  # the same
    baseline_only: Tradeoffs  # the wrong critic at lambda = 1
    critic_error: float


@experiment
def critics(
    *,
    horizon: Horizon = 5,
    gamma: Share = 0.9,
    critic_error: Annotated[float, Within()] = 0.5,
    lam: Share = 0.5,
    n_step: Horizon = 2,
    rng: Any = None,
    quick: bool = False,
) -> Critics:
    """Four ways to use a critic, with an exact one and with a wrong one.

    They are Q as the weight, TD, n-step returns and GAE.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    critic_error : float
        How far the critic is moved to its mean over states: 0 is exact, and 1 tells no state
        from another.
    lam : float
        GAE's lambda.
    n_step : int
        The number of rewards before the n-step return bootstraps.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Critics
        The bias and the variance of each, and of the wrong critic as a mere baseline.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.critics(rng=0, quick=True)
    >>> print(result.exact_critic.bias.exact.round(9))
    [0. 0. 0. 0.]
    """
    budget, (mdp, policy) = Budget(rng, quick), standard_setting(horizon=horizon, gamma=gamma)
    V, Q = (blurred_critic(mdp, policy, critic_error, of=of) for of in "VQ")
    uses = [
        {"Q": QWeighted(q), "TD": TD(v), "n-step": NStep(v, n_step), "GAE": GAE(v, lam)}
        for v, q in (("value", "value"), (V, Q))
    ]
    baseline_only = weigh_up(budget, mdp, policy, {"GAE": GAE(V, 1.0)}, steps=4e7)
    exact, wrong = (weigh_up(budget, mdp, policy, ways, steps=2e7) for ways in uses)
    return Critics(exact, wrong, baseline_only, critic_error)


class LambdaSweep(Result):
    """Errors of a batch's mean, as shares of the true gradient's squared length."""

    shown = ("squared_bias", "variance", "mse", "best_lam")

    runs: Tradeoffs  # by lambda
    squared_bias: Estimate
    variance: Estimate
    mse: Estimate
    grid: Floats  # a fine one, for the exact engine alone
    exact_squared_bias: Floats
    exact_variance: Floats
    best_lam: float  # on the grid
    batch: int
    critic: Text  # in a few words


@experiment
def gae(
    *,
    horizon: Horizon = 20,
    gamma: Share = 0.95,
    critic_error: Annotated[float, Within()] = 0.3,
    batch: Annotated[int, Within(1, 10**15)] = 16,
    lams: Annotated[tuple[float, ...], Ascending(0, 1)] = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    critic: Any = None,
    rng: Any = None,
    quick: bool = False,
) -> LambdaSweep:
    """GAE's squared bias, its variance, and their sum against lambda.

    Parameters
    ----------
    horizon : int
        The default problem's number of steps.
    gamma : float
        The default problem's discount.
    critic_error : float
        How far the critic is moved to its mean over states: 0 is exact, and 1 tells no state
        from another.
    batch : int
        The number of trajectories in an estimate.
    lams : tuple of float
        The values of lambda to sample at.
    mdp : MDP, optional
        Your own problem, in place of the default.
    policy : Softmax, optional
        The policy on ``mdp``; by default the uniform one.
    critic : array_like, optional
        Your own V, as ``[S]`` or ``[T, S]``, in place of the one with ``critic_error``.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    LambdaSweep
        Each as a share of the gradient's squared length, and the lambda of least error.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.gae(batch=1000, lams=(0, 1), rng=0, quick=True)
    >>> result.best_lam > 0.5
    True
    """
    mdp, policy = chosen_setting(mdp, policy, horizon=horizon, gamma=gamma)
    V = blurred_critic(mdp, policy, critic_error) if critic is None else critic
    runs = weigh_up(Budget(rng, quick), mdp, policy, {lam: GAE(V, lam) for lam in lams}, steps=1e7)
    bias, variance = runs.bias, runs.variance / (batch * runs.size**2)
    squared = bias.apply(np.square, 2 * bias.value + bias.se)

    grid = np.linspace(0, 1, 51)
    solved = [vs.exact(mdp, policy, GAE(V, lam), batch=batch) for lam in grid]
    curves = np.array([(np.sum(m.bias**2), m.total_variance) for m in solved]) / runs.size**2
    best = float(grid[curves.sum(1).argmin()])
    words = Text("$V$ shrunk {e:.0%} to its mean", "$V$ 向均值收缩 {e:.0%}").format(e=critic_error)
    words = words if critic is None else Text("a critic of your own", "自定的 critic")
    mse, (squares, variances) = squared + variance, curves.T
    return LambdaSweep(runs, squared, variance, mse, grid, squares, variances, best, batch, words)


class CompatibleFit(Result):
    """Two least-squares critics, and the gradient that they lead to."""

    shown = ("critics", "weights", "natural_gradient")

    critics: Tradeoffs  # fitted on the "scores", and on "other" features
    weights: Estimate  # of the fit on the scores, to sampled returns and to the true advantage
    natural_gradient: Floats


@experiment
def compatible_critic(
    *, horizon: Horizon = 5, gamma: Share = 0.9, rng: Any = None, quick: bool = False
) -> CompatibleFit:
    """Fit the advantage by least squares, on the scores and on as many other features.

    The policy's third feature is the sum of the first two. So no fit is perfect in three states,
    and of the many that are best, one has the shortest weights.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    CompatibleFit
        The estimates that the fits give, and the weights of the fit on the scores.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.compatible_critic(rng=0, quick=True)
    >>> print(abs(result.weights.exact - result.natural_gradient).max() < 1e-9)
    True
    """
    budget, (mdp, _) = Budget(rng, quick), standard_setting(horizon=horizon, gamma=gamma)
    policy, other = REDUNDANT, np.roll(_FEATURES, 1, axis=0)
    fits = {"scores": CompatibleCritic(), "other": CompatibleCritic(other)}

    n = budget.draws(8e6 / horizon / _REPLICATES)
    replicates = [_fit_to_returns(mdp, policy, n, budget.rng) for _ in range(_REPLICATES)]
    weights = Estimate.mean_of(replicates, exact=compatible_weights(mdp, policy))
    runs = weigh_up(budget, mdp, policy, fits, steps=2e7)
    return CompatibleFit(runs, weights, natural_gradient(mdp, policy))


def _fit_to_returns(mdp: MDP, policy: Softmax, n: int, rng: np.random.Generator) -> Any:
    """The shortest w that brings psi·w nearest to the centred reward-to-go of ``n`` episodes."""
    paths, psi = vs.sample_paths(mdp, policy, n=n, rng=rng), policy.scores().table
    returns = along_paths.to_go(paths.rewards, mdp.gamma)
    pairs = paths.chain.pair[paths.branches].ravel()
    discounts = np.broadcast_to(paths.discounts, returns.shape)
    visits, totals = (
        sum_by(pairs, x.ravel(), len(psi))
        for x in (discounts, discounts * (returns - returns.mean(0)))
    )
    return np.linalg.lstsq(psi.T * visits @ psi, psi.T @ totals, rcond=1e-9)[0]


class Estimands(Result):
    """Means given the state and action at ``step``, each ``[S, A]``."""

    shown = ("step", "Q", "reward_to_go", "whole_return")

    step: int
    Q: Floats
    A: Floats
    reward_to_go: Estimate
    whole_return: Estimate
    cut_short: Estimate  # the step's own reward, and nothing after it
    bootstrapped: Estimate  # the same, and then the exact V
    minus_value: Estimate
    minus_baseline: Estimate
    baseline: float
    gradient: Tradeoffs  # with that baseline, and from stale episodes without weights


@experiment
def estimands(
    *,
    horizon: Annotated[int, Within(1, 200)] = 5,
    gamma: Share = 0.9,
    baseline: Offset = 1.0,
    rng: Any = None,
    quick: bool = False,
) -> Estimands:
    """Average each kind of return over the episodes that share a state and action halfway.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    baseline : float
        The constant b in G_t - b.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Estimands
        The averages, beside Q and the advantage A.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.estimands(rng=0, quick=True)
    >>> print(abs(result.reward_to_go.value - result.Q).max() < 0.2)
    True
    """
    budget, (mdp, policy) = Budget(rng, quick), standard_setting(horizon=horizon, gamma=gamma)
    t, truth = horizon // 2, vs.values(mdp, policy)
    paths = vs.sample_paths(mdp, policy, n=budget.draws(5e6 / horizon), rng=budget.rng)
    taken, rewards = paths.branches[:, 0, t], paths.rewards[:, 0, t:]
    pair, reached = paths.chain.pair[taken], paths.chain.successor[taken]
    episodes = [np.flatnonzero(pair == each) for each in range(truth.Q[t].size)]

    def given_pair(x: Floats) -> Estimate:
        means = Estimate.stack(Estimate.mean_of(x[rows]) for rows in episodes)
        return means[np.arange(len(episodes)).reshape(mdp.shape)]

    G = given_pair(rewards @ paths.discounts[: horizon - t])
    later = truth.V[t + 1, reached] if t + 1 < horizon else 0.0
    stale = ImportanceWeighted(shifted(policy, 0.5), "none")
    gradients = {"constant": RewardToGo(baseline), "stale": stale}
    return Estimands(
        step=t,
        Q=truth.Q[t],
        A=truth.Q[t] - truth.V[t, :, None],
        reward_to_go=G,
        whole_return=given_pair(paths.returns[:, 0]),
        cut_short=given_pair(rewards[:, 0]),
        bootstrapped=given_pair(rewards[:, 0] + gamma * later),
        minus_value=G - truth.V[t, :, None],
        minus_baseline=G - baseline,
        baseline=baseline,
        gradient=weigh_up(budget, mdp, policy, gradients, steps=4e7),
    )
