"""E[product of factors] by particles: step, weigh, resample, and multiply the mean weights.

The product is unbiased, and its relative variance grows with the horizon only linearly. Particles
in one state are alike, so only their counts are kept, and the cost does not depend on how many.
"""

import itertools

import numpy as np

from varsim.common.arrays import Floats, Ints
from varsim.common.checks import MAX_HORIZON
from varsim.dynamics import Chain

MAX_STEP = 4 * 10**6  # states times the most branches of one
MAX_TABLE = 10**8  # states times the horizon
_AT_ONCE = 2**21  # numbers in the runs that move together


def require_small(chain: Chain) -> None:
    S, width = chain.shape[0], int(np.bincount(chain.state).max())
    if S * width > MAX_STEP or S * chain.rows > MAX_TABLE:
        raise ValueError(
            f"particles take at most {MAX_STEP:,} states times outcomes of a state, and "
            f"{MAX_TABLE:,} states times steps, but there are {S * width:,} and "
            f"{S * chain.rows:,}; use exact"
        )


def log_estimates(
    chain: Chain, log_factor: Floats, sizes: Ints, rng: np.random.Generator
) -> Floats:
    """The log of one independent estimate for each of ``sizes``, a number of particles."""
    S = chain.shape[0]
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
    each, table = max(_AT_ONCE // logs.size, 1), (probability, logs, successor)
    parts = np.split(sizes, range(each, len(sizes), each))
    return np.concatenate([_run(chain, *table, part, rng) for part in parts])


def _run(
    chain: Chain,
    probability: Floats,
    logs: Floats,
    successor: Ints,
    sizes: Ints,
    rng: np.random.Generator,
) -> Floats:
    S, runs = chain.shape[0], len(sizes)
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
    if chain.horizon is None and counts[:, :S].any():
        raise ValueError(f"horizon is None, and particles go on past {MAX_HORIZON:,} steps")
    return np.where(estimates < -1e299, -np.inf, estimates)


@np.errstate(divide="ignore", over="ignore", invalid="ignore")
def spread(chain: Chain, ratio: Floats, stationary: Floats | None = None) -> tuple[float, float]:
    """The variance and the kurtosis of what one of many particles adds to log E[W²].

    At each step that is rho² h(s') over its mean among the particles, where h is E[the rest of W²].
    Without a horizon, ``stationary[S + 1]`` is log h.
    """
    S, first = chain.shape[0], np.searchsorted(chain.state, np.arange(chain.shape[0]))
    # Particles that have ended idle on one more branch.
    state, successor = np.append(chain.state, S), np.append(chain.successor, S)
    probability, log_factor = np.append(chain.probability, 1), np.append(2 * np.log(ratio), 0)
    log_h = np.zeros((chain.rows, S + 1))  # after each step
    for t in reversed(range(chain.rows - 1)):
        terms = np.log(probability) + log_factor + log_h[t + 1, successor]
        log_h[t, :S] = np.logaddexp.reduceat(terms[:-1], first)

    cloud, second, fourth = np.append(chain.start, 0), 0.0, 0.0
    for later in log_h if stationary is None else itertools.repeat(stationary, MAX_HORIZON):
        share = cloud[state] * probability
        logs = np.where(share > 0, log_factor + later[successor], -np.inf)
        worth = np.exp(logs - logs.max())
        worth /= share @ worth
        second += share @ (worth - 1) ** 2
        fourth += share @ (worth - 1) ** 4
        if share[:-1] @ np.maximum(worth[:-1], 1) < 1e-12:  # all but this much has ended
            break
        cloud = np.bincount(
            successor, share * np.exp(log_factor - log_factor[share > 0].max()), S + 1
        )
        cloud = cloud / cloud.sum()
    return float(second), float(3 + fourth / second**2) if second > 1e-28 * len(log_h) else 0.0
