import csv
import dataclasses
import html
import io
import itertools
import json
import re
import shlex
import shutil

import pytest
from fontTools.ttLib import TTFont
from playwright.sync_api import sync_playwright

import varsim as vs
from varsim.claims import all_claims, identity
from varsim.cli import reproduce, run
from varsim.common.text import Text
from varsim.experiments import Lab
from varsim.notes.framework.exhibits import FIGURES, TABLES
from varsim.notes.framework.sections import BEYOND_THE_NOTES
from varsim.notes.framework.webpage import MATH_FONT
from varsim.notes.report.page import index_html
from varsim.plotting.style import FONT

A4_TEXT_WIDTH = 680  # 180 mm in CSS pixels


@pytest.fixture(scope="module")
def made(lab, tmp_path_factory):
    """A folder with a quick run in each language, and the report behind the English one."""
    folder, assemble, reports = tmp_path_factory.mktemp("report"), reproduce.assemble, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reproduce, "Lab", lambda seed, quick: lab)
        patch.setattr(reproduce, "assemble", lambda *a: reports.append(assemble(*a)) or reports[-1])
        for lang in ("en", "zh"):
            assert run(["reproduce", "--quick", "--lang", lang, "--out", str(folder / lang)]) == 0
    return folder, reports[0]


@pytest.fixture(scope="module", params=["en", "zh"])
def opened(made, request):
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto((made[0] / request.param / "index.html").as_uri())
        yield page
        browser.close()


def view(page, width, media="screen", *, unfold=True, text_size=""):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("size => document.documentElement.style.fontSize = size", text_size)
    page.eval_on_selector_all("details", "(all, on) => all.forEach(d => d.open = on)", unfold)
    page.evaluate("document.fonts.ready")


def matching(page, selector, condition):
    """The text of each element for which ``condition``, on ``e`` and its ``box``, holds."""
    script = f"""all => all.filter(e => {{
        const box = e.getBoundingClientRect(); return {condition} }})
        .map(e => (e.alt || e.textContent).slice(0, 60))"""
    return page.eval_on_selector_all(selector, script)


def numbers(data):
    if isinstance(data, dict | list):
        return [
            x for each in (data.values() if isinstance(data, dict) else data) for x in numbers(each)
        ]
    return [data] if isinstance(data, int | float) else []


def test_every_file_is_written(made):
    folder = made[0] / "zh"
    expected = {"index.html", "results.json"}
    expected |= {f"{name}.{suffix}" for name in FIGURES for suffix in ("png", "csv")}
    expected |= {f"tables/{name}.{suffix}" for name in TABLES for suffix in ("md", "tex", "csv")}
    assert {p.relative_to(folder).as_posix() for p in folder.rglob("*.*")} == expected
    assert len(FIGURES) >= 10 and len(TABLES) >= 8


def test_results_json_says_how_to_repeat_the_run(made):
    data = json.loads((made[0] / "en" / "results.json").read_text("ascii"))
    assert (data["format_version"], data["seed"], data["quick"]) == (1, 0, True)
    assert {"varsim", "numpy", "numba"} <= data["versions"].keys()
    assert [claim["id"] for claim in data["claims"]] == list(all_claims())
    assert 0 < data["false_alarm_rate"] <= 1e-4
    for item in (*data["figures"].values(), *data["tables"].values()):
        assert set(item["experiments"]) <= data["experiments"].keys()

    entry = data["experiments"]["weighted_likelihood"]
    again = vs.experiments.weighted_likelihood(**entry["parameters"], rng=entry["seed"])
    assert again.to_dict() == entry["result"]


def test_chinese_has_the_same_numbers(made):
    def read(name):
        return [(made[0] / lang / name).read_text("utf-8-sig") for lang in ("en", "zh")]

    english, chinese = (numbers(json.loads(text)) for text in read("results.json"))
    assert english == chinese and len(english) > 1000
    for name in FIGURES:
        english, chinese = (
            [row[3:] for row in csv.reader(io.StringIO(text))] for text in read(f"{name}.csv")
        )
        assert english == chinese and len(english) > 3
        assert not any("nan" in row for row in english)


@pytest.mark.parametrize(("width", "text_size"), [(1280, ""), (390, ""), (390, "150%")])
def test_the_page_fits_the_screen(opened, width, text_size):
    view(opened, width, text_size=text_size)
    assert opened.evaluate("document.documentElement.scrollWidth") == width
    assert len(matching(opened, "math", "box.width > 0")) > 100
    assert re.findall(r".{0,20}(?:[$\\]|\bnan\b|Text\().{0,20}", opened.inner_text("body")) == []
    if not text_size:
        assert matching(opened, ".equation math", "e.scrollWidth > e.clientWidth + 1") == []


def test_a_phone_gets_narrow_figures_row_labels_that_stay_and_a_way_back(opened):
    view(opened, 390)
    opened.wait_for_function("[...document.images].every(e => e.complete && e.currentSrc != e.src)")
    assert len(matching(opened, "img", "e.naturalWidth > 0 && box.right <= 390")) == len(FIGURES)
    opened.eval_on_selector_all(".scroll", "all => all.forEach(e => e.scrollLeft = 9999)")
    assert matching(opened, ".scroll tbody th", "box.left < 0 || box.right > 260") == []
    assert matching(opened, "figure caption", "box.left < 0 || box.right > 390") == []
    opened.locator("article").last.scroll_into_view_if_needed()
    opened.click(".to-contents")
    assert matching(opened, "#contents", "Math.abs(box.top) < 60")


