"""Sections 2 to 4: what the score function estimates, and which rewards it needs."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import varsim as vs
from varsim import closed_forms
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import ImportanceWeighted, Reinforce, RewardToGo
from varsim.notes.framework.budget import Budget, Measurement
from varsim.notes.framework.setting import random_settings, standard_setting, uniform
from varsim.policies import Softmax
from varsim.problems import MDP, toys
from varsim.statistics.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class ScoreMean(Result):
    """The mean score in each state, ``[S, *parameters]``."""

    tabular: Estimate
    shared: Estimate  # with two parameters for all the states
    off_policy: Estimate  # tabular, but of actions drawn uniformly


def score_mean(*, rng: Any = None, quick: bool = False) -> ScoreMean:
    """With one step and a reward of 1, the estimate is the score itself."""
    budget, (mdp, tabular) = Budget(rng, quick), standard_setting(horizon=1)
    shared = Softmax([0.7, -0.4], [[[1, 0], [0, 2]], [[0, 1], [1, 1]], [[2, -1], [0, 0]]])
    states = [mdp.replace(start=s, reward=1, reward_std=0) for s in range(mdp.shape[0])]

    def means(policy: Softmax, estimator: vs.Estimator) -> Estimate:
        return Estimate.stack(budget.measure(s, policy, estimator, n=3e6).mean for s in states)

    unweighted = ImportanceWeighted(uniform(mdp)[1], weights="none")
    return ScoreMean(
        means(tabular, Reinforce()), means(shared, Reinforce()), means(tabular, unweighted)
    )


@dataclass(frozen=True, eq=False, repr=False)
class ReinforceMean(Result):
    horizon: int
    batches: tuple[int, ...]
    means: Estimate  # [batch, S, A]
    gradient: Floats  # found without the score function


def reinforce_mean(
    *,
    horizon: int = 5,
    gamma: float = 0.9,
    reward_mean: float = 0.0,
    batches: tuple[int, ...] = (1, 4, 32),
    rng: Any = None,
    quick: bool = False,
) -> ReinforceMean:
    """The mean of REINFORCE at several batch sizes."""
    mdp, policy = standard_setting(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    budget, sizes = Budget(rng, quick), [checks.count("batches", B, 1, 10**4) for B in batches]
    means = Estimate.stack(
        budget.measure(mdp, policy, Reinforce(), n=1.2e8 / horizon / B, batch=B).mean for B in sizes
    )
    return ReinforceMean(horizon, batches, means, closed_forms.direct_gradient(mdp, policy))


@dataclass(frozen=True, eq=False, repr=False)
class TwoWorlds(Result):
    """Sampled trajectories, with their probabilities under the true P and under another."""

    gradients: Floats  # [world, trajectory, S, A]: of log p(trajectory)
    score_sums: Floats  # [trajectory, S, A]
    log_ratios: Floats  # [world, trajectory]: of p(trajectory) under two policies
    log_ratios_across: Floats  # [trajectory]: with each policy in a world of its own
    log_policy_ratios: Floats  # [trajectory]: the sum over steps


def two_worlds(*, horizon: int = 5, rng: Any = None) -> TwoWorlds:
    """Differentiate and divide whole trajectories' probabilities, dynamics included."""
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


@dataclass(frozen=True, eq=False, repr=False)
class ScoreTimesReward(Result):
    products: Estimate  # [u, t, S, A]: the mean of psi_t r_u


def score_times_reward(
    *, horizon: int = 5, reward_mean: float = 0.0, rng: Any = None, quick: bool = False
) -> ScoreTimesReward:
    """Give each step its own copy of the parameters and pay at step u alone: REINFORCE's
    components for step t are then psi_t r_u."""
    T, budget = checks.count("horizon", horizon, 2, 20), Budget(rng, quick)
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


@dataclass(frozen=True, eq=False, repr=False)
class Causality(Result):
    gradient: Floats
    whole_return: Measurement
    reward_to_go: Measurement
    next_reward_only: Measurement
    variance_ratios: Floats  # reward-to-go's over the whole return's, on random problems
    example: Estimate  # total variance on two steps: whole return, reward-to-go


def causality(
    *,
    horizon: int = 5,
    gamma: float = 0.9,
    reward_mean: float = 0.0,
    rng: Any = None,
    quick: bool = False,
) -> Causality:
    """Weigh each score by every reward, by those still to come, and by the next alone."""
    setting = standard_setting(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    budget, both = Budget(rng, quick), (Reinforce(), RewardToGo())
    whole, to_go = np.array(
        [[vs.exact(*each, e).total_variance for each in random_settings()] for e in both]
    )
    example = uniform(toys.two_steps((-10, -10), (11, 10)))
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
