"""Threads, executors and interruptions change nothing in a result."""

import os
import pickle
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster

import varsim as vs
from varsim.common import progress
from varsim.sampling import runs

MDP, POLICY = vs.problems.three_states(), vs.Softmax(np.zeros((3, 2)))
COIN = vs.Softmax([[0, 0]])
SETTINGS = {
    "bandit": (vs.MDP.bandit([1, 2], 1), COIN, vs.Reinforce()),
    "one state": (vs.problems.pure_noise(), COIN, vs.RewardToGo()),
    "even": (MDP, POLICY, vs.RewardToGo("value")),
    "uneven": (vs.problems.short_corridor(), POLICY, vs.Reinforce()),
    "paths": (MDP, POLICY, vs.GRPO(2)),
}


def bits(result):
    names = "mean", "variance", "mean_se", "variance_se", "total_variance_se", "steps"
    return [np.asarray(getattr(result, name)).tobytes() for name in names]


class Watched(ThreadPoolExecutor):
    """Notes the most tasks that were submitted and not yet collected, and the largest reply."""

    submitted = collected = most = largest = 0

    def submit(self, work, task):
        future = super().submit(pickle.loads(pickle.dumps(work)), task)
        self.submitted += 1
        self.most = max(self.most, self.submitted - self.collected)
        future.result = partial(self.collect, future.result)
        return future

    def collect(self, result):
        self.collected += 1
        self.largest = max(self.largest, len(pickle.dumps(result())))
        return result()


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_seed_gives_the_same_bits_on_any_threads_or_executor(setting):
    run = partial(vs.simulate, *SETTINGS[setting], n=3_000_000 if setting == "bandit" else 400_000)
    alone = bits(run(rng=5, workers=1))
    with Watched(2) as executor:
        assert bits(run(rng=5, workers=5)) == bits(run(rng=5, executor=executor)) == alone
    assert executor.submitted > 1
    assert bits(run(rng=6)) != alone


@pytest.mark.parametrize("rng", [None, np.random.default_rng(1), np.random.SeedSequence(2), [3, 4]])
def test_the_seed_in_a_result_repeats_it(rng):
    first = vs.simulate(*SETTINGS["even"], n=1000, rng=rng)
    assert bits(vs.simulate(*SETTINGS["even"], n=1000, rng=first.seed)) == bits(first)


def test_few_tasks_are_in_flight_and_only_moments_come_back():
    with Watched(2) as executor:
        vs.simulate(*SETTINGS["even"], n=2_000_000, rng=0, executor=executor, workers=2)
    assert executor.most == 4 < executor.submitted
    assert executor.largest < 1000


def test_calls_from_several_threads_at_once():
    def call(setting):
        return bits(vs.simulate(*setting, n=50_000, rng=1)), vs.exact(*setting[:2], vs.TD(1)).mse

    settings = [*SETTINGS.values()] * 3
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(call, settings)) == list(map(call, settings))


def test_dask_gives_the_same_bits_though_a_worker_is_killed():
    run = partial(vs.simulate, *SETTINGS["even"], n=30_000_000, rng=0)
    local = bits(run())
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        executor, victim, submitted = client.get_executor(), cluster.workers[0], []
        submit, process = executor.submit, victim.process.process

        def submit_and_kill(work, task):
            submitted.append(task)
            future = submit(work, task)
            if task == 8:
                process.kill()
            return future

        executor.submit = submit_and_kill
        assert bits(run(executor=executor, workers=2)) == local
        assert len(submitted) >= 16 and process.exitcode == -9


@pytest.mark.parametrize("setting", ["one state", "even", "uneven", "paths"])
def test_ctrl_c_reaches_into_a_task_that_would_run_for_days(setting, monkeypatch):
    started, summarise, before = threading.Semaphore(), runs._summarise, set(threading.enumerate())

    def interrupted(*arguments):
        if started.acquire(blocking=False):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        return summarise(*arguments)

    monkeypatch.setattr(runs, "_summarise", interrupted)
    with pytest.raises(KeyboardInterrupt):
        vs.simulate(*SETTINGS[setting], n=64, batch=10**12, rng=0)
    for thread in set(threading.enumerate()) - before:
        thread.join()


def test_memory_does_not_grow_with_n():
    def peak(n):
        tracemalloc.start()
        vs.simulate(*SETTINGS["even"], n=n, rng=0, workers=1)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(1000)
    assert peak(10**8)[0] < 1.5 * peak(10**6)[0] < 10**6


@pytest.mark.parametrize("watched", [False, True])
def test_a_long_run_shows_progress_only_to_someone_watching(watched, monkeypatch, capsys):
    monkeypatch.setattr(progress, "watched", lambda: watched)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    vs.simulate(*SETTINGS["even"], n=10**6, rng=0)
    out, err = capsys.readouterr()
    assert out == "" and ("Sampling" in err) == watched
