"""Opened and checked bars, kept in the user's own cache folder as arrays that need no decoding.

An entry is a symbol's arrays, its pickled dataset, and then a short head. It is used only while its key
holds: the same files, the same word from the user on that symbol, and the same Barb. Nothing is ever read
from a store but its Parquet files, so someone else's store cannot supply an entry.
"""

import contextlib
import hashlib
import io
import marshal
import mmap
import os
import pickle
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from barb_notebook.data.bad_prices import bad_prices
from barb_notebook.data.dataset import Dataset
from barb_notebook.data.finding import STATED_KINDS
from barb_notebook.data.holes import holes_of
from barb_notebook.errors import BarbError
from barb_notebook.frames.partial import flaws_of
from barb_notebook.frames.setting import Setting, finest_timeframe
from barb_notebook.frames.timeframe import DAILY
from barb_notebook.instruments.catalogue import UserCatalogue, user_catalogue
from barb_notebook.runtime.executors import run_tasks
from barb_notebook.runtime.memo import all_kept_with
from barb_notebook.runtime.overlap import Steps
from barb_notebook.runtime.processes import on_processes
from barb_notebook.storage.cache_folder import entries_folder, is_intact, write_entry
from barb_notebook.storage.layout import FileState, StoredFile
from barb_notebook.storage.opening import open_dataset

# A file's time moves in ticks, so one that has only just changed could change again unseen.
TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_100_000_000
_MOST_BYTES_READ = 4 << 20  # a larger entry is mapped, so that only the pages in use are read
_ALIGNMENT, _LENGTH_BYTES = 64, 8
_MOST_OPENED_IN_VAIN = 32
_FACTS = ("holes", "bad prices", "stretches", "ends", "flaws")
_CODE = ("data", "frames", "ingest", "instruments", "notes", "storage")
_LIBRARIES = ("exchange_calendars", "numpy", "pandas", "pandas_market_calendars", "pyarrow", "tzdata")
_being_written: dict[str, tuple[Any, Dataset]] = {}


class Days(NamedTuple):
    """A symbol that has only daily bars, as a screen needs it before it reads any column."""

    path: str
    entry: tuple[int, int]  # its inode and time, which tell if it has been replaced since
    dates: np.ndarray
    offsets: dict[str, int]  # of each column
    layout: bytes  # equal for symbols whose questions are checked alike
    jumps: tuple[list[Any], ...]  # the `rows`, `shifts`, `scales` and `volume_scales` of its Jumps, if any
    has_events: bool  # a roll, a split or a dividend
    has_stated_dividends: bool
    holes: tuple[int, ...]  # the dates that it lacks
    doubts: tuple[int, ...]  # those of its impossible prices and doubtful jumps
    is_unusual: bool  # it has prices that a percentage cannot be taken of
    warnings: list[tuple[str, str, int]]

    def read_into(self, columns: Mapping[str, np.ndarray], first_row: int) -> bool:
        try:
            with io.FileIO(self.path) as file:
                for name, out in columns.items():
                    file.seek(self.offsets[name] + first_row * out.itemsize)
                    if file.readinto(out.data) != out.nbytes:
                        return False
                return _identity(os.fstat(file.fileno())) == self.entry
        except OSError:
            return False


