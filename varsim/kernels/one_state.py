"""Chains of one state and at most sixteen branches, none of which terminates.

Their steps are independent, so sixteen episodes can be drawn at once, and from their ends.
``edges`` are the cumulative probabilities times 2^32: a word takes as many branches as it reaches.
"""

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats
from varsim.kernels.jit import inlined, kernel
from varsim.kernels.ledger import Layout, Ledger, close_lanes
from varsim.kernels.random import Generators, fill_normals, fill_words
from varsim.kernels.recursion import (
    CARRY,
    CAUSAL,
    GAIN,
    RATIO,
    REWARD,
    STD,
    TD,
    TRACE,
    VALUE,
    Rule,
    step_back,
)
from varsim.kernels.vectors import WIDTH, Vector, add, convert, load, look_up, splat, store, where
from varsim.kernels.walk import Words

Singles = NDArray[np.float32]


@inlined
def _coefficient(rule: Rule, row: int, k: Vector, varying: bool) -> Vector:
    return look_up(rule.table, row * WIDTH, k) if varying else splat(rule.table[row, 0], np.float64)


@inlined
def _episodes(
    edges: Words,
    rule: Rule,
    generators: Generators,
    words: Words,
    noise: Singles,
    G: Floats,
    varying: bool,
) -> tuple[Vector, Vector]:
    """Draw an episode in each lane. Set ``G[action, lane]``, and return B_0 and W."""
    later_V, W = rule.bootstrap[0], splat(1, np.float64)
    B, segment = splat(later_V, np.float64), len(words) // WIDTH
    timed, timed_offset = np.uintp(len(rule.critic) > 1), np.uintp(len(rule.offset) > 1)
    for cell in range(0, len(G), WIDTH):
        store(G, cell, splat(0, np.float64))
    for end in range(rule.horizon, 0, -segment):
        steps = min(segment, end)
        fill_words(generators, words, steps * WIDTH)
        if rule.noisy:
            fill_normals(generators, noise, steps * WIDTH)
        for i in range(steps):
            t, word, k = np.uintp(end - 1 - i), load(words, i * WIDTH), splat(0, np.uint32)
            for edge in edges:
                k = where(word >= edge, k + 1, k)
            reward = look_up(rule.table, REWARD * WIDTH, k)
            reward += look_up(rule.table, STD * WIDTH, k) * convert(
                load(noise, i * WIDTH), np.float64
            )
            trace, td = _coefficient(rule, TRACE, k, varying), _coefficient(rule, TD, k, varying)
            V, action = rule.critic[t * timed, 0], look_up(rule.pair, 0, k)
            advantage, B = step_back(reward, V, later_V, B, rule.gamma, trace, td)
            later_V, weight = V, _coefficient(rule, GAIN, k, varying) * advantage + rule.constant
            if varying:
                weight += look_up(rule.offset[t * timed_offset], 0, action)
                W *= look_up(rule.table, RATIO * WIDTH, k)
            carry = _coefficient(rule, CARRY, k, varying)
            for a in range(len(G) // WIDTH):
                store(G, a * WIDTH, carry * load(G, a * WIDTH) + where(action == a, weight, 0))
    return B, W


@kernel
def sample(
    edges: Words,
    rule: Rule,
    layout: Layout,
    ledger: Ledger,
    generators: Generators,
    words: Words,
    noise: Singles,
    G: Floats,
    stop: Bools,
) -> None:
    """Fill a ledger. ``words`` and ``noise`` are room for a few steps."""
    for draw in range(0, ledger.draws, WIDTH):
        for _ in range(layout.batch):
            if stop[0]:
                return
            if rule.varying:  # a literal, so that each case gets a loop of its own
                B, W = _episodes(edges, rule, generators, words, noise, G, True)
            else:
                B, W = _episodes(edges, rule, generators, words, noise, G, False)
            if rule.kind == VALUE:
                add(ledger.bins, 0, W * B - rule.baseline)
                continue
            scale = W if rule.kind == CAUSAL else W * (B - rule.baseline)
            for first in range(0, len(ledger.bins), len(G)):
                for cell in range(0, len(G), WIDTH):
                    add(ledger.bins, first + cell, scale * load(G, cell))
                scale = W
        close_lanes(layout, ledger, draw // ledger.per_page, ledger.draws - draw)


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
