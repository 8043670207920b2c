"""The problems and policies that experiments use unless they need something special."""

from typing import Any

import numpy as np

from varsim.common import checks
from varsim.policies import Softmax
from varsim.problems import MDP, random_sparse, toys

Setting = tuple[MDP, Softmax]


def standard_setting(*, horizon: int = 5, gamma: float = 0.9, reward_mean: float = 0.0) -> Setting:
    """Three states and a lopsided policy, since symmetry would hide errors of sign.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    reward_mean : float
        Added to every reward.

    Returns
    -------
    mdp : MDP
    policy : Softmax

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.experiments.standard_setting()
    >>> print(policy.probabilities()[0])
    [0.6 0.4]
    """
    mdp = toys.three_states(horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    return mdp, Softmax.from_probabilities([[0.6, 0.4], [0.7, 0.3], [0.45, 0.55]])


def chosen_setting(
    mdp: MDP | None, policy: Softmax | None, *, stay: float = 0.0, **standard: Any
) -> Setting:
    """The caller's problem, by default under the uniform policy, or else the standard setting.

    In that one a step then keeps its state with chance ``stay``, and otherwise moves as usual.
    """
    if mdp is not None:
        return mdp, policy or Softmax(np.zeros(checks.instance("mdp", mdp, MDP).shape))
    mdp, default = standard_setting(**standard)
    if stay:
        o, (S, A) = mdp.outcomes, mdp.shape
        moves, rewards = stay * np.eye(S)[:, None].repeat(A, 1), np.zeros((S, A))
        moves[o.state, o.action, o.next_state] += (1 - stay) * o.probability
        rewards[o.state, o.action] = o.reward
        kept: dict[str, Any] = {name: getattr(mdp, name) for name in ("start", "horizon", "gamma")}
        mdp = MDP(moves, rewards, reward_std=o.reward_std[0], **kept)
    return mdp, policy or default


def noise_setting(horizon: int, reward_mean: float = 0.0, reward_std: float = 1.0) -> Setting:
    """Section 8's assumptions, met exactly: independent rewards, and scores of ±1, so F = 1."""
    mdp = toys.pure_noise(horizon=horizon, reward_mean=reward_mean, reward_std=reward_std)
    return mdp, Softmax([0.0], features=toys.plus_minus_features())


def gain_then_loss() -> Setting:
    """One logit chooses in both of two steps, where its action pays 1 and then -1.5."""
    return toys.two_steps((1, 0), (-1.5, 0), gamma=0.5), Softmax([0.0], [[[1], [0]]] * 2)


def uniform(mdp: MDP) -> Setting:
    return mdp, Softmax(np.zeros(mdp.shape))


def random_settings() -> list[Setting]:
    """A hundred problems of 4 states and 3 actions, with random policies; the same in every run."""
    rng = np.random.default_rng(0)
    return [
        (random_sparse(4, 3, 2, horizon=8, gamma=0.9, rng=rng), Softmax(rng.normal(0, 1.5, (4, 3))))
        for _ in range(100)
    ]
