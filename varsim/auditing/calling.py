"""Call a user's function as it wants to be called, and read the weights off what it returns."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator
from inspect import Parameter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from varsim.auditing.episodes import Rows
from varsim.auditing.kinds import BY_NAME, Kind
from varsim.auditing.results import Call
from varsim.common.arrays import Floats

LAM = 0.75  # unlike every gamma of the battery, so that mixing the two up shows
_FLAGS = ("mask", "terminated", "truncated")


class Convention(NamedTuple):
    """The types of the arguments."""

    tensors: bool = False
    flags: str = "float"
    tensor_ids: bool = False
    floats: str = "float64"

    def __str__(self) -> str:
        return f"{self.floats} {'tensors' if self.tensors else 'NumPy arrays'}"


class Failure(Exception):
    """The function raised, or returned something that cannot be its output."""

    def __init__(self, message: str, batch: Rows, progress: tuple[float, ...]) -> None:
        super().__init__(message)
        self.batch, self.progress = batch, progress  # how far into its code the function got


class Signature:
    """Which of the audit's arguments goes to which parameter of a function."""

    def __init__(self, fn: Callable[..., Any], kind: Kind) -> None:
        if not callable(fn):
            raise TypeError(f"fn must be a function, not {fn!r:.60}")
        self.fn, self.kind = fn, kind
        named = fn.func if isinstance(fn, functools.partial) else fn
        self.name: str = getattr(named, "__name__", type(named).__name__)
        try:
            parameters = list(inspect.signature(getattr(fn, "forward", fn)).parameters.values())
        except ValueError:  # compiled code may have no signature
            parameters = [Parameter("args", Parameter.VAR_POSITIONAL)]
        self._tensors_first = _expects_tensors(getattr(named, "forward", named), parameters)

        by_name = {p.name for p in parameters if p.name in BY_NAME and p.kind != p.VAR_POSITIONAL}
        if isinstance(fn, functools.partial) and "lam" in fn.keywords:
            by_name.discard("lam")  # the user's own choice
        if kind.name == "group" and [p.name for p in parameters if _required(p)] == ["values"]:
            by_name.remove("values")  # its word for the rewards
        rest = [name for name in kind.arguments if name not in by_name]
        self.positional: list[str] = []
        self.keywords: dict[str, str] = {}
        self.misnamed: list[tuple[str, str]] = []  # parameters whose name suggests other contents
        skipped = False
        for p in parameters:
            if p.kind == p.VAR_POSITIONAL:
                self.positional, rest = self.positional + rest, []
                continue
            if p.name in by_name:
                source = p.name
            elif _required(p) and rest:
                source = rest.pop(0)
                if len(kind.arguments) > 1 and _suggested(p.name, kind) not in (None, source):
                    self.misnamed.append((p.name, source))
            elif _required(p):
                raise TypeError(
                    f"{self.name} needs {p.name!r}, but kind {kind.name!r} gives only "
                    f"({', '.join(kind.arguments)}) and, by name, {', '.join(BY_NAME)}. "
                    "Choose another kind, or give that parameter a default"
                )
            elif p.name in rest:  # as in `mask=None`
                source = rest.pop(rest.index(p.name))
            else:
                skipped = True
                continue
            if p.kind == p.KEYWORD_ONLY or skipped:
                self.keywords[p.name] = source
            else:
                self.positional.append(source)
        self.takes = [*self.positional, *self.keywords.values()]
        if kind.arguments[0] not in self.takes:
            raise TypeError(f"{self.name} has no required parameter to take {kind.arguments[0]}")

    def conventions(self) -> Iterator[Convention]:
        """The likeliest first, and those that fail loudly before those that can fail silently.

        A float mask raises where it is used as an index or inverted, and an integer one does not.
        Tensors as dictionary keys all differ, so group ids stay NumPy's while they can.
        """
        flags = ("float", "bool", "int64") if set(_FLAGS) & set(self.takes) else ("float",)
        arrays = [] if self.kind.loss else [Convention(False, each) for each in flags]
        tensors = self._tensor_conventions(flags)
        return itertools.chain(*((tensors, arrays) if self._tensors_first else (arrays, tensors)))

    def _tensor_conventions(self, flags: tuple[str, ...]) -> Iterator[Convention]:
        try:
            import torch  # noqa: F401
        except ImportError as error:
            if self.kind.loss:
                raise ImportError(f"kind 'loss' needs PyTorch: {error}") from error
            return
        ids = (False, True) if "group_ids" in self.takes else (False,)
        for floats, each, both in itertools.product(("float64", "float32"), flags, ids):
            yield Convention(True, each, both, floats)


def _expects_tensors(fn: Any, parameters: list[Parameter]) -> bool:
    """Which to try first. Some code runs on both and means other things, as ``x.std()`` does."""
    if any("Tensor" in str(p.annotation) for p in parameters):
        return True
    imported = getattr(inspect.unwrap(fn), "__globals__", {})
    return "torch" in imported and not {"np", "numpy"} & imported.keys()


