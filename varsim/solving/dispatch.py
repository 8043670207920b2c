"""``exact``: choose the route that suits an estimator's form."""

import numpy as np

from varsim import lqg
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.errors import Intractable
from varsim.dynamics import truth_of
from varsim.estimators import Estimator, PathRule, Recursion
from varsim.estimators.forms import lowered
from varsim.policies import Scores, Softmax
from varsim.problems import MDP
from varsim.solving import contrasts, counts, listing, recursion
from varsim.statistics import Moments


def exact(mdp: MDP, policy: Softmax, estimator: Estimator, *, batch: int = 1) -> Moments:
    """The mean and variance of the average of ``batch`` independent draws, with no sampling.

    Raises ``Intractable``, with the reason, where only ``simulate`` can give them.
    """
    batch = checks.count("batch", batch)
    if isinstance(mdp, lqg.LQG):
        return lqg.exact(mdp, policy, estimator, batch)
    form, scores = lowered(mdp, policy, estimator)
    if isinstance(form, Recursion):
        mean, variance = recursion.moments(form, scores)
    else:
        mean, variance = _of_rule(form, scores, estimator)
    truth = truth_of(mdp, policy, form.estimand)
    if form.estimand == "J":
        return Moments(float(mean), float(variance) / batch, truth, batch, form.cost)
    return Moments(mean, variance / batch, truth, batch, form.cost)


def _of_rule(rule: PathRule, scores: Scores, estimator: Estimator) -> tuple[Floats, Floats]:
    routes = [contrasts.moments] if rule.contrast else []
    routes += [counts.moments, listing.moments] if rule.tally else [listing.moments]
    reasons = []
    for route in routes:
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                mean, variance = route(rule, scores)
        except Intractable as error:
            reasons.append(str(error))
            continue
        if not np.isfinite(variance).all():
            raise ValueError(f"{estimator} gives NaN, or squares past the range of float64")
        return mean, np.maximum(variance, 0)  # rounding can leave a true 0 just below
    advice = "" if "simulate" in reasons[0] else ". Use simulate instead"
    raise Intractable(f"{estimator} has no tractable exact moments here: {reasons[0]}{advice}")
