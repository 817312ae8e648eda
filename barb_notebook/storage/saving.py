"""Adding a dataset to the store."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from barb_notebook.data.checks import bar_text
from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.instruments.clock import date_of
from barb_notebook.notes import Note, note
from barb_notebook.runtime.overlap import Steps, run_steps
from barb_notebook.storage.cache import TICK_NS, Source
from barb_notebook.storage.format import Header, encoder, read_header, read_series
from barb_notebook.storage.layout import StoredFile, new_file
from barb_notebook.storage.merging import CONFLICT_RULES, Merged, merge, with_rolls
from barb_notebook.storage.metadata import StoredBars
from barb_notebook.storage.opening import choose_files, dataset_from, listing_row
from barb_notebook.storage.revising import revise
from barb_notebook.storage.swapping import changing, check_no_links, drafts_for, swap_in
from barb_notebook.storage.trust import trust
from barb_notebook.storage.undoing import change_files, new_command

_Join = Callable[[StoredBars, StoredBars], Merged]


class SavedFile(NamedTuple):
    held: dict[str, Any]  # its timeframe, bars, and first and last bar
    added: int
    changed: int
    warnings: tuple[Note, ...]  # those that still hold, now that the bars are merged


@dataclass(frozen=True, repr=False)
class Saved:
    """What adding a market did."""

    added: int
    changed: int
    messages: tuple[str, ...]
    warnings: tuple[Note, ...]
    files: tuple[SavedFile, ...] = ()

    def __repr__(self) -> str:
        return "\n".join([*self.messages, *(f"Warning: {warning}" for warning in self.warnings)])


def check_save_options(conflicts: object, replace: object) -> None:
    if conflicts not in CONFLICT_RULES:
        raise BarbError(f"conflicts cannot be {repr(conflicts)[:60]}. Use 'error', 'keep' or 'overwrite'.")
    if not isinstance(replace, bool):
        raise BarbError(f"replace must be True or False, not {repr(replace)[:60]}.")


def save_dataset(
    root: Path, dataset: Dataset, conflicts: str, replace: bool, command: int | None = None
) -> Saved:
    """Saves that share a `command` are undone together."""
    check_save_options(conflicts, replace)
    return run_steps(save_steps(root, dataset, joining(conflicts, replace), command or new_command()))


def save_update(root: Path, dataset: Dataset, command: int) -> Saved:
    return run_steps(save_steps(root, dataset, revise, command))


def joining(conflicts: str, replace: bool) -> _Join | None:
    return None if replace else partial(merge, conflicts=conflicts)


def save_steps(
    root: Path, dataset: Dataset, join: _Join | None, command: int, waits: bool = True
) -> Steps[Saved]:
    """With no way to `join` them, the new bars replace the stored ones."""
    replace = join is None
    symbol = dataset.instrument.symbol
    with changing(root, symbol, "saved", waits) as held:
        every_series = _series_of(dataset)
        replaced = [(dataset.instrument.kind, series.bars.minutes) for series in every_series if replace]
        headers = {file: read_header(file) for file in held if (file.kind, file.minutes) not in replaced}
        _check_same_market(dataset, headers)
        plans = dict(_plan(root, series, held, join) for series in every_series)
        messages = [message for file, merged in plans.items() for message in _messages(file, merged)]
        warnings = [warning for merged in plans.values() for warning in merged.warnings]
        for file in filter(held.__contains__, plans):
            if not replace:
                messages += [_keep_original(file)] if headers[file].has_other_columns else []
            elif (discarded := _discarded(file, plans[file].series)).code == "dates_discarded":
                warnings.append(discarded)
            else:
                messages.append(discarded)
        if dataset.origin and dataset.origin.is_named:
            trust(root, symbol, dataset.origin)
        written = yield from _write(root, symbol, plans, command)
        if len(files := {*held, *plans}) == len(written) == 1:  # with other timeframes, opening caches it
            yield from Source(list(files)).saved_as(partial(dataset_from, written))
    return Saved(
        added=sum(merged.added for merged in plans.values()),
        changed=sum(merged.changed for merged in plans.values()),
        messages=tuple(messages),
        warnings=tuple(warnings),
        files=tuple(map(_saved_file, plans.values())),
    )


def _saved_file(merged: Merged) -> SavedFile:
    bars = merged.series.bars
    held = {
        "timeframe": bars.timeframe,
        "bars": len(bars),
        "first": bar_text(bars, 0),
        "last": bar_text(bars, -1),
    }
    return SavedFile(held, merged.added, merged.changed, merged.series.warnings)


def _series_of(dataset: Dataset) -> list[StoredBars]:
    """A market from another store brings its reserves too."""
    finest = _finest_of(dataset)
    found = {series.bars.minutes: series for series in (finest, *map(_finest_of, dataset.reserves))}
    daily = dataset.daily
    if daily is not None and daily.minutes not in found:
        rows = np.searchsorted(daily.days.dates, [roll.day for roll in dataset.rolls])
        rolls = [
            changed(roll, utc=int(daily.utc[row]), day=int(daily.days.dates[row]))
            for roll, row in zip(dataset.rolls, rows, strict=True)
            if 0 < row < len(daily)
        ]
        found[daily.minutes] = with_rolls(changed(finest, bars=daily, warnings=()), rolls)
    return list(found.values())


def _finest_of(dataset: Dataset) -> StoredBars:
    return StoredBars(
        instrument=dataset.instrument,
        bars=dataset.finest,
        rolls=dataset.rolls,
        simulated=dataset.simulated,
        warnings=tuple(dataset.report.warnings if dataset.report else ()),
        splits=dataset.splits,
        adjustment=dataset.adjustment,
        origin=dataset.origin,
        stated=dataset.stated,
    )


def _plan(
    root: Path, series: StoredBars, held: Sequence[StoredFile], join: _Join | None
) -> tuple[StoredFile, Merged]:
    instrument, bars = series.instrument, series.bars
    same = [file for file in held if (file.kind, file.minutes) == (instrument.kind, bars.minutes)]
    file = choose_files(same)[0] if same else new_file(root, instrument, bars)
    check_no_links(root, file.path)
    if join is None or not same:
        return file, Merged(series, added=len(bars))
    stored = read_series(file)
    if stored.bars.minutes != bars.minutes:
        raise BarbError(
            f"{file.path} holds {stored.bars.timeframe} bars. Move it to that timeframe's folder."
        )
    return file, join(stored, series)


def _check_same_market(dataset: Dataset, headers: dict[StoredFile, Header]) -> None:
    new = dataset.instrument
    for file, header in headers.items():
        old = header.instrument
        if header.simulated != dataset.simulated:
            stored, added = ("simulated", "real") if header.simulated else ("real", "simulated")
        elif file.kind != new.kind or old.zone != new.zone:
            stored, added = (f"{one.kind} on {one.exchange} ({one.zone})" for one in (old, new))
        else:
            continue
        raise BarbError(
            f"The store's {new.symbol} is {stored} and this one is {added}, so nothing was saved. Use "
            f"another symbol or store, or first drop the stored one with %barb remove {new.symbol} or "
            f"store.remove('{new.symbol}')."
        )


def _discarded(file: StoredFile, new: StoredBars) -> Note:
    row = listing_row(file)
    if "problem" in row:
        return note("discarded.unreadable", timeframe=file.timeframe)
    held = {"count": row["bars"], "timeframe": file.timeframe, "first": row["first"], "last": row["last"]}
    if date_of(new.bars.first_day) <= row["first"] and row["last"] <= date_of(new.bars.last_day):
        return note("discarded", **held)
    return note("dates_discarded", **held, symbol=file.symbol)


def _keep_original(file: StoredFile) -> str:
    copy = file.path
    while os.path.lexists(copy):
        copy = copy.with_name(f"{copy.name}.original")
    shutil.copy2(file.path, copy)
    return f"The file had another program's columns, so the original is kept as {copy}."


def _write(
    root: Path, symbol: str, plans: dict[StoredFile, Merged], command: int
) -> Steps[dict[StoredFile, StoredBars]]:
    """Write every draft to disk before any takes its place. A file that would not change is left alone."""
    written = {}
    with drafts_for(file.path for file in plans) as drafts:
        for file, merged in plans.items():
            encode, series = encoder(merged.series)
            if (yield partial(_drafted, drafts[file.path], encode, file))():
                written[file] = series
        differing = {file.path: drafts[file.path] for file in written}
        # Running a cell again must not use up the changes that can be undone.
        if any(plans[file].matters for file in written):
            change_files(root, symbol, differing, command)
        else:
            swap_in(differing)
    return written


def _drafted(path: Path, encode: Callable[[], bytes], file: StoredFile) -> bool:
    content, (size, *_) = encode(), file.state()
    if size == len(content) and file.path.read_bytes() == content:
        return False
    with path.open("xb") as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    # Dated a tick ago, any later write to it shows, and so it can be cached at once.
    os.utime(path, ns=(time.time_ns() - TICK_NS,) * 2)
    if os.path.exists(file.path):
        shutil.copymode(file.path, path)
    return True


def _messages(file: StoredFile, merged: Merged) -> list[str]:
    counts = [f"{merged.added:,} added"]
    counts += [f"{merged.changed:,} changed"] if merged.changed else []
    counts += [f"{merged.kept:,} kept as stored"] if merged.kept else []
    total = len(merged.series.bars)
    where = f"{file.symbol}: {total:,} bars of {file.timeframe} in {file.path} ({', '.join(counts)})."
    return [where, *merged.redefined]
