"""What a table holds, before it has a language or a format."""

from collections.abc import Sequence
from typing import NamedTuple

from varsim.common.arrays import Floats
from varsim.common.text import Language, Text
from varsim.common.typeset import Label, interval, number, wording
from varsim.statistics.estimate import Estimate

# The headings of the columns that most tables share.
PRINTED = Text("In the notes", "讲义数值")
CLOSED_FORM = Text("Closed form", "公式值")
EXACT = Text("Exact", "精确值")
SAMPLED = Text("Sampled (95%)", "采样值（95%）")

UNRELIABLE = Text(" † This interval cannot be trusted.", "† 表示该置信区间不可信。")

# An Estimate shows its sampled value and 95% interval. An array holds one number.
Cell = Label | float | Floats | Estimate | None


class Contents(NamedTuple):
    finding: Text
    header: Sequence[Label]
    rows: Sequence[Sequence[Cell]]
    note: Text  # the setting, and how to read the columns


def show(cell: Cell, language: Language) -> str:
    """A cell as wording, which may hold formulas."""
    if cell is None:
        return "–"
    if isinstance(cell, Estimate):
        return interval(float(cell.value), float(cell.half_width())) + " †" * (not cell.reliable)
    return wording(cell, language) if isinstance(cell, Text | str) else number(float(cell))
