r"""Wording with formulas in it: ``$...$`` holds LaTeX, and ``\$`` is a dollar sign."""

import functools
import html
import math
import re
import unicodedata
from collections.abc import Callable
from xml.etree.ElementTree import Element

from varsim.common.text import Language, Text

Label = Text | str  # our own wording, or a user's text, which is never read as a formula

_FORMULA = re.compile(r"(?<!\\)\$(.+?)(?<!\\)\$", re.DOTALL)
_RAISED = dict(zip("0123456789+−-Tt⊤*⋆∗′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻ᵀᵗᵀ***′", strict=True))
_ACCENTS = {"^": "\u0302", "¯": "\u0304", "―": "\u0304", "~": "\u0303"}
_UNSAFE = ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp")  # Unicode's controls, and what XML forbids
_RELATIONS = "=≈≠<>≤≥∝∼→"


def literal(text: str) -> str:
    """A user's text as wording that holds no formula."""
    return text.replace("$", r"\$")


def wording(label: Label, language: Language) -> str:
    """``label`` in one language."""
    return label[language] if isinstance(label, Text) else literal(label)


def formula(latex: str) -> Text:
    """A formula on its own, which reads the same in both languages."""
    return Text(f"${latex}$", f"${latex}$")


def convert(text: str, words: Callable[[str], str], latex: Callable[[str], str]) -> str:
    """Pass the words of ``text`` through one function, and its formulas through another."""
    parts = enumerate(_FORMULA.split(text))
    return "".join(latex(part) if i % 2 else words(part.replace(r"\$", "$")) for i, part in parts)


def printable(text: str) -> str:
    """A user's text with its control characters spelt out, so that none of them acts."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in _UNSAFE else c for c in text)


def plain_number(x: float | None, digits: int = 4) -> str:
    """``x`` in ASCII, to so many significant digits; below 1e7, its whole part is never rounded.

    None, for what is undefined, is a dash.
    """
    if x is None:
        return "-"
    rounded = float(f"{x:.{digits}g}") + 0.0
    if abs(x) < 1e7 and abs(rounded) >= 10 ** (digits - 1):
        return f"{x:,.0f}"
    return f"{rounded:,.{digits}g}" if abs(x) < 1e7 else f"{x:.{min(digits, 7)}g}"


def number(x: float, digits: int = 4) -> str:
    """``plain_number`` as wording, with a true minus sign and powers of ten."""
    if x == 0 or 1e-4 <= abs(x) < 1e7 or not math.isfinite(x):
        return plain_number(x, digits).replace("inf", "∞").replace("-", "−")
    mantissa, power = f"{x:.{digits - 1}e}".split("e")
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):.{digits}g}\times"
    return f"${factor}10^{{{int(power)}}}$"


def interval(value: float, half_width: float) -> str:
    """``value ± half_width``, to the two leading digits of the half-width."""
    if not math.isfinite(value + half_width) or half_width <= 1e-9 * abs(value):
        spread = "0" if half_width <= 1e-9 * abs(value) else number(half_width, 2)
        return f"{number(value, 6)} ± {spread}"
    size = max(abs(value), half_width)
    power = 0 if 1e-4 <= size < 1e7 else math.floor(math.log10(size))
    value, half_width = value / 10.0**power, half_width / 10.0**power
    places = max(0, 1 - math.floor(math.log10(half_width)))
    pair = f"{value:z,.{places}f} ± {half_width:,.{places}f}"
    if power == 0:
        return pair.replace("-", "−")
    return "$(" + pair.replace("±", r"\pm") + rf")\times10^{{{power}}}$"


def to_plain(text: str) -> str:
    """``text`` with its formulas spelt in Unicode, for a terminal or a CSV file."""
    return convert(text, str, _spell_formula)


@functools.cache
def _spell_formula(latex: str) -> str:
    from latex2mathml.converter import convert_to_element

    return re.sub(" +", " ", _spell(convert_to_element(latex))).strip()


def _spell(node: Element) -> str:
    parts = [_spell(child) for child in node]
    match node.tag, parts:
        case "msub" | "munder", [base, below]:
            return f"{base.rstrip()}_{_grouped(below)}"
        case "mover", [base, above] if above in _ACCENTS:
            return base + _ACCENTS[above]
        case "msup" | "mover", [base, above]:
            return base + _raised(above)
        case "msubsup" | "munderover", [base, below, above]:
            return f"{base}_{_grouped(below)}{_raised(above)}"
        case "mfrac", [top, bottom]:
            return f"{_grouped(top)}/{_grouped(bottom)}"
        case "msqrt", _:
            return "√" + _grouped("".join(parts))
        case "mspace", _:
            return " "
        case _, []:
            symbol = html.unescape(node.text or "")
            if len(symbol) == 1 and symbol in _RELATIONS:
                return f" {symbol} "
            if symbol in ("log", "exp", "max", "min"):
                return f" {symbol} "
            return unicodedata.normalize("NFKC", symbol) if symbol.isalpha() else symbol
    for i, child in enumerate(node[:-1]):  # or ψ_t r_u would read as ψ_tr_u
        if child.tag in ("msub", "munder") and parts[i + 1][:1].isalnum():
            parts[i] += " "
    return "".join(parts)


def _grouped(text: str) -> str:
    text = text.replace(" ", "")
    return text if text.isalnum() or len(text) == 1 else f"({text})"


def _raised(text: str) -> str:
    if all(character in _RAISED for character in text):
        return "".join(_RAISED[character] for character in text)
    return "^" + _grouped(text)
