"""Importance weights between two Gaussian policies on an LQG problem.

For one action with gap D between the means, and v = k sigma_b² - (k - 1) sigma_t²,

    rho^k * behaviour = exp(k (k - 1) D² / 2v) * sigma_b^k sigma_t^(1 - k) / sqrt(v) * tilted

where `tilted` is again a Gaussian policy. D is linear in the state, so E[W^k] is the mean of the
exponential of a sum of quadratics, and its log given the state follows a Riccati recursion. It is
infinite as soon as v, or the precision of a Gaussian integral on the way, is not positive.
"""

import math
from typing import NamedTuple

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, Ints
from varsim.common.errors import Diverges
from varsim.dynamics.closed_loop import ClosedLoop, product, substitute, symmetric, widened
from varsim.importance.ratios import LogWeightSampler
from varsim.kernels.random import seeded
from varsim.lqg.episodes import LQGEpisodes
from varsim.lqg.score_function import ScoreForm
from varsim.problems.lqg import LQG, Gaussian

MAX_PARTICLES = 10**7
_AT_ONCE = 2**18  # numbers in the particles that move together
_SINGULAR = 1e-12  # a precision, relative to 1, that is 0 but for rounding


class _Tilted(NamedTuple):
    loop: ClosedLoop
    factor: Floats  # the log of a step's factor, as a quadratic of (1, s)

    def backup(self, later: Floats) -> Floats:
        """log E[rho^k exp(later(s')) | s]."""
        M = substitute(later, self.loop.step)
        self.loop.require_finite(M, "the log of a moment of W passes")
        return self.factor + _integrate(M, self.loop.known)[0]

    def sweep(self) -> Floats:
        """``[T + 1]`` quadratics: log E[the product of rho^k from step t on | s_t]."""
        P = np.zeros((self.loop.problem.horizon + 1, *self.factor.shape))
        for t in reversed(range(len(P) - 1)):
            P[t] = self.backup(P[t + 1])
        return P


