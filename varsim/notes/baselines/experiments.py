"""Section 5: what may be subtracted from the return, and what may not be done to it."""

from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim import closed_forms
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import ActionBaseline, MovingAverage, Normalised, RewardToGo
from varsim.notes.framework.budget import Budget, Measurement
from varsim.notes.framework.parameters import Horizon, Offset, Share, Within, experiment
from varsim.notes.framework.setting import Setting, noise_setting, standard_setting, uniform
from varsim.policies import Softmax
from varsim.problems import MDP, toys
from varsim.statistics.estimate import Estimate

# Arbitrary baselines for the standard setting.
BY_STATE = np.array([4.0, 1.0, 5.0])
BY_ACTION = np.array([[2.0, 3.0], [3.0, 4.0], [6.0, 4.0]])
ORTHOGONAL = np.array([[2.0, -5.0, 2.0]])  # to the scores of `three_arms`


def three_arms() -> Setting:
    """Equally likely arms under one parameter, with scores -1, 0 and 1."""
    return MDP.bandit([0, 1, 3]), Softmax([0.0], [[[-1], [0], [1]]])


def one_good_arm() -> Setting:
    """Equally likely arms whose rewards are positive, so that they can divide."""
    return uniform(MDP.bandit([4, 1, 1]))


class StateBaselines(Result):
    """Reward-to-go's moments under each baseline."""

    gradient: Floats
    none: Measurement
    constant: Measurement
    by_state: Measurement
    value: Measurement
    bad: Measurement  # -V
    moving_average: Measurement
    by_action: Measurement


