"""A finite Markov decision process, stored as a list of outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from types import EllipsisType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, Ints, frozen, sum_by
from varsim.common.checks import MAX_HORIZON
from varsim.problems import csv_files
from varsim.problems.graph import reachable
from varsim.problems.outcomes import MAX_PAIRS, Outcomes


@dataclass(frozen=True, eq=False, repr=False, init=False)
class MDP:
    """A problem with S states and A actions, whose objective is J = E[sum of gamma^t r_t].

    Args:
        transitions: ``[S, A, S]`` probabilities.
        rewards: ``[S, A]`` or ``[S, A, S]`` mean rewards.
        start: The first state, or ``[S]`` probabilities.
        horizon: The most steps in an episode; ``None`` runs until the episode terminates.
        gamma: The discount, from 0 to 1.
        reward_std: Gaussian noise on rewards: one number, ``[S, A]`` or ``[S, A, S]``.
        terminal: ``[S]`` booleans. Entering such a state ends the episode.
        available: ``[S, A]`` booleans; the policy is a softmax over the available actions.
    """

    outcomes: Outcomes  # of positive probability, sorted by state and action
    available: Bools  # [S, A]; a terminal state has no available action
    start: Floats  # [S]
    horizon: int | None
    gamma: float
    state_names: tuple[str, ...] | None
    action_names: tuple[str, ...] | None
    copies: ClassVar[int] = 1  # of a problem, side by side in this one; only `train` makes more

    def __init__(
        self,
        transitions: ArrayLike,
        rewards: ArrayLike,
        *,
        start: ArrayLike = 0,
        horizon: int | None,
        gamma: float = 1.0,
        reward_std: ArrayLike = 0.0,
        terminal: ArrayLike | None = None,
        available: ArrayLike | None = None,
    ) -> None:
        P = checks.floats("transitions", transitions)
        if P.ndim != 3 or P.shape[0] != P.shape[2] or P.size == 0:
            raise ValueError(f"transitions has shape {P.shape}, but it must be [S, A, S]")
        S, A, _ = P.shape
        ends = np.zeros(S, bool) if terminal is None else checks.flags("terminal", terminal)
        checks.shaped("terminal", ends, {"[S]": (S,)})
        usable = (
            np.ones((S, A), bool) if available is None else checks.flags("available", available)
        )
        checks.shaped("available", usable, {"[S, A]": (S, A)})
        if (stuck := ~usable.any(1) & ~ends).any():
            raise ValueError(f"available[{stuck.argmax()}] has no action, but is not terminal")
        P = checks.distribution("transitions", P, where=usable & ~ends[:, None])

        layouts = {"[S, A]": (S, A), "[S, A, S]": (S, A, S)}
        mean, std = checks.finite("rewards", rewards), checks.finite("reward_std", reward_std)
        checks.shaped("rewards", mean, layouts)
        checks.shaped("reward_std", std, {"one number": (), **layouts})
        checks.require(std >= 0, "reward_std", std, "it cannot be negative")

        s, a, following = index = np.nonzero(P)
        reward, noise = (np.broadcast_to(x[index[: x.ndim]], s.shape) for x in (mean, std))
        outcomes = Outcomes(s, a, P[index], following, reward, noise, ends[following])
        self._store(outcomes, (S, A), start, horizon, gamma, None, None)

    @classmethod
    def bandit(cls, means: ArrayLike, reward_std: ArrayLike = 0.0) -> Self:
        """One state and one step: arm a pays ``means[a]`` plus Gaussian noise."""
        mean, std = checks.finite("means", means), checks.finite("reward_std", reward_std)
        if mean.ndim != 1 or mean.size == 0:
            raise ValueError(f"means has shape {mean.shape}, but it must be [A], one for each arm")
        checks.shaped("reward_std", std, {"one number": (), "[A]": mean.shape})
        checks.require(std >= 0, "reward_std", std, "it cannot be negative")
        std = np.broadcast_to(std, (1, mean.size))
        return cls(np.ones((1, mean.size, 1)), mean[None], horizon=1, reward_std=std)

    @classmethod
    def from_outcomes(
        cls,
        state: ArrayLike,
        action: ArrayLike,
        probability: ArrayLike,
        next_state: ArrayLike,
        reward: ArrayLike,
        reward_std: ArrayLike = 0.0,
        terminated: ArrayLike = False,
        *,
        start: ArrayLike = 0,
        horizon: int | None,
        gamma: float = 1.0,
        shape: tuple[int, int] | None = None,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
    ) -> Self:
        """A problem from parallel arrays with an entry per outcome. Never builds ``[S, A, S]``.

        One number stands for a whole column. An action is available in the states where it has
        outcomes. ``shape`` is (S, A), by default the smallest that holds every index.
        """
        columns: dict[str, NDArray[Any]] = {
            "state": _indices("state", state),
            "action": _indices("action", action),
            "probability": checks.finite("probability", probability),
            "next_state": _indices("next_state", next_state),
            "reward": checks.finite("reward", reward),
            "reward_std": checks.finite("reward_std", reward_std),
            "terminated": checks.flags("terminated", terminated),
        }
        length = max(column.size for column in columns.values())
        if not all(column.size for column in columns.values()):
            raise ValueError("a column is empty, so there are no outcomes")
        for name, column in columns.items():
            checks.shaped(name, column, {"one value": (), "one per outcome": (length,)})
        for name in ("probability", "reward_std"):
            checks.require(columns[name] >= 0, name, columns[name], "it cannot be negative")
        listed = Outcomes(*(np.broadcast_to(column, length) for column in columns.values()))
        if shape is None:
            shape = max(listed.state.max(), listed.next_state.max()) + 1, listed.action.max() + 1
        if np.shape(shape) != (2,):
            raise ValueError(f"shape must be (S, A), not {shape!r:.60}")
        S, A = (checks.count("shape", size) for size in shape)
        for name, size in (("state", S), ("action", A), ("next_state", S)):
            checks.require(columns[name] < size, name, columns[name], f"it must be below {size}")
        mdp = cls.__new__(cls)
        mdp._store(listed, (S, A), start, horizon, gamma, state_names, action_names)
        return mdp

    @classmethod
    def from_csv(
        cls,
        path: str | PathLike[str],
        *,
        start: ArrayLike | str | None = None,
        horizon: int | None,
        gamma: float = 1.0,
        encoding: str | None = None,
    ) -> Self:
        """A problem from a file with one outcome in each row.

        Its columns are state, action, next_state, probability and reward, and optionally
        terminated, reward_std and start. ``start`` is a state's name or number, or ``[S]``
        probabilities; by default the start column, or else the first row's state.
        """
        arguments = csv_files.read_arguments(path, start, encoding)
        return cls.from_outcomes(**arguments, horizon=horizon, gamma=gamma)

    @classmethod
    def from_gymnasium(
        cls,
        env_or_id: Any,
        *,
        start: ArrayLike | None = None,
        horizon: int | EllipsisType | None = ...,
        gamma: float = 1.0,
    ) -> Self:
        """A problem from an environment that has a transition table, ``env.unwrapped.P``.

        By default ``horizon`` is its time limit, and ``start`` its ``initial_state_distrib``.
        """
        from varsim.problems.environments import read_arguments

        return cls.from_outcomes(**read_arguments(env_or_id, start, horizon), gamma=gamma)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write the outcomes, names and start for ``from_csv``; not the horizon or gamma."""
        names = self.state_names, self.action_names
        csv_files.write(path, self.outcomes, self.start, self.shape, *names)

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments of ``from_outcomes`` changed, such as ``horizon``."""
        kept = ("start", "horizon", "gamma", "shape", "state_names", "action_names")
        arguments = self.outcomes._asdict() | {name: getattr(self, name) for name in kept}
        return self.from_outcomes(**arguments | changes)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and of actions."""
        return self.available.shape

    @property
    def terminal(self) -> Bools:
        """``[S]``: the states without actions. An episode that starts in one is empty."""
        return np.count_nonzero(self.available, axis=1) == 0

    def describe(self, state: int, action: int | None = None) -> str:
        """``state 'home', action 'bus'``, by number where there are no names."""
        text = f"state {self.state_names[state]!r}" if self.state_names else f"state {state}"
        if action is None:
            return text
        return f"{text}, action {self.action_names[action] if self.action_names else int(action)!r}"

    def __repr__(self) -> str:
        (S, A), K = self.shape, len(self.outcomes.state)
        return f"MDP({S=}, {A=}, outcomes={K}, horizon={self.horizon}, gamma={self.gamma})"

    def _store(
        self,
        listed: Outcomes,
        shape: tuple[int, int],
        start: ArrayLike,
        horizon: int | None,
        gamma: float,
        state_names: Sequence[str] | None,
        action_names: Sequence[str] | None,
    ) -> None:
        """Check what every way in has in common, and set the fields."""
        S, A = shape
        if S * A > MAX_PAIRS:
            raise ValueError(
                f"{S:,} states with {A:,} actions pass the limit of {MAX_PAIRS:,} pairs"
            )
        pair = listed.state * A + listed.action
        total = sum_by(pair, listed.probability, S * A)
        order = np.argsort(pair, kind="stable")
        order = order[listed.probability[order] > 0]
        vars(self).update(
            available=frozen(np.bincount(pair, minlength=S * A).reshape(S, A) > 0),
            start=_start(start, S),
            horizon=None if horizon is None else checks.count("horizon", horizon, 1, MAX_HORIZON),
            gamma=checks.number("gamma", gamma, 0, 1),
            state_names=_names("state_names", state_names, S),
            action_names=_names("action_names", action_names, A),
        )
        if (wrong := self.available.ravel() & (abs(total - 1) > checks.SUM_TOLERANCE)).any():
            where = self.describe(*divmod(int(wrong.argmax()), A))
            raise ValueError(f"probability sums to {total[wrong][0]:.9g} at {where}, not to 1")
        kept = listed.take(order)
        kept = kept._replace(probability=kept.probability / total[pair[order]])
        if self.horizon is None:
            goal = _absorbing(kept, self.start > 0)
            if self.gamma == 1 or self.start[~goal].any():  # discounted, staying for ever is valid
                kept = kept._replace(terminated=kept.terminated | goal[kept.next_state])
                kept = kept.take(~goal[kept.state])
                vars(self).update(available=frozen(self.available & ~goal[:, None]))
        vars(self).update(outcomes=Outcomes(*map(frozen, kept)))  # type: ignore[arg-type]
        self._check_episodes()

    def _check_episodes(self) -> None:
        o, terminal = self.outcomes, self.terminal
        if not self.start[~terminal].any():
            where = self.describe(int(self.start.argmax()))
            raise ValueError(f"start is {where}, which is terminal, so no episode has a step")
        if (lost := terminal[o.next_state] & ~o.terminated).any():
            k = lost.argmax()
            raise ValueError(
                f"{self.describe(o.state[k], o.action[k])} leads to "
                f"{self.describe(o.next_state[k])}, which has no outcomes, but is not terminated"
            )
        if self.horizon is None and self.gamma == 1:
            goes_on, exits = o.take(~o.terminated), terminal.copy()
            exits[o.state[o.terminated]] = True
            trapped = reachable(goes_on.state, goes_on.next_state, self.start > 0)
            trapped &= ~reachable(goes_on.next_state, goes_on.state, exits)
            if trapped.any():
                raise ValueError(
                    f"horizon is None, but an episode that reaches "
                    f"{self.describe(int(trapped.argmax()))} can never end; "
                    "give a horizon, a gamma below 1, or a way to a terminal state"
                )


