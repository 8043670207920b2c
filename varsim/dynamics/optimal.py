"""The baselines of least variance."""

import numpy as np

from varsim.common.arrays import Floats, divide_or_zero
from varsim.dynamics.chain import Chain
from varsim.dynamics.returns import Sum, live
from varsim.dynamics.sweeps import Sweeps, require_tractable
from varsim.policies import Scores


def whole_baseline(chain: Chain, scores: Scores) -> tuple[Floats, Floats]:
    """E[g²R] and E[g²] for each component, where g is the sum of an episode's scores."""
    require_tractable(chain, scores)
    p, decay = live(chain), np.full(len(chain.state), chain.gamma)
    V = chain.to_go(p * decay, p * chain.reward)
    J = chain.start @ V[0, :-1]
    returns = Sum(Sweeps(chain), p, lambda _: chain.reward, chain.reward_std, decay, V)
    squares, excess, _ = returns.against_scores(V[0, :-1] - J, scores, 2)
    return excess + J * squares, squares


def state_baseline(chain: Chain, scores: Scores, carry: float | None = None) -> Floats:
    """``[rows, S]``: the b of least total variance in the sum of carry^t psi_t (Qhat_t - b).

    With u_t = carry^t psi_t, and g that sum when b is V, it is V + E[u_t · g] / E[|u_t|²] over the
    visits to each state. ``carry`` is gamma unless given.
    """
    require_tractable(chain, scores)
    p, sweeps, gamma = live(chain), Sweeps(chain), chain.gamma
    c = gamma if carry is None else carry
    V, visits = chain.to_go(gamma * p, p * chain.reward), chain.occupancy(c * c * p)
    norm = scores.squared_norms.ravel()[chain.pair]

    def advantage(steps: slice) -> Floats:
        return chain.reward + gamma * chain.after(V, steps) - chain.here(V, steps)

    def pair_sums(decay: float, back: bool) -> Floats:
        """u_t against the terms of g that come later, or else earlier."""

        def coefficients(steps: slice) -> tuple[Floats, Floats, Floats]:
            early, late = decay * p * chain.here(visits, steps), p * advantage(steps)
            inject, collect = (late, early) if back else (early, late)
            move = np.broadcast_to(decay * p, late.shape)
            return move[..., None, None], inject[..., None], collect[..., None, None]

        return sweeps.pair_sums(scores, coefficients, back=back)[1]

    top = pair_sums(c, back=True) + pair_sums(c * gamma, back=False)
    for steps in chain.slabs():
        top[steps] += visits[steps, :-1] * chain.by_state(p * norm * advantage(steps))
    bottom = visits[: chain.rows, :-1] * chain.by_state(p * norm)
    return np.where(bottom > 0, V[: chain.rows, :-1] + divide_or_zero(top, bottom), 0)
