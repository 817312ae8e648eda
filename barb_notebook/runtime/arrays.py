"""Working on long arrays without waiting for fresh memory, which costs more than the arithmetic."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

_BLOCK = 2**16


def pooled(count: int, dtype: Any = np.float64) -> np.ndarray:
    """As `np.empty`, from Arrow's pool, which has large pages and reuses what a reader has just freed."""
    if count <= _BLOCK:
        return np.empty(count, dtype)
    return np.frombuffer(pa.allocate_buffer(int(count) * np.dtype(dtype).itemsize), dtype)


def by_blocks(formula: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """An elementwise formula, a block of rows at a time, so that its steps stay in the processor's cache."""
    first = formula(*(array[:_BLOCK] for array in arrays))
    if len(arrays[0]) <= _BLOCK:
        return first
    out = pooled(len(arrays[0]), first.dtype)
    out[:_BLOCK] = first
    for start in range(_BLOCK, len(out), _BLOCK):
        out[start : start + _BLOCK] = formula(*(array[start : start + _BLOCK] for array in arrays))
    return out
