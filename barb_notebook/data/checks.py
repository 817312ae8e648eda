"""What looks wrong in a set of bars."""

import datetime
from collections.abc import Iterator
from functools import reduce

import numpy as np

from barb_notebook.data.bad_prices import bad_prices
from barb_notebook.data.bars import Bars
from barb_notebook.data.holes import holes_of
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import (
    MINUTES_PER_DAY,
    clock_text,
    date_of,
    day_of,
    is_weekday,
    named_dates,
)
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.notes import Note, note
from barb_notebook.runtime.arrays import by_blocks
from barb_notebook.wording import listed

_SHOWN = 5
_LEAP = 5
_SAMPLE = 20_000


def bar_text(bars: Bars, row: int) -> str:
    date = date_of(bars.local[row] // MINUTES_PER_DAY)
    return str(date) if bars.is_daily else f"{date} {clock_text(int(bars.clock[row]))}"


def bar_warnings(bars: Bars, instrument: Instrument, cause: str = "") -> Iterator[Note]:
    """`cause` is added to a warning that another calendar would explain."""
    if bars.one_value:  # a yield may be zero, and a survey comes once a month
        return
    yield from _calendar_warnings(bars, instrument, cause)
    yield from _price_warnings(bars, instrument)
    if not bars.is_daily:
        yield from _coarser_days(bars)
        yield from _bars_across_dates(bars, instrument)
    yield from _swapped_columns(bars)
    if not bars.is_daily:
        holes = holes_of(bars, instrument)
        if len(inside := holes[~holes.whole_date]):  # whole missing dates have a warning of their own
            yield note("holes.loaded", holes=str(inside))
    if instrument.kind != "stocks":
        yield from _lasting_leaps(bars, instrument)


def _calendar_warnings(bars: Bars, instrument: Instrument, cause: str) -> Iterator[Note]:
    calendar, dates = calendar_of(instrument), bars.days.dates
    due = calendar.due_days(bars.first_day, bars.last_day)
    if not np.array_equal(due, dates):
        if len(missing := due[~np.isin(due, dates)]):
            verb = "is" if len(missing) == 1 else "are"
            yield note("missing_days", count=len(missing), verb=verb, dates=named_dates(missing, _SHOWN))
        allowed = np.append(calendar.business_days(bars.first_day, bars.last_day), calendar.optional_days)
        closed = np.unique(dates[~np.isin(dates, allowed.astype(np.int64))])
        if bars.is_daily and len(closed):
            yield note("closed_days", count=len(closed), dates=named_dates(closed, _SHOWN), cause=cause)
        elif cause and len(days := closed[is_weekday(closed)]):  # weekends show in the clock's check
            yield note("closed_days.holidays", count=len(days), dates=named_dates(days, _SHOWN), cause=cause)
    if bars.last_day > day_of(datetime.date.today()) + 7:
        yield note("future_dates", last_day=date_of(bars.last_day))


def _price_warnings(bars: Bars, instrument: Instrument) -> Iterator[Note]:
    opens, highs, lows, closes = (bars.columns[name] for name in ("open", "high", "low", "close"))
    bad = bad_prices(bars, instrument)
    if len(rows := bad.inverted):
        yield note("high_below_low", count=len(rows), where=_bars(bars, rows))
    traded = (
        (opens,) if bars.is_daily and instrument.kind == "futures" else (opens, closes)
    )  # not settlements
    if len(rows := np.flatnonzero(by_blocks(_are_outside, highs, lows, *traded))):
        yield from _outside_range(bars, np.setdiff1d(rows, bad.inverted))
    if len(rows := bad.zero):
        yield note("zero_price", count=len(rows), where=_bars(bars, rows))
    if len(rows := bad.negative):
        yield note("negative_price", count=len(rows), where=_bars(bars, rows))
    if len(rows := bad.spikes):
        shown = [f"{bar_text(bars, row)} ({_spike_text(bars, row)})" for row in rows[:_SHOWN]]
        yield note("spikes", count=len(rows), where=listed(shown, _SHOWN, len(rows)))


def _are_outside(highs: np.ndarray, lows: np.ndarray, *prices: np.ndarray) -> np.ndarray:
    return reduce(np.logical_or, [(price > highs) | (price < lows) for price in prices])


def _outside_range(bars: Bars, rows: np.ndarray) -> Iterator[Note]:
    """Adjusted prices are rounded one by one, which can leave a close a hair outside its range."""
    opens, highs, lows, closes = (bars.columns[name][rows] for name in ("open", "high", "low", "close"))
    excess = np.maximum(np.maximum(opens, closes) - highs, lows - np.minimum(opens, closes))
    if len(rows := rows[excess > 1e-6 * np.abs(closes)]):
        yield note("outside_range", count=len(rows), where=_bars(bars, rows))


def _spike_text(bars: Bars, row: int) -> str:
    near = bars.columns["close"][row - 1] if row else bars.columns["open"][row]
    name = (
        "high" if bars.columns["high"][row] / near > near / max(bars.columns["low"][row], 1e-300) else "low"
    )
    return f"{name} {bars.columns[name][row]:,.8g} beside {near:,.8g}"


def _coarser_days(bars: Bars) -> Iterator[Note]:
    """Days whose bars all lie on a coarser grid, as where an old hourly export was joined to minutes."""
    counts = np.diff(bars.days.starts)
    lone_midnights = (counts == 1) & (bars.clock[bars.days.starts[:-1]] == 0) & (counts.max() >= 6)
    found = list(bars.days.dates[:-1][lone_midnights[:-1]])
    for run in np.flatnonzero((counts >= 6) & (2 * counts <= counts.max())):
        steps = np.diff(bars.utc[bars.days.starts[run] : bars.days.starts[run + 1]])
        if steps.min() >= 2 * bars.minutes and np.mean(steps == steps.min()) > 0.9:
            found.append(bars.days.dates[run])
    if found:
        days = np.unique(found)
        yield note(
            "mixed_timeframes", timeframe=bars.timeframe, count=len(days), dates=named_dates(days, _SHOWN)
        )


def rows_across_dates(bars: Bars, instrument: Instrument) -> np.ndarray:
    """Long bars on a grid of their own, such as four hours counted from midnight or on UTC's clock."""
    if bars.is_daily or bars.minutes == 1:
        return np.empty(0, np.int64)
    until_start = (instrument.day_start - bars.clock[:-1].astype(int)) % MINUTES_PER_DAY
    until_open = until_start + (instrument.whole_day.start - instrument.day_start) % MINUTES_PER_DAY
    # A day's last bar that was cut short is followed by the next one sooner, or after a pause.
    runs_on = np.diff(bars.local) == bars.minutes
    rows = np.flatnonzero((until_start > 0) & (until_open < bars.minutes) & runs_on)
    return rows if len(rows) > 2 else rows[:0]


def _bars_across_dates(bars: Bars, instrument: Instrument) -> Iterator[Note]:
    if len(rows := rows_across_dates(bars, instrument)):
        yield note(
            "across_dates", count=len(rows), time=clock_text(instrument.day_start), where=_bars(bars, rows)
        )


def _swapped_columns(bars: Bars) -> Iterator[Note]:
    opens, closes = bars.columns["open"][-_SAMPLE:], bars.columns["close"][-_SAMPLE:]
    if len(opens) > 50 and 3 * np.abs(closes[1:] - opens[:-1]).sum() < np.abs(opens[1:] - closes[:-1]).sum():
        yield note("swapped_columns")


def _lasting_leaps(bars: Bars, instrument: Instrument) -> Iterator[Note]:
    """Only a stock splits. Anything else that opens at a multiple of its last close has changed its unit."""
    firsts = bars.days.starts[1:-1]
    before, after = bars.columns["close"][firsts - 1], bars.columns["open"][firsts]
    leaps = (np.minimum(before, after) > 0) & (np.maximum(before, after) > _LEAP * np.minimum(before, after))
    spikes = bad_prices(bars, instrument).spikes
    leaps &= (np.diff(bars.days.dates) <= 7) & ~np.isin(firsts, spikes) & ~np.isin(firsts - 1, spikes)
    if len(rows := firsts[leaps]):
        yield note("price_leap", times=_LEAP, where=_bars(bars, rows))


def _bars(bars: Bars, rows: np.ndarray) -> str:
    return listed([bar_text(bars, row) for row in rows[:_SHOWN]], _SHOWN, len(rows))
