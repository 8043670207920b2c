"""Several estimators on one problem: how far off each is, and how noisy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from varsim.common.arrays import Bools, Floats
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import draw_cost
from varsim.estimators.forms import Estimator
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.plotting.wording import check_formulas
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.bias import is_biased
from varsim.statistics.estimate import Estimate

SLIGHT = 3  # degrees: a mean that is turned by less points the gradient's way
_SMALLEST_GRADIENT = 1e-12
_COST = Text(
    " For equal cost, a variance is multiplied by the trajectories that one estimate takes.",
    "为使成本相同，方差已乘以每次估计所用的轨迹数。",
)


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
        if not self.has_gradient:
            raise ValueError("the true gradient is 0 here, so a bias cannot be a share of it")
        return float(np.linalg.norm(self.truth))

    @property
    def bias_length(self) -> Estimate:
        return lengths(self.mean - self.truth)

    @property
    def bias(self) -> Estimate:
        """The length of each bias, as a share of the gradient's."""
        return self.bias_length / self.size

    @property
    def has_gradient(self) -> bool:
        return bool(np.linalg.norm(self.truth) >= _SMALLEST_GRADIENT)

    @property
    def biased(self) -> Bools:
        """Whether each mean is shown to differ from the gradient."""
        size = np.linalg.norm(self.truth) + np.sqrt(np.nan_to_num(self.variance.best, posinf=0))
        return is_biased(self.bias_length, size)

    @property
    def scale(self) -> Estimate:
        """Each mean's part along the gradient, as a multiple of the gradient."""
        along = self.mean * (self.truth / self.size**2)
        # The entries share their samples, so their errors are added up and not in squares.
        value, se, exact = (_flat(x).sum(1) for x in (along.value, along.se, along.best))
        length = self.bias_length
        return Estimate(
            value, se, length.dof, length.reliable, None if along.exact is None else exact
        )

    @property
    def across(self) -> Estimate:
        """The length of each mean's part across the gradient, as a share of the gradient's."""
        mean = self.mean
        value, best = (
            x - np.multiply.outer(scale, self.truth)
            for x, scale in ((mean.value, self.scale.value), (mean.best, self.scale.best))
        )
        exact = None if mean.exact is None else best
        return lengths(Estimate(value, mean.se, mean.dof, mean.reliable, exact)) / self.size

    @property
    def angle(self) -> Floats:
        """The degrees by which each mean is turned from the gradient."""
        return np.degrees(np.arctan2(self.across.best, self.scale.best)).round(5)

    @property
    def variance_at_scale(self) -> Estimate:
        """The variance once each mean's scale is brought to 1; NaN unless that scale is above 0."""
        scale = self.scale
        positive = (scale.best > 0) & is_biased(scale, 1)
        scale = scale * np.where(positive, 1, np.nan)
        return self.variance / scale.apply(np.square, 2 * scale.value)

    @property
    def rescaled(self) -> Bools:
        """Whether each bias is shown to be a change of length, and next to none of direction."""
        across = self.across
        most = across.interval()[1] if across.exact is None else across.exact
        slight = most < np.minimum(np.tan(np.radians(SLIGHT)) * self.scale.best, self.bias.best / 4)
        return self.biased & slight


def weigh_up(
    budget: Budget, mdp: MDP, policy: Softmax, estimators: Mapping[Any, Estimator], *, steps: float
) -> Tradeoffs:
    """Measure each estimator on about so many ``steps``."""
    estimators = labelled(estimators)
    n = float(f"{max(steps / (mdp.horizon or 100), 2e4):.2g}")  # a round number, for captions
    sizes = [draw_cost(mdp, policy, estimator) for estimator in estimators.values()]
    runs = [
        budget.measure(mdp, policy, estimator, n=n / size)
        for estimator, size in zip(estimators.values(), sizes, strict=True)
    ]
    mean = Estimate.stack(run.mean for run in runs)
    variance = Estimate.stack(run.total_variance for run in runs) * sizes
    names, grouped = tuple(estimators), max(sizes) > 1
    setting = describe(mdp, policy)
    return Tradeoffs(names, mean, variance, runs[0].truth, budget.draws(n), setting, grouped)


def under_bars(result: Tradeoffs) -> Text:
    """The foot line of a figure with a bar for each estimator."""
    bars = Text("sampled", "采样值") if result.mean.exact is None else Text("exact", "精确值")
    return Text(
        "{problem}. Bars: {bars}. Points: {n:,} trajectories each, with 95% intervals.{cost}",
        "{problem}。条形：{bars}；圆点：各采样 {n:,} 条轨迹，附 95% 置信区间。{cost}",
    ).format(problem=result.setting, bars=bars, n=result.n, cost=_COST if result.grouped else "")


def labelled(estimators: Mapping[Any, Estimator]) -> dict[Any, Estimator]:
    """A caller's estimators by their labels, checked."""
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError('estimators must map labels to estimators, as in {"plain": vs.Reinforce()}')
    for label in estimators:
        check_formulas("a label of estimators", label)
    return dict(estimators)


def lengths(vectors: Estimate) -> Estimate:
    """The length of each entry along the first axis.

    A length is off by no more than the length of the vector's error, so the standard error given
    is on the safe side, whatever the correlations and even at a length of 0.
    """

    def length(x: Floats) -> Floats:
        return np.linalg.norm(_flat(x), axis=1)

    exact = None if vectors.exact is None else length(vectors.exact)
    dof, reliable = _flat(vectors.dof).min(1), _flat(vectors.reliable).all(1)
    return Estimate(length(vectors.value), length(vectors.se), dof, reliable, exact)


def _flat(x: Any) -> Any:
    return x.reshape(len(x), -1)
