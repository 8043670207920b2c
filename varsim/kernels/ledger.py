"""Turn weights on (state, action) pairs into estimates, and add up those and their squares.

A draw's weights collect in bins, one a pair, and closing it applies the scores. Few pairs are held
for sixteen draws side by side, and closed all at once. Many pairs are held for one draw, and only
the bins that it touched are closed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.vectors import (
    FOLD,
    WIDTH,
    Vector,
    add_each,
    add_folded,
    lane_numbers,
    load,
    splat,
    store,
    where,
)
from varsim.kernels.walk import Words

# Where a pair's bins are. Side by side: the first lane's. Sparse: state << 32 | pair.
Places = NDArray[np.uint64]
# The words of a cell. A tabular component is own * (1 - pi) - rest * pi, with `rest` in its state's
# other bins, so these sums give its moments without a visit to every action of the state.
OWN, OWN_OWN, OWN_REST, CELL = np.array([0, 1, 2, 4], np.uint64)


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
    """One task's accounts. A page holds the sums of the open group, or of FOLD side by side."""

    draws: int
    per_page: int  # side by side: a multiple of WIDTH, or 1 to keep the lanes apart
    cursor: Ints  # [3]: the draw, the member of its batch, and how many places it has touched
    bins: Floats  # side by side: [strips, 1 or 2, pairs, WIDTH], flat; sparse: [pairs]
    totals: Floats  # sparse: [S + WIDTH], of each state's bins
    touched: Places  # sparse: [pairs]
    page: Floats  # side by side: [D, 2, FOLD] or [D, WIDTH]; sparse: [pairs, CELL], or [D] features
    sums: Floats  # [2, groups, D]: of the draws, and of their squares


class Block(NamedTuple):
    """Episodes to book. Step t of episode e is at ``i = starts[e] + t * stride``, and puts
    ``scales[e] * weights[i]`` on the score at ``places[entries[i]]``."""

    starts: Ints
    lengths: Ints
    stride: int  # 1, unless the layout is sparse
    entries: Words
    weights: Floats
    places: Places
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
    draw, member = ledger.cursor[0], ledger.cursor[1]
    for e in range(episodes):
        lane, first = np.uintp(draw % WIDTH), block.starts[e]
        for i in range(np.uintp(first), np.uintp(first + block.lengths[e])):
            ledger.bins[block.places[block.entries[i]] + lane] += block.scales[e] * block.weights[i]
        member += 1
        if member == layout.batch:
            draw, member = draw + 1, 0
            if draw % WIDTH == 0 or draw == ledger.draws:
                close_lanes(layout, ledger, ledger.bins, draw)
    ledger.cursor[0], ledger.cursor[1] = draw, member


