"""Section 6: the baseline of least variance, and how near the usual ones come to it."""

from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim.common import checks
from varsim.common.arrays import Floats, divide_or_zero
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.dynamics.optimal import whole_baseline
from varsim.dynamics.truth import on_policy
from varsim.estimators import ImportanceWeighted, Reinforce, RewardToGo
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.notes.framework.parameters import Offset, Within, experiment
from varsim.notes.framework.setting import Setting, chosen_setting, random_settings
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.estimate import Estimate


class OptimalBaseline(Result):
    """The variance of each component of REINFORCE, flattened, against a constant baseline b."""

    shown = ("optimum", "sampled_optimum", "mean_return")

    setting: Text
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


def _one_for_each_arm(arguments: dict[str, Any]) -> None:
    if arguments.get("mdp") is None and arguments.get("policy") is None:
        p = checks.distribution("probabilities", arguments["probabilities"])
        checks.shaped("probabilities", p, {"one for each of the means": (len(arguments["means"]),)})
        checks.require(p > 0, "probabilities", p, "every arm must have a chance")


_Probabilities = Annotated[tuple[float, ...], Within(0, 1), _one_for_each_arm]


@experiment
def optimal_baseline(
    *,
    means: Annotated[tuple[float, ...], Within()] = (2.0, 4.0, 7.0),
    probabilities: _Probabilities = (0.8, 0.15, 0.05),
    reward_mean: Offset = 0.0,
    reward_std: Annotated[float, Within(0, 10**9)] = 1.0,
    component: Annotated[int, Within(0, 10**9)] = 0,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    rng: Any = None,
    quick: bool = False,
) -> OptimalBaseline:
    """The variance of REINFORCE against a constant baseline b.

    For a component g of the score it is a parabola, lowest at b* = E[g²r] / E[g²].

    Parameters
    ----------
    means : tuple of float
        What the arms of the default problem, a bandit, pay.
    probabilities : tuple of float
        The policy over those arms.
    reward_mean : float
        Added to every reward.
    reward_std : float
        The standard deviation of the noise on their rewards.
    component : int
        The parameter that a figure draws, as a flat index.
    mdp : MDP, optional
        Your own problem, in place of the default.
    policy : Softmax, optional
        The policy on ``mdp``; by default the uniform one.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    OptimalBaseline
        The variance at ten baselines, and the lowest point by formula and from the samples.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.optimal_baseline(means=(1, 0), probabilities=(0.9, 0.1), rng=0)
    >>> print(result.optimum.round(6))
    [0.1 0.1]
    """
    if mdp is None:
        mdp = MDP.bandit(np.add(means, reward_mean), reward_std)
        policy = policy or Softmax.from_probabilities([probabilities])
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
        setting=describe(mdp, policy),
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


def nearly_sure() -> Setting:
    """Two arms, of which the policy mostly takes the better."""
    return MDP.bandit([1, 0]), Softmax.from_probabilities([[0.9, 0.1]])


@experiment
def value_baseline(*, rng: Any = None, quick: bool = False) -> ValueBaseline:
    """How far the baseline V_t(s) is from the optimal b_t(s), and from the best constant.

    Parameters
    ----------
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    ValueBaseline
        The total variances on a hundred random problems, and on two arms.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.value_baseline(rng=0, quick=True)
    >>> print(result.example.exact.round(6))
    [0.0009 0.0576]
    """
    budget, settings = Budget(rng, quick), random_settings()

    def variances(b: float | str) -> Floats:
        return np.array([vs.exact(*each, RewardToGo(b)).total_variance for each in settings])

    optimal, value = variances("optimal"), variances("value")
    # Variance is a parabola in a constant baseline, so three points give its least value.
    c, b, a = np.polynomial.polynomial.polyfit([-1, 0, 1], [*map(variances, (-1, 0, 1))], 2)
    worst = settings[int(np.argmax(value / optimal))]
    arms = nearly_sure()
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
