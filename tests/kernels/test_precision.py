"""float32 is chosen only where its rounding is far below the standard errors."""

import numpy as np
import pytest

import varsim as vs
from varsim.estimators.forms import lowered
from varsim.sampling import any_chain, one_state, precision
from varsim.sampling.recursions import request_for

COIN, noise = vs.Softmax([[0, 0]]), vs.problems.pure_noise


def uniform(S, horizon, std, ending=False, **options):
    rng = np.random.default_rng(S)
    P = np.zeros((S, 3, S))
    np.put_along_axis(P, rng.integers(S, size=(S, 3, 4)), 1, 2)
    terminal = ending & (np.arange(S) % 5 == 4)
    options |= {"start": ~terminal / (~terminal).sum(), "terminal": terminal, "reward_std": std}
    mdp = vs.MDP(P / P.sum(2, keepdims=True), rng.normal(size=(S, 3)), horizon=horizon, **options)
    return mdp, vs.Softmax(np.zeros((S, 3)))


def request(setting, n=10**6, batch=1):
    return request_for(*lowered(*setting), n=n, batch=batch, seed=0)


SAFE = {
    "one state": (noise(horizon=100), COIN, vs.RewardToGo()),
    "a mean 100 times the noise": (noise(reward_mean=100), COIN, vs.RewardToGo()),
    "long and discounted": (noise(horizon=2000).replace(gamma=0.998), COIN, vs.RewardToGo()),
    "no noise": (vs.MDP([[[1], [1]]], [[0.1, 0.7]], horizon=300), COIN, vs.Reinforce(100)),
    "groups": (noise(), COIN, vs.GRPO(4)),
    "few states": (*uniform(4, 30, 0.5, gamma=0.99), vs.GAE("value", 0.9)),
    "few states, no noise": (*uniform(4, 30, 0), vs.RewardToGo()),
    "few states, ending": (*uniform(5, 50, 0.5, ending=True), vs.RLOO(2)),
    "many states, ending": (*uniform(100, 20, 0.5, ending=True), vs.Reinforce("mean")),
}
UNSAFE = {
    "a large mean": (noise(reward_mean=1e6), COIN, vs.RewardToGo("value")),
    "a large baseline": (noise(), COIN, vs.Reinforce(1e5)),
    "tiny rewards": (noise(reward_std=1e-25), COIN, vs.RewardToGo()),
    "huge rewards": (noise(reward_std=1e20), COIN, vs.RewardToGo()),
    "a sharp policy": (noise(), vs.Softmax([[30, 0]]), vs.RewardToGo()),
    "tiny features": (noise(), vs.Softmax([0], [[[1e-20], [0]]]), vs.RewardToGo()),
    "a vanishing discount": (noise(horizon=1000).replace(gamma=0.9), COIN, vs.RewardToGo()),
    "importance weights": (noise(), COIN, vs.ImportanceWeighted(vs.Softmax([[0.1, 0]]))),
    "an estimate of J": (noise(), COIN, vs.ImportanceWeighted(COIN, estimand="J")),
    "constant rewards": (noise(reward_mean=1, reward_std=0), COIN, vs.RewardToGo()),
    "two values": (vs.MDP([[[1], [1]]], [[1, -1]], horizon=10), COIN, vs.TD(0)),
    "returns that may cancel": (*uniform(5, 50, 0, ending=True), vs.RewardToGo()),
    "ties in a group": (*uniform(4, 30, 0), vs.GRPO(8)),
}


@pytest.mark.parametrize("case", SAFE)
def test_rounding_stays_within_its_share_of_the_errors_at_the_largest_n(case, monkeypatch):
    """Both precisions see the same draws, so their gap is rounding alone."""
    asked = request(SAFE[case])
    largest = (precision.TOLERANCE / precision.relative_rounding(asked)) ** 2
    assert precision.choose_precision(request(SAFE[case], int(0.9 * largest))) is np.float32
    assert precision.choose_precision(request(SAFE[case], int(1.1 * largest))) is np.float64

    n, found = int(1e7 / (asked.members * asked.length)), []
    for real in np.float32, np.float64:
        for module in any_chain, one_state:
            monkeypatch.setattr(module, "choose_precision", lambda _, real=real: real)
        found.append(vs.simulate(*SAFE[case], n=n, rng=0, warn=False))
    for name in "mean", "variance", "total_variance":
        gap = np.abs(getattr(found[0], name) - getattr(found[1], name))
        assert np.any(gap > 0)
        at_largest = getattr(found[1], f"{name}_se") * (n / largest) ** 0.5
        assert np.all(gap <= precision.TOLERANCE * at_largest), name


@pytest.mark.parametrize("case", UNSAFE)
def test_float64_is_kept_where_rounding_could_show(case):
    assert precision.choose_precision(request(UNSAFE[case], 10**7)) is np.float64


def test_a_short_run_needs_no_second_kernel():
    assert precision.choose_precision(request(SAFE["one state"], 1000)) is np.float64


def test_the_horizon_experiment_runs_in_float32():
    setting = noise(horizon=1000), COIN, vs.RewardToGo()
    assert precision.choose_precision(request(setting, 12 * 10**6)) is np.float32
