"""The small problems on which the on-policy claims are checked."""

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.problems.mdp import MDP
from varsim.problems.registry import listed

__all__ = ["plus_minus_features", "pure_noise", "three_states"]


@listed(
    "one state, with Gaussian rewards that ignore the action",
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
    "three states, where the better action pays later; nothing is symmetric",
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