class Source:
    """A symbol's files, as they are now."""

    def __init__(self, files: Sequence[StoredFile], timeframe: str | None = None) -> None:
        self.files, self.timeframe, self.symbol = files, timeframe, files[0].symbol
        self.states: list[FileState] = [file.state() for file in files]
        catalogue, paths = user_catalogue(), [str(file.path) for file in files]
        said = [catalogue.definitions(self.symbol)]
        said += [getattr(catalogue.settings, kind).get(self.symbol) for kind in STATED_KINDS]
        self.key: Any = (paths[0], _code_stamp(), *self.states, repr(said) if any(said) else "")
        self._name = hashlib.blake2b(
            f"{paths} {timeframe}".encode(errors="replace"), digest_size=16
        ).hexdigest()

    def dataset(self) -> Dataset:
        key, dataset = _being_written.get(self._name, (None, None))
        if dataset is not None and key == self.key:
            return dataset
        with contextlib.suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            if (dataset := self._cached()) is not None:
                return dataset
        is_at_rest = all(_is_past(moment) for state in self.states for moment in state[2:])
        dataset = open_dataset(self.files, self.timeframe)
        if is_at_rest and self.states == [file.state() for file in self.files]:
            self._keep(dataset, self._entry(dataset))
        return dataset

    def saved_as(self, opened: Callable[[], Dataset]) -> Steps[None]:
        """The caller has just written these files, and holds their lock."""
        if all(_is_past(state[2]) for state in self.states):
            with contextlib.suppress(BarbError):  # it is saved all the same, and opening it will say why
                dataset = opened()
                (yield partial(self._keep, dataset, self._entry(dataset)))()

    def days(self, folder: str, known: dict[bytes, np.ndarray]) -> Days | None:
        """None unless they are cached. Symbols with the same dates share the array that is `known`."""
        path = f"{folder}{os.sep}{self._name}"
        try:
            with io.FileIO(path) as file:
                status = os.fstat(file.fileno())
                if (head := self._head(file, status)) is None or not head[1]:
                    return None
        except (OSError, ValueError, EOFError):
            return None
        dates, *facts = head[1]
        if (shared := known.get(dates)) is None:
            shared = known[dates] = np.frombuffer(dates, np.int32)
        return Days(path, _identity(status), shared, *facts)

    def _head(self, file: io.FileIO, status: os.stat_result) -> Any:
        if not is_intact(status):
            return None
        end = file.seek(-_LENGTH_BYTES, os.SEEK_END)
        file.seek(end - (length := int.from_bytes(file.read(_LENGTH_BYTES))))
        key, *head = marshal.loads(file.read(length))
        return head if key == self.key else None

    def _cached(self) -> Dataset | None:
        with io.FileIO(os.path.join(entries_folder(), self._name)) as file:
            if (head := self._head(file, status := os.fstat(file.fileno()))) is None:
                return None
            if status.st_size > _MOST_BYTES_READ:  # privately, since kernels are compiled for writable arrays
                content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
            else:
                file.seek(0)
                file.readinto(content := np.empty(status.st_size, np.uint8).data)
        *arrays, pickled = (content[start:stop] for start, stop in head[0])
        dataset, facts = pickle.loads(pickled, buffers=arrays)
        for bars, kept in zip(dataset.timeframes, facts, strict=True):
            all_kept_with(bars).update(kept)
        return dataset

    def _entry(self, dataset: Dataset) -> list[Any]:
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps((dataset, _facts_of(dataset)), 5, buffer_callback=buffers.append)
        parts: list[Any] = []
        places, end = [], 0
        for content in (*(buffer.raw() for buffer in buffers), memoryview(pickled)):
            parts += [content, bytes(-len(content) % _ALIGNMENT)]
            places.append((end, end + len(content)))
            end += len(content) + len(parts[-1])
        offsets = {id(memoryview(one).obj): start for one, (start, _) in zip(buffers, places, strict=False)}
        head = marshal.dumps((self.key, places, _days_of(dataset, offsets)))
        return [*parts, head, len(head).to_bytes(_LENGTH_BYTES)]

    def _keep(self, dataset: Dataset, parts: list[Any]) -> None:
        if sum(map(len, parts)) <= _MOST_BYTES_READ:
            write_entry(self._name, parts, _source_of)
            return
        _being_written[self._name] = self.key, dataset
        threading.Thread(target=self._write_aside, args=(parts, entries_folder()), name="barb-cache").start()

    def _write_aside(self, parts: list[Any], folder: str) -> None:
        try:
            write_entry(self._name, parts, _source_of, folder)
        finally:
            _being_written.pop(self._name, None)


