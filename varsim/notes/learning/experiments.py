"""Training on tabular problems: what variance and bias do to the policy that is learned."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import varsim as vs
from varsim import learning
from varsim.common import checks
from varsim.common.arrays import Floats, Ints
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.common.typeset import Label
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.tradeoff import labelled
from varsim.notes.framework.variations import chosen_setting
from varsim.statistics.estimate import Estimate

_QUICK_SHORTENING = 5  # a quick run makes this many times fewer updates


@dataclass(frozen=True, eq=False, repr=False)
class GradientBandit(Result):
    shown = ("step_sizes", "final")

    step_sizes: tuple[float, ...]
    runs: int
    steps: Ints  # [record]
    best_arm: Estimate  # [baseline: none or the average, step size, record]: its probability
    diverged: tuple[learning.Divergence, ...]

    @property
    def final(self) -> Estimate:
        return self.best_arm[..., -1]


def gradient_bandit(
    *,
    step_sizes: tuple[float, ...] = (0.1, 0.4),
    reward_mean: float = 4.0,
    runs: int = 2000,
    updates: int = 1000,
    rng: Any = None,
    quick: bool = False,
) -> GradientBandit:
    """Sutton and Barto's Figure 2.5: each run has ten arms of its own, with N(4, 1) means."""
    budget = Budget(rng, quick)
    runs, updates = budget.draws(checks.count("runs", runs, 2, 10**5)), _updates(updates, quick)
    step_sizes = tuple(checks.number("step_sizes", each, 0) for each in step_sizes)
    means = budget.rng.normal(checks.number("reward_mean", reward_mean), 1, (runs, 10))
    bandits, uniform = [vs.MDP.bandit(own, 1.0) for own in means], vs.Softmax(np.zeros((1, 10)))
    shares: list[Floats] = []
    diverged: list[learning.Divergence] = []
    for estimator in (vs.Reinforce(), learning.AverageSoFar()):
        for step_size in step_sizes:
            training = learning.train(
                bandits,
                uniform,
                estimator,
                step_size=step_size,
                updates=updates,
                records=50,
                rng=budget.rng,
                warn=False,
            )
            pi = vs.Softmax(training.parameters.reshape(-1, 10)).probabilities()
            shares.append(pi.reshape(runs, -1, 10)[np.arange(runs), :, means.argmax(1)])
            diverged += training.diverged
    best_arm = Estimate.mean_of(np.stack(shares, 1).reshape(runs, 2, len(step_sizes), -1))
    return GradientBandit(step_sizes, runs, training.steps, best_arm, tuple(diverged))


@dataclass(frozen=True, eq=False, repr=False)
class Ascent(Result):
    shown = ("labels", "step_size", "final")

    labels: tuple[Label, ...]
    step_size: float
    runs: int
    steps: Ints  # [record]
    J: Estimate  # [estimator, record]: the mean over runs
    deciles: Floats  # [estimator, the first, the median and the last, record]
    exact: Floats  # [record]: J along the true gradient
    diverged: tuple[tuple[learning.Divergence, ...], ...]  # [estimator]

    @property
    def final(self) -> Estimate:
        return self.J[:, -1]


def corridor(
    *,
    corridor_step_size: float = 2**-9,
    corridor_runs: int = 1000,
    corridor_updates: int = 200,
    rng: Any = None,
    quick: bool = False,
) -> Ascent:
    """The short corridor, from going right one time in 20, without and with the value baseline.

    Both take the same step size: a larger one for the baseline would be mistaken for its effect.
    """
    policy = vs.Softmax(np.log([0.95, 0.05]), features=vs.problems.short_corridor_features())
    estimators: dict[Label, vs.Estimator] = {
        Text("baseline $V(s)$", "基线 $V(s)$"): vs.RewardToGo("value"),
        Text("no baseline", "无基线"): vs.RewardToGo(),
    }
    runs = checks.count("corridor_runs", corridor_runs, 2)
    updates = checks.count("corridor_updates", corridor_updates)
    checks.number("corridor_step_size", corridor_step_size, 0)
    if quick:
        runs, updates = min(runs, 200), min(updates, 100)
    mdp = vs.problems.short_corridor()
    return _ascent(mdp, policy, estimators, corridor_step_size, runs, updates, rng)


def biased_ascent(
    *,
    mdp: "vs.MDP | None" = None,
    policy: "vs.Softmax | None" = None,
    estimators: "Mapping[Any, vs.Estimator] | None" = None,
    step_size: float = 0.2,
    runs: int = 100,
    updates: int = 1000,
    rng: Any = None,
    quick: bool = False,
) -> Ascent:
    """Estimators side by side; by default, reward-to-go with and without its gamma^t.

    In the default problem one logit chooses in both of two steps, where the action pays 1 and then
    -1.5. At gamma 0.5 it is worth taking, but not to an estimator that drops gamma^t.
    """
    if mdp is None:
        mdp = vs.problems.two_steps([1.0, 0.0], [-1.5, 0.0], gamma=0.5)
        policy = policy or vs.Softmax([0.0], features=np.tile([[1.0], [0.0]], (2, 1, 1)))
    mdp, policy = chosen_setting(mdp, policy)
    estimators = estimators or {
        Text(r"with $\gamma^t$", r"保留 $\gamma^t$"): vs.RewardToGo("value"),
        Text(r"without $\gamma^t$", r"去掉 $\gamma^t$"): vs.RewardToGo("value", False),
    }
    runs, updates = checks.count("runs", runs, 2), _updates(updates, quick)
    checks.number("step_size", step_size, 0)
    return _ascent(mdp, policy, labelled(estimators), step_size, runs, updates, rng)


def _ascent(
    mdp: "vs.MDP",
    policy: "vs.Softmax",
    estimators: "Mapping[Label, vs.Estimator]",
    step_size: float,
    runs: int,
    updates: int,
    rng: Any,
) -> Ascent:
    settings: dict[str, Any] = {"step_size": step_size, "runs": runs, "updates": updates}
    generator = np.random.default_rng(checks.seed(rng))
    trained = [
        learning.train(mdp, policy, estimator, rng=generator, warn=False, **settings)
        for estimator in estimators.values()
    ]
    return Ascent(
        labels=tuple(estimators),
        step_size=step_size,
        runs=runs,
        steps=trained[0].steps,
        J=Estimate.stack(Estimate.mean_of(training.J) for training in trained),
        deciles=np.array([np.quantile(training.J, [0.1, 0.5, 0.9], 0) for training in trained]),
        exact=trained[0].exact.mean,
        diverged=tuple(training.diverged for training in trained),
    )


def _updates(updates: int, quick: bool) -> int:
    return max(checks.count("updates", updates) // (_QUICK_SHORTENING if quick else 1), 1)
