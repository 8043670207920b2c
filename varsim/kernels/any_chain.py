"""Sample a ``Recursion`` on any chain, a block of episodes at a time.

A block is made of tiles. A tile is ``[size, WIDTH]`` episodes: in each lane, one draw of the
estimator. In the dense layout, a lane of ``batch`` tiles in a row adds up to one of the
accumulator's draws. In the sparse one, ``batch`` lanes in a row do.
"""

import numpy as np

from varsim.common.arrays import Bools, Floats
from varsim.kernels.accumulator import (
    Accumulator,
    Places,
    WeightedSteps,
    add_sparse,
    close_set,
    first_bin,
)
from varsim.kernels.alias import AliasTable
from varsim.kernels.centring import Grouping, centre
from varsim.kernels.episodes import (
    FULL,
    RolloutBuffer,
    draw_starts,
    line_up,
    walk,
    walk_fixed_length,
)
from varsim.kernels.jit import kernel, stage
from varsim.kernels.random import Generators, Words
from varsim.kernels.recursion import (
    VALUE,
    Constants,
    Tables,
    Workspace,
    add_time_terms,
    draw_td_errors,
    scale_episodes,
    weigh,
    weigh_fixed_length,
)
from varsim.kernels.vectors import WIDTH, Reals, add, convert, lane_numbers, load, store


@stage
def _add_fixed_length(
    steps: WeightedSteps, count: int, scales: Floats, columns: Words, bins: Reals
) -> None:
    for e in range(0, count, WIDTH):
        own, scale = bins[columns[e] :], convert(load(scales, e), bins.dtype)
        for i in range(e, steps.lengths[e] * steps.stride, steps.stride):
            weights = scale * load(steps.weights, i)
            for lane in range(np.uintp(WIDTH)):
                own[steps.places[steps.entries[np.uintp(i) + lane]] + lane] += weights[lane]


@stage
def _add_any_length(
    buffer: RolloutBuffer,
    count: int,
    weights: Reals,
    places: Places,
    scales: Floats,
    columns: Words,
    bins: Reals,
) -> None:
    for i in range(np.uintp(count)):
        e = buffer.episodes[i]
        bins[places[buffer.branches[i]] + columns[e]] += bins.dtype.type(scales[e]) * weights[i]


@kernel
def sample(
    table: AliasTable,
    constants: Constants,
    tables: Tables,
    grouping: Grouping,
    fixed_length: bool,
    buffer: RolloutBuffer,
    work: Workspace,
    lined: WeightedSteps,  # for the sparse layout; with a fixed length, a view of the buffer
    columns: Words,  # [episodes]: in the dense layout, where each has its first bin
    sums: Accumulator,
    generators: Generators,
    stop: Bools,
) -> int:
    """Fill an accumulator. Returns the steps taken, or FULL if a block outgrew the buffer."""
    tile, batch, taken = grouping.size * WIDTH, sums.members // grouping.size, 0
    tiles = -(-sums.draws * batch // WIDTH) if sums.sparse else -(-sums.draws // WIDTH) * batch
    per_block = len(buffer.lengths) // tile
    for first in range(0, tiles, per_block):
        if stop[0]:
            break
        numbers = range(first, min(first + per_block, tiles))
        count, longest = len(numbers) * tile, constants.horizon
        draw_starts(table, generators, buffer.latest, len(buffer.lengths), grouping.sharing)
        if fixed_length:
            walk_fixed_length(table, generators, buffer)
        else:
            longest = walk(table, generators, buffer, count, constants.horizon)
            if longest == FULL:
                return FULL
        steps = buffer.bounds[longest]
        taken += count * longest if fixed_length else steps

        draw_td_errors(tables, generators, buffer.branches, steps, work)
        add_time_terms(constants, tables, buffer, longest, work.weights)
        if fixed_length and constants.plain:
            weigh_fixed_length(constants, work)
        else:
            weigh(constants, tables, buffer, longest, work)
        scale_episodes(constants, tables, buffer, longest, work)

        wanted = count
        for number in numbers:
            e = (number - first) * tile
            if grouping.size > 1:
                centre(grouping, work.scales, buffer.lengths, e)
            column = first_bin(sums, number // batch)
            lanes = (
                sums.draws * batch - number * WIDTH
                if sums.sparse
                else sums.draws - number // batch * WIDTH
            )
            for row in range(e, e + tile, WIDTH):
                store(columns, row, convert(lane_numbers(), np.uint32) + column)
                for spare in range(row + lanes, row + WIDTH):
                    work.scales[spare] = work.W[spare] = 0
                    taken, wanted = taken - buffer.lengths[spare], wanted - 1

        if sums.sparse:
            if not fixed_length:
                line_up(buffer, longest, work.weights, lined.entries, lined.weights, lined.starts)
            add_sparse(sums, lined, wanted)
            continue
        for channel in range(2 if len(sums.excess) else 1):
            bins, scales = (
                sums.bins[channel * len(sums.pi) * WIDTH :],
                work.W if channel else work.scales,
            )
            if constants.kind == VALUE:
                for e in range(0, count, WIDTH):
                    add(bins, columns[e], convert(load(scales, e), bins.dtype))
            elif fixed_length:
                _add_fixed_length(lined, count, scales, columns, bins)
            else:
                _add_any_length(buffer, steps, work.weights, lined.places, scales, columns, bins)
        for number in range(first // batch, numbers.stop // batch):
            close_set(sums, number)
    return taken
