from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import varsim as vs
from varsim.claims import Correction, above, aside, below, claim, differs, equal, identity
from varsim.common.text import Text
from varsim.experiments import Budget, Estimate, Lab, standard_setting
from varsim.notes.framework import display
from varsim.notes.framework.parameters import defaults

WORDS = Text("words", "文字")


def judge(*findings, lab=None):
    def experiment(*, size=1):
        return None

    wording = dict.fromkeys(["title", "statement", "assumptions"], WORDS)
    define = claim("id", experiment, section="2", rank=1, notes="", **wording)
    return define(lambda _: iter(findings)).check(lab)


@pytest.mark.parametrize(
    ("value", "se", "verdict", "opposite"),
    [
        (100.4, 0.1, "confirmed", "refuted"),
        (100.5, 0.1, "inconclusive", "inconclusive"),  # the interval reaches past the margin
        (100.0, 5.0, "inconclusive", "inconclusive"),  # merely not significantly different
        (101.5, 0.1, "inconclusive", "inconclusive"),
        (98.4, 0.1, "refuted", "confirmed"),
        (np.nan, 0.1, "inconclusive", "inconclusive"),
    ],
)
def test_an_equality_needs_its_interval_inside_the_margin(value, se, verdict, opposite):
    assert equal(WORDS, Estimate(value, se), 100, margin=0.01).verdict == verdict
    assert differs(WORDS, Estimate(value, se), 100, margin=0.01).verdict == opposite


@pytest.mark.parametrize(
    ("value", "verdict"), [(0.6, "confirmed"), (0.5, "inconclusive"), (-0.6, "refuted")]
)
def test_an_inequality_needs_its_interval_on_one_side(value, verdict):
    assert above(WORDS, Estimate(value, 0.1), 0).verdict == verdict
    assert below(WORDS, Estimate(-value, 0.1), 0).verdict == verdict


def test_one_entry_breaks_an_equality_and_makes_a_difference():
    found = Estimate([1, 1, 2], 1e-4)
    assert equal(WORDS, found, 1, margin=0.01).verdict == "refuted"
    assert differs(WORDS, found, 1, margin=0.01).verdict == "confirmed"
    assert above(WORDS, found, 1.5).verdict == "refuted"


def test_exact_values_are_held_to_rounding_and_not_to_the_margin():
    assert equal(WORDS, Estimate(1, 1e-6, exact=1 + 1e-7), 1, margin=0.01).verdict == "refuted"
    assert identity(WORDS, [0.1 + 0.2, np.inf], [0.3, np.inf]).verdict == "confirmed"
    for wrong in (0.3 + 1e-8, np.nan, np.inf):
        assert identity(WORDS, wrong, 0.3).verdict == "refuted"
    assert above(WORDS, 0.1 + 0.2, 0.3).verdict == "refuted"


def test_unreliable_samples_decide_nothing():
    for predicted in (1, 2):
        check = equal(WORDS, Estimate(1, 1e-6, reliable=False), predicted, margin=0.01)
        assert check.verdict == "inconclusive"
        assert "unreliable" in display.rows(check, "en")[0].sampled


def test_the_samples_themselves_must_refute_a_planted_error():
    check = equal(WORDS, Estimate(100, 0.1, exact=100), 100, margin=0.01)
    assert judge(check, check.planted(WORDS, predicted=110)).verdict == "confirmed"
    assert judge(check, check.planted(WORDS, predicted=100.2)).verdict == "inconclusive"
    assert (
        judge(check, check.planted(WORDS, measured=Estimate(100.1, 0.1))).verdict == "inconclusive"
    )
    assert judge(check, check.planted(WORDS, predicted=100)).verdict == "confirmed"  # no error
    assert check.planted(WORDS, predicted=1e6).allowance == check.allowance


def test_a_correction_counts_and_an_aside_does_not():
    holds, fails = identity(WORDS, 1, 1), identity(WORDS, 1, 2)
    assert judge(holds, Correction(WORDS, WORDS, WORDS, [fails])).verdict == "refuted"
    outcome = judge(holds, aside(WORDS, Estimate(1, 1e-3), 2))
    assert (outcome.verdict, len(outcome.checks), outcome.false_alarm_rate) == ("confirmed", 2, 0)


def test_only_an_aside_may_lack_something_to_compare_with():
    assert display.rows(aside(WORDS, Estimate(2, 0.1)), "en") == [("", "", "", "2.00 ± 0.57", "")]
    with pytest.raises(ValueError, match="neither a prediction nor an exact value"):
        display.rows(equal(WORDS, Estimate(2, 0.1), margin=0.5), "en")


def test_rounding_in_huge_terms_refutes_nothing():
    assert equal(WORDS, Estimate(0, 1e6, exact=1 + 1e-7), 1, margin=0.01).verdict == "inconclusive"


def test_margins_follow_the_budget():
    def margin(se, lab):
        check = equal(WORDS, Estimate(1, se), 1, margin=0.01)
        outcome = judge(check, check.planted(WORDS, measured=Estimate(9, 1)), lab=lab)
        assert outcome.planted[0].margin == outcome.checks[0].margin
        return outcome.checks[0].margin

    assert margin(0.01, Lab()) == margin(0.01, Lab(overrides={"size": 1})) == 0.01
    assert margin(0.01, Lab(quick=True)) == 0.04
    changed = Lab(overrides={"size": 2})
    assert [margin(se, changed) for se in (1e-6, 0.01, 1)] == pytest.approx(
        [0.01, 0.126, 0.5], 1e-3
    )


def test_headroom_is_how_far_the_samples_may_stray():
    def check(value):
        return equal(WORDS, Estimate(value, 0.1, exact=100), 100, margin=0.01)

    room = check(100.2).headroom
    assert check(100 + 0.1 * room * 0.99).verdict == "confirmed"
    assert check(100 + 0.1 * room * 1.01).verdict == "inconclusive"
    assert check(100).planted(WORDS, predicted=102).headroom == pytest.approx(room)


def test_rows_show_the_entry_that_decides():
    check = equal(WORDS, Estimate([[1, 5], [3, 1]], 0.01), 1, margin=0.1, at=["a", WORDS])
    assert [(row.label, row.sampled) for row in display.rows(check, "en")] == [
        ("a, worst of 2", "5.000 ± 0.057"),
        ("words, worst of 2", "3.000 ± 0.057"),
    ]


def first(*, size=2, rates=(0.5, 1.0), problem=None, rng=None, quick=False):
    return [size, rng, quick]


def second(*, rng=None):
    return [rng]


def test_a_lab_runs_an_experiment_once_on_a_seed_of_its_own():
    lab, other = Lab(3, True, {"size": 5}), Lab(3, True, {"size": 5})
    other.run(second)
    with ThreadPoolExecutor(4) as pool:
        assert len({id(result) for result in pool.map(lab.run, [first] * 8)}) == 1
    assert lab.run(first) == other.run(first) == [5, lab.runs["first"].seed, True]
    assert len({lab.run(first)[1], lab.run(second)[0], Lab(4).run(first)[1]}) == 3
    assert lab.runs["first"].parameters == defaults(first) | {"size": 5}
    assert list(defaults(first)) == ["size", "rates"]


def test_a_budget_samples_afresh_each_time_and_less_when_quick():
    budget = Budget(0, quick=True)
    a, b = (budget.measure(*standard_setting(), vs.Reinforce(), n=16_000) for _ in range(2))
    assert a.n == 1000
    assert a.total_variance.exact == b.total_variance.exact
    assert a.total_variance.value != b.total_variance.value
