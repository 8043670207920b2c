"""Sample a ``Recursion`` where every episode lasts to the horizon: sixteen are weighed at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats, Ints
from varsim.kernels.jit import kernel, stage
from varsim.kernels.ledger import Block, Layout, Ledger, Places, book_sparse, close_lanes, pair_of
from varsim.kernels.random import Generators, fill_normals
from varsim.kernels.rule import (
    CARRY,
    GAIN,
    LAST_VALUE,
    RATIO,
    REWARD,
    STD,
    TD,
    TRACE,
    VALUE,
    WHOLE,
    Rule,
    row,
    scale,
    step_back,
)
from varsim.kernels.vectors import WIDTH, Vector, add, convert, gather, load, splat, store
from varsim.kernels.walk import Links, Words, begin, follow


class Room(NamedTuple):
    """Space to walk several strips of sixteen episodes, and to weigh one."""

    entries: Words  # [1 + steps, strips * WIDTH]: the starts, and then each step's branches
    words: Words
    noise: NDArray[np.float32]  # [steps, WIDTH], as are the next two
    places: Places
    weights: Floats
    powers: Floats  # [steps]: carry^t, if the rule is plain


@stage
def _weigh(rule: Rule, room: Room, first: int) -> tuple[Vector, Vector]:
    """Set the places and weights of the strip from episode ``first``. Returns B_0 and W."""
    table, K, constant = rule.table, rule.table.shape[1], np.float64(rule.kind == WHOLE)
    carried = W = splat(1, np.float64)
    for t in range(0 if rule.plain else rule.horizon):
        k = load(room.entries[t + 1], first)
        store(room.weights, t * WIDTH, carried)
        carried, W = carried * gather(table, CARRY * K, k), W * gather(table, RATIO * K, k)
    B = later_V = gather(table, LAST_VALUE * K, load(room.entries[rule.horizon], first))
    V, std = splat(0, np.float64), splat(table[STD, 0], np.float64)
    for t in range(rule.horizon - 1, -1, -1):
        k, at = load(room.entries, (t + 1) * room.entries.shape[1] + first), t * WIDTH
        place = gather(rule.places, 0, k)
        if not rule.even_noise:
            std = gather(table, STD * K, k)
        if rule.has_critic:
            V = gather(rule.critic, row(rule.critic, t), convert(place >> 32, np.uint32))
        reward = gather(table, REWARD * K, k) + std * convert(load(room.noise, at), np.float64)
        if rule.plain:
            advantage, B = step_back(reward, V, B, rule.gamma, table[TRACE, 0])
            weight = room.powers[np.uintp(t)] * advantage + constant
        else:
            advantage, B = step_back(reward, V, B, rule.gamma, gather(table, TRACE * K, k))
            B += gather(table, TD * K, k) * (reward + rule.gamma * later_V - V)
            weight = gather(table, GAIN * K, k) * advantage + constant
            weight += gather(rule.offset, row(rule.offset, t), convert(place, np.uint32))
            weight *= load(room.weights, at)
        store(room.places, at, place)
        store(room.weights, at, weight)
        later_V = V
    return B, W


@stage
def _deposit(places: Places, weights: Floats, scales: Floats, bins: Floats) -> None:
    for t in range(len(places)):
        for lane in range(WIDTH):
            cell = pair_of(places[t, lane]) * np.uintp(WIDTH) + np.uintp(lane)
            bins[cell] += scales[lane] * weights[t, lane]


@kernel
def sample(
    links: Links,
    rule: Rule,
    room: Room,
    lengths: Ints,  # [WIDTH], all the horizon
    scales: Floats,  # [2, WIDTH]
    layout: Layout,
    ledger: Ledger,
    generators: Generators,
    stop: Bools,
) -> None:
    """Fill a ledger."""
    entries, batch, size = room.entries, layout.batch, len(layout.pi) * WIDTH
    # Side by side, a strip has one episode of each of sixteen draws; else the next sixteen.
    episodes = (ledger.draws if layout.sparse else ledger.draws + -ledger.draws % WIDTH) * batch
    block, draw, member = Block(lengths, room.places.T, room.weights.T, scales), 0, 0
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
            B, W = _weigh(rule, room, first)
            store(scales, 0, scale(rule, B, W))
            store(scales, WIDTH, W)
            if layout.sparse:
                book_sparse(layout, ledger, block, min(count - first, WIDTH))
                continue
            if rule.kind == VALUE:
                add(ledger.bins, 0, load(scales, 0))
            for channel in range(0 if rule.kind == VALUE else 2 if len(layout.excess) else 1):
                _deposit(room.places, room.weights, scales[channel], ledger.bins[channel * size :])
            member += 1
            if member == batch:
                draw, member = draw + WIDTH, 0
                close_lanes(layout, ledger, min(draw, ledger.draws))
