import json
import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import varsim as vs
from varsim.comparison import measuring
from varsim.comparison.rows import CrossCheck

MDP = vs.problems.three_states(horizon=3)
POLICY = vs.Softmax([[0.3, -0.2], [0.0, 0.5], [-0.4, 0.1]])
MYOPIC = vs.GAE(np.zeros(3), lam=0.0)


def uniform(mdp):
    return vs.Softmax(np.zeros(mdp.shape))


def test_a_bandit_that_can_be_checked_on_paper():
    # A draw is (1/2, -1/2) half of the time, and otherwise 0.
    result = vs.compare(vs.MDP.bandit([1, 0]), vs.Softmax([[0, 0]]), [vs.Reinforce()], snr=3)
    row = result["Reinforce()"]
    assert (result.J, row.method, row.bias) == (0.5, "exact", 0)
    assert (row.scale, row.cosine, row.variance) == pytest.approx((1, 1, 1 / 8))
    assert (row.mse, row.batch) == pytest.approx((1 / 8 / 64, 9))


def test_rows_cost_the_same_in_trajectories():
    single, group = vs.compare(MDP, POLICY, [MYOPIC, vs.RLOO(4)], budget=20).estimators
    assert single.mse == pytest.approx(vs.exact(MDP, POLICY, MYOPIC, batch=20).mse)
    assert group.mse == pytest.approx(vs.exact(MDP, POLICY, vs.RLOO(4), batch=5).mse)
    assert single.bias == pytest.approx(np.linalg.norm(vs.exact(MDP, POLICY, MYOPIC).bias))


def test_the_batch_is_the_least_that_reaches_the_ratio():
    row = vs.compare(MDP, POLICY, [vs.RLOO(4)], snr=5)[0]

    def ratio(trajectories):
        moments = vs.exact(MDP, POLICY, vs.RLOO(4), batch=trajectories / 4)
        return np.linalg.norm(moments.mean) / math.sqrt(moments.total_variance)

    assert ratio(row.batch - 4) < 5 <= ratio(row.batch)


def test_rescaling_changes_the_mse_but_not_the_batch():
    rloo, centred = vs.compare(MDP, POLICY, [vs.RLOO(4), vs.DrGRPO(4)], snr=10).estimators
    assert (centred.scale, centred.cosine, centred.batch) == pytest.approx((0.75, 1, rloo.batch))
    assert centred.bias > rloo.bias == 0


def test_no_batch_helps_an_estimator_that_goes_downhill():
    result = vs.compare(MDP, POLICY, [MYOPIC])
    assert result[0].cosine < 0
    assert result[0].batch == math.inf
    assert "never" in str(result)


def rare_goal():
    """Whatever the policy, the goal is reached in the end and pays 1."""
    s, a = np.indices((8, 4)).reshape(2, -1)
    reached = np.where(a == 0, s + 1, np.maximum(s - 1, 0))
    ends = reached == 8
    return vs.MDP.from_outcomes(s, a, 1, reached.clip(max=7), ends, 0, ends, horizon=None)


@pytest.mark.parametrize("mdp", [MDP.replace(reward=0.1), rare_goal()])
def test_a_gradient_of_zero_has_no_cosine_and_no_batch(mdp):
    result = vs.compare(mdp, uniform(mdp), [vs.Reinforce(), vs.TD("value")])
    for row in result.estimators:
        assert (row.bias, row.scale, row.cosine, row.batch) == (0, None, None, None)
    assert "The gradient is 0" in str(result)
    json.dumps(result.to_dict(), allow_nan=False)


def test_a_tiny_gradient_is_still_a_gradient():
    mdp, policy = vs.MDP.bandit([1, 0]), vs.Softmax([[30, 0]])
    row = vs.compare(mdp, policy, [vs.GRPO(4)])[0]
    assert row.biased
    assert row.scale == pytest.approx(1.5, rel=1e-3)


def test_a_variance_that_underflows_is_not_called_zero():
    row = vs.compare(vs.MDP.bandit([1e-170, 0]), vs.Softmax([[0, 0]]), [vs.Reinforce()], snr=9)[0]
    assert (row.variance, row.batch, "too small" in row.failure) == (None, None, True)


