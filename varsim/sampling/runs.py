"""Check a request, share it out as tasks, and merge what comes back in a fixed order."""

import math
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial, reduce
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from varsim.common import checks
from varsim.common.arrays import Bools, Floats
from varsim.common.errors import Unreliable
from varsim.common.tasks import interruptible, run_tasks
from varsim.dynamics import gradient, truth_of
from varsim.dynamics.truth import on_policy
from varsim.estimators.forms import Estimator, PathRule, lowered
from varsim.estimators.paths import Paths
from varsim.lqg import LQG, Gaussian
from varsim.lqg.sampler import HeavyTails, LQGSampler
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.sampling.paths import PathSampler, draw_paths, draw_starts
from varsim.sampling.plan import BRIEF_TASK, Plan, Sampler, plan
from varsim.sampling.recursions import sampler_for
from varsim.sampling.trust import Trust
from varsim.statistics.results import Doubts, Estimated, SampledMoments
from varsim.statistics.summary import Summary

MAX_TRAJECTORIES = 10**15
MAX_ESTIMATES = 10**8  # numbers that sample_estimates returns
MAX_PARAMETERS = 4 * 10**6  # of an estimate, times the threads that hold sums of them
MAX_PATHS = 2 * 10**7
_HELD_ENTRIES = 2**16  # of single draws, in a task that has to centre them
_TRIAL_DRAWS = 256

_Part = TypeVar("_Part")


def simulate(
    mdp: MDP | LQG,
    policy: Softmax | Gaussian,
    estimator: Estimator,
    *,
    n: int,
    batch: int = 1,
    rng: Any = None,
    workers: int | None = None,
    executor: Executor | None = None,
    warn: bool = True,
    along: ArrayLike | None = None,
) -> SampledMoments:
    """Measure an estimator's mean and variance on sampled trajectories.

    It draws ``n`` independent estimates, in memory that does not grow with ``n``, and returns their
    sample mean and sample variance, each with a standard error.

    Parameters
    ----------
    mdp : MDP or LQG
        The problem.
    policy : Softmax or Gaussian
        The policy whose gradient, or whose J, is estimated.
    estimator : Estimator
        How trajectories become an estimate.
    n : int
        The number of estimates, at least 2.
    batch : int
        Each estimate is the mean of this many independent draws of the estimator.
    rng : int, numpy.random.Generator or None
        Anything that ``numpy.random.default_rng`` takes. A seed gives the same bits on any number
        of threads and on any executor.
    workers : int, optional
        Threads; by default, the cores that this process may use.
    executor : concurrent.futures.Executor, optional
        Runs the tasks in place of the threads, as Dask's ``client.get_executor()`` does.
    warn : bool
        Whether to issue an ``Unreliable`` warning when the standard errors cannot be trusted.
        The result's ``reliable`` and ``warnings`` are the same either way.
    along : array_like, optional
        A direction, shaped like the estimate. The result's ``along_se`` is then the standard error
        of ``sum(along * mean)``, which the components' own errors cannot give.

    Returns
    -------
    SampledMoments

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> result = vs.simulate(mdp, policy, vs.Reinforce(), n=10**6, rng=0)
    >>> print(result.mean.round(2), round(result.total_variance, 3), result.reliable)
    [[ 0.25 -0.25]] 0.125 True
    """
    n, batch, seed = checks.count("n", n, 2), checks.count("batch", batch), checks.seed(rng)
    job = _job(mdp, policy, estimator, n, batch, seed)
    direction = None
    if along is not None:
        direction = checks.finite("along", along).ravel()
        checks.shaped("along", np.asarray(along), {"the estimate's shape": job.shape})

    def run(n: int, seed: int, centred: bool) -> tuple[Summary, int]:
        parts = plan(job.sampler, n)
        work = partial(_summarise, job.sampler, parts, seed, direction, centred)
        results = _share_out(job, n, work, range(parts.tasks), workers=workers, executor=executor)
        return reduce(_merged, results)

    with np.errstate(over="ignore", invalid="ignore"):
        summary, steps = run(n, seed, centred=False)
        # Sums of squares lose a variance that its mean dwarfs. A trial says whether there is one
        # to recover: merely repeating a run that found none would meet rare outcomes too often.
        if summary.is_blurred:
            trial, _ = run(min(n, _TRIAL_DRAWS), seed + 1, centred=True)
            if trial.is_blurred and trial.variance.sum() > trial.rounding.sum():
                summary, steps = run(n, seed, centred=True)
        summary = summary._replace(mean=summary.mean + batch * job.sampler.shift)
        variance, variance_se = summary.variance / batch**2, summary.variance_se / batch**2
    _require_finite(variance_se)

    def shaped(x: Floats) -> Any:
        return x.reshape(job.shape) if job.shape else float(x[0])

    result = SampledMoments(
        shaped(summary.mean / batch),
        shaped(variance),
        job.truth,
        batch,
        job.cost,
        mean_se=shaped(summary.mean_se / batch),
        variance_se=shaped(variance_se[:-1]),
        total_variance_se=float(variance_se[-1]),
        dof=summary.dof,
        n=n,
        trajectories=n * batch * job.episodes,
        steps=steps,
        seed=seed,
        _trust=job.doubts(summary, batch, steps, seed),
        along_se=None if direction is None else summary.along_se(direction) / batch,
    )
    # On a large problem the doubts would cost more than the run, and wait to be asked for.
    if warn and job.table_entries < 2**17 + steps / 200 and result.warnings:
        warnings.warn(" ".join(result.warnings), Unreliable, stacklevel=2)
    return result


