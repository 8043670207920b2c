"""Wording in each kind of markup: its words escaped, and its formulas typeset."""

import functools
import html
import re

from varsim.common.typeset import convert

# After a row's end LaTeX takes [ and * for options, and its default font has no bar.
_LATEX = str.maketrans({"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar{}", "\n": " "})
# A browser may break the line after a formula, and so start the next with its comma.
_BEFORE_PUNCTUATION = re.compile("<math(?:(?!</math>).)*</math>[，。；：、）,.;:)]")


def latex(text: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    def words(text: str) -> str:
        return unicode_to_latex(text, unknown_char_warning=False).translate(_LATEX)

    return convert(text, words, "${}$".format)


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
