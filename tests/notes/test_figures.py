import csv
import io
import itertools
import re

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text as Drawn
from PIL import Image

import varsim as vs
from varsim.common.wrapping import width, wrap
from varsim.figures import FIGURES

pytestmark = pytest.mark.filterwarnings("error")  # matplotlib warns of a missing glyph


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def boxes(sheet):
    """Each piece of text that is in view, with its extent."""
    renderer = sheet.canvas.get_renderer()
    sheet.draw_without_rendering()
    texts = list(sheet.texts)
    for ax in sheet.axes:
        texts += [t for t in ax.get_children() if isinstance(t, Drawn)]
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            texts += [axis.label, *(label for at, label in ticks if low <= at <= high)]
    shown = [t for t in texts if t.get_visible() and t.get_text()]
    return [(t, Drawn.get_window_extent(t, renderer).padded(-0.03 * t.get_size())) for t in shown]


def faults(sheet):
    found = boxes(sheet)
    for text, box in found:
        if not (sheet.bbox.contains(*box.p0) and sheet.bbox.contains(*box.p1)):
            yield f"{text.get_text()!r} is cut off"
        for line in text.axes.lines if text.axes and text in text.axes.texts else ():
            points = line.get_transform().transform(line.get_xydata())
            if line.get_linestyle() != "None":
                points = np.linspace(points[:-1], points[1:], 200).reshape(-1, 2)
            if box.count_contains(points):
                yield f"{text.get_text()!r} lies on a mark"
    for (one, here), (other, there) in itertools.combinations(found, 2):
        if here.overlaps(there):
            yield f"{one.get_text()!r} overlaps {other.get_text()!r}"


@pytest.mark.parametrize(("lang", "style"), [("en", "slides"), ("zh", "paper"), ("en", "paper")])
@pytest.mark.parametrize("name", FIGURES)
def test_every_word_can_be_read(name, lang, style, lab, untranslated, caplog):
    figure = FIGURES[name]
    sheet = figure(*map(lab.run, figure.experiments), lang=lang, style=style).figure
    assert list(faults(sheet)) == []
    assert caplog.text == ""  # where a label holds a formula, a missing glyph is logged
    if lang == "zh":
        words = " ".join(text.get_text() for text in sheet.findobj(Drawn))
        assert untranslated(words) == set()


def test_the_check_of_legibility_sees_faults():
    sheet, ax = pyplot.subplots()
    ax.plot([0, 1], [0.5, 0.5])
    ax.text(0.5, 0.5, "one", va="center")
    ax.text(0.5, 0.5, "two", va="center")
    sheet.text(0.99, 0.1, "three")
    expected = {"'one' lies on a mark", "'one' overlaps 'two'", "'three' is cut off"}
    assert expected <= set(faults(sheet))


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_draws_on_the_users_axes_and_leaves_their_settings(name, lab, caplog):
    figure = FIGURES[name]
    with matplotlib.rc_context({"font.family": "serif"}):
        before = dict(matplotlib.rcParams)
        sheet, ax = pyplot.subplots()
        assert figure(*map(lab.run, figure.experiments), ax=ax, lang="zh") is ax
        assert dict(matplotlib.rcParams) == before
        assert list(faults(sheet)) == []
    assert sheet.axes == [ax] and pyplot.get_fignums() == [sheet.number]
    assert ax.get_title("left") and (ax.lines or ax.patches)
    assert caplog.text == ""


def test_several_axes_take_a_panel_each(lab):
    results = [lab.run(experiment) for experiment in vs.figures.horizon.experiments]
    axes = Figure().subplots(1, 3)
    vs.figures.horizon(*results, ax=axes[:2])
    assert [ax.get_xlabel() for ax in axes] == ["Horizon $T$", "Batch size $B$", ""]
    with pytest.raises(ValueError, match="number of axes in ax is 3"):
        vs.figures.horizon(*results, ax=axes)


def test_the_csv_holds_what_is_drawn(lab):
    growth, batch = map(lab.run, vs.figures.horizon.experiments)
    files = vs.figures.horizon.render(growth, batch, formats=["png"], style="slides").files
    assert Image.open(io.BytesIO(files["horizon.png"])).size == (1920, 1080)
    rows = list(csv.DictReader(io.StringIO(files["horizon.csv"].decode("utf-8-sig"))))
    line, point = (
        row for row in rows if row["series"].startswith("reward-to-go") and float(row["x"]) == 100
    )
    sampled = growth.reward_to_go.variance[growth.horizons.index(100)]
    assert float(line["y"]) == 5050
    assert [float(point[key]) for key in ("y", "low", "high")] == [
        sampled.value,
        *sampled.interval(),
    ]


def test_a_users_labels_stay_text():
    labels = [r"costs $5 or $\oops", "=1+1", "我的估计量"]
    estimators = dict.fromkeys(labels, vs.RewardToGo())
    ladder = vs.experiments.variance_ladder(estimators=estimators, horizon=3, rng=0, quick=True)
    files = vs.figures.variance_ladder.render(ladder, formats=["png"]).files
    rows = csv.DictReader(io.StringIO(files["variance-ladder.csv"].decode("utf-8-sig")))
    assert [row["series"] for row in rows][::2] == [labels[0], "'=1+1", labels[2]]


@pytest.mark.parametrize(
    "text",
    ["one $a + b = c$ and (two $x$), three four five six", "方差随时域增长，即 $T + 1$（三次）。"],
)
def test_wrapping_loses_nothing_and_keeps_formulas_whole(text):
    lines = wrap(text, 7).split("\n")
    assert len(lines) > 1 and max(map(width, lines)) <= 7
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert not any(line.count("$") % 2 or re.match("[，。）]", line) for line in lines)


def test_mistakes_are_named(lab, tmp_path):
    update = lab.run(vs.experiments.weighted_likelihood)
    with pytest.raises(TypeError, match=r"vs.experiments.variance_ladder\(\), but got Weighted"):
        vs.figures.variance_ladder(update)
    with pytest.raises(ValueError, match="unknown lang 'cn'"):
        vs.figures.weighted_likelihood(update, lang="cn")
    with pytest.raises(ValueError, match="unknown file type 'doc'"):
        vs.figures.save(Figure().add_subplot(), tmp_path / "a.doc")
