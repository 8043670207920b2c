"""Sums over pairs of steps, for a vector of the score's components at once."""

from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel
from varsim.kernels.vectors import WIDTH, add, load, splat, store, total


class BranchArrays(NamedTuple):
    """A chain's branches."""

    first: Ints  # [S + 1]: where each state's begin
    likeliest: Ints  # [S]: which of them has the most probability
    successor: Ints  # [K], as is the rest
    rank: Ints  # of the successor, among the states of all blocks
    action: Ints
    probability: Floats
    closing: Floats  # on an action's last branch, 1 over the action's probability; elsewhere 0


class ScoreBlock(NamedTuple):
    """WIDTH components of the score. A block's x has a row for each of its states, and one of 0."""

    states: Ints
    rank: int  # of the first of them
    own: int  # where among them the run of states begins in which these components are not 0
    psi: Floats  # [state of that run, action, WIDTH]
    places: Ints  # the flattened parameters in its lanes, which may not fill them all


@inlined
def row_after(edges: BranchArrays, block: ScoreBlock, k: int) -> int:
    """Where in a block's x branch k arrives."""
    return min(np.uintp(edges.rank[k] - block.rank), np.uintp(len(block.states)))  # type: ignore[return-value]


@inlined
def copy(source: Floats, target: Floats) -> None:
    for cell in range(0, source.size, WIDTH):
        store(target, cell, load(source, cell))


@kernel
def pair_sums(
    edges: BranchArrays,
    block: ScoreBlock,
    factor: Floats,  # [K]
    inject: Floats,  # [steps, K]
    collect: Floats,
    back: bool,
    x: Floats,  # [states + 1, 1, WIDTH], carried from one call to the next
    spare: Floats,  # zeros of the same shape
    by_lane: Floats,  # [own states, WIDTH], added to
    by_step: Floats,  # [steps, own states], added to
) -> None:
    """A branch carries x on as factor * x + inject * psi, and yields collect * x * psi."""
    steps, A, zero = len(inject), block.psi.shape[1], splat(0, np.float64)
    old, new = x, spare
    for step in range(steps):
        t = steps - 1 - step if back else step
        for i, s in enumerate(block.states):
            own, yielded = i - block.own, zero
            scored = 0 <= own < len(block.psi)
            for k in range(np.uintp(edges.first[s]), np.uintp(edges.first[s + 1])):
                there = np.intp(row_after(edges, block, k))
                value = load(old, (there if back else i) * WIDTH)
                carried = factor[k] * value
                if scored:
                    psi = load(block.psi, (own * A + edges.action[k]) * WIDTH)
                    carried += inject[t, k] * psi
                    yielded += collect[t, k] * value * psi
                add(new, (i if back else there) * WIDTH, carried)
            if scored:
                add(by_lane, own * WIDTH, yielded)
                by_step[t, own] += total(yielded)
        old, new = new, old
        for cell in range(0, x.size, WIDTH):
            store(new, cell, zero)
    if steps % 2:
        copy(old, x)
