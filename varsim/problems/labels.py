"""States and actions as they stand in a cell: a number, a name, or a name in 'single quotes'.

The quotes keep a name exactly as it is, and keep a spreadsheet from running it as a formula.
"""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

_WHOLE = re.compile(r"(0|[1-9][0-9]{0,17})(?:[.,]0+)?")


def is_quoted(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == "'"


def name_in(cell: str) -> str:
    """The name that a cell holds. 3.0 is 3, as spreadsheets and data frames may save it."""
    if cell.isascii() and cell.isalnum():
        return cell
    if is_quoted(cell):
        return cell[1:-1]
    return whole[1] if (whole := _WHOLE.fullmatch(cell)) else unicodedata.normalize("NFC", cell)


def is_whole(cell: str) -> bool:
    return _WHOLE.fullmatch(cell) is not None


def are_indices(numbers: Sequence[int]) -> bool:
    """Whether ascending numbers count from 0, if with gaps. Others, such as years, are names."""
    return numbers[0] == 0 and numbers[-1] < 2 * len(numbers) + 100


def likeness(name: str) -> str:
    """The same for names that a typist would take for one."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def cells_for(names: Sequence[str] | None, size: int) -> list[str]:
    """The cells that are read back as ``names``, or as indices if there are none."""
    if names is None:
        return list(map(str, range(size)))
    if all(is_whole(name) and name.isdigit() for name in names):
        numbers = list(map(int, names))
        if numbers == sorted(numbers) and not are_indices(numbers):
            return list(names)
    alike = Counter(map(likeness, names))
    alike.update(["true", "false"])

    def is_plain(name: str) -> bool:
        return name[:1].isalpha() and name == name_in(name.strip()) and alike[likeness(name)] == 1

    return [name if is_plain(name) else f"'{name}'" for name in names]


def nearest(name: str, names: Iterable[str]) -> str:
    """A sentence that offers the closest of ``names``, if one is close."""
    alike = {likeness(other[:100]): other for other in islice(names, 10**4)}
    close = difflib.get_close_matches(likeness(name[:100]), alike, n=1)
    return f" Did you mean {alike[close[0]]!r:.100}?" if close else ""
