"""REINFORCE on CartPole-v1, with and without a learned value baseline, over many runs."""

import itertools
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, Ints, frozen
from varsim.common.results import Result
from varsim.common.tasks import run_tasks
from varsim.learning import networks
from varsim.learning.runs import Divergence, announce, check_size, standard_error

Algorithm = Literal["note", "unbiased"]
ALGORITHMS: tuple[Algorithm, ...] = ("note", "unbiased")

# (algorithm, baseline, hidden layer) -> the policy's and the value network's step size: what
# `sweep_cartpole(rng=1)` and `sweep_cartpole(hidden=0, rng=1)` choose.
STEP_SIZES = {
    ("note", False, True): (0.01, 0.0),
    ("note", True, True): (0.02, 0.1),
    ("unbiased", False, True): (0.01, 0.0),
    ("unbiased", True, True): (0.02, 0.3),
    ("note", False, False): (0.1, 0.0),
    ("note", True, False): (0.2, 0.1),
    ("unbiased", False, False): (0.1, 0.0),
    ("unbiased", True, False): (0.2, 0.1),
}

# Pushing one way drops the pole in about 9 steps. Tossing a coin outlasts 15 in 2 episodes of 3.
_COLLAPSED_LENGTH, _COLLAPSED_EPISODES = 15, 50
_EPISODES_BETWEEN_CHECKS = 32  # for Ctrl-C


