"""Baselines and critics as users give them, and as the forms take them."""

import copy

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.dynamics import values
from varsim.policies import Softmax
from varsim.problems import MDP

Table = ArrayLike  # a number, an array with or without a leading axis of time, or a name


def checked(name: str, table: Table, *names: str, per_action: bool = False) -> Table:
    """A copy of ``table``, checked as far as it can be before the problem is known."""
    if isinstance(table, str):
        return checks.choice(name, table, names)
    array = checks.finite(name, table)
    if array.ndim == 0:
        return checks.number(name, array)
    if array.ndim not in (1 + per_action, 2, 3):  # an LQG's critic has three axes
        wanted = "[S, A] or [T, S, A]" if per_action else "[S] or [T, S]"
        raise ValueError(f"{name} has shape {array.shape}, but it must be a number, {wanted}")
    return array


def divisor(name: str, value: float | str, *names: str) -> float | str:
    """A positive number, or one of ``names``."""
    if isinstance(value, str):
        return checks.choice(name, value, names)
    if checks.number(name, value) <= 0:
        raise ValueError(f"{name} is {value}, but a divisor must be positive")
    return float(value)


def per_state(name: str, table: Table, mdp: MDP, policy: Softmax) -> Floats:
    """``[T or 1, S]``. The name "value" stands for the policy's V."""
    array = values(mdp, policy).V if isinstance(table, str) else np.asarray(table)
    return _over_time(name, array, mdp, "S", ~mdp.terminal)


def per_pair(name: str, table: Table, mdp: MDP, policy: Softmax) -> Floats:
    """``[T or 1, S, A]``. "value" stands for the policy's Q, and "advantage" for Q - V."""
    if isinstance(table, str):
        exact = values(mdp, policy)
        table = exact.Q if table == "value" else exact.Q - exact.V[..., None]
    return _over_time(name, np.asarray(table), mdp, "S, A", mdp.available)


def as_given(table: Floats, mdp: MDP) -> Floats:
    """A table in the shape that users give: without the axis of time if there is no horizon."""
    if mdp.horizon is None:
        return table[0]
    return np.broadcast_to(table, (mdp.horizon, *table.shape[1:]))


def discounted(mdp: MDP, discount: float | None) -> MDP:
    """The problem as an estimator with a discount of its own sees it."""
    if discount is not None:
        mdp = copy.copy(mdp)
        vars(mdp).update(gamma=discount)
    return mdp


def _over_time(name: str, array: Floats, mdp: MDP, axes: str, used: ArrayLike) -> Floats:
    shape = np.shape(used)
    shapes = {"a number": (), f"[{axes}]": shape}
    if mdp.horizon is not None:
        shapes[f"[T, {axes}]"] = (mdp.horizon, *shape)
    checks.shaped(name, array, shapes)
    return np.where(used, array, 0.0).reshape(-1, *shape)
