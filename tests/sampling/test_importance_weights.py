import math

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
