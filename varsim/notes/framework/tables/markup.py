"""Wording in each kind of markup: its words escaped, and its formulas typeset."""

import functools
import html
import re
import unicodedata

from varsim.common.typeset import convert

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ",
    "±": r"$\pm$", "×": r"$\times$", "−": "$-$", "≈": r"$\approx$", "≤": r"$\leq$",
    "≥": r"$\geq$", "≠": r"$\neq$", "→": r"$\to$", "∞": r"$\infty$", "∝": r"$\propto$",
    "′": "$'$", "²": "$^2$", "³": "$^3$", "√": r"$\surd$",
}  # fmt: skip
_LATEX |= {
    letter: "$\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda") + "$"
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
# A browser may break the line after a formula, and so start the next with its comma.
_BEFORE_PUNCTUATION = re.compile("<math(?:(?!</math>).)*</math>[，。；：、）,.;:)]")


def latex(text: str) -> str:
    return convert(text, lambda words: words.translate(str.maketrans(_LATEX)), "${}$".format)


def markdown(text: str) -> str:
    def words(text: str) -> str:  # GBK has no minus sign
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", text.replace("−", "-")).replace("\n", " ")

    def formula(text: str) -> str:  # Markdown would take these for a cell's end, and emphasis
        safe = text.replace(r"\|", r"\Vert ").replace("|", r"\vert ").replace("*", r"\ast ")
        return f"${safe.strip()}$"

    return convert(text, words, formula)


def hypertext(text: str) -> str:
    typeset = convert(text, html.escape, mathml)
    return _BEFORE_PUNCTUATION.sub(r'<span style="white-space:nowrap">\g<0></span>', typeset)


@functools.cache
def mathml(formula: str, display: str = "inline") -> str:
    from latex2mathml.converter import convert as to_mathml

    tags = to_mathml(formula, display=display)
    tags = tags.replace("<mi>log</mi>", '<mo lspace="0.17em" rspace="0.17em">log</mo>')
    return tags.replace(' xmlns="http://www.w3.org/1998/Math/MathML"', "")
