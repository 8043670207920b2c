"""Find what the topics define, so that writing a claim, a figure or a table adds it."""

import importlib
from pathlib import Path
from typing import TypeVar

_Item = TypeVar("_Item")


def collect(module: str, kind: type[_Item]) -> list[_Item]:
    """Every instance of ``kind`` in each topic's ``module``, such as "claims"."""
    files = sorted(Path(__file__).parents[1].glob(f"*/{module}.py"))
    modules = (importlib.import_module(f"varsim.notes.{f.parent.name}.{module}") for f in files)
    return [item for each in modules for item in vars(each).values() if isinstance(item, kind)]
