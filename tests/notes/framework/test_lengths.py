import numpy as np
import pytest

from varsim.experiments import Estimate
from varsim.notes.framework.tradeoff import lengths


@pytest.mark.parametrize("correlation", [0, 1])
@pytest.mark.parametrize("truth", [0.0, 3.0])
def test_the_interval_of_a_length_covers_it(correlation, truth):
    noise = np.random.default_rng(0).normal(size=(4000, 4))
    noise = noise[:, :1].repeat(4, 1) if correlation else noise
    low, high = lengths(Estimate(truth + noise, 1.0)).interval()
    covered = np.mean((low <= 2 * truth) & (2 * truth <= high))
    assert covered > 0.95 - 6 * np.sqrt(0.95 * 0.05 / len(noise))
