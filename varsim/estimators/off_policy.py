"""Estimators on trajectories that another policy has drawn."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Floats
from varsim.dynamics import Chain
from varsim.estimators import tables
from varsim.estimators.forms import Estimand, Estimator, Form, PathRule, Recursion
from varsim.estimators.ratios import acting, clipped, ratios
from varsim.estimators.unpadded import Advantages, Steps, Unpadded
from varsim.policies import Softmax
from varsim.problems import MDP

WEIGHTS = "trajectory", "per-decision", "one-step", "self-normalised", "none"


@dataclass(frozen=True, eq=False, repr=False)
class OffPolicy(Estimator):
    behavior: Softmax
    _: KW_ONLY
    allow_uncovered: bool = False

    def __post_init__(self) -> None:
        checks.instance("behavior", self.behavior, Softmax)
        self._check_flags("allow_uncovered")

    def _chain_and_ratios(self, mdp: MDP, policy: Softmax) -> tuple[Chain, Floats]:
        rho = ratios(mdp, policy, self.behavior, self.allow_uncovered)
        return acting(mdp, self.behavior), rho


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceWeighted(OffPolicy):
    """REINFORCE on the trajectories of another policy, corrected by importance weights.

    rho_t is the target's probability of the action at step t over the behaviour's, and W is the
    product of an episode's rho_t. By default one draw is ``W (sum of psi_t) R``, which is unbiased.

    Parameters
    ----------
    behavior : Softmax
        The policy that acts. The target is the policy given to `exact` or `simulate`.
    weights : str
        "trajectory" is the default. "per-decision" weights each reward by the ratios and the scores
        up to it, and is unbiased too. "one-step" is the sum of gamma^t rho_t psi_t G_t, with G_t
        the reward-to-go. "self-normalised" divides a batch's sum by the sum of its W. "none" has W
        = 1.
    cap : float, optional
        Truncates W, or each ratio if the weights are "per-decision" or "one-step".
    size : int
        The episodes in a self-normalised batch.
    estimand : {"gradient", "J"}
        What is estimated. For "J" the scores are dropped, and the moments are numbers.
    allow_uncovered : bool
        Accept a behaviour that never takes an action of the target's, and the bias that follows.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> old = vs.Softmax([[0.5, 0.0]] * 3)
    >>> for weights in "trajectory", "per-decision", "one-step":
    ...     result = vs.exact(mdp, policy, vs.ImportanceWeighted(old, weights))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 1.000, variance 78.178
    scale 1.000, variance 32.292
    scale 1.020, variance 21.791
    """

    weights: str = "trajectory"
    _: KW_ONLY
    cap: float | None = None
    size: int = 1
    estimand: Estimand = "gradient"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("weights", self.weights, WEIGHTS)
        checks.choice("estimand", self.estimand, ("gradient", "J"))
        self._check_numbers("cap", low=0, optional=True)
        self._check_counts("size", low=2 if self.weights == "self-normalised" else 1)
        if self.weights != "self-normalised":
            self._check_uncoupled(self.size, f"weights={self.weights!r}")
        if self.cap is not None and self.weights == "none":
            raise ValueError(f"cap is {self.cap}, but weights='none' leaves nothing to cap")

    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        chain, rho = self._chain_and_ratios(mdp, policy)
        capped, gamma, estimand = _capped(rho, self.cap), mdp.gamma, self.estimand
        if self.weights == "per-decision":
            return Recursion(chain, gamma * capped, gain=capped, trace=capped, estimand=estimand)
        if self.weights == "one-step":
            td = capped - 1 if estimand == "J" else 0.0
            return Recursion(chain, gamma, gain=capped, td=td, estimand=estimand)
        if self.cap is None and self.size == 1:
            ratio = 1.0 if self.weights == "none" else rho
            whole = None if estimand == "J" else 0.0
            return Recursion(chain, ratio=ratio, whole=whole, estimand=estimand)
        with np.errstate(divide="ignore"):
            weigh = Unpadded(chain, partial(self._weigh, np.log(rho).take(chain.pair)), estimand)
        return PathRule(chain, weigh, self.size, estimand=estimand, symmetric=True, linear=True)

    def _weigh(self, log_rho: Floats, steps: Steps) -> Floats:
        R, log_W = steps.returns_and_sums(log_rho)
        if self.cap is not None:
            log_W = np.minimum(log_W, np.log(self.cap) if self.cap else -np.inf)
        log_W = np.ascontiguousarray(log_W.T)  # NumPy is slow over a short last axis
        if self.size == 1:
            W = np.exp(log_W)
        else:
            W = np.exp(log_W - np.nan_to_num(log_W.max(0), neginf=0))
            W /= np.maximum(W.sum(0), 1)  # the largest is 1, unless all are 0
        weighted = W.T * R
        return weighted.sum(1) if self.estimand == "J" else steps.spread(weighted[None])


@dataclass(frozen=True, eq=False, repr=False)
class VTrace(OffPolicy):
    """V-trace: ``sum of gamma^t psi_t rho_t (r_t + gamma v_{t+1} - V_t)``, or v_0 for J.

    v_t = V_t + rho_t delta_t + gamma c_t (v_{t+1} - V_{t+1}), where delta_t is the TD error of the
    critic V. rho_t and c_t are the target's probability of the action over the behaviour's, each up
    to its cap.

    Parameters
    ----------
    behavior : Softmax
        The policy that acts. The target is the policy given to `exact` or `simulate`.
    critic : float, array_like or "value"
        V, as a number, ``[S]``, ``[T, S]``, or "value" for the target's exact one. It counts as 0
        after an episode's end.
    rho_cap, trace_cap : float or None
        The caps on rho and on c. None is no cap.
    discount : float, optional
        The gamma that the estimator uses, if not the problem's. The truth keeps the problem's.
    estimand : {"gradient", "J"}
        What is estimated. For "J" the scores are dropped, and the moments are numbers.
    allow_uncovered : bool
        Accept a behaviour that never takes an action of the target's, and the bias that follows.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> old = vs.Softmax([[0.5, 0.0]] * 3)
    >>> for cap in 1, None:
    ...     result = vs.exact(mdp, policy, vs.VTrace(old, rho_cap=cap, trace_cap=cap))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 0.902, variance 1.830
    scale 1.019, variance 3.463
    """

    critic: tables.Table = "value"
    _: KW_ONLY
    rho_cap: float | None = 1.0
    trace_cap: float | None = 1.0
    discount: float | None = None
    estimand: Estimand = "gradient"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(critic=tables.checked("critic", self.critic, "value"))
        self._check_numbers("rho_cap", "trace_cap", low=0, optional=True)
        self._check_numbers("discount", low=0, high=1, optional=True)
        checks.choice("estimand", self.estimand, ("gradient", "J"))

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        mdp = tables.discounted(mdp, self.discount)
        chain, ratio = self._chain_and_ratios(mdp, policy)
        rho, c = _capped(ratio, self.rho_cap), _capped(ratio, self.trace_cap)
        V = tables.per_state("critic", self.critic, mdp, policy)
        return Recursion(
            chain, mdp.gamma, gain=rho, trace=c, td=rho - c, critic=V, estimand=self.estimand
        )


@dataclass(frozen=True, eq=False, repr=False)
class PPO(OffPolicy):
    """The gradient of PPO's objective, ``sum of gamma^t min(rho_t A_t, clip(rho_t) A_t)``.

    rho_t is the policy's probability of the action over the old policy's, and A_t is as in `GAE`.

    Parameters
    ----------
    behavior : Softmax
        The old policy, which acts.
    clip : float or None
        Ratios are clipped to 1 ± ``clip``. None leaves the surrogate of TRPO.
    critic : float, array_like or str
        V, as a number, ``[S]``, ``[T, S]``, or "value" for the old policy's. With "advantage", A_t
        is the old policy's true advantage and no sampled reward is used.
    lam : float
        From 0, which makes A_t the TD error, to 1, the reward-to-go minus the critic.
    outer_discount : bool
        False drops the factor gamma^t, as most implementations do.
    discount : float, optional
        The gamma that the estimator uses, if not the problem's. The truth keeps the problem's.
    allow_uncovered : bool
        Accept a behaviour that never takes an action of the target's, and the bias that follows.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> old = vs.Softmax([[-0.4, 0.0]])
    >>> for clip in None, 0.2:
    ...     result = vs.exact(mdp, policy, vs.PPO(old, clip))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 1.000, variance 0.020
    scale 0.401, variance 0.013
    """

    clip: float | None = 0.2
    _: KW_ONLY
    critic: tables.Table = "value"
    lam: float = 1.0
    outer_discount: bool = True
    discount: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(critic=tables.checked("critic", self.critic, "value", "advantage"))
        self._check_numbers("clip", low=0, optional=True)
        self._check_numbers("lam", low=0, high=1)
        self._check_numbers("discount", low=0, high=1, optional=True)
        self._check_flags("outer_discount")

    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        mdp, old = tables.discounted(mdp, self.discount), self.behavior
        chain, rho = self._chain_and_ratios(mdp, policy)
        up, down = clipped(rho, self.clip)
        carry = mdp.gamma if self.outer_discount else 1.0
        if isinstance(self.critic, str) and self.critic == "advantage":
            A = tables.per_pair("critic", "advantage", mdp, old)
            return Recursion(chain, carry, gain=0.0, offset=A * np.where(A > 0, up, down))
        V = tables.per_state("critic", self.critic, mdp, old)
        if np.array_equal(up.take(chain.pair), down.take(chain.pair)):
            return Recursion(chain, carry, gain=up, trace=self.lam, critic=V)
        by_sign = np.column_stack([down.take(chain.pair), up.take(chain.pair)])
        advantages = Advantages(chain, V, self.lam, by_sign=by_sign)
        weigh = partial(advantages.weights, discounted=self.outer_discount)
        return PathRule(chain, Unpadded(chain, weigh))


@dataclass(frozen=True, eq=False, repr=False)
class BehaviorCloning(Estimator):
    """The gradient of a demonstration's log-likelihood: ``sum of psi_t``.

    Every score has the weight 1, so the rewards play no part.

    Parameters
    ----------
    demonstrator : Softmax
        The policy that acts.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> expert = vs.Softmax.from_probabilities([[0.1, 0.9]])
    >>> print(vs.exact(mdp, policy, vs.BehaviorCloning(expert)).mean.round(3))
    [[-0.4  0.4]]
    """

    demonstrator: Softmax

    def __post_init__(self) -> None:
        checks.instance("demonstrator", self.demonstrator, Softmax)

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        chain = acting(mdp, self.demonstrator, "demonstrator")
        return Recursion(chain, gain=0.0, offset=np.ones((1, *mdp.shape)))


def _capped(rho: Floats, cap: float | None) -> Floats:
    return rho if cap is None else np.minimum(rho, cap)
