"""Whole training runs of the commonest estimators: REINFORCE, reward-to-go and GAE."""

import math
from typing import Any, NamedTuple

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints
from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.recursion import step_back

# A baseline as given, the policy's own, or the mean so far; or the true gradient, with no sampling.
FIXED, VALUE, AVERAGE, TRUTH = range(4)
OVERFLOWED, LINGERED, OVERRAN = 1, 2, 3  # why a run stopped


class FlatProblem(NamedTuple):
    """One problem's outcomes. With a leading axis on the first three: those of all the runs."""

    first: Ints  # [S * A + 1]: where each pair's outcomes begin
    start: Floats  # [S]
    visited: Bools  # [S]
    successor: Ints  # S after termination
    probability: Floats  # given the action
    reward: Floats
    reward_std: Floats


class Learner(NamedTuple):
    """A ``Recursion`` with plain factors, and how it is trained."""

    whole: bool
    follows: int  # FIXED, VALUE, AVERAGE or TRUTH
    baseline: float  # of a whole return
    true_gamma: float
    gamma: float  # the estimator's
    carry: float
    gain: float
    trace: float
    features: Floats  # [S * A, D], or empty
    step_size: float
    batch: int
    steps: Ints  # the updates made at each record
    max_change: float
    max_length: float  # mean steps in an episode; 0 if episodes are cut anyway
    cut: bool  # whether an episode that fills the buffer is meant to end there


class RunArrays(NamedTuple):
    pi: Floats  # [S, A]
    critic: Floats  # [T + 1, S + 1], or one row for all steps
    values: Floats  # the same shape
    matrix: Floats  # [S, S + 2] without a horizon, and otherwise empty
    weights: Floats  # [S * A]: on each score
    counts: Floats
    visits: Floats  # [2, S + 1]
    thresholds: Floats  # [S]: the cumulative start
    pairs: Ints  # [the most steps], as are the rest
    deltas: Floats
    carried: Floats


@stage
def _softmax(first: Ints, features: Floats, theta: Floats, pi: Floats) -> None:
    S, A = pi.shape
    for s in range(S):
        top, total = -np.inf, 0.0
        for a in range(A):
            pair, logit = s * A + a, 0.0
            for d in range(features.shape[1]):
                logit += features[pair, d] * theta[d]
            if len(features) == 0:
                logit = theta[pair]
            pi[s, a] = logit if first[pair + 1] > first[pair] else -np.inf
            top = max(top, pi[s, a])
        for a in range(A):
            pi[s, a] = math.exp(pi[s, a] - top) if top > -np.inf else a == 0  # terminal, so idle
            total += pi[s, a]
        for a in range(A):
            pi[s, a] *= 1 / total


@stage
def _evaluate(problem: FlatProblem, work: RunArrays, gamma: float, V: Floats) -> None:
    """Fill V with the values, or for a ``gamma`` of NaN with the mean steps to go.

    Those are kept finite by ending episodes at a tiny rate.
    """
    (S, A), P, paid = work.pi.shape, work.matrix, not math.isnan(gamma)
    gamma = gamma if paid else 1 - 1e-12
    for t in range(len(V) - 2 + (len(P) > 0), -1, -1):
        for s in range(S):
            V[t, s] = 0.0
            for j in range(P.shape[1]):
                P[s, j] = (j == S) * (1 - gamma if problem.visited[s] else 1.0)
            for a in range(A if problem.visited[s] else 0):
                for k in range(problem.first[s * A + a], problem.first[s * A + a + 1]):
                    p, reward = work.pi[s, a] * problem.probability[k], problem.reward[k]
                    if len(P):
                        P[s, problem.successor[k]] += gamma * p
                        P[s, S + 1] += p * reward if paid else p
                    else:
                        V[t, s] += p * (reward + gamma * V[t + 1, problem.successor[k]])

    # Without a horizon: the elimination of dynamics/stationary.py, with the leak in column S.
    for i in range(len(P)):
        pivot = 0.0
        for j in range(i + 1, S + 1):
            pivot += P[i, j]
        P[i, i] = pivot
        for j in range(i + 1, S + 2):
            P[i, j] /= pivot
        for row in range(i + 1, S):
            for j in range(i + 1, S + 2 if P[row, i] else 0):
                P[row, j] += P[row, i] * P[i, j]
    for i in range(len(P) - 1, -1, -1):
        V[0, i] = P[i, S + 1]
        for j in range(i + 1, S):
            V[0, i] += P[i, j] * V[0, j]


