"""Sample a ``Recursion`` on a chain of one state and few branches, none of which ends it early.

The steps are then independent. So episodes are drawn from their ends, sixteen at a time, with no
rollout buffer: G_t is kept as a weight on each branch. Each pass over the steps is a small loop of
its own, as one large loop would not fit AVX2's registers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Ints
from varsim.kernels.centring import Grouping, centre
from varsim.kernels.counting import Edges, is_above
from varsim.kernels.dense import DenseAccumulator, close_set, second_bins
from varsim.kernels.jit import as_int, inlined, kernel, stage
from varsim.kernels.random import BLOCK, Generators, Words, fill_normals, fill_words
from varsim.kernels.recursion import VALUE, Constants, episode_scale, row, step_back
from varsim.kernels.small_tables import permute
from varsim.kernels.vectors import (
    WIDTH,
    Reals,
    Vector,
    add,
    convert,
    lane_numbers,
    load,
    splat,
    store,
    where,
)

TABLES = "td_errors", "std", "gain", "trace", "td", "offset", "carry", "ratio"
DELTA, STD, GAIN, TRACE, TD, OFFSET, CARRY, RATIO = range(len(TABLES))
WEIGHTS = len(TABLES) * BLOCK  # where a stock has them, after the entries of the tables


class BranchTables(NamedTuple):
    edges: Edges  # [K rounded up to even]: no word is above those from K - 1 on
    pairs: Ints  # [K]
    noisy: bool
    numbered: bool  # whether branches are found by their numbers, and not by a pass for each
    first_value: float  # V_0
    # Those of TABLES, each [time, WIDTH if numbered, else K but at least 2], or empty if it is one
    # number. Time runs back from the last step, and the last row serves all earlier ones.
    values: tuple[Reals, ...]
    strides: tuple[int, ...]  # 0 for one that is one number, and 1 for the others


class Stock(NamedTuple):
    """Steps for sixteen lanes, drawn ahead, which episodes use up one after another."""

    words: Words  # [BLOCK + SPARE], as are the next two
    branches: NDArray[np.int32]  # if they are numbered
    noise: NDArray[np.float32]
    values: Reals  # [9, BLOCK], flat; a table that is one number is there from the outset
    G: Reals  # [episodes in a draw of the estimator, K rounded up to even, WIDTH], flat
    scales: Reals  # [episodes in a draw of the estimator, WIDTH], flat, as is the next
    lengths: NDArray[np.int32]


@kernel
def sample(
    constants: Constants,
    tables: BranchTables,
    grouping: Grouping,
    stock: Stock,
    sums: DenseAccumulator,
    generators: Generators,
    stop: Bools,
) -> None:
    """Fill an accumulator, with a draw in each lane."""
    real, pairs, size, block = stock.G.dtype, tables.pairs, grouping.size, as_int(BLOCK)
    G_size, used = len(tables.edges) * WIDTH, block
    for draw in range(0, sums.draws, WIDTH):
        wanted, member = lane_numbers() < min(sums.draws - draw, WIDTH), as_int(0)
        for _ in range(sums.members):
            G, D, W, back = stock.G[member * G_size :], splat(0, real), splat(1, real), as_int(0)
            while back < constants.horizon:
                if used == block:
                    if stop[0]:
                        return
                    fill_words(generators, stock.words, block)
                    if tables.numbered:
                        _number(tables.edges, stock.words, stock.branches)
                    if tables.noisy:
                        fill_normals(generators, stock.noise, block)
                    used = as_int(0)
                first, used = used, min(used + (constants.horizon - back) * WIDTH, block)
                for number in range(2 if constants.plain else len(TABLES)):
                    if tables.values[number].size:
                        found = stock.values[number * BLOCK :]
                        _look_up(
                            tables.values[number],
                            back,
                            tables.edges,
                            stock.words,
                            stock.branches,
                            first,
                            used,
                            found,
                        )
                D, W = _weigh(
                    constants, tables.strides, stock.noise, stock.values, first, used, D, W
                )
                if constants.kind != VALUE:
                    _carry_back(
                        tables.edges,
                        stock.words,
                        stock.values,
                        first,
                        used,
                        back == 0,
                        G,
                    )
                back += (used - first) // WIDTH
            scale = where(wanted, episode_scale(constants, D + tables.first_value, W), 0)

            if constants.kind == VALUE:
                add(sums.bins, 0, scale)
            elif size == 1:
                _add_to_bins(pairs, G, scale, sums.bins)
                if len(sums.excess):
                    _add_to_bins(pairs, G, where(wanted, W, 0), sums.bins[second_bins(sums) :])
            else:
                store(stock.scales, member * WIDTH, scale)
                member = member + 1 if member + 1 < size else 0
                if member == 0:
                    centre(grouping, stock.scales, stock.lengths, member)
                    for j in range(size):
                        scale = load(stock.scales, j * WIDTH)
                        _add_to_bins(pairs, stock.G[j * G_size :], scale, sums.bins)
        close_set(sums, draw // WIDTH, sums.bins)


@stage
def _number(edges: Edges, words: Words, branches: NDArray[np.int32]) -> None:
    for i in range(0, BLOCK, WIDTH):
        branch = splat(0, np.int32)
        for edge in edges:
            branch += convert(is_above(words, i, edge), np.int32)
        store(branches, i, branch)


@inlined
def _entries(values: Reals, strides: tuple[int, ...], table: int, i: int) -> Vector:
    return load(values, table * BLOCK + i * strides[table])


@inlined
def _look_up(
    table: Reals,
    back: int,
    edges: Edges,
    words: Words,
    branches: NDArray[np.int32],
    first: int,
    stop: int,
    found: Reals,
) -> None:
    """Find a table's entries for some steps, the first of which comes ``back`` before the last."""
    if table.shape[1] == WIDTH:
        for t, i in enumerate(range(first, stop, WIDTH), back):
            store(found, i, permute(load(table, as_int(row(table, t)) * WIDTH), load(branches, i)))
        return
    for k in range(1, table.shape[1]):
        edge, column, t = edges[k - 1], np.uintp(k), back
        if k == 1:
            for i in range(first, stop, WIDTH):
                entries, t = table[row(table, t)], t + 1
                store(
                    found,
                    i,
                    where(is_above(words, i, edge), entries[1], splat(entries[0], table.dtype)),
                )
            continue
        for i in range(first, stop, WIDTH):
            entries, t = table[row(table, t)], t + 1
            store(found, i, where(is_above(words, i, edge), entries[column], load(found, i)))


