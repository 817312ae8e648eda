"""The bars of one session and timeframe, as ranges of loaded rows. A column is built when first read."""

import copy
from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from barb_notebook.data.bars import OHLCV
from barb_notebook.data.events import DIVIDEND
from barb_notebook.data.jumps import Jumps, moments_at, rows_from
from barb_notebook.frames.resampling import (
    cut_into_buckets,
    gather,
    prices_of_ranges,
    reduce_ranges,
    rows_of_extremes,
)
from barb_notebook.frames.setting import Setting
from barb_notebook.frames.stretches import Stretches, counted_from, cut_at_lunch
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.runtime.memo import kept_with, once


def build_frame(setting: Setting) -> "Frame":
    stretches = setting.stretches
    if not setting.timeframe.is_intraday:
        is_as_loaded = not setting.timeframe.spans_dates and setting.bars.is_daily
        return (LoadedDays if is_as_loaded and len(stretches) == len(setting.bars) else DateFrame)(
            setting, stretches
        )
    if setting.timeframe.minutes == setting.bars.minutes:
        return RowFrame(setting, stretches)
    return BucketFrame(setting, stretches)


class Frame(ABC):
    """Bar `i` is made of the loaded rows in spans `bounds[i]` up to `bounds[i + 1]`.

    An intraday bar is one span. A daily or longer bar has a span for each stretch of the session.
    """

    def __init__(self, setting: Setting, stretches: Stretches) -> None:
        self.setting = setting
        self.bars = setting.bars
        self.stretches = stretches
        self._columns: dict[str, np.ndarray] = {}

    def column(self, name: str) -> np.ndarray:
        """It may share memory with the loaded bars, so never write to it."""
        if name not in self._columns:
            is_shared = name == DIVIDEND and (
                name not in self.bars.extras or self.setting.dataset.has_stated_dividends
            )
            self._columns[name] = (
                self._dividends() if is_shared else self._in_closing_terms(name, self._build(name))
            )
        return self._columns[name]

    @property
    def jumps(self) -> Jumps:
        return self.setting.jumps

    @once
    def continuous(self) -> "Frame":
        """The same bars in the latest contract or shares."""
        twin = copy.copy(self)
        vars(twin)["_pieces"] = ()
        twin.setting = replace(self.setting, dataset=self.setting.dataset.continuous)
        twin.bars = twin.setting.bars
        twin._columns = {name: values for name, values in self._columns.items() if name not in self._restated}
        return twin

    def moments(self, bars: np.ndarray) -> np.ndarray:
        """Those of these bars' last minutes, in whose terms they are."""
        return moments_at(self.bars, self.last_rows_of(bars))

    def last_rows_of(self, bars: np.ndarray) -> np.ndarray:
        return self.last_rows[bars]

    def bar_from(self, moments: np.ndarray) -> np.ndarray:
        """The first bar that is in the terms of each of these moments, or of a later one."""
        return self.bar_at(rows_from(self.bars, moments))

    @property
    def _restated(self) -> tuple[str, ...]:
        return (*OHLCV, DIVIDEND, *self.jumps.own_prices)

    def _dividends(self) -> np.ndarray:
        """Each stands on the first bar of its ex-date, for one of that bar's shares."""
        days, jumps, column = self.bars.days, self.jumps, np.zeros(len(self))
        dates, amounts = np.array(self.setting.dataset.dividends).reshape(-1, 2).T
        bars = self.bar_at(days.starts[np.searchsorted(days.dates, dates)])
        is_held = (dates >= self.bars.first_day) & (bars < len(self))
        bars, amounts = bars[is_held], amounts[is_held]
        np.add.at(column, bars, (amounts * jumps.scales[jumps.eras_of(self.last_rows_of(bars))]).round(10))
        return column

    def _in_closing_terms(self, name: str, values: np.ndarray) -> np.ndarray:
        """A bar that holds a roll or a split is built again, from pieces in the terms of its last."""
        if name in self._restated and self._pieces:
            bars, starts, stops, firsts = self._pieces
            jumps, ends = self.jumps, np.append(firsts[1:], len(starts)).astype(np.int32)
            own = jumps.eras_of(starts)
            last, scales = (
                np.repeat(own[ends - 1], ends - firsts),
                jumps.volume_scales if name == "volume" else jumps.scales,
            )
            moved = self._reduced(name, self.bars.columns[name], starts, stops) * (scales[last] / scales[own])
            moved += (jumps.shifts[last] - jumps.shifts[own]) * (name not in ("volume", DIVIDEND))
            values[bars] = self._reduced(name, moved, firsts, ends)
        return values

    @once
    def _pieces(self) -> tuple[np.ndarray, ...]:
        """The bars that hold a jump, their spans cut at each, and the first of those pieces in each bar."""
        jumps = self.jumps
        if not jumps.move_anything or isinstance(self, RowFrame | LoadedDays):
            return ()
        (starts, stops), bars = self.spans, self.bar_at(jumps.rows)
        rows, bars = jumps.rows[bars < len(self)], bars[bars < len(self)]
        firsts, ends = (
            (bars, bars + 1)
            if isinstance(self, IntradayFrame)
            else (self.bounds[bars], self.bounds[bars + 1])
        )
        if not (is_inside := starts[firsts] < rows).any():
            return ()
        spans = np.unique(np.concatenate(list(map(np.arange, firsts[is_inside], ends[is_inside]))))
        starts, stops = starts[spans], stops[spans]
        cuts = rows[np.searchsorted(starts, rows) > np.searchsorted(stops, rows, "right")]
        starts, stops = (np.union1d(edges, cuts).astype(np.int32) for edges in (starts, stops))
        bars, first_pieces = np.unique(self.bar_at(starts), return_index=True)
        return bars, starts, stops, first_pieces.astype(np.int32)

    def prices(self) -> dict[str, np.ndarray]:
        return {name: self.column(name) for name in OHLCV[:4]}

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the stop row of each span."""

    @property
    @abstractmethod
    def bounds(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def last_rows(self) -> np.ndarray:
        """The last loaded row of each bar."""

    @property
    @abstractmethod
    def last_dates(self) -> np.ndarray:
        """The trading date on which each bar ends."""

    @abstractmethod
    def between(self, first_day: int, last_day: int) -> slice:
        """The bars that overlap these trading dates."""

    @abstractmethod
    def _stretches_of(self, bars: slice) -> slice: ...

    def stretches_in(self, bars: slice) -> Stretches:
        """The stretches that these bars are made from."""
        return self.stretches[self._stretches_of(bars)]

    def dates_of(self, bars: slice) -> tuple[int, int] | None:
        """The first and last trading date of these bars, or None if there are no bars."""
        dates = self.stretches.dates[self._stretches_of(bars)]
        return (int(dates[0]), int(dates[-1])) if len(dates) else None

    @abstractmethod
    def extreme_rows(self, name: str) -> np.ndarray:
        """The first loaded row that made each bar's `high` or `low`."""

    @abstractmethod
    def bar_at(self, rows: np.ndarray) -> np.ndarray:
        """The first bar that ends at or after each loaded row."""

    @abstractmethod
    def _build(self, name: str) -> np.ndarray: ...

    def _reduced(self, name: str, values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """One value for each range. An extra column gives its last known value, or the sum of those known."""
        if (rule := self.bars.extras.get(name)) is None:
            return reduce_ranges(name, values, starts, stops)
        known = np.flatnonzero(~np.isnan(values))
        firsts, ends = np.searchsorted(known, starts), np.searchsorted(known, stops)
        if rule == "sum":
            reduced = reduce_ranges("volume", np.nan_to_num(values), starts, stops)
        else:
            reduced = values[np.append(known, 0)[ends - 1]]
        return np.where(firsts < ends, reduced, np.nan)


class IntradayFrame(Frame):
    counts: np.ndarray  # the bars in each stretch
    offsets: np.ndarray  # the first bar of each stretch, then the count of bars

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def per_bar(self, per_stretch: np.ndarray) -> np.ndarray:
        return np.repeat(per_stretch, self.counts)

    @property
    def bounds(self) -> np.ndarray:
        return np.arange(len(self) + 1)

    @property
    def last_rows(self) -> np.ndarray:
        return self.spans[1] - 1

    def last_rows_of(self, bars: np.ndarray) -> np.ndarray:
        return self.spans[1][bars] - 1

    @property
    def last_dates(self) -> np.ndarray:
        return self.column("date")

    def between(self, first_day: int, last_day: int) -> slice:
        start, stop = self.offsets[np.searchsorted(self.stretches.dates, [first_day, last_day + 1])]
        return slice(int(start), int(max(start, stop)))

    def _stretches_of(self, bars: slice) -> slice:
        if bars.start >= bars.stop:
            return slice(0)
        first, last = self.offsets.searchsorted([bars.start, bars.stop - 1], "right").tolist()
        return slice(first - 1, last)


class RowFrame(IntradayFrame):
    """The loaded bars themselves."""

    def __init__(self, setting: Setting, stretches: Stretches) -> None:
        super().__init__(setting, stretches)
        self.counts, self.offsets = stretches.sizes, stretches.offsets

    @once
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self._in_session(np.arange(len(self.bars), dtype=np.int32))
        return rows, rows + 1

    def last_rows_of(self, bars: np.ndarray) -> np.ndarray:
        stretch = np.searchsorted(self.offsets, bars, side="right") - 1
        return self.stretches.starts[stretch] + bars - self.offsets[stretch]

    def extreme_rows(self, name: str) -> np.ndarray:
        return self.spans[0]

    def bar_at(self, rows: np.ndarray) -> np.ndarray:
        stretch = np.searchsorted(self.stretches.stops, rows, side="right")
        starts = np.append(self.stretches.starts, len(self.bars))
        return self.offsets[stretch] + np.maximum(rows - starts[stretch], 0)

    def _build(self, name: str) -> np.ndarray:
        if name == "date":
            return self.per_bar(self.stretches.dates.astype(np.int32))
        loaded = {"time": self.bars.clock, "timestamp": self.bars.utc, **self.bars.columns}
        return self._in_session(loaded[name])

    def _in_session(self, values: np.ndarray) -> np.ndarray:
        stretches = self.stretches
        if len(stretches) and stretches.touch:
            return values[stretches.starts[0] : stretches.stops[-1]]
        return gather(values, stretches.starts, stretches.stops)


class BucketFrame(IntradayFrame):
    """Intraday bars counted from the session's start, each stamped where it was due to open."""

    def __init__(self, setting: Setting, stretches: Stretches) -> None:
        super().__init__(setting, stretches)
        bars, minutes = self.bars, setting.timeframe.minutes
        parts, first_parts = cut_at_lunch(stretches, bars, setting.instrument, setting.session, minutes)
        opens = counted_from(parts, setting.instrument, setting.session)
        anchors = opens - (bars.local[parts.starts] - bars.utc[parts.starts])
        self._starts, self._stops, self._stamps, counts = cut_into_buckets(
            bars.utc, parts.starts, parts.stops, anchors, minutes
        )
        self.counts = np.add.reduceat(counts, first_parts)
        self.offsets = np.concatenate([[0], np.cumsum(self.counts)])

    @property
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        return self._starts, self._stops

    def prices(self) -> dict[str, np.ndarray]:
        if not self._columns.keys() & OHLCV[:4]:
            built = zip(OHLCV, prices_of_ranges(self.bars.columns, *self.spans), strict=False)
            self._columns |= {name: self._in_closing_terms(name, values) for name, values in built}
        return super().prices()

    def extreme_rows(self, name: str) -> np.ndarray:
        return rows_of_extremes(name, self.bars.columns[name], *self.spans)

    def bar_at(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._stops, rows.astype(self._stops.dtype), side="right")

    def _build(self, name: str) -> np.ndarray:
        if name == "date":
            return self.per_bar(self.stretches.dates.astype(np.int32))
        if name == "timestamp":
            return self._stamps
        if name == "time":
            ahead = self.bars.local[self._starts] - self.bars.utc[self._starts]
            return ((self._stamps + ahead) % MINUTES_PER_DAY).astype(np.int16)
        return self._reduced(name, self.bars.columns[name], *self.spans)


class DateFrame(Frame):
    """Daily and longer bars, each dated by its first trading date."""

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @once
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        return self.stretches.starts.astype(np.int32), self.stretches.stops.astype(np.int32)

    @once
    def bounds(self) -> np.ndarray:
        setting = self.setting
        key = ("bounds", setting.instrument, setting.session, setting.timeframe)
        return kept_with(self.bars, key, lambda: setting.timeframe.bounds_in(self.stretches.dates))

    @property
    def last_rows(self) -> np.ndarray:
        return self.spans[1][self.bounds[1:] - 1] - 1

    @once
    def last_dates(self) -> np.ndarray:
        return self.stretches.dates[self.bounds[1:] - 1].astype(np.int32)

    def between(self, first_day: int, last_day: int) -> slice:
        start = int(self.last_dates.searchsorted(np.int32(first_day)))
        return slice(start, max(start, int(self.column("date").searchsorted(np.int32(last_day), "right"))))

    def _stretches_of(self, bars: slice) -> slice:
        return slice(self.bounds[bars.start], self.bounds[bars.stop])

    def extreme_rows(self, name: str) -> np.ndarray:
        values = self.bars.columns[name]
        rows = rows_of_extremes(name, values, *self.spans)
        return rows[rows_of_extremes(name, values[rows], *self._spans_of_bars)]

    def bar_at(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.last_rows, rows)

    @property
    def _spans_of_bars(self) -> tuple[np.ndarray, np.ndarray]:
        bounds = self.bounds.astype(np.int32)
        return bounds[:-1], bounds[1:]

    def _build(self, name: str) -> np.ndarray:
        if name == "date":
            return self.stretches.dates[self.bounds[:-1]].astype(np.int32)
        return self._reduced(name, self._per_span(name), *self._spans_of_bars)

    def _per_span(self, name: str) -> np.ndarray:
        return self._reduced(name, self.bars.columns[name], *self.spans)


class LoadedDays(DateFrame):
    """Daily bars that were loaded as such, and so need no building."""

    def __len__(self) -> int:
        return len(self.bars)

    @once
    def bounds(self) -> np.ndarray:
        return np.arange(len(self) + 1)

    @property
    def last_rows(self) -> np.ndarray:
        return self.spans[0]

    @once
    def last_dates(self) -> np.ndarray:
        return self.column("date")

    def between(self, first_day: int, last_day: int) -> slice:
        is_all = first_day <= self.bars.first_day and self.bars.last_day <= last_day
        return slice(0, len(self)) if is_all else super().between(first_day, last_day)

    def _stretches_of(self, bars: slice) -> slice:
        return bars

    def _build(self, name: str) -> np.ndarray:
        return self.stretches.dates.astype(np.int32) if name == "date" else self.bars.columns[name]
