"""Draw the results of experiments: ``vs.figures.horizon(result, ax=None, lang="en")``.

Each module of ``gallery`` holds one figure, which is an attribute here under the same name.
"""

from varsim.common.gallery import Gallery
from varsim.figures.definition import Figure, figure, save
from varsim.figures.panel import Panel

__all__ = ["FIGURES", "Figure", "Panel", "figure", "save"]

FIGURES: Gallery[Figure] = Gallery("figure", "varsim.figures.gallery")


def __getattr__(name: str) -> Figure:
    return FIGURES.attribute(name)


def __dir__() -> list[str]:
    return [*__all__, *FIGURES.attributes()]
