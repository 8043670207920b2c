"""An experiment's parameters: their defaults and their limits, both read from its signature.

    @experiment
    def sweep(*, horizon: Horizon = 5, lams: Annotated[tuple[float, ...], Within(0, 1)] = (0, 1)):

So a command can refuse a value before any experiment has started.
"""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar, get_args, get_origin

import numpy as np

from varsim.common import checks
from varsim.common.results import Result

Experiment = Callable[..., Result]

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_MOST_ENTRIES = 100
_SYMBOLS = {"T": "horizon", "B": "batch"}
_PLURALS = {"horizon": "horizons", "batch": "batches"}


class Within(NamedTuple):
    """The limits of a number, or of each entry of a tuple. The annotated type says which.

    Parameters
    ----------
    low, high : float
        The least and the greatest value.

    Examples
    --------
    >>> import varsim as vs
    >>> from typing import Annotated
    >>> Sizes = Annotated[tuple[int, ...], vs.experiments.Within(2, 1024)]
    """

    low: float = -(10**9)
    high: float = 10**9


class Ascending(Within):
    """As ``Within``, for a tuple that the experiment gets in rising order and without repeats."""


# Past this horizon, a claim's budget of steps leaves too few trajectories.
Horizon = Annotated[int, Within(1, 1000)]
Share = Annotated[float, Within(0, 1)]  # such as gamma or lambda
Offset = Annotated[float, Within(-(10**6), 10**6)]  # on the rewards, or a constant baseline
Lag = Annotated[float, Within(-20, 20)]  # between two policies' logits


def experiment(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make a function check its arguments against the limits in its annotations.

    Beside ``Within``, an annotation may hold a function of all the arguments by name, which raises
    if they do not fit together.

    Parameters
    ----------
    function : callable
        An experiment, whose parameters are keywords with defaults.

    Returns
    -------
    callable
        The same experiment. A command can now refuse its options without running it.

    Examples
    --------
    >>> from varsim.experiments import Horizon, experiment
    >>> @experiment
    ... def count_steps(*, horizon: Horizon = 5):
    ...     return horizon
    >>> count_steps(horizon=0)
    Traceback (most recent call last):
    ValueError: horizon is 0, but it must be at least 1
    """

    @functools.wraps(function)
    def checking(*args: Any, **arguments: Any) -> _Result:
        return function(*args, **validated(function, arguments))

    return checking


def validated(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """``arguments`` as ``function`` should get them. Raises at the first one past its limits."""
    values, joint_rules = defaults(function) | dict(arguments), []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in values and get_origin(parameter.annotation) is Annotated:
            kind, limits, *rules = get_args(parameter.annotation)
            values[name] = _checked(name, values[name], kind, limits)
            joint_rules += rules
    for rule in joint_rules:
        rule(values)
    return values


def defaults(function: Callable[..., Any]) -> dict[str, Any]:
    """An experiment's parameters that are numbers or tuples of numbers, with their defaults."""

    def numeric(x: object) -> bool:
        return isinstance(x, int | float) and not isinstance(x, bool)

    return {
        name: p.default
        for name, p in inspect.signature(function).parameters.items()
        if name != "rng"
        and (numeric(p.default) or (isinstance(p.default, tuple) and all(map(numeric, p.default))))
    }


def like(name: str, value: Any, default: Any) -> Any:
    """``value`` as a number or a tuple, whole or not, as ``default`` is."""
    if isinstance(default, tuple):
        whole = all(isinstance(x, int) for x in default)
        entries = np.atleast_1d(np.asarray(value, object))
        return tuple(like(name, x, 0 if whole else 0.0) for x in entries)
    whole = isinstance(default, int)
    return checks.count(name, value, low=-(10**15)) if whole else checks.number(name, value)


def overrides(
    given: Mapping[str, Any],
    experiments: Iterable[Experiment],
    *,
    spell: Callable[[str], str] = str,
    read: Callable[[str, Any, Any], Any] = like,
) -> dict[str, Any]:
    """A user's values, by the parameters that they set: T sets ``horizon`` and ``horizons``.

    ``spell`` gives a name as the user writes it, and ``read`` turns their value into a number.
    """
    known = {name: x for each in experiments for name, x in defaults(each).items()}
    values: dict[str, Any] = {}
    for written, value in given.items():
        name = _SYMBOLS.get(written, written)
        if not (names := [each for each in (name, _PLURALS.get(name)) if each in known]):
            if not known:
                raise ValueError(f"unknown option {spell(written)!r}: there are no parameters")
            checks.choice("option", spell(written), [spell(each) for each in known])
        values |= {name: read(spell(written), value, known[name]) for name in names}
    return values


def flag(name: str) -> str:
    """A parameter's command-line option."""
    return f"-{name}" if name in _SYMBOLS else f"--{name.replace('_', '-')}"


def as_options(parameters: Mapping[str, Any]) -> str:
    """``--horizons 10,100 --v 0.1``: what to type to get these values."""
    return " ".join(
        f"{flag(name)}{'=' if text.startswith('-') else ' '}{text}"
        for name, x in parameters.items()
        for text in [",".join(f"{each:.15g}" for each in np.atleast_1d(x))]
    )


def _checked(name: str, value: Any, kind: Any, limits: Within) -> Any:
    if get_origin(kind) is not tuple:
        check: Any = checks.count if kind is int else checks.number
        return check(name, value, *limits)
    given = np.atleast_1d(np.asarray(value, object))
    checks.count(f"the length of {name}", len(given), 1, _MOST_ENTRIES)
    entries = [_checked(f"{name}[{i}]", x, get_args(kind)[0], limits) for i, x in enumerate(given)]
    return tuple(sorted(set(entries)) if isinstance(limits, Ascending) else entries)
