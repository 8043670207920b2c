"""Walk many episodes of a chain in lockstep, so that their table look-ups overlap."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import allocating, inlined, kernel, stage
from varsim.kernels.random import Generators, fill_normals, fill_words
from varsim.kernels.vectors import WIDTH, convert, gather, load, splat, store, where

Words = NDArray[np.uint32]

# An entry is a branch, or the start in some state. The draw that follows it picks one of `count`
# entries from `first` evenly, and keeps that with chance `keep` / 2^32 or else takes its `other`:
# Walker's alias method. `count` is 0 where the episode ends. The last entry leads to the starts.
Links = NDArray[np.uint64]  # [2, entries]: count << 32 | first, and other << 32 | keep


class Tape(NamedTuple):
    """Room for a block of episodes, a multiple of WIDTH."""

    entries: Words  # [episodes, most steps]: the branches taken
    lengths: Ints  # [episodes]
    live: Words  # [episodes]: those still going ...
    current: Words  # ... and their entries, at first those of the starts
    words: Words  # [episodes + SPARE]
    noise: NDArray[np.float32]  # [episodes * most steps + SPARE], episode after episode


@allocating
def fill_aliases(links: Links, probability: Floats, bounds: Ints) -> None:
    """Set other and keep, where entries ``bounds[i]`` to ``bounds[i + 1]`` are one distribution."""
    mass, queue = np.empty(len(probability)), np.empty(len(probability), np.int64)
    for i in range(len(bounds) - 1):
        first, stop = bounds[i], bounds[i + 1]
        light, heavy = first, stop  # two stacks in `queue`, which grow towards each other
        for k in range(first, stop):
            mass[k] = probability[k] * (stop - first)
            links[1, k] = k << 32
            if mass[k] < 1:
                queue[light] = k
                light += 1
            else:
                heavy -= 1
                queue[heavy] = k
        while light > first and heavy < stop:
            k, donor = queue[light - 1], queue[heavy]
            links[1, k] = donor << 32 | int(mass[k] * 2.0**32)
            mass[donor] -= 1 - mass[k]
            if mass[donor] < 1:
                queue[light - 1] = donor
                heavy += 1
            else:
                light -= 1


@stage
def follow(
    links: Links, generators: Generators, words: Words, entries: Words, out: Words, count: int
) -> None:
    """Draw what follows each of the first ``count`` entries."""
    fill_words(generators, words, count)
    for at in range(0, count, WIDTH):
        choices = gather(links, 0, load(entries, at))
        product = convert(load(words, at), np.uint64) * (choices >> 32)  # the slot, and the coin
        slot = convert(choices + (product >> 32), np.uint32)
        alias = gather(links, links.shape[1], slot)
        kept = convert(product, np.uint32) < convert(alias, np.uint32)
        store(out, at, where(kept, slot, convert(alias >> 32, np.uint32)))


@inlined
def begin(links: Links, generators: Generators, words: Words, starts: Words, count: int) -> None:
    """Draw the entries of ``count`` starts."""
    for at in range(0, count, WIDTH):
        store(starts, at, splat(links.shape[1] - 1, np.uint32))
    follow(links, generators, words, starts, starts, count)


@stage
def walk(links: Links, generators: Generators, tape: Tape, episodes: int, horizon: int) -> int:
    """Walk on from the starts. Returns the steps taken, or -1 if an episode outgrew the tape."""
    entries, lengths, live, current, words, _ = tape
    room = min(horizon, entries.shape[1])
    for e in range(episodes):
        live[e] = e
    steps, going = 0, episodes
    for t in range(room):
        follow(links, generators, words, current, current, going)
        kept = np.uintp(0)
        for i in range(going):
            e, entry = live[i], current[i]
            entries[e, t], lengths[e], live[kept], current[kept] = entry, t + 1, e, entry
            kept += np.uintp(links[0, entry] >> np.uint64(32) > 0)
        steps, going = steps + going, int(np.intp(kept))
        if going == 0:
            break
    return -1 if going and room < horizon else steps


@kernel
def record(
    links: Links, generators: Generators, tape: Tape, episodes: int, horizon: int, noisy: bool
) -> int:
    """Fill a tape whose starts are given."""
    steps = walk(links, generators, tape, episodes, horizon)
    if noisy:
        fill_normals(generators, tape.noise, steps)
    return steps


@kernel
def unpack(tape: Tape, mean: Floats, std: Floats, branches: Ints, rewards: Floats) -> None:
    """Write a recorded tape out as ``[episode, step]``, padded with -1 and 0."""
    used = np.uintp(0)
    for e in range(len(branches)):
        for t in range(tape.lengths[e]):
            branches[e, t] = k = tape.entries[e, t]
            rewards[e, t] = mean[k] + std[k] * tape.noise[used]
            used += np.uintp(1)
        for t in range(tape.lengths[e], branches.shape[1]):
            branches[e, t], rewards[e, t] = -1, 0


@kernel
def sum_along(tape: Tape, values: Floats, sums: Floats) -> None:
    """Add to each of ``sums`` the ``values`` of the branches of a recorded episode."""
    for e in range(len(sums)):
        along = 0.0
        for k in tape.entries[e, : tape.lengths[e]]:
            along += values[k]
        sums[e] += along
