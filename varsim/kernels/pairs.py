"""Sums over pairs of steps, for sixteen components of the score at once."""

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.kernels.jit import allocating
from varsim.kernels.vectors import WIDTH, add, count, load, splat, store, total


@allocating
def pair_sums(
    y: Floats,  # [S + 1, J, WIDTH], carried from one call to the next
    spare: Floats,  # zeros of the same shape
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
    old, new = y, spare
    # States that these components have not reached, often most, hold 0 and are passed over.
    reached, reaching = np.zeros(len(y), np.bool_), np.zeros(len(y), np.bool_)
    for s in range(len(y)):
        for j in range(J):
            reached[s] |= count(load(y, s * stride + j * WIDTH) != 0) > 0
    for i in range(steps):
        t = steps - 1 - i if back else i
        for s in range(len(y)):
            for j in range(J if reaching[s] else 0):
                store(new, s * stride + j * WIDTH, zero)
            reaching[s] = False
        sum0 = sum1 = sum2 = zero  # over a run of branches with one target
        for k in range(K):
            origin, goal = np.uint32(source[k]), np.uint32(target[k])
            if reached[origin]:
                reaching[goal], y0 = True, load(old, origin * stride)
                sum0 += move[t, k, 0, 0] * y0
                if J > 1:
                    y1 = load(old, origin * stride + WIDTH)
                    sum1 += move[t, k, 1, 0] * y0 + move[t, k, 1, 1] * y1
                    if J > 2:
                        y2 = load(old, origin * stride + 2 * WIDTH)
                        sum2 += (
                            move[t, k, 2, 0] * y0 + move[t, k, 2, 1] * y1 + move[t, k, 2, 2] * y2
                        )
            if reaching[goal] and (k == K - 1 or target[k + 1] != target[k]):
                for j in range(J):
                    add(
                        new, goal * stride + j * WIDTH, sum0 if j == 0 else sum1 if j == 1 else sum2
                    )
                sum0 = sum1 = sum2 = zero
        for place in range(len(row)):
            k, score = first + place, load(psi, row[place] * WIDTH)
            reaching[target[k]] = True
            for j in range(J):
                add(new, target[k] * stride + j * WIDTH, inject[t, k, j] * score)
            for output in range(outputs):
                term = zero
                for j in range(J):
                    term += collect[t, k, output, j] * load(old, source[k] * stride + j * WIDTH)
                add(by_component, (copy[place] * outputs + output) * WIDTH, term * score)
                if output == 0:
                    by_branch[t, place] = total(term * score)
        old, new, reached, reaching = new, old, reaching, reached
    for cell in range(0, y.size, WIDTH):
        store(y, cell, load(old, cell))
