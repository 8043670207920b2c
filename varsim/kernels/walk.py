"""Walk many episodes of a chain in lockstep, so that their table look-ups overlap."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.common.checks import MAX_HORIZON
from varsim.kernels.jit import allocating, inlined, stage
from varsim.kernels.random import SPARE, Generators, fill_words
from varsim.kernels.vectors import (
    WIDTH,
    Vector,
    convert,
    count,
    gather,
    lane_numbers,
    load,
    splat,
    store,
    store_where,
    view,
    where,
)

Words = NDArray[np.uint32]

# An entry is a branch, or the start in some state. The draw that follows it picks one of `count`
# entries from `first` evenly, and keeps that with chance `keep` / 2^32 or else takes its `other`:
# Walker's alias method. `count` is 0 where the episode ends. The last entry leads to the starts.
Links = NDArray[np.uint64]  # [2, entries]: count << 32 | first, and other << 32 | keep


class Tape(NamedTuple):
    """A block of episodes: all their first steps, then the second steps of those that go on, ..."""

    entries: Words  # [most steps]: the branches taken, and before the walk the starts
    episodes: Words  # as long, as are the next two: whose step each is ...
    onward: Words  # ... and how many branches can follow it
    noise: NDArray[np.float32]
    lengths: Ints  # [episodes], once measured
    bounds: Ints  # where the steps of each t begin
    firsts: Words  # [episodes + SPARE], as are the next two: for the draws of the step at hand
    counts: Words
    words: Words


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


@inlined
def _choices(links: Links, entries: Vector) -> tuple[Vector, Vector]:
    """The first of the entries that can follow, and their count."""
    both = gather(links, 0, entries)
    return convert(both, np.uint32), convert(both >> 32, np.uint32)


@inlined
def _choose(links: Links, first: Vector, choices: Vector, words: Vector) -> Vector:
    product = convert(words, np.uint64) * convert(choices, np.uint64)  # the slot, and the coin
    slot = first + convert(product >> 32, np.uint32)
    alias = gather(links, links.shape[1], slot)
    kept = convert(product, np.uint32) < convert(alias, np.uint32)
    return where(kept, slot, convert(alias >> 32, np.uint32))


@stage
def follow(
    links: Links, generators: Generators, words: Words, entries: Words, out: Words, size: int
) -> None:
    """Draw what follows each of the first ``size`` entries."""
    fill_words(generators, words, size)
    for at in range(0, size, WIDTH):
        first, choices = _choices(links, load(entries, at))
        store(out, at, _choose(links, first, choices, load(words, at)))


@inlined
def begin(links: Links, generators: Generators, words: Words, starts: Words, size: int) -> None:
    """Draw the entries of ``size`` starts."""
    for at in range(0, size, WIDTH):
        store(starts, at, splat(links.shape[1] - 1, np.uint32))
    follow(links, generators, words, starts, starts, size)


@stage
def walk(links: Links, generators: Generators, tape: Tape, going: int, horizon: int) -> int:
    """Walk on from ``going`` starts. Returns the longest length, or -1 if the tape is too short."""
    entries, episodes, onward, _, _, bounds, firsts, counts, words = tape
    for at in range(0, going, WIDTH):
        first, choices = _choices(links, load(entries, at))
        store(firsts, at, first)
        store(counts, at, choices)
        store(episodes, at, view(lane_numbers(), np.uint32) + at)
    steps = t = 0
    while going and t < horizon:
        if steps + 2 * going + SPARE > len(entries):
            return -1
        fill_words(generators, words, going)
        kept = 0
        for at in range(0, going, WIDTH):
            real = lane_numbers() < going - at
            choices = where(real, load(counts, at), 0)
            entry = _choose(links, load(firsts, at), choices, load(words, at))
            store(entries, steps + at, entry)
            first, choices = _choices(links, entry)
            store(onward, steps + at, choices)
            goes_on = real & (choices > 0)
            store_where(firsts, kept, first, goes_on)
            store_where(counts, kept, choices, goes_on)
            store_where(episodes, steps + going + kept, load(episodes, steps + at), goes_on)
            kept += count(goes_on)
        steps, going, t = steps + going, kept, t + 1
        bounds[t] = steps
    return t if t <= MAX_HORIZON else -1
