"""Turn weights on (state, action) pairs into estimates, and add up those and their squares.

A draw's weights collect in bins, one a pair, and closing it applies the scores. Few pairs are held
for sixteen draws side by side, each lane a group of its own, and closed all at once. Many pairs are
held for one draw, and only the bins that it touched are closed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.vectors import WIDTH, add, lane_numbers, load, splat, store, where

Places = NDArray[np.uint64]  # each a state in its high half, and a pair in its low
# The words of a cell. A tabular component is own * (1 - pi) - rest * pi, with `rest` in its state's
# other bins, so these sums give its moments without a visit to every action of the state.
BIN, OWN, OWN_OWN, OWN_REST, CELL = np.arange(5, dtype=np.uint64)


class Layout(NamedTuple):
    """What a ledger knows of the policy and the request."""

    sparse: bool
    batch: int  # episodes in a draw
    actions: int
    pi: Floats  # [pairs]
    complement: Floats  # [pairs]
    psi: Floats  # [pairs, D], or empty for a tabular policy
    excess: Floats  # [D] or empty; an estimate is the first bins' less this times the second's
    places: Places  # [pairs]


class Ledger(NamedTuple):
    """One task's accounts. A page is a group, or sixteen groups side by side."""

    draws: int
    per_page: int
    cursor: Ints  # [3]: the draw, the member of its batch, and how many places it has touched
    bins: Floats  # side by side: [1 or 2, pairs, WIDTH]; sparse: [pairs, CELL]; flat
    touched: Places  # sparse: [pairs]
    scratch: Floats  # side by side: [D, WIDTH], flat; sparse: [S], padded
    page: Floats  # side by side: [D, 2, WIDTH], flat; sparse: [D] with features, or else empty
    sums: Floats  # [2, groups, D]: of the draws, and of their squares


class Block(NamedTuple):
    """Episodes to book: ``scales[channel, e] * weights[e, t]`` on the score at ``places[e, t]``."""

    lengths: Ints
    places: Places
    weights: Floats
    scales: Floats


@inlined
def pair_of(place: np.uint64) -> np.uint64:
    return np.uint64(np.uint32(place))


@inlined
def state_of(place: np.uint64) -> np.uint64:
    return place >> np.uint64(32)


@kernel
def book(layout: Layout, ledger: Ledger, block: Block) -> None:
    if layout.sparse:
        book_sparse(layout, ledger, block, len(block.lengths))
    else:
        book_side_by_side(layout, ledger, block, len(block.lengths))


@stage
def book_side_by_side(layout: Layout, ledger: Ledger, block: Block, episodes: int) -> None:
    bins, draw, member = ledger.bins, ledger.cursor[0], ledger.cursor[1]
    for e in range(episodes):
        places, weights = block.places[e], block.weights[e]
        for channel in range(2 if len(layout.excess) else 1):
            lane = np.uintp(channel * len(layout.pi) * WIDTH + (draw & (WIDTH - 1)))
            scale = block.scales[channel, e]
            for t in range(block.lengths[e]):
                bins[pair_of(places[t]) * np.uintp(WIDTH) + lane] += scale * weights[t]
        member += 1
        if member == layout.batch:
            draw, member = draw + 1, 0
            if draw % WIDTH == 0 or draw == ledger.draws:
                close_lanes(layout, ledger, draw)
    ledger.cursor[0], ledger.cursor[1] = draw, member


