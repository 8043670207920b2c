"""An estimator from one plain function."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from varsim.common.arrays import Floats
from varsim.dynamics.truth import on_policy
from varsim.estimators.forms import Estimator, PathRule
from varsim.estimators.paths import Paths
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class FromPaths(Estimator):
    """The estimator ``sum of weight_t psi_t``, with weights from a function of your own.

    psi_t is the score of step t, and the sum runs over all the steps of a draw's episodes.

    Parameters
    ----------
    weigh : callable
        From `Paths` to an array ``[draw, member, step]``, or to another shape of `PathRule`'s.
    size : int
        The episodes in a draw.
    shared_start : bool
        Whether they all start in the same state, as responses to one prompt do.

    Examples
    --------
    >>> import varsim as vs
    >>> def whole_return(paths):
    ...     return paths.returns[..., None]
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> print(vs.exact(mdp, policy, vs.estimators.FromPaths(whole_return)).mean)
    [[ 0.25 -0.25]]
    """

    weigh: Callable[[Paths], Floats]
    size: int = 1
    _: KW_ONLY
    shared_start: bool = False

    def __post_init__(self) -> None:
        if not callable(self.weigh):
            raise TypeError(f"weigh must be a function of the paths, not {self.weigh!r:.60}")
        self._check_counts("size")
        self._check_flags("shared_start")

    def lower(self, mdp: MDP, policy: Softmax) -> PathRule:
        return PathRule(on_policy(mdp, policy), self.weigh, self.size, self.shared_start)
