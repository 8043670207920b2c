"""What estimators aim at: the values of a policy, and the gradient of J."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, frozen, sum_by
from varsim.common.results import Result
from varsim.dynamics.chain import Chain
from varsim.dynamics.closed_loop import ClosedLoop
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.problems.lqg import LQG, Gaussian


@dataclass(frozen=True, eq=False, repr=False)
class Values(Result):
    """``J``, ``V[t, s]`` and ``Q[t, s, a]``; without a horizon there is no t axis.

    Q is 0 for an action that is not available.
    """

    shown = exported = ("J", "V", "Q")

    J: float
    V: Floats
    _action_values: Callable[[], Floats]

    @cached_property
    def Q(self) -> Floats:
        return self._action_values()


def values(mdp: MDP | LQG, policy: Softmax | Gaussian) -> Values:
    """The exact values of ``policy``, by dynamic programming."""
    if isinstance(mdp, LQG):
        loop = ClosedLoop(mdp, policy)
        return Values(loop.objective(), loop.V[:-1], loop.action_values)
    table = frozen(_value_table(on_policy(mdp, checks.instance("policy", policy, Softmax))))
    V = table[0, :-1] if mdp.horizon is None else table[:-1, :-1]
    return Values(float(mdp.start @ table[0, :-1]), V, partial(_action_values, mdp, table))


def _action_values(mdp: MDP, table: Floats) -> Floats:
    (S, A), o = mdp.shape, mdp.outcomes
    pair, successor = o.state * A + o.action, np.where(o.terminated, S, o.next_state)
    later = table if mdp.horizon is None else table[1:]
    Q = np.empty((len(later), S * A))
    for t, V in enumerate(later):
        Q[t] = sum_by(pair, o.probability * (o.reward + mdp.gamma * V[successor]), S * A)
    return frozen(Q.reshape((S, A) if mdp.horizon is None else (-1, S, A)))


def gradient(mdp: MDP | LQG, policy: Softmax | Gaussian) -> Floats:
    """The true gradient of J, shaped like the policy's parameters."""
    if isinstance(mdp, LQG):
        return ClosedLoop(mdp, policy).gradient()
    policy = checks.instance("policy", policy, Softmax)
    chain = on_policy(mdp, policy)
    V, visits = _value_table(chain), chain.occupancy(chain.gamma * chain.probability)
    weight = np.zeros(len(chain.state))
    for steps in chain.slabs():
        advantage = chain.reward + chain.gamma * chain.after(V, steps) - chain.here(V, steps)
        weight += np.einsum("tk,tk->k", chain.here(visits, steps), advantage)
    return policy.scores(mdp.available).sum(chain.by_pair(chain.probability * weight))


def truth_of(mdp: MDP, policy: Softmax, estimand: str) -> Callable[[], Floats | float]:
    """A function that computes what an estimator of ``estimand``, "gradient" or "J", aims at."""
    return partial(_objective if estimand == "J" else gradient, mdp, policy)


def _objective(mdp: MDP, policy: Softmax) -> float:
    return values(mdp, policy).J


def on_policy(mdp: MDP, policy: Softmax) -> Chain:
    """The chain of ``mdp`` under ``policy``."""
    checks.instance("mdp", mdp, MDP)
    return Chain.of(mdp, checks.instance("policy", policy, Softmax).probabilities(mdp.available))


def _value_table(chain: Chain) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        V = chain.to_go(chain.gamma * chain.probability, chain.probability * chain.reward)
    if not np.isfinite(V[0]).all():
        raise ValueError("rewards add up to values past the range of float64")
    return V
