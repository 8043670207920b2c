"""The Markov chain of a problem under a policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints, plain_array, sum_by
from varsim.common.checks import MAX_HORIZON
from varsim.common.errors import Diverges, Intractable
from varsim.problems import MDP, Outcomes
from varsim.problems.graph import reachable

if TYPE_CHECKING:
    from varsim.dynamics.stationary import System

MAX_TABLE_ENTRIES = 2 * 10**8  # in one table over time
_SLAB_ENTRIES = 1 << 17

PerBranch = float | Floats  # one number, or [K]
PerStep = PerBranch | Callable[[slice], PerBranch]  # or [step or 1, K] for a range of steps


def at(coefficient: PerStep, steps: slice) -> PerBranch:
    return coefficient(steps) if callable(coefficient) else coefficient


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
    damping: float | None = None  # of sums that diverge; see System
    fades: bool = False  # see `faded`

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
        if chain.gamma == 1 and chain.endless:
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

        That is the horizon. In a chain that is endless or ``fades``, it is the first t at which
        gamma^t is below float64's rounding. Otherwise it is None: episodes run until they end.
        """
        if not (self.horizon is None and (self.fades or self.endless)):
            return self.horizon
        return math.ceil(math.log(2.0**-53, self.gamma)) if self.gamma else 1

    def faded(self, carry: PerBranch) -> Self:
        """The chain for sampling a sum of terms that each step multiplies by ``carry``.

        If they fade as fast as the discount, an episode may stop once they are below rounding.
        """
        soon = self.gamma**MAX_HORIZON < 2.0**-53
        if self.horizon is None and soon and np.max(np.abs(carry)) <= self.gamma:
            return replace(self, fades=True)
        return self

    @cached_property
    def counted(self) -> Bools:
        """``[K]``: the branches that sums run over. Without a horizon, only those that are met."""
        if self.horizon is not None:
            return np.ones(len(self.state), bool)
        return (self.visited & (self.gamma < 1 or self.can_end))[self.state]

    def slabs(self) -> list[slice]:
        """Ranges of steps, short enough for arrays over (step, branch) to stay small."""
        length = max(_SLAB_ENTRIES // len(self.state), 1)
        return [slice(t, min(t + length, self.rows)) for t in range(0, self.rows, length)]

    def limit_tables(self, entries: int, purpose: str) -> None:
        if self.shape[0] * self.rows > entries:
            raise Intractable(
                f"{self.shape[0]:,} states over {self.rows:,} steps pass the limit of "
                f"{entries:,} entries for {purpose}"
            )

    def table(self) -> Floats:
        """Zeros for each step and state, with one row more for the horizon and a column for S."""
        self.limit_tables(MAX_TABLE_ENTRIES, "a table of values")
        return np.zeros((1 if self.horizon is None else self.horizon + 1, self.shape[0] + 1))

    def here(self, table: Floats, steps: slice) -> Floats:
        """``[step, K]``: a table's entry where each branch starts."""
        return table[steps].take(self.state, axis=1)

    def later(self, table: Floats, steps: slice) -> Floats:
        """``[step, S + 1]``: a table's rows, one step later."""
        return (table if self.horizon is None else table[1:])[steps]

    def after(self, table: Floats, steps: slice) -> Floats:
        """``[step, K]``: a table's entry where each branch arrives, one step later."""
        return self.later(table, steps).take(self.successor, axis=1)

    def by_state(self, x: Floats) -> Floats:
        """Add up ``[..., K]`` into ``[..., S]``."""
        return sum_by(self.state, x, self.shape[0])

    def by_pair(self, x: Floats) -> Floats:
        """Add up ``[..., K]`` into ``[..., S, A]``."""
        S, A = self.shape
        return sum_by(self.pair, x, S * A).reshape(*x.shape[:-1], S, A)

    def shortfall(self, factor: PerBranch) -> Floats:
        """``[S]``: 1 - E[factor | state], and 0 where that is only rounding, as for ratios."""
        total = self.by_state(self.probability * (1 - factor))
        varied = len(np.unique(np.append(factor, 0))) > 2  # a discount alone is exact
        return np.where(varied & (abs(total) <= 1e-14), 0, total)

    def backward(self, factor: PerBranch, gain: PerStep) -> Floats:
        """The table x[t, s] = E[gain + factor * x[t + 1, s'] | s], which is 0 past the end."""
        return self._sweep(self.table(), factor, gain, back=True)

    def forward(
        self, factor: PerBranch, begin: Floats | None = None, gain: PerStep = 0.0
    ) -> Floats:
        """The table x[t + 1, s'] = the sum over branches into s' of p * (gain + factor * x[t, s]).

        ``x[0]`` is ``begin``, or else ``start``: a factor of gamma gives gamma^t P(s_t = s).
        Without a horizon, the one row is the sum over t.
        """
        x = self.table()
        x[0, :-1] = self.start if begin is None else begin
        return self._sweep(x, factor, gain, back=False)

    def despite_divergence(self, sums: Callable[[Self], Floats], floor: PerBranch = 0.0) -> Floats:
        """``sums(self)``, with inf in entries that diverge by more than rounding in ``floor``."""
        try:
            return sums(self)
        except Diverges:
            one, other = (sums(replace(self, damping=damping)) for damping in (1.0, 3.0))
            return np.where(abs(one - other) > 1e-12 * (abs(one) + floor), np.inf, one)

    def system(self, factor: PerBranch) -> "System":
        """Without a horizon: the equations of ``backward``, over the S states, ready to solve."""
        from scipy.sparse import csr_array

        from varsim.dynamics.stationary import System

        factor, S = factor * self.counted * 1.0, self.shape[0]
        if (key := factor.tobytes()) not in self._systems:
            if (factor < 0).any():  # the sum must converge whatever its order
                replace(self, damping=None).system(abs(factor))
            weight, short = self.probability * factor, self.shortfall(factor)
            loss = np.maximum(short, 0) + self.by_state(weight * (self.successor == S))
            k = np.flatnonzero(
                (weight != 0) & (self.successor != S) & (self.successor != self.state)
            )
            moves = csr_array((weight[k], (self.state[k], self.successor[k])), (S, S))
            leaks = np.column_stack([loss, np.maximum(-short, 0)])
            self._systems[key] = System(moves, leaks, self.damping)
        return self._systems[key]

    @cached_property
    def _systems(self) -> dict[bytes, "System"]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_systems": {}}  # they are large, and some do not pickle

    def _sweep(self, x: Floats, factor: PerBranch, gain: PerStep, back: bool) -> Floats:
        source, target = (self.successor, self.state) if back else (self.state, self.successor)
        p = self.probability
        if self.horizon is None:
            gains = np.where(self.counted, p * at(gain, slice(0, 1)), 0)
            b = x[0] + sum_by(target, gains.ravel(), len(x[0]))
            x[0, :-1] = self.system(factor).solve(b[:-1, None], transpose=not back)[:, 0]
            return x

        from varsim.kernels.scan import scan

        source, target, weight = plain_array(source), plain_array(target), p * factor
        for steps in self.slabs()[:: -1 if back else 1]:
            gains = np.atleast_2d(p * at(gain, steps))
            scan(x[steps.start : steps.stop + 1], source, target, weight, plain_array(gains), back)
        return x
