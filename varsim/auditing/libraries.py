"""NumPy, PyTorch and JAX: how each is handed its arguments, and how it differentiates a loss."""

import importlib.util
import itertools
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from varsim.auditing.signatures import NUMBERS, Signature
from varsim.common.arrays import Floats

FLAGS = ("mask", "terminated", "truncated", "dones", "episode_starts", "last_dones")


class Convention(NamedTuple):
    """The types of the arguments."""

    library: str = "numpy"
    flags: str = "float"
    tensor_ids: bool = False
    floats: str = "float64"
    per_token: bool = True  # whether a loss's advantages are [B, L], or [B]
    integer_rewards: bool = False

    def __str__(self) -> str:
        arrays = {"numpy": "NumPy arrays", "torch": "tensors", "jax": "JAX arrays"}[self.library]
        return f"{self.floats} {arrays}" + ", one advantage a response" * (not self.per_token)


class Returned(NamedTuple):
    """What one call gave."""

    output: Floats  # the advantages; of a loss, its gradient in log_probs
    second: Floats | None = None  # the next item of a tuple, if it has the advantages' shape
    loss: float = 0.0


class WrongOutput(Exception):
    """The function returned something that cannot be its output."""


class NumPyCaller:
    """Calls a function on a dict of NumPy arrays and numbers."""

    def __init__(self, signature: Signature, convention: Convention) -> None:
        self.signature, self.convention = signature, convention
        self.last: Any = None  # the last output, in the function's own type

    def __call__(self, given: dict[str, Any]) -> Returned:
        return self._advantages(_items(self.signature.call(given)), given["rewards"].shape)

    def _advantages(self, items: tuple[Any, ...], shape: tuple[int, ...]) -> Returned:
        self.last = items[0]
        output = _array(items[0])
        if output is None:
            raise WrongOutput(f"{items[0]!r:.60}, not an array of advantages")
        if output.shape != shape:
            raise WrongOutput(f"shape {output.shape}, but the advantages must have shape {shape}")
        second = _array(items[1]) if len(items) > 1 else None
        return Returned(output, second if second is not None and second.shape == shape else None)


class TorchCaller(NumPyCaller):
    """A loss is differentiated here, unless the function called ``backward`` itself."""

    def __init__(self, signature: Signature, convention: Convention) -> None:
        super().__init__(signature, convention)
        self.torch = importlib.import_module("torch")  # here, so that no call is timed for it
        self.calls_backward = False

    def __call__(self, given: dict[str, Any]) -> Returned:
        torch = self.torch
        kept = NUMBERS if self.convention.tensor_ids else (*NUMBERS, "group_ids")
        arguments = {name: x if name in kept else torch.from_numpy(x) for name, x in given.items()}
        if not self.signature.kind.loss:
            return self._advantages(_items(self.signature.call(arguments)), given["rewards"].shape)
        leaf = arguments["log_probs"].requires_grad_()
        arguments["log_probs"] = leaf.clone()  # a model would hand it no leaf either
        given["log_probs"] = arguments["log_probs"].detach().numpy()  # so that changes show
        self.last = loss = _loss(self.signature.call(arguments))
        self.calls_backward |= leaf.grad is not None
        if self.calls_backward:
            gradient = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
            return Returned(gradient.double().numpy())
        if not torch.is_tensor(loss):
            if _skipped(loss):
                return Returned(np.zeros(leaf.shape))
            raise WrongOutput(f"{loss!r:.60}, but a loss must be a tensor")
        _check_scalar(tuple(loss.shape))
        if not loss.requires_grad:
            return Returned(np.zeros(leaf.shape), loss=loss.item())
        (gradient,) = torch.autograd.grad(loss, leaf, materialize_grads=True)
        return Returned(gradient.double().numpy(), loss=loss.item())


