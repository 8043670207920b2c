"""Training on CartPole, held to PyTorch's autograd and Adam."""

import itertools
import json
import signal
import threading

import numpy as np
import pytest
import torch

import varsim as vs
from varsim.kernels import cartpole, random
from varsim.learning import DivergenceWarning, networks, sweep_cartpole


def output(weights, x):
    if len(weights) == 5:
        return x @ weights[:4] + weights[4]
    units = weights[:-1].reshape(-1, 6)
    return torch.relu(x @ units[:, :4].T + units[:, 4]) @ units[:, 5] + weights[-1]


@pytest.mark.parametrize("unbiased", [False, True])
@pytest.mark.parametrize(("hidden", "value_hidden"), [(0, 4), (6, 0), (5, None)])
def test_updates_are_pytorchs(unbiased, hidden, value_hidden):
    rng, lane, gamma, step_sizes = np.random.default_rng(0), 11, 0.95, (0.02, 0.1)
    actor, critic = (
        networks.lanes(4, 0 if h is None else networks.size(h), 16) for h in (hidden, value_hidden)
    )
    actor[0], critic[0] = rng.normal(0, 0.5, actor[0].shape), rng.normal(0, 0.5, critic[0].shape)
    theta, w = (torch.tensor(x[0, :, lane].tolist(), requires_grad=True) for x in (actor, critic))
    adam = torch.optim.Adam(
        [{"params": x, "lr": a} for x, a in zip((theta, w), step_sizes, strict=True)]
    )
    generators, rollout = random.seeded(1), networks.lanes(*cartpole.ROLLOUT_SHAPE)
    outcome, broken = networks.lanes(1, 2, 16), networks.lanes(16)
    for done in range(12):
        rule = gamma, unbiased, *step_sizes
        cartpole.learn(actor, critic, generators, *rule, 16, done, rollout, outcome, broken)
        length = int(outcome[0, 0, lane])
        rows, t = torch.tensor(rollout[:, :length, lane]), torch.arange(length)
        x, returns = rows[:4].T, (1 - gamma ** (length - t)) / (1 - gamma)
        log_p = torch.distributions.Bernoulli(logits=output(theta, x)).log_prob(
            rows[cartpole.ACTION]
        )
        errors = returns - output(w, x) if len(w) else returns
        terms = log_p * errors.detach()
        loss = (errors**2).mean() - ((gamma**t * terms).sum() if unbiased else terms.mean())
        adam.zero_grad()
        loss.backward()
        adam.step()
        for ours, theirs in ((actor, theta), (critic, w))[: 1 + bool(len(w))]:
            np.testing.assert_allclose(-ours[1, :, lane], theirs.grad, rtol=2e-3, atol=2e-3)
            np.testing.assert_allclose(ours[0, :, lane], theirs.detach(), atol=2e-4)


def test_the_value_networks_gradient_is_the_slope_of_its_squared_error():
    critic, actor = networks.lanes(4, networks.size(3), 16), networks.lanes(4, 5, 16)
    critic[0] = np.random.default_rng(0).normal(size=critic[0].shape)
    rollout, outcome = networks.lanes(*cartpole.ROLLOUT_SHAPE), networks.lanes(1, 2, 16)
    rule = 1.0, False, 0.0, 0.0
    cartpole.learn(
        actor, critic, random.seeded(0), *rule, 16, 0, rollout, outcome, networks.lanes(16)
    )
    for lane, length in enumerate(outcome[0, 0].astype(int)):
        x, w = torch.tensor(rollout[:4, :length, lane].T).double(), torch.tensor(critic[0, :, lane])
        returns, nudges = torch.arange(length, 0, -1), 1e-7 * torch.eye(len(w)).double()
        up, down = (
            np.array([((returns - output(w + h, x)) ** 2).mean() for h in side])
            for side in (nudges, -nudges)
        )
        np.testing.assert_allclose(critic[1, :, lane], (down - up) / 2e-7, rtol=1e-4, atol=1e-4)


