"""From a source to a dataset."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.data.bars import OHLCV, Bars
from barb_notebook.data.dataset import Dataset
from barb_notebook.data.report import LoadReport
from barb_notebook.data.rolls import suspected_rolls
from barb_notebook.errors import BarbError
from barb_notebook.markets.catalogue import find_instrument
from barb_notebook.markets.clock import MINUTES_PER_DAY


def read_dataset(
    source: Any,
    symbol: str | None = None,
    tz: str | None = None,
    stamp: str | None = None,
    kind: str | None = None,
    exchange: str | None = None,
    adjust: str | None = None,
    dayfirst: bool | None = None,
    duplicates: str = "error",
    bad_rows: str = "error",
) -> Dataset:
    if isinstance(source, pd.DataFrame):
        frame = source
    else:
        path = Path(source)
        frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
        symbol = symbol or path.stem.split("_")[0]
    if symbol is None:
        raise BarbError("Name the instrument with symbol=.")
    instrument = find_instrument(symbol, kind, exchange)
    frame = frame.rename(columns=str.lower)
    if not isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.set_index(pd.DatetimeIndex(pd.to_datetime(frame[frame.columns[0]])))
    frame = frame.reindex(columns=OHLCV).sort_index()
    if (frame.index == frame.index.normalize()).all():
        minutes = MINUTES_PER_DAY
        frame = frame.tz_localize(None)
    else:
        minutes = int(np.diff(frame.index.values).min() // np.timedelta64(1, "m"))
        if frame.index.tz is None:
            frame = frame.tz_localize(tz or instrument.zone)
    bars = Bars.from_frame(frame, instrument, minutes)
    span = (str(frame.index[0]), str(frame.index[-1]))
    report = LoadReport(instrument.symbol, len(bars), span, bars.timeframe, instrument.zone)
    if bars.is_daily:
        return Dataset(instrument, daily=bars, report=report)
    return Dataset(instrument, intraday=bars, rolls=suspected_rolls(bars, instrument), report=report)
