"""Tables as spreadsheets save them. Every error names the file, the line and the cause.

A column is kept as its distinct cells and a code for each row, so that a large file is split and
counted in C, and only distinct cells are cleaned in Python.
"""

import csv
import difflib
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints
from varsim.common.checks import SUM_TOLERANCE

MAX_BYTES = 2 * 10**8
FilePath = str | PathLike[str]

_ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]
_TITLE_LINES = 100
_CHUNK_ROWS = 500  # few enough to stay in the cache, and out of the garbage collector's way
_SYNONYMS = {
    "done": "terminated",
    "prob": "probability",
    "probabilities": "probability",
    "startprobability": "start",
    "std": "rewardstd",
}
_SIGNS = str.maketrans("−–－．，％", "---.,%")
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "是", "wahr", "vrai"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "否", "falsch", "faux", ""], False)


class CodedColumn(NamedTuple):
    cells: list[str]  # distinct before their outer spaces were stripped
    codes: Ints  # for each row, its place in `cells`


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """A file's text, without a byte-order mark."""
    from charset_normalizer import from_bytes

    with Path(path).open("rb") as file:
        data = b"" if Path(path).stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES or file.read(1):
            raise ValueError(f"{path} passes the limit of {MAX_BYTES // 10**6} MB")
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise ValueError(f"{path} cannot be read with {encoding=}: {error}") from None
    if (match := from_bytes(data, cp_isolation=_ENCODINGS, threshold=10).best()) is None:
        raise ValueError(f"{path} is not text in a known encoding; save it as CSV UTF-8")
    return str(match).removeprefix("\ufeff")


