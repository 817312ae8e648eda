"""Working on long arrays without waiting for fresh memory, which costs more than the arithmetic."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from barb_notebook.runtime.compiled import in_parts

_FEW, _BLOCK = 2**15, 2**17
_BYTE: Any = ctypes.c_char


def pooled(count: int, dtype: Any = np.float64) -> np.ndarray:
    """As `np.empty`, from Arrow's pool, which has large pages and reuses what a reader has just freed."""
    if count <= _FEW:
        return np.empty(count, dtype)
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(dtype).itemsize), dtype)


def by_blocks(formula: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """An elementwise formula, a block of rows at a time, on every core and with no long temporary arrays."""
    count = len(arrays[0])
    if count <= _BLOCK:
        return formula(*arrays)
    out = pooled(count, formula(*(array[:1] for array in arrays)).dtype)

    def fill(first: int, stop: int) -> None:
        for start in range(first, stop, _BLOCK):
            rows = slice(start, min(start + _BLOCK, stop))
            out[rows] = formula(*(array[rows] for array in arrays))

    in_parts(fill, count)
    return out


def address_of(array: np.ndarray) -> int:
    """`array.ctypes.data`, in a fraction of the time where NumPy lends the array's memory."""
    if array.dtype.names:  # lending it would spell out every field
        return array.ctypes.data
    try:
        return ctypes.addressof(_BYTE.from_buffer(array))
    except (TypeError, ValueError):  # it is read-only or empty
        return array.ctypes.data
