# mypy: disable-error-code="untyped-decorator, misc, no-untyped-def, no-untyped-call"
"""Sixteen numbers side by side, as a numba type.

Kernels compute with them as with small NumPy arrays, and LLVM turns that into whatever vector
instructions the CPU has. Both operands have the same element type, or one is a plain number,
which takes the other's type. Nothing widens by itself, and no index is checked unless
``NUMBA_BOUNDSCHECK=1``.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model
from numpy.typing import NDArray

from varsim.kernels.jit import inlined

WIDTH, FOLD = 16, 4
Vector = Any  # for annotations in kernels
Reals = NDArray[Any]  # float32 or float64: numba compiles the same source for either

_I1, _I32 = ir.IntType(1), ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, vector):
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


_MASK = VectorType(types.boolean)


def _constant(values) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _broadcast(builder, scalar):
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, scalar, _I32(0))
    return builder.shuffle_vector(first, empty, _constant([0] * WIDTH))


def _operands(context, builder, kinds, values):
    """The values as vectors of one element type, and that type."""
    dtype = _vector_among(kinds).dtype
    return dtype, [
        x
        if isinstance(kind, VectorType)
        else _broadcast(builder, context.cast(builder, x, kind, dtype))
        for kind, x in zip(kinds, values, strict=True)
    ]


def _vector_among(kinds):
    vectors = {kind for kind in kinds if isinstance(kind, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _call(builder, name, result, *arguments):
    """Call an LLVM intrinsic. LLVM itself completes the name with the types."""
    kind = ir.FunctionType(result, [x.type for x in arguments])
    suffix = "" if ".x86." in name else "." + "".join(filter(str.isalnum, str(kind)))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name + suffix), arguments
    )


def _address(context, builder, kind, array, index, length=WIDTH):
    """Where ``length`` entries of an array begin."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck and length:
        for entry in index, builder.add(index, index.type(length - 1)):
            cgutils.do_boundscheck(context, builder, entry, array.nitems)
    return builder.gep(array.data, [index])


def _halves(builder, x):
    half = x.type.count // 2
    return [builder.shuffle_vector(x, x, _constant(range(i, i + half))) for i in (0, half)]


def _pack(builder, scalars):
    vector = ir.Constant(ir.VectorType(scalars[0].type, len(scalars)), ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, _I32(lane))
    return vector


def _gather(context, builder, kind, array, offset, indices):
    # Plain loads: the CPU's own gather is no quicker, and on some it is far slower.
    places = (builder.add(offset, builder.zext(i, offset.type)) for i in indices)
    addresses = (_address(context, builder, kind, array, place, 1) for place in places)
    return _pack(builder, [builder.load(address) for address in addresses])


def _lanes(builder, x):
    return [builder.extract_element(x, _I32(lane)) for lane in range(WIDTH)]


def _add_to(builder, address, x):
    address = builder.bitcast(address, x.type.as_pointer())
    builder.store(builder.fadd(builder.load(address, align=1), x), address, align=1)


def _has_avx512(context) -> bool:
    return "+avx512f" in context.codegen().magic_tuple()[2]


# Operators


def _define(functions, emit: Callable[..., Any], *, compares: bool = False) -> None:
    class Typing(AbstractTemplate):
        def generic(self, kinds, _):
            vector = _vector_among(kinds)
            return (_MASK if compares else vector)(*kinds) if vector and len(kinds) == 2 else None

    def lower(context, builder, signature, values):
        dtype, (x, y) = _operands(context, builder, signature.args, values)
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


# Making and converting


@intrinsic
def splat(_, value, dtype):
    """``value`` in every lane, as a ``dtype`` such as ``np.float32``."""

    def emit(context, builder, signature, values):
        return _broadcast(builder, context.cast(builder, values[0], value, dtype.dtype))

    return VectorType(dtype.dtype)(value, dtype), emit


