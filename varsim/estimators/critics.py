"""Estimators in which a critic stands for some or all of the future rewards."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from varsim.common.arrays import Floats
from varsim.dynamics.truth import on_policy
from varsim.estimators import along_paths, tables
from varsim.estimators.forms import Estimator, Form, PathRule, Paths, Recursion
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
    """The sum of gamma^t psi_t A_t, where A_t = delta_t + gamma * lam * A_{t+1}.

    Args:
        critic: A number, ``[S]``, ``[T, S]`` or "value"; delta_t = r_t + gamma V_{t+1} - V_t.
        lam: From 0, the TD error, to 1, the reward-to-go minus the critic.
        cut: Stop the rollout after this many steps.
        bootstrap: Whether the critic stands for what a cut leaves out, or 0 does.
        outer_discount: False drops gamma^t, as most implementations do.
        discount: The gamma that the estimator uses, if not the problem's.
    """

    lam: float

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_numbers("lam", low=0, high=1)

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        return self._recursion(mdp, policy, self.lam)


@dataclass(frozen=True, eq=False, repr=False)
class TD(_Bootstrapped):
    """The sum of gamma^t psi_t delta_t. The arguments are those of ``GAE``."""

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        return self._recursion(mdp, policy, lam=0.0)


@dataclass(frozen=True, eq=False, repr=False)
class NStep(_Bootstrapped):
    """``GAE`` with another advantage: ``n`` rewards, then the critic, minus V_t."""

    n: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts("n")

    def lower(self, mdp: MDP, policy: Softmax) -> Form:
        form = self._recursion(mdp, policy, lam=float(self.n > 1))
        if self.n == 1 or self.n >= (form.chain.horizon or np.inf):
            return form
        return PathRule(form.chain, partial(self._weigh, form), linear=True)

    def _weigh(self, form: Recursion, paths: Paths) -> Floats:
        assert form.critic is not None
        gamma, n = form.chain.gamma, self.n
        advantages = along_paths.to_go(
            along_paths.td_errors(paths, form.critic, form.bootstrap), gamma
        )
        advantages[..., :-n] -= gamma**n * advantages[..., n:]
        return along_paths.times_discounts(paths, advantages, self.outer_discount)


@dataclass(frozen=True, eq=False, repr=False)
class QWeighted(Estimator):
    """The sum of gamma^t psi_t Q(s_t, a_t), which uses no sampled reward.

    ``critic`` is ``[S, A]``, ``[T, S, A]``, "value" (the exact Q) or "advantage" (Q - V).
    """

    critic: tables.Table = "value"

    def __post_init__(self) -> None:
        names = "value", "advantage"
        self._keep(critic=tables.checked("critic", self.critic, *names, per_action=True))

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        Q = tables.per_pair("critic", self.critic, mdp, policy)
        return Recursion(on_policy(mdp, policy), carry=mdp.gamma, gain=0.0, offset=Q)
