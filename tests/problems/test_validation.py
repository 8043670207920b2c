"""Bad input to MDP and Softmax gets an error that names the argument and the place."""

import numpy as np
import pytest

import varsim as vs

P = np.array([[[0.5, 0.5], [0.1, 0.9]], [[1.0, 0.0], [0.3, 0.7]]])
R = np.array([[1.0, 2.0], [3.0, 4.0]])
OUTCOMES = {
    "state": [0, 0, 1],
    "action": 0,
    "probability": [0.5, 0.5, 1],
    "next_state": [0, 1, 0],
    "reward": 1.0,
}


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def uniform(mdp):
    return vs.Softmax(np.zeros(mdp.shape))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transitions": changed(P, (1, 0), [1.2, -0.2])}, r"transitions\[1, 0, 1\] is -0.2"),
        ({"transitions": changed(P, (0, 1), [0.1, 0.8])}, r"transitions\[0, 1\] sums to 0.9"),
        ({"transitions": changed(P, (0, 1, 0), np.nan)}, r"transitions\[0, 1, 0\] is nan"),
        ({"transitions": np.full((3, 2, 2), 0.5)}, r"transitions has shape \(3, 2, 2\)"),
        ({"transitions": [[[1.0]], [[0.5, 0.5]]]}, "transitions must be a rectangular"),
        ({"transitions": "table"}, "transitions must be"),
        ({"rewards": changed(R, (1, 1), np.nan)}, r"rewards\[1, 1\] is nan"),
        ({"rewards": changed(R, (1, 0), -np.inf)}, r"rewards\[1, 0\] is -inf"),
        ({"rewards": np.zeros(2)}, r"rewards has shape \(2,\).*\[S, A\] = \(2, 2\)"),
        ({"reward_std": changed(R, (0, 1), -1)}, r"reward_std\[0, 1\] is -1"),
        ({"reward_std": [1, 1]}, "reward_std has shape"),
        ({"start": 2}, "start is 2"),
        ({"start": -1}, "start is -1"),
        ({"start": 0.5}, "start is 0.5"),
        ({"start": "home"}, "start must be"),
        ({"start": [0.5, 0.4]}, "start sums to 0.9"),
        ({"start": [1, 0, 0]}, "start has shape"),
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 2.5}, "horizon is 2.5"),
        ({"horizon": True}, "horizon must be a number"),
        ({"horizon": 10**9}, "horizon is 1000000000.*at most"),
        ({"horizon": None}, "horizon is None.*state 0 can never end"),
        ({"gamma": 1.1}, "gamma is 1.1"),
        ({"gamma": np.nan}, "gamma is nan"),
        ({"terminal": [1]}, "terminal has shape"),
        ({"terminal": [0, 2]}, r"terminal\[1\] is 2"),
        ({"terminal": [True, False]}, "start is state 0, which is terminal"),
        ({"available": [[1, 1], [0, 0]]}, r"available\[1\] has no action"),
        ({"available": [1, 1]}, "available has shape"),
    ],
)
def test_a_bad_problem_is_refused(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        vs.MDP(**{"transitions": P, "rewards": R, "horizon": 3} | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"probability": [0.5, 0.4, 1]}, "sums to 0.9 at state 0, action 0"),
        ({"probability": [1.5, -0.5, 1]}, r"probability\[1\] is -0.5"),
        ({"state": [0, 0.5, 1]}, r"state\[1\] is 0.5"),
        ({"next_state": [0, -1, 0]}, r"next_state\[1\] is -1"),
        ({"next_state": [0, 2, 0]}, "leads to state 2, which has no outcomes"),
        ({"reward": [1, 2]}, "reward has shape"),
        ({"shape": (1, 1)}, r"state\[2\] is 1, but it must be below 1"),
        ({"shape": (10**7, 10**3)}, "pass the limit"),
        ({"shape": 2}, "shape must be"),
        ({"state_names": ["a", "a"]}, "state_names must be 2 different names"),
        (dict.fromkeys(OUTCOMES, ()), "no outcomes"),
    ],
)
def test_a_bad_list_of_outcomes_is_refused(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        vs.MDP.from_outcomes(**OUTCOMES | changes, horizon=3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vs.MDP.bandit([]), "means has shape"),
        (lambda: vs.MDP.bandit([1, np.nan]), r"means\[1\] is nan"),
        (lambda: vs.MDP.bandit([1, 2], [1, 1, 1]), "reward_std has shape"),
        (lambda: vs.Softmax([0, 0]), r"logits has shape \(2,\)"),
        (lambda: vs.Softmax([[0, np.nan]]), r"logits\[0, 1\] is nan"),
        (lambda: vs.Softmax([[np.inf, 0]]), r"logits\[0, 0\] is inf"),
        (lambda: vs.Softmax([0, 0], features=np.ones((2, 2, 3))), "weights has shape"),
        (lambda: vs.Softmax([0], features=np.ones((2, 2))), "features has shape"),
        (lambda: vs.Softmax.from_probabilities([[0.5, 0.6]]), r"p\[0\] sums to 1.1"),
        (lambda: vs.Softmax.from_probabilities([[1.5, -0.5]]), r"p\[0, 1\] is -0.5"),
    ],
)
def test_a_bad_bandit_or_policy_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_policy_must_fit_its_problem():
    mdp = vs.MDP(P, R, horizon=3, available=[[1, 1], [1, 0]])
    with pytest.raises(ValueError, match=r"policy is for .*\(2, 3\).*\(2, 2\)"):
        vs.gradient(mdp, vs.Softmax(np.zeros((2, 3))))
    with pytest.raises(ValueError, match="every available action of state 1"):
        vs.gradient(mdp, vs.Softmax.from_probabilities([[1, 0], [0, 1]]))


def test_a_policy_that_never_ends_an_episode_is_refused():
    always_left = vs.Softmax.from_probabilities([[1, 0]] * 3)
    with pytest.raises(ValueError, match=r"under this policy.*state 0 can never end"):
        vs.values(vs.problems.short_corridor(), always_left)


def test_probabilities_rounded_as_float32_are_accepted():
    rng = np.random.default_rng(0)
    p = rng.dirichlet(np.ones(200), (200, 2))
    rewards = rng.normal(size=(200, 2))
    rounded = p.astype(np.float32)
    exact = vs.MDP(p, rewards, start=p[0, 0], horizon=5)
    near = vs.MDP(rounded, rewards, start=rounded[0, 0], horizon=5)
    policy = vs.Softmax.from_probabilities(np.float32([[1 / 3, 2 / 3]] * 200))
    assert pytest.approx(vs.values(exact, policy).J, abs=1e-6) == vs.values(near, policy).J


def test_a_problem_keeps_its_own_copy_of_the_arrays():
    rewards = R.copy()
    mdp = vs.MDP(P, rewards, horizon=1)
    rewards[:] = 0
    assert vs.values(mdp, uniform(mdp)).J == 1.5
    assert not mdp.outcomes.reward.flags.writeable


def test_outcomes_that_share_a_next_state_stay_apart():
    mdp = vs.MDP.from_outcomes(0, [0, 0, 1], [0.5, 0.5, 1], 0, [-1, 1, 0], horizon=1)
    assert vs.exact(mdp, uniform(mdp), vs.Reinforce()).total_variance == pytest.approx(0.25)
