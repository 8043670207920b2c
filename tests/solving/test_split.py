"""The split equals what conditioning on every history gives."""

from collections import defaultdict

import enumerator
import gymnasium
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import varsim as vs
from varsim import testing
from varsim.estimators import Recursion
from varsim.solving.split import SOURCES

FLAG, ESTIMAND = st.booleans(), st.sampled_from(["gradient", "J"])


def among(*options):
    return st.sampled_from(options)


RECURSIONS = {
    "whole": lambda m: st.builds(vs.Reinforce, among(1.5, "mean", "optimal")),
    "to-go": lambda m: st.builds(vs.RewardToGo, testing.baselines(m), FLAG),
    "gae": lambda m: st.builds(vs.GAE, testing.critics(m), among(0.5, 0), cut=among(None, 2)),
    "q": lambda m: st.builds(vs.QWeighted, testing.critics(m, per_action=True)),
    "weighted": lambda m: st.builds(
        vs.ImportanceWeighted,
        testing.behaviors(m),
        among("trajectory", "per-decision", "one-step", "none"),
        estimand=ESTIMAND,
    ),
    "v-trace": lambda m: st.builds(
        vs.VTrace, testing.behaviors(m), testing.critics(m), estimand=ESTIMAND
    ),
    "doubly-robust": lambda m: st.builds(
        vs.DoublyRobust,
        testing.behaviors(m),
        testing.critics(m, per_action=True),
        among("per-decision", "marginal"),
    ),
}


def events(mdp, episode):
    """The start state, and then each step's action, outcome and noisy reward."""
    o, found = mdp.outcomes, [episode[0].s]
    for step in episode:
        here = (o.state == step.s) & (o.action == step.a)
        here &= (
            o.terminated
            if step.following is None
            else ~o.terminated & (o.next_state == step.following)
        )
        rows = np.flatnonzero(here & np.isclose(abs(o.reward - step.r), o.reward_std))
        assume(len(rows) <= 1)  # or the step would not tell which outcome it was
        found += [step.a, tuple(rows), step.r]
    return tuple(found)


def by_conditioning(mdp, policy, estimator):
    world = enumerator.World(mdp, policy)
    episodes, formula = enumerator.FORMULAS[type(estimator).__name__](world, estimator)
    chance, weighted = defaultdict(float), defaultdict(float)
    for p, draw in episodes:
        history, estimate = events(mdp, draw[0] if isinstance(draw, list) else draw), formula(draw)
        for length in range(len(history) + 1):
            chance[history[:length]] += p
            weighted[history[:length]] += p * estimate
    parts = np.zeros((4, *np.shape(weighted[()])))
    for history in filter(None, chance):
        change = weighted[history] / chance[history] - weighted[history[:-1]] / chance[history[:-1]]
        parts[0 if len(history) == 1 else 1 + (len(history) - 2) % 3] += chance[history] * change**2
    return parts


def parts(*request):
    split = vs.variance_split(*request)
    return np.array([getattr(split, source) for source in SOURCES])


@pytest.mark.parametrize("kind", RECURSIONS)
@given(data=st.data())
def test_the_parts_match_conditioning_on_histories_and_add_up(kind, data):
    mdp, policy = data.draw(testing.cases(max_actions=2))
    estimator = data.draw(RECURSIONS[kind](mdp))
    assume(isinstance(estimator.lower(mdp, policy), Recursion))
    found = parts(mdp, policy, estimator)
    np.testing.assert_allclose(found, by_conditioning(mdp, policy, estimator), 1e-8, 1e-9)
    np.testing.assert_allclose(found.sum(0), vs.exact(mdp, policy, estimator).variance, 1e-9, 1e-12)


@given(testing.cases(horizons=among(3, None)), st.data())
def test_a_state_baseline_changes_only_the_actions_part(case, data):
    estimator = vs.RewardToGo(data.draw(testing.baselines(case[0])))
    others = [0, 2, 3]
    np.testing.assert_allclose(
        parts(*case, estimator)[others], parts(*case, vs.RewardToGo())[others], 1e-8, 1e-10
    )


@given(testing.cases(horizons=st.none()), among(vs.Reinforce(1.0), vs.GAE(1.0, 0.5)))
def test_no_horizon_is_the_limit_of_a_long_one(case, estimator):
    mdp, policy = case
    long = parts(mdp.replace(horizon=200), policy, estimator)
    np.testing.assert_allclose(parts(mdp, policy, estimator), long, 1e-7, 1e-10)


@pytest.mark.parametrize(
    ("estimator", "actions", "transitions"),
    [
        (vs.RewardToGo(), 0.02740, 0.11085),
        (vs.RewardToGo("value"), 0.01371, 0.11085),
        (vs.TD("value"), 0.00093, 0.00958),
    ],
)
def test_on_frozen_lake_the_ice_matters_most(estimator, actions, transitions):
    lake = vs.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"))
    totals = vs.variance_split(lake, vs.Softmax(np.zeros(lake.shape)), estimator).totals
    assert totals == pytest.approx([0, actions, transitions, 0], abs=5e-6)


def test_shares_are_unknown_where_the_variance_is_0_or_infinite():
    policy = vs.Softmax([[0, 0]])
    assert vs.variance_split(vs.MDP.bandit([1, -1]), policy, vs.Reinforce()).shares is None
    endless = vs.MDP(np.ones((1, 2, 1)), [[1, 0]], gamma=0.9, horizon=None)
    split = vs.variance_split(endless, policy, vs.Reinforce())
    assert (split.actions == np.inf).all() and split.shares is None and not split.noise.any()


@pytest.mark.parametrize("estimator", [vs.GRPO(4), vs.RLOO(2), vs.Normalised("length")])
def test_other_estimators_are_refused_by_name(estimator):
    with pytest.raises(vs.Intractable, match=rf"{type(estimator).__name__}.*cannot be split"):
        vs.variance_split(vs.problems.stop_or_go(), vs.Softmax([[0, 0]]), estimator)
