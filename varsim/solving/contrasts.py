"""Exact moments of episodes that are weighted by differences between their returns.

With g an episode's summed score and x its return minus the mean, both have mean 0 and episodes
are independent. The estimate sum over i, j of M[i, j] g_i x_j then has mean trace(M) E[gx], and

    variance = own Var[gx] + others E[g²] E[x²] + mutual E[gx]².

A group that shares its start has these moments given that start.
"""

from dataclasses import replace

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.errors import Intractable
from varsim.dynamics.returns import Sum, live
from varsim.dynamics.sweeps import Sweeps, require_tractable
from varsim.estimators.forms import PathRule
from varsim.policies import Scores

MAX_WORK = 5 * 10**8  # starts times steps times branches


def moments(rule: PathRule, scores: Scores) -> tuple[Floats, Floats]:
    """The mean and the variance of one draw."""
    assert rule.contrast is not None
    chain, (trace, own, others, mutual) = rule.chain, rule.contrast
    prompts = np.flatnonzero(chain.start)
    if rule.shared_start and len(prompts) * chain.rows * len(chain.state) > MAX_WORK:
        raise Intractable(f"{len(prompts):,} starts are too many to solve the problem for each")
    require_tractable(chain, scores)

    p, decay = live(chain), np.full(len(chain.state), chain.gamma)
    V = chain.to_go(p * decay, p * chain.reward)
    x = Sum(Sweeps(chain), p, lambda _: chain.reward, chain.reward_std, decay, V)
    advantage = np.concatenate([chain.by_pair(p * x.centred_term(t)) for t in chain.slabs()])

    def visits(start: Floats, factor: Floats) -> Floats:
        return replace(chain, start=start).occupancy(factor)[: chain.rows, :-1]

    def gradient(start: Floats) -> Floats:
        return scores.sum(np.einsum("ts,tsa->sa", visits(start, p * decay), advantage))

    gx, shift, xx = gradient(chain.start), np.zeros(len(chain.start)), x.moments[0, :-1, 2]
    if rule.shared_start:
        states = np.arange(len(chain.start))
        gx_squared = sum(chain.start[s] * gradient(1.0 * (states == s)) ** 2 for s in prompts)
    else:
        gx_squared, shift = gx**2, V[0, :-1] - chain.start @ V[0, :-1]
        xx = chain.start @ (xx + shift**2)
    ggxx = x.against_scores(shift, scores, 2)[2]
    gg_xx = scores.sum_squares(visits(chain.start * xx, p).sum(0)[:, None] * scores.pi)
    within = own * (ggxx - gx_squared) + others * gg_xx + mutual * gx_squared
    return rule.groups * trace * gx, rule.groups * (within + trace**2 * (gx_squared - gx**2))