@stage
def _expected_weights(problem: FlatProblem, work: RunArrays, gamma: float) -> None:
    """The true gradient's: discounted visits times advantages. ``_evaluate`` has just run."""
    (S, A), P, V = work.pi.shape, work.matrix, work.values
    now, later = work.visits[0], work.visits[1]
    for s in range(S):
        now[s], later[s] = problem.start[s], 0.0
    for i in range(len(P)):  # the transposed system
        for j in range(i + 1, S):
            now[j] += P[i, j] * now[i]
    for i in range(len(P) - 1, -1, -1):
        for j in range(i + 1, S):
            now[i] += P[j, i] * now[j]
        now[i] /= P[i, i]
    for t in range(max(len(V) - 1, 1)):
        for pair in range(S * A):
            s = pair // A
            for k in range(problem.first[pair], problem.first[pair + 1]):
                flow = now[s] * work.pi[s, pair % A] * problem.probability[k]
                following = gamma * V[min(t + 1, len(V) - 1), problem.successor[k]]
                work.weights[pair] += flow * (problem.reward[k] + following - V[t, s])
                later[problem.successor[k]] += gamma * flow
        for s in range(S):
            now[s], later[s] = later[s], 0.0


@inlined
def _at_start(problem: FlatProblem, V: Floats) -> float:
    total = 0.0
    for s in range(len(problem.start)):
        total += problem.start[s] * V[0, s]
    return total


@stage
def _longest(problem: FlatProblem, work: RunArrays) -> float:
    """The mean steps to go from the worst state."""
    _evaluate(problem, work, np.nan, work.values)
    longest = 0.0
    for s in range(len(problem.start)):
        longest = max(longest, work.values[0, s])
    return longest


@inlined
def _pick(chances: Floats, first: Any, last: int, rng: np.random.Generator) -> int:
    """An index from ``first`` to before ``last``; never one whose chance is 0."""
    u, picked = rng.random() if last - first > 1 else 0.0, first
    for i in range(first, last):
        picked = i if u >= 0 and chances[np.uintp(i)] > 0 else picked
        u -= chances[np.uintp(i)]
    return picked


@stage
def _episode(
    problem: FlatProblem,
    learner: Learner,
    work: RunArrays,
    baseline: float,
    rng: np.random.Generator,
) -> float:
    """Add an episode's weights to the workspace. Returns its B_0, or NaN if it would not end."""
    (S, A), critic, last = work.pi.shape, work.critic, len(work.critic) - 1
    s, above, u = 0, S - 1, rng.random() * work.thresholds[S - 1] if S > 1 else 0.0
    while s < above:
        middle = (s + above) // 2
        s, above = (middle + 1, above) if work.thresholds[middle] <= u else (s, middle)
    steps, carried, first_value = 0, 1.0, critic[0, s]
    while s < S and steps < len(work.pairs):
        pair = s * A + _pick(work.pi[s], np.intp(0), A, rng)
        k = _pick(problem.probability, problem.first[pair], problem.first[pair + 1], rng)
        reward, following = problem.reward[k], problem.successor[k]
        if problem.reward_std[k]:
            reward += problem.reward_std[k] * rng.standard_normal()
        if steps + 1 < len(work.pairs):
            reward += learner.gamma * critic[min(steps + 1, last), following]
        work.pairs[steps], work.deltas[steps] = pair, reward - critic[min(steps, last), s]
        work.carried[steps], carried = carried, carried * learner.carry
        s, steps = following, steps + 1
    if s < S and not learner.cut:
        return np.nan
    D = 0.0
    for t in range(steps - 1, -1, -1):
        weight, D = step_back(work.deltas[t], D, learner.gamma, learner.gain, learner.trace, 0, 0)
        if not learner.whole:
            work.weights[work.pairs[t]] += work.carried[t] * weight
    for t in range(steps if learner.whole else 0):
        work.weights[work.pairs[t]] += first_value + D - baseline
        work.counts[work.pairs[t]] += 1
    return first_value + D


