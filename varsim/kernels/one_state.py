"""Sample a ``Recursion`` on a chain of one state and few branches, none of which ends it early.

The steps are then independent. So episodes are drawn from their ends, sixteen at a time, with no
rollout buffer: G_t is kept as a weight on each branch.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats, Ints
from varsim.kernels.accumulator import Accumulator, close_set
from varsim.kernels.centring import Grouping, centre
from varsim.kernels.counting import Edges, is_above
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.random import BLOCK, Generators, Words, fill_normals, fill_words
from varsim.kernels.recursion import VALUE, Constants, episode_scale, step_back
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
    take,
    where,
)

_FEW = 6  # branches, up to which comparing is quicker than loading lane by lane


class BranchTables(NamedTuple):
    """Each array of two axes is ``[time, K]``, with one column if all branches are alike.

    Time runs back from the last step, and the last row serves all earlier ones.
    """

    edges: Edges
    pairs: Ints  # [K]
    noisy: bool
    first_value: float  # V_0
    td_errors: Reals
    std: Reals


class Factors(NamedTuple):
    """The tables that only a recursion which is not plain needs."""

    gain: Reals
    trace: Reals
    td: Reals
    offset: Reals
    carry: Reals
    ratio: Reals


class Stock(NamedTuple):
    """Steps for sixteen lanes, drawn ahead, which episodes use up one after another."""

    branches: Words  # [BLOCK + SPARE], as are the next three
    noise: NDArray[np.float32]
    weights: Reals
    carries: Reals
    G: Reals  # [episodes in a draw of the estimator, K rounded up to even, WIDTH], flat
    scales: Floats  # [episodes in a draw of the estimator, WIDTH], flat, as is the next
    lengths: NDArray[np.int32]


@stage
def _restock(edges: Edges, noisy: bool, generators: Generators, stock: Stock) -> None:
    fill_words(generators, stock.branches, BLOCK)
    for i in range(0, BLOCK, WIDTH):
        branch = splat(0, np.int32)
        for edge in edges:
            branch += is_above(stock.branches, i, edge)
        store(stock.branches, i, convert(branch, np.uint32))
    if noisy:
        fill_normals(generators, stock.noise, BLOCK)


@inlined
def _look_up(table: Reals, back: int, branches: Words, i: int) -> Vector:
    """A table's entries for the steps at ``i``, which come ``back`` before the last."""
    row, K = np.uintp(min(back, len(table) - 1)), table.shape[1]
    if K > _FEW:
        return take(table, np.intp(row) * K, branches, i)
    branch, found = load(branches, i), splat(table[row, 0], table.dtype)
    if K > 1:  # outside the loop, as two is the commonest number
        found = where(branch == 0, found, table[row, 1])
    for k in range(2, K):
        found = where(branch == k, table[row, np.uintp(k)], found)
    return found


@inlined
def _carry_back(G: Vector, carry: Vector, weight: Vector, taken: Vector) -> Vector:
    return carry * G + where(taken, weight, 0)


@stage
def _go_back(
    c: Constants,
    tables: BranchTables,
    factors: Factors | None,  # numba compiles the loop for None without them
    stock: Stock,
    steps: range,
    back: int,
    G: int,
    D: Vector,
    W: Vector,
) -> tuple[Vector, Vector]:
    """Take D, W and the G at that index over some steps, from one ``back`` before the last."""
    k, real = stock.branches, stock.G.dtype
    carry, zero, fresh = splat(c.carry, real), splat(0, real), back == 0
    one, other = (zero, zero) if fresh else (load(stock.G, G), load(stock.G, G + WIDTH))
    for i in steps:
        noise = convert(load(stock.noise, i), real)
        delta = _look_up(tables.td_errors, back, k, i) + _look_up(tables.std, 0, k, i) * noise
        if factors is None:
            weight, D = step_back(delta, D, c.gamma, c.gain, c.trace, c.td, c.offset)
        else:
            gain, trace = _look_up(factors.gain, 0, k, i), _look_up(factors.trace, 0, k, i)
            td, offset = _look_up(factors.td, back, k, i), _look_up(factors.offset, back, k, i)
            weight, D = step_back(delta, D, c.gamma, gain, trace, td, offset)
            W, carry = W * _look_up(factors.ratio, 0, k, i), _look_up(factors.carry, 0, k, i)
            store(stock.carries, i, carry)
        store(stock.weights, i, weight)
        one = _carry_back(one, carry, weight, load(k, i) == 0)
        other = _carry_back(other, carry, weight, load(k, i) == 1)
        back += 1
    store(stock.G, G, one)
    store(stock.G, G + WIDTH, other)

    for branch in range(2, 0 if c.kind == VALUE else len(tables.pairs), 2):  # two fill the CPU
        at = G + branch * WIDTH
        one, other = (zero, zero) if fresh else (load(stock.G, at), load(stock.G, at + WIDTH))
        for i in steps:
            if factors is not None:
                carry = load(stock.carries, i)
            one = _carry_back(one, carry, load(stock.weights, i), load(k, i) == branch)
            other = _carry_back(other, carry, load(stock.weights, i), load(k, i) == branch + 1)
        store(stock.G, at, one)
        store(stock.G, at + WIDTH, other)
    return D, W


