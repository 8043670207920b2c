"""What a check, a problem and ``vs.check`` say to a reader."""

import json
import re

import pytest

import varsim as vs
from varsim.claims import Setup, above, differs, equal, identity, unbiased
from varsim.common.text import Text
from varsim.experiments import Estimate
from varsim.notes.report.checks import worded

WORDS = Text("words", "文字")


def test_every_row_shows_the_same_entry_and_names_it():
    means = Estimate([[[1, 1.5]], [[1.2, 1]]], 0.01)
    said = worded(unbiased(WORDS, means, [[1, 1]], margin=0.1, at=["a", WORDS]), "en")
    assert said.header == ["case", "expected", "sampled (99.999999%)", "margin"]
    assert [row[::2] for row in said.rows] == [["a", "1.500 ± 0.057"], ["words", "1.000 ± 0.057"]]
    assert "(s, a) = (0, 1)" in said.entry


HOLDS = equal(WORDS, Estimate(1, 1e-4, exact=1), 1, margin=0.01)


@pytest.mark.parametrize(
    ("check", "status", "reason"),
    [
        (HOLDS, "holds", "matches, and the whole interval is within"),
        (HOLDS.planted(WORDS, predicted=2), "caught", "does not match, and the whole interval"),
        (HOLDS.planted(WORDS, predicted=1.001), "missed", "is within the margin"),
        (HOLDS.planted(WORDS, predicted=1), "void", ""),
        (differs(WORDS, Estimate(1, 1e-4), 2), "differs", "the interval excludes it"),
        (above(WORDS, 1, 2), "fails", "not on that side"),
        (equal(WORDS, Estimate(1, 1), 1, margin=0.01), "undecided", "too few"),
        (equal(WORDS, Estimate(1, 0, reliable=False), 1, margin=0.01), "undecided", "trusted"),
    ],
)
def test_a_check_says_what_follows(check, status, reason):
    said = worded(check, "en")
    assert said.status == status and reason in said.reasons


def test_rounding_reads_as_0_and_a_small_number_does_not():
    assert worded(identity(WORDS, 1.07e-32, 0), "en").rows == [["0", "0"]]
    assert worded(identity(WORDS, 2e-8, 2e-8), "en").rows[0][1] == r"$2\times10^{-8}$"


def test_a_problem_is_shown_whole():
    mdp, policy = vs.experiments.standard_setting()
    shown = Setup(WORDS, mdp, policy, {WORDS: [[4], [1], [5]]})
    header, *rows = shown.table("en")
    assert header == ["state", "action", r"$\pi$", "reward", "next state", "words"]
    assert len(rows) == 6 and rows[3] == ["1", "1", "0.3", "0.2", "1 (20%), 2 (80%)", "1"]
    for part in ("T=5", "gamma=0.9", "0 (60%), 1 (30%), 2 (10%)", "deviation 0.5", "logit"):
        assert part in shown.rules("en")
    stopping = Setup(WORDS, vs.problems.stop_or_go()).table("zh")
    assert stopping == [["动作", "奖励", "下一状态"], ["0", "1", "0"], ["1", "1", "结束"]]


def test_check_reads_well_printed_and_in_a_notebook():
    result = vs.check("horizon-scaling", quick=True, T=10, reward_mean=1)
    assert result.verdict == "refuted" and result.parameters["horizons"] == (10,)
    printed, page = " ".join(str(result).split()), result._repr_html_()
    for part in ("Pure noise", "99.999999%", "440", "Fails", "this is not chance", "In fact"):
        assert part in printed and part in page
    assert not re.search(r"[$\\\x1b]", printed)
    assert "--horizons 10 --reward-mean 1 --reward-std 1 --quick</code>" in page
    selectors = re.findall(
        r"^([^ /}\n].*?) \{", re.search("<style>(.*)</style>", page, re.S)[1], re.M
    )
    assert selectors and all("varsim-claim" in each for each in selectors)
    assert json.loads(json.dumps(result.to_dict()))["verdict"] == "refuted"


def test_check_speaks_chinese_and_repeats_with_its_seed():
    first = vs.check("score-mean-zero", quick=True, rng=None, lang="zh")
    assert "结论：成立" in str(first)
    assert (
        vs.check("score-mean-zero", quick=True, rng=first.seed, lang="zh").to_dict()
        == first.to_dict()
    )


@pytest.mark.parametrize(
    ("id", "arguments", "message"),
    [
        ("horizon-scalling", {}, "Did you mean 'horizon-scaling'"),
        ("horizon-scaling", {"reward_maen": 1}, "Did you mean 'reward_mean'"),
        ("horizon-scaling", {"horizon": "ten"}, "horizon must be a number"),
        ("horizon-scaling", {"horizons": [10, 0]}, r"horizons\[1\] is 0"),
        ("horizon-scaling", {"lang": "fr"}, "unknown lang"),
        ("score-mean-zero", {"horizon": 3}, "no parameters"),
    ],
)
def test_check_names_the_cause_of_bad_input(id, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        vs.check(id, **arguments)
