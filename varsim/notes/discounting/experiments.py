"""Section 7′: the two ways in which a discount biases the estimate."""

from typing import Annotated, Any

import numpy as np

from varsim import closed_forms
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import RewardToGo
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import Horizon, Share, Within, experiment
from varsim.notes.framework.setting import Setting, gain_then_loss, standard_setting
from varsim.policies import Softmax
from varsim.problems import toys
from varsim.statistics.estimate import Estimate


def fork(gamma: float, logits: Floats) -> Setting:
    """Two choices, with a logit for action 0 in each."""
    return toys.fork(gamma=gamma), Softmax(logits, [[[1, 0], [0, 0]], [[0, 1], [0, 0]]])


class OuterDiscount(Result):
    """Each estimate is a pair: with the factor gamma^t, and without."""

    gamma: float
    gradient: Floats  # on the fork, at logits of 0
    mean: Estimate
    cross_slopes: Estimate  # [pair, 2]: each component's slope in the other logit, from -1 to 1
    example: Estimate


@experiment
def outer_discount(*, gamma: Share = 0.5, rng: Any = None, quick: bool = False) -> OuterDiscount:
    """Reward-to-go with and without the outer gamma^t: its mean, and that mean's Jacobian.

    In the problem, the first action decides whether a second comes.

    Parameters
    ----------
    gamma : float
        The discount.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    OuterDiscount
        Each quantity with the factor and without.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.outer_discount(rng=0, quick=True)
    >>> print(result.example.exact)
    [ 0.0625 -0.125 ]
    """
    budget, pair = Budget(rng, quick), (RewardToGo(), RewardToGo(outer_discount=False))

    def means(logits: Floats) -> Estimate:
        mdp, policy = fork(gamma, logits)
        return Estimate.stack(budget.measure(mdp, policy, e, n=4e6).mean for e in pair)

    first, second = ((means(step) - means(-step)) / 2 for step in np.eye(2))
    example = gain_then_loss()
    return OuterDiscount(
        gamma=gamma,
        gradient=closed_forms.direct_gradient(*fork(gamma, np.zeros(2))),
        mean=means(np.zeros(2)),
        cross_slopes=Estimate.stack(Estimate.stack([second[i, 0], first[i, 1]]) for i in range(2)),
        example=Estimate.stack(budget.measure(*example, e, n=8e6).mean[0] for e in pair),
    )


class Myopia(Result):
    """Reward-to-go less the value baseline, at each of ``gammas``."""

    gammas: tuple[float, ...]  # falling
    gradient: Floats  # of the undiscounted return
    discounted_gradients: Floats  # [gamma, S, A]
    means: Estimate  # [gamma, S, A]
    total_variance: Estimate  # [gamma]


def _some_discount(arguments: dict[str, Any]) -> None:
    if min(gammas := arguments["gammas"]) == 1:
        raise ValueError(f"gammas is {gammas}, but it needs a discount below 1")


@experiment
def myopia(
    *,
    gammas: Annotated[tuple[float, ...], Within(0, 1), _some_discount] = (1.0, 0.9, 0.7, 0.4),
    horizon: Horizon = 5,
    rng: Any = None,
    quick: bool = False,
) -> Myopia:
    """An estimator that discounts, on a problem that does not.

    Parameters
    ----------
    gammas : tuple of float
        The discounts, of which one must be below 1.
    horizon : int
        The number of steps T.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Myopia
        The mean and the total variance at each discount, in falling order from 1.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.myopia(gammas=(0.5,), rng=0, quick=True)
    >>> result.gammas
    (1.0, 0.5)
    """
    budget, (mdp, policy) = Budget(rng, quick), standard_setting(horizon=horizon, gamma=1)
    falling = sorted({1.0, *gammas}, reverse=True)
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
