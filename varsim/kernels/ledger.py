"""Turn weights on (state, action) pairs into estimates, and add up those and their squares.

A draw's weights collect in bins, one a pair. Few pairs are held for sixteen draws side by side,
each lane a group of its own, and closed all at once. Many pairs are held for one draw, and only
the bins that it touched are visited.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel
from varsim.kernels.vectors import WIDTH, add, lane_numbers, load, splat, store, where
from varsim.kernels.walk import Words

MEMBER, DRAW, TOUCHED = range(3)  # the places in `cursor`


class Layout(NamedTuple):
    """What a ledger knows of the policy and the request."""

    sparse: bool
    batch: int  # episodes in a draw
    actions: int
    pi: Floats  # [pairs]
    complement: Floats  # [pairs]
    psi: Floats  # [pairs, D], or empty for a tabular policy
    excess: Floats  # [D] or empty; the estimate is the first bins' less this times the second's
    state: Words  # [pairs]


class Ledger(NamedTuple):
    """One task's accounts."""

    draws: int
    per_page: int  # draws on a page of `sums`
    cursor: Ints
    bins: Floats  # [1 or 2, pairs, WIDTH], flat; if sparse, [pairs]
    scratch: Floats  # [1 or 2, D, WIDTH], flat; if sparse, [S] or [D]
    seen: NDArray[np.uint8]  # [pairs], if sparse
    touched: Words  # [pairs + 1], if sparse
    sums: Floats  # [pages, D, 2, WIDTH]; if sparse, [pages, D, 3, 1]


@inlined
def deposit(
    layout: Layout,
    ledger: Ledger,
    pair_of: Words,
    entries: Words,
    weights: Floats,
    scale: float,
    channel: int,
) -> None:
    """Add ``scale * weights[i]`` to the current draw's bin for ``pair_of[entries[i]]``."""
    bins, seen, touched = ledger.bins, ledger.seen, ledger.touched
    if layout.sparse:
        count = np.uintp(ledger.cursor[TOUCHED])
        for i in range(len(entries)):
            touched[count] = pair = pair_of[entries[i]]
            bins[pair] += scale * weights[i]
            count += np.uintp(1 - seen[pair])
            seen[pair] = 1
        ledger.cursor[TOUCHED] = count
    else:
        lane = np.uintp(channel * len(layout.pi) * WIDTH + ledger.cursor[DRAW] % WIDTH)
        for i in range(len(entries)):
            bins[np.uintp(pair_of[entries[i]]) * np.uintp(WIDTH) + lane] += scale * weights[i]


@inlined
def end_episode(layout: Layout, ledger: Ledger) -> None:
    cursor = ledger.cursor
    cursor[MEMBER] += 1
    if cursor[MEMBER] < layout.batch:
        return
    draw = cursor[DRAW]
    cursor[MEMBER], cursor[DRAW] = 0, draw + 1
    if layout.sparse:
        _close_touched(layout, ledger, draw // ledger.per_page)
    elif draw % WIDTH == WIDTH - 1 or draw == ledger.draws - 1:
        close_lanes(layout, ledger, draw // ledger.per_page, draw % WIDTH + 1)


@inlined
def close_lanes(layout: Layout, ledger: Ledger, page: int, lanes: int) -> None:
    """Book the draws in the first ``lanes`` lanes, and empty the bins."""
    bins, g, sums, zero = ledger.bins, ledger.scratch, ledger.sums, splat(0, np.float64)
    pairs, D, A = len(layout.pi), sums.shape[1], layout.actions
    for channel in range(2 if len(layout.excess) else 1):
        source, target = channel * pairs * WIDTH, channel * D * WIDTH
        for d in range(layout.psi.shape[1]):
            component = zero
            for pair in range(pairs):
                component += layout.psi[pair, d] * load(bins, source + pair * WIDTH)
            store(g, target + d * WIDTH, component)
        for first in range(0, 0 if layout.psi.size else pairs, A):
            everything = zero
            for pair in range(first, first + A):
                everything += load(bins, source + pair * WIDTH)
            for pair in range(first, first + A):
                own, at = load(bins, source + pair * WIDTH), np.uintp(pair)
                component = own * layout.complement[at] - (everything - own) * layout.pi[at]
                store(g, target + pair * WIDTH, component)
    for cell in range(0, len(bins), WIDTH):
        store(bins, cell, zero)
    for d in range(len(layout.excess)):
        add(g, d * WIDTH, -layout.excess[d] * load(g, (D + d) * WIDTH))
    wanted = lane_numbers() < lanes
    for d in range(D):
        component, cell = where(wanted, load(g, d * WIDTH), 0), (page * D + d) * 2 * WIDTH
        add(sums, cell, component)
        add(sums, cell + WIDTH, component * component)


@inlined
def _close_touched(layout: Layout, ledger: Ledger, page: int) -> None:
    """Book one draw, and empty the bins.

    A tabular component is own * (1 - pi) - rest * pi, with `rest` in its state's other bins. The
    sums of own, own² and own * rest give its moments without a visit to every action.
    """
    bins, scratch, sums = ledger.bins, ledger.scratch, ledger.sums[page]
    touched, D = ledger.touched[: ledger.cursor[TOUCHED]], layout.psi.shape[1]
    ledger.cursor[TOUCHED] = 0
    if D:
        for pair in touched:
            weight, bins[pair], ledger.seen[pair] = bins[pair], 0, 0
            for d in range(D):
                scratch[d] += weight * layout.psi[pair, d]
        for d in range(D):
            sums[d, 0, 0] += scratch[d]
            sums[d, 1, 0] += scratch[d] * scratch[d]
            scratch[d] = 0
        return
    for pair in touched:
        scratch[layout.state[pair]] += bins[pair]
    for pair in touched:
        own, bins[pair], ledger.seen[pair] = bins[pair], 0, 0
        sums[pair, 0, 0] += own
        sums[pair, 1, 0] += own * own
        sums[pair, 2, 0] += own * (scratch[layout.state[pair]] - own)
    for pair in touched:
        scratch[layout.state[pair]] = 0


@kernel
def book(layout: Layout, ledger: Ledger, identity: Words, pairs: Words, weights: Floats) -> None:
    """Book rows of ``weights`` on ``pairs``, each as one episode."""
    for row in range(len(pairs)):
        deposit(layout, ledger, identity, pairs[row], weights[row], 1.0, 0)
        end_episode(layout, ledger)
