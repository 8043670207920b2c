"""What figures and tables share. Each lies in a module of its own, so adding a file adds one."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, get_args, get_type_hints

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


_Item = TypeVar("_Item", bound=Exhibit)


class Gallery(Mapping[str, _Item]):
    """``gallery["bias-ledger"]`` is ``bias_ledger`` in the package's module ``bias_ledger``."""

    def __init__(self, kind: str, package: str) -> None:
        self._kind, self._package = kind, package
        modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
        self._names = sorted(m.name.replace("_", "-") for m in modules if m.name[0] != "_")

    def __getitem__(self, name: str) -> _Item:
        if name not in self._names:
            raise KeyError(name)
        module = name.replace("-", "_")
        return getattr(importlib.import_module(f"{self._package}.{module}"), module)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def find(self, name: str) -> _Item:
        """The item that a user named. The error for an unknown name offers the nearest."""
        return self[checks.choice(self._kind, name.replace("_", "-"), self._names)]

    def attribute(self, name: str) -> _Item:
        """The same, as a package's ``__getattr__``."""
        try:
            return self[checks.choice(self._kind, name, self.attributes()).replace("_", "-")]
        except ValueError as error:
            raise AttributeError(str(error)) from None

    def attributes(self) -> list[str]:
        return [name.replace("-", "_") for name in self._names]
