"""Section 5.4 on CartPole: what a learned value baseline does to the gradient and to learning."""

from typing import Annotated, Any

import numpy as np

from varsim import learning
from varsim.common.arrays import Floats, Ints
from varsim.common.results import Result
from varsim.common.tasks import run_tasks
from varsim.learning.cartpole import ALGORITHMS
from varsim.learning.networks import MAX_HIDDEN
from varsim.notes.framework.budget import Budget
from varsim.notes.framework.parameters import Share, Within, defaults, experiment
from varsim.statistics.estimate import Estimate

_CURVE_POINTS = 50
_FROZEN_AT = (0.05, 0.1, 0.2, 0.4, 0.7, 1.0)  # shares of the training

_Length = Annotated[float, Within(20, 300)]


class CartPole(Result):
    """Axes: the algorithm, the note's and then the unbiased one; training, without and then with
    the baseline; and a frozen policy's baseline: none, the best constant, the value network.
    """

    shown = ("runs", "score", "final", "value_over_none", "value_over_constant")

    runs: int
    gamma: float
    step_sizes: Floats  # [algorithm, training]
    tuned: bool  # whether they were tuned for these settings, or only for the default ones
    episodes: Floats  # [point]: the middle of each stretch of episodes
    curves: Estimate  # [algorithm, training, point]: the episodes' length
    score: Estimate  # [algorithm, training]: the same over the whole run
    final: Estimate  # and over its last tenth
    diverged: dict[str, tuple[learning.Divergence, ...]]  # they stay in every mean
    frozen_runs: int
    frozen_at: Ints  # [stop]: episodes of training, with the baseline
    variance: Estimate  # [algorithm, baseline, stop]: total variance, the median over runs
    variance_band: Floats  # [algorithm, baseline, low or high, stop]: its 95% interval
    value_over_none: Estimate  # [algorithm]: a typical run's ratio of variances, summed over stops
    value_over_constant: Estimate
    late_log_ratio: Estimate  # [algorithm]: the log of the last ratio, over the later half of stops


