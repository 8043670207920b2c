"""Exact moments of any ``PathRule``, by listing every draw that a small problem allows."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from varsim.common.arrays import Floats, Ints, ranges, sum_by
from varsim.common.errors import Intractable
from varsim.dynamics import Chain
from varsim.estimators.evaluation import estimates
from varsim.estimators.forms import PathRule
from varsim.estimators.paths import Paths
from varsim.policies import Scores
from varsim.solving.combinations import count_multisets, multisets, runs, sequences, unwind

MAX_STEPS = 2 * 10**7  # weighed in all; a few seconds
MAX_LENGTH = 2000  # of an episode
_ENTRIES_PER_STEP = 8  # of an estimate, that cost as much as weighing a step
_BLOCK_STEPS = 1 << 16


def moments(rule: PathRule, scores: Scores) -> tuple[Floats, Floats]:
    """The mean and the variance of one draw."""
    chain = rule.chain
    branches, probability = _episodes(chain)
    noisy = np.append(chain.reward_std, 0)[branches].any(0)
    work = rule.size * branches.shape[1] + (scores.pi.size + scores.size) // _ENTRIES_PER_STEP
    most = MAX_STEPS // (work * (1 + rule.size * int(noisy.sum())))

    parts = []
    for members, weight in _draws(rule, branches, probability, most, _BLOCK_STEPS // work + 1):
        if total := weight.sum():
            found, noise = _estimates(rule, scores, branches[members], np.flatnonzero(noisy))
            parts.append((total, *_mixture(weight / total, found, noise)))
    return _mixture(*map(np.array, zip(*parts, strict=True)))


def branches_from(chain: Chain, states: Ints) -> tuple[Ints, Ints]:
    """Every branch of each of ``states``, and whose it is. State S has one branch, -1."""
    first = np.searchsorted(chain.state, states)
    number = np.maximum(np.searchsorted(chain.state, states, "right") - first, 1)
    first[states == chain.shape[0]] = -1
    return ranges(first, number), np.repeat(np.arange(len(states)), number)


def _episodes(chain: Chain) -> tuple[Ints, Floats]:
    """``[episode, step]`` branches, sorted by start, and each episode's probability."""
    S = chain.shape[0]
    successor, chance = np.append(chain.successor, S), np.append(chain.probability, 1)
    states = np.flatnonzero(chain.start)
    probability, levels = chain.start[states], []
    for _ in range(_longest(chain)):
        branch, parent = branches_from(chain, states)
        states, probability = successor[branch], probability[parent] * chance[branch]
        levels.append((parent, branch))
    possible = probability > 0  # the rest have underflowed
    return unwind(levels, len(states))[possible], probability[possible]


def _longest(chain: Chain) -> int:
    """The most steps in an episode. Counts the episodes, to refuse before any is listed."""
    S = chain.shape[0]
    count = np.append(chain.start > 0, 0.0)
    for steps in itertools.count(1):
        ended, count = count[S], sum_by(chain.successor, count[chain.state], S + 1)
        count[S] += ended
        if count.sum() * steps > MAX_STEPS // 2 or steps > MAX_LENGTH:
            raise Intractable(
                f"there are too many episodes to list ({count.sum():,.0f} by step {steps:,})"
            )
        if steps == chain.horizon or not count[:S].any():
            break
        if chain.horizon is None and steps > S:
            raise Intractable("without a horizon, there is no end to the episodes to list")
    return steps


def _draws(
    rule: PathRule, branches: Ints, probability: Floats, most: int, block: int
) -> Iterator[tuple[Ints, Floats]]:
    """Blocks of ``[draw, member]`` episodes, and the draws' probabilities."""
    size, starts = rule.size // rule.groups, rule.chain.state[branches[:, 0]]
    pools = runs(starts * (rule.shared_start and size > 1))
    ways = sum(
        count_multisets(len(pool), size) if rule.symmetric else _power(len(pool), size)
        for pool in pools
    )
    if _power(ways, rule.groups) > most:
        raise Intractable(
            f"{len(branches):,} episodes make too many draws of {rule.size:,} to list "
            f"(the limit here is {most:,})"
        )
    groups, chances = [], []
    for pool in pools:
        total = probability[pool].sum()
        picks, chance = (multisets if rule.symmetric else sequences)(
            probability[pool] / total, size
        )
        groups.append(pool[picks])
        chances.append(total * chance)
    members = np.concatenate(groups)
    picks, chance = sequences(np.concatenate(chances), rule.groups)
    for first in range(0, len(picks), block):
        rows = slice(first, first + block)
        yield members[picks[rows]].reshape(-1, rule.size), chance[rows]


def _estimates(
    rule: PathRule, scores: Scores, branches: Ints, noisy: Ints
) -> tuple[Floats, Floats | float]:
    """Each draw's estimate at the mean rewards, and the variance that their noise adds to it.

    That takes weights that are linear in the rewards. Unless the rule promises so, it is tried.
    """
    chain = rule.chain
    rewards, std = (np.append(x, 0).take(branches) for x in (chain.reward, chain.reward_std))

    def at(rewards: Floats) -> Floats:
        return estimates(rule, scores, Paths(chain, branches, rewards))

    centre = at(rewards)
    if not len(noisy):
        return centre, 0.0
    trials = [] if rule.linear else _deviates(branches.shape)
    noise, predicted = np.zeros(centre.shape), [centre.copy() for _ in trials]
    for member, step in itertools.product(range(rule.size), noisy):
        moved = rewards.copy()
        moved[:, member, step] += std[:, member, step]
        slope = at(moved) - centre
        noise += slope**2
        for total, z in zip(predicted, trials, strict=True):
            total += (slope.T * z[:, member, step]).T
    for total, z in zip(predicted, trials, strict=True):
        gap, size = (
            abs(x).reshape(len(x), -1).max(1) for x in (at(rewards + z * std) - total, total)
        )
        if (gap > 1e-9 * (size + size.mean())).any():
            raise Intractable(
                "its weights are not linear in the rewards, whose Gaussian noise cannot be listed"
            )
    return centre, noise


def _deviates(shape: tuple[int, ...]) -> list[Floats]:
    """Noise to try a rule on, in standard deviations: near the mean, far out, and all one way."""
    rng = np.random.default_rng(0)
    spread = [rng.uniform(-reach, reach, shape) for reach in (1, 3, 8, 8)]
    return [*spread, np.full(shape, 8.0), np.full(shape, -8.0)]


def _mixture(weight: Floats, means: Floats, variances: Floats | float) -> tuple[Floats, Floats]:
    mean = np.tensordot(weight, means, 1)
    return mean, np.tensordot(weight, (means - mean) ** 2 + variances, 1)


def _power(base: float, exponent: int) -> float:
    return base**exponent if exponent * math.log(base) < 100 else math.inf
