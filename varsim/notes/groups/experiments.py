"""Estimators in which one episode's weight depends on the others in its batch or group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import varsim as vs
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.estimators import GRPO, RLOO, BatchMean, FittedBaseline
from varsim.estimators.forms import Estimator
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.tradeoff import Tradeoffs, labelled, weigh_up
from varsim.notes.framework.variations import ascending
from varsim.policies import Softmax
from varsim.problems import MDP, bernoulli_bandit, counterexamples, toys
from varsim.statistics.estimate import Estimate

_LARGEST_GROUP = 1024


@dataclass(frozen=True, eq=False, repr=False)
class BatchCoupling(Result):
    shown = ("batches", "same_batch", "leave_one_out", "fitted")

    batches: tuple[int, ...]
    same_batch: Tradeoffs  # by batch size
    leave_one_out: Tradeoffs
    fitted: Tradeoffs  # "in-batch" and "cross-fitted", on batches of `fitted_batch`
    fitted_batch: int
    two_arms: Tradeoffs  # the same-batch mean of two pulls of arms that pay 1 and 0


def batch_coupling(
    *, batches: tuple[int, ...] = (2, 4, 16), rng: Any = None, quick: bool = False
) -> BatchCoupling:
    """Baselines that are taken from the batch whose gradient they are for."""
    budget, batches = Budget(rng, quick), ascending("batches", batches, checks.count, 2, 1024)
    N, batches = batches[0], tuple(sorted({2, *batches}))  # the bias is plainest at 2
    setting = counterexamples.detour(), Softmax(np.zeros((3, 2)))
    same_batch, leave_one_out = (
        weigh_up(budget, *setting, {B: BatchMean(B, leave_out) for B in batches}, steps=2e6)
        for leave_out in (False, True)
    )
    fits = {"in-batch": FittedBaseline(N), "cross-fitted": FittedBaseline(N, folds=2)}
    fitted = weigh_up(budget, *setting, fits, steps=4e6)
    two_arms = weigh_up(budget, *_prompt(0.5), {2: BatchMean(2)}, steps=1e6)
    return BatchCoupling(batches, same_batch, leave_one_out, fitted, N, two_arms)


@dataclass(frozen=True, eq=False, repr=False)
class PromptWeights(Result):
    """A prompt's weight is an estimator's mean over the true gradient, for rewards of 0 or 1."""

    shown = ("names", "pass_rates", "weights")

    names: tuple[Any, ...]
    sizes: tuple[int, ...]
    pass_rates: Floats
    weights: Estimate  # [estimator, pass rate]
    grid: Floats  # a fine one, for the exact engine alone
    exact_weights: Floats  # [estimator, grid]


def groups(
    *,
    sizes: tuple[int, ...] = (4, 16, 64),
    pass_rates: tuple[float, ...] = (0.05, 0.2, 0.5, 0.8, 0.95),
    estimators: dict[Any, Estimator] | None = None,
    rng: Any = None,
    quick: bool = False,
) -> PromptWeights:
    """A prompt's weight against its pass rate: for ``estimators`` given by their labels.

    By default they are RLOO, and then GRPO at each of ``sizes``.
    """
    budget, sizes = Budget(rng, quick), ascending("sizes", sizes, checks.count, 2, _LARGEST_GROUP)
    rates = np.array(ascending("pass_rates", pass_rates, checks.number, 1e-3, 1 - 1e-3))
    if estimators is None:
        estimators = {f"RLOO (G = {sizes[0]})": RLOO(sizes[0])}
        estimators |= {f"GRPO (G = {G})": GRPO(G, eps=0.0) for G in sizes}
    names, chosen = zip(*labelled(estimators).items(), strict=True)
    sizes = tuple(getattr(each, "size", 1) for each in chosen)

    def weight(estimator: Estimator, G: int, p: float) -> Estimate:
        # Rare passes, or rare failures, need more responses for the same relative error.
        run = budget.measure(*_prompt(p), estimator, n=min(2e5 / (p * (1 - p)), 1e7) / G)
        return (run.mean / run.truth)[0, 0]

    weights = Estimate.stack(
        Estimate.stack(weight(estimator, G, p) for p in rates)
        for estimator, G in zip(chosen, sizes, strict=True)
    )
    grid = np.linspace(min(rates[0], 0.02), max(rates[-1], 0.98), 49)
    prompts = [_prompt(p) for p in grid]
    exact = np.array([[vs.exact(*prompt, each).scale for prompt in prompts] for each in chosen])
    return PromptWeights(names, sizes, rates, weights, grid, exact)


@dataclass(frozen=True, eq=False, repr=False)
class RivalPrompts(Result):
    """Prompts that share one parameter: the logit of action 0, less that of action 1."""

    shown = ("size", "uneven_rewards", "uneven_pass_rates")

    size: int
    uneven_rewards: Tradeoffs  # RLOO and GRPO
    uneven_pass_rates: Tradeoffs  # GRPO


def rival_prompts(*, size: int = 16, rng: Any = None, quick: bool = False) -> RivalPrompts:
    """Prompts that pull one parameter in opposite directions."""
    budget, G = Budget(rng, quick), checks.count("size", size, 2, _LARGEST_GROUP)
    estimators = {"RLOO": RLOO(G), "GRPO": GRPO(G, eps=0.0)}

    def on(mdp: MDP, names: Sequence[str], n: float) -> Tradeoffs:
        policy = Softmax([0.0], features=toys.plus_minus_features(mdp.shape[0]) / 2)
        return weigh_up(budget, mdp, policy, {name: estimators[name] for name in names}, steps=n)

    return RivalPrompts(
        G,
        on(counterexamples.rival_prompts(), ["RLOO", "GRPO"], 1e7),
        on(bernoulli_bandit([[0.61, 0.39], [0.0, 0.2]]), ["GRPO"], 1e7),
    )


def _prompt(pass_rate: float) -> tuple[MDP, Softmax]:
    return MDP.bandit([1.0, 0.0]), Softmax.from_probabilities([[pass_rate, 1 - pass_rate]])
