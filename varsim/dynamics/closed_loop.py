"""An LQG problem under a Gaussian policy: the sibling of ``Chain``.

Everything in a step is linear or quadratic in z = (1, s, eps, w), where eps is the policy's
standard normal noise and w that of the dynamics. A linear function is a row, and a quadratic one
is a symmetric matrix M, worth z'Mz. The first n + 1 coordinates, (1, s), are those known before
the step.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, frozen
from varsim.problems.lqg import LQG, Gaussian, square_root

_ROUNDING = 1e-13  # of the terms that a sum was made from
_VANISHED, _HARMLESS = 1e-290, 1e80  # a discount, and a state whose cube cannot make up for it
_MAX_CANCELLATION = 1e7  # leaves 9 of float64's 16 digits


def symmetric(M: Floats) -> Floats:
    return M / 2 + M.mT / 2


def product(f: Floats, g: Floats) -> Floats:
    """The quadratic that is the product of two linear functions."""
    return symmetric(f[..., :, None] * g[..., None, :])


def substitute(M: Floats, F: Floats) -> Floats:
    """A quadratic of F z, as one of z."""
    return F.mT @ M @ F


def widened(M: Floats, size: int) -> Floats:
    """A quadratic of the first coordinates, as one of ``size``."""
    wide = np.zeros((*M.shape[:-2], size, size))
    wide[..., : M.shape[-1], : M.shape[-1]] = M
    return wide


def average(M: Floats, known: int) -> Floats:
    """The mean of a quadratic over its standard normal coordinates from ``known`` on."""
    mean = M[..., :known, :known].copy()
    mean[..., 0, 0] += np.einsum("...ii", M[..., known:, known:])
    return mean


def covariance(M: Floats, N: Floats, known: int) -> Floats:
    """The covariance of two quadratics over those coordinates, which is again a quadratic."""
    result = 4 * symmetric(M[..., :known, known:] @ N[..., known:, :known])
    result[..., 0, 0] += 2 * np.einsum(
        "...ij,...ij", M[..., known:, known:], N[..., known:, known:]
    )
    return result


class Whitening(NamedTuple):
    """Coordinates in which the state is standard normal too: s_t = mean_t + L_t y_t.

    They need no inverse, so a covariance may be singular, and they keep their accuracy however
    far an unstable state grows.
    """

    frames: Floats  # [T, d, d]: z from the white (1, y, eps, w)
    rotations: Floats  # [T, d, d], orthogonal: the white z from (1, the next y, the rest)


class ClosedLoop:
    """The rows and matrices of a step, and the values and the gradient that follow from them."""

    def __init__(self, problem: LQG, policy: object, name: str = "policy") -> None:
        self.problem = problem
        self.policy = policy = checks.instance(name, policy, Gaussian).on(problem)
        (n, m), noise = problem.shape, square_root("noise", problem.noise)
        self.known, self.size = 1 + n, 1 + n + m + noise.shape[1]
        self.parameters, self.std = m * (n + 2), np.exp(policy.log_std)
        self.one, self.state, self.eps, w = np.split(np.eye(self.size), [1, 1 + n, 1 + n + m])
        spread = square_root("start_cov", problem.start_cov)
        self.start = np.zeros((1 + n, 1 + n))  # (1, s_0) from a white (1, y)
        self.start[:, 0], self.start[1:, 1 : 1 + spread.shape[1]] = [1, *problem.start], spread
        with np.errstate(over="ignore", invalid="ignore"):
            self.action = policy.gain @ self.state + policy.offset[:, None] * self.one
            self.action += self.std[:, None] * self.eps
            following = problem.A @ self.state + problem.B @ self.action + noise @ w
            self.step = np.vstack([self.one, following])  # (1, s') from z
            cost = substitute(problem.Q, self.state) + substitute(problem.R, self.action)
            self.reward = -symmetric(cost)

    @cached_property
    def inputs(self) -> tuple[Floats, Floats]:
        """Parameter j moves the action along ``directions[j]``, by the row ``amounts[j]``."""
        n, m = self.problem.shape
        directions = np.vstack([np.repeat(np.eye(m), n, 0), np.eye(m), np.eye(m)])
        noise = self.std[:, None] * self.eps
        return directions, np.vstack([*[self.state] * m, *[self.one] * m, noise])

    @cached_property
    def scores(self) -> Floats:
        """``[p, d, d]``: eps / std times s for the gain, times 1 for the offset, and eps² - 1."""
        directions, amounts = self.inputs
        scores = product(directions / self.std @ self.eps, amounts)
        scores[-len(self.std) :, 0, 0] -= 1
        return scores

    @cached_property
    def discounts(self) -> Floats:
        """``[T, 1, 1]``: gamma^t."""
        return self.problem.gamma ** np.arange(self.problem.horizon, dtype=float)[:, None, None]

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def whitening(self) -> Whitening:
        frames, rotations = np.tile(np.eye(self.size), (2, self.problem.horizon, 1, 1))
        factor, known = self.start, self.known
        for frame, rotation in zip(frames, rotations, strict=True):
            frame[:known, :known] = factor
            following = self.step @ frame
            rotation[1:, 1:], upper = np.linalg.qr(following[1:, 1:].T, "complete")
            following[1:, 1:] = upper.T
            factor = following[:, :known]
        return Whitening(frames, rotations)

    def backup(self, later: Floats) -> Floats:
        """r + gamma V(s'), for a quadratic V of (1, s)."""
        return symmetric(self.reward + self.problem.gamma * substitute(later, self.step))

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def V(self) -> Floats:
        """``[T + 1, n + 1, n + 1]``: the values, as quadratics of (1, s)."""
        V = np.zeros((self.problem.horizon + 1, self.known, self.known))
        for t in reversed(range(self.problem.horizon)):
            V[t] = average(self.backup(V[t + 1]), self.known)
        self.require_finite(V, "the values pass")
        return frozen(V)

    @np.errstate(over="ignore", invalid="ignore")
    def objective(self) -> float:
        self.require_accurate_values()
        return float(np.trace(substitute(self.V[0], self.start)))

    @np.errstate(over="ignore", invalid="ignore")
    def action_values(self) -> Floats:
        """``[T, 1 + n + m, 1 + n + m]``: Q, as quadratics of (1, s, a)."""
        plain = ClosedLoop(self.problem, Gaussian(0))  # whose eps is the action itself
        return frozen(average(plain.backup(self.V[1:]), self.known + len(self.std)))

    @np.errstate(over="ignore", invalid="ignore")
    def gradient(self) -> Floats:
        """The sum of gamma^t E[dQ_t/da * da/dtheta], with 0 where that is only rounding."""
        self.require_accurate_values()
        (directions, amounts), frames = self.inputs, self.whitening.frames
        slopes = 2 * self.eps / self.std[:, None] @ (self.discounts * self.backup(self.V[1:]))

        def expected(f: Floats, g: Floats, frames: Floats) -> Floats:
            return np.vecdot(directions @ ((f @ frames) @ frames.mT).sum(0), g)

        gradient = expected(slopes, amounts, frames)
        self.require_finite(gradient, "the gradient passes")
        terms = expected(np.abs(slopes), amounts, np.abs(frames))
        return np.where(np.abs(gradient) < _ROUNDING * terms, 0.0, gradient)

    @np.errstate(over="ignore", invalid="ignore")
    def require_accurate_values(self) -> None:
        vanished = self.discounts.ravel() < _VANISHED
        if not (np.abs(self.whitening.frames[vanished]) < _HARMLESS).all():
            raise ValueError(
                f"the state passes {_HARMLESS:.0e} while gamma^t falls below the range of float64; "
                f"{self.why_too_large()}"
            )
        self.require_accurate(self.discounts * self.backup(self.V[1:]), "the values")

    def require_accurate(self, M: Floats, name: str) -> None:
        """Refuse quadratics ``[T or 1, d, d]`` that are small differences of large terms."""
        frames = self.whitening.frames
        size = np.abs(substitute(M, frames)).max()
        terms = substitute(np.abs(M), np.abs(frames)).max()
        self.require_finite(terms, f"{name} pass")
        if terms > _MAX_CANCELLATION * size > 0:
            raise ValueError(
                f"{name} are differences of terms {terms / size:.0e} times their size, which "
                "float64 cannot resolve; choose coordinates in which the state stays near 0"
            )

    def require_finite(self, x: Floats, subject: str) -> None:
        if not np.isfinite(x).all():
            raise ValueError(f"{subject} the range of float64; {self.why_too_large()}")

    def why_too_large(self) -> str:
        dynamics = self.step[1:, 1 : self.known]
        if np.isfinite(dynamics).all() and (rate := np.abs(np.linalg.eigvals(dynamics)).max()) > 1:
            return (
                f"the loop is unstable, as A + B @ gain has an eigenvalue of size {rate:.4g}, "
                f"and the horizon is {self.problem.horizon:,}"
            )
        return "scale the problem down"
