"""Bringing stored symbols up to date from the sources that they remember."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.data.dataset import Dataset
from barb_notebook.data.origin import FileState, Origin
from barb_notebook.errors import BarbError
from barb_notebook.ingest.downloads.request import Budget, is_download
from barb_notebook.ingest.loading import fetch, files_at, is_renamed, load_dataset, states_of, symbols_in
from barb_notebook.ingest.reading import SymbolSource, read_dataset
from barb_notebook.instruments.catalogue import stored_as
from barb_notebook.instruments.clock import date_of
from barb_notebook.instruments.tickers import usual_symbol
from barb_notebook.notes import Note, note
from barb_notebook.runtime.progress import progress_bar
from barb_notebook.storage.format import read_header, read_series
from barb_notebook.storage.importing import Outages, lines_for
from barb_notebook.storage.layout import StoredFile, files_of
from barb_notebook.storage.merging import shared_rows
from barb_notebook.storage.opening import held_in
from barb_notebook.storage.report import NO_SOURCE, NOTHING_NEW, Line
from barb_notebook.storage.revising import may_reach_back
from barb_notebook.storage.saving import save_dataset, save_update
from barb_notebook.storage.trust import is_trusted, trust
from barb_notebook.storage.undoing import new_command, was_removed

# Stored dates, or files, that are read again, to show revisions and to prove that the prices still line up.
_DATES_AGAIN, _FILES_AGAIN = 5, 3


def update_symbols(
    root: Path, held: Mapping[str, Sequence[StoredFile]], budget: Budget, add_new: bool, trusts_all: bool
) -> tuple[list[Line], list[Note]]:
    """With `add_new`, a symbol that has appeared in a watched folder of symbols is saved too."""
    update = _Update(root, budget, trusts_all)
    lines: list[Line] = []
    with progress_bar("Updating", len(held), unit="symbol") as progress:
        for symbol, files in held.items():
            lines += update.symbol(symbol, files)
            progress.update(1)
    lines += update.newcomers(add_new)
    return lines, list(_remarks(lines, budget))


class _Folder:
    """A source of many symbols, listed and split once for all of them."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.error: BarbError | None = None
        self.states: dict[str, FileState] = {}
        self.symbols: dict[str, SymbolSource] = {}
        try:
            self.states = {state[0]: state for state in files_at(origin)}
            found = symbols_in(list(origin.sources), **origin.options)
            self.symbols = {one.symbol if one.failed else usual_symbol(one.symbol): one for one in found}
        except BarbError as error:
            self.error = error

    def read(self, symbol: str, origin: Origin) -> Dataset | None:
        if self.error:
            raise BarbError(str(self.error))
        # A symbol's file may have been cleared away once it was read.
        source = self.symbols.get(symbol)
        return source.read() if source and origin.unread(states_of(source.paths, self.states)) else None


