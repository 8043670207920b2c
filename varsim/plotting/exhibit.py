"""What figures and tables share."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Self, get_type_hints

from varsim.common.text import Text


class Exhibit:
    """A function that shows the results of experiments, and its place in the notes.

    To ``help`` and to an editor it is a function of those results and of the keywords of
    ``__call__``, whose documentation is added to the function's own.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        experiments: tuple[Callable[..., Any], ...],
        section: str,
        title: Text,
    ) -> None:
        functools.update_wrapper(self, function)  # type: ignore[arg-type]
        self.function, self.experiments = function, experiments
        self.section, self.title = section, title
        self.name = function.__name__.replace("_", "-")

        call = self.__call__  # type: ignore[operator]
        own, shared = (inspect.signature(each) for each in (function, call))
        results = [*own.parameters.values()][: len(experiments)]
        self.__signature__ = shared.replace(
            parameters=[p.replace(kind=p.POSITIONAL_ONLY) for p in results]
            + [p for p in shared.parameters.values() if p.kind is p.KEYWORD_ONLY]
        )
        about, heading, examples = (inspect.getdoc(function) or title.en).partition(
            "\n\nExamples\n"
        )
        keywords = (inspect.getdoc(call) or "").partition("\n\n")[2]
        self.__doc__ = f"{about}\n\n{keywords}{heading}{examples}"

    def check(self, results: tuple[Any, ...]) -> None:
        """Raise unless these are results of its experiments."""
        kinds = [get_type_hints(experiment)["return"] for experiment in self.experiments]
        if len(results) != len(kinds) or not all(map(isinstance, results, kinds)):
            wanted = " and ".join(f"vs.experiments.{e.__name__}()" for e in self.experiments)
            given = ", ".join(type(result).__name__ for result in results) or "nothing"
            raise TypeError(f"{self.name} takes the result of {wanted}, but got {given}")

    def __get__(self, *_: object) -> Self:  # with this, help() shows it as a function
        return self

    def __reduce__(self) -> str:  # pickled by name, as a function is
        return self.function.__name__

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}: {self.title.en}>"
