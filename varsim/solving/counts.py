"""Exact moments of a group estimator, by summing over the counts of its distinct returns.

Episodes fall into kinds by start and return (and length, where a batch's tokens are counted).
Given how many of each kind a group holds, its episodes are independent and their coefficients are
fixed, so only the first two moments of the scores within each kind are needed. Those come by
dynamic programming over (start, state, return so far).
"""

import itertools
from typing import NamedTuple

import numpy as np

from varsim.common.arrays import Floats, Ints, sum_by
from varsim.common.errors import Intractable
from varsim.dynamics import Chain
from varsim.estimators.forms import PathRule, Tally
from varsim.policies import Scores
from varsim.solving.combinations import compositions, count_multisets, multisets, runs
from varsim.solving.listing import branches_from

MAX_EDGES = 10**6  # in the dynamic programme
MAX_STEPS = 10**4
MAX_WORK = 2 * 10**8  # edges or groups, times the components of their moments
MAX_ENTRIES = 2 * 10**7  # in one array
_NEGLIGIBLE = 1e-30  # without a horizon, episodes are left out once every branch has faded so far
_UNDERFLOW = 1e-300
_BLOCK_ENTRIES = 1 << 18


class _Step(NamedTuple):
    """Edges from one step's nodes to the next step's, of which those that end come last."""

    source: Ints
    branch: Ints
    target: Ints
    going_on: int


class _Kinds(NamedTuple):
    start: Ints
    length: Ints  # 0 unless the batch's tokens are counted
    returns: Floats
    probability: Floats  # the start's included


def moments(rule: PathRule, scores: Scores) -> tuple[Floats, Floats]:
    """The mean and the variance of one draw."""
    assert rule.tally is not None
    chain, tally, size = rule.chain, rule.tally, rule.size // rule.groups
    if chain.reward_std[chain.visited[chain.state]].any():
        raise Intractable("Gaussian noise makes the returns continuous, so they cannot be counted")
    if chain.endless:
        raise Intractable("episodes may never end, so their returns cannot be counted")
    width = len(tally.tokens) ** 2 * scores.size
    steps, ends = _unroll(chain, max(width, scores.pi.size))
    length = ends.length * (tally.per == "batch")
    first, kind = _distinct(ends.returns, ends.start, length)
    probability = sum_by(kind, ends.probability, len(first))
    kinds = _Kinds(ends.start[first], length[first], ends.returns[first], probability)

    prompts = runs(kinds.start)
    entries = sum(count_multisets(len(own), size) * min(len(own), size) for own in prompts)
    totals = size * int(length.max()) + 1
    if entries > MAX_ENTRIES / 2 or entries * width / len(prompts) > 5 * MAX_WORK:
        what = "returns and lengths" if tally.per == "batch" else "returns"
        raise Intractable(
            f"{max(map(len, prompts)):,} distinct {what} make too many groups of {size:,} to count"
        )
    if totals * max(scores.size, totals * rule.groups * (rule.groups > 1)) > MAX_ENTRIES:
        raise Intractable(f"a batch can hold too many numbers of tokens ({totals * rule.groups:,})")

    mean, square = _score_moments(chain, tally, scores, steps, kind, probability)
    chance, once, twice = np.zeros(totals), *np.zeros((2, totals, scores.size))
    for own in prompts:
        used = np.flatnonzero(square[own].any((0, 1, 2)))  # the components that this prompt moves
        part = _Kinds(*(column[own] for column in kinds))  # type: ignore[arg-type]
        p, m, mm = _of_prompt(tally, size, part, mean[own][..., used], square[own][..., used])
        chance[: len(p)] += p
        once[: len(p), used] += m
        twice[: len(p), used] += mm
    if tally.per == "batch":
        mean, variance = _over_batch(chance, once, twice, rule.groups)
    else:
        mean, variance = rule.groups * once[0], rule.groups * (twice[0] - once[0] ** 2)
    return mean.reshape(scores.shape), variance.reshape(scores.shape)


def _unroll(chain: Chain, width: int) -> tuple[list[_Step], _Kinds]:
    """The graph of (start, state, return so far), and its nodes where an episode ends."""
    S = chain.shape[0]
    state: Ints = np.flatnonzero(chain.start)
    start = state
    total, probability = np.zeros(len(start)), chain.start[start]
    steps, ends, edges, peak = [], [], 0, np.zeros(len(chain.state))
    for t in itertools.count():
        branch, source = branches_from(chain, state)
        edges += len(branch)
        large = edges * width > MAX_WORK or len(branch) * width > MAX_ENTRIES
        if large or edges > MAX_EDGES or t == MAX_STEPS:
            raise Intractable(
                f"there are too many pairs of a state and a return so far ({edges:,} by step "
                f"{t + 1:,})"
            )
        mass = probability[source] * chain.probability[branch]
        kept = mass > _UNDERFLOW
        if chain.horizon is None:
            np.maximum.at(peak, branch, mass)
            kept &= (mass > _NEGLIGIBLE * peak[branch]).any()
        if not kept.any():
            break  # the rest is left out: cut short, it would have returns that no episode has
        branch, source, mass = branch[kept], source[kept], mass[kept]
        state = np.where(t + 1 == chain.horizon, S, chain.successor[branch])
        start, total = start[source], total[source] + chain.gamma**t * chain.reward[branch]
        first, target = _distinct(total, state, start)
        start, state, total = start[first], state[first], total[first]
        probability, n = sum_by(target, mass, len(first)), int((state < S).sum())
        steps.append(_Step(source, branch, target, n))
        ends.append((start[n:], np.full(len(first) - n, t + 1), total[n:], probability[n:]))
        start, state, total, probability = start[:n], state[:n], total[:n], probability[:n]
        if n == 0:
            break
    return steps, _Kinds(*map(np.concatenate, zip(*ends, strict=True)))


