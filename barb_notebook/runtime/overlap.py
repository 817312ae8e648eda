"""Overlapping Python's work with that of libraries and the disk, which need no GIL."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from barb_notebook.runtime.compiled import core_count

T = TypeVar("T")
R = TypeVar("R")


def worked_ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Each item with its result, in order. Threads work on a few while this one makes the next."""
    items = iter(items)
    first = list(itertools.islice(items, 2))
    if len(first) < 2:
        yield from ((item, work(item)) for item in first)
        return
    started: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(cores := core_count(), "barb-ahead") as threads:
        for item in itertools.chain(first, items):
            started.append((item, threads.submit(work, item)))
            while len(started) > cores:
                item, future = started.popleft()
                yield item, future.result()
        yield from ((item, future.result()) for item, future in started)