@stage
def _ascend(learner: Learner, work: RunArrays, shift: float, theta: Floats, moved: Floats) -> bool:
    """Make ``moved`` theta after the update, and say whether that is sound.

    ``shift`` is how far a whole return's baseline has moved since the episodes were weighed.
    """
    (S, A), features, rate = work.pi.shape, learner.features, learner.step_size / learner.batch
    for d in range(len(theta)):
        moved[d] = 0.0
    for s in range(S):
        total = 0.0
        for pair in range(s * A, (s + 1) * A):
            work.weights[pair] -= shift * work.counts[pair]
            total += work.weights[pair]
        for pair in range(s * A, (s + 1) * A):
            by_logit = rate * (work.weights[pair] - total * work.pi[s, pair - s * A])
            work.weights[pair] = work.counts[pair] = 0.0
            for d in range(features.shape[1]):
                moved[d] += by_logit * features[pair, d]
            if len(features) == 0:
                moved[pair] = by_logit
    sound = True
    for d in range(len(theta)):
        sound &= abs(moved[d]) < learner.max_change
        moved[d] += theta[d]
    return sound


@stage
def _run(
    problem: FlatProblem,
    learner: Learner,
    work: RunArrays,
    rng: np.random.Generator,
    stop: Bools,
    parameters: Floats,
    J: Floats,
) -> tuple[int, int]:
    _softmax(problem.first, learner.features, parameters[0], work.pi)
    limit, baseline, moved = learner.max_length, learner.baseline, parameters[-1]
    if limit:
        limit = max(limit, 10 * _longest(problem, work))
    update = why = 0
    for record in range(len(learner.steps)):
        theta = parameters[record]
        for d in range(len(theta) if record else 0):
            theta[d] = parameters[record - 1, d]
        while update < learner.steps[record] and not why:
            update, total, shift = update + 1, 0.0, 0.0
            if learner.follows in (VALUE, TRUTH):
                V = work.values if learner.whole else work.critic
                _evaluate(problem, work, learner.gamma, V)
                baseline = _at_start(problem, V)
            if learner.follows == TRUTH:
                _expected_weights(problem, work, learner.gamma)
            for _ in range(0 if learner.follows == TRUTH else learner.batch):
                B = _episode(problem, learner, work, baseline, rng)
                total += B
                if stop[0] or (np.isnan(B) and not learner.cut):
                    return OVERRAN, update
            if learner.follows == AVERAGE:
                shift = (total / learner.batch - baseline) / update
                baseline += shift
            why = 0 if _ascend(learner, work, shift, theta, moved) and not stop[0] else OVERFLOWED
            if not why:
                _softmax(problem.first, learner.features, moved, work.pi)
                if limit and not _longest(problem, work) <= limit:
                    why = LINGERED
                    _softmax(problem.first, learner.features, theta, work.pi)
            for d in range(0 if why else len(theta)):
                theta[d] = moved[d]
        if stop[0]:
            break
        _evaluate(problem, work, learner.true_gamma, work.values)
        J[record] = _at_start(problem, work.values)
    return why, update


@kernel
def train(
    problems: FlatProblem,
    numbers: Ints,  # [run]: its problem
    learner: Learner,
    work: RunArrays,
    rng: np.random.Generator,
    stop: Bools,
    parameters: Floats,  # [run, record + 1, parameter]; the first is given, and the last is spare
    J: Floats,  # [run, record]
    stopped: Ints,  # [run, 2]: why, or 0, and at which update
) -> None:
    first, start, visited, successor, probability, reward, std = problems
    for run, i in enumerate(numbers):
        problem = FlatProblem(first[i], start[i], visited[i], successor, probability, reward, std)
        below = 0.0
        for s in range(len(problem.start)):
            work.thresholds[s] = below = below + problem.start[s]
        why, update = _run(problem, learner, work, rng, stop, parameters[run], J[run])
        stopped[run, 0], stopped[run, 1] = why, update
        if why == OVERRAN:
            return
