"""Gradient estimates on CartPole at a policy that is held still, and their variance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, Ints, divide_or_zero
from varsim.common.results import Result
from varsim.common.tasks import run_tasks
from varsim.learning import networks
from varsim.learning.cartpole import ALGORITHMS, Algorithm
from varsim.learning.runs import check_size
from varsim.statistics.summary import Groups, Summary

BASELINES = ("none", "constant", "value")

_LINEAR_CHUNK = 1 << 15  # episodes in a task, for a linear policy without a baseline
_CHUNK_WEIGHTS = 1 << 20  # otherwise, episodes times the weights that each passes through


class CartPoleEpisodes(Result):
    """Episodes step by step, padded with zeros to the time limit."""

    shown = ("lengths", "terminated", "seed")

    observations: NDArray[np.float32]  # [episode, step, 4]
    actions: Ints  # [episode, step]; 1 pushes right
    returns: NDArray[np.float32]  # G_t
    advantages: NDArray[np.float32]  # G_t - b(s_t)
    lengths: Ints  # [episode]
    terminated: Bools  # false where the 500-step limit ended the episode
    seed: int


class CartPoleGradients(Result):
    """One estimate from each episode, under each baseline."""

    shown = ("gradients", "lengths", "seed")

    gradients: NDArray[np.float32]  # [baseline, episode, parameter]
    lengths: Ints  # [episode]
    seed: int


class CartPoleVariance(Result):
    """The variance of one episode's estimate, summed over the policy's parameters."""

    shown = ("baselines", "total_variance", "total_variance_se", "constant", "mean_length")

    baselines: tuple[str, ...]
    total_variance: Floats  # [baseline]
    total_variance_se: Floats
    constant: float
    mean_length: float
    n: int
    seed: int


def cartpole_episodes(
    policy: ArrayLike, baseline: ArrayLike = 0.0, *, n: int, gamma: float = 0.99, rng: Any = None
) -> CartPoleEpisodes:
    """Play episodes of CartPole with a policy that is held still, and keep every step.

    Parameters
    ----------
    policy : array_like
        A network's weights, such as ``training.policies[n][run]``.
    baseline : float or array_like
        A number, or a value network's weights.
    n : int
        The number of episodes.
    gamma : float
        The discount in the reward-to-go G_t.
    rng : int or Generator, optional
        The seed.

    Returns
    -------
    CartPoleEpisodes
        ``observations``, ``actions``, ``returns`` (G_t) and ``advantages`` (G_t - b(s_t)), each
        ``[episode, step, ...]``; and ``lengths`` and ``terminated``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.learning.cartpole_episodes([0, 0, 0, 0, 0], n=3, rng=0).observations.shape
    (3, 500, 4)
    """
    from varsim.kernels import cartpole, random
    from varsim.kernels.vectors import WIDTH

    actor, critic = networks.checked("policy", policy), _critic("baseline", baseline)
    n, gamma, seed = checks.count("n", n), checks.number("gamma", gamma, 0, 1), checks.seed(rng)
    check_size(f"n = {n:,} episodes", n * cartpole.ROLLOUT_SHAPE[0] * cartpole.TIME_LIMIT)
    lanes, generators = _in_every_lane(actor), random.seeded(seed, 0)
    values, unused = _in_every_lane(critic), networks.lanes(*lanes.shape)
    rollouts = networks.lanes(-(-n // WIDTH), *cartpole.ROLLOUT_SHAPE)
    outcomes = networks.lanes(len(rollouts), 2, WIDTH)
    for rollout, outcome in zip(rollouts, outcomes, strict=True):
        steps = cartpole.play(lanes, generators, gamma, False, WIDTH, rollout, outcome)
        cartpole.policy_gradient(lanes, values, rollout, steps, unused)
    lengths, terminated = np.hstack(tuple(outcomes))[:, :n]
    rows = rollouts.transpose(1, 0, 3, 2).reshape(len(rollouts[0]), -1, cartpole.TIME_LIMIT)[:, :n]
    rows[:, np.arange(cartpole.TIME_LIMIT) >= lengths[:, None]] = 0
    return CartPoleEpisodes(
        np.moveaxis(rows[:4], 0, -1),
        rows[cartpole.ACTION].astype(np.int8),
        rows[cartpole.RETURN],
        rows[cartpole.ERROR],
        lengths.astype(np.int32),
        terminated > 0,
        seed,
    )


def cartpole_gradients(
    policy: ArrayLike,
    baselines: Sequence[ArrayLike] = (0.0,),
    *,
    n: int,
    algorithm: Algorithm = "note",
    gamma: float = 0.99,
    rng: Any = None,
    workers: int | None = None,
) -> CartPoleGradients:
    """Play episodes of CartPole, and give the gradient estimate of `train_cartpole` from each.

    Parameters
    ----------
    policy : array_like
        A network's weights.
    baselines : list
        Numbers, or value networks' weights. All are applied to the same episodes.
    n : int
        The number of episodes.
    algorithm : {"note", "unbiased"}
        The mean over steps of psi_t (G_t - b), or the sum of gamma^t psi_t (G_t - b).
    gamma : float
        The discount.
    rng : int or Generator, optional
        The seed.
    workers : int, optional
        Threads; by default all cores.

    Returns
    -------
    CartPoleGradients
        ``gradients[baseline, episode, parameter]`` and ``lengths[episode]``.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.learning.cartpole_gradients([0, 0, 1, 1, 0], [0, 20], n=50, rng=0).gradients.shape
    (2, 50, 5)
    """
    from varsim.kernels import cartpole, random
    from varsim.kernels.vectors import WIDTH

    weights, n, seed = networks.checked("policy", policy), checks.count("n", n), checks.seed(rng)
    unbiased = checks.choice("algorithm", algorithm, ALGORITHMS) == "unbiased"
    gamma = checks.number("gamma", gamma, 0, 1)
    if not (isinstance(baselines, list | tuple) and baselines):
        raise TypeError(f"baselines must be a list of one or more, not {baselines!r:.60}")
    critics = [_critic(f"baselines[{i}]", baseline) for i, baseline in enumerate(baselines)]
    check_size(f"n = {n:,} episodes", len(critics) * n * len(weights))
    forward = len(weights) == networks.size(0) and not any(critic.any() for critic in critics)
    cost = sum(len(weights) + len(critic) for critic in critics) + 100
    chunk = _LINEAR_CHUNK if forward else WIDTH * max(_CHUNK_WEIGHTS // cost // WIDTH, 1)
    # An odd number of vectors in a row keeps the rows from evicting one another from the cache.
    out = networks.lanes(len(critics), len(weights), (-(-n // WIDTH) | 1) * WIDTH)
    lengths, actor = networks.lanes(out.shape[2]), _in_every_lane(weights)
    values, ends = _in_every_lane(np.concatenate(critics)), np.cumsum([0, *map(len, critics)])

    def work(first: int) -> None:
        part = slice(first, last := min(first + chunk, n))
        rule = random.seeded(seed, first), gamma, unbiased
        if forward:
            rows = np.empty((last - first, len(weights) + 1), np.float32)
            cartpole.linear_gradients(actor, *rule, networks.lanes(*cartpole.WORK_SHAPE), rows)
            out[..., part], lengths[part] = rows.T[:-1], rows[:, -1]
        else:
            rollout, outcome = networks.lanes(*cartpole.ROLLOUT_SHAPE), networks.lanes(2, WIDTH)
            arrays = rollout, outcome, networks.lanes(*actor.shape), out, lengths
            cartpole.gradients(actor, values, ends, *rule, (first, last), *arrays)
        if not np.isfinite(out[..., part]).all():
            raise ValueError("the networks' weights take the gradient past the range of float32")

    list(run_tasks(work, range(0, n, chunk), label="CartPole", workers=workers))
    return CartPoleGradients(out[..., :n].swapaxes(1, 2), lengths[:n].astype(np.int32), seed)


def cartpole_variance(
    policy: ArrayLike, critic: ArrayLike, *, n: int = 1024, rng: Any = None, **settings: Any
) -> CartPoleVariance:
    """The variance of CartPole's gradient with no baseline, the best constant and a value network.

    It is E|g - E[g]|², where g is one episode's estimate. The constant is the one of least
    variance on ``n`` other episodes.

    Parameters
    ----------
    policy, critic : array_like
        The weights of the policy and of the value network.
    n : int
        The number of episodes.
    rng : int or Generator, optional
        The seed.
    **settings
        For `cartpole_gradients`: ``algorithm``, ``gamma`` and ``workers``.

    Returns
    -------
    CartPoleVariance
        ``total_variance`` and its ``total_variance_se`` by ``baselines``, and the ``constant``.

    Examples
    --------
    >>> import varsim as vs
    >>> policy, critic = [0, 0, 0, 0, 0], [0, 0, 0, 0, 10]
    >>> found = vs.learning.cartpole_variance(policy, critic, algorithm="unbiased", rng=0)
    >>> found.baselines, bool(found.total_variance[1] < found.total_variance[0])
    (('none', 'constant', 'value'), True)
    """
    n, seed = checks.count("n", n, 2), checks.seed(rng)
    critic, streams = networks.checked("critic", critic), np.random.default_rng(seed)
    pilot = cartpole_gradients(policy, (0.0, 1.0), n=n, rng=streams, **settings)
    none, one = _centred(pilot.gradients)
    slope = np.subtract(none, one, out=one)
    constant = float(divide_or_zero(_dots(none, slope).sum(), _dots(slope, slope).sum()))
    sample = cartpole_gradients(policy, (0.0, constant, critic), n=n, rng=streams, **settings)
    squares = (_dots(own, own)[:, None] for own in _centred(sample.gradients))
    summaries = [Summary.of(Groups(np.ones(n, np.intp), 0 * own, own)) for own in squares]
    variance = np.array([summary.variance.sum() for summary in summaries])
    error = np.array([summary.variance_se[-1] for summary in summaries])
    length = float(sample.lengths.mean())
    return CartPoleVariance(BASELINES, variance, error, constant, length, n, seed)


def _critic(name: str, baseline: ArrayLike) -> Floats:
    """A constant is a linear network with only a bias."""
    value = checks.finite(name, baseline)
    return networks.checked(name, value if value.ndim else np.append(np.zeros(4), value))


def _centred(gradients: NDArray[np.float32]) -> NDArray[np.float32]:
    """In place."""
    gradients -= gradients.mean(1, keepdims=True)
    return gradients


def _dots(x: NDArray[np.float32], y: NDArray[np.float32]) -> Floats:
    return np.asarray(np.einsum("np,np->n", x, y, dtype=float))


def _in_every_lane(weights: Floats) -> NDArray[np.float32]:
    from varsim.kernels.vectors import WIDTH

    network = networks.lanes(len(weights), WIDTH)
    network[:] = weights[:, None]
    return network
