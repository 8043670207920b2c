"""A finite Markov decision process, stored as a list of outcomes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from varsim.common import checks
from varsim.common.arrays import Bools, Floats, Ints, frozen, sum_by
from varsim.common.checks import MAX_HORIZON
from varsim.common.grids import escape
from varsim.common.text import Text
from varsim.problems import csv_files, labels
from varsim.problems.display import outcomes_html
from varsim.problems.origin import GIVEN, FilePath, Origin
from varsim.problems.outcomes import MAX_PAIRS, Outcomes, absorbing, check_size, trapped


@dataclass(frozen=True, eq=False, repr=False, init=False)
class MDP:
    """A problem with S states and A actions, whose objective is J = E[sum of gamma^t r_t].

    Parameters
    ----------
    transitions : array_like
        ``[S, A, S]``: the probability of each next state.
    rewards : array_like
        ``[S, A]`` or ``[S, A, S]``: mean rewards.
    start : int or array_like
        The first state, or ``[S]`` probabilities.
    horizon : int or None
        The most steps in an episode. With None, an episode runs until it terminates, or for ever
        if ``gamma`` is below 1, and a state that only stays put and pays 0 becomes terminal.
    gamma : float
        The discount, from 0 to 1.
    reward_std : float or array_like
        The standard deviation of Gaussian noise on rewards: a number, ``[S, A]`` or ``[S, A, S]``.
    terminal : array_like of bool, optional
        ``[S]``. Entering such a state ends the episode.
    available : array_like of bool, optional
        ``[S, A]``. A policy is a softmax over the available actions.

    Attributes
    ----------
    outcomes : Outcomes
        Those of positive probability, sorted by state and action.
    state_names, action_names : tuple of str, or None
    origin : Origin
        Why episodes start where they do, and how the problem's file was read.

    Examples
    --------
    >>> import varsim as vs
    >>> mdp = vs.MDP([[[1.0], [1.0]]], [[1.0, 0.0]], horizon=None, gamma=0.5)
    >>> vs.values(mdp, vs.Softmax([[0, 0]])).J
    1.0
    """

    outcomes: Outcomes
    available: Bools  # [S, A]; a terminal state has no available action
    start: Floats  # [S]
    horizon: int | None
    gamma: float
    state_names: tuple[str, ...] | None
    action_names: tuple[str, ...] | None
    origin: Origin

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
        """One state and one step: arm a pays ``means[a]`` plus Gaussian noise.

        Parameters
        ----------
        means : array_like
            ``[A]``.
        reward_std : float or array_like
            The noise's standard deviation: a number, or ``[A]``.

        Returns
        -------
        MDP

        Examples
        --------
        >>> import varsim as vs
        >>> vs.MDP.bandit([1, 0, 0.5])
        MDP(S=1, A=3, outcomes=3, horizon=1, gamma=1.0)
        """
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
        start: ArrayLike | str = 0,
        horizon: int | None,
        gamma: float = 1.0,
        shape: tuple[int, int] | None = None,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
    ) -> Self:
        """A problem from parallel arrays with an entry per outcome. Never builds ``[S, A, S]``.

        Parameters
        ----------
        state, action, probability, next_state, reward, reward_std, terminated : array_like
            The columns of `Outcomes`. One number stands for a whole column. An action is
            available in the states where it has outcomes.
        start : int, str or array_like
            The first state, by number or name, or ``[S]`` probabilities.
        horizon : int or None
        gamma : float
            Both as in `MDP`.
        shape : (int, int), optional
            S and A; by default the smallest that hold every index.
        state_names, action_names : sequence of str, optional

        Returns
        -------
        MDP

        Examples
        --------
        Action 0 goes on and action 1 stops, and each pays 1.

        >>> import varsim as vs
        >>> vs.MDP.from_outcomes(0, [0, 1], 1, 0, 1, terminated=[False, True], horizon=None)
        MDP(S=1, A=2, outcomes=2, horizon=None, gamma=1.0)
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
        path: FilePath,
        *,
        start: ArrayLike | str | None = None,
        horizon: int | None,
        gamma: float = 1.0,
        encoding: str | None = None,
        ignore: Collection[str] = (),
    ) -> Self:
        """A problem from a file with one outcome in each row.

        Parameters
        ----------
        path : str or path
            A file with the columns state, action, next_state, probability and reward, and
            optionally terminated, reward_std and start.
        start : str, int or array_like, optional
            A state's name or number, or ``[S]`` probabilities. By default the start column, or
            else the first row's state.
        horizon : int or None
        gamma : float
            Both as in `MDP`.
        encoding : str, optional
            By default, whichever of UTF-8, UTF-16, GBK and Windows-1252 fits best.
        ignore : collection of str
            The titles of columns to leave out. A column that may mean termination, the start or
            noise, and is not certain to, is refused unless it is named here.

        Returns
        -------
        MDP
            Its ``origin`` says what was chosen for you.

        Examples
        --------
        >>> import pathlib, tempfile, varsim as vs
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "coin.csv")
        ...     _ = path.write_text("s,a,s',p,r\\nup,toss,up,1/2,1\\nup,toss,up,1/2,0\\n")
        ...     vs.MDP.from_csv(path, horizon=10).state_names
        ('up',)
        """
        arguments, origin = csv_files.read(path, start, encoding, ignore)
        try:
            return cls.from_outcomes(**arguments, horizon=horizon, gamma=gamma)._with(origin)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def from_gymnasium(
        cls,
        env_or_id: Any,
        *,
        start: ArrayLike | str | None = None,
        horizon: int | EllipsisType | None = ...,
        gamma: float = 1.0,
    ) -> Self:
        """A problem from an environment that has a transition table, ``env.unwrapped.P``.

        Parameters
        ----------
        env_or_id : gymnasium.Env or str
            It is refused if its wrappers, ``reset`` or ``step`` depart from the table.
        start : int or array_like, optional
            By default the environment's ``initial_state_distrib``.
        horizon : int or None, optional
            By default its time limit.
        gamma : float

        Returns
        -------
        MDP

        Examples
        --------
        >>> import varsim as vs
        >>> vs.MDP.from_gymnasium("FrozenLake-v1").shape
        (16, 4)
        """
        from varsim.problems import environments

        origin = Origin("as the environment says" if start is None else GIVEN)
        arguments = environments.read(env_or_id, start, horizon)
        return cls.from_outcomes(**arguments, gamma=gamma)._with(origin)

    def to_csv(self, path: FilePath) -> None:
        """Write the outcomes, names and start for `from_csv`; not the horizon or gamma.

        Parameters
        ----------
        path : str or path
            A file of that name is replaced.

        Examples
        --------
        >>> import tempfile, varsim as vs
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     vs.problems.chain().to_csv(f"{folder}/chain.csv")
        ...     vs.MDP.from_csv(f"{folder}/chain.csv", horizon=20).action_names
        ('back', 'forward')
        """
        names = self.state_names, self.action_names
        csv_files.write(path, self.outcomes, self.start, self.shape, *names)

    def replace(self, **changes: Any) -> Self:
        """A changed copy.

        Parameters
        ----------
        **changes
            Arguments of `from_outcomes`, such as ``horizon``, ``gamma``, ``start`` or ``reward``.

        Returns
        -------
        MDP

        Examples
        --------
        >>> import varsim as vs
        >>> vs.problems.gridworld().replace(start="r2c3", gamma=0.9).describe_start()
        "Episodes start in state 'r2c3', as you asked."
        """
        kept = ("start", "horizon", "gamma", "shape", "state_names", "action_names")
        arguments = self.outcomes._asdict() | {name: getattr(self, name) for name in kept}
        origin = replace(self.origin, start_reason=GIVEN) if "start" in changes else self.origin
        return self.from_outcomes(**arguments | changes)._with(origin)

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

    def describe_start(self) -> str:
        """A sentence on where episodes start, and why there."""
        first = np.flatnonzero(self.start).tolist()
        even = np.ptp(self.start[first]) < 1e-9 * self.start.max()
        if len(first) == 1:
            where = self.describe(first[0])
        elif len(first) <= 3:
            where = " or ".join(f"{self.describe(s)} ({self.start[s]:.3g})" for s in first)
        else:
            where = f"one of {len(first):,} {'equally likely ' * bool(even)}states"
        return f"Episodes start in {where}, {self.origin.start_reason}."

    @property
    def setting(self) -> Text:
        """The problem's size, horizon and discount in a line."""
        (S, A), T = self.shape, self.horizon
        length = (
            Text("no horizon", "不限步数")
            if T is None
            else Text(f"horizon {T:,}", f"最多 {T:,} 步")
        )
        size = f"{S:,} state{'s' * (S > 1)}, {A:,} action{'s' * (A > 1)}"
        return Text(
            f"{size}, {length.en}, gamma {self.gamma:.15g}",
            f"{S:,} 个状态，{A:,} 个动作，{length.zh}，折扣 {self.gamma:.15g}",
        )

    def _repr_html_(self) -> str:
        S, A = self.shape
        table = outcomes_html(
            self.outcomes, self.state_names or range(S), self.action_names or range(A)
        )
        return f"<div><p>MDP: {self.setting.en}. {escape(self.describe_start())}</p>{table}</div>"

    def __repr__(self) -> str:
        (S, A), K = self.shape, len(self.outcomes.state)
        return f"MDP({S=}, {A=}, outcomes={K}, horizon={self.horizon}, gamma={self.gamma})"

    def _with(self, origin: Origin) -> Self:
        vars(self).update(origin=origin)
        return self

    def _store(
        self,
        listed: Outcomes,
        shape: tuple[int, int],
        start: ArrayLike | str,
        horizon: int | None,
        gamma: float,
        state_names: Sequence[str] | None,
        action_names: Sequence[str] | None,
    ) -> None:
        """Check what every way in has in common, and set the fields."""
        S, A = shape
        check_size(S, A)
        pair = listed.state * A + listed.action
        total = sum_by(pair, listed.probability, S * A)
        states = _names("state_names", state_names, S)
        vars(self).update(
            available=frozen(np.bincount(pair, minlength=S * A).reshape(S, A) > 0),
            start=_start(start, S, states),
            horizon=None if horizon is None else checks.count("horizon", horizon, 1, MAX_HORIZON),
            gamma=checks.number("gamma", gamma, 0, 1),
            origin=Origin(),
            state_names=states,
            action_names=_names("action_names", action_names, A),
        )
        if (wrong := self.available.ravel() & (abs(total - 1) > checks.SUM_TOLERANCE)).any():
            where = self.describe(*divmod(int(wrong.argmax()), A))
            raise ValueError(f"probability sums to {total[wrong][0]:.9g} at {where}, not to 1")
        kept = listed._replace(probability=listed.probability / total[pair])
        if (pair[1:] < pair[:-1]).any() or not kept.probability.all():
            rows = np.flatnonzero(kept.probability)
            kept = kept.take(np.sort(pair[rows] * len(pair) + rows) % len(pair))  # a quick argsort
        goal = absorbing(kept, self.start) if self.horizon is None else np.zeros(S, bool)
        # Discounted, it is valid for every episode to begin in such a state and stay for ever.
        if goal.any() and (self.gamma == 1 or self.start[~goal].any()):
            kept = kept._replace(terminated=kept.terminated | goal[kept.next_state])
            kept = kept.take(~goal[kept.state])
            vars(self).update(available=frozen(self.available & ~goal[:, None]))
        vars(self).update(outcomes=Outcomes._make(frozen(np.ascontiguousarray(x)) for x in kept))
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
        must_end = self.horizon is None and self.gamma == 1
        if must_end and (stuck := trapped(o, self.start, terminal)).any():
            where = self.describe(int(stuck.argmax()))
            raise ValueError(
                f"horizon is None, but an episode that reaches {where} can never end; "
                "give a horizon, a gamma below 1, or a way to a terminal state"
            )


