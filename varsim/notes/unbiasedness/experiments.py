"""Sections 2 to 4: what the score function estimates, and which rewards it needs."""

from functools import partial
from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim import closed_forms
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import ImportanceWeighted, Reinforce, RewardToGo
from varsim.notes.framework.budget import Budget, Measurement
from varsim.notes.framework.parameters import Horizon, Offset, Share, Within, experiment
from varsim.notes.framework.setting import Setting, random_settings, standard_setting, uniform
from varsim.policies import Softmax
from varsim.problems import MDP, toys
from varsim.statistics.estimate import Estimate

SHARED_POLICY = Softmax([0.7, -0.4], [[[1, 0], [0, 2]], [[0, 1], [1, 1]], [[2, -1], [0, 0]]])


def debt_first() -> Setting:
    """Two steps, on which the first reward is a good baseline for the second."""
    return uniform(toys.two_steps((-10, -10), (11, 10)))


class ScoreMean(Result):
    """The mean score in each state, ``[S, *parameters]``."""

    tabular: Estimate
    shared: Estimate  # with two parameters for all the states
    off_policy: Estimate  # tabular, but of actions drawn uniformly


@experiment
def score_mean(*, rng: Any = None, quick: bool = False) -> ScoreMean:
    """The mean of the score psi(s, a) over the actions, in each of three states.

    With one step and a reward of 1, REINFORCE's estimate is the score itself.

    Parameters
    ----------
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    ScoreMean
        The means for two policies, and for actions that another policy has drawn.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.score_mean(rng=0, quick=True)
    >>> print(abs(result.tabular.value).max() < 0.01)
    True
    """
    budget, (mdp, tabular) = Budget(rng, quick), standard_setting(horizon=1)
    states = [mdp.replace(start=s, reward=1, reward_std=0) for s in range(mdp.shape[0])]

    def means(policy: Softmax, estimator: vs.Estimator) -> Estimate:
        return Estimate.stack(budget.measure(s, policy, estimator, n=3e6).mean for s in states)

    unweighted = ImportanceWeighted(uniform(mdp)[1], weights="none")
    return ScoreMean(
        means(tabular, Reinforce()), means(SHARED_POLICY, Reinforce()), means(tabular, unweighted)
    )


class ReinforceMean(Result):
    """REINFORCE's mean at each of ``batches``, beside the gradient."""

    horizon: int
    batches: tuple[int, ...]
    means: Estimate  # [batch, S, A]
    gradient: Floats  # found without the score function


