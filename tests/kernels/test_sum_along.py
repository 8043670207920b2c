"""Steps that are drawn a binary digit at a time take each branch at its rate, independently."""

import numpy as np
import pytest
from scipy import stats

import varsim as vs
from varsim.dynamics.truth import on_policy
from varsim.kernels.random import seeded
from varsim.sampling.episodes import Walker


@pytest.mark.parametrize("horizon", [1, 31, 32, 33, 100])
@pytest.mark.parametrize("p", [[0.5, 0.5], [0.7, 0.3], [0.2, 0.001, 0.549, 0.25]])
def test_the_count_of_each_branch_is_binomial(p, horizon):
    mdp = vs.MDP(np.ones((1, len(p), 1)), np.zeros((1, len(p))), horizon=horizon)
    walker, n = Walker(on_policy(mdp, vs.Softmax.from_probabilities([p]))), 100_003
    counts = np.array([walker.sum_along(one, n, seeded(0, 0)) for one in np.eye(len(p))])
    assert (counts.sum(0) == horizon).all()
    for chance, found in zip(p, counts.astype(int), strict=True):
        sampled = np.bincount(found, minlength=horizon + 1).cumsum() / n
        gap = abs(sampled - stats.binom.cdf(np.arange(horizon + 1), horizon, chance)).max()
        assert gap < np.sqrt(np.log(2 / 1e-9) / (2 * n))  # Dvoretzky, Kiefer and Wolfowitz
