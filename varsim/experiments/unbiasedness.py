"""What the score function estimates."""

from dataclasses import dataclass
from typing import Any

from varsim import closed_forms
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import Reinforce
from varsim.experiments.budget import Budget
from varsim.experiments.estimate import Estimate
from varsim.experiments.setting import standard_setting


@dataclass(frozen=True, eq=False, repr=False)
class ReinforceMean(Result):
    batches: tuple[int, ...]
    means: Estimate  # [batch, S, A]
    gradient: Floats  # found without the score function
    undiscounted_gradient: Floats


def reinforce_mean(
    *,
    horizon: int = 5,
    gamma: float = 0.9,
    batches: tuple[int, ...] = (1, 4, 32),
    rng: Any = None,
    quick: bool = False,
) -> ReinforceMean:
    """The mean of REINFORCE at several batch sizes."""
    budget, (mdp, policy) = Budget(rng, quick), standard_setting(horizon=horizon, gamma=gamma)
    means = Estimate.stack(
        budget.measure(mdp, policy, Reinforce(), n=1e7 / checks.count("batch", B), batch=B).mean
        for B in batches
    )
    gradient = closed_forms.direct_gradient(mdp, policy)
    undiscounted = closed_forms.direct_gradient(mdp.replace(gamma=1), policy)
    return ReinforceMean(batches, means, gradient, undiscounted)
