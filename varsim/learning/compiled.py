"""Training in one kernel, for the estimators whose only tie to the policy is a baseline."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from varsim.common.arrays import Bools, Floats, plain_array
from varsim.common.checks import MAX_HORIZON
from varsim.dynamics import Chain
from varsim.estimators import GAE, TD, Estimator, Recursion, Reinforce, RewardToGo
from varsim.estimators.forms import Form
from varsim.learning.average import AverageSoFar
from varsim.learning.runs import LINGERED, MAX_CHANGE, MAX_LENGTH, OVERFLOWED, Curves, Schedule
from varsim.problems import MDP

if TYPE_CHECKING:
    from varsim.kernels.training import FlatProblem, Learner, RunArrays

_MAX_STATES = 64  # without a horizon, where each update solves a dense system
_MAX_TABLE = 10**7  # steps x states, on each thread
_BASELINES: dict[type, str] = {
    Reinforce: "baseline",
    RewardToGo: "baseline",
    GAE: "critic",
    TD: "critic",
}


def suits(mdp: MDP, estimator: Estimator) -> bool:
    S = mdp.shape[0]
    if S > _MAX_STATES if mdp.horizon is None else S * mdp.horizon > _MAX_TABLE:
        return False
    if type(estimator) not in _BASELINES:
        return type(estimator) is AverageSoFar
    return _named(estimator) in (None, "mean", "value") and not getattr(estimator, "cut", None)


def climb(
    schedule: Schedule,
    estimator: Estimator,
    form: Form,
    problems: list[MDP],
    rng: np.random.Generator,
    stop: Bools,
) -> Curves:
    """A run on each problem. ``form`` is the estimator's at the start, on one of them."""
    from varsim.kernels import training

    theta, steps = schedule.policy.parameters, plain_array(schedule.steps)
    J = np.empty((len(problems), len(steps)))
    parameters = np.empty((len(problems), len(steps) + 1, theta.size))
    parameters[:, 0] = theta.ravel()
    stopped, last = {}, None
    for run, mdp in enumerate(problems):
        if mdp is not last:
            last, (problem, chain) = mdp, _problem(mdp, schedule, form)
            learner, work = (
                _learner(schedule, estimator, form, chain),
                _workspace(problem, form, chain),
            )
        arguments = problem, mdp.gamma, learner, work, steps, rng, stop, parameters[run], J[run]
        why, update = training.run(*arguments)
        if why == training.OVERRAN and not stop[0]:
            raise ValueError(
                f"horizon is None, and an episode passed the limit of {MAX_HORIZON:,} steps; "
                "give a horizon"
            )
        if why:
            stopped[run] = update, LINGERED if why == training.LINGERED else OVERFLOWED
    return Curves(J, parameters[:, :-1].reshape(*J.shape, *theta.shape), stopped)


def _named(estimator: Estimator) -> str | None:
    baseline = getattr(estimator, _BASELINES.get(type(estimator), ""), None)
    return baseline if isinstance(baseline, str) else None


def _problem(mdp: MDP, schedule: Schedule, form: Form) -> tuple["FlatProblem", Chain]:
    from varsim.kernels.training import FlatProblem

    every = Chain.of(mdp, np.ones(mdp.shape), cut=1)  # so that probabilities are the outcomes' own
    chain, visited = form.chain, np.ones(mdp.shape[0], bool)
    if mdp.horizon is None:
        own = Chain.of(mdp, schedule.policy.probabilities(mdp.available))
        chain, visited = replace(own, gamma=chain.gamma), own.visited
    first = np.searchsorted(every.pair, np.arange(mdp.available.size + 1))
    columns = first, every.successor, every.probability, every.reward, every.reward_std
    return FlatProblem(*map(plain_array, (*columns, mdp.start, visited))), chain  # type: ignore[arg-type]


def _learner(schedule: Schedule, estimator: Estimator, form: Form, chain: Chain) -> "Learner":
    from varsim.kernels.training import AVERAGE, FIXED, VALUE, Learner

    follows, features = VALUE if _named(estimator) else FIXED, schedule.policy.features
    if not isinstance(form, Recursion):
        follows, form = AVERAGE, Recursion(chain, whole=0.0)
    factors = form.whole or 0, chain.gamma, form.carry, form.gain, form.trace
    return Learner(
        form.whole is not None,
        follows,
        *map(float, factors),  # type: ignore[arg-type]
        np.zeros((0, 0)) if features is None else features.reshape(-1, features.shape[2]).copy(),
        schedule.step_size,
        schedule.batch,
        MAX_CHANGE,
        0.0 if chain.max_steps else float(MAX_LENGTH),
        chain.max_steps is not None,
    )


def _workspace(problem: "FlatProblem", form: Form, chain: Chain) -> "RunArrays":
    from varsim.kernels.training import RunArrays

    (S, A), steps, critic = chain.shape, chain.max_steps or MAX_HORIZON, chain.table()
    given: Floats | None = getattr(form, "critic", None)
    if given is not None:
        critic[: chain.rows, :-1] = given
    return RunArrays(
        np.empty((S, A)),
        critic,
        chain.table(),
        np.empty((0, 0) if chain.horizon else (S, S + 2)),
        *np.zeros((2, S * A)),
        problem.start.cumsum(),
        np.empty(steps, np.intp),
        *np.empty((2, steps)),
    )
