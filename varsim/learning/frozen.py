"""Gradient estimates on CartPole at a policy that is held still, and their variance."""

from collections.abc import Sequence
from dataclasses import dataclass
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
_CHUNK_WEIGHTS = 1 << 17  # otherwise, episodes times the weights that each passes through


@dataclass(frozen=True, eq=False, repr=False)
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


@dataclass(frozen=True, eq=False, repr=False)
class CartPoleGradients(Result):
    """One estimate from each episode, under each baseline."""

    shown = ("gradients", "lengths", "seed")

    gradients: NDArray[np.float32]  # [baseline, episode, parameter]
    lengths: Ints  # [episode]
    seed: int


@dataclass(frozen=True, eq=False, repr=False)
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
    """Play ``n`` episodes with the network ``policy``. ``baseline`` is a number or a network."""
    from varsim.kernels import cartpole, random
    from varsim.kernels.vectors import WIDTH

    actor, critic = networks.checked("policy", policy), _critic("baseline", baseline)
    n, gamma, seed = checks.count("n", n), checks.number("gamma", gamma, 0, 1), checks.seed(rng)
    check_size(f"n = {n:,} episodes", n * cartpole.TAPE_SHAPE[0] * cartpole.TIME_LIMIT)
    lanes, generators = _in_every_lane(actor), random.seeded(seed, 0)
    values, unused = _in_every_lane(critic), networks.lanes(*lanes.shape)
    tapes = networks.lanes(-(-n // WIDTH), *cartpole.TAPE_SHAPE)
    outcomes = networks.lanes(len(tapes), 2, WIDTH)
    for tape, outcome in zip(tapes, outcomes, strict=True):
        steps = cartpole.play(lanes, generators, gamma, False, WIDTH, tape, outcome)
        cartpole.policy_gradient(lanes, values, tape, steps, unused)
    lengths, terminated = np.hstack(tuple(outcomes))[:, :n]
    rows = tapes.transpose(1, 0, 3, 2).reshape(len(tapes[0]), -1, cartpole.TIME_LIMIT)[:, :n]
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
    """Play ``n`` episodes, and give the gradient estimate of ``train_cartpole`` from each.

    ``policy`` is a network's weights. Each of ``baselines`` is a number or a value network's
    weights, and all are applied to the same episodes.
    """
    weights, n, seed = networks.checked("policy", policy), checks.count("n", n), checks.seed(rng)
    unbiased = checks.choice("algorithm", algorithm, ALGORITHMS) == "unbiased"
    gamma = checks.number("gamma", gamma, 0, 1)
    if not (isinstance(baselines, list | tuple) and baselines):
        raise TypeError(f"baselines must be a list of one or more, not {baselines!r:.60}")
    critics = [_critic(f"baselines[{i}]", baseline) for i, baseline in enumerate(baselines)]
    check_size(f"n = {n:,} episodes", len(critics) * n * len(weights))
    gradients = np.empty((len(critics), n, len(weights)), np.float32)
    lengths = np.empty(n, np.int32)
    forward = len(weights) == networks.size(0) and not any(critic.any() for critic in critics)
    cost = sum(len(weights) + len(critic) for critic in critics) + 100
    chunk = _LINEAR_CHUNK if forward else 16 * max(_CHUNK_WEIGHTS // cost // 16, 1)

    def work(first: int) -> None:
        from varsim.kernels import cartpole, random

        part, generators = slice(first, first + chunk), random.seeded(seed, first)
        arguments = _in_every_lane(weights), generators, gamma, unbiased
        if forward:
            out = np.empty((len(lengths[part]), len(weights) + 1), np.float32)
            cartpole.linear_gradients(*arguments, networks.lanes(*cartpole.WORK_SHAPE), out)
            gradients[:, part], lengths[part] = out[:, :-1], out[:, -1]
        else:
            _from_tapes(arguments, critics, gradients[:, part], lengths[part])
        if not np.isfinite(gradients[:, part]).all():
            raise ValueError("the networks' weights take the gradient past the range of float32")

    list(run_tasks(work, range(0, n, chunk), label="CartPole", workers=workers))
    return CartPoleGradients(gradients, lengths, seed)


def cartpole_variance(
    policy: ArrayLike, critic: ArrayLike, *, n: int = 1024, rng: Any = None, **settings: Any
) -> CartPoleVariance:
    """Compare no baseline, the best constant and the value network ``critic``, on ``n`` episodes.

    The constant is the one of least variance on ``n`` other episodes. ``settings`` go to
    ``cartpole_gradients``.
    """
    n, seed = checks.count("n", n, 2), checks.seed(rng)
    critic, streams = networks.checked("critic", critic), np.random.default_rng(seed)
    pilot = cartpole_gradients(policy, (0.0, 1.0), n=n, rng=streams, **settings)
    none, one = _centred(pilot.gradients)
    constant = float(divide_or_zero((none * (none - one)).sum(), ((none - one) ** 2).sum()))
    sample = cartpole_gradients(policy, (0.0, constant, critic), n=n, rng=streams, **settings)
    summaries = [
        Summary.of(Groups(np.ones(n, np.intp), own, own**2)) for own in _centred(sample.gradients)
    ]
    variance = np.array([summary.variance.sum() for summary in summaries])
    error = np.array([summary.variance_se[-1] for summary in summaries])
    length = float(sample.lengths.mean())
    return CartPoleVariance(BASELINES, variance, error, constant, length, n, seed)


def _critic(name: str, baseline: ArrayLike) -> Floats:
    """A constant is a linear network with only a bias."""
    value = checks.finite(name, baseline)
    return networks.checked(name, value if value.ndim else np.append(np.zeros(4), value))


def _centred(gradients: NDArray[np.float32]) -> Floats:
    return gradients - gradients.mean(1, keepdims=True, dtype=np.float64)


def _in_every_lane(weights: Floats) -> NDArray[np.float32]:
    from varsim.kernels.vectors import WIDTH

    network = networks.lanes(len(weights), WIDTH)
    network[:] = weights[:, None]
    return network


def _from_tapes(
    arguments: tuple[Any, ...], critics: list[Floats], gradients: NDArray[np.float32], lengths: Ints
) -> None:
    from varsim.kernels import cartpole
    from varsim.kernels.vectors import WIDTH

    policy, values = arguments[0], [_in_every_lane(critic) for critic in critics]
    tape, outcome = networks.lanes(*cartpole.TAPE_SHAPE), networks.lanes(2, WIDTH)
    gradient = networks.lanes(*policy.shape)
    for first in range(0, len(lengths), WIDTH):
        part, wanted = slice(first, first + WIDTH), len(lengths) - first
        steps = cartpole.play(*arguments, wanted, tape, outcome)  # type: ignore[call-arg]
        lengths[part] = outcome[0, :wanted]
        for out, critic in zip(gradients, values, strict=True):
            cartpole.policy_gradient(policy, critic, tape, steps, gradient)
            out[part] = gradient.T[:wanted]
