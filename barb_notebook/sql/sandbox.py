"""The notebook's side of the DuckDB process: starts it, hands it the bars once, and ends it at a cap."""

import atexit
import itertools
import os
import pickle
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple
from weakref import WeakSet

import psutil
import pyarrow as pa

from barb_notebook.errors import BarbError
from barb_notebook.runtime.children import end_python, start_python
from barb_notebook.runtime.progress import note_step
from barb_notebook.sql.limits import LIMITS

_WATCH_SECONDS = 0.01
_STARTUP_SECONDS = 120
# Room for what DuckDB does not count, so that its own gentler stop usually comes first.
_UNCOUNTED_MEGABYTES = 200
_CHEAPER = "Check that each join has a condition, aggregate before joining, or take fewer dates."
_keys = itertools.count()


class SqlError(BarbError):
    """DuckDB could not run the query. The message is DuckDB's."""


@dataclass(frozen=True, eq=False)
class HeldColumn:
    """It is built and handed over once, and kept by the process while this object lives."""

    build: Callable[[], pa.Array]
    key: int = field(default_factory=lambda: next(_keys))


class HeldTable(NamedTuple):
    columns: dict[str, HeldColumn]
    rows: slice


class Sandbox:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._held: WeakSet[HeldColumn] = WeakSet()
        self._held_count = 0  # more than `_held` has, once a market has been deleted
        self._replies: SimpleQueue[Any] = SimpleQueue()
        atexit.register(self.stop)

    def parse(self, text: str) -> str:
        """DuckDB's syntax tree, as JSON."""
        return self._call("parse", text)

    def aggregate_names(self) -> set[str]:
        return self._call("aggregate_names", capped=False)

    def select(
        self,
        text: str,
        params: dict[str, Any],
        tables: Mapping[str, HeldTable | pa.Table],
        settings: list[str],
        macros: list[str],
    ) -> pa.Table:
        """Up to one row more than the cap, so that the caller can tell whether any were cut."""
        with self._lock:
            self._start()
            named = {name: self._handed_over(table) for name, table in tables.items()}
            if len(self._held) < self._held_count:
                self._hold([])
            settings = [f"memory_limit = '{int(LIMITS.megabytes)}MB'", *settings]
            return self._call("select", text, params, named, tuple(settings), macros, int(LIMITS.rows) + 1)

    def stop(self) -> None:
        process, self._process = self._process, None
        self._held.clear()
        end_python(process)

    def _handed_over(self, table: HeldTable | pa.Table) -> Any:
        if not isinstance(table, HeldTable):
            return table
        if new := [column for column in table.columns.values() if column not in self._held]:
            self._hold(new)
        return {name: column.key for name, column in table.columns.items()}, table.rows

    def _hold(self, new: list[HeldColumn]) -> None:
        kept = {column.key for column in self._held}
        self._call("hold", {column.key: column.build() for column in new}, kept, capped=False)
        self._held.update(new)
        self._held_count = len(kept) + len(new)

    def _start(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = start_python(str(Path(__file__).with_name("worker.py")))
            self._replies = SimpleQueue()
            threading.Thread(target=_listen, args=(self._process, self._replies), daemon=True).start()
            self._call("prepare", capped=False)
        assert self._process is not None
        return self._process

    def _call(self, method: str, *arguments: Any, capped: bool = True) -> Any:
        with self._lock:
            try:
                value, error = _exchange(self._start(), self._replies, (method, arguments), capped)
            except BaseException:  # a cap or Ctrl-C: the process is still at work on it
                self.stop()
                raise
        if error is None:
            return value
        raise _out_of_memory() if "Out of Memory Error" in error[:60] else SqlError(error)


def sandbox() -> Sandbox:
    return _sandbox_of(os.getpid())  # a forked process must not share its parent's pipes


@cache
def _sandbox_of(pid: int) -> Sandbox:
    return Sandbox()


def _exchange(
    process: subprocess.Popen[bytes], replies: SimpleQueue[Any], request: Any, capped: bool
) -> tuple[Any, str | None]:
    assert process.stdin
    deadline, most_bytes = time.monotonic() + (LIMITS.seconds if capped else _STARTUP_SECONDS), 0.0
    try:
        pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
        while True:
            with suppress(Empty):
                if isinstance(reply := replies.get(timeout=_WATCH_SECONDS), Exception):
                    raise reply
                return reply
            if time.monotonic() > deadline:
                raise _out_of_time() if capped else TimeoutError
            if capped:
                note_step("Running SQL")
                used = _memory(psutil.Process(process.pid))
                most_bytes = most_bytes or used + (LIMITS.megabytes + _UNCOUNTED_MEGABYTES) * 1e6
                if used > most_bytes:
                    raise _out_of_memory()
    except (EOFError, OSError, pickle.UnpicklingError, psutil.Error):
        raise BarbError(
            "DuckDB's process ended without an answer, perhaps for lack of memory. "
            "Your bars and variables are intact. Run the query again, or simplify it."
        ) from None


def _memory(process: psutil.Process) -> int:
    # On Windows a virtual environment's python.exe only launches the real one.
    family = [process, *process.children()] if os.name == "nt" else [process]
    return sum(member.memory_info().rss for member in family)


def _listen(process: subprocess.Popen[bytes], replies: SimpleQueue[Any]) -> None:
    assert process.stdout
    try:
        while True:
            replies.put(pickle.load(process.stdout))
    except Exception as error:
        replies.put(error)


def _out_of_time() -> BarbError:
    return BarbError(f"The query was stopped at the time limit of {LIMITS.seconds:g} seconds. {_CHEAPER}")


def _out_of_memory() -> BarbError:
    return BarbError(f"The query was stopped at the memory limit of {LIMITS.megabytes:,} MB. {_CHEAPER}")
