"""Overlapping Python's work with that of libraries and the disk, which need no GIL."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from barb_notebook.runtime.compiled import core_count

T = TypeVar("T")
R = TypeVar("R")
# Work that yields each of its slow calls, and is sent a call that gives the result: `done = (yield slow)()`.
Steps = Generator[Callable[[], Any], Callable[[], Any], R]

_THREADS_WAITING = 6  # for the disk


def started(work: Callable[[], R], is_long: bool) -> Callable[[], R]:
    """A call that gives the work's result or raises its error. Long work begins now, on another thread."""
    if not is_long or core_count() < 2:
        return work
    return _aside(os.getpid()).submit(copy_context().run, work).result


@cache
def _aside(process: int) -> ThreadPoolExecutor:
    """It is kept, because a new thread often begins on its maker's core."""
    return ThreadPoolExecutor(core_count(), "barb-aside")


def worked_ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Each item with its result, in order. Threads work on a few while this one makes the next."""
    items = iter(items)
    first = list(itertools.islice(items, 2))
    if len(first) < 2:
        yield from ((item, work(item)) for item in first)
        return
    begun: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(cores := core_count(), "barb-ahead") as threads:
        for item in itertools.chain(first, items):
            begun.append((item, threads.submit(work, item)))
            while len(begun) > cores:
                item, future = begun.popleft()
                yield item, future.result()
        yield from ((item, future.result()) for item, future in begun)


def in_step(works: list[Steps[R]]) -> list[R]:
    """Their results. This thread takes each as far as its next slow call, and then threads make those calls.

    Threads that run Python side by side hand the GIL over at each system call, and are slower than one. One
    step taken for many in a row is also twice as quick, since its code stays in the processor's cache.
    """
    results: dict[int, R] = {}
    done: dict[int, Any] = dict.fromkeys(range(len(works)))
    try:
        with ThreadPoolExecutor(core_count() + _THREADS_WAITING, "barb-step") as threads:
            while done:
                calls = {}
                for place, result in done.items():
                    try:
                        calls[place] = works[place].send(result)
                    except StopIteration as end:
                        results[place] = end.value
                futures = {place: threads.submit(copy_context().run, call) for place, call in calls.items()}
                wait(futures.values())
                done = {place: future.result for place, future in futures.items()}
    finally:
        for steps in works:
            steps.close()
    return [results[place] for place in range(len(works))]


def run_steps(steps: Steps[R]) -> R:
    """With every call made on this thread."""
    call: Any = None
    try:
        while True:
            call = steps.send(call)
    except StopIteration as end:
        return end.value
