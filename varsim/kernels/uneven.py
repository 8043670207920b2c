"""Sample a ``Recursion`` where episodes can end early: each is weighed by itself, from its end."""

import numpy as np

from varsim.common.arrays import Bools, Floats
from varsim.kernels.jit import kernel, stage
from varsim.kernels.ledger import (
    Block,
    Layout,
    Ledger,
    book_side_by_side,
    book_sparse,
    pair_of,
    state_of,
)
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
    Rule,
    row,
    scale,
    step_back,
)
from varsim.kernels.walk import Links, Tape, begin, walk


@stage
def _weigh(rule: Rule, tape: Tape, block: Block, episodes: int, powers: Floats) -> None:
    """Set each step's place and its weight in G_0, and each episode's scales."""
    table, gamma, used = rule.table, rule.gamma, 0
    for e in range(episodes):
        length, places, weights = tape.lengths[e], block.places[e], block.weights[e]
        path, noise, t = tape.entries[e], tape.noise[used:], np.uintp(length)
        B = later_V = table[LAST_VALUE, path[t - np.uintp(1)]]
        trace, W = table[TRACE, 0], 1.0
        while t:
            t -= np.uintp(1)
            k = path[t]
            places[t] = place = rule.places[k]
            reward, V = (
                table[REWARD, k] + table[STD, k] * noise[t],
                rule.critic[0, row(rule.critic, t) + state_of(place)],
            )
            if rule.plain:
                advantage, B = step_back(reward, V, B, gamma, trace)
                weights[t] = powers[t] * advantage
            else:
                advantage, B = step_back(reward, V, B, gamma, table[TRACE, k])
                B += table[TD, k] * (reward + gamma * later_V - V)
                weights[t] = (
                    table[GAIN, k] * advantage
                    + rule.offset[0, row(rule.offset, t) + pair_of(place)]
                )
            later_V = V
        carried = 1.0
        for i in range(0 if rule.plain else length):
            weights[i] *= carried
            carried, W = carried * table[CARRY, path[i]], W * table[RATIO, path[i]]
        block.scales[0, e], block.scales[1, e], used = scale(rule, B, W), W, used + length


@kernel
def sample(
    links: Links,
    rule: Rule,
    layout: Layout,
    ledger: Ledger,
    generators: Generators,
    tape: Tape,
    weighed: Block,
    booked: Block,  # the same, but for what the rule's kind holds fixed
    powers: Floats,  # gain * carry^t, if the rule is plain
    stop: Bools,
) -> int:
    """Fill a ledger. Returns the steps taken, or -1 if an episode outgrew the tape."""
    steps, left = 0, ledger.draws * layout.batch
    while left and not stop[0]:
        episodes = min(left, len(tape.lengths))
        begin(links, generators, tape.words, tape.current, episodes)
        taken = walk(links, generators, tape, episodes, rule.horizon)
        if taken < 0:
            return -1
        if rule.noisy:
            fill_normals(generators, tape.noise, taken)
        _weigh(rule, tape, weighed, episodes, powers)
        if layout.sparse:
            book_sparse(layout, ledger, booked, episodes)
        else:
            book_side_by_side(layout, ledger, booked, episodes)
        steps, left = steps + taken, left - episodes
    return steps
