"""Standard problems with continuous actions."""

import numpy as np

from varsim.common import checks
from varsim.problems.lqg import LQG, MAX_ACTIONS
from varsim.problems.registry import listed

_TIME_STEP = 0.1


@listed("One continuous action a, which pays -a²", "单步连续动作：动作 a 的奖励为 -a²")
def gaussian_action(*, horizon: int = 1, gamma: float = 1.0) -> LQG:
    """One continuous action a, which pays -a². The state stays at 0.

    Parameters
    ----------
    horizon : int
        How many times the action is taken.
    gamma : float
        The discount.

    Returns
    -------
    LQG

    Examples
    --------
    >>> import varsim as vs
    >>> vs.values(vs.problems.gaussian_action(), vs.Gaussian(0, offset=1)).J
    -2.0
    """
    return LQG(0, 0, 0, 1, horizon=horizon, gamma=gamma)


@listed("Push a mass to the origin with a continuous force", "质点：用连续的力把质点推回原点")
def point_mass(dimensions: int = 1, *, horizon: int = 20, gamma: float = 1.0) -> LQG:
    """A unit mass, to be pushed to the origin.

    The state is the position x and then the velocity v, and the action is a force a, held for a
    step of 0.1. The reward is -(|x|² + 0.1 |v|² + 0.01 |a|²). The mass starts at rest, with each
    coordinate of x drawn from N(1, 0.1²), and each step adds N(0, 0.01²) to each of v.

    Parameters
    ----------
    dimensions : int
        Of the space that the mass moves in.
    horizon : int
        The steps in an episode.
    gamma : float
        The discount.

    Returns
    -------
    LQG

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.point_mass(2)
    LQG(n=4, m=2, horizon=20, gamma=1.0)
    """
    each = np.eye(checks.count("dimensions", dimensions, 1, MAX_ACTIONS))
    return LQG(
        np.kron([[1, _TIME_STEP], [0, 1]], each),
        np.kron([[_TIME_STEP**2 / 2], [_TIME_STEP]], each),
        np.kron(np.diag([1, 0.1]), each),
        0.01,
        noise=np.kron(np.diag([0, 0.01**2]), each),
        start=np.repeat([1, 0], len(each)),
        start_cov=np.kron(np.diag([0.1**2, 0]), each),
        horizon=horizon,
        gamma=gamma,
    )
