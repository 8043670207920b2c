"""Published values, and the counterexamples that can be checked on paper."""

import numpy as np
import pytest
from pytest import approx

import varsim as vs
from varsim import problems


def uniform(mdp):
    return vs.Softmax(np.zeros(mdp.shape))


def two_steps(first, second, **options):
    """State 0 and then state 1, with a reward for each action."""
    return vs.MDP(np.broadcast_to([0, 1], (2, 2, 2)), [first, second], horizon=2, **options)


def shared_logit(states, logit=0.0):
    """One parameter: the logit of action 1, in every state."""
    return vs.Softmax([logit], np.broadcast_to([[0], [1]], (states, 2, 1)))


@pytest.mark.parametrize("p", [0.3, 0.5, 2 - 2**0.5])
def test_the_short_corridor(p):  # Sutton & Barto, Example 13.1
    mdp, policy = problems.short_corridor(), shared_logit(3, np.log(p / (1 - p)))
    assert approx(-2 * (2 - p) / (p * (1 - p))) == vs.values(mdp, policy).J
    slope = 2 * (p * p - 4 * p + 2) / (p * (1 - p))  # of J, against the logit
    assert vs.exact(mdp, policy, vs.RewardToGo("value")).mean == approx([slope], abs=1e-9)


def test_ordinary_importance_sampling_can_have_infinite_variance():  # Example 5.5
    mdp = vs.MDP.from_outcomes(
        0, [0, 0, 1], [0.9, 0.1, 1], 0, [0, 1, 0], terminated=[False, True, True], horizon=None
    )
    target = vs.Softmax.from_probabilities([[1, 0]])
    result = vs.exact(mdp, target, vs.ImportanceWeighted(uniform(mdp), estimand="J"))
    assert (result.mean, result.variance) == (approx(1), np.inf)


def test_frozen_lake():
    mdp = vs.MDP.from_gymnasium("FrozenLake-v1")
    returns = vs.exact(mdp, uniform(mdp), vs.ImportanceWeighted(uniform(mdp), estimand="J"))
    assert returns.mean == approx(0.0139398, abs=5e-8)
    assert returns.variance == approx(returns.mean * (1 - returns.mean))
    # Two unequal returns of 0 or 1 always have the standard deviation 1 / sqrt(2).
    assert vs.exact(mdp, uniform(mdp), vs.GRPO(2, eps=0)).scale == approx(0.5**0.5)


@pytest.mark.parametrize(
    ("size", "factor"), [(2, 0.707107), (4, 1.399519), (8, 1.735807), (16, 1.872706)]
)
def test_grpos_factor_at_a_pass_rate_of_one_half(size, factor):
    mdp = problems.bernoulli_bandit((0.2, 0.8))
    result = vs.exact(mdp, uniform(mdp), vs.GRPO(size, eps=0))
    assert (result.scale, result.cosine) == (approx(factor, abs=5e-7), approx(1))


@pytest.mark.parametrize("p", [0.5, 0.1])
def test_a_large_group_divides_by_the_true_standard_deviation(p):
    result = vs.exact(
        vs.MDP.bandit([0, 1]), vs.Softmax.from_probabilities([[1 - p, p]]), vs.GRPO(1024)
    )
    assert result.scale == approx((p * (1 - p)) ** -0.5, rel=3 / 1024)


@pytest.mark.parametrize(("weights", "variance"), [("trajectory", 0.12), ("per-decision", 0.2448)])
def test_per_decision_weights_are_not_always_better(weights, variance):
    mdp, target = two_steps([1, 1], [0, 1]), vs.Softmax.from_probabilities([[0.6, 0.4]] * 2)
    result = vs.exact(mdp, target, vs.ImportanceWeighted(uniform(mdp), weights, estimand="J"))
    assert (result.mean, result.variance) == approx((1.4, variance))


def test_reward_to_go_can_raise_the_variance():
    mdp = two_steps([-10, -10], [11, 10])
    assert vs.exact(mdp, uniform(mdp), vs.Reinforce()).total_variance == approx(0.375)
    assert vs.exact(mdp, uniform(mdp), vs.RewardToGo()).total_variance == approx(55.375)


@pytest.mark.parametrize(("baseline", "variance"), [(0, 0.0009), ("mean", 0.0576), ("optimal", 0)])
def test_the_value_can_be_a_worse_baseline_than_none(baseline, variance):
    case = vs.MDP.bandit([1, 0]), vs.Softmax.from_probabilities([[0.9, 0.1]])
    assert vs.exact(*case, vs.Reinforce(baseline)).variance == approx(np.full((1, 2), variance))


def test_dropping_the_outer_discount_can_reverse_the_gradient():
    mdp = two_steps([0, 1], [0, -1.5], gamma=0.5)
    result = vs.exact(mdp, shared_logit(2), vs.RewardToGo(outer_discount=False))
    assert (*result.gradient, *result.mean) == approx((0.0625, -0.125))


@pytest.mark.parametrize(("baseline", "mean"), [("value", 0.30729), (0, 0.02083)])
def test_a_mean_over_an_episodes_steps_is_biased(baseline, mean):
    mdp = vs.MDP.from_outcomes(0, [0, 1], 1, 0, 1, terminated=[True, False], horizon=3)
    result = vs.exact(mdp, shared_logit(1), vs.Normalised("length", baseline))
    assert (*result.gradient, *result.mean) == approx((0.5, mean), abs=5e-6)


@pytest.mark.parametrize(
    ("T", "reward", "variance"), [(10, 0, 55), (100, 0, 5050), (1000, 0, 500500), (10, 1, 440)]
)
def test_variance_against_the_horizon(T, reward, variance):  # 3.21
    mdp = vs.MDP(np.ones((1, 2, 1)), np.full((1, 2), reward), horizon=T, reward_std=1)
    policy = vs.Softmax([0], [[[1], [-1]]])
    assert vs.exact(mdp, policy, vs.RewardToGo()).total_variance == approx(variance, rel=1e-9)


@pytest.mark.parametrize(("T", "square"), [(10, 2.5937), (100, 13780.6), (1000, 2.4699e41)])
def test_the_second_moment_of_importance_weights(T, square):  # 3.23
    mdp = vs.MDP(np.ones((1, 2, 1)), np.full((1, 2), 1 / T), horizon=T)  # every return is 1
    target = vs.Softmax.from_probabilities([[(1 + 0.1**0.5) / 2, (1 - 0.1**0.5) / 2]])
    result = vs.exact(mdp, target, vs.ImportanceWeighted(uniform(mdp), estimand="J"))
    assert (result.mean, result.variance + 1) == approx((1, square), rel=2e-5)
