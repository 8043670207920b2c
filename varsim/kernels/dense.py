"""The accumulator for few pairs: turn weights into estimates, and add up those and their squares.

A draw's weights collect in bins, one for each (state, action) pair. Closing the draw applies the
scores to its bins, adds the result to the sums of its group, and empties them. Here a set of
sixteen draws has its bins side by side, and is closed as one.
"""

from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.random import Words
from varsim.kernels.vectors import (
    FOLD,
    WIDTH,
    Reals,
    Vector,
    add,
    add_folded,
    convert,
    load,
    short_loops,
    splat,
    store,
)

_PARTIAL_SETS = 32  # so few that float32 can add them up


class DenseAccumulator(NamedTuple):
    """The sums of one task. Sets in a row add up to a page, which holds FOLD groups of draws."""

    draws: int
    members: int  # the episodes in a draw
    per_page: int  # sets; 0 to keep each draw whole
    actions: int
    pi: Reals  # [pairs, 2], flat: pi and 1 - pi
    psi: Reals  # [pairs, D], or empty for a tabular policy
    excess: Floats  # [D] or empty; an estimate is the first bins' less this times the second's
    bins: Reals  # [sets open at once, 1 or 2, pairs, WIDTH], flat
    partial: Reals  # [D, 2, FOLD], flat: what is yet to be added to the page
    pages: Floats  # [pages, D, 2, FOLD] of the draws and their squares, or [sets, D, WIDTH]; flat


@inlined
def second_bins(sums: DenseAccumulator) -> int:
    """Where a set's second bins begin, if it has any."""
    return len(sums.pi) // 2 * WIDTH


@inlined
def set_size(sums: DenseAccumulator) -> int:
    return second_bins(sums) * (2 if len(sums.excess) else 1)


@kernel
def add_steps(
    sums: DenseAccumulator,
    added: int,
    lengths: Ints,
    entries: Words,
    weights: Floats,
    places: Words,
) -> None:
    """Put ``weights[i]`` on the bin ``places[entries[i]]``, for episodes that lie end to end.

    ``added`` episodes came before them.
    """
    short_loops()
    (draw, member), first = divmod(added, sums.members), 0
    for length in lengths:
        bins = sums.bins[draw % WIDTH :]
        for i in range(np.uintp(first), np.uintp(first + length)):
            bins[places[entries[i]]] += weights[i]
        first, member = first + length, member + 1
        if member == sums.members:
            draw, member = draw + 1, 0
            if draw % WIDTH == 0 or draw == sums.draws:
                close_set(sums, (draw - 1) // WIDTH, sums.bins)


@stage
def close_set(sums: DenseAccumulator, number: int, bins: Reals) -> None:
    """Close the draws from ``number * WIDTH`` on. The bins of lanes past the last draw hold 0."""
    short_loops()
    excess, partial, whole, second = (
        sums.excess,
        sums.partial,
        sums.per_page == 0,
        bins[second_bins(sums) :],
    )
    if sums.psi.size:
        for d in range(sums.psi.shape[1]):
            component = _feature(sums.psi, d, bins)
            if len(excess):
                component -= excess[d] * _feature(sums.psi, d, second)
            _add_component(partial, whole, d, component)
        for i in range(0, set_size(sums), WIDTH):
            store(bins, i, splat(0, bins.dtype))
    elif whole or len(excess):
        _close_tabular(bins, second, sums.pi, sums.actions, excess, partial, whole)
    else:  # the usual case, compiled without the tests for the others
        _close_tabular(bins, second, sums.pi, sums.actions, excess[:0], partial, False)

    page, on_page = divmod(number, max(sums.per_page, 1))
    last = on_page + 1 >= sums.per_page or (number + 1) * WIDTH >= sums.draws
    for i in range(0, len(partial) if last or on_page % _PARTIAL_SETS == 0 else 0, WIDTH):
        add(sums.pages, page * len(partial) + i, convert(load(partial, i), np.float64))
        store(partial, i, splat(0, partial.dtype))


@inlined
def _close_tabular(
    bins: Reals, second: Reals, pi: Reals, A: int, excess: Floats, partial: Reals, whole: bool
) -> None:
    for first in range(0, len(pi) // 2, A):
        total = second_total = _state_total(bins, first, A)
        if len(excess):
            second_total = _state_total(second, first, A)
        for d in range(first, first + A):
            component = _pop_component(bins, pi, d, total)
            if len(excess):
                component -= excess[d] * _pop_component(second, pi, d, second_total)
            _add_component(partial, whole, d, component)


@inlined
def _feature(psi: Reals, d: int, bins: Reals) -> Vector:
    component = splat(0, bins.dtype)
    for pair in range(len(psi)):
        component += psi[pair, np.uintp(d)] * load(bins, pair * WIDTH)
    return component


@inlined
def _state_total(bins: Reals, first: int, A: int) -> Vector:
    total = load(bins, first * WIDTH)
    for pair in range(first + 1, first + A):
        total += load(bins, pair * WIDTH)
    return total


@inlined
def _pop_component(bins: Reals, pi: Reals, pair: int, total: Vector) -> Vector:
    """Empty a pair's bins, and return its tabular component, given its state's total."""
    own = load(bins, pair * WIDTH)
    store(bins, pair * WIDTH, splat(0, bins.dtype))
    return own * pi[np.uintp(2 * pair + 1)] - (total - own) * pi[np.uintp(2 * pair)]


@inlined
def _add_component(partial: Reals, whole: bool, d: int, component: Vector) -> None:
    if whole:
        store(partial, d * WIDTH, component)
    else:
        add_folded(partial, d * WIDTH, component)
        add_folded(partial, d * WIDTH + FOLD, component * component)
