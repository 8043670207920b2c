"""``exact`` on an LQG problem."""

import numpy as np

from varsim.dynamics.closed_loop import ClosedLoop
from varsim.estimators import Estimator
from varsim.lqg import pathwise, score_function
from varsim.lqg.forms import PathwiseForm, lowered
from varsim.problems.lqg import LQG
from varsim.statistics import Moments

_SLOW = 6 * 10**8  # steps x parameters x (2n + m)³ that take about two seconds


def is_large(problem: LQG) -> bool:
    """Whether sampling an estimator is much quicker than solving for its moments."""
    n, m = problem.shape
    return problem.horizon * m * (n + 2) * (2 * n + m + 1) ** 3 > _SLOW


@np.errstate(over="ignore", invalid="ignore")
def exact(problem: LQG, policy: object, estimator: Estimator, batch: int) -> Moments:
    form = lowered(problem, policy, estimator)
    if isinstance(form, PathwiseForm):
        mean, variance = pathwise.moments(form.loop)
    else:
        mean, variance = score_function.moments(form)
    form.loop.require_finite(variance.sum(), "the variance, or a term of it, passes")
    return Moments(mean, variance.clip(0) / batch, ClosedLoop(problem, policy).gradient, batch)
