"""Sample a ``Recursion`` on any chain, a block of episodes at a time.

A block is made of tiles. A tile is ``[size, WIDTH]`` episodes: in each lane, one draw of the
estimator. In the dense layout, a lane of ``batch`` tiles in a row adds up to one of the
accumulator's draws. In the sparse one, ``batch`` lanes in a row do.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools
from varsim.kernels.alias import AliasTable, draw_from_root
from varsim.kernels.centring import NOTHING, Grouping, centre
from varsim.kernels.dense import DenseAccumulator, close_set, second_bins, set_size
from varsim.kernels.episodes import (
    Lengths,
    RolloutBuffer,
    find_offsets,
    line_up,
    measure,
    of_episodes,
    segment_of,
    walk,
)
from varsim.kernels.jit import as_int, inlined, kernel, stage
from varsim.kernels.random import Generators, Words, fill_words
from varsim.kernels.recursion import (
    VALUE,
    Constants,
    Factors,
    Tables,
    Workspace,
    add_noise,
    add_time_terms,
    reweigh,
    scale_episodes,
    weigh,
)
from varsim.kernels.sparse import SparseAccumulator, WeightedSteps, add_episodes
from varsim.kernels.vectors import (
    WIDTH,
    Reals,
    Vector,
    add,
    convert,
    lane_numbers,
    load,
    short_loops,
    store,
    take,
    where,
)


class Routing(NamedTuple):
    """What takes a block's weights to the accumulator."""

    places: NDArray[Any]  # [K + 1]: as the accumulator has them
    lengths: Lengths  # by episode, as is the next
    offsets: Words  # dense: where it has its first bin. Sparse: where it begins in the line
    order: Words  # [E]: the episodes, draw by draw
    branches: Words  # sparse: the line of the episodes end to end, as is the next
    weights: Reals


