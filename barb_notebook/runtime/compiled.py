"""Compiling kernels with Numba, and running one on several cores."""

import contextlib
import os
import threading
from collections.abc import Callable
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar, cast

import numba

from barb_notebook.runtime.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

# Below this many rows a second thread costs more than it saves.
_ROWS_WORTH_A_THREAD = 250_000
_MOST_THREADS = 8


def kernel(function: F, **options: Any) -> F:
    """Compile `function` on first use and keep the machine code on disk.

    Give a kernel writable, contiguous arrays: each other layout is compiled separately.
    Allocate large outputs with `buffers.empty` and pass them in.
    """
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # This is what `cache=True` does. It fails if neither the install nor the user's cache folder is writable.
    with contextlib.suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def borrowing_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so can hand arrays to another without counting references."""
    return kernel(function, _nrt=False)


def inner_kernel(function: F, **options: Any) -> F:
    """Only other kernels may call it. With no wrapper for Python, it compiles in half the time."""
    return kernel(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


borrowing_inner_kernel = partial(inner_kernel, _nrt=False)  # it slices arrays without counting references


def core_count() -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MOST_THREADS)


def in_parts(work: Callable[[int, int], Any], count: int, rows: int | None = None) -> list[Any]:
    """Call `work(start, stop)` on consecutive parts of `range(count)`, one part per core.

    `rows` is how many bars the whole job reads, when that differs from `count`. An error is raised only once
    every part has ended, so that none writes over the work of a second try.
    """
    parts = min(count, (count if rows is None else rows) // _ROWS_WORTH_A_THREAD)
    if parts < 2 or (parts := min(parts, core_count())) < 2:
        return [work(0, count)]
    jobs, done = _workers(os.getpid()), SimpleQueue[tuple[int, Any, BaseException | None]]()
    for part in range(1, parts):
        jobs.put((work, count * part // parts, count * (part + 1) // parts, part, done))
    results: list[Any] = [None] * parts
    errors: list[BaseException] = []
    try:
        results[0] = work(0, count // parts)
    except Exception as own_error:  # Ctrl-C alone does not wait
        errors.append(own_error)
    for _ in range(1, parts):
        part, results[part], error = done.get()
        errors += [error] if error else []
    if errors:
        raise errors[0]
    return results


@cache
def _workers(process: int) -> SimpleQueue[Any]:
    """Plain threads on a queue, since handing a `ThreadPoolExecutor` a job takes as long as a small query.

    They are kept by process, because a forked child inherits the queue but not its threads.
    """
    jobs: SimpleQueue[Any] = SimpleQueue()

    def do(work: Callable[[int, int], Any], start: int, stop: int, part: int, done: SimpleQueue[Any]) -> None:
        try:
            done.put((part, work(start, stop), None))
        except BaseException as error:
            done.put((part, None, error))

    def serve() -> None:
        while True:
            do(*jobs.get())

    for _ in range(core_count()):
        threading.Thread(target=serve, name="barb", daemon=True).start()
    return jobs
