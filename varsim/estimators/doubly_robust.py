"""Estimates of J that start from a critic, and correct it with importance weights."""

from dataclasses import dataclass

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, divide_or_zero
from varsim.dynamics import Chain
from varsim.dynamics.truth import on_policy
from varsim.estimators import tables
from varsim.estimators.approximation import visits
from varsim.estimators.forms import Recursion
from varsim.estimators.off_policy import OffPolicy
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class DoublyRobust(OffPolicy):
    """The doubly robust estimate of J, from the trajectories of another policy.

    One draw is::

        V_0(s_0) + sum of gamma^t w_t (r_t + gamma V_{t+1}(s_{t+1}) - Q_t(s_t, a_t))

    where Q is the critic and V_t(s) is the sum over a of pi(a|s) Q_t(s, a). It is unbiased with any
    critic. With ``critic=0`` it is per-decision, or marginalised, importance sampling.

    Parameters
    ----------
    behavior : Softmax
        The policy that acts.
    critic : float, array_like or "value"
        Q, as a number, ``[S, A]`` or ``[T, S, A]``. "value" is the target's exact Q.
    weights : {"per-decision", "marginal"}
        "per-decision" has w_t = rho_0 ... rho_t, where rho is the target's probability of the
        action over the behaviour's. "marginal" has the target's probability of (s_t, a_t) at step t
        over the behaviour's; without a horizon, the same ratio of their discounted visits.
    allow_uncovered : bool
        Accept a behaviour that never takes an action of the target's, and the bias that follows.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, target = vs.MDP.bandit([1.0, 0.0]), vs.Softmax.from_probabilities([[0.9, 0.1]])
    >>> for critic in 0, "value":
    ...     result = vs.exact(mdp, target, vs.DoublyRobust(vs.Softmax([[0, 0]]), critic))
    ...     print(f"mean {result.mean:.2f}, variance {result.variance:.2f}")
    mean 0.90, variance 0.81
    mean 0.90, variance 0.00
    """

    critic: tables.Table = "value"
    weights: str = "per-decision"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(critic=tables.checked("critic", self.critic, "value", per_action=True))
        checks.choice("weights", self.weights, ("per-decision", "marginal"))

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        chain, rho = self._chain_and_ratios(mdp, policy)
        Q = tables.per_pair("critic", self.critic, mdp, policy)
        V = (policy.probabilities(mdp.available) * Q).sum(-1)
        # Shifting the reward by V - Q turns the TD error of V into r + gamma V' - Q.
        critic, shift = (V, V[..., None] - Q) if Q.any() else (None, None)
        if self.weights == "per-decision":
            return Recursion(chain, trace=rho, critic=critic, reward_shift=shift, estimand="J")
        # A trace of 1 counts each TD error once, and td adds the rest of its weight.
        w = self._state_ratios(on_policy(mdp, policy), chain)[..., None] * rho
        td = w[0] - 1 if (w == w[0]).all() else w - 1
        return Recursion(chain, td=td, critic=critic, reward_shift=shift, estimand="J")

    def _state_ratios(self, target: Chain, acting: Chain) -> Floats:
        """``[T or 1, S]``: how much more often the target is in a state than the behaviour is."""
        top, bottom = visits(target), visits(acting)
        with np.errstate(over="ignore"):
            ratio = divide_or_zero(top, bottom)
        lost = (bottom == 0) & (top > 1e-200) & (not self.allow_uncovered)  # to underflow
        if lost.any() or np.isinf(ratio).any():
            raise ValueError("a marginal weight passes the range of float64")
        return ratio
