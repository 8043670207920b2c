"""Run independent tasks on threads or any executor, and yield their results in order."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import TypeVar

from varsim.common import checks
from varsim.common.progress import progress

# Executors do not tell their size, so this many tasks are in flight unless `workers` says more.
_EXECUTOR_WINDOW = 64
_POLL_SECONDS = 0.2  # on Windows, Ctrl-C cannot break a wait that has no timeout

_Task = TypeVar("_Task")
_Outcome = TypeVar("_Outcome")


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    work: Callable[[_Task], _Outcome],
    tasks: Sequence[_Task],
    *,
    label: str,
    workers: int | None = None,
    max_threads: int | None = None,
    executor: Executor | None = None,
    on_abort: Callable[[], None] | None = None,
) -> Iterator[_Outcome]:
    """Yield ``work(task)`` for each task, with a bounded number in flight and a progress bar.

    ``max_threads`` is for tasks so large that more of them would not fit in memory.

    After Ctrl-C, the tasks that are running on threads go on until they end: keep them short, or
    let ``on_abort`` tell them to return early.
    """
    threads = usable_cores() if workers is None else checks.count("workers", workers, 1, 4096)
    with ExitStack() as stack:
        advance = stack.enter_context(progress(label, len(tasks)))
        if executor is None and len(tasks) == 1 and on_abort is None:  # not worth a thread
            yield work(tasks[0])
            return
        if executor is None:
            threads = min(threads, max_threads or threads)
            executor, window = ThreadPoolExecutor(threads), 2 * threads
            stack.callback(executor.shutdown, wait=False)  # a thread may be compiling for seconds
        else:
            checks.instance("executor", executor, Executor)
            window = _EXECUTOR_WINDOW if workers is None else 2 * threads
        pending: deque[Future[_Outcome]] = deque()
        waiting = iter(tasks)
        try:
            for _ in tasks:
                for task in itertools.islice(waiting, window - len(pending)):
                    pending.append(executor.submit(work, task))
                yield _result(pending[0])
                pending.popleft()
                advance()
        except BaseException:
            if on_abort is not None:
                on_abort()
            for future in pending:
                future.cancel()
            raise


def interruptible(work: Callable[[], _Outcome]) -> _Outcome:
    """``work()``, on a thread of its own, so that Ctrl-C need not wait for a long compiled call."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(work)
    executor.shutdown(wait=False)
    return _result(future)


def _result(future: Future[_Outcome]) -> _Outcome:
    while not wait([future], _POLL_SECONDS).done:
        pass
    return future.result()
