"""Walk a block of episodes in lockstep, so that the table look-ups of their steps overlap.

The alias table has an entry for each branch of the chain, and after those one for starting in each
state. A branch that terminates has no successors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.common.checks import MAX_HORIZON
from varsim.kernels.alias import AliasTable, draw_after, has_successors, root
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.random import BLOCK, SPARE, Generators, Words, fill_normals, fill_words
from varsim.kernels.vectors import WIDTH, Reals, load, store

_STOCK = 256  # words are drawn ahead in multiples of this
MARGIN = _STOCK + SPARE  # what a buffer needs beyond its steps
FULL = -1  # returned in place of a count when a buffer is too small


class RolloutBuffer(NamedTuple):
    """A block of episodes: all their first steps, then the second steps of those that go on, ..."""

    branches: Words  # [steps + MARGIN]: the branch that each step took ...
    episodes: Words  # ... and the episode that it belongs to
    bounds: Ints  # the steps at time t are those from bounds[t] to bounds[t + 1]
    lengths: NDArray[np.int32]  # [episodes]
    latest: Words  # [episodes + SPARE]: the entry last drawn by each episode that goes on


@inlined
def steps_at(buffer: RolloutBuffer, t: int) -> range:
    """Unsigned, which spares numba's test for a negative index."""
    return range(np.uintp(buffer.bounds[t]), np.uintp(buffer.bounds[t + 1]))


@stage
def draw_starts(
    table: AliasTable, generators: Generators, starts: Words, count: int, sharing: int
) -> None:
    """Draw ``count`` starts. Each vector of them is used ``sharing`` times in a row."""
    fill_words(generators, starts, count)
    for first in range(0, count, sharing * WIDTH):
        for e in range(np.uintp(first), np.uintp(first + WIDTH)):
            starts[e] = draw_after(table, root(table), starts[e])
        for e in range(first + WIDTH, first + sharing * WIDTH, WIDTH):
            store(starts, e, load(starts, first))


@stage
def walk_fixed_length(table: AliasTable, generators: Generators, buffer: RolloutBuffer) -> None:
    """Fill the buffer from its starts, where no episode ends early: only ``branches`` changes."""
    branches, count = buffer.branches, np.uintp(len(buffer.lengths))
    steps = np.uintp(buffer.bounds[-1])
    fill_words(generators, branches, np.intp(steps))  # each is replaced by the branch that it draws
    for e in range(count):
        branches[e] = draw_after(table, buffer.latest[e], branches[e])
    for i in range(count, steps):
        branches[i] = draw_after(table, branches[i - count], branches[i])


@stage
def walk(
    table: AliasTable, generators: Generators, buffer: RolloutBuffer, count: int, horizon: int
) -> int:
    """Walk on from the buffer's first ``count`` starts. Returns the longest length, or FULL."""
    branches, episodes, bounds, lengths, latest = buffer
    for e in range(np.uintp(count)):
        episodes[e] = e
    t, first, stocked = 0, 0, 0
    while count and t < horizon:
        stop = first + count
        if stop + count + MARGIN > len(branches):
            return FULL
        if stocked < stop:
            more = stop - stocked + (stocked - stop) % _STOCK
            fill_words(generators, branches[stocked:], more)
            stocked += more
        now, following, going = np.uintp(first), np.uintp(stop), np.uintp(0)
        for j in range(np.uintp(count)):
            k, e = draw_after(table, latest[j], branches[now + j]), episodes[now + j]
            branches[now + j], lengths[e] = k, t + 1
            latest[going], episodes[following + going] = k, e  # overwritten, if it has ended
            going += np.uintp(has_successors(table, k))
        t, first, count = t + 1, stop, np.intp(going)
        bounds[t] = stop
    return t if t <= MAX_HORIZON else FULL


@stage
def line_up(
    buffer: RolloutBuffer, longest: int, values: Reals, branches: Words, lined: Reals, starts: Ints
) -> None:
    """Copy the steps' branches and ``values``, with the episodes end to end from ``starts``."""
    first = 0
    for e in steps_at(buffer, 0):
        starts[e], first = first, first + buffer.lengths[e]
    for t in range(longest):
        for i in steps_at(buffer, t):
            place = np.uintp(starts[buffer.episodes[i]] + t)
            branches[place], lined[place] = buffer.branches[i], values[i]


@kernel
def record(table: AliasTable, generators: Generators, buffer: RolloutBuffer, horizon: int) -> int:
    """``walk`` from all the buffer's starts."""
    return walk(table, generators, buffer, len(buffer.lengths), horizon)


@kernel
def unpack(
    buffer: RolloutBuffer,
    longest: int,
    pay: Floats,  # [K, 2]: the mean and the std of each branch's reward
    generators: Generators,
    noise: NDArray[np.float32],  # [BLOCK + SPARE], or empty if no reward has any
    starts: Ints,
    branches: Words,
    rewards: Floats,
) -> None:
    """Copy the branches with the episodes end to end from ``starts``, and draw their rewards."""
    for t in range(longest):
        for i in steps_at(buffer, t):
            branches[np.uintp(starts[buffer.episodes[i]] + t)] = buffer.branches[i]
    for first in range(0, len(rewards), BLOCK):
        count = min(BLOCK, len(rewards) - first)
        if len(noise):
            fill_normals(generators, noise, count)
        for j in range(np.uintp(count)):
            k, z = branches[np.uintp(first) + j], noise[j] if len(noise) else 0
            rewards[np.uintp(first) + j] = pay[k, 0] + pay[k, 1] * z
