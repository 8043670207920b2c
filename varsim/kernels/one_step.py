"""Episodes of one step. An estimate is then linear in the reward's noise z, given the branch, so
its moments need only each branch's sums of 1, z and z²."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats, Ints
from varsim.kernels.jit import kernel
from varsim.kernels.random import Generators, fill_normals, fill_words
from varsim.kernels.vectors import WIDTH, lane_numbers, load, splat, total, where
from varsim.kernels.walk import Links, Words, begin

BLOCK = 1024  # draws


class Room(NamedTuple):
    words: Words  # [BLOCK + SPARE], as are the others
    taken: Words
    noise: NDArray[np.float32]


@kernel
def tally_few(
    edges: Words,
    generators: Generators,
    room: Room,
    noisy: bool,
    sizes: Ints,
    sums: Floats,
    stop: Bools,
) -> None:
    """Add groups of ``sizes`` draws to ``sums[group, K, 3]``, with one pass for each branch."""
    words, noise, zero = room.words, room.noise, splat(0, np.float32)
    for group in range(len(sizes)):
        for left in range(sizes[group], 0, -BLOCK):
            if stop[0]:
                return
            draws = min(left, BLOCK)
            fill_words(generators, words, draws)
            if noisy:
                fill_normals(generators, noise, draws)
            whole, taken = draws - draws % WIDTH, np.uint64(0)
            real = lane_numbers() < draws - whole
            for k in range(len(edges) + 1):
                low, taken = taken, np.uint64(edges[k]) if k < len(edges) else np.uint64(2**32)
                if taken == low:
                    continue
                span, count, first, second = taken - low - np.uint64(1), zero, zero, zero
                for i in range(0, draws, WIDTH):
                    own, z = load(words, i) - low <= span, load(noise, i)
                    if i == whole:
                        own &= real
                    count = where(own, count + 1, count)
                    first, second = where(own, first + z, first), where(own, second + z * z, second)
                sums[group, k, 0] += total(count)
                sums[group, k, 1] += total(first)
                sums[group, k, 2] += total(second)


@kernel
def tally_many(
    links: Links,
    generators: Generators,
    room: Room,
    noisy: bool,
    sizes: Ints,
    sums: Floats,
    stop: Bools,
) -> None:
    """The same for any number of branches, to all of which the last entry leads."""
    for group in range(len(sizes)):
        own = sums[group]
        for left in range(sizes[group], 0, -BLOCK):
            if stop[0]:
                return
            draws = min(left, BLOCK)
            begin(links, generators, room.words, room.taken, draws)
            if noisy:
                fill_normals(generators, room.noise, draws)
            for i in range(draws):
                k, z = room.taken[i], np.float64(room.noise[i])
                own[k, 0] += 1
                own[k, 1] += z
                own[k, 2] += z * z
