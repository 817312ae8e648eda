"""Running many independent tasks on threads, on a given executor or on a Dask cluster."""

import itertools
import pickle
import sys
import uuid
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from barb_notebook.errors import BarbError, Interrupted
from barb_notebook.runtime.compiled import core_count
from barb_notebook.runtime.progress import progress_bar

_MOST_SUBMITTED = 64
_POLL_SECONDS = 0.2  # an endless wait cannot be interrupted on Windows

Finished = tuple[int, Any, BaseException | None]  # an item's place, and its result or its error


@dataclass(frozen=True)
class FinishedTask:
    """One item's result, or the error that took its place."""

    index: int
    item: Any
    result: Any = None
    error: BaseException | None = None


def run_tasks(
    work: Callable[[Any], Any],
    items: Sequence[Any],
    executor: Any = None,
    description: str = "",
    by_default: Callable[..., Generator[Finished, None, None]] | None = None,
) -> Generator[FinishedTask, None, None]:
    """Call `work(item)` for each item, with a progress bar, and yield the outcomes as they finish.

    `executor` is a `concurrent.futures.Executor`, or a Dask `Client`, to which `work` is sent once. With
    none, `by_default` runs them, or else one thread per core. Closing the generator cancels what has not
    started, so use it with `contextlib.closing`: Ctrl-C then leaves nothing queued.
    """
    if executor is None:
        finished = (by_default or _on_threads)(work, items)
    elif isinstance(executor, Executor):
        finished = _on_executor(Parcel(work), items, executor)
    elif is_dask_client(executor):
        finished = _on_dask(work, items, executor)
    else:
        raise BarbError(
            f"executor cannot be {repr(executor)[:60]}. Leave it out to use threads, "
            "or pass a Dask Client or a concurrent.futures executor."
        )
    with closing(finished), progress_bar(description, len(items)) as progress:
        try:
            for index, result, error in finished:
                progress.update(1)
                yield FinishedTask(index, items[index], result, error)
        except KeyboardInterrupt:
            raise Interrupted() from None


def is_dask_client(executor: Any) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(executor, distributed.Client)


def _on_threads(work: Callable[[Any], Any], items: Sequence[Any]) -> Generator[Finished, None, None]:
    threads = ThreadPoolExecutor(core_count(), thread_name_prefix="barb-task")
    try:
        yield from _on_executor(work, items, threads)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _on_executor(
    work: Callable[[Any], Any], items: Sequence[Any], executor: Executor
) -> Generator[Finished, None, None]:
    waiting = enumerate(items)
    submitted: dict[Future[Any], int] = {}
    try:
        while True:
            for index, item in itertools.islice(waiting, _MOST_SUBMITTED - len(submitted)):
                submitted[executor.submit(work, item)] = index
            if not submitted:
                return
            for future in wait(submitted, _POLL_SECONDS, FIRST_COMPLETED).done:
                error = future.exception()
                yield submitted.pop(future), None if error else future.result(), error
    finally:
        for future in submitted:
            future.cancel()


class Parcel:
    """Work for a pool of processes, whose plain pickling cannot carry a notebook's functions."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work

    def __call__(self, item: Any) -> Any:
        return self._work(item)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self._packed,)

    @cached_property
    def _packed(self) -> bytes:
        import cloudpickle

        return cloudpickle.dumps((uuid.uuid4(), self._work))


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Callable[[Any], Any]:
    """One run's tasks share the work, and so whatever it has prepared. Its id keeps other runs apart."""
    return pickle.loads(packed)[1]


@dataclass(frozen=True)
class _Job:
    """The work and its items as one object, which Dask sends whole instead of searching it for tasks."""

    work: Callable[[Any], Any]
    items: Sequence[Any]

    def __call__(self) -> "_Job":
        return self


def _on_dask(
    work: Callable[[Any], Any], items: Sequence[Any], client: Any
) -> Generator[Finished, None, None]:
    from distributed import as_completed

    if client.status != "running":
        raise BarbError(f"The Dask client is {client.status}. Start a new one, or leave executor out.")
    # Unlike scattered data, a task's result is made again when the worker that holds it dies.
    job = client.submit(_Job(work, items), pure=False)
    futures = client.map(_run_item, range(len(items)), job=job, pure=False)
    index_of = {future.key: index for index, future in enumerate(futures)}
    try:
        for future in as_completed(futures, loop=client.loop):
            try:
                result, error = future.result()
            except Exception as lost:  # it killed one worker after another, or the cluster went away
                result, error = None, lost
            yield index_of[future.key], result, error
    finally:
        if client.status == "running":
            client.cancel([job, *futures])


def _run_item(index: int, job: _Job) -> tuple[Any, BaseException | None]:
    # Returned, not raised, because Dask logs a traceback for each task that raises.
    return attempted(job.work, job.items[index])


def attempted(work: Callable[[Any], Any], item: Any) -> tuple[Any, Exception | None]:
    """The result, or an error that can be sent to another process."""
    try:
        return work(item), None
    except Exception as error:
        return None, portable(error)


def portable(error: Exception) -> Exception:
    """The error, or a plain one with its message if it would not survive pickling."""
    try:
        if str(pickle.loads(pickle.dumps(error))) == str(error):
            return error
    except Exception:
        pass
    return BarbError(str(error)) if isinstance(error, BarbError) else RuntimeError(repr(error))
