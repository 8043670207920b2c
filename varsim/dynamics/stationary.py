"""Sums over all time, for chains without a horizon: sparse linear systems."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from varsim.common.arrays import Floats, Ints
from varsim.common.errors import Diverges

Matrix = Any  # a scipy.sparse array


class System:
    """x[s] = own[s] + the sum of move[k] @ x[source[k]] over the branches with target s.

    ``move`` is ``[K, J, J]`` and lower triangular, and ``x`` is ``[states, J]``. Its J columns are
    solved for one after another: together, rounding in the large would swamp the small.

    A loop around which the sum diverges raises ``Diverges``, unless ``damping`` (below 1) is given
    to shrink it to.
    """

    def __init__(
        self, states: int, source: Ints, target: Ints, move: Floats, damping: float | None = None
    ) -> None:
        self._steps: dict[tuple[int, int], Matrix] = {
            (i, j): sparse.csr_array((move[:, i, j], (target, source)), (states, states))
            for i in range(move.shape[1])
            for j in range(i + 1)
        }
        self._factors = [
            _factorise(_tamed(self._steps[j, j], damping)) for j in range(move.shape[1])
        ]

    def solve(self, own: Floats, *, transpose: bool) -> Floats:
        """x for ``own[states, J, ...]``. The transposed system runs the other way in time."""
        x, order = own.copy(), list(range(own.shape[1]))[:: -1 if transpose else 1]
        for done, i in enumerate(order):
            for j in order[:done]:
                x[:, i] += (self._steps[j, i].T if transpose else self._steps[i, j]) @ x[:, j]
            x[:, i] = self._factors[i].solve(x[:, i], "T" if transpose else "N")
        return x


def _tamed(steps: Matrix, damping: float | None) -> Matrix:
    """``steps``, damped within the loops whose spectral radius is 1 or more."""
    if (growth := abs(steps).sum(1).max()) <= 1 + 1e-12:  # it all drains away as episodes end
        return steps
    edges = steps.tocoo()
    edges.eliminate_zeros()
    _, loop = csgraph.connected_components(edges, connection="strong")
    inside = loop[edges.row] == loop[edges.col]
    # In a loop, (I - M) x = 1 has a positive solution only if M's spectral radius is below 1.
    # The nudge counts a radius of exactly 1 as diverging, and keeps the matrix invertible.
    nudged = sparse.coo_array((abs(edges.data) * inside * (1 + 1e-13), edges.coords), edges.shape)
    runaway = (
        inside & np.isin(loop, loop[~(_factorise(nudged).solve(np.ones(len(loop))) > 0)])[edges.row]
    )
    if runaway.any() and damping is None:
        raise Diverges("horizon is None, and a sum over the steps of an episode diverges")
    edges.data = np.where(runaway, edges.data * (damping or 1) / growth, edges.data)
    return edges


def _factorise(steps: Matrix) -> Any:
    try:
        return linalg.splu(sparse.csc_array(sparse.eye_array(steps.shape[0]) - steps))
    except RuntimeError:
        raise ValueError(
            "horizon is None, but episodes end too rarely for float64 to tell; give a horizon"
        ) from None