class _Update:
    def __init__(self, root: Path, budget: Budget, trusts_all: bool) -> None:
        self.root, self.budget, self.trusts_all = root, budget, trusts_all
        self.command, self.outages = new_command(), Outages()
        self.folders: dict[str, _Folder] = {}

    def symbol(self, symbol: str, files: Sequence[StoredFile]) -> list[Line]:
        lines: dict[str, Line] = {}
        for file in files:
            if file.timeframe not in lines:  # one source may have brought two timeframes
                lines |= {line.held.get("timeframe", file.timeframe): line for line in self._file(file)}
        return list(_with_split_warnings(symbol, list(lines.values())))

    def newcomers(self, add_new: bool) -> Iterator[Line]:
        """A file that cannot be read is always reported, because it may hold any symbol's new bars."""
        for folder in self.folders.values():
            for symbol, source in folder.symbols.items():
                try:
                    if source.failed or (add_new and self._is_new(symbol)):
                        dataset = source.read()
                        saved = save_dataset(self.root, dataset, "error", False, self.command)
                        yield from lines_for(dataset, saved, str(folder.origin))
                except Exception as error:
                    yield Line.failed(source.symbol, error, source=str(folder.origin))

    def _is_new(self, symbol: str) -> bool:
        return not files_of(self.root, symbol) and not was_removed(self.root, symbol)

    def _file(self, file: StoredFile) -> list[Line]:
        origin = None
        try:
            header = read_header(file)
            if (origin := header.origin) is None:
                return [Line(file.symbol, NO_SOURCE, held_in(file))]
            with stored_as(file.symbol, header.instrument.kind):
                dataset = self._news(file, origin)
            if dataset is None:
                return [Line(file.symbol, NOTHING_NEW, held_in(file), str(origin))]
            if dataset.instrument.symbol != file.symbol:
                raise BarbError(
                    f"The source now holds {dataset.instrument.symbol}. Load it again with --save."
                )
            saved = save_update(self.root, dataset, self.command)
            fresh = lines_for(dataset, saved, str(origin), known=header.warnings)
            lines = [replace(line, assumptions=()) for line in fresh]
        except Exception as error:
            return [Line.failed(file.symbol, error, held=held_in(file), source=origin and str(origin))]
        if all(line.held["timeframe"] != file.timeframe for line in lines):
            lines.append(Line(file.symbol, NOTHING_NEW, held_in(file), str(origin)))
        return lines

    def _news(self, file: StoredFile, origin: Origin) -> Dataset | None:
        if self.trusts_all:
            trust(self.root, file.symbol, origin)
        elif not is_trusted(self.root, file.symbol, origin):
            raise BarbError(
                f"You have not named its source, {', '.join(origin.sources)}, for this store, so it was not "
                "read. If the source is yours, update once with trust=True or --trust."
            )
        if is_download(origin.sources[0]):
            return self._from_service(file, origin)
        if origin.symbol:
            return _from_files(file, origin)
        key = repr((origin.sources, origin.options))
        if key not in self.folders:
            self.folders[key] = _Folder(origin)
        return self.folders[key].read(file.symbol, origin)

    def _from_service(self, file: StoredFile, origin: Origin) -> Dataset:
        source, stored = origin.sources[0], read_series(file).bars
        options = dict(origin.options, symbol=file.symbol)

        def since(day: int) -> Dataset:
            read = partial(fetch, source, date_of(day), None, self.budget, options)
            return replace(self.outages.read(source.partition(":")[0], read), origin=origin)

        dates = np.unique(stored.days.dates)
        recent = _past_first_date(since(int(dates[-_DATES_AGAIN:][0])), stored)
        return since(stored.first_day) if may_reach_back(stored, recent.finest) else recent


def _from_files(file: StoredFile, origin: Origin) -> Dataset | None:
    states = files_at(origin)
    if not (unread := origin.unread(states)):
        return None
    options: dict[str, Any] = {**origin.options, "symbol": file.symbol}
    read = partial(read_dataset, **options)
    if len(unread) < len(states) and (dataset := _from_new_files(file, states, unread, read)):
        return replace(dataset, origin=origin.having_read(states))
    dataset = load_dataset(list(origin.sources), **options)
    if is_renamed(dataset) and not origin.renamed:
        raise BarbError(f"The source now names another symbol than {file.symbol}, so nothing was saved.")
    return replace(dataset, origin=origin.having_read(states))


def _from_new_files(
    file: StoredFile, states: list[FileState], unread: list[str], read: Callable[[list[str]], Dataset]
) -> Dataset | None:
    """None unless they, with the latest of the earlier files, plainly carry on from the stored bars."""
    new = set(unread)
    oldest_first = sorted((changed, path) for path, _, changed in states)
    earlier = [path for _, path in oldest_first if path not in new]
    stored = read_series(file).bars
    try:
        dataset = _past_first_date(read([*earlier[-_FILES_AGAIN:], *unread]), stored)
    except BarbError:
        return None
    bars = next((bars for bars in dataset.held if bars.minutes == stored.minutes), None)
    if bars is None or is_renamed(dataset) or may_reach_back(stored, bars):
        return None
    # Bars from before the overlap would have been stitched and adjusted without what came before them.
    shared = shared_rows(stored, bars)[1]
    return dataset if len(shared) and shared[0] == 0 else None


def _past_first_date(dataset: Dataset, stored: Bars) -> Dataset:
    """The first date's contract is chosen with no date before it to go by, so the stored choice stands."""
    first, last = dataset.first_day, dataset.last_day
    is_stored = first in stored.days.dates and first < min(last, stored.last_day)
    return dataset.between(first + 1, last) if dataset.instrument.kind == "futures" and is_stored else dataset


def _with_split_warnings(symbol: str, lines: list[Line]) -> Iterator[Line]:
    has_split = [any(warning.code == "split" for warning in line.warnings) for line in lines]
    for line in lines:
        if any(has_split) and (line.status == NO_SOURCE or line.problem):
            line = replace(
                line, warnings=(note("split_not_applied", timeframe=line.held["timeframe"], symbol=symbol),)
            )
        yield line


def _remarks(lines: list[Line], budget: Budget) -> Iterator[Note]:
    if budget.spent:
        yield note("cost.update", dollars=budget.spent)
    if unknown := list(dict.fromkeys(line.symbol for line in lines if line.status == NO_SOURCE)):
        yield note("no_source", symbols=unknown)