def test_a_run_depends_on_its_seed_and_number_alone():
    whole = vs.train_cartpole(runs=40, episodes=70, rng=3, workers=1)
    part = vs.train_cartpole(runs=35, episodes=70, rng=3, workers=3, snapshots=(0, 13))
    np.testing.assert_array_equal(part.lengths, whole.lengths[:35])
    np.testing.assert_array_equal(part.critics[70], whole.critics[70][:35])
    assert len(np.unique(whole.lengths, axis=0)) == 40
    assert (vs.train_cartpole(runs=40, episodes=70, rng=4).lengths != whole.lengths).any()
    shorter = vs.train_cartpole(runs=35, episodes=13, rng=3)
    np.testing.assert_array_equal(part.policies[13], shorter.policies[13])


@pytest.mark.parametrize("hidden", [0, 32, 256])
def test_it_learns_to_reach_the_time_limit(hidden):
    training = vs.train_cartpole(runs=32, episodes=300, hidden=hidden, rng=0, warn=False)
    assert training.mean[0] < 40 and training.final > 350
    assert set(training.lengths[~training.terminated]) == {500}
    assert json.loads(json.dumps(training.to_dict()))["mean"] == training.mean.tolist()


def test_runs_that_overflow_are_reported_and_kept():
    with pytest.warns(DivergenceWarning, match="5 of 5 runs diverged.*run 0 of seed 7 .* step 2"):
        training = vs.train_cartpole(runs=5, episodes=10, value_step_size=1e30, rng=7)
    assert [(d.seed, d.run, d.step) for d in training.diverged] == [(7, i, 2) for i in range(5)]
    assert training.lengths.shape == (5, 10) and training.lengths.min() >= 8
    assert np.isfinite(training.policies[10]).all() and np.isfinite(training.critics[10]).all()


def test_runs_that_collapse_are_reported_and_kept():
    with pytest.warns(DivergenceWarning, match="the pole always fell"):
        training = vs.train_cartpole(runs=32, episodes=100, baseline=False, step_size=10, rng=0)
    for d in training.diverged:
        assert training.lengths[d.run, d.step - 1 :].max() <= 15
        assert d.step == 1 or training.lengths[d.run, d.step - 2] > 15
    assert training.runs == 32 and len(training.diverged) > 16


def test_ctrl_c_ends_the_runs_under_way(monkeypatch):
    learn, main, calls = cartpole.learn, threading.get_ident(), itertools.count(1)

    def interrupted(*arguments):
        if next(calls) == 5:
            signal.pthread_kill(main, signal.SIGINT)
        learn(*arguments)

    monkeypatch.setattr(cartpole, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        vs.train_cartpole(runs=16, episodes=10**5)
    assert next(calls) < 1000  # of 3,125


def test_the_sweep_gives_each_variant_its_best_step_size():
    settings = {"runs": 32, "episodes": 100, "rng": 0}
    sweep = sweep_cartpole(step_sizes=(0, 0.01, 100), value_step_sizes=(0.1,), **settings)
    assert len(sweep.trials) == 12
    assert [trial.step_size for trial in sweep.winners if trial.baseline] == [0.01, 0.01]
    again = vs.train_cartpole(step_size=0.01, value_step_size=0.1, warn=False, **settings)
    assert sweep.best("note", True).score == pytest.approx(again.lengths.mean())
    assert "diverged_runs" in str(sweep)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "notes"}, "Did you mean 'note'"),
        ({"baseline": "value"}, "baseline must be True or False"),
        ({"step_size": -1}, "step_size is -1"),
        ({"gamma": float("nan")}, "gamma is nan"),
        ({"runs": 0}, "runs is 0"),
        ({"hidden": 10**6}, "hidden is 1000000"),
        ({"snapshots": [501]}, "snapshots is 501"),
        ({"runs": 10**6}, "past the limit"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        vs.train_cartpole(**arguments)