@inlined
def close_lanes(layout: Layout, ledger: Ledger, bins: Floats, done: int) -> None:
    """Close the draws in the lanes, which bring the count to ``done``."""
    page, excess = ledger.page, layout.excess
    pairs, A = len(layout.pi), layout.actions
    wanted = lane_numbers() <= (done - 1) % WIDTH
    own, second = bins[: pairs * WIDTH], bins[pairs * WIDTH :]
    if layout.psi.size:
        for d in range(layout.psi.shape[1]):
            component = _feature(layout.psi, d, own)
            if len(excess):
                component -= excess[d] * _feature(layout.psi, d, second)
            _tally(ledger, d, where(wanted, component, 0))
        for cell in range(0, len(bins), WIDTH):
            store(bins, cell, splat(0, np.float64))
    else:
        for first in range(0, pairs, A):
            total = second_total = _total(own, first, A)
            if len(excess):
                second_total = _total(second, first, A)
            for d in range(first, first + A):
                component = _take(layout, d, own, total)
                if len(excess):
                    component -= excess[d] * _take(layout, d, second, second_total)
                _tally(ledger, d, where(wanted, component, 0))

    if ledger.per_page == 1:
        first = (done - 1) // WIDTH * WIDTH
        for draw in range(first, done):
            for d in range(ledger.sums.shape[2]):
                alone = page[d * WIDTH + draw - first]
                ledger.sums[0, draw, d], ledger.sums[1, draw, d] = alone, alone * alone
    elif done % ledger.per_page == 0 or done == ledger.draws:
        first = (done - 1) // ledger.per_page * FOLD
        for i in range(len(page)):
            ledger.sums[i // FOLD % 2, first + i % FOLD, i // (2 * FOLD)], page[i] = page[i], 0


@inlined
def _feature(psi: Floats, d: int, bins: Floats) -> Vector:
    component = splat(0, np.float64)
    for pair in range(len(psi)):
        component += psi[pair, np.uintp(d)] * load(bins, pair * WIDTH)
    return component


@inlined
def _total(bins: Floats, first: int, A: int) -> Vector:
    total = load(bins, first * WIDTH)
    for a in range(1, A):
        total += load(bins, (first + a) * WIDTH)
    return total


@inlined
def _take(layout: Layout, pair: int, bins: Floats, total: Vector) -> Vector:
    """Empty a pair's bin, and return its tabular component, given its state's total."""
    own = load(bins, pair * WIDTH)
    store(bins, pair * WIDTH, splat(0, np.float64))
    return own * layout.complement[np.uintp(pair)] - (total - own) * layout.pi[np.uintp(pair)]


@inlined
def _tally(ledger: Ledger, d: int, component: Vector) -> None:
    if ledger.per_page == 1:
        store(ledger.page, d * WIDTH, component)
    else:
        add_folded(ledger.page, 2 * FOLD * d, component, component * component)


@stage
def book_sparse(layout: Layout, ledger: Ledger, block: Block, episodes: int) -> None:
    bins, totals, touched, page = ledger.bins, ledger.totals, ledger.touched, ledger.page
    draw, member, count = ledger.cursor[0], ledger.cursor[1], ledger.cursor[2]
    group, left = draw // ledger.per_page, ledger.per_page - draw % ledger.per_page
    for e in range(episodes):
        _spread(block, e, bins, totals, touched[count:])
        count, member = count + block.lengths[e], member + 1
        if member < layout.batch:
            continue
        places = touched[:count] if count < len(touched) else layout.places
        if layout.psi.size:
            _close_features(places, bins, layout.psi, page, ledger.sums, group)
        else:
            _close_table(places, bins, totals, page)
        draw, member, count, left = draw + 1, 0, 0, left - 1
        if left == 0 or draw == ledger.draws:
            if not layout.psi.size:
                _settle(page, layout.pi, layout.complement, layout.actions, ledger.sums, group)
            group, left = group + 1, ledger.per_page
    ledger.cursor[0], ledger.cursor[1], ledger.cursor[2] = draw, member, count


@inlined
def _spread(block: Block, e: int, bins: Floats, totals: Floats, touched: Places) -> None:
    """Add an episode to its bins and its states' totals, and note its places if there is room."""
    i, scale, fits = np.uintp(block.starts[e]), block.scales[e], block.lengths[e] <= len(touched)
    for t in range(np.uintp(block.lengths[e])):
        place, weight = block.places[block.entries[i]], scale * block.weights[i]
        bins[pair_of(place)] += weight
        totals[state_of(place)] += weight
        if fits:
            touched[t] = place
        i += np.uintp(block.stride)


@inlined
def _close_table(places: Places, bins: Floats, totals: Floats, cells: Floats) -> None:
    for t in range(np.uintp(len(places))):
        pair, total = pair_of(places[t]), totals[state_of(places[t])]
        own, bins[pair] = bins[pair], 0  # so a second visit adds nothing
        add_each(cells, pair * CELL, (own, own * own, own * (total - own), 0.0))
    if len(totals) < WIDTH * len(places):
        for first in range(0, len(totals) - WIDTH, WIDTH):
            store(totals, first, splat(0, np.float64))
    else:
        for t in range(np.uintp(len(places))):
            totals[state_of(places[t])] = 0


@stage
def _close_features(
    places: Places, bins: Floats, psi: Floats, g: Floats, sums: Floats, group: int
) -> None:
    for t in range(np.uintp(len(places))):
        pair = pair_of(places[t])
        own, bins[pair] = bins[pair], 0
        for d in range(len(g)):
            g[d] += own * psi[pair, d]
    for d in range(len(g)):
        component, g[d] = g[d], 0
        sums[0, group, d] += component
        sums[1, group, d] += component * component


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
            own, own_own = cells[cell + OWN], cells[cell + OWN_OWN]
            own_rest = cells[cell + OWN_REST]
            rest_rest = square - (own_own + own_rest) - own_rest
            sums[0, group, pair] = own * q - (linear - own) * p
            sums[1, group, pair] = own_own * q * q - 2 * own_rest * p * q + rest_rest * p * p
            cells[cell + OWN] = cells[cell + OWN_OWN] = cells[cell + OWN_REST] = 0
