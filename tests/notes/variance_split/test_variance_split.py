import re

import numpy as np
import pytest

import varsim as vs


def title(mdp):
    result = vs.experiments.variance_split(mdp=mdp, rng=0, quick=True)
    return vs.figures.variance_split.render(result, formats=[]).finding.en


@pytest.mark.parametrize("mdp", [vs.problems.chain(slip=0.3), vs.MDP.bandit([1, 0, 5], 2.0)])
def test_even_the_best_baseline_leaves_what_the_title_says(mdp):
    policy = vs.Softmax(np.zeros(mdp.shape))
    value, best = (
        vs.exact(mdp, policy, vs.RewardToGo(b)).total_variance for b in ("value", "optimal")
    )
    assert 0 < int(re.search(r"(\d+)%", title(mdp))[1]) <= 100 * best / value


@pytest.mark.parametrize("mdp", [vs.MDP.bandit([1, -1]), vs.MDP.bandit([1, 0, 5])])
def test_where_only_the_actions_vary_the_title_says_what_is_drawn(mdp):
    assert title(mdp) == "Variance by its source"


def test_an_infinite_variance_is_drawn():
    endless = vs.MDP(np.ones((1, 2, 1)), [[1, 0]], gamma=0.5, horizon=None, reward_std=1.0)
    with pytest.warns(vs.Unreliable, match="may be infinite"):
        assert "beyond any state baseline" in title(endless)
