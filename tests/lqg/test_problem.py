import json
import pickle

import numpy as np
import pytest

import varsim as vs

MASS, BANDIT = vs.problems.point_mass(), (vs.MDP.bandit([0, 1]), vs.Softmax([[0, 0]]))
PLANE = {"A": np.eye(2), "B": [[0], [1]], "Q": 1, "R": 1}


def test_a_number_is_a_multiple_of_the_identity_or_a_constant_vector():
    problem = vs.LQG(2, 3, 4, 5, noise=6, start=[7, 8])
    for name, number in {"A": 2, "B": 3, "Q": 4, "R": 5, "noise": 6, "start_cov": 0}.items():
        assert (getattr(problem, name) == number * np.eye(2)).all()
    assert vs.Gaussian(2, 3, 4).on(problem).parameters.tolist() == [2, 0, 0, 2, 3, 3, 4, 4]
    names = [problem.describe(j) for j in (1, 2, 5, 6)]
    assert names == ["gain[0, 1]", "gain[1, 0]", "offset[1]", "log_std[0]"]


def test_a_problem_keeps_its_own_copy_and_pickles():
    A = np.eye(2)
    problem = vs.LQG(**PLANE | {"A": A}).replace(horizon=3)
    A[0, 0] = 9
    again = pickle.loads(pickle.dumps(problem))
    assert (again.A[0, 0], again.horizon, problem.A.flags.writeable) == (1, 3, False)


def test_a_small_variance_survives_beside_a_large_one():
    problem = vs.LQG(np.eye(2), 0, np.diag([0, 1]), 0, start_cov=np.diag([1e20, 1e-20]), horizon=1)
    assert pytest.approx(-1e-20, rel=1e-12, abs=0) == vs.values(problem, vs.Gaussian(0)).J


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"A": np.ones((2, 3))}, r"A has shape \(2, 3\)"),
        ({"B": [0, 1]}, r"B has shape \(2,\), but it must be a number or \[n, m\]"),
        ({"B": np.ones((3, 1))}, r"B has shape \(3, 1\)"),
        ({"B": 1, "R": [[1]]}, r"B is 1.0, a multiple of the identity"),
        ({"R": np.eye(2)}, r"R has shape \(2, 2\)"),
        ({"start": [1, 2, 3]}, r"start has shape \(3,\)"),
        ({"A": np.zeros((0, 0))}, r"A has shape \(0, 0\)"),
        ({"Q": [[1, np.nan], [0, 1]]}, r"Q\[0, 1\] is nan"),
        ({"start": np.inf}, "start is inf"),
        (
            {"noise": [[1, 0.5], [0, 1]]},
            r"noise\[0, 1\] is 0.5, but a covariance must be symmetric",
        ),
        ({"noise": [[1, 2], [2, 1]]}, "noise is not positive semi-definite"),
        ({"noise": [[1e-12, 2], [2, 1e12]]}, "noise is not positive semi-definite"),
        ({"start_cov": [[0, 1], [1, 0]]}, "start_cov is not positive semi-definite"),
        ({"start_cov": -1e-12}, r"start_cov\[0, 0\] is -1e-12"),
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 10**6}, "horizon is 1000000, but it must be at most 66,666"),
        ({"gamma": 1.5}, "gamma is 1.5"),
        ({"A": np.eye(33), "B": 0}, "the state's dimension, is 33"),
        ({"B": np.ones((2, 17))}, "the action's dimension, is 17"),
    ],
)
def test_a_bad_problem_is_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        vs.LQG(**PLANE | change)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.nan,), "gain is nan"),
        (([1, 2],), r"gain has shape \(2,\)"),
        (([[1, 2, 3]],), r"gain has shape \(1, 3\).* = \(1, 2\)"),
        ((1,), "gain is 1.0, a multiple of the identity"),
        ((0, [1, 2]), r"offset has shape \(2,\)"),
        ((0, 0, -np.inf), "log_std is -inf"),
        ((0, 0, 400), "log_std is 400.0, but it must be from"),
    ],
)
def test_a_bad_policy_is_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        vs.gradient(MASS, vs.Gaussian(*arguments))


@pytest.mark.parametrize("call", [vs.exact, lambda *request: vs.simulate(*request, n=100)])
@pytest.mark.parametrize(
    ("request_", "error", "message"),
    [
        ((MASS, vs.Gaussian(0), vs.RLOO(4)), ValueError, "RLOO is for discrete actions"),
        ((MASS, vs.Gaussian(0), vs.NStep("value", 2)), ValueError, "NStep is for discrete"),
        ((MASS, vs.Gaussian(0), vs.RewardToGo("optimal")), ValueError, "baseline is 'optimal'"),
        ((MASS, vs.Gaussian(0), vs.TD(np.ones(7))), ValueError, r"critic has shape \(7,\)"),
        ((MASS, BANDIT[1], vs.Reinforce()), TypeError, "policy must be an instance of Gaussian"),
        ((BANDIT[0], vs.Gaussian(0), vs.Reinforce()), TypeError, "an instance of Softmax"),
        ((*BANDIT, vs.Pathwise()), TypeError, "needs an LQG problem"),
    ],
)
def test_a_request_of_the_wrong_kind_is_refused(call, request_, error, message):
    with pytest.raises(error, match=message):
        call(*request_)


def test_training_and_too_large_a_table_are_refused():
    with pytest.raises(TypeError, match="not an LQG"):
        vs.train(MASS, vs.Gaussian(0), vs.Reinforce())
    with pytest.raises(vs.Intractable, match=r"over the limit of 50,000,000\. Use simulate"):
        vs.exact(vs.problems.point_mass(16, horizon=100), vs.Gaussian(0), vs.Reinforce())


def test_results_are_the_tabular_types():
    ours = MASS, vs.Gaussian(0)
    assert type(vs.values(*ours)) is type(vs.values(*BANDIT))
    found = vs.exact(*ours, vs.Reinforce(), batch=3)
    assert type(found) is type(vs.exact(*BANDIT, vs.Reinforce()))
    assert json.loads(json.dumps(found.to_dict()))["scale"] == pytest.approx(1)
