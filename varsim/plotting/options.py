"""What a user may choose about a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from varsim.common import checks
from varsim.common.text import Language
from varsim.plotting.style import Style, palette
from varsim.plotting.wording import check_formulas


@dataclass(frozen=True)
class Options:
    """The keywords of ``Figure.__call__``, checked as far as they can be without the figure."""

    lang: Language = "en"
    style: Style = "paper"
    title: str | None = None
    foot: str | None = None
    panel: int | None = None
    colors: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        checks.choice("lang", self.lang, get_args(Language))
        checks.choice("style", self.style, get_args(Style))
        for name, words in (("title", self.title), ("foot", self.foot)):
            if words is not None:
                check_formulas(name, checks.instance(name, words, str))
        if self.colors is not None:
            palette(self.colors)
