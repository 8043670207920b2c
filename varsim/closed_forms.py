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
    """(3.20) The variance of the reward-to-go from step t: (T − t) σ².

    Parameters
    ----------
    T : array_like
        The horizon: the steps in an episode.
    t : array_like
        The step, counted from 0.
    reward_std : float
        The standard deviation σ of each reward.

    Returns
    -------
    ndarray
        Shaped like ``T``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.return_variance(10, [0, 9])
    array([10.,  1.])
    """
    return np.subtract(T, t) * float(reward_std) ** 2


def reward_to_go_variance(
    T: ArrayLike, *, reward_std: float = 1.0, reward_mean: float = 0.0, F: float = 1.0
) -> Floats:
    """(3.21) The variance of the reward-to-go estimator.

    It is F σ² T (T + 1) / 2, to which a mean reward adds F μ² T (T + 1) (2T + 1) / 6.

    Parameters
    ----------
    T : array_like
        The horizon: the steps in an episode.
    reward_std : float
        The standard deviation σ of each reward.
    reward_mean : float
        The mean μ of each reward.
    F : float
        The second moment of one step's score.

    Returns
    -------
    ndarray
        Shaped like ``T``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.reward_to_go_variance([10, 100])
    array([  55., 5050.])
    """
    T = np.asarray(T, float)
    return F * T * (T + 1) * (reward_std**2 / 2 + reward_mean**2 * (2 * T + 1) / 6)


def whole_return_variance(
    T: ArrayLike, *, reward_std: float = 1.0, reward_mean: float = 0.0, F: float = 1.0
) -> Floats:
    """The variance of REINFORCE with the whole return: F T² (σ² + μ² T).

    Parameters
    ----------
    T : array_like
        The horizon: the steps in an episode.
    reward_std : float
        The standard deviation σ of each reward.
    reward_mean : float
        The mean μ of each reward.
    F : float
        The second moment of one step's score.

    Returns
    -------
    ndarray
        Shaped like ``T``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.whole_return_variance([10, 100])
    array([  100., 10000.])
    """
    T = np.asarray(T, float)
    return F * T**2 * (reward_std**2 + reward_mean**2 * T)


def discounted_variance(T: ArrayLike, gamma: float, *, reward_std: float = 1.0) -> Floats:
    """(3.21) with F = 1 and a discount: σ² times the sum over t < T of (t + 1) γ^2t.

    Parameters
    ----------
    T : array_like
        The horizon: the steps in an episode.
    gamma : float
        The discount, below 1.
    reward_std : float
        The standard deviation σ of each reward.

    Returns
    -------
    ndarray
        Shaped like ``T``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.discounted_variance([1, 2], 0.5)
    array([1. , 1.5])
    """
    T, q = np.asarray(T, float), gamma**2
    return reward_std**2 * (1 - q**T * (1 + T * (1 - q))) / (1 - q) ** 2


def optimal_baseline(probabilities: ArrayLike, means: ArrayLike) -> Floats:
    """(3.18) The baseline of least variance on a bandit, E[g²r] / E[g²], where g is the score.

    Parameters
    ----------
    probabilities : array_like
        ``[A]``: the chance of pulling each arm.
    means : array_like
        ``[A]``: each arm's mean reward, less any baseline.

    Returns
    -------
    ndarray
        ``[A]``: one for each logit of the softmax.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.optimal_baseline([0.9, 0.1], [1, 0])
    array([0.1, 0.1])
    """
    weights = _squared_scores(probabilities)
    return weights @ np.asarray(means) / weights.sum(1)


def baseline_curvature(probabilities: ArrayLike) -> Floats:
    """E[g²] on a bandit: a baseline b adds this times (b − b*)² to the least variance.

    Parameters
    ----------
    probabilities : array_like
        ``[A]``: the chance of pulling each arm.

    Returns
    -------
    ndarray
        ``[A]``: one for each logit of the softmax.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.baseline_curvature([0.9, 0.1])
    array([0.09, 0.09])
    """
    return _squared_scores(probabilities).sum(1)


def bandit_estimate_density(
    x: ArrayLike, probabilities: ArrayLike, means: ArrayLike, reward_std: float
) -> Floats:
    """The density of REINFORCE's estimate for a bandit's first logit.

    With normal rewards it is a mixture of normals, N(g mean, g² σ²) for each arm of score g.

    Parameters
    ----------
    x : array_like
        Values of the estimate.
    probabilities : array_like
        ``[A]``: the chance of pulling each arm.
    means : array_like
        ``[A]``: each arm's mean reward, less any baseline.
    reward_std : float
        The standard deviation σ of each reward.

    Returns
    -------
    ndarray
        Shaped like ``x``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.bandit_estimate_density([0], [0.5, 0.5], [0, 0], 2).round(4)
    array([0.3989])
    """
    p = np.asarray(probabilities, float)
    score = (np.arange(len(p)) == 0) - p[0]
    spread = np.abs(score) * reward_std
    z = (np.asarray(x)[..., None] - score * np.asarray(means)) / spread
    return np.exp(-(z**2) / 2) @ (p / spread) / np.sqrt(2 * np.pi)


