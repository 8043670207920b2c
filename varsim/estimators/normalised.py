"""Weights that are divided by something, fixed or random."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from varsim.common.arrays import Floats, Ints, divide_or_zero
from varsim.dynamics.truth import on_policy
from varsim.estimators import along_paths, tables
from varsim.estimators.forms import Estimator, Form, PathRule, Recursion
from varsim.estimators.unpadded import Advantages, Steps, Unpadded, loops
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class Normalised(Estimator):
    """Reward-to-go over a divisor: ``sum of gamma^t psi_t (G_t - b) / divisor``.

    G_t is the reward-to-go, and a draw is the mean over a batch. A constant divisor only rescales
    the gradient. A random one can turn it.

    Parameters
    ----------
    by : float or str
        The divisor: a number; "length" for the episode's steps; "return" for |R| + eps; or "std"
        for the sample standard deviation of the batch's returns, plus eps. "whiten" centres and
        standardises G_t - b over all the steps of the batch.
    baseline : float, array_like or "value"
        b, as a number, ``[S]``, ``[T, S]``, or "value" for the exact V.
    size : int
        The episodes in a batch; above 1 only for "std" and "whiten".
    eps : float
        Added to a divisor that can be 0. Where the sum is still 0, the weight is 0.
    outer_discount : bool
        False drops the factor gamma^t, as most implementations do.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.stop_or_go(), vs.Softmax([[0.0, 0.0]])
    >>> for by in 1, "length":
    ...     result = vs.exact(mdp, policy, vs.Normalised(by))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 1.000, variance 3.125
    scale 0.042, variance 0.641
    """

    by: float | str
    baseline: tables.Table = 0.0
    _: KW_ONLY
    size: int = 1
    eps: float = 1e-6
    outer_discount: bool = True

    def __post_init__(self) -> None:
        self._keep(
            by=tables.divisor("by", self.by, "length", "return", "std", "whiten"),
            baseline=tables.checked("baseline", self.baseline, "value"),
        )
        self._check_counts("size", low=2 if self.by == "std" else 1)
        self._check_numbers("eps", low=0)
        self._check_flags("outer_discount")
        if self.by not in ("std", "whiten"):
            self._check_uncoupled(self.size, f"by={self.by!r}")

    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        chain, b = on_policy(mdp, policy), tables.per_state("baseline", self.baseline, mdp, policy)
        if not isinstance(self.by, str):
            carry = mdp.gamma if self.outer_discount else 1.0
            return Recursion(chain, carry, gain=1 / self.by, critic=b)
        weigh = Unpadded(chain, partial(self._weigh, Advantages(chain, b)))
        return PathRule(chain, weigh, self.size, symmetric=True, linear=self.by == "length")

    def _weigh(self, advantages: Advantages, steps: Steps) -> Floats:
        if self.by == "whiten":
            return self._whitened(advantages, steps)
        if self.by == "length":
            factor = 1 / steps.lengths
        elif self.by == "return":
            factor = divide_or_zero(np.ones(()), abs(steps.returns()) + self.eps)
        else:
            deviations = along_paths.centred(R := steps.returns())
            squares = np.einsum("dm,dm->d", deviations, deviations)
            factor = self._standardising(squares, self.size, R[:, 0])[:, None]
        return advantages.weights(steps, self.outer_discount, factor)

    def _whitened(self, advantages: Advantages, steps: Steps) -> Floats:
        (weights, times), bounds = advantages.with_times(steps), steps.bounds(self.size)
        means, squares = np.empty((2, len(steps.lengths)))
        loops().mean_and_squares(bounds, weights, means, squares)
        factors = self._standardising(squares, np.diff(bounds), means)
        discounts = steps.discounts(self.outer_discount)
        loops().standardise(bounds, means, factors, times, discounts, weights)
        return weights

    def _standardising(self, squares: Floats, count: int | Ints, level: Floats) -> Floats:
        spread = np.sqrt(squares / np.maximum(count - 1, 1))
        return along_paths.inverse_spread(spread, level, self.eps) / self.size
