"""At the edges of float64, both engines give the right answer or a clear error."""

from functools import partial

import numpy as np
import pytest

import varsim as vs

COIN, UNIFORM = vs.Softmax([[0, 0]]), vs.Softmax(np.zeros((3, 2)))
SIMULATE = partial(vs.simulate, n=20_000, rng=0)
both_engines = pytest.mark.parametrize("solve", [vs.exact, SIMULATE], ids=["exact", "simulate"])


@both_engines
@pytest.mark.parametrize(
    "estimator", [vs.Reinforce("mean"), vs.RewardToGo("value"), vs.GAE("value", 0.5), vs.RLOO(3)]
)
@pytest.mark.parametrize(
    ("make", "policy"),
    [
        (partial(vs.problems.pure_noise, horizon=1), COIN),
        (vs.problems.pure_noise, COIN),
        (vs.problems.three_states, UNIFORM),
    ],
)
def test_a_baseline_removes_an_offset_of_a_billion(solve, estimator, make, policy):
    plain, offset = (solve(make(reward_mean=mean), policy, estimator) for mean in (0, 1e9))
    np.testing.assert_allclose(offset.variance, plain.variance, rtol=1e-5)
    np.testing.assert_allclose(offset.mean, plain.mean, atol=1e-5)


@both_engines
@pytest.mark.parametrize("horizon", [1, 10])
def test_the_variance_of_a_return_survives_an_offset_of_a_billion(solve, horizon):
    mdp = vs.problems.pure_noise(horizon=horizon, reward_mean=1e9)
    found = solve(mdp, COIN, vs.ImportanceWeighted(COIN, estimand="J"))
    assert found.mean == pytest.approx(horizon * 1e9, abs=0.2)
    assert found.variance == pytest.approx(horizon, rel=0.07)  # 7 standard errors


@pytest.mark.parametrize("size", [1e6, 1e7, 1e8, 1e9])
@pytest.mark.parametrize("batch", [1, 2])
def test_a_variance_that_its_mean_dwarfs_is_still_measured(size, batch):
    found = SIMULATE(vs.MDP.bandit([size, -size], 1), COIN, vs.Reinforce(), batch=batch)
    assert abs(found.total_variance - 0.5 / batch) < 7 * found.total_variance_se < 0.1
    assert found.reliable


def test_many_short_episodes_are_not_refused_for_room_that_they_do_not_need(monkeypatch):
    monkeypatch.setattr("varsim.sampling.episodes.MAX_STORED_STEPS", 10_000)
    mdp, hasty = vs.problems.stop_or_go(horizon=100), vs.Softmax([[-5, 0]])
    assert vs.sample_paths(mdp, hasty, n=1000, rng=0).lengths.mean() < 1.1
    with pytest.raises(ValueError, match="10,000 steps stored at once"):
        vs.sample_paths(mdp, vs.Softmax([[5, 0]]), n=1000, rng=0)


@pytest.mark.parametrize("gap", [40, 700])
def test_a_saturated_policy_keeps_its_tiny_gradient(gap):
    mdp, policy = vs.MDP.bandit([1, 0]), vs.Softmax([[gap, 0]])
    slope = np.exp(-gap) * np.array([[1, -1]])
    np.testing.assert_allclose(vs.gradient(mdp, policy), slope, rtol=1e-12)
    np.testing.assert_allclose(vs.exact(mdp, policy, vs.Reinforce()).mean, slope, rtol=1e-12)


@both_engines
def test_with_gamma_zero_only_the_first_step_counts(solve):
    found = solve(vs.problems.two_steps([1, 1], [5, 9], gamma=0), vs.Softmax(np.zeros((2, 2))),
                  vs.RewardToGo())  # fmt: skip
    np.testing.assert_allclose(found.variance, [[0.25, 0.25], [0, 0]], rtol=0.005)


@both_engines
def test_rewards_whose_squares_overflow_are_refused(solve):
    with pytest.raises(ValueError, match="range of float64"):
        solve(vs.problems.pure_noise(reward_mean=1e200), COIN, vs.Reinforce())


def test_weights_past_the_range_of_float64_are_refused():
    estimator = vs.ImportanceWeighted(vs.Softmax([[3, 0]]))
    with pytest.raises(ValueError, match="range of float64"):
        vs.exact(vs.problems.pure_noise(horizon=1000), COIN, estimator)


def test_very_long_episodes_do_not_look_biased():
    cliff = vs.MDP.from_gymnasium("CliffWalking-v1", horizon=None)  # 6,000 steps on average
    for estimator in vs.Reinforce(), vs.RewardToGo():
        found = vs.exact(cliff, vs.Softmax(np.zeros(cliff.shape)), estimator)
        assert (found.scale, found.cosine) == pytest.approx((1, 1), abs=1e-8)


@pytest.mark.parametrize("estimator", [vs.Reinforce(), vs.RLOO(2)])
def test_an_episode_past_the_limit_is_refused_and_never_cut_short(estimator):
    endless, stubborn = vs.problems.stop_or_go().replace(horizon=None), vs.Softmax([[16, 0]])
    with pytest.raises(ValueError, match="passed the limit of 1,000,000 steps"):
        SIMULATE(endless, stubborn, estimator, n=100)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n": 1}, ValueError, "n is 1"),
        ({"n": 2.5}, (TypeError, ValueError), "n is 2.5"),
        ({"n": 10**9, "batch": 10**9}, ValueError, "in trajectories"),
        ({"batch": 0}, ValueError, "batch is 0"),
        ({"workers": 0}, ValueError, "workers is 0"),
        ({"rng": "seven"}, (TypeError, ValueError), "rng"),
        ({"executor": 4}, TypeError, "executor"),
    ],
)
def test_a_bad_request_is_named(options, error, message):
    with pytest.raises(error, match=message):
        SIMULATE(vs.problems.pure_noise(), COIN, vs.Reinforce(), **options)


@pytest.mark.parametrize(("n", "noise"), [(500, 0), (300_000, 1.0)])
def test_recovering_a_dwarfed_variance_does_not_meet_rare_outcomes_too_often(n, noise):
    """A draw is 5e7, or 0 at the rare outcome, which a short run expects half a time."""
    rate, runs = 0.5 / 500 if n == 500 else 2e-5, 400 if n == 500 else 60
    rows = [
        (0, 0, 1 - 2 * rate, 0, 1e8, noise),
        (0, 0, 2 * rate, 0, 0, 0),
        (0, 1, 1, 0, -1e8, noise),
    ]
    mdp = vs.MDP.from_outcomes(*zip(*rows, strict=True), horizon=1)
    results = [SIMULATE(mdp, COIN, vs.Reinforce(), n=n, rng=k, warn=False) for k in range(runs)]
    met, expected = sum(n * (1 - x.mean[0, 0] / 5e7) for x in results), runs * n * rate
    assert abs(met - expected) < 5 * expected**0.5


def test_a_gradient_with_too_many_parameters_is_refused(monkeypatch):
    monkeypatch.setattr("varsim.sampling.runs.MAX_PARAMETERS", 5)
    with pytest.raises(ValueError, match="6 parameters, which passes the limit of 5"):
        SIMULATE(vs.problems.three_states(), UNIFORM, vs.Reinforce())
