"""Training in one kernel, for the estimators whose only tie to the policy is a baseline."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from varsim.common.arrays import Bools, plain_array
from varsim.common.checks import MAX_HORIZON
from varsim.dynamics import Chain
from varsim.dynamics.truth import on_policy
from varsim.estimators import GAE, TD, Estimator, Recursion, Reinforce, RewardToGo
from varsim.estimators.forms import Form, sampled_chain
from varsim.learning.average import AverageSoFar
from varsim.learning.runs import LINGERED, MAX_CHANGE, MAX_LENGTH, OVERFLOWED, Curves, Schedule
from varsim.learning.stack import Stack
from varsim.policies import Softmax
from varsim.problems import MDP

if TYPE_CHECKING:
    from varsim.kernels.training import RunArrays

_MAX_STATES = 64  # without a horizon, where each update solves a dense system
_MAX_SWEEP = 3 * 10**7  # steps x outcomes, which the kernel goes through with no pause
_BASELINES: dict[type, str] = {
    Reinforce: "baseline",
    RewardToGo: "baseline",
    GAE: "critic",
    TD: "critic",
}


def suits(mdp: MDP, estimator: Estimator | None) -> bool:
    """None stands for the true gradient."""
    S, K = mdp.shape[0], len(mdp.outcomes.state)
    if S > _MAX_STATES if mdp.horizon is None else (S + K) * mdp.horizon > _MAX_SWEEP:
        return False
    if type(estimator) not in _BASELINES:
        return estimator is None or type(estimator) is AverageSoFar
    return _named(estimator) in (None, "mean", "value") and not getattr(estimator, "cut", None)


class CompiledRuns:
    """Runs on one of the ``problems`` each, or all on the only one."""

    def __init__(
        self, schedule: Schedule, estimator: Estimator | None, problems: list[MDP]
    ) -> None:
        from varsim.kernels.training import AVERAGE, FIXED, TRUTH, VALUE, FlatProblem, Learner

        mdp, policy, stack = problems[0], schedule.policy, Stack(problems, None)
        self._theta, (S, A), n = policy.parameters, mdp.shape, len(problems)
        if estimator is None or isinstance(estimator, AverageSoFar):
            form: Form = Recursion(on_policy(mdp, policy), whole=0.0)
            follows = TRUTH if estimator is None else AVERAGE
        else:
            form, follows = estimator.lower(mdp, policy), VALUE if _named(estimator) else FIXED
        assert isinstance(form, Recursion)
        self._form, self._steps, visited = form, mdp.horizon, np.ones(n * S, bool)
        if mdp.horizon is None:
            chain = on_policy(stack.mdp, Softmax(np.tile(policy.logits, (n, 1))))
            fades = (chain.faded(mdp.gamma) if estimator is None else sampled_chain(form)).fades
            self._steps = replace(chain, gamma=form.chain.gamma, fades=fades).max_steps
            visited = chain.visited

        every = Chain.of(stack.mdp, np.ones((n * S, A)), cut=1)  # with the outcomes' own chances
        first = np.searchsorted(every.pair, S * A * np.arange(n)[:, None] + np.arange(S * A + 1))
        successor = np.where(every.successor == n * S, S, every.successor % S)
        columns = first, stack.start, visited.reshape(n, S), successor, every.probability
        self._problems = FlatProblem(*map(plain_array, (*columns, every.reward, every.reward_std)))
        phi = np.zeros((0, 0)) if policy.features is None else policy.features.reshape(S * A, -1)
        self._learner = Learner(
            whole=form.whole is not None,
            follows=follows,
            baseline=float(form.whole or 0),
            true_gamma=mdp.gamma,
            gamma=float(form.chain.gamma),
            carry=float(form.carry),
            gain=float(form.gain),
            trace=float(form.trace),
            features=plain_array(phi),
            step_size=schedule.step_size,
            batch=1 if estimator is None else schedule.batch,
            steps=plain_array(schedule.steps),
            max_change=MAX_CHANGE,
            max_length=0.0 if self._steps else float(MAX_LENGTH),
            cut=self._steps is not None,
        )

    def __call__(self, runs: range, rng: np.random.Generator, stop: Bools) -> Curves:
        from varsim.kernels import training

        J, theta = np.empty((len(runs), len(self._learner.steps))), self._theta
        parameters = np.empty((len(runs), J.shape[1] + 1, theta.size))
        parameters[:, 0], stopped = theta.ravel(), np.zeros((len(runs), 2), np.intp)
        numbers = np.array(runs) % len(self._problems.start)
        arguments = self._problems, numbers, self._learner, self._arrays(), rng, stop
        training.train(*arguments, parameters, J, stopped)
        if training.OVERRAN in stopped[:, 0]:
            raise ValueError(
                f"horizon is None, and an episode passed the limit of {MAX_HORIZON:,} steps; "
                "give a horizon"
            )
        reasons = {training.LINGERED: LINGERED, training.OVERFLOWED: OVERFLOWED}
        diverged = {
            run: (at, reasons[why]) for run, (why, at) in enumerate(stopped.tolist()) if why
        }
        return Curves(J, parameters[:, :-1].reshape(*J.shape, *theta.shape), diverged)

    def _arrays(self) -> "RunArrays":
        from varsim.kernels.training import RunArrays

        chain, steps = self._form.chain, self._steps or MAX_HORIZON
        (S, A), critic = chain.shape, chain.table()
        if self._form.critic is not None:
            critic[: chain.rows, :-1] = self._form.critic
        return RunArrays(
            pi=np.empty((S, A)),
            critic=critic,
            values=chain.table(),
            matrix=np.empty((0, 0) if chain.horizon else (S, S + 2)),
            weights=np.zeros(S * A),
            counts=np.zeros(S * A),
            visits=np.zeros((2, S + 1)),
            thresholds=np.empty(S),
            pairs=np.empty(steps, np.intp),
            deltas=np.empty(steps),
            carried=np.empty(steps),
        )


def _named(estimator: Estimator | None) -> str | None:
    baseline = getattr(estimator, _BASELINES.get(type(estimator), ""), None)
    return baseline if isinstance(baseline, str) else None