def test_a_large_reward_offset_is_no_bias():
    mdp = MDP.replace(reward=MDP.outcomes.reward + 1e6)
    unbiased = [vs.Reinforce(), vs.RewardToGo(), vs.RLOO(2), vs.TD("value")]
    assert [row.bias for row in vs.compare(mdp, POLICY, unbiased).estimators] == [0] * 4


def test_an_endless_problem_has_infinite_variances_where_they_are_so():
    mdp = MDP.replace(horizon=None)
    result = vs.compare(mdp, POLICY, [vs.Reinforce(), vs.RewardToGo()])
    assert (result[0].variance, result[0].mse, result[0].batch) == (math.inf,) * 3
    long = vs.exact(MDP.replace(horizon=400), POLICY, vs.RewardToGo())
    assert result[1].variance == pytest.approx(long.total_variance)
    assert (
        json.loads(json.dumps(result.to_dict(), allow_nan=False))["estimators"][0]["mse"] == "inf"
    )


def test_what_is_intractable_is_sampled_and_marked():
    result = vs.compare(MDP, POLICY, [vs.Reinforce(), vs.GRPO(8)], sample=80_000)
    assert [row.method for row in result.estimators] == ["exact", "sampled"]
    assert "GRPO(8) *" in str(result)
    assert "* Sampled, on 80,000 trajectories" in str(result)


@pytest.fixture
def all_sampled(monkeypatch):
    monkeypatch.setattr(measuring, "_MAX_WORK", 0)


def test_a_sampled_row_holds_measurements_and_never_the_truth(all_sampled):
    estimators = [vs.RewardToGo("value"), MYOPIC, vs.DrGRPO(2)]
    result = vs.compare(MDP, POLICY, estimators, sample=400_000)
    for estimator, row in zip(estimators, result.estimators, strict=True):
        truth = vs.exact(MDP, POLICY, estimator)
        assert row.method == "sampled"
        assert abs(row.variance - truth.variance_per_trajectory) < 6 * row.variance_se
        assert 0 < abs(row.scale - truth.scale) < 6 * row.scale_se
        assert row.cosine == pytest.approx(truth.cosine, abs=0.1)
        assert np.linalg.norm(truth.bias) < row.bias_bound
    assert [row.biased for row in result.estimators] == [None, True, True]
    assert result.to_dict()["estimators"][0]["bias"] is None
    assert "would be slow" in str(result)


def test_a_scale_is_measured_where_the_noise_hides_the_bias(all_sampled):
    mdp = vs.problems.random_sparse(300, horizon=10)
    row = vs.compare(mdp, uniform(mdp), [vs.DrGRPO(8)], sample=400_000)[0]
    truth = vs.exact(mdp, uniform(mdp), vs.DrGRPO(8))
    assert (row.biased, row.bias) == (True, None)
    assert row.scale == pytest.approx(0.875, abs=6 * row.scale_se)
    signal = 0.875 * np.linalg.norm(truth.gradient)
    assert row.batch == pytest.approx(truth.variance_per_trajectory / signal**2, rel=0.15)


def test_a_row_is_sampled_further_within_the_budget_and_then_left_open(all_sampled, monkeypatch):
    monkeypatch.setattr(measuring, "_STEPS", 10_000)
    rows = []
    for gap in (10, 0.5, 0.001):
        mdp = vs.MDP.bandit([gap, 0], 0.3)
        result = vs.compare(mdp, uniform(mdp), [vs.Reinforce()])
        rows.append((result[0].trajectories, result[0].scale is None, result[0].batch is None))
    assert rows == [(10**4, False, False), (10**4, False, False), (10**5, True, True)]
    assert "? is what the sample left open" in str(result)
    mdp = vs.MDP.bandit([1, 0], 1.5)
    row = vs.compare(mdp, uniform(mdp), [vs.Reinforce()])[0]
    assert (row.trajectories, row.scale) == (10**5, pytest.approx(1, abs=0.06))


def test_draws_that_are_all_zero_bound_no_bias(all_sampled):
    result = vs.compare(vs.MDP.bandit([1, 1]), estimators=[vs.RLOO(2)], sample=1000)
    assert (result[0].bias, "<" in str(result)) == (0, False)


def test_a_sample_that_cannot_be_trusted_gives_no_figures(all_sampled):
    mdp, policy = vs.MDP.bandit([1, 0, 0.5]), vs.Softmax([[0, -4, -9]])
    row = vs.compare(mdp, policy, [vs.Reinforce()], sample=10_000)[0]
    assert row.warnings
    assert (row.bias, row.scale, row.variance, row.total_variance, row.mse) == (None,) * 5
    assert (row.bias_se, row.scale_se, row.variance_se) == (None,) * 3


