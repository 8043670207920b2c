"""Sampled or listed episodes, as the arrays that a user's rule is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints
from varsim.dynamics import Chain


@dataclass(frozen=True, eq=False)
class Paths:
    """Episodes as arrays ``[draw, member, step]``, padded to the longest.

    A draw is what makes one estimate, and its members are its episodes. Past an episode's end
    ``alive`` is false, and rewards, states and actions are 0.

    Parameters
    ----------
    chain : Chain
        The problem under the policy that acted.
    branches : ndarray
        Which of the chain's (state, action, outcome) triples each step took; -1 past the end.
    rewards : ndarray
        With their noise.

    Attributes
    ----------
    states, actions, successors, alive : ndarray
        ``[draw, member, step]``. The successor is S after termination.
    returns, lengths : ndarray
        ``[draw, member]``: each episode's discounted return, and its steps.
    gamma : float
        The discount.
    discounts : ndarray
        ``[step]``: gamma^t.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp = vs.problems.pure_noise(horizon=3).replace(gamma=0.5)
    >>> paths = vs.sample_paths(mdp, vs.Softmax([[0.0, 0.0]]), n=2, rng=0)
    >>> paths.actions.shape, paths.returns.shape, paths.discounts.tolist()
    ((2, 1, 3), (2, 1), [1.0, 0.5, 0.25])
    """

    chain: Chain
    branches: Ints  # -1 past the end
    rewards: Floats  # noise included

    @property
    def shape(self) -> tuple[int, ...]:
        return self.branches.shape

    @property
    def gamma(self) -> float:
        return self.chain.gamma

    def copy(self) -> "Paths":
        """The same episodes in arrays of their own."""
        return Paths(self.chain, self.branches.copy(), self.rewards.copy())

    def look_up(self, per_branch: Floats, padding: float = 0.0) -> Floats:
        """Each step's entry of an array over the chain's branches."""
        return np.append(per_branch, padding).take(self.branches)

    def at_pairs(self, table: Floats, padding: float = 0.0) -> Floats:
        """Each step's entry of ``table[S, A]``."""
        return self.look_up(table.ravel()[self.chain.pair], padding)

    @cached_property
    def alive(self) -> Bools:
        return self.branches >= 0

    @cached_property
    def lengths(self) -> Ints:
        """``[draw, member]``."""
        return self.alive.sum(-1)

    @cached_property
    def states(self) -> Ints:
        return np.append(self.chain.state, 0).take(self.branches)

    @cached_property
    def actions(self) -> Ints:
        return np.append(self.chain.pair % self.chain.shape[1], 0).take(self.branches)

    @cached_property
    def successors(self) -> Ints:
        """The state reached; S after termination and past the end."""
        return np.append(self.chain.successor, self.chain.shape[0]).take(self.branches)

    @cached_property
    def discounts(self) -> Floats:
        """``[step]``: gamma^t."""
        return self.chain.gamma ** np.arange(self.branches.shape[-1], dtype=np.float64)

    @cached_property
    def returns(self) -> Floats:
        """``[draw, member]``: each episode's discounted return."""
        return np.einsum("dmt,t->dm", self.rewards, self.discounts)
