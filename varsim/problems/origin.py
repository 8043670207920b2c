"""What a reader chose on the user's behalf, so that a result can say so."""

import codecs
import unicodedata
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

MAX_BYTES = 2 * 10**8
FilePath = str | PathLike[str]

_ENCODINGS = {
    "ascii": "UTF-8",
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "gb18030": "GBK (GB18030)",
    "cp1252": "Windows-1252",
}


@dataclass(frozen=True)
class FileReading:
    """How a file was read."""

    path: str
    encoding: str
    ignored_columns: tuple[str, ...] = ()
    _stray_accents: bool = False  # as when a few GBK characters happen to be valid UTF-8

    def notes(self) -> list[str]:
        """A sentence for each thing that the user may not expect."""
        notes = []
        if self.encoding != "UTF-8" or self._stray_accents:
            notes.append(
                f"{self.path} was read as {self.encoding}. If its names look wrong, "
                "give encoding= or --encoding."
            )
        if self.ignored_columns:
            titles = ", ".join(f"{title!r:.60}" for title in self.ignored_columns[:20])
            more = ", ..." * (len(self.ignored_columns) > 20)
            notes.append(f"Columns ignored in {self.path}: {titles}{more}.")
        return notes


@dataclass(frozen=True)
class Origin:
    """Why a problem's episodes start where they do, and the file that it came from."""

    start_reason: str = "as the problem says"
    file: FileReading | None = None


GIVEN = "as you asked"


def read_text(path: FilePath, encoding: str | None = None) -> tuple[str, FileReading]:
    """A file's text, without a byte-order mark."""
    from charset_normalizer import from_bytes

    with Path(path).open("rb") as file:
        data = b"" if Path(path).stat().st_size > MAX_BYTES else file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES or file.read(1):
            raise ValueError(f"{path} passes the limit of {MAX_BYTES // 10**6} MB")
    if encoding is not None:
        try:
            text = data.decode(encoding)
        except (UnicodeError, LookupError) as error:
            raise ValueError(f"{path} cannot be read with {encoding=}: {error}") from None
        name = "UTF-8" if codecs.lookup(encoding).name.startswith("utf-8") else encoding
    elif (
        match := from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=10).best()
    ) is not None:
        text, name = str(match), _ENCODINGS.get(match.encoding, match.encoding)
    else:
        raise ValueError(f"{path} is not text in a known encoding; save it as CSV UTF-8")
    stray = any(map(unicodedata.combining, unicodedata.normalize("NFC", text[: 10**4])))
    return text.removeprefix("\ufeff"), FileReading(str(path), name, (), stray)
