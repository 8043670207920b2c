"""Problems without a horizon, as textbooks state them: discounted, or with an absorbing goal."""

import numpy as np
import pytest

import varsim as vs

# State 0 pays -1 a step; action 1 reaches the goal, state 1, half of the time.
P = np.array([[[1, 0], [0.5, 0.5]], [[0, 1], [0, 1]]])
R = np.array([[-1.0, -1.0], [0.0, 0.0]])
UNIFORM = vs.Softmax(np.zeros((2, 2)))


@pytest.mark.parametrize("gamma", [1, 0.9])
@pytest.mark.parametrize("start", [0, [0.5, 0.5]])
def test_a_goal_that_stays_put_and_pays_nothing_ends_the_episode(gamma, start):
    options = {"horizon": None, "gamma": gamma, "start": start}
    absorbing, ending = vs.MDP(P, R, **options), vs.MDP(P, R, terminal=[0, 1], **options)
    np.testing.assert_equal(absorbing.outcomes, ending.outcomes)
    np.testing.assert_equal(absorbing.available, ending.available)
    assert vs.values(absorbing, UNIFORM).V[0] == pytest.approx(-1 / (1 - 0.75 * gamma))


def test_with_a_horizon_the_agent_keeps_acting_in_such_a_goal():
    assert not vs.MDP(P, R, horizon=5).terminal.any()


@pytest.mark.parametrize("changes", [{"rewards": R + 1e-9}, {"reward_std": 1}])
def test_a_state_that_stays_put_and_pays_something_is_no_goal(changes):
    arguments = {"transitions": P, "rewards": R, "horizon": None} | changes
    assert not vs.MDP(**arguments, gamma=0.9).terminal.any()
    with pytest.raises(ValueError, match=r"can never end; give a horizon, a gamma below 1"):
        vs.MDP(**arguments)


def test_a_state_that_can_end_by_itself_keeps_its_actions():
    mdp = vs.MDP.from_outcomes(0, [0, 1], 1, 0, 0, terminated=[False, True], horizon=None)
    assert mdp.available.all()
