"""Bars as contiguous arrays, with an index of where each trading date starts."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.runtime.arrays import by_blocks, pooled
from barb_notebook.runtime.memo import once

OHLCV = ("open", "high", "low", "close", "volume")
# What a longer bar takes from the values of an extra column.
ColumnRule = Literal["last", "sum"]


@dataclass(frozen=True, eq=False)
class DayIndex:
    """Runs of rows, one per day on which the market opened.

    A holiday's short session is a run of its own whose `dates` entry is the next trading date.
    """

    starts: np.ndarray  # the first row of each run, then the row count
    opened: np.ndarray  # the day that each run would be dated if no day were a holiday
    dates: np.ndarray  # the trading date of each run

    def dates_at(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) > len(self.dates) and rows[0] >= 0 and (rows[1:] >= rows[:-1]).all():
            # Many rows in order are quicker to cut into runs than to look up one by one.
            return self.dates.repeat(np.diff(np.searchsorted(rows, self.starts.astype(rows.dtype))))
        return self.dates[np.searchsorted(self.starts, rows, side="right") - 1]


@dataclass(frozen=True, eq=False)
class Bars:
    """One timeframe of one instrument, in time order. Prices are never null; volume may be."""

    minutes: int  # the length of a bar; 1440 for daily bars
    zone: str
    utc: np.ndarray  # int32 minutes since 1970 at each bar's open; midnight for daily bars
    local: np.ndarray  # the same on the instrument's clock
    clock: np.ndarray  # int16 minute of the local day
    columns: dict[str, np.ndarray]  # float64 OHLCV, then the extra columns, which may hold nulls
    days: DayIndex
    extras: dict[str, ColumnRule] = field(default_factory=dict)  # the source's own columns, by tidy name
    one_value: bool = False  # the source had one value a row, such as a yield, which is all four prices

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, instrument: Instrument, minutes: int) -> "Bars":
        """Copy clean bars: ascending unique stamps, with a zone if intraday and naive dates if daily."""
        index = pd.DatetimeIndex(frame.index)
        utc = _whole_minutes(index if minutes >= MINUTES_PER_DAY else index.tz_convert(None))
        columns = {name: np.array(frame[name], dtype=np.float64, order="C") for name in OHLCV}
        return cls.from_arrays(utc, columns, instrument, minutes)

    @classmethod
    def from_arrays(
        cls,
        utc: np.ndarray,
        columns: dict[str, np.ndarray],
        instrument: Instrument,
        minutes: int,
        extras: dict[str, ColumnRule] | None = None,
        one_value: bool = False,
    ) -> "Bars":
        """Keep, without copying, arrays that are already as the fields describe them."""
        if minutes >= MINUTES_PER_DAY:
            local, dates = utc, (utc // MINUTES_PER_DAY).astype(np.int64)
            days = DayIndex(np.arange(len(utc) + 1), dates, dates)
        else:
            local = _local_minutes(utc, instrument.zone)
            opened = by_blocks(lambda some: (some + instrument.evening_minutes) // MINUTES_PER_DAY, local)
            starts = np.concatenate([[0], np.flatnonzero(opened[1:] != opened[:-1]) + 1, [len(utc)]])
            opened = opened[starts[:-1]].astype(np.int64)
            days = DayIndex(
                starts, opened, np.asarray(calendar_of(instrument).trading_dates(opened), np.int64)
            )
        return cls(
            minutes=minutes,
            zone=instrument.zone,
            utc=utc,
            local=local,
            clock=by_blocks(_minutes_of_day, local),
            columns=columns,
            days=days,
            extras=extras or {},
            one_value=one_value,
        )

    def __len__(self) -> int:
        return len(self.utc)

    @property
    def is_daily(self) -> bool:
        return self.minutes >= MINUTES_PER_DAY

    @property
    def known_next_day(self) -> bool:
        """A value with a date and no time may have been published at any hour of that date."""
        return self.one_value and self.is_daily

    @property
    def timeframe(self) -> str:
        """`1m`, `5m`, `1h` or `1d`, as the store names its folders."""
        if self.is_daily:
            return "1d"
        return f"{self.minutes // 60}h" if self.minutes % 60 == 0 else f"{self.minutes}m"

    @once
    def first_day(self) -> int:
        return int(self.days.dates[0])

    @once
    def last_day(self) -> int:
        return int(self.days.dates[-1])

    @cached_property
    def clock_times(self) -> np.ndarray:
        """Every minute of the day at which some bar opens."""
        return np.flatnonzero(np.bincount(self.clock, minlength=MINUTES_PER_DAY))

    def to_frame(self) -> pd.DataFrame:
        index = stamps_of(self.utc, None if self.is_daily else self.zone).rename("timestamp")
        return pd.DataFrame({name: self.columns[name] for name in OHLCV}, index=index, copy=True)

    def head(self, rows: int) -> "Bars":
        """The first `rows` bars, sharing memory with these."""
        runs = int(np.searchsorted(self.days.starts, rows))
        days = DayIndex(
            np.append(self.days.starts[:runs], rows), self.days.opened[:runs], self.days.dates[:runs]
        )
        return self._part(slice(rows), days)

    def between(self, first_day: int, last_day: int) -> "Bars | None":
        """The bars of these trading dates, sharing memory with these, or None if there are none."""
        first, stop = np.searchsorted(self.days.dates, [first_day, last_day + 1])
        if first >= stop:
            return None
        starts = self.days.starts[first : stop + 1]
        days = DayIndex(starts - starts[0], self.days.opened[first:stop], self.days.dates[first:stop])
        return self._part(slice(starts[0], starts[-1]), days)

    def _part(self, rows: slice, days: DayIndex) -> "Bars":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(
            self,
            utc=self.utc[rows],
            local=self.local[rows],
            clock=self.clock[rows],
            columns=columns,
            days=days,
        )


def stamps_of(utc_minutes: np.ndarray, zone: str | None) -> pd.DatetimeIndex:
    """Minutes since 1970 as pandas stamps in `zone`, or naive ones."""
    index = pd.DatetimeIndex((utc_minutes.astype(np.int64) * 60_000_000_000).view("datetime64[ns]"))
    return index if zone is None else index.tz_localize("UTC").tz_convert(zone)


def _local_minutes(utc: np.ndarray, zone: str) -> np.ndarray:
    """Ascending UTC minutes on a zone's clock. Only the days of a clock change are converted bar by bar."""

    def offsets(minutes: np.ndarray) -> np.ndarray:
        return _whole_minutes(stamps_of(minutes, zone).tz_localize(None)) - minutes

    midnights = np.arange(utc[0] // MINUTES_PER_DAY, utc[-1] // MINUTES_PER_DAY + 2, dtype=np.int32)
    midnights *= MINUTES_PER_DAY
    daily, edges = offsets(midnights), np.searchsorted(utc, midnights)
    local, changes = pooled(len(utc), np.int32), np.flatnonzero(np.diff(daily))
    for first, stop in itertools.pairwise([0, *changes + 1, len(daily) - 1]):
        np.add(utc[edges[first] : edges[stop]], daily[first], out=local[edges[first] : edges[stop]])
    if len(changes):
        rows = np.concatenate([np.arange(*edges[day : day + 2]) for day in changes])
        local[rows] = utc[rows] + offsets(utc[rows])
    return local


def _minutes_of_day(minutes: np.ndarray) -> np.ndarray:
    return (minutes - minutes // MINUTES_PER_DAY * MINUTES_PER_DAY).astype(np.int16)


def _whole_minutes(naive: pd.DatetimeIndex) -> np.ndarray:
    per_minute = np.timedelta64(1, "m") // np.timedelta64(1, naive.unit)
    return (naive.to_numpy().view(np.int64) // per_minute).astype(np.int32)
