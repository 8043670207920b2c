import math
from fractions import Fraction

import enumerator
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import stdtrit

import varsim as vs
from varsim import testing

FALSE_ALARM = 1e-9
COIN, TILTED = vs.Softmax([[0, 0]]), vs.Softmax.from_probabilities([[0.7, 0.3]])
OLD, NEW = vs.Softmax(np.zeros((3, 2))), vs.Softmax([[0.3, 0], [0, 0.2], [-0.1, 0.1]])
SETTINGS = {
    "one state": (vs.problems.pure_noise(), TILTED, COIN),
    "three states": (vs.problems.three_states(), NEW, OLD),
    "ending": (vs.problems.short_corridor(horizon=12), NEW, OLD),
    "no horizon": (vs.problems.stop_or_go().replace(horizon=None), vs.Softmax([[0, 0.4]]), COIN),
    "zero weights": (vs.problems.pure_noise(horizon=3), vs.Softmax([[0, -np.inf]]), COIN),
}


@given(testing.cases(), st.data())
def test_the_exact_second_moment_is_the_sum_over_all_episodes(case, data):
    mdp, target = case
    behavior = data.draw(testing.behaviors(mdp))
    rho = target.probabilities(mdp.available) / behavior.probabilities(mdp.available).clip(1e-300)
    second = sum(
        chance * math.prod(rho[step.s, step.a] for step in steps) ** 2
        for chance, steps in enumerator.World(mdp, behavior).episodes()
    )
    found = vs.importance_weights(mdp, target, behavior)
    assert (found.variance + 1, 1 / found.ess_fraction) == pytest.approx((second, second), rel=1e-9)


@pytest.mark.parametrize("method", ["plain", "particles"])
@pytest.mark.parametrize("setting", SETTINGS)
def test_samples_agree_with_the_exact_moments(setting, method):
    exact = vs.importance_weights(*SETTINGS[setting])
    found = vs.importance_weights(*SETTINGS[setting], method=method, n=10**6, rng=0)
    z = -stdtrit(found.dof, FALSE_ALARM / 2)
    assert found.reliable and found.log_second_moment_se < 0.01
    assert abs(found.log_second_moment - exact.log_second_moment) < z * found.log_second_moment_se
    assert abs(found.mean - 1) < z * found.mean_se


def test_past_the_range_of_float64_the_log_stays_right():
    setting = vs.problems.pure_noise(horizon=10_000), TILTED, COIN
    exact = vs.importance_weights(*setting)
    assert exact.log_second_moment == pytest.approx(10_000 * math.log(1.16), rel=1e-12)
    assert (exact.variance, exact.ess_fraction) == (math.inf, 0)
    particles = vs.importance_weights(*setting, method="particles", n=10**9, rng=0)
    assert abs(particles.log_second_moment - exact.log_second_moment) < 0.02
    with pytest.warns(vs.Unreliable, match="Use particles"):
        plain = vs.importance_weights(*setting, method="plain", n=10_000, rng=0)
    assert -math.inf < plain.log_second_moment < 0 and not plain.reliable


@pytest.mark.parametrize(
    ("behavior", "options", "message"),
    [
        (COIN, {"method": "plain"}, "n is None"),
        (COIN, {"method": "particle", "n": 10}, "particles"),
        (vs.Softmax([[0, -np.inf]]), {}, "action 1"),
        (OLD, {}, r"behavior is for \(states, actions\) = \(3, 2\)"),
    ],
)
def test_bad_input_is_named(behavior, options, message):
    with pytest.raises(ValueError, match=message):
        vs.importance_weights(vs.problems.pure_noise(), TILTED, behavior, **options)


@pytest.mark.parametrize("horizon", [1, 1000])
def test_a_tiny_variance_keeps_its_digits(horizon):
    setting = vs.problems.pure_noise(horizon=horizon), vs.Softmax([[2e-7, 0]]), COIN
    assert vs.importance_weights(*setting).variance == pytest.approx(
        horizon * 1e-14, rel=1e-6, abs=0
    )
    found = vs.importance_weights(*setting, method="plain", n=10_000, rng=0)
    assert found.reliable and found.variance == pytest.approx(horizon * 1e-14, rel=0.1, abs=0)


def one_way(gamma=0.9):
    """The first state leads to the second, which is never left."""
    return vs.MDP([[[0, 1]] * 2] * 2, [[0, 0], [1, 2]], horizon=None, gamma=gamma)


