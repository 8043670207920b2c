"""Beyond the notes: the variance by its source, remedy by remedy."""

from typing import Any

import numpy as np

import varsim as vs
from varsim.common.arrays import Floats
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import TD, Reinforce, RewardToGo
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe
from varsim.notes.framework.parameters import Horizon, Share, experiment
from varsim.notes.framework.setting import Setting, chosen_setting
from varsim.policies import Softmax
from varsim.problems import MDP, toys
from varsim.statistics.estimate import Estimate

# Each changes one thing in the one before.
REMEDIES = {
    Text("Whole return", "整条回报"): Reinforce(),
    Text("Reward-to-go", "后续回报"): RewardToGo(),
    Text("Baseline $V_t(s)$", "基线 $V_t(s)$"): RewardToGo("value"),
    Text("TD error of $V_t(s)$", "$V_t(s)$ 的 TD 误差"): TD("value"),
}
PAPER_BASELINES, POOR_BASELINE = (0, 3), -10


class SplitRemedies(Result):
    """Total variances, and their exact parts: start, actions, transitions and noise."""

    names: tuple[Text, ...]
    parts: Floats  # [remedy, 4]
    variance: Estimate  # [remedy]
    paper_parts: Floats  # [baseline, 4]
    paper_variance: Estimate  # [baseline]
    poor_parts: Floats  # [4], of reward-to-go less POOR_BASELINE
    setting: Text


def on_paper() -> Setting:
    """One step with a score of ±1, whose estimate is ±1 ± (3 - b) ± 2 + noise of variance 1/4."""
    state, action, luck = np.indices((2, 2, 2)).reshape(3, -1)
    reward = 3 + np.where(state == action, 1, -1) + np.where(luck, 2, -2)
    mdp = MDP.from_outcomes(state, action, 0.5, state, reward, 0.5, start=[0.5, 0.5], horizon=1)
    return mdp, Softmax([0.0], toys.plus_minus_features(2))


@experiment
def variance_split(
    *,
    horizon: Horizon = 5,
    gamma: Share = 0.9,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    rng: Any = None,
    quick: bool = False,
) -> SplitRemedies:
    """The exact parts of the variance as each remedy is added, beside the sampled whole.

    Parameters
    ----------
    horizon, gamma : int, float
        The number of steps and the discount of the default problem, which has three states.
    mdp : MDP, optional
        A problem in its place.
    policy : Softmax, optional
        The policy; on your own problem, uniform by default.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    SplitRemedies
        For the whole return, reward-to-go, a value baseline and the TD error; and for one step
        that can be checked on paper.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.experiments.variance_split(rng=0, quick=True).paper_parts[0]
    array([1.  , 9.  , 4.  , 0.25])
    """
    budget, setting = Budget(rng, quick), chosen_setting(mdp, policy, horizon=horizon, gamma=gamma)

    def split(setting: Setting, estimators: list[Any]) -> tuple[Floats, Estimate]:
        parts = np.array([vs.variance_split(*setting, each).totals for each in estimators])
        runs = (
            budget.measure(*setting, e, n=1e7 / (setting[0].horizon or 100)) for e in estimators
        )
        return parts, Estimate.stack(run.total_variance for run in runs)

    return SplitRemedies(
        tuple(REMEDIES),
        *split(setting, list(REMEDIES.values())),
        *split(on_paper(), [RewardToGo(b) for b in PAPER_BASELINES]),
        vs.variance_split(*setting, RewardToGo(POOR_BASELINE)).totals,
        describe(*setting),
    )
