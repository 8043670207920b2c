"""What a demo is: sliders, and a function from their values to exact results and curves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from varsim.common.text import Text


class Slider(NamedTuple):
    label: Text
    values: Sequence[float]
    start: float


class Axis(NamedTuple):
    """An axis. Fixed ``limits`` let the eye see a curve move."""

    title: Text
    limits: tuple[float, float] | None = None
    log: bool = False


class Series(NamedTuple):
    """Marks in one colour. A "bar" lies along x, in the row that its ``y`` names."""

    name: Text
    x: ArrayLike
    y: ArrayLike | Sequence[Text]
    mark: Literal["line", "area", "dots", "point", "rule", "bar"] = "line"


class Frame(NamedTuple):
    """What one position of the sliders shows: numbers by their labels, and each chart's series."""

    readouts: Mapping[Text, float]
    charts: Sequence[Sequence[Series]]


def along(grid: Sequence[float], curves: Mapping[Text, ArrayLike], x: float) -> Frame:
    """One chart of ``curves`` over ``grid``, each marked and read out at ``x``."""
    here = {name: float(np.take(curve, grid.index(x))) for name, curve in curves.items()}
    lines = [Series(name, grid, curve) for name, curve in curves.items()]
    return Frame(here, [lines + [Series(name, x, y, "point") for name, y in here.items()]])


@dataclass(frozen=True, eq=False)
class Demo:
    """A part of the page with sliders. ``frame`` takes each slider's value by its name."""

    frame: Callable[..., Frame]
    section: str  # a key of SECTIONS
    title: Text
    problem: Text  # enough to recompute every number
    hint: Text  # what to try
    sliders: Mapping[str, Slider]
    charts: Sequence[tuple[Axis, Axis]]

    @property
    def name(self) -> str:
        return self.frame.__name__.replace("_", "-")


def demo(**description: object) -> Callable[[Callable[..., Frame]], Demo]:
    """Make a demo of a function in a topic's ``sliders`` module."""
    return partial(Demo, **description)  # type: ignore[arg-type]
