"""A problem, single estimates on it, and the weights within one episode."""

from typing import Annotated, Any

import numpy as np

import varsim as vs
from varsim.common.arrays import Floats, Ints, divide_or_zero
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.estimators import Paths, RewardToGo, along_paths
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.captions import describe, name_problem
from varsim.notes.framework.parameters import Horizon, Offset, Share, Within, experiment
from varsim.notes.framework.setting import chosen_setting
from varsim.plotting.problems import check_drawable
from varsim.policies import Softmax
from varsim.problems import MDP

_ESTIMATES = 4000
_EPISODES = 20_000
_LONGEST_SHOWN = 20  # steps


class PosedProblem(Result):
    shown = ("mdp", "policy")
    exported = ("outcomes", "start", "probabilities")

    mdp: MDP
    policy: Softmax
    setting: Text

    @property
    def outcomes(self) -> dict[str, Any]:
        return self.mdp.outcomes._asdict()

    @property
    def start(self) -> Floats:
        return self.mdp.start

    @property
    def probabilities(self) -> Floats:
        return self.policy.probabilities(self.mdp.available)


@experiment
def problem(
    *, stay: Share = 0.0, mdp: MDP | None = None, policy: Softmax | None = None
) -> PosedProblem:
    """A problem and a policy, to be drawn. Nothing is sampled.

    Parameters
    ----------
    stay : float
        The chance that a step of the default problem keeps its state, as in ``variance_ladder``.
    mdp : MDP, optional
        Your own problem, of at most 2,000 states times actions. The default is the three-state
        problem that most figures use.
    policy : Softmax, optional
        The policy; on your own problem, by default the uniform one.

    Returns
    -------
    PosedProblem
        The problem and the policy.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.experiments.problem(mdp=vs.problems.gridworld()).mdp.shape
    (16, 4)
    """
    own, (mdp, policy) = mdp is not None, chosen_setting(mdp, policy, stay=stay)
    check_drawable(mdp)
    policy.probabilities(mdp.available)  # refuses a policy of another problem
    # Each figure gives the standard problem a horizon and a discount of its own.
    return PosedProblem(mdp, policy, describe(mdp) if own else name_problem(mdp))


class SingleEstimates(Result):
    """The first axis is reward-to-go without a baseline, and then with the exact V."""

    shown = exported = ("components", "gradient", "variance", "wrong_sign")

    components: tuple[tuple[int, ...], ...]  # one or two places in the policy's parameters
    gradient: Floats  # [component]
    estimates: Floats  # [2, estimate, component]
    variance: Floats  # [2, component], exact
    batch: int
    mdp: MDP
    setting: Text

    @property
    def wrong_sign(self) -> Floats:
        """``[2]``: the share of estimates whose first component opposes the gradient's."""
        return (self.estimates[..., 0] * self.gradient[0] < 0).mean(1)


