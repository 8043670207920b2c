"""What each remedy for variance is worth: reward-to-go, a baseline, and a critic."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import TD, Estimator, Reinforce, RewardToGo, noisy_critic
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import (
    Horizon,
    Offset,
    Share,
    Within,
    experiment,
)
from varsim.notes.framework.setting import standard_setting
from varsim.notes.framework.tradeoff import Tradeoffs, describe, weigh_up
from varsim.notes.framework.variations import chosen_setting
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.estimate import Estimate

_STEPS = 2e7  # for each estimator


@experiment
def variance_ladder(
    *,
    horizon: Horizon = 30,
    gamma: Share = 0.99,
    critic_error: Annotated[float, Within(0)] = 0.5,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    estimators: Mapping[Any, Estimator] | None = None,
    rng: Any = None,
    quick: bool = False,
) -> Tradeoffs:
    """The total variance of each of ``estimators``, which are given by their labels.

    By default each adds one remedy to the last, on the three-state problem with this ``horizon``
    and ``gamma``. A problem given without a policy gets the uniform one.
    """
    mdp, policy = chosen_setting(mdp, policy, horizon=horizon, gamma=gamma)
    if estimators is None:
        estimators = _rungs(mdp, policy, critic_error)
    return weigh_up(Budget(rng, quick), mdp, policy, estimators, steps=_STEPS)


def _rungs(mdp: MDP, policy: Softmax, error: float) -> dict[Text, Estimator]:
    inexact = noisy_critic(mdp, policy, error, rng=0)  # part of the setting, whatever the seed
    return {
        Text("REINFORCE, with the whole return", "REINFORCE（整条轨迹回报）"): Reinforce(),
        Text("with reward-to-go", "加上因果性（reward-to-go）"): RewardToGo(),
        Text("and the baseline $V(s)$", "再减去 baseline $V(s)$"): RewardToGo("value"),
        Text("and an exact critic (TD)", "再用精确的 critic 自举（TD）"): TD("value"),
        Text("or a critic with errors of {error:g}", "或改用误差为 {error:g} 的 critic").format(
            error=error
        ): TD(inexact),
    }


@dataclass(frozen=True, eq=False, repr=False)
class Sources(Result):
    """Total variances, for the returns' scale, past rewards and the Monte Carlo return in turn."""

    shown = ("before", "after")

    before: Estimate
    after: Estimate
    setting: Text
    reward_mean: float


@experiment
def variance_sources(
    *,
    horizon: Horizon = 30,
    gamma: Share = 0.99,
    reward_mean: Offset = 1000.0,
    rng: Any = None,
    quick: bool = False,
) -> Sources:
    """Each source of variance before and after its remedy; the first has rewards raised."""
    plain, policy = standard_setting(horizon=horizon, gamma=gamma)
    raised, _ = standard_setting(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    problems = (raised, plain, plain)
    budget, n = Budget(rng, quick), max(_STEPS / horizon, 2e4)

    def variances(*estimators: Estimator) -> Estimate:
        pairs = zip(problems, estimators, strict=True)
        return Estimate.stack(budget.measure(m, policy, e, n=n).total_variance for m, e in pairs)

    before = variances(RewardToGo(), Reinforce(), RewardToGo("value"))
    after = variances(RewardToGo("value"), RewardToGo(), TD("value"))
    return Sources(before, after, describe(plain), reward_mean)
