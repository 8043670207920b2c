import json
import math

import numpy as np
import pytest

import varsim as vs
from varsim.comparison import measuring
from varsim.comparison.results import CrossCheck

MDP = vs.problems.three_states(horizon=3)
POLICY = vs.Softmax([[0.3, -0.2], [0.0, 0.5], [-0.4, 0.1]])
MYOPIC = vs.GAE(np.zeros(3), lam=0.0)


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


def test_a_gradient_of_zero_is_not_mistaken_for_a_signal():
    result = vs.compare(MDP.replace(reward=0.1), POLICY, [vs.Reinforce(), vs.TD("value")])
    assert [(row.bias, row.scale, row.batch) for row in result.estimators] == [
        (0, None, math.inf)
    ] * 2
    assert "The gradient is 0" in str(result)
    json.dumps(result.to_dict(), allow_nan=False)


def test_what_is_intractable_is_sampled_and_marked():
    result = vs.compare(MDP, POLICY, [vs.Reinforce(), vs.GRPO(8)], sample=80_000)
    assert [row.method for row in result.estimators] == ["exact", "sampled"]
    assert "GRPO(8) *" in str(result)
    assert "* Sampled, on 80,000 trajectories" in str(result)


def test_a_problem_that_is_too_large_is_sampled_to_the_same_answers(monkeypatch):
    estimators = [vs.RewardToGo("value"), MYOPIC, vs.DrGRPO(2)]
    exact = vs.compare(MDP, POLICY, estimators)
    monkeypatch.setattr(measuring, "_MAX_WORK", 10)
    sampled = vs.compare(MDP, POLICY, estimators, sample=200_000)
    for truth, row in zip(exact.estimators, sampled.estimators, strict=True):
        assert row.method == "sampled"
        assert abs(row.variance - truth.variance) < 6 * row.variance_se
        assert abs(row.bias - truth.bias) < 6 * row.bias_se
        assert (row.bias == 0) == (truth.bias == 0)
    assert "would be slow" in str(sampled)


def test_the_cross_check_tells_the_right_estimator_from_another():
    assert vs.compare(MDP, POLICY, [MYOPIC], sample=100_000)[0].cross_check.agrees is True
    sampled = vs.simulate(MDP, POLICY, vs.RewardToGo(), n=100_000, rng=0)
    same_mean = vs.exact(MDP, POLICY, vs.RewardToGo(0.5))
    assert CrossCheck.of(same_mean, sampled, 1).agrees is False
    turned = vs.exact(MDP.replace(reward=-MDP.outcomes.reward), POLICY, vs.RewardToGo())
    assert CrossCheck.of(turned, sampled, 1).agrees is False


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
        ({"budget": 0}, "budget is 0"),
        ({"snr": -1}, "snr is -1"),
        ({"sample": 1}, "sample is 1"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        vs.compare(MDP, POLICY, **arguments)