class CartPoleTraining(Result):
    """The episodes of every run of `train_cartpole`, and its networks along the way.

    Attributes
    ----------
    algorithm, baseline, step_size, value_step_size, gamma, seed
        The settings that were used. As ``rng``, the seed repeats the call.
    lengths, terminated : ndarray
        ``[run, episode]``. Every step pays 1, so a length is also the undiscounted return.
        ``terminated`` is false where the 500-step limit ended the episode.
    mean, mean_se : ndarray
        ``[episode]``: the learning curve, and its standard error.
    final, final_se : float
        The mean length over the last tenth of the episodes.
    policies, critics : dict
        From a snapshot's number of episodes to ``[run, parameter]``.
    diverged : tuple of Divergence
        The runs that broke down. They stay in the averages.

    Examples
    --------
    >>> import varsim as vs
    >>> training = vs.train_cartpole(runs=2, episodes=10, hidden=0, snapshots=[5], rng=0)
    >>> {played: weights.shape for played, weights in training.policies.items()}
    {5: (2, 5), 10: (2, 5)}
    """

    shown = ("algorithm", "baseline", "step_size", "runs", "final", "final_se", "diverged_runs")
    exported = (*shown, "value_step_size", "gamma", "seed", "mean", "mean_se", "diverged")

    algorithm: Algorithm
    baseline: bool
    step_size: float
    value_step_size: float
    gamma: float
    seed: int
    lengths: Ints
    terminated: Bools
    policies: dict[int, Floats]
    critics: dict[int, Floats]  # empty without a baseline
    diverged: tuple[Divergence, ...]

    @property
    def runs(self) -> int:
        return len(self.lengths)

    @property
    def diverged_runs(self) -> int:
        return len(self.diverged)

    @property
    def mean(self) -> Floats:
        """``[episode]``: the learning curve."""
        return self.lengths.mean(0)

    @property
    def mean_se(self) -> Floats:
        return standard_error(self.lengths)

    @property
    def finals(self) -> Floats:
        """``[run]``: the mean length over the last tenth of the episodes."""
        return self.lengths[:, 9 * self.lengths.shape[1] // 10 :].mean(1)

    @property
    def final(self) -> float:
        return float(self.finals.mean())

    @property
    def final_se(self) -> float:
        return float(standard_error(self.finals))


def train_cartpole(
    *,
    algorithm: Algorithm = "note",
    baseline: bool = True,
    runs: int = 128,
    episodes: int = 500,
    step_size: float | None = None,
    value_step_size: float | None = None,
    hidden: int = 32,
    value_hidden: int = 32,
    gamma: float = 0.99,
    snapshots: Sequence[int] = (),
    rng: Any = None,
    workers: int | None = None,
    warn: bool = True,
) -> CartPoleTraining:
    """Train independent agents on CartPole-v1, with one step of Adam after each episode.

    With G_t the discounted reward-to-go and b the value network or 0, the gradient estimate is

        the mean over steps of psi_t (G_t - b(s_t))           for "note", as section 5.4 has it
        the sum over steps of gamma^t psi_t (G_t - b(s_t))    for "unbiased"

    Parameters
    ----------
    algorithm : {"note", "unbiased"}
        Which of the two.
    baseline : bool
        Whether to learn a value network, by regression on G_t, and subtract it. It is read before
        it learns from the episode.
    runs, episodes : int
        The number of agents, and of the episodes that each plays.
    step_size, value_step_size : float, optional
        By default what `sweep_cartpole` chose for this variant.
    hidden, value_hidden : int
        ReLU units in the policy and in the value network, up to 1,024; 0 is linear.
    gamma : float
        The discount.
    snapshots : list of int
        Numbers of episodes after which to keep the networks, besides the last.
    rng : int or Generator, optional
        Run number i depends on this and on i, not on ``runs`` or ``workers``.
    workers : int, optional
        Threads; by default all cores.
    warn : bool
        Whether to warn of runs that diverge, besides listing them in ``.diverged``.

    Returns
    -------
    CartPoleTraining
        ``.lengths[run, episode]``, the learning curve ``.mean``, and the networks.

    Examples
    --------
    >>> import varsim as vs
    >>> training = vs.train_cartpole(runs=16, episodes=100, rng=0)
    >>> training.lengths.shape, training.final > 100
    ((16, 100), True)
    """
    from varsim.kernels.vectors import WIDTH

    checks.choice("algorithm", algorithm, ALGORITHMS)
    if not isinstance(baseline, bool | np.bool_):
        raise TypeError(f"baseline must be True or False, not {baseline!r:.60}")
    runs, episodes = checks.count("runs", runs), checks.count("episodes", episodes)
    hidden = checks.count("hidden", hidden, 0, networks.MAX_HIDDEN)
    value_hidden = checks.count("value_hidden", value_hidden, 0, networks.MAX_HIDDEN)
    tuned, value_tuned = STEP_SIZES[algorithm, baseline, hidden > 0]
    tuned *= math.sqrt(32 / (hidden or 32))  # Adam moves every weight, so a wider layer moves more
    stops = {checks.count("snapshots", n, 0, episodes) for n in np.ravel(snapshots)} | {episodes}
    kept = episodes + len(stops) * (networks.size(hidden) + networks.size(value_hidden))
    check_size(f"{runs:,} runs of {episodes:,} episodes", max(runs, WIDTH) * kept)
    agents = _Agents(
        algorithm,
        bool(baseline),
        _step_size("step_size", step_size, tuned),
        _step_size("value_step_size", value_step_size, value_tuned),
        checks.number("gamma", gamma, 0, 1),
        checks.seed(rng),
        hidden,
        value_hidden,
        sorted(stops),
    )
    training = agents.run(runs, workers)
    if warn:
        announce(training.diverged, runs)
    return training


def _step_size(name: str, given: float | None, tuned: float) -> float:
    return tuned if given is None else checks.number(name, given, 0, 1e30)


@dataclass(frozen=True)
class _Agents:
    algorithm: Algorithm
    baseline: bool
    step_size: float
    value_step_size: float
    gamma: float
    seed: int
    hidden: int
    value_hidden: int
    snapshots: list[int]  # the last is the number of episodes

    def run(self, runs: int, workers: int | None) -> CartPoleTraining:
        from varsim.kernels.vectors import WIDTH

        stop = threading.Event()
        blocks = run_tasks(
            lambda first: self._block(first // WIDTH, min(runs - first, WIDTH), stop),
            range(0, runs, WIDTH),
            label="CartPole",
            workers=workers,
            on_abort=stop.set,
        )
        lengths, terminated, broken, policies, critics = (
            frozen(np.concatenate(parts)[:runs]) for parts in zip(*blocks, strict=True)
        )
        return CartPoleTraining(
            self.algorithm,
            self.baseline,
            self.step_size,
            self.value_step_size,
            self.gamma,
            self.seed,
            lengths,
            terminated,
            {n: policies[:, i] for i, n in enumerate(self.snapshots)},
            {n: critics[:, i] for i, n in enumerate(self.snapshots) if self.baseline},
            tuple(_divergences(lengths, broken, self.seed)),
        )

    def _block(self, block: int, runs: int, stop: threading.Event) -> tuple[Any, ...]:
        """Train a run in each of the first lanes. Every array returned is ``[lane, ...]``."""
        from varsim.kernels import cartpole, random
        from varsim.kernels.vectors import WIDTH

        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(0, block)))
        actor = networks.lanes(4, networks.size(self.hidden), WIDTH)
        critic = networks.lanes(4, networks.size(self.value_hidden) * self.baseline, WIDTH)
        actor[0] = networks.initial(self.hidden, WIDTH, rng).T
        if self.baseline:
            critic[0] = networks.initial(self.value_hidden, WIDTH, rng).T
        generators, rollout = (
            random.seeded(self.seed, 1, block),
            networks.lanes(*cartpole.ROLLOUT_SHAPE),
        )
        rule = self.gamma, self.algorithm == "unbiased", self.step_size, self.value_step_size
        outcomes, broken = networks.lanes(self.snapshots[-1], 2, WIDTH), networks.lanes(WIDTH)
        policies, critics = [], []
        for begin, end in itertools.pairwise([0, *self.snapshots]):
            for first in range(begin, end, _EPISODES_BETWEEN_CHECKS):
                if stop.is_set():
                    return ()
                part = outcomes[first : min(first + _EPISODES_BETWEEN_CHECKS, end)]
                cartpole.learn(actor, critic, generators, *rule, runs, first, rollout, part, broken)
            policies.append(actor[0].T.astype(float))
            critics.append(critic[0].T.astype(float))
        lengths, terminated = outcomes[:, 0].T.astype(np.int32), outcomes[:, 1].T > 0
        return lengths, terminated, broken, np.stack(policies, 1), np.stack(critics, 1)


def _divergences(lengths: Ints, broken: Floats, seed: int) -> Iterator[Divergence]:
    for run, (own, step) in enumerate(zip(lengths, broken, strict=True)):
        last_good = np.flatnonzero(own > _COLLAPSED_LENGTH).max(initial=-1) + 1
        if step:
            reason = "the gradient left the range of float32, and learning stopped"
            yield Divergence(seed, run, int(step), reason)
        elif len(own) - last_good >= _COLLAPSED_EPISODES:
            reason = f"from then on the pole always fell within {_COLLAPSED_LENGTH} steps"
            yield Divergence(seed, run, int(last_good) + 1, reason)
