"""Array types, and the few array operations that NumPy lacks."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_Array = TypeVar("_Array", bound=NDArray[Any])


def frozen(array: _Array) -> _Array:
    """Make ``array`` read-only, and return it."""
    array.flags.writeable = False
    return array


def plain_array(array: _Array) -> _Array:
    """``array``, copied unless it is contiguous and writable: numba compiles anew for the rest."""
    return array if array.flags.c_contiguous and array.flags.writeable else array.copy("C")


def aligned(size: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that begin on a cache line, as vectors load fastest."""
    length = size * np.dtype(dtype).itemsize
    room = np.zeros(length + 64, np.uint8)
    first = -room.__array_interface__["data"][0] % 64
    return room[first : first + length].view(dtype)


def others(x: Floats) -> Floats:
    """For each entry, the sum of the other entries along the last axis.

    ``x.sum(-1) - x`` would lose them beside an entry that dwarfs them.
    """
    total = np.zeros(x.shape)
    np.cumsum(x[..., :-1], axis=-1, out=total[..., 1:])
    total[..., :-1] += np.cumsum(x[..., :0:-1], axis=-1)[..., ::-1]
    return total


def divide_or_zero(top: Floats, bottom: Floats) -> Floats:
    """``top / bottom``, and 0 wherever ``bottom`` is."""
    out = np.zeros(np.broadcast_shapes(np.shape(top), np.shape(bottom)))
    return np.divide(top, bottom, out=out, where=bottom != 0)


def sum_by(group: Ints, x: Floats, groups: int) -> Floats:
    """Add up the last axis of ``x`` into ``groups`` bins."""
    rows = x.size // max(len(group), 1)
    bins = group if rows == 1 else (np.arange(rows)[:, None] * groups + group).ravel()
    return np.bincount(bins, x.ravel(), rows * groups).reshape(*x.shape[:-1], groups)  # type: ignore[return-value]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """``range(start, start + length)`` for each pair, joined end to end."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(lengths.sum())
