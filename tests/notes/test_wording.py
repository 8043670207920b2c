import ast
import math
import re
import string
from pathlib import Path

import pytest
from fontTools.ttLib import TTFont
from hypothesis import given
from hypothesis import strategies as st

import varsim
from varsim.common.typeset import interval, literal, number, to_plain
from varsim.common.wrapping import wrap
from varsim.plotting.style import FONT

SOURCES = {path: path.read_text("utf-8") for path in Path(varsim.__file__).parent.rglob("*.py")}
CHINESE = re.compile("[\u3000-\u9fff\uff00-\uffef]")


def phrases():
    """Every ``Text("...", "...")`` in the source."""
    for source in SOURCES.values():
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Call(ast.Name("Text"), [ast.Constant(en), ast.Constant(zh)]):
                    yield en, zh


def test_the_font_has_every_chinese_character_in_the_source():
    """If this fails, run scripts/maintenance/subset_font.py."""
    # The readers know columns' names in traditional characters, which are never drawn.
    drawn = [source for path, source in SOURCES.items() if path.parent.name != "problems"]
    used = set(CHINESE.findall("".join([*drawn, *(zh for _, zh in phrases())])))
    assert len(used) > 300
    assert used - set(map(chr, TTFont(FONT).getBestCmap())) == set()


def test_the_font_is_small_and_has_its_licence():
    assert FONT.stat().st_size < 10**6
    assert "SIL OPEN FONT LICENSE" in FONT.with_name("OFL.txt").read_text("utf-8")


def test_every_phrase_is_translated(untranslated):
    def fields(text):
        words = re.sub(r"\$[^$]*\$", "", text)
        return {name for _, name, _, _ in string.Formatter().parse(words) if name}

    pairs = list(phrases())
    assert len(pairs) > 300
    assert [en for en, _ in pairs if CHINESE.search(en)] == []
    assert [en for en, zh in pairs if not all(f"{{{name}" in zh for name in fields(en))] == []
    assert [en for en, zh in pairs if bool(en.strip()) > bool(zh)] == []
    assert [zh for _, zh in pairs if untranslated(re.sub("{.*?}", "", zh))] == []
    assert untranslated("方差 variance of the critic $\\sigma$") == {"variance", "the"}


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (500500.2, "500,500"),
        (-0.123456, "−0.1235"),
        (99.996, "100"),
        (-0.0, "0"),
        (2.4699e41, "2.47×10⁴¹"),
        (1e-9, "10⁻⁹"),
        (-1e-9, "−1×10⁻⁹"),
        (math.inf, "∞"),
    ],
)
def test_numbers(value, shown):
    assert to_plain(number(value)) == shown


@pytest.mark.parametrize(
    ("value", "half_width", "shown"),
    [
        (5049.3, 12.2, "5,049 ± 12"),
        (-1e-7, 3e-3, "0.0000 ± 0.0030"),
        (1e-9, 3e-10, "(1.00±0.30)×10⁻⁹"),
        (0.25, 0, "0.25 ± 0"),
        (3, math.inf, "3 ± ∞"),
    ],
)
def test_intervals(value, half_width, shown):
    assert to_plain(interval(value, half_width)) == shown


def test_formulas_are_spelt_out():
    assert to_plain(r"$b^\star=\frac{\mathbb{E}[g^2r]}{2}$, \$5") == "b* = (E[g²r])/2, $5"
    assert to_plain(r"$E[\psi_t r_u]+\log_{10}(x)$") == "E[ψ_t r_u]+ log_10(x)"


def test_a_count_stays_with_its_measure_word():
    for ems in range(3, 12):
        assert "1 次" in wrap("其中发散的 1 次训练均已计入。", ems, even=False)


@given(st.text("$\\a{^ "))
def test_a_users_text_is_never_a_formula(text):
    assert to_plain(literal(text)) == text
