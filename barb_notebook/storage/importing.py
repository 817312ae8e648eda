"""Saving many symbols in one command. One that fails stops no other."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from barb_notebook.data.dataset import Dataset
from barb_notebook.ingest.downloads.service import ServiceDownError
from barb_notebook.ingest.reading import SymbolSource
from barb_notebook.instruments.catalogue import UserCatalogue, user_catalogue
from barb_notebook.runtime.executors import Finished
from barb_notebook.runtime.overlap import Steps, in_step, run_steps
from barb_notebook.runtime.processes import on_processes
from barb_notebook.runtime.progress import progress_bar
from barb_notebook.storage.report import NOTHING_NEW, SAVED, Line
from barb_notebook.storage.saving import Saved, joining, save_steps
from barb_notebook.storage.swapping import Busy, one_command
from barb_notebook.storage.undoing import new_command

# What a load took for granted is worth one line even among thousands of symbols.
_ASSUMPTIONS = ("assumed_stock", "clock_found", "unknown_future", "default_dates", "cost", "small_unit")
_FAILURES_IN_A_ROW = 2
_SYMBOLS_OF_A_BATCH, _SECONDS_OF_A_BATCH = 32, 0.25


@dataclass
class Outages:
    """Spares the remaining symbols the wait for a service that keeps failing."""

    errors: dict[str, list[ServiceDownError]] = field(default_factory=dict)

    def read(self, service: str, read: Callable[[], Dataset]) -> Dataset:
        errors = self.errors.setdefault(service, [])
        if len(errors) >= _FAILURES_IN_A_ROW:
            raise ServiceDownError(f"It was not tried, because the service had just failed: {errors[-1]}")
        try:
            dataset = read()
        except ServiceDownError as error:
            errors.append(error)
            raise
        errors.clear()
        return dataset


def import_symbols(root: Path, sources: list[SymbolSource], conflicts: str, replace: bool) -> list[Line]:
    command, join = new_command(), joining(conflicts, replace)

    def save(place: int, dataset: Dataset, unread: BaseException | None, waits: bool) -> Steps[list[Line]]:
        try:
            if unread:
                raise unread
            saved = yield from save_steps(root, dataset, join, command, waits)
            return list(lines_for(dataset, saved, None))
        except Busy:  # two imports that waited while holding other symbols' locks could wait for ever
            return []
        except Exception as error:
            return [Line.failed(sources[place].symbol, error)]

    lines, catalogue = dict[int, list[Line]](), user_catalogue()
    # Other processes may read files, but only this one downloads and saves.
    read = on_processes(partial(_read, catalogue, Outages()), sources, all(one.paths for one in sources))
    progress_shown = progress_bar("Saving", len(sources), unit="symbol")
    with progress_shown as progress, one_command(), catalogue.in_force(), closing(read):
        for batch in _in_batches(read):
            for one, done in zip(batch, in_step([save(*one, waits=False) for one in batch]), strict=True):
                lines[one[0]] = done or run_steps(save(*one, waits=True))
            progress.update(len(batch))
    return [line for place in sorted(lines) for line in lines[place]]


def _read(catalogue: UserCatalogue, outages: Outages, source: SymbolSource) -> Dataset:
    with catalogue.in_force():
        return outages.read("", source.read)


def _in_batches(read: Iterator[Finished]) -> Iterator[list[Finished]]:
    """A download or a large file is slow to read, and so is saved at once."""
    batch, began = list[Finished](), time.monotonic()
    for one in read:
        batch.append(one)
        if len(batch) == _SYMBOLS_OF_A_BATCH or time.monotonic() - began > _SECONDS_OF_A_BATCH:
            yield batch
            batch, began = [], time.monotonic()
    yield batch


def lines_for(
    dataset: Dataset, saved: Saved, source: str | None, known: Collection[str] = ()
) -> Iterator[Line]:
    """The `known` warnings came with the stored bars, and are not worth repeating each morning."""
    report = dataset.report
    lasting = {warning for file in saved.files for warning in file.warnings}.difference(known)
    fresh = [warning for warning in (report.warnings if report else ()) if warning in lasting]
    warnings = (*fresh, *saved.warnings)
    notes = report.notes if report else []
    assumptions = tuple(note for note in notes if note.code in _ASSUMPTIONS)
    for file in saved.files:
        status = SAVED if file.added or file.changed else NOTHING_NEW
        yield Line(
            dataset.instrument.symbol,
            status,
            file.held,
            source,
            file.added,
            file.changed,
            warnings,
            assumptions,
        )
        warnings = assumptions = ()
