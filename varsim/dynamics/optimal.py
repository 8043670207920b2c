"""The baselines of least variance."""

import numpy as np

from varsim.common.arrays import Floats, divide_or_zero
from varsim.common.errors import Intractable
from varsim.dynamics.chain import Chain
from varsim.dynamics.components import pair_sums, require_tractable
from varsim.dynamics.returns import Return
from varsim.policies import Scores

_ENDLESS = 1e30  # stands for an infinite E[g²], beside which E[g² (R - J)] is small


def whole_baseline(chain: Chain, scores: Scores) -> tuple[Floats, Floats]:
    """E[g²R] and E[g²] for each component, where g is the sum of an episode's scores."""
    top, bottom = whole_baseline_by_state(chain, scores)
    return (top, bottom) if scores.features is None else (top.sum(0), bottom.sum(0))


def whole_baseline_by_state(chain: Chain, scores: Scores) -> tuple[Floats, Floats]:
    """The same, with each product of two scores counted in the earlier one's state.

    R - J is a sum of discounted advantages, and scores and advantages have mean 0 given the past.
    So psi_t² meets the advantages up to t, and psi_t psi_u, for t < u, only the one at u.
    """
    require_tractable(chain, scores)
    returns, gamma = Return(chain), chain.gamma
    J, visits = float(chain.start @ returns.first()), chain.forward(gamma)

    def earned(steps: slice) -> Floats:
        return chain.here(visits, steps) * returns.advantages(steps)

    def squares(chain: Chain) -> Floats:
        """``[2, S, ...]``: the terms in psi_t², with and without R - J."""
        before = chain.forward(1.0, chain.start * returns.first(J), earned)
        tables = np.stack([before[: chain.rows].sum(0), chain.forward(1.0)[: chain.rows].sum(0)])
        weights = tables.take(chain.state, axis=1)
        weights[0] += sum(earned(steps).sum(0) for steps in chain.slabs())
        by_pair = chain.by_pair(chain.probability * weights)
        if scores.features is None:
            return scores.sum_squares(by_pair)
        return np.einsum("nsa,sad->nsd", by_pair, scores.table.reshape(scores.features.shape) ** 2)

    def discounts(steps: slice) -> Floats:
        return gamma * chain.here(visits, steps)

    own, bottom = chain.despite_divergence(squares)
    pairs, _ = pair_sums(chain, scores, gamma, returns.advantages, discounts, back=True)
    if np.isinf(bottom).any() and (chain.visited & chain.can_end).any():
        raise Intractable(
            "some episodes end and others never do, so E[g²] is infinite and the optimal baseline "
            "E[g²R] / E[g²] is undefined; give a horizon, or use RewardToGo"
        )
    excess = np.where(np.isinf(bottom), 0, own + 2 * pairs)
    bottom[np.isinf(bottom)] = _ENDLESS
    return excess + J * bottom, bottom


def state_baseline(chain: Chain, scores: Scores, carry: float | None = None) -> Floats:
    """``[rows, S]``: the b of least total variance in the sum of carry^t psi_t (Qhat_t - b).

    With u_t = carry^t psi_t, and g that sum when b is V, it is V + E[u_t · g] / E[|u_t|²] over the
    visits to each state. ``carry`` is gamma unless given.
    """
    require_tractable(chain, scores)
    gamma, returns = chain.gamma, Return(chain)
    c = gamma if carry is None else carry
    visits, advantages = chain.forward(c * c), returns.advantages
    norm = chain.probability * scores.squared_norms.ravel()[chain.pair]

    # u_t against the terms of g that come later, those that come earlier, and its own.
    _, top = pair_sums(chain, scores, c, advantages, lambda t: c * chain.here(visits, t), True)
    decay = c * gamma
    top += pair_sums(
        chain, scores, decay, lambda t: decay * chain.here(visits, t), advantages, False
    )[1]
    for steps in chain.slabs():
        top[steps] += visits[steps, :-1] * chain.by_state(norm * advantages(steps))
    bottom = visits[: chain.rows, :-1] * chain.by_state(norm)
    return np.where(bottom > 0, returns.rough()[: chain.rows, :-1] + divide_or_zero(top, bottom), 0)
