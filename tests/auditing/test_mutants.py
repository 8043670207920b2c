"""A seeded part of scripts/maintenance/audit_mutants.py, and the functions that it spoils."""

import itertools
import sys
from pathlib import Path

import pytest

import varsim as vs

sys.path.append(str(Path(__file__).parents[2] / "scripts" / "maintenance"))
import audit_mutants
from audit_originals import BIASED, ORIGINALS, SAME_AS


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_correct_function_is_clean_in_any_form(name):
    verdict, findings = audit_mutants.judged_original(name)
    assert (verdict != "unbiased", findings) == (name in BIASED, set())
    if name in SAME_AS:
        vs.testing.assert_same(ORIGINALS[name], SAME_AS[name], kind=name.split("_")[0])


@pytest.mark.parametrize("kind", ["group", "tokens", "steps", "rollout", "loss"])
def test_mutants_are_told_from_their_originals(kind):
    own = (m for m in audit_mutants.shuffled_mutants(0) if m.kind == kind)
    live = list(itertools.islice((m for m in own if audit_mutants.effect(m) == "differs"), 6))
    assert len(live) == 6
    assert [m.change for m in live if not any(audit_mutants.told(m))] == []
