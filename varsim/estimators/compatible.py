"""A critic that is linear in the scores, and the natural gradient, which is its weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Floats, divide_or_zero
from varsim.common.tasks import interruptible
from varsim.dynamics import gradient
from varsim.dynamics.truth import on_policy
from varsim.estimators import tables
from varsim.estimators.approximation import visits
from varsim.estimators.forms import Estimator, Recursion
from varsim.policies import Softmax
from varsim.problems import MDP

MAX_FISHER_SIZE = 5000  # parameters


@dataclass(frozen=True, eq=False, repr=False)
class CompatibleCritic(Estimator):
    """Scores weighted by a fitted advantage f: ``sum of gamma^t psi_t f(s_t, a_t)``.

    f is the least-squares fit of the true advantage, linear in the scores. That is unbiased, and a
    fit on other features need not be.

    Parameters
    ----------
    features : array_like, optional
        ``[S, A, K]``, to fit on in place of the scores.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> round(vs.exact(mdp, policy, vs.CompatibleCritic()).scale, 3)
    1.0
    """

    features: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.features is not None:
            self._keep(features=checks.finite("features", self.features))

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        _, fitted = _fit(mdp, policy, self.features)
        return Recursion(on_policy(mdp, policy), carry=mdp.gamma, gain=0.0, offset=fitted[None])


def compatible_weights(mdp: MDP, policy: Softmax, features: ArrayLike | None = None) -> Floats:
    """The shortest w that minimises ``E[sum of gamma^t (A_t - w . psi_t)²]``, with A the advantage.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy.
    features : array_like, optional
        ``[S, A, K]``, to fit on in place of the scores.

    Returns
    -------
    ndarray
        Shaped like the parameters, or ``[K]``. Without ``features`` it is the natural gradient.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> print(vs.estimators.compatible_weights(mdp, policy))
    [[ 0.5 -0.5]]
    """
    return _fit(mdp, policy, features)[0]


def fisher(mdp: MDP, policy: Softmax) -> Floats:
    """The Fisher matrix of a policy, ``E[sum of gamma^t psi_t psi_t']``.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy, of up to 5,000 parameters.

    Returns
    -------
    ndarray
        ``[D, D]``, over the flattened parameters.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> print(vs.estimators.fisher(mdp, policy))
    [[ 0.25 -0.25]
     [-0.25  0.25]]
    """
    weight, scores = _pair_visits(mdp, policy).sum(0), policy.scores(mdp.available)
    if scores.size > MAX_FISHER_SIZE:
        raise ValueError(
            f"a Fisher matrix of {scores.size:,} parameters passes the limit of {MAX_FISHER_SIZE:,}"
        )
    if scores.features is not None:
        return interruptible(lambda: scores.table.T @ (weight.reshape(-1, 1) * scores.table))
    # A table's Fisher matrix has a block for each state: its visits times diag(pi) - pi pi'.
    matrix, state = np.zeros((scores.size, scores.size)), np.arange(mdp.shape[0])
    matrix.reshape(mdp.shape * 2)[state, :, state] -= weight[:, :, None] * scores.pi[:, None]
    np.fill_diagonal(matrix, weight * scores.complement)
    return matrix


def natural_gradient(mdp: MDP, policy: Softmax) -> Floats:
    """The pseudo-inverse of the Fisher matrix times the gradient of J.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy.

    Returns
    -------
    ndarray
        Shaped like the parameters.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> print(vs.estimators.natural_gradient(mdp, policy))
    [[ 0.5 -0.5]]
    """
    g = gradient(mdp, policy)
    if policy.features is not None:
        return _least_squares(fisher(mdp, policy), g)
    weight = _pair_visits(mdp, policy).sum(0)
    return _shortest(divide_or_zero(g, weight), weight)


def _fit(mdp: MDP, policy: Softmax, features: ArrayLike | None) -> tuple[Floats, Floats]:
    """The weights, and the fitted advantage ``[S, A]``."""
    weight = _pair_visits(mdp, policy)
    total = (weight * tables.per_pair("advantage", "advantage", mdp, policy)).sum(0)
    weight = weight.sum(0)
    target = divide_or_zero(total, weight)
    if features is None and policy.features is None:  # a table's scores span every advantage
        return _shortest(target, weight), target
    if features is None:
        x = policy.scores(mdp.available).table
    else:
        x = checks.finite("features", features)
        checks.shaped("features", x, {"[S, A, K]": (*mdp.shape, *(x.shape[2:3] or [1]))})
    x, root = x.reshape(target.size, -1), np.sqrt(weight).ravel()
    w = _least_squares(root[:, None] * x, root * target.ravel())
    return w, (x @ w).reshape(mdp.shape)


def _least_squares(matrix: Floats, target: Floats) -> Floats:
    return interruptible(lambda: np.linalg.lstsq(matrix, target, rcond=1e-13)[0].astype(float))


def _pair_visits(mdp: MDP, policy: Softmax) -> Floats:
    return visits(on_policy(mdp, policy))[..., None] * policy.probabilities(mdp.available)


def _shortest(logits: Floats, weight: Floats) -> Floats:
    """Remove what the policy cannot feel: a shift of a state's logits, and actions never taken."""
    taken = weight > 0
    return taken * (logits - divide_or_zero(logits.sum(1), taken.sum(1, dtype=float))[:, None])
