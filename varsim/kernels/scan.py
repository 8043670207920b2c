"""Linear recursions over the steps of a chain."""

import math

import numpy as np
from numba.extending import intrinsic

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import allocating, inlined, kernel


@kernel
def scan(
    table: Floats, source: Ints, target: Ints, factor: Floats, gain: Floats, back: bool
) -> None:
    """Fill ``table[steps + 1, S + 1]`` from its last row if ``back``, or else from its first.

    At each step, branch k adds ``gain[k] + factor[k] * old[source[k]]`` to ``new[target[k]]``.
    ``gain[steps, K]`` has one row if every step is alike.
    """
    steps = len(table) - 1
    for i in range(steps):
        t = steps - 1 - i if back else i
        old, new = (table[t + 1], table[t]) if back else (table[t], table[t + 1])
        gains = gain[min(t, len(gain) - 1)]
        for k in range(len(source)):
            new[np.uintp(target[k])] += gains[k] + factor[k] * old[np.uintp(source[k])]


@kernel
def td_errors(
    reward: Floats,  # [steps or 1, K]
    gamma: float,
    now: Floats,  # [steps, S + 1]
    later: Floats,
    state: Ints,
    successor: Ints,
    out: Floats,  # [steps, K]
) -> None:
    """reward + gamma * later - now, right to its own last bit however large the three are."""
    for t in range(len(out)):
        rewards = reward[min(t, len(reward) - 1)]
        for k in range(len(state)):
            value = later[t, np.uintp(successor[k])]
            discounted = _fused(gamma, value, 0.0)  # so that it cannot fuse with the sum below
            change, first = _two_sum(discounted, -now[t, np.uintp(state[k])])
            error, second = _two_sum(change, rewards[k])
            out[t, k] = error + (first + second + _fused(gamma, value, -discounted))


@inlined
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@intrinsic
def _fused(_, a, b, c):  # type: ignore[no-untyped-def]
    """a * b + c, rounded once."""
    return a(a, b, c), lambda context, builder, signature, values: builder.fma(*values)


@allocating
def log_scan(logs: Floats, source: Ints, target: Ints, log_factor: Floats, steps: int) -> None:
    """``steps`` times, make ``exp(logs[s])`` the sum of ``exp(log_factor + logs[source])`` over
    the branches with ``target`` s. The last entry of ``logs`` stays as it is."""
    top, total = np.empty(len(logs)), np.empty(len(logs))
    for _ in range(steps):
        for s in range(len(logs)):
            top[s], total[s] = -1e308, 0.0
        for k in range(len(source)):
            top[target[k]] = max(top[target[k]], log_factor[k] + logs[source[k]])
        for k in range(len(source)):
            total[target[k]] += math.exp(log_factor[k] + logs[source[k]] - top[target[k]])
        for s in range(len(logs) - 1):
            logs[s] = top[s] + math.log(total[s])
