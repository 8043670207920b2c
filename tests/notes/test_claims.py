"""Every registered claim, on one quick run."""

import json
import re

import pytest

from varsim.claims import SECTIONS, all_claims
from varsim.common.text import Text
from varsim.common.typeset import to_plain
from varsim.experiments import Lab
from varsim.notes.framework import display

# Plain sampling of importance weights is meant to fail.
pytestmark = pytest.mark.filterwarnings("ignore::varsim.Unreliable")
every_claim = pytest.mark.parametrize("claim", all_claims().values(), ids=all_claims())


@pytest.fixture(scope="module")
def lab():
    return Lab(seed=0, quick=True)


@every_claim
def test_the_claim_is_confirmed_and_its_planted_errors_are_refuted(claim, lab):
    outcome = claim.check(lab)
    assert [c.what.en for c in outcome.evidence if c.verdict != "confirmed"] == []
    assert {c.verdict for c in outcome.planted} == {"refuted"}
    assert outcome.verdict == "confirmed"


@every_claim
def test_the_verdict_does_not_depend_on_the_seed(claim, lab):
    outcome = claim.check(lab)
    assert {
        c.what.en: c.headroom for c in outcome.evidence + outcome.planted if c.headroom < 5
    } == {}


@every_claim
def test_the_wording_is_in_both_languages_and_the_numbers_are_json(claim, lab):
    outcome = claim.check(lab)
    checks = outcome.checks + outcome.evidence + outcome.planted
    prose = [claim.title, claim.statement, claim.assumptions]
    prose += [text for c in outcome.corrections for text in (c.notes, c.instead, c.example)]
    worded = [text for text in prose if re.search("[a-z]{3} ", to_plain(text.en))]
    assert [text for text in worded if not re.search("[一-鿿]", text.zh)] == []
    labels = [label for c in checks for label in (c.what, *c.at) if isinstance(label, Text)]
    for language in ("en", "zh"):
        cells = [cell for c in checks for row in display.rows(c, language) for cell in row]
        for text in [text[language] for text in prose + labels] + cells:
            assert not re.search(r"[\\$]", to_plain(text)), text
        json.dumps(display.as_data(outcome, language), allow_nan=False)


def test_a_whole_run_keeps_to_its_false_alarm_rate(lab):
    assert 0 < sum(claim.check(lab).false_alarm_rate for claim in all_claims().values()) <= 1e-4


def test_claims_follow_the_notes():
    places = [(list(SECTIONS).index(c.section), c.rank) for c in all_claims().values()]
    assert places == sorted(set(places))


def test_the_headline_variances_come_within_one_percent_from_trajectories():
    lab = Lab(overrides={"horizons": (10, 100, 1000)})
    check = all_claims()["horizon-scaling"].check(lab).checks[0]
    assert list(check.target) == [55, 5050, 500500]
    assert (check.margin, check.sampled_verdict) == (0.01, "confirmed")
