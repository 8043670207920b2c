"""What every figure offers, on a small one that samples nothing."""

import inspect
import io
import pydoc
import threading
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

import varsim as vs
from varsim.common.text import Text
from varsim.common.typeset import to_plain
from varsim.plotting.definition import figure
from varsim.plotting.style import LOOKS
from varsim.plotting.wording import check_formulas, headline, own_words
from varsim.statistics.estimate import Estimate

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error")  # matplotlib warns of a missing glyph


def name() -> str:
    return "a label"


@figure(name, section="1", title=Text("A pair", "一对"))
def pair(label, left, right):
    left.axes("$x$", "y", title="Left title", foot="Left foot.")
    left.line([1, 2], [3, 4], label)
    right.axes("$u^2$", "v", title="Right title", foot="Right foot.")
    right.points([1, 2], Estimate([5.0, 6.0], 0.1, reliable=[True, False]), "b", series=1)
    return Text("Both", "两者"), Text("Whole foot.", "脚注。")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def words(ax):
    return ax.figure.get_suptitle(), ax.figure.get_supxlabel()


def colours(ax):
    return [to_hex(each.lines[0].get_color()) for each in ax.figure.axes]


def test_the_title_and_foot_are_the_lecturers():
    assert words(pair("a", title=r"方差 $\sigma^2$", foot="")) == (r"方差 $\sigma^2$", "")
    assert words(pair("a", title="", foot="mine")) == ("", "mine")
    ax = pair("a", ax=Figure().add_subplot(), title="mine", foot="my foot")
    assert ax.get_title("left") == "mine" and "my foot" in [text.get_text() for text in ax.texts]


def test_a_panel_alone_has_its_own_title_and_foot():
    ax = pair("a", panel=0)
    assert ax.figure.axes == [ax] and words(ax) == ("Left title", "Left foot.")
    assert pair("a", panel=1).get_xlabel() == "$u^2$"
    assert pair("a", panel=1, ax=Figure().add_subplot()).get_title("left") == "Right title"
    with pytest.raises(ValueError, match="panel is 2, but pair has panels 0 to 1"):
        pair("a", panel=2)


def test_an_interval_that_cannot_be_trusted_is_marked():
    ax = pair("a", panel=1)
    (crosses,) = (line for line in ax.lines if line.get_marker() == "x")
    assert crosses.get_xydata().tolist() == [[2, 6]]
    assert "cannot be trusted" in words(ax)[1]


def test_slides_are_also_written_a_panel_to_a_slide():
    made = pair.render("a", formats=["png"], style="slides", narrow=True)
    assert list(made.files) == ["pair.png", "pair-0.png", "pair-1.png", "pair.csv"]
    assert Image.open(io.BytesIO(made.files["pair-1.png"])).size == (1920, 1080)
    across, down = Image.open(io.BytesIO(made.narrow)).size
    assert down > 1.5 * across
    assert made.description == "Both | x, y: a (1, 3) → (2, 4) | u², v: b (1, 5) → (2, 6)"
    assert list(pair.render("a", formats=["png"]).files) == ["pair.png", "pair.csv"]


def test_colours_come_from_the_lecturers_cycle():
    ours, theirs = [look.colour.lower() for look in LOOKS[:2]], ["#ff0000", "#008080"]
    assert colours(pair("a")) == ours == colours(pair("a", ax=Figure().subplots(1, 2))[0])
    assert colours(pair("a", colors=["red", "teal"])) == theirs
    with matplotlib.rc_context({"axes.prop_cycle": pyplot.cycler(color=theirs)}):
        assert colours(pair("a")) == theirs
        with vs.figures.theme():
            assert colours(pair("a")) == theirs
    axes = Figure().subplots(1, 2)
    axes[0].set_prop_cycle(color=theirs)
    assert colours(pair("a", ax=axes)[0]) == theirs


