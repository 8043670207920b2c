"""Run an audit on a thread of its own, so that a call that never returns can be given up.

The thread also starts with PyTorch's gradients switched on, whatever the caller's has.
"""

import ctypes
import math
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import numpy as np

_T = TypeVar("_T")
_POLL_SECONDS = 0.05


class Hang(Exception):
    """A call passed its time limit. ``call`` is what ``Watchdog.timing`` was told of it."""

    def __init__(self, call: Any) -> None:
        self.call = call


class _Abandoned(BaseException):
    """Raised in the audit's thread once nobody waits for it."""


class Watchdog:
    """Holds each call of a user's function to ``limit`` seconds."""

    def __init__(self, limit: float) -> None:
        self.limit, self._abandoned = limit, False
        self._running: tuple[float, Any] = (math.inf, None)

    @contextmanager
    def timing(self, call: Any, allowance: float = 1.0) -> Iterator[None]:
        if self._abandoned:
            raise _Abandoned
        self._running = time.monotonic() + allowance * self.limit, call
        try:
            yield
        finally:
            self._running = math.inf, None

    def run(self, work: Callable[[], _T]) -> _T:
        """The result of ``work``, or its exception, or ``Hang``."""
        result: Future[_T] = Future()

        def serve() -> None:
            try:
                with np.errstate(all="ignore"):  # a NaN is a result here
                    result.set_result(work())
            except BaseException as error:
                result.set_exception(error)

        thread = threading.Thread(target=serve, name="varsim audit", daemon=True)
        with _no_warnings_from(thread):
            try:
                thread.start()
                while not result.done():
                    thread.join(_POLL_SECONDS)
                    now, (deadline, call) = time.monotonic(), self._running
                    if now > deadline:
                        raise Hang(call)
            finally:
                if thread.ident and not result.done():
                    self._abandoned = True
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        ctypes.c_ulong(thread.ident), ctypes.py_object(_Abandoned)
                    )
                    with suppress(TimeoutError):  # compiled code stops only when it returns
                        result.exception(timeout=0.5)
        return result.result()


@contextmanager
def _no_warnings_from(thread: threading.Thread) -> Iterator[None]:
    """The audit provokes warnings on purpose, as with the spread of a group of one.

    ``catch_warnings`` would silence every thread, and restore a stale list. This filter matches
    on one thread alone, and only it is taken out again.
    """

    class OnThatThread(type):
        def __subclasscheck__(cls, subclass: type) -> bool:
            return threading.current_thread() is thread

    category: Any = OnThatThread("AuditWarning", (Warning,), {})
    warnings.simplefilter("ignore", category)
    filters: Any = warnings.filters
    try:
        yield
    finally:
        with suppress(ValueError):  # the user's code may have reset the filters
            filters.remove(("ignore", None, category, None, 0))
