"""Turn weights on (state, action) pairs into estimates, and add up those and their squares.

A draw's weights collect in bins, one for each pair. Closing the draw applies the scores to its bins,
adds the result to the sums of its group, and empties them. There are two layouts:

    dense    for few pairs. Sixteen draws have their bins side by side, and are closed together.
    sparse   for many. One draw is open, and only the bins that it touched are closed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.random import Words
from varsim.kernels.vectors import (
    FOLD,
    WIDTH,
    Reals,
    Vector,
    add_each,
    add_folded,
    convert,
    load,
    splat,
    store,
)

# Where a pair's bins are. Dense: the first lane's. Sparse: state << 32 | pair.
Places = NDArray[np.uint64]
ADDED, TOUCHED = range(2)  # the counts: of episodes so far, and of the open draw's places
# The sparse layout's sums for a pair. A tabular component is own * (1 - pi) - rest * pi, with `rest`
# in the state's other bins, so they give its moments without a visit to each action of the state.
OWN, OWN_OWN, OWN_REST, CELL = np.array([0, 1, 2, 4], np.uint64)


class Accumulator(NamedTuple):
    """The sums of one task. A page has those of a group, or in the dense layout of FOLD groups."""

    sparse: bool
    members: int  # the episodes in a draw
    draws: int
    per_page: int  # draws; when dense, a multiple of WIDTH, or 1 to keep each draw whole
    actions: int
    pi: Reals  # [pairs, 2]: pi and 1 - pi
    psi: Reals  # [pairs, D], or empty for a tabular policy
    excess: Floats  # [D] or empty; an estimate is the first bins' less this times the second's
    counts: Ints
    bins: Reals  # dense: [sets of sixteen draws, 1 or 2, pairs, WIDTH], flat; sparse: [pairs]
    sums: Floats  # flat. Dense: [pages, D, 2, FOLD], or [sets, D, WIDTH]. Sparse: [pages, 2, D]
    totals: Reals  # the rest is for the sparse layout. [S + WIDTH]: of each state's bins
    touched: Places  # [pairs]: the open draw's places, if they fit
    cells: Floats  # [pairs, CELL], flat; with features, [D] for the open draw


class WeightedSteps(NamedTuple):
    """Step t of episode e is at ``i = starts[e] + t * stride``. It puts the weight
    ``scales[e] * weights[i]`` on the score at ``places[entries[i]]``."""

    order: Ints  # of the episodes, with those of a draw together
    starts: Ints
    lengths: NDArray[np.int32]
    stride: int
    entries: Words
    weights: Reals
    scales: Floats
    places: Places


@kernel
def add_episodes(sums: Accumulator, steps: WeightedSteps) -> None:
    """Add episodes that lie end to end, in either layout. The dense one needs one set of bins."""
    if sums.sparse:
        add_sparse(sums, steps, len(steps.order))
        return
    draw, member = divmod(sums.counts[ADDED], sums.members)
    for e in range(np.uintp(len(steps.order))):
        lane, start = np.uintp(draw % WIDTH), steps.starts[e]
        for i in range(np.uintp(start), np.uintp(start + steps.lengths[e])):
            sums.bins[steps.places[steps.entries[i]] + lane] += steps.weights[i]
        member += 1
        if member == sums.members:
            draw, member = draw + 1, 0
            if draw % WIDTH == 0 or draw == sums.draws:
                close_set(sums, (draw - 1) // WIDTH)
    sums.counts[ADDED] += len(steps.order)


# The dense layout


@inlined
def first_bin(sums: Accumulator, number: int) -> int:
    """Where a set of sixteen draws has its bins. They are used in rotation."""
    return number * len(sums.pi) * WIDTH * (2 if len(sums.excess) else 1) % len(sums.bins)


@stage
def close_set(sums: Accumulator, number: int) -> None:
    """Close the draws from ``number * WIDTH`` on. The bins of lanes past the last draw hold 0."""
    bins, excess, pairs, A = sums.bins, sums.excess, len(sums.pi), sums.actions
    own, draw, D = first_bin(sums, number), number * WIDTH, sums.psi.shape[1] or pairs
    second = own + pairs * WIDTH
    page = draw * D if sums.per_page == 1 else draw // sums.per_page * D * 2 * FOLD
    if sums.psi.size:
        for d in range(D):
            component = _feature(sums, d, own)
            if len(excess):
                component -= excess[d] * _feature(sums, d, second)
            _add_component(sums, page, d, component)
        for i in range(own, second + (pairs * WIDTH if len(excess) else 0), WIDTH):
            store(bins, i, splat(0, bins.dtype))
        return
    for first in range(0, pairs, A):
        total = second_total = _state_total(bins, own + first * WIDTH, A)
        if len(excess):
            second_total = _state_total(bins, second + first * WIDTH, A)
        for d in range(first, first + A):
            component = _pop_component(sums, d, own, total)
            if len(excess):
                component -= excess[d] * _pop_component(sums, d, second, second_total)
            _add_component(sums, page, d, component)


@inlined
def _feature(sums: Accumulator, d: int, first: int) -> Vector:
    component = splat(0, sums.bins.dtype)
    for pair in range(len(sums.psi)):
        component += sums.psi[pair, np.uintp(d)] * load(sums.bins, first + pair * WIDTH)
    return component


@inlined
def _state_total(bins: Reals, first: int, A: int) -> Vector:
    total = load(bins, first)
    for a in range(1, A):
        total += load(bins, first + a * WIDTH)
    return total


@inlined
def _pop_component(sums: Accumulator, pair: int, first: int, total: Vector) -> Vector:
    """Empty a pair's bins, and return its tabular component, given its state's total."""
    own = load(sums.bins, first + pair * WIDTH)
    store(sums.bins, first + pair * WIDTH, splat(0, sums.bins.dtype))
    return own * sums.pi[np.uintp(pair), 1] - (total - own) * sums.pi[np.uintp(pair), 0]


@inlined
def _add_component(sums: Accumulator, page: int, d: int, component: Vector) -> None:
    if sums.per_page == 1:
        store(sums.sums, page + d * WIDTH, convert(component, np.float64))
    else:
        add_folded(sums.sums, page + d * 2 * FOLD, component, component * component)


# The sparse layout


@inlined
def _pair(place: np.uint64) -> np.uint64:
    return np.uint64(np.uint32(place))


@inlined
def _state(place: np.uint64) -> np.uint64:
    return place >> np.uint64(32)


@stage
def add_sparse(sums: Accumulator, steps: WeightedSteps, count: int) -> None:
    """Add the first ``count`` episodes, and close each draw that they complete."""
    (draw, member), touched = divmod(sums.counts[ADDED], sums.members), sums.counts[TOUCHED]
    page, on_page = divmod(draw, sums.per_page)
    D = sums.psi.shape[1] or len(sums.pi)
    for e in steps.order[:count]:
        _add_to_bins(sums, steps, e, touched)
        touched, member = touched + steps.lengths[e], member + 1
        if member < sums.members:
            continue
        if touched > len(sums.pi):  # then they were not all noted
            touched = _touch_all(sums)
        if sums.psi.size:
            _close_features(sums, touched, 2 * D * page)
        else:
            _close_table(sums, touched)
        draw, on_page, member, touched = draw + 1, on_page + 1, 0, 0
        if on_page == sums.per_page or draw == sums.draws:
            if not sums.psi.size:
                _turn_page(sums.cells, sums.pi, sums.actions, sums.sums[2 * D * page :])
            page, on_page = page + 1, 0
    sums.counts[ADDED] += count
    sums.counts[TOUCHED] = touched


@inlined
def _add_to_bins(sums: Accumulator, steps: WeightedSteps, e: int, touched: int) -> None:
    i, scale, length = np.uintp(steps.starts[e]), steps.scales[e], steps.lengths[e]
    fits = touched + length <= len(sums.touched)
    for t in range(np.uintp(touched), np.uintp(touched + length)):
        place, weight = (
            steps.places[steps.entries[i]],
            sums.bins.dtype.type(scale) * steps.weights[i],
        )
        sums.bins[_pair(place)] += weight
        sums.totals[_state(place)] += weight
        if fits:
            sums.touched[t] = place
        i += np.uintp(steps.stride)


@inlined
def _touch_all(sums: Accumulator) -> int:
    for state in range(len(sums.pi) // sums.actions):
        for pair in range(state * sums.actions, (state + 1) * sums.actions):
            sums.touched[np.uintp(pair)] = state << 32 | pair
    return len(sums.pi)


@inlined
def _close_table(sums: Accumulator, touched: int) -> None:
    bins, totals = sums.bins, sums.totals
    for t in range(np.uintp(touched)):
        pair, total = _pair(sums.touched[t]), totals[_state(sums.touched[t])]
        own, bins[pair] = np.float64(bins[pair]), 0  # so a second visit adds nothing
        add_each(sums.cells, pair * CELL, (own, own * own, own * (total - own), 0.0))
    if len(totals) < WIDTH * touched:
        for first in range(0, len(totals) - WIDTH, WIDTH):
            store(totals, first, splat(0, totals.dtype))
    else:
        for t in range(np.uintp(touched)):
            totals[_state(sums.touched[t])] = 0


@inlined
def _close_features(sums: Accumulator, touched: int, page: int) -> None:
    g, D = sums.cells, len(sums.cells)
    for t in range(np.uintp(touched)):
        pair = _pair(sums.touched[t])
        own, sums.bins[pair] = sums.bins[pair], 0
        for d in range(D):
            g[d] += own * sums.psi[pair, d]
    for d in range(D):
        component, g[d] = g[d], 0
        sums.sums[np.uintp(page + d)] += component
        sums.sums[np.uintp(page + D + d)] += component * component


@stage
def _turn_page(cells: Floats, pi: Reals, A: int, page: Floats) -> None:
    """Turn a finished group's cells into the sums of its components, and empty them."""
    pairs = np.uintp(len(pi))
    for first in range(0, len(pi), A):
        state = range(np.uintp(first), np.uintp(first + A))
        linear = square = 0.0  # the sums of the state's total, and of its square
        for pair in state:
            linear += cells[pair * CELL + OWN]
            square += cells[pair * CELL + OWN_OWN] + cells[pair * CELL + OWN_REST]
        for pair in state:
            cell, p, q = pair * CELL, np.float64(pi[pair, 0]), np.float64(pi[pair, 1])
            own, own_own = cells[cell + OWN], cells[cell + OWN_OWN]
            own_rest = cells[cell + OWN_REST]
            rest_rest = square - (own_own + own_rest) - own_rest
            page[pair] = own * q - (linear - own) * p
            page[pairs + pair] = own_own * q * q - 2 * own_rest * p * q + rest_rest * p * p
            cells[cell + OWN] = cells[cell + OWN_OWN] = cells[cell + OWN_REST] = 0
