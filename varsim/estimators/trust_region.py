"""The surrogate objective of TRPO, beside the objective that it stands for."""

import numpy as np

from varsim.common.results import Result
from varsim.dynamics import values
from varsim.estimators import tables
from varsim.estimators.approximation import visits
from varsim.estimators.ratios import acting
from varsim.policies import Softmax
from varsim.problems import MDP


class Surrogate(Result):
    """``value`` is the surrogate, and ``error`` is J minus it.

    ``kl`` is the mean of KL(policy || behavior) over the behaviour's discounted visits, and
    ``max_kl`` its largest value in a state that the behaviour visits.
    """

    shown = ("J", "value", "error", "kl", "max_kl")

    J: float
    value: float
    error: float
    kl: float
    max_kl: float


def surrogate(mdp: MDP, policy: Softmax, behavior: Softmax) -> Surrogate:
    """TRPO's surrogate for a new policy's J, beside J itself.

    The surrogate is J(old) plus the new policy's advantage over the old, in the states that the old
    one visits.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The new policy.
    behavior : Softmax
        The old policy.

    Returns
    -------
    Surrogate
        With the surrogate's ``value``, the true ``J``, and their difference ``error``. ``kl`` is
        the mean of KL(new ‖ old) over the old policy's discounted visits, and ``max_kl`` its
        largest value in a visited state. TRPO's constraint runs the other way, KL(old ‖ new).

    Examples
    --------
    >>> import varsim as vs
    >>> new, old = vs.Softmax.from_probabilities([[0.9, 0.1]]), vs.Softmax([[0.0, 0.0]])
    >>> result = vs.estimators.surrogate(vs.MDP.bandit([1.0, 0.0]), new, old)
    >>> print(f"{result.value:.3f} {result.J:.3f} {result.kl:.3f}")
    0.900 0.900 0.368
    """
    from scipy.special import kl_div

    J, weight = values(mdp, policy).J, visits(acting(mdp, behavior)) * ~mdp.terminal
    pi, mu = policy.probabilities(mdp.available), behavior.probabilities(mdp.available)
    advantage = tables.per_pair("advantage", "advantage", mdp, behavior)
    value = values(mdp, behavior).J + float(np.einsum("ts,sa,tsa->", weight, pi - mu, advantage))
    seen = weight.any(0)
    kl = kl_div(pi[seen], mu[seen]).sum(1)
    mean_kl = float(np.average(kl, weights=weight.sum(0)[seen]))
    return Surrogate(J, value, J - value, mean_kl, float(kl.max()))
