"""CartPole's physics against Gymnasium, and its gradients against finite differences."""

import gymnasium
import numpy as np
import pytest
from scipy.special import expit, log_expit

from varsim.learning import cartpole_episodes, cartpole_gradients, cartpole_variance, networks

COIN = np.zeros(5)
WOBBLY = np.array([0.1, 0.5, 3.0, 1.0, 0.0])
DRIFTING = np.array([0.0, 0.0, 200.0, 40.0, 2.0])  # keeps the pole up, and leaves the track
STEADY = np.array([20.0, 40.0, 300.0, 60.0, 0.0])


def output(weights, x):
    if len(weights) == 5:
        return x @ weights[:4] + weights[4]
    units = weights[:-1].reshape(-1, 6)
    return np.maximum(x @ units[:, :4].T + units[:, 4], 0) @ units[:, 5] + weights[-1]


def network(hidden, seed):
    return 2 * networks.initial(hidden, 1, np.random.default_rng(seed))[0]


@pytest.mark.parametrize(
    ("policy", "ending"), [(COIN, "pole"), (DRIFTING, "track"), (STEADY, "time")]
)
def test_every_step_is_gymnasiums(policy, ending):
    played, env, endings = cartpole_episodes(policy, n=20, rng=0), gymnasium.make("CartPole-v1"), []
    for seen, actions, length, fell in zip(
        played.observations, played.actions, played.lengths, played.terminated, strict=True
    ):
        env.reset(seed=0)
        for t in range(length):
            env.unwrapped.state = seen[t].astype(float)
            reached, reward, terminated, truncated, _ = env.step(int(actions[t]))
            assert reward == 1
            assert (terminated or truncated) == (t == length - 1)
            if t < length - 1:
                np.testing.assert_allclose(seen[t + 1], reached, rtol=0, atol=1e-6)
        assert fell == terminated
        endings.append("time" if not fell else "track" if abs(reached[0]) > 2.4 else "pole")
    assert endings.count(ending) > 10


def test_starts_are_independent_and_uniform_within_five_hundredths():
    starts = cartpole_episodes(COIN, n=4000, rng=0).observations[:, 0] / 0.05
    assert abs(starts).max() <= 1
    assert abs(starts.mean(0)).max() < 5 * np.sqrt(1 / 3 / 4000)
    assert abs(np.cov(starts.T) - np.eye(4) / 3).max() < 5 / 3 / np.sqrt(4000)


@pytest.mark.parametrize("policy", [WOBBLY, np.array([0, 0, 0, 0, -2.0]), network(8, 1)])
def test_actions_are_drawn_with_the_policys_probabilities(policy):
    played = cartpole_episodes(policy, n=2000, rng=0)
    alive = played.returns > 0
    p = expit(output(policy, played.observations[alive]))
    assert abs((played.actions[alive] - p).sum()) < 5 * np.sqrt((p * (1 - p)).sum())


@pytest.mark.parametrize("algorithm", ["note", "unbiased"])
@pytest.mark.parametrize(("hidden", "value_hidden"), [(0, 3), (1, 0), (7, 5)])
def test_the_gradient_is_that_of_the_loss(algorithm, hidden, value_hidden):
    policy, critic, gamma = network(hidden, 2), 3 * network(value_hidden, 3), 0.9
    played = cartpole_episodes(policy, critic, n=20, gamma=gamma, rng=4)
    found = cartpole_gradients(policy, [critic], n=20, algorithm=algorithm, gamma=gamma, rng=4)
    np.testing.assert_array_equal(found.lengths, played.lengths)
    for i, length in enumerate(played.lengths):
        x, t = played.observations[i, :length].astype(float), np.arange(length)
        advantage = (1 - gamma ** (length - t)) / (1 - gamma) - output(critic, x)
        np.testing.assert_allclose(played.advantages[i, :length], advantage, atol=1e-4)
        weights = advantage * (gamma**t if algorithm == "unbiased" else 1 / length)
        sign, nudges = 2.0 * played.actions[i, :length] - 1, 1e-7 * np.eye(len(policy))
        up, down = (
            np.array([log_expit(sign * output(policy + h, x)) @ weights for h in side])
            for side in (nudges, -nudges)
        )
        np.testing.assert_allclose(found.gradients[0, i], (up - down) / 2e-7, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["note", "unbiased"])
