import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import varsim as vs


def test_frozen_lake_has_its_published_value():
    mdp = vs.MDP.from_gymnasium("FrozenLake-v1")
    assert (mdp.shape, mdp.horizon, mdp.gamma) == ((16, 4), 100, 1)
    assert pytest.approx(0.0139398, abs=5e-8) == vs.values(mdp, vs.Softmax(np.zeros((16, 4)))).J


def competent_policy(mdp):
    """Mostly the best action, so that episodes reach the goal and termination matters."""
    logits = np.zeros(mdp.shape)
    for _ in range(12):
        Q = vs.values(mdp.replace(horizon=50, gamma=0.95), vs.Softmax(logits)).Q[0]
        logits = 30.0 * (Q.argmax(1)[:, None] == np.arange(mdp.shape[1]))
    return vs.Softmax(logits / 10)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Taxi-v4", {"max_episode_steps": 20}),
        ("Taxi-v4", {"is_rainy": True, "max_episode_steps": 25}),
        ("CliffWalking-v1", {"max_episode_steps": 20}),
        ("CliffWalkingSlippery-v1", {"max_episode_steps": 30}),
        ("FrozenLake-v1", {"reward_schedule": (5, -2, -0.1), "max_episode_steps": 30}),
    ],
)
def test_exact_moments_match_real_rollouts(name, options):
    env, rng, n = gym.make(name, **options), np.random.default_rng(0), 1000
    mdp = vs.MDP.from_gymnasium(env, gamma=0.98)
    policy = competent_policy(mdp)
    cumulative = policy.probabilities().cumsum(1)
    returns, lengths = np.zeros((2, n))
    env.reset(seed=0)
    for i in range(n):
        (state, _), over = env.reset(), False
        while not over:
            action = int(cumulative[state].searchsorted(rng.random()))
            state, reward, terminated, truncated, _ = env.step(action)
            returns[i] += 0.98 ** lengths[i] * reward
            lengths[i] += 1
            over = terminated or truncated

    exact = vs.exact(mdp, policy, vs.ImportanceWeighted(policy, estimand="J"))
    steps = vs.values(mdp.replace(reward=1, gamma=1), policy).J
    squares = (returns - exact.mean) ** 2
    for sample, expected in ((returns, exact.mean), (squares, exact.variance), (lengths, steps)):
        assert abs(sample.mean() - expected) < 5 * sample.std() / np.sqrt(n)


def test_a_repeated_next_state_keeps_both_rewards():
    o = vs.MDP.from_gymnasium("CliffWalkingSlippery-v1", horizon=5).outcomes
    falls_or_stays = (o.state == 36) & (o.action == 0) & (o.next_state == 36)
    assert sorted(o.reward[falls_or_stays]) == [-100, -1]


def test_the_horizon_is_the_tightest_time_limit_unless_given():
    env = gym.wrappers.TimeLimit(gym.make("FrozenLake-v1", max_episode_steps=7), 50)
    assert vs.MDP.from_gymnasium(env).horizon == 7
    assert vs.MDP.from_gymnasium(env, horizon=9).horizon == 9
    assert vs.MDP.from_gymnasium("CliffWalking-v1", horizon=None).horizon is None


def test_the_environment_is_left_as_it_was():
    used, fresh = gym.make("Taxi-v4"), gym.make("Taxi-v4")
    used.reset(seed=3), fresh.reset(seed=3)
    vs.MDP.from_gymnasium(used)
    assert used.step(1)[:3] == fresh.step(1)[:3]
    assert used.reset()[0] == fresh.reset()[0]


class Toll(FrozenLakeEnv):
    def step(self, a):
        state, reward, *rest = super().step(a)
        return state, reward - 0.1, *rest


class NearTheGoal(FrozenLakeEnv):
    def reset(self, **options):
        super().reset(**options)
        self.s = 14
        return self.s, {}


class Unfair(FrozenLakeEnv):
    """It does only what its table lists, but never slips."""

    def step(self, a):
        outcomes = self.P[self.s][a]
        _, self.s, reward, ends = outcomes[len(outcomes) // 2]
        return self.s, reward, ends, False, {}


class Impatient(FrozenLakeEnv):
    def step(self, a):
        state, reward, ends, _, info = super().step(a)
        return state, reward, ends, state == 8, info


class Taxed(gym.wrappers.FlattenObservation):
    def step(self, a):
        state, reward, *rest = super().step(a)
        return state, reward - 1, *rest


def observed(change):
    return gym.wrappers.TransformObservation(gym.make("FrozenLake-v1"), change, None)


class OnlyATable(gym.Env):
    P = ([[(1.0, 0, 2.0, False)], [(1.0, 0, 4.0, True)]],)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "CartPole-v1", "CartPole-v1 has no transition table.*from_outcomes"),
        (lambda: "Blackjack-v1", "no transition table"),
        (lambda: "FrozenLak-v1", "Did you mean.*FrozenLake"),
        (lambda: "CliffWalking-v1", "no time limit.*--horizon"),
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger=False"),
        (lambda: gym.wrappers.ClipReward(gym.make("Taxi-v4"), -1, 1), "wrapped in ClipReward"),
        (Toll, "Toll has dynamics outside.*reward -0.1"),
        (OnlyATable, "start="),
        (NearTheGoal, "reset does not follow.*state 14.*start="),
        (Unfair, "other rates than P gives"),
        (lambda: gym.wrappers.TimeLimit(Impatient(), 100), "truncates episodes itself"),
        (lambda: Taxed(gym.make("FrozenLake-v1")), "wrapped in Taxed"),
        (lambda: observed(lambda s: s // 4), "whose observations"),
        (lambda: observed(lambda s: 15 - s), "whose observations"),
        (lambda: observed(lambda s: np.array([s % 4])), "whose observations"),
        (lambda: gym.wrappers.DelayObservation(gym.make("FrozenLake-v1"), 1), "whose observations"),
    ],
)
def test_what_cannot_be_read_says_what_to_do(make, message):
    with pytest.raises(ValueError, match=message):
        vs.MDP.from_gymnasium(make())


def test_a_start_that_is_given_settles_a_reset_that_differs():
    mdp = vs.MDP.from_gymnasium(NearTheGoal(), start=14, horizon=100)
    assert pytest.approx(0.439, abs=5e-4) == vs.values(mdp, vs.Softmax(np.zeros((16, 4)))).J


def test_another_code_for_the_same_states_changes_nothing():
    one_hot = gym.wrappers.FlattenObservation(gym.make("FrozenLake-v1"))
    for env in (one_hot, observed(lambda s: divmod(s, 4))):
        assert vs.MDP.from_gymnasium(env).shape == (16, 4)


def test_a_bare_table_needs_only_a_start_and_a_horizon():
    mdp = vs.MDP.from_gymnasium(OnlyATable(), start=0, horizon=2)
    assert vs.values(mdp, vs.Softmax([[0, 0]])).J == 3 + 0.5 * 3