class JaxCaller(NumPyCaller):
    """Compiles the function where it can, since thousands of eager calls would take minutes."""

    # The arguments held constant in each way to compile, from the cheapest. None is eager.
    _WAYS: tuple[tuple[str, ...] | None, ...] = ((), (*NUMBERS, "group_ids"), None)
    _LARGE = 64  # a Python loop over a longer axis is compiled only for a shape that recurs

    def __init__(self, signature: Signature, convention: Convention) -> None:
        super().__init__(signature, convention)
        self._ways = self._WAYS
        self._seen = Counter[tuple[int, ...]]()
        self._compiled = cache(self._compile)

    def __call__(self, given: dict[str, Any]) -> Returned:
        import jax

        shape = given[self.signature.kind.arguments[0]].shape
        with jax.enable_x64(self.convention.floats == "float64"):
            if not self._seen:  # compiling would freeze its random numbers, or what it remembers
                first, again = (self._run(None, given)[0] for _ in range(2))
                if not np.array_equal(first, again, equal_nan=True):
                    self._ways = self._WAYS[-1:]
            self._seen[shape] += 1
            if max(shape) > self._LARGE and self._seen[shape] < 40:
                items = self._run(None, given)
            else:
                items = self._run_fastest(given)
        if self.signature.kind.loss:
            self.last = items[1]
            return Returned(np.asarray(items[0], float), loss=float(items[1]))
        return self._advantages(items, shape)

    def _run_fastest(self, given: dict[str, Any]) -> tuple[Any, ...]:
        for n, way in enumerate(self._ways):
            try:
                items = self._run(way, given)
            except Exception:  # it cannot be traced in this way; the last way shows any real error
                if way is None:
                    raise
            else:
                self._ways = self._ways[n:]
                break
        return items

    def _run(self, way: tuple[str, ...] | None, given: dict[str, Any]) -> tuple[Any, ...]:
        import jax.numpy as jnp

        if way is None:
            kept = (*NUMBERS, "group_ids")
            return self._evaluate({n: x if n in kept else jnp.asarray(x) for n, x in given.items()})
        constants = tuple(
            (n, x if n in NUMBERS else tuple(x.tolist())) for n, x in given.items() if n in way
        )
        return self._compiled(constants)({n: x for n, x in given.items() if n not in way})

    def _compile(self, constants: tuple[tuple[str, Any], ...]) -> Callable[..., Any]:
        import jax

        fixed = {name: x if name in NUMBERS else np.array(x) for name, x in constants}
        return jax.jit(lambda arguments: self._evaluate(arguments | fixed))

    def _evaluate(self, arguments: dict[str, Any]) -> tuple[Any, ...]:
        import jax

        def loss(log_probs: Any) -> Any:
            value = _loss(self.signature.call(arguments | {"log_probs": log_probs}))
            if not (isinstance(value, jax.Array) or _skipped(value)):
                raise WrongOutput(f"{value!r:.60}, but a loss must be a JAX array")
            _check_scalar(np.shape(value))
            return 1.0 * jax.numpy.reshape(value, ())

        if self.signature.kind.loss:
            return tuple(jax.value_and_grad(loss)(arguments["log_probs"])[::-1])
        return _items(self.signature.call(arguments))[:2]


CALLERS: dict[str, type[NumPyCaller]] = {
    "numpy": NumPyCaller,
    "torch": TorchCaller,
    "jax": JaxCaller,
}


def conventions(signature: Signature, returns_jax: bool = False) -> Iterator[Convention]:
    """The likeliest first, and those that fail loudly before those that can fail silently.

    A float mask raises where it is used as an index or inverted, and an integer one does not.
    Tensors as dictionary keys all differ, so group ids stay NumPy's while they can.
    """
    flags = ("float", "bool", "int64") if set(FLAGS) & set(signature.takes) else ("float",)
    shapes = (True, False) if "advantages" in signature.takes else (True,)
    for library in _libraries(signature, returns_jax):
        floats = {"numpy": ["float64"], "torch": ["float64", "float32"], "jax": ["float32"]}
        ids = (False, True) if library == "torch" and "group_ids" in signature.takes else (False,)
        for width, flag, both, shape in itertools.product(floats[library], flags, ids, shapes):
            yield Convention(library, flag, both, width, shape)


def _libraries(signature: Signature, returns_jax: bool) -> Iterator[str]:
    """In the order to try. Some code runs on all and means other things, as ``x.std()`` does."""
    imported = signature.globals.keys()
    order = ["numpy", "torch", "jax"]
    if "Tensor" in signature.annotations or (
        "torch" in imported and not {"np", "numpy"} & imported
    ):
        order = ["torch", "numpy", "jax"]
    if not sys.modules.get("torch") or ({"jax", "jnp"} & imported and "torch" not in imported):
        order = ["numpy", "jax", "torch"]
    if returns_jax:
        order = ["jax", "numpy"]
    tried = set()
    for library in [*order, "jax"]:
        if library not in tried and _usable(library, signature.kind.loss):
            tried.add(library)
            yield library
    if not tried:
        raise ImportError("kind 'loss' needs PyTorch or JAX: install one, and import it")


def _usable(library: str, loss: bool) -> bool:
    """JAX counts once something has imported it, which the function may do on its first call."""
    if library == "torch" and "torch" not in sys.modules:
        return importlib.util.find_spec("torch") is not None
    return not loss if library == "numpy" else bool(sys.modules.get(library))


def namespace(array: Any) -> Any:
    """The module whose functions work on this tensor or JAX array."""
    return sys.modules["torch" if hasattr(array, "detach") else "jax.numpy"]


def stop_gradient(array: Any) -> Any:
    if hasattr(array, "detach"):
        return array.detach()
    return sys.modules["jax"].lax.stop_gradient(array)


def _items(returned: Any) -> tuple[Any, ...]:
    """The advantages, then whatever else was returned with them."""
    if isinstance(returned, Mapping) and "advantages" in returned:
        return (returned["advantages"],)
    first = returned[0] if isinstance(returned, tuple) and returned else None
    sized = isinstance(first, list) or int(getattr(first, "ndim", 0)) > 0
    return returned if sized else (returned,)


def _loss(returned: Any) -> Any:
    if isinstance(returned, Mapping) and "loss" in returned:
        return returned["loss"]
    return returned[0] if isinstance(returned, tuple) and returned else returned


def _skipped(loss: Any) -> bool:
    """A plain 0 is a loss's way to skip a batch."""
    return isinstance(loss, int | float) and loss == 0


def _array(value: Any) -> Floats | None:
    if hasattr(value, "detach"):
        value = value.detach().cpu().double().numpy()
    try:
        return np.asarray(value).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError, RuntimeError):
        return None


def _check_scalar(shape: tuple[int, ...]) -> None:
    if np.prod(shape) != 1:
        raise WrongOutput(f"shape {shape}, but a loss must be one number")
