"""Which sampled returns estimate Q and A, as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import varsim as vs
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import ImportanceWeighted, RewardToGo
from varsim.experiments.budget import Budget
from varsim.experiments.estimate import Estimate
from varsim.experiments.setting import standard_setting
from varsim.experiments.tradeoff import Tradeoffs, weigh_up
from varsim.experiments.variations import shifted


@dataclass(frozen=True, eq=False, repr=False)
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


def estimands(
    *,
    horizon: int = 5,
    gamma: float = 0.9,
    baseline: float = 1.0,
    rng: Any = None,
    quick: bool = False,
) -> Estimands:
    """Average each kind of return over the episodes that share a state and action halfway."""
    checks.count("horizon", horizon, 1, 200)
    checks.number("baseline", baseline, -(10**9), 10**9)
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
