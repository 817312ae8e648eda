"""The tables that SQL can read, as Arrow."""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary, proxy

import numpy as np
import pyarrow as pa

from barb_notebook.data.bars import OHLCV, Bars
from barb_notebook.data.dataset import Dataset
from barb_notebook.frames.frame import Frame, build_frame
from barb_notebook.frames.setting import Setting, check_timeframe, intraday_bars
from barb_notebook.frames.timeframe import DAILY
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.events import Event, events_of
from barb_notebook.sql.sandbox import HeldColumn, HeldTable

MINUTES, DAYS, EVENTS, ROLLS = TABLE_NAMES = ("ohlcv_1min", "ohlcv_daily", "events", "rolls")
_LONGEST_CLOSURE = 31
_MICROSECONDS_PER_MINUTE = 60_000_000

ADJUSTED = {f"adjusted_{price}": price for price in OHLCV[:4]}  # in the last bar's contract or shares
_held: WeakKeyDictionary[Dataset, dict[str, HeldTable]] = WeakKeyDictionary()
_Builders = dict[str, Callable[[], pa.Array]]


def table(dataset: Dataset, name: str) -> HeldTable | pa.Table:
    if name == EVENTS:  # not held, because barb.toml may change between queries
        return _events(dataset)
    if name == ROLLS:
        return _rolls(dataset)
    if name == MINUTES:
        intraday_bars(dataset, f"The table {MINUTES}")
    else:
        check_timeframe(Setting(dataset, None, DAILY))
    if name not in (held := _held.setdefault(dataset, {})):
        # A strong reference from the value would keep the key of `_held` alive for ever.
        builders = (_minutes if name == MINUTES else _days)(proxy(dataset))
        held[name] = HeldTable({column: HeldColumn(build) for column, build in builders.items()}, slice(None))
    return held[name]


def daily_frame(dataset: Dataset) -> Frame:
    """The bars of Barb Script's `from: daily` with no session."""
    return build_frame(Setting(dataset, None, DAILY))


def event_dates(event: Event, dataset: Dataset) -> np.ndarray:
    """The trading date of each occurrence. One on a closed day counts on the next trading date."""
    first, last = int(event.days[0]), int(event.days[-1])
    business = calendar_of(dataset.instrument).business_days(first, last + _LONGEST_CLOSURE)
    business = np.union1d(business, dataset.finest.days.dates)
    return business.take(np.searchsorted(business, event.days), mode="clip")


def _minutes(dataset: Dataset) -> _Builders:
    bars = dataset.finest

    def column(name: str) -> pa.Array:
        return pa.array(bars.columns[name], from_pandas=name not in OHLCV[:4])

    def adjusted(price: str) -> pa.Array:
        return pa.array(dataset.continuous.finest.columns[price])

    return {
        "timestamp": lambda: pa.array(
            np.multiply(bars.local, _MICROSECONDS_PER_MINUTE, dtype=np.int64), pa.timestamp("us")
        ),
        "symbol": lambda: _symbols(dataset, len(bars)),
        **{name: partial(column, name) for name in OHLCV},
        "trading_date": lambda: _dates(
            np.repeat(bars.days.dates.astype(np.int32), np.diff(bars.days.starts))
        ),
        **{name: partial(column, name) for name in _own_columns(bars)},
        **{name: partial(adjusted, price) for name, price in ADJUSTED.items()},
    }


def _days(dataset: Dataset) -> _Builders:
    frame = partial(daily_frame, dataset)

    def column(name: str) -> pa.Array:
        return pa.array(frame().column(name), from_pandas=True)

    def adjusted(price: str) -> pa.Array:
        return pa.array(frame().continuous.column(price))

    return {
        "trading_date": lambda: _dates(frame().column("date")),
        "symbol": lambda: _symbols(dataset, len(frame())),
        **{name: partial(column, name) for name in (*OHLCV, *_own_columns(frame().bars))},
        **{name: partial(adjusted, price) for name, price in ADJUSTED.items()},
    }


def _events(dataset: Dataset) -> pa.Table:
    events = events_of(dataset.instrument)
    counts = [len(event.days) for event in events]
    none = np.empty(0, np.int64)

    def repeated(field: str) -> pa.Array:
        values = np.array([getattr(event, field) for event in events], object)
        return pa.array(np.repeat(values, np.array(counts, np.int64)), pa.string())

    return pa.table(
        {
            **{field: repeated(field) for field in ("name", "title", "impact")},
            "date": _dates(np.concatenate([none, *(event.days for event in events)])),
            "trading_date": _dates(np.concatenate([none, *(event_dates(e, dataset) for e in events)])),
        }
    )


def _rolls(dataset: Dataset) -> pa.Table:
    rolls = dataset.rolls
    return pa.table(
        {
            "trading_date": _dates(np.array([roll.day for roll in rolls])),
            "gap": pa.array([roll.gap for roll in rolls], pa.float64()),
            "suspected": pa.array([roll.suspected for roll in rolls], pa.bool_()),
            "adjusted": pa.array([roll.adjusted for roll in rolls], pa.bool_()),
        }
    )


def _own_columns(bars: Bars) -> list[str]:
    return [name for name in bars.extras if name not in ("trading_date", *ADJUSTED)]


def _dates(days: np.ndarray) -> pa.Array:
    return pa.array(days.astype(np.int32, copy=False), pa.date32())


def _symbols(dataset: Dataset, count: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), [dataset.instrument.symbol])
