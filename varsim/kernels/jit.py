"""How kernels are compiled: once per machine, without the GIL, and with NaN left as it is."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import codegen, compiler, event

from varsim.common.progress import watched
from varsim.kernels.cache import KernelCache

if numba.config.DISABLE_JIT:  # vectors and wrapping integers have no meaning in plain Python
    raise ValueError("NUMBA_DISABLE_JIT is set, but varsim's kernels must be compiled; unset it")

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},  # only fuses a multiply with an add
    "no_cfunc_wrapper": True,
}
# A signed int, in a kernel. Given a bare literal, numba would compile a helper anew for it.
as_int = cast(Callable[[Any], int], np.intp)


class _LinkOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A helper's code, which only ever runs inside a kernel.

    numba would optimise it and make machine code of it, and then do both again in each caller.
    """

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")  # a stage stays apart
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._shared_module = self._get_module_for_linking().clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_HELPER_OPTIONS = _OPTIONS | {
    "no_cpython_wrapper": True,
    "_nrt": False,
    "pipeline_class": _HelperCompiler,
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
    return numba.njit(**_HELPER_OPTIONS)(function)


def inlined(function: _Function) -> _Function:
    """Compile a helper that only kernels call, into their loops."""
    return numba.njit(forceinline=True, **_HELPER_OPTIONS)(function)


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
