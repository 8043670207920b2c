"""The built-in rules' weights, for episodes laid end to end: episode e has ``lengths[e]`` steps.

Indices are unsigned, which spares numba its test for negative ones.
"""

import numpy as np
from numpy.typing import NDArray

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import inlined, kernel

Words = NDArray[np.uint32]


@kernel
def returns(lengths: Ints, rewards: Floats, gamma: float, sums: Floats) -> None:
    stop = np.uintp(0)
    for e in range(len(lengths)):
        stop, R = stop + np.uintp(lengths[e]), 0.0
        for back in range(np.uintp(1), np.uintp(lengths[e] + 1)):
            R = rewards[stop - back] + gamma * R
        sums[e] = R


@kernel
def add_up(lengths: Ints, branches: Words, values: Floats, sums: Floats) -> None:
    """Each episode's sum of ``values[K]``."""
    first = np.uintp(0)
    for e in range(len(lengths)):
        total = 0.0
        for i in range(first, first + np.uintp(lengths[e])):
            total += values[branches[i]]
        sums[e], first = total, first + np.uintp(lengths[e])


@kernel
def mean_and_squares(lengths: Ints, x: Floats, means: Floats, squares: Floats) -> None:
    """For each run of x, its mean and the sum of its squared deviations."""
    first = np.uintp(0)
    for e in range(len(lengths)):
        # Taken from one of the run's own values, the sums lose no more digits than its length has.
        origin, total, square = x[first], 0.0, 0.0
        for i in range(first, first + np.uintp(lengths[e])):
            total += x[i] - origin
            square += (x[i] - origin) ** 2
        means[e], squares[e] = origin + total / lengths[e], max(square - total**2 / lengths[e], 0)
        first += np.uintp(lengths[e])


@kernel
def advantages(
    lengths: Ints,
    branches: Words,
    rewards: Floats,
    states: Words,  # [K]
    critic: Floats,  # [T or 1, S]
    horizon: int,
    following: Floats,  # [K]: the critic after a branch that is taken at the horizon's last step
    gamma: float,
    lam: float,
    out: Floats,
) -> None:
    """A_t = delta_t + gamma * lam * A_{t+1}, where delta_t is the critic's TD error."""
    i, one, flat = np.uintp(0), np.uintp(1), critic.reshape(-1)
    stride = np.uintp(critic.shape[1] if len(critic) > 1 else 0)
    for e in range(len(lengths)):
        steps = np.uintp(lengths[e])
        i, row, A = i + steps, steps * stride, 0.0
        later = following[branches[i - one]] if lengths[e] == horizon else 0.0
        for back in range(one, steps + one):
            row -= stride
            V = flat[row + states[branches[i - back]]]
            A = (rewards[i - back] + (gamma * later - V)) + gamma * lam * A
            out[i - back], later = A, V


@kernel
def subtract_later(lengths: Ints, n: int, factor: float, x: Floats) -> None:
    """x_t -= factor * x_{t+n}, within each episode."""
    first = 0
    for length in lengths:
        for i in range(np.uintp(first), np.uintp(first + max(length - n, 0))):
            x[i] -= factor * x[i + np.uintp(n)]
        first += length


@kernel
def rescale(lengths: Ints, shifts: Floats, factors: Floats, discounts: Floats, x: Floats) -> None:
    """x_t = (x_t - shifts[e]) * factors[e] * discounts[t]."""
    first = np.uintp(0)
    for e in range(len(lengths)):
        shift, factor = shifts[e], factors[e]
        for t in range(np.uintp(lengths[e])):
            x[first + t] = (x[first + t] - shift) * factor * discounts[t]
        first += np.uintp(lengths[e])


@kernel
def times_by_sign(branches: Words, factors: Floats, x: Floats) -> None:
    """Multiply x by ``factors[branch, 1]`` where it is positive, and else by ``[branch, 0]``."""
    flat = factors.reshape(-1)
    for i in range(len(x)):
        x[i] *= flat[np.uintp(2) * branches[i] + np.uintp(x[i] > 0)]


