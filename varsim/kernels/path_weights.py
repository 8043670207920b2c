"""The built-in rules' weights, for episodes laid end to end: episode e has ``lengths[e]`` steps.

Where a loop over an episode ends cannot be predicted, and that costs as much as several steps, so
a rule makes as few such loops as it can. Indices are unsigned, which spares numba its test for
negative ones. An argument that is None is compiled out.
"""

from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel
from varsim.kernels.random import Words
from varsim.kernels.vectors import WIDTH, load, short_loops, splat, total


class CriticTables(NamedTuple):
    states: Words  # [K]
    values: Floats  # [T or 1, S]
    horizon: int
    following: Floats  # [K]: the value after a branch that is taken at the horizon's last step
    gamma: float
    lam: float


@kernel
def advantages(
    lengths: Ints,
    branches: Words,
    rewards: Floats,
    critic: CriticTables,
    factors: Floats,  # [episodes]
    discounts: Floats,  # [t]
    by_sign: Floats | None,  # [K, 2]: a further factor, where A_t <= 0 and where A_t > 0
    n: int,
    uncut: Floats | None,  # [steps], to work in
    times: Words | None,  # [steps], to hold each step's t
    out: Floats,
) -> None:
    """``factors[e] * discounts[t] * A_t``, where A_t = delta_t + gamma * lam * A_{t+1}.

    With ``uncut``, A_t keeps only its first n TD errors.
    """
    short_loops()
    states, values, horizon, following, gamma, lam = critic
    stop, one, flat, tail = np.uintp(0), np.uintp(1), values.reshape(-1), (gamma * lam) ** n
    stride = np.uintp(values.shape[1] if len(values) > 1 else 0)
    for e in range(len(lengths)):
        steps, A = np.uintp(lengths[e]), 0.0
        stop, factor = stop + steps, factors[e]
        later = following[branches[stop - one]] if lengths[e] == horizon else 0.0
        for back in range(one, steps + one):
            i, t = stop - back, steps - back
            V = flat[t * stride + states[branches[i]]]
            A = weight = (rewards[i] + (gamma * later - V)) + gamma * lam * A
            if uncut is not None:
                uncut[i], reaches = A, np.uintp(back > np.uintp(n))
                weight -= tail * reaches * uncut[i + reaches * np.uintp(n)]
            if by_sign is not None:
                weight *= by_sign[branches[i], np.uintp(A > 0)]
            if times is not None:
                times[i] = t
            out[i], later = weight * (factor * discounts[t]), V


@kernel
def add_up(
    lengths: Ints,
    branches: Words,
    rewards: Floats,
    gamma: float,
    terms: Floats | None,
    sums: Floats,
) -> None:
    """Each episode's return into ``sums[0]``, and its sum of ``terms[K]`` into ``sums[1]``."""
    short_loops()
    stop = np.uintp(0)
    for e in range(len(lengths)):
        stop, R, other = stop + np.uintp(lengths[e]), 0.0, 0.0
        for back in range(np.uintp(1), np.uintp(lengths[e] + 1)):
            R = rewards[stop - back] + gamma * R
            if terms is not None:
                other += terms[branches[stop - back]]
        sums[0, e], sums[1, e] = R, other


@kernel
def combine(
    lengths: Ints, branches: Words, factors: Floats, values: Floats | None, out: Floats
) -> None:
    """The sum over j < 3 of ``factors[j, episode] * values[branch, j]``; or just ``factors[0]``."""
    short_loops()
    first = np.uintp(0)
    for e in range(len(lengths)):
        for i in range(first, first + np.uintp(lengths[e])):
            if values is None:
                out[i] = factors[0, e]
            else:
                a, b, c = values[branches[i], 0], values[branches[i], 1], values[branches[i], 2]
                out[i] = factors[0, e] * a + factors[1, e] * b + factors[2, e] * c
        first += np.uintp(lengths[e])


