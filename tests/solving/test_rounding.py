"""An exact result is right to 1e-6 of its size, or refused, wherever float64 is strained."""

from fractions import Fraction

import numpy as np
import pytest
import rational
from hypothesis import assume, event, given, settings
from hypothesis import strategies as st
from pytest import approx

import varsim as vs

EVEN = vs.Softmax([[0.0, 0.0]])
HALF = Fraction(1, 2)


def among(*options):
    return st.sampled_from(options)


@st.composite
def strained(draw, horizons=(None, 3, 1), states=(2, 3, 1)):
    """A problem and two policies, with some of: rare outcomes, extreme logits, a large mean."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    S, horizon = draw(among(*states)), draw(among(*horizons))
    rare, sharp = draw(among(1, 1e-9, 1e-18, 1e-40)), draw(among(1, 12, 40, 150))
    level, size = draw(among(0, 1e6, 1e9, 1e13)), draw(among(1, 1e8, 1e-8))
    state, action = np.divmod(np.arange(4 * S) // 2, 2)
    chance = np.minimum(rng.integers(1, 8, 2 * S) / 8, rare)
    second = np.arange(4 * S) % 2 == 1
    mdp = vs.MDP.from_outcomes(
        state,
        action,
        np.column_stack([1 - chance, chance]).ravel(),
        rng.integers(S, size=4 * S),
        level + size * rng.integers(-3, 4, 4 * S) * np.where(second, draw(among(1, 1e6)), 1),
        draw(among(0, 1)),
        second & ((action == 0) | (rng.random(4 * S) < 0.5)),
        start=rng.dirichlet(np.ones(S)) if draw(st.booleans()) else 0,
        horizon=horizon,
        gamma=draw(among(1, 0.75, 1 - 2**-40)),
    )
    logits = sharp * rng.normal(size=(S, 2))
    return mdp, vs.Softmax(logits), vs.Softmax(logits + rng.normal(0, 0.1, (S, 2)))


def assert_right(found, truth, terms=0.0):
    """To 1e-6 of its size; or 0, for a truth below the last bit of ``terms``."""
    size = np.sum(np.abs(truth))
    if not np.any(found) and size <= 1e-14 * terms:
        event("zero")
    else:
        assert np.sum(np.abs(found - truth)) <= 1e-6 * size


def assert_right_or_refused(mdp, policy, estimator, truth):
    try:
        found = vs.exact(mdp, policy, estimator)
    except vs.Intractable as error:
        assert "lost to rounding" in str(error)
        event("refused")
        return
    terms = abs(vs.values(mdp, policy).V).max()
    assert_right(found.mean, truth[0], terms)
    assert_right(found.variance, truth[1], 1e-16 * terms**2)


@given(strained())
def test_values_are_never_refused_and_a_gradient_seldom(case):
    mdp, policy, _ = case
    world, found = rational.World(mdp, policy), vs.values(mdp, policy)
    V = np.array(world.values(), float)
    assert abs(found.V - V).max() <= 1e-6 * max(abs(V).max(), abs(mdp.outcomes.reward).max())
    try:
        assert_right(vs.gradient(mdp, policy), world.gae(1)[0], abs(V).max())
    except vs.Intractable:
        assert mdp.horizon is None


ESTIMATORS = {
    "reinforce": (lambda _: vs.Reinforce(), lambda w: w.whole()),
    "mean": (lambda _: vs.Reinforce("mean"), lambda w: w.whole(w.at_start(w.values()))),
    "to-go": (lambda _: vs.RewardToGo(), lambda w: w.gae(1)),
    "value": (lambda _: vs.RewardToGo("value"), lambda w: w.gae(1, w.values())),
    "gae": (lambda _: vs.GAE("value", 0.5), lambda w: w.gae(HALF, w.values())),
    "off-trajectory": (vs.ImportanceWeighted, lambda w: w.whole()),
    "off-unweighted": (lambda b: vs.ImportanceWeighted(b, "none"), lambda w: w.whole(0, False)),
    "off-per-decision": (lambda b: vs.ImportanceWeighted(b, "per-decision"), lambda w: w.gae(1)),
    "off-J": (lambda b: vs.ImportanceWeighted(b, estimand="J"), lambda w: w.weighted_return()),
}


@pytest.mark.parametrize("name", ESTIMATORS)
@settings(max_examples=settings().max_examples * 3 // 8)
@given(case=strained(states=(2, 1)))
def test_a_recursion_is_right_or_refused(name, case):
    (mdp, policy, behavior), (make, moments) = case, ESTIMATORS[name]
    try:
        truth = moments(rational.World(mdp, policy, behavior if "off" in name else None))
    except OverflowError:
        assume(False)
    assert_right_or_refused(mdp, policy, make(behavior), truth)


GROUPS = {
    "contrasts": (vs.DrGRPO(3), lambda returns: 1),
    "counts": (vs.DrGRPO(3, average="response"), lambda returns: 1),
    "listing": (vs.FittedBaseline(3), lambda returns: 1),
    "standardised": (vs.GRPO(2, eps=0, ddof=0), lambda R: abs(R[0] - R[1]) / 2 or 1),
}


@pytest.mark.parametrize("route", GROUPS)
@settings(max_examples=settings().max_examples // 2)
@given(case=strained(horizons=[1], states=[1]))
def test_a_group_is_right_or_refused(route, case):
    (mdp, policy, _), (estimator, divide) = case, GROUPS[route]
    if route == "standardised":
        rewards = np.unique(mdp.outcomes.reward)
        assume((np.diff(rewards) > 1e-13 * abs(rewards).max()).all())  # or they count as equal
        mdp = mdp.replace(reward_std=0)
    truth = rational.World(mdp, policy).centred_group(estimator.size, divide)
    assert_right_or_refused(mdp, policy, estimator, truth)


@pytest.mark.parametrize("size", [1e8, 1e12])
@pytest.mark.parametrize("estimator", [vs.Reinforce(), vs.RewardToGo(), vs.TD(0)], ids=repr)
def test_noise_is_kept_beside_huge_rewards(estimator, size):
    assert vs.exact(vs.MDP.bandit([size, -size], 1.0), EVEN, estimator).total_variance == approx(
        0.5
    )


def test_a_variance_near_its_zero_keeps_its_digits():
    policy = vs.Softmax.from_probabilities([[0.25, 0.75]])
    found = vs.exact(vs.MDP.bandit([1, 0]), policy, vs.Reinforce(0.75 + 1e-7))
    assert found.total_variance == approx(2 * 0.25 * 0.75 * 1e-14, rel=1e-6)


@pytest.mark.parametrize("estimator", [vs.Reinforce(), vs.RewardToGo(), vs.RLOO(2)], ids=repr)
def test_a_large_mean_reward_leaves_the_mean_alone(estimator):
    plain = vs.problems.three_states(horizon=30, gamma=0.9)
    plain = plain.replace(reward=np.arange(len(plain.outcomes.reward)) % 3)
    policy = vs.Softmax(np.random.default_rng(0).normal(size=plain.shape))
    shifted = plain.replace(reward=plain.outcomes.reward + 1e11)
    assert vs.exact(shifted, policy, estimator).mean == approx(vs.gradient(plain, policy), rel=1e-9)


def test_each_components_own_baseline_keeps_its_digits_as_a_policy_converges():
    state, action = np.divmod(np.arange(6), 2)
    mdp = vs.MDP.from_outcomes(
        state, action, 1, np.minimum(state + action, 2), 1000 + (state == 2) * action, horizon=4
    )
    policy, estimator = vs.Softmax([[0, 20]] * 3), vs.Reinforce("optimal")
    world, baselines = rational.World(mdp, policy), estimator.baseline_on(mdp, policy)
    truth = [world.whole(Fraction(b))[1][place] for place, b in np.ndenumerate(baselines)]
    assert_right(vs.exact(mdp, policy, estimator).variance.ravel(), np.array(truth))


def test_a_baseline_that_float64_cannot_hold_is_refused():
    bandit, policy = vs.MDP.bandit([1e13, 1e13 + 1]), vs.Softmax([[0, 0.5]])
    for estimator in vs.Reinforce("mean"), vs.RewardToGo("value"), vs.FittedBaseline(3):
        with pytest.raises(vs.Intractable, match=r"lost to rounding.*large mean reward"):
            vs.exact(bandit, policy, estimator)


def test_a_critic_whose_differences_are_rounded_away_is_refused():
    """The action picks the next state. Their values are 1e22, and differ by 1."""
    mdp = vs.MDP.from_outcomes(
        [0, 0, 1, 1], [0, 1, 0, 1], 1, [0, 1, 0, 1], 1e10 + np.array([0, 0, 1, 1]),
        horizon=None, gamma=1 - 2**-40,
    )  # fmt: skip
    policy = vs.Softmax(np.zeros((2, 2)))
    assert vs.gradient(mdp, policy)[0, 1] == approx(2**40 / 8)
    with pytest.raises(vs.Intractable, match="lost to rounding"):
        vs.exact(mdp, policy, vs.TD("value"))


def test_a_gradient_that_is_only_rounding_is_zero():
    # One action pays 0.1 and then 0.2, and the other 0.3 at once.
    mdp = vs.MDP.from_outcomes(
        [0, 0, 1], [0, 1, 0], 1, 1, [0.1, 0.3, 0.2], terminated=[False, True, True], horizon=2
    )
    found = vs.exact(mdp, vs.Softmax([[0, 1], [0, 0]]), vs.Reinforce())
    assert not found.gradient.any() and not found.mean.any() and found.cosine is None


def test_ascent_reaches_a_stationary_point_without_a_refusal():
    mdp, features, theta = (
        vs.problems.short_corridor(),
        vs.problems.short_corridor_features(),
        [0, 0],
    )
    for _ in range(60):
        theta = theta + 0.1 * (last := vs.gradient(mdp, vs.Softmax(theta, features)))
    assert abs(last).max() < 1e-13


def test_counts_wait_for_a_reward_that_hardly_any_episode_reaches():
    S = 50  # each step goes on one time in ten
    state, action = np.divmod(np.arange(2 * S), 2)
    last = (state == S - 1) & (action == 0)
    mdp = vs.MDP.from_outcomes(
        state, action, 1, (state + 1) % S, last, terminated=last | (action == 1), horizon=None
    )
    policy = vs.Softmax.from_probabilities([[0.1, 0.9]] * S)
    assert vs.exact(mdp, policy, vs.GRPO(2, eps=0)).scale == approx(0.5**0.5)


def test_returns_that_are_all_equal_leave_nothing_to_standardise():
    state, action = np.divmod(np.arange(6), 2)
    done = (state == 2) & (action == 0)
    following = (state + 1) * (1 - action) % 3
    mdp = vs.MDP.from_outcomes(state, action, 1, following, 0.1 * done, 0, done, horizon=None)
    found = vs.exact(mdp, vs.Softmax([[0, 0.3], [1, 0], [0, -0.5]]), vs.GRPO(8))
    assert not found.mean.any() and found.total_variance == 0


@pytest.mark.parametrize("weights", ["per-decision", "marginal"])
@pytest.mark.parametrize(
    "mdp",
    [
        vs.problems.short_corridor().replace(reward=-1234.5),
        vs.problems.pure_noise(reward_mean=0.7, reward_std=0).replace(gamma=0.99, horizon=None),
    ],
    ids=["corridor", "endless"],
)
def test_an_exact_critic_of_certain_outcomes_leaves_no_variance(mdp, weights):
    rng = np.random.default_rng(0)
    for logits in rng.normal(size=(4, *mdp.shape)):
        behavior = vs.Softmax(logits + rng.normal(0, 0.03, mdp.shape))
        estimator = vs.DoublyRobust(behavior, weights=weights)
        assert vs.exact(mdp, vs.Softmax(logits), estimator).total_variance == 0
