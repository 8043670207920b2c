"""With a discount, an episode that ends only rarely is as easy to sample as one that never does."""

import pytest

import varsim as vs


@pytest.mark.parametrize("estimand", ["gradient", "J"])
def test_an_episode_stops_where_the_discount_has_faded(estimand):
    mdp = vs.MDP.from_outcomes(
        0,
        [0, 1, 1],
        [1, 1 - 1e-9, 1e-9],
        0,
        [0, 1, 1],
        terminated=[0, 0, 1],
        gamma=0.9,
        horizon=None,
    )
    policy = vs.Softmax([[0, 0]])
    estimator = vs.VTrace(policy, 0.0, estimand=estimand)
    found, exact = (
        vs.simulate(mdp, policy, estimator, n=10**4, rng=0),
        vs.exact(mdp, policy, estimator),
    )
    assert found.steps < 400 * found.n and found.reliable
    assert abs(found.total_variance - exact.total_variance) < 6 * found.total_variance_se


def test_no_optimal_constant_is_made_up_where_only_some_episodes_end():
    mdp = vs.MDP.from_outcomes(
        [0, 0, 1, 1], [0, 1, 0, 1], 1, 1, 1, terminated=[0, 1, 0, 0], gamma=0.5, horizon=None
    )
    with pytest.raises(vs.Intractable, match="optimal baseline"):
        vs.exact(mdp, vs.Softmax([[0, 0]] * 2), vs.Reinforce("optimal"))
