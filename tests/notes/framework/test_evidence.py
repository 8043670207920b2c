import numpy as np
import pytest

from varsim.claims import Correction, above, aside, below, claim, differs, equal, identity
from varsim.common.text import Text
from varsim.experiments import Budget, Estimate, Lab
from varsim.notes.report.checks import worded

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
        assert "unreliable" in worded(check, "en").rows[0][1]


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
    assert worded(aside(WORDS, Estimate(2, 0.1)), "en").rows == [["2.00 ± 0.57"]]
    with pytest.raises(ValueError, match="neither a prediction nor an exact value"):
        worded(equal(WORDS, Estimate(2, 0.1), margin=0.5), "en")


def test_noise_excuses_no_exact_value():
    check = equal(WORDS, Estimate(7, 1, exact=7), 2, margin=0.02, tolerance=0.02)
    assert (check.exact_verdict, check.verdict, check.allowance) == ("refuted", "refuted", 0.04)


def test_rounding_does_not_swallow_small_quantities():
    assert identity(WORDS, 2e-10, 1e-10).verdict == "refuted"
    assert identity(WORDS, [1, 1e-13], [1, 0]).verdict == "confirmed"


def test_a_real_difference_below_the_margin_is_not_refuted():
    assert (
        differs(WORDS, Estimate(1.001, 1e-6, exact=1.001), 1, margin=0.01).verdict == "inconclusive"
    )


@pytest.mark.parametrize(
    ("lab", "se", "margin", "verdict", "looks"),
    [
        (Lab(), 0.004, 0.01, "inconclusive", 1),
        (Lab(quick=True), 0.001, 0.04, "confirmed", 1),
        (Lab(overrides={"size": 2}), 0.004, 0.01, "confirmed", 2),
        (Lab(overrides={"size": 2}), 0.04, 0.01, "inconclusive", 2),
    ],
)
def test_changed_parameters_get_more_samples_and_the_same_margin(lab, se, margin, verdict, looks):
    def experiment(*, size=1):
        return Estimate(1, se * np.sqrt(100 / Budget(0, quick=True).draws(1600)))

    wording = dict.fromkeys(["title", "statement", "assumptions"], WORDS)
    define = claim("id", experiment, section="2", rank=1, notes="", **wording)
    judged = define(lambda found: iter([equal(WORDS, found, 1, margin=0.01)])).check(lab)
    assert (judged.checks[0].margin, judged.verdict, judged.looks) == (margin, verdict, looks)
    assert judged.false_alarm_rate == pytest.approx(looks * 1e-8)


def test_an_unknown_section_is_refused_by_the_claims_name():
    wording = dict.fromkeys(["title", "statement", "assumptions"], WORDS)
    with pytest.raises(ValueError, match=r"section of mine .*7′"):
        claim("mine", section="7'", rank=1, notes="", **wording)(print)


def test_headroom_is_how_far_the_samples_may_stray():
    def check(value):
        return equal(WORDS, Estimate(value, 0.1, exact=100), 100, margin=0.01)

    room = check(100.2).headroom
    assert check(100 + 0.1 * room * 0.99).verdict == "confirmed"
    assert check(100 + 0.1 * room * 1.01).verdict == "inconclusive"
    assert check(100).planted(WORDS, predicted=102).headroom == pytest.approx(room)
