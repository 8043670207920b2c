"""Training with any estimator, which is lowered anew for each update of a stack of runs."""

import numpy as np

from varsim.common.arrays import Bools, Floats
from varsim.dynamics.truth import on_policy
from varsim.estimators import Estimator
from varsim.estimators.forms import sampled_chain
from varsim.learning.estimates import Update
from varsim.learning.runs import LINGERED, MAX_CHANGE, MAX_LENGTH, OVERFLOWED, Curves, Schedule
from varsim.learning.stack import Stack, versions
from varsim.policies import Softmax
from varsim.problems import MDP


@np.errstate(over="ignore", invalid="ignore")
def climb(
    schedule: Schedule,
    estimator: Estimator | None,
    version: int,
    problems: list[MDP],
    numbers: range,
    rng: np.random.Generator,
    stop: Bools,
) -> Curves:
    """The runs of those numbers, with one of the estimator's ``versions`` or the true gradient."""
    runs = _Climb(schedule, estimator, version, [problems[i % len(problems)] for i in numbers])
    J = np.empty((len(numbers), len(schedule.steps)))
    parameters = np.empty((*J.shape, *schedule.policy.parameters.shape))
    for record, step in enumerate(schedule.steps):
        while runs.updates < step and runs.going.any() and not stop[0]:
            runs.update(rng)
        if not stop[0]:
            J[:, record], parameters[:, record] = runs.stack.J(runs.theta), runs.theta
    return Curves(J, parameters, runs.stopped)


class _Climb:
    """The runs of one stack, on their way."""

    def __init__(
        self, schedule: Schedule, estimator: Estimator | None, version: int, problems: list[MDP]
    ) -> None:
        self.schedule, self.problems, self.alone = schedule, problems, estimator
        self.stack = stack = Stack(problems, schedule.policy.features)
        self.theta = np.repeat(schedule.policy.parameters[None], stack.runs, 0)
        self.updates, self.memory = 0, None
        self.going = np.ones(stack.runs, bool)
        self.stopped: dict[int, tuple[int, str]] = {}
        self.max_length = self.lowered = None
        if estimator is None:
            chain = on_policy(stack.mdp, Softmax(stack.logits(self.theta))).faded(stack.mdp.gamma)
        else:
            self.estimator = list(versions(estimator, stack.runs))[version * (stack.runs > 1)]
            self.lowered = Update(stack, self.estimator, self.theta)
            chain = sampled_chain(self.lowered.form)
        if stack.mdp.horizon is None and not (chain.fades or chain.endless):
            self.max_length = np.maximum(MAX_LENGTH, 10 * stack.longest(self.theta))

    def update(self, rng: np.random.Generator) -> None:
        """One step along the estimate, or along the true gradient if there is no estimator."""
        self.updates, batch = self.updates + 1, self.schedule.batch
        if (update := self.lowered) is None:
            direction = self.stack.gradient(self.theta)
        else:
            # A memory has a row for every run, so then the stopped ones still draw.
            paths = update.draw(np.flatnonzero(self.going | bool(update.advance)), batch, rng)
            direction, self.memory = update.estimate(paths, batch, self.memory)
        change = self.schedule.step_size * direction
        if not abs(change).max() < MAX_CHANGE:
            self._stop(~(abs(change).reshape(len(change), -1).max(1) < MAX_CHANGE), OVERFLOWED)
        change[~self.going] = 0
        if self.max_length is not None:
            self._stop(self.stack.longest(self.theta + change) > self.max_length, LINGERED)
            change[~self.going] = 0
        if self.alone is not None:
            self.lowered = self._lower_after(change, self.alone)
        self.theta += change

    def _lower_after(self, change: Floats, alone: Estimator) -> Update:
        """Runs whose next policy the estimator refuses are stopped, and their change set to 0."""
        try:
            return Update(self.stack, self.estimator, self.theta + change)
        except ValueError:
            for run in np.flatnonzero(self.going):
                policy = Softmax(self.theta[run] + change[run], self.stack.features)
                try:
                    alone.lower(self.problems[run], policy)
                except ValueError as error:
                    reason = f"the estimator refused the next policy: {error}"
                    self._stop(np.arange(self.stack.runs) == run, reason)
        change[~self.going] = 0
        return Update(self.stack, self.estimator, self.theta + change)

    def _stop(self, runs: Bools, reason: str) -> None:
        for run in np.flatnonzero(runs & self.going):
            self.going[run], self.stopped[int(run)] = False, (self.updates, reason)
