"""Exact moments of episodes that are weighted by differences between their returns.

With g an episode's summed score and x its return minus the mean, both have mean 0 and episodes
are independent. The estimate sum over i, j of M[i, j] g_i x_j then has mean trace(M) E[gx], and

    variance = own Var[gx] + others E[g²] E[x²] + mutual E[gx]².

A group that shares its start has these moments given that start.
"""

from functools import partial

import numpy as np

from varsim.common.arrays import Floats
from varsim.estimators.forms import PathRule, Recursion
from varsim.policies import Scores
from varsim.solving import recursion
from varsim.solving.steps import LinearStep
from varsim.solving.variance import EVERY_EVENT, Parts, Variance


def moments(rule: PathRule, scores: Scores) -> tuple[Floats, Floats]:
    """The mean and the variance of one draw."""
    assert rule.contrast is not None
    gx, variance = recursion.solve(Recursion(rule.chain, whole=0.0), scores, partial(_parts, rule))
    return rule.groups * rule.contrast.trace * gx, rule.groups * variance[0]


def _parts(rule: PathRule, step: LinearStep) -> Parts:
    assert rule.contrast is not None
    chain, scores, (trace, own, others, mutual) = step.chain, step.scores, rule.contrast
    gap = np.zeros(len(chain.start))  # x's mean in each start state
    if not rule.shared_start:
        gap = step.returns.first(float(chain.start @ step.returns.first()))
        gap -= chain.start @ gap
    variance = Variance(step, [EVERY_EVENT])
    ((between, within),), squares = variance.parts(gap)
    xx = variance.covariances[0][0][0, :-1] + gap**2
    begin = chain.start * (xx if rule.shared_start else chain.start @ xx)
    gg_xx = scores.sum_squares(
        chain.forward(1.0, begin)[: chain.rows, :-1].sum(0)[:, None] * scores.pi
    )
    total = own * within + others * gg_xx + mutual * step.mean(0.0) ** 2
    total += (mutual + trace**2 if rule.shared_start else own) * between
    return Parts(total[None], own * squares)
