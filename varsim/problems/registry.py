"""The problems that ``varsim list`` shows and ``varsim compare`` takes by name."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from varsim.common.text import Text
from varsim.problems.lqg import LQG
from varsim.problems.mdp import MDP

_Maker = TypeVar("_Maker", bound=Callable[..., MDP | LQG])


class Entry(NamedTuple):
    make: Callable[..., MDP | LQG]  # every parameter has a default
    description: Text


CATALOGUE: dict[str, Entry] = {}


def listed(en: str, zh: str) -> Callable[[_Maker], _Maker]:
    """Enter a function in the catalogue, under its name with hyphens, with a line about it."""

    def register(make: _Maker) -> _Maker:
        CATALOGUE[make.__name__.replace("_", "-")] = Entry(make, Text(en, zh))
        return make

    return register
