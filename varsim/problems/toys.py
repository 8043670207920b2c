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
    """The problem behind Var = T(T + 1) / 2. Its true gradient is 0."""
    rewards = np.full((1, 2), checks.number("reward_mean", reward_mean))
    return MDP(np.ones((1, 2, 1)), rewards, horizon=horizon, reward_std=reward_std)


def plus_minus_features(states: int = 1) -> Floats:
    """One feature, +1 for action 0 and -1 for action 1. At weight 0 every score is ±1."""
    return np.tile([[1.0], [-1.0]], (states, 1, 1))


@listed(
    "Three states, where the better action pays later; nothing is symmetric",
    "三个状态，较好的动作要到之后才有回报；没有任何对称性",
)
def three_states(*, horizon: int = 5, gamma: float = 0.9, reward_mean: float = 0.0) -> MDP:
    """Action 0 pays now, and action 1 tends towards the state that pays most.

    ``reward_mean`` is added to every reward.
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
    """A coin decides whether all of an episode's rewards are +1 or -1: mean 0, but correlated."""
    stay = np.repeat(np.eye(2)[:, None], 2, axis=1)
    return MDP(stay, [[1, 1], [-1, -1]], start=[0.5, 0.5], horizon=horizon)


def two_steps(first: ArrayLike, second: ArrayLike, *, gamma: float = 1.0) -> MDP:
    """Two states in a row. Action a pays ``first[a]`` in one and ``second[a]`` in the next."""
    return MDP(np.tile([0, 1], (2, 2, 1)), np.array([first, second]), horizon=2, gamma=gamma)


def fork(*, gamma: float = 0.5) -> MDP:
    """Taking action 0 twice pays 1; action 1 ends the episode with nothing."""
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
    """Action 0 goes on and action 1 stops, so the return is the episode's length times a reward."""
    return MDP.from_outcomes(0, [0, 1], 1, 0, reward, terminated=[False, True], horizon=horizon)