@experiment
def cartpole(
    *,
    runs: Annotated[int, Within(2, 10**5)] = 128,
    episodes: Annotated[int, Within(1, 10**6)] = 500,
    hidden: Annotated[int, Within(0, MAX_HIDDEN)] = 32,
    gamma: Share = 0.99,
    sweep: Annotated[int, Within(0, 10**5)] = 0,
    rng: Any = None,
    quick: bool = False,
) -> CartPole:
    """Train on CartPole, then measure the gradient's variance at policies along the way.

    There are four variants: the notes' loss, which averages over an episode's steps and drops γᵗ,
    and the unbiased sum, each without and with a value network.

    Parameters
    ----------
    runs : int
        The number of seeds for each variant.
    episodes : int
        The length of a run.
    hidden : int
        ReLU units in the policy; 0 makes it linear.
    gamma : float
        The discount.
    sweep : int
        If above 0, first tune the step sizes for these settings, with this many runs a trial.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Measure the variance on fewer episodes.

    Returns
    -------
    CartPole
        Learning curves, and the variance with no baseline, the best constant and the network.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.experiments.cartpole(runs=2, episodes=5, rng=0, quick=True).final.value.shape
    (2, 2)
    """
    budget = Budget(rng, quick)
    settings: dict[str, Any] = {"episodes": episodes, "hidden": hidden, "gamma": gamma}
    frozen_at = episodes * np.array(_FROZEN_AT)
    stops = np.unique(np.ceil(frozen_at)).astype(int)
    tuned = learning.sweep_cartpole(runs=sweep, rng=budget.rng, **settings) if sweep else None

    def train(algorithm: Any, baseline: bool) -> learning.CartPoleTraining:
        best = tuned.best(algorithm, baseline) if tuned else None
        return learning.train_cartpole(
            algorithm=algorithm,
            baseline=baseline,
            runs=runs,
            step_size=best.step_size if best else None,
            value_step_size=best.value_step_size if best else None,
            snapshots=stops.tolist(),
            rng=budget.rng,
            warn=False,
            **settings,
        )

    trained = [[train(algorithm, b) for b in (False, True)] for algorithm in ALGORITHMS]
    lengths = np.array([[t.lengths for t in pair] for pair in trained]).transpose(2, 0, 1, 3)
    stretches = np.array_split(np.arange(episodes), min(episodes, _CURVE_POINTS))
    frozen_runs, n = min(runs, 64), 48 if quick else 256
    variance = np.stack([_variances(pair[1], frozen_runs, n, budget) for pair in trained], 1)
    none, constant, value = np.moveaxis(variance.sum(-1), -1, 0)
    late = variance[..., len(stops) // 2 :]
    reach = min(0.98 / np.sqrt(frozen_runs), 0.5)  # order statistics that hold the median at 95%
    low, median, high = np.quantile(variance, [0.5 - reach, 0.5, 0.5 + reach], 0)
    return CartPole(
        runs=runs,
        gamma=gamma,
        step_sizes=np.array([[t.step_size for t in pair] for pair in trained]),
        tuned=bool(sweep) or settings.items() <= defaults(cartpole).items(),
        episodes=np.array([1 + stretch.mean() for stretch in stretches]),
        curves=Estimate.mean_of(np.stack([lengths[..., s].mean(-1) for s in stretches], -1)),
        score=Estimate.mean_of(lengths.mean(-1)),
        final=Estimate.mean_of(
            np.transpose([[t.finals for t in pair] for pair in trained], (2, 0, 1))
        ),
        diverged={
            f"{t.algorithm}, {'with' if t.baseline else 'no'} baseline": t.diverged
            for pair in trained
            for t in pair
        },
        frozen_runs=frozen_runs,
        frozen_at=stops,
        variance=Estimate(median, (high - low) / (2 * 1.96)),
        variance_band=np.stack([low, high], 2),
        value_over_none=_typical_ratio(value, none),
        value_over_constant=_typical_ratio(value, constant),
        late_log_ratio=Estimate.mean_of(_log_ratio(late[:, :, 2], late[:, :, 1]).mean(-1)),
    )


class CartPoleMean(Result):
    shown = ("scale", "n")

    scale: Estimate  # [algorithm]: the mean estimate without the value network, over that with
    n: int


@experiment
def cartpole_mean(*, gamma: Share = 0.99, rng: Any = None, quick: bool = False) -> CartPoleMean:
    """Whether the value network moves the mean estimate, at 16 policies early in training.

    Estimates are projected on the mean of separate episodes, which makes each one number.

    Parameters
    ----------
    gamma : float
        The discount.
    rng : int or numpy.random.Generator, optional
        The seed.
    quick : bool
        Draw a sixteenth of the samples.

    Returns
    -------
    CartPoleMean
        For each loss, the mean estimate without the network over that with it.

    Examples
    --------
    >>> import varsim as vs
    >>> vs.experiments.cartpole_mean(rng=0, quick=True).scale.value.shape
    (2,)
    """
    budget, played = Budget(rng, quick), 20
    training = learning.train_cartpole(runs=16, episodes=played, gamma=gamma, rng=budget.rng)
    n, scales = budget.draws(2**15), []
    for algorithm in ALGORITHMS:
        settings: dict[str, Any] = {"algorithm": algorithm, "gamma": gamma, "rng": budget.rng}
        along = []
        for policy, critic in zip(training.policies[played], training.critics[played], strict=True):
            pilot = learning.cartpole_gradients(policy, [critic], n=256, **settings)
            sample = learning.cartpole_gradients(policy, [0.0, critic], n=n, **settings)
            direction = pilot.gradients[0].mean(0)
            along.append(np.einsum("bnp,p->bn", sample.gradients, direction).astype(float))
        none, value = np.sum(along, 0)
        scale = none.mean() / value.mean()  # its error is that of the paired residuals
        scales.append(Estimate.mean_of(scale + (none - scale * value) / value.mean()))
    return CartPoleMean(Estimate.stack(scales), training.runs * n)


class CartPoleUpdates(Result):
    """Means over the lucky, the average and the unlucky episodes, in that order."""

    shown = ("value", "lengths", "learned_advantage", "pushed_down")

    value: Estimate  # the policy's mean length, from separate episodes
    lengths: Floats  # [3]
    learned_advantage: Floats  # [3]: G_0 minus the value network's output at the first state
    pushed_down: Floats  # [3, baseline: none or the network]: share of negative weights
    each: int
    n: int


@experiment
def cartpole_updates(*, value: _Length = 100.0, rng: Any = None) -> CartPoleUpdates:
    """The weights in a lucky, an average and an unlucky episode of CartPole.

    Those are the episodes nearest 1.5, 1 and 0.5 times a frozen policy's mean length, with γ = 1.

    Parameters
    ----------
    value : float
        Training stops where episodes last about this many steps.
    rng : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    CartPoleUpdates
        Their returns, their advantages, and the shares of their actions that are discouraged.

    Examples
    --------
    >>> import varsim as vs
    >>> lucky, average, unlucky = vs.experiments.cartpole_updates(rng=0).lengths
    >>> print(lucky > average > unlucky)
    True
    """
    generator = Budget(rng, False).rng
    n, each, stops = 2048, 32, range(5, 405, 5)
    # The policy moves slowly, so that the value network keeps up with it.
    training = learning.train_cartpole(
        runs=4, episodes=stops[-1], step_size=0.005, gamma=1.0, snapshots=stops, rng=generator
    )

    def lengths(policy: Floats, n: int) -> Ints:
        return learning.cartpole_gradients(policy, n=n, rng=generator).lengths

    recent = training.lengths.reshape(training.runs, len(stops), -1).mean(-1)
    likely = np.argsort(abs(recent - value), axis=None)[:24]
    candidates = [(stops[i], run) for run, i in zip(*divmod(likely, len(stops)), strict=True)]
    stop, run = min(
        candidates, key=lambda at: abs(lengths(training.policies[at[0]][at[1]], 256).mean() - value)
    )
    policy, critic = training.policies[stop][run], training.critics[stop][run]
    mean = Estimate.mean_of(lengths(policy, n))
    played = learning.cartpole_episodes(policy, critic, n=n, gamma=1.0, rng=generator)
    targets = np.array([1.5, 1, 0.5]) * mean.value
    chosen = np.argsort(abs(played.lengths[:, None] - targets), 0, kind="stable")[:each]
    weights = np.stack([played.returns[chosen], played.advantages[chosen]], 2)
    return CartPoleUpdates(
        value=mean,
        lengths=played.lengths[chosen].mean(0),
        learned_advantage=played.advantages[chosen, 0].mean(0, dtype=float),
        pushed_down=(weights < 0).sum((0, -1)) / played.lengths[chosen].sum(0)[:, None],
        each=each,
        n=n,
    )


def _variances(training: learning.CartPoleTraining, runs: int, n: int, budget: Budget) -> Floats:
    """``[run, baseline, stop]``."""
    seeds = budget.rng.integers(2**63, size=(runs, len(training.policies)))
    settings = {"algorithm": training.algorithm, "gamma": training.gamma, "n": n, "workers": 1}

    def measure(run: int) -> Floats:
        frozen = zip(training.policies.values(), training.critics.values(), seeds[run], strict=True)
        found = [
            learning.cartpole_variance(policies[run], critics[run], rng=seed, **settings)  # type: ignore[arg-type]
            for policies, critics, seed in frozen
        ]
        return np.transpose([each.total_variance for each in found])

    return np.array(list(run_tasks(measure, range(runs), label="Frozen policies")))


def _log_ratio(top: Floats, bottom: Floats) -> Floats:
    tiny = 1e-30  # a policy that no longer explores has no variance under any baseline
    return np.log((top + tiny) / (bottom + tiny))


def _typical_ratio(top: Floats, bottom: Floats) -> Estimate:
    """The geometric mean over runs, which one run's wild value network cannot dominate."""
    logs = Estimate.mean_of(_log_ratio(top, bottom))
    return logs.apply(np.exp, np.exp(logs.value))
