import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import varsim as vs


def audit_threads():
    return [thread for thread in threading.enumerate() if thread.name == "varsim audit"]


def assert_all_stop():
    for thread in audit_threads():
        thread.join(10)
    assert audit_threads() == []


@pytest.mark.parametrize("against", [None, "rloo"])
def test_a_call_that_never_returns_is_given_up_and_shown(against):
    def stalls(rewards):
        while rewards.max() > 50:
            time.sleep(0.001)
        return rewards

    report = vs.audit(stalls, kind="group", against=against, timeout=1)
    assert report.verdict == "failed" and "timeout of 1 seconds" in report.summary
    assert report.failure.inputs["rewards"].max() > 50
    assert_all_stop()


def test_ctrl_c_stops_the_function_too():
    def interrupted(rewards):
        signal.raise_signal(signal.SIGINT)
        while True:
            time.sleep(0.001)

    with pytest.raises(KeyboardInterrupt):
        vs.audit(interrupted, kind="group")
    assert_all_stop()


def test_overlapping_audits_silence_only_themselves_and_leave_the_filters_as_they_were():
    entered, released = ([threading.Event(), threading.Event()] for _ in range(2))

    def run(n):
        def noisy(rewards):
            entered[n].set()
            released[n].wait(10)
            warnings.warn("from the function", RuntimeWarning, stacklevel=1)
            return rewards

        return vs.audit(noisy, kind="group", size=1).verdict

    vs.audit(lambda rewards: rewards, kind="group")  # whatever it imports may add filters
    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        runs = []
        for n in range(2):
            runs.append(pool.submit(run, n))
            entered[n].wait(10)
        with pytest.raises(RuntimeWarning):  # the suite makes these errors
            warnings.warn("from the caller", RuntimeWarning, stacklevel=1)
        for n in range(2):  # the first in is the first out
            released[n].set()
            assert runs[n].result() == "unbiased"
    assert warnings.filters == before
