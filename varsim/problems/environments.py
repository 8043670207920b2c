"""A problem from the transition table of a Gymnasium environment."""

import copy
import hashlib
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from types import EllipsisType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

try:
    import gymnasium as gym
except ImportError:
    raise ImportError("Gymnasium is not installed; install varsim-rl's gym extra") from None

# Trial steps, and trial resets: few of Gymnasium's own code, and many of anyone else's.
_FEW_TRIALS, _MANY_TRIALS = 200, 20_000
_SURPRISE = 30.0  # a count that chance gives with probability below exp(-30) is no chance
_BY_HAND = "list its outcomes in a CSV file, or give them to MDP.from_outcomes"
# Their step and reset leave states, rewards and termination as the table has them.
_HARMLESS = (
    gym.Wrapper,
    gym.ObservationWrapper,
    gym.wrappers.DelayObservation,
    gym.wrappers.HumanRendering,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.RecordVideo,
    gym.wrappers.RenderCollection,
    gym.wrappers.TimeLimit,
)

_Outcome = tuple[int, int, float, int, float, bool]
_Arrival = tuple[int, float]  # the state reached, or -1 for the end, and the reward


def read(
    env: Any, start: ArrayLike | str | None, horizon: int | EllipsisType | None
) -> dict[str, Any]:
    """An environment's problem, as arguments of ``MDP.from_outcomes``."""
    if isinstance(env, str):
        try:
            made = gym.make(env)
        except gym.error.Error as error:
            raise ValueError(f"Gymnasium cannot make {env!r:.60}: {error}") from None
        with made:
            return read(made, start, horizon)
    if not hasattr(env, "unwrapped"):
        raise TypeError(f"env must be a Gymnasium environment or its id, not {env!r:.60}")

    base = env.unwrapped
    name = getattr(getattr(base, "spec", None), "id", type(base).__name__)
    rows = _table(name, base)
    if getattr(base, "fickle_passenger", False):
        raise ValueError(
            f"{name} with fickle_passenger changes the destination outside its transition table; "
            "make it with fickle_passenger=False"
        )
    _check_wrappers(name, env)
    _check_steps(name, base, rows, may_truncate=horizon is not ...)
    if start is None:
        start = _own_start(name, base)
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


def _check_wrappers(name: str, env: Any) -> None:
    """Refuse a wrapper that may change the problem, or what the policy can tell apart."""
    seen: list[Any] = list(range(len(env.unwrapped.P)))
    for wrapper in reversed(list(_wrappers(env))):
        harmless = all(
            any(getattr(type(wrapper), method) is getattr(kind, method) for kind in _HARMLESS)
            for method in ("step", "reset")
        )
        if harmless and isinstance(wrapper, gym.ObservationWrapper):
            seen = _recoded(wrapper, seen)
        if not (harmless and seen):
            what = "effect is" if seen else "observations are"
            raise ValueError(
                f"{name} is wrapped in {type(wrapper).__name__}, whose {what} not in the "
                "transition table; leave it off, and change the problem with MDP.replace, "
                "or give the policy features"
            )


def _recoded(wrapper: Any, inner: list[Any]) -> list[Any]:
    """What the wrapper shows of each state, if that is the state in another code; else nothing."""
    if isinstance(wrapper, gym.wrappers.DelayObservation):
        return [] if wrapper.delay else inner
    trials = np.random.default_rng(0).integers(len(inner), size=10 * _FEW_TRIALS).tolist()
    try:
        shown = [copy.deepcopy(wrapper.observation(x)) for x in inner]
        codes = list(map(_fingerprint, shown))
        steady = all(_fingerprint(wrapper.observation(inner[s])) == codes[s] for s in trials)
    except Exception:  # it needs more than the state, such as a running episode
        return []
    renumbers = any(
        isinstance(x, int | np.integer) and x != s for s, x in enumerate(map(_bare, shown))
    )
    return shown if steady and len(set(codes)) == len(codes) and not renumbers else []


def _bare(observation: Any) -> Any:
    return observation[()] if isinstance(observation, np.ndarray) else observation


def _fingerprint(observation: Any) -> bytes:
    return hashlib.sha256(pickle.dumps(observation)).digest()


