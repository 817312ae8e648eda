"""Single processor operations that kernels cannot otherwise ask for, through Numba's documented `intrinsic`.

The arithmetic lets the compiler vectorise a loop of it. Numba's `fastmath` would loosen a whole kernel,
tests for null included.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from barb_notebook.runtime.numba_internals import call_llvm

_FLOAT, _INT, _BITS = types.float64, types.int64, types.uint64


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes an intrinsic of `emit(builder, *values)`."""

    def make(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return emit(builder, *values) or context.get_dummy_value()

        @wraps(emit)  # Numba reads the parameters, of which it takes the first for its typing context
        def typed(*_: Any) -> Any:
            return signature, generate

        return intrinsic(typed)

    return make


def _pointer(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, type(address.type)(8).as_pointer())


def _integer(like: Any, bits: int, value: int) -> Any:
    return type(like.type)(bits)(value)


@_operation(_FLOAT(_FLOAT, _FLOAT))
def sum_in_any_order(builder: Any, total: Any, value: Any) -> Any:
    """`total + value`. The order of a loop's additions then depends on its length, and on nothing else."""
    return builder.fadd(total, value, flags=("reassoc", "nsz"))


@_operation(_FLOAT(_FLOAT, _FLOAT))
def greater_known(builder: Any, a: Any, b: Any) -> Any:
    """The larger of two numbers, neither of which may be null."""
    return call_llvm(builder, "llvm.maxnum.f64", [a, b], fastmath=("nnan", "nsz"))


@_operation(_FLOAT(_FLOAT, _FLOAT, _FLOAT))
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one operation where the processor has it."""
    return call_llvm(builder, "llvm.fmuladd.f64", [a, b, c])


@_operation(_FLOAT(_FLOAT, _FLOAT, _FLOAT))
def exact_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """The same, but rounded only once on every processor."""
    return call_llvm(builder, "llvm.fma.f64", [a, b, c])


@_operation(_BITS(_FLOAT))
def bits_of(builder: Any, value: Any) -> Any:
    """As `view(np.uint64)`, which is slow to compile."""
    return builder.bitcast(value, type(builder.function.return_value.type)(64))


@_operation(_FLOAT(_FLOAT, types.boolean))
def nulled(builder: Any, value: Any, is_null: Any) -> Any:
    """The value, or NaN if the condition holds. Setting every bit is quicker than a choice."""
    word = type(is_null.type)(64)
    return builder.bitcast(builder.or_(builder.bitcast(value, word), builder.sext(is_null, word)), value.type)


@_operation(_INT(_BITS))
def popcount(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_operation(_INT(_BITS))
def trailing_zeros(builder: Any, word: Any) -> Any:
    return builder.cttz(word, _integer(word, 1, 0))


@_operation(_INT(_BITS))
def leading_zeros(builder: Any, word: Any) -> Any:
    return builder.ctlz(word, _integer(word, 1, 0))


@_operation(types.none(_INT))
def prefetch(builder: Any, address: Any) -> None:
    """Asks for this memory to be brought into the nearest cache. Any address is safe."""
    to_read, level, as_data = (_integer(address, 32, value) for value in (0, 3, 1))
    call_llvm(builder, "llvm.prefetch.p0", [_pointer(builder, address), to_read, level, as_data], gives=False)


def _move(builder: Any, target: Any, source: Any, size: Any) -> None:
    call_llvm(builder, "llvm.memmove.p0.p0.i64", [target, source, size, _integer(size, 1, 0)], gives=False)


@_operation(types.none(_INT, _INT, _INT))
def move_bytes(builder: Any, target: Any, source: Any, size: Any) -> None:
    """As C's `memmove`, on addresses."""
    _move(builder, _pointer(builder, target), _pointer(builder, source), size)


def _next_record(typing: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.gep(values[0], [context.get_constant(_INT, 1)])

    return record(record), generate


def _copy_record(typing: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        size = context.get_constant(_INT, target.size)
        to, of = (builder.bitcast(one, context.get_value_type(types.voidptr)) for one in values)
        _move(builder, to, of, size)
        return context.get_dummy_value()

    return types.none(target, source), generate


next_record: Any = intrinsic(_next_record)  # the one that follows it in its array
copy_record: Any = intrinsic(_copy_record)


def reader_of(dtype: DTypeLike) -> Any:
    """Makes `read(address, index)`. A record comes back as a view, whose fields can be set."""
    item, size = from_dtype(np.dtype(dtype)), np.dtype(dtype).itemsize

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.add(values[0], builder.mul(values[1], values[1].type(size)))
        pointer = builder.inttoptr(address, context.get_data_type(item).as_pointer())
        return pointer if isinstance(item, types.Record) else builder.load(pointer)

    def read(typing: Any, address: Any, index: Any) -> Any:
        return item(_INT, _INT), generate

    return intrinsic(read)
