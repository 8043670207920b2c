"""Section 8: how variance grows with the horizon T, and falls with the batch size B."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim import closed_forms
from varsim.common.arrays import Bools, Floats
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import Estimator, ImportanceWeighted, Reinforce, RewardToGo
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.notes.framework.parameters import Ascending, Offset, Within, experiment
from varsim.notes.framework.setting import Setting, chosen_setting, noise_setting, standard_setting
from varsim.policies import Softmax
from varsim.problems import MDP, toys
from varsim.statistics.estimate import Estimate

REFERENCE_HORIZON = 10  # the notes' first row, against which the others are measured

_Horizons = Annotated[tuple[int, ...], Ascending(1, 10**5)]
_Spread = Annotated[float, Within(1e-3, 10**6)]


def lasting_luck(horizon: int) -> Setting:
    """Scores of ±1, and a coin that decides all of an episode's rewards."""
    return toys.lasting_luck(horizon=horizon), Softmax([0.0], toys.plus_minus_features(2))


class Growth(Result):
    """A variance at each horizon, and the power of T fitted to it, given two horizons or more."""

    shown = ("closed_form", "variance", "exponent")

    closed_form: Floats
    variance: Estimate
    closed_form_exponent: float | None
    exponent: Estimate | None
    slopes: Floats  # of log variance against log T, from each horizon to the next

    @property
    def power(self) -> int | None:
        """2 or 3, if the variance grows like that power of T between the two longest horizons."""
        return next((k for k in (2, 3) if (abs(self.slopes[-1:] - k) < 0.15).any()), None)


class HorizonSweep(Result):
    shown = ("horizons", "reward_to_go")

    horizons: tuple[int, ...]
    reward_std: float
    reward_mean: float
    custom: Text | None  # the caller's problem: the next two are on it, and have no formulas
    reward_to_go: Growth
    whole_return: Growth
    # Where the assumptions fail:
    shift: float  # the mean reward of the next two: `reward_mean`, or 1 if that is 0
    shifted: Growth
    shifted_with_baseline: Growth
    correlated: Growth  # all of an episode's rewards are +1, or all are -1
    discounted: Growth  # gamma = 0.9
    # At the reference horizon:
    to_go: Estimate  # [t]: the variance of the reward-to-go from each step
    example: Estimate  # with rewards N(1, 1): without a baseline, and with V


@experiment
def horizon(
    *,
    horizons: _Horizons = (1, 3, 10, 30, 100, 300, 1000),
    reward_mean: Offset = 0.0,
    reward_std: _Spread = 1.0,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    rng: Any = None,
    quick: bool = False,
) -> HorizonSweep:
    """The variance of one trajectory's estimate against the horizon T.

    With scores of ±1 and independent rewards of mean μ and variance σ², reward-to-go has variance
    σ²T(T+1)/2 + μ²T(T+1)(2T+1)/6. Problems that break those assumptions are measured too.

    Parameters
    ----------
    horizons : tuple of int
        The horizons T.
    reward_mean : float
        The mean of every reward.
    reward_std : float
        The standard deviation of every reward.
    mdp : MDP, optional
        Your own problem, in place of the default.
    policy : Softmax, optional
        The policy; on your own problem, by default the uniform one.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    HorizonSweep
        For each estimator and problem, the formula, the sampled variance and the fitted power of T.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.horizon(horizons=(2, 10), rng=0, quick=True)
    >>> print(result.reward_to_go.variance.exact.round(6))
    [ 3. 55.]
    """
    budget, T = Budget(rng, quick), horizons
    shift = reward_mean or 1.0

    def growth(
        formula: Floats | None, setting: Callable[[int], Setting], estimator: Estimator, n: float
    ) -> Growth:
        variance = Estimate.stack(
            budget.measure(*setting(steps), estimator, n=n / max(steps / 1000, 1)).total_variance
            for steps in T
        )
        formula = variance.best if formula is None else formula
        if len(T) == 1 or not (variance.value > 0).all():
            return Growth(formula, variance, None, None, np.empty(0))
        slope = _slope_weights(T)
        fitted = (variance.log() * slope).sum()
        slopes = np.diff(np.log(formula)) / np.diff(np.log(T))
        return Growth(formula, variance, float(slope @ np.log(formula)), fitted, slopes)

    def discounted(steps: int) -> Setting:
        mdp, policy = noise_setting(steps, 0.0, reward_std)
        return mdp.replace(gamma=0.9), policy

    def own(steps: int) -> Setting:
        problem, acting = chosen_setting(mdp, policy)
        return problem.replace(horizon=steps), acting

    asked = partial(noise_setting, reward_mean=reward_mean, reward_std=reward_std)
    shifted = partial(asked, reward_mean=shift)
    formula = partial(closed_forms.reward_to_go_variance, T, reward_std=reward_std)
    whole = closed_forms.whole_return_variance(T, reward_std=reward_std, reward_mean=reward_mean)
    levelling = closed_forms.discounted_variance(T, 0.9, reward_std=reward_std)
    custom = None
    if mdp is not None or policy is not None:
        custom = describe(*own(T[-1]), horizon=False)
        to_go, naive = (growth(None, own, e, 2e5) for e in (RewardToGo(), Reinforce()))
    else:
        to_go = growth(formula(reward_mean=reward_mean), asked, RewardToGo(), 1.2e7)
        naive = growth(whole, asked, Reinforce(), 6e5)
    return HorizonSweep(
        horizons=T,
        reward_std=reward_std,
        reward_mean=reward_mean,
        custom=custom,
        reward_to_go=to_go,
        whole_return=naive,
        shift=shift,
        shifted=growth(formula(reward_mean=shift), shifted, RewardToGo(), 2e5),
        shifted_with_baseline=growth(formula(), shifted, RewardToGo("value"), 2e5),
        correlated=growth(formula(reward_mean=1, reward_std=0), lasting_luck, RewardToGo(), 1e5),
        discounted=growth(levelling, discounted, RewardToGo(), 2e5),
        to_go=_to_go_variances(budget, reward_mean, reward_std),
        example=Estimate.stack(
            budget.measure(
                *noise_setting(REFERENCE_HORIZON, 1), RewardToGo(b), n=1e7
            ).total_variance
            for b in (0.0, "value")
        ),
    )


