"""Walk many episodes of a chain in lockstep, so that their table look-ups overlap."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import allocating, inlined, kernel
from varsim.kernels.random import Generators, fill_normals, fill_words

Words = NDArray[np.uint32]

# The columns of `links`, which has a row for each entry: a branch, or the start in some state.
# A draw picks one of the COUNT entries from FIRST evenly, and keeps it with chance KEEP / 2^32
# or else takes its OTHER: Walker's alias method. COUNT is 0 where the episode terminates.
KEPT, OTHER, KEEP, FIRST, COUNT = range(5)


class Tape(NamedTuple):
    """Room for a block of episodes."""

    entries: Words  # [episodes, 1 + most steps]: the start's entry, and then each step's branch
    lengths: Ints  # [episodes]
    live: Words  # [episodes]
    words: Words  # [episodes + SPARE]
    noise: NDArray[np.float32]  # [episodes * most steps + SPARE], episode after episode


@allocating
def fill_aliases(links: Words, probability: Floats, bounds: Ints) -> None:
    """Set KEEP and OTHER, where entries ``bounds[i]`` to ``bounds[i + 1]`` are one distribution."""
    mass, queue = np.empty(len(probability)), np.empty(len(probability), np.int64)
    for i in range(len(bounds) - 1):
        first, stop = bounds[i], bounds[i + 1]
        light, heavy = first, stop  # two stacks in `queue`, which grow towards each other
        for k in range(first, stop):
            mass[k] = probability[k] * (stop - first)
            links[k, KEPT] = links[k, OTHER] = k
            if mass[k] < 1:
                queue[light] = k
                light += 1
            else:
                heavy -= 1
                queue[heavy] = k
        while light > first and heavy < stop:
            k, donor = queue[light - 1], queue[heavy]
            links[k, KEEP], links[k, OTHER] = np.uint32(mass[k] * 2.0**32), donor
            mass[donor] -= 1 - mass[k]
            if mass[donor] < 1:
                queue[light - 1] = donor
                heavy += 1
            else:
                light -= 1


@inlined
def follow(links: Words, entry: np.uint32, word: np.uint32) -> np.uint32:
    """The entry drawn after ``entry``. One product gives both the slot and the coin."""
    product = np.uint64(word) * np.uint64(links[entry, COUNT])
    slot = np.uint64(links[entry, FIRST]) + (product >> np.uint64(32))
    # Two loads, and no branch to mispredict: a slot's column KEPT holds the slot itself.
    return links[slot, np.uintp(np.uint32(product) >= links[slot, KEEP])]


@inlined
def begin(links: Words, generators: Generators, tape: Tape, episodes: int) -> None:
    """Draw each episode's start. The last row of ``links`` leads to the starts."""
    root = np.uint32(len(links) - 1)
    fill_words(generators, tape.words, episodes)
    for e in range(episodes):
        tape.entries[e, 0] = follow(links, root, tape.words[e])


@inlined
def walk(
    links: Words, generators: Generators, tape: Tape, episodes: int, horizon: int, can_end: bool
) -> int:
    """Walk on from the starts. Returns the steps taken, or -1 if an episode outgrew the tape."""
    entries, lengths, live, words, _ = tape
    room = min(horizon, entries.shape[1] - 1)
    for e in range(episodes):
        live[e], lengths[e] = e, room
    steps, going = 0, episodes
    for t in range(room):
        fill_words(generators, words, going)
        steps += going
        now, later = np.uintp(t), np.uintp(t + 1)
        if not can_end:
            for e in range(episodes):
                entries[e, later] = follow(links, entries[e, now], words[e])
            continue
        kept = np.uintp(0)
        for i in range(going):
            own = live[i]
            entries[own, later] = entry = follow(links, entries[own, now], words[i])
            live[kept], lengths[own] = own, t + 1
            kept += np.uintp(links[entry, COUNT] > 0)
        going = np.intp(kept)
        if going == 0:
            break
    return -1 if going and room < horizon else steps


@kernel
def record(
    links: Words, generators: Generators, tape: Tape, horizon: int, can_end: bool, noisy: bool
) -> int:
    """Fill a tape whose starts are given."""
    steps = walk(links, generators, tape, len(tape.lengths), horizon, can_end)
    if noisy:
        fill_normals(generators, tape.noise, steps)
    return steps


@kernel
def unpack(tape: Tape, mean: Floats, std: Floats, branches: Ints, rewards: Floats) -> None:
    """Write a recorded tape out as ``[episode, step]``, padded with -1 and 0."""
    used = np.uintp(0)
    for e in range(len(branches)):
        for t in range(tape.lengths[e]):
            branches[e, t] = k = tape.entries[e, np.uintp(t + 1)]
            rewards[e, t] = mean[k] + std[k] * tape.noise[used]
            used += np.uintp(1)
        for t in range(tape.lengths[e], branches.shape[1]):
            branches[e, t], rewards[e, t] = -1, 0


@kernel
def sum_along(tape: Tape, values: Floats, sums: Floats) -> None:
    """Add to each of ``sums`` the ``values`` of the branches of a recorded episode."""
    for e in range(len(sums)):
        along = 0.0
        for k in tape.entries[e, 1 : 1 + tape.lengths[e]]:
            along += values[k]
        sums[e] += along
