import csv
import dataclasses
import html
import io
import json
import os
import re
import shutil
import subprocess

import pytest
from fontTools.ttLib import TTFont

import varsim as vs
from varsim.claims import all_claims, identity
from varsim.cli import reproduce, run
from varsim.common.text import Text
from varsim.figures import FIGURES
from varsim.notes import report
from varsim.notes.report.page import MATH_FONT
from varsim.plotting.style import FONT
from varsim.tables import TABLES

# Opens the report in frames of two widths, and writes what it finds into its own body.
INSPECTOR = """<body><script>
const found = [];
for (const lang of ["en", "zh"]) for (const width of [1280, 360]) {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.width = width;
  frame.onload = () => {
    const page = frame.contentDocument, all = query => [...page.querySelectorAll(query)];
    all("details").forEach(each => each.open = true);
    found.push({
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      images: all("img").filter(image => image.naturalWidth > 0).length,
      formulas: all("math").filter(math => math.getBoundingClientRect().width > 0).length,
      dead_links: all("a").filter(link => !page.getElementById(link.hash.slice(1))).length,
      cut_off: all(".equation .scroll").filter(box => box.scrollWidth > box.clientWidth).length,
      text: page.body.innerText,
    });
  };
  frame.src = `${lang}/index.html`;
}
onload = () => document.body.textContent = JSON.stringify(found);
</script>"""


@pytest.fixture(scope="module")
def made(lab, tmp_path_factory):
    """A folder with a quick run in each language, and the report behind the English one."""
    folder = tmp_path_factory.mktemp("report")
    english = report.assemble(lab, "en", "paper", ["png"])
    for name, content in report.all_files(english).items():
        (folder / "en" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "en" / name).write_bytes(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reproduce, "Lab", lambda seed, quick: lab)
        assert run(["reproduce", "--quick", "--lang", "zh", "--out", str(folder / "zh")]) == 0
    return folder, english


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
            [row[2:] for row in csv.reader(io.StringIO(text))] for text in read(f"{name}.csv")
        )
        assert english == chinese and len(english) > 3
        assert not any("nan" in row for row in english)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_a_browser(made):
    folder = made[0]
    (folder / "inspector.html").write_text(INSPECTOR)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", f"--user-data-dir={folder / 'profile'}"]
    command += [*(f"--{flag}" for flag in flags.split()), (folder / "inspector.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    views = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert len(views) == 4
    for view in views:
        assert (view["overflow"], view["dead_links"], view["images"]) == (0, 0, len(FIGURES))
        assert view["formulas"] > 100 and view["cut_off"] == 0
        assert re.findall(r".{0,20}(?:[$\\]|\bnan\b|Text\().{0,20}", view["text"]) == []
        assert all(claim in view["text"] for claim in all_claims())


def test_the_page_needs_nothing_else(made):
    page = (made[0] / "zh" / "index.html").read_text("utf-8")
    assert page.count("<figure ") == len(FIGURES) + len(TABLES)
    assert "<script" not in page and "@font-face" in page
    assert set(re.findall(r'(?:src="|href="|url\()(data:|#|.)', page)) == {"data:", "#"}


def test_the_commands_on_the_chinese_page_answer_in_chinese(made):
    page = (made[0] / "zh" / "index.html").read_text("utf-8")
    commands = re.findall("<code>(varsim .*?)</code>", page)
    assert len(commands) > len(all_claims())
    assert [command for command in commands if "--lang zh" not in command] == []


def test_the_pages_own_fonts_hold_its_formulas_and_its_chinese(made):
    page = (made[0] / "zh" / "index.html").read_text("utf-8")
    formulas = re.sub("<.*?>", "", "".join(re.findall("<math.*?</math>", page)))
    for text, font in ((html.unescape(formulas), MATH_FONT), (re.findall("[一-鿿]", page), FONT)):
        assert len(set(text)) > 50
        assert set(text) - set(map(chr, TTFont(font).getBestCmap())) == set()


def test_a_refuted_claim_is_shown_and_sets_the_exit_status(made, tmp_path, monkeypatch, capsys):
    first, *rest = made[1].outcomes
    wrong = dataclasses.replace(first, checks=(identity(Text("1 < 2", "1 < 2"), 1.0, 2.0),))
    changed = dataclasses.replace(made[1], outcomes=[wrong, *rest])
    monkeypatch.setattr(report, "assemble", lambda *_: changed)
    assert run(["reproduce", "--out", str(tmp_path)]) == 1
    assert re.search(f"{first.claim.id} +refuted", capsys.readouterr().out)
    page = (tmp_path / "index.html").read_text("utf-8")
    assert "1 refuted" in page and "<details open>" in page and "1 &lt; 2" in page


def test_an_interrupted_run_changes_nothing(lab, tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(reproduce, "Lab", lambda seed, quick: lab)
    monkeypatch.setattr(type(FIGURES["horizon"]), "files", interrupt)
    (tmp_path / "index.html").write_text("earlier")
    assert run(["reproduce", "--out", str(tmp_path)]) == 130
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("index.html", "earlier")]
