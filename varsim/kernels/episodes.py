"""Walk a block of episodes in lockstep, so that the table look-ups of their steps overlap.

The alias table has an entry for each of the chain's K branches. Entry K stands for an episode that
has ended: it follows each branch that terminates, and itself. Then come the starts, state by state.

An episode that has ended idles on in its lane, until enough have done so that it pays to drop them.
So a block is a few segments, each a rectangle of steps, and every pass over it takes whole vectors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.common.checks import MAX_HORIZON
from varsim.kernels.alias import AliasTable, outcome_at, position
from varsim.kernels.jit import as_int, inlined, kernel, stage
from varsim.kernels.random import BLOCK, Generators, Words, fill_normals, fill_words
from varsim.kernels.vectors import (
    WIDTH,
    Reals,
    Vector,
    convert,
    count,
    lane_numbers,
    load,
    put,
    short_loops,
    splat,
    store,
    take,
    take_rows,
    view,
    where,
)

FULL, TOO_LONG = -1, -2  # returned in place of a count: of the buffer, and of an episode
Lengths = NDArray[np.int32]


class RolloutBuffer(NamedTuple):
    """E episodes, a multiple of WIDTH. An array by episode has WIDTH more, for lanes with none."""

    ended: int  # K
    starts: Words  # [E]: the entry that each begins from; K if it is not wanted
    branches: Words  # the steps: segment by segment, and in each time by time
    episodes: Words  # as long: segment by segment, the episode in each lane
    bounds: Ints  # [E / WIDTH + 2, 3]: where each segment begins in time, and in those two
    words: Words  # [E + BLOCK + SPARE]: drawn ahead
    positions: NDArray[np.uint64]  # [E + WIDTH]: where the words of one time step fall


class Segment(NamedTuple):
    begins: int  # the time of its first steps ...
    ends: int  # ... and the time after its last
    width: int  # the lanes
    origin: int  # lane j has its step of time t at `origin + t * width + j`
    listed: int  # where its lanes begin in `episodes`


@inlined
def segment_of(buffer: RolloutBuffer, number: int) -> Segment:
    here, after = buffer.bounds[np.uintp(number)], buffer.bounds[np.uintp(number + 1)]
    width = after[2] - here[2]
    return Segment(here[0], after[0], width, here[1] - here[0] * width, here[2])


@inlined
def of_episodes(array: Reals, episodes: Words, at: int, listed: int) -> Vector:
    """The entries of an array by episode, for sixteen lanes of the segment with that ``listed``."""
    return take(array, 0, episodes, listed + at) if listed else load(array, at)


@inlined
def set_episodes(array: Reals, episodes: Words, at: int, listed: int, x: Vector) -> None:
    if listed:
        put(array, load(episodes, listed + at), x)
    else:
        store(array, at, x)


@stage
def walk(
    table: AliasTable,
    generators: Generators,
    buffer: RolloutBuffer,
    horizon: int,
    values: Reals | None,
) -> tuple[int, int]:
    """Fill the buffer from its starts, and ``values`` with the table's number for each step.

    Returns the number of segments, and of steps taken.
    """
    ended, latest, branches, episodes, bounds, words, positions = buffer
    width, idle_run = len(latest), table.rows[ended, 0]
    for j in range(0, width, WIDTH):
        store(episodes, j, convert(lane_numbers() + j, np.uint32))
    t = first = listed = segments = taken = wasted = used = stocked = as_int(0)
    while True:
        if used + width > stocked:
            used, stocked = 0, BLOCK + -BLOCK % width
            fill_words(generators, words, stocked)
        idle = 0
        for j in range(0, width, WIDTH):  # two short loops keep more look-ups under way than one
            runs, numbers = take_rows(table.rows, latest, j)
            if values is not None:  # those of the starts are overwritten
                store(
                    values,
                    max(first - width, 0) + j,
                    convert(view(numbers, np.float64), values.dtype),
                )
            store(positions, j, position(runs, convert(load(words, used + j), np.uint64)))
            idle += count(runs == idle_run)
        if idle == width or t == horizon:
            break
        used, taken, wasted = used + width, taken + width - idle, wasted + idle
        if idle >= WIDTH and 2 * wasted >= width:  # a lane costs half a step to move
            segments += 1
            bounds[segments, 0], bounds[segments, 1], bounds[segments, 2] = t, first, listed + width
            listed, width, wasted = listed + width, _drop_ended(buffer, listed, width), 0
        if first + width > len(branches):
            return FULL, 0
        latest = branches[first:]
        for j in range(0, width, WIDTH):
            for lane in range(np.uintp(WIDTH)):
                latest[np.uintp(j) + lane] = outcome_at(table, positions[np.uintp(j) + lane])
        t, first = t + 1, first + width
    segments += 1
    bounds[segments, 0], bounds[segments, 1], bounds[segments, 2] = t, first, listed + width
    return segments if t <= MAX_HORIZON else TOO_LONG, taken


@inlined
def _drop_ended(buffer: RolloutBuffer, listed: int, width: int) -> int:
    """List the episodes that go on as the next segment's, and return its width."""
    positions, old, new = (
        buffer.positions,
        buffer.episodes[listed:],
        buffer.episodes[listed + width :],
    )
    kept, idle = np.uintp(0), np.uint64(buffer.ended)
    for j in range(np.uintp(width)):
        going = positions[j] >> np.uint64(32) != idle
        positions[kept], new[kept] = positions[j], old[j]
        kept += np.uintp(going)
    going = as_int(kept)
    store(positions, going, splat(buffer.ended << 32, np.uint64))
    store(new, going, convert(lane_numbers() + len(buffer.starts), np.uint32))
    return going + -going % WIDTH


