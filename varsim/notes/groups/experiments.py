"""Estimators in which one episode's weight depends on the others in its batch or group."""

from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import GRPO, RLOO, BatchMean, FittedBaseline, draw_cost
from varsim.estimators.forms import Estimator
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import Ascending, Within, experiment
from varsim.notes.framework.setting import Setting, uniform
from varsim.notes.framework.tradeoff import Tradeoffs, labelled, weigh_up
from varsim.policies import Softmax
from varsim.problems import MDP, bernoulli_bandit, counterexamples, toys
from varsim.statistics.estimate import Estimate

_Sizes = Annotated[tuple[int, ...], Ascending(2, 1024)]
_Rates = Annotated[tuple[float, ...], Ascending(1e-3, 1 - 1e-3)]
_Size = Annotated[int, Within(2, 1024)]


def prompt(pass_rate: float) -> Setting:
    """One prompt, on which action 0 passes."""
    return MDP.bandit([1.0, 0.0]), Softmax.from_probabilities([[pass_rate, 1 - pass_rate]])


def rivals() -> list[Setting]:
    """Prompts that share one parameter: with uneven rewards, and with uneven pass rates."""
    problems = counterexamples.rival_prompts(), bernoulli_bandit([[0.61, 0.39], [0.0, 0.2]])
    return [(mdp, Softmax([0.0], toys.plus_minus_features(mdp.shape[0]) / 2)) for mdp in problems]


class BatchCoupling(Result):
    shown = ("batches", "same_batch", "leave_one_out", "fitted")

    batches: tuple[int, ...]
    same_batch: Tradeoffs  # by batch size
    leave_one_out: Tradeoffs
    fitted: Tradeoffs  # "in-batch" and "cross-fitted", on batches of `fitted_batch`
    fitted_batch: int
    two_arms: Tradeoffs  # the same-batch mean of two pulls of arms that pay 1 and 0


@experiment
def batch_coupling(
    *, batches: _Sizes = (2, 4, 16), rng: Any = None, quick: bool = False
) -> BatchCoupling:
    """Baselines that are taken from the batch whose gradient they are for.

    The batch's own mean return scales the gradient by (N − 1)/N. Leaving each episode out of its
    own baseline, or fitting it on the other half, leaves no bias.

    Parameters
    ----------
    batches : tuple of int
        The batch sizes N. 2 is always among them.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    BatchCoupling
        The mean estimate with each baseline, beside the true gradient.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.batch_coupling(batches=(4,), rng=0, quick=True)
    >>> print(result.same_batch.bias.exact.round(6))
    [0.5  0.25]
    """
    budget = Budget(rng, quick)
    N, batches = batches[0], tuple(sorted({2, *batches}))  # the bias is plainest at 2
    setting = uniform(counterexamples.detour())
    same_batch, leave_one_out = (
        weigh_up(budget, *setting, {B: BatchMean(B, leave_out) for B in batches}, steps=2e6)
        for leave_out in (False, True)
    )
    fits = {"in-batch": FittedBaseline(N), "cross-fitted": FittedBaseline(N, folds=2)}
    fitted = weigh_up(budget, *setting, fits, steps=4e6)
    two_arms = weigh_up(budget, *prompt(0.5), {2: BatchMean(2)}, steps=1e6)
    return BatchCoupling(batches, same_batch, leave_one_out, fitted, N, two_arms)


class PromptWeights(Result):
    """A prompt's weight is an estimator's mean over the true gradient, for rewards of 0 or 1."""

    shown = ("names", "pass_rates", "weights")

    names: tuple[Any, ...]
    sizes: tuple[int, ...]
    pass_rates: Floats
    weights: Estimate  # [estimator, pass rate]
    grid: Floats  # a fine one, for the exact engine alone
    exact_weights: Floats  # [estimator, grid]
    at_half: Floats  # [estimator], exact
    limits: Floats  # [estimator, 2]: as the pass rate goes to 0, and to 1


@experiment
def groups(
    *,
    sizes: _Sizes = (4, 16, 64),
    pass_rates: _Rates = (0.05, 0.2, 0.5, 0.8, 0.95),
    estimators: dict[Any, Estimator] | None = None,
    rng: Any = None,
    quick: bool = False,
) -> PromptWeights:
    """The weight that a group estimator gives a prompt, against the prompt's pass rate.

    The weight is the estimator's mean over the true gradient, for rewards of 0 or 1.

    Parameters
    ----------
    sizes : tuple of int
        The group sizes G. By default RLOO takes the first, and GRPO each.
    pass_rates : tuple of float
        Where to sample.
    estimators : dict, optional
        Your own estimators, by their labels.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    PromptWeights
        The sampled weights, and the exact ones on a fine grid.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.groups(sizes=(2,), pass_rates=(0.5,), rng=0, quick=True)
    >>> print(result.weights.exact.ravel().round(4))
    [1.     0.7071]
    """
    budget, rates = Budget(rng, quick), np.array(pass_rates)
    if estimators is None:
        estimators = {f"RLOO (G = {sizes[0]})": RLOO(sizes[0])}
        estimators |= {f"GRPO (G = {G})": GRPO(G, eps=0.0) for G in sizes}
    names, chosen = zip(*labelled(estimators).items(), strict=True)
    sizes = tuple(draw_cost(*prompt(0.5), each) for each in chosen)

    def weight(estimator: Estimator, G: int, p: float) -> Estimate:
        # Rare passes, or rare failures, need more responses for the same relative error.
        run = budget.measure(*prompt(p), estimator, n=min(2e5 / (p * (1 - p)), 1e7) / G)
        return (run.mean / run.truth)[0, 0]

    weights = Estimate.stack(
        Estimate.stack(weight(estimator, G, p) for p in rates)
        for estimator, G in zip(chosen, sizes, strict=True)
    )
    grid = np.linspace(min(rates[0], 0.02), max(rates[-1], 0.98), 49)
    settings = [prompt(p) for p in (*grid, 0.5, 1e-7, 1 - 1e-7)]
    exact = np.array([[vs.exact(*one, each).scale for one in settings] for each in chosen])
    return PromptWeights(
        names, sizes, rates, weights, grid, exact[:, :-3], exact[:, -3], exact[:, -2:]
    )


class RivalPrompts(Result):
    """Prompts that share one parameter: the logit of action 0, less that of action 1."""

    shown = ("size", "uneven_rewards", "uneven_pass_rates")

    size: int
    uneven_rewards: Tradeoffs  # RLOO and GRPO
    uneven_pass_rates: Tradeoffs  # GRPO


@experiment
def rival_prompts(*, size: _Size = 16, rng: Any = None, quick: bool = False) -> RivalPrompts:
    """Prompts that pull one parameter in opposite directions, where GRPO can reverse it.

    Parameters
    ----------
    size : int
        The group size G.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    RivalPrompts
        The mean estimates, where the prompts differ in their rewards and in their pass rates.

    Examples
    --------
    >>> import varsim as vs
    >>> means = vs.experiments.rival_prompts(rng=0, quick=True).uneven_rewards.mean
    >>> print(means.exact.ravel() > 0)  # RLOO, and GRPO
    [ True False]
    """
    budget, grpo = Budget(rng, quick), GRPO(size, eps=0.0)
    rewards, pass_rates = rivals()
    return RivalPrompts(
        size=size,
        uneven_rewards=weigh_up(budget, *rewards, {"RLOO": RLOO(size), "GRPO": grpo}, steps=1e7),
        uneven_pass_rates=weigh_up(budget, *pass_rates, {"GRPO": grpo}, steps=1e7),
    )
