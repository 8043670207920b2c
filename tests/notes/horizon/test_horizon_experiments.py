import pytest

import varsim as vs


def test_horizon_on_another_problem_claims_no_formula():
    mdp, policy = vs.experiments.standard_setting()
    result = vs.experiments.horizon(horizons=(5, 20), mdp=mdp, policy=policy, rng=0, quick=True)
    exact = vs.exact(mdp, policy, vs.RewardToGo()).total_variance
    assert result.custom
    assert result.reward_to_go.closed_form[0] == pytest.approx(exact)
    variance = result.reward_to_go.variance
    assert (abs(variance.value - variance.exact) <= 6 * variance.se).all()


def test_batch_says_which_cells_are_derived():
    result = vs.experiments.batch(horizons=(10, 1000), batches=(1, 100, 200), rng=0, quick=True)
    assert result.derived.tolist() == [[False, False, True], [False, True, True]]
    assert result.variance.value[1, 1] == result.single.value[1] / 100
    assert result.variance.value[0, 1] != result.single.value[0] / 100
    assert result.needed.exact == pytest.approx([1, 9100])