def _distinct(returns: Floats, *labels: Ints) -> tuple[Ints, Ints]:
    """One entry of each kind, sorted by ``labels``, and every entry's kind.

    Returns that differ only in their last bits are one kind.
    """
    fraction, exponent = np.frexp(returns)
    keys = np.array([np.ldexp(np.round(fraction * 2.0**48), exponent - 48), *labels[::-1]])
    order = np.lexsort(keys)
    new = np.diff(keys[:, order], prepend=np.nan).any(0)
    kind = np.empty(len(order), np.intp)
    kind[order] = np.cumsum(new) - 1
    return order[new], kind


def _score_moments(
    chain: Chain, tally: Tally, scores: Scores, steps: list[_Step], kind: Ints, chance: Floats
) -> tuple[Floats, Floats]:
    """E[u_j] and E[u_i u_j] given each kind, where u_j is an episode's sum of tokens[j] * psi."""
    J, D = len(tally.tokens), scores.size
    tokens, p = tally.tokens.reshape(J, -1).T, chain.start[chain.start > 0]
    m, mm = np.zeros((len(p), J, D)), np.zeros((len(p), J, J, D))
    mean, square = np.zeros((len(chance), J, D)), np.zeros((len(chance), J, J, D))
    for length, (source, branch, target, n) in enumerate(steps, 1):
        pair, step = chain.pair[branch], chain.probability[branch]
        u = tokens[pair, :, None] * scores.rows(pair)[:, None]
        before, after = m[source], m[source] + p[source, None, None] * u
        mm = mm[source] + before[:, :, None] * u[:, None] + u[:, :, None] * after[:, None]
        p, m, mm = (_add_rows(target, step, x, target.max() + 1) for x in (p[source], after, mm))
        ended, kind = kind[: len(p) - n], kind[len(p) - n :]
        divisor = length if tally.per == "response" else 1
        np.add.at(mean, ended, m[n:] / divisor)
        np.add.at(square, ended, mm[n:] / divisor**2)
    return mean / chance[:, None, None], square / chance[:, None, None, None]


def _of_prompt(
    tally: Tally, size: int, kinds: _Kinds, mean: Floats, square: Floats
) -> tuple[Floats, Floats, Floats]:
    """By the group's number of tokens: its probability, and that times E[sum] and E[sum²]."""
    from scipy.sparse import csr_array

    K, J, D = mean.shape
    p = kinds.probability / kinds.probability.sum()
    if size < K:
        picks, chance = multisets(p, size)
        counts = np.broadcast_to(1, picks.shape)
    else:
        counts, chance = compositions(p, size)
        picks = np.where(counts > 0, np.arange(K), counts.argmax(1)[:, None])  # none is absent
    chance *= kinds.probability.sum()
    tokens, totals = (counts * kinds.length[picks]).sum(1), size * int(kinds.length.max()) + 1
    covariance = square - mean[:, :, None] * mean[:, None]

    def times(coefficient: Floats, kind: Ints, x: Floats) -> Floats:
        rows = np.arange(0, kind.size + 1, kind.shape[1])
        return np.asarray(csr_array((coefficient.ravel(), kind.ravel(), rows), (len(kind), K)) @ x)

    once, twice = np.zeros((2, totals, D))
    block = _BLOCK_ENTRIES // (picks.shape[1] + D) + 1
    for rows in (slice(i, i + block) for i in range(0, len(picks), block)):
        kind, n = picks[rows], counts[rows].astype(float)
        c = tally.coefficients(kinds.returns[kind], n)
        given = np.sum([times(n * c[j], kind, mean[:, j]) for j in range(J)], 0)
        spread = sum(times(n * c[i] * c[j], kind, covariance[:, i, j]) for i, j in np.ndindex(J, J))
        once += _add_rows(tokens[rows], chance[rows], given, totals)
        twice += _add_rows(tokens[rows], chance[rows], given**2 + spread, totals)
    return sum_by(tokens, chance, totals), once, twice


def _over_batch(chance: Floats, once: Floats, twice: Floats, groups: int) -> tuple[Floats, Floats]:
    """The moments of the sum of independent groups over their total number of tokens."""

    def expected(power: int, others: int, own: int) -> Floats:
        """E[1 / (k + the tokens of ``others`` groups)^power], for each k below ``own``."""
        rest = np.ones(1)
        for _ in range(others):
            rest = np.convolve(rest, chance)
        inverse = np.maximum(np.arange(own + len(rest) - 1), 1.0) ** -power
        return np.correlate(inverse, rest)

    n = len(chance)
    mean, square = (groups * expected(k, groups - 1, n) @ x for k, x in ((1, once), (2, twice)))
    if groups > 1:
        pairs = expected(2, groups - 2, 2 * n)[np.add.outer(np.arange(n), np.arange(n))]
        square += groups * (groups - 1) * (once * (pairs @ once)).sum(0)
    return mean, square - mean**2


def _add_rows(target: Ints, weight: Floats, x: Floats, rows: int) -> Floats:
    """Add ``weight[i] * x[i]`` into row ``target[i]``."""
    from scipy.sparse import csc_array

    adder = csc_array((weight, target, np.arange(len(target) + 1)), (rows, len(target)))
    return np.asarray(adder @ x.reshape(len(x), -1)).reshape(rows, *x.shape[1:])
