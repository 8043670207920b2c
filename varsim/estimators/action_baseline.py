"""A baseline that depends on the action, and the term that makes up for it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from varsim.common.arrays import Floats
from varsim.dynamics.truth import on_policy
from varsim.estimators import along_paths, tables
from varsim.estimators.forms import Estimator, Form, PathRule, Paths, Recursion
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class ActionBaseline(Estimator):
    """A baseline that depends on the action: ``sum of gamma^t psi_t (G_t - b(s_t, a_t))``.

    G_t is the reward-to-go. Such a baseline can bias the estimate, unless it is corrected.

    Parameters
    ----------
    baseline : float, array_like or "value"
        b, as a number, ``[S, A]``, ``[T, S, A]``, or "value" for the exact Q.
    corrected : bool
        Add gamma^t E[psi b | s_t] back at each step, which restores the mean.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> for corrected in False, True:
    ...     result = vs.exact(mdp, policy, vs.ActionBaseline([[0.5, 0.0]], corrected))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 0.500, variance 0.031
    scale 1.000, variance 0.031
    """

    baseline: tables.Table
    corrected: bool = False

    def __post_init__(self) -> None:
        self._keep(baseline=tables.checked("baseline", self.baseline, "value", per_action=True))
        self._check_flags("corrected")

    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        chain, b = on_policy(mdp, policy), tables.per_pair("baseline", self.baseline, mdp, policy)
        pi = policy.probabilities(mdp.available)
        # The part that ignores the action goes in as a critic, where an offset in it cancels early.
        level = (pi * b).sum(-1)
        relative = b - level[..., None]
        if not self.corrected:
            return Recursion(chain, carry=mdp.gamma, critic=level, offset=-relative)
        return PathRule(chain, partial(self._weigh, b, pi * relative), linear=True)

    def _weigh(self, b: Floats, correction: Floats, paths: Paths) -> Floats:
        taken = along_paths.to_go(paths.rewards, paths.chain.gamma) - along_paths.at_pairs(paths, b)
        taken = along_paths.times_discounts(paths, taken)
        rows, S, A = correction.shape
        row = np.arange(taken.shape[-1]) % rows
        weights = correction.reshape(-1, A).take(paths.states + S * row, axis=0)
        if paths.chain.gamma < 1:
            weights *= paths.discounts.repeat(A).reshape(-1, A)  # NumPy is slow over a short axis
        weights.reshape(-1)[paths.actions.ravel() + np.arange(0, weights.size, A)] += taken.ravel()
        return weights