class BatchSweep(Result):
    shown = ("horizons", "batches", "variance", "needed")

    horizons: tuple[int, ...]
    batches: tuple[int, ...]
    reward_mean: float
    reward_std: float
    closed_form: Floats  # [T, B]
    variance: Estimate  # [T, B]
    derived: Bools  # [T, B]: one trajectory's sampled variance over B, not real batch means
    single_closed_form: Floats  # [T], as are the next three
    single: Estimate  # the variance of one trajectory
    needed_closed_form: Floats
    needed: Estimate  # derived: `single` over the formula at the reference horizon, such as 55
    bias: Estimate  # [B, S, A]: of an estimator that leaves out gamma^t
    single_bias: Floats


@experiment
def batch(
    *,
    horizons: _Horizons = (10, 100, 1000),
    batches: Annotated[tuple[int, ...], Ascending(1, 10**4)] = (1, 3, 10, 30, 100),
    reward_mean: Offset = 0.0,
    reward_std: _Spread = 1.0,
    rng: Any = None,
    quick: bool = False,
) -> BatchSweep:
    """The variance of a mean of B trajectories, which is one trajectory's over B.

    Real batches are drawn where T·B is at most 1,000.

    Parameters
    ----------
    horizons : tuple of int
        The horizons T.
    batches : tuple of int
        The batch sizes B.
    reward_mean : float
        The mean of every reward.
    reward_std : float
        The standard deviation of every reward.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    BatchSweep
        The variance at each T and B, and the B that brings it back to that of T = 10.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.batch(horizons=(10,), batches=(1, 5), rng=0, quick=True)
    >>> print(result.variance.exact.round(6))
    [[55. 11.]]
    """
    budget, T, B = Budget(rng, quick), horizons, batches
    derived = np.outer(T, B) > 1000
    derived[0, 0] = T[0] * B[0] > 10**6  # so that any one T and B asked for are really sampled

    def sampled(steps: int, size: int, n: float) -> Estimate:
        setting, n = noise_setting(steps, reward_mean, reward_std), n / max(steps * size / 1000, 1)
        return budget.measure(*setting, RewardToGo(), n=n, batch=size).total_variance

    single = Estimate.stack(sampled(steps, 1, 1e6) for steps in T)
    variance = Estimate.stack(
        Estimate.stack(
            single[i] / size if derived[i, j] or size == 1 else sampled(steps, size, 3e5)
            for j, size in enumerate(B)
        )
        for i, steps in enumerate(T)
    )
    formula = closed_forms.reward_to_go_variance(T, reward_std=reward_std, reward_mean=reward_mean)
    reference = closed_forms.reward_to_go_variance(REFERENCE_HORIZON, reward_std=reward_std)
    biased = (*standard_setting(gamma=0.5), RewardToGo("value", outer_discount=False))
    return BatchSweep(
        horizons=T,
        batches=B,
        reward_mean=reward_mean,
        reward_std=reward_std,
        closed_form=formula[:, None] / np.array(B),
        variance=variance,
        derived=derived & (np.array(B) > 1),
        single_closed_form=formula,
        single=single,
        needed_closed_form=formula / reference,
        needed=single / reference,
        bias=Estimate.stack(budget.measure(*biased, n=2e6 / size, batch=size).bias for size in B),
        single_bias=vs.exact(*biased).bias,
    )


def _slope_weights(horizons: tuple[int, ...]) -> Floats:
    """Weights that give the least-squares slope against log T, over the longer horizons."""
    x, long = np.log(horizons), np.array(horizons) >= min(REFERENCE_HORIZON, horizons[-2])
    centred = (x - x[long].mean()) * long
    return centred / (centred @ centred)


def _to_go_variances(budget: Budget, reward_mean: float, reward_std: float) -> Estimate:
    mdp, policy = noise_setting(REFERENCE_HORIZON, reward_mean, reward_std)
    rewards = vs.sample_paths(mdp, policy, n=budget.draws(3e5), rng=budget.rng).rewards[:, 0]
    to_go = rewards[:, ::-1].cumsum(1)[:, ::-1]
    the_return = ImportanceWeighted(policy, estimand="J")
    exact = [
        vs.exact(mdp.replace(horizon=left), policy, the_return).variance
        for left in range(REFERENCE_HORIZON, 0, -1)
    ]
    return Estimate.mean_of((to_go - to_go.mean(0)) ** 2, exact)
