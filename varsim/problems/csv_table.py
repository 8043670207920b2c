"""Tables as spreadsheets save them. Every error names the file, the line and the cause.

A column is kept as a few long strings, each a block of its cells, so that a large file takes no
more memory than its text and no Python runs for each cell.
"""

import csv
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

import numpy as np

from varsim.common.arrays import Bools, Floats, Ints
from varsim.common.checks import SUM_TOLERANCE
from varsim.problems import headers
from varsim.problems.origin import MAX_BYTES, FilePath, read_text

MAX_NAMES = 5 * 10**6  # different cells in a column of names
_TITLE_LINES = 100
_FEW_CELLS = 5
_BLOCK = 500  # rows; few enough to stay in the cache, and out of the garbage collector's way
_SEPARATORS = ",;\t|，"
_COMMENT = "(?:#+|//|%)"
_SIGNS = str.maketrans("−–－．，％", "---.,%")
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "1,0", "是", "真", "wahr", "vrai", "verdadero"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "0,0", "否", "假", "falsch", "faux", "falso", ""}
# Too unclear to read as flags, but a column of them is not to be passed over.
_MARKS = {"x", "*", "✓", "✔", "√", "×", "✗", "on", "off", "ja", "nein", "oui", "non", "sí", "si"}
_BLANKS = {"-", "na", "n/a", "nan", "none", "null"}


class CodedColumn(NamedTuple):
    cells: list[str]  # distinct before their outer spaces were stripped
    codes: Ints  # for each row, its place in `cells`


