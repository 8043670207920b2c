"""Section 10: the policy gradient as maximum likelihood, with advantages for weights."""

from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim import closed_forms
from varsim.common.arrays import Floats, Ints, divide_or_zero, sum_by
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import BehaviorCloning, RewardToGo
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.notes.framework.parameters import Within, experiment
from varsim.notes.framework.setting import uniform
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.estimate import Estimate

_MEANS = (-1.0, 0.2, 0.8, 2.0, 3.0)
FIVE_ARMS = MDP.bandit(_MEANS, 0.5)
DEMONSTRATOR = Softmax.from_probabilities([[0.1, 0.1, 0.2, 0.4, 0.2]])


class WeightedLikelihood(Result):
    shown = ("advantages", "before", "after")

    # One update on one sampled batch, each [A]:
    advantages: Floats  # the batch's mean for each action
    before: Floats
    after: Floats
    estimate: Floats  # the mean of advantage times score
    weighted_gradient: Floats  # of the mean of advantage times log pi, by differentiating that
    unweighted_gradient: Floats
    setting: Text
    batch: int
    step_size: float


@experiment
def weighted_likelihood(
    *,
    means: Annotated[tuple[float, ...], Within()] = _MEANS,
    reward_std: Annotated[float, Within(0)] = 0.5,
    batch: Annotated[int, Within(2, 10**6)] = 500,
    step_size: Annotated[float, Within(0, 1000)] = 1.0,
    rng: Any = None,
) -> WeightedLikelihood:
    """One step of gradient ascent from the uniform policy, on a bandit.

    The step is the gradient of the mean of Â log π(a) over a sampled batch, where Â = r − J.

    Parameters
    ----------
    means : tuple of float
        What each arm pays.
    reward_std : float
        The standard deviation of every reward.
    batch : int
        The number of pulls.
    step_size : float
        What the estimate is multiplied by.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    WeightedLikelihood
        Each action's advantage, and its probability before and after.

    Examples
    --------
    >>> import varsim as vs
    >>> update = vs.experiments.weighted_likelihood(means=(0, 1), rng=0)
    >>> print(update.after > update.before)
    [False  True]
    """
    mdp, policy = uniform(MDP.bandit(means, reward_std))
    paths = vs.sample_paths(mdp, policy, n=batch, rng=rng)
    actions, advantages = paths.actions.ravel(), paths.rewards.ravel() - vs.values(mdp, policy).J
    totals = sum_by(actions, advantages, len(means))
    estimate = policy.scores().sum(totals[None]) / batch
    updated = Softmax(policy.logits + step_size * estimate)

    def likelihood_gradient(weights: Floats | float) -> Floats:
        def likelihood(pi: Any) -> Any:
            return np.mean(weights * np.log(pi[0, actions]))

        return closed_forms.differentiate(likelihood, mdp, policy)[0]

    return WeightedLikelihood(
        advantages=divide_or_zero(totals, sum_by(actions, np.ones(batch), len(means))),
        before=policy.probabilities()[0],
        after=updated.probabilities()[0],
        estimate=estimate[0],
        weighted_gradient=likelihood_gradient(advantages),
        unweighted_gradient=likelihood_gradient(1.0),
        setting=describe(mdp, policy),
        batch=batch,
        step_size=step_size,
    )


class Imitation(Result):
    shown = ("demonstrator_J", "best_J")

    demonstrator_J: float
    best_J: float
    cloning_update: Estimate  # its mean, once the policy is the demonstrator
    updates: Ints
    cloning: Estimate  # J after so many updates, over independent runs, as is the next
    policy_gradient: Estimate


@experiment
def imitation(*, rng: Any = None, quick: bool = False) -> Imitation:
    """Train on five arms: by cloning a fair demonstrator, and by the policy gradient.

    Parameters
    ----------
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Imitation
        J along both trainings, beside the demonstrator's and the best.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.imitation(rng=0, quick=True)
    >>> print(result.policy_gradient.value[-1] > result.demonstrator_J)
    True
    """
    budget, (mdp, policy) = Budget(rng, quick), uniform(FIVE_ARMS)
    clone = BehaviorCloning(DEMONSTRATOR)
    settings: dict[str, Any] = {"step_size": 0.5, "updates": 150, "batch": 8, "records": 30}
    cloning, ascent = (
        vs.train(mdp, policy, e, runs=budget.draws(1024), rng=budget.rng, **settings)
        for e in (clone, RewardToGo("value"))
    )
    return Imitation(
        demonstrator_J=vs.values(mdp, DEMONSTRATOR).J,
        best_J=max(_MEANS),
        cloning_update=budget.measure(mdp, DEMONSTRATOR, clone, n=4e6).mean,
        updates=cloning.steps,
        cloning=Estimate.mean_of(cloning.J),
        policy_gradient=Estimate.mean_of(ascent.J),
    )
