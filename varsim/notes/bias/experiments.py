"""Where bias comes from: piled up, source by source, and along the history of the methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import varsim as vs
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators.forms import Estimator
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import (
    Horizon,
    Lag,
    Share,
    Within,
    experiment,
)
from varsim.notes.framework.setting import standard_setting
from varsim.notes.framework.tradeoff import Tradeoffs, describe, weigh_up
from varsim.notes.framework.variations import blurred_critic, chosen_setting, shifted
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.statistics.estimate import Estimate


@experiment
def bias_ledger(
    *,
    horizon: Horizon = 30,
    gamma: Share = 0.99,
    lam: Share = 0.5,
    critic_error: Annotated[float, Within()] = 0.4,
    discount: Share = 0.97,
    lag: Lag = 1.0,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    estimators: Mapping[Any, Estimator] | None = None,
    rng: Any = None,
    quick: bool = False,
) -> Tradeoffs:
    """The bias of each of ``estimators``, which are given by their labels.

    By default V-trace takes one shortcut after another: a critic that is off by ``critic_error``,
    with traces of ``lam``; the smaller gamma ``discount``; capped ratios on data that are ``lag``
    logits stale; and a critic too coarse to tell states apart.
    """
    mdp, policy = chosen_setting(mdp, policy, horizon=horizon, gamma=gamma)
    if estimators is None:
        stale = shifted(policy, lag)

        def v_trace(behavior: Softmax, error: float, gamma: float) -> Estimator:
            critic = blurred_critic(mdp.replace(gamma=gamma), policy, error)
            return vs.VTrace(behavior, critic, trace_cap=lam, discount=gamma)

        labels = [
            Text("REINFORCE, with the whole return", "REINFORCE（整条轨迹回报）"),
            Text(
                "with bootstrapping, on a critic {error:.0%} off",
                "加上自举（critic 误差 {error:.0%}）",
            ).format(error=critic_error),
            Text(r"and $\gamma$ changed to {g:g}", r"再把 $\gamma$ 改为 {g:g}").format(g=discount),
            Text("and clipped ratios, on stale data (V-trace)", "再用旧数据并裁剪比值（V-trace）"),
            Text("and a critic that cannot tell states apart", "再改用分不清状态的近似 critic"),
        ]
        entries = [
            vs.Reinforce(),
            v_trace(policy, critic_error, mdp.gamma),
            v_trace(policy, critic_error, discount),
            v_trace(stale, critic_error, discount),
            v_trace(stale, 1, discount),
        ]
        estimators = dict(zip(labels, entries, strict=True))
    return weigh_up(Budget(rng, quick), mdp, policy, estimators, steps=4e7)


@dataclass(frozen=True, eq=False, repr=False)
class BiasSources(Result):
    shown = ("biases",)

    biases: dict[str, Estimate]  # lengths, as shares of the gradient's
    setting: Text
    critic_error: float
    discount: float
    lag: float
    batch: int


@experiment
def bias_sources(
    *,
    horizon: Horizon = 4,
    gamma: Share = 0.9,
    critic_error: Annotated[float, Within()] = 0.5,
    discount: Share = 0.5,
    lag: Lag = 1.0,
    batch: Annotated[int, Within(2, 1024)] = 4,
    rng: Any = None,
    quick: bool = False,
) -> BiasSources:
    """Each source of bias on its own."""
    mdp, policy = standard_setting(horizon=horizon, gamma=gamma)
    V, Q = (blurred_critic(mdp, policy, critic_error, of=of) for of in "VQ")
    old = shifted(policy, lag)
    sources = {
        "bootstrap": vs.TD(V),
        "myopia": vs.RewardToGo(discount=discount),
        "outer discount": vs.RewardToGo(outer_discount=False),
        "uncorrected": vs.ImportanceWeighted(old, "none"),
        "capped": vs.ImportanceWeighted(old, "per-decision", cap=1.0),
        "wrong baseline": vs.RewardToGo(V),
        "wrong Q": vs.QWeighted(Q),
        "surrogate": vs.PPO(old, None),
        "same batch": vs.BatchMean(batch),
        "standardised": vs.GRPO(batch),
    }
    budget = Budget(rng, quick)
    # One at a time, so that the one without exact moments leaves the others theirs.
    biases = {
        name: weigh_up(budget, mdp, policy, {name: estimator}, steps=8e6).bias[0]
        for name, estimator in sources.items()
    }
    return BiasSources(biases, describe(mdp), critic_error, discount, lag, batch)


@experiment
def methods(
    *,
    horizon: Horizon = 10,
    gamma: Share = 0.9,
    lag: Lag = 0.5,
    rng: Any = None,
    quick: bool = False,
) -> Tradeoffs:
    """The notes' methods on one problem. The old policy is ``lag`` logits from the present one."""
    mdp, policy = standard_setting(horizon=horizon, gamma=gamma)
    each = {
        "REINFORCE": vs.Reinforce(),
        "theorem": vs.QWeighted(),
        "reward-to-go": vs.RewardToGo(),
        "baseline": vs.RewardToGo("value"),
        "importance": vs.ImportanceWeighted(shifted(policy, lag)),
        "weighted likelihood": vs.QWeighted("advantage"),
    }
    return weigh_up(Budget(rng, quick), mdp, policy, each, steps=2e7)
