import math

import pytest

from varsim.common.grids import html_table, text_table
from varsim.common.typeset import plain_number, printable


def test_chinese_names_line_up():
    assert text_table(["名称", "x"], [["abcde", "10"]]) == "名称    x\nabcde  10"


def test_cells_stay_text_and_rows_have_headers():
    table = html_table(["<b>", "x"], [["a\x1b", "&"]], "<i>")
    assert "<b>" not in table and "<i>" not in table and "\x1b" not in table
    assert '<th scope="row">a\\x1b</th><td>&amp;</td>' in table


def test_only_controls_are_spelt_out():
    assert printable("a\n\u202e\ud800 状态\u3000é") == "a\\n\\u202e\\ud800 状态\u3000é"


@pytest.mark.parametrize(
    ("x", "shown"),
    [
        (None, "-"),
        (-0.0, "0"),
        (999.96, "1,000"),
        (123456.7, "123,457"),
        (1.23456e9, "1.235e+09"),
        (-1.5e-7, "-1.5e-07"),
        (math.inf, "inf"),
    ],
)
def test_plain_numbers(x, shown):
    assert plain_number(x) == shown
