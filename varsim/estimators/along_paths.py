"""Quantities along stored paths, each ``[draw, member, step]`` and 0 past an episode's end."""

import numpy as np

from varsim.common.arrays import Floats, Ints, divide_or_zero
from varsim.estimators.paths import Paths

RETURN_ROUNDING = 1e-14  # how far the order of adding can move a return, relative to it


def to_go(x: Floats, factor: float | Floats) -> Floats:
    """y_t = x_t + factor_t * y_{t+1}."""
    from varsim.kernels.backward import accumulate

    y, T = np.array(x, float, order="C"), x.shape[-1]
    factors = np.broadcast_to(factor, x.shape).reshape(-1, T) if np.ndim(factor) else [[factor]]
    accumulate(y.reshape(-1, T), np.array(factors, float, order="C"))
    return y


def at_states(paths: Paths, table: Floats) -> Floats:
    """Each step's entry of ``table[T or 1, S]``."""
    return _gather(paths, table, paths.chain.state)


def at_pairs(paths: Paths, table: Floats) -> Floats:
    """Each step's entry of ``table[T or 1, S, A]``."""
    return _gather(paths, table.reshape(len(table), -1), paths.chain.pair)


def td_errors(paths: Paths, critic: Floats, bootstrap: Floats | None = None) -> Floats:
    """r_t + gamma * V_{t+1} - V_t, where V is ``bootstrap`` or 0 after the chain's last step."""
    chain, V = paths.chain, at_states(paths, critic)
    errors = np.subtract(paths.rewards, V, order="C")
    V *= chain.gamma
    V[..., 0] = 0  # so that all the episodes can shift by a step as one array
    errors.reshape(-1)[:-1] += V.reshape(-1)[1:]
    if bootstrap is not None and V.shape[-1] == chain.horizon:
        following = np.append(np.append(bootstrap, 0).take(chain.successor), 0)
        errors[..., -1] += chain.gamma * following.take(paths.branches[..., -1])
    return errors


def centred(returns: Floats) -> Floats:
    """``[draw, member]`` minus each draw's mean; exactly 0 where a draw's returns are equal."""
    deviations = returns - returns[:, :1]
    return deviations - np.einsum("dm->d", deviations)[:, None] / returns.shape[1]


def inverse_spread(spread: Floats, level: Floats, eps: float) -> Floats:
    """1 / (spread + eps), and 0 for 1 / 0. A spread that is only rounding in ``level`` is 0."""
    return divide_or_zero(
        np.ones(()), np.where(spread > RETURN_ROUNDING * abs(level), spread, 0) + eps
    )


def _gather(paths: Paths, table: Floats, column: Ints) -> Floats:
    if len(table) == 1:
        return paths.look_up(table[0].take(column))
    index = column.take(paths.branches)
    index += np.arange(paths.branches.shape[-1]) * table.shape[1]
    entries = table.take(index)
    entries *= paths.alive
    return entries
