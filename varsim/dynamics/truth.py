"""What estimators aim at: the values of a policy, and the gradient of J."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, frozen, sum_by
from varsim.common.results import Result
from varsim.dynamics.chain import Chain
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class Values(Result):
    """``J``, ``V[t, s]`` and ``Q[t, s, a]``; without a horizon there is no t axis.

    Q is 0 for an action that is not available.
    """

    shown = exported = ("J", "V", "Q")

    J: float
    _table: Floats  # as Chain.table
    _mdp: MDP

    @property
    def V(self) -> Floats:
        return self._table[0, :-1] if self._mdp.horizon is None else self._table[:-1, :-1]

    @cached_property
    def Q(self) -> Floats:
        mdp, o = self._mdp, self._mdp.outcomes
        S, A = mdp.shape
        pair, successor = o.state * A + o.action, np.where(o.terminated, S, o.next_state)
        later = self._table if mdp.horizon is None else self._table[1:]
        Q = np.empty((len(later), S * A))
        for t, V in enumerate(later):
            Q[t] = sum_by(pair, o.probability * (o.reward + mdp.gamma * V[successor]), S * A)
        return frozen(Q.reshape(*self.V.shape, A))


def values(mdp: MDP, policy: Softmax) -> Values:
    """The exact values of ``policy``, by dynamic programming."""
    V = _value_table(on_policy(mdp, policy))
    return Values(float(mdp.start @ V[0, :-1]), frozen(V), mdp)


def gradient(mdp: MDP, policy: Softmax) -> Floats:
    """The true gradient of J, shaped like the policy's parameters."""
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
