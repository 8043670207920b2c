"""Section 7′: the two ways in which a discount biases the estimate."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from varsim import closed_forms
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import RewardToGo
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.setting import standard_setting
from varsim.policies import Softmax
from varsim.problems import toys
from varsim.statistics.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class OuterDiscount(Result):
    """Each estimate is a pair: with the factor gamma^t, and without."""

    gamma: float
    gradient: Floats  # on the fork, at logits of 0
    mean: Estimate
    cross_slopes: Estimate  # [pair, 2]: each component's slope in the other logit, from -1 to 1
    example: Estimate


def outer_discount(*, gamma: float = 0.5, rng: Any = None, quick: bool = False) -> OuterDiscount:
    """The mean estimate and its Jacobian, where the first action decides whether a second comes."""
    budget, pair = Budget(rng, quick), (RewardToGo(), RewardToGo(outer_discount=False))
    mdp, features = toys.fork(gamma=gamma), np.array([[[1, 0], [0, 0]], [[0, 1], [0, 0]]])

    def means(logits: Floats) -> Estimate:
        policy = Softmax(logits, features)
        return Estimate.stack(budget.measure(mdp, policy, e, n=4e6).mean for e in pair)

    first, second = ((means(step) - means(-step)) / 2 for step in np.eye(2))
    example = toys.two_steps((1, 0), (-1.5, 0), gamma=0.5), Softmax([0.0], [[[1], [0]]] * 2)
    return OuterDiscount(
        gamma=gamma,
        gradient=closed_forms.direct_gradient(mdp, Softmax(np.zeros(2), features)),
        mean=means(np.zeros(2)),
        cross_slopes=Estimate.stack(Estimate.stack([second[i, 0], first[i, 1]]) for i in range(2)),
        example=Estimate.stack(budget.measure(*example, e, n=8e6).mean[0] for e in pair),
    )


@dataclass(frozen=True, eq=False, repr=False)
class Myopia(Result):
    gammas: tuple[float, ...]  # falling
    gradient: Floats  # of the undiscounted return
    discounted_gradients: Floats  # [gamma, S, A]
    means: Estimate  # [gamma, S, A]
    total_variance: Estimate  # [gamma]


def myopia(
    *,
    gammas: tuple[float, ...] = (1.0, 0.9, 0.7, 0.4),
    horizon: int = 5,
    rng: Any = None,
    quick: bool = False,
) -> Myopia:
    """An estimator that discounts, on a problem that does not."""
    budget, (mdp, policy) = Budget(rng, quick), standard_setting(horizon=horizon, gamma=1)
    falling = sorted({1.0, *(checks.number("gammas", x, 0, 1) for x in gammas)}, reverse=True)
    if len(falling) == 1:
        raise ValueError(f"gammas is {gammas}, but it needs a discount below 1")
    discounted = [mdp.replace(gamma=gamma) for gamma in falling]
    measured = [budget.measure(m, policy, RewardToGo("value"), n=2e7 / horizon) for m in discounted]
    gradients = np.array([closed_forms.direct_gradient(m, policy) for m in discounted])
    return Myopia(
        gammas=tuple(falling),
        gradient=gradients[0],
        discounted_gradients=gradients,
        means=Estimate.stack(m.mean for m in measured),
        total_variance=Estimate.stack(m.total_variance for m in measured),
    )
