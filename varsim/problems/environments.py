"""A problem from the transition table of a Gymnasium environment."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

try:
    import gymnasium as gym
except ImportError:
    raise ImportError("Gymnasium is not installed; install varsim-rl's gym extra") from None

_PROBE_STEPS = 1000
_BY_HAND = "list its outcomes in a CSV file, or give them to MDP.from_outcomes"
# These leave states, rewards and termination as the table has them.
_HARMLESS = (
    gym.ObservationWrapper,
    gym.wrappers.HumanRendering,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.RecordVideo,
    gym.wrappers.RenderCollection,
    gym.wrappers.TimeLimit,
)

_Outcome = tuple[int, int, float, int, float, bool]


def read_arguments(
    env: Any, start: ArrayLike | None, horizon: int | EllipsisType | None
) -> dict[str, Any]:
    """An environment's problem, as arguments of ``MDP.from_outcomes``."""
    if isinstance(env, str):
        try:
            made = gym.make(env)
        except gym.error.Error as error:
            raise ValueError(f"Gymnasium cannot make {env!r:.60}: {error}") from None
        with made:
            return read_arguments(made, start, horizon)
    if not hasattr(env, "unwrapped"):
        raise TypeError(f"env must be a Gymnasium environment or its id, not {env!r:.60}")

    base = env.unwrapped
    name = getattr(getattr(base, "spec", None), "id", type(base).__name__)
    rows = _table(name, base)
    _refuse_hidden_dynamics(name, env, rows)
    if start is None:
        start = getattr(base, "initial_state_distrib", getattr(base, "isd", None))
    if start is None:
        raise ValueError(
            f"{name} has no initial_state_distrib; say where it starts with start= (or --start)"
        )
    if horizon is ...:
        limits = [
            w._max_episode_steps for w in _wrappers(env) if isinstance(w, gym.wrappers.TimeLimit)
        ]
        if not limits:
            raise ValueError(
                f"{name} has no time limit; give one, as in horizon=100 (or --horizon 100), "
                "or run until termination with horizon=None (or --horizon none)"
            )
        horizon = min(limits)

    names = ("state", "action", "probability", "next_state", "reward", "terminated")
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    S = max(len(base.P), max(columns["state"]) + 1, max(columns["next_state"]) + 1)
    shape = (
        _size(base, "observation_space", S),
        _size(base, "action_space", max(columns["action"]) + 1),
    )
    return columns | {"start": start, "horizon": horizon, "shape": shape}


def _table(name: str, base: Any) -> list[_Outcome]:
    if not hasattr(base, "P"):
        raise ValueError(
            f"{name} has no transition table (env.unwrapped.P). Choose a tabular environment, "
            f"such as FrozenLake-v1 or Taxi-v4, or {_BY_HAND}"
        )
    try:
        rows = [
            (int(s), int(a), float(p), int(reached), float(reward), bool(ends))
            for s, by_action in _entries(base.P)
            for a, outcomes in _entries(by_action)
            for p, reached, reward, ends in outcomes
        ]
    except (TypeError, ValueError):
        rows = []
    if not rows:
        raise ValueError(
            f"{name}'s P[state][action] must list (probability, next state, reward, terminated), "
            f"with states and actions by number; change it, or {_BY_HAND}"
        )
    return rows


def _refuse_hidden_dynamics(name: str, env: Any, rows: list[_Outcome]) -> None:
    base = env.unwrapped
    if getattr(base, "fickle_passenger", False):
        raise ValueError(
            f"{name} with fickle_passenger changes the destination outside its transition table; "
            "make it with fickle_passenger=False"
        )
    for wrapper in _wrappers(env):
        acts = (
            type(wrapper).step is not gym.Wrapper.step
            or type(wrapper).reset is not gym.Wrapper.reset
        )
        if acts and not isinstance(wrapper, _HARMLESS):
            raise ValueError(
                f"{name} is wrapped in {type(wrapper).__name__}, whose effect is not in the "
                "transition table; leave it off, and change the problem with MDP.replace"
            )
    listed: dict[tuple[int, int, int, bool], list[float]] = {}
    for s, a, p, reached, reward, ends in rows:
        if p > 0:
            listed.setdefault((s, a, -1 if ends else reached, ends), []).append(reward)
    for s, a, reached, reward, ends in _probe(base):
        rewards = listed.get((s, a, -1 if ends else reached, ends), [])
        if not any(abs(reward - r) <= 1e-6 * abs(r) for r in rewards):
            raise ValueError(
                f"{name} has dynamics outside its transition table: state {s}, action {a} led to "
                f"state {reached} with reward {reward:g} and terminated={ends}, which P does not "
                f"list. Correct P, or {_BY_HAND}"
            )


def _probe(base: Any) -> Iterator[tuple[int, int, int, float, bool]]:
    """Real steps of a copy, where it shows its states. They can reveal a table that is wrong."""
    spaces = getattr(base, "observation_space", None), getattr(base, "action_space", None)
    if not all(isinstance(space, gym.spaces.Discrete) for space in spaces):
        return
    if getattr(type(base), "step", gym.Env.step) is gym.Env.step:  # only a table
        return
    twin, generator = copy.copy(base), np.random.default_rng(0)
    twin.render_mode = None
    s, _ = twin.reset(seed=0)
    for luck in generator.random(_PROBE_STEPS):
        if not (actions := [a for a, outcomes in _entries(base.P[s]) if outcomes]):
            return
        a = actions[int(luck * len(actions))]
        reached, reward, ends, cut, _ = twin.step(a)
        yield int(s), int(a), int(reached), float(reward), bool(ends)
        s = twin.reset()[0] if ends or cut else reached


def _wrappers(env: Any) -> Iterator[Any]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def _entries(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _size(base: Any, space: str, at_least: int) -> int:
    return max(int(getattr(getattr(base, space, None), "n", 0)), at_least)