def _check_steps(name: str, base: Any, rows: list[_Outcome], *, may_truncate: bool) -> None:
    """Take real steps on a copy, and refuse the table if they contradict it."""
    if (twin := _twin(base, "step")) is None:
        return
    listed: dict[tuple[int, int], dict[_Arrival, float]] = defaultdict(lambda: defaultdict(float))
    for s, a, p, reached, reward, ends in rows:
        listed[s, a][-1 if ends else reached, reward] += p
    counts: dict[tuple[int, int], Counter[_Arrival]] = defaultdict(Counter)

    def refuse(s: int, a: int, event: str) -> NoReturn:
        raise ValueError(
            f"{name} has dynamics outside its transition table: state {s}, action {a} {event}. "
            f"Correct P, or {_BY_HAND}"
        )

    s, _ = twin.reset(seed=0)
    for luck in np.random.default_rng(0).random(_trials(base, "step")):
        if not (actions := [a for a, outcomes in _entries(base.P[s]) if outcomes]):
            break
        a = actions[int(luck * len(actions))]
        reached, reward, ends, cut, _ = twin.step(a)
        arrival, options = -1 if ends else int(reached), listed[int(s), int(a)]
        found = [
            (to, r)
            for (to, r), p in options.items()
            if p > 0 and to == arrival and abs(reward - r) <= 1e-6 * abs(r)
        ]
        if not found:
            event = f"led to state {reached} with reward {reward:g} and terminated={ends}"
            refuse(s, a, f"{event}, which P does not list")
        if cut and not ends and not may_truncate:
            raise ValueError(
                f"{name} truncates episodes itself; give its time limit as horizon= (or --horizon)"
            )
        counts[int(s), int(a)][min(found, key=lambda x: abs(x[1] - reward))] += 1
        s = twin.reset()[0] if ends or cut else reached
    for pair, met in counts.items():
        if _implausible([met[key] for key in listed[pair]], list(listed[pair].values())):
            refuse(*pair, "has outcomes at other rates than P gives")


def _own_start(name: str, base: Any) -> ArrayLike:
    """``initial_state_distrib``, if real resets of a copy bear it out."""
    start = getattr(base, "initial_state_distrib", getattr(base, "isd", None))
    advice = "say where it starts with start= (or --start)"
    if start is None:
        raise ValueError(f"{name} has no initial_state_distrib; {advice}")
    if np.ndim(start) == 1 and (twin := _twin(base, "reset")) is not None:
        twin.reset(seed=0)
        met = Counter(int(twin.reset()[0]) for _ in range(_trials(base, "reset")))
        if _implausible([met[s] for s in range(len(start))], start):
            raise ValueError(
                f"{name}'s reset does not follow its initial_state_distrib: it most often gave "
                f"state {met.most_common(1)[0][0]}; {advice}"
            )
    return start


def _twin(base: Any, method: str) -> Any:
    """A copy to try ``method`` on, if the environment has it and shows its states."""
    spaces = getattr(base, "observation_space", None), getattr(base, "action_space", None)
    if not all(isinstance(space, gym.spaces.Discrete) for space in spaces):
        return None
    if getattr(type(base), method, None) in (None, getattr(gym.Env, method)):  # only a table
        return None
    twin = copy.copy(base)
    twin.render_mode = None
    return twin


def _trials(base: Any, method: str) -> int:
    own = getattr(type(base), method).__module__.startswith("gymnasium.")
    return _FEW_TRIALS if own else _MANY_TRIALS


def _implausible(counts: ArrayLike, probabilities: ArrayLike) -> bool:
    """Whether some count is too far from its share, by Chernoff's bound exp(-n KL)."""
    k, p = np.asarray(counts, float), np.asarray(probabilities, float).clip(1e-300, 1 - 1e-16)
    if not (n := k.sum()):
        return True
    surprise = k * np.log(k.clip(1) / (n * p)) + (n - k) * np.log((n - k).clip(1) / (n * (1 - p)))
    return bool((surprise > _SURPRISE).any())


def _wrappers(env: Any) -> Iterator[Any]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def _entries(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _size(base: Any, space: str, at_least: int) -> int:
    return max(int(getattr(getattr(base, space, None), "n", 0)), at_least)
