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
    """The policy's ``V[t, s]`` or ``Q[t, s, a]``; without a horizon there is no t axis."""
    return np.array(getattr(values(mdp, policy), checks.choice("of", of, ("V", "Q"))))


def noisy_critic(
    mdp: MDP, policy: Softmax, std: float, *, of: str = "V", rng: Any = None
) -> Floats:
    """The exact critic plus a Gaussian error for each state (and action), the same at all times."""
    critic, generator = exact_critic(mdp, policy, of=of), np.random.default_rng(checks.seed(rng))
    shape = mdp.shape if of == "Q" else mdp.shape[:1]
    return critic + generator.normal(0, checks.number("std", std, 0), shape)


def aggregated_critic(mdp: MDP, policy: Softmax, clusters: ArrayLike, *, of: str = "V") -> Floats:
    """The best critic that cannot tell states apart within a cluster.

    ``clusters[S]`` labels the states. Each entry is its cluster's mean of the exact critic at that
    step, weighted by the policy's discounted visits, and 0 where there are none.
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
    return chain.occupancy(chain.gamma * chain.probability)[: chain.rows, :-1]
