import numpy as np

import varsim as vs


def test_the_sweep_finds_the_optimal_baseline_of_a_problem_without_a_horizon():
    mdp = vs.problems.short_corridor()
    result = vs.experiments.optimal_baseline(mdp=mdp, rng=0)
    np.testing.assert_allclose(result.sampled_optimum.exact, result.optimum)
    np.testing.assert_allclose(result.parabola(result.baselines), result.variance.exact[:, 0])
    assert (
        abs(result.sampled_optimum.value - result.optimum) <= 6 * result.sampled_optimum.se
    ).all()