@experiment
def estimates(
    *,
    horizon: Horizon = 30,
    gamma: Share = 0.99,
    reward_mean: Offset = 0.0,
    batch: Annotated[int, Within(1, 100)] = 1,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    rng: Any = None,
) -> SingleEstimates:
    """Draw 4,000 single estimates of the gradient, without and with a baseline.

    They are Σ γᵗ ψₜ Gₜ and Σ γᵗ ψₜ (Gₜ − Vₜ(sₜ)) on the same episodes, in the two largest
    components.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    reward_mean : float
        Added to every reward of the default problem.
    batch : int
        The episodes that each estimate averages.
    mdp : MDP, optional
        Your own problem, in place of the default.
    policy : Softmax, optional
        The policy; on your own problem, by default the uniform one.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    SingleEstimates
        The estimates, with the exact gradient and variance of those components.

    Examples
    --------
    >>> import varsim as vs
    >>> result = vs.experiments.estimates(rng=0)
    >>> result.estimates.shape
    (2, 4000, 2)
    """
    mdp, policy = chosen_setting(mdp, policy, horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    solved = [vs.exact(mdp, policy, RewardToGo(b), batch=batch) for b in (0.0, "value")]
    gradient, scores = np.asarray(solved[0].gradient), policy.scores(mdp.available)
    chosen = _largest(gradient)
    psi = np.zeros((mdp.available.size, len(chosen)))
    for i, component in enumerate(chosen):
        pairs, values = scores.block(component, component + 1)
        psi[pairs, i] = values[:, 0]

    generator, V = Budget(rng, False).rng, vs.values(mdp, policy).V
    sums = np.zeros((2, _ESTIMATES, len(chosen)))
    for _ in range(batch):
        for block in np.split(sums, 8, axis=1):  # so that long episodes fit in memory
            paths = vs.sample_paths(mdp, policy, n=block.shape[1], rng=generator)
            along = np.array([paths.at_pairs(column)[:, 0] for column in psi.T])
            block += np.einsum("bnt,cnt->bnc", _weights(paths, V)[1:], along)
    return SingleEstimates(
        components=tuple(tuple(map(int, np.unravel_index(i, gradient.shape))) for i in chosen),
        gradient=gradient.ravel()[chosen],
        estimates=sums / batch,
        variance=np.array([np.ravel(each.variance)[chosen] for each in solved]),
        batch=batch,
        mdp=mdp,
        setting=describe(mdp, policy),
    )


def _largest(gradient: Floats) -> list[int]:
    """The two components that should rise most: in different states, if there are several."""
    order = np.argsort(-gradient.ravel().round(12), kind="stable").tolist()
    width = gradient.shape[-1] if gradient.ndim == 2 else 1
    others = [i for i in order if i // width != order[0] // width] or order[1:]
    return [order[0], *others[:1]]


class Credit(Result):
    """A good episode returns more than J, and a bad action has a negative advantage.

    Weights are by the whole return, the reward-to-go, and the reward-to-go minus the exact V.
    """

    shown = ("rewards", "advantages", "weights", "pushed_up")
    exported = ("states", "actions", *shown, "J", "n")

    states: Ints  # [step] of one good episode, as are the next three
    actions: Ints
    rewards: Floats
    advantages: Floats
    weights: Floats  # [3, step]
    pushed_up: Floats  # [3]: of all bad actions in good episodes, the share with a positive weight
    J: float
    n: int  # episodes
    mdp: MDP
    setting: Text


@experiment
def credit(
    *,
    horizon: Annotated[int, Within(2, _LONGEST_SHOWN)] = 6,
    gamma: Share = 1.0,
    reward_mean: Offset = 0.0,
    mdp: MDP | None = None,
    policy: Softmax | None = None,
    rng: Any = None,
) -> Credit:
    """A good episode with a bad action in it, and each action's weight under three estimators.

    The weights are the whole return, the reward-to-go, and the reward-to-go minus the exact V.

    Parameters
    ----------
    horizon : int
        The number of steps T.
    gamma : float
        The discount.
    reward_mean : float
        Added to every reward of the default problem.
    mdp : MDP, optional
        Your own problem, in place of the default.
    policy : Softmax, optional
        The policy; on your own problem, by default the uniform one.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    Credit
        The episode, and how often a bad action in any good episode is pushed up.

    Examples
    --------
    >>> import varsim as vs
    >>> whole, to_go, with_baseline = vs.experiments.credit(rng=0).pushed_up
    >>> print(whole > with_baseline)
    True
    """
    mdp, policy = chosen_setting(mdp, policy, horizon=horizon, gamma=gamma, reward_mean=reward_mean)
    truth = vs.values(mdp, policy)
    n = min(_EPISODES, max(100 * _EPISODES // (mdp.horizon or 1000), 10))
    paths = vs.sample_paths(mdp, policy, n=n, rng=rng)
    table = (truth.Q - truth.V[..., None]).reshape(-1, *mdp.shape)
    advantages, weights = along_paths.at_pairs(paths, table)[:, 0], _weights(paths, truth.V)
    rounding = 1e-9 * abs(truth.Q).max()
    advantages[(abs(advantages) <= rounding) | ~paths.alive[:, 0]] = 0
    bad = (advantages < 0) & (paths.returns > truth.J + rounding)
    candidates = np.flatnonzero(bad.any(1) & (paths.lengths[:, 0] <= _LONGEST_SHOWN))
    if not len(candidates):
        raise ValueError(
            f"none of {n:,} episodes has at most {_LONGEST_SHOWN} steps, a return above J and an "
            "action of negative advantage; try a shorter horizon, or another problem"
        )
    # The clearest lesson: few bad actions, and weights with a baseline that agree with the truth.
    A, w = advantages[candidates], weights[2, candidates]
    clarity = np.where(A * w > 0, np.minimum(abs(A), abs(w)), -abs(w))
    of_bad, of_good = (divide_or_zero((clarity * k).sum(1), 1.0 * k.sum(1)) for k in (A < 0, A > 0))
    few = 3 * (A < 0).sum(1) <= paths.lengths[candidates, 0]
    i = candidates[np.lexsort((of_bad + of_good, few))[-1]]
    steps = slice(paths.lengths[i, 0])
    return Credit(
        states=paths.states[i, 0, steps],
        actions=paths.actions[i, 0, steps],
        rewards=paths.rewards[i, 0, steps],
        advantages=advantages[i, steps],
        weights=weights[:, i, steps],
        pushed_up=(weights[:, bad] > rounding).mean(1),
        J=truth.J,
        n=n,
        mdp=mdp,
        setting=describe(mdp, policy),
    )


def _weights(paths: Paths, V: Floats) -> Floats:
    """``[3, episode, step]``: R, gamma^t G_t, and gamma^t (G_t - V_t)."""
    to_go = along_paths.to_go(paths.rewards, paths.chain.gamma)
    centred = to_go - along_paths.at_states(paths, np.atleast_2d(V))
    whole = np.broadcast_to(paths.returns[..., None], to_go.shape)
    weights = np.array([whole, to_go * paths.discounts, centred * paths.discounts])
    return (weights * paths.alive)[:, :, 0]