def sample_estimates(
    mdp: MDP | LQG, policy: Softmax | Gaussian, estimator: Estimator, *, n: int, rng: Any = None
) -> Floats:
    """Single draws of an estimator, for a histogram or a scatter plot.

    Parameters
    ----------
    mdp, policy, estimator
        As in `simulate`.
    n : int
        The number of draws. The result may hold up to 1e8 numbers.
    rng : int, numpy.random.Generator or None
        Anything that ``numpy.random.default_rng`` takes.

    Returns
    -------
    ndarray
        ``[n, *parameters]``, or ``[n]`` for an estimator of J.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0.0, 0.0]])
    >>> draws = vs.sample_estimates(mdp, policy, vs.Reinforce(), n=100, rng=0)
    >>> draws.shape, sorted(set(draws[:, 0, 0].tolist()))
    ((100, 1, 2), [0.0, 0.5])
    """
    n, seed = checks.count("n", n, 1, MAX_ESTIMATES), checks.seed(rng)
    job = _job(mdp, policy, estimator, n, 1, seed)
    sampler, size = job.sampler, math.prod(job.shape)
    estimates = np.empty((checks.count("n", n, 1, MAX_ESTIMATES // size), size))
    each = max(int(BRIEF_TASK / (sampler.cost + sampler.width)), 16)

    def fill(stop: Bools, first: int) -> None:
        rows = estimates[first : first + each]
        with np.errstate(over="ignore", invalid="ignore"):
            rows[:] = (
                sampler.sample(seed, first, len(rows), len(rows), stop)[0].sums + sampler.shift
            )
        _require_finite(rows)

    list(_share_out(job, n, fill, range(0, n, each)))
    return estimates.reshape(n, *job.shape)


def sample_paths(mdp: MDP, policy: Softmax, *, n: int, rng: Any = None) -> Paths:
    """Episodes under a policy, as arrays.

    Parameters
    ----------
    mdp : MDP
        The problem.
    policy : Softmax
        The policy that acts.
    n : int
        The number of episodes, up to 2e7. Padded to the longest, they may have 5e7 steps.
    rng : int, numpy.random.Generator or None
        Anything that ``numpy.random.default_rng`` takes.

    Returns
    -------
    Paths
        With ``states``, ``actions``, ``rewards`` and ``alive``, each ``[n, 1, step]``.

    Examples
    --------
    >>> import varsim as vs
    >>> paths = vs.sample_paths(vs.problems.pure_noise(horizon=5), vs.Softmax([[0, 0]]), n=3)
    >>> paths.rewards.shape, paths.returns.shape
    ((3, 1, 5), (3, 1))
    """
    chain, seed, n = on_policy(mdp, policy), checks.seed(rng), checks.count("n", n, 1, MAX_PATHS)
    starts = draw_starts(chain, np.random.default_rng(seed), (n, 1))
    return interruptible(partial(draw_paths, chain, starts, seed))


class _Job(NamedTuple):
    """All that a run needs to know of a problem, a policy and an estimator."""

    sampler: Sampler
    shape: tuple[int, ...]  # of an estimate
    episodes: int  # sampled for a draw
    cost: int  # the episodes that a draw is charged
    truth: Callable[[], Estimated]
    doubts: Callable[[Summary, int, int, int], Doubts]  # given the batch, the steps and the seed
    table_entries: int  # that the doubts have to read


def _job(mdp: MDP | LQG, policy: Any, estimator: Estimator, n: int, batch: int, seed: int) -> _Job:
    if isinstance(mdp, LQG):
        checks.count("n * batch, in trajectories,", n * batch, high=MAX_TRAJECTORIES)
        own, truth = LQGSampler(mdp, policy, estimator, n, batch), partial(gradient, mdp, policy)
        return _Job(own, (own.width,), 1, 1, truth, lambda *_: HeavyTails(own), 0)
    form, scores = lowered(mdp, policy, estimator)
    checks.count("n * batch, in trajectories,", n * batch * form.size, high=MAX_TRAJECTORIES)
    if form.estimand == "gradient" and scores.size > MAX_PARAMETERS:
        raise ValueError(
            f"the policy has {scores.size:,} parameters, which passes the limit of "
            f"{MAX_PARAMETERS:,} for sampling a gradient"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        sampler = sampler_for(form, scores, batch, seed, n)
        if sampler is None:
            assert isinstance(form, PathRule)
            sampler = PathSampler(form, scores, batch, seed)
    return _Job(
        sampler,
        () if form.estimand == "J" else scores.shape,
        form.size,
        form.cost,
        truth_of(mdp, policy, form.estimand),
        partial(Trust, form, scores),
        form.chain.rows * len(form.chain.state),
    )


def _share_out(
    job: _Job, n: int, work: Callable[[Bools, int], _Part], tasks: range, **options: Any
) -> Iterator[_Part]:
    """``work(stop, task)`` for each task of a run of ``n``. Ctrl-C sets ``stop[0]``."""
    stop, most = np.zeros(1, bool), max(MAX_PARAMETERS // job.sampler.width, 1)
    return run_tasks(
        partial(work, stop),
        tasks,
        label="Sampling",
        max_threads=min(most, getattr(job.sampler, "max_threads", most)),
        on_abort=partial(stop.fill, True) if n * job.sampler.cost > 16 * BRIEF_TASK else None,
        **options,
    )


def _summarise(
    sampler: Sampler,
    parts: Plan,
    seed: int,
    direction: Floats | None,
    centred: bool,
    stop: Bools,
    task: int,
) -> tuple[Summary, int]:
    """A task's moments and steps: from the kernels' sums, or slowly from ``centred`` draws."""
    draws = parts.draws(task)
    pieces = max(draws // max(_HELD_ENTRIES // sampler.width, 16), 1) if centred else 1

    def summarise(piece: int) -> tuple[Summary, int]:
        count, key = (draws + piece) // pieces, task + parts.tasks * piece
        groups, steps = sampler.sample(seed, key, count, count if centred else parts.groups, stop)
        if centred:
            return Summary.of_draws(groups.sums, direction), steps
        return Summary.of(groups, direction), steps

    with np.errstate(over="ignore", invalid="ignore"):
        wanted = takewhile(lambda piece: piece == 0 or not stop[0], range(pieces))
        summary, steps = reduce(_merged, map(summarise, wanted))
    _require_finite(summary.scatter)
    return summary, steps


def _merged(first: tuple[Summary, int], second: tuple[Summary, int]) -> tuple[Summary, int]:
    return first[0].merge(second[0]), first[1] + second[1]


def _require_finite(x: Floats) -> None:
    if not np.isfinite(x).all():
        raise ValueError(
            "an estimate is not finite, or its fourth power passes the range of float64; "
            "scale the rewards down, or see importance_weights, which works in logs"
        )
