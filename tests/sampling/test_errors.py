"""Standard errors mean what they say, or the result says that they do not."""

import numpy as np
import pytest
from scipy import stats

import varsim as vs

RUNS = 1500
COIN, SKEWED = vs.Softmax([[0, 0]]), vs.Softmax([[0.5, -0.5], [0, 0.3], [-1, 0]])
CASES = {
    "bandit": (vs.MDP.bandit([1, 3], 1), COIN, vs.Reinforce(), 1),
    "one state": (vs.problems.pure_noise(horizon=5), COIN, vs.RewardToGo(), 1),
    "batches": (vs.problems.three_states(), SKEWED, vs.GAE("value", 0.5), 4),
    "ending": (vs.problems.stop_or_go(), COIN, vs.Reinforce("mean"), 1),
    "groups": (vs.problems.three_states(horizon=2), SKEWED, vs.RLOO(2), 1),
}


@pytest.mark.parametrize("case", CASES)
def test_95_percent_intervals_cover_95_percent_of_the_time(case):
    *setting, batch = CASES[case]
    exact = vs.exact(*setting, batch=batch)
    runs = [vs.simulate(*setting, n=4000, batch=batch, rng=seed) for seed in range(RUNS)]
    low, high = stats.binom.interval(1 - 1e-6, RUNS, 0.95)  # 92% and 97.5%
    for name in "mean", "variance", "total_variance":
        gaps = [(getattr(r, name) - getattr(exact, name)) / getattr(r, f"{name}_se") for r in runs]
        covered = np.sum(np.abs(gaps) < stats.t.ppf(0.975, runs[0].dof), axis=0)
        assert np.all((low <= covered) & (covered <= high)), (name, covered / RUNS)


def test_an_outcome_too_rare_to_be_met_is_named():
    lottery = vs.MDP.from_outcomes(0, [0, 1, 1], [1, 1 - 1e-7, 1e-7], 0, [1, 0, 1e8], horizon=1)
    with pytest.warns(vs.Unreliable, match="Rare actions or outcomes"):
        found = vs.simulate(lottery, COIN, vs.Reinforce(), n=10_000, rng=0)
    assert not found.reliable and not found.trusted.any()
    assert "mean little" in repr(found)


def test_a_rare_action_spoils_only_its_own_component():
    policy = vs.Softmax.from_probabilities([[0.5, 0.5 - 1e-7, 1e-7]])
    found = vs.simulate(vs.MDP.bandit([1, 2, 3], 1), policy, vs.Reinforce(), n=10_000, rng=0)
    assert found.reliable and found.trusted.tolist() == [[True, True, False]]


@pytest.mark.parametrize("weights", ["trajectory", "per-decision"])
def test_heavy_importance_weights_are_named(weights):
    estimator = vs.ImportanceWeighted(vs.Softmax([[0.6, 0]]), weights=weights)
    assert vs.simulate(vs.problems.pure_noise(horizon=3), COIN, estimator, n=10**5, rng=0).reliable
    with pytest.warns(vs.Unreliable, match="tail that this sample has hardly met"):
        vs.simulate(vs.problems.pure_noise(horizon=100), COIN, estimator, n=10**5, rng=0)


def test_the_truth_is_computed_only_when_asked_for(monkeypatch):
    asked = []
    monkeypatch.setattr("varsim.sampling.runs.truth_of", lambda *_: lambda: asked.append(1) or 0)
    found = vs.simulate(*CASES["bandit"][:3], n=1000, rng=0)
    assert repr(found) and not asked
    assert found.mse > 0 and asked == [1]


@pytest.mark.parametrize("batch", [1, 4])
def test_the_error_along_a_direction_counts_the_components_covariance(batch):
    setting = CASES["batches"][:3]
    direction = np.array([[1, -1], [0.5, 0], [0, 2]])
    draws = np.sum(vs.sample_estimates(*setting, n=10**5, rng=0) * direction, axis=(1, 2))
    found = vs.simulate(*setting, n=10**5, batch=batch, rng=1, along=direction)
    wanted = draws.std() / (10**5 * batch) ** 0.5
    assert found.along_se == pytest.approx(wanted, rel=6 / (2 * found.dof) ** 0.5)
    assert vs.simulate(*setting, n=1000, rng=0, along=np.ones((3, 2))).along_se < 1e-6


def test_a_run_that_should_meet_an_outcome_too_rare_to_draw_is_refused():
    lottery = vs.MDP.from_outcomes(0, [0, 1, 1], [1, 1 - 2e-10, 2e-10], 0, [1, 0, 1e12], horizon=1)
    for estimator in vs.Reinforce(), vs.Normalised("length"):
        with pytest.raises(ValueError, match="n is too large"):
            vs.simulate(lottery, COIN, estimator, n=6e10, rng=0)
