"""The problem and policy that experiments use unless they need something special."""

from varsim.policies import Softmax
from varsim.problems import MDP, toys


def standard_setting(
    *, horizon: int = 5, gamma: float = 0.9, reward_mean: float = 0.0
) -> tuple[MDP, Softmax]:
    """Three states and a lopsided policy, since symmetry would hide errors of sign."""
    mdp = toys.three_states(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    return mdp, Softmax.from_probabilities([[0.6, 0.4], [0.7, 0.3], [0.45, 0.55]])
