import pytest

import varsim as vs

pytestmark = pytest.mark.filterwarnings("ignore::varsim.Unreliable")
NO_NOISE = {"mdp": vs.problems.gaussian_action(), "policy": vs.Gaussian(0, 1)}


def titles(**parameters):
    parameters = {"stds": (0.001, 0.01), "horizons": (3, 10)} | parameters
    result = vs.experiments.pathwise(**parameters, rng=0, quick=True)
    return result, [
        vs.figures.pathwise.render(result, formats=[], **own).finding.en
        for own in ({}, {"panel": 0}, {"panel": 1})
    ]


def test_on_the_point_mass_the_titles_state_the_findings():
    result, (whole, left, right) = titles()
    times = result.by_horizon.exact[1, -1] / result.by_horizon.exact[2, -1]
    assert "less variance" in whole and "sigma^{-2}" in left and f"is {times:.2g} times" in right


@pytest.mark.parametrize("parameters", [{"stds": (1, 3)}, {"stds": (0.01,)}, NO_NOISE])
def test_the_power_is_claimed_only_where_both_score_functions_show_it(parameters):
    assert titles(**parameters)[1][1] == r"Variance against $\sigma$"


def test_no_winner_is_named_where_there_is_none():
    _, (whole, _, right) = titles(mdp=vs.LQG(1, 1, 0, 0))
    assert "less" not in whole and "times" not in right
