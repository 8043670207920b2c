"""Several estimators on one problem: how far off each is, and how noisy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators.forms import Estimator
from varsim.notes.framework.budget import Budget
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Tradeoffs(Result):
    """Each array has an entry for each of ``names``."""

    shown = ("names", "mean", "variance")
    exported = ("names", "mean", "truth", "bias_length", "variance", "n")

    names: tuple[Any, ...]
    mean: Estimate
    variance: Estimate  # in total, at equal cost: that of one draw times its trajectories
    truth: Floats
    n: int  # trajectories for each
    setting: Text  # the problem, in a few words
    grouped: bool  # whether some draw takes several trajectories

    @property
    def size(self) -> float:
        """The length of the true gradient, which biases are given as shares of."""
        if (size := float(np.linalg.norm(self.truth))) < 1e-12:
            raise ValueError("the true gradient is 0 here, so a bias cannot be a share of it")
        return size

    @property
    def bias_length(self) -> Estimate:
        return lengths(self.mean - self.truth)

    @property
    def bias(self) -> Estimate:
        """The length of each bias, as a share of the gradient's."""
        return self.bias_length / self.size


def weigh_up(
    budget: Budget, mdp: MDP, policy: Softmax, estimators: Mapping[Any, Estimator], *, steps: float
) -> Tradeoffs:
    """Measure each estimator on about so many ``steps``."""
    estimators = labelled(estimators)
    n = float(f"{max(steps / (mdp.horizon or 100), 2e4):.2g}")  # a round number, for captions
    sizes = [getattr(estimator, "size", 1) for estimator in estimators.values()]
    runs = [
        budget.measure(mdp, policy, estimator, n=n / size)
        for estimator, size in zip(estimators.values(), sizes, strict=True)
    ]
    mean = Estimate.stack(run.mean for run in runs)
    variance = Estimate.stack(run.total_variance for run in runs) * sizes
    names, grouped = tuple(estimators), max(sizes) > 1
    return Tradeoffs(names, mean, variance, runs[0].truth, budget.draws(n), describe(mdp), grouped)


def labelled(estimators: Mapping[Any, Estimator]) -> dict[Any, Estimator]:
    """A caller's estimators by their labels, checked."""
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError('estimators must map labels to estimators, as in {"plain": vs.Reinforce()}')
    return dict(estimators)


def describe(mdp: MDP) -> Text:
    """The problem in a few words, for a caption."""
    return Text(
        r"{S} states, $T={T}$, $\gamma={gamma:g}$", r"{S} 个状态，$T={T}$，$\gamma={gamma:g}$"
    ).format(S=mdp.shape[0], T=mdp.horizon or r"\infty", gamma=mdp.gamma)


def lengths(vectors: Estimate) -> Estimate:
    """The length of each entry along the first axis.

    A length is off by no more than the length of the vector's error, so the standard error given
    is on the safe side, whatever the correlations and even at a length of 0.
    """

    def flat(x: Any) -> Any:
        return x.reshape(len(x), -1)

    def length(x: Floats) -> Floats:
        return np.linalg.norm(flat(x), axis=1)

    exact = None if vectors.exact is None else length(vectors.exact)
    dof, reliable = flat(vectors.dof).min(1), flat(vectors.reliable).all(1)
    return Estimate(length(vectors.value), length(vectors.se), dof, reliable, exact)
