"""Sums over all time, for chains without a horizon: the linear system x = b + P x.

Forming I - P would round away an end that is rare. So P's diagonal is never used. Each row carries
its leak, 1 minus its sum, and a pivot is the leak plus the rest of the row. Elimination then only
adds, multiplies and divides positive numbers (Grassmann, Taksar and Heyman, 1985), and every
result is accurate however long episodes last.
"""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse import linalg as sparse_linalg

from varsim.common.arrays import Floats, Ints
from varsim.common.errors import Diverges, Intractable
from varsim.common.tasks import interruptible

MAX_DENSE = 4000  # states left for dense elimination
MAX_FILL = 3 * 10**7  # entries of a sparse matrix
MAX_ITERATED = 3 * 10**9  # entries times iterations
MAX_LENGTH = 10**9, 10**6  # mean moves in an episode among more states, factored or iterated on
_FEW = 100  # states, which dense elimination is quicker for
_PANEL = 64  # pivots between two matrix products
_TINY = 1e-250  # a pivot beside which what has underflowed may matter

Matrix = Any  # a scipy.sparse array


class System:
    """x = b + P x, where ``moves`` is P off its diagonal.

    ``leaks[state]`` is (loss, growth), neither negative, and a row of P sums to 1 - loss + growth.
    A loop around which the sum diverges raises ``Diverges``, unless ``damping`` is given. Then the
    loop is made to leak by that much, and only the infinite entries of x depend on it.
    """

    def __init__(self, moves: Matrix, leaks: Floats, damping: float | None = None) -> None:
        self._damping, self._smallest, self._diverges = damping, np.inf, False
        self._rounds: list[_Round] = []
        self._core = self._eliminate(moves, leaks)
        # The dense order cannot underflow, but the sparse one can.
        underflowed = self._rounds and self._smallest < _TINY and not leaks[:, 1].any()
        if underflowed and len(_by_distance(moves, leaks)) == len(leaks):
            if len(leaks) > MAX_DENSE:
                raise Intractable(
                    "horizon is None, and episodes end too rarely for float64 on over "
                    f"{MAX_DENSE:,} states; give a horizon"
                )
            self._diverges, self._rounds, self._core = False, [], self._dense(moves, leaks)
        if self._diverges and damping is None:
            raise Diverges("horizon is None, and a sum over the steps of an episode diverges")

    def solve(self, b: Floats, *, transpose: bool = False) -> Floats:
        """x for ``b[state, column]``. The transposed system runs forward in time."""
        saved = []
        for gone, kept, pivots, into, out_of in self._rounds:
            saved.append(b[gone] if transpose else b[gone] / pivots)
            b = b[kept] + (out_of.T if transpose else into) @ saved[-1]
        x = self._core.solve(b, transpose)
        for (gone, kept, pivots, into, out_of), own in zip(
            self._rounds[::-1], saved[::-1], strict=True
        ):
            whole = np.empty((len(gone) + len(kept), x.shape[1]))
            whole[kept] = x
            whole[gone] = (own + into.T @ x) / pivots if transpose else own + out_of @ x
            x = whole
        return x

    def _eliminate(self, moves: Matrix, leaks: Floats) -> "_Dense | _Large":
        """Remove states with few neighbours, many at a time, while that is cheap; then the rest."""
        while len(leaks) > _FEW and len(gone := _cheap_states(moves)):
            kept = np.setdiff1d(np.arange(len(leaks)), gone, assume_unique=True)
            out_of, rest, own = moves[gone][:, kept], moves[kept], leaks[gone]
            pivots = self._pivots(out_of.sum(1), own)[:, None]
            out_of.data /= np.repeat(pivots, np.diff(out_of.indptr))
            into = rest[:, gone]
            self._rounds.append(_Round(gone, kept, pivots, into, out_of))
            moves, leaks = rest[:, kept] + into @ out_of, leaks[kept] + into @ (own / pivots)
            moves.data[moves.indices == np.repeat(np.arange(len(kept)), np.diff(moves.indptr))] = 0
            moves.eliminate_zeros()
        return self._dense(moves, leaks) if len(leaks) <= MAX_DENSE else _Large(moves, leaks)

    def _dense(self, moves: Matrix, leaks: Floats) -> "_Dense":
        # The states farthest from an end go first, so each pivot holds a whole step towards one.
        n, near = len(leaks), _by_distance(moves, leaks)
        order = np.append(np.setdiff1d(np.arange(n), near, assume_unique=True), near[::-1])
        P = np.hstack([moves.toarray()[np.ix_(order, order)], leaks[order]])
        for first in range(0, n, _PANEL):
            last = min(first + _PANEL, n)
            for i in range(first, last):
                P[i, i + 1 :] += P[i, first:i] @ P[first:i, i + 1 :]
                P[i + 1 :, i] += P[i + 1 :, first:i] @ P[first:i, i]
                pivot = self._pivots(P[i, i + 1 : n].sum(keepdims=True), P[i : i + 1, n:])[0]
                P[i, i + 1 :] /= pivot
                P[i, i] = -pivot
            P[last:, last:] += P[last:, first:last] @ P[first:last, last:]
        return _Dense(order, -P[:, :n])

    def _pivots(self, onward: Floats, leaks: Floats) -> Floats:
        """1 - P[i, i], from the rest of each row. It is positive unless a sum diverges."""
        pivots = onward + leaks[:, 0] - leaks[:, 1]
        self._smallest = min(self._smallest, pivots.min())
        if (failed := ~(pivots > 1e-13 * leaks[:, 1])).any():
            self._diverges, leaks[failed] = True, (self._damping or 1.0, 0.0)
            pivots[failed] = onward[failed] + leaks[failed, 0]
        return pivots


