"""The baseline of Sutton and Barto's gradient bandit, which has a meaning only during training."""

from dataclasses import dataclass
from typing import NoReturn

from varsim.common.arrays import Floats
from varsim.dynamics.truth import on_policy
from varsim.estimators.forms import Estimator, PathRule
from varsim.estimators.paths import Paths
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class AverageSoFar(Estimator):
    """REINFORCE minus the mean of all the run's returns so far, the present ones included.

    The estimate is (sum of psi_t)(R - that mean), as in Sutton and Barto's gradient bandit. It has
    a meaning only in `train`.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit, policy = vs.MDP.bandit([5.0, 4.0], 1.0), vs.Softmax([[0, 0]])
    >>> vs.train(bandit, policy, vs.learning.AverageSoFar(), updates=500, rng=0).final > 4.9
    True
    """

    def lower(self, mdp: MDP, policy: Softmax) -> PathRule:
        return PathRule(on_policy(mdp, policy), _refuse)

    def advance(
        self, paths: Paths, memory: tuple[Floats, int] | None
    ) -> tuple[Floats, tuple[Floats, int]]:
        total, updates = memory or (0.0, 0)
        total, updates = total + paths.returns.mean(1, keepdims=True), updates + 1
        return (paths.returns - total / updates)[..., None], (total, updates)


def _refuse(paths: Paths) -> NoReturn:
    raise ValueError("AverageSoFar needs a run's history: use train, or MovingAverage in its place")
