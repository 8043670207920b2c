"""An experiment's parameters as command-line options.

A command gathers them with ``**options: Option``, and ``overrides`` reads them for a ``Lab``.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from cyclopts import Parameter

from varsim.common import checks
from varsim.notes.framework.parameters import Experiment, defaults

Option = Annotated[
    str,
    Parameter(
        help="A parameter, such as --horizon 50 or --horizons 10,100; -T and -B set the horizon "
        "and the batch size. 'varsim list NAME' shows an item's parameters.",
    ),
]

_SYMBOLS = {"T": "horizon", "B": "batch"}
_PLURALS = {"horizon": "horizons", "batch": "batches"}


def overrides(options: Mapping[str, str], experiments: Iterable[Experiment]) -> dict[str, Any]:
    """The values of ``options``, typed like the defaults that they replace."""
    known = {name: x for experiment in experiments for name, x in defaults(experiment).items()}
    values = {}
    for option, text in options.items():
        name = _SYMBOLS.get(option, option.replace("-", "_"))
        if not (names := [each for each in (name, _PLURALS.get(name)) if each in known]):
            if not known:
                raise ValueError(f"unknown option {_flag(option)!r}: there are no parameters")
            checks.choice("option", _flag(option), [_flag(each) for each in known])
        for name in names:
            values[name] = _read(_flag(option), text, known[name])
    return values


def as_options(parameters: Mapping[str, Any]) -> str:
    """``--horizons 10,100 --v 0.1``: what to type to get these values."""
    return " ".join(
        f"{_flag(name)}{'=' if text.startswith('-') else ' '}{text}"
        for name, x in parameters.items()
        for text in [",".join(f"{each:.15g}" for each in (x if isinstance(x, tuple) else [x]))]
    )


def _flag(name: str) -> str:
    return f"-{name}" if name in _SYMBOLS else f"--{name.replace('_', '-')}"


def _read(flag: str, text: str, default: Any) -> Any:
    several = isinstance(default, tuple)
    try:
        values = [checks.number(flag, float(x)) for x in (text.split(",") if several else [text])]
    except ValueError:
        wanted = "finite numbers with commas between them" if several else "one finite number"
        raise ValueError(f"{flag} is {text!r:.60}, but it must be {wanted}") from None
    if all(isinstance(x, int) for x in (default if several else [default])):
        values = [checks.count(flag, x, low=-(10**15)) for x in values]
    return tuple(values) if several else values[0]