def weight_distribution(T: int, v: float) -> tuple[Floats, Floats, Floats]:
    """The binomial distribution of a product W of T equally likely ratios 1 ± √v.

    Parameters
    ----------
    T : int
        The horizon: the steps in an episode.
    v : float
        The variance of one step's ratio, whose mean is 1.

    Returns
    -------
    log_W, chance, share : ndarray
        ``[T + 1]``: the values of log W, the chance of each, and its share of E[W].

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.weight_distribution(1, 0.25)[2]
    array([0.25, 0.75])
    """
    from scipy.special import gammaln

    ups = np.arange(T + 1)
    log_W = ups * np.log1p(v**0.5) + (T - ups) * np.log1p(-(v**0.5))
    log_chance = gammaln(T + 1) - gammaln(ups + 1) - gammaln(T - ups + 1) - T * np.log(2)
    return log_W, np.exp(log_chance), np.exp(log_chance + log_W)


def log_weight_second_moment(T: ArrayLike, v: float) -> Floats:
    """(3.23) log E[W²] = T log(1 + v), for a product W of T independent ratios.

    Parameters
    ----------
    T : array_like
        The horizon: the steps in an episode.
    v : float
        The variance of one step's ratio, whose mean is 1.

    Returns
    -------
    ndarray
        Shaped like ``T``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.log_weight_second_moment([1000], 0.1).round(2)
    array([95.31])
    """
    return np.multiply(T, np.log1p(v))


def weight_variance(T: ArrayLike, v: float) -> Floats:
    """(3.24) Var[W] = (1 + v)^T − 1, for a product W of T independent ratios.

    Parameters
    ----------
    T : array_like
        The horizon: the steps in an episode.
    v : float
        The variance of one step's ratio, whose mean is 1.

    Returns
    -------
    ndarray
        Shaped like ``T``. Infinite past the range of float64.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.weight_variance([1, 2], 0.1)
    array([0.1 , 0.21])
    """
    with np.errstate(over="ignore"):
        return np.expm1(log_weight_second_moment(T, v))


def log_uneven_second_moment(T: ArrayLike, v: float) -> Floats:
    """log E[W²] if half of all episodes have ratios of variance 2v, and half have none.

    That is the log of (1 + (1 + 2v)^T) / 2.

    Parameters
    ----------
    T : array_like
        The horizon: the steps in an episode.
    v : float
        The variance of one step's ratio, whose mean is 1.

    Returns
    -------
    ndarray
        Shaped like ``T``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.log_uneven_second_moment([1000], 0.1).round(2)
    array([181.63])
    """
    return np.logaddexp(0, log_weight_second_moment(T, 2 * v)) - np.log(2)


def grpo_weight(G: int, p: ArrayLike) -> Floats:
    """GRPO's mean over the true gradient, for rewards 0 or 1, ddof 1 and eps 0.

    A group with k passes moves the logit of passing by √(k (G − k) G (G − 1)) / G². The weight is
    the binomial mean of that, over p (1 − p).

    Parameters
    ----------
    G : int
        The responses in a group.
    p : array_like
        The pass rate, between 0 and 1.

    Returns
    -------
    ndarray
        Shaped like ``p``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.grpo_weight(8, [0.5, 0.01]).round(4)
    array([1.7358, 2.4404])
    """
    from scipy.special import binom

    k, p = np.arange(G + 1), np.asarray(p, float)
    chance = binom(G, k) * p[..., None] ** k * (1 - p[..., None]) ** (G - k)
    return chance @ np.sqrt(k * (G - k) * G * (G - 1.0)) / (G**2 * p * (1 - p))


def ess_fraction(T: ArrayLike, v: float) -> Floats:
    """The effective share of N weighted trajectories, as N grows: (1 + v)^−T.

    Parameters
    ----------
    T : array_like
        The horizon: the steps in an episode.
    v : float
        The variance of one step's ratio, whose mean is 1.

    Returns
    -------
    ndarray
        Shaped like ``T``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.closed_forms.ess_fraction([1, 2], 1.0)
    array([0.5 , 0.25])
    """
    return np.exp(-log_weight_second_moment(T, v))


def differentiate(f: Callable[[Any], Any], mdp: MDP, policy: Softmax) -> Floats:
    """The gradient of a function of the action probabilities, by a complex step.

    It is the imaginary part of f at θ + ih, over h. This uses no score function, and unlike a
    finite difference it subtracts nothing, so it is right to the last digit.

    Parameters
    ----------
    f : callable
        An analytic function of the table ``pi[S, A]``, which must accept complex numbers.
    mdp : MDP
        The problem.
    policy : Softmax
        The policy at which to differentiate.

    Returns
    -------
    ndarray
        The shape of what ``f`` returns, followed by that of the policy's parameters.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit = vs.MDP.bandit([1, 0]), vs.Softmax([[0, 0]])
    >>> vs.closed_forms.differentiate(lambda pi: pi[0, 0], *bandit)
    array([[ 0.25, -0.25]])
    """
    theta, h, slopes = policy.parameters, 1e-30, []
    for direction in np.eye(theta.size).reshape(-1, *theta.shape):
        logits = direction if policy.features is None else policy.features @ direction
        weights = policy.probabilities(mdp.available) * np.exp(1j * h * logits)
        slopes.append(np.imag(f(weights / weights.sum(1, keepdims=True))) / h)
    return np.stack(slopes, -1).reshape(np.shape(slopes[0]) + theta.shape)


def direct_gradient(mdp: MDP, policy: Softmax) -> Floats:
    """The gradient of J without the score function, for a small problem with a horizon.

    It pushes the start distribution through the steps, and applies ``differentiate`` to that.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy at which to differentiate.

    Returns
    -------
    ndarray
        Shaped like the policy's parameters.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit = vs.MDP.bandit([1, 0]), vs.Softmax([[0, 0]])
    >>> vs.closed_forms.direct_gradient(*bandit)
    array([[ 0.25, -0.25]])
    """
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
