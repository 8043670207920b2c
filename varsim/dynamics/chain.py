"""The Markov chain of a problem under a policy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints, sum_by
from varsim.common.errors import Intractable
from varsim.dynamics.sweeps import Sweeps
from varsim.problems import MDP, Outcomes
from varsim.problems.graph import reachable

MAX_TABLE_ENTRIES = 2 * 10**8  # in one table over time
_SLAB_ENTRIES = 1 << 17


@dataclass(frozen=True, eq=False)
class Chain:
    """A step takes one of K branches: an action together with one of its outcomes.

    Branches have positive probability and are sorted by state. One that terminates leads to an
    extra state, numbered S. Tables over time have a row for each step, or one row in all when
    there is no horizon.
    """

    shape: tuple[int, int]  # S, A
    start: Floats  # [S]
    horizon: int | None
    gamma: float
    state: Ints  # [K], as is the rest
    pair: Ints  # state * A + action
    probability: Floats
    successor: Ints
    reward: Floats
    reward_std: Floats

    @classmethod
    def of(cls, mdp: MDP, pi: Floats, cut: int | None = None) -> Self:
        """The chain for action probabilities ``pi[S, A]``, stopped after ``cut`` steps if given."""
        (S, A), o = mdp.shape, mdp.outcomes
        if len(idle := np.flatnonzero(mdp.terminal)):  # one empty step, whose score is 0
            empty: tuple[Any, ...] = (idle, 0, 1.0, idle, 0.0, 0.0, True)
            joined = (
                np.append(x, np.broadcast_to(y, idle.shape)) for x, y in zip(o, empty, strict=True)
            )
            o = Outcomes(*joined)
            o = o.take(np.argsort(o.state, kind="stable"))
        pair = o.state * A + o.action
        probability = pi.ravel()[pair] * o.probability
        successor = np.where(o.terminated, S, o.next_state)
        columns = [o.state, pair, probability, successor, o.reward, o.reward_std]
        if not (taken := probability > 0).all():
            columns = [column[taken] for column in columns]
        horizon = min((steps for steps in (mdp.horizon, cut) if steps is not None), default=None)
        chain = cls((S, A), mdp.start, horizon, mdp.gamma, *columns)  # type: ignore[arg-type]
        if chain.endless and chain.gamma == 1:
            trapped = int((chain.visited & ~chain.can_end).argmax())
            raise ValueError(
                "horizon is None and gamma is 1, but under this policy an episode that reaches "
                f"{mdp.describe(trapped)} can never end"
            )
        return chain

    @property
    def rows(self) -> int:
        """The length of a table's time axis."""
        return self.horizon or 1

    @cached_property
    def visited(self) -> Bools:
        """``[S]``: the states that an episode can reach, given enough steps."""
        return reachable(self.state, self.successor, np.append(self.start > 0, False))[:-1]

    @cached_property
    def can_end(self) -> Bools:
        """``[S]``: the states from which an episode can terminate."""
        ended = np.arange(self.shape[0] + 1) == self.shape[0]
        return reachable(self.successor, self.state, ended)[:-1]

    @cached_property
    def endless(self) -> bool:
        """Whether an episode may go on for ever, as in a discounted continuing task."""
        return self.horizon is None and bool((self.visited & ~self.can_end).any())

    @property
    def max_steps(self) -> int | None:
        """Where a sampled episode stops if it has not terminated.

        That is the horizon. In an endless chain it is the first t at which gamma^t is below
        float64's rounding. It is None if there is no horizon and every episode terminates.
        """
        if not self.endless:
            return self.horizon
        return math.ceil(math.log(2.0**-53, self.gamma)) if self.gamma else 1

    @cached_property
    def solvable(self) -> Bools:
        """``[S]``: the states that have a value without a horizon; the rest are never visited."""
        return self.can_end | (self.gamma < 1)

    def slabs(self) -> Iterator[slice]:
        """Ranges of steps, short enough for arrays over (step, branch) to stay small."""
        length = max(_SLAB_ENTRIES // len(self.state), 1)
        return (slice(t, min(t + length, self.rows)) for t in range(0, self.rows, length))

    def table(self, *trailing: int) -> Floats:
        """Zeros for each step and state, with one row more for the horizon and a column for S."""
        shape = (1 if self.horizon is None else self.horizon + 1, self.shape[0] + 1, *trailing)
        if math.prod(shape) > MAX_TABLE_ENTRIES:
            raise Intractable(
                f"{self.shape[0]:,} states over {self.rows:,} steps pass the limit of "
                f"{MAX_TABLE_ENTRIES:,} entries in a table of values"
            )
        return np.zeros(shape)

    def here(self, table: Floats, steps: slice) -> Floats:
        """``[step, K, ...]``: a table's entry where each branch starts."""
        return table[steps].take(self.state, axis=1)

    def after(self, table: Floats, steps: slice) -> Floats:
        """``[step, K, ...]``: a table's entry where each branch arrives, one step later."""
        later = table if self.horizon is None else table[1:]
        return later[steps].take(self.successor, axis=1)

    def by_state(self, x: Floats) -> Floats:
        """Add up ``[..., K]`` into ``[..., S]``."""
        return sum_by(self.state, x, self.shape[0])

    def by_pair(self, x: Floats) -> Floats:
        """Add up ``[..., K]`` into ``[..., S, A]``."""
        S, A = self.shape
        return sum_by(self.pair, x, S * A).reshape(*x.shape[:-1], S, A)

    def to_go(self, factor: Floats, gain: Floats) -> Floats:
        """The table x[t, s] = sum over the branches of s of gain + factor * x[t + 1, successor]."""
        move, own = factor[None, :, None, None], gain[None, :, None]
        return Sweeps(self).backward(lambda _: move, [0], lambda _: own)[..., 0]

    def occupancy(self, factor: Floats) -> Floats:
        """The table of ``start`` pushed along the branches, each multiplying it by ``factor``."""
        move = factor[None, :, None, None]
        return Sweeps(self).forward(lambda _: move, self.start[:, None])[..., 0]
