"""E[product of factors] by particles: step, weigh, resample, and multiply the mean weights.

The product is unbiased, and its relative variance grows with the horizon only linearly. Particles
in one state are alike, so only their counts are kept, and the cost does not depend on how many.
"""

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.common.checks import MAX_HORIZON
from varsim.dynamics import Chain


def log_estimates(
    chain: Chain, log_factor: Floats, sizes: Ints, rng: np.random.Generator
) -> Floats:
    """The log of one independent estimate for each of ``sizes``, a number of particles."""
    S, runs = chain.shape[0], len(sizes)
    # Each state's branches as a row, flush right. Particles that have ended idle in state S.
    ends = np.searchsorted(chain.state, np.arange(S), "right")
    width = np.diff(ends, prepend=0).max()
    places = chain.state, np.arange(len(chain.state)) - ends[chain.state] + width
    probability, logs = np.zeros((2, S + 1, width))
    successor = np.full((S + 1, width), S)
    probability[places], logs[places], successor[places] = (
        chain.probability,
        log_factor,
        chain.successor,
    )
    probability[S, -1] = 1

    counts = np.zeros((runs, S + 1), np.int64)
    counts[:, :S], estimates = rng.multinomial(sizes, chain.start), np.zeros(runs)
    for _ in range(chain.horizon or MAX_HORIZON):
        if not counts[:, :S].any():
            break
        run, state = np.nonzero(counts)
        taken = rng.multinomial(counts[run, state], probability[state])
        met = np.where(taken > 0, logs[state], -np.inf)
        top = np.maximum.reduceat(met.max(1), np.searchsorted(run, np.arange(runs))).clip(-1e300)
        weight = taken * np.exp(met - top[run, None])
        cells = run[:, None] * (S + 1) + successor[state]
        mass = np.bincount(cells.ravel(), weight.ravel(), counts.size).reshape(counts.shape)
        mass[~mass.any(1), S] = 1  # every weight was 0, and `top` has said so
        total = mass.sum(1)
        estimates += top + np.log(total / sizes)
        counts = rng.multinomial(sizes, mass / total[:, None])
    return np.where(estimates < -1e299, -np.inf, estimates)
