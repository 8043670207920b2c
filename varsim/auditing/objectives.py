"""Objectives other than the mean reward: a function f of each prompt's pass rate p."""

import math
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

MAX_K = 1024  # past this, pass@k is flat even at the lowest pass rate that is tried


class Objective(NamedTuple):
    """The gradient of f(p) is ``slope(p)`` times that of p."""

    name: str
    slope: Callable[[float], float]


def objective_of(given: Any) -> Objective:
    if callable(given):
        name = getattr(given, "__name__", type(given).__name__)
        return Objective(f"{name}(pass rate)", cache(partial(_slope, given)))
    if given == "log":
        return Objective("log(pass rate)", lambda p: 1 / p)
    match = re.fullmatch("pass@([0-9]{1,9})", given) if isinstance(given, str) else None
    if match and 1 <= (k := int(match[1])) <= MAX_K:
        return Objective(f"pass@{k}", lambda p: k * (1 - p) ** (k - 1))
    raise ValueError(
        f"objective is {given!r:.60}, but it must be 'pass@k' with k from 1 to {MAX_K}, 'log', "
        "or a function of the pass rate"
    )


def _slope(f: Callable[[float], float], p: float) -> float:
    from scipy.differentiate import derivative

    def value(rate: float) -> float:
        try:
            return float(f(float(rate)))
        except Exception as error:
            raise ValueError(
                f"at a pass rate of {rate:.6g} the objective raised {error!r:.200}"
            ) from error

    if not math.isfinite(value(p)):
        raise ValueError(f"at a pass rate of {p:.6g} the objective is {value(p)}")
    step = min(p, 1 - p) / 16
    close: Any = {"rtol": 1e-9, "atol": 1e-12 * abs(value(p)) / step}
    right, left = (
        derivative(
            np.vectorize(value), p, initial_step=step, step_direction=side, tolerances=close
        ).df
        for side in (1, -1)
    )
    if not math.isclose(left, right, rel_tol=1e-6, abs_tol=1e3 * close["atol"]):
        raise ValueError(
            f"the objective has no derivative at a pass rate of {p:.6g}: its slope is "
            f"{left:.6g} on the left and {right:.6g} on the right"
        )
    return float(left + right) / 2
