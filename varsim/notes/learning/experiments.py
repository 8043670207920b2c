"""Training on tabular problems: what variance and bias do to the policy that is learned."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim import learning
from varsim.common.arrays import Bools, Floats, Ints
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.common.typeset import Label
from varsim.notes.framework import phrases
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.notes.framework.parameters import Offset, Within, experiment
from varsim.notes.framework.setting import chosen_setting, gain_then_loss
from varsim.notes.framework.tradeoff import labelled
from varsim.statistics.bias import is_biased
from varsim.statistics.estimate import Estimate

_QUICK_SHORTENING = 5  # a quick run makes this many times fewer updates

_Runs = Annotated[int, Within(2, 10**5)]
_Updates = Annotated[int, Within(1)]
_StepSize = Annotated[float, Within(0)]


class GradientBandit(Result):
    shown = ("step_sizes", "final")

    step_sizes: tuple[float, ...]
    reward_mean: float
    runs: int
    steps: Ints  # [record]
    best_arm: Estimate  # [baseline: none or the average, step size, record]: its probability
    diverged: tuple[learning.Divergence, ...]

    @property
    def final(self) -> Estimate:
        return self.best_arm[..., -1]


@experiment
def gradient_bandit(
    *,
    step_sizes: Annotated[tuple[float, ...], Within(0)] = (0.1, 0.4),
    reward_mean: Offset = 4.0,
    runs: _Runs = 2000,
    updates: _Updates = 1000,
    rng: Any = None,
    quick: bool = False,
) -> GradientBandit:
    """Sutton and Barto's Figure 2.5: ten-armed bandits, without and with a baseline.

    The baseline is the average reward so far. Each run has arms of its own, with N(``reward_mean``,
    1) means.

    Parameters
    ----------
    step_sizes : tuple of float
        Each is tried without and with the baseline.
    reward_mean : float
        The mean of the arms' means.
    runs : int
        The number of independent runs.
    updates : int
        The number of updates in a run.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Make fewer and shorter runs.

    Returns
    -------
    GradientBandit
        The probability of the best arm along training.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.experiments.gradient_bandit(runs=8, updates=10, rng=0).final.value.shape
    (2, 2)
    """
    budget = Budget(rng, quick)
    runs, updates = budget.draws(runs), _updates(updates, quick)
    means = budget.rng.normal(reward_mean, 1, (runs, 10))
    bandits, uniform = [vs.MDP.bandit(own, 1.0) for own in means], vs.Softmax(np.zeros((1, 10)))
    shares: list[Floats] = []
    diverged: list[learning.Divergence] = []
    settings: dict[str, Any] = {"updates": updates, "records": 50, "rng": budget.rng, "warn": False}
    for estimator, step_size in product((vs.Reinforce(), learning.AverageSoFar()), step_sizes):
        training = learning.train(bandits, uniform, estimator, step_size=step_size, **settings)
        pi = vs.Softmax(training.parameters.reshape(-1, 10)).probabilities()
        shares.append(pi.reshape(runs, -1, 10)[np.arange(runs), :, means.argmax(1)])
        diverged += training.diverged
    best_arm = Estimate.mean_of(np.stack(shares, 1).reshape(runs, 2, len(step_sizes), -1))
    return GradientBandit(step_sizes, reward_mean, runs, training.steps, best_arm, tuple(diverged))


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
    biased: Bools  # [estimator]: whether it is known to be, at the first policy
    setting: Text

    @property
    def final(self) -> Estimate:
        return self.J[:, -1]


@experiment
def corridor(
    *,
    corridor_step_size: _StepSize = 2**-9,
    corridor_runs: _Runs = 1000,
    corridor_updates: _Updates = 200,
    rng: Any = None,
    quick: bool = False,
) -> Ascent:
    """Train on the short corridor, with and without the value baseline.

    The policy starts by going right one time in 20. Both take the same step size: a larger one for
    the baseline would be mistaken for its effect.

    Parameters
    ----------
    corridor_step_size : float
        The step size.
    corridor_runs : int
        The number of independent runs.
    corridor_updates : int
        The number of updates in a run.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Make fewer and shorter runs.

    Returns
    -------
    Ascent
        J along training for each estimator, and along the true gradient.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.corridor(corridor_runs=4, corridor_updates=5, rng=0)
    >>> print(result.exact[-1] > result.exact[0])
    True
    """
    policy = vs.Softmax(np.log([0.95, 0.05]), features=vs.problems.short_corridor_features())
    estimators: dict[Label, vs.Estimator] = {
        Text("baseline $V(s)$", "基线 $V(s)$"): vs.RewardToGo("value"),
        phrases.NO_BASELINE: vs.RewardToGo(),
    }
    runs, updates = corridor_runs, corridor_updates
    if quick:
        runs, updates = min(runs, 200), min(updates, 100)
    mdp = vs.problems.short_corridor()
    return _ascent(mdp, policy, estimators, corridor_step_size, runs, updates, rng)


@experiment
def biased_ascent(
    *,
    mdp: "vs.MDP | None" = None,
    policy: "vs.Softmax | None" = None,
    estimators: "Mapping[Any, vs.Estimator] | None" = None,
    step_size: _StepSize = 0.2,
    runs: _Runs = 100,
    updates: _Updates = 1000,
    rng: Any = None,
    quick: bool = False,
) -> Ascent:
    """Train with several estimators; by default, reward-to-go with and without its γᵗ.

    In the default problem one logit chooses in both of two steps, where the action pays 1 and then
    −1.5. At γ = 0.5 it is worth taking, but not to an estimator that drops γᵗ.

    Parameters
    ----------
    mdp : MDP, optional
        Your own problem, in place of the default.
    policy : Softmax, optional
        The policy; on your own problem, by default the uniform one.
    estimators : dict, optional
        Your own estimators, by their labels.
    step_size : float
        The step size that they share.
    runs : int
        The number of independent runs.
    updates : int
        The number of updates in a run.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Make fewer and shorter runs.

    Returns
    -------
    Ascent
        J along training for each estimator, and along the true gradient.

    Examples
    --------
    >>> import varsim as vs
    >>> kept, dropped = vs.experiments.biased_ascent(runs=20, updates=100, rng=0).final.value
    >>> print(kept > dropped)
    True
    """
    if mdp is None:
        mdp, default = gain_then_loss()
        policy = policy or default
    mdp, policy = chosen_setting(mdp, policy)
    estimators = estimators or {
        Text(r"with $\gamma^t$", r"保留 $\gamma^t$"): vs.RewardToGo("value"),
        Text(r"without $\gamma^t$", r"去掉 $\gamma^t$"): vs.RewardToGo("value", False),
    }
    updates = _updates(updates, quick)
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
    generator = Budget(rng, False).rng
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
        biased=np.array([_known_biased(mdp, policy, each) for each in estimators.values()]),
        setting=describe(mdp),
    )


def _known_biased(mdp: "vs.MDP", policy: "vs.Softmax", estimator: "vs.Estimator") -> bool:
    try:
        moments = vs.exact(mdp, policy, estimator)
    except vs.Intractable:
        return False
    size = np.linalg.norm(moments.gradient) + np.sqrt(
        np.nan_to_num(moments.total_variance, posinf=0)
    )
    return bool(is_biased(np.linalg.norm(moments.bias), size))


def _updates(updates: int, quick: bool) -> int:
    return max(updates // (_QUICK_SHORTENING if quick else 1), 1)
