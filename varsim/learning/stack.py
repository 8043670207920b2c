"""Many runs as one: their problems side by side, so that an estimator is lowered once for all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints
from varsim.dynamics import Chain, gradient, values
from varsim.policies import Scores, Softmax
from varsim.problems import MDP, Outcomes

_TICKS = 2**40  # start probabilities are drawn in whole numbers of these


class _SideBySide(MDP):
    """Copy r has the states from r * S on, and an episode never leaves its copy."""

    def replace(self, **changes: Any) -> Self:
        changed = super().replace(**changes)
        vars(changed).update(copies=self.copies)
        return changed

    def describe(self, state: int, action: int | None = None) -> str:
        return super().describe(state % (self.shape[0] // self.copies), action)


class _Policies(Softmax):
    """A policy for each copy. With features, the parameters are ``[copy, D]``."""

    def __init__(self, copies: int, theta: Floats, features: Floats | None, logits: Floats) -> None:
        parameters = logits if features is None else theta
        vars(self).update(parameters=parameters, features=features, copies=copies, logits=logits)

    @property
    def logits(self) -> Floats:
        return vars(self)["logits"]

    def scores(self, available: Bools | None = None) -> Scores:
        return _ScoresPerCopy(self.probabilities(available), self.features, vars(self)["copies"])


class _ScoresPerCopy(Scores):
    """The copies never meet, so the same component of all of them shares one column.

    Sums over pairs of steps, as the optimal baselines need, then grow with the copies and not
    with their square.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pi.shape if self.features is None else (self.copies, self.size)

    @property
    def size(self) -> int:
        """Of one copy."""
        return self.pi.size // self.copies if self.features is None else self.features.shape[2]

    def block(self, start: int, stop: int) -> tuple[slice, Floats]:
        if self.features is not None:
            return super().block(start, stop)
        state, action = np.divmod(np.arange(self.size)[start:stop], self.pi.shape[1])
        pi, complement = (
            x.reshape(self.copies, -1, x.shape[1]) for x in (self.pi, self.complement)
        )
        psi, column = np.zeros((*pi.shape, len(state))), np.arange(len(state))
        psi[:, state, :, column] = -pi[:, state, action].T[..., None]
        psi[:, state, action, column] = complement[:, state, action]
        return slice(0, self.pi.size), psi.reshape(self.pi.size, -1)

    def sum(self, weights: Floats) -> Floats:
        return super().sum(weights) if self.features is None else self._each(weights, self.table)

    def sum_squares(self, weights: Floats) -> Floats:
        if self.features is None:
            return super().sum_squares(weights)
        return self._each(weights, self.table**2)

    def _each(self, weights: Floats, table: Floats) -> Floats:
        own = weights.reshape(*weights.shape[:-2], self.copies, -1)
        return np.einsum("...cp,cpd->...cd", own, table.reshape(self.copies, -1, self.size))


class Stack:
    """Some runs' problems, and the kind of policy they share. ``theta`` is ``[run, *parameters]``.

    A stack of one run holds the user's own problem, so every estimator works on it.
    """

    def __init__(self, problems: Sequence[MDP], features: Floats | None) -> None:
        self.runs, self.features = len(problems), features
        self.mdp = problems[0] if self.runs == 1 else _side_by_side(problems)
        self.start = np.array([problem.start for problem in problems])  # [run, S]

    def logits(self, theta: Floats) -> Floats:
        """``[run * S, A]``."""
        own = theta if self.features is None else np.tensordot(theta, self.features, (1, 2))
        return own.reshape(self.mdp.shape)

    def policy(self, theta: Floats) -> Softmax:
        if self.runs == 1:
            return Softmax(theta[0], self.features)
        return _Policies(self.runs, theta, self._all_features, self.logits(theta))

    def to_parameters(self, by_logit: Floats) -> Floats:
        """A gradient with respect to the logits, as one with respect to ``theta``."""
        own = by_logit.reshape(self.runs, -1, self.mdp.shape[1])
        return own if self.features is None else np.tensordot(own, self.features, 2)

    def J(self, theta: Floats) -> Floats:
        V = values(self.mdp, Softmax(self.logits(theta))).V
        first = V if self.mdp.horizon is None else V[0]
        return np.einsum("rs,rs->r", self.start, first.reshape(self.start.shape))

    def gradient(self, theta: Floats) -> Floats:
        return self.runs * self.to_parameters(gradient(self.mdp, Softmax(self.logits(theta))))

    def longest(self, theta: Floats, ceiling: float) -> Floats:
        """``[run]``: the mean steps to termination from the worst state that an episode can reach.

        Episodes are also ended at a rate of 1 / ``ceiling``, so that the answer always exists.
        """
        pi = Softmax(self.logits(theta)).probabilities(self.mdp.available)
        chain = replace(Chain.of(self.mdp, pi, cut=1), horizon=None, gamma=1 - 1 / ceiling)
        steps = chain.to_go(chain.gamma * chain.probability, chain.probability)[0, :-1]
        return (steps * chain.visited).reshape(self.start.shape).max(1)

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
    def _all_features(self) -> Floats | None:
        return None if self.features is None else np.tile(self.features, (self.runs, 1, 1))


def _side_by_side(problems: Sequence[MDP]) -> MDP:
    first, (S, A), copies = problems[0], problems[0].shape, len(problems)
    o = Outcomes(*map(np.concatenate, zip(*(p.outcomes for p in problems), strict=True)))
    shift = np.repeat(S * np.arange(copies), [len(p.outcomes.state) for p in problems])
    mdp = _SideBySide.from_outcomes(
        *o._replace(state=o.state + shift, next_state=o.next_state + shift),
        start=np.concatenate([p.start for p in problems]) / copies,
        horizon=first.horizon,
        gamma=first.gamma,
        shape=(copies * S, A),
    )
    vars(mdp).update(copies=copies)
    return mdp
