"""Sums over all time, for chains without a horizon: sparse linear systems."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from varsim.common.arrays import Bools, Floats, Ints
from varsim.common.errors import Diverges


class System:
    """x[s] = own[s] + the sum of move[k] @ x[source[k]] over the branches with target s.

    ``move`` is ``[K, J, J]`` and triangular, and ``x`` is ``[states, J]``. A loop around which the
    sum diverges raises ``Diverges``, unless ``damping`` (below 1) is given to shrink it to.
    """

    def __init__(
        self, states: int, source: Ints, target: Ints, move: Floats, damping: float | None = None
    ) -> None:
        J = move.shape[1]
        k, i, j = np.nonzero(move)
        rows, columns, entries = target[k] * J + i, source[k] * J + j, move[k, i, j]
        self._size, diagonal = states * J, np.abs(entries) * (i == j)
        growth = np.bincount(rows, diagonal, 1).max()  # up to 1, it all drains away as episodes end
        if growth > 1 + 1e-12 and (runaway := self._runaway(rows, columns, diagonal)).any():
            if damping is None:
                raise Diverges("horizon is None, and a sum over the steps of an episode diverges")
            entries[runaway] *= damping / growth
        self._factors = self._factorise(rows, columns, entries)

    def solve(self, own: Floats, *, transpose: bool) -> Floats:
        """x for ``own[states, J, ...]``. The transposed system runs the other way in time."""
        flat = own.reshape(self._size, -1)
        return self._factors.solve(flat, "T" if transpose else "N").reshape(own.shape)

    def _runaway(self, rows: Ints, columns: Ints, entries: Floats) -> Bools:
        """Which entries lie in loops whose spectral radius is 1 or more."""
        live = entries > 0
        graph = sparse.csr_array((entries[live], (rows[live], columns[live])), (self._size,) * 2)
        _, loop = csgraph.connected_components(graph, connection="strong")
        inside = live & (loop[rows] == loop[columns])
        # In a loop, (I - M) x = 1 has a positive solution only if M's spectral radius is below 1.
        # The nudge counts a radius of exactly 1 as diverging, and keeps the matrix invertible.
        nudged = self._factorise(rows[inside], columns[inside], entries[inside] * (1 + 1e-13))
        return inside & np.isin(loop[rows], loop[~(nudged.solve(np.ones(self._size)) > 0)])

    def _factorise(self, rows: Ints, columns: Ints, entries: Floats) -> "linalg.SuperLU":
        steps = sparse.csc_array((entries, (rows, columns)), (self._size,) * 2)
        try:
            return linalg.splu(sparse.eye_array(self._size, format="csc") - steps)
        except RuntimeError:
            raise ValueError(
                "horizon is None, but episodes end too rarely for float64 to tell; give a horizon"
            ) from None
