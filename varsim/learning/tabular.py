"""Gradient ascent with any estimator on a tabular problem, over many runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, Ints, frozen
from varsim.common.results import Result
from varsim.common.tasks import run_tasks
from varsim.estimators.forms import Estimator, Form, Recursion, lowered
from varsim.learning import compiled, stepwise
from varsim.learning.estimates import faithful_version
from varsim.learning.runs import (
    MAX_LENGTH,
    Curves,
    Divergence,
    Schedule,
    announce,
    check_size,
    standard_error,
)
from varsim.learning.stack import takes_pair_sums
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.problems.lqg import LQG
from varsim.problems.outcomes import MAX_PAIRS

MAX_STEPS = 10**7  # that one run draws for one update
_STACK_ENTRIES = 1 << 20  # in any one array
_TASKS = 64  # that compiled runs are divided among, whatever the number of cores

Climb = Callable[[range, np.random.Generator, Bools], Curves]


class Training(Result):
    """Every run's parameters and exact J, after each number of updates in ``steps``.

    Attributes
    ----------
    steps : ndarray
        ``[record]``: the updates made, from 0 to ``updates``.
    J, parameters : ndarray
        ``[run, record]`` and ``[run, record, ...]``. J is exact, never a sampled return.
    mean, mean_se, final, final_se
        J over the runs, at each record and at the last. The error of a single run is infinite.
    exact : Training
        The same for the true gradient at the same step size, computed on first use.
    diverged : tuple of Divergence
        The runs that broke down. They stay in the averages.
    seed : int
        As ``rng``, it repeats the call.
    stacked : bool
        False if the estimator had to be prepared for one run at a time, which is slow.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit, policy = vs.MDP.bandit([1.0, 0.0]), vs.Softmax([[0, 0]])
    >>> training = vs.train(bandit, policy, vs.Reinforce(), updates=10, records=2, runs=3, rng=0)
    >>> training.steps.tolist(), training.J.shape, round(training.exact.final, 3)
    ([0, 5, 10], (3, 3), 0.62)
    """

    shown = ("runs", "updates", "final", "final_se", "diverged_runs")
    exported = (*shown, "seed", "steps", "mean", "mean_se", "diverged")

    steps: Ints  # [record], from 0 to `updates`
    J: Floats  # [run, record]
    parameters: Floats  # [run, record, ...]
    diverged: tuple[Divergence, ...]
    seed: int
    stacked: bool
    _exact: Callable[[], "Training"] | None

    @cached_property
    def exact(self) -> "Training":
        """Ascent with the true gradient at the same step size: one run for each problem."""
        return self._exact() if self._exact else self

    @property
    def runs(self) -> int:
        return len(self.J)

    @property
    def updates(self) -> int:
        return int(self.steps[-1])

    @property
    def diverged_runs(self) -> int:
        return len(self.diverged)

    @property
    def mean(self) -> Floats:
        """``[record]``: the learning curve."""
        return self.J.mean(0)

    @property
    def mean_se(self) -> Floats:
        return standard_error(self.J) if self._exact or self.runs > 1 else np.zeros(len(self.steps))

    @property
    def final(self) -> float:
        return float(self.mean[-1])

    @property
    def final_se(self) -> float:
        return float(self.mean_se[-1])


def train(
    mdp: MDP | Sequence[MDP],
    policy: Softmax,
    estimator: Estimator,
    *,
    step_size: float = 0.1,
    updates: int = 1000,
    runs: int | None = None,
    batch: int = 1,
    records: int = 100,
    rng: Any = None,
    workers: int | None = None,
    warn: bool = True,
) -> Training:
    """Gradient ascent with an estimator, over many independent runs.

    Each update is ``theta += step_size * (the mean of batch fresh estimates)``. A run that diverges
    keeps its last sound parameters, and stays in the averages.

    Parameters
    ----------
    mdp : MDP or list of MDP
        A problem, or one for each run, alike in shape, horizon and gamma.
    policy : Softmax
        Where every run starts.
    estimator : Estimator
        A baseline such as "value" is always the present policy's. If the estimator has a method
        ``advance(paths, memory) -> (weights, memory)``, that carries state across updates.
    step_size : float
        The same at every update.
    updates : int
        In each run.
    runs : int, optional
        By default 100, or one for each problem of a list.
    batch : int
        The draws of the estimator in one update.
    records : int
        At how many evenly spaced updates to keep the parameters and J, besides the start.
    rng : int or Generator, optional
        A seed gives the same curves on any number of threads.
    workers : int, optional
        Threads; by default all cores.
    warn : bool
        Whether to warn of runs that diverge, besides listing them in ``.diverged``.

    Returns
    -------
    Training
        ``.J[run, record]``, the learning curve ``.mean``, and ``.exact`` for the true gradient.

    Examples
    --------
    >>> import varsim as vs
    >>> bandit, policy = vs.MDP.bandit([1.0, 0.0], 1.0), vs.Softmax([[0, 0]])
    >>> vs.train(bandit, policy, vs.Reinforce("mean"), updates=500, rng=0).final > 0.95
    True
    """
    if isinstance(mdp, LQG):
        raise TypeError(
            "train takes a problem with discrete actions, not an LQG; to ascend an LQG's "
            "objective, step along vs.gradient or vs.sample_estimates"
        )
    distinct = _problems(mdp)
    for available in {p.available.tobytes(): p.available for p in distinct}.values():
        checks.instance("policy", policy, Softmax).probabilities(
            available
        )  # before they are stacked
    step_size, batch = checks.number("step_size", step_size, 0), checks.count("batch", batch)
    updates, records = checks.count("updates", updates), checks.count("records", records)
    listed, seed = not isinstance(mdp, MDP), checks.seed(rng)
    runs = (len(distinct) if listed else 100) if runs is None else checks.count("runs", runs)
    if listed and runs != len(distinct):
        raise ValueError(f"runs is {runs:,}, but mdp lists {len(distinct):,} problems")
    records = min(records, updates)
    check_size(f"{runs:,} runs with {records:,} records", runs * records * policy.parameters.size)
    steps = frozen(np.arange(records + 1) * updates // records)
    form = lowered(distinct[0], policy, estimator)[0]
    _require_trainable(form, estimator, batch)
    together = _runs_in_a_stack(distinct[0], policy, estimator, form, batch)
    schedule = Schedule(policy, step_size, batch, steps)
    return _Runs(schedule, distinct, together, seed, workers, warn).train(estimator, runs)


@dataclass(frozen=True)
class _Runs:
    schedule: Schedule
    problems: list[MDP]  # one for each run, or one for all
    together: int  # runs in a stack
    seed: int
    workers: int | None
    warn: bool

    def train(self, estimator: Estimator | None, runs: int) -> Training:
        """None stands for the true gradient."""
        (climb, each, stacked), stop = self._route(estimator, runs), np.zeros(1, bool)
        firsts = range(0, runs, each)

        def task(first: int) -> Curves:
            rng = np.random.default_rng([self.seed, first])
            return climb(range(first, min(first + each, runs)), rng, stop)

        workers = self.workers if stacked else 1  # threads would only wait for one another
        abort = partial(stop.fill, True)
        parts = list(run_tasks(task, firsts, label="Training", workers=workers, on_abort=abort))
        diverged = tuple(
            Divergence(self.seed, first + run, *part.stopped[run])
            for first, part in zip(firsts, parts, strict=True)
            for run in sorted(part.stopped)
        )
        if self.warn:
            announce(diverged, runs, depth=2)
        J = frozen(np.concatenate([part.J for part in parts]))
        parameters = frozen(np.concatenate([part.parameters for part in parts]))
        exact = None if estimator is None else partial(self.train, None, len(self.problems))
        return Training(self.schedule.steps, J, parameters, diverged, self.seed, stacked, exact)

    def _route(self, estimator: Estimator | None, runs: int) -> tuple[Climb, int, bool]:
        """How a task is done, the runs in one, and whether they are prepared together."""
        problems, version = self.problems, 0
        small = len(problems) * problems[0].available.size <= MAX_PAIRS  # side by side
        if small and compiled.suits(problems[0], estimator):
            return (
                compiled.CompiledRuns(self.schedule, estimator, problems),
                -(-runs // _TASKS),
                True,
            )
        if estimator is not None and runs > 1:
            sample = (problems * 3)[: min(runs, 3)]
            if (found := faithful_version(sample, self.schedule.policy, estimator)) is None:
                return partial(stepwise.climb, self.schedule, estimator, 0, problems), 1, False
            version = found
        climb = partial(stepwise.climb, self.schedule, estimator, version, problems)
        return climb, self.together, True


def _require_trainable(form: Form, estimator: Estimator, batch: int) -> None:
    if form.estimand != "gradient":
        raise ValueError(f"estimator {estimator!r} estimates J, but training needs a gradient")
    if batch * form.cost * (form.chain.max_steps or 1) > MAX_STEPS:
        raise ValueError(
            f"batch is {batch:,}, so an update would pass the limit of {MAX_STEPS:,} steps a run"
        )
    causal = isinstance(form, Recursion) and form.whole is None and np.min(form.carry) >= 1
    if causal and form.chain.endless:
        raise ValueError(
            f"episodes never end, and {estimator!r} does not discount its steps, so its sum has no "
            "limit; give a horizon"
        )


def _problems(mdp: MDP | Sequence[MDP]) -> list[MDP]:
    if not (isinstance(mdp, list | tuple) and mdp):
        return [checks.instance("mdp", mdp, MDP)]
    for i, problem in enumerate(mdp):
        checks.instance(f"mdp[{i}]", problem, MDP)
        for name in ("shape", "horizon", "gamma"):
            if (own := getattr(problem, name)) != (first := getattr(mdp[0], name)):
                raise ValueError(f"mdp[{i}] has {name} {own}, but mdp[0] has {first}")
    return list(mdp)


def _runs_in_a_stack(
    mdp: MDP, policy: Softmax, estimator: Estimator, form: Form, batch: int
) -> int:
    """As many as keep the outcomes, the tables over time, the scores and the paths small."""
    pairs, tabulated = mdp.available.size, policy.features is not None or takes_pair_sums(estimator)
    scores, tables = tabulated * pairs * policy.parameters.size // 8, pairs * (mdp.horizon or 1)
    paths = batch * form.cost * (form.chain.max_steps or MAX_LENGTH // 4)
    return max(_STACK_ENTRIES // max(8 * len(mdp.outcomes.state), tables, scores, paths), 1)