@kernel
def combine(lengths: Ints, branches: Words, factors: Floats, values: Floats, out: Floats) -> None:
    """The sum over j < 3 of ``factors[j, episode] * values[branch, j]``."""
    first = np.uintp(0)
    for e in range(len(lengths)):
        a, b, c = factors[0, e], factors[1, e], factors[2, e]
        for i in range(first, first + np.uintp(lengths[e])):
            k = branches[i]
            out[i] = a * values[k, 0] + b * values[k, 1] + c * values[k, 2]
        first += np.uintp(lengths[e])


@kernel
def subtract_state_means(
    bounds: Ints,  # [episodes + 1]: where each begins
    size: int,
    folds: int,
    branches: Words,
    states: Words,  # [K]
    tallies: Floats,  # [2, S, 2] of zeros: a batch's and a fold's sum and count for each state
    factors: Floats,  # [step]
    x: Floats,
) -> None:
    """Take off x its mean over the visits to the same state in a batch, or in the batch's other
    folds, and multiply what is left by ``factors[t]``."""
    whole, own = tallies[0], tallies[1]
    for batch in range(0, len(bounds) - 1, size):
        _tally(bounds, batch, batch + size, 1, branches, states, x, whole)
        for first in range(batch, batch + folds):
            if folds > 1:
                _tally(bounds, first, batch + size, folds, branches, states, x, own)
            for e in range(first, batch + size, folds):
                start = np.uintp(bounds[e])
                for t in range(np.uintp(bounds[e + 1] - bounds[e])):
                    s = states[branches[start + t]]
                    # With no visit elsewhere, both sums have the same terms, and differ by 0.
                    mean = (whole[s, 0] - own[s, 0]) / max(whole[s, 1] - own[s, 1], 1)
                    x[start + t] = (x[start + t] - mean) * factors[t]
            if folds > 1:
                _clear(bounds, first, batch + size, folds, branches, states, own)
        _clear(bounds, batch, batch + size, 1, branches, states, whole)


@inlined
def _tally(
    bounds: Ints,
    first: int,
    stop: int,
    every: int,
    branches: Words,
    states: Words,
    x: Floats,
    sums: Floats,
) -> None:
    for e in range(first, stop, every):
        for i in range(np.uintp(bounds[e]), np.uintp(bounds[e + 1])):
            s = states[branches[i]]
            sums[s, 0] += x[i]
            sums[s, 1] += 1


@inlined
def _clear(
    bounds: Ints, first: int, stop: int, every: int, branches: Words, states: Words, sums: Floats
) -> None:
    """Every state, or if that would take longer, those that the episodes visit."""
    if len(sums) * every < 4 * (bounds[stop] - bounds[first]):
        flat = sums.reshape(-1)
        for i in range(len(flat)):
            flat[i] = 0
        return
    for e in range(first, stop, every):
        for i in range(np.uintp(bounds[e]), np.uintp(bounds[e + 1])):
            s = states[branches[i]]
            sums[s, 0] = sums[s, 1] = 0


@kernel
def spread_over_actions(
    lengths: Ints,
    branches: Words,
    states: Words,  # [K], as is the next
    actions: Words,
    table: Floats,  # [T or 1, S, A]
    pi: Floats,  # [S, A]
    discounts: Floats,
    x: Floats,
    out: Floats,  # [steps, A]
) -> None:
    """Discounted weights: pi * table on every action, and x - table more on the one taken."""
    A, stride = np.uintp(pi.shape[1]), np.uintp(pi.size if len(table) > 1 else 0)
    entries, chances, weights = table.reshape(-1), pi.reshape(-1), out.reshape(-1)
    i = np.uintp(0)
    for length in lengths:
        for t in range(np.uintp(length)):
            pair, taken, discount = states[branches[i]] * A, actions[branches[i]], discounts[t]
            row, a = t * stride + pair, np.uintp(0)
            while a < A:
                weight = chances[pair + a] * entries[row + a]
                weights[i * A + a], a = discount * weight, a + np.uintp(1)
            weights[i * A + taken] += discount * (x[i] - entries[row + taken])
            i += np.uintp(1)
