"""How kernels are compiled: once per machine, without the GIL, and with NaN left as it is."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

from varsim.common.progress import watched

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SHARED = ("jit", "vectors", "random", "walk", "ledger", "rule", "tapes")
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
    # numba's cache would miss an edit to a helper in another file, so their hash goes in its key.
    function.__qualname__ += f"_{_source_hash()}"
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # nowhere to write
        return numba.njit(**_OPTIONS, **options)(function)


@cache
def _source_hash() -> str:
    shared = (Path(__file__).with_name(f"{name}.py") for name in _SHARED)
    return hashlib.sha256(b"".join(path.read_bytes() for path in shared)).hexdigest()[:8]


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
