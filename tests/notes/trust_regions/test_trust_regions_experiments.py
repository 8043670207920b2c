import varsim as vs


def test_a_long_step_on_a_long_horizon_is_marked_as_unreliable():
    reliable = vs.experiments.surrogate(horizon=100, rng=0, quick=True).error.reliable
    assert reliable[0] and not reliable[-1]
