"""Without a horizon: episodes that end rarely or never, and chains of every shape and size."""

import numpy as np
import pytest
import rational
from pytest import approx

import varsim as vs
from varsim.dynamics import stationary


def uniform(mdp):
    return vs.Softmax(np.zeros(mdp.shape))


def ladder(S, *, step=0.0, goal=1.0, A=5, fall=None, order=None):
    """Action 0 climbs. The others ``fall`` so many rungs, by default all. The top pays ``goal``."""
    state, action = np.divmod(np.arange(S * A), A)
    done = (state == S - 1) & (action == 0)
    following = np.where(action == 0, (state + 1) % S, np.maximum(state - (fall or S), 0))
    name = np.arange(S) if order is None else order
    return vs.MDP.from_outcomes(
        name[state], action, 1, name[following], step + goal * done, 0, done,
        start=name[0], horizon=None,
    )  # fmt: skip


@pytest.mark.parametrize(
    "mdp", [ladder(25), ladder(8, A=4, fall=1), ladder(300), ladder(60, goal=0.3, fall=1)]
)
def test_a_goal_that_is_certain_but_far_has_its_value_and_no_gradient(mdp):
    assert approx(mdp.outcomes.reward.max(), rel=1e-12) == vs.values(mdp, uniform(mdp)).J
    assert not vs.gradient(mdp, uniform(mdp)).any()


def test_no_estimator_has_a_cosine_where_there_is_no_gradient():
    mdp = ladder(8, A=4, fall=1)
    for estimator in vs.Reinforce(), vs.RewardToGo("value"), vs.TD("value"), vs.RLOO(4):
        found = vs.exact(mdp, uniform(mdp), estimator)
        assert found.cosine is None and not found.mean.any()


@pytest.mark.parametrize("fall", [None, 1])
def test_values_hold_where_the_chance_of_ending_underflows(fall):
    mdp = ladder(1000, fall=fall, order=np.random.default_rng(0).permutation(1000))
    assert approx(1, rel=1e-10) == vs.values(mdp, uniform(mdp)).V
    assert not vs.gradient(mdp, uniform(mdp)).any()


@pytest.mark.parametrize("S", [25, 400])
def test_a_cost_for_each_step_counts_every_one(S):
    mdp = ladder(S, step=-1, goal=0)
    J = -sum(5**k for k in range(1, S + 1))
    assert approx(float(J), rel=1e-10) == vs.values(mdp, uniform(mdp)).J
    assert vs.gradient(mdp, uniform(mdp))[0, 0] == approx(0.8 * 5.0**S, rel=1e-9)


def test_a_cost_past_float64_is_refused():
    mdp = ladder(500, step=-1)
    with pytest.raises(ValueError, match="past the range of float64"):
        vs.values(mdp, uniform(mdp))


def test_rewards_that_cancel_over_a_very_long_episode():
    mdp = ladder(25)
    o = mdp.outcomes
    mdp = mdp.replace(
        reward=np.where(o.terminated, 25, o.next_state) - o.state
    )  # the height gained
    assert approx(25 - np.arange(25), rel=1e-6) == vs.values(mdp, uniform(mdp)).V


def test_the_gradient_between_two_rare_ends():
    """A walk that is pulled to the middle, where values differ by 1e-18."""
    state, action = np.divmod(np.arange(14), 2)
    following = state + 2 * action - 1
    done = (following < 0) | (following > 6)
    mdp = vs.MDP.from_outcomes(
        state, action, 1, following % 7, following > 6, 0, done, start=3, horizon=None
    )
    policy = vs.Softmax([[0, x] for x in (14, 13, 15, 0.3, -14, -14.5, -13)])
    world = rational.World(mdp, policy)
    mean, variance = world.gae(1)
    assert abs(mean).max() > 0.1
    assert vs.gradient(mdp, policy) == approx(mean, abs=1e-9)
    assert vs.exact(mdp, policy, vs.RewardToGo()).variance == approx(variance, rel=1e-6)


