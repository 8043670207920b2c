"""What each remedy for variance is worth: reward-to-go, a baseline, and a critic."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import varsim as vs
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.common.typeset import Label
from varsim.experiments.budget import Budget
from varsim.experiments.estimate import Estimate
from varsim.experiments.setting import standard_setting

_STEPS = 2e7  # for each estimator


@dataclass(frozen=True, eq=False, repr=False)
class Ladder(Result):
    shown = ("labels", "variance")

    labels: tuple[Label, ...]
    variance: Estimate  # total, for each estimator
    bias: Floats  # its length, as a share of the gradient's; exact, or else sampled
    states: int
    horizon: int | None
    gamma: float
    n: int


def variance_ladder(
    *,
    horizon: int = 30,
    gamma: float = 0.99,
    critic_error: float = 0.5,
    mdp: "vs.MDP | None" = None,
    policy: "vs.Softmax | None" = None,
    estimators: "Mapping[Any, vs.Estimator] | None" = None,
    rng: Any = None,
    quick: bool = False,
) -> Ladder:
    """The total variance of each of ``estimators``, which are given by their labels.

    By default each adds one remedy to the last, on the three-state problem with this ``horizon``
    and ``gamma``. A problem given without a policy gets the uniform one.
    """
    if mdp is None:
        mdp, standard = standard_setting(horizon=horizon, gamma=gamma)
        policy = policy or standard
    shape = checks.instance("mdp", mdp, vs.MDP).available.shape
    policy = policy or vs.Softmax(np.zeros(shape))
    if estimators is None:
        estimators = _rungs(mdp, policy, checks.number("critic_error", critic_error, 0))
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError('estimators must map labels to estimators, as in {"plain": vs.Reinforce()}')

    budget, n = Budget(rng, quick), max(_STEPS / (mdp.horizon or 100), 2e4)
    runs = [budget.measure(mdp, policy, estimator, n=n) for estimator in estimators.values()]
    bias = [run.bias.value if run.bias.exact is None else run.bias.exact for run in runs]
    lengths = np.array([np.linalg.norm(each) for each in bias])
    return Ladder(
        labels=tuple(each if isinstance(each, Text) else str(each) for each in estimators),
        variance=Estimate.stack(run.total_variance for run in runs),
        bias=lengths / (np.linalg.norm(runs[0].truth) or 1.0),
        states=shape[0],
        horizon=mdp.horizon,
        gamma=mdp.gamma,
        n=runs[0].n,
    )


def _rungs(mdp: "vs.MDP", policy: "vs.Softmax", error: float) -> "dict[Text, vs.Estimator]":
    from varsim.estimators import noisy_critic

    inexact = noisy_critic(mdp, policy, error, rng=0)  # part of the setting, whatever the seed
    return {
        Text("REINFORCE, with the whole return", "REINFORCE（整条轨迹回报）"): vs.Reinforce(),
        Text("with reward-to-go", "加上因果性（reward-to-go）"): vs.RewardToGo(),
        Text("and the baseline $V(s)$", "再减去 baseline $V(s)$"): vs.RewardToGo("value"),
        Text("and an exact critic (TD)", "再用精确的 critic 自举（TD）"): vs.TD("value"),
        Text("or a critic with errors of {error:g}", "或改用误差为 {error:g} 的 critic").format(
            error=error
        ): vs.TD(inexact),
    }


@dataclass(frozen=True, eq=False, repr=False)
class Sources(Result):
    """Total variances, for the returns' scale, past rewards and the Monte Carlo return in turn."""

    shown = ("before", "after")

    before: Estimate
    after: Estimate
    horizon: int
    gamma: float
    reward_mean: float


def variance_sources(
    *,
    horizon: int = 30,
    gamma: float = 0.99,
    reward_mean: float = 1000.0,
    rng: Any = None,
    quick: bool = False,
) -> Sources:
    """Each source of variance before and after its remedy; the first has rewards raised."""
    plain, policy = standard_setting(horizon=horizon, gamma=gamma)
    raised, _ = standard_setting(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    problems = (raised, plain, plain)
    budget, n = Budget(rng, quick), max(_STEPS / horizon, 2e4)

    def variances(*estimators: "vs.Estimator") -> Estimate:
        pairs = zip(problems, estimators, strict=True)
        return Estimate.stack(budget.measure(m, policy, e, n=n).total_variance for m, e in pairs)

    before = variances(vs.RewardToGo(), vs.Reinforce(), vs.RewardToGo("value"))
    after = variances(vs.RewardToGo("value"), vs.RewardToGo(), vs.TD("value"))
    return Sources(before, after, horizon, gamma, reward_mean)
