"""Any source to a dataset that remembers where it came from."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from barb_notebook.data.dataset import Dataset
from barb_notebook.data.finding import STATED_KINDS
from barb_notebook.data.origin import FileState, Origin, file_states, origin_of_files, plain_options
from barb_notebook.errors import BarbError, SeveralSymbolsError
from barb_notebook.ingest.downloads.request import Budget, DownloadRequest, single_downloads
from barb_notebook.ingest.reading import (
    Options,
    SymbolSource,
    files_and_frames,
    read_dataset,
    split_source,
)


def load_dataset(
    source: Any, start: Any = None, end: Any = None, max_cost: Any = None, **options: Any
) -> Dataset:
    """One symbol's bars. The options are `read_dataset`'s."""
    source = list(source) if isinstance(source, Iterator) and not hasattr(source, "read") else source
    if downloads := single_downloads(source):
        if len(downloads) > 1:
            raise SeveralSymbolsError("A market is one symbol. Save several with store.load or --save.")
        return fetch(downloads[0], start, end, Budget(max_cost), options)
    _refuse_download_options(start, end, max_cost)
    origin = origin_of_files(source, plain_options(options))
    states = files_at(origin) if origin else []  # taken first, so that a change during the read is seen later
    dataset = read_dataset(source, **options)
    if origin is None:
        return dataset
    for found in dataset.report.notes if dataset.report else ():
        if found.code == "clock_found":  # an update may read a few bars that show nothing of their clock
            origin = replace(
                origin, options={**origin.options, "clock": "{zone} {stamp}".format_map(found.facts)}
            )
    origin = replace(origin, symbol=dataset.instrument.symbol, renamed=is_renamed(dataset))
    return replace(dataset, origin=origin.having_read(states))


def symbols_in(
    source: Any, start: Any = None, end: Any = None, max_cost: Any = None, **options: Any
) -> list[SymbolSource]:
    """Each symbol of a folder, a long table or a list of downloads, not yet read."""
    if unknown := options.keys() - Options.checked.__annotations__.keys():
        raise BarbError(f"A load has no option '{min(unknown)}'. It takes those of barb.load.")
    Options.checked(**options)
    downloads = single_downloads(source)
    if options.get("symbol") is not None:
        if downloads and len(downloads) > 1:
            raise BarbError("symbol names one symbol, and this asks for several. Leave it out.")
        dataset = load_dataset(source, start, end, max_cost, **options)
        return [SymbolSource(dataset.instrument.symbol, (), lambda: dataset)]
    if any(options.get(kind) for kind in STATED_KINDS):
        raise BarbError(
            "Rolls, splits and dividends are stated for one symbol. Name it, or put them in barb.toml."
        )
    if downloads:
        budget = Budget(max_cost)
        requests = {one: DownloadRequest.parsed(one, start, end) for one in downloads}
        return [
            SymbolSource(request.ticker, (), partial(fetch, one, start, end, budget, options))
            for one, request in requests.items()
        ]
    _refuse_download_options(start, end, max_cost)
    origin = origin_of_files(source, plain_options(options))
    if origin is None:
        return split_source(source, **options)
    states = {state[0]: state for state in files_at(origin)}
    having_read = cache(lambda paths: origin.having_read(states_of(paths, states)))  # many may share files
    return [
        replace(one, read=partial(_remembering, one.read, having_read(one.paths)))
        for one in split_source(source, **options)
    ]


def fetch(source: str, start: Any, end: Any, budget: Budget, options: dict[str, Any]) -> Dataset:
    from barb_notebook.ingest.downloads.downloading import download

    return download(DownloadRequest.parsed(source, start, end), budget, options)


def files_at(origin: Origin) -> list[FileState]:
    return file_states(path for path in files_and_frames(list(origin.sources)) if isinstance(path, Path))


def states_of(paths: tuple[Path, ...], states: dict[str, FileState]) -> list[FileState]:
    return list(filter(None, map(states.get, map(os.path.abspath, paths))))


def is_renamed(dataset: Dataset) -> bool:
    """Whether the source names another symbol than the one that it was loaded as."""
    findings = [*dataset.report.notes, *dataset.report.warnings] if dataset.report else []
    return any(finding.code == "loaded_as" for finding in findings)


def _remembering(read: Callable[[], Dataset], origin: Origin) -> Dataset:
    return replace(read(), origin=origin)


def _refuse_download_options(*values: Any) -> None:
    if any(value is not None for value in values):
        raise BarbError(
            "start, end and max_cost are for downloads. To read part of a file, give a query a period."
        )
