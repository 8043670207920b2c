"""REINFORCE with the whole return, and with the reward-to-go."""

from dataclasses import KW_ONLY, dataclass

from varsim.common import checks
from varsim.common.arrays import Floats, divide_or_zero
from varsim.dynamics.optimal import state_baseline, whole_baseline
from varsim.dynamics.truth import on_policy
from varsim.estimators import tables
from varsim.estimators.forms import Estimator, Recursion
from varsim.policies import Softmax
from varsim.problems import MDP


@dataclass(frozen=True, eq=False, repr=False)
class Reinforce(Estimator):
    """REINFORCE with the whole return: ``(sum of psi_t) (R - b)``.

    psi_t is the score, the gradient of log pi(a_t | s_t), and R is the discounted return. It is
    unbiased with any baseline b.

    Parameters
    ----------
    baseline : float or str
        b: a number; "mean" for J; "optimal" for E[g²R] / E[g²] in each component of g, the sum of
        the scores; or "optimal-scalar" for the one number of least total variance.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> for baseline in 0, "mean":
    ...     result = vs.exact(mdp, policy, vs.Reinforce(baseline))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 1.000, variance 0.125
    scale 1.000, variance 0.000
    """

    baseline: float | str = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.baseline, str):
            checks.choice("baseline", self.baseline, ("mean", "optimal", "optimal-scalar"))
        else:
            self._keep(baseline=checks.number("baseline", self.baseline))

    def baseline_on(self, mdp: MDP, policy: Softmax) -> float | Floats:
        """The b that is subtracted: a number, or an array shaped like the parameters."""
        if not isinstance(self.baseline, str):
            return self.baseline
        if self.baseline == "mean":
            return float(mdp.start @ tables.per_state("baseline", "value", mdp, policy)[0])
        top, bottom = whole_baseline(on_policy(mdp, policy), policy.scores(mdp.available))
        if self.baseline == "optimal":
            return divide_or_zero(top, bottom)
        return float(divide_or_zero(top.sum(), bottom.sum()))

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        return Recursion(on_policy(mdp, policy), whole=self.baseline_on(mdp, policy))


@dataclass(frozen=True, eq=False, repr=False)
class RewardToGo(Estimator):
    """REINFORCE with the reward-to-go: ``sum of gamma^t psi_t (G_t - b_t(s_t))``.

    psi_t is the score of step t, and G_t is the discounted sum of the rewards from that step on. It
    is unbiased with any baseline b.

    Parameters
    ----------
    baseline : float, array_like or str
        b: a number, ``[S]`` or ``[T, S]``; "value" for the exact V; "optimal" for the table of
        least total variance; or "per-step" for E[|psi|² Q] / E[|psi|²] in each state, which ignores
        the covariance between steps. On an LQG problem: a number, ``[T]``, "value", or a quadratic,
        which is a matrix over s or over (1, s), with or without a first axis T.
    outer_discount : bool
        False drops the factor gamma^t, as most implementations do.
    discount : float, optional
        The gamma that the estimator uses, if not the problem's. The truth keeps the problem's.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.problems.three_states(), vs.Softmax([[0.0, 0.0]] * 3)
    >>> for baseline in 0, "value":
    ...     result = vs.exact(mdp, policy, vs.RewardToGo(baseline))
    ...     print(f"scale {result.scale:.3f}, variance {result.total_variance:.3f}")
    scale 1.000, variance 21.744
    scale 1.000, variance 3.021
    """

    baseline: tables.Table = 0.0
    outer_discount: bool = True
    _: KW_ONLY
    discount: float | None = None

    def __post_init__(self) -> None:
        self._keep(
            baseline=tables.checked("baseline", self.baseline, "value", "optimal", "per-step")
        )
        self._check_flags("outer_discount")
        self._check_numbers("discount", low=0, high=1, optional=True)

    def baseline_on(self, mdp: MDP, policy: Softmax) -> Floats:
        """The b that is subtracted: ``[T, S]``, or ``[S]`` without a horizon."""
        critic = self.lower(mdp, policy).critic
        assert critic is not None
        return tables.as_given(critic, mdp)

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        mdp = tables.discounted(mdp, self.discount)
        chain, carry = on_policy(mdp, policy), mdp.gamma if self.outer_discount else 1.0
        name = self.baseline if isinstance(self.baseline, str) else None
        if name == "optimal":
            baseline = state_baseline(chain, policy.scores(mdp.available), carry)
        elif name == "per-step":
            scores = policy.scores(mdp.available)
            Q, weight = tables.per_pair("Q", "value", mdp, policy), scores.pi * scores.squared_norms
            baseline = divide_or_zero((weight * Q).sum(-1), weight.sum(-1))
        else:
            baseline = tables.per_state("baseline", self.baseline, mdp, policy)
        return Recursion(chain, carry=carry, critic=baseline)
