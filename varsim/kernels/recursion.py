"""Evaluate a ``Recursion`` on sampled episodes.

The samplers work with TD errors. With D_t = B_t - V_t, which is 0 after an episode's last step,
the form's definition reads

    q_t - V_t = delta_t + gamma * D_{t+1}                                 the advantage
    D_t       = (trace + td) * delta_t + trace * gamma * D_{t+1}
    weight_t  = gain * advantage + offset_t

and G_0 is the sum of weight_t * psi_t, each times the product of the carries before it. A large
reward and the baseline that cancels it meet in float64, before anything is rounded to float32.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats
from varsim.kernels.episodes import RolloutBuffer, steps_at
from varsim.kernels.jit import inlined, stage
from varsim.kernels.random import BLOCK, Generators, Words, fill_normals
from varsim.kernels.vectors import WIDTH, Reals, convert, load, splat, store, take

CAUSAL, WHOLE, VALUE = range(3)  # what a draw is: W * G_0, W * (B_0 - b) * sum psi, or W * B_0 - b
GAIN, TRACE, CARRY, RATIO = range(4)  # the columns of `factors`


class Constants(NamedTuple):
    """For WHOLE, gain is 0, and offset and carry are 1, so that G_0 is the sum of the scores."""

    kind: int
    horizon: int
    gamma: float
    baseline: float  # b
    plain: bool  # whether every step has the next five, and a ratio of 1
    gain: float
    trace: float
    td: float
    offset: float
    carry: float


class Tables(NamedTuple):
    """A table over time may have one row for all steps. One that is not needed has none."""

    td_errors: Reals  # [K]: their means, but for what `critic` and `shift` add
    std: Reals  # [K], or [1] if all are the same, or [0] if all are 0
    first_values: Floats  # [K]: V_0, if an episode's first step takes the branch
    places: Words  # [K, 3]: the branch's state, pair and successor
    critic: Floats  # [rows + 1, S + 1], for the last `rows` steps before the horizon and after them
    shift: Floats  # [time, pairs], as are the next two
    td: Floats
    offset: Floats
    factors: Floats  # [pairs, 4]
    reweighted: bool  # whether the carry varies, or a ratio is not 1


class Workspace(NamedTuple):
    weights: Reals  # as the buffer's steps: first their TD errors
    noise: NDArray[np.float32]  # [BLOCK + SPARE]
    discounts: Floats  # [time]: carry^t, or 1 if the carries vary
    D: Reals  # [episodes], as are the rest
    scales: Floats
    W: Floats


@inlined
def step_back(
    delta: Any, later: Any, gamma: Any, gain: Any, trace: Any, td: Any, offset: Any
) -> tuple[Any, Any]:
    """weight_t and D_t from delta_t and D_{t+1}, for numbers or for vectors."""
    return (delta + later * gamma) * gain + offset, delta * (trace + td) + later * (trace * gamma)


@inlined
def episode_scale(constants: Constants, B: Any, W: Any) -> Any:
    """What G_0 is multiplied by; for VALUE, the draw itself."""
    if constants.kind == CAUSAL:
        return W
    return W * (B - constants.baseline) if constants.kind == WHOLE else W * B - constants.baseline


@inlined
def row(table: Reals, t: int) -> np.uintp:
    return np.uintp(min(t, len(table) - 1))


@stage
def draw_td_errors(
    tables: Tables, generators: Generators, branches: Words, steps: int, work: Workspace
) -> None:
    deltas, std = work.weights, tables.std
    for i in range(steps, steps + WIDTH):  # for the last vector's spare lanes
        branches[np.uintp(i)] = 0
    for first in range(0, steps, BLOCK):
        count = min(BLOCK, steps - first)
        if len(std):
            fill_normals(generators, work.noise, count)
        for i in range(first, first + count, WIDTH):
            delta = take(tables.td_errors, 0, branches, i)
            if len(std):
                spread = take(std, 0, branches, i) if len(std) > 1 else splat(std[0], std.dtype)
                delta += spread * convert(load(work.noise, i - first), std.dtype)
            store(deltas, i, delta)


@stage
def add_time_terms(
    constants: Constants, tables: Tables, buffer: RolloutBuffer, longest: int, deltas: Reals
) -> None:
    """Add the parts of the TD errors that depend on t."""
    places, first = tables.places, constants.horizon + 1 - len(tables.critic)
    for t in range(first, longest):
        now, later = tables.critic[t - first], tables.critic[t - first + 1]
        for i in steps_at(buffer, t):
            k = buffer.branches[i]
            deltas[i] += constants.gamma * later[places[k, 2]] - now[places[k, 0]]
    for t in range(longest if len(tables.shift) else 0):
        for i in steps_at(buffer, t):
            deltas[i] += tables.shift[np.uintp(t), places[buffer.branches[i], 1]]


@stage
def weigh_fixed_length(constants: Constants, work: Workspace) -> None:
    """``weigh`` for a plain recursion and episodes of one length, a vector at a time."""
    c, weights, count = constants, work.weights, len(work.D)
    for e in range(0, count, WIDTH):
        D = splat(0, weights.dtype)
        for t in range(c.horizon - 1, -1, -1):
            delta = load(weights, t * count + e)
            weight, D = step_back(delta, D, c.gamma, c.gain, c.trace, c.td, c.offset)
            store(weights, t * count + e, weight * work.discounts[row(work.discounts, t)])
        store(work.D, e, D)


@stage
def weigh(
    constants: Constants, tables: Tables, buffer: RolloutBuffer, longest: int, work: Workspace
) -> None:
    """Replace each step's TD error by its weight in G_0, and leave each episode's D_0."""
    c, weights, D = constants, work.weights, work.D
    for e in steps_at(buffer, 0):
        D[e] = 0
    gain, trace, td, offset = c.gain, c.trace, c.td, c.offset
    for t in range(longest - 1, -1, -1):
        discount = work.discounts[row(work.discounts, t)]
        for i in steps_at(buffer, t):
            if not c.plain:
                pair = tables.places[buffer.branches[i], 1]
                gain, trace = tables.factors[pair, GAIN], tables.factors[pair, TRACE]
                td = tables.td[row(tables.td, t), pair]
                offset = tables.offset[row(tables.offset, t), pair]
            e = buffer.episodes[i]
            weight, D[e] = step_back(weights[i], D[e], c.gamma, gain, trace, td, offset)
            weights[i] = discount * weight


@stage
def scale_episodes(
    constants: Constants, tables: Tables, buffer: RolloutBuffer, longest: int, work: Workspace
) -> None:
    """Set each episode's W and scale, and apply the carries if they vary."""
    if tables.reweighted:
        carried = work.scales
        for e in steps_at(buffer, 0):
            carried[e] = work.W[e] = 1
        for i in range(np.uintp(buffer.bounds[longest])):
            pair, e = tables.places[buffer.branches[i], 1], buffer.episodes[i]
            work.weights[i] *= carried[e]
            carried[e] *= tables.factors[pair, CARRY]
            work.W[e] *= tables.factors[pair, RATIO]
    for e in range(0, buffer.bounds[1], WIDTH):
        B = W = load(work.W, e) if tables.reweighted else splat(1, np.float64)
        if constants.kind != CAUSAL:
            B = take(tables.first_values, 0, buffer.branches, e) + convert(
                load(work.D, e), np.float64
            )
        store(work.W, e, W)
        store(work.scales, e, episode_scale(constants, B, W))
