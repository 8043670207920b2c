"""``exact``: choose the route that suits an estimator's form."""

from varsim.common import checks
from varsim.dynamics import truth_of
from varsim.estimators import Estimator, Recursion
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.solving import recursion
from varsim.solving.limits import Intractable
from varsim.statistics import Moments


def exact(mdp: MDP, policy: Softmax, estimator: Estimator, *, batch: int = 1) -> Moments:
    """The mean and variance of the average of ``batch`` independent draws, with no sampling."""
    checks.instance("mdp", mdp, MDP)
    scores = checks.instance("policy", policy, Softmax).scores(mdp.available)
    batch = checks.count("batch", batch)
    form = checks.instance("estimator", estimator, Estimator).lower(mdp, policy)
    if not isinstance(form, Recursion):
        raise Intractable(f"{estimator} is no recursion; use simulate")
    mean, variance = recursion.moments(form, scores)
    return Moments(mean, variance / batch, truth_of(mdp, policy, form.estimand), batch)
