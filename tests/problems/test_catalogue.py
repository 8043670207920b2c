import itertools
import pickle
import tracemalloc

import numpy as np
import pytest

import varsim as vs
from varsim import problems


def J(mdp, probabilities=None):
    p = np.full(mdp.shape, 1 / mdp.shape[1]) if probabilities is None else probabilities
    return vs.values(mdp, vs.Softmax.from_probabilities(np.broadcast_to(p, mdp.shape))).J


@pytest.mark.parametrize("name", problems.CATALOGUE)
def test_a_listed_problem_is_public_and_the_same_every_time(name):
    make, description = problems.CATALOGUE[name]
    assert getattr(problems, name.replace("-", "_")) is make
    assert pickle.dumps(make()) == pickle.dumps(make())
    assert not description.zh.isascii()


@pytest.mark.parametrize("p", [0.1, 0.5, 2 - np.sqrt(2)])
def test_the_short_corridor_has_its_published_value(p):
    policy = vs.Softmax(np.log([1 - p, p]), features=problems.short_corridor_features())
    value = vs.values(problems.short_corridor(), policy).J
    assert value == pytest.approx(-2 * (2 - p) / (p * (1 - p)))


def test_a_bernoulli_bandit_pays_1_or_0():
    mdp = problems.bernoulli_bandit([[0.2, 1.0], [0.0, 0.6]])
    assert set(mdp.outcomes.reward) == {0, 1}
    assert J(mdp, [0.25, 0.75]) == pytest.approx((0.05 + 0.75 + 0.45) / 2)


def test_gaussian_bandits_follow_their_arguments():
    o = problems.gaussian_bandit(10_000, mean=4, reward_std=2).outcomes
    assert o.reward.mean() == pytest.approx(4, abs=5 / 100)
    assert (o.reward_std == 2).all()
    mdp = problems.contextual_bandit(5, 2, rng=1)
    assert mdp.shape == (5, 2)
    assert J(mdp) == pytest.approx(mdp.outcomes.reward.mean())
    assert J(mdp) != J(problems.contextual_bandit(5, 2, rng=2))


def test_the_chain_pays_little_at_once_or_much_later():
    mdp = problems.chain(5, slip=0, horizon=20)
    assert (J(mdp, [1, 0]), J(mdp, [0, 1])) == pytest.approx((2, 16))
    assert J(problems.chain(5, slip=1, horizon=20), [1, 0]) == pytest.approx(16)


def test_the_gridworld_slips_sideways():
    # In one row, a slip hits a wall: each of three moves takes 1 / 0.8 steps.
    mdp = problems.gridworld(1, 4, slip=0.2, step_reward=-1, goal_reward=9, horizon=None)
    assert J(mdp, [0, 1, 0, 0]) == pytest.approx(10 - 3 / 0.8)
    mdp = problems.gridworld(3, 1, slip=0, step_reward=-1, goal_reward=9)
    assert J(mdp, [0, 0, 1, 0]) == 8


def test_a_random_sparse_problem_stops_at_its_rate():
    mdp = problems.random_sparse(20, stop=0.25, horizon=None, gamma=1).replace(reward=1)
    assert J(mdp) == pytest.approx(4)


def test_a_large_sparse_problem_takes_memory_by_the_outcome():
    tracemalloc.start()
    mdp = problems.random_sparse(20_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(mdp.outcomes.state)


def test_prompts_pass_at_the_rate_of_their_responses():
    mdp = problems.prompts(("a", "ab", "aba"))
    responses = ["".join(r).partition(".")[0] for r in itertools.product("ab.", repeat=4)]
    rates = [np.mean([answer in r for r in responses]) for answer in ("a", "ab", "aba")]
    assert vs.values(mdp, vs.Softmax(np.zeros(mdp.shape))).V[0, :3] == pytest.approx(rates)
    assert J(mdp) == pytest.approx(np.mean(rates))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: problems.gaussian_bandit(0), "arms is 0"),
        (lambda: problems.bernoulli_bandit([0.5, 1.5]), r"probabilities\[1\] is 1.5"),
        (lambda: problems.chain(slip=2), "slip is 2"),
        (lambda: problems.gridworld(1, 1), "start and a goal"),
        (lambda: problems.gridworld(10**6, 10**6), "limit"),
        (lambda: problems.random_sparse(10**9), "states=1,000,000,000.*limit"),
        (lambda: problems.prompts(["abc"]), r"answers\[0\]"),
        (lambda: problems.prompts(length=100), "length is 100.*limit"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