class _Round(NamedTuple):
    """States eliminated together, no two of which are neighbours."""

    gone: Ints
    kept: Ints
    pivots: Floats  # [gone, 1]
    into: Matrix  # [kept, gone]
    out_of: Matrix  # [gone, kept], over the pivots


class _Dense(NamedTuple):
    order: Ints
    factors: Floats  # I - P = L U, where U has ones on its diagonal

    def solve(self, b: Floats, transpose: bool) -> Floats:
        y, x = b[self.order], np.empty(b.shape)
        for lower in (False, True) if transpose else (True, False):
            y = linalg.solve_triangular(
                self.factors, y, "T" if transpose else "N", lower, not lower, check_finite=False
            )
        x[self.order] = y
        return x


class _Large:
    """For states too many to eliminate densely. These methods subtract, so episodes must be short.

    A chain laid out like a map has sparse factors. Any other tends to mix fast, and is iterated on.
    """

    def __init__(self, moves: Matrix, leaks: Floats) -> None:
        self._moves, self._pivots = moves, moves.sum(1) + leaks[:, 0] - leaks[:, 1]
        if not leaks[:, 0].any() or (self._pivots <= 0).any():
            raise self._refusal()
        self._factors: Any = None
        if _narrow(moves):
            matrix = sparse.csc_array(sparse.diags_array(self._pivots) - moves)
            with suppress(RuntimeError, MemoryError):  # singular, or not so sparse after all
                self._factors = interruptible(partial(sparse_linalg.splu, matrix))
        lengths = self.solve(self._pivots[:, None], False)
        if not 0 < lengths.min() <= lengths.max() < MAX_LENGTH[self._factors is None]:
            raise self._refusal()

    def solve(self, b: Floats, transpose: bool) -> Floats:
        if self._factors is not None:
            return np.asarray(self._factors.solve(b, "T" if transpose else "N"))
        P = sparse.diags_array(1 / self._pivots) @ (self._moves.T if transpose else self._moves)
        return np.column_stack([self._iterate(P, column / self._pivots) for column in b.T])

    def _iterate(self, P: Matrix, b: Floats) -> Floats:
        """A Krylov method comes near. Plain steps then make every entry right, small ones too."""
        if not 0 < (size := abs(b).max()) < np.inf:
            return b
        b, steps, magnitudes = b / size, MAX_ITERATED // max(P.nnz, len(b)), abs(P)
        operator = sparse.eye_array(len(b)) - P
        x, failed = sparse_linalg.gmres(
            operator, b, rtol=1e-10, restart=40, maxiter=steps // 800 + 1
        )
        for _ in range(steps // 2):
            residual = b + P @ x - x
            if (abs(residual) <= 1e-14 * (abs(b) + magnitudes @ abs(x))).all():
                return np.asarray(x * size)
            if not failed:  # once more, for the last digits
                residual, _ = sparse_linalg.gmres(
                    operator, residual, rtol=1e-6, restart=40, maxiter=5
                )
            x, failed = x + residual, True
        raise self._refusal()

    def _refusal(self) -> Intractable:
        return Intractable(
            f"horizon is None, and episodes last too long among over {MAX_DENSE:,} states that all "
            "lead to one another; give a horizon, or a smaller gamma"
        )


def _cheap_states(moves: Matrix) -> Ints:
    """States that add fewer entries than any neighbour would; none if that is hardly progress."""
    n, edges = moves.shape[0], moves.tocoo()
    fill = np.diff(moves.indptr) * np.bincount(edges.col, minlength=n)
    cost = fill + np.random.default_rng(0).random(n)
    chosen = fill <= 4 * np.quantile(fill, 0.1) + 4
    chosen[np.where(cost[edges.row] > cost[edges.col], edges.row, edges.col)] = False
    chosen[np.argmax(cost)] = False  # one state stays
    # Dense elimination costs about n³, a round about its entries.
    worthwhile = chosen.sum() * min(n, MAX_DENSE) ** 2 > 3000 * moves.nnz
    removed = chosen[edges.row].sum() + chosen[edges.col].sum()
    allowed = MAX_FILL - moves.nnz if n < 2 * MAX_DENSE else 1.5 * removed
    return np.flatnonzero(chosen & (worthwhile and fill[chosen].sum() <= allowed))


def _narrow(moves: Matrix) -> bool:
    """Whether the states can be ordered so that neighbours are within a few times sqrt(n)."""
    n, edges = moves.shape[0], moves.tocoo()
    place = np.argsort(csgraph.reverse_cuthill_mckee(sparse.csr_array(moves)))
    return bool(np.sum((1.0 * place[edges.row] - place[edges.col]) ** 2) <= 20 * n * moves.nnz)


def _by_distance(moves: Matrix, leaks: Floats) -> Ints:
    """The states that lead to a loss, the nearest first."""
    n, edges, ends = len(leaks), moves.tocoo(), np.flatnonzero(leaks[:, 0])
    back = np.append(edges.col, np.full(len(ends), n)), np.append(edges.row, ends)
    graph = sparse.csr_array((np.ones(len(back[0])), back), shape=(n + 1, n + 1))
    return np.asarray(csgraph.breadth_first_order(graph, n, return_predecessors=False)[1:])
