"""`train` takes the steps that the exact engine predicts, with every kind of estimator."""

import json
import pickle
from dataclasses import dataclass

import numpy as np
import pytest

import varsim as vs
from varsim.dynamics.truth import on_policy
from varsim.estimators.forms import Recursion
from varsim.learning import AverageSoFar, DivergenceWarning, compiled

_rng = np.random.default_rng(0)
MDP = vs.MDP(
    _rng.dirichlet(np.ones(3), (3, 2)),
    _rng.integers(0, 3, (3, 2)),
    start=[0.7, 0.3, 0],
    horizon=2,
    gamma=0.7,
    terminal=[False, False, True],
)
POLICIES = {
    "table": vs.Softmax(_rng.normal(0, 0.7, (3, 2))),
    "features": vs.Softmax(_rng.normal(0, 0.5, 3), features=_rng.normal(size=(3, 2, 3))),
}
OTHER, CRITIC = vs.Softmax(_rng.normal(0, 0.7, (3, 2))), _rng.normal(size=(2, 3))
ESTIMATORS = [
    vs.Reinforce(2.0),
    vs.Reinforce("mean"),
    vs.Reinforce("optimal"),
    vs.Reinforce("optimal-scalar"),
    vs.RewardToGo("optimal"),
    vs.RewardToGo(CRITIC, outer_discount=False, discount=0.3),
    vs.GAE(CRITIC[0], 0.4),
    vs.GAE(CRITIC, 0.4, cut=1),
    vs.NStep(CRITIC, 1),
    vs.QWeighted(),
    vs.CompatibleCritic(),
    vs.ActionBaseline("value", corrected=True),
    vs.ImportanceWeighted(OTHER),
    vs.ImportanceWeighted(OTHER, "per-decision", cap=1.0),
    vs.VTrace(OTHER, CRITIC),
    vs.PPO(OTHER),
    vs.BatchMean(2),
    vs.FittedBaseline(2),
    vs.GRPO(3, reference=OTHER, kl_coef=0.5),
    vs.DrGRPO(2, average="batch", prompts=2),
    vs.Normalised("length", "value"),
    vs.BehaviorCloning(OTHER),
]
BANDIT, UNIFORM = vs.MDP.bandit([1.0, 0.0], 1.0), vs.Softmax([[0.0, 0.0]])


@pytest.mark.parametrize("kind", POLICIES)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_an_update_has_the_exact_mean_and_variance(estimator, kind):
    policy, runs = POLICIES[kind], 1000
    training = vs.train(MDP, policy, estimator, step_size=0.5, updates=1, runs=runs, batch=3, rng=0)
    moves = (training.parameters[:, 1] - policy.parameters) / 0.5
    exact = vs.exact(MDP, policy, estimator, batch=3)
    assert (abs(moves.mean(0) - exact.mean) <= 5 * np.sqrt(exact.variance / runs) + 1e-12).all()
    squares = (moves - exact.mean) ** 2
    error = squares.std(0) / np.sqrt(runs)
    assert (abs(squares.mean(0) - exact.variance) <= 6 * error + 1e-12).all()
    assert training.stacked or (kind, type(estimator)) == ("features", vs.CompatibleCritic)


NO_HORIZON = {
    "ends": MDP.replace(horizon=None, gamma=1.0, reward_std=0.5),
    "endless": vs.problems.three_states(horizon=1, gamma=0.5).replace(horizon=None),
}


@pytest.mark.parametrize("problem", NO_HORIZON)
@pytest.mark.parametrize("estimator", [vs.GAE("value", 0.6), vs.VTrace(OTHER)], ids=type)
def test_without_a_horizon_an_update_has_the_exact_mean(estimator, problem):
    mdp, policy, runs = NO_HORIZON[problem], POLICIES["table"], 2000
    training = vs.train(mdp, policy, estimator, step_size=1, updates=1, runs=runs, rng=0)
    moves, exact = training.parameters[:, 1] - policy.parameters, vs.exact(mdp, policy, estimator)
    assert (abs(moves.mean(0) - exact.mean) <= 5 * np.sqrt(exact.variance / runs) + 1e-12).all()
    assert training.J[0, 1] == pytest.approx(
        vs.values(mdp, vs.Softmax(training.parameters[0, 1])).J
    )
    step = training.exact.parameters[0, 1] - policy.parameters
    np.testing.assert_allclose(step, exact.gradient, atol=1e-12)