@dataclass(frozen=True, eq=False, repr=False)
class Broken(vs.Estimator):
    def lower(self, mdp, policy):
        return vs.estimators.PathRule(
            vs.Reinforce().lower(mdp, policy).chain, lambda paths: {}["advantage"]
        )


def test_a_row_that_fails_costs_that_row_alone():
    result = vs.compare(MDP, POLICY, [Broken(), vs.TD(np.zeros(7)), vs.Reinforce()])
    assert [row.method for row in result.estimators] == ["failed", "failed", "exact"]
    assert "KeyError('advantage')" in str(result)
    assert result.to_dict()["estimators"][1]["variance"] is None
    with pytest.raises(ValueError, match="critic has shape"):
        vs.compare(MDP, POLICY, [vs.TD(np.zeros(7))])


def test_episodes_too_long_to_sample_cost_only_the_sampled_rows():
    mdp = vs.MDP.from_outcomes(
        0, [0, 0, 1], [1 - 1e-9, 1e-9, 1], 0, [1, 0, 2], 0, [0, 1, 0], horizon=None
    )
    result = vs.compare(mdp, uniform(mdp), [vs.GRPO(8), vs.TD("value")])
    assert [row.method for row in result.estimators] == ["failed", "exact"]
    assert "too many to sample" in result[0].failure


def test_frozen_lakes_variance_comes_mostly_from_the_ice():
    mdp = vs.MDP.from_gymnasium("FrozenLake-v1")
    result = vs.compare(mdp, estimators=[vs.TD("value"), vs.RLOO(2)])
    assert result[0].shares["transitions"] == pytest.approx(0.00958 / 0.01051, abs=1e-3)
    assert result[1].shares is None
    assert result.remedies.removable == pytest.approx(0.01369 / 0.13825, abs=1e-3)
    assert "at most 10%" in result.remedies.advice
    assert "can reduce what comes from the transitions (80%)." in result.remedies.advice


@given(st.integers(0, 10**6))
@settings(max_examples=5)
def test_no_state_baseline_removes_more_than_is_said(seed):
    rng = np.random.default_rng(seed)
    mdp = vs.problems.random_sparse(3, 2, 2, horizon=3, stop=0.2, reward_std=0.3, rng=seed)
    policy = vs.Softmax(2 * rng.normal(size=mdp.shape))
    plain = vs.compare(mdp, policy, [vs.RewardToGo()])

    def variance(baseline):
        return vs.exact(mdp, policy, vs.RewardToGo(baseline.reshape(3, 3))).total_variance

    # The variance is a sum of one parabola for each step and state.
    at_zero, gain = plain[0].variance, 0
    for unit in np.eye(9):
        up, down = variance(unit), variance(-unit)
        curvature = (up + down) / 2 - at_zero
        gain += ((up - down) / 4) ** 2 / curvature if curvature > 1e-12 else 0
    assert plain.remedies.removable == pytest.approx(gain / at_zero, abs=1e-6)


@pytest.mark.parametrize(
    ("mdp", "said", "unsaid"),
    [
        (vs.MDP.bandit([1, 0]), "removes all", "critic"),
        (vs.problems.pure_noise(), "cannot lower", "transitions"),
        (vs.MDP.bandit([1000, 1000], 1.0), "all but 0.0001%", "(0%)"),
        # The baseline t + 2 would remove all of this one's variance.
        (vs.problems.stop_or_go(horizon=None).replace(reward=[1, 0]), "step may do better", "Only"),
        (vs.problems.rival_prompts(), "only more samples", "critic"),
    ],
)
def test_the_advice_fits_the_problem(mdp, said, unsaid):
    advice = vs.compare(mdp, uniform(mdp), [vs.Reinforce()]).remedies.advice
    assert said.lower() in advice.lower()
    assert unsaid not in advice