@intrinsic
def lane_numbers(_):
    """0, 1, ..., 15 as int32."""
    return VectorType(types.int32)(), lambda *_: _constant(range(WIDTH))


@intrinsic
def convert(_, x, dtype):
    """The same numbers as another ``dtype``; floats become integers by truncation."""
    old, new = x.dtype, dtype.dtype

    def emit(context, builder, signature, values):
        signed, wider = getattr(old, "signed", False), new.bitwidth > getattr(old, "bitwidth", 1)
        if isinstance(old, types.Float):
            name = "fptosi" if isinstance(new, types.Integer) else "fpext" if wider else "fptrunc"
        elif isinstance(new, types.Float):
            name = "sitofp" if signed else "uitofp"
        else:
            name = ("sext" if signed else "zext") if wider else "trunc"
        return getattr(builder, name)(values[0], context.get_value_type(signature.return_type))

    return VectorType(new)(x, dtype), emit


@intrinsic
def view(_, x, dtype):
    """The same bits as another ``dtype`` of the same size."""

    def emit(context, builder, signature, values):
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return VectorType(dtype.dtype)(x, dtype), emit


@intrinsic
def split(_, x):
    """The bits of a 64-bit vector, in memory order, as two uint32 vectors."""

    def emit(context, builder, signature, values):
        words = builder.bitcast(values[0], ir.VectorType(_I32, 2 * WIDTH))
        return context.make_tuple(builder, signature.return_type, _halves(builder, words))

    return types.UniTuple(VectorType(types.uint32), 2)(x), emit


# Lane by lane


@intrinsic
def where(_, mask, x, y):
    """``x`` in the lanes where ``mask`` is true, and ``y`` in the others."""

    def emit(context, builder, signature, values):
        return builder.select(values[0], *_operands(context, builder, (x, y), values[1:])[1])

    return _vector_among((x, y))(mask, x, y), emit


@intrinsic
def sqrt(_, x):
    def emit(context, builder, signature, values):
        return _call(builder, "llvm.sqrt", values[0].type, values[0])

    return x(x), emit


@intrinsic
def total(_, x):
    """The sum of a float vector's lanes, added in a fixed order."""

    def emit(context, builder, signature, values):
        sums = values[0]
        for shift in (8, 4, 2, 1):
            partner = _constant(lane ^ shift for lane in range(WIDTH))
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partner))
        return builder.extract_element(sums, _I32(0))

    return x.dtype(x), emit


@intrinsic
def count(_, mask):
    """The number of true lanes."""

    def emit(context, builder, signature, values):
        bits = builder.bitcast(values[0], ir.IntType(WIDTH))
        return builder.zext(builder.ctpop(bits), context.get_value_type(types.intp))

    return types.intp(mask), emit


# Memory. Arrays are C-contiguous, and an index counts elements from the first, on any shape.


@intrinsic
def load(_, array, index):
    """``array.flat[index : index + WIDTH]``."""

    def emit(context, builder, signature, values):
        kind = context.get_value_type(signature.return_type)
        address = builder.bitcast(_address(context, builder, array, *values), kind.as_pointer())
        return builder.load(address, align=1)

    return VectorType(array.dtype)(array, types.intp), emit


@intrinsic
def load_where(_, array, index, mask):
    """The entries from ``index`` on, in the lanes where ``mask`` is true; 0 in the others."""

    def emit(context, builder, signature, values):
        kind = context.get_value_type(signature.return_type)
        address, zeros = _address(context, builder, array, *values[:2], 0), ir.Constant(kind, None)
        return _call(builder, "llvm.masked.expandload", kind, address, values[2], zeros)

    return VectorType(array.dtype)(array, types.intp, _MASK), emit


@intrinsic
def store(_, array, index, x):
    """``array.flat[index : index + WIDTH] = x``."""

    def emit(context, builder, signature, values):
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.none(array, types.intp, VectorType(array.dtype)), emit


