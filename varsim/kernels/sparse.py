"""The accumulator for many pairs: one draw is open, and only the bins that it touched are closed.

A tabular component is own * (1 - pi) - rest * pi, where `own` is in the pair's bin and `rest` in
the other bins of its state. So the sums of own, own² and own * rest give its moments, without a
visit to each action of the state.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.random import Words
from varsim.kernels.vectors import WIDTH, Reals, add_each, short_loops, splat, store

Places = NDArray[np.uint64]  # state << 32 | pair
OWN, OWN_OWN, OWN_REST, CELL = np.array([0, 1, 2, 4], np.uint64)  # a pair's sums, and their size


class SparseAccumulator(NamedTuple):
    """The sums of one task. Draws in a row add up to a page, which holds one group."""

    draws: int
    members: int  # the episodes in a draw
    per_page: int  # draws
    actions: int
    few_states: bool  # so that emptying all the totals is quicker than finding the touched ones
    pi: Floats  # [pairs, 2], flat: pi and 1 - pi
    psi: Floats  # [pairs, D], or empty for a tabular policy
    everywhere: Places  # [pairs]
    counts: Ints  # [2]: of the episodes so far, and of the open draw's steps
    bins: Reals  # [pairs]
    totals: Reals  # [S + WIDTH]: of each state's bins
    touched: Places  # [pairs]: by the open draw's steps, if they fit
    cells: Floats  # [pairs, CELL], flat; with features, [D] for the open draw
    pages: Floats  # [pages, 2, D]: of the draws, and of their squares


class WeightedSteps(NamedTuple):
    """Step t of episode e is at ``i = starts[e] + t * stride``. It puts the weight
    ``scales[e] * weights[i]`` on the score at ``places[entries[i]]``."""

    order: Words  # the episodes to add, with those of a draw together
    starts: Words
    lengths: NDArray[np.int32]
    stride: int
    entries: Words
    weights: Reals
    scales: Reals
    places: Places


@inlined
def _pair(place: np.uint64) -> np.uint64:
    return np.uint64(np.uint32(place))


@inlined
def _state(place: np.uint64) -> np.uint64:
    return place >> np.uint64(32)


@kernel
def add_episodes(sums: SparseAccumulator, steps: WeightedSteps) -> None:
    """Add episodes, and close each draw that they complete."""
    short_loops()
    bins, totals, touched = sums.bins, sums.totals, sums.touched
    (draw, member), count = divmod(sums.counts[0], sums.members), sums.counts[1]
    page, on_page = divmod(draw, sums.per_page)
    for e in steps.order:
        i, scale, length = np.uintp(steps.starts[e]), steps.scales[e], steps.lengths[e]
        fits = count + length <= len(touched)
        at = np.uintp(count * fits)
        for _ in range(length):
            place, weight = steps.places[steps.entries[i]], scale * steps.weights[i]
            bins[_pair(place)] += weight
            totals[_state(place)] += weight
            touched[at] = place
            i, at = i + np.uintp(steps.stride), at + np.uintp(fits)
        count, member = count + length, member + 1
        if member < sums.members:
            continue

        places = touched[:count] if fits else sums.everywhere
        if sums.psi.size:
            _close_features(places, bins, sums.psi, sums.cells, sums.pages[page])
        else:
            _close_tabular(places, bins, totals, sums.cells, sums.few_states)
        draw, on_page, member, count = draw + 1, on_page + 1, 0, 0
        if on_page == sums.per_page or draw == sums.draws:
            if not sums.psi.size:
                _turn_page(sums.cells, sums.pi, sums.actions, sums.pages[page])
            page, on_page = page + 1, 0
    sums.counts[0], sums.counts[1] = draw * sums.members + member, count


@inlined
def _close_tabular(
    places: Places, bins: Reals, totals: Reals, cells: Floats, few_states: bool
) -> None:
    short_loops()
    for t in range(np.uintp(len(places))):
        pair, total = _pair(places[t]), totals[_state(places[t])]
        own, bins[pair] = np.float64(bins[pair]), 0  # so a second visit adds nothing
        add_each(cells, pair * CELL, (own, own * own, own * (total - own), 0.0))
    if few_states:
        for first in range(0, len(totals) - WIDTH, WIDTH):
            store(totals, first, splat(0, totals.dtype))
    else:
        for t in range(np.uintp(len(places))):
            totals[_state(places[t])] = 0


@stage
def _close_features(places: Places, bins: Reals, psi: Floats, g: Floats, page: Floats) -> None:
    for t in range(np.uintp(len(places))):
        pair = _pair(places[t])
        own, bins[pair] = bins[pair], 0
        for d in range(len(g)):
            g[d] += own * psi[pair, d]
    for d in range(len(g)):
        component, g[d] = g[d], 0
        page[0, d] += component
        page[1, d] += component * component


@stage
def _turn_page(cells: Floats, pi: Floats, A: int, page: Floats) -> None:
    """Turn a finished group's cells into the sums of its components, and empty them."""
    short_loops()
    for first in range(0, page.shape[1], A):
        state = range(np.uintp(first), np.uintp(first + A))
        linear = square = 0.0  # the sums of the state's total, and of its square
        for pair in state:
            linear += cells[pair * CELL + OWN]
            square += cells[pair * CELL + OWN_OWN] + cells[pair * CELL + OWN_REST]
        for pair in state:
            cell, p, q = pair * CELL, pi[pair + pair], pi[pair + pair + np.uintp(1)]
            own, own_own = cells[cell + OWN], cells[cell + OWN_OWN]
            own_rest = cells[cell + OWN_REST]
            rest_rest = square - (own_own + own_rest) - own_rest
            page[0, pair] = own * q - (linear - own) * p
            page[1, pair] = own_own * q * q - 2 * own_rest * p * q + rest_rest * p * p
            cells[cell + OWN] = cells[cell + OWN_OWN] = cells[cell + OWN_REST] = 0
