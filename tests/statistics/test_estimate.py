import json

import numpy as np
import pytest

from varsim.experiments import Estimate


def test_the_interval_is_students():
    assert Estimate(0, 2, dof=10).half_width(0.05) == pytest.approx(2 * 2.228139)
    assert Estimate(1, 1).interval(0.05) == pytest.approx((-0.959964, 2.959964))
    assert Estimate(0, 1).half_width(1e-8) == pytest.approx(5.730729)


def test_a_mean_of_draws():
    found = Estimate.mean_of([[1, 0], [2, 0], [6, 0]])
    assert found.value == pytest.approx([3, 0])
    assert found.se == pytest.approx([np.sqrt(7 / 3), 0])
    assert list(found.dof) == [2, 2]


@pytest.mark.parametrize(
    "f",
    [
        lambda a, b: a + b,
        lambda a, b: a - 2 * b,
        lambda a, b: a * b,
        lambda a, b: a / b,
        lambda a, b: 1 - 3 / a,
        lambda a, b: np.float64(2) * a + 1,
    ],
)
def test_arithmetic_carries_the_error_that_repeated_sampling_shows(f):
    a, b = np.random.default_rng(0).normal([[5], [-2]], [[0.02], [0.01]], (2, 100_000))
    found = f(Estimate(5, 0.02, exact=5.5), Estimate(-2, 0.01, exact=-3))
    assert found.value == pytest.approx(f(5, -2))
    assert found.exact == pytest.approx(f(5.5, -3))
    assert found.se == pytest.approx(f(a, b).std(), rel=6 / np.sqrt(2 * len(a)))


def test_a_combination_is_as_weak_as_its_weakest_part():
    good, poor = Estimate(1, 3, dof=99, exact=1), Estimate(2, 4, dof=5, reliable=False)
    for found in (good + poor, Estimate.stack([good, poor]).sum()):
        assert (found.value, found.se, found.dof) == (3, 5, 5)
        assert not found.reliable
        assert found.exact is None


def test_entries_keep_their_own_fields():
    both = Estimate.stack([Estimate([1, 2], 0.1, exact=[1, 3]), Estimate([4, 8], 2, 7, False, 0)])
    assert both[0, 1].to_dict() == {
        "value": 2,
        "se": 0.1,
        "dof": "inf",
        "reliable": True,
        "exact": 3,
    }
    assert list(both.ravel().reliable) == [True, True, False, False]
    assert both[0].log().se == pytest.approx([0.1, 0.05])
    json.dumps(both.to_dict(), allow_nan=False)
