# mypy: disable-error-code="untyped-decorator, misc, no-untyped-def, no-untyped-call, call-arg"
"""Sixteen numbers side by side, as a numba type.

Kernels compute with them as with small NumPy arrays, and LLVM turns that into whatever vector
instructions the CPU has. Both operands have the same element type, or one is a plain number,
which takes the other's type. Nothing widens by itself, and no index is checked unless
``NUMBA_BOUNDSCHECK=1``.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from varsim.kernels.jit import inlined
from varsim.kernels.vector_type import (
    I32,
    VectorType,
    as_vectors,
    broadcast,
    halves_of,
    int_vector,
    join,
    lanes_of,
    pack,
    vector_among,
)
from varsim.kernels.vector_type import WIDTH as WIDTH

FOLD = WIDTH // 2
Vector = Any  # for annotations in kernels
Reals = NDArray[Any]  # float32 or float64: numba compiles the same source for either


def _call(builder, name, result, *arguments):
    """Call an LLVM intrinsic. LLVM itself completes the name with the types."""
    kind = ir.FunctionType(result, [x.type for x in arguments])
    suffix = "." + "".join(filter(str.isalnum, str(kind)))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name + suffix), arguments
    )


def _address(context, builder, kind, array, index, length=WIDTH):
    """Where ``length`` entries of an array begin."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for entry in index, builder.add(index, index.type(length - 1)):
            cgutils.do_boundscheck(context, builder, entry, array.nitems)
    return builder.gep(array.data, [index])


def _gather(context, builder, kind, array, offset, indices):
    # Plain loads: the CPU's own gather is no quicker, and on some it is far slower.
    places = (builder.add(offset, builder.zext(i, offset.type)) for i in indices)
    addresses = (_address(context, builder, kind, array, place, 1) for place in places)
    return pack(builder, [builder.load(address) for address in addresses])


def _add_to(builder, address, *terms):
    address = builder.bitcast(address, terms[0].type.as_pointer())
    sums = builder.load(address, align=1)
    for x in terms:
        sums = builder.fadd(sums, x, flags=["contract"])
    builder.store(sums, address, align=1)


@intrinsic
def short_loops(_):
    """Leave the calling function's loops as they are written.

    LLVM would unroll them, with jumps before and after that a short loop does not repay.
    """

    def emit(context, builder, signature, values):
        builder.function.attributes.add("optsize")

    return types.none(), emit


# Making and converting


@intrinsic
def splat(_, value, dtype):
    """``value`` in every lane, as a ``dtype`` such as ``np.float32``."""

    def emit(context, builder, signature, values):
        return broadcast(builder, context.cast(builder, values[0], value, dtype.dtype))

    return VectorType(dtype.dtype)(value, dtype), emit


@intrinsic
def lane_numbers(_):
    """0, 1, ..., 15 as int32."""
    return VectorType(types.int32)(), lambda *_: int_vector(range(WIDTH))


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
        words = builder.bitcast(values[0], ir.VectorType(I32, 2 * WIDTH))
        return context.make_tuple(builder, signature.return_type, halves_of(builder, words))

    return types.UniTuple(VectorType(types.uint32), 2)(x), emit


# Lane by lane


@intrinsic
def where(_, mask, x, y):
    """``x`` in the lanes where ``mask`` is true, and ``y`` in the others."""

    def emit(context, builder, signature, values):
        return builder.select(values[0], *as_vectors(context, builder, (x, y), values[1:])[1])

    return vector_among((x, y))(mask, x, y), emit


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
            partner = int_vector(lane ^ shift for lane in range(WIDTH))
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partner))
        return builder.extract_element(sums, I32(0))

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
def store(_, array, index, x):
    """``array.flat[index : index + WIDTH] = x``."""

    def emit(context, builder, signature, values):
        address = _address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.none(array, types.intp, VectorType(array.dtype)), emit


@inlined
def add(array: Any, index: Any, x: Vector) -> None:
    """``array.flat[index : index + WIDTH] += x``."""
    store(array, index, load(array, index) + x)


@intrinsic
def add_each(_, array, index, floats):
    """``array.flat[index : index + len(floats)] += floats``, for a tuple, in one store."""

    def emit(context, builder, signature, values):
        x = pack(builder, cgutils.unpack_tuple(builder, values[2]))
        _add_to(builder, _address(context, builder, array, *values[:2], len(floats)), x)

    return types.none(array, types.intp, types.UniTuple(array.dtype, len(floats))), emit


@intrinsic
def add_folded(_, array, index, x):
    """Add lane i of ``x`` at ``index + i % FOLD``."""

    def emit(context, builder, signature, values):
        address = _address(context, builder, array, *values[:2], FOLD)
        _add_to(builder, address, *halves_of(builder, values[2]))

    return types.none(array, types.intp, VectorType(array.dtype)), emit


@intrinsic
def gather(_, array, offset, index):
    """``array.flat[offset + index]`` for a vector of 32-bit indices below 2**31."""

    def emit(context, builder, signature, values):
        return _gather(context, builder, array, *values[:2], lanes_of(builder, values[2]))

    return VectorType(array.dtype)(array, types.intp, index), emit


@intrinsic
def take(_, array, offset, indices, index):
    """``gather(array, offset, load(indices, index))``, but quicker: no lane is extracted."""

    def emit(context, builder, signature, values):
        first = _address(context, builder, indices, *values[2:])
        places = (builder.load(builder.gep(first, [I32(lane)])) for lane in range(WIDTH))
        return _gather(context, builder, array, *values[:2], places)

    return VectorType(array.dtype)(array, types.intp, indices, types.intp), emit


@intrinsic
def put(_, array, index, x):
    """``array.flat[index] = x`` for a vector of 32-bit indices."""

    def emit(context, builder, signature, values):
        for place, value in zip(*(lanes_of(builder, z) for z in values[1:]), strict=True):
            place = builder.zext(place, context.get_value_type(types.intp))
            builder.store(value, _address(context, builder, array, values[0], place, 1))

    return types.none(array, index, VectorType(array.dtype)), emit


@intrinsic
def take_rows(_, array, indices, index):
    """``take`` from both columns of an array ``[rows, 2]`` of 64-bit numbers, a row a load."""

    def emit(context, builder, signature, values):
        first, rows = _address(context, builder, indices, *values[1:]), []
        for lane in range(WIDTH):
            row = builder.zext(builder.load(builder.gep(first, [I32(lane)])), values[2].type)
            address = _address(context, builder, array, values[0], builder.add(row, row), 2)
            kind = ir.VectorType(context.get_value_type(array.dtype), 2)
            rows.append(builder.load(builder.bitcast(address, kind.as_pointer()), align=1))
        # Rows two apart share a register, so that no lane has to cross its middle.
        halves = [join(builder, rows[parity::2]) for parity in (0, 1)]
        masks = (int_vector(i % 2 * WIDTH + i - i % 2 + c for i in range(WIDTH)) for c in (0, 1))
        columns = [builder.shuffle_vector(*halves, mask) for mask in masks]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(VectorType(array.dtype), 2)(array, indices, types.intp), emit
