"""How kernels are compiled: once per machine, without the GIL, and with NaN left as it is."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core import event

from varsim.common.progress import watched
from varsim.kernels.cache import KernelCache

if numba.config.DISABLE_JIT:  # vectors and wrapping integers have no meaning in plain Python
    raise ImportError("NUMBA_DISABLE_JIT is set, but varsim's kernels must be compiled; unset it")

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},  # only fuses a multiply with an add
    "no_cfunc_wrapper": True,
}


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and keep the machine code on disk.

    It cannot make arrays, and so pays nothing to count references to them.
    """
    return _cached(function, _nrt=False)


def allocating(function: _Function) -> _Function:
    """The same for a kernel that makes arrays."""
    return _cached(function)


def stage(function: _Function) -> _Function:
    """Compile a loop that only kernels call. Apart, it has the registers to itself."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def inlined(function: _Function) -> _Function:
    """Compile a helper that only kernels call, into their loops."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def _cached(function: _Function, **options: bool) -> _Function:
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # nowhere to write, so each process compiles
        compiled._cache = KernelCache(function)
    return compiled


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause at the first compilation."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        ours = (compilation.data["dispatcher"].py_func.__module__ or "").startswith(__package__)
        if ours and not self.announced and (watched() or "varsim.cli" in sys.modules):
            self.announced = True
            print("varsim: compiling kernels; later runs reuse them.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
