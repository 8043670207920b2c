"""Learning curves against Sutton and Barto's, and where a biased estimator ends."""

import numpy as np

import varsim as vs


def test_figure_2_5():
    published = np.array([[0.487, 0.283], [0.851, 0.735]])  # shares in a simulation of 30,000 runs
    final = vs.experiments.gradient_bandit(rng=0).final
    error = np.hypot(final.se, np.sqrt(published * (1 - published) / 30_000))
    assert (abs(final.value - published) < 4.5 * error).all()


def test_the_baseline_keeps_more_runs_near_the_corridors_best_policy():
    r = vs.experiments.corridor(corridor_step_size=2**-8, corridor_updates=150, rng=0)
    best = -2 * (2 - (p := 2 - np.sqrt(2))) / (p * (1 - p))
    np.testing.assert_allclose(r.J.value[:, 0], -2 * 1.95 / (0.05 * 0.95))
    assert best - 0.001 < r.exact[-1] <= best
    value, none = map(len, r.diverged)
    assert none - value > 4 * np.sqrt(none + value)
    assert r.deciles[1, 0, -1] < r.deciles[0, 0, -1]


def test_dropping_the_outer_discount_settles_on_the_worst_policy():
    r = vs.experiments.biased_ascent(rng=0)  # J = p / 4
    assert r.final.value[0] > 0.24 and r.final.value[1] < 0.01 and r.exact[-1] > 0.24