@pytest.mark.parametrize("policy", [WOBBLY, DRIFTING])
def test_the_linear_shortcut_agrees_with_taped_episodes(algorithm, policy):
    def moments(baseline, seed):
        found = cartpole_gradients(policy, [baseline], n=10_000, algorithm=algorithm, rng=seed)
        x = np.column_stack([found.gradients[0], found.lengths]).astype(float)
        x = np.hstack([x, x**2])
        return x.mean(0), x.var(0) / len(x)

    (fast, fast_error), (taped, taped_error) = moments(0.0, 1), moments(1e-20, 2)
    assert (abs(fast - taped) < 5 * np.sqrt(fast_error + taped_error)).all()


def test_a_few_episodes_are_not_the_first_to_end():
    few = np.concatenate([cartpole_gradients(WOBBLY, n=3, rng=seed).lengths for seed in range(300)])
    many = cartpole_gradients(WOBBLY, n=100_000, rng=300).lengths
    assert abs(few.mean() - many.mean()) < 5 * many.std() / np.sqrt(len(few))


def test_the_shortcut_stops_at_the_time_limit():
    assert set(cartpole_gradients(STEADY, n=100, rng=0).lengths) == {500}


def test_the_unbiased_form_estimates_the_slope_of_the_discounted_return():
    def returns(policy, seed):
        return 10 * (1 - 0.9 ** cartpole_gradients(policy, n=10**6, rng=seed).lengths)

    h = np.array([0, 0, 0, 0.05, 0])
    slope = (returns(h, 1) - returns(-h, 2)) / 0.1
    found = cartpole_gradients(COIN, n=10**6, algorithm="unbiased", gamma=0.9, rng=3)
    gap = found.gradients[0, :, 3] - slope
    assert abs(gap.mean()) < 5 * gap.std() / 1000 < 0.2 * slope.mean()


@pytest.mark.parametrize("baseline", [0.0, 5.0])
def test_gradients_do_not_depend_on_the_threads(baseline):
    one, three = (cartpole_gradients(COIN, [baseline], n=70_000, rng=5, workers=w) for w in (1, 3))
    np.testing.assert_array_equal(one.gradients, three.gradients)


def test_a_variance_from_two_episodes_is_not_called_certain():
    found = cartpole_variance(WOBBLY, np.ones(5), n=2, rng=0)
    assert (found.total_variance_se > found.total_variance / 2).all()


def test_variances_and_their_errors_match_a_large_sample():
    critic = np.array([0, 0, 0, 0, 8.0])
    found = cartpole_variance(WOBBLY, critic, n=4000, rng=0)
    baselines = [0.0, found.constant, critic, found.constant - 3, found.constant + 3]
    many = cartpole_gradients(WOBBLY, baselines, n=50_000, rng=1).gradients.astype(float)
    squares = ((many - many.mean(1, keepdims=True)) ** 2).sum(2)
    assert (abs(found.total_variance - squares.mean(1)[:3]) < 5.5 * found.total_variance_se).all()
    np.testing.assert_allclose(found.total_variance_se, squares.std(1)[:3] / 4000**0.5, rtol=0.5)
    assert squares.mean(1).argmin() == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policy": np.zeros(6)}, r"policy has shape \(6,\)"),
        ({"policy": [0, 0, np.nan, 0, 0]}, r"policy\[2\] is nan"),
        ({"policy": COIN, "baselines": [np.full(5, 1e20)]}, r"baselines\[0\]\[0\] is 1e\+20"),
        ({"policy": COIN, "baselines": 3.0}, "baselines must be a list"),
        ({"policy": COIN, "n": 10**9}, "past the limit"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cartpole_gradients(**{"n": 10} | arguments)
