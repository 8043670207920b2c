"""Critics to hand to an estimator: the exact one, and ones that are wrong in a known way."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Floats, divide_or_zero, sum_by
from varsim.dynamics import Chain, values
from varsim.dynamics.truth import on_policy
from varsim.policies import Softmax
from varsim.problems import MDP


def exact_critic(mdp: MDP, policy: Softmax, *, of: str = "V") -> Floats:
    """A policy's exact values, as an array to edit and hand to an estimator.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy.
    of : {"V", "Q"}
        Whether the critic is of states, or of states and actions.

    Returns
    -------
    ndarray
        ``V[t, s]`` or ``Q[t, s, a]``; without a horizon there is no t axis.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> print(vs.estimators.exact_critic(mdp, policy, of="Q"))
    [[[1. 0.]]]
    """
    return np.array(getattr(values(mdp, policy), checks.choice("of", of, ("V", "Q"))))


def noisy_critic(
    mdp: MDP, policy: Softmax, std: float, *, of: str = "V", rng: Any = None
) -> Floats:
    """The exact critic plus a Gaussian error for each state (and action), the same at all times.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy.
    std : float
        The errors' standard deviation.
    of : {"V", "Q"}
        Whether the critic is of states, or of states and actions.
    rng : int, numpy.random.Generator or None
        Anything that ``numpy.random.default_rng`` takes.

    Returns
    -------
    ndarray
        ``V[t, s]`` or ``Q[t, s, a]``; without a horizon there is no t axis.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> critic = vs.estimators.noisy_critic(mdp, policy, std=0.5, rng=0)
    >>> round(vs.exact(mdp, policy, vs.GAE(critic, lam=1)).scale, 3)
    1.0
    """
    critic, generator = exact_critic(mdp, policy, of=of), np.random.default_rng(checks.seed(rng))
    shape = mdp.shape if of == "Q" else mdp.shape[:1]
    return critic + generator.normal(0, checks.number("std", std, 0), shape)


def aggregated_critic(mdp: MDP, policy: Softmax, clusters: ArrayLike, *, of: str = "V") -> Floats:
    """The best critic that cannot tell states apart within a cluster.

    Each entry is its cluster's mean of the exact critic at that step, weighted by the policy's
    discounted visits, and 0 where there are none.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy.
    clusters : array_like
        ``[S]``: a number for each state, equal within a cluster.
    of : {"V", "Q"}
        Whether the critic is of states, or of states and actions.

    Returns
    -------
    ndarray
        ``V[t, s]`` or ``Q[t, s, a]``; without a horizon there is no t axis.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp = vs.problems.bernoulli_bandit([[0.1, 0.1], [0.5, 0.5], [0.9, 0.9]])
    >>> print(vs.estimators.aggregated_critic(mdp, vs.Softmax([[0, 0]] * 3), [0, 0, 1]))
    [[0.3 0.3 0.9]]
    """
    critic, labels = exact_critic(mdp, policy, of=of), checks.finite("clusters", clusters)
    checks.shaped("clusters", labels, {"[S]": mdp.shape[:1]})
    distinct, cluster = np.unique(labels, return_inverse=True)
    weight = (visits(on_policy(mdp, policy)) * ~mdp.terminal)[..., None]
    if of == "Q":
        weight = weight * policy.probabilities(mdp.available)
    top, bottom = (
        sum_by(cluster, x.swapaxes(1, 2), len(distinct))
        for x in (weight * critic.reshape(weight.shape), weight)
    )
    return divide_or_zero(top, bottom)[..., cluster].swapaxes(1, 2).reshape(critic.shape)


def visits(chain: Chain) -> Floats:
    """``[T or 1, S]``: gamma^t P(s_t = s), summed over t if there is no horizon."""
    return chain.forward(chain.gamma)[: chain.rows, :-1]