@kernel
def mean_and_squares(bounds: Ints, x: Floats, means: Floats, squares: Floats) -> None:
    """For each run of x between two bounds, its mean and the sum of its squared deviations."""
    for d in range(len(means)):
        # Taken from one of the run's own values, the sums lose no more digits than its length has.
        origin, count = x[bounds[d]], bounds[d + 1] - bounds[d]
        rest, totals = bounds[d + 1] - count % WIDTH, splat(0, np.float64)
        products = totals
        for i in range(bounds[d], rest, WIDTH):
            gaps = load(x, i) - origin
            totals, products = totals + gaps, products + gaps * gaps
        linear, square = total(totals), total(products)
        for i in range(rest, bounds[d + 1]):
            linear, square = linear + (x[i] - origin), square + (x[i] - origin) ** 2
        means[d], squares[d] = origin + linear / count, max(square - linear**2 / count, 0)


@kernel
def standardise(
    bounds: Ints, means: Floats, factors: Floats, times: Words, discounts: Floats, x: Floats
) -> None:
    """Each run of x less its mean, times its factor and the step's discount."""
    short_loops()
    for d in range(len(means)):
        mean, factor = means[d], factors[d]
        for i in range(np.uintp(bounds[d]), np.uintp(bounds[d + 1])):
            x[i] = (x[i] - mean) * factor * discounts[times[i]]


@kernel
def subtract_state_means(
    bounds: Ints,  # where each part begins: a batch is `parts` of them, dealt out among the folds
    parts: int,
    folds: int,
    branches: Words,
    states: Words,  # [K]
    tallies: Floats,  # [2, S, 2] of zeros: a batch's and a fold's sum and count for each state
    times: Words,
    factors: Floats,  # [t]
    x: Floats,
) -> None:
    """Take off x its mean over the visits to the same state in a batch, or in the batch's other
    folds, and multiply what is left by ``factors[t]``."""
    short_loops()
    whole, own = tallies[0], tallies[1]
    for batch in range(0, len(bounds) - 1, parts):
        stop = batch + parts
        _tally(bounds[batch], bounds[stop], branches, states, x, whole)
        for fold in range(batch, batch + folds):
            for part in range(fold, stop if folds > 1 else 0, folds):
                _tally(bounds[part], bounds[part + 1], branches, states, x, own)
            for part in range(fold, stop, folds):
                for i in range(np.uintp(bounds[part]), np.uintp(bounds[part + 1])):
                    s = states[branches[i]]
                    # With no visit elsewhere, both sums have the same terms, and differ by 0.
                    mean = (whole[s, 0] - own[s, 0]) / max(whole[s, 1] - own[s, 1], 1)
                    x[i] = (x[i] - mean) * factors[times[i]]
            if folds > 1:
                _clear(bounds[fold : stop + 1], folds, branches, states, own)
        _clear(bounds[batch : stop + 1], 1, branches, states, whole)


@inlined
def _tally(first: int, stop: int, branches: Words, states: Words, x: Floats, sums: Floats) -> None:
    for i in range(np.uintp(first), np.uintp(stop)):
        s = states[branches[i]]
        sums[s, 0] += x[i]
        sums[s, 1] += 1


@inlined
def _clear(bounds: Ints, every: int, branches: Words, states: Words, sums: Floats) -> None:
    """All the states, or if that would take longer, those that every so many parts visit."""
    if len(sums) * every < 4 * (bounds[-1] - bounds[0]):
        flat = sums.reshape(-1)
        for i in range(len(flat)):
            flat[i] = 0
        return
    for part in range(0, len(bounds) - 1, every):
        for i in range(np.uintp(bounds[part]), np.uintp(bounds[part + 1])):
            s = states[branches[i]]
            sums[s, 0] = sums[s, 1] = 0


@kernel
def spread_over_actions(
    branches: Words,
    states: Words,  # [K], as is the next
    actions: Words,
    table: Floats,  # [T or 1, S, A]
    pi: Floats,  # [S, A]
    times: Words,
    discounts: Floats,
    x: Floats,
    out: Floats,  # [steps, A]
) -> None:
    """Discounted weights: pi * table on every action, and x - table more on the one taken."""
    short_loops()
    A, stride = np.uintp(pi.shape[1]), np.uintp(pi.size if len(table) > 1 else 0)
    entries, chances, weights = table.reshape(-1), pi.reshape(-1), out.reshape(-1)
    for i in range(np.uintp(len(x))):
        pair, taken, discount = states[branches[i]] * A, actions[branches[i]], discounts[times[i]]
        row = times[i] * stride + pair
        for a in range(A):
            weights[i * A + a] = discount * chances[pair + a] * entries[row + a]
        weights[i * A + taken] += discount * (x[i] - entries[row + taken])
