"""An experiment's parameters as command-line options.

A command gathers them with ``**options: Option``, and ``overrides`` reads them for a ``Lab``.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from cyclopts import Parameter

from varsim.common import checks
from varsim.notes.framework import parameters

Option = Annotated[
    str,
    Parameter(
        help="A parameter, such as --horizon 50 or --horizons 10,100; -T and -B set the horizon "
        "and the batch size. 'varsim list NAME' shows an item's parameters.",
    ),
]


def overrides(
    options: Mapping[str, str], experiments: Iterable[parameters.Experiment]
) -> dict[str, Any]:
    """The values of ``options``, typed like the defaults that they replace."""
    typed = {option.replace("-", "_"): text for option, text in options.items()}
    return parameters.overrides(typed, experiments, spell=parameters.flag, read=_read)


def _read(flag: str, text: str, default: Any) -> Any:
    several = isinstance(default, tuple)
    try:
        values = [checks.number(flag, float(x)) for x in (text.split(",") if several else [text])]
    except ValueError:
        wanted = "finite numbers with commas between them" if several else "one finite number"
        raise ValueError(f"{flag} is {text!r:.60}, but it must be {wanted}") from None
    return parameters.like(flag, values if several else values[0], default)
