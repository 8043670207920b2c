"""Sums over all time, for chains without a horizon: sparse linear systems."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from varsim.common.arrays import Bools, Floats

if TYPE_CHECKING:
    from varsim.dynamics.chain import Chain


class System:
    """x[s] = own[s] + sum over the branches k of s of move[k] @ x[successor], for J-vectors x."""

    def __init__(self, chain: "Chain", move: Floats) -> None:
        """``move`` is ``[K, J, J]``."""
        try:
            self._factors = linalg.splu(_identity_minus(chain, move))
        except RuntimeError:
            raise ValueError(
                "horizon is None, but episodes end too rarely for float64 to tell; give a horizon"
            ) from None

    def solve(self, own: Floats, *, transpose: bool = False) -> Floats:
        """Solve for ``own[S, J, ...]``; the transposed system runs forward in time."""
        flat = own.reshape(own.shape[0] * own.shape[1], -1)
        return self._factors.solve(flat, "T" if transpose else "N").reshape(own.shape)


def diverging(chain: "Chain", factor: Floats) -> Bools:
    """``[S]``: the states in loops around which the products of ``factor[K]`` sum to infinity."""
    S = chain.shape[0]
    live = (factor > 0) & (chain.successor < S)
    graph = sparse.csr_array((factor[live], (chain.state[live], chain.successor[live])), (S, S))
    _, loop = csgraph.connected_components(graph, connection="strong")
    inside = live & (loop[chain.state] == loop[np.minimum(chain.successor, S - 1)])
    # Within a loop, (I - M) x = 1 has a positive solution only if M's spectral radius is below 1.
    # The nudge counts a radius of exactly 1 as diverging, and keeps the matrix invertible.
    move = np.where(inside, factor * (1 + 1e-13), 0)
    x = System(chain, move[:, None, None]).solve(np.ones((S, 1)))[:, 0]
    return np.isin(loop, loop[~(x > 0)])


def _identity_minus(chain: "Chain", move: Floats) -> sparse.csc_array:
    S, J = chain.shape[0], move.shape[1]
    k, i, j = np.nonzero(move * (chain.successor < S)[:, None, None])
    places = chain.state[k] * J + i, chain.successor[k] * J + j
    steps = sparse.csc_array((move[k, i, j], places), (S * J, S * J))
    return sparse.eye_array(S * J, format="csc") - steps
