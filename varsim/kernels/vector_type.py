# mypy: disable-error-code="untyped-decorator, misc, no-untyped-def, no-untyped-call"
"""Teach numba a vector type and its operators. Kernels take what they need from ``vectors``."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

WIDTH = 16  # on every CPU, so that a seed draws the same numbers on each
I32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, vector):
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


MASK = VectorType(types.boolean)


def int_vector(values) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(I32, len(values)), values)


def broadcast(builder, scalar):
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, scalar, I32(0))
    return builder.shuffle_vector(first, empty, int_vector([0] * WIDTH))


def as_vectors(context, builder, kinds, values):
    """The values as vectors of one element type, and that type."""
    dtype = vector_among(kinds).dtype
    return dtype, [
        x
        if isinstance(kind, VectorType)
        else broadcast(builder, context.cast(builder, x, kind, dtype))
        for kind, x in zip(kinds, values, strict=True)
    ]


def vector_among(kinds):
    vectors = {kind for kind in kinds if isinstance(kind, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def halves_of(builder, x):
    half = x.type.count // 2
    return [builder.shuffle_vector(x, x, int_vector(range(i, i + half))) for i in (0, half)]


def join(builder, parts):
    while len(parts) > 1:
        both = int_vector(range(2 * parts[0].type.count))
        parts = [builder.shuffle_vector(*parts[i : i + 2], both) for i in range(0, len(parts), 2)]
    return parts[0]


def pack(builder, scalars):
    vector = ir.Constant(ir.VectorType(scalars[0].type, len(scalars)), ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, I32(lane))
    return vector


def lanes_of(builder, x):
    return [builder.extract_element(x, I32(lane)) for lane in range(WIDTH)]


# Operators


def _define(functions, emit: Callable[..., Any], *, compares: bool = False) -> None:
    class Typing(AbstractTemplate):
        def generic(self, kinds, _):
            vector = vector_among(kinds)
            return (MASK if compares else vector)(*kinds) if vector and len(kinds) == 2 else None

    def lower(context, builder, signature, values):
        dtype, (x, y) = as_vectors(context, builder, signature.args, values)
        return emit(builder, dtype, x, y)

    for function in functions:
        infer_global(function)(type(function.__name__, (Typing,), {}))
        for scalar in (VectorType, types.Number, types.Boolean):
            lower_builtin(function, VectorType, scalar)(lower)
            if scalar is not VectorType:
                lower_builtin(function, scalar, VectorType)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder, dtype, x, y):
        if isinstance(dtype, types.Float):  # "contract" only fuses a multiply with an add
            return getattr(builder, f"f{name}")(x, y, flags=["contract"])
        return getattr(builder, name)(x, y)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder, dtype, x, y):
        if isinstance(dtype, types.Float):
            return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(
                symbol, x, y
            )
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, x, y)

    return emit


def _shift_right(builder, dtype, x, y):
    return builder.ashr(x, y) if dtype.signed else builder.lshr(x, y)


for _name, _emit in {
    "add": _arithmetic("add"),
    "sub": _arithmetic("sub"),
    "mul": _arithmetic("mul"),
    "truediv": _arithmetic("div"),
    "and": _arithmetic("and_"),
    "or": _arithmetic("or_"),
    "xor": _arithmetic("xor"),
    "lshift": _arithmetic("shl"),
    "rshift": _shift_right,
}.items():
    _define([getattr(operator, f"__{prefix}{_name}__") for prefix in ("", "i")], _emit)
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define([getattr(operator, _name)], _comparison(_symbol), compares=True)


@infer_global(operator.getitem)
class _LaneTyping(AbstractTemplate):
    def generic(self, kinds, _):
        return kinds[0].dtype(*kinds) if isinstance(kinds[0], VectorType) else None


@lower_builtin(operator.getitem, VectorType, types.Integer)
def _lane(context, builder, signature, values):
    return builder.extract_element(*values)
