"""The small problems on which the on-policy claims are checked."""

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.problems.mdp import MDP
from varsim.problems.registry import listed

__all__ = [
    "fork",
    "lasting_luck",
    "plus_minus_features",
    "pure_noise",
    "stop_or_go",
    "three_states",
    "two_steps",
]


@listed(
    "One state, with Gaussian rewards that ignore the action",
    "单状态，奖励是与动作无关的高斯噪声",
)
def pure_noise(*, horizon: int = 10, reward_mean: float = 0.0, reward_std: float = 1.0) -> MDP:
    """One state and two actions, with Gaussian rewards that ignore the action.

    Its true gradient is 0. It is the problem behind Var = T(T + 1) / 2.

    Parameters
    ----------
    horizon : int
        The steps in an episode, T.
    reward_mean, reward_std : float
        Each reward's mean and standard deviation.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.pure_noise(horizon=100)
    MDP(S=1, A=2, outcomes=2, horizon=100, gamma=1.0)
    """
    rewards = np.full((1, 2), checks.number("reward_mean", reward_mean))
    return MDP(np.ones((1, 2, 1)), rewards, horizon=horizon, reward_std=reward_std)


def plus_minus_features(states: int = 1) -> Floats:
    """One feature, +1 for action 0 and -1 for action 1. At weight 0 every score is ±1.

    Parameters
    ----------
    states : int
        How many states have it.

    Returns
    -------
    ndarray
        ``[states, 2, 1]``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.plus_minus_features().tolist()
    [[[1.0], [-1.0]]]
    """
    return np.tile([[1.0], [-1.0]], (states, 1, 1))


@listed(
    "Three states, where the better action pays later; nothing is symmetric",
    "三个状态，较好的动作要到之后才有回报；没有任何对称性",
)
def three_states(*, horizon: int = 5, gamma: float = 0.9, reward_mean: float = 0.0) -> MDP:
    """Three states, where action 0 pays now and action 1 tends towards the state that pays most.

    Parameters
    ----------
    horizon : int
        The most steps in an episode.
    gamma : float
        The discount.
    reward_mean : float
        Added to every reward.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.three_states().start
    array([0.6, 0.3, 0.1])
    """
    transitions = [
        [[0.8, 0.2, 0.0], [0.1, 0.6, 0.3]],
        [[0.7, 0.2, 0.1], [0.0, 0.2, 0.8]],
        [[0.6, 0.3, 0.1], [0.1, 0.1, 0.8]],
    ]
    rewards = np.array([[0.5, 0.0], [1.0, 0.2], [3.0, 2.0]])
    rewards += checks.number("reward_mean", reward_mean)
    start = [0.6, 0.3, 0.1]
    return MDP(transitions, rewards, start=start, horizon=horizon, gamma=gamma, reward_std=0.5)


def lasting_luck(*, horizon: int = 10) -> MDP:
    """A coin decides whether all of an episode's rewards are +1 or -1: mean 0, but correlated.

    Parameters
    ----------
    horizon : int
        The most steps in an episode.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.lasting_luck().outcomes.reward
    array([ 1.,  1., -1., -1.])
    """
    stay = np.repeat(np.eye(2)[:, None], 2, axis=1)
    return MDP(stay, [[1, 1], [-1, -1]], start=[0.5, 0.5], horizon=horizon)


def two_steps(first: ArrayLike, second: ArrayLike, *, gamma: float = 1.0) -> MDP:
    """Two states in a row, with two actions in each.

    Parameters
    ----------
    first, second : array_like
        ``[2]``: what each action pays in the first state, and in the second.
    gamma : float
        The discount.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.two_steps([-10, -10], [11, 10])
    MDP(S=2, A=2, outcomes=4, horizon=2, gamma=1.0)
    """
    return MDP(np.tile([0, 1], (2, 2, 1)), np.array([first, second]), horizon=2, gamma=gamma)


def fork(*, gamma: float = 0.5) -> MDP:
    """Taking action 0 twice pays 1; action 1 ends the episode with nothing.

    Parameters
    ----------
    gamma : float
        The discount.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.values(vs.problems.fork(gamma=0.5), vs.Softmax([[0, 0], [0, 0]])).J
    0.125
    """
    return MDP.from_outcomes(
        state=[0, 0, 1, 1],
        action=[0, 1, 0, 1],
        probability=1,
        next_state=1,
        reward=[0, 0, 1, 0],
        terminated=[False, True, True, True],
        horizon=2,
        gamma=gamma,
    )


@listed(
    "Every step pays; one action goes on and the other stops",
    "每一步都有奖励；一个动作继续，另一个动作停止",
)
def stop_or_go(*, horizon: int = 3, reward: float = 1.0) -> MDP:
    """Action 0 goes on and action 1 stops, so the return is the episode's length times a reward.

    Parameters
    ----------
    horizon : int
        The most steps in an episode.
    reward : float
        What every step pays.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.values(vs.problems.stop_or_go(), vs.Softmax([[0, 0]])).J
    1.75
    """
    return MDP.from_outcomes(0, [0, 1], 1, 0, reward, terminated=[False, True], horizon=horizon)