@pytest.mark.parametrize("method", ["exact", "plain", "particles"])
def test_where_episodes_never_end_but_the_policies_come_to_agree(method):
    policies = (
        vs.Softmax.from_probabilities([first, [0.1, 0.9]]) for first in ([0.7, 0.3], [0.5] * 2)
    )
    found = vs.importance_weights(one_way(), *policies, method=method, n=10**6, rng=0)
    assert found.reliable and (found.mean, found.variance) == pytest.approx((1, 0.16), abs=0.01)


@pytest.mark.parametrize("second", [[0, 0.1], [0, -np.inf]])
def test_where_they_differ_for_ever(second):
    setting = one_way(), vs.Softmax([[0, 0], second]), vs.Softmax(np.zeros((2, 2)))
    assert vs.importance_weights(*setting).variance == math.inf
    for method in ("plain", "particles"):
        with pytest.raises(ValueError, match="horizon is None"):
            vs.importance_weights(*setting, method=method, n=100)


def test_a_target_that_never_stops_is_refused():
    endless = vs.problems.stop_or_go().replace(horizon=None)
    with pytest.raises(ValueError, match="never end"):
        vs.importance_weights(endless, vs.Softmax([[0, -np.inf]]), COIN)


def test_particles_refuse_a_table_that_would_not_fit():
    mdp = vs.problems.random_sparse(200, 2, 2).replace(horizon=10**6)
    policy = vs.Softmax(np.zeros(mdp.shape))
    with pytest.raises(ValueError, match="particles take at most"):
        vs.importance_weights(mdp, policy, policy, method="particles", n=100)


def rare_room(chance):
    """The policies differ a little in the first state, and much in one that is seldom entered."""
    P = [[[1 - chance, chance]] * 2, [[0, 1]] * 2]
    target = vs.Softmax([[0.01, 0], [3, 0]])
    return vs.MDP(P, np.zeros((2, 2)), horizon=12), target, vs.Softmax(np.zeros((2, 2)))


@pytest.mark.parametrize("method", ["plain", "particles"])
def test_what_a_run_has_not_met_is_not_reliable(method):
    rare_action = vs.problems.pure_noise(horizon=1), vs.Softmax([[0, -11]]), vs.Softmax([[0, -14]])
    for setting in (rare_action, rare_room(1e-6)):
        assert not vs.importance_weights(*setting, method=method, n=10**4, warn=False).reliable


@pytest.mark.parametrize("method", ["plain", "particles"])
def test_reliable_runs_are_seldom_far_off_and_ordinary_ones_are_reliable(method):
    rng, runs = np.random.default_rng(0), {True: [], False: []}
    for sharp in [True, True, True, False] * 100:
        S, T = rng.integers(1, 4), rng.integers(1, 7)
        P = np.exp(rng.normal(size=(S, 2, S)) * (4 if sharp else 1))
        mdp = vs.MDP(P / P.sum(2, keepdims=True), np.zeros((S, 2)), horizon=T)
        old = rng.normal(size=(S, 2)) * (3 if sharp else 0.5)
        new = old + rng.normal(size=(S, 2)) * (rng.choice([0.01, 0.3, 2]) if sharp else 0.2)
        setting, n = (mdp, vs.Softmax(new), vs.Softmax(old)), rng.choice([2000, 10_000])
        found = vs.importance_weights(*setting, method=method, n=n, rng=rng, warn=False)
        gap = abs(found.log_second_moment - vs.importance_weights(*setting).log_second_moment)
        runs[sharp].append((found.reliable, gap > 5 * found.log_second_moment_se))
    (reliable, off), (ordinary, _) = np.transpose(runs[True]), np.transpose(runs[False])
    assert reliable.sum() >= 100 and (reliable & off).sum() <= reliable.sum() / 100 < off.sum()
    assert ordinary.mean() >= 0.95


@pytest.mark.parametrize(
    ("old", "new"), [(0.5, 0.4), (0.5, 0.5 + 1e-7), (1e-6, 1.1e-6), (0.5, 0.2)]
)
def test_without_a_horizon_against_the_geometric_series(old, new):
    """``old`` and ``new`` are the chances of stopping."""
    mdp = vs.problems.stop_or_go().replace(horizon=None)
    policies = (vs.Softmax.from_probabilities([[1 - p, p]]) for p in (new, old))
    old, new = Fraction(old), Fraction(new)
    rest = 1 - (1 - new) ** 2 / (1 - old)
    expected = float(new**2 / old / rest - 1) if rest > 0 else math.inf
    assert vs.importance_weights(mdp, *policies).variance == pytest.approx(expected, 1e-6, abs=0)