def test_series_differ_without_colour_and_their_labels_stand_out_from_white():
    assert len({look.dashes for look in LOOKS}) == len({look.marker for look in LOOKS}) == 6
    for look in LOOKS:
        rgb = np.array(matplotlib.colors.to_rgb(look.colour))
        luminance = ((rgb + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
        assert 1.05 / (luminance + 0.05) > 4.5


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        (r"$\lambda=0.9$ for $5", "λ = 0.9 for $5"),
        ("costs $5 or $10", "costs $5 or $10"),
        ("$5-$10", "$5-$10"),
        (r"\$x\$", "$x$"),
        (r"$\oops", r"$\oops"),
    ],
)
def test_a_label_may_hold_formulas_and_prices(label, shown):
    check_formulas("label", label)
    assert to_plain(own_words(label).en) == shown


@pytest.mark.parametrize("label", [r"$\oops$", "$x^$", "${x$", r"$\mathrm{方差}$", "$a\0b$"])
def test_a_formula_that_cannot_be_set_is_named(label):
    with pytest.raises(ValueError, match=r"title has the formula .*, which cannot be set: \w"):
        pair("a", title=label)


def test_control_characters_are_spelt_out():
    files = pair.render("a\x1b[2J\0--b", formats=["svg"], title="x\ty\ufffe\ud800").files
    ElementTree.fromstring(files["pair.svg"])
    assert rb"a\x1b[2J\x00--b" in files["pair.csv"]


def test_figures_on_threads_are_the_same_and_leave_the_settings_alone():
    def draw(i):
        return pair.render(f"$x^{i % 2}$", formats=["png"], panel=0).files

    before = dict(matplotlib.rcParams)
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(draw, range(4)))
    assert made[:2] == made[2:] and made[0] == draw(0) != made[1]
    assert dict(matplotlib.rcParams) == before


def test_the_theme_sets_chinese_and_leaves_no_trace(tmp_path, caplog):
    pyplot.get_backend()
    before = dict(matplotlib.rcParams)
    with vs.figures.theme(lang="zh", style="slides"):
        own, ax = pyplot.subplots()
        ax.set(title="方差与基线", xlabel="时域 $T$")
        other = threading.Thread(target=pair.render, args="a", kwargs={"formats": []})
        other.start()
        other.join(30)
        assert not other.is_alive()
    own.savefig(tmp_path / "own.png")
    assert pyplot.imread(tmp_path / "own.png").shape[:2] == (1080, 1920) and caplog.text == ""

    first, second = vs.figures.theme(), vs.figures.theme(style="slides")  # as on two threads
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert matplotlib.rcParams["font.size"] == 22
    second.__exit__(None, None, None)
    assert dict(matplotlib.rcParams) == before


def test_help_shows_a_function():
    keywords = ["ax", "lang", "style", "title", "foot", "panel", "colors"]
    assert list(inspect.signature(pair).parameters) == ["label", *keywords]
    assert "pair(label, /, *, ax" in pydoc.plain(pydoc.render_doc(pair))
    assert all(f"{keyword} :" in pair.__doc__ or keyword == "title" for keyword in keywords)


def test_a_title_is_parted_at_a_clause_and_never_in_a_formula():
    assert (
        headline("符号估反的比例：无基线较高，有基线较低", 14)
        == "符号估反的比例：\n无基线较高，有基线较低"
    )
    assert "$f(a, b, c)$" in headline("here is $f(a, b, c)$ for you", 8)


def test_a_users_own_drawing_on_another_thread_waits_its_turn():
    """It shares matplotlib's one parser of formulas with ours."""
    other = threading.Thread(target=Figure().draw_without_rendering)

    @figure(name, section="1", title=Text("a", "a"))
    def slow(label, panel):
        other.start()
        other.join(0.3)
        assert other.is_alive()
        return Text("a", "a"), Text("b", "b")

    slow.render("a", formats=[])
    other.join(30)
    assert not other.is_alive()
