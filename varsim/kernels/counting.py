"""Count how often independent draws take each branch, and add up normal deviates.

Few branches are told apart by their ``edges``: a word, read as an int32, takes the branch whose
number is the count of edges below it.
"""

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats, Ints
from varsim.kernels.alias import AliasTable, draw_from_root
from varsim.kernels.jit import as_int, inlined, kernel
from varsim.kernels.random import BLOCK, Generators, Words, fill_normals, fill_words
from varsim.kernels.vectors import (
    WIDTH,
    Vector,
    add,
    convert,
    count,
    load,
    splat,
    store,
    total,
    view,
)

Edges = NDArray[np.int32]
_USUAL_DIGITS = 12  # nearly always settle a vector's 512 steps


@inlined
def is_above(words: Words, i: int, edge: np.int32) -> Vector:
    return view(load(words, i), np.int32) > edge


@inlined
def _count_above(words: Words, length: int, edge: np.int32) -> Vector:
    found = splat(0, np.int32)
    for i in range(0, length, WIDTH):
        found += convert(is_above(words, i, edge), np.int32)
    return found


@inlined
def _below(
    bound: int, steps: int, generators: Generators, digits: Words, drawn: int
) -> tuple[Vector, int]:
    """A bit for each step whose word is below ``bound``, and how many ``digits`` are now drawn."""
    below, tied, place = splat(0, np.uint32), splat((1 << steps) - 1, np.uint32), 0
    while bound and (place < _USUAL_DIGITS or count(tied != 0)):
        if place == drawn:
            more = _USUAL_DIGITS if place == 0 and bound & 0x3FFFFFFF else 2
            fill_words(generators, digits[drawn * WIDTH :], more * WIDTH)
            drawn += more
        zero = tied & load(digits, place * WIDTH)  # the tied steps whose next digit is 0
        if bound >> 31:
            below, tied = below | zero, tied ^ zero
        else:
            tied = zero
        bound, place = (bound << 1) & 0xFFFFFFFF, place + 1
    return below, drawn


@inlined
def _count_bits(x: Vector) -> Vector:
    x -= (x >> 1) & 0x55555555
    x = (x & 0x33333333) + ((x >> 2) & 0x33333333)
    return view((((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24, np.int32)


@kernel
def count_branches(
    edges: Edges,
    table: AliasTable,  # used in their place, unless it is empty
    noisy: bool,
    sizes: Ints,
    sums: Floats,
    words: Words,  # [BLOCK + SPARE], as is the next
    noise: NDArray[np.float32],
    generators: Generators,
    stop: Bools,
) -> None:
    """Set ``sums[group, :, k]`` to the sums of 1, z and z² over a group's draws of branch k.

    The noise z is independent of the branch, so it is drawn afterwards, a branch at a time.
    """
    for group in range(len(sizes)):
        counts = sums[group, 0]
        for left in range(sizes[group], 0, -BLOCK):
            if stop[0]:
                return
            draws = min(left, BLOCK)
            fill_words(generators, words, draws)
            if len(table.shares):
                draw_from_root(table, words[:draws])
                for i in range(np.uintp(draws)):
                    counts[words[i]] += 1
                continue
            store(words, draws, splat(2**31, np.uint32))  # spare lanes are above no edge
            counts[0] += draws
            for k in range(len(edges)):
                beyond = total(convert(_count_above(words, draws, edges[k]), np.float32))
                counts[k] -= beyond
                counts[k + 1] += beyond
        for k in range(len(counts) if noisy else 0):
            for left in range(int(counts[k]), 0, -BLOCK):
                if stop[0]:
                    return
                draws, first = min(left, BLOCK), splat(0, np.float32)
                fill_normals(generators, noise, draws)
                store(noise, draws, second := first)
                for i in range(0, draws, WIDTH):
                    z = load(noise, i)
                    first, second = first + z, second + z * z
                sums[group, 1, k] += total(first)
                sums[group, 2, k] += total(second)


@kernel
def sum_along(
    edges: Edges, values: Floats, horizon: int, generators: Generators, words: Words, sums: Floats
) -> None:
    """Add to each of ``sums`` the ``values`` of the branches of ``horizon`` independent steps.

    A lane is an episode, and each of its 32 bits a step. The steps' words are drawn a binary digit
    at a time, and only until each is known to lie on one side of an edge: seldom past twelve of 32.
    """
    for first in range(0, len(sums), WIDTH):
        for left in range(horizon, 0, -32):
            steps, drawn = min(32, left), as_int(0)
            reached = splat(steps, np.int32)
            for k in range(len(edges)):
                below, drawn = _below(2**31 - 1 - as_int(edges[k]), steps, generators, words, drawn)
                beyond = _count_bits(below)
                add(sums, first, values[k] * convert(reached - beyond, np.float64))
                reached = beyond
            add(sums, first, values[len(edges)] * convert(reached, np.float64))
