import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import stdtrit

import varsim as vs
from varsim.importance import sample_log_weights

LINE = vs.LQG(1, 1, 1, 1, start_cov=1, horizon=10)
OLD = vs.Gaussian([[-1, -1]], 0.2, -1)
NEAR = vs.problems.point_mass(horizon=6), vs.Gaussian([[-1.05, -0.9]], 0.22, -1.03), OLD


def log_second(*setting):
    return vs.importance_weights(*setting).log_second_moment


@pytest.mark.parametrize("d", [0, 1e-9, 0.3, 1e3])
def test_a_shift_of_the_mean(d):
    policies = (vs.Gaussian(-0.5, offset, math.log(2)) for offset in (d, 0))
    assert log_second(LINE, *policies) == pytest.approx(10 * d * d / 4, rel=1e-12, abs=0)


@pytest.mark.parametrize("ratio", [1e-20, 0.5, 1 + 1e-6, 1.999])
def test_a_change_of_the_variance(ratio):
    expected = (
        -5 * math.log(ratio * (2 - ratio)) if ratio < 1 else -5 * math.log1p(-((ratio - 1) ** 2))
    )
    expected += 10 / (2 - ratio) * (ratio < 1)  # from the shift of the mean
    target = vs.Gaussian(0, float(ratio < 1), math.log(ratio) / 2)
    assert log_second(LINE, target, vs.Gaussian(0)) == pytest.approx(expected, rel=1e-8, abs=0)


def test_a_gap_in_the_gain_is_infinite_from_a_finite_horizon():
    policies = vs.Gaussian(-0.1), vs.Gaussian(-0.2)
    assert log_second(LINE, *policies) == pytest.approx(1.234066, abs=1e-6)
    assert log_second(LINE.replace(horizon=11), *policies) == math.inf


@given(st.integers(0, 2**32))
def test_the_second_moment_is_one_gaussian_integral_over_the_whole_episode(seed):
    normal, T = np.random.default_rng(seed).standard_normal, 3
    A, B, noise, spread = normal((2, 2)) / 2, normal((2, 2)), normal((2, 1)), normal((2, 2))
    covariances = {"noise": noise @ noise.T, "start_cov": spread @ spread.T}
    problem = vs.LQG(A, B, 1, 1, start=normal(2), horizon=T, **covariances)
    old = vs.Gaussian(normal((2, 2)) / 3, normal(2), normal(2) / 3)
    new = vs.Gaussian(*(x + normal(x.shape) / 15 for x in (old.gain, old.offset, old.log_std)))

    one, *rows = np.eye(3 + 3 * T)
    s, M = np.outer(problem.start, one) + spread @ rows[:2], 0
    for *eps, w in np.reshape(rows[2:], (T, 3, -1)):
        a = old.gain @ s + np.outer(old.offset, one) + np.exp(old.log_std)[:, None] * eps
        for policy, sign in (new, -1), (old, 1):
            z = (a - policy.gain @ s - np.outer(policy.offset, one)) / np.exp(policy.log_std)[
                :, None
            ]
            M = M + sign * (z.T @ z + 2 * policy.log_std.sum() * np.outer(one, one))
        s = A @ s + B @ a + noise * w
    precision, expected = np.eye(len(rows)) - 2 * M[1:, 1:], math.inf
    if np.linalg.eigvalsh(precision)[0] > 0:
        expected = M[0, 0] + 2 * M[0, 1:] @ np.linalg.solve(precision, M[0, 1:])
        expected -= np.linalg.slogdet(precision)[1] / 2
    assert log_second(problem, new, old) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("method", ["plain", "particles"])
def test_samples_agree_with_the_exact_moments(method):
    found = vs.importance_weights(*NEAR, method=method, n=200_000, rng=0)
    z = -stdtrit(found.dof, 1e-9)
    assert found.reliable and found.log_second_moment_se < 0.02 * log_second(*NEAR)
    assert abs(found.log_second_moment - log_second(*NEAR)) < z * found.log_second_moment_se
    assert abs(found.mean - 1) < z * found.mean_se


def test_particles_reach_a_horizon_that_plain_sampling_cannot():
    setting = vs.problems.gaussian_action(horizon=200), vs.Gaussian(0, 0.3), vs.Gaussian(0)
    found = vs.importance_weights(*setting, method="particles", n=20_000, rng=0)
    assert found.reliable and abs(found.log_second_moment - 18) < 7 * found.log_second_moment_se < 1
    assert not vs.importance_weights(*setting, method="plain", n=20_000, warn=False).reliable
    logs = sample_log_weights(*setting, n=10_000, rng=0)
    assert (logs.mean(), logs.var()) == pytest.approx((-9, 18), rel=0.1)


@pytest.mark.parametrize("method", ["plain", "particles"])
def test_a_sample_of_an_infinite_moment_is_not_reliable(method):
    setting = LINE.replace(horizon=1), vs.Gaussian(0, 0, math.log(2) / 2), vs.Gaussian(0)
    exact = vs.importance_weights(*setting)
    assert (exact.variance, exact.ess_fraction, exact.mean) == (math.inf, 0, 1)
    with pytest.warns(vs.Unreliable, match="E.W². is infinite"):
        assert not vs.importance_weights(*setting, method=method, n=10_000, rng=0).reliable


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="behavior must be an instance of Gaussian"):
        vs.importance_weights(LINE, vs.Gaussian(0), vs.Softmax([[0, 0]]))
    with pytest.raises(ValueError, match="at most 10,000,000"):
        vs.importance_weights(*NEAR, method="particles", n=10**9)
    unstable = vs.LQG(3, 1, 1, 1, horizon=1000), vs.Gaussian(0.1), vs.Gaussian(0)
    with pytest.raises(ValueError, match="the loop is unstable"):
        vs.importance_weights(*unstable, method="plain", n=100)