def _indices(name: str, value: ArrayLike) -> Ints:
    array = checks.finite(name, value)
    whole = (array >= 0) & (array < MAX_PAIRS) & (array == np.floor(array))
    checks.require(whole, name, array, f"it must be a whole number from 0 to below {MAX_PAIRS:,}")
    return array.astype(np.intp)


def _start(start: ArrayLike | str, S: int, names: tuple[str, ...] | None) -> Floats:
    if isinstance(start, str):
        if names and start in names:
            start = names.index(start)
        elif not start.isdecimal() or (names and all(map(str.isdecimal, names))):
            hint = labels.nearest(start, names or ())
            raise ValueError(f"start must be a state's name or number, not {start!r:.60}.{hint}")
        else:
            start = int(start)
    if np.ndim(start) == 0:
        return frozen((np.arange(S) == checks.count("start", start, 0, S - 1)).astype(float))
    checks.shaped("start", checks.floats("start", start), {"a state": (), "[S]": (S,)})
    return checks.distribution("start", start)


def _names(name: str, names: Sequence[str] | None, size: int) -> tuple[str, ...] | None:
    if names is not None and not len(names) == len(set(map(str, names))) == size:
        raise ValueError(f"{name} must be {size} different names, not {names!r:.60}")
    return None if names is None else tuple(map(str, names))