@inlined
def _add_to_bins(pairs: Ints, stock: Stock, G: int, scale: Vector, bins: Reals, first: int) -> None:
    for k in range(len(pairs)):
        add(bins, first + pairs[k] * WIDTH, scale * load(stock.G, G + k * WIDTH))


@kernel
def sample(
    constants: Constants,
    tables: BranchTables,
    factors: Factors | None,
    grouping: Grouping,
    stock: Stock,
    sums: Accumulator,
    generators: Generators,
    stop: Bools,
) -> None:
    """Fill an accumulator, with a draw in each lane."""
    real, pairs, size, used = stock.G.dtype, tables.pairs, grouping.size, BLOCK
    G_size = len(stock.G) // size
    for draw in range(0, sums.draws, WIDTH):
        wanted, member = lane_numbers() < min(sums.draws - draw, WIDTH), 0
        for _ in range(sums.members):
            G, D, W, back = member * G_size, splat(0, real), splat(1, real), 0
            while back < constants.horizon:
                if used == BLOCK:
                    if stop[0]:
                        return
                    _restock(tables.edges, tables.noisy, generators, stock)
                    used = 0
                count = min(constants.horizon - back, (BLOCK - used) // WIDTH)
                steps = range(used, used + count * WIDTH, WIDTH)
                if constants.plain:
                    D, W = _go_back(constants, tables, None, stock, steps, back, G, D, W)
                else:
                    D, W = _go_back(constants, tables, factors, stock, steps, back, G, D, W)
                used, back = used + count * WIDTH, back + count
            scale = where(wanted, episode_scale(constants, D + tables.first_value, W), 0)

            if constants.kind == VALUE:
                add(sums.bins, 0, scale)
            elif size == 1:
                _add_to_bins(pairs, stock, G, scale, sums.bins, 0)
                if len(sums.excess):
                    second = len(sums.pi) * WIDTH
                    _add_to_bins(pairs, stock, G, where(wanted, W, 0), sums.bins, second)
            else:
                store(stock.scales, member * WIDTH, convert(scale, np.float64))
                member += 1
                if member == size:
                    centre(grouping, stock.scales, stock.lengths, 0)
                    for j in range(size):
                        scale = convert(load(stock.scales, j * WIDTH), real)
                        _add_to_bins(pairs, stock, j * G_size, scale, sums.bins, 0)
                    member = 0
        close_set(sums, draw // WIDTH)


@kernel
def sum_along(
    edges: Words, values: Floats, horizon: int, generators: Generators, words: Words, sums: Floats
) -> None:
    """Add to each of ``sums`` the ``values`` of the branches of one episode."""
    segment = len(words) // WIDTH
    for first in range(0, len(sums), WIDTH):
        for end in range(horizon, 0, -segment):
            steps = min(segment, end)
            fill_words(generators, words, steps * WIDTH)
            reached = splat(steps, np.int32)
            for k in range(len(edges)):
                beyond = splat(0, np.int32)
                for i in range(steps):
                    beyond = where(load(words, i * WIDTH) >= edges[k], beyond + 1, beyond)
                add(sums, first, values[k] * convert(reached - beyond, np.float64))
                reached = beyond
            add(sums, first, values[len(edges)] * convert(reached, np.float64))
