"""Sample a ``Recursion`` where episodes can end early.

A block's episodes are weighed together, one t after another, since the CPU cannot predict where a
loop over a single episode ends.
"""

from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints
from varsim.kernels.jit import kernel, stage
from varsim.kernels.ledger import Block, Layout, Ledger, Places, book_sparse, close_lanes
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
from varsim.kernels.tapes import line_up, measure
from varsim.kernels.vectors import WIDTH, count, lane_numbers, load, load_where, splat, store, where
from varsim.kernels.walk import Links, Tape, begin, walk


class Room(NamedTuple):
    """Space to weigh a block. All but the first are [episodes + WIDTH]."""

    weights: Floats  # as the tape's entries
    B: Floats  # of the episodes that reach a step, in order ...
    V: Floats
    later_B: Floats  # ... and of those that reach the next
    later_V: Floats
    carried: Floats  # by episode, as are the rest
    W: Floats
    lanes: Ints  # where its draw has the first of its bins


@stage
def _reweigh(table: Floats, tape: Tape, longest: int, room: Room) -> None:
    """Set each step's weight to the product of the carries before it, and each episode's W."""
    for e in range(len(room.W)):
        room.carried[e] = room.W[e] = 1
    for i in range(np.uintp(tape.bounds[longest])):
        k, e = tape.entries[i], tape.episodes[i]
        room.weights[i] = room.carried[e]
        room.carried[e] *= table[CARRY, k]
        room.W[e] *= table[RATIO, k]


@stage
def _weigh(rule: Rule, powers: Floats, tape: Tape, longest: int, room: Room) -> None:
    """Set each step's weight in G_0, and leave each episode's scale in ``room.B``."""
    Bs, Vs, later_Bs, later_Vs = room.B, room.V, room.later_B, room.later_V
    for t in range(longest - 1, -1, -1):
        first, stop, kept = tape.bounds[t], tape.bounds[t + 1], 0
        for i in range(first, stop, WIDTH):
            real = lane_numbers() < stop - i
            k, goes_on = where(real, load(tape.entries, i), 0), real & (load(tape.onward, i) > 0)
            B = V = load_where(later_Bs, kept, goes_on)
            if t == rule.horizon - 1:
                B = V = coefficient(rule, LAST_VALUE, k)
            elif not rule.plain:
                V = load_where(later_Vs, kept, goes_on)
            weight, B, V = weigh_step(rule, k, t, load(tape.noise, i), B, V)
            before = load(room.weights, i)  # the lanes past `stop` belong to later steps
            carried = before if rule.reweighted else splat(powers[np.uintp(t)], np.float64)
            store(room.weights, i, where(real, carried * weight, before))
            store(Bs, i - first, B)
            if not rule.plain:
                store(Vs, i - first, V)
            kept += count(goes_on)
        Bs, Vs, later_Bs, later_Vs = later_Bs, later_Vs, Bs, Vs
    for e in range(np.uintp(tape.bounds[1])):
        room.B[e] = scale(rule, later_Bs[e], room.W[e])


@stage
def _deposit(
    tape: Tape, steps: int, room: Room, places: Places, scales: Floats, bins: Floats
) -> None:
    """Add the steps to bins that lie side by side."""
    for i in range(np.uintp(steps)):
        e = tape.episodes[i]
        bins[places[tape.entries[i]] + np.uintp(room.lanes[e])] += scales[e] * room.weights[i]


@kernel
def sample(
    links: Links,
    rule: Rule,
    powers: Floats,
    tape: Tape,
    room: Room,
    line: Block,  # with the tape's lengths, and room.B as its scales
    layout: Layout,
    ledger: Ledger,
    generators: Generators,
    stop: Bools,
) -> int:
    """Fill a ledger. Returns the steps taken, or -1 if a block outgrew the tape."""
    size = len(layout.pi) * WIDTH
    strip = size * (2 if len(layout.excess) else 1)
    # The draws that are open at once. Side by side, they take the episodes in turn.
    steps, span = 0, ledger.draws if layout.sparse else len(ledger.bins) // strip * WIDTH
    for done in range(0, ledger.draws, span):
        draws, turn = min(span, ledger.draws - done), 0
        for left in range(draws * layout.batch, 0, -len(line.lengths)):
            episodes = min(left, len(line.lengths))
            begin(links, generators, tape.words, tape.entries, episodes)
            longest = walk(links, generators, tape, episodes, rule.horizon)
            if longest < 0 or stop[0]:
                return min(longest, 0)
            taken = tape.bounds[longest]
            steps += taken
            if rule.noisy:
                fill_normals(generators, tape.noise, taken)
            if rule.reweighted:
                _reweigh(rule.table, tape, longest, room)
            _weigh(rule, powers, tape, longest, room)
            if layout.sparse:
                measure(tape, longest)
                line_up(tape, longest, room.weights, line)
                book_sparse(layout, ledger, line, episodes)
                continue
            for e in range(np.uintp(episodes)):
                room.lanes[e] = turn // WIDTH * strip + turn % WIDTH
                turn = turn + 1 if turn + 1 < draws else 0
                if rule.kind == VALUE:
                    ledger.bins[room.lanes[e]] += room.B[e]
            for first in range(0, 0 if rule.kind == VALUE else strip, size):
                scales = room.W if first else room.B
                _deposit(tape, taken, room, line.places, scales, ledger.bins[first:])
        for first in range(0, 0 if layout.sparse else draws, WIDTH):
            bins = ledger.bins[first // WIDTH * strip :][:strip]
            close_lanes(layout, ledger, bins, done + min(first + WIDTH, draws))
    return steps
