from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from scipy.special import stdtrit

import varsim as vs
from varsim.lqg.sampler import LQGSampler

FALSE_ALARM = 1e-9
ACTION = vs.problems.gaussian_action()


def dense(n, m, T, seed=0):
    normal = np.random.default_rng(seed).standard_normal
    noise, spread = normal((n, max(n - 1, 1))), normal((n, min(n, 2)))
    covariances = {"noise": noise @ noise.T / 4, "start_cov": spread @ spread.T}
    arrays = normal((n, n)) / 2 / n**0.5, normal((n, m)), normal((n, n)), normal((m, m))
    problem = vs.LQG(*arrays, start=normal(n), horizon=T, gamma=0.9, **covariances)
    return problem, vs.Gaussian(normal((m, n)) / 4 / n, normal(m), normal(m) / 3)


def assert_agrees(request, n, batch=1):
    exact, found = vs.exact(*request, batch=batch), vs.simulate(*request, n=n, batch=batch, rng=0)
    z = -stdtrit(found.dof, FALSE_ALARM / 2)
    assert found.trusted.all() and found.total_variance_se <= 0.1 * found.total_variance
    assert (np.abs(found.mean - exact.mean) <= z * found.mean_se).all()
    assert (np.abs(found.variance - exact.variance) <= z * found.variance_se).all()
    assert (found.trajectories, found.steps) == (n * batch, n * batch * request[0].horizon)


ESTIMATORS = [
    vs.Reinforce(-3),
    vs.Reinforce("optimal"),
    vs.RewardToGo(np.arange(4.0), outer_discount=False),
    vs.RewardToGo("value"),
    vs.TD(np.ones((4, 4))),
    vs.GAE("value", 0.6),
    vs.Pathwise(),
]


@pytest.mark.parametrize("n", [100_001, 1_000_001])  # in float64, and in float32
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_samples_agree_with_the_exact_moments(estimator, n):
    assert_agrees((*dense(3, 2, 4), estimator), n)


@pytest.mark.parametrize("estimator", [vs.GAE("value", 0.9), vs.Pathwise()], ids=repr)
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 3, 2), (2, 1, 301), (12, 5, 3)])
def test_on_other_shapes(shape, estimator):
    assert_agrees((*dense(*shape), estimator), 50_000)


@pytest.mark.parametrize(("n", "batch"), [(30_000, 7), (400, 30_001)])
def test_a_batch_is_a_real_mean(n, batch):
    assert_agrees((ACTION, vs.Gaussian(0, 1), vs.RewardToGo()), n, batch)


@pytest.mark.parametrize(
    "request_",
    [
        (ACTION, vs.Gaussian(0, 1, -20), vs.Pathwise()),
        (vs.LQG(0.9, 1, 1, 1, start=1e7, horizon=3), vs.Gaussian(0), vs.Reinforce("mean")),
        (vs.LQG(2, 1, 1, 1, horizon=70), vs.Gaussian(0), vs.TD("value")),
        (vs.LQG(0, 0, 0, 1e-50, horizon=1), vs.Gaussian(0), vs.Reinforce()),
    ],
    ids=["a small spread", "a large return", "an unstable loop", "tiny rewards"],
)
def test_float32_is_used_only_where_it_cannot_matter(request_):
    def precision(*request):
        return LQGSampler(*request, 10**8, 1).episodes.workspace().sums.dtype

    assert (precision(*request_), precision(*dense(3, 2, 4), vs.Pathwise())) == (float, np.float32)
    assert_agrees(request_, 200_000)


def test_a_problem_without_rewards_gives_zeros():
    found = vs.simulate(vs.LQG(1, 1, 0, 0), vs.Gaussian(0), vs.RewardToGo(), n=100)
    assert found.reliable and not found.mean.any() and not found.variance.any()


def test_an_overflow_names_the_unstable_loop():
    request = vs.LQG(2, 1, 1, 1, horizon=150), vs.Gaussian(0), vs.Reinforce()
    assert np.isfinite(vs.sample_estimates(*request, n=10)).all()
    with pytest.raises(ValueError, match="range of float64; the loop is unstable"):
        vs.simulate(*request, n=1000)


def test_single_estimates_follow_the_formula():
    """With a = 1 + eps, the pathwise estimate is (0, -2a, -2a eps)."""
    gain, offset, log_std = vs.sample_estimates(ACTION, vs.Gaussian(0, 1), vs.Pathwise(), n=99).T
    assert not gain.any() and len(set(offset)) == 99
    assert log_std == pytest.approx(offset * (-offset / 2 - 1))


def test_a_seed_gives_the_same_bits_on_any_workers():
    request = *dense(3, 2, 4), vs.GAE("value", 0.6)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        runs = [
            vs.simulate(*request, n=200_000, batch=2, rng=5, **where).to_dict()
            for where in ({"workers": 1}, {"workers": 3}, {"executor": executor})
        ]
    assert runs[0] == runs[1] == runs[2]


def test_reliable_runs_are_seldom_far_off_and_ordinary_ones_are_reliable():
    heavy = [
        (ACTION, vs.Gaussian(0), vs.Reinforce()),
        (ACTION, vs.Gaussian(0), vs.Reinforce("optimal")),
        (ACTION, vs.Gaussian(0), vs.Pathwise()),
        (vs.LQG(2, 1, 1, 1, horizon=4), vs.Gaussian(0), vs.Reinforce()),
    ]
    runs, rng = [], np.random.default_rng(0)
    for request in heavy:
        variance = vs.exact(*request).total_variance
        for n in [100, 1000, 10_000, 30_000] * 25:
            found = vs.simulate(*request, n=n, rng=rng, warn=False)
            off = abs(found.total_variance - variance) > 5 * found.total_variance_se
            runs.append((found.reliable, off))
    reliable, off = np.transpose(runs)
    assert reliable.sum() >= 150 and (reliable & off).sum() <= reliable.sum() / 100 < off.sum()
    for estimator in (vs.Reinforce(), vs.RewardToGo("value"), vs.TD("value"), vs.Pathwise()):
        assert vs.simulate(vs.problems.point_mass(), vs.Gaussian(0), estimator, n=4000).reliable
    with pytest.warns(vs.Unreliable, match="raise n to about"):
        vs.simulate(*heavy[0], n=1000)