@stage
def measure(buffer: RolloutBuffer, segments: int, lengths: Lengths) -> None:
    """Set each episode's length."""
    short_loops()
    for number in range(segments):
        s = segment_of(buffer, number)
        for j in range(0, s.width, WIDTH):
            length = splat(s.begins, np.int32)
            for t in range(s.begins, s.ends):
                real = load(buffer.branches, s.origin + t * s.width + j) != buffer.ended
                length += convert(real, np.int32)
            set_episodes(lengths, buffer.episodes, j, s.listed, length)


@inlined
def find_offsets(lengths: Lengths, offsets: Words) -> None:
    """Where each episode begins, if they are laid end to end."""
    short_loops()
    first = 0
    for e in range(np.uintp(len(lengths) - WIDTH)):
        offsets[e], first = first, first + lengths[e]


@stage
def line_up(
    buffer: RolloutBuffer,
    segments: int,
    offsets: Words,
    branches: Words,
    values: Reals | None,
    lined: Reals | None,
) -> None:
    """Copy the steps' branches, and their values, with the episodes end to end.

    The lines have one place more, which takes the idle steps.
    """
    places = buffer.words
    for number in range(segments):
        s = segment_of(buffer, number)
        for j in range(0, s.width, WIDTH):
            first = of_episodes(offsets, buffer.episodes, j, s.listed)
            for t in range(s.begins, s.ends):
                i = s.origin + t * s.width + j
                real = load(buffer.branches, i) != buffer.ended
                store(places, 0, where(real, first + t, len(branches) - 1))
                for lane in range(np.uintp(WIDTH)):
                    place = places[lane]
                    branches[place] = buffer.branches[np.uintp(i) + lane]
                    if lined is not None:
                        lined[place] = values[np.uintp(i) + lane]  # type: ignore[index]


@kernel
def record(
    table: AliasTable, generators: Generators, buffer: RolloutBuffer, horizon: int
) -> tuple[int, int]:
    """``walk``, for Python."""
    return walk(table, generators, buffer, horizon, None)


@kernel
def unpack(
    buffer: RolloutBuffer,
    segments: int,
    pay: Floats,  # [K, 2]: the mean and the std of each branch's reward
    generators: Generators,
    noise: NDArray[np.float32],  # [BLOCK + SPARE], of zeros unless noisy
    noisy: bool,
    lengths: Lengths,
    offsets: Words,
    branches: Words,  # [steps + 1]
    rewards: Floats,  # [steps]
) -> None:
    """Lay the episodes end to end, and draw their rewards."""
    measure(buffer, segments, lengths)
    find_offsets(lengths, offsets)
    line_up(buffer, segments, offsets, branches, None, None)
    for first in range(0, len(rewards), BLOCK):
        size = min(BLOCK, len(rewards) - first)
        if noisy:
            fill_normals(generators, noise, size)
        for j in range(np.uintp(size)):
            k = branches[np.uintp(first) + j]
            rewards[np.uintp(first) + j] = pay[k, 0] + pay[k, 1] * noise[j]
