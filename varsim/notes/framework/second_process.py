"""Run some of a lab's experiments in a second process.

numba compiles one kernel at a time in a process, so on a first run a core would idle. This uses no
``multiprocessing``, which would run the caller's script again.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from varsim.common.results import Result
from varsim.notes.framework.lab import Lab
from varsim.notes.framework.parameters import Experiment


@contextmanager
def running_apart(
    lab: Lab, experiments: Sequence[Experiment]
) -> Iterator[dict[Experiment, Future[Result]]]:
    """As ``Lab.running``. Whatever the process fails to deliver is run here instead."""
    if not experiments:
        yield {}
        return
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert process.stdin and process.stdout
    requests, replies, wanted = process.stdin, process.stdout, True

    def receive(experiment: Experiment) -> Result:
        try:
            lab.runs[experiment.__name__] = pickle.load(replies)
        except (EOFError, pickle.UnpicklingError):
            if not wanted:
                raise
        return lab.run(experiment)

    reader = ThreadPoolExecutor(1)
    try:
        with suppress(OSError), requests:
            pickle.dump(((lab.seed, lab.quick, lab.overrides), experiments), requests)
        yield {each: reader.submit(receive, each) for each in experiments}
    finally:
        wanted = False
        reader.shutdown(wait=False, cancel_futures=True)
        process.kill()
        process.wait()
        replies.close()


def _serve() -> None:
    settings, experiments = pickle.load(sys.stdin.buffer)
    lab = Lab(*settings)
    with lab.running(experiments) as futures:
        for experiment, future in futures.items():
            future.result()
            pickle.dump(lab.runs[experiment.__name__], sys.stdout.buffer)
            sys.stdout.flush()


if __name__ == "__main__":
    _serve()
