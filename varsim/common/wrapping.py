"""Break a label into lines: between English words or Chinese characters, never in a formula."""

import re
import unicodedata

from varsim.common.typeset import to_plain

_WIDE = "\u3000-\u9fff\uff00-\uffef"
_COUNT = r"\d[\d,.]* [个次条步倍]"  # a number stays with its Chinese measure word
_PIECE = re.compile(
    rf"[（“]*(?:{_COUNT}|(?:\\\$|\$[^$]+\$|[^\s{_WIDE}])+|[{_WIDE}])[，。；：、！？）”]* *",
    re.DOTALL,
)


def wrap(text: str, ems: float, *, even: bool = True) -> str:
    """``text`` in lines at most about ``ems`` times the type size wide, and of ``even`` length."""
    return "\n".join(_paragraph(line, ems, even) for line in text.split("\n"))


def _paragraph(text: str, ems: float, even: bool) -> str:
    pieces = [(piece, width(piece)) for piece in _PIECE.findall(text)]
    lines = _fill(pieces, ems)
    while even and ems > 1 and 1 < len(lines) == len(tighter := _fill(pieces, ems - 1)):
        lines, ems = tighter, ems - 1
    return "\n".join(line.rstrip() for line in lines)


def _fill(pieces: list[tuple[str, float]], ems: float) -> list[str]:
    lines, used = [""], 0.0
    for piece, width in pieces:
        if used and used + width > ems:
            lines.append("")
            used = 0.0
        lines[-1] += piece
        used += width
    return lines


def width(piece: str) -> float:
    """About how wide one line is, as a multiple of the type size."""

    def em(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF":
            return 1.0
        return 0.28 if character in " .,:;il" else 0.62 if character.isupper() else 0.56

    return sum(map(em, to_plain(piece)))
