"""Sample a ``Recursion`` on any chain: walk a block, then weigh each episode from its end."""

from typing import Any, NamedTuple

import numpy as np

from varsim.common.arrays import Bools, Floats
from varsim.kernels.jit import inlined, kernel
from varsim.kernels.ledger import DRAW, Layout, Ledger, deposit, end_episode
from varsim.kernels.random import Generators, fill_normals
from varsim.kernels.vectors import WIDTH
from varsim.kernels.walk import Tape, Words, begin, walk

REWARD, STD, GAIN, TRACE, TD, CARRY, RATIO = range(7)  # the rows of `Rule.table`
CAUSAL, WHOLE, VALUE = range(3)  # what a draw is: W * G_0, W * (B_0 - b) * sum psi, or W * B_0 - b


class Rule(NamedTuple):
    """A ``Recursion`` as arrays. For WHOLE, gain is 0, and carry and ``constant`` are 1."""

    kind: int
    horizon: int
    gamma: float
    baseline: float  # b
    constant: float  # added to every weight
    can_end: bool
    noisy: bool
    varying: bool  # whether any of the rows from GAIN on differs between branches, or has offsets
    table: Floats  # [7, at least WIDTH branches]
    state: Words  # [K]
    pair: Words  # [at least WIDTH]
    successor: Words  # [K]
    critic: Floats  # [steps or 1, S + 1]
    bootstrap: Floats  # [S + 1]
    offset: Floats  # [steps or 1, pairs, at least WIDTH]


@inlined
def step_back(
    reward: Any, V: Any, later_V: Any, later_B: Any, gamma: float, trace: Any, td: Any
) -> tuple[Any, Any]:
    """q_t - V_t and B_t, for numbers or for vectors."""
    surplus = reward - V
    own = V + trace * surplus + td * (surplus + gamma * later_V)
    return surplus + gamma * later_B, own + (trace * gamma) * later_B


@inlined
def _weigh(
    rule: Rule, branches: Words, noise: Floats, powers: Floats, weights: Floats, varying: bool
) -> tuple[float, float]:
    """Set each step's weight in G_0, and return B_0 and W."""
    table, critic, offset, gamma = rule.table, rule.critic, rule.offset, rule.gamma
    gain, trace, td, W = table[GAIN, 0], table[TRACE, 0], table[TD, 0], 1.0
    timed, timed_offset = np.uintp(len(critic) > 1), np.uintp(len(offset) > 1)
    B = later_V = rule.bootstrap[rule.successor[branches[-1]]]
    for i in range(len(branches)):
        t = np.uintp(len(branches) - 1 - i)
        k = branches[t]
        if varying:
            gain, trace, td = table[GAIN, k], table[TRACE, k], table[TD, k]
        reward, V = table[REWARD, k] + table[STD, k] * noise[t], critic[t * timed, rule.state[k]]
        advantage, B = step_back(reward, V, later_V, B, gamma, trace, td)
        later_V, weight = V, gain * advantage + rule.constant
        weights[t] = (
            weight + offset[t * timed_offset, rule.pair[k]] if varying else weight * powers[t]
        )
    if varying:
        carried = 1.0
        for j in range(len(branches)):
            weights[j] *= carried
            carried *= table[CARRY, branches[j]]
            W *= table[RATIO, branches[j]]
    return B, W


@kernel
def sample(
    links: Words,
    rule: Rule,
    layout: Layout,
    ledger: Ledger,
    generators: Generators,
    tape: Tape,
    powers: Floats,  # [most steps]: carry^t, unless `varying`
    weights: Floats,  # [most steps]
    stop: Bools,
) -> int:
    """Fill a ledger. Returns the steps taken, or -1 if an episode outgrew the tape."""
    steps, left = 0, ledger.draws * layout.batch
    while left and not stop[0]:
        episodes = min(left, len(tape.lengths))
        begin(links, generators, tape, episodes)
        taken = walk(links, generators, tape, episodes, rule.horizon, rule.can_end)
        if taken < 0:
            return -1
        if rule.noisy:
            fill_normals(generators, tape.noise, taken)
        steps, left, used = steps + taken, left - episodes, 0
        for e in range(episodes):
            branches, noise = tape.entries[e, 1 : 1 + tape.lengths[e]], tape.noise[used:]
            used += len(branches)
            if rule.varying:  # a literal, so that each case gets a loop of its own
                B, W = _weigh(rule, branches, noise, powers, weights, True)
            else:
                B, W = _weigh(rule, branches, noise, powers, weights, False)
            if rule.kind == VALUE:
                ledger.bins[ledger.cursor[DRAW] % WIDTH] += W * B - rule.baseline
            else:
                scale = W if rule.kind == CAUSAL else W * (B - rule.baseline)
                for channel in range(2 if len(layout.excess) else 1):
                    deposit(layout, ledger, rule.pair, branches, weights, scale, channel)
                    scale = W
            end_episode(layout, ledger)
    return steps