@kernel
def sample(
    table: AliasTable,
    constants: Constants,
    tables: Tables,
    factors: Factors | None,
    grouping: Grouping,
    buffer: RolloutBuffer,
    work: Workspace,
    routing: Routing,
    draws: int,
    batch: int,
    dense: DenseAccumulator | None,  # one of the two is given, and numba compiles only its part
    sparse: SparseAccumulator | None,
    generators: Generators,
    stop: Bools,
) -> tuple[int, int]:
    """Fill an accumulator. Returns what ``walk`` does, with the steps of all the blocks."""
    if sparse is not None:
        draws, batch = draws * batch, 1  # as its lanes are not added up one by one
    tile, taken = grouping.size * WIDTH, 0
    tiles, in_block = -(-draws // WIDTH) * batch, len(buffer.starts) // tile
    for first in range(0, tiles, in_block):
        if stop[0]:
            break
        wanted = _draw_starts(table, generators, grouping, buffer, first, draws, batch)
        segments, steps = walk(table, generators, buffer, constants.horizon, work.weights)
        if segments < 0:
            return segments, 0
        taken += steps

        branches = buffer.branches[: buffer.bounds[segments, 1]]
        add_noise(tables.std, generators, branches, work)
        add_time_terms(constants, tables, buffer, segments, work.weights)
        if constants.plain:
            weigh(constants, tables, None, buffer, segments, work)
        else:
            weigh(constants, tables, factors, buffer, segments, work)
        if constants.reweighted:
            reweigh(tables, factors, buffer, segments, work)
        scale_episodes(constants, tables, buffer, work)
        if sparse is not None or grouping.divisor != NOTHING:
            measure(buffer, segments, routing.lengths)
        for e in range(0, len(buffer.starts) if grouping.size > 1 else 0, tile):
            centre(grouping, work.scales, routing.lengths, e)

        if sparse is not None:
            add_episodes(sparse, _episode_by_episode(buffer, segments, work, routing, wanted))
        if dense is not None:
            sets = range(first // batch, min(first + in_block, tiles) // batch)  # that it completes
            _assign_bins(
                routing.offsets[: len(buffer.starts)],
                tile,
                first,
                batch,
                set_size(dense),
                len(dense.bins),
            )
            if constants.kind == VALUE:
                for e in range(0, len(buffer.starts), WIDTH):
                    add(dense.bins, routing.offsets[e], load(work.scales, e))
            else:
                _add_dense(buffer, segments, work.weights, work.scales, routing, dense.bins)
            if len(dense.excess):
                second = dense.bins[second_bins(dense) :]
                _add_dense(buffer, segments, work.weights, work.W, routing, second)
            for number in sets:
                close_set(dense, number, dense.bins[number * set_size(dense) % len(dense.bins) :])
    return 0, taken


@stage
def _draw_starts(
    table: AliasTable,
    generators: Generators,
    grouping: Grouping,
    buffer: RolloutBuffer,
    number: int,
    draws: int,
    batch: int,
) -> int:
    """Start the tiles from that number on. Returns how many of their episodes are wanted."""
    short_loops()
    starts, tile, wanted = buffer.starts, grouping.size * WIDTH, 0
    drawn = buffer.words[: len(starts) // grouping.sharing]
    fill_words(generators, buffer.words, len(drawn))
    draw_from_root(table, drawn)
    for source in range(0, len(drawn), WIDTH):
        first = source * grouping.sharing
        lanes = min(max(draws - (number + first // tile) // batch * WIDTH, 0), WIDTH)
        for e in range(first, first + grouping.sharing * WIDTH, WIDTH):
            store(starts, e, where(lane_numbers() < lanes, load(drawn, source), buffer.ended))
        wanted += lanes * grouping.sharing
    return wanted


@stage
def _assign_bins(offsets: Words, tile: int, number: int, batch: int, size: int, bins: int) -> None:
    """Give the tiles from that number on their sets of bins, of that size, in rotation."""
    short_loops()
    first, member = number // batch * size % bins, number % batch
    for start in range(0, len(offsets), tile):
        for e in range(start, start + tile, WIDTH):
            store(offsets, e, convert(lane_numbers() + first, np.uint32))
        member += 1
        if member == batch:
            first, member = (first + size) % bins, 0


@stage
def _add_dense(
    buffer: RolloutBuffer,
    segments: int,
    weights: Reals,
    scales: Reals,
    routing: Routing,
    bins: Reals,
) -> None:
    for number in range(segments):
        s = segment_of(buffer, number)
        for j in range(0, s.width, WIDTH):
            scale = of_episodes(scales, buffer.episodes, j, s.listed)
            steps = range(s.origin + s.begins * s.width + j, s.origin + s.ends * s.width, s.width)
            given = buffer.branches, weights, routing.places, steps, scale
            if s.listed:
                columns = take(routing.offsets, 0, buffer.episodes, s.listed + j)
                _add_lanes(*given, bins, convert(columns, np.uint64))
            else:  # the lanes are still side by side, which the compiler can use
                _add_lanes(*given, bins[routing.offsets[j] :], convert(lane_numbers(), np.uint64))


@inlined
def _add_lanes(
    branches: Words,
    weights: Reals,
    places: Words,
    steps: range,
    scale: Vector,
    bins: Reals,
    columns: Vector,
) -> None:
    for i in steps:
        scaled = scale * load(weights, i)
        for lane in range(np.uintp(WIDTH)):
            bins[places[branches[np.uintp(i) + lane]] + columns[lane]] += scaled[lane]


@inlined
def _episode_by_episode(
    buffer: RolloutBuffer, segments: int, work: Workspace, routing: Routing, wanted: int
) -> WeightedSteps:
    steps = buffer.episodes, routing.lengths, len(buffer.starts), buffer.branches, work.weights
    if segments > 1:
        find_offsets(routing.lengths, routing.offsets)
        line_up(buffer, segments, routing.offsets, routing.branches, work.weights, routing.weights)
        steps = routing.offsets, routing.lengths, as_int(1), routing.branches, routing.weights
    return WeightedSteps(routing.order[:wanted], *steps, work.scales, routing.places)
