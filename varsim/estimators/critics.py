"""Estimators in which a critic stands for some or all of the future rewards."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from varsim.dynamics.truth import on_policy
from varsim.estimators import tables
from varsim.estimators.forms import Estimator, Form, PathRule, Recursion
from varsim.estimators.unpadded import Advantages, Unpadded
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class _Bootstrapped(Estimator):
    critic: tables.Table
    _: KW_ONLY
    cut: int | None = None
    bootstrap: bool = True
    outer_discount: bool = True
    discount: float | None = None

    def __post_init__(self) -> None:
        self._keep(critic=tables.checked("critic", self.critic, "value"))
        self._check_counts("cut", optional=True)
        self._check_flags("bootstrap", "outer_discount")
        self._check_numbers("discount", low=0, high=1, optional=True)

    def _recursion(self, mdp: MDP, policy: Softmax, lam: float) -> Recursion:
        mdp = tables.discounted(mdp, self.discount)
        chain, following = on_policy(mdp, policy), None
        critic = tables.per_state("critic", self.critic, mdp, policy)
        if self.cut is not None and self.cut < (mdp.horizon or np.inf):
            following = critic[min(self.cut, len(critic) - 1)] if self.bootstrap else None
            chain, critic = replace(chain, horizon=self.cut), critic[: self.cut]
        carry = mdp.gamma if self.outer_discount else 1.0
        return Recursion(chain, carry=carry, trace=lam, critic=critic, bootstrap=following)


@dataclass(frozen=True, eq=False, repr=False)
class GAE(_Bootstrapped):
    """Generalised advantage estimation: ``sum of gamma^t psi_t A_t``.

    A_t = delta_t + gamma lam A_{t+1}, where delta_t = r_t + gamma V_{t+1} - V_t is the TD error of
    the critic V. It is unbiased if the critic is exact or ``lam`` is 1.

    Parameters
    ----------
    critic : float, array_like or "value"
        V, as a number, ``[S]``, ``[T, S]``, or "value" for the exact one. It counts as 0 after an
        episode's end. On an LQG problem: a number, ``[T]``, "value", or a quadratic, which is a
        matrix over s or over (1, s), with or without a first axis T.
    lam : float
        From 0, which gives the TD error, to 1, the reward-to-go minus the critic.
    cut : int, optional
        Stop the episode after this many steps.
    bootstrap : bool
        Whether the critic stands for what a cut leaves out, or 0 does.
    outer_discount : bool
        False drops the factor gamma^t, as most implementations do.
    discount : float, optional
        The gamma that the estimator uses, if not the problem's. The truth keeps the problem's.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> for lam in 0, 0.5, 1:
    ...     result = vs.exact(mdp, policy, vs.GAE(0, lam))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale -1.409, variance 3.217
    scale -0.338, variance 6.384
    scale 1.000, variance 21.744
    """

    lam: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_numbers("lam", low=0, high=1)

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        return self._recursion(mdp, policy, self.lam)


@dataclass(frozen=True, eq=False, repr=False)
class TD(_Bootstrapped):
    """The one-step actor-critic: ``sum of gamma^t psi_t (r_t + gamma V_{t+1} - V_t)``.

    It is `GAE` with ``lam=0``, and is unbiased if the critic V is exact.

    Parameters
    ----------
    critic : float, array_like or "value"
        V, as a number, ``[S]``, ``[T, S]``, or "value" for the exact one. It counts as 0 after an
        episode's end. On an LQG problem: a number, ``[T]``, "value", or a quadratic, which is a
        matrix over s or over (1, s), with or without a first axis T.
    cut : int, optional
        Stop the episode after this many steps.
    bootstrap : bool
        Whether the critic stands for what a cut leaves out, or 0 does.
    outer_discount : bool
        False drops the factor gamma^t, as most implementations do.
    discount : float, optional
        The gamma that the estimator uses, if not the problem's. The truth keeps the problem's.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> for critic in 0, "value":
    ...     result = vs.exact(mdp, policy, vs.TD(critic))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale -1.409, variance 3.217
    scale 1.000, variance 1.272
    """

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        return self._recursion(mdp, policy, lam=0.0)


@dataclass(frozen=True, eq=False, repr=False)
class NStep(_Bootstrapped):
    """The n-step actor-critic: ``sum of gamma^t psi_t A_t``.

    A_t = r_t + ... + gamma^(n-1) r_{t+n-1} + gamma^n V_{t+n} - V_t. It is unbiased if the critic V
    is exact.

    Parameters
    ----------
    critic : float, array_like or "value"
        V, as a number, ``[S]``, ``[T, S]``, or "value" for the exact one. It counts as 0 after an
        episode's end.
    n : int
        The rewards that are summed before the critic takes over.
    cut : int, optional
        Stop the episode after this many steps.
    bootstrap : bool
        Whether the critic stands for what a cut leaves out, or 0 does.
    outer_discount : bool
        False drops the factor gamma^t, as most implementations do.
    discount : float, optional
        The gamma that the estimator uses, if not the problem's. The truth keeps the problem's.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.chain(3, horizon=4), vs.Softmax([[0.0, 0.0]] * 3)
    >>> for n in 1, 2, 4:
    ...     result = vs.exact(mdp, policy, vs.NStep(0, n))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 0.370, variance 0.155
    scale 0.809, variance 0.392
    scale 1.000, variance 0.704
    """

    n: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("n")

    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        form = self._recursion(mdp, policy, lam=float(self.n > 1))
        if self.n == 1 or self.n >= (form.chain.horizon or np.inf):
            return form
        advantages = Advantages(form.chain, form.critic, bootstrap=form.bootstrap, n=self.n)
        weigh = Unpadded(form.chain, partial(advantages.weights, discounted=self.outer_discount))
        return PathRule(form.chain, weigh, linear=True)


@dataclass(frozen=True, eq=False, repr=False)
class QWeighted(Estimator):
    """Scores weighted by a critic alone: ``sum of gamma^t psi_t Q_t(s_t, a_t)``.

    No sampled reward is used. It is unbiased if the critic is exact.

    Parameters
    ----------
    critic : float, array_like or str
        Q: a number, ``[S, A]`` or ``[T, S, A]``; "value" for the exact Q; or "advantage" for the
        exact Q - V.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> for critic in "value", "advantage":
    ...     result = vs.exact(mdp, policy, vs.QWeighted(critic))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 1.000, variance 18.958
    scale 1.000, variance 0.131
    """

    critic: tables.Table = "value"

    def __post_init__(self) -> None:
        names = "value", "advantage"
        self._keep(critic=tables.checked("critic", self.critic, *names, per_action=True))

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        Q = tables.per_pair("critic", self.critic, mdp, policy)
        return Recursion(on_policy(mdp, policy), carry=mdp.gamma, gain=0.0, offset=Q)
