"""Formulas, which share no arithmetic with the exact engine or the sampler.

T is the horizon. In the formulas for it, rewards are independent of each other and of the
actions, nothing is discounted, and F is the second moment of one step's score.
"""

from collections.abc import Callable
from typing import Any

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


def discounted_variance(T: ArrayLike, gamma: float, *, reward_std: float = 1.0) -> Floats:
    """(3.21) with F = 1 under a discount below 1, which stops the growth."""
    T, q = np.asarray(T, float), gamma**2
    return reward_std**2 * (1 - q**T * (1 + T * (1 - q))) / (1 - q) ** 2


def optimal_baseline(probabilities: ArrayLike, means: ArrayLike) -> Floats:
    """(3.18) E[g²r] / E[g²] for each logit of a softmax over a bandit's arms."""
    weights = _squared_scores(probabilities)
    return weights @ np.asarray(means) / weights.sum(1)


def baseline_curvature(probabilities: ArrayLike) -> Floats:
    """E[g²] for each logit: a baseline b adds this times (b - b*)² to the least variance."""
    return _squared_scores(probabilities).sum(1)


def bandit_estimate_density(
    x: ArrayLike, probabilities: ArrayLike, means: ArrayLike, reward_std: float
) -> Floats:
    """The density at x of REINFORCE's estimate for the first logit, with normal rewards."""
    p = np.asarray(probabilities, float)
    score = (np.arange(len(p)) == 0) - p[0]
    spread = np.abs(score) * reward_std
    z = (np.asarray(x)[..., None] - score * np.asarray(means)) / spread
    return np.exp(-(z**2) / 2) @ (p / spread) / np.sqrt(2 * np.pi)


def weight_distribution(T: int, v: float) -> tuple[Floats, Floats, Floats]:
    """The values of log W for T equally likely ratios 1 ± sqrt(v), the chance of each, and its
    share of E[W].
    """
    from scipy.special import gammaln

    ups = np.arange(T + 1)
    log_W = ups * np.log1p(v**0.5) + (T - ups) * np.log1p(-(v**0.5))
    log_chance = gammaln(T + 1) - gammaln(ups + 1) - gammaln(T - ups + 1) - T * np.log(2)
    return log_W, np.exp(log_chance), np.exp(log_chance + log_W)


def log_weight_second_moment(T: ArrayLike, v: float) -> Floats:
    """(3.23) log E[W²] for a product W of T independent ratios of mean 1 and variance v."""
    return np.multiply(T, np.log1p(v))


def weight_variance(T: ArrayLike, v: float) -> Floats:
    """(3.24) Var[W] = (1 + v)^T - 1; infinite past the range of float64."""
    with np.errstate(over="ignore"):
        return np.expm1(log_weight_second_moment(T, v))


def log_uneven_second_moment(T: ArrayLike, v: float) -> Floats:
    """log E[W²] if half of all episodes have ratios of variance 2v, and half have none."""
    return np.logaddexp(0, log_weight_second_moment(T, 2 * v)) - np.log(2)


def grpo_weight(G: int, p: ArrayLike) -> Floats:
    """GRPO's mean over the true gradient at pass rate p, for rewards 0 or 1, ddof 1 and eps 0.

    A group with k passes moves the logit of passing by sqrt(k (G - k) G (G - 1)) / G².
    """
    from scipy.special import binom

    k, p = np.arange(G + 1), np.asarray(p, float)
    chance = binom(G, k) * p[..., None] ** k * (1 - p[..., None]) ** (G - k)
    return chance @ np.sqrt(k * (G - k) * G * (G - 1.0)) / (G**2 * p * (1 - p))


def ess_fraction(T: ArrayLike, v: float) -> Floats:
    """The limit of ESS / N as N grows: (1 + v)^-T."""
    return np.exp(-log_weight_second_moment(T, v))


def differentiate(f: Callable[[Any], Any], mdp: MDP, policy: Softmax) -> Floats:
    """``[..., *parameters]``: the gradient of an analytic function of the table pi[S, A].

    It is the imaginary part of f at theta + ih, over h. This uses no score function, and unlike a
    finite difference it subtracts nothing, so it is right to the last digit.
    """
    theta, h, slopes = policy.parameters, 1e-30, []
    for direction in np.eye(theta.size).reshape(-1, *theta.shape):
        logits = direction if policy.features is None else policy.features @ direction
        weights = policy.probabilities(mdp.available) * np.exp(1j * h * logits)
        slopes.append(np.imag(f(weights / weights.sum(1, keepdims=True))) / h)
    return np.stack(slopes, -1).reshape(np.shape(slopes[0]) + theta.shape)


def direct_gradient(mdp: MDP, policy: Softmax) -> Floats:
    """The gradient of J without the score function, for a small problem with a horizon."""
    horizon, o = checks.count("horizon", mdp.horizon), mdp.outcomes
    arrival = np.eye(mdp.shape[0])[o.next_state] * ~o.terminated[:, None] * mdp.gamma

    def objective(pi: Any) -> Any:
        here, J = mdp.start, 0
        for _ in range(horizon):
            flow = here[o.state] * pi[o.state, o.action] * o.probability
            here, J = flow @ arrival, J + flow @ o.reward
        return J

    return differentiate(objective, mdp, policy)


def _squared_scores(probabilities: ArrayLike) -> Floats:
    """``[logit, arm]``: an arm's probability times the square of its score."""
    p = np.asarray(probabilities, float)
    return p * (np.eye(len(p)) - p[:, None]) ** 2
