import numpy as np

from varsim.statistics.bias import is_biased
from varsim.statistics.estimate import Estimate


def test_an_exact_bias_is_judged_against_the_size_of_its_terms():
    assert is_biased([1e-12, 1e-6, -1e-6], 1).tolist() == [False, True, True]
    assert is_biased(1e-12, 1e-9)


def test_a_sampled_bias_must_stand_clear_of_errors_that_can_be_trusted():
    assert is_biased(Estimate([5, 6], 1), 1).tolist() == [False, True]
    assert not is_biased(Estimate(6, 1, dof=5), 1)
    assert not is_biased(Estimate(60, 1, reliable=False), 1)


def test_the_exact_value_decides_where_it_is_known():
    assert np.array_equal(is_biased(Estimate([9, 0], 1, exact=[0, 0.1]), 1), [False, True])
