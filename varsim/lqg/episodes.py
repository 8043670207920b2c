"""Single estimates from real episodes: the tables for the kernels, and the calls to them."""

from typing import Any

import numpy as np

from varsim.common.arrays import Floats, aligned
from varsim.dynamics.closed_loop import ClosedLoop
from varsim.kernels.lqg import LANES, LQGTables, LQGWorkspace, Sparse, pathwise, score_function
from varsim.kernels.random import SPARE, Generators
from varsim.lqg.forms import LQGForm, PathwiseForm

_Precision = type[np.floating[Any]]
_BLOCK_WORK, _BLOCK_NUMBERS = 2**22, 2**16  # a call is brief, and what it writes stays in cache


class LQGEpisodes:
    """Draws a form's estimates in one precision. It pickles."""

    def __init__(self, form: LQGForm, precision: _Precision = np.float64) -> None:
        loop, (directions, amounts) = form.loop, form.loop.inputs
        self._tables = _tables(loop, precision)
        self._factors = (amounts.sum(1) / (directions @ loop.std))[:, None]
        self._pathwise, self._whole = isinstance(form, PathwiseForm), None
        if isinstance(form, PathwiseForm):
            rows, gamma = loop.known + len(loop.std), loop.problem.gamma
            slope = _sparse(2 * loop.reward[:rows], precision)
            adjoint = _sparse(gamma * loop.step.T[:rows], precision)
            self._rule: tuple[Any, ...] = slope, adjoint, precision(gamma)
        else:
            self._whole, errors = form.whole, _sparse(_folded(form.errors), precision)
            self._rule = errors, precision(form.decay), form.whole is not None
        # In the unit of the tabular samplers, about 2 ns; a normal takes as long as 8 products.
        products = len(self._tables.step.columns) + len(self._rule[0].columns) + 3 * len(amounts)
        self.cost = loop.problem.horizon * (products + 8 * (loop.size - loop.known) + 20) / 80
        most = min(_BLOCK_WORK / self.cost, _BLOCK_NUMBERS / len(amounts))
        self.block = LANES * max(int(most / LANES), 1)  # the most episodes to ask for at once

    def workspace(self) -> LQGWorkspace:
        tables = self._tables

        def rows(count: int) -> Any:
            return aligned(count * LANES, tables.shift.dtype).reshape(count, LANES)

        frames = rows(tables.size * (tables.horizon + 1 if self._pathwise else 2))
        frames[:: tables.size] = 1
        noise = aligned(tables.size * LANES + SPARE, np.float32)
        return LQGWorkspace(frames, noise, rows(2 * len(tables.left) + 1), rows(2 * tables.size))

    def estimates(self, count: int, generators: Generators, work: LQGWorkspace) -> Floats:
        """``[p, count]``."""
        out = self._run(count, generators, work)
        if self._whole is not None:
            out[:-1] *= out[-1] - self._whole[:, None]
        out[:-1] *= self._factors
        return out[:-1]

    def returns(self, count: int, generators: Generators, work: LQGWorkspace) -> Floats:
        """``[count]``: the sums of a score form's errors."""
        return self._run(count, generators, work)[-1]

    def _run(self, count: int, generators: Generators, work: LQGWorkspace) -> Floats:
        out = np.empty((len(self._factors) + 1, count + -count % LANES))
        kernel: Any = pathwise if self._pathwise else score_function
        kernel(self._tables, *self._rule, work, generators, out)
        return out[:, :count]


def _tables(loop: ClosedLoop, precision: _Precision) -> LQGTables:
    directions, amounts = loop.inputs
    left, right = loop.known + directions.argmax(1), amounts.argmax(1)
    return LQGTables(
        start=_sparse(loop.start[1:], precision),
        step=_sparse(loop.step[1:], precision),
        left=(LANES * left).astype(np.uint64),
        right=(LANES * right).astype(np.uint64),
        shift=(left == right).astype(precision),
        horizon=loop.problem.horizon,
        size=loop.size,
        start_normals=int(np.flatnonzero(loop.start.any(0))[-1]),
    )


def _folded(M: Floats) -> Floats:
    """The same quadratics as triangles, without their last rows if those are 0."""
    triangle = np.triu(M) + np.triu(M, 1)
    return triangle[:, : np.flatnonzero(triangle.any((0, 2))).max(initial=-1) + 1]


def _sparse(M: Floats, precision: _Precision) -> Sparse:
    M = M[None] if M.ndim == 2 else M
    rows, columns = np.nonzero(M.any(0))
    starts = np.searchsorted(rows, np.arange(M.shape[1] + 1))
    values = M[:, rows, columns].astype(precision, order="C")
    return Sparse(starts.astype(np.uint64), (LANES * columns).astype(np.uint64), values)
