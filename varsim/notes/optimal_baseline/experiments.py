"""Section 6: the baseline of least variance, and how near the usual ones come to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import varsim as vs
from varsim.common import checks
from varsim.common.arrays import Floats, divide_or_zero
from varsim.common.results import Result
from varsim.dynamics.optimal import whole_baseline
from varsim.dynamics.truth import on_policy
from varsim.estimators import ImportanceWeighted, Reinforce, RewardToGo
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.setting import Setting, random_settings
from varsim.notes.framework.variations import chosen_setting
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class OptimalBaseline(Result):
    """The variance of each component of REINFORCE, flattened, against a constant baseline b."""

    shown = ("optimum", "sampled_optimum", "mean_return")

    component: int  # the one to draw
    probabilities: Floats  # of the actions in the first state, as are their values:
    action_values: Floats
    mean_return: float
    optimum: Floats  # [component]: E[g²r] / E[g²]
    curvature: Floats  # [component]: E[g²]
    baselines: Floats  # [b]
    variance: Estimate  # [b, component]
    sampled_optimum: Estimate  # [component]: the vertex of a parabola fitted to `variance`
    at_zero: Estimate  # [component], as are the next two
    at_mean: Estimate
    at_optimum: Estimate

    def parabola(self, b: Floats) -> Floats:
        """The formula for the chosen component's variance, at any baselines."""
        i = self.component
        return self.at_optimum.best[i] + self.curvature[i] * (b - self.optimum[i]) ** 2


def optimal_baseline(
    *,
    means: tuple[float, ...] = (2.0, 4.0, 7.0),
    probabilities: tuple[float, ...] = (0.8, 0.15, 0.05),
    reward_mean: float = 0.0,
    reward_std: float = 1.0,
    component: int = 0,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    rng: Any = None,
    quick: bool = False,
) -> OptimalBaseline:
    """Sweep the baseline on ``mdp``: by default a bandit that pays ``means`` + ``reward_mean``."""
    if mdp is None:
        arms = checks.finite("means", means) + checks.number(
            "reward_mean", reward_mean, -(10**9), 10**9
        )
        checks.require(abs(arms) <= 1e9, "means", arms, "it must lie within ±1e9")
        mdp, policy = MDP.bandit(arms, reward_std), policy or _over_arms(probabilities, len(arms))
    budget, (mdp, policy) = Budget(rng, quick), chosen_setting(mdp, policy)
    scores, values = policy.scores(mdp.available), vs.values(mdp, policy)
    component = checks.count("component", component, 0, scores.size - 1)
    weighted, curvature = map(np.ravel, whole_baseline(on_policy(mdp, policy), scores))
    if curvature[component] == 0:
        raise ValueError(f"component is {component}, whose score is always 0: no baseline matters")

    def variance(b: float | str) -> Estimate:
        n = min(4e6, 4e7 / (mdp.horizon or 40))
        return budget.measure(mdp, policy, Reinforce(b), n=n).variance.ravel()

    # The sweep spans the usual returns, and so owes nothing to the optimum that it looks for.
    first = int(mdp.start.argmax())
    Q = (values.Q if mdp.horizon is None else values.Q[0])[first]
    spread = np.sqrt(vs.exact(mdp, policy, ImportanceWeighted(policy, estimand="J")).variance)
    usual = [*Q[mdp.available[first]], values.J - spread, values.J + spread]
    pad = 0.3 * (np.ptp(usual) or 1)
    baselines = np.linspace(min(usual) - pad, max(usual) + pad, 10)
    swept = Estimate.stack(map(variance, baselines))
    return OptimalBaseline(
        component=component,
        probabilities=scores.pi[first],
        action_values=Q,
        mean_return=values.J,
        optimum=divide_or_zero(weighted, curvature),
        curvature=curvature,
        baselines=baselines,
        variance=swept,
        sampled_optimum=_vertex(baselines, swept),
        at_zero=variance(0.0),
        at_mean=variance("mean"),
        at_optimum=variance("optimal"),
    )


@dataclass(frozen=True, eq=False, repr=False)
class ValueBaseline(Result):
    """The total variance of reward-to-go under three baselines, on many random problems."""

    shown = ("widest_gap", "example")

    optimal: Floats  # [problem], as are the next two
    value: Floats
    best_constant: Floats
    widest_gap: Estimate  # with the optimal baseline and with V, where they differ most
    example: Estimate  # a component's variance on two arms: with no baseline, and with V
    example_optimum: float
    example_least: float


def value_baseline(*, rng: Any = None, quick: bool = False) -> ValueBaseline:
    """How far V is from the optimal state baseline, and from the best constant."""
    budget, settings = Budget(rng, quick), random_settings()

    def variances(b: float | str) -> Floats:
        return np.array([vs.exact(*each, RewardToGo(b)).total_variance for each in settings])

    optimal, value = variances("optimal"), variances("value")
    # Variance is a parabola in a constant baseline, so three points give its least value.
    c, b, a = np.polynomial.polynomial.polyfit([-1, 0, 1], [*map(variances, (-1, 0, 1))], 2)
    worst = settings[int(np.argmax(value / optimal))]
    arms: Setting = MDP.bandit([1, 0]), Softmax.from_probabilities([[0.9, 0.1]])
    return ValueBaseline(
        optimal=optimal,
        value=value,
        best_constant=c - b**2 / (4 * a),
        widest_gap=Estimate.stack(
            budget.measure(*worst, RewardToGo(name), n=8e6).total_variance
            for name in ("optimal", "value")
        ),
        example=Estimate.stack(
            budget.measure(*arms, RewardToGo(name), n=1e7).variance[0, 0] for name in (0.0, "value")
        ),
        example_optimum=np.asarray(RewardToGo("optimal").baseline_on(*arms)).item(),
        example_least=vs.exact(*arms, RewardToGo("optimal")).total_variance,
    )


def _over_arms(probabilities: tuple[float, ...], arms: int) -> Softmax:
    p = checks.distribution("probabilities", probabilities)
    checks.shaped("probabilities", p, {"one for each of the means": (arms,)})
    checks.require(p > 0, "probabilities", p, "every arm must have a chance")
    return Softmax.from_probabilities(p[None])


def _vertex(x: Floats, y: Estimate) -> Estimate:
    """Where the least-squares parabola through each column of ``y`` is lowest."""
    _, linear, square = np.linalg.pinv(np.vander((x - x.mean()) / x.std(), 3, increasing=True))

    def vertex(heights: Floats) -> Floats:
        return -divide_or_zero(linear @ heights, 2 * square @ heights)

    # The two coefficients share their samples, so the error goes through the heights themselves.
    found = vertex(y.value)
    slope = divide_or_zero(linear[:, None] + 2 * np.outer(square, found), 2 * square @ y.value)
    spread = (y * slope).sum()
    exact = None if y.exact is None else vertex(y.exact)
    bend = (y * square[:, None]).sum()  # the error above is only good where this is well measured
    reliable = spread.reliable & (bend.se < bend.value / 10)
    return Estimate(found, spread.se, spread.dof, reliable, exact) * x.std() + x.mean()
