"""What estimators aim at: the values of a policy, and the gradient of J."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats, frozen, sum_by
from varsim.common.errors import Intractable
from varsim.common.results import Result
from varsim.dynamics.chain import MAX_TABLE_ENTRIES, Chain
from varsim.dynamics.closed_loop import ClosedLoop
from varsim.dynamics.returns import MAX_ENTRIES, Return
from varsim.dynamics.rounding import ACCURACY, EPSILON, shaken, vouch, vouch_sum
from varsim.policies import Scores, Softmax
from varsim.problems import MDP
from varsim.problems.lqg import LQG, Gaussian


class Values(Result):
    """A policy's objective, and its values of states and of actions.

    Attributes
    ----------
    J : float
        The expected discounted return of an episode.
    V : ndarray
        ``V[t, s]``, the expected discounted return from state s at step t.
    Q : ndarray
        ``Q[t, s, a]``, the same after action a; 0 for an action that is not available. It is
        computed when first asked for. Without a horizon, V and Q have no t axis.
    """

    shown = exported = ("J", "V", "Q")

    J: float
    V: Floats
    _action_values: Callable[[], Floats]

    @cached_property
    def Q(self) -> Floats:
        return self._action_values()


def values(mdp: MDP | LQG, policy: Softmax | Gaussian) -> Values:
    """The exact values of a policy, by dynamic programming.

    They solve Bellman's equations, with V = 0 after termination and at the horizon::

        Q_t(s, a) = E[r + gamma V_{t+1}(s')]      V_t(s) = sum over a of pi(a|s) Q_t(s, a)

    Parameters
    ----------
    mdp : MDP or LQG
        The problem.
    policy : Softmax or Gaussian
        The policy that acts.

    Returns
    -------
    Values
        ``.J``, ``.V[t, s]`` and ``.Q[t, s, a]``; without a horizon there is no t axis. On an
        ``LQG`` problem, V[t] and Q[t] are symmetric matrices: the value is x'V[t]x with x = (1, s),
        and x'Q[t]x with x = (1, s, a).

    Examples
    --------
    >>> import varsim as vs
    >>> found = vs.values(vs.MDP.bandit([1.0, 3.0]), vs.Softmax([[0, 0]]))
    >>> found.J, found.Q.tolist()
    (2.0, [[[1.0, 3.0]]])
    """
    if isinstance(mdp, LQG):
        loop = ClosedLoop(mdp, policy)
        return Values(loop.objective(), loop.V[:-1], loop.action_values)
    table = frozen(value_table(on_policy(mdp, checks.instance("policy", policy, Softmax))))
    V = table[0, :-1] if mdp.horizon is None else table[:-1, :-1]
    return Values(float(mdp.start @ table[0, :-1]), V, partial(_action_values, mdp, table))


def gradient(mdp: MDP | LQG, policy: Softmax | Gaussian) -> Floats:
    """The true gradient of J, by the policy gradient theorem.

    With psi the gradient of log pi(a|s), it is::

        E[sum over t of gamma^t psi(s_t, a_t) (Q_t(s_t, a_t) - V_t(s_t))]

    Parameters
    ----------
    mdp : MDP or LQG
        The problem.
    policy : Softmax or Gaussian
        The policy, at whose parameters the gradient is taken.

    Returns
    -------
    ndarray
        Shaped like the policy's parameters. A gradient that is only rounding is exactly 0.

    Raises
    ------
    Intractable
        If the problem is too large, or float64 cannot give the gradient to 1e-6 of its size.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.gradient(vs.MDP.bandit([1.0, 3.0]), vs.Softmax([[0, 0]]))
    array([[-0.5,  0.5]])
    """
    if isinstance(mdp, LQG):
        return ClosedLoop(mdp, policy).gradient()
    policy = checks.instance("policy", policy, Softmax)
    return gradient_on(on_policy(mdp, policy), policy.scores(mdp.available))


def truth_of(mdp: MDP, policy: Softmax, estimand: str) -> Callable[[], Floats | float]:
    """A function that computes what an estimator of ``estimand``, "gradient" or "J", aims at."""
    return partial(_objective if estimand == "J" else gradient, mdp, policy)


def on_policy(mdp: MDP, policy: Softmax) -> Chain:
    """The Markov chain that a policy makes of a problem, which an estimator's form starts from.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy that acts.

    Returns
    -------
    Chain
        Every action and outcome of positive probability, with that probability.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.estimators.on_policy(vs.MDP.bandit([1.0, 3.0]), vs.Softmax([[0, 0]])).probability
    array([0.5, 0.5])
    """
    checks.instance("mdp", mdp, MDP)
    return Chain.of(mdp, checks.instance("policy", policy, Softmax).probabilities(mdp.available))


@np.errstate(over="ignore", invalid="ignore")
def value_table(chain: Chain) -> Floats:
    """The table of V, also in the states that no episode reaches."""
    if chain.horizon is None:
        chain = replace(chain, start=np.ones(chain.shape[0]))
    V = chain.backward(chain.gamma, chain.reward)
    if not np.isfinite(V[0]).all():
        raise ValueError("rewards add up to values past the range of float64")
    if chain.horizon is not None:
        if 1 < chain.horizon <= MAX_ENTRIES / chain.shape[0]:  # so that a critic is right to a bit
            V += Return(chain).correction(V)
        return V
    if chain.reward.min() >= 0 or chain.reward.max() <= 0:
        return V
    terms = chain.backward(chain.gamma, abs(chain.reward)).max()
    if 100 * EPSILON * terms < ACCURACY / 10 * max(abs(V).max(), abs(chain.reward).max()):
        return V

    def refined(chain: Chain) -> Floats:
        """Gains and losses cancel over very many steps, but the TD errors of V are small."""
        table = (returns := Return(chain)).rough()
        for _ in range(2):
            table += returns.correction(table)
        return table

    return vouch("V", refined(chain), np.inf, lambda trial: refined(shaken(chain, trial)))


@np.errstate(over="ignore", invalid="ignore")
def gradient_on(chain: Chain, scores: Scores) -> Floats:
    """The gradient of J on a policy's own chain."""

    chain.limit_tables(MAX_ENTRIES, "a gradient")
    if chain.horizon is None and not Return(chain).advantages(slice(0, 1))[0, chain.counted].any():
        return np.zeros(scores.shape)  # even if the visits are too many for float64

    def total(chain: Chain) -> Floats:
        return scores.sum(weighted_by_visits(chain, chain.gamma, Return(chain).advantages))

    def magnitudes() -> tuple[Floats, float]:
        sizes, reward = Return(chain).magnitudes(), abs(chain.reward)
        weights = weighted_by_visits(
            chain, chain.gamma, lambda t: reward + chain.after(sizes, t) + chain.here(sizes, t)
        )
        largest = max(sizes.max(), reward.max()) * np.sqrt(scores.squared_norms.max())
        return scores.sum_magnitudes(weights), largest

    return vouch_sum(
        "the gradient",
        chain,
        total(chain),
        *magnitudes(),
        lambda trial: total(shaken(chain, trial)),
    )


def weighted_by_visits(
    chain: Chain, factor: float | Floats, x: Callable[[slice], Floats]
) -> Floats:
    """``[S, A]``: by state and action, E[sum over t of x_t times the factors before t]."""
    visits, total = chain.forward(factor), np.zeros(len(chain.state))
    for steps in chain.slabs():
        total += np.einsum("tk,tk->k", chain.here(visits, steps), x(steps))
    return chain.by_pair(chain.probability * total)


def _objective(mdp: MDP, policy: Softmax) -> float:
    return values(mdp, policy).J


def _action_values(mdp: MDP, table: Floats) -> Floats:
    (S, A), o = mdp.shape, mdp.outcomes
    if (entries := S * A * (mdp.horizon or 1)) > MAX_TABLE_ENTRIES:
        raise Intractable(f"Q would have {entries:,} entries; the limit is {MAX_TABLE_ENTRIES:,}")
    pair, successor = o.state * A + o.action, np.where(o.terminated, S, o.next_state)
    later = table if mdp.horizon is None else table[1:]
    Q, length = np.empty((len(later), S * A)), 2**17 // len(pair) + 1
    for t in range(0, len(later), length):
        returns = o.reward + mdp.gamma * later[t : t + length].take(successor, axis=1)
        Q[t : t + length] = sum_by(pair, o.probability * returns, S * A)
    return frozen(Q.reshape((S, A) if mdp.horizon is None else (-1, S, A)))