@experiment
def reinforce_mean(
    *,
    horizon: Horizon = 5,
    gamma: Share = 0.9,
    reward_mean: Offset = 0.0,
    batches: Annotated[tuple[int, ...], Within(1, 10**4)] = (1, 4, 32),
    rng: Any = None,
    quick: bool = False,
) -> ReinforceMean:
    """The mean of REINFORCE, R times the sum of psi_t, at several batch sizes.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    reward_mean : float
        Added to every reward.
    batches : tuple of int
        The numbers N of trajectories in an estimate.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    ReinforceMean
        The mean at each batch size, and the gradient found by differentiating J.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.reinforce_mean(batches=(1,), rng=0, quick=True)
    >>> print(abs(result.means.exact - result.gradient).max() < 1e-9)
    True
    """
    mdp, policy = standard_setting(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    budget = Budget(rng, quick)
    means = Estimate.stack(
        budget.measure(mdp, policy, Reinforce(), n=1.2e8 / horizon / B, batch=B).mean
        for B in batches
    )
    return ReinforceMean(horizon, batches, means, closed_forms.direct_gradient(mdp, policy))


class TwoWorlds(Result):
    """Sampled trajectories, with their probabilities under the true P and under another."""

    gradients: Floats  # [world, trajectory, S, A]: of log p(trajectory)
    score_sums: Floats  # [trajectory, S, A]
    log_ratios: Floats  # [world, trajectory]: of p(trajectory) under two policies
    log_ratios_across: Floats  # [trajectory]: with each policy in a world of its own
    log_policy_ratios: Floats  # [trajectory]: the sum over steps


@experiment
def two_worlds(*, horizon: Horizon = 5, rng: Any = None) -> TwoWorlds:
    """Differentiate and divide the probabilities of ten trajectories, dynamics included.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    TwoWorlds
        The gradient of log p(trajectory) and the log of its ratio, under two transition tables.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.two_worlds(rng=0)
    >>> print(abs(result.gradients - result.score_sums).max() < 1e-9)
    True
    """
    mdp, policy = standard_setting(horizon=horizon)
    (S, A), o, scores = mdp.shape, mdp.outcomes, policy.scores()
    paths = vs.sample_paths(mdp, policy, n=10, rng=rng)
    s, a, following = paths.states[:, 0], paths.actions[:, 0], paths.successors[:, 0]
    true = np.zeros((S, A, S))
    true[o.state, o.action, o.next_state] = o.probability
    worlds, pi, mu = (true, np.full(true.shape, 1 / S)), scores.pi, np.full((S, A), 1 / A)

    def log_probability(P: Floats, pi: Any) -> Any:
        return np.log(mdp.start[s[:, 0]]) + np.log(pi[s, a] * P[s, a, following]).sum(1)

    gradients = [
        closed_forms.differentiate(partial(log_probability, P), mdp, policy) for P in worlds
    ]
    return TwoWorlds(
        gradients=np.array(gradients),
        score_sums=scores.sum(np.eye(S * A)[s * A + a].sum(1).reshape(-1, S, A)),
        log_ratios=np.array([log_probability(P, pi) - log_probability(P, mu) for P in worlds]),
        log_ratios_across=log_probability(worlds[0], pi) - log_probability(worlds[1], mu),
        log_policy_ratios=np.log(pi / mu)[s, a].sum(1),
    )


class ScoreTimesReward(Result):
    """The products of one step's score with another step's reward."""

    products: Estimate  # [u, t, S, A]: the mean of psi_t r_u


@experiment
def score_times_reward(
    *,
    horizon: Annotated[int, Within(2, 20)] = 5,
    reward_mean: Offset = 0.0,
    rng: Any = None,
    quick: bool = False,
) -> ScoreTimesReward:
    """The mean of psi_t r_u, for every pair of steps.

    Each step gets its own copy of the parameters, and only step u pays. REINFORCE's components
    for step t are then psi_t r_u.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    reward_mean : float
        Added to every reward.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    ScoreTimesReward
        The means, by u and t.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.score_times_reward(horizon=2, rng=0, quick=True)
    >>> print(abs(result.products.exact[0, 1]).max() < 1e-12)
    True
    """
    T, budget = horizon, Budget(rng, quick)
    mdp, policy = standard_setting(horizon=T, reward_mean=reward_mean)
    S, K = mdp.shape[0], len(mdp.outcomes.state)
    t, o = np.repeat(np.arange(T), K), mdp.outcomes.take(np.tile(np.arange(K), T))
    steps = o._replace(state=t * S + o.state, next_state=(t + 1) % T * S + o.next_state)
    start, copies = np.pad(mdp.start, (0, (T - 1) * S)), Softmax(np.tile(policy.logits, (T, 1)))

    def products(u: int) -> Estimate:
        paying = steps._replace(reward=o.reward * (t == u), reward_std=o.reward_std * (t == u))
        unrolled = MDP.from_outcomes(*paying, start=start, horizon=T)
        mean = budget.measure(unrolled, copies, Reinforce(), n=1e7 / T).mean
        return mean[np.arange(T * S).reshape(T, S)]

    return ScoreTimesReward(Estimate.stack(map(products, range(T))))


class Causality(Result):
    """The same problem under three weights for the score."""

    gradient: Floats
    whole_return: Measurement
    reward_to_go: Measurement
    next_reward_only: Measurement
    variance_ratios: Floats  # reward-to-go's over the whole return's, on random problems
    example: Estimate  # total variance on two steps: whole return, reward-to-go


@experiment
def causality(
    *,
    horizon: Horizon = 5,
    gamma: Share = 0.9,
    reward_mean: Offset = 0.0,
    rng: Any = None,
    quick: bool = False,
) -> Causality:
    """Weigh each score by every reward, by those still to come, and by the next alone.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    reward_mean : float
        Added to every reward.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Causality
        The three estimators' moments, and the variances on the two-step counterexample.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.causality(rng=0, quick=True)
    >>> print(result.example.exact)
    [ 0.375 55.375]
    """
    setting = standard_setting(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    budget, both = Budget(rng, quick), (Reinforce(), RewardToGo())
    whole, to_go = np.array(
        [[vs.exact(*each, e).total_variance for each in random_settings()] for e in both]
    )
    example = debt_first()
    return Causality(
        gradient=closed_forms.direct_gradient(*setting),
        whole_return=budget.measure(*setting, Reinforce(), n=1e7 / horizon),
        reward_to_go=budget.measure(*setting, RewardToGo(), n=1e8 / horizon),
        next_reward_only=budget.measure(
            *setting, RewardToGo(discount=0.0, outer_discount=False), n=1e8 / horizon
        ),
        variance_ratios=to_go / whole,
        example=Estimate.stack(budget.measure(*example, e, n=2e6).total_variance for e in both),
    )
