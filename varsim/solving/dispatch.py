"""``exact``: choose the route that suits an estimator's form."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from varsim import lqg
from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.common.errors import Intractable
from varsim.dynamics import truth_of
from varsim.dynamics.rounding import EPSILON, NEGLIGIBLE, crowded, nudged, shaken, vouch
from varsim.estimators import Estimator, PathRule, Recursion
from varsim.estimators.forms import lowered
from varsim.policies import Scores, Softmax
from varsim.problems import MDP
from varsim.problems.lqg import LQG, Gaussian
from varsim.solving import contrasts, counts, listing, recursion
from varsim.statistics import Moments

Route = Callable[[PathRule, Scores], tuple[Floats, Floats]]


def exact(
    mdp: MDP | LQG, policy: Softmax | Gaussian, estimator: Estimator, *, batch: int = 1
) -> Moments:
    """The mean and the variance of an estimator, with no sampling.

    With g one draw of the estimator, they are E[g] and Var[g] / batch, for each parameter. Each is
    right to 1e-6 of its size. Without a horizon, a variance may be infinite.

    Parameters
    ----------
    mdp : MDP or LQG
        The problem.
    policy : Softmax or Gaussian
        The policy whose gradient, or whose J, is estimated.
    estimator : Estimator
        Such as ``Reinforce()`` or ``GRPO(8)``.
    batch : int
        The independent draws that an estimate is the mean of.

    Returns
    -------
    Moments
        ``.mean``, ``.variance`` and ``.total_variance``, and what follows from them: ``.bias``,
        ``.mse``, ``.scale`` and ``.cosine``.

    Raises
    ------
    Intractable
        If only `simulate` can give them, or float64 cannot. The message says why.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit, uniform = vs.MDP.bandit([1.0, 3.0]), vs.Softmax([[0, 0]])
    >>> vs.exact(bandit, uniform, vs.Reinforce())
    Moments(mean=[[-0.5,  0.5]], variance=[[1., 1.]], total_variance=2)
    >>> vs.exact(bandit, uniform, vs.Reinforce(baseline=2)).total_variance
    0.0
    """
    batch = checks.count("batch", batch)
    if isinstance(mdp, LQG):
        return lqg.exact(mdp, policy, estimator, batch)
    policy = checks.instance("policy", policy, Softmax)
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
    routes: list[Route] = [contrasts.moments] if rule.contrast else []
    routes += [counts.moments, listing.moments] if rule.tally else [listing.moments]
    reasons = []
    for route in routes:
        try:
            if route is contrasts.moments:  # it checks its own rounding
                return route(rule, scores)
            return _checked(route, rule, scores, estimator)
        except Intractable as error:
            reasons.append(str(error))
    advice = (
        "" if "simulate" in reasons[0] or "rounding" in reasons[0] else ". Use simulate instead"
    )
    raise Intractable(f"{estimator} has no tractable exact moments here: {reasons[0]}{advice}")


@np.errstate(over="ignore", invalid="ignore")
def _checked(
    route: Route, rule: PathRule, scores: Scores, estimator: Estimator
) -> tuple[Floats, Floats]:
    """A rule's moments, if they withstand rounding: the route's own, and that inside the rule."""
    mean, variance = route(rule, scores)
    if not np.isfinite(variance).all():
        raise ValueError(f"{estimator} gives NaN, or squares past the range of float64")
    tight = crowded(rule.chain)

    @cache
    def again(trial: int) -> tuple[Floats, Floats]:
        chain = shaken(rule.chain, trial)
        if tight:
            chain = replace(chain, reward=nudged(chain.reward, trial))
        return route(replace(rule, chain=chain), scores)

    squares = np.maximum(variance, 0) + mean**2
    bound, square_bound = 64 * EPSILON * np.sqrt(squares).sum(), 64 * EPSILON * squares.sum()
    zero, square_zero = bound, min(square_bound, NEGLIGIBLE)
    if tight:
        zero, bound, square_bound = EPSILON * abs(rule.chain.reward).max(), np.inf, np.inf
        square_zero = zero**2
    mean, variance = np.asarray(mean), np.asarray(variance)
    return (
        vouch("its mean", mean, bound, lambda trial: again(trial)[0], zero),
        vouch("its variance", variance, square_bound, lambda t: again(t)[1], square_zero).clip(0),
    )