@inlined
def close_lanes(layout: Layout, ledger: Ledger, done: int) -> None:
    """Close the draws in the lanes, which bring the count to ``done``."""
    bins, g, page, zero = ledger.bins, ledger.scratch, ledger.page, splat(0, np.float64)
    pairs, D, A = len(layout.pi), ledger.sums.shape[2], layout.actions
    wanted = lane_numbers() <= (done - 1) % WIDTH
    # The second bins go first, and leave their components in `g`.
    for first in range(len(bins) - pairs * WIDTH, -1, -pairs * WIDTH):
        everything, left = zero, 0
        for i in range(D):
            d, cell = np.uintp(i), first + i * WIDTH
            if layout.psi.size:
                component = zero
                for pair in range(pairs):
                    component += layout.psi[pair, d] * load(bins, first + pair * WIDTH)
            else:
                if left == 0:
                    everything, left = zero, A
                    for a in range(A):
                        everything += load(bins, cell + a * WIDTH)
                own, left = load(bins, cell), left - 1
                component = own * layout.complement[d] - (everything - own) * layout.pi[d]
            if first:
                store(g, i * WIDTH, layout.excess[d] * component)
                continue
            if len(layout.excess):
                component -= load(g, i * WIDTH)
            component = where(wanted, component, 0)
            add(page, 2 * i * WIDTH, component)
            add(page, (2 * i + 1) * WIDTH, component * component)
    for cell in range(0, len(bins), WIDTH):
        store(bins, cell, zero)

    if done % ledger.per_page == 0 or done == ledger.draws:
        first = (done - 1) // ledger.per_page * WIDTH
        for i in range(len(page)):
            ledger.sums[i // WIDTH % 2, first + i % WIDTH, i // (2 * WIDTH)], page[i] = page[i], 0


@stage
def book_sparse(layout: Layout, ledger: Ledger, block: Block, episodes: int) -> None:
    cells, totals, pairs = ledger.bins, ledger.scratch, len(layout.pi)
    draw, member, count = ledger.cursor[0], ledger.cursor[1], ledger.cursor[2]
    group, left = draw // ledger.per_page, ledger.per_page - draw % ledger.per_page
    for e in range(episodes):
        places, weights = block.places[e, : block.lengths[e]], block.weights[e]
        scale = block.scales[0, e]
        for t in range(len(places)):
            place, weight = places[t], scale * weights[t]
            cells[pair_of(place) * CELL + BIN] += weight
            totals[state_of(place)] += weight
        if layout.batch > 1:  # the draw may outlast the block, so note what it touched
            for t in range(len(places) if count + len(places) < pairs else 0):
                ledger.touched[count + t] = places[t]
            count, member = count + len(places), member + 1
            if member < layout.batch:
                continue
            places, count, member = ledger.touched[:count], 0, 0  # full length if it overflowed
        if len(places) >= pairs:
            places = layout.places

        for t in range(len(places)):
            cell = pair_of(places[t]) * CELL
            own, cells[cell + BIN] = cells[cell + BIN], 0  # so a second visit adds nothing
            if layout.psi.size:
                for d in range(len(ledger.page)):
                    ledger.page[d] += own * layout.psi[pair_of(places[t]), d]
            else:
                cells[cell + OWN_REST] += own * (totals[state_of(places[t])] - own)
                cells[cell + OWN_OWN] += own * own
                cells[cell + OWN] += own
        if len(totals) < WIDTH * len(places):
            for first in range(0, len(totals), WIDTH):
                store(totals, first, splat(0, np.float64))
        else:
            for t in range(len(places)):
                totals[state_of(places[t])] = 0
        for d in range(len(ledger.page)):
            component, ledger.page[d] = ledger.page[d], 0
            ledger.sums[0, group, d] += component
            ledger.sums[1, group, d] += component * component

        draw, left = draw + 1, left - 1
        if left == 0 or draw == ledger.draws:
            if not layout.psi.size:
                _settle(cells, layout.pi, layout.complement, layout.actions, ledger.sums, group)
            group, left = group + 1, ledger.per_page
    ledger.cursor[0], ledger.cursor[1], ledger.cursor[2] = draw, member, count


@stage
def _settle(
    cells: Floats, pi: Floats, complement: Floats, A: int, sums: Floats, group: int
) -> None:
    """Turn a finished group's cells into the sums of its components."""
    for first in range(0, len(pi), A):
        linear = square = 0.0
        for pair in range(first, first + A):
            cell = np.uint64(pair) * CELL
            linear += cells[cell + OWN]
            square += cells[cell + OWN_OWN] + cells[cell + OWN_REST]
        for pair in range(first, first + A):
            cell, p, q = np.uint64(pair) * CELL, pi[pair], complement[pair]
            own, own_own, own_rest = (
                cells[cell + OWN],
                cells[cell + OWN_OWN],
                cells[cell + OWN_REST],
            )
            rest_rest = square - (own_own + own_rest) - own_rest
            sums[0, group, pair] = own * q - (linear - own) * p
            sums[1, group, pair] = own_own * q * q - 2 * own_rest * p * q + rest_rest * p * p
            cells[cell + OWN] = cells[cell + OWN_OWN] = cells[cell + OWN_REST] = 0
