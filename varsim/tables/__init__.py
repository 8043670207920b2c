"""Set out the results of experiments: ``print(vs.tables.horizon(result, lang="en"))``.

Each module of ``gallery`` holds one table, which is an attribute here under the same name.
"""

from varsim.common.gallery import Gallery
from varsim.tables.cells import CLOSED_FORM, EXACT, PRINTED, SAMPLED, Contents
from varsim.tables.definition import Table, table
from varsim.tables.sheet import Sheet

__all__ = [
    "CLOSED_FORM",
    "EXACT",
    "PRINTED",
    "SAMPLED",
    "TABLES",
    "Contents",
    "Sheet",
    "Table",
    "table",
]

TABLES: Gallery[Table] = Gallery("table", "varsim.tables.gallery")


def __getattr__(name: str) -> Table:
    return TABLES.attribute(name)


def __dir__() -> list[str]:
    return [*__all__, *TABLES.attributes()]
