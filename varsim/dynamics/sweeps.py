"""Linear recursions along a chain: step by step up to a horizon, or as a system without one.

A recursion is given as a function from a range of steps to its coefficients at those steps,
with leading axes ``[step, K]``, so that no array over all steps and branches is ever held.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.arrays import Floats, Ints, aligned, plain_array, sum_by
from varsim.common.errors import Intractable
from varsim.common.tasks import run_tasks
from varsim.policies import Scores
from varsim.problems.graph import strong_components

if TYPE_CHECKING:
    from varsim.dynamics.chain import Chain
    from varsim.dynamics.stationary import System

MAX_WORK = 10**11  # steps x branches x parameters, in a sum over pairs of steps
MAX_CARRIED = 5 * 10**7  # states x parameters
_BLOCK = 16  # components in one task: the kernel's vector width
_PART = 32  # states; smaller components are solved together
_STEPS_PER_SOLVE = 100  # what a sparse solve costs, roughly, in steps of a sweep

Coefficients = Callable[[slice], Floats]


def work(chain: "Chain", scores: Scores) -> int:
    """The size of a sum over pairs of steps, to hold against ``MAX_WORK``."""
    return (chain.horizon or _STEPS_PER_SOLVE) * len(chain.state) * scores.size


def require_tractable(chain: "Chain", scores: Scores) -> None:
    for what, size, limit in (
        ("steps x outcomes x parameters", work(chain, scores), MAX_WORK),
        ("states x parameters", chain.shape[0] * scores.size, MAX_CARRIED),
    ):
        if size > limit:
            raise Intractable(
                f"exact second moments are limited to {what} = {limit:.0e}, and here that is "
                f"{size:.1e}; use simulate, with a baseline other than an optimal one"
            )


@dataclass(frozen=True)
class Sweeps:
    chain: "Chain"
    damping: float | None = None  # see System

    def backward(
        self, move: Coefficients, end: ArrayLike, gain: Coefficients | None = None
    ) -> Floats:
        """The table x[t, s] = sum over the branches of s of (gain + move @ x[t + 1, successor]).

        ``x`` is the J-vector ``end`` after termination and at the horizon.
        """
        x = self.chain.table(np.size(end))
        x[:, -1] = end
        if self.chain.horizon is not None:
            x[-1] = end
        return self._sweep(x, move, gain, back=True)

    def forward(self, move: Coefficients, begin: Floats) -> Floats:
        """The table x[t + 1, s] = sum over the branches into s of x[t, state] @ move.

        ``x[0]`` is ``begin[S, J]``. Without a horizon, the one row is the sum over t.
        """
        x = self.chain.table(begin.shape[1])
        x[0, :-1] = begin
        return self._sweep(x, move, None, back=False)

    def pair_sums(
        self,
        scores: Scores,
        coefficients: Callable[[slice], tuple[Floats, Floats, Floats]],
        *,
        back: bool = True,
    ) -> tuple[Floats, Floats]:
        """Sum the products of the scores of two different steps of an episode.

        ``coefficients`` gives ``move[J, J]``, ``inject[J]`` and ``collect[outputs, J]``. For each
        component of the score psi, a branch carries the J-vector y from its successor to its
        state as ``move @ y + inject * psi``, and yields the terms ``collect @ y * psi``. If not
        ``back``, y is one number and goes the other way. Returns the terms' sums as
        ``[outputs, parameters]``, and those of the first output as ``[rows, S]``.
        """
        chain = self.chain
        require_tractable(chain, scores)
        parts = [_Part(self, scores, states) for states in _apart(chain, scores)]
        by_state = np.zeros((chain.rows, chain.shape[0]))
        for steps in self._slabs(back):
            given = coefficients(steps)
            for part in parts:
                by_state[steps, part.states] = part.advance(given, back)
        if len(parts) == 1:
            return parts[0].sums, by_state
        by_component = np.empty((len(parts[0].sums), *chain.shape))
        for part in parts:
            by_component[:, part.states] = part.sums.reshape(len(part.sums), -1, chain.shape[1])
        return by_component.reshape(len(by_component), -1), by_state

    def _sweep(
        self, x: Floats, move: Coefficients, gain: Coefficients | None, back: bool
    ) -> Floats:
        chain, (source, target) = self.chain, self._ends(back)
        nothing = np.zeros((1, len(source), x.shape[2]))
        if chain.horizon is None:
            moves, gains = move(slice(0, 1))[0], (gain(slice(0, 1)) if gain else nothing)[0]
            own = x[0] + sum_by(target, gains.T * chain.solvable[chain.state], len(x[0])).T
            return self._system(moves).solve(own, transpose=not back)[None]

        from varsim.kernels.scan import scan

        for steps in self._slabs(back):
            gains = plain_array(gain(steps)) if gain else nothing
            rows = x[steps.start : steps.stop + 1]
            scan(rows, source, target, plain_array(move(steps)), gains, back)
        return x

    def _slabs(self, back: bool) -> list[slice]:
        return list(self.chain.slabs())[:: -1 if back else 1]

    def _ends(self, back: bool) -> tuple[Ints, Ints]:
        """Where each branch reads, and where it writes."""
        state, successor = plain_array(self.chain.state), plain_array(self.chain.successor)
        return (successor, state) if back else (state, successor)

    def _system(self, move: Floats) -> "System":
        from varsim.dynamics.stationary import System

        chain = self.chain
        move = move * chain.solvable[chain.state, None, None]
        return System(chain.shape[0] + 1, chain.successor, chain.state, move, self.damping)


def _apart(chain: "Chain", scores: Scores) -> list[Ints]:
    """Sets of states whose sums over pairs of steps need no other states.

    A tabular component pairs two visits to one state, and what lies between them is in that
    state's strongly connected component.
    """
    S = chain.shape[0]
    if scores.features is not None or scores.copies > 1 or chain.horizon is None or S <= _PART:
        return [np.arange(S)]
    label = strong_components(chain.state, chain.successor, S + 1)[:-1]
    sizes = np.bincount(label)
    group = ((sizes.cumsum() - sizes) // _PART)[label]
    return [np.flatnonzero(group == each) for each in np.unique(group)]


class _Part:
    """Some of a chain's states, as a chain of their own that ends where it leaves them."""

    def __init__(self, whole: Sweeps, scores: Scores, states: Ints) -> None:
        chain, (S, A), n = whole.chain, whole.chain.shape, len(states)
        self.states = states
        self._branches: Ints | slice = slice(None)
        if n < S:
            number = np.full(S + 1, n)
            number[states] = np.arange(n)
            self._branches = k = np.flatnonzero(number[chain.state] < n)
            state = number[chain.state[k]]
            chain = replace(
                chain,
                shape=(n, A),
                start=chain.start[states],
                state=state,
                pair=state * A + chain.pair[k] % A,
                probability=chain.probability[k],
                successor=number[chain.successor[k]],
                reward=chain.reward[k],
                reward_std=chain.reward_std[k],
            )
            scores = Scores(scores.pi[states], None)
        self._sweeps, self._size = replace(whole, chain=chain), scores.size
        self._blocks = [_Block(chain, scores, first) for first in range(0, scores.size, _BLOCK)]
        self._by_copy = np.zeros(())

    @property
    def sums(self) -> Floats:
        """``[outputs, parameters]``, over the steps so far."""
        return np.hstack(tuple(self._by_copy))

    def advance(self, coefficients: tuple[Floats, Floats, Floats], back: bool) -> Floats:
        """Take the steps of the whole chain's ``coefficients``, and give their sums by state."""
        sweeps, chain = self._sweeps, self._sweeps.chain
        move, inject, collect = (plain_array(x[:, self._branches]) for x in coefficients)
        if chain.horizon is None:
            task = partial(_Block.solve, system=sweeps._system(move[0]))
        else:
            task = partial(_Block.step, move=move)
        task = partial(task, ends=sweeps._ends(back), inject=inject, collect=collect, back=back)
        by_block, by_branch = [], np.zeros(collect.shape[:2])
        for branches, sums, terms in run_tasks(task, self._blocks, label="Solving"):
            by_block.append(sums)
            by_branch[:, branches] += terms
        self._by_copy = self._by_copy + np.dstack(by_block)[..., : self._size]
        return chain.by_state(by_branch)


