"""Reading arrays by their address, inside kernels.

A strategy reads any number of columns, and Numba would compile the loop again for each count. So a book
holds addresses, and every part of the loop takes just the book. `books.Books` keeps the arrays alive.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import DTypeLike

from barb_notebook.runtime.compiled import F

_PART = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def loop_part(function: F) -> F:
    """A function that only kernels call. It is compiled into them, and cached with them."""
    return register_jitable(**_PART)(function)


def quick_part(function: F) -> F:
    """A `loop_part` that runs so often that a call would show."""
    return register_jitable(**_PART, forceinline=True)(function)


def spliced(function: F) -> F:
    """A part whose source is copied into its caller.

    Numba optimises each function again with all that it calls, so a deep chain of calls is slow to compile.
    """
    return cast(F, numba.njit(inline="always")(function))


def reader_of(dtype: DTypeLike) -> Callable[[int, Any], Any]:
    """Makes `read(address, index)`. A record comes back as a view, whose fields can be set."""
    item, size = numba.from_dtype(np.dtype(dtype)), np.dtype(dtype).itemsize

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.add(arguments[0], builder.mul(arguments[1], arguments[1].type(size)))
        pointer = builder.inttoptr(address, context.get_data_type(item).as_pointer())
        return pointer if isinstance(item, numba.types.Record) else builder.load(pointer)

    @intrinsic
    def read(context: Any, address: Any, index: Any) -> Any:
        return item(numba.int64, numba.int64), emit

    return cast(Any, read)


@intrinsic
def _next_record(context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [context.get_constant(numba.int64, 1)])

    return record(record), emit


@intrinsic
def _copy_record(context: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cgutils.raw_memcpy(
            builder, arguments[0], arguments[1], context.get_constant(numba.int64, 1), target.size
        )
        return context.get_dummy_value()

    return numba.void(target, source), emit


next_record: Callable[[Any], Any] = cast(Any, _next_record)
copy_record: Callable[[Any, Any], None] = cast(Any, _copy_record)
float_at, int8_at, int32_at, int64_at = map(reader_of, (np.float64, np.int8, np.int32, np.int64))