class CsvTable:
    """The columns under the line that names all the ``required`` ones.

    ``titles`` has the file's own title for each known column that it holds. The rest are
    ``unknown``, unless they are empty or the user has said to ``ignore`` them.
    """

    def __init__(
        self,
        path: FilePath,
        required: Sequence[str],
        optional: Sequence[str],
        encoding: str | None = None,
        ignore: Collection[str] = (),
    ) -> None:
        text, reading = read_text(path, encoding)
        self.path, self._spellings = path, {x: headers.spellings(x) for x in (*required, *optional)}
        ignored = {headers.key(str(x)) for x in ([ignore] if isinstance(ignore, str) else ignore)}
        self._header_line, self._separator, header = self._find_header(text, required, ignored)
        width = max(i for i, title in enumerate(header) if title.strip()) + 1
        self._header = [x.strip() or f"column {i}" for i, x in enumerate(header[:width], 1)]
        self._places = self._find_columns(header[:width], ignored)
        self.titles = {name: self._header[place] for name, place in self._places.items()}

        self._joint = "\ud800" if "\0" in text else "\0"  # what no cell holds
        self._blocks: list[list[str]] = [[] for _ in self._header]
        self._lines = self._split(text)
        self._coded: dict[int, CodedColumn] = {}

        rest = [i for i in range(width) if i not in self._places.values() and self._is_used(i)]
        self.unknown = {i: x for i in rest if headers.key(x := self._header[i]) not in ignored}
        self.reading = replace(reading, ignored_columns=tuple(self._header[i] for i in rest))
        absent = [name for name in optional if name not in self.titles]
        for place, title in self.unknown.items():
            if near := headers.misspelt(title, absent):
                self.refuse_column(place, "is unknown", near)

    def __len__(self) -> int:
        return len(self._lines)

    def cell(self, name: str, row: int) -> str:
        return next(itertools.islice(self._cells(self._places[name]), row, None)).strip()

    def coded(self, column: str | int) -> CodedColumn:
        """A column, by name or place, as its distinct cells. A missing one is empty throughout."""
        place = self._places.get(column) if isinstance(column, str) else column
        if place is None:
            return CodedColumn([""], np.zeros(len(self), np.intp))
        if place not in self._coded:
            code_of = defaultdict[str, int](itertools.count().__next__)
            codes = np.fromiter(map(code_of.__getitem__, self._cells(place)), np.int32, len(self))
            if len(code_of) > MAX_NAMES:
                raise ValueError(
                    f"{self.path}: the column {self._header[place]!r:.60} passes the limit of "
                    f"{MAX_NAMES:,} different cells"
                )
            self._coded[place] = CodedColumn(list(map(str.strip, code_of)), codes)
        return self._coded[place]

    def flags(self, name: str) -> Bools:
        """True or false for each row. An empty cell, or a missing column, is false."""
        self.require(self.among(name, _TRUE | _FALSE), name, "it must be true or false")
        return self.among(name, _TRUE)

    def among(self, column: str | int, words: Collection[str]) -> Bools:
        """For each row, whether its cell in lower case is one of ``words``."""
        cells, codes = self.coded(column)
        return np.array([cell.lower() in words for cell in cells])[codes]

    def numbers(self, name: str, *, empty: float = np.nan, minus_infinity: bool = False) -> Floats:
        """A finite number for each row, where an empty cell or a missing column is ``empty``."""

        def parse(block: str) -> Floats:
            cells = block.split(self._joint)
            try:
                return np.fromiter(map(float, cells), float, len(cells))
            except ValueError:
                value = {cell: _number(cell) if cell.strip() else empty for cell in set(cells)}
                return np.fromiter(map(value.__getitem__, cells), float, len(cells))

        if name not in self._places:
            return np.broadcast_to(float(empty), len(self))
        values = np.concatenate(list(map(parse, self._blocks[self._places[name]])))
        ok = np.isfinite(values) | (minus_infinity & (values == -np.inf))
        self.require(ok, name, "it must be a finite number such as -2.5, 1/3 or 75%")
        return values

    def probabilities(self, name: str, p: Floats, group: Ints, members: str) -> Floats:
        """``p`` made to sum to 1 in each group, if rounding explains why it does not.

        Where a group has three or more decimals, each entry may be off by half a unit in the last.
        That goes for its 0.11 too, which is how a spreadsheet saves 0.110.
        """
        self.require((p >= 0) & (p <= 1 + 1e-6), name, "it must be from 0 to 1")
        total = np.bincount(group, p)
        off = np.flatnonzero((abs(total - 1) > SUM_TOLERANCE)[group])
        fits = [abs(p[off].round(decimals) - p[off]) < 1e-12 for decimals in range(2, 10)]
        half_unit = np.zeros(len(total))
        np.maximum.at(half_unit, group[off], np.select(fits, [0, *0.5 / 10 ** np.arange(3, 10)]))
        slack = half_unit * np.bincount(group[off], p[off] > 0, len(total))
        if (wrong := (abs(total - 1) > slack.clip(max=0.01) + SUM_TOLERANCE)[group]).any():
            found = total[group[row := int(wrong.argmax())]]
            hint = "; write a third as 1/3 or 0.333" if abs(found - 0.99) < 1e-9 else ""
            self.fail(row, f"{name} sums to {found:.9g} over {members}, not to 1{hint}")
        return p / total[group]

    def holds_only_flags(self, column: str | int) -> bool:
        place = self._places[column] if isinstance(column, str) else column
        words = _TRUE | _FALSE | _MARKS | _BLANKS
        return all(
            cell.strip().lower() in words or _number(cell) in (0, 1)
            for block in self._blocks[place]
            for cell in set(block.split(self._joint))
        )

    def few_words(self, place: int) -> list[str]:
        """The single words in a column that has only a few different cells, as a status has."""
        cells: set[str] = set()
        for block in self._blocks[place]:
            cells.update(map(str.strip, block.split(self._joint)))
            if len(cells) > _FEW_CELLS:
                return []
        return [cell for cell in cells if cell.isalpha()]

    def repeats(self, place: int, flags: Bools) -> bool:
        """Whether a column says just what ``flags`` does."""
        return self.holds_only_flags(place) and bool(
            np.where(flags, self.among(place, _TRUE), self.among(place, _FALSE)).all()
        )

    def check_decimal_marks(self, names: Collection[str]) -> None:
        """Refuse a 1,250 or 1.250 unless the file's other numbers show that the mark is decimal."""

        def with_mark(mark: str) -> Iterator[tuple[str, str]]:
            for name in filter(self._places.__contains__, names):
                for block in self._blocks[self._places[name]]:
                    if mark in (text := block if block.isascii() else block.translate(_SIGNS)):
                        yield from ((name, x) for x in text.split(self._joint) if mark in x)

        grouped = {mark: re.compile(rf"\s*[-+]?[1-9]\d?\d?\{mark}\d\d\d\s*") for mark in ".,"}
        decimal = {
            mark
            for mark, pattern in grouped.items()
            if not all(pattern.fullmatch(cell) for _, cell in with_mark(mark))
        } or ({"."} if self._separator != ";" else set())
        for mark, pattern in grouped.items():
            for name, cell in with_mark(mark) if decimal != {mark} else ():
                if pattern.fullmatch(cell):
                    cells, codes = self.coded(name)
                    clear = np.array([not pattern.fullmatch(x.translate(_SIGNS)) for x in cells])
                    rule = (
                        f"the {mark!r} could mark thousands or decimals; drop it, or add a decimal"
                    )
                    self.require(clear[codes], name, rule)

    def check_comments(self, names: Collection[str]) -> None:
        """Refuse a row like ``#a,...``, unless all rows begin so or ``#a`` is one of ``names``."""
        if not any(mark in block for block in self._blocks[0] for mark in "#/%"):
            return
        (cells, codes), known = self.coded(0), set(names)
        marked = np.array([re.match(_COMMENT, cell) is not None for cell in cells])
        unclear = (marked & [cell not in known and len(cell) > 1 for cell in cells])[codes]
        if unclear.any() and not marked.all():
            advice = "put a space after the mark to skip it, or a name in 'single quotes'"
            self.fail(int(unclear.argmax()), f"the row may be commented out; {advice}")

    def require(self, ok: Bools, name: str, rule: str) -> None:
        """Refuse the file at the first row where ``ok`` is false, showing its cell of ``name``."""
        if not ok.all():
            cell = self.cell(name, row := int(ok.argmin()))
            self.fail(row, f"{name} is {f'{cell!r:.60}' if cell else 'empty'}, but {rule}")

    def fail(self, row: int, cause: str) -> NoReturn:
        """Refuse the file at one of its rows."""
        where = ", ".join(f"{name} {self.cell(name, row)!r:.60}" for name in ("state", "action"))
        raise ValueError(f"{self.path}, line {self._lines[row]} ({where}): {cause}")

    def refuse_column(self, place: int, cause: str, meanings: Sequence[str]) -> NoReturn:
        """Refuse the file for an unknown column, which might be one of ``meanings``."""
        title = f"{self._header[place]!r:.60}"
        ways = (
            f"{name} if it {headers.PURPOSES.get(name, 'is that')}"
            + f" (in place of {self.titles.get(name)!r:.60})" * (name in self.titles)
            for name in meanings
        )
        raise ValueError(
            f"{self.path}, line {self._header_line}: the column {title} {cause}. "
            f"Call it {', or '.join(ways)}. To leave it out, give ignore=[{title}] or "
            f"--ignore {title}"
        )

    def _cells(self, place: int) -> Iterator[str]:
        return itertools.chain.from_iterable(x.split(self._joint) for x in self._blocks[place])

    def _is_used(self, place: int) -> bool:
        """Neither empty, nor the untitled row numbers that a data frame writes."""
        if self._header[place] == "column 1":
            cells = self._cells(0)
            if (first := next(cells)) in ("0", "1") and len(self) > 1:
                return not all(map(str.__eq__, cells, map(str, itertools.count(int(first) + 1))))
        return any(block.replace(self._joint, "").strip() for block in self._blocks[place])

    def _find_header(
        self, text: str, required: Sequence[str], ignored: set[str]
    ) -> tuple[int, str, list[str]]:
        """The header's line, separator and cells. Full names win over a ``# s,a,...`` above."""
        lines = itertools.islice(io.StringIO(text[: 10**5], newline=""), _TITLE_LINES)
        candidates = []
        for (number, line), separator in itertools.product(enumerate(lines, 1), _SEPARATORS):
            header = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            keys = set(map(headers.key, header)) - ignored
            missing = [name for name in required if keys.isdisjoint(self._spellings[name])]
            renamed = sum(self._spellings[name][0] not in keys for name in required)
            if not renamed:
                return number, separator, header
            candidates.append((len(missing), renamed, number, missing, separator, header))
        if candidates and (best := min(candidates))[0] < len(required):
            *_, number, missing, separator, header = best
            if not missing:
                return number, separator, header
            cause = f", line {number}: the header has no column {' or '.join(missing)}"
        elif text.startswith("PK\3\4"):
            cause = " is a workbook or an archive; save it as CSV"
        else:
            cause = " has no header" if text.strip() else " is empty"
        raise ValueError(f"{self.path}{cause}. It needs the columns {', '.join(required)}")

    def _find_columns(self, header: list[str], ignored: set[str]) -> dict[str, int]:
        keys, places = list(map(headers.key, header)), {}
        for name, spellings in self._spellings.items():
            if found := next((x for x in spellings if x in keys and x not in ignored), None):
                if keys.count(found) > 1:
                    where = f"{self.path}, line {self._header_line}"
                    raise ValueError(f"{where}: the header has the column {name} twice")
                places[name] = keys.index(found)
        return places

    def _split(self, text: str) -> Ints:
        """Fill the blocks with the rows that hold something, and return those rows' lines."""
        stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
        source = itertools.islice(stream, self._header_line, None)
        reader = csv.reader(source, delimiter=self._separator, skipinitialspace=True, strict=True)
        joint, width, kept_lines, cells = self._joint, len(self._header), [], 0
        odd_start = re.compile(rf"{joint}(?:[\s{joint}]|{_COMMENT}\s)")
        while True:
            rows: list[list[str]] = []
            first = self._header_line + reader.line_num + 1
            try:
                rows.extend(itertools.islice(reader, _BLOCK))
            except csv.Error as error:
                line = _line_numbers(first, rows)[-1]
                raise ValueError(
                    f'{self.path}, line {line}: {error}; is a " out of place?'
                ) from None
            if not rows:
                break
            lines: Sequence[int] = range(first, self._header_line + reader.line_num + 1)
            if len(lines) != len(rows):
                lines = _line_numbers(first, rows)[:-1]
            even = set(map(len, rows)) == {width}
            columns = list(map(joint.join, zip(*rows, strict=True))) if even else []
            if not even or odd_start.search(joint + columns[0] + joint):
                tidy = {
                    n: x for n, row in zip(lines, rows, strict=True) if (x := self._tidy(n, row))
                }
                lines, columns = list(tidy), list(map(joint.join, zip(*tidy.values(), strict=True)))
            if (cells := cells + len(lines) * width) > MAX_BYTES:  # short rows under a wide header
                raise ValueError(f"{self.path} passes the limit of {MAX_BYTES:,} cells")
            if lines:
                kept_lines.append(np.fromiter(lines, np.int32))
                for blocks, column in zip(self._blocks, columns, strict=True):
                    blocks.append(column)
        if not kept_lines:
            raise ValueError(f"{self.path} has a header on line {self._header_line}, but no rows")
        return np.concatenate(kept_lines)

    def _tidy(self, line: int, row: list[str]) -> list[str] | None:
        """A row as wide as the header, or None if it is empty or a comment."""
        width = len(self._header)
        if not "".join(row).strip() or re.match(rf"\s*{_COMMENT}\s", row[0]):
            return None
        if len(row) == 1 and re.match(rf"\s*(?:{_COMMENT}|`)", row[0]):
            return None
        if "".join(row[width:]).strip():
            raise ValueError(
                f"{self.path}, line {line}: the row has more cells than the header's {width}; "
                f"a cell that holds {self._separator!r} needs double quotes"
            )
        return (row + [""] * width)[:width]


def _line_numbers(first: int, rows: list[list[str]]) -> list[int]:
    """Where each row begins, and where the next would. A quoted cell may span lines."""
    spans = (1 + len(re.findall(r"\r\n?|\n", " ".join(row))) for row in rows)
    return list(itertools.accumulate(spans, initial=first))


def _number(cell: str) -> float:
    """NaN for what is no number."""
    text = (cell if cell.isascii() else cell.translate(_SIGNS)).replace(",", ".").strip()
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        top, slash, bottom = text.partition("/")
        return float(top) / float(bottom) if slash else float(text)
    except (ValueError, ZeroDivisionError):
        return np.nan
