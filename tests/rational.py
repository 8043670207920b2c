"""Moments in exact rational arithmetic, the plain way: E[g²] - E[g]², and Gauss's elimination.

It reads the raw arguments of a problem and a tabular policy, and calls no code of varsim's.
"""

import itertools
import math
from fractions import Fraction

import numpy as np


class World:
    """A problem under a policy that acts. Without a horizon, time stays at 0."""

    def __init__(self, mdp, policy, behavior=None):
        (self.S, self.A), self.T, self.gamma = mdp.shape, mdp.horizon, Fraction(mdp.gamma)
        self.start = normalised(mdp.start)
        self.pi, mu = (softmax(p.logits, mdp.available) for p in (policy, behavior or policy))
        self.branches = []  # s, a, probability, ratio, reward, next state or None
        for (s, a), rows in itertools.groupby(
            zip(*(x.tolist() for x in mdp.outcomes), strict=True), lambda row: row[:2]
        ):
            rows = list(rows)
            for p, (*_, following, r, std, done) in zip(
                normalised([row[2] for row in rows]), rows, strict=True
            ):
                rewards = {Fraction(r) - Fraction(std), Fraction(r) + Fraction(std)}
                chance, ratio = mu[s][a] * p / len(rewards), self.pi[s][a] / (mu[s][a] or 1)
                self.branches += [
                    (s, a, chance, ratio, x, None if done else following) for x in rewards
                ]

    def later(self, table, t, s, end=0):
        """A table's entry one step after t."""
        return end if s is None or t + 1 == self.T else table[t + (self.T is not None)][s]

    def solve(self, factor, gain, end=0):
        """x[t][s] = E[gain(t, branch) + factor(branch) x[t + 1][s']], and ``end`` past the end."""
        table = [[0] * self.S for _ in range(self.T or 1)]
        for t in reversed(range(len(table))):
            row = [Fraction(0)] * self.S
            for b in self.branches:
                row[b[0]] += b[2] * (gain(t, b) + factor(b) * self.later(table, t, b[5], end))
            table[t] = row
        if self.T is not None:
            return table
        rows = [[Fraction(i == j) for j in range(self.S)] + [x] for i, x in enumerate(table[0])]
        for b in self.branches:
            if b[5] is not None:
                rows[b[0]][b[5]] -= b[2] * factor(b)
        for i in range(self.S):
            if rows[i][i] <= 0:
                raise OverflowError("the sum diverges")
            rows[i] = pivot = [x / rows[i][i] for x in rows[i]]
            for j in range(self.S):
                if j != i and (multiple := rows[j][i]):
                    rows[j] = [x - multiple * y for x, y in zip(rows[j], pivot, strict=True)]
        return [[row[-1] for row in rows]]

    def at_start(self, table):
        return sum(p * x for p, x in zip(self.start, table[0], strict=True))

    def values(self):
        """The target's."""
        return self.solve(lambda b: self.gamma * b[3], lambda t, b: b[3] * b[4])

    def moments(self, step):
        """Of the last entry of z_t = step(t, branch) @ z_{t+1}, which ends as (1, 0, ...)."""
        matrices = {(t, b): step(t, b) for t in range(self.T or 1) for b in self.branches}
        n, first, second = len(matrices[0, self.branches[0]]), {}, {}
        for i in range(n):
            first[i] = self.solve(
                lambda b, i=i: matrices[0, b][i][i],
                lambda t, b, i=i: sum(
                    matrices[t, b][i][k] * self.later(first[k], t, b[5], k == 0) for k in range(i)
                ),
                i == 0,
            )
        for i, j in itertools.combinations_with_replacement(range(n), 2):

            def gain(t, b, i=i, j=j):
                M, pairs = matrices[t, b], itertools.product(range(i + 1), range(j + 1))
                return sum(
                    M[i][k] * M[j][m] * self.later(second[k, m], t, b[5], k == m == 0)
                    for k, m in pairs
                    if (k, m) != (i, j) and M[i][k] and M[j][m]
                )

            def factor(b, i=i, j=j):
                return matrices[0, b][i][i] * matrices[0, b][j][j]

            second[i, j] = second[j, i] = self.solve(factor, gain, i == j == 0)
        mean = self.at_start(first[n - 1])
        return mean, self.at_start(second[n - 1, n - 1]) - mean**2

    def by_component(self, moments):
        """``[mean or variance, S, A]``, from ``moments(psi)`` for each component's score."""
        found = [
            moments(lambda b, s=s, a=a: (b[0] == s) * ((b[1] == a) - self.pi[s][a]))
            for s, a in np.ndindex(self.S, self.A)
        ]
        return np.array(found, float).T.reshape(2, self.S, self.A)

    def whole(self, baseline=0, weighted=True):
        """Of W (sum of psi)(R - baseline). z is W times 1, R, the scores and their product."""

        def moments(psi, shift):
            def step(t, b):
                r, g, s = b[4] - shift(t, b), self.gamma, psi(b)
                M = [[1, 0, 0, 0], [r, g, 0, 0], [s, 0, 1, 0], [r * s, g * s, r, g]]
                return [[x * (b[3] if weighted else 1) for x in row] for row in M]

            return self.moments(step)

        def shift(t, b):
            """These add up to the baseline over any episode."""
            return baseline * (1 - self.gamma * (b[5] is not None and t + 1 != self.T))

        return self.by_component(lambda psi: moments(psi, shift))

    def gae(self, lam, V=None):
        """Of the sum of gamma^t psi A, with each ratio on what follows it. z is 1, A, G."""

        def step(t, b, psi):
            delta = b[4] + (self.gamma * self.later(V, t, b[5]) - V[t][b[0]] if V else 0)
            A = [b[3] * delta, b[3] * self.gamma * lam, 0]
            return [[1, 0, 0], A, [psi(b) * A[0], psi(b) * A[1], b[3] * self.gamma]]

        return self.by_component(lambda psi: self.moments(lambda t, b: step(t, b, psi)))

    def weighted_return(self):
        return np.array(
            self.moments(lambda t, b: [[b[3], 0], [b[3] * b[4], b[3] * self.gamma]]), float
        )

    def centred_group(self, size, divide=lambda returns: 1):
        """Of the mean of psi (R - the group's mean) / divide(returns), on a bandit."""

        def moments(psi):
            mean = square = 0
            for group in itertools.product(self.branches, repeat=size):
                returns = [b[4] for b in group]
                g = (
                    sum(psi(b) * (b[4] - sum(returns) / size) for b in group)
                    / size
                    / divide(returns)
                )
                p = math.prod(b[2] for b in group)
                mean, square = mean + p * g, square + p * g * g
            return mean, square - mean**2

        return self.by_component(moments)


def normalised(weights):
    weights = [Fraction(x) for x in weights]
    return [x / (sum(weights) or 1) for x in weights]


def softmax(logits, available):
    return [
        normalised(np.exp(row - row.max()) * used)
        for row, used in zip(logits, available, strict=True)
    ]
