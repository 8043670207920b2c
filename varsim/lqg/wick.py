"""Moments of products of quadratics in a standard normal z, by Wick's rule.

A product of two quadratics has degree 4. Written in Hermite polynomials, its terms of different
degrees are uncorrelated, so its variance is a sum over the degrees, with no mean to subtract.
The arguments are matrices over (1, z), as in `closed_loop`, with leading axes that broadcast.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from varsim.common.arrays import Floats


class Hermite(NamedTuple):
    """mean + linear'z + (z' square z - its mean), with any leading axes."""

    mean: Floats  # [..., 1]
    linear: Floats  # [..., d]
    square: Floats  # [..., d, d], symmetric

    @classmethod
    def of(cls, M: Floats) -> Self:
        """From the matrix of a quadratic of (1, z)."""
        mean = np.einsum("...ii", M)[..., None]
        return cls(mean, 2 * M[..., 0, 1:], np.ascontiguousarray(M[..., 1:, 1:]))

    def covariance(self, other: "Hermite") -> Floats:
        return np.vecdot(self.linear, other.linear) + 2 * _inner(self.square, other.square)


def mean_of_product(F: Floats, G: Floats) -> Floats:
    f, g = map(Hermite.of, (F, G))
    return np.vecdot(f.mean, g.mean) + f.covariance(g)


def mean_of_three(F: Floats, G: Floats, H: Floats) -> Floats:
    low, h = _low_terms(Hermite.of(F), Hermite.of(G)), Hermite.of(H)
    return np.vecdot(low.mean, h.mean) + low.covariance(h)


def variance_of_sum(pairs: Sequence[tuple[Floats, Floats]], rest: Floats) -> Floats:
    """Var(rest + the sum of F G over the ``pairs``)."""
    products = [(Hermite.of(F), Hermite.of(G)) for F, G in pairs]
    _, linear, square = Hermite.of(rest)
    for low in (_low_terms(f, g) for f, g in products):
        linear, square = linear + low.linear, square + low.square
    variance = np.vecdot(linear, linear) + _inner(square, square + square.mT)
    for i, fg in enumerate(products):
        variance += _high_covariance(*fg, *fg)
        variance += 2 * sum(_high_covariance(*fg, *other) for other in products[:i])
    return variance


def _low_terms(f: Hermite, g: Hermite) -> Hermite:
    """The terms of f g of degree 0, 1 and 2. The caller takes the square's symmetric part."""
    (c, a, A), (d, b, B) = f, g
    square = A @ (4 * B)
    square += a[..., :, None] * b[..., None, :]
    square += c[..., None] * B
    square += d[..., None] * A
    linear = c * b + d * a + 2 * (_times(A, b) + _times(B, a))
    return Hermite(c * d + f.covariance(g)[..., None], linear, square)


def _high_covariance(f: Hermite, g: Hermite, h: Hermite, k: Hermite) -> Floats:
    """The covariance of the terms of degree 3 and 4 in f g and in h k."""
    total = 16 * _inner(f.square @ h.square, k.square @ g.square)
    for (u, v), (x, y) in product([(f, g), (g, f)], [(h, k), (k, h)]):
        shared = np.vecdot(u.linear, x.linear) + _inner(u.square, x.square)
        total += 2 * shared * _inner(v.square, y.square)
        total += 4 * np.vecdot(_times(y.square, u.linear), _times(v.square, x.linear))
    return total


def _inner(A: Floats, B: Floats) -> Floats:
    return np.vecdot(A.reshape(*A.shape[:-2], -1), B.reshape(*B.shape[:-2], -1))


def _times(A: Floats, b: Floats) -> Floats:
    return (A @ b[..., None])[..., 0]
