"""Every example in the manual runs, and every link leads somewhere."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from varsim.cli import run

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[name].read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "python")])
def test_a_pages_python_runs_from_top_to_bottom(name, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(name, "python")), "utf-8")
    command = [sys.executable, "-X", "utf8", "page.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert (done.returncode, "Warning" in done.stderr) == (0, False), done.stderr


@pytest.mark.parametrize(
    "line", [line for name in PAGES for line in "".join(blocks(name, "sh")).splitlines()]
)
def test_a_command_succeeds(line, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(line, comments=True)
    assert (program, run(arguments)) == ("varsim", 0)


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    prose = re.sub(r"```.*?```|`.*?`", "", PAGES[name].read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[name].parent / path if path else PAGES[name]
        assert target.exists(), path
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_tutorials_numbers_are_what_its_code_prints():
    code, names = "\n".join(blocks("tutorial.md", "python")[:-1]), {"print": lambda *_: None}
    exec(code, names)
    quoted = re.findall(r"^print\((.*)\)  # (.*)$", code, re.M)
    assert len(quoted) >= 6
    for expression, value in quoted:
        np.testing.assert_allclose(eval(expression, names), ast.literal_eval(value), rtol=2e-4)
