"""``variance_split``: how much of an estimator's variance each kind of chance causes."""

import numpy as np

from varsim.common.arrays import Floats
from varsim.common.errors import Intractable
from varsim.common.results import Result
from varsim.estimators import Estimator, Recursion
from varsim.estimators.forms import lowered
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.problems.lqg import LQG
from varsim.solving.recursion import moments_by_source
from varsim.statistics.results import Estimated

SOURCES = ("start", "actions", "transitions", "noise")


class VarianceSplit(Result):
    """The variance of one estimate in four parts, each shaped like the estimate."""

    shown = (*SOURCES, "total_variance", "shares")
    exported = (*shown, "totals")

    start: Estimated
    actions: Estimated
    transitions: Estimated
    noise: Estimated

    @property
    def variance(self) -> Estimated:
        return self.start + self.actions + self.transitions + self.noise

    @property
    def totals(self) -> Floats:
        """``[4]``: each part, summed over the estimate's components."""
        return np.array([np.sum(getattr(self, source)) for source in SOURCES])

    @property
    def total_variance(self) -> float:
        return float(self.totals.sum())

    @property
    def shares(self) -> Floats | None:
        """``[4]``: the totals as fractions of their sum; None if that is 0 or infinite."""
        return self.totals / self.total_variance if 0 < self.total_variance < np.inf else None


def variance_split(mdp: MDP, policy: Softmax, estimator: Estimator) -> VarianceSplit:
    """Divide an estimator's exact variance among the start, the actions, the transitions and noise.

    Reveal an episode one event at a time: the start state, and then at each step the action, its
    outcome (the next state, the mean reward and whether the episode ends) and the reward's noise.
    Each event changes M = E[estimate | history]. The changes are uncorrelated, so

        Var[estimate] = sum over events of E[(M after - M before)²],

    and a part is that sum over one kind of event. A state baseline changes only the actions' part.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy whose gradient, or J, is estimated.
    estimator : Estimator
        One that is a ``Recursion``: it takes one episode, and is linear in its rewards.

    Returns
    -------
    VarianceSplit
        ``start``, ``actions``, ``transitions`` and ``noise`` are shaped like the estimate, and add
        up to ``exact(...).variance``. ``totals`` and ``shares`` hold one number for each.

    Raises
    ------
    Intractable
        If the estimator is no ``Recursion``, or the problem is past the limits of ``exact``.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit, policy = vs.MDP.bandit([4, 2], 1.0), vs.Softmax([[0, 0]])
    >>> vs.variance_split(bandit, policy, vs.Reinforce()).totals
    array([0. , 4.5, 0. , 0.5])
    >>> vs.variance_split(bandit, policy, vs.Reinforce(baseline=3)).totals
    array([0. , 0. , 0. , 0.5])
    """
    if isinstance(mdp, LQG):
        raise Intractable("variance_split takes an MDP; on an LQG problem, exact gives the whole")
    form, scores = lowered(mdp, policy, estimator)
    if not isinstance(form, Recursion):
        raise Intractable(
            f"the variance of {estimator} cannot be split: that takes a Recursion, an estimator "
            "that is a linear recursion over one episode, such as RewardToGo or GAE. "
            "exact or simulate gives its whole variance"
        )
    _, parts = moments_by_source(form, scores)
    return VarianceSplit(*(map(float, parts) if form.estimand == "J" else parts))
