"""What each remedy for variance is worth: reward-to-go, a baseline, and a critic."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim.common.arrays import Floats, divide_or_zero
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.dynamics.truth import on_policy
from varsim.estimators import TD, Estimator, Reinforce, RewardToGo, noisy_critic
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.notes.framework.parameters import Horizon, Offset, Share, Within, experiment
from varsim.notes.framework.setting import chosen_setting
from varsim.notes.framework.tradeoff import Tradeoffs, weigh_up
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.estimate import Estimate

_STEPS = 2e7  # for each estimator


@experiment
def variance_ladder(
    *,
    horizon: Horizon = 30,
    gamma: Share = 0.9,
    stay: Share = 0.95,
    critic_error: Annotated[float, Within(0)] = 3.0,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    estimators: Mapping[Any, Estimator] | None = None,
    rng: Any = None,
    quick: bool = False,
) -> Tradeoffs:
    """The total variance of several estimators on one problem, at equal cost.

    By default each changes one thing: reward-to-go, then what a baseline knows, then a critic. The
    variance of an estimator that takes several trajectories is multiplied by their number.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    stay : float
        The chance that a step of the default problem keeps its state. Near 1 the state matters to
        the return; at 0 it is soon forgotten, and the step matters more.
    critic_error : float
        The standard deviation of the last critic's error in each state.
    mdp : MDP, optional
        Your own problem, in place of the default.
    policy : Softmax, optional
        The policy; on your own problem, by default the uniform one.
    estimators : dict, optional
        Your own estimators, by their labels.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Tradeoffs
        Each estimator's mean and total variance, exact and sampled.

    Examples
    --------
    >>> import varsim as vs
    >>> ladder = vs.experiments.variance_ladder(stay=0, gamma=0.99, rng=0, quick=True)
    >>> print(ladder.variance.exact[:6].round())
    [9760. 3356.  770.  195.  754.  172.]
    """
    mdp, policy = chosen_setting(mdp, policy, horizon=horizon, gamma=gamma, stay=stay)
    if estimators is None:
        estimators = _rungs(mdp, policy, critic_error)
    return weigh_up(Budget(rng, quick), mdp, policy, estimators, steps=_STEPS)


def _rungs(mdp: MDP, policy: Softmax, error: float) -> dict[Text, Estimator]:
    inexact = noisy_critic(mdp, policy, error, rng=0)  # part of the setting, whatever the seed
    constant, by_step, by_state = map(RewardToGo, best_baselines(mdp, policy))
    by_both = Text("or $V_t(s)$, which knows both", "或减去 $V_t(s)$（状态和时刻都看）")
    rungs: dict[Text, Estimator] = {
        Text("REINFORCE, with the whole return", "REINFORCE（整条回报）"): Reinforce(),
        Text("with reward-to-go", "改用后续回报"): RewardToGo(),
        Text("minus the best constant", "再减去最优常数"): constant,
    }
    if mdp.horizon is None:
        by_both = Text("or the value $V(s)$", "或减去价值 $V(s)$")
    else:
        rungs[Text("or the best $b_t$, by the step alone", "或减去最优 $b_t$（只看时刻）")] = (
            by_step
        )
    wrong = Text(
        "and errors in that $V$, of σ = {error:g}", "再给这个 $V$ 加上 σ = {error:g} 的误差"
    )
    return rungs | {
        Text("or the best $b(s)$, by the state alone", "或减去最优 $b(s)$（只看状态）"): by_state,
        by_both: RewardToGo("value"),
        Text("and bootstrapping on that $V$ (TD)", "再用这个 $V$ 自举（TD）"): TD("value"),
        wrong.format(error=error): TD(inexact),
    }


def best_baselines(mdp: MDP, policy: Softmax) -> tuple[Floats, Floats, Floats]:
    """Reward-to-go's best baseline: among constants, functions of t, and functions of s.

    The terms gamma^t psi_t b_t(s_t) are uncorrelated, so the total variance is its least plus the
    sum of h (b - b*)², where b* is the best table and h_t(s) = gamma^2t P(s_t = s) E[|psi|²].
    The best b of a coarser kind is therefore the mean of b*, weighted by h.
    """
    chain, scores = on_policy(mdp, policy), policy.scores(mdp.available)
    best = RewardToGo("optimal").baseline_on(mdp, policy)
    visits = chain.forward(mdp.gamma**2)[: chain.rows, :-1]
    h = visits * (scores.pi * scores.squared_norms).sum(1)

    def mean(axis: int | None) -> Floats:
        means = divide_or_zero((h * best).sum(axis, keepdims=True), h.sum(axis, keepdims=True))
        return np.broadcast_to(means, h.shape).reshape(best.shape)

    return mean(None), mean(1), mean(0)


class VarianceSources(Result):
    """Total variances, for the returns' scale, past rewards and the Monte Carlo return in turn."""

    shown = ("before", "after")

    before: Estimate
    after: Estimate
    coarser: Floats  # the first `after`, exactly, with each of `best_baselines` in place of V_t(s)
    parts: Floats  # [3, 4]: `after` by start state, actions, transitions and reward noise
    setting: Text
    reward_mean: float


@experiment
def variance_sources(
    *,
    horizon: Horizon = 30,
    gamma: Share = 0.9,
    stay: Share = 0.95,
    reward_mean: Offset = 1000.0,
    rng: Any = None,
    quick: bool = False,
) -> VarianceSources:
    """The total variance before and after the remedy for each of the notes' three sources.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    stay : float
        The chance that a step of the default problem keeps its state. Near 1 the state matters to
        the return; at 0 it is soon forgotten, and the step matters more.
    reward_mean : float
        What the first source adds to every reward.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    VarianceSources
        For the scale of returns, past rewards and the Monte Carlo return in turn.

    Examples
    --------
    >>> import varsim as vs
    >>> sources = vs.experiments.variance_sources(rng=0, quick=True)
    >>> print(sources.after.exact < sources.before.exact)
    [ True  True  True]
    """
    (plain, policy), (raised, _) = (
        chosen_setting(None, None, horizon=horizon, gamma=gamma, stay=stay, reward_mean=mean)
        for mean in (0.0, reward_mean)
    )
    problems = (raised, plain, plain)
    budget, n = Budget(rng, quick), max(_STEPS / horizon, 2e4)

    def variances(*estimators: Estimator) -> Estimate:
        pairs = zip(problems, estimators, strict=True)
        return Estimate.stack(budget.measure(m, policy, e, n=n).total_variance for m, e in pairs)

    before = variances(RewardToGo(), Reinforce(), RewardToGo("value"))
    remedies = RewardToGo("value"), RewardToGo(), TD("value")
    after, pairs = variances(*remedies), zip(problems, remedies, strict=True)
    parts = np.array([vs.variance_split(m, policy, e).totals for m, e in pairs])
    coarser = [
        vs.exact(raised, policy, RewardToGo(b)).total_variance
        for b in best_baselines(raised, policy)
    ]
    setting = describe(plain, policy)
    return VarianceSources(before, after, np.array(coarser), parts, setting, reward_mean)
