"""``varsim check`` and ``varsim list``."""

import json
import subprocess
import sys

import pytest

from varsim.claims import all_claims
from varsim.cli import parameters, run
from varsim.experiments import Lab
from varsim.notes.framework.parameters import as_options


@pytest.fixture
def varsim(capsys):
    def call(line):
        status = run(line.split())
        out, err = capsys.readouterr()
        return status, out, err

    return call


def test_check_teaches(varsim):
    status, out, _ = varsim("check reward-to-go-unbiased --quick")
    text = " ".join(out.split())
    assert status == 0
    for part in (
        "Claim:",
        "Assumptions:",
        "--horizon 5",
        "expected exact sampled (99.999999%) margin",
        "Problem: Three states",
        "Holds: the exact value matches",
        "False, and caught",
        "Planted errors",
        "The notes say:",
        "55.375",
        "Verdict: confirmed",
        "false alarm",
        "margins are 4 times as wide",
    ):
        assert part in text


def test_chinese_has_the_same_numbers(varsim):
    en, zh = (varsim(f"check outer-discount --quick --json --lang {x}")[1] for x in ("en", "zh"))
    assert json.loads(en)[0]["checks"][0]["sampled"] == json.loads(zh)[0]["checks"][0]["sampled"]
    assert "结论：成立" in varsim("check outer-discount --quick --lang zh")[1]


def test_the_seed_decides_the_samples_but_not_the_verdict(varsim):
    a, b, c = (varsim(f"check score-mean-zero --quick --json --seed {s}")[1] for s in (1, 1, 2))
    assert a == b != c
    assert [(each["id"], each["verdict"]) for each in json.loads(c)] == [
        ("score-mean-zero", "confirmed")
    ]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("horizon-scaling -T 20", 0),
        ("horizon-scaling -T 1", 0),  # where the planted formula is right
        ("horizon-scaling --horizons 5,20 --reward-std 3", 0),
        ("horizon-scaling -T 20 --reward-mean -1", 1),
        ("batch-scaling -T 50 -B 40", 0),
        ("outer-discount --gamma 1", 1),
        ("optimal-baseline --reward-mean 1000", 0),
        ("reinforce-unbiased -B 2 -T 10", 0),  # on more samples
        ("outer-discount --gamma 0.999", 3),  # true, but too slight to show
    ],
)
def test_a_changed_parameter_lets_a_claim_hold_or_break(varsim, line, status):
    assert varsim(f"check {line} --quick")[0] == status


def test_an_effect_that_vanishes_is_told_from_a_formula_that_fails(varsim):
    assert "No equality fails" in varsim("check critic-bias --critic-error 0 --quick")[1]
    assert "disagrees" in varsim("check horizon-scaling -T 3 --reward-mean 1 --quick")[1]


def test_an_inconclusive_quick_run_says_what_to_try(varsim):
    status, out, _ = varsim("check reinforce-unbiased -B 2 --reward-mean 1000 --quick")
    assert status == 3 and "without --quick" in " ".join(out.split())


def test_the_correction_holds_where_the_notes_formula_breaks(varsim):
    (found,) = json.loads(varsim("check horizon-scaling -T 10 --reward-mean 1 --quick --json")[1])
    assert (found["verdict"], found["checks"][0]["exact"]) == ("refuted", [pytest.approx(440)])
    assert {check["verdict"] for check in found["corrections"][0]["checks"]} == {"confirmed"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check horizon-scalling", "Did you mean 'horizon-scaling'?"),
        ("check horizon-scaling --reward-maen 1", "Did you mean '--reward-mean'?"),
        ("check score-mean-zero -T 3", "no parameters"),
        ("check horizon-scaling -T ten", "-T is 'ten'"),
        ("check horizon-scaling -T 2.5", "whole number"),
        ("check horizon-scaling -T 0", "horizons[0] is 0"),
        ("check horizon-scaling -T 1e9", "at most"),
        ("check horizon-scaling --reward-mean nan", "finite"),
        ("check reinforce-unbiased --gamma 2", "gamma is 2"),
        ("check reinforce-unbiased -T 3,4", "one finite number"),
        ("check optimal-baseline --means 1,2", "probabilities has shape"),
        ("check --seed -1", "seed is -1"),
        ("list figurs", "Did you mean 'figures'?"),
    ],
)
def test_bad_input_names_its_cause(varsim, line, cause):
    status, out, err = varsim(line)
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize("claim", all_claims().values(), ids=all_claims())
def test_the_parameters_shown_can_be_typed_back(claim):
    shown = Lab().parameters(*claim.experiments)
    words = as_options(shown).replace("=", " ").split()
    typed = {flag[2:]: text for flag, text in zip(words[::2], words[1::2], strict=True)}
    assert parameters.overrides(typed, claim.experiments) == shown


def test_list(varsim):
    out = varsim("list")[1]
    for name in ("score-mean-zero", "variance-ladder", "variance-sources", "gridworld"):
        assert f"\n  {name} " in out
    assert "--reward-mean 0" in varsim("list horizon-scaling")[1]
    assert [item["id"] for item in json.loads(varsim("list --json")[1])] == list(all_claims())
    assert {item["kind"] for item in json.loads(varsim("list tables --json")[1])} == {"table"}


def test_list_loads_nothing_slow():
    slow = "{'numba', 'matplotlib', 'scipy.stats'}"
    code = f"import sys, varsim.cli; varsim.cli.run(['list']); assert not {slow} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