def _suggested(parameter: str, kind: Kind) -> str | None:
    """What a name such as ``response_mask`` or ``old_log_prob`` seems to ask for."""
    ending = f"_{parameter}".removesuffix("s").endswith
    known = (*kind.arguments, *BY_NAME, "advantages")
    return max((n for n in known if ending(f"_{n}".removesuffix("s"))), key=len, default=None)


def _required(p: Parameter) -> bool:
    return p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)


class Subject:
    """A function and a way to call it. Given a batch, it returns the weights ``[B, L]``."""

    def __init__(self, signature: Signature, convention: Convention) -> None:
        self.signature, self.convention, self.kind = signature, convention, signature.kind
        self.calls = 0
        self.overwrites: tuple[str, Rows] | None = None  # the first input that it changed
        self.half_precision = False  # whether it returns 16-bit floats

    def __call__(self, batch: Rows) -> Floats:
        return self.kind.weights(self.output(batch), batch)

    def inputs(self, batch: Rows) -> dict[str, Any]:
        """Fresh copies of the arguments, as NumPy arrays and numbers."""
        floats, flags = self.convention.floats, self.convention.flags
        given: dict[str, Any] = {}
        for name in self.signature.takes:
            if name in ("gamma", "lam"):
                given[name] = batch.gamma if name == "gamma" else LAM
            elif name == "group_ids":
                given[name] = batch.group_ids.astype(np.int64)
            else:
                dtype = flags if name in _FLAGS and flags != "float" else floats
                given[name] = self.kind.give(name, batch).astype(dtype, order="C")
        return given

    def output(self, batch: Rows) -> Floats:
        """The advantages as the function lays them out; for a loss, its gradient in log_probs."""
        signature, given = self.signature, self.inputs(batch)
        before = {name: x.tobytes() for name, x in given.items() if isinstance(x, np.ndarray)}
        arguments = self._as_tensors(given) if self.convention.tensors else given
        if self.kind.loss:  # the function gets no leaf, as it would get none from a model
            leaf = arguments["log_probs"].requires_grad_()
            arguments["log_probs"] = leaf.clone()
            given["log_probs"] = arguments["log_probs"].detach().numpy()
        try:
            returned = signature.fn(
                *(arguments[name] for name in signature.positional),
                **{parameter: arguments[name] for parameter, name in signature.keywords.items()},
            )
            if isinstance(returned, tuple) and returned and (self.kind.loss or _sized(returned[0])):
                returned = returned[0]
            if self.kind.loss:
                output = _gradient(returned, leaf)
            else:
                output = _advantages(returned, given["rewards"].shape)
        except _WrongOutput as error:
            raise Failure(f"returned {error}", batch, (self.calls, np.inf)) from None
        except (Exception, SystemExit) as error:
            raise self._failure(error, batch) from error
        self.calls += 1
        if self.calls == 1:
            self.half_precision = "float16" in str(getattr(returned, "dtype", ""))
        for name, original in before.items():
            if self.overwrites is None and given[name].tobytes() != original:
                self.overwrites = name, batch
        return output

    def record(self, batch: Rows) -> Call:
        """One call, to show to the user."""
        try:
            return Call(self.inputs(batch), self(batch) if self.kind.loss else self.output(batch))
        except Failure:
            return Call(self.inputs(batch), None)

    def _failure(self, error: BaseException, batch: Rows) -> Failure:
        frames = []  # the function's own, and those that it called
        frame = error.__traceback__
        while frame := frame and frame.tb_next:
            frames.append(frame)
        message = f"raised {error!r:.300}"
        if frames:
            message += (
                f" at {Path(frames[0].tb_frame.f_code.co_filename).name}:{frames[0].tb_lineno}"
            )
        return Failure(message, batch, (self.calls, *(frame.tb_lasti for frame in frames)))

    def _as_tensors(self, given: dict[str, Any]) -> dict[str, Any]:
        import torch

        kept = ("gamma", "lam") if self.convention.tensor_ids else ("gamma", "lam", "group_ids")
        return {name: x if name in kept else torch.from_numpy(x) for name, x in given.items()}


class _WrongOutput(Exception):
    pass


def _sized(value: Any) -> bool:
    return isinstance(value, list) or getattr(value, "ndim", 0) > 0


def _advantages(returned: Any, shape: tuple[int, ...]) -> Floats:
    if hasattr(returned, "detach"):
        returned = returned.detach().cpu().double().numpy()
    try:
        output = np.asarray(returned).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise _WrongOutput(f"{returned!r:.60}, not an array of advantages") from None
    if output.shape != shape:
        raise _WrongOutput(f"shape {output.shape}, but the advantages must have shape {shape}")
    return output


def _gradient(loss: Any, log_probs: Any) -> Floats:
    import torch

    if not torch.is_tensor(loss):
        if isinstance(loss, int | float) and loss == 0:  # its way to skip a batch
            return np.zeros(log_probs.shape)
        raise _WrongOutput(f"{loss!r:.60}, but a loss must be a tensor")
    if loss.numel() != 1:
        raise _WrongOutput(f"shape {tuple(loss.shape)}, but a loss must be one number")
    if not loss.requires_grad:
        return np.zeros(log_probs.shape)
    (gradient,) = torch.autograd.grad(loss, log_probs, materialize_grads=True)
    return gradient.double().numpy()