@experiment
def state_baselines(
    *,
    baseline: Offset = 3.0,
    horizon: Horizon = 5,
    gamma: Share = 0.9,
    reward_mean: Annotated[float, Within(-10_000, 10_000)] = 0.0,
    rng: Any = None,
    quick: bool = False,
) -> StateBaselines:
    """Reward-to-go less a baseline b: good ones, bad ones, and one that sees the action.

    The estimate is the sum of gamma^t psi_t (Qhat_t - b).

    Parameters
    ----------
    baseline : float
        The constant baseline.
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
    StateBaselines
        The moments under each baseline, and the gradient.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.state_baselines(rng=0, quick=True)
    >>> print(result.value.total_variance.exact < result.none.total_variance.exact)
    True
    """
    setting = standard_setting(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    budget = Budget(rng, quick)

    def measure(estimator: vs.Estimator, steps: float) -> Measurement:
        return budget.measure(*setting, estimator, n=steps / horizon)

    return StateBaselines(
        gradient=closed_forms.direct_gradient(*setting),
        none=measure(RewardToGo(), 1e7),
        constant=measure(RewardToGo(baseline), 4e7),
        by_state=measure(RewardToGo(BY_STATE), 4e7),
        value=measure(RewardToGo("value"), 4e7),
        bad=measure(RewardToGo(-vs.values(*setting).V), 1e7),
        moving_average=measure(MovingAverage(window=2), 1e7),
        by_action=measure(ActionBaseline(BY_ACTION), 4e7),
    )


class RewardOffset(Result):
    """What each of ``offsets`` does to the variance, and the largest to the gradient."""

    horizon: int
    offsets: Floats
    variance: Estimate  # [offset], on pure noise, as is the next
    variance_with_baseline: Estimate
    gradient: Floats  # on three states, without the offset
    offset_gradient: Floats
    mean_with_baseline: Estimate
    terminating_mean: Estimate  # for the logit of going on, with the offset on a reward of 1


@experiment
def reward_offset(
    *, reward_mean: Offset = 1000.0, horizon: Horizon = 10, rng: Any = None, quick: bool = False
) -> RewardOffset:
    """Add an offset c to every reward, and take it away again with the baseline c (T - t).

    Parameters
    ----------
    reward_mean : float
        The largest offset c. A tenth and a hundredth of it are measured too.
    horizon : int
        The number of steps T.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    RewardOffset
        Variances without and with the baseline, and means where episodes do and do not end early.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.reward_offset(reward_mean=1, rng=0, quick=True)
    >>> print(result.variance.exact[-1], result.variance_with_baseline.exact[-1])
    440.0 55.0
    """
    budget, offsets = Budget(rng, quick), reward_mean * np.array([0.01, 0.1, 1])
    plain = standard_setting(horizon=horizon, gamma=1)
    shifted = standard_setting(horizon=horizon, gamma=1, reward_mean=reward_mean)
    steps_left = np.arange(horizon, 0, -1.0)[:, None]

    def variance(c: float, b: float | Floats) -> Estimate:
        return budget.measure(
            *noise_setting(horizon, c), RewardToGo(b), n=2e7 / horizon
        ).total_variance

    by_time = RewardToGo(np.tile((reward_mean + 1) * steps_left, 3))
    terminating = uniform(toys.stop_or_go(reward=1 + reward_mean))
    return RewardOffset(
        horizon=horizon,
        offsets=offsets,
        variance=Estimate.stack(variance(c, 0) for c in offsets),
        variance_with_baseline=Estimate.stack(variance(c, c * steps_left) for c in offsets),
        gradient=closed_forms.direct_gradient(*plain),
        offset_gradient=vs.gradient(*shifted),
        mean_with_baseline=budget.measure(*shifted, by_time, n=5e7 / horizon).mean,
        terminating_mean=budget.measure(*terminating, RewardToGo(), n=5e6).mean[0, 0],
    )


class ActionBaselines(Result):
    """Mean estimates with a baseline b(s, a)."""

    gradient: Floats
    arbitrary: Estimate
    corrected: Estimate
    q: Estimate
    arms_gradient: Floats  # on three arms with one feature, as is the next
    orthogonal: Estimate


@experiment
def action_baselines(
    *, horizon: Horizon = 5, gamma: Share = 0.9, rng: Any = None, quick: bool = False
) -> ActionBaselines:
    """Baselines b(s, a): an arbitrary one, the same corrected, Q, and one with E[psi b] = 0.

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
    ActionBaselines
        The mean estimate under each.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.action_baselines(rng=0, quick=True)
    >>> print(abs(result.q.exact).max() < 1e-9)
    True
    """
    budget, setting = Budget(rng, quick), standard_setting(horizon=horizon, gamma=gamma)
    arms = three_arms()

    def mean(estimator: ActionBaseline, steps: float = 4e7) -> Estimate:
        return budget.measure(*setting, estimator, n=steps / horizon).mean

    return ActionBaselines(
        gradient=closed_forms.direct_gradient(*setting),
        arbitrary=mean(ActionBaseline(BY_ACTION)),
        corrected=mean(ActionBaseline(BY_ACTION, corrected=True), 1.5e7),
        q=mean(ActionBaseline("value")),
        arms_gradient=closed_forms.direct_gradient(*arms),
        orthogonal=budget.measure(*arms, ActionBaseline(ORTHOGONAL), n=4e6).mean,
    )


class Divisors(Result):
    """Estimates whose weights are divided by something."""

    divisor: float
    undivided: Measurement  # on arms that pay 4, 1 and 1, as are the next two
    by_constant: Measurement
    by_return: Measurement
    example: Estimate  # on stop or go: undivided, over the length with V, and without


@experiment
def divisors(
    *, divisor: Annotated[float, Within(1e-6, 10**6)] = 4.0, rng: Any = None, quick: bool = False
) -> Divisors:
    """Divide the weights by a constant, by the return, and by the episode's length.

    Parameters
    ----------
    divisor : float
        The constant.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Divisors
        The moments on three arms, and the means where an action ends the episode.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.divisors(rng=0, quick=True)
    >>> print(result.example.exact.round(4))
    [0.5    0.3073 0.0208]
    """
    budget = Budget(rng, quick)
    arms, stopping = one_good_arm(), uniform(toys.stop_or_go())
    losses = RewardToGo(), Normalised("length", "value"), Normalised("length")
    return Divisors(
        divisor=divisor,
        undivided=budget.measure(*arms, RewardToGo(), n=2e6),
        by_constant=budget.measure(*arms, Normalised(divisor), n=2e6),
        by_return=budget.measure(*arms, Normalised("return", eps=0), n=2e6),
        example=Estimate.stack(budget.measure(*stopping, e, n=2e6).mean[0, 0] for e in losses),
    )
