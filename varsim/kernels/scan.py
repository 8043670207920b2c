"""Linear recursions over the steps of a chain."""

import math

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import allocating, kernel


@kernel
def scan(table: Floats, source: Ints, target: Ints, move: Floats, gain: Floats, back: bool) -> None:
    """Fill ``table[steps + 1, S + 1, J]`` from its last row if ``back``, or else from its first.

    At each step, branch k adds ``gain[k] + move[k] @ old[source[k]]`` to ``new[target[k]]``;
    going forward, ``move[k]`` is transposed.
    ``move[steps, K, J, J]`` and ``gain[steps, K, J]`` have one row if every step is alike.
    """
    steps, J = len(table) - 1, table.shape[2]
    for i in range(steps):
        t = steps - 1 - i if back else i
        old, new = (t + 1, t) if back else (t, t + 1)
        m, g = min(t, len(move) - 1), min(t, len(gain) - 1)
        for k in range(len(source)):
            origin, goal = np.uintp(source[k]), np.uintp(target[k])
            if J == 1:
                table[new, goal, 0] += gain[g, k, 0] + move[m, k, 0, 0] * table[old, origin, 0]
                continue
            for a in range(J):
                total = gain[g, k, a]
                for b in range(J):
                    factor = move[m, k, a, b] if back else move[m, k, b, a]
                    total += factor * table[old, origin, b]
                table[new, goal, a] += total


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
