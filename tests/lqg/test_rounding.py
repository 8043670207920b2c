"""A return that never varies, less its own mean: the variance is 0, and all else is rounding."""

import pytest

import varsim as vs


def constant_return(start):
    return vs.LQG(0.9, 0, 1, 0, start=start, horizon=10), vs.Gaussian(0)


@pytest.mark.parametrize("baseline", ["mean", "optimal"])
@pytest.mark.parametrize("start", [1.1, 1e4, 1e6 + 0.1])
def test_rounding_is_not_reported_as_variance(start, baseline):
    request = *constant_return(start), vs.Reinforce(baseline)
    try:
        assert vs.exact(*request).total_variance == 0
    except vs.Intractable as error:
        assert start > 100 and "lost to rounding" in str(error)
    sampled = vs.simulate(*request, n=10**5, rng=0, warn=False)
    assert sampled.total_variance < 1e-12 or not sampled.reliable


def test_a_large_mean_with_real_variance_beside_it_is_answered():
    problem, policy = vs.problems.gaussian_action(), vs.Gaussian(0, offset=1e4)
    expected = 4 + 8e8 + 6  # (d² + 3 + b)² + 8d² + 6, with b = J = -d² - 1
    assert vs.exact(problem, policy, vs.Reinforce("mean")).variance[1] == pytest.approx(expected)
    assert vs.simulate(problem, policy, vs.Reinforce("mean"), n=10**5, rng=0).reliable
