"""Checks on users' arguments. Every error names the argument, the place and the value."""

import difflib
import math
import numbers
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varsim.common.arrays import Bools, Floats, frozen

# A float32 softmax over thousands of entries stays inside this; a typing slip does not.
SUM_TOLERANCE = 1e-5
MAX_HORIZON = 10**6  # steps in an episode

_T = TypeVar("_T")


def require(ok: Bools, name: str, array: NDArray[Any], rule: str) -> None:
    """Raise at the first entry of ``array`` where ``ok`` is false."""
    if not ok.all():
        index = np.unravel_index(np.argmin(ok), ok.shape)
        raise ValueError(f"{place(name, index)} is {array[index]}, but {rule}")


def place(name: str, index: Iterable[Any]) -> str:
    """``name[1, 2]``, or the bare name for an empty index."""
    inside = ", ".join(map(str, index))
    return f"{name}[{inside}]" if inside else name


def floats(name: str, value: ArrayLike) -> Floats:
    """A read-only float64 copy of an array of real numbers, NaN and infinity included."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO" or value is None:
            raise TypeError(f"got {value!r:.60}")
        return frozen(array.astype(np.float64, order="C"))
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a rectangular array of real numbers: {error}") from None


def finite(name: str, value: ArrayLike) -> Floats:
    """A read-only float64 copy of an array of finite numbers."""
    array = floats(name, value)
    require(np.isfinite(array), name, array, "it must be finite")
    return array


def flags(name: str, value: ArrayLike) -> Bools:
    """A read-only boolean copy of an array of booleans, or of 0s and 1s."""
    array = floats(name, value)
    require((array == 0) | (array == 1), name, array, "it must be True or False")
    return frozen(array.astype(bool))


def shaped(name: str, array: NDArray[Any], shapes: dict[str, tuple[int, ...]]) -> str:
    """Return the label of the shape that ``array`` has, as in ``{"[S, A]": (3, 2)}``."""
    for label, shape in shapes.items():
        if array.shape == shape:
            return label
    wanted = " or ".join(
        f"{label} = {shape}" if shape else label for label, shape in shapes.items()
    )
    raise ValueError(f"{name} has shape {array.shape}, but it must be {wanted}")


def distribution(name: str, value: ArrayLike, where: Bools | bool = True) -> Floats:
    """Probabilities along the last axis, rescaled to sum to 1. Rows outside ``where`` become 0."""
    array = finite(name, value)
    require(array >= 0, name, array, "a probability cannot be negative")
    total = array.sum(-1)
    wrong = (np.abs(total - 1) > SUM_TOLERANCE) & where
    if wrong.any():
        index = np.unravel_index(np.argmax(wrong), wrong.shape)
        raise ValueError(f"{place(name, index)} sums to {total[index]:.9g}, but it must sum to 1")
    return frozen(array / np.where(where, total, np.inf)[..., None])


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from ``low`` to ``high``."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r:.60}")
    if not math.isfinite(value):
        raise ValueError(f"{name} is {value}, but it must be finite")
    if float(value) < low:
        raise ValueError(f"{name} is {value}, but it must be at least {low:,}")
    if float(value) > high:
        raise ValueError(f"{name} is {value}, but it must be at most {high:,}")
    return float(value)


def count(name: str, value: Any, low: int = 1, high: int = 10**15) -> int:
    """A whole number from ``low`` to ``high``; 1e6 counts as one."""
    if not number(name, value, low, high).is_integer():
        raise ValueError(f"{name} is {value}, but it must be a whole number")
    return int(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of ``options``. The error offers the nearest."""
    if isinstance(value, str) and value in options:
        return value
    nearest = difflib.get_close_matches(str(value).lower(), options, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    raise ValueError(f"unknown {name} {value!r:.60}. {hint}Choose from: {', '.join(options)}")


def instance(name: str, value: object, kind: type[_T]) -> _T:
    """An object of class ``kind``."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be an instance of {kind.__name__}, not {value!r:.60}")
    return value


def seed(rng: Any) -> int:
    """The integer that repeats a run, from anything that ``numpy.random.default_rng`` takes."""
    try:
        if isinstance(rng, numbers.Integral) and int(rng) >= 0:
            return int(rng)
        return int(np.random.default_rng(rng).integers(2**63))
    except (TypeError, ValueError) as error:
        raise type(error)(f"rng is {rng!r:.60}, which is no seed or generator: {error}") from None
