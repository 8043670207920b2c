"""The generator, the normal deviates and the alias tables, each against a plain reference."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import varsim as vs
from varsim.kernels import random
from varsim.kernels.vectors import WIDTH, load, store
from varsim.sampling.episodes import Walker, alias_table, ordered_edges

FALSE_ALARM = 1e-9


@numba.njit
def words_from(generators, count):
    words = np.empty(count + random.SPARE, np.uint32)
    random.fill_words(generators, words, count)
    return words[:count]


@numba.njit
def normals_from(first, second):
    found = np.empty((2, len(first)), np.float32)
    for i in range(0, len(first), WIDTH):
        x, y = random.normals(load(first, i), load(second, i))
        store(found[0], i, x)
        store(found[1], i, y)
    return found


def test_each_lane_is_numpys_sfc64():
    generators = random.seeded(7, 3)
    start = generators.copy()
    calls = [words_from(generators, 20 * WIDTH) for _ in range(3)]  # the state is carried over
    found = np.concatenate(calls).view(np.uint64).reshape(-1, WIDTH)
    for lane in range(WIDTH):
        reference = np.random.SFC64()
        reference.state = reference.state | {"state": {"state": start[:, lane]}}
        assert found[:, lane].tolist() == reference.random_raw(len(found)).tolist()


def test_streams_and_lanes_start_apart():
    states = [random.seeded(seed, key)[:3] for seed in (0, 1) for key in (0, 1, 2**62)]
    assert len(np.unique(states)) == 6 * 3 * WIDTH


def test_normals_are_box_and_mullers_out_to_the_last_word():
    first, second = np.random.default_rng(0).integers(2**32, size=(2, 2**16), dtype=np.uint32)
    first[:33], second[:4] = 2 ** np.arange(33) - 1, [0, 1, 2**31, 2**32 - 1]
    radius = np.sqrt(
        -2 * np.log(((first >> 1).astype(np.float32) + np.float32(0.5)) / np.float64(2**31))
    )
    angle, mirror = second.view(np.int32) * (np.pi / 2**32), 1 - 2.0 * (second % 2)
    found = normals_from(first, second)
    np.testing.assert_allclose(found, radius * [np.sin(angle), mirror * np.cos(angle)], atol=5e-6)
    assert np.hypot(*found).max() == pytest.approx(6.66, abs=0.005)


def test_rewards_are_independent_and_normal():
    mdp = vs.problems.pure_noise(horizon=64)
    noise = vs.sample_paths(mdp, vs.Softmax([[0, 0]]), n=2**14, rng=0).rewards[:, 0]
    assert stats.kstest(noise.ravel(), "norm").pvalue > FALSE_ALARM
    for x in noise, noise**2:
        correlations = np.corrcoef(x.T)[np.triu_indices(64, 1)]
        assert np.abs(correlations).max() * len(x) ** 0.5 < 7.5  # for 2,016 pairs


WEIGHTS = st.lists(st.sampled_from([0, 1e-11, 1e-7, 1]) | st.floats(0, 1), min_size=1, max_size=40)


@given(WEIGHTS.filter(lambda weights: sum(weights) > 1e-9))
def test_tables_hold_each_probability_to_32_bits_and_never_draw_a_zero(weights):
    p, K = np.divide(weights, sum(weights)), len(weights)
    table = alias_table(p, np.array([0, K]), np.array([K]))
    slots = np.arange(K) * 2**32  # where each begins, among the products of a word and K
    cuts = -(-np.column_stack([slots + 2**32, slots + table.shares, slots]) // K)
    by_alias = np.bincount(table.outcomes, -np.diff(cuts).ravel(), K) / 2**32
    order, edges = ordered_edges(p)
    by_edges = np.diff([-(2**31) - 1, *edges.tolist(), 2**31 - 1])[order.argsort()] / 2**32
    for drawn in by_alias, by_edges:
        np.testing.assert_allclose(drawn, p, rtol=0, atol=K * 2.0**-32)
        rare = p < 0.5 / K
        assert np.all(np.abs(drawn - p)[rare] <= np.minimum(p[rare], 2.0**-32))


@pytest.mark.parametrize("horizon", [1, 100])
def test_an_outcome_of_one_in_ten_million_is_drawn_at_its_rate(horizon):
    mdp = vs.MDP.from_outcomes(0, 0, [1e-7, 1 - 1e-7], 0, [1, 0], horizon=horizon)
    policy, n = vs.Softmax([[0]]), 10**9 // horizon
    J = vs.simulate(mdp, policy, vs.ImportanceWeighted(policy, estimand="J"), n=n, rng=0).mean
    low, high = stats.poisson.interval(1 - FALSE_ALARM, 100)
    assert low <= J * n <= high


@pytest.mark.parametrize("estimator", [vs.Reinforce(), vs.RLOO(2), vs.NStep(0, 1)], ids=repr)
@pytest.mark.parametrize("horizon", [1, 100])
def test_a_run_that_would_miss_the_rate_of_a_rare_outcome_is_refused(horizon, estimator):
    rare = [0.5, 0.5 - 2e-10, 2e-10]
    mdp = vs.MDP.from_outcomes(0, 0, rare, 0, [0, 1, 1e12], horizon=horizon)
    with pytest.raises(ValueError, match=r"n is too large.*probability 2e-10"):
        vs.simulate(mdp, vs.Softmax([[0]]), estimator, n=6 * 10**10 // horizon)


@pytest.mark.parametrize(("p", "count"), [(2e-10, 10**9), (1e-6, 10**12), (1e-30, 10**15)])
def test_a_run_that_rounding_cannot_mislead_is_accepted(p, count):
    mdp = vs.MDP.from_outcomes(0, 0, [1 - p, p], 0, [0, 1], horizon=1)
    walker = Walker(vs.estimators.on_policy(mdp, vs.Softmax([[0]])))
    walker.require_resolution(count)
    drawn = (2**31 - 1 - int(walker.edges[1][0])) / 2**32
    assert abs(drawn - p) * count < 0.25 * max((p * count) ** 0.5, 1)


def test_a_rare_start_counts_too():
    mdp = vs.MDP(np.full((2, 1, 2), 0.5), [[0], [1]], start=[1 - 2e-10, 2e-10], horizon=1)
    with pytest.raises(ValueError, match="n is too large"):
        vs.simulate(mdp, vs.Softmax([[0], [0]]), vs.Reinforce(), n=6 * 10**10)
