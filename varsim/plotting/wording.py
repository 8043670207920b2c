"""Users' words in a figure: their own labels may hold formulas, and their data never does."""

import re
import unicodedata

from varsim.common.text import Language, Text
from varsim.common.typeset import Label, convert, literal, printable, to_plain
from varsim.common.wrapping import width, wrap
from varsim.plotting.style import settings

# Pandoc's rule, which leaves prices alone: no space just inside a sign, and no digit after.
_OWN_FORMULA = re.compile(r"(?<!\\)(\$(?=\S)[^$]*[^\s\\$]\$)(?!\d)")
_PAIRS = re.compile(r"\$[^$]*\$")
_CLAUSE_END = re.compile("[：；，]|[:;,] ")

# The parts of a variance, in the order of ``variance_split``.
SOURCE_NAMES = (
    Text("start state", "初始状态"),
    Text("actions", "动作"),
    Text("transitions", "状态转移"),
    Text("reward noise", "奖励噪声"),
)


def verbatim(text: str) -> Text:
    """A name from a user's data, such as a state's, shown exactly as it is."""
    shown = literal(printable(text))
    return Text(shown, shown)


def own_words(label: object) -> Text:
    """A label that a user wrote, with its ``$...$`` as formulas. Our own wording passes through."""
    if isinstance(label, Text):
        return label
    parts = enumerate(_OWN_FORMULA.split(str(label)))
    shown = "".join(part if i % 2 else literal(part.replace(r"\$", "$")) for i, part in parts)
    return Text(shown, shown)


def in_language(label: Label, lang: Language) -> str:
    """``label`` for matplotlib. Of all control characters, only a line break acts."""
    return "\n".join(map(printable, own_words(label)[lang].split("\n")))


def headline(text: str, ems: float) -> str:
    """``text`` in lines of at most ``ems``: parted at a clause, if two lines then hold it."""
    ends = [
        m.end() for m in _CLAUSE_END.finditer(text) if "$" not in _PAIRS.sub("", text[: m.end()])
    ]
    halves = [(text[:i].rstrip(), text[i:]) for i in ends]
    best = min(halves, key=lambda pair: max(map(width, pair)), default=(text,))
    fits = "\n" not in text and max(map(width, best)) <= ems < width(text)
    return "\n".join(best) if fits else wrap(text, ems)


def check_formulas(name: str, label: Label) -> None:
    """Raise if the argument ``name`` holds a formula that cannot be set."""

    def check(latex: str) -> str:
        from matplotlib.mathtext import MathTextParser

        reason = "put Chinese outside the dollar signs"
        if not any(unicodedata.east_asian_width(character) in "WF" for character in latex):
            try:
                with settings(10):
                    MathTextParser("path").parse(f"${latex}$")
                return to_plain(f"${latex}$")
            except Exception as error:  # the two parsers have many kinds of their own
                last_line = str(error).strip().rpartition("\n")[2]
                reason = re.sub(r"^\w+Exception: |,? +(found .*)?\(at char.*", "", last_line)
        raise ValueError(
            f"{name} has the formula ${printable(latex):.80}$, which cannot be set: "
            rf"{reason or 'it is malformed'}. For a dollar sign, write \$"
        )

    convert(in_language(label, "en"), str, check)
