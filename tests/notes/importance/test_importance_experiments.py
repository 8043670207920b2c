import numpy as np
import pytest

import varsim as vs
from varsim.notes.framework.variations import policies_apart


def test_particles_find_the_second_moments_that_plain_sampling_misses():
    result = vs.experiments.weights(rng=0, quick=True)
    assert np.exp(result.particles.value) == pytest.approx([2.5937, 13_780.6, 2.4699e41], rel=0.05)
    assert result.plain.value[-1] < result.particles.value[-1] / 2
    assert not result.plain.reliable[-1]


@pytest.mark.parametrize("v", [1e-4, 0.1, 0.5, 1, 100])
def test_the_policies_have_ratios_of_the_variance_asked_for(v):
    target, behavior = (policy.probabilities()[0] for policy in policies_apart(v))
    assert behavior @ (target / behavior - 1) ** 2 == pytest.approx(v)
    assert target.min() > 0
