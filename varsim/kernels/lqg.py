"""Episodes of an LQG problem, LANES at a time, in float32 or float64.

Each quantity is a row of LANES numbers, so that the loops over a small matrix cost little beside
the arithmetic, and one compilation serves every size. A frame is the rows of z = (1, s, eps, w).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varsim.kernels.jit import inlined, kernel, stage
from varsim.kernels.random import Generators, fill_normals
from varsim.kernels.vectors import WIDTH, Vector, add, convert, load, splat, store

LANES = 4 * WIDTH
Rows = NDArray[Any]  # [rows, LANES]
Indices = NDArray[np.uint64]
_Row = tuple[Vector, Vector, Vector, Vector]


class Sparse(NamedTuple):
    """Matrices, one or one for each step, whose entries other than 0 are in the same places."""

    starts: Indices  # of each row's entries
    columns: Indices  # times LANES
    values: NDArray[Any]  # [matrices, entries]


class LQGTables(NamedTuple):
    start: Sparse  # s_0 from (1, normals)
    step: Sparse  # s' from z
    left: Indices  # times LANES: a parameter's score is z[left] * z[right] - shift,
    right: Indices  # up to a constant factor
    shift: NDArray[Any]
    horizon: int
    size: int  # of z
    start_normals: int


class LQGWorkspace(NamedTuple):
    frames: Rows  # at least two; the first row of each is 1
    noise: NDArray[np.float32]  # a frame's worth
    sums: Rows  # [2 * parameters + 1, LANES]
    scratch: Rows  # two frames


@kernel
def score_function(
    tables: LQGTables,
    errors: Sparse,
    decay: float,
    whole: bool,
    work: LQGWorkspace,
    generators: Generators,
    out: NDArray[np.float64],
) -> None:
    """``out[:-1, episode]``: the sum of delta_t e_t, or if ``whole`` the last e_t, where
    e_t = decay * e_{t-1} + psi_t and delta_t = z'(errors[t])z. ``out[-1]``: the sum of delta_t.
    """
    frames, _, sums, scratch = work
    p, frame = len(tables.left), tables.size * LANES
    for first in range(0, out.shape[1], LANES):
        _begin(tables, work, generators)
        for t in range(tables.horizon):
            z = t % 2 * frame
            _advance(tables, work, generators, z, frame - z)
            _quadratic(errors, t, frames, z, scratch)
            for lane in range(0, LANES, WIDTH):
                add(sums, p * LANES + lane, load(scratch, lane))
            for j in range(p):
                left, right = z + np.intp(tables.left[j]), z + np.intp(tables.right[j])
                shift = tables.shift[j]
                for lane in range(0, LANES, WIDTH):
                    trace = load(sums, (p + 1 + j) * LANES + lane) * decay - shift
                    trace += load(frames, left + lane) * load(frames, right + lane)
                    store(sums, (p + 1 + j) * LANES + lane, trace)
                    if not whole:
                        add(sums, j * LANES + lane, trace * load(scratch, lane))
        if whole:
            for i in range(0, p * LANES, WIDTH):
                store(sums, i, load(sums, (p + 1) * LANES + i))
        _write(sums, out, first)


@kernel
def pathwise(
    tables: LQGTables,
    slope: Sparse,
    adjoint: Sparse,
    gamma: float,
    work: LQGWorkspace,
    generators: Generators,
    out: NDArray[np.float64],
) -> None:
    """``out[:, episode]``: the sum of gamma^t y_t[left] * z_t[right], by backpropagation.

    y_t = slope @ z_t + adjoint @ y_{t+1} is the derivative of the return from step t in z_t.
    """
    frames, _, sums, y = work
    frame = tables.size * LANES
    for first in range(0, out.shape[1], LANES):
        _begin(tables, work, generators)
        for z in range(0, tables.horizon * frame, frame):
            _advance(tables, work, generators, z, z + frame)
        _clear(y)
        for t in range(tables.horizon - 1, -1, -1):
            z, here = t * frame, t % 2 * frame
            for i in range(1, len(slope.starts) - 1):
                row = _combine(slope, 0, i, frames, z, _zeros(y))
                _store(y, here + i * LANES, _combine(adjoint, 0, i, y, frame - here, row))
            for j in range(len(tables.left)):
                left, right = here + np.intp(tables.left[j]), z + np.intp(tables.right[j])
                for lane in range(0, LANES, WIDTH):
                    term = load(y, left + lane) * load(frames, right + lane)
                    store(sums, j * LANES + lane, load(sums, j * LANES + lane) * gamma + term)
        _write(sums, out, first)


@inlined
def _begin(tables: LQGTables, work: LQGWorkspace, generators: Generators) -> None:
    """Clear the sums, and put s_0 in the first frame."""
    second = tables.size * LANES
    _clear(work.sums)
    _draw(generators, work.noise, work.frames, second + LANES, tables.start_normals * LANES)
    _multiply(tables.start, work.frames, second, LANES)


@inlined
def _advance(
    tables: LQGTables, work: LQGWorkspace, generators: Generators, z: int, to: int
) -> None:
    """Draw the noise of the frame at ``z``, and put the next state in the frame at ``to``."""
    known = len(tables.step.starts) * LANES
    _draw(generators, work.noise, work.frames, z + known, tables.size * LANES - known)
    _multiply(tables.step, work.frames, z, to + LANES)


@inlined
def _draw(generators: Generators, noise: NDArray[Any], rows: Rows, first: int, count: int) -> None:
    fill_normals(generators, noise, count)
    for i in range(0, count, WIDTH):
        store(rows, first + i, convert(load(noise, i), rows.dtype))


@inlined
def _multiply(matrix: Sparse, rows: Rows, source: int, target: int) -> None:
    for i in range(len(matrix.starts) - 1):
        _store(rows, target + i * LANES, _combine(matrix, 0, i, rows, source, _zeros(rows)))


@inlined
def _quadratic(matrices: Sparse, t: int, rows: Rows, z: int, out: Rows) -> None:
    a, b, c, d = _zeros(rows)
    for i in range(len(matrices.starts) - 1):
        e, f, g, h = _combine(matrices, t, i, rows, z, _zeros(rows))
        j = z + i * LANES
        a, b = a + e * load(rows, j), b + f * load(rows, j + WIDTH)
        c, d = c + g * load(rows, j + 2 * WIDTH), d + h * load(rows, j + 3 * WIDTH)
    _store(out, 0, (a, b, c, d))


@inlined
def _combine(matrices: Sparse, t: int, i: int, rows: Rows, first: int, total: _Row) -> _Row:
    """``total`` plus row ``i`` of matrix ``t`` times the rows from ``first`` on."""
    a, b, c, d = total
    for entry in range(matrices.starts[np.uint64(i)], matrices.starts[np.uint64(i + 1)]):
        value, j = matrices.values[np.uint64(t), entry], first + np.intp(matrices.columns[entry])
        a, b = a + load(rows, j) * value, b + load(rows, j + WIDTH) * value
        c, d = c + load(rows, j + 2 * WIDTH) * value, d + load(rows, j + 3 * WIDTH) * value
    return a, b, c, d


@inlined
def _zeros(rows: Rows) -> _Row:
    zero = splat(0, rows.dtype)
    return zero, zero, zero, zero


@inlined
def _store(rows: Rows, first: int, row: _Row) -> None:
    store(rows, first, row[0])
    store(rows, first + WIDTH, row[1])
    store(rows, first + 2 * WIDTH, row[2])
    store(rows, first + 3 * WIDTH, row[3])


@stage
def _clear(rows: Rows) -> None:
    for i in range(0, rows.size, WIDTH):
        store(rows, i, splat(0, rows.dtype))


@stage
def _write(sums: Rows, out: NDArray[np.float64], first: int) -> None:
    for j in range(len(out)):
        for lane in range(0, LANES, WIDTH):
            store(
                out,
                j * out.shape[1] + first + lane,
                convert(load(sums, j * LANES + lane), np.float64),
            )
