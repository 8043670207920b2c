"""Sample a ``Recursion`` where episodes can end early.

A loop over each episode would end at a point that the CPU cannot predict. So a block's episodes are
laid end to end, and weighed sixteen steps at a time, with a discount of 0 between two episodes.
"""

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Bools, Floats
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.ledger import Block, Layout, Ledger, book_side_by_side, book_sparse
from varsim.kernels.random import Generators, fill_normals
from varsim.kernels.rule import (
    CARRY,
    LAST_VALUE,
    RATIO,
    TD,
    TRACE,
    Rule,
    entry,
    reward_and_value,
    scale,
    step_back,
    weight,
)
from varsim.kernels.vectors import (
    WIDTH,
    Vector,
    ahead,
    count,
    gather,
    load,
    splat,
    store,
    where,
)
from varsim.kernels.walk import Links, Tape, Words, begin, walk


@stage
def _line_up(tape: Tape, episodes: int, steps: int, line: Block, times: Words) -> None:
    """Copy the tape's episodes end to end."""
    first = 0
    for e in range(np.uintp(episodes)):
        line.starts[e], first = first, first + tape.lengths[e]
    for i in range(np.uintp(steps)):
        t = tape.times[i]
        place = np.uintp(line.starts[tape.episodes[i]]) + t
        line.entries[place], times[place] = tape.entries[i], t
    store(times, steps, splat(0, np.uint32))


@stage
def _reweigh(table: Floats, line: Block, episodes: int) -> None:
    """Set each step's weight to the product of the carries before it, and each episode's W."""
    for e in range(episodes):
        carried = W = 1.0
        for i in range(np.uintp(line.starts[e]), np.uintp(line.starts[e] + line.lengths[e])):
            k, line.weights[i] = line.entries[i], carried
            carried, W = carried * table[CARRY, k], W * table[RATIO, k]
        line.scales[1, e] = W


@inlined
def _unroll(own: Vector, factor: Vector, last: float) -> Vector:
    """Solve x[i] = own[i] + factor[i] * x[i + 1], where x[WIDTH] is ``last``, by doubling."""
    own, factor = own + factor * ahead(own, 0, 1), factor * ahead(factor, 1, 1)
    own, factor = own + factor * ahead(own, 0, 2), factor * ahead(factor, 1, 2)
    own, factor = own + factor * ahead(own, 0, 4), factor * ahead(factor, 1, 4)
    own, factor = own + factor * ahead(own, 0, 8), factor * ahead(factor, 1, 8)
    return own + factor * last


@stage
def _weigh(
    rule: Rule,
    powers: Floats,
    line: Block,
    times: Words,
    noise: NDArray[np.float32],
    steps: int,
    returns: Floats,
) -> None:
    """Finish each step's weight in G_0, and put its B in ``returns``."""
    B = later_V = zero = splat(0, np.float64)
    last = (steps - 1) // WIDTH * WIDTH
    returns[last + WIDTH] = 0
    for at in range(last, -1, -WIDTH):
        k, t = load(line.entries, at), load(times, at)
        gamma = where(load(times, at + 1) == 0, zero, rule.gamma)
        reward, V = reward_and_value(rule, k, t, load(noise, at))
        cut = t == rule.horizon - 1
        if count(cut):
            reward += where(cut, rule.gamma * entry(rule, LAST_VALUE, k), 0)
        trace = entry(rule, TRACE, k)
        advantage, own = step_back(reward, V, zero, 0.0, trace)
        if not rule.plain:
            own += entry(rule, TD, k) * (reward + gamma * ahead(V, later_V, 1) - V)
        later_B, B, later_V = B, _unroll(own, trace * gamma, returns[np.uintp(at + WIDTH)]), V
        advantage += gamma * ahead(B, later_B, 1)
        store(returns, at, B)
        carried = load(line.weights, at) if rule.reweighted else gather(powers, 0, t)
        store(line.weights, at, carried * weight(rule, k, t, advantage))


@kernel
def sample(
    links: Links,
    rule: Rule,
    powers: Floats,
    tape: Tape,
    line: Block,  # with the tape's lengths
    times: Words,  # as long as the line, as is the next
    returns: Floats,
    booked: Block,  # the line, or a number for each episode, with the line's scales
    layout: Layout,
    ledger: Ledger,
    generators: Generators,
    stop: Bools,
) -> int:
    """Fill a ledger. Returns the steps taken, or -1 if a block outgrew the tape."""
    steps, left = 0, ledger.draws * layout.batch
    while left and not stop[0]:
        episodes = min(left, len(tape.lengths))
        begin(links, generators, tape.words, tape.entries, episodes)
        taken = walk(links, generators, tape, episodes, rule.horizon)
        if taken < 0:
            return -1
        if rule.noisy:
            fill_normals(generators, tape.noise, taken)
        _line_up(tape, episodes, taken, line, times)
        if rule.reweighted:
            _reweigh(rule.table, line, episodes)
        _weigh(rule, powers, line, times, tape.noise, taken, returns)
        for e in range(np.uintp(episodes)):
            line.scales[0, e] = scale(rule, returns[np.uintp(line.starts[e])], line.scales[1, e])
        if layout.sparse:
            book_sparse(layout, ledger, booked, episodes)
        else:
            book_side_by_side(layout, ledger, booked, episodes)
        steps, left = steps + taken, left - episodes
    return steps
