"""What the estimators are on an LQG problem."""

from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.dynamics.closed_loop import ClosedLoop
from varsim.estimators import GAE, TD, Estimator, Reinforce, RewardToGo
from varsim.lqg.score_function import ScoreForm, optimal_baseline
from varsim.problems.lqg import LQG


@dataclass(frozen=True, eq=False, repr=False)
class Pathwise(Estimator):
    """The derivative of the discounted return with all noises held fixed.

    This is the reparameterisation trick. With a = gain @ s + offset + exp(log_std) * eps, the
    return is a smooth function of the parameters, and the estimate is::

        d/dtheta of the sum of gamma^t r_t,   at the eps, w and s_0 that were drawn

    It needs the derivatives of the dynamics and of the reward, so the problem must be an `LQG`.

    Examples
    --------
    >>> import varsim as vs
    >>> problem, policy = vs.problems.gaussian_action(), vs.Gaussian(0, offset=1)
    >>> vs.exact(problem, policy, vs.Pathwise()).variance  # gain, offset, log_std
    array([ 0.,  4., 12.])
    """

    def lower(self, mdp: object, policy: object) -> NoReturn:
        raise TypeError(
            "Pathwise differentiates through the action, so it needs an LQG problem and a "
            "Gaussian policy, not a problem with discrete actions"
        )


class PathwiseForm(NamedTuple):
    loop: ClosedLoop


LQGForm = ScoreForm | PathwiseForm


@np.errstate(over="ignore", invalid="ignore")
def lowered(problem: LQG, policy: object, estimator: Estimator) -> LQGForm:
    """Check a request, and return the estimator's form."""
    loop = ClosedLoop(problem, policy)
    checks.instance("estimator", estimator, Estimator)  # type: ignore[type-abstract]
    # By exact type, as a subclass may stand for anything.
    if type(estimator) is Pathwise:
        loop.require_accurate_values()
        return PathwiseForm(loop)
    if type(estimator) is Reinforce:
        return _whole_return(loop, estimator.baseline)
    if type(estimator) is RewardToGo:
        return _advantages(loop, estimator, "baseline", lam=1.0)
    if type(estimator) is GAE:
        return _advantages(loop, estimator, "critic", estimator.lam)
    if type(estimator) is TD:
        return _advantages(loop, estimator, "critic", lam=0.0)
    raise ValueError(
        f"{type(estimator).__name__} is for discrete actions; "
        "an LQG problem takes Reinforce, RewardToGo, TD, GAE and Pathwise"
    )


def _whole_return(loop: ClosedLoop, baseline: float | str) -> ScoreForm:
    J, each = loop.objective(), np.ones(loop.parameters)
    form = ScoreForm(loop, loop.discounts * loop.reward, decay=1.0, whole=0 * each)
    if baseline in ("optimal", "optimal-scalar"):
        return form._replace(whole=each * optimal_baseline(form, shared=baseline != "optimal"))
    return form._replace(whole=each * (J if isinstance(baseline, str) else baseline))


def _advantages(
    loop: ClosedLoop, estimator: RewardToGo | GAE | TD, name: str, lam: float
) -> ScoreForm:
    if estimator.discount is not None:
        loop = ClosedLoop(loop.problem.replace(gamma=estimator.discount), loop.policy)
    loop.require_accurate_values()
    critic, problem = _critic(loop, name, getattr(estimator, name)), loop.problem
    if not isinstance(estimator, RewardToGo) and (cut := estimator.cut) and cut < problem.horizon:
        loop = ClosedLoop(problem.replace(horizon=cut), loop.policy)
        critic = np.concatenate([critic[:cut], critic[[cut]] * estimator.bootstrap])
    # Step by step, as the values were found, so that an exact critic cancels to the last bit.
    errors = np.array([loop.backup(later) for later in critic[1:]])
    errors[:, : loop.known, : loop.known] -= critic[:-1]
    if estimator.outer_discount:
        return ScoreForm(loop, loop.discounts * errors, decay=lam)
    return ScoreForm(loop, errors, decay=lam * problem.gamma)


def _critic(loop: ClosedLoop, name: str, given: ArrayLike) -> Floats:
    """``[T + 1, n + 1, n + 1]``: quadratics of (1, s), of which the last is 0."""
    if isinstance(given, str):
        if given != "value":
            raise ValueError(f"{name} is {given!r}, but the one name for an LQG problem is 'value'")
        return loop.V
    T, n, array = loop.problem.horizon, loop.known - 1, np.asarray(given)
    shapes = {"a number": (), "[T]": (T,), "[n, n]": (n, n), "[n + 1, n + 1]": (n + 1, n + 1)}
    shapes |= {"[T, n, n]": (T, n, n), "[T, n + 1, n + 1]": (T, n + 1, n + 1)}
    checks.shaped(name, array, shapes)
    critic = np.zeros((T + 1, n + 1, n + 1))
    if array.ndim < 2:
        critic[:-1, 0, 0] = array
    else:
        size = array.shape[-1]
        critic[:-1, -size:, -size:] = array / 2 + array.mT / 2
    return critic
