"""Large working arrays whose memory is reused.

Fresh memory costs more than most kernels do, because the system must map and clear each page of it.
"""

import weakref
from collections import deque

import numpy as np
from numpy.typing import DTypeLike

from barb_notebook.runtime.compiled import in_parts, kernel
from barb_notebook.runtime.vectors import prefetch

_SMALLEST_BYTES = 1 << 20
_ROWS_AHEAD = 48
_MOST_SPARE_BYTES = 128 << 20

# A deque needs no lock, which matters because a finalizer can run at any moment, on any thread.
_spare: deque[np.ndarray] = deque()


def empty(length: int, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Like `np.empty`. Its memory is offered again once the array and all views of it are gone."""
    size = length * np.dtype(dtype).itemsize
    if size < _SMALLEST_BYTES:
        return np.empty(length, dtype)
    memory = _take(size)
    # Through a memoryview, so that NumPy makes `array`, not `memory`, the base of every view.
    array = np.frombuffer(memory.data, dtype, length)
    weakref.finalize(array, _give_back, memory).atexit = False
    return array


def taken(values: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """`values[rows]`, on several cores if they are many."""
    if isinstance(rows, slice) or rows.dtype.kind != "i" or rows.nbytes < _SMALLEST_BYTES:
        return values[rows]
    out = empty(len(rows), values.dtype)
    if values.dtype == np.float64 and rows.dtype == np.int64 and values.flags.carray and rows.flags.carray:
        in_parts(lambda a, b: _take_numbers(values, rows[a:b], out[a:b]), len(out))
    else:
        in_parts(lambda a, b: np.take(values, rows[a:b], out=out[a:b], mode="wrap"), len(out))
    return out


@kernel
def _take_numbers(values: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Sorted rows lie anywhere, so each is sent for well before it is read."""
    first = np.int64(values.ctypes.data)
    for index in range(len(out)):
        prefetch(first + 8 * rows[min(index + _ROWS_AHEAD, len(out) - 1)])
        out[index] = values[rows[index]]


def copied(values: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """`values.astype(dtype)`, on several cores if they are many."""
    if values.nbytes < _SMALLEST_BYTES:
        return values.astype(dtype)
    out = empty(len(values), dtype)
    in_parts(lambda a, b: np.copyto(out[a:b], values[a:b], "unsafe"), len(out))
    return out


def _take(size: int) -> np.ndarray:
    for _ in range(len(_spare)):
        try:
            memory = _spare.popleft()
        except IndexError:
            break
        if size <= len(memory) <= size * 1.25:
            return memory
        _spare.append(memory)
    return np.empty(size, np.uint8)


def _give_back(memory: np.ndarray) -> None:
    _spare.append(memory)
    try:
        while sum(map(len, _spare.copy())) > _MOST_SPARE_BYTES:
            _spare.popleft()
    except IndexError:
        return