@inlined
def _weigh(
    c: Constants,
    strides: tuple[int, ...],
    noise: NDArray[np.float32],
    values: Reals,
    first: int,
    stop: int,
    D: Vector,
    W: Vector,
) -> tuple[Vector, Vector]:
    """Set the weights of some steps, and take D and W back over them."""
    for i in range(first, stop, WIDTH):
        z = convert(load(noise, i), values.dtype)
        delta = load(values, DELTA * BLOCK + i) + load(values, STD * BLOCK + i) * z
        if c.plain:
            weight, D = step_back(delta, D, c.gamma, c.gain, c.trace, c.td, c.offset)
            store(values, WEIGHTS + i, weight)
            continue
        gain, trace = _entries(values, strides, GAIN, i), _entries(values, strides, TRACE, i)
        td, offset = _entries(values, strides, TD, i), _entries(values, strides, OFFSET, i)
        weight, D = step_back(delta, D, c.gamma, gain, trace, td, offset)
        if c.kind != VALUE:
            store(values, WEIGHTS + i, weight)
        if c.reweighted:
            W *= _entries(values, strides, RATIO, i)
    return D, W


@inlined
def _carry_back(
    edges: Edges,
    words: Words,
    values: Reals,
    first: int,
    stop: int,
    fresh: bool,
    G: Reals,
) -> None:
    """Take G back over the same steps: two branches at a time, as each waits on itself."""
    zero = splat(0, G.dtype)
    for k in range(0, len(edges), 2):
        one, other = (zero, zero) if fresh else (load(G, k * WIDTH), load(G, (k + 1) * WIDTH))
        low, middle, high = edges[k - 1], edges[k], edges[k + 1]
        for i in range(first, stop, WIDTH):
            weight, carry = load(values, WEIGHTS + i), load(values, CARRY * BLOCK + i)
            if k:
                weight = where(is_above(words, i, low), weight, 0)
            beyond = is_above(words, i, middle)
            one = carry * one + where(beyond, 0, weight)
            other = carry * other + where(is_above(words, i, high), 0, where(beyond, weight, 0))
        store(G, k * WIDTH, one)
        store(G, (k + 1) * WIDTH, other)


@inlined
def _add_to_bins(pairs: Ints, G: Reals, scale: Vector, bins: Reals) -> None:
    for k in range(len(pairs)):
        add(bins, pairs[k] * WIDTH, scale * load(G, k * WIDTH))
