# mypy: disable-error-code="untyped-decorator, misc, no-untyped-def, no-untyped-call"
"""Look up a table of sixteen floats, which AVX-512 can hold in registers."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from varsim.kernels.vector_type import WIDTH, VectorType, halves_of, join, lanes_of, pack


def has_avx512() -> bool:
    """Whether kernels are compiled for it."""
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]


def _call(builder, name, result, *arguments):
    kind = ir.FunctionType(result, [x.type for x in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def permute(_, table, index):
    """``table[index]`` for a float vector, and an int32 vector of its lanes."""

    def emit(context, builder, signature, values):
        entries, lanes = values
        if not has_avx512():
            return pack(
                builder, [builder.extract_element(entries, i) for i in lanes_of(builder, lanes)]
            )
        if table.dtype == types.float32:
            return _call(builder, "llvm.x86.avx512.permvar.sf.512", entries.type, entries, lanes)
        low, high = halves_of(builder, entries)
        wide = halves_of(builder, builder.zext(lanes, ir.VectorType(ir.IntType(64), WIDTH)))
        name = "llvm.x86.avx512.vpermi2var.pd.512"
        return join(builder, [_call(builder, name, low.type, low, half, high) for half in wide])

    return table(table, VectorType(types.int32)), emit
