"""Recursions along a chain that carry a number for each component of the score.

The components are taken a vector's width at a time, as a block. A kernel takes one block through a
range of steps; without a horizon, it gives the right-hand sides of linear systems.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from varsim.common.arrays import Floats, Ints, aligned, plain_array
from varsim.common.errors import Intractable
from varsim.common.progress import progress
from varsim.common.tasks import run_tasks
from varsim.dynamics.chain import Chain, PerBranch, PerStep, at
from varsim.policies import Scores

if TYPE_CHECKING:
    from varsim.kernels.exact_pairs import BranchArrays, ScoreBlock

MAX_WORK = 10**11  # steps x branches x parameters
MAX_CARRIED = 5 * 10**7  # states x parameters
MAX_ENTRIES = 2 * 10**7  # steps x states; a dozen such tables are held
_STEPS_PER_SOLVE = 100  # what a linear system costs, roughly, in steps of a sweep
_HELD = 2 * 10**7  # entries of the blocks that go through the steps together
_SOLVED_TOGETHER = 16  # blocks
_TASK = 10**6  # steps x branches x blocks
_MANY_ARMS = 256
_FEW = 32  # states, among which it does not pay to look for separate parts

# From a range of steps, to a function that takes a block, its x[state, row, lane] and spare zeros
# of that shape, and steps x through the range.
Stepper = Callable[[slice], Callable[["ScoreBlock", Floats, Floats], Any]]
Stage = tuple[PerBranch, Sequence[int]]  # rows of x, and the factor with which they recur


def work(chain: Chain, scores: Scores) -> int:
    """The size of such a recursion, to hold against ``MAX_WORK``."""
    components = 1 if has_many_arms(chain, scores) else scores.size
    return (chain.horizon or _STEPS_PER_SOLVE) * len(chain.state) * components


def has_many_arms(chain: Chain, scores: Scores) -> bool:
    """Such a problem of one step is solved with no recursion, in time proportional to its size."""
    return chain.horizon == 1 and scores.features is None and chain.shape[1] > _MANY_ARMS


def require_tractable(chain: Chain, scores: Scores) -> None:
    if has_many_arms(chain, scores):
        return
    for what, size, limit in (
        ("steps x outcomes x parameters", work(chain, scores), MAX_WORK),
        ("states x parameters", chain.shape[0] * max(scores.size, 100), MAX_CARRIED),
        ("steps x states", chain.shape[0] * chain.rows, MAX_ENTRIES),
    ):
        if size > limit:
            raise Intractable(
                f"exact second moments are limited to {what} = {limit:.0e}, and here that is "
                f"{size:.1e}; use simulate, with a baseline other than an optimal one"
            )


class Components:
    """A policy's components in blocks, each with only the states that it can matter in.

    States that no episode reaches are left out. A table's components skip the parts of the chain
    that are not connected to their own state, such as other prompts.
    """

    def __init__(self, chain: Chain, scores: Scores) -> None:
        require_tractable(chain, scores)
        self.chain, self.scores, S = chain, scores, chain.shape[0]
        small = S <= _FEW and chain.horizon is not None
        self.states: Ints = np.arange(S) if small else np.flatnonzero(chain.visited)
        self._parts: Ints = np.zeros(len(self.states), np.intp)
        if scores.features is None and chain.horizon is not None and not small:
            part = _connected(chain)[self.states]
            order = np.argsort(part, kind="stable")
            self.states, self._parts = self.states[order], part[order]
        features = None if scores.features is None else scores.features[self.states]
        self._ordered = Scores(scores.pi[self.states], features)

    @property
    def edges(self) -> "BranchArrays":
        from varsim.kernels.exact_pairs import BranchArrays

        chain, (S, A) = self.chain, self.chain.shape
        rank = np.full(S + 1, S)
        rank[self.states] = np.arange(len(self.states))
        first = np.searchsorted(chain.state, np.arange(S + 1))
        likeliest = np.lexsort((-chain.probability, chain.state))[first[:-1]]
        ends = chain.successor, rank[chain.successor]
        chance = np.maximum(chain.by_pair(chain.probability).take(chain.pair), 1e-308)
        closing = (np.diff(chain.pair, append=-1) != 0) / chance
        columns = first, likeliest, *ends, chain.pair % A, chain.probability, closing
        return BranchArrays(*map(plain_array, columns))

    def sweep(
        self, stepper: Stepper, stages: Sequence[Stage], *, back: bool = True
    ) -> Iterator[tuple[slice, "ScoreBlock", Floats, Any]]:
        """For each range of steps and each block: these, its x after them, and what came out.

        A stage's rows may depend on those of earlier stages.
        """
        from varsim.kernels.vectors import WIDTH

        chain, rows = self.chain, sum(len(own) for _, own in stages)
        slabs, firsts = chain.slabs()[:: -1 if back else 1], range(0, self._ordered.size, WIDTH)
        with progress("Solving", len(slabs) * len(firsts)) as advance:
            for blocks in self._batches(firsts, rows):
                xs = [_zeros(len(block.states) + 1, rows, WIDTH) for block in blocks]
                for steps in slabs:
                    step = partial(self._step, stepper(steps), steps, blocks)
                    if chain.horizon is None:
                        self._solve(step, stages, xs, back)
                    found = step(xs if chain.horizon else [x.copy() for x in xs])
                    for block, x, out in zip(blocks, xs, found, strict=True):
                        yield steps, block, x, out
                        advance()

    def _batches(self, firsts: range, rows: int) -> Iterator[list["ScoreBlock"]]:
        blocks, held = [], 0
        for first in firsts:
            blocks.append(block := self._block(first, firsts.step))
            held += len(block.states) * rows * firsts.step + block.psi.size
            full = self.chain.horizon is None and len(blocks) == _SOLVED_TOGETHER
            if full or held > _HELD or first == firsts[-1]:
                yield blocks
                blocks, held = [], 0

    def _block(self, first: int, width: int) -> "ScoreBlock":
        from varsim.kernels.exact_pairs import ScoreBlock

        pairs, psi = self._ordered.block(first, first + width)
        A = self.chain.shape[1]
        padded = np.zeros((len(psi) // A, A, width))
        padded[..., : psi.shape[1]] = psi.reshape(len(padded), A, -1)
        own, parts = pairs.start // A, self._parts
        begin = int(np.searchsorted(parts, parts[own]))
        end = int(np.searchsorted(parts, parts[own + len(padded) - 1], "right"))
        places = first + np.arange(psi.shape[1])
        if self.scores.features is None:
            places = self.states[places // A] * A + places % A
        return ScoreBlock(self.states[begin:end], begin, own - begin, padded, places)

    def _step(
        self, kernel: Callable[..., Any], steps: slice, blocks: list["ScoreBlock"], xs: list[Floats]
    ) -> list[Any]:
        share = max(len(block.states) for block in blocks) / self.chain.shape[0]
        each = int(_TASK / ((steps.stop - steps.start) * len(self.chain.state) * share)) + 1

        def task(first: int) -> list[Any]:
            own = xs[first : first + each]
            spare = _zeros(max(map(len, own)), *own[0].shape[1:])
            found = []
            for block, x in zip(blocks[first : first + each], own, strict=True):
                spare[: len(x)] = 0
                found.append(kernel(block, x, spare[: len(x)]))
            return found

        found = run_tasks(task, range(0, len(blocks), each), label="Solving")
        return [out for outs in found for out in outs]

    def _solve(
        self, step: Callable[..., Any], stages: Sequence[Stage], xs: list[Floats], back: bool
    ) -> None:
        """While a stage's rows are still 0, one step leaves their right-hand sides in them."""
        for factor, rows in stages:
            step(stepped := [x.copy() for x in xs])
            own = np.stack([x[:-1, rows] for x in stepped], 1)
            b = np.zeros((self.chain.shape[0], own[0].size))
            b[self.states] = own.reshape(len(own), -1)
            if b.any():
                solved = self.chain.system(factor).solve(b, transpose=not back)[self.states]
                for x, found in zip(xs, solved.reshape(own.shape).swapaxes(0, 1), strict=True):
                    x[:-1, rows] = found


