"""Check a request, share it out as tasks, and merge what comes back in a fixed order."""

import warnings
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Bools, Floats
from varsim.common.errors import Unreliable
from varsim.common.tasks import run_tasks
from varsim.dynamics import truth_of
from varsim.dynamics.truth import on_policy
from varsim.estimators.forms import Estimator, Form, Paths, Recursion, lowered
from varsim.policies import Scores, Softmax
from varsim.problems import MDP
from varsim.sampling.paths import PathSampler, draw_paths
from varsim.sampling.plan import BRIEF_TASK, Plan, Sampler, plan
from varsim.sampling.recursions import sampler_for
from varsim.sampling.trust import Trust
from varsim.sampling.walker import Walker
from varsim.statistics import SampledMoments
from varsim.statistics.summary import Summary

MAX_TRAJECTORIES = 10**15
MAX_ESTIMATES = 10**8  # numbers that sample_estimates returns


def simulate(
    mdp: MDP,
    policy: Softmax,
    estimator: Estimator,
    *,
    n: int,
    batch: int = 1,
    rng: Any = None,
    workers: int | None = None,
    executor: Executor | None = None,
    warn: bool = True,
) -> SampledMoments:
    """Sample ``n`` estimates, each the mean of ``batch`` draws, and return their moments.

    Args:
        rng: Anything that ``numpy.random.default_rng`` takes. A seed gives the same bits on any
            number of threads and on any executor.
        workers: Threads; by default, the cores that this process may use.
        executor: Runs the tasks in place of the threads, as Dask's ``client.get_executor()``.
        warn: False issues no ``Unreliable`` warning; the result's ``warnings`` are the same.
    """
    n, batch, seed = checks.count("n", n, 2), checks.count("batch", batch), checks.seed(rng)
    form, scores = lowered(mdp, policy, estimator)
    episodes = n * batch * (1 if isinstance(form, Recursion) else form.size)
    checks.count("n * batch, in trajectories,", episodes, high=MAX_TRAJECTORIES)
    sampler = _sampler(form, scores, batch, seed)
    parts, stop = plan(sampler, n), np.zeros(1, bool)
    results = run_tasks(
        partial(_summarise, sampler, parts, seed, stop),
        range(parts.tasks),
        label="Sampling",
        workers=workers,
        executor=executor,
        on_abort=partial(stop.fill, True) if n * sampler.cost > 16 * BRIEF_TASK else None,
    )
    with np.errstate(over="ignore", invalid="ignore"):
        summary, steps = next(results)
        for more, taken in results:
            summary, steps = summary.merge(more), steps + taken
        variance, variance_se = summary.variance / batch**2, summary.variance_se / batch**2
    _require_finite(variance_se)

    def shaped(x: Floats) -> Any:
        return float(x[0]) if form.estimand == "J" else x.reshape(scores.shape)

    result = SampledMoments(
        shaped(summary.mean / batch + sampler.shift),
        shaped(variance),
        truth_of(mdp, policy, form.estimand),
        batch,
        form.cost,
        mean_se=shaped(summary.mean_se / batch),
        variance_se=shaped(variance_se[:-1]),
        total_variance_se=float(variance_se[-1]),
        dof=summary.dof,
        n=n,
        trajectories=episodes,
        steps=steps,
        seed=seed,
        _trust=Trust(form, scores, episodes, summary.relative_error),
    )
    # On a large problem the doubts would cost more than the run, and wait to be asked for.
    if warn and form.chain.rows * len(form.chain.state) < 2**17 + steps / 50 and result.warnings:
        warnings.warn(" ".join(result.warnings), Unreliable, stacklevel=2)
    return result


def sample_estimates(
    mdp: MDP, policy: Softmax, estimator: Estimator, *, n: int, rng: Any = None
) -> Floats:
    """``[n, *parameters]``: single draws of an estimator, for a histogram or a scatter plot."""
    (form, scores), seed = lowered(mdp, policy, estimator), checks.seed(rng)
    sampler = _sampler(form, scores, 1, seed)
    n, stop = checks.count("n", n, 1, MAX_ESTIMATES // sampler.width), np.zeros(1, bool)
    each = max(int(BRIEF_TASK / (sampler.cost + sampler.width)), 16)

    def draws(first: int) -> Floats:
        count = min(each, n - first)
        with np.errstate(over="ignore", invalid="ignore"):
            return sampler.sample(seed, first, count, count, stop)[0].sums

    estimates = np.concatenate(list(run_tasks(draws, range(0, n, each), label="Sampling")))
    _require_finite(estimates)
    return (estimates + sampler.shift).reshape(n, *(() if form.estimand == "J" else scores.shape))


def sample_paths(mdp: MDP, policy: Softmax, *, n: int, rng: Any = None) -> Paths:
    """``n`` episodes, as arrays ``[n, 1, step]``: states, actions, rewards and more."""
    chain, seed = on_policy(mdp, policy), checks.seed(rng)
    starts = Walker(chain).starts(np.random.default_rng(seed), (checks.count("n", n, 1, 10**8), 1))
    return draw_paths(chain, starts, seed)


def _sampler(form: Form, scores: Scores, batch: int, seed: int) -> Sampler:
    make = sampler_for if isinstance(form, Recursion) else PathSampler
    with np.errstate(over="ignore", invalid="ignore"):
        return make(form, scores, batch, seed)  # type: ignore[arg-type]


def _summarise(
    sampler: Sampler, parts: Plan, seed: int, stop: Bools, task: int
) -> tuple[Summary, int]:
    with np.errstate(over="ignore", invalid="ignore"):
        groups, steps = sampler.sample(seed, task, parts.draws(task), parts.groups, stop)
        summary = Summary.of(groups)
    _require_finite(summary.scatter)
    return summary, steps


def _require_finite(x: Floats) -> None:
    if not np.isfinite(x).all():
        raise ValueError(
            "an estimate is not finite, or its fourth power passes the range of float64; "
            "scale the rewards down, or see importance_weights, which works in logs"
        )
