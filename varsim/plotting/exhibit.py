"""What figures and tables share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args, get_type_hints

from varsim.common import checks
from varsim.common.text import Language, Text


@dataclass(frozen=True, repr=False)
class Exhibit:
    """A function that shows the results of experiments, and its place in the notes."""

    function: Callable[..., Any]
    experiments: tuple[Callable[..., Any], ...]
    section: str
    title: Text

    @property
    def name(self) -> str:
        return self.function.__name__.replace("_", "-")

    def check(self, results: tuple[Any, ...], lang: Language) -> None:
        """Raise unless these are results of its experiments, in a known language."""
        checks.choice("lang", lang, get_args(Language))
        kinds = [get_type_hints(experiment)["return"] for experiment in self.experiments]
        if len(results) != len(kinds) or not all(map(isinstance, results, kinds)):
            wanted = " and ".join(f"vs.experiments.{e.__name__}()" for e in self.experiments)
            given = ", ".join(type(result).__name__ for result in results) or "nothing"
            raise TypeError(f"{self.name} takes the result of {wanted}, but got {given}")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self.title.en}>"
