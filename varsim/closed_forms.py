"""Formulas, which share no arithmetic with the exact engine or the sampler.

T is the horizon. In the formulas for it, rewards are independent of each other and of the
actions, nothing is discounted, and F is the second moment of one step's score.
"""

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.policies import Softmax
from varsim.problems import MDP


def return_variance(T: ArrayLike, t: ArrayLike = 0, *, reward_std: float = 1.0) -> Floats:
    """(3.20) The variance of the reward-to-go from step t."""
    return np.subtract(T, t) * float(reward_std) ** 2


def reward_to_go_variance(
    T: ArrayLike, *, reward_std: float = 1.0, reward_mean: float = 0.0, F: float = 1.0
) -> Floats:
    """(3.21) The variance of the reward-to-go estimator, and the cubic term that a mean adds."""
    T = np.asarray(T, float)
    return F * T * (T + 1) * (reward_std**2 / 2 + reward_mean**2 * (2 * T + 1) / 6)


def whole_return_variance(
    T: ArrayLike, *, reward_std: float = 1.0, reward_mean: float = 0.0, F: float = 1.0
) -> Floats:
    """The variance of the estimator that weighs every score by the whole return."""
    T = np.asarray(T, float)
    return F * T**2 * (reward_std**2 + reward_mean**2 * T)


def optimal_baseline(probabilities: ArrayLike, means: ArrayLike) -> Floats:
    """(3.18) E[g²r] / E[g²] for each logit of a softmax over a bandit's arms."""
    weights = _squared_scores(probabilities)
    return weights @ np.asarray(means) / weights.sum(1)


def baseline_curvature(probabilities: ArrayLike) -> Floats:
    """E[g²] for each logit: a baseline b adds this times (b - b*)² to the least variance."""
    return _squared_scores(probabilities).sum(1)


def log_weight_second_moment(T: ArrayLike, v: float) -> Floats:
    """(3.23) log E[W²] for a product W of T independent ratios of mean 1 and variance v."""
    return np.multiply(T, np.log1p(v))


def weight_variance(T: ArrayLike, v: float) -> Floats:
    """(3.24) Var[W] = (1 + v)^T - 1; infinite past the range of float64."""
    with np.errstate(over="ignore"):
        return np.expm1(log_weight_second_moment(T, v))


def ess_fraction(T: ArrayLike, v: float) -> Floats:
    """The limit of ESS / N as N grows: (1 + v)^-T."""
    return np.exp(-log_weight_second_moment(T, v))


def direct_gradient(mdp: MDP, policy: Softmax) -> Floats:
    """The gradient of J without the score function, for a small problem with a horizon.

    J is analytic, so its derivative is the imaginary part of J(theta + ih) / h. Unlike a finite
    difference this subtracts nothing, and is right to the last digit.
    """
    horizon = checks.count("horizon", mdp.horizon)
    theta, o, h = policy.parameters, mdp.outcomes, 1e-30
    nudge = 1j * h * np.eye(theta.size).reshape(-1, *theta.shape)
    if policy.features is not None:
        nudge = np.einsum("sad,id->isa", policy.features, nudge)
    pi = policy.probabilities(mdp.available) * np.exp(nudge)
    taken = (pi / pi.sum(-1, keepdims=True))[:, o.state, o.action] * o.probability
    arrival = np.eye(mdp.shape[0])[o.next_state] * ~o.terminated[:, None] * mdp.gamma
    here, J = np.tile(mdp.start, (theta.size, 1)), np.zeros(theta.size, complex)
    for _ in range(horizon):
        flow = here[:, o.state] * taken
        here, J = flow @ arrival, J + flow @ o.reward
    return (J.imag / h).reshape(theta.shape)


def _squared_scores(probabilities: ArrayLike) -> Floats:
    """``[logit, arm]``: an arm's probability times the square of its score."""
    p = np.asarray(probabilities, float)
    return p * (np.eye(len(p)) - p[:, None]) ** 2