def test_a_gradient_that_hides_in_a_second_trap_is_refused():
    """Two such walks, whose ends pay differently."""
    state, action = np.divmod(np.arange(28), 2)
    following = state % 7 + 2 * action - 1
    reward, done = (following > 6) * (1 + state // 7), (following < 0) | (following > 6)
    start = np.isin(np.arange(14), (3, 10)) / 2
    mdp = vs.MDP.from_outcomes(
        state, action, 1, following % 7 + state // 7 * 7, reward, 0, done, start=start, horizon=None
    )
    with pytest.raises(vs.Intractable, match="lost to rounding"):
        vs.gradient(mdp, vs.Softmax([[0, x] for x in (40, 39, 41, 0.3, -40, -40.5, -39)] * 2))


def test_ratios_that_round_to_one_over_a_very_long_episode_are_refused():
    mdp = vs.MDP.from_outcomes(
        0, [0, 0, 1], [1, 1e-40, 1], 0, 1, terminated=[False, True, False], horizon=None
    )
    estimator = vs.ImportanceWeighted(vs.Softmax([[45, 0]]), estimand="J")
    with pytest.raises(vs.Intractable, match="ratios are multiplied over"):
        vs.exact(mdp, vs.Softmax([[46, 0]]), estimator)


def random_sparse(S, gamma):
    return vs.problems.random_sparse(S, 3, 2, horizon=1).replace(horizon=None, gamma=gamma)


@pytest.mark.parametrize("finish", ["dense", "factored", "iterated"])
def test_sparse_rounds_and_each_finish_agree_with_lapack(finish, monkeypatch):
    monkeypatch.setattr(stationary, "MAX_DENSE", 4000 if finish == "dense" else 20)
    monkeypatch.setattr(stationary, "_narrow", lambda _: finish == "factored")
    mdp, S = random_sparse(400, 0.999), 400
    chain = vs.estimators.on_policy(mdp, uniform(mdp))
    P = np.zeros((S, S + 1))
    np.add.at(P, (chain.state, chain.successor), mdp.gamma * chain.probability)
    matrix, rewards = np.eye(S) - P[:, :S], chain.by_state(chain.probability * chain.reward)
    assert approx(np.linalg.solve(matrix, rewards), rel=1e-9) == vs.values(mdp, uniform(mdp)).V
    visits = np.linalg.solve(matrix.T, mdp.start)
    assert chain.forward(mdp.gamma)[0, :S] == approx(visits, rel=1e-9, abs=1e-12)


def test_a_large_tangled_problem_is_solved_or_refused_with_a_reason():
    mdp = random_sparse(20_000, 0.9)
    long = mdp.replace(horizon=250)
    assert approx(vs.values(long, uniform(mdp)).V[0], abs=1e-9) == vs.values(mdp, uniform(mdp)).V


def test_a_large_map_is_solved():
    """A walk on a square that ends at one side: the mean time is that of a walk on a line."""
    n = 100
    state, action = np.divmod(np.arange(4 * n * n), 4)
    x, y = np.divmod(state, n)
    x, y = x + (action == 0) - (action == 1), (y + (action == 2) - (action == 3)) % n
    following = np.clip(x, 0, n - 1) * n + y
    mdp = vs.MDP.from_outcomes(state, action, 1, following, 1, 0, x == n, horizon=None)
    assert approx(2 * n * (n + 1)) == vs.values(mdp, uniform(mdp)).J


def test_iteration_refuses_episodes_too_long_for_it(monkeypatch):
    monkeypatch.setattr(stationary, "MAX_DENSE", 20)
    monkeypatch.setattr(stationary, "MAX_ITERATED", 10**6)
    mdp = random_sparse(400, 1 - 1e-12)
    with pytest.raises(vs.Intractable, match=r"episodes last too long.*give a horizon"):
        vs.values(mdp, uniform(mdp))


ENDLESS = vs.problems.three_states(horizon=1, gamma=0.6).replace(horizon=None)
POLICY, OTHER = (
    vs.Softmax(x) for x in np.random.default_rng(0).normal(0, 0.3, (2, *ENDLESS.shape))
)


@pytest.mark.parametrize(
    "estimator",
    [
        vs.RewardToGo(),
        vs.RewardToGo("optimal"),
        vs.GAE("value", 0.5),
        vs.VTrace(OTHER),
        vs.ImportanceWeighted(OTHER, "per-decision"),
        vs.DoublyRobust(OTHER, 1.0),
    ],
    ids=lambda estimator: repr(estimator)[:20],
)
def test_a_problem_that_never_ends_is_the_limit_of_long_ones(estimator):
    found = vs.exact(ENDLESS, POLICY, estimator)
    long = vs.exact(ENDLESS.replace(horizon=90), POLICY, estimator)
    assert found.mean == approx(long.mean) and found.gradient == approx(long.gradient)
    if "optimal" not in repr(estimator):  # with a horizon, that one may depend on the step
        assert found.variance == approx(long.variance)


@pytest.mark.parametrize(
    "estimator",
    [
        vs.Reinforce(),
        vs.Reinforce("mean"),
        vs.Reinforce("optimal"),
        vs.Reinforce("optimal-scalar"),
        vs.RLOO(3),
        vs.ImportanceWeighted(OTHER),
    ],
    ids=lambda estimator: repr(estimator)[:36],
)
def test_a_whole_return_has_infinite_variance_where_episodes_never_end(estimator):
    found = vs.exact(ENDLESS, POLICY, estimator)
    assert found.mean == approx(found.gradient) and np.isinf(found.variance).all()


def test_a_state_that_is_left_for_good_keeps_a_finite_variance():
    mdp = vs.MDP.from_outcomes(
        [0, 0, 1, 1], [0, 1, 0, 1], 1, 1, [1, 0, 2, 0], horizon=None, gamma=0.5
    )
    found = vs.exact(mdp, uniform(mdp), vs.Reinforce())
    long = vs.exact(mdp.replace(horizon=60), uniform(mdp), vs.Reinforce())
    assert found.variance[0] == approx(long.variance[0]) and np.isinf(found.variance[1]).all()


def test_terms_that_die_out_need_no_discount():
    mdp = vs.MDP.from_outcomes(
        [0, 0, 1, 1], [0, 1, 0, 1], 1, 1, [1, 0, 2, 2], horizon=None, gamma=0.5
    )
    found = vs.exact(mdp, uniform(mdp), vs.RewardToGo("value", outer_discount=False))
    assert found.mean == approx(found.gradient) and found.total_variance == 0


def test_a_mean_that_grows_with_every_step_is_refused():
    with pytest.raises(ValueError, match="mean is a sum over steps that does not converge"):
        vs.exact(ENDLESS, POLICY, vs.RewardToGo(outer_discount=False))
    with pytest.raises(vs.Intractable, match="may never end"):
        vs.exact(ENDLESS.replace(reward_std=0), POLICY, vs.GRPO(2))
