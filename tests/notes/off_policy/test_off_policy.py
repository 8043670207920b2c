import numpy as np
import pytest

import varsim as vs
from varsim.notes.off_policy.experiments import ring


def drawn(**parameters):
    result = vs.experiments.off_policy(rng=0, quick=True, **parameters)
    return result, vs.figures.FIGURES["off-policy"].render(result, formats=[])


def test_the_four_variances_are_the_formulas():
    result, figure = drawn(horizons=(2, 100))
    T, q = result.grid, 1.1
    sums = np.array([np.sum(q ** np.arange(1, n + 1)) for n in T])
    later = np.array([np.sum(np.arange(n - 1, -1, -1) * q ** np.arange(1, n + 1)) for n in T])
    expected = [q**T * (T + T**2) - T**2, 2 * sums + 2 * later - T**2, sums, T * q]
    np.testing.assert_allclose(result.exact_variance, expected)
    assert result.variance.reliable.tolist() == [[True, False]] * 3 + [[True, True]]
    assert "remove the exponent" in figure.finding.en


@pytest.mark.parametrize(
    "parameters",
    [
        {"horizons": (1, 3)},  # too short to show an exponent
        {"horizons": (1, 60), "reward_mean": 0},  # the critic has nothing to remove
        dict(zip(("mdp", "target", "behavior"), ring(0.3, 1), strict=True), horizons=(1, 5)),
    ],
)
def test_the_title_claims_nothing_that_the_curves_do_not_show(parameters):
    assert drawn(**parameters)[1].finding.en.startswith("The variance of four")


def test_a_problem_of_ones_own_needs_both_policies():
    with pytest.raises(TypeError, match="target must be"):
        vs.experiments.off_policy(mdp=vs.problems.three_states())
