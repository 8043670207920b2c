import csv
import io
import re
import shutil
import subprocess

import pytest
from rich.cells import cell_len

import varsim as vs
from varsim.common.text import Text
from varsim.common.typeset import to_plain
from varsim.experiments import Estimate
from varsim.notes.framework.tables.cells import Contents
from varsim.notes.framework.tables.sheet import Sheet
from varsim.plotting.layout import compose
from varsim.plotting.options import Options
from varsim.tables import TABLES

AWKWARD = r"<b>a_b</b> | 5% & $x$ #1 {~^} \input{x}"


def sheet_of(name, lab, lang="en"):
    return TABLES[name](*map(lab.run, TABLES[name].experiments), lang=lang)


def awkward_sheet():
    rows = [[AWKWARD, Estimate(2.4699e41, 1e39)], ["=cmd()", Estimate(-1.0, 0.1, reliable=False)]]
    title = Text(r"$|\psi|$ ≈ λ", "标题")
    return Sheet("awkward", Contents(title, ["[a]", "b"], rows, title), "en")


@pytest.mark.parametrize("name", TABLES)
def test_both_languages_hold_the_same_numbers(name, lab, untranslated):
    english, chinese = (sheet_of(name, lab, lang) for lang in ("en", "zh"))
    numbers = [
        [cell for row in sheet.values() for cell in row if not isinstance(cell, str)]
        for sheet in (english, chinese)
    ]
    assert numbers[0] == numbers[1] != []
    assert untranslated(chinese.markdown()) == set()
    lines = [line for line in english.markdown().splitlines() if line.startswith("|")]
    widths = {len(re.findall(r"(?<!\\)\|", line)) - 1 for line in lines}
    assert len({cell_len(line) for line in chinese.markdown().splitlines() if line[:1] == "|"}) == 1
    assert widths == {len(english.contents.header)}
    assert "nan" not in english.csv().lower().split(",")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_every_table_compiles_and_fits_the_page(lab, tmp_path):
    sheets = [*(sheet_of(name, lab) for name in TABLES), awkward_sheet()]
    preamble = sheets[0].latex().splitlines()[0].removeprefix("% Needs ")
    body = "\\clearpage\n".join(sheet.latex() for sheet in sheets)
    source = (
        rf"\documentclass{{article}}{preamble}\begin{{document}}" + f"\n{body}\\end{{document}}"
    )
    (tmp_path / "tables.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", timeout=60)
    assert done.returncode == 0, done.stdout[-2000:]
    assert f"({len(sheets)} pages" in done.stdout
    assert not re.findall("Overfull.*|Float too large.*", done.stdout)


def test_the_horizon_table_sets_the_four_routes_side_by_side(lab):
    rows = {row["T"]: row for row in csv.DictReader(io.StringIO(sheet_of("horizon", lab).csv()))}
    for T, variance in (("10", 55), ("100", 5050), ("1000", 500500)):
        for column in ("In the notes", "Closed form", "Exact"):
            assert float(rows[T][column]) == pytest.approx(variance, rel=1e-9)
        value, low, high = (float(rows[T][f"Sampled (95%){end}"]) for end in ("", " low", " high"))
        assert low < value < high and abs(value - variance) < 1.5 * (high - low)  # 6 errors


def test_the_notes_values_are_left_out_where_they_do_not_apply():
    result = vs.experiments.batch(horizons=(10,), batches=(1,), reward_mean=1, rng=0, quick=True)
    header, row = vs.tables.batch(result).values()
    cells = dict(zip(header, row, strict=True))
    assert cells["B in the notes"] is None
    assert cells["Closed form"] == 440 / 55


def test_a_users_text_stays_text():
    sheet = awkward_sheet()
    assert "<b>" not in sheet.html() and "&lt;b&gt;a_b" in sheet.html() and "$x$" in sheet.html()
    assert r"\<b\>a\_b\</b\> \| 5% \& \$x\$" in sheet.markdown()
    assert r"\input" not in sheet.latex()
    assert [row[0] for row in csv.reader(io.StringIO(sheet.csv()))] == ["[a]", AWKWARD, "'=cmd()"]


def test_an_interval_that_cannot_be_trusted_is_marked():
    sheet = awkward_sheet()
    _, _, rows, note = sheet.marked_up(to_plain)
    assert [row[1] for row in rows] == ["(2.470±0.020)×10⁴¹", "−1.00 ± 0.20 †"]
    assert "cannot be trusted" in note
    assert [row[-1] for row in sheet.values()] == ["b reliable", True, False]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_fits_its_slide(name, lab, caplog):
    sheet = sheet_of(name, lab, "zh" if len(name) % 2 else "en")
    figure = compose(sheet.draw, 1, Options(sheet.lang, "slides")).figure
    (ax,), cells = figure.axes, len(sheet.contents.header) * (len(sheet.contents.rows) + 1)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) == cells and min(text.get_size() for text in ax.texts) > 12
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(box.x0 > 0 and box.x1 < 1920 and box.y0 > ax.bbox.y0 - 1 for box in boxes)
    assert caplog.text == ""


def test_slides_add_a_picture_to_a_tables_files(lab):
    sheet = sheet_of("batch", lab)
    assert sheet.files("slides").keys() - sheet.files().keys() == {"tables/batch.png"}
