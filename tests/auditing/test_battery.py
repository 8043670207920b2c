"""The battery has no blind spot of the sorts that hide real faults."""

import itertools

import numpy as np
import pytest

import varsim as vs
from varsim.auditing import advantages, battery
from varsim.auditing.episodes import WIDTH, EpisodeTable
from varsim.auditing.kinds import KINDS

EVERY_ARGUMENT = {"rewards", "values", "gamma", "log_probs", "old_log_probs"}
FEATURES = {
    "discount": lambda problem: problem.gamma < 1,
    "lengths": lambda problem: len(problem.lengths) > 1,
    "stale samples": lambda problem: problem.stale,
    "a wrong critic": lambda problem: max(problem.lengths) > 1,  # each of these is tried with one
    "masks": lambda problem: problem.masked,
    "time limits": lambda problem: problem.cut,
}


@pytest.mark.parametrize("kind", ["tokens", "loss", "steps", "rollout"])
def test_every_pair_of_features_meets(kind):
    problems = KINDS[kind].problems(EVERY_ARGUMENT)
    features = set(FEATURES) - {"time limits" if KINDS[kind].padded else "masks"}
    apart = [
        (a, b)
        for a, b in itertools.combinations(sorted(features), 2)
        if not any(FEATURES[a](problem) and FEATURES[b](problem) for problem in problems)
    ]
    assert apart == []


@pytest.mark.parametrize("kind", ["tokens", "loss", "steps", "rollout"])
def test_the_policy_chooses_at_every_position(kind):
    tables = [EpisodeTable(problem) for problem in KINDS[kind].problems({"rewards"})]
    chosen = {t for table in tables for t in np.flatnonzero(table.psi.any((0, 2)))}
    assert chosen == set(range(WIDTH))


def test_stale_problems_visit_each_side_of_a_clip_with_each_sign_of_advantage():
    visited = set()
    for table in map(EpisodeTable, battery.stale()):
        advantages = table.returns - table.probability @ table.returns
        for ratio, advantage in zip(table.ratio, advantages, strict=True):
            visited.add((int(np.searchsorted([0.8, 1.2, 3], ratio)), advantage > 0))
    assert visited == set(itertools.product(range(4), (False, True)))


def test_every_problem_of_several_steps_is_tried_with_a_wrong_critic():
    tried = {outcome.name for outcome in vs.audit(advantages.vtrace, kind="steps").wrong_critic}
    problems = KINDS["steps"].problems(EVERY_ARGUMENT)
    assert tried == {problem.name for problem in problems if FEATURES["a wrong critic"](problem)}