def _absorbing(o: Outcomes, first: Bools) -> Bools:
    """``[S]``: the states that an episode can reach, and where every action stays and pays 0."""
    idle = (o.next_state == o.state) & (o.reward == 0) & (o.reward_std == 0)
    found = np.zeros(len(first), bool)
    found[o.state[idle & ~o.terminated]] = True
    found[o.state[~idle]] = False
    if found.any():
        found &= reachable(o.state[~o.terminated], o.next_state[~o.terminated], first)
    return found


def _indices(name: str, value: ArrayLike) -> Ints:
    array = checks.finite(name, value)
    whole = (array >= 0) & (array < MAX_PAIRS) & (array == np.floor(array))
    checks.require(whole, name, array, f"it must be a whole number from 0 to below {MAX_PAIRS:,}")
    return array.astype(np.intp)


def _start(start: ArrayLike, S: int) -> Floats:
    if np.ndim(start) == 0:
        return frozen((np.arange(S) == checks.count("start", start, 0, S - 1)).astype(float))
    checks.shaped("start", checks.floats("start", start), {"a state": (), "[S]": (S,)})
    return checks.distribution("start", start)


def _names(name: str, names: Sequence[str] | None, size: int) -> tuple[str, ...] | None:
    if names is not None and not len(names) == len(set(map(str, names))) == size:
        raise ValueError(f"{name} must be {size} different names, not {names!r:.60}")
    return None if names is None else tuple(map(str, names))