class GaussianRatios:
    def __init__(self, problem: LQG, target: object, behavior: object) -> None:
        self._loop = loop = ClosedLoop(problem, behavior, "behavior")
        new, old = ClosedLoop(problem, target, "target").policy, loop.policy
        self._widening = new.log_std - old.log_std
        with np.errstate(over="ignore", invalid="ignore"):
            self._gap = np.column_stack([new.offset - old.offset, new.gain - old.gain])  # of (1, s)
            # The target's own noise for the same action is eps + shift.
            shift = np.expm1(-self._widening)[:, None] * loop.eps
            shift[:, : loop.known] -= self._gap / np.exp(new.log_std)[:, None]
            self._log_ratio = -product(shift, loop.eps + shift / 2).sum(0)
        self._log_ratio[0, 0] -= self._widening.sum()
        loop.require_finite(self._log_ratio, "the log of a ratio passes")

    @np.errstate(over="ignore", invalid="ignore")
    def log_moment(self, power: int) -> float:
        if power == 1:  # one Gaussian covers another
            return 0.0
        try:
            tilted = self._tilted(power)
            result = _log_mean(tilted.sweep()[0], tilted.loop.start)
        except Diverges:
            return math.inf
        tilted.loop.require_finite(np.array(result), "the log of a moment of W passes")
        if self._gap[:, 1:].any():
            tilted.loop.require_accurate(widened(tilted.factor, tilted.loop.size), "the log ratios")
        return result

    def kurtosis_near_one(self) -> float:
        return 15.0  # W - 1 is then a quadratic of normals, and none has more

    def sampler(self, n: int, seed: int) -> LogWeightSampler:
        loop = self._loop
        logs = np.broadcast_to(self._log_ratio, (loop.problem.horizon, loop.size, loop.size))
        episodes = LQGEpisodes(ScoreForm(loop, logs, 0.0, whole=np.zeros(loop.parameters)))

        def draw(key: int, count: int) -> Floats:
            stream, block = (seeded(seed, key), episodes.workspace()), episodes.block
            counts = (min(block, count - done) for done in range(0, count, block))
            drawn = np.concatenate([episodes.returns(each, *stream).copy() for each in counts])
            loop.require_finite(drawn, "the log weights pass")
            return drawn

        return LogWeightSampler(episodes.cost, draw)

    @np.errstate(over="ignore", invalid="ignore")
    def particles(self, power: int, sizes: Ints, rng: np.random.Generator) -> Floats:
        checks.count("n, in particles,", int(sizes.sum()), high=MAX_PARTICLES)
        size = int(sizes.min())
        each = max(_AT_ONCE // (size * self._loop.size), 1)
        runs = (min(each, len(sizes) - done) for done in range(0, len(sizes), each))
        return np.concatenate([self._particles(power, count, size, rng) for count in runs])

    def _particles(self, power: int, runs: int, size: int, rng: np.random.Generator) -> Floats:
        loop, estimates = self._loop, np.zeros(runs)
        z = np.ones((loop.size, runs * size))
        rng.standard_normal(out=z[1 : loop.known])
        z[: loop.known] = loop.start @ z[: loop.known]
        for _ in range(loop.problem.horizon):
            rng.standard_normal(out=z[loop.known :])
            logs = power * np.einsum("ik,ik->k", z, self._log_ratio @ z).reshape(runs, size)
            loop.require_finite(logs, "the log weights pass")
            top = logs.max(1, keepdims=True)
            running = np.exp(logs - top).cumsum(1)
            estimates += top[:, 0] + np.log(running[:, -1] / size)
            # Systematic resampling: evenly spaced points on the running sum of the weights.
            met = (running / running[:, -1:] * size + rng.random((runs, 1))).astype(int)
            copies = np.diff(np.minimum(met, size), prepend=0).ravel()
            z[: loop.known] = np.repeat(loop.step @ z, copies, 1)
        return estimates

    @np.errstate(over="ignore", invalid="ignore")
    def particle_spread(self) -> tuple[float, float]:
        """Sum the relative variance of rho² exp(P(s')) over the steps, among the particles."""
        factor, known, spread = self._loop.start, self._loop.known, 0.0
        try:
            second, fourth = self._tilted(2), self._tilted(4)
            P, frame = second.sweep(), np.eye(self._loop.size)
            for t in range(len(P) - 1):
                square = _log_mean(fourth.backup(2 * P[t + 1]), factor)
                spread += np.expm1(square - 2 * _log_mean(P[t], factor))
                frame[:known, :known] = factor @ _integrate(substitute(second.factor, factor), 1)[1]
                following = second.loop.step @ frame
                factor = following[:, :known].copy()
                factor[1:, 1:] = np.linalg.qr(following[1:, 1:].T).R.T
        except Diverges:
            return math.inf, math.inf
        return float(spread), 3.0  # no event here is rare

    def _tilted(self, k: int) -> _Tilted:
        old, change = self._loop.policy, (1 - k) * np.expm1(2 * self._widening)
        if (change < _SINGULAR - 1).any():
            raise Diverges
        v, log_v = 1 + change[:, None], np.log1p(change)  # in units of the behaviour's variance
        gap = self._gap / self._loop.std[:, None]
        factor = k * (k - 1) / 2 * symmetric(gap.T @ (gap / v))
        factor[0, 0] += np.sum((1 - k) * self._widening - log_v / 2)
        moved = k * self._gap / v
        log_std = old.log_std + self._widening - log_v / 2
        policy = Gaussian(old.gain + moved[:, 1:], old.offset + moved[:, 0], log_std)
        return _Tilted(ClosedLoop(self._loop.problem, policy), factor)


def _integrate(M: Floats, known: int) -> tuple[Floats, Floats]:
    """log E[exp(z'Mz)] over the standard normal coordinates from ``known`` on, as a quadratic;
    and the matrix that turns a standard normal z into one weighted by exp(z'Mz).
    """
    changes, axes = np.linalg.eigh(-2 * M[known:, known:])  # to the precision, from 1
    if changes[0] < _SINGULAR - 1:
        raise Diverges
    root = axes / np.sqrt(1 + changes)
    pull = 2 * root.T @ M[known:, :known]
    result = M[:known, :known] + pull.T @ pull / 2
    result[0, 0] -= np.log1p(changes).sum() / 2
    weighted = np.eye(len(M))
    weighted[known:] = np.hstack([root @ pull, root])
    return result, weighted


def _log_mean(P: Floats, factor: Floats) -> float:
    """log E[exp(P(s))], where (1, s) is ``factor`` times a white (1, y)."""
    return float(_integrate(substitute(P, factor), 1)[0][0, 0])
