"""Many runs as one: their problems side by side, so that an estimator is lowered once for all."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from varsim.common.arrays import Floats, Ints, divide_or_zero
from varsim.dynamics import Chain
from varsim.dynamics.optimal import whole_baseline_by_state
from varsim.dynamics.returns import Return
from varsim.dynamics.truth import on_policy, value_table, weighted_by_visits
from varsim.estimators import Estimator, Recursion, Reinforce
from varsim.policies import Softmax
from varsim.problems import MDP, Outcomes

_TICKS = 2**40  # start probabilities are drawn in whole numbers of these


class Stack:
    """Some runs' problems, and the kind of policy they share. ``theta`` is ``[run, *parameters]``.

    Run r has the states from r * S on, and an episode never leaves them. A stack of one run holds
    the user's own problem, so every estimator works on it.
    """

    def __init__(self, problems: Sequence[MDP], features: Floats | None) -> None:
        self.runs, self.features = len(problems), features
        self.mdp = problems[0] if self.runs == 1 else _side_by_side(problems)
        self.start = np.array([problem.start for problem in problems])  # [run, S]

    def logits(self, theta: Floats) -> Floats:
        """``[run * S, A]``."""
        own = theta if self.features is None else np.tensordot(theta, self.features, (1, 2))
        return own.reshape(self.mdp.shape)

    def policy(self, theta: Floats, estimator: Estimator) -> Softmax:
        if self.runs == 1:
            return Softmax(theta[0], self.features)
        if self.features is None and not takes_pair_sums(estimator):
            return Softmax(self.logits(theta))
        return _Policies(self.logits(theta), self._shared_features)

    def to_parameters(self, by_logit: Floats) -> Floats:
        """A gradient with respect to the logits, as one with respect to ``theta``."""
        own = by_logit.reshape(self.runs, -1, self.mdp.shape[1])
        return own if self.features is None else np.tensordot(own, self.features, 2)

    def J(self, theta: Floats) -> Floats:
        first = value_table(on_policy(self.mdp, Softmax(self.logits(theta))))[0, :-1]
        return np.einsum("rs,rs->r", self.start, first.reshape(self.start.shape))

    def gradient(self, theta: Floats) -> Floats:
        """Unchecked for rounding, which near a stationary point does an ascent no harm."""
        scores = Softmax(self.logits(theta)).scores(self.mdp.available)
        chain = Chain.of(self.mdp, scores.pi)
        weights = weighted_by_visits(chain, chain.gamma, Return(chain).advantages)
        return self.runs * self.to_parameters(scores.sum(weights))

    def longest(self, theta: Floats) -> Floats:
        """``[run]``: the mean steps to termination from the worst state that an episode can reach.

        Episodes are also ended at a tiny rate, so that the answer always exists.
        """
        pi = Softmax(self.logits(theta)).probabilities(self.mdp.available)
        chain = replace(Chain.of(self.mdp, pi, cut=1), horizon=None, gamma=1 - 1e-12)
        return chain.backward(chain.gamma, 1.0)[0, :-1].reshape(self.start.shape).max(1)

    def first_states(self, runs: Ints, rng: np.random.Generator) -> Ints:
        """A first state for each entry of ``runs``, from that run's own distribution."""
        ticks = runs * _TICKS + rng.integers(_TICKS, size=runs.shape)
        return np.searchsorted(self._start_ticks, ticks, side="right")

    @cached_property
    def _start_ticks(self) -> Ints:
        below = np.cumsum(self.start, 1)
        own = np.rint(below / below[:, -1:] * _TICKS).astype(np.int64)
        return (own + np.arange(self.runs)[:, None] * _TICKS).ravel()

    @cached_property
    def _shared_features(self) -> Floats:
        """The runs never meet, so one column serves the same component of them all.

        Sums over pairs of steps then grow with the runs, and not with their square.
        """
        S, A = self.start.shape[1], self.mdp.shape[1]
        own = np.eye(S * A).reshape(S, A, -1) if self.features is None else self.features
        return np.tile(own, (self.runs, 1, 1))


def versions(estimator: Estimator, runs: int) -> Iterator[Estimator]:
    """The estimator as it might be for a stack, with its policies and tables repeated for each run.

    A table's states are on its last axis or on the one before, which gives two versions to try.
    """
    if runs == 1:
        yield estimator
    elif type(estimator) is Reinforce and isinstance(estimator.baseline, str):
        yield _OwnBaselines(estimator.baseline, runs)
    else:
        for axis in (-1, -2):
            repeated = copy.copy(estimator)
            for name, value in vars(estimator).items():
                if isinstance(value, Softmax):
                    vars(repeated)[name] = Softmax(np.tile(value.logits, (runs, 1)))
                elif isinstance(value, np.ndarray) and value.ndim >= -axis:
                    vars(repeated)[name] = np.concatenate([value] * runs, axis)
            yield repeated


def takes_pair_sums(estimator: Estimator) -> bool:
    name = getattr(estimator, "baseline", None)
    return isinstance(name, str) and name.startswith("optimal")


@dataclass(frozen=True, eq=False, repr=False)
class _OwnBaselines(Estimator):
    """``Reinforce`` with a named baseline, which each run takes from its own states alone."""

    baseline: str
    runs: int

    def lower(self, mdp: MDP, policy: Softmax) -> Recursion:
        chain = on_policy(mdp, policy)
        if self.baseline == "mean":
            sums = mdp.start * value_table(chain)[0, :-1], mdp.start
        else:
            sums = whole_baseline_by_state(chain, policy.scores(mdp.available))
        each = sums[0].shape[1] if self.baseline == "optimal" else 1
        top, bottom = (x.reshape(self.runs, -1, each).sum(1) for x in sums)
        return Recursion(chain, whole=divide_or_zero(top, bottom))


class _Policies(Softmax):
    """Every run's logits, and features that give each run's own scores."""

    def __init__(self, logits: Floats, features: Floats) -> None:
        vars(self).update(parameters=np.zeros(features.shape[2]), features=features, logits=logits)

    @property
    def logits(self) -> Floats:
        return vars(self)["logits"]


def _side_by_side(problems: Sequence[MDP]) -> MDP:
    first, (S, A), runs = problems[0], problems[0].shape, len(problems)
    o = Outcomes(*map(np.concatenate, zip(*(p.outcomes for p in problems), strict=True)))
    shift = np.repeat(S * np.arange(runs), [len(p.outcomes.state) for p in problems])
    return MDP.from_outcomes(
        *o._replace(state=o.state + shift, next_state=o.next_state + shift),
        start=np.concatenate([p.start for p in problems]) / runs,
        horizon=first.horizon,
        gamma=first.gamma,
        shape=(runs * S, A),
    )
