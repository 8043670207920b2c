"""Each shape of problem takes its own way through the kernels. All must give the exact moments."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import stdtrit

import varsim as vs
from varsim import testing

FALSE_ALARM = 1e-10  # for each component that is compared

# States, actions, horizon, and whether episodes can end early.
SHAPES = {
    "few arms": (1, 3, 1, False),
    "many arms": (1, 40, 1, False),
    "contexts": (5, 3, 1, False),
    "one state": (1, 3, 7, False),
    "one state, longer than a block": (1, 2, 150, False),
    "one state, sixteen branches": (1, 8, 3, False),
    "one state, many actions": (1, 20, 4, False),
    "few states": (3, 2, 6, False),
    "many states": (40, 3, 4, False),
    "few states, ending": (3, 2, 60, True),
    "many states, ending": (60, 3, 5, True),
    "many states, long": (150, 4, 90, False),
    "no horizon": (3, 2, None, True),
}


def problem(S, A, horizon, ending):
    rng = np.random.default_rng(S * A)
    state, action, branch = np.indices((S, A, 2)).reshape(3, -1)
    stops = ending & (action == 0) & (branch == 0)
    return vs.MDP.from_outcomes(
        state,
        action,
        np.where(branch, 0.7, 0.3),
        (state + action + 3 * branch + 1) % S,
        rng.normal(0.5, 1, len(state)),
        rng.uniform(0, 1, len(state)),
        stops,
        start=np.full(S, 1 / S),
        horizon=horizon,
        gamma=0.9,
    )


def estimators(mdp, policy):
    rng = np.random.default_rng(1)
    near = vs.Softmax(policy.logits + rng.normal(0, 0.03, mdp.shape))
    critic = rng.normal(size=mdp.shape[0])
    return [
        vs.Reinforce(0.5),
        vs.Reinforce("optimal"),
        vs.RewardToGo("value"),
        vs.GAE(critic, 0.7),
        vs.ActionBaseline(rng.normal(size=mdp.shape)),
        vs.ImportanceWeighted(near),
        vs.ImportanceWeighted(near, weights="per-decision", estimand="J"),
        vs.VTrace(near, critic),
        vs.DoublyRobust(near),
        vs.DoublyRobust(near, weights="marginal"),
        vs.RLOO(3),
    ]


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_sampling_agrees_with_the_exact_moments(shape, features, batch):
    mdp, rng = problem(*SHAPES[shape]), np.random.default_rng(2)
    policy = vs.Softmax(rng.normal(0, 0.3, mdp.shape))
    if features:
        policy = vs.Softmax([0.2, -0.1, 0.1], rng.normal(size=(*mdp.shape, 3)))
    for estimator in estimators(mdp, policy):
        exact = vs.exact(mdp, policy, estimator, batch=batch)
        found = vs.simulate(mdp, policy, estimator, n=200_003 // batch, batch=batch, rng=0)
        z = -stdtrit(found.dof, FALSE_ALARM / 2)
        for name in "mean", "variance", "total_variance":
            gap = np.abs(getattr(found, name) - getattr(exact, name))
            assert np.all(gap <= z * getattr(found, f"{name}_se") + 1e-9), (estimator, name)
        assert z * found.total_variance_se < 0.25 * exact.total_variance  # so that it could fail


@pytest.mark.filterwarnings("ignore::varsim.Unreliable")
@given(testing.cases(), st.integers(1, 40), st.data())
def test_generated_problems_have_the_exact_mean(case, batch, data):
    mdp, n = case[0], 200_000 // batch
    critic, behavior = data.draw(testing.critics(mdp)), data.draw(testing.behaviors(mdp))
    for estimator in (
        vs.Reinforce("optimal"),
        vs.GAE(critic, 0.5, cut=2),
        vs.VTrace(behavior, critic),
    ):
        exact = vs.exact(*case, estimator, batch=batch)
        found = vs.simulate(*case, estimator, n=n, batch=batch, rng=0)
        close = abs(found.mean - exact.mean) <= 8 * np.sqrt(exact.variance / n) + 1e-9
        assert np.all(close | ~found.trusted)


@pytest.mark.filterwarnings("ignore::varsim.Unreliable")
@pytest.mark.parametrize("n", [2, 15, 17, 1001, 70_001])
@pytest.mark.parametrize("shape", SHAPES)
def test_exactly_n_draws_count(shape, n):
    """Every draw is ±1, so the mean gives their counts, and those give the variance."""
    S, A, horizon, _ = SHAPES[shape]
    mdp, features = problem(*SHAPES[shape]), np.zeros((S, A, 1))
    features[:, :2, 0] = 1, -1
    policy = vs.Softmax([0], features)
    coin = vs.Softmax.from_probabilities(np.tile(np.arange(A) < 2, (S, 1)) / 2)
    found = vs.simulate(mdp.replace(gamma=0), policy, FirstScore(coin), n=n, rng=n)
    heads = (found.mean[0] + 1) / 2 * n
    assert heads == pytest.approx(round(heads), abs=1e-6)
    assert found.variance[0] == pytest.approx((1 - found.mean[0] ** 2) * n / (n - 1), abs=1e-9)
    assert (found.n, found.trajectories) == (n, n)
    assert n <= found.steps <= n * (horizon or 1000)


@pytest.mark.parametrize("shape", SHAPES)
def test_single_draws_have_the_exact_moments(shape):
    mdp, n = problem(*SHAPES[shape]), 10_007
    policy = vs.Softmax(np.zeros(mdp.shape))
    for estimator in estimators(mdp, policy):
        exact, draws = (
            vs.exact(mdp, policy, estimator),
            vs.sample_estimates(mdp, policy, estimator, n=n, rng=0),
        )
        assert draws.shape == (n, *np.shape(exact.mean))
        squares = ((draws - exact.mean) ** 2).reshape(n, -1).sum(1)
        assert abs(squares.mean() - exact.total_variance) < 8 * squares.std() / n**0.5
        assert np.sum((draws.mean(0) - exact.mean) ** 2) < 50 * exact.total_variance / n


@pytest.mark.parametrize(
    "estimator",
    [
        vs.GRPO(4, prompts=2, average="batch"),
        vs.GRPO(5, eps=0.1, ddof=0, average="response"),
        vs.MovingAverage(2, 0.5, size=2),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    "shape", ["few arms", "one state", "few states, ending", "many states, ending"]
)
def test_compiled_groups_agree_with_the_same_rule_on_stored_paths(shape, estimator):
    mdp = problem(*SHAPES[shape])
    policy = vs.Softmax(np.zeros(mdp.shape))
    one, other = (
        vs.simulate(mdp, policy, x, n=20_003, batch=2, rng=seed, warn=False)
        for seed, x in enumerate([estimator, Uncompiled(estimator)])
    )
    for name in "mean", "total_variance":
        error = np.hypot(*(getattr(x, f"{name}_se") for x in (one, other)))
        assert np.all(np.abs(getattr(one, name) - getattr(other, name)) <= 7 * error)
    assert one.steps == pytest.approx(other.steps, rel=0.02)


@pytest.mark.parametrize("shape", ["one state", "few states", "many states"])
def test_a_discounted_problem_that_never_ends_has_the_exact_moments(shape):
    mdp = problem(*SHAPES[shape]).replace(horizon=None, gamma=0.5)
    policy = vs.Softmax(np.zeros(mdp.shape))
    for estimator in vs.RewardToGo(), vs.GAE("value", 0.5):
        exact, found = (
            vs.exact(mdp, policy, estimator),
            vs.simulate(mdp, policy, estimator, n=30_000, rng=0),
        )
        assert found.steps == 53 * found.n  # 2^-53 is float64's rounding
        assert np.all(np.abs(found.mean - exact.mean) < 7 * found.mean_se)
        assert abs(found.total_variance - exact.total_variance) < 7 * found.total_variance_se


def test_episodes_that_outgrow_their_buffer_give_the_same_draws(monkeypatch):
    mdp = problem(*SHAPES["no horizon"])
    setting = mdp, vs.Softmax(np.zeros(mdp.shape)), vs.RewardToGo()
    roomy = vs.simulate(*setting, n=5000, rng=0)
    monkeypatch.setattr("varsim.sampling.episodes._SHORT", 1)
    monkeypatch.setattr("varsim.sampling.episodes._SLACK", 0)
    assert vs.simulate(*setting, n=5000, rng=0).variance.tolist() == roomy.variance.tolist()


class Uncompiled(vs.Estimator):
    def __init__(self, estimator):
        vars(self)["estimator"] = estimator

    def lower(self, mdp, policy):
        return replace(self.estimator.lower(mdp, policy), centring=None)


class FirstScore(vs.Estimator):
    def __init__(self, behavior):
        vars(self)["behavior"] = behavior

    def lower(self, mdp, policy):
        chain = vs.estimators.on_policy(mdp, self.behavior)
        return vs.estimators.Recursion(chain, gain=0, carry=0, offset=np.ones((1, *mdp.shape)))


def test_a_policy_with_too_many_parameters_is_refused(monkeypatch):
    monkeypatch.setattr("varsim.sampling.recursions.MAX_PARAMETERS", 5)
    with pytest.raises(ValueError, match="6 parameters"):
        vs.simulate(vs.problems.three_states(), vs.Softmax(np.zeros((3, 2))), vs.RLOO(2), n=10)
