"""The ratios between a target policy and the behaviour policy that acts for it."""

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, divide_or_zero
from varsim.dynamics import Chain
from varsim.dynamics.truth import on_policy
from varsim.policies import Softmax
from varsim.problems import MDP

_NEGLIGIBLE = -50.0  # the log of a term beside 1


def probabilities(mdp: MDP, policy: Softmax, name: str = "behavior") -> Floats:
    """``[S, A]``, for another policy than the one whose gradient is wanted."""
    return checks.instance(name, policy, Softmax).probabilities(mdp.available, name)


def acting(mdp: MDP, behavior: Softmax, name: str = "behavior") -> Chain:
    """The chain under such a policy."""
    return Chain.of(mdp, probabilities(mdp, behavior, name))


def ratios(mdp: MDP, target: Softmax, behavior: Softmax, allow_uncovered: bool = False) -> Floats:
    """``[S, A]``: target over behaviour, and 0 for an action that the behaviour never takes."""
    pi, mu = target.probabilities(mdp.available), probabilities(mdp, behavior)
    uncovered = (pi > 0) & (mu == 0)
    if uncovered.any() and not allow_uncovered:
        uncovered &= reached(on_policy(mdp, target))[:, None]
        if uncovered.any():
            s, a = np.argwhere(uncovered)[0]
            raise ValueError(
                f"behavior does not cover the target: at {mdp.describe(s, a)} it has probability "
                f"0 and the target has {pi[s, a]:.3g}, so no weight can correct for it. "
                "An estimator with allow_uncovered=True shows the bias that follows"
            )
    if not allow_uncovered and (lost := (mu == 0) & mdp.available).any():
        # Both probabilities may underflow, though their term pi² / mu of E[rho²] is large.
        with np.errstate(invalid="ignore"):
            log_term = 2 * _relative_logits(mdp, target) - _relative_logits(mdp, behavior)
        lost &= np.isfinite(log_term) & (log_term > _NEGLIGIBLE)
        if lost.any() and (lost := lost & reached(on_policy(mdp, target))[:, None]).any():
            raise ValueError(
                f"at {mdp.describe(*np.argwhere(lost)[0])}, behavior's probability is below the "
                "range of float64, but its ratio is too large to leave out"
            )
    with np.errstate(over="ignore"):
        ratio = divide_or_zero(pi, mu)
    if np.isinf(ratio).any():
        where = mdp.describe(*np.argwhere(np.isinf(ratio))[0])
        raise ValueError(f"at {where}, the target over behavior passes the range of float64")
    return ratio


def clipped(rho: Floats, clip: float | None) -> tuple[Floats, Floats]:
    """What a clipped objective leaves of each ratio, at a positive and at a negative advantage."""
    if clip is None:
        return rho, rho
    return np.where(rho > 1 + clip, 0, rho), np.where(rho < 1 - clip, 0, rho)


def reached(chain: Chain) -> Bools:
    """``[S]``: the states in which an episode can act before its horizon."""
    if chain.horizon is None or chain.horizon >= chain.shape[0]:
        return chain.visited
    found = np.append(chain.start > 0, False)
    for _ in range(chain.horizon - 1):
        found[chain.successor[found[chain.state]]] = True
    return found[:-1]


def _relative_logits(mdp: MDP, policy: Softmax) -> Floats:
    """``[S, A]``: log probabilities, to within the log of the number of actions."""
    logits = np.where(mdp.available, policy.logits, -np.inf)
    return logits - logits.max(1, keepdims=True)
