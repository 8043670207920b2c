"""A baseline that depends on the action, and the term that makes up for it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from varsim.common.arrays import Floats
from varsim.dynamics.truth import on_policy
from varsim.estimators import tables
from varsim.estimators.forms import Estimator, Form, PathRule, Recursion
from varsim.estimators.unpadded import Advantages, Steps, Unpadded, loops
from varsim.policies import Softmax
from varsim.problems import MDP

_MAX_WEIGHTS = 5 * 10**7  # held at once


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
        actions = (chain.pair % mdp.shape[1]).astype(np.uint32)
        fixed = actions, np.ascontiguousarray(relative), pi.copy()
        weigh = partial(self._weigh, Advantages(chain, level), fixed)
        return PathRule(chain, Unpadded(chain, weigh), linear=True)

    def _weigh(self, advantages: Advantages, fixed: tuple[Any, ...], steps: Steps) -> Floats:
        if len(steps.branches) * steps.chain.shape[1] > _MAX_WEIGHTS:
            raise ValueError(
                f"corrected=True weighs each of {steps.chain.shape[1]:,} actions at each of "
                f"{len(steps.branches):,} steps, which passes the limit of {_MAX_WEIGHTS:,} weights"
            )
        weights = np.empty((len(steps.branches), steps.chain.shape[1]))
        A, times = advantages.with_times(steps)
        known = advantages.states, *fixed
        loops().spread_over_actions(steps.branches, *known, times, steps.discounts(), A, weights)
        return weights
