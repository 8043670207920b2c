"""Sample a ``Recursion`` where every episode lasts to the horizon: sixteen are weighed at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats
from varsim.kernels.jit import kernel, stage
from varsim.kernels.ledger import Block, Layout, Ledger, book_sparse, close_lanes
from varsim.kernels.random import Generators, fill_normals
from varsim.kernels.rule import (
    CARRY,
    LAST_VALUE,
    RATIO,
    VALUE,
    Rule,
    coefficient,
    scale,
    weigh_step,
)
from varsim.kernels.vectors import WIDTH, Vector, add, load, splat, store
from varsim.kernels.walk import Links, Words, begin, follow


class Room(NamedTuple):
    """Space to walk several strips of sixteen episodes."""

    entries: Words  # [1 + steps, strips * WIDTH]: the starts, and then each step's branches
    words: Words
    noise: NDArray[np.float32]  # [steps, WIDTH], flat


@stage
def _weigh(
    rule: Rule, powers: Floats, room: Room, first: int, taken: Words, weights: Floats
) -> tuple[Vector, Vector]:
    """Copy out the strip from episode ``first``, and set its weights. Returns B_0 and W."""
    stride = room.entries.shape[1]
    carried = W = splat(1, np.float64)
    for t in range(rule.horizon if rule.reweighted else 0):
        k = load(room.entries, (t + 1) * stride + first)
        store(weights, t * WIDTH, carried)
        carried, W = carried * coefficient(rule, CARRY, k), W * coefficient(rule, RATIO, k)
    B = V = coefficient(rule, LAST_VALUE, load(room.entries, rule.horizon * stride + first))
    for t in range(rule.horizon - 1, -1, -1):
        k, at = load(room.entries, (t + 1) * stride + first), t * WIDTH
        weight, B, V = weigh_step(rule, k, t, load(room.noise, at), B, V)
        carried = load(weights, at) if rule.reweighted else splat(powers[np.uintp(t)], np.float64)
        store(weights, at, carried * weight)
        store(taken, at, k)
    return B, W


@stage
def _deposit(strip: Block, scales: Vector, bins: Floats) -> None:
    scaled = strip.scales  # free, unless the layout is sparse
    for at in range(0, strip.lengths[0] * WIDTH, WIDTH):
        store(scaled, 0, scales * load(strip.weights, at))
        for lane in range(np.uintp(WIDTH)):
            bins[strip.places[strip.entries[np.uintp(at) + lane]] + lane] += scaled[lane]


@kernel
def sample(
    links: Links,
    rule: Rule,
    powers: Floats,
    room: Room,
    strip: Block,  # of sixteen episodes, side by side
    layout: Layout,
    ledger: Ledger,
    generators: Generators,
    stop: Bools,
) -> None:
    """Fill a ledger."""
    entries, batch, size = room.entries, layout.batch, len(layout.pi) * WIDTH
    # Side by side, a strip has one episode of each of sixteen draws; else the next sixteen.
    episodes = (ledger.draws if layout.sparse else ledger.draws + -ledger.draws % WIDTH) * batch
    draw, member = 0, 0
    for left in range(episodes, 0, -entries.shape[1]):
        if stop[0]:
            return
        count = min(left, entries.shape[1])
        begin(links, generators, room.words, entries[0], count)
        for t in range(rule.horizon):
            follow(links, generators, room.words, entries[t], entries[t + 1], count)
        for first in range(0, count, WIDTH):
            if rule.noisy:
                fill_normals(generators, room.noise, rule.horizon * WIDTH)
            B, W = _weigh(rule, powers, room, first, strip.entries, strip.weights)
            factor = scale(rule, B, W)
            if layout.sparse:
                store(strip.scales, 0, factor)
                book_sparse(layout, ledger, strip, min(count - first, WIDTH))
                continue
            if rule.kind == VALUE:
                add(ledger.bins, 0, factor)
            for at in range(0, 0 if rule.kind == VALUE else len(ledger.bins), size):
                _deposit(strip, W if at else factor, ledger.bins[at:])
            member += 1
            if member == batch:
                draw, member = draw + WIDTH, 0
                close_lanes(layout, ledger, ledger.bins, min(draw, ledger.draws))