def daily_entries(files: Mapping[str, Sequence[StoredFile]]) -> dict[str, tuple[Source, Days]]:
    """Of the symbols that have only daily bars. Those not yet cached are opened, while there is room."""
    folder, known = entries_folder(), dict[bytes, np.ndarray]()
    sources = [Source(own) for own in files.values() if len(own) == 1 and own[0].is_daily]
    found = {source: source.days(folder, known) for source in sources}
    missing, in_vain = [source for source, days in found.items() if days is None], 0
    if missing:
        opened = run_tasks(partial(_opened, user_catalogue()), missing, None, "Opening", on_processes)
        with contextlib.closing(opened):
            for done in opened:
                found[done.item] = days = done.item.days(folder, known)
                if (in_vain := 0 if days else in_vain + 1) > _MOST_OPENED_IN_VAIN:
                    break
    return {source.symbol: (source, days) for source, days in found.items() if days}


def _opened(catalogue: UserCatalogue, source: Source) -> None:
    with catalogue.in_force():
        source.dataset()


def _facts_of(dataset: Dataset) -> list[dict[Any, Any]]:
    """What any first question would have to read every bar for."""
    instrument = dataset.instrument
    for bars in dataset.timeframes:
        holes_of(bars, instrument), bad_prices(bars, instrument)
    if dataset.intraday is not None:
        _ = dataset.has_jumps and dataset.continuous  # it stays with the dataset, and so goes into the entry
        for session in (None, instrument.session(instrument.default_session)):
            _ = Setting(dataset, session, DAILY, use_settlement=False).stretches
        for timeframe in (finest_timeframe(dataset), DAILY):
            flaws_of(Setting(dataset, None, timeframe))
    return [
        {
            key: fact
            for key, fact in all_kept_with(bars).copy().items()
            if isinstance(key, tuple) and key[0] in _FACTS
        }
        for bars in dataset.timeframes
    ]


def _days_of(dataset: Dataset, offsets: Mapping[int, int]) -> tuple[Any, ...]:
    bars, instrument = dataset.finest, dataset.instrument
    if not bars.is_daily or bars.one_value or not all(id(one) in offsets for one in bars.columns.values()):
        return ()
    jumps, dates = dataset.jumps_in(bars), bars.days.dates
    moves = (jumps.rows, jumps.shifts, jumps.scales, jumps.volume_scales) if jumps.move_anything else ()
    is_moved = dataset.adjustment == "difference" or bars.columns["low"].min() <= 0
    return (
        dates.astype(np.int32).tobytes(),
        {name: offsets[id(values)] for name, values in bars.columns.items()},
        _layout(instrument.unnamed, dataset.simulated, bool(np.isnan(bars.columns["volume"]).all())),
        tuple(values.tolist() for values in moves),
        bool(len(jumps) or dataset.dividends or dataset.upcoming),
        dataset.has_stated_dividends,
        tuple(holes_of(bars, instrument).dates.tolist()),
        (*dates[bad_prices(bars, instrument).rows].tolist(), *(int(one.day) for one in dataset.doubts)),
        bool(is_moved),
        [(str(one), one.code, int(one.rank)) for one in (dataset.report.warnings if dataset.report else ())],
    )


@cache
def _layout(*facts: Any) -> bytes:
    return hashlib.blake2b(repr(facts).encode(), digest_size=16).digest()


def _source_of(path: str) -> str:
    """The first stored file that an entry was made from."""
    with open(path, "rb") as file:
        end = file.seek(-_LENGTH_BYTES, os.SEEK_END)
        file.seek(end - int.from_bytes(file.read()))
        return marshal.loads(file.read())[0][0]


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_ctime_ns


def _is_past(moment: int) -> bool:
    return 0 < moment <= time.time_ns() - (TICK_NS if moment % 10_000_000 else _COARSE_TICK_NS)


@cache
def _code_stamp() -> bytes:
    """Rolls and splits are guessed afresh by each Barb, and holes are judged by a library's calendars."""
    package, paths = Path(__file__).parents[1], [spec.origin for spec in map(find_spec, _LIBRARIES) if spec]
    for name in _CODE:
        for folder, inner, files in os.walk(package / name):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            paths += [os.path.join(folder, file) for file in sorted(files)]
    states = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, filter(None, paths))]
    return hashlib.blake2b(repr(states).encode(), digest_size=16).digest()