@intrinsic
def store_where(_, array, index, x, mask):
    """``store`` the lanes of a uint32 ``x`` where ``mask`` is true, and then anything."""

    def emit(context, builder, signature, values):
        address, (x, mask) = _address(context, builder, array, *values[:2]), values[2:]
        if _has_avx512(context):
            x = _call(builder, "llvm.x86.avx512.mask.compress.v16i32", x.type, x, x, mask)
            builder.store(x, builder.bitcast(address, x.type.as_pointer()), align=1)
            return
        for lane in map(_I32, range(WIDTH)):
            builder.store(builder.extract_element(x, lane), address)
            kept = builder.zext(builder.extract_element(mask, lane), _I32)
            address = builder.gep(address, [kept])

    return types.none(array, types.intp, VectorType(types.uint32), _MASK), emit


@inlined
def add(array: Any, index: Any, x: Vector) -> None:
    """``array.flat[index : index + WIDTH] += x``."""
    store(array, index, load(array, index) + x)


@intrinsic
def add_each(_, array, index, floats):
    """``array.flat[index : index + len(floats)] += floats``, for a tuple, in one store."""

    def emit(context, builder, signature, values):
        x = _pack(builder, cgutils.unpack_tuple(builder, values[2]))
        _add_to(builder, _address(context, builder, array, *values[:2], len(floats)), x)

    return types.none(array, types.intp, types.UniTuple(array.dtype, len(floats))), emit


@intrinsic
def add_folded(_, array, index, x, y):
    """Add lane i of ``x`` at ``index + i % FOLD`` of a float64 array, and ``y``'s FOLD on."""

    def emit(context, builder, signature, values):
        x, y = values[2:]
        while x.type.count > FOLD:
            x, y = (builder.fadd(*_halves(builder, z)) for z in (x, y))
        both = builder.shuffle_vector(x, y, _constant(range(2 * FOLD)))
        both = builder.fpext(both, ir.VectorType(ir.DoubleType(), 2 * FOLD))
        _add_to(builder, _address(context, builder, array, *values[:2], 2 * FOLD), both)

    return types.none(array, types.intp, x, x), emit


@intrinsic
def gather(_, array, offset, index):
    """``array.flat[offset + index]`` for a vector of 32-bit indices below 2**31."""

    def emit(context, builder, signature, values):
        return _gather(context, builder, array, *values[:2], _lanes(builder, values[2]))

    return VectorType(array.dtype)(array, types.intp, index), emit


@intrinsic
def take(_, array, offset, indices, index):
    """``gather(array, offset, load(indices, index))``, but quicker: no lane is extracted."""

    def emit(context, builder, signature, values):
        first = _address(context, builder, indices, *values[2:])
        places = (builder.load(builder.gep(first, [_I32(lane)])) for lane in range(WIDTH))
        return _gather(context, builder, array, *values[:2], places)

    return VectorType(array.dtype)(array, types.intp, indices, types.intp), emit


@intrinsic
def look_up(_, array, offset, index):
    """``gather`` from WIDTH entries, which LLVM holds in registers where the CPU can."""

    def emit(context, builder, signature, values):
        first, places = _address(context, builder, array, *values[:2]), values[2]
        if not _has_avx512(context):
            return _gather(context, builder, array, *values[:2], _lanes(builder, places))
        kind = context.get_value_type(signature.return_type)
        table = builder.load(builder.bitcast(first, kind.as_pointer()), align=1)
        if array.dtype == types.uint32:
            return _call(builder, "llvm.x86.avx512.permvar.si.512", kind, table, places)
        assert array.dtype == types.float64
        wide = builder.zext(places, ir.VectorType(ir.IntType(64), WIDTH))
        low, high = _halves(builder, table)
        found = [
            _call(builder, "llvm.x86.avx512.vpermi2var.pd.512", low.type, low, half, high)
            for half in _halves(builder, wide)
        ]
        return builder.shuffle_vector(*found, _constant(range(WIDTH)))

    return VectorType(array.dtype)(array, types.intp, index), emit
