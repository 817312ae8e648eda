"""Single processor operations that kernels cannot otherwise ask for.

The arithmetic tells the compiler enough to do a loop of it several rows at once. Numba's `fastmath` would say
the same of a whole kernel, tests for null included.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _sum_in_any_order(typing: Any, total: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fadd(*values, flags=("reassoc", "nsz"))

    return types.float64(types.float64, types.float64), generate


def _greater_known(typing: Any, best: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        maximum = cgutils.get_or_insert_function(builder.module, kind, "llvm.maxnum.f64")
        return builder.call(maximum, values, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), generate


def _multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.f64"), values)

    return types.float64(types.float64, types.float64, types.float64), generate


def _nulled(typing: Any, value: Any, is_null: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(64)
        bits = builder.or_(builder.bitcast(values[0], word), builder.sext(values[1], word))
        return builder.bitcast(bits, ir.DoubleType())

    return types.float64(types.float64, types.boolean), generate


def _copy_bytes(typing: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to, of = (builder.inttoptr(address, cgutils.voidptr_t) for address in values[:2])
        cgutils.raw_memcpy(builder, to, of, values[2], 1)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64), generate


def _counted_off(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = builder.inttoptr(values[0], values[0].type.as_pointer())
        return builder.atomic_rmw("add", counter, values[0].type(1), "monotonic")

    return types.int64(types.int64), generate


def _prefetch(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # To read, into the second cache, as data.
        builder.call(fetch, [builder.inttoptr(values[0], cgutils.voidptr_t), word(0), word(2), word(1)])
        return context.get_dummy_value()

    return types.none(types.int64), generate


# From one address to another. With a constant count it is a single move.
copy_bytes: Any = intrinsic(_copy_bytes)
# The integer at an address, which goes up by one. No two threads are given the same number.
counted_off: Any = intrinsic(_counted_off)
# Asks for the memory at an address to be brought near. Any address is safe, since nothing is read.
prefetch: Any = intrinsic(_prefetch)
# `total + value`. The order of a loop's additions then depends on its length, and on nothing else.
sum_in_any_order: Any = intrinsic(_sum_in_any_order)
# `a * b + c`, in one operation where the processor has it, which shortens the wait of a row on the last.
multiply_add: Any = intrinsic(_multiply_add)
# The value, or NaN if the condition holds. Setting every bit is quicker than choosing between the two.
nulled: Any = intrinsic(_nulled)
# The larger of two numbers, neither of which may be null.
greater_known: Any = intrinsic(_greater_known)
