"""The doubly robust and marginalised estimates of J."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import varsim as vs
from varsim import testing

WEIGHTS = "per-decision", "marginal"
PROBLEMS = testing.problems(horizons=st.sampled_from([2, 3, 1, None]))


def ring(states, horizon):
    """Action 0 goes clockwise and pays 1; action 1 goes the other way."""
    rows = [(s, a, 1, (s + 1 - 2 * a) % states, 1 - a) for s, a in np.ndindex(states, 2)]
    start = np.full(states, 1 / states)
    return vs.MDP.from_outcomes(*zip(*rows, strict=True), start=start, horizon=horizon)


def clockwise(p, states):
    return vs.Softmax.from_probabilities([[p, 1 - p]] * states)


@pytest.mark.parametrize("weights", WEIGHTS)
@given(mdp=PROBLEMS, data=st.data())
def test_it_is_unbiased_with_any_critic(weights, mdp, data):
    policy, behavior = data.draw(testing.policies(mdp)), data.draw(testing.behaviors(mdp))
    critic = data.draw(testing.critics(mdp, per_action=True))
    result = vs.exact(mdp, policy, vs.DoublyRobust(behavior, critic, weights))
    assert result.mean == approx(vs.values(mdp, policy).J, abs=1e-9)


@given(mdp=PROBLEMS, data=st.data())
def test_with_no_critic_it_is_per_decision_weighting(mdp, data):
    policy, behavior = data.draw(testing.policies(mdp)), data.draw(testing.behaviors(mdp))
    own = vs.exact(mdp, policy, vs.DoublyRobust(behavior, 0))
    plain = vs.exact(mdp, policy, vs.ImportanceWeighted(behavior, "per-decision", estimand="J"))
    assert (own.mean, own.variance) == approx((plain.mean, plain.variance), abs=1e-9)


@pytest.mark.parametrize(("p", "T"), [(0.3, 1), (0.3, 10), (0.8, 40)])
def test_on_a_ring_marginal_weights_leave_a_variance_linear_in_the_horizon(p, T):
    mdp, target, behavior = ring(5, T), clockwise(1 - p, 5), clockwise(p, 5)
    growth = (p**3 + (1 - p) ** 3) / (p * (1 - p))
    assert vs.importance_weights(mdp, target, behavior).log_second_moment == approx(
        T * np.log(growth)
    )
    result = vs.exact(mdp, target, vs.DoublyRobust(behavior, 0, "marginal"))
    assert (result.mean, result.variance) == approx((T * (1 - p), T * (1 - p) ** 3 / p))


@pytest.mark.parametrize("T", [1, 10, 1000])
def test_on_pure_noise_a_critic_leaves_the_exponent_and_marginal_weights_remove_it(T):
    mdp, v = vs.problems.pure_noise(horizon=T, reward_mean=3), 0.04
    robust, marginal = (
        vs.exact(mdp, clockwise(0.6, 1), vs.DoublyRobust(clockwise(0.5, 1), "value", weights))
        for weights in WEIGHTS
    )
    assert robust.variance == approx((1 + v) * ((1 + v) ** T - 1) / v)
    assert marginal.variance == approx(T * (1 + v))


@pytest.mark.parametrize("weights", WEIGHTS)
def test_a_problem_that_never_ends(weights):
    """Each step's ratio is 1.2 or 0.8, and by symmetry every state has the same visits."""
    mdp, square = ring(3, 1).replace(horizon=None, gamma=0.9), 0.81
    estimator = vs.DoublyRobust(clockwise(0.5, 3), "value", weights)
    result = vs.exact(mdp.replace(reward_std=1.0), clockwise(0.6, 3), estimator)
    growth = 1.04 if weights == "per-decision" else 1
    assert (result.mean, result.variance) == approx((6, 1.04 / (1 - square * growth)))


def test_without_a_horizon_marginal_weights_are_finite_where_products_are_not():
    """Sutton and Barto's Example 5.5."""
    rows = [(0, 0, 0.9, 0, 0, 0, False), (0, 0, 0.1, 0, 1, 0, True), (0, 1, 1, 0, 0, 0, True)]
    setting = vs.MDP.from_outcomes(*zip(*rows, strict=True), horizon=None), clockwise(1, 1)
    products, marginal = (vs.DoublyRobust(clockwise(0.5, 1), 0, weights) for weights in WEIGHTS)
    assert vs.exact(*setting, products).variance == np.inf
    assert not vs.simulate(*setting, products, n=10**4, rng=0, warn=False).reliable
    result = vs.exact(*setting, marginal)  # 11 with probability 1/11, and otherwise 0
    assert (result.mean, result.variance) == approx((1, 10))


@pytest.mark.parametrize("weights", WEIGHTS)
def test_a_behaviour_that_does_not_cover_the_target_is_refused_unless_allowed(weights):
    setting, behavior = (ring(3, 4), clockwise(0.5, 3)), clockwise(0, 3)
    with pytest.raises(ValueError, match="does not cover the target"):
        vs.exact(*setting, vs.DoublyRobust(behavior, weights=weights))
    for critic, mean in (0, 0), ("value", 2):  # an exact critic makes up for it
        allowed = vs.DoublyRobust(behavior, critic, weights, allow_uncovered=True)
        assert vs.exact(*setting, allowed).mean == approx(mean, abs=1e-12)


def test_a_marginal_weight_past_float64_is_refused():
    estimator = vs.DoublyRobust(vs.Softmax([[-5, 0]]), 0, "marginal")
    with pytest.raises(ValueError, match="marginal weight passes the range"):
        vs.exact(vs.problems.stop_or_go(horizon=200), vs.Softmax([[5, 0]]), estimator)
