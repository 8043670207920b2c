"""Every registered claim, on one quick run."""

import contextlib
import dataclasses
import inspect
import itertools
import json
import re
from pathlib import Path
from typing import Annotated, get_origin

import numpy as np
import pytest

import varsim as vs
from varsim.claims import SECTIONS, all_claims, below, equal
from varsim.common.results import Result
from varsim.common.text import Text
from varsim.common.typeset import to_plain
from varsim.experiments import Estimate, Lab
from varsim.notes.framework.exhibits import FIGURES, TABLES
from varsim.notes.framework.parameters import defaults
from varsim.notes.report import data
from varsim.notes.report.checks import worded

every_claim = pytest.mark.parametrize("claim", all_claims().values(), ids=all_claims())


@pytest.fixture(scope="module")
def lab():
    """Also notes the problems and policies that each experiment hands to a sampler."""
    lab = Lab(seed=0, quick=True)
    lab.sampled, run, seen = {}, lab.run, []

    def watched(sampler):
        return lambda *args, **options: seen.append(args[:2]) or sampler(*args, **options)

    def run_and_note(experiment):
        seen.clear()
        with pytest.MonkeyPatch.context() as patch:
            for name in ("simulate", "sample_paths", "importance_weights"):
                patch.setattr(vs, name, watched(getattr(vs, name)))
            result = run(experiment)
        lab.sampled.setdefault(experiment, [*seen])
        return result

    lab.run = run_and_note
    return lab


@every_claim
def test_the_claim_is_confirmed_and_its_planted_errors_are_refuted(claim, lab):
    judged = claim.check(lab)
    assert [c.what.en for c in judged.evidence if c.verdict != "confirmed"] == []
    assert {c.verdict for c in judged.planted} == {"refuted"}
    assert judged.verdict == "confirmed"


@every_claim
def test_the_verdict_does_not_depend_on_the_seed(claim, lab):
    judged = claim.check(lab)
    short = {c.what.en: c.headroom for c in judged.evidence + judged.planted if c.headroom < 5}
    assert short == {}, "Raise n: a wider margin takes headroom from the planted error."


def parts(value):
    """The fields of a result; numbers, and whatever else a result holds, have none."""
    if not isinstance(value, Result) or isinstance(value, Estimate):
        return {}
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def changed(value, change):
    """``value`` once for each way in which ``change`` alters one of its parts, however deep."""
    yield from change(value)
    for name, part in parts(value).items():
        for other in changed(part, change):
            yield dataclasses.replace(value, **{name: other})


def leaves(value):
    return [value] + [leaf for part in parts(value).values() for leaf in leaves(part)]


def scaled(*factors):
    """A fault that scales a quantity or its first entry; a sampled one with or without its twin."""

    def change(x):
        if not isinstance(x, Estimate | float) and getattr(x, "dtype", "") != "float64":
            return
        shape = np.shape(x.value if isinstance(x, Estimate) else x)
        for factor in factors:
            for by in factor, np.where(np.arange(np.prod(shape)) == 0, factor, 1).reshape(shape):
                if not isinstance(x, Estimate):
                    yield x * by
                    continue
                for exact in [None] if x.exact is None else [x.exact * by, x.exact]:
                    yield Estimate(x.value * by, x.se, x.dof, True, exact)

    return change


def mistaken_for(others):
    """A fault that gives a sampled quantity the value of another."""

    def change(x):
        for other in others if isinstance(x, Estimate) else ():
            with contextlib.suppress(ValueError, TypeError):
                value = np.full(np.shape(x.value), getattr(other, "best", other), float)
                yield Estimate(value, x.se, x.dof, True, None if x.exact is None else value)

    return change


def unfailing(claim, lab):
    """The checks that no single fault in the experiments' results refutes."""
    results = [lab.run(each) for each in claim.experiments]
    left = {check.what for check in claim.judge(results, lab).evidence}
    pool = [leaf for result in results for leaf in leaves(result)]
    # Any bound on a size fails under wilder faults, so those count only against a bound of 0.
    for change, any_bound in (
        (scaled(100, 0.01, 2), True),
        (scaled(-1, 0), False),
        (mistaken_for([leaf for leaf in pool if not parts(leaf)]), False),
    ):
        for i, wrong in ((i, w) for i, r in enumerate(results) for w in changed(r, change)):
            with np.errstate(all="ignore"), contextlib.suppress(ValueError, IndexError):
                checks = claim.judge([*results[:i], wrong, *results[i + 1 :]], lab).evidence
                counted = [c for c in checks if c.what in left]
                if not any_bound:
                    counted = [c for c in counted if c.relation in "=≠" or not c.target.any()]
                left -= {c.what for c in counted if c.verdict == "refuted"}
            if not left:
                return []
    return [what.en for what in left]


def repeated(checks):
    """Pairs of equalities of which one is the other, or some of it, shifted and scaled."""
    with np.errstate(all="ignore"):
        gaps = {
            c.what.en: np.ravel(abs(c.sampled.value - c.target) / c.sampled.se)
            for c in checks
            if c.sampled and c.relation == "=" and c.sampled.se.all()
        }
    return [
        (a, b)
        for a, b in itertools.permutations(gaps, 2)
        if np.isclose(gaps[a][:, None], gaps[b], rtol=1e-6, atol=0).any(1).all()
    ]


@every_claim
def test_every_check_can_fail_and_none_repeats_another(claim, lab):
    assert unfailing(claim, lab) == []
    assert repeated(claim.check(lab).evidence) == []


