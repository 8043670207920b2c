"""A user's rule may do anything to what it is given, and a faulty form is refused by name."""

import threading
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest

import varsim as vs
from varsim.common import tasks
from varsim.estimators import FromPaths, PathRule, Paths, Recursion, on_policy

POLICY = vs.Softmax(np.zeros((3, 2)))
FIXED = vs.problems.three_states(horizon=3)
ENDING = vs.problems.short_corridor().replace(horizon=4)
CHAIN = on_policy(FIXED, POLICY)


def simulate(mdp, estimator):
    return vs.simulate(mdp, POLICY, estimator, n=2000, rng=0, warn=False)


def lowering_to(form):
    return type("Own", (vs.Estimator,), {"lower": lambda *_: form})()


@pytest.mark.parametrize("solve", [simulate, lambda mdp, x: vs.exact(mdp, POLICY, x)])
@pytest.mark.parametrize("mdp", [FIXED, ENDING])
@pytest.mark.parametrize("value", [-1, 10**9])
def test_a_rule_that_overwrites_its_paths_changes_nothing(solve, mdp, value):
    def vandal(paths):
        weights = paths.rewards.copy()
        for name in "states", "actions", "successors", "lengths", "alive", "returns", "rewards":
            getattr(paths, name)[...] = value
        paths.branches[..., 1:] = value
        return weights

    found, wanted = solve(mdp, FromPaths(vandal, 2)), solve(mdp, FromPaths(lambda x: x.rewards, 2))
    assert found.to_dict() == wanted.to_dict()


@pytest.mark.parametrize("name", ["successor", "pair", "state", "probability", "start"])
def test_a_rule_cannot_write_to_its_chain(name):
    with pytest.raises(ValueError, match="read-only"):
        simulate(FIXED, FromPaths(lambda paths: getattr(paths.chain, name).fill(10**9)))


@pytest.mark.parametrize(
    "change",
    [
        {"successor": CHAIN.successor + 5},
        {"successor": CHAIN.successor - 5},
        {"successor": CHAIN.successor / 2},
        {"pair": CHAIN.pair * 100},
        {"state": CHAIN.state[::-1]},
        {"reward": CHAIN.reward[1:]},
        {"probability": CHAIN.probability * np.nan},
        {"probability": CHAIN.probability / 2},
        {"start": np.zeros(3)},
        {"shape": (3, 1)},
        {"horizon": 0},
        {"gamma": 2.0},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_chain_that_does_not_fit_is_refused(change):
    chain = replace(CHAIN, **change)
    for form in Recursion(chain), PathRule(chain, lambda paths: paths.rewards):
        with pytest.raises(ValueError, match="chain"):
            simulate(FIXED, lowering_to(form))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 5, "groups": 2}, "cannot be split into 2 equal groups"),
        ({"size": 0}, "size is 0"),
        ({"size": 2.5}, "whole number"),
        ({"groups": 0}, "groups is 0"),
        ({"size": 2, "reused": 2}, "less than size"),
        ({"estimand": "j"}, "unknown estimand"),
        ({"weigh": 3}, "weigh must be a function"),
        ({"chain": FIXED}, "chain must be an instance of Chain"),
    ],
)
def test_a_faulty_rule_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PathRule(**{"chain": CHAIN, "weigh": len, **options})


@pytest.mark.parametrize(
    ("weigh", "message"),
    [
        (lambda paths: None, "must return an array of real numbers, not None"),
        (lambda paths: paths.rewards * 1j, "real numbers"),
        (lambda paths: paths.rewards[:-1], "what weigh returns has shape"),
        (lambda paths: paths.rewards * np.nan, "not finite"),
    ],
)
def test_faulty_weights_are_refused(weigh, message):
    with pytest.raises((ValueError, TypeError), match=message):
        simulate(FIXED, FromPaths(weigh))


@pytest.mark.parametrize("mdp", [FIXED, ENDING])
def test_weights_of_any_type_and_layout_are_read_and_their_padding_ignored(mdp):
    variants = [
        lambda paths: np.ones(paths.shape),
        lambda paths: paths.alive,
        lambda paths: np.where(paths.alive, 1, np.nan),
        lambda paths: np.broadcast_to(np.float32(1), paths.shape),
        lambda paths: np.ones((*paths.shape[:2], 1), int).tolist(),
        lambda paths: np.asfortranarray(np.eye(2)[paths.actions]),
    ]
    first, *others = (simulate(mdp, FromPaths(weigh, 2)).variance for weigh in variants)
    np.testing.assert_allclose(others, [first] * len(others), rtol=1e-12)


@pytest.mark.parametrize("branches", [[0, 10**6], [-1, -1], [0] * 9])
def test_a_built_in_rule_refuses_paths_of_another_problem(branches):
    rule = vs.NStep("value", 2).lower(FIXED, POLICY)
    with pytest.raises(ValueError, match="not episodes of the rule's chain"):
        rule.weights(Paths(CHAIN, np.array([[branches]]), np.zeros((1, 1, len(branches)))))


def test_a_draw_too_large_to_hold_is_refused_before_it_is_sampled():
    mdp = vs.problems.chain(horizon=1000)
    with pytest.raises(ValueError, match="190,000,000 steps, which passes the limit"):
        vs.simulate(mdp, vs.Softmax(np.zeros(mdp.shape)), vs.GRPO(190_000), n=2)


def test_large_draws_share_the_limit_among_fewer_threads(monkeypatch):
    monkeypatch.setattr("varsim.sampling.paths.MAX_DRAW_STEPS", 5000)
    threads = set()

    def weigh(paths):
        threads.add(threading.get_ident())
        return paths.rewards

    vs.simulate(FIXED, POLICY, FromPaths(weigh, 1000), n=256, workers=4, warn=False)
    assert len(threads) == 1


def test_no_wait_for_a_task_is_without_a_timeout(monkeypatch):
    """On Windows, Ctrl-C cannot break one."""
    result, release = Future.result, threading.Event()

    def only_when_done(future):
        assert future.done()
        return result(future)

    monkeypatch.setattr(Future, "result", only_when_done)
    threading.Timer(0.3, release.set).start()
    assert list(tasks.run_tasks(lambda _: release.wait(), range(2), label="")) == [True, True]
