import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from varsim.cli import run

SPECIMENS = Path(__file__).with_name("specimens.py")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    ("name", "options", "status", "first_word"),
    [
        ("rloo", "", 1, "UNBIASED"),
        ("rloo", "--ignore padding --ignore 'group of one'", 0, "UNBIASED"),
        ("rloo", "--ignore padding", 1, "UNBIASED"),
        ("rloo", "--against RLOO", 0, "SAME"),
        ("rloo", f"--against '{SPECIMENS}:centred' --json", 1, None),
        ("grpo", "--against 'grpo(ddof=0)'", 1, "DIFFERS"),
        ("best_of_the_group", "--objective pass@4 --ignore 'group of one'", 0, "UNBIASED"),
        ("best_of_the_group", f"--objective '{SPECIMENS}:pass_at_3'", 1, "BIASED"),
        ("centred", "", 1, "RESCALED"),
        ("centred", "--up-to-scale", 0, "RESCALED"),
        ("grpo", "--size 64 --up-to-scale", 1, "REVERSED"),
        ("grpo_without_eps", "--plot weights.png", 1, "NON-FINITE"),
        ("rloo", "--kl-coef 0.001", 1, "BIASED"),
    ],
)
def test_exit_status(name, options, status, first_word, capsys):
    assert run(["audit", f"{SPECIMENS}:{name}", "--kind", "group", *shlex.split(options)]) == status
    start = f"{first_word}: {name}." if first_word else f'{{"function": "{name}"'
    assert capsys.readouterr().out.startswith(start)


def test_samples_that_settle_nothing_exit_with_3():
    Path("noisy.py").write_text("import random\ndef f(r): return r + random.gauss(0, 100)")
    assert run(["audit", "noisy.py:f", "--kind", "group"]) == 3


@pytest.mark.parametrize(
    ("name", "kind", "shown"),
    [
        ("grpo", "group", ["-0.10607", "WEIGHT OF A PROMPT", "0.028873", "no proof"]),
        ("mask_resets_return", "tokens", [", masked, ", "but with"]),
        ("double_bootstrap", "steps", ["2.125 on 'time", "WRONG CRITIC", "GAE's"]),
    ],
)
def test_the_report_shows_its_evidence(name, kind, shown, capsys):
    run(["audit", f"{SPECIMENS}:{name}", "--kind", kind])
    report = capsys.readouterr().out
    assert [words for words in shown if words not in report] == []


def test_json_is_strict_and_holds_nothing_that_the_function_prints(capsys):
    Path("loud.py").write_text("print('hello')\ndef f(r):\n    print(r)\n    return r / r.std()")
    assert run(["audit", "loud.py:f", "--kind", "group", "--json"]) == 1
    report = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert (report["verdict"], report["scale"]) == ("non-finite", None)


def test_the_plot():
    run(["audit", f"{SPECIMENS}:grpo", "--kind", "group", "--size", "8", "--plot", "weights.svg"])
    assert "grpo weighs prompts by 1.74 to 2.44" in Path("weights.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("target", ["my_rl/algos.py:Tools.rloo", "my_rl.algos:Tools.rloo"])
def test_a_method_in_a_package(target):
    Path("my_rl").mkdir()
    Path("my_rl/__init__.py").write_text("BASELINE = 1")
    Path("my_rl/algos.py").write_text(
        "from . import BASELINE\nclass Tools:\n    rloo = staticmethod(lambda r: r - BASELINE)"
    )
    assert run(["audit", target, "--kind", "group"]) == 0
    for name in [name for name in sys.modules if name.startswith("my_rl")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("code.py --kind group", "FILE.py:NAME"),
        ("missing.py:f --kind group", "no file 'missing.py'"),
        ("code.py:advantage --kind group", "Did you mean 'advantages'"),
        ("code.py:LIMIT --kind group", "must be a function"),
        ("code.py:advantages --kind group --size 0", "size is 0"),
        ("code.py:advantages --kind group --plot x.bmp", "file type"),
        ("code.py:advantages --kind steps --plot x.png", "no prompts"),
        (r"C:\data\x.dat:f --kind group", r"no file 'C:\data\x.dat'"),
        (r"C:\data\x.dat --kind group", "FILE.py:NAME"),
        ("no_such_package.code:f --kind group", "No module named 'no_such_package'"),
        ("code.py:advantages --kind group --against grop", "Did you mean 'grpo'"),
        ("code.py:advantages --kind group --against grpo --plot x.png", "--against"),
        ("code.py:advantages --kind group --objective best", "'pass@k'"),
        ("broken.py:f --kind group", "SyntaxError"),
        ("leaves.py:f --kind group", "SystemExit"),
    ],
)
def test_bad_input(arguments, words, capsys):
    Path("code.py").write_text("LIMIT = 3\ndef advantages(r): return r")
    Path("broken.py").write_text("def f(:")
    Path("leaves.py").write_text("raise SystemExit(0)")
    assert run(["audit", *arguments.split()]) == 2
    assert words in capsys.readouterr().err


def test_a_numpy_function_loads_nothing_heavy():
    code = (
        "import sys; from varsim.cli import run;"
        f"run(['audit', {f'{SPECIMENS}:rloo'!r}, '--kind', 'group']);"
        "sys.exit(bool({'torch', 'numba', 'matplotlib'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
