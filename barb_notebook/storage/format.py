"""One stored file: Parquet bars, with what Barb knows about them in its metadata."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from barb_notebook.data.bars import OHLCV, Bars, stamps_of
from barb_notebook.data.origin import Origin
from barb_notebook.data.seal import is_sealed, seal
from barb_notebook.errors import BarbError
from barb_notebook.instruments.catalogue import find_instrument
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.runtime.arrays import by_blocks, pooled
from barb_notebook.storage.layout import StoredFile, timeframe_minutes
from barb_notebook.storage.metadata import (
    FORMAT,
    About,
    StoredBars,
    described,
    instrument_from,
    origin_from,
    series_from,
)

if TYPE_CHECKING:
    import pyarrow.parquet as pq  # slow to import, and an empty store never needs it

_METADATA_KEY = b"barb"
_STAMP = "timestamp"
_MOST_BYTES_READ_AT_ONCE = 1 << 22
_MILLISECONDS_PER_MINUTE = 60_000
_ROWS_WORTH_A_DICTIONARY = 20_000  # among fewer, few prices recur


@dataclass(frozen=True)
class Header:
    """What a file tells without its prices being read."""

    instrument: Instrument
    simulated: bool
    rows: int
    ends: pd.DatetimeIndex | None  # the first and last stamp, if the file has a column of them
    is_foreign: bool  # written by another program
    has_other_columns: bool  # ones that Barb did not write
    origin: Origin | None
    warnings: tuple[str, ...]


class _Opened(NamedTuple):
    parquet: pq.ParquetFile
    about: About | None
    sealed: bool


def encoder(series: StoredBars) -> tuple[Callable[[], bytes], StoredBars]:
    """A call that gives the file's content and hardly needs the GIL, and what reading that would give."""
    import pyarrow.parquet as pq

    bars, text, sink = series.bars, described(series), pa.BufferOutputStream()
    stamps = by_blocks(lambda utc: utc.astype(np.int64) * _MILLISECONDS_PER_MINUTE, bars.utc)
    stamp_type = pa.timestamp("ms", None if bars.is_daily else series.instrument.zone)
    columns = {_STAMP: pa.array(stamps).view(stamp_type)}
    for name in (*OHLCV, *bars.extras):  # a price is never null
        values = bars.columns[name]
        columns[name] = pa.array(values, from_pandas=name not in OHLCV[:4] and bool(np.isnan(values).any()))
    table, is_long = pa.table(columns, metadata={_METADATA_KEY: text}), len(bars) >= _ROWS_WORTH_A_DICTIONARY
    writer = pq.ParquetWriter(
        sink,
        table.schema,
        use_dictionary=is_long and list(OHLCV),
        write_statistics=is_long or [_STAMP],
        column_encoding={_STAMP: "DELTA_BINARY_PACKED"},
        write_page_checksum=True,
    )

    def encode() -> bytes:
        with writer:
            writer.write_table(table)
        seal(file := io.BytesIO(sink.getvalue()))
        return file.getvalue()

    about = json.loads(text)
    instrument = instrument_from(about, series.instrument.symbol)
    if instrument != series.instrument or bars.columns.keys() != columns.keys() - {_STAMP}:
        held = {name: bars.columns[name] for name in (*OHLCV, *bars.extras)}
        bars = Bars.from_arrays(bars.utc, held, instrument, bars.minutes, bars.extras, bars.one_value)
    return encode, series_from(about, instrument, bars)


def read_series(file: StoredFile) -> StoredBars:
    with _opened(file, check_pages=True) as (parquet, about, _):
        if about is not None:
            if timeframe_minutes(about["timeframe"]) != file.minutes:
                raise _misplaced(file, about["timeframe"])
            instrument, names = instrument_from(about, file.symbol), parquet.schema_arrow.names
            extras = {name: rule for name, rule in about.get("extras", {}).items() if name in names}
            utc, columns = _read_arrays(parquet, [*OHLCV, *extras])
            bars = Bars.from_arrays(
                utc, columns, instrument, file.minutes, extras, about.get("one_value", False)
            )
            return series_from(about, instrument, bars)
    return _read_foreign(file)


def read_header(file: StoredFile) -> Header:
    with _opened(file, check_pages=False) as (parquet, about, sealed):
        own = {*OHLCV, *(about or {}).get("extras", ())}
        ends = _recorded_ends(about, file) if about and sealed else _ends(parquet)
        return Header(
            instrument=instrument_from(about, file.symbol)
            if about
            else find_instrument(file.symbol, file.kind),
            simulated=about is not None and about["simulated"],
            rows=parquet.metadata.num_rows,
            ends=ends,
            is_foreign=about is None,
            has_other_columns=sum(name.lower() not in own for name in parquet.schema_arrow.names) > 1,
            origin=origin_from(about or {}),
            warnings=tuple(about["warnings"]) if about else (),
        )