def test_a_check_that_cannot_fail_or_repeats_is_found(lab):
    def argue(r):
        yield below(Text("idle", "无用"), r.example, 1e9)
        yield equal(Text("first", "一"), r.example, [0.375, 55.375], margin=0.1)
        yield equal(Text("again", "二"), r.example[0] * 3 - 1, 0.125, margin=0.1)

    claim = dataclasses.replace(all_claims()["reward-to-go-unbiased"], argue=argue)
    assert unfailing(claim, lab) == ["idle"]
    assert repeated(claim.check(lab).evidence) == [("again", "first")]


@every_claim
def test_no_margin_or_tolerance_grows_with_the_noise(claim, lab):
    def noisier(value):
        if isinstance(value, Estimate):
            return Estimate(value.value, value.se * 1e4, value.dof, value.reliable, value.exact)
        noisy = {name: noisier(part) for name, part in parts(value).items()}
        return dataclasses.replace(value, **noisy) if noisy else value

    usual = claim.check(lab)
    noisy = claim.judge([noisier(lab.run(each)) for each in claim.experiments], lab)
    for before, after in zip(*(j.evidence + j.planted for j in (usual, noisy)), strict=True):
        assert np.array_equal(before.allowance, after.allowance)
        assert np.array_equal(before.rounding, after.rounding)
    if any(check.sampled for check in usual.evidence):
        assert noisy.verdict == "inconclusive"


@every_claim
def test_the_problems_shown_are_ones_that_were_sampled(claim, lab):
    def same(shown, mdp, policy):
        pairs = [*zip(shown.mdp.outcomes, mdp.outcomes, strict=True)]
        pairs += [
            (shown.policy.probabilities(), policy.probabilities()),
            (shown.mdp.horizon, mdp.horizon),
        ]
        pairs += [(shown.mdp.gamma, mdp.gamma)]
        pairs += [(shown.mdp.start, mdp.start)] * (claim.id != "score-mean-zero")  # each in turn
        return all(np.shape(a) == np.shape(b) and np.allclose(a, b) for a, b in pairs)

    judged = claim.check(lab)
    sampled = [pair for each in claim.experiments for pair in lab.sampled[each]]
    assert judged.setups and claim.expected and claim.sampled
    # Its steps have their own copies of the states; the old policy acts through the estimator.
    if claim.id not in ("past-rewards-vanish", "clipping-bias"):
        for shown in (each for each in judged.setups if each.mdp is not None):
            assert any(same(shown, *pair) for pair in sampled), shown.label.en


@every_claim
def test_the_wording_is_in_both_languages_and_the_numbers_are_json(claim, lab):
    judged = claim.check(lab)
    checks = judged.checks + judged.evidence + judged.planted
    prose = [claim.title, claim.statement, claim.assumptions, claim.expected, claim.sampled]
    prose += [text for c in judged.corrections for text in (c.notes, c.instead, c.example)]
    prose += [each.label for each in judged.setups] + [check.what for check in checks]
    english = [text for text in prose if re.search("[a-z]{3} ", to_plain(text.en))]
    assert [text for text in english if not re.search("[一-鿿]", text.zh)] == []
    for language in ("en", "zh"):
        rows = [row for c in checks for row in worded(c, language).rows]
        rows += [row for s in judged.setups for row in (*s.table(language), [s.rules(language)])]
        for text in [text[language] for text in prose] + [cell for row in rows for cell in row]:
            assert not re.search(r"[\\$]|\bnan\b", to_plain(text)), text
        json.dumps(data.of_claim(judged, language), allow_nan=False)


def test_every_experiment_states_its_result_and_its_limits():
    items = *all_claims().values(), *FIGURES.values(), *TABLES.values()
    for each in {each for item in items for each in item.experiments}:
        kind = each.__annotations__.get("return")
        assert isinstance(kind, type) and issubclass(kind, Result), (
            f"Annotate {each.__name__} as returning a Measurement, or another Result."
        )
    assert [
        (each.__name__, name)
        for each in {each for item in items for each in item.experiments}
        for name in defaults(each)
        if get_origin(inspect.signature(each).parameters[name].annotation) is not Annotated
        or not hasattr(each, "__wrapped__")
    ] == []


def test_a_whole_run_keeps_to_its_false_alarm_rate(lab):
    assert 0 < sum(claim.check(lab).false_alarm_rate for claim in all_claims().values()) <= 1e-4


def test_claims_follow_the_notes():
    places = {id: (list(SECTIONS).index(c.section), c.rank) for id, c in all_claims().items()}
    assert [*places.values()] == sorted(places.values())
    shared = [id for id, place in places.items() if [*places.values()].count(place) > 1]
    assert shared == [], "These claims have the same rank in one section."


def test_the_headline_variances_come_within_one_percent_from_trajectories():
    check = vs.check("horizon-scaling", horizons=(10, 100, 1000)).checks[0]
    assert list(check.target) == [55, 5050, 500500]
    assert (check.margin, check.sampled_verdict) == (0.01, "confirmed")


@every_claim
def test_the_manual_says_truly_which_routes_the_claim_takes(claim, lab):
    manual = (Path(__file__).parents[2] / "docs" / "claims.md").read_text("utf-8")
    row = re.search(rf"^\| `{claim.id}` \|[^|]*\| (\w+) \| (\w+)", manual, re.M)
    assert row, f"docs/claims.md has no row for {claim.id} in its table of claims."
    exact, sampled = row.groups()
    judged = claim.check(lab)
    solved = {c.exact is not None and c.predicted is not None for c in judged.evidence}
    assert exact == ("some" if len(solved) > 1 else "all" if True in solved else "none")
    assert (sampled != "none") == any(check.sampled for check in judged.evidence)
    assert (manual.count(f"| `{claim.id}` |") > 1) == bool(judged.corrections)