def test_the_page_prints_whole(opened):
    view(opened, A4_TEXT_WIDTH, "print", unfold=False)
    everything = "table, th, td, img, math, code"
    assert matching(opened, everything, f"box.right > {A4_TEXT_WIDTH + 1}") == []
    assert matching(opened, "table, img", "!e.checkVisibility()") == []
    assert matching(opened, "math", "e.scrollWidth > e.clientWidth + 3") == []


def test_a_screen_reader_gets_names_headers_and_numbers(opened):
    view(opened, 1280)
    assert (
        matching(opened, "table", "!e.caption?.checkVisibility() || !e.caption.textContent") == []
    )
    assert matching(opened, "tbody tr", "!e.querySelector('th[scope=row]')") == []
    assert matching(opened, "h1, h2, h3, h4, a", "e.querySelector('math')") == []  # names skip it
    assert matching(opened, "img", "e.alt.split(/[0-9.]+/).length < 4") == []
    levels = opened.eval_on_selector_all("h1, h2, h3, h4, h5", "all => all.map(e => +e.tagName[1])")
    assert max(b - a for a, b in itertools.pairwise(levels)) == 1


def test_the_page_leads_with_the_corrections_and_sets_apart_what_is_not_the_notes(made):
    page = (made[0] / "en" / "index.html").read_text("utf-8")
    count = sum(len(each.corrections) for each in made[1].claims)
    top, listed = re.search(r"<header>(.*)</header>(.*?)</section>", page, re.S).groups()
    assert f"{count} corrections" in top and listed.count("The notes say") == count >= 9
    assert page.index('id="figure-problem"') < page.index("<article")
    beyond = page.find('<section id="beyond">') % len(page)
    for id, claim in all_claims().items():
        assert (page.index(f'id="{id}"') > beyond) == (claim.section in BEYOND_THE_NOTES)
    assert (
        f"{sum(c.section not in BEYOND_THE_NOTES for c in all_claims().values())} confirmed" in top
    )


def test_the_page_needs_nothing_else_and_its_links_lead_somewhere(made):
    page = (made[0] / "zh" / "index.html").read_text("utf-8")
    assert page.count("<figure ") == len(FIGURES) + len(TABLES)
    assert "<script" not in page and "@font-face" in page
    assert set(re.findall(r'(?:src="|srcset="|url\()(data:|.)', page)) == {"data:"}
    links = set(re.findall('<a [^>]*href="(.*?)"', page))
    anchors = {link for link in links if link[0] == "#"}
    assert anchors <= {f"#{id}" for id in re.findall(' id="(.*?)"', page)}
    written = {path.relative_to(made[0] / "zh").as_posix() for path in made[0].glob("zh/**/*.*")}
    assert links - anchors == written - {"index.html"}


def test_a_captions_command_remakes_its_figure_in_a_folder_of_its_own(made, tmp_path, monkeypatch):
    page = (made[0] / "zh" / "index.html").read_text("utf-8")
    commands = re.findall("<code>(varsim .*?)</code>", page)
    assert len(commands) > len(all_claims())
    assert [command for command in commands if "--lang zh --quick" not in command] == []
    monkeypatch.chdir(tmp_path)
    assert run(shlex.split(next(c for c in commands if "figure gae" in c))[1:]) == 0
    remade = (tmp_path / "figures-zh-quick" / "gae.png").read_bytes()
    assert remade == (made[0] / "zh" / "gae.png").read_bytes()

    other = dataclasses.replace(made[1], lab=Lab(seed=7), style="slides")
    assert b"figure gae --seed 7 --style slides --out figures-slides-seed7<" in index_html(other)


def test_the_pages_own_fonts_hold_its_formulas_and_its_chinese(made):
    page = (made[0] / "zh" / "index.html").read_text("utf-8")
    formulas = re.sub("<.*?>", "", "".join(re.findall("<math.*?</math>", page)))
    for text, font in ((html.unescape(formulas), MATH_FONT), (re.findall("[一-鿿]", page), FONT)):
        assert len(set(text)) > 50
        assert set(text) - set(map(chr, TTFont(font).getBestCmap())) == set()


def test_a_refuted_claim_is_shown_and_sets_the_exit_status(made, tmp_path, monkeypatch, capsys):
    first, *rest = made[1].claims
    wrong = dataclasses.replace(first, checks=(identity(Text("1 < 2", "1 < 2"), 1.0, 2.0),))
    changed = dataclasses.replace(made[1], claims=[wrong, *rest])
    monkeypatch.setattr(reproduce, "assemble", lambda *_: changed)
    assert run(["reproduce", "--out", str(tmp_path)]) == 1
    assert re.search(f"{first.claim.id} +refuted", capsys.readouterr().out)
    page = (tmp_path / "index.html").read_text("utf-8")
    assert "1 refuted" in page and "<details open>" in page and "1 &lt; 2" in page


def test_an_interrupted_run_changes_nothing(lab, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(reproduce, "Lab", lambda seed, quick: lab)
    monkeypatch.setattr(type(FIGURES["horizon"]), "render", interrupt)
    (tmp_path / "index.html").write_text("earlier")
    assert run(["reproduce", "--out", str(tmp_path)]) == 130
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("index.html", "earlier")]