@contextmanager
def _opened(file: StoredFile, check_pages: bool) -> Iterator[_Opened]:
    """One handle for footer and bars, so that a save by another process cannot come between them."""
    import pyarrow.parquet as pq

    try:
        with pa.OSFile(str(file.path)) as on_disk:
            is_small = check_pages and on_disk.size() <= _MOST_BYTES_READ_AT_ONCE
            handle = pa.BufferReader(on_disk.read_buffer()) if is_small else on_disk
            sealed = is_sealed(handle, check_pages)
            with pq.ParquetFile(handle, page_checksum_verification=not sealed) as parquet:
                text = (parquet.metadata.metadata or {}).get(_METADATA_KEY)
                about = None if text is None else json.loads(text)
                if about is not None and about["version"] > FORMAT:
                    raise BarbError(
                        f"{file.path} has store format {about['version']}, and this Barb reads {FORMAT}. "
                        "Upgrade barb-notebook."
                    )
                if not sealed:
                    _check_footer(parquet, about)
                yield _Opened(parquet, about, sealed)
    except MemoryError:
        raise
    except FileNotFoundError:
        raise BarbError(
            f"{file.path} is not there. Every process that reads a store needs it at this path."
        ) from None
    except (OSError, pa.ArrowException, ValueError, LookupError, TypeError) as error:
        raise BarbError(
            f"{file.path} is damaged or unreadable ({str(error).strip()[:200]}). Restore it from a backup, "
            "or load the bars again and add them with replace=True."
        ) from None


def _check_footer(parquet: pq.ParquetFile, about: About | None) -> None:
    """A file with no seal still says several things twice, once in Arrow's own copy of the schema."""
    footer = parquet.metadata
    if footer.num_rows != sum(footer.row_group(at).num_rows for at in range(footer.num_row_groups)):
        raise ValueError("its counts of rows differ")
    if not (packed := (footer.metadata or {}).get(b"ARROW:schema")):
        return
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(packed)))
    if (text := (schema.metadata or {}).get(_METADATA_KEY)) and json.loads(text) != about:
        raise ValueError("its two copies of Barb's metadata differ")
    if text and schema.types[:1] != parquet.schema_arrow.types[:1]:
        raise ValueError("its two descriptions of the stamps differ")


def _read_arrays(parquet: pq.ParquetFile, names: list[str]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Read in batches straight into the bars' own arrays, so that the file is never in memory twice."""
    rows, start = parquet.metadata.num_rows, 0
    utc, columns = pooled(rows, np.int32), {name: pooled(rows) for name in names}
    for batch in parquet.iter_batches(columns=[_STAMP, *names], use_threads=False):
        part = slice(start, start := start + len(batch))
        stamps = batch[_STAMP].to_numpy().astype("datetime64[ms]", copy=False)
        utc[part] = stamps.view(np.int64) // _MILLISECONDS_PER_MINUTE
        for name, values in columns.items():
            values[part] = batch[name].to_numpy(zero_copy_only=name in OHLCV[:4])  # refuses a null price
    # Another program may have rewritten the file and kept its metadata.
    if not 0 < start == rows or not (utc[1:] > utc[:-1]).all():
        raise ValueError("its stamps are missing, repeated or out of order")
    return utc, columns


def _misplaced(file: StoredFile, timeframe: str) -> BarbError:
    return BarbError(f"{file.path} holds {timeframe} bars. Move it to the {timeframe} folder.")


def _read_foreign(file: StoredFile) -> StoredBars:
    """A file from another program gets every check that a load does."""
    from barb_notebook.ingest.reading import read_dataset

    dataset = read_dataset(file.path, symbol=file.symbol, kind=file.kind)
    bars = dataset.finest
    if bars.minutes % file.minutes or bars.is_daily != file.is_daily:
        raise _misplaced(file, bars.timeframe)
    warnings = tuple(dataset.report.warnings if dataset.report else ())
    return StoredBars(dataset.instrument, bars, dataset.rolls, dataset.simulated, warnings, dataset.splits)


def _recorded_ends(about: About, file: StoredFile) -> pd.DatetimeIndex:
    return stamps_of(np.array(about["ends"]), None if file.is_daily else about["zone"])


def _ends(parquet: pq.ParquetFile) -> pd.DatetimeIndex | None:
    """From the stamps themselves, because Arrow aborts the process on damaged column statistics."""
    dated = [
        one for one in parquet.schema_arrow if pa.types.is_timestamp(one.type) or pa.types.is_date(one.type)
    ]
    if len(dated) != 1:
        return None
    stamps = parquet.read([dated[0].name], use_threads=False).column(0).drop_null().to_numpy()
    if not len(stamps):
        return None
    ends, zone = pd.DatetimeIndex([stamps.min(), stamps.max()]), getattr(dated[0].type, "tz", None)
    return ends.tz_localize("UTC").tz_convert(zone) if zone else ends