def test_off_policy_estimates_of_J_side_by_side():
    # Each ratio has variance v = 0.16, and the rewards are noise of variance 1.
    mdp, target = vs.problems.pure_noise(horizon=10), vs.Softmax.from_probabilities([[0.7, 0.3]])
    result = vs.compare(mdp, target, behavior=uniform(mdp))
    per_decision = 1.16 * (1.16**10 - 1) / 0.16
    assert {row.name: row.variance for row in result.estimators} == pytest.approx(
        {
            "whole trajectory": 10 * 1.16**10,
            "per-decision": per_decision,
            "doubly robust": per_decision,
            "marginal": 10 * 1.16,
        }
    )
    assert {(row.bias, row.batch) for row in result.estimators} == {(0, None)}
    assert "J is 0 here" in str(result)


def test_a_behaviour_that_does_not_cover_the_policy_is_refused():
    with pytest.raises(ValueError, match="does not cover"):
        vs.compare(MDP, POLICY, behavior=vs.Softmax.from_probabilities([[1, 0]] * 3))


def test_a_gaussian_policy():
    mdp, policy = vs.problems.gaussian_action(), vs.Gaussian(0, offset=1)
    result = vs.compare(mdp, policy, sample=200_000)
    assert result["Reinforce()"].variance == pytest.approx(30 + 136)
    assert result["Pathwise()"].variance == pytest.approx(4 + 12)
    assert not any(row.biased or row.cross_check.agrees is False for row in result.estimators)
    assert result["Pathwise()"].cross_check.agrees
    with pytest.raises(ValueError, match="GRPO"):
        vs.compare(mdp, policy, [vs.GRPO(4)])


def test_calls_on_threads_leave_the_warning_filters_alone():
    vs.compare(MDP, POLICY, [vs.GRPO(2)], sample=100)  # imports may add filters
    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: vs.compare(MDP, POLICY, [vs.GRPO(2)], sample=100), range(4)))
    assert warnings.filters == before


def test_the_cross_check_tells_the_right_estimator_from_another():
    assert vs.compare(MDP, POLICY, [MYOPIC], sample=100_000)[0].cross_check.agrees is True
    sampled = vs.simulate(MDP, POLICY, vs.RewardToGo(), n=100_000, rng=0)
    same_mean = vs.exact(MDP, POLICY, vs.RewardToGo(0.5))
    assert CrossCheck.of(same_mean, sampled).agrees is False
    turned = vs.exact(MDP.replace(reward=-MDP.outcomes.reward), POLICY, vs.RewardToGo())
    assert CrossCheck.of(turned, sampled).agrees is False


def test_a_cross_check_too_small_to_fail_confirms_nothing():
    assert vs.compare(MDP, POLICY, [MYOPIC], sample=100)[0].cross_check.agrees is None


def test_names_show_and_stay_text():
    mdp = vs.MDP.bandit([0, 1]).replace(state_names=["<i>"], action_names=["a", "\x1b[2J"])
    result = vs.compare(mdp, vs.Softmax([[0, 0]]), {"<b>\x1b": vs.Reinforce()})
    assert r"state '<i>', action '\x1b[2J'" in str(result)
    assert "\x1b" not in str(result)
    assert "&lt;b&gt;" in result._repr_html_()
    assert "<i>" not in result._repr_html_()


def test_estimators_that_print_alike_each_get_a_row():
    assert len(vs.compare(MDP, POLICY, [MYOPIC, vs.GAE(np.ones(3), lam=0.0)])) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimators": []}, "estimators is empty"),
        ({"estimators": "gae"}, "estimators must be a list"),
        ({"estimators": [vs.Reinforce]}, r"estimators\[0\] must be an instance"),
        ({"estimators": [vs.ImportanceWeighted(POLICY, estimand="J")]}, "estimates J"),
        ({"estimators": [vs.Reinforce()], "behavior": POLICY}, "estimates the gradient"),
        ({"budget": 0}, "budget is 0"),
        ({"snr": -1}, "snr is -1"),
        ({"sample": 1}, "sample is 1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        vs.compare(MDP, POLICY, **arguments)


def test_a_sample_of_zeros_does_not_refute_a_variance_that_is_all_but_zero():
    mdp, policy = vs.MDP.bandit([1, 1]), vs.Softmax([[0, 0]])
    zeros = vs.simulate(mdp, policy, vs.Reinforce(1), n=1000, rng=0)
    near, far = (vs.exact(mdp, policy, vs.Reinforce(baseline)) for baseline in (1 + 1e-12, 2))
    assert (CrossCheck.of(near, zeros).agrees, CrossCheck.of(far, zeros).agrees) == (None, False)
