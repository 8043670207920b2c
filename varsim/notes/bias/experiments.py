"""Where bias comes from: piled up, source by source, and along the history of the methods."""

from collections.abc import Mapping
from typing import Annotated, Any

import varsim as vs
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators.forms import Estimator
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.notes.framework.parameters import Horizon, Lag, Share, Within, experiment
from varsim.notes.framework.setting import chosen_setting, standard_setting
from varsim.notes.framework.tradeoff import Tradeoffs, weigh_up
from varsim.notes.framework.variations import blurred_critic, shifted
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
    """The bias of several estimators on one problem.

    By default each takes one more shortcut than the last: bootstrapping, a wrong critic, another γ,
    stale data, capped ratios, and a critic that ignores the state.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    lam : float
        The λ of bootstrapping, from TD at 0 to Monte Carlo at 1.
    critic_error : float
        The share of the way to its mean over states by which the critic is shrunk.
    discount : float
        The γ that replaces the problem's.
    lag : float
        How much higher the old policy's logit of action 0 is.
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
        Each estimator's mean and variance. Its ``bias``, ``scale`` and ``angle`` compare the mean
        with the true gradient.

    Examples
    --------
    >>> import varsim as vs
    >>> print(vs.experiments.bias_ledger(rng=0, quick=True).biased[:3])
    [False False  True]
    """
    mdp, policy = chosen_setting(mdp, policy, horizon=horizon, gamma=gamma)
    if estimators is None:
        estimators = _shortcuts(mdp, policy, lam, critic_error, discount, lag)
    return weigh_up(Budget(rng, quick), mdp, policy, estimators, steps=4e7)


def _shortcuts(
    mdp: MDP, policy: Softmax, lam: float, error: float, discount: float, lag: float
) -> dict[Text, Estimator]:
    """V-trace, with one argument changed at each rung."""
    start = Text("Reward-to-go minus the exact $V$", "后续回报减去精确的 $V$")
    changes: dict[Text, dict[str, Any]] = {
        start: {"behavior": policy, "error": 0, "discount": mdp.gamma, "cap": None, "lam": 1.0},
        Text(
            r"with bootstrapping (V-trace, $\lambda={lam:g}$)",
            r"加上自举（V-trace，$\lambda={lam:g}$）",
        ): {"lam": lam},
        Text("and $V$ shrunk {error:.0%} to its mean", "再把 $V$ 向均值收缩 {error:.0%}"): {
            "error": error
        },
        Text(r"and $\gamma$ changed to {g:g}", r"再把 $\gamma$ 改为 {g:g}"): {"discount": discount},
        Text("and stale data, each step by its ratio", "再改用旧数据，各步按比值加权"): {
            "behavior": shifted(policy, lag)
        },
        Text("and the ratios capped at 1", "再把比值截断到 1"): {"cap": 1.0},
        Text("and a $V$ that ignores the state", "再改用不看状态的 $V$"): {"error": 1.0},
    }
    now: dict[str, Any] = {}
    rungs: dict[Text, Estimator] = {}
    for label, change in changes.items():
        now |= change
        critic = blurred_critic(mdp.replace(gamma=now["discount"]), policy, now["error"])
        rungs[label.format(lam=lam, error=error, g=discount)] = vs.VTrace(
            now["behavior"],
            critic,
            rho_cap=now["cap"],
            trace_cap=now["lam"],
            discount=now["discount"],
        )
    return rungs


class BiasSources(Result):
    shown = ("biases",)

    biases: dict[str, Estimate]  # lengths, as shares of the gradient's
    runs: dict[str, Tradeoffs]  # each of one estimator
    setting: Text
    lam: float
    critic_error: float
    discount: float
    lag: float
    batch: int


@experiment
def bias_sources(
    *,
    horizon: Horizon = 30,
    gamma: Share = 0.99,
    lam: Share = 0.5,
    critic_error: Annotated[float, Within()] = 0.4,
    discount: Share = 0.97,
    lag: Lag = 1.0,
    batch: Annotated[int, Within(2, 1024)] = 4,
    rng: Any = None,
    quick: bool = False,
) -> BiasSources:
    """Each source of bias on its own, in the setting of ``bias_ledger``.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    lam : float
        The λ of bootstrapping, from TD at 0 to Monte Carlo at 1.
    critic_error : float
        The share of the way to its mean over states by which the critic is shrunk.
    discount : float
        The γ that replaces the problem's.
    lag : float
        How much higher the old policy's logit of action 0 is.
    batch : int
        The episodes in a batch or a group.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    BiasSources
        By source, the length of the bias as a share of the gradient's.

    Examples
    --------
    >>> import varsim as vs
    >>> sources = vs.experiments.bias_sources(horizon=4, rng=0, quick=True)
    >>> print(sources.biases["same batch"].exact.round(6))
    0.25
    """
    mdp, policy = standard_setting(horizon=horizon, gamma=gamma)
    V, Q = (blurred_critic(mdp, policy, critic_error, of=of) for of in "VQ")
    old = shifted(policy, lag)
    sources = {
        "bootstrap": vs.VTrace(policy, V, trace_cap=lam),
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
    runs = {
        name: weigh_up(budget, mdp, policy, {name: estimator}, steps=8e6)
        for name, estimator in sources.items()
    }
    biases, setting = {name: run.bias[0] for name, run in runs.items()}, describe(mdp, policy)
    return BiasSources(biases, runs, setting, lam, critic_error, discount, lag, batch)


@experiment
def methods(
    *,
    horizon: Horizon = 10,
    gamma: Share = 0.9,
    lag: Lag = 0.5,
    rng: Any = None,
    quick: bool = False,
) -> Tradeoffs:
    """The notes' line of methods, on one problem.

    Weighted likelihood is the estimator with a baseline, read another way.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    lag : float
        How much higher the old policy's logit of action 0 is.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    Tradeoffs
        Each method's mean and total variance.

    Examples
    --------
    >>> import varsim as vs
    >>> print(vs.experiments.methods(rng=0, quick=True).biased.any())
    False
    """
    mdp, policy = standard_setting(horizon=horizon, gamma=gamma)
    each = {
        "REINFORCE": vs.Reinforce(),
        "theorem": vs.QWeighted(),
        "reward-to-go": vs.RewardToGo(),
        "baseline": vs.RewardToGo("value"),
        "importance": vs.ImportanceWeighted(shifted(policy, lag)),
        "weighted likelihood": vs.RewardToGo("value"),
    }
    return weigh_up(Budget(rng, quick), mdp, policy, each, steps=2e7)