@pytest.mark.parametrize("estimator", [vs.RewardToGo("value"), vs.QWeighted()], ids=repr)
def test_learning_to_survive_a_discounted_problem_is_no_divergence(estimator):
    mdp = vs.MDP.from_outcomes(0, [0, 1], 1, 0, [0, 1], 0, [True, False], horizon=None, gamma=0.9)
    training = vs.train(
        mdp, vs.Softmax([[0, 3]]), estimator, step_size=5, updates=20, runs=9, rng=0
    )
    assert not training.diverged and not training.exact.diverged
    assert training.exact.final > training.exact.mean[0] and np.median(training.J[:, -1]) > 9.99


def test_a_sum_with_no_limit_is_refused():
    with pytest.raises(ValueError, match=r"never end.*does not discount"):
        vs.train(NO_HORIZON["endless"], OTHER, vs.RewardToGo(outer_discount=False))


@pytest.mark.parametrize(
    "estimator", [vs.RewardToGo("value"), vs.Reinforce("mean"), AverageSoFar()]
)
def test_the_kernel_and_the_stack_learn_alike(estimator, monkeypatch):
    def train():
        return vs.train(MDP, POLICIES["features"], estimator, updates=8, batch=2, runs=1500, rng=0)

    kernel = train()
    kernel.exact  # noqa: B018
    monkeypatch.setattr(compiled, "suits", lambda *_: False)
    stack = train()
    assert abs(kernel.final - stack.final) < 5 * np.hypot(kernel.final_se, stack.final_se)
    assert kernel.final_se == pytest.approx(stack.final_se, rel=0.15)
    np.testing.assert_allclose(kernel.exact.parameters, stack.exact.parameters)


@pytest.mark.parametrize("estimator", [vs.Reinforce(), vs.RLOO(2)], ids=repr)
def test_threads_change_no_bit(estimator):
    mdp = NO_HORIZON["ends"]  # whose stacks are small
    one, two = (
        vs.train(mdp, OTHER, estimator, updates=2, runs=500, rng=0, workers=n) for n in (1, 3)
    )
    np.testing.assert_array_equal(one.parameters, two.parameters)


@dataclass(frozen=True, eq=False, repr=False)
class OverJ(vs.Estimator):
    """Looks at the whole problem, so stacked runs would share one J."""

    def lower(self, mdp, policy):
        return Recursion(on_policy(mdp, policy), gain=1 / vs.values(mdp, policy).J)


def test_an_estimator_that_sees_the_whole_problem_is_lowered_run_by_run():
    problems = [vs.MDP.bandit([r, r]) for r in (1.0, 10.0, 100.0, 1000.0)]
    training = vs.train(problems, UNIFORM, OverJ(), step_size=1, updates=1, rng=0)
    assert not training.stacked
    np.testing.assert_allclose(abs(training.parameters[:, 1]), 0.5)


def test_each_run_has_its_own_mean_baseline():
    problems = [vs.MDP.bandit([r + 1, r - 1]) for r in (0.0, 10.0, 100.0, 1000.0)]
    training = vs.train(problems, UNIFORM, vs.Reinforce("mean"), step_size=1, updates=1, rng=0)
    np.testing.assert_allclose(training.parameters[:, 1], [[[0.5, -0.5]]] * 4)


@pytest.mark.parametrize("kind", POLICIES)
def test_J_and_the_reference_are_exact(kind):
    policy, problems = POLICIES[kind], [MDP, MDP.replace(start=1)]
    training = vs.train(problems, policy, vs.Reinforce(), updates=7, records=3, rng=0)
    assert training.steps.tolist() == [0, 2, 4, 7]
    for run, mdp in enumerate(problems):
        for theta, J in zip(training.parameters[run], training.J[run], strict=True):
            assert pytest.approx(vs.values(mdp, vs.Softmax(theta, policy.features)).J) == J
        theta = policy.parameters
        for _ in range(7):
            theta = theta + 0.1 * vs.gradient(mdp, vs.Softmax(theta, policy.features))
        np.testing.assert_allclose(training.exact.parameters[run, -1], theta)


def test_a_moving_average_remembers_earlier_updates():
    flat = vs.MDP.bandit([5.0, 5.0])
    training = vs.train(flat, UNIFORM, vs.MovingAverage(3), step_size=1, updates=4, runs=3, rng=0)
    moves = abs(np.diff(training.parameters, axis=1))
    np.testing.assert_allclose(moves[:, 0], 2.5)  # no baseline yet
    np.testing.assert_allclose(moves[:, 1:], 0, atol=1e-12)


