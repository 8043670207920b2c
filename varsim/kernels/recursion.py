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
from varsim.kernels.episodes import RolloutBuffer, of_episodes, segment_of, set_episodes
from varsim.kernels.jit import inlined, stage
from varsim.kernels.random import BLOCK, Generators, Words, fill_normals
from varsim.kernels.vectors import (
    WIDTH,
    Reals,
    Vector,
    add,
    convert,
    gather,
    load,
    short_loops,
    splat,
    store,
    take,
    where,
)

CAUSAL, WHOLE, VALUE = range(3)  # what a draw is: W * G_0, W * (B_0 - b) * sum psi, or W * B_0 - b


class Constants(NamedTuple):
    """For WHOLE, gain is 0, and offset and carry are 1, so that G_0 is the sum of the scores."""

    kind: int
    horizon: int
    gamma: float
    baseline: float  # b
    reweighted: bool  # whether the carries vary, or a ratio is not 1
    plain: bool  # whether, besides, every step has the next five
    gain: float
    trace: float
    td: float
    offset: float
    carry: float


class Factors(NamedTuple):
    """The coefficients of a recursion that is not plain, each ``[time or 1, columns or 1]``."""

    gain: Reals
    trace: Reals
    td: Reals
    offset: Reals
    carry: Reals
    ratio: Reals


class Tables(NamedTuple):
    """An array over the branches has one more entry, for the steps of episodes that have ended.

    The mean TD errors are in the alias table, but for a part that depends on t: in the last `rows`
    steps before the horizon, ``gamma * after[row, successor] - before[row, origin]`` is added.
    """

    std: Reals  # [K + 1], or [1] if all are the same, or [0] if all are 0
    pairs: Words  # [K + 1], as are the next two
    origins: Words  # the state or the pair
    successors: Words
    first_values: Floats  # [1 + S]: 0, and V_0
    before: Floats  # [rows, S + 1 or pairs]
    after: Floats  # [rows, S + 1]
    discounts: Reals  # [time or 1]: carry^t, unless the carries vary


class Workspace(NamedTuple):
    weights: Reals  # by step: first the TD errors
    noise: NDArray[np.float32]  # [BLOCK + SPARE]
    D: Reals  # by episode, as are the rest
    scales: Reals
    W: Reals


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
def add_noise(std: Reals, generators: Generators, branches: Words, work: Workspace) -> None:
    for first in range(0, len(branches) if len(std) else 0, BLOCK):
        size = min(BLOCK, len(branches) - first)
        fill_normals(generators, work.noise, size)
        for i in range(0, size, WIDTH):
            spread = take(std, 0, branches, first + i) if len(std) > 1 else splat(std[0], std.dtype)
            add(work.weights, first + i, spread * convert(load(work.noise, i), std.dtype))


@stage
def add_time_terms(
    c: Constants, tables: Tables, buffer: RolloutBuffer, segments: int, deltas: Reals
) -> None:
    """Add the parts of the TD errors that depend on t."""
    first = c.horizon - len(tables.after)
    for number in range(segments):
        s = segment_of(buffer, number)
        for t in range(max(s.begins, first), s.ends):
            before, after = tables.before[t - first], tables.after[t - first]
            for i in range(
                np.uintp(s.origin + t * s.width), np.uintp(s.origin + (t + 1) * s.width)
            ):
                k = buffer.branches[i]
                deltas[i] += c.gamma * after[tables.successors[k]] - before[tables.origins[k]]


@inlined
def _look_up(table: Reals, t: int, pairs: Vector) -> Vector:
    if table.shape[1] == 1:
        return splat(table[row(table, t), 0], table.dtype)
    return gather(table, np.intp(row(table, t)) * table.shape[1], pairs)


@stage
def weigh(
    c: Constants,
    tables: Tables,
    factors: Factors | None,  # numba compiles the loop for None without them
    buffer: RolloutBuffer,
    segments: int,
    work: Workspace,
) -> None:
    """Replace each step's TD error by its weight in G_0, and leave each episode's D_0."""
    short_loops()
    weights, zero = work.weights, splat(0, work.D.dtype)
    for e in range(0, len(work.D), WIDTH):
        store(work.D, e, zero)
    for number in range(segments - 1, -1, -1):
        s = segment_of(buffer, number)
        for j in range(0, s.width, WIDTH):
            D = of_episodes(work.D, buffer.episodes, j, s.listed)
            for t in range(s.ends - 1, s.begins - 1, -1):
                i = s.origin + t * s.width + j
                real = load(buffer.branches, i) != buffer.ended
                delta = where(real, load(weights, i), 0)
                if factors is None:
                    weight, D = step_back(delta, D, c.gamma, c.gain, c.trace, c.td, c.offset)
                else:
                    at = t, take(tables.pairs, 0, buffer.branches, i)
                    gain, trace = _look_up(factors.gain, *at), _look_up(factors.trace, *at)
                    td, offset = _look_up(factors.td, *at), _look_up(factors.offset, *at)
                    weight, D = step_back(delta, D, c.gamma, gain, trace, td, offset)
                if c.kind != VALUE:
                    discount = tables.discounts[row(tables.discounts, t)]
                    store(weights, i, where(real, weight * discount, 0))
            set_episodes(work.D, buffer.episodes, j, s.listed, D)


@stage
def reweigh(
    tables: Tables, factors: Factors | None, buffer: RolloutBuffer, segments: int, work: Workspace
) -> None:
    """Apply the carries if they vary, and set each episode's W."""
    short_loops()
    if factors is None:
        return
    for e in range(len(work.W)):
        work.scales[e] = work.W[e] = 1  # the first holds the product of the carries so far
    for number in range(segments):
        s = segment_of(buffer, number)
        for j in range(0, s.width, WIDTH):
            lanes = buffer.episodes, j, s.listed
            carried, W = of_episodes(work.scales, *lanes), of_episodes(work.W, *lanes)
            for t in range(s.begins, s.ends):
                i = s.origin + t * s.width + j
                real = load(buffer.branches, i) != buffer.ended
                pairs = take(tables.pairs, 0, buffer.branches, i)
                if factors.carry.size > 1:
                    store(work.weights, i, carried * load(work.weights, i))
                    carried *= where(real, _look_up(factors.carry, t, pairs), 0)
                W *= where(real, _look_up(factors.ratio, t, pairs), 1)
            set_episodes(work.scales, *lanes, carried)
            set_episodes(work.W, *lanes, W)


@stage
def scale_episodes(c: Constants, tables: Tables, buffer: RolloutBuffer, work: Workspace) -> None:
    """Set the scale of each episode; 0 for one that is not wanted."""
    for e in range(0, len(buffer.starts), WIDTH):
        scale = W = convert(load(work.W, e), np.float64)
        if c.kind != CAUSAL:
            V = take(tables.first_values, -buffer.ended, buffer.starts, e)
            scale = episode_scale(c, V + convert(load(work.D, e), np.float64), W)
        wanted = load(buffer.starts, e) != buffer.ended
        store(work.scales, e, where(wanted, convert(scale, work.scales.dtype), 0))