class _Block:
    """A few components of the score, and the branches on which they are not 0."""

    def __init__(self, chain: "Chain", scores: Scores, first: int) -> None:
        self._states = chain.shape[0] + 1
        pairs, psi = scores.block(first, first + _BLOCK)
        self._psi = np.zeros((len(psi), _BLOCK))
        self._psi[:, : psi.shape[1]] = psi
        self._branches = slice(*np.searchsorted(chain.pair, [pairs.start, pairs.stop]).tolist())
        self._row = chain.pair[self._branches] - pairs.start
        self._copies = scores.copies
        self._copy = chain.state[self._branches] * scores.copies // chain.shape[0]
        self._y: Floats | None = None

    def step(
        self, *, move: Floats, ends: tuple[Ints, Ints], inject: Floats, collect: Floats, back: bool
    ) -> tuple[slice, Floats, Floats]:
        from varsim.kernels.pairs import pair_sums

        steps, _, outputs, J = collect.shape
        if self._y is None:
            self._y = aligned(self._states * J * _BLOCK).reshape(-1, J, _BLOCK)
        sums = np.zeros((self._copies, outputs, _BLOCK)), np.zeros((steps, len(self._row)))
        spare = aligned(self._y.size).reshape(self._y.shape)
        scores = self._branches.start, self._row, self._psi, self._copy
        arguments = self._y, spare, *ends, move, inject, collect, *scores, back, *sums
        pair_sums(*arguments)
        return self._branches, *sums

    def solve(
        self,
        *,
        system: "System",
        ends: tuple[Ints, Ints],
        inject: Floats,
        collect: Floats,
        back: bool,
    ) -> tuple[slice, Floats, Floats]:
        (source, target), psi = (end[self._branches] for end in ends), self._psi[self._row]
        own = np.zeros((self._states, inject.shape[2], _BLOCK))
        np.add.at(own, target, inject[0, self._branches, :, None] * psi[:, None])
        terms = (
            collect[0, self._branches]
            @ system.solve(own, transpose=not back)[source]
            * psi[:, None]
        )
        by_copy = sum_by(self._copy, terms.T, self._copies).T
        return self._branches, by_copy, terms[None, :, 0].sum(2)
