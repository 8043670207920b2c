"""Problems wide enough for the components to go in several blocks, or in none."""

from functools import partial

import numpy as np
import pytest
from pytest import approx

import varsim as vs
from varsim.dynamics import components


@pytest.mark.parametrize("horizon", [5, None])
@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("estimator", [vs.Reinforce("optimal"), vs.GAE(1.0, 0.5)], ids=repr)
def test_a_table_has_the_parts_of_its_one_hot_features(estimator, noise, horizon, monkeypatch):
    """With features every state has a score, so no shortcut for the other states is taken."""
    monkeypatch.setattr(components, "_HELD", 2000)
    mdp = vs.problems.random_sparse(20, 3, 2, horizon=5)
    ends = np.arange(len(mdp.outcomes.state)) % 4 == 0
    mdp = mdp.replace(horizon=horizon, gamma=0.9, reward_std=noise, terminated=ends)
    logits = np.random.default_rng(0).normal(size=mdp.shape)
    one_hot = vs.Softmax(logits.ravel(), np.eye(logits.size).reshape(*mdp.shape, -1))
    table, features = (vs.variance_split(mdp, p, estimator) for p in (vs.Softmax(logits), one_hot))
    for part in "start", "actions", "transitions", "noise":
        assert getattr(table, part).ravel() == approx(getattr(features, part), rel=1e-9, abs=1e-14)
    assert table.variance == approx(vs.exact(mdp, vs.Softmax(logits), estimator).variance, rel=1e-9)


@pytest.mark.parametrize(
    "make",
    [
        lambda _: vs.Reinforce("optimal"),
        lambda _: vs.RewardToGo("optimal"),
        vs.ImportanceWeighted,
        partial(vs.ImportanceWeighted, weights="per-decision"),
    ],
)
def test_many_arms_have_the_parts_of_the_recursion(make, monkeypatch):
    rng = np.random.default_rng(0)
    mdp = vs.problems.bernoulli_bandit(rng.random((2, 300))).replace(reward_std=0.5)
    policy, behavior = map(vs.Softmax, rng.normal(size=(2, 2, 300)))
    short = vs.variance_split(mdp, policy, make(behavior))
    monkeypatch.setattr(components, "_MANY_ARMS", 1000)
    long = vs.variance_split(mdp, policy, make(behavior))
    for part in "start", "actions", "transitions", "noise":
        assert getattr(short, part) == approx(getattr(long, part), rel=1e-9, abs=1e-18)


def test_a_bandit_of_a_hundred_thousand_arms():
    A = 100_000
    bandit, policy = vs.MDP.bandit(np.full(A, 3.0), 2.0), vs.Softmax(np.zeros((1, A)))
    for estimator, square in (vs.Reinforce(), 13), (vs.Reinforce("optimal"), 4), (vs.RLOO(2), 4):
        assert vs.exact(bandit, policy, estimator).total_variance == approx(square * (1 - 1 / A))


@pytest.mark.parametrize("horizon", [41, 300])
def test_a_critic_that_explains_everything_leaves_no_variance(horizon):
    mdp = vs.problems.pure_noise(horizon=horizon, reward_mean=1.2140901269086788, reward_std=0)
    assert vs.exact(mdp, vs.Softmax([[0, 0]]), vs.RewardToGo("value")).total_variance == 0