def test_the_average_so_far_exists_only_in_training():
    with pytest.raises(ValueError, match="needs a run's history"):
        vs.simulate(BANDIT, UNIFORM, AverageSoFar(), n=100)


def test_a_seed_repeats_its_curves():
    one, again, other = (vs.train(BANDIT, UNIFORM, vs.RLOO(2), updates=5, rng=s) for s in (1, 1, 2))
    np.testing.assert_array_equal(one.J, again.J)
    assert (one.J[:, 1:] != other.J[:, 1:]).any() and len(set(one.J[:, -1])) > 50
    assert json.loads(json.dumps(one.to_dict()))["seed"] == 1


def test_a_result_pickles_with_its_reference():
    training = vs.train(BANDIT, UNIFORM, vs.Reinforce(), updates=5, rng=0)
    copy = pickle.loads(pickle.dumps(training))
    np.testing.assert_array_equal(copy.J, training.J)
    np.testing.assert_array_equal(copy.exact.J, training.exact.J)


def test_an_action_never_taken_stays_so():
    policy = vs.Softmax.from_probabilities([[0.0, 0.5, 0.5]])
    training = vs.train(vs.MDP.bandit([9, 1, 0]), policy, vs.Reinforce(), updates=200, rng=0)
    assert 0.8 < training.final < 1 and not training.diverged


def test_an_overflow_stops_that_run_alone():
    problems = [BANDIT, vs.MDP.bandit([1e200, 0.0]), BANDIT]
    with pytest.warns(DivergenceWarning, match="1 of 3 runs diverged.*run 1 of seed 5"):
        training = vs.train(problems, UNIFORM, vs.Reinforce(), updates=60, rng=5)
    assert (training.parameters[1] == 0).all() and training.parameters[[0, 2], -1].all()
    assert training.final == pytest.approx(0.5e200 / 3)


def test_a_policy_that_the_estimator_refuses_stops_that_run_alone():
    """A step that takes a probability to 0 makes the KL term infinite."""
    problems = [BANDIT, vs.MDP.bandit([1e9, 0.0]), BANDIT]
    estimator = vs.DrGRPO(64, behavior=UNIFORM, reference=UNIFORM, kl_coef=0.1)
    with pytest.warns(DivergenceWarning, match="1 of 3 runs.*run 1 .* step 1: .*KL term"):
        training = vs.train(problems, UNIFORM, estimator, updates=5, rng=0)
    assert (training.parameters[1] == 0).all() and training.parameters[[0, 2], -1].all()


def test_a_policy_is_checked_against_every_listed_problem():
    one_arm = vs.MDP.from_outcomes([0], [0], [1.0], [0], [1.0], horizon=1, shape=(1, 2))
    policy = vs.Softmax.from_probabilities([[0.0, 1.0]])
    with pytest.raises(ValueError, match="of state 0 probability 0"):
        vs.train([BANDIT, BANDIT, BANDIT, one_arm], policy, vs.Reinforce())


def test_a_policy_that_would_never_finish_is_reported_and_kept():
    policy = vs.Softmax([0.0, 0.0], features=vs.problems.short_corridor_features())
    with pytest.warns(DivergenceWarning, match="a horizon would end them"):
        training = vs.train(
            vs.problems.short_corridor(), policy, vs.Reinforce(), step_size=50, updates=10, rng=0
        )
    assert len(training.diverged) > 50 and np.isfinite(training.J).all()
    for d in training.diverged:
        assert training.J[d.run, d.step :] == pytest.approx(training.J[d.run, d.step - 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": vs.Reinforce}, "estimator is the class Reinforce"),
        ({"estimator": vs.ImportanceWeighted(UNIFORM, estimand="J")}, "needs a gradient"),
        ({"estimator": vs.RewardToGo([1.0, 2.0])}, r"baseline has shape \(2,\)"),
        ({"policy": OTHER}, r"policy is for \(states, actions\) = \(3, 2\)"),
        ({"mdp": [BANDIT, MDP]}, r"mdp\[1\] has shape"),
        ({"mdp": [BANDIT], "runs": 2}, "runs is 2, but mdp lists 1"),
        ({"mdp": vs.LQG([[1]], [[1]], [[1]], [[1]])}, "discrete actions, not an LQG"),
        ({"mdp": []}, "mdp must be an instance"),
        ({"step_size": np.nan}, "step_size is nan"),
        ({"runs": 10**9}, "past the limit"),
        ({"batch": 10**9}, "batch is 1,000,000,000"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        vs.train(**{"mdp": BANDIT, "policy": UNIFORM, "estimator": vs.Reinforce()} | arguments)
