"""Gradient ascent with any estimator on a tabular problem, over many runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, Ints, frozen
from varsim.common.progress import progress
from varsim.common.results import Result
from varsim.estimators.forms import Estimator, lowered
from varsim.learning.estimates import Update, stacks_faithfully
from varsim.learning.runs import Divergence, announce, check_size, standard_error
from varsim.learning.stack import Stack
from varsim.policies import Softmax
from varsim.problems import MDP
from varsim.problems.lqg import LQG

MAX_LENGTH = 10**4  # mean steps in an episode without a horizon, unless it starts near that
MAX_CHANGE = 1e100  # of a parameter in one update
MAX_STEPS = 10**7  # that one run draws for one update
_STACK_ENTRIES = 1 << 20  # in any one array


@dataclass(frozen=True, eq=False, repr=False)
class Training(Result):
    """Every run's parameters and exact J, after each number of updates in ``steps``."""

    shown = ("runs", "updates", "final", "final_se", "diverged_runs")
    exported = (*shown, "seed", "steps", "mean", "mean_se", "diverged")

    steps: Ints  # [record], from 0 to `updates`
    J: Floats  # [run, record]
    parameters: Floats  # [run, record, ...]
    diverged: tuple[Divergence, ...]
    seed: int
    stacked: bool  # false if the estimator had to be lowered for one run at a time, which is slow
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
    warn: bool = True,
) -> Training:
    """From ``policy``, add ``step_size`` times the mean of ``batch`` fresh estimates, repeatedly.

    A run that diverges keeps its last sound parameters, and stays in the averages.

    Args:
        mdp: A problem, or a list with one for each run, alike in shape, horizon and gamma.
        estimator: Lowered anew at each update, so "value" is always the present policy's. If it
            has ``advance(paths, memory) -> (weights, memory)``, that carries state across updates.
        runs: By default 100, or one for each problem of a list.
        records: At how many evenly spaced updates to keep the parameters and J, besides the start.
        warn: Whether to warn of runs that diverge, besides listing them in ``.diverged``.
    """
    if isinstance(mdp, LQG):
        raise TypeError(
            "train takes a problem with discrete actions, not an LQG; to ascend an LQG's "
            "objective, step along vs.gradient or vs.sample_estimates"
        )
    distinct = _problems(mdp)
    for problem in distinct:  # in a stack, an error would number the states of all the runs
        checks.instance("policy", policy, Softmax).probabilities(problem.available)
    step_size, batch = checks.number("step_size", step_size, 0), checks.count("batch", batch)
    updates, records = checks.count("updates", updates), checks.count("records", records)
    listed, seed = not isinstance(mdp, MDP), checks.seed(rng)
    runs = (len(distinct) if listed else 100) if runs is None else checks.count("runs", runs)
    if listed and runs != len(distinct):
        raise ValueError(f"runs is {runs:,}, but mdp lists {len(distinct):,} problems")
    records = min(records, updates)
    check_size(f"{runs:,} runs with {records:,} records", runs * records * policy.parameters.size)
    steps = frozen(np.arange(records + 1) * updates // records)
    problems = distinct if listed else distinct * runs

    episodes = batch * lowered(problems[0], policy, estimator)[0].cost
    if episodes * (problems[0].horizon or 1) > MAX_STEPS:
        raise ValueError(
            f"batch is {batch:,}, so an update would pass the limit of {MAX_STEPS:,} steps a run"
        )
    stacked = runs == 1 or stacks_faithfully(problems[:3], policy, estimator)
    together = _runs_in_a_stack(problems[0], policy, episodes)
    plan = _Plan(policy, step_size, batch, steps, seed, stacked, warn)
    exact = partial(plan.ascend, distinct, together, None, None)
    return plan.ascend(problems, together if stacked else 1, estimator, exact)


@dataclass(frozen=True)
class _Plan:
    policy: Softmax
    step_size: float
    batch: int
    steps: Ints
    seed: int
    stacked: bool
    warn: bool

    def ascend(
        self,
        problems: list[MDP],
        together: int,
        estimator: Estimator | None,
        exact: Callable[[], Training] | None,
    ) -> Training:
        """A run on each problem, in stacks of ``together``; on the true gradient, for None."""
        steps, seed, policy = self.steps, self.seed, self.policy
        generator, firsts = np.random.default_rng(seed), range(0, len(problems), together)
        J = np.empty((len(problems), len(steps)))
        parameters = np.empty((*J.shape, *policy.parameters.shape))
        diverged = []
        with progress("Training", len(firsts) * int(steps[-1])) as advance:
            for first in firsts:
                part = slice(first, first + together)
                climb = _Climb(problems[part], policy, estimator, self.step_size)
                for record, step in enumerate(steps):
                    while climb.updates < step:
                        climb.update(self.batch, generator)
                        advance()
                    J[part, record], parameters[part, record] = climb.J, climb.theta
                diverged += [Divergence(seed, first + r, *why) for r, why in climb.stopped.items()]
        diverged.sort(key=lambda divergence: divergence.run)
        if self.warn:
            announce(diverged, len(problems), depth=2)
        return Training(
            steps, frozen(J), frozen(parameters), tuple(diverged), seed, self.stacked, exact
        )


class _Climb:
    """The runs of one stack, on their way."""

    def __init__(
        self, problems: list[MDP], policy: Softmax, estimator: Estimator | None, step_size: float
    ) -> None:
        self.problems, self.estimator, self.step_size = problems, estimator, step_size
        self.stack = stack = Stack(problems, policy.features)
        self.theta = np.repeat(policy.parameters[None], stack.runs, 0)
        self.updates, self.memory = 0, None
        self.going = np.ones(stack.runs, bool)
        self.stopped: dict[int, tuple[int, str]] = {}
        if stack.mdp.horizon is None:
            self.max_length = max(MAX_LENGTH, 10 * stack.longest(self.theta, 1e12).max())
        with np.errstate(over="ignore", invalid="ignore"):
            self.lowered = None if estimator is None else Update(stack, estimator, self.theta)

    @property
    def J(self) -> Floats:
        return self.stack.J(self.theta)

    def update(self, batch: int, rng: np.random.Generator) -> None:
        """One step along the estimate, or along the true gradient if there is no estimator."""
        self.updates += 1
        if not self.going.any():
            return
        with np.errstate(over="ignore", invalid="ignore"):
            if (update := self.lowered) is None:
                direction = self.stack.gradient(self.theta)
            else:
                # A memory has a row for every run, so then the stopped ones still draw.
                paths = update.draw(np.flatnonzero(self.going | bool(update.advance)), batch, rng)
                direction, self.memory = update.estimate(paths, batch, self.memory)
            change = self.step_size * direction
        if not abs(change).max() < MAX_CHANGE:
            sound = abs(change).reshape(len(change), -1).max(1) < MAX_CHANGE
            self._stop(~sound, f"the update was NaN, or larger than {MAX_CHANGE:g}")
        change[~self.going] = 0
        if self.stack.mdp.horizon is None:
            lengths = self.stack.longest(self.theta + change, 1000 * self.max_length)
            why = f"episodes would last over {self.max_length:,.0f} steps; a horizon would end them"
            self._stop(lengths > self.max_length, why)
            change[~self.going] = 0
        if self.estimator is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                self.lowered = self._lower_after(change, self.estimator)
        self.theta += change

    def _lower_after(self, change: Floats, estimator: Estimator) -> Update:
        """Runs whose next policy the estimator refuses are stopped, and their change set to 0."""
        try:
            return Update(self.stack, estimator, self.theta + change)
        except ValueError:
            for run in np.flatnonzero(self.going):
                policy = Softmax(self.theta[run] + change[run], self.stack.features)
                try:
                    estimator.lower(self.problems[run], policy)
                except ValueError as error:
                    reason = f"the estimator refused the next policy: {error}"
                    self._stop(np.arange(self.stack.runs) == run, reason)
        change[~self.going] = 0
        return Update(self.stack, estimator, self.theta + change)

    def _stop(self, runs: Bools, reason: str) -> None:
        for run in np.flatnonzero(runs & self.going):
            self.going[run], self.stopped[int(run)] = False, (self.updates, reason)


def _problems(mdp: MDP | Sequence[MDP]) -> list[MDP]:
    if not (isinstance(mdp, list | tuple) and mdp):
        return [checks.instance("mdp", mdp, MDP)]
    for i, problem in enumerate(mdp):
        checks.instance(f"mdp[{i}]", problem, MDP)
        for name in ("shape", "horizon", "gamma"):
            if (own := getattr(problem, name)) != (first := getattr(mdp[0], name)):
                raise ValueError(f"mdp[{i}] has {name} {own}, but mdp[0] has {first}")
    return list(mdp)


def _runs_in_a_stack(mdp: MDP, policy: Softmax, episodes: int) -> int:
    """As many as keep the outcomes, the tables over time, the scores and the paths small."""
    pairs, horizon = mdp.available.size, mdp.horizon
    scores = pairs * policy.parameters.size // 16  # only some estimators tabulate them
    tables, paths = pairs * (horizon or 1), episodes * (horizon or MAX_LENGTH // 4)
    return max(_STACK_ENTRIES // max(8 * len(mdp.outcomes.state), tables, scores, paths), 1)
