import numpy as np
import pytest

import varsim as vs
from varsim import closed_forms


def test_the_notes_tables():
    T = [10, 100, 1000]
    assert list(closed_forms.reward_to_go_variance(T)) == [55, 5050, 500500]
    assert closed_forms.reward_to_go_variance(10, reward_mean=1) == pytest.approx(440)
    assert closed_forms.weight_variance(T, 0.1) + 1 == pytest.approx(
        [2.5937, 13780.6, 2.4699e41], 1e-4
    )
    assert closed_forms.ess_fraction(10, 0.1) == pytest.approx(1 / 2.5937, 1e-4)
    assert closed_forms.weight_variance(10**5, 0.1) == np.inf


@pytest.mark.parametrize("T", [1, 2, 7])
def test_horizon_formulas_agree_with_the_exact_engine(T):
    rewards = {"reward_mean": -0.7, "reward_std": 1.3}
    mdp = vs.problems.pure_noise(horizon=T, **rewards)
    policy = vs.Softmax([0.0], 3 * vs.problems.plus_minus_features())
    for formula, estimator in [
        (closed_forms.reward_to_go_variance, vs.RewardToGo()),
        (closed_forms.whole_return_variance, vs.Reinforce()),
    ]:
        exact = vs.exact(mdp, policy, estimator).total_variance
        assert formula(T, F=9, **rewards) == pytest.approx(exact)
    exact = vs.exact(mdp.replace(reward=0, gamma=0.8), policy, vs.RewardToGo()).total_variance
    assert 9 * closed_forms.discounted_variance(T, 0.8, reward_std=1.3) == pytest.approx(exact)


def test_the_optimal_baseline_of_two_arms():
    assert closed_forms.optimal_baseline([0.9, 0.1], [1, 0]) == pytest.approx([0.1, 0.1])
    assert closed_forms.baseline_curvature([0.9, 0.1]) == pytest.approx([0.09, 0.09])


@pytest.mark.parametrize("shared", [False, True])
def test_the_direct_gradient_agrees_with_dynamic_programming(shared):
    rng = np.random.default_rng(0)
    mdp = vs.problems.random_sparse(5, 3, 2, horizon=6, gamma=0.8, stop=0.2)
    S, A = mdp.shape
    policy = vs.Softmax(rng.normal(size=(S, A)))
    if shared:
        policy = vs.Softmax(rng.normal(size=2), rng.normal(size=(S, A, 2)))
    found = closed_forms.direct_gradient(mdp, policy)
    np.testing.assert_allclose(found, vs.gradient(mdp, policy), atol=1e-13)
