"""Sums over pairs of steps, for sixteen components of the score at once."""

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import allocating
from varsim.kernels.vectors import WIDTH, add, load, splat, store, total


@allocating
def pair_sums(
    y: Floats,  # [S + 1, J, WIDTH], carried from one call to the next
    source: Ints,
    target: Ints,
    move: Floats,  # [steps, K, J, J], lower triangular, with J at most 3
    inject: Floats,  # [steps, K, J]
    collect: Floats,  # [steps, K, outputs, J]
    first: int,  # the scores are 0 but on the branches from this one ...
    row: Ints,  # ... which have these rows ...
    psi: Floats,  # ... of [pairs, WIDTH]
    copy: Ints,  # ... and belong to these copies of the problem
    back: bool,
    by_component: Floats,  # [copies, outputs, WIDTH], added to
    by_branch: Floats,  # [steps, len(row)], set from the first output
) -> None:
    """See ``Sweeps.pair_sums``."""
    steps, K, outputs, J = collect.shape
    stride, zero = J * WIDTH, splat(0, np.float64)
    old, new = y, np.empty(y.shape)
    for i in range(steps):
        t = steps - 1 - i if back else i
        for cell in range(0, y.size, WIDTH):
            store(new, cell, zero)
        for k in range(K):
            origin, goal = source[k] * stride, target[k] * stride
            y0 = load(old, origin)
            add(new, goal, move[t, k, 0, 0] * y0)
            if J > 1:
                y1 = load(old, origin + WIDTH)
                add(new, goal + WIDTH, move[t, k, 1, 0] * y0 + move[t, k, 1, 1] * y1)
                if J > 2:
                    y2 = move[t, k, 2, 2] * load(old, origin + 2 * WIDTH)
                    add(new, goal + 2 * WIDTH, y2 + move[t, k, 2, 0] * y0 + move[t, k, 2, 1] * y1)
        for place in range(len(row)):
            k, score = first + place, load(psi, row[place] * WIDTH)
            for j in range(J):
                add(new, target[k] * stride + j * WIDTH, inject[t, k, j] * score)
            for output in range(outputs):
                term = zero
                for j in range(J):
                    term += collect[t, k, output, j] * load(old, source[k] * stride + j * WIDTH)
                add(by_component, (copy[place] * outputs + output) * WIDTH, term * score)
                if output == 0:
                    by_branch[t, place] = total(term * score)
        old, new = new, old
    for cell in range(0, y.size, WIDTH):
        store(y, cell, load(old, cell))