class CsvTable:
    """The columns under the first line that names all the ``required`` ones."""

    def __init__(
        self,
        path: FilePath,
        required: Sequence[str],
        optional: Sequence[str],
        encoding: str | None = None,
    ) -> None:
        self.path, self._text = path, read_text(path, encoding)
        self._header_line, self._separator, header = self._find_header(required)
        places = self._find_columns(header, [*required, *optional])
        self._width = max(i for i, title in enumerate(header) if title.strip()) + 1

        seen = {name: defaultdict[str, int](itertools.count().__next__) for name in places}
        codes: dict[str, list[int]] = {name: [] for name in places}
        self._lines: list[int] = []
        rows = self._rows()
        while chunk := list(zip(*itertools.islice(rows, _CHUNK_ROWS), strict=True)):
            for name, place in places.items():
                codes[name].extend(map(seen[name].__getitem__, chunk[place]))
        if not self._lines:
            raise ValueError(f"{path} has a header on line {self._header_line}, but no rows")
        self.columns = {
            name: CodedColumn(list(map(str.strip, seen[name])), np.array(codes.pop(name)))
            for name in places
        }

    def cell(self, name: str, row: int) -> str:
        cells, codes = self.columns[name]
        return cells[codes[row]]

    def fail(self, row: int, cause: str) -> NoReturn:
        """Refuse the file at one of its rows."""
        where = ", ".join(f"{name} {self.cell(name, row)!r:.60}" for name in ("state", "action"))
        raise ValueError(f"{self.path}, line {self._lines[row]} ({where}): {cause}")

    def require(self, ok: Bools, name: str, rule: str) -> None:
        """Refuse the file at the first row where ``ok`` is false, showing its cell of ``name``."""
        if not ok.all():
            cell = self.cell(name, row := int(ok.argmin()))
            self.fail(row, f"{name} is {f'{cell!r:.60}' if cell else 'empty'}, but {rule}")

    def flags(self, name: str) -> Bools:
        """True or false for each row. An empty cell, or a missing column, is false."""
        cells, codes = self.columns.get(name) or self._blank()
        values = np.array([_FLAGS.get(cell.lower(), -1) for cell in cells])[codes]
        self.require(values >= 0, name, "it must be true or false")
        return values == 1

    def numbers(self, name: str, *, empty: float = np.nan, minus_infinity: bool = False) -> Floats:
        """A finite number for each row, where an empty cell or a missing column is ``empty``."""
        cells, codes = self.columns.get(name) or self._blank()
        try:
            values = np.array(cells, float)[codes]
        except ValueError:
            values = np.array([_number(cell) if cell else empty for cell in cells])[codes]
        ok = np.isfinite(values) | (minus_infinity & (values == -np.inf))
        self.require(ok, name, "it must be a finite number such as -2.5, 1/3 or 75%")
        return values

    def check_decimal_marks(self, names: Collection[str]) -> None:
        """Refuse a 1,250 or 1.250 unless the file's other numbers show that the mark is decimal."""
        texts = {
            name: "\n".join(["", *self.columns[name].cells, ""]).translate(_SIGNS)
            for name in names
            if name in self.columns
        }
        grouped = {mark: rf"[-+]?[1-9]\d?\d?\{mark}\d\d\d" for mark in ".,"}
        decimal = {
            mark
            for mark, pattern in grouped.items()
            for text in texts.values()
            if mark in text and re.search(rf"\n(?!{pattern}\n).*\{mark}", text)
        } or ({"."} if self._separator != ";" else set())
        for (name, text), (mark, pattern) in itertools.product(texts.items(), grouped.items()):
            if decimal != {mark} and mark in text and re.search(rf"\n{pattern}\n", text):
                cells, codes = self.columns[name]
                clear = np.array([not re.fullmatch(pattern, c.translate(_SIGNS)) for c in cells])
                rule = f"the {mark!r} could mark thousands or decimals; drop it, or add a decimal"
                self.require(clear[codes], name, rule)

    def _blank(self) -> CodedColumn:
        return CodedColumn([""], np.zeros(len(self._lines), np.intp))

    def _find_header(self, required: Sequence[str]) -> tuple[int, str, list[str]]:
        """The header's line, separator and cells."""
        nearest = 0, list(required)
        top = io.StringIO(self._text[: 10**5], newline="")
        for number, line in enumerate(itertools.islice(top, _TITLE_LINES), 1):
            for separator in ",;\t|":
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                keys = set(map(_key, header))
                if not (missing := [name for name in required if _key(name) not in keys]):
                    return number, separator, header
                if len(missing) < len(nearest[1]):
                    nearest = number, missing
        if nearest[0]:
            cause = f", line {nearest[0]}: the header has no column {' or '.join(nearest[1])}"
        elif self._text.startswith("PK\3\4"):
            cause = " is a workbook or an archive; save it as CSV"
        else:
            cause = " has no header" if self._text.strip() else " is empty"
        raise ValueError(f"{self.path}{cause}. It needs the columns {', '.join(required)}")

    def _find_columns(self, header: list[str], known: list[str]) -> dict[str, int]:
        """Other columns are ignored, unless one looks like a misspelling."""
        keys, where = list(map(_key, header)), f"{self.path}, line {self._header_line}"
        names = {_key(name): name for name in known}
        absent = [key for key in names if key not in keys and len(key) > 5]  # short ones match much
        for key, title in zip(keys, header, strict=True):
            if key in names and keys.count(key) > 1:
                raise ValueError(f"{where}: the header has the column {names[key]} twice")
            if key not in names and (near := difflib.get_close_matches(key, absent, 1, 0.7)):
                raise ValueError(
                    f"{where}: the column {title!r:.60} is unknown. "
                    f"Call it {names[near[0]]}, or something unlike that to have it ignored"
                )
        return {names[key]: place for place, key in enumerate(keys) if key in names}

    def _rows(self) -> Iterator[list[str]]:
        """The rows that hold something, each as wide as the header. Notes their lines."""
        lines = itertools.islice(io.StringIO(self._text, newline=""), self._header_line, None)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        width, line = self._width, self._header_line + 1
        try:
            for row in reader:
                if len(row) == width and row[0].strip():
                    self._lines.append(line)
                    yield row
                elif "".join(row[width:]).strip():
                    raise csv.Error(
                        f"the row has more cells than the header's {width}; "
                        f"a cell that holds {self._separator!r} needs double quotes"
                    )
                elif "".join(row).strip() and not (len(row) == 1 and row[0][0] in "#`"):
                    self._lines.append(line)
                    yield (row + [""] * width)[:width]
                line = self._header_line + reader.line_num + 1
        except csv.Error as error:
            hint = "" if "header" in str(error) else '; is a " out of place?'
            raise ValueError(f"{self.path}, line {line}: {error}{hint}") from None


def rescaled(table: CsvTable, name: str, p: Floats, group: Ints, members: str) -> Floats:
    """Probabilities made to sum to 1 in each group, if rounding explains why they do not.

    Each that was typed with three or more decimals may be off by half a unit in its last.
    """
    table.require((p >= 0) & (p <= 1 + 1e-6), name, "it must be from 0 to 1")
    fits = [abs(p.round(decimals) - p) < 1e-12 for decimals in (2, 3, 4, 5)]
    rounding = np.select(fits, [0, 5e-4, 5e-5, 5e-6])
    total, slack = (np.bincount(group, x)[group] for x in (p, rounding))
    if (wrong := abs(total - 1) > slack.clip(max=0.01) + SUM_TOLERANCE).any():
        row = int(wrong.argmax())
        hint = "; write a third as 1/3 or 0.333" if abs(total[row] - 0.99) < 1e-9 else ""
        table.fail(row, f"{name} sums to {total[row]:.9g} over {members}, not to 1{hint}")
    return p / total


def _key(title: str) -> str:
    """``Next State``, ``next-state`` and ``nextState`` are all one column."""
    key = re.sub(r"[\W_]", "", title).lower()
    return _SYNONYMS.get(key, key).removesuffix("s")


def _number(cell: str) -> float:
    """NaN for what is no number."""
    text = (cell if cell.isascii() else cell.translate(_SIGNS)).replace(",", ".")
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        top, slash, bottom = text.partition("/")
        return float(top) / float(bottom) if slash else float(text)
    except (ValueError, ZeroDivisionError):
        return np.nan