def pair_sums(
    chain: Chain, scores: Scores, factor: PerBranch, inject: PerStep, collect: PerStep, back: bool
) -> tuple[Floats, Floats]:
    """Sums over two different steps of an episode, of the product of their scores.

    One step has the weight ``inject`` and the other ``collect``; that one is the earlier if
    ``back``. Each step between them has ``factor``, and all have their probabilities. Returns the
    sums at the collecting step's state: by component, as ``[S, A]`` for a table and ``[S, D]`` with
    features, and by step, as ``[rows, S]``.
    """
    from varsim.kernels import exact_pairs

    S, A = chain.shape
    by_component = np.zeros((S, A if scores.features is None else scores.size))
    by_step = np.zeros((chain.rows, S))
    if chain.horizon == 1:
        return by_component, by_step
    components = Components(chain, scores)
    edges, p = components.edges, chain.probability
    carried = p * factor

    def stepper(steps: slice) -> Callable[..., tuple[Floats, Floats]]:
        shape = steps.stop - steps.start, len(p)
        into, out_of = (p * np.broadcast_to(at(x, steps), shape) for x in (inject, collect))

        def step(block: "ScoreBlock", x: Floats, spare: Floats) -> tuple[Floats, Floats]:
            sums = np.zeros(block.psi.shape[::2]), np.zeros((shape[0], len(block.psi)))
            exact_pairs.pair_sums(edges, block, carried, into, out_of, back, x, spare, *sums)
            return sums

        return step

    for steps, block, _, (lanes, totals) in components.sweep(stepper, [(factor, [0])], back=back):
        own, places = block.states[block.own : block.own + len(lanes)], block.places
        by_step[steps, own] += totals
        if scores.features is None:
            by_component.ravel()[places] += lanes.sum(0)[: len(places)]
        else:
            by_component[own[:, None], places] += lanes[:, : len(places)]
    return by_component, by_step


def _zeros(*shape: int) -> Floats:
    return aligned(math.prod(shape)).reshape(shape)


def _connected(chain: Chain) -> Ints:
    """``[S]``: a label that visited states share if a path joins them, in any direction."""
    from scipy.sparse import csgraph, csr_array

    S = chain.shape[0]
    k = np.flatnonzero(chain.visited[chain.state] & (chain.successor < S))
    graph = csr_array((np.ones(len(k)), (chain.state[k], chain.successor[k])), shape=(S, S))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.intp)
