"""Problems small enough for paper, on which critics, groups and off-policy weights go wrong."""

import numpy as np

from varsim.problems.mdp import MDP
from varsim.problems.registry import listed

__all__ = ["detour", "rival_prompts", "separate_states"]


@listed("Two steps: take 1 now, or go where more is paid", "绕路：现在拿 1 分，或去奖励更高的状态")
def detour() -> MDP:
    """Action 0 pays 1 and leads to arms paying 0 and 1; action 1 leads to arms paying 4 and 2.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.values(vs.problems.detour(), vs.Softmax([[0, 0]] * 3)).J
    2.25
    """
    transitions = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]
    return MDP(transitions, [[1, 0], [0, 1], [4, 2]], horizon=2)


@listed(
    "One prompt pays 4 for an answer, and two pay 1 for the other",
    "相互冲突的提示：一题给一种回答 4 分，两题给另一种回答 1 分",
)
def rival_prompts() -> MDP:
    """Three equally likely prompts. By reward action 0 is the better, and by a vote action 1.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.rival_prompts().outcomes.reward
    array([4., 0., 0., 1., 0., 1.])
    """
    stay = np.eye(3)[:, None].repeat(2, 1)
    return MDP(stay, [[4, 0], [0, 1], [0, 1]], start=np.full(3, 1 / 3), horizon=1)


@listed(
    "Two equally likely states that are never left", "两个等概率且互不连通的状态，动作 0 得 1 分"
)
def separate_states(*, horizon: int = 10) -> MDP:
    """An episode stays in the state where it starts. Action 0 pays 1, and action 1 nothing.

    Parameters
    ----------
    horizon : int
        The most steps in an episode.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import varsim as vs
    >>> vs.problems.separate_states().start
    array([0.5, 0.5])
    """
    stay = np.eye(2)[:, None].repeat(2, 1)
    return MDP(stay, [[1, 0], [1, 0]], start=[0.5, 0.5], horizon=horizon)
