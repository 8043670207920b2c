import os
import subprocess
import sys

import pytest

from varsim.cli import run
from varsim.experiments import Lab


def varsim(*arguments, **environment):
    command = [sys.executable, "-m", "varsim", *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def test_the_same_seed_gives_the_same_bytes_whatever_the_users_settings(tmp_path):
    arguments = ["figure", "weighted-likelihood", "--format", "png,pdf,svg", "--lang", "zh"]
    rc = tmp_path / "matplotlibrc"
    rc.write_text("text.usetex: True\nsavefig.bbox: tight\naxes.facecolor: black\n")
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    varsim(*arguments, "--out", tmp_path / "a", MATPLOTLIBRC=str(rc), **ascii_locale)
    assert run([*arguments, "--out", str(tmp_path / "b")]) == 0
    assert run([*arguments, "--out", str(tmp_path / "c"), "--seed", "1"]) == 0
    a, b, c = ({p.name: p.read_bytes() for p in (tmp_path / name).iterdir()} for name in "abc")
    assert len(a) == 4 and a == b
    assert all(a[name] != c[name] for name in a)


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "方差"), ("ascii", r"\u65b9\u5dee")])
def test_redirected_output_survives_the_locale(encoding, word, tmp_path):
    arguments = ["table", "variance-sources", "--lang", "zh", "--quick", "--horizon", "2"]
    printed = varsim(*arguments, "--out", tmp_path, PYTHONIOENCODING=encoding)
    assert word in printed.decode(encoding)
    assert "方差" in (tmp_path / "tables" / "variance-sources.md").read_text("utf-8")


def test_the_lecturers_words_and_colours_are_options(tmp_path):
    words = ["--title", "My own title", "--foot", "", "--panel", "0", "--colors", "#123456,teal"]
    arguments = ["figure", "weighted-likelihood", "--format", "svg", "--out", str(tmp_path)]
    assert run([*arguments, *words]) == 0
    picture = (tmp_path / "weighted-likelihood.svg").read_text("utf-8")
    assert "My own title" in picture and "#123456" in picture and "Arrows" not in picture


def test_parameters_are_options(capsys):
    assert run(["table", "batch", "-T", "20", "-B", "1", "--quick", "--format", "csv"]) == 0
    _, row = capsys.readouterr().out.splitlines()
    assert row.startswith("20,") and f",{210 / 55}," in row


def test_a_terminal_gets_formulas_spelt_out(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run(["table", "variance-sources", "--quick", "--horizon", "2"]) == 0
    printed = capsys.readouterr().out
    assert "γ = 0.9" in printed and "$" not in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("figure horizn", "Did you mean 'horizon'?"),
        ("table bach", "Did you mean 'batch'?"),
        ("figure horizon --horizns 3", "Did you mean '--horizons'?"),
        ("figure horizon -B 0", "batches[0] is 0"),
        ("figure learning --corridor-step-size -1", "corridor_step_size is -1"),
        ("table estimands --lam 2", "lam is 2"),
        ("check -T 50", "past-rewards-vanish: horizon is 50"),
        ("check --baseline 1e12", "baseline-unbiased: baseline is"),
        ("check --cap -1", "clipping-bias: cap is -1"),
        ("check --n-step 0", "critic-bias: n_step is 0"),
        ("check --hidden -1", "cartpole-baseline: hidden is -1"),
        ("figure horizon --panel 2", "panel is 2, but horizon has panels 0 to 1"),
        ("figure gae --panel -1", "panel is -1, but gae has only panel 0"),
        (r"figure gae --title $\oops$", r"title has the formula $\oops$"),
        (r"figure gae --foot $\frac{1}$", "foot has the formula"),
        ("figure gae --colors red,bleu", "it must list colours"),
        ("figure horizon --format pgn", "unknown format 'pgn'"),
        ("figure horizon --out file/out", "cannot write to file/out"),
        ("table horizon --out file", "cannot write to file"),
        ("reproduce --out file", "cannot write to file"),
        ("reproduce --seed -1", "seed is -1"),
    ],
)
def test_bad_input_is_refused_before_the_work(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Lab, "run", lambda *_: pytest.fail("an experiment was started"))
    (tmp_path / "file").touch()
    assert run(arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
