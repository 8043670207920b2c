"""Chains of one state and at most sixteen branches, none of which terminates.

Their steps are independent, so sixteen episodes can be drawn at once, and from their ends.
``edges`` are the cumulative probabilities times 2^32: a word takes as many branches as it reaches.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.ledger import Layout, Ledger, close_lanes
from varsim.kernels.random import Generators, fill_normals, fill_words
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
    varies,
)
from varsim.kernels.vectors import WIDTH, Vector, add, convert, load, look_up, splat, store, where
from varsim.kernels.walk import Words


class Room(NamedTuple):
    """A stock of steps for sixteen lanes, which episodes use up one after another."""

    words: Words  # [steps, WIDTH], flat, as are the next four
    taken: Words
    noise: NDArray[np.float32]
    weights: Floats
    carries: Floats
    G: Floats  # [A or one more, WIDTH], flat


@stage
def _restock(edges: Words, generators: Generators, room: Room, noisy: bool) -> None:
    size = len(room.taken)
    fill_words(generators, room.words, size)
    for k in range(len(edges)):  # `taken` stays 0 where there is no edge
        for at in range(0, size, WIDTH):
            before = load(room.taken, at) if k else splat(0, np.uint32)
            store(room.taken, at, where(load(room.words, at) >= edges[k], k + 1, before))
    if noisy:
        fill_normals(generators, room.noise, size)


@inlined
def _weigh(
    rule: Rule, actions: Words, room: Room, first: int, stop: int, t: int, B: Vector, W: Vector
) -> tuple[Vector, Vector]:
    """Go back from step t on the stock from ``first`` to ``stop``; actions go in ``words``."""
    # The critic is indexed as if it were flat, so that one row can serve all steps.
    table, constant = rule.table, np.float64(rule.kind == WHOLE)
    gain, trace, std = table[GAIN, 0], table[TRACE, 0], splat(table[STD, 0], np.float64)
    V = table[LAST_VALUE, 0] if t == rule.horizon - 1 else rule.critic[0, row(rule.critic, t + 1)]
    for at in range(first, stop, WIDTH):
        k, noise = load(room.taken, at), convert(load(room.noise, at), np.float64)
        if varies(rule, STD):
            std = look_up(table, STD * WIDTH, k)
        reward, action = look_up(table, REWARD * WIDTH, k) + std * noise, look_up(actions, 0, k)
        V, later_V = rule.critic[0, np.uintp(row(rule.critic, t))], V
        if rule.plain:
            advantage, B = step_back(reward, V, B, rule.gamma, trace)
            weight = gain * advantage + constant
        else:
            advantage, B = step_back(reward, V, B, rule.gamma, look_up(table, TRACE * WIDTH, k))
            B += look_up(table, TD * WIDTH, k) * (reward + (rule.gamma * later_V - V))
            W *= look_up(table, RATIO * WIDTH, k)
            weight = look_up(table, GAIN * WIDTH, k) * advantage + constant
            weight += look_up(rule.offset, row(rule.offset, t), action)
            store(room.carries, at, look_up(table, CARRY * WIDTH, k))
        store(room.weights, at, weight)
        store(room.words, at, action)
        t -= 1
    return B, W


@inlined
def _collect(rule: Rule, room: Room, first: int, stop: int, fresh: bool) -> None:
    """Take ``G`` back over the same steps, two actions at a time, as each waits on itself."""
    zero, carry = splat(0, np.float64), splat(rule.table[CARRY, 0], np.float64)
    for a in range(0, len(room.G) // WIDTH, 2):
        one = zero if fresh else load(room.G, a * WIDTH)
        other = zero if fresh else load(room.G, (a + 1) * WIDTH)
        for at in range(first, stop, WIDTH):
            action, weight = load(room.words, at), load(room.weights, at)
            if not rule.plain:
                carry = load(room.carries, at)
            one = carry * one + where(action == a, weight, 0)
            other = carry * other + where(action == a + 1, weight, 0)
        store(room.G, a * WIDTH, one)
        store(room.G, (a + 1) * WIDTH, other)


@kernel
def sample(
    edges: Words,
    actions: Words,  # [WIDTH]: each branch's
    rule: Rule,
    room: Room,
    layout: Layout,
    ledger: Ledger,
    generators: Generators,
    stop: Bools,
) -> None:
    """Fill a ledger."""
    size, used = len(layout.pi) * WIDTH, len(room.taken)
    for draw in range(0, ledger.draws, WIDTH):
        for _ in range(layout.batch):
            B, W = splat(rule.table[LAST_VALUE, 0], np.float64), splat(1, np.float64)
            left = rule.horizon
            while left:
                if used == len(room.taken):
                    if stop[0]:
                        return
                    _restock(edges, generators, room, rule.noisy)
                    used = 0
                first, used = used, min(used + left * WIDTH, len(room.taken))
                B, W = _weigh(rule, actions, room, first, used, left - 1, B, W)
                _collect(rule, room, first, used, left == rule.horizon)
                left -= (used - first) // WIDTH
            factor = scale(rule, B, W)
            if rule.kind == VALUE:
                add(ledger.bins, 0, factor)
                continue
            for cell in range(0, size, WIDTH):
                add(ledger.bins, cell, factor * load(room.G, cell))
            for cell in range(0, len(ledger.bins) - size, WIDTH):
                add(ledger.bins, size + cell, W * load(room.G, cell))
        close_lanes(layout, ledger, ledger.bins, min(draw + WIDTH, ledger.draws))


@kernel
def sum_along(
    edges: Words, values: Floats, horizon: int, generators: Generators, words: Words, sums: Floats
) -> None:
    """Add to each of ``sums`` the ``values`` of the branches of one episode."""
    segment = len(words) // WIDTH
    for first in range(0, len(sums), WIDTH):
        for end in range(horizon, 0, -segment):
            steps = min(segment, end)
            fill_words(generators, words, steps * WIDTH)
            reached = splat(steps, np.int32)
            for k in range(len(edges)):
                beyond = splat(0, np.int32)
                for i in range(steps):
                    beyond = where(load(words, i * WIDTH) >= edges[k], beyond + 1, beyond)
                add(sums, first, values[k] * convert(reached - beyond, np.float64))
                reached = beyond
            add(sums, first, values[len(edges)] * convert(reached, np.float64))
