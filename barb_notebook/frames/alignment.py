"""Matching the bars of one frame with those of another, and when each bar closes."""

from functools import lru_cache

import numpy as np

from barb_notebook.frames.frame import Frame, IntradayFrame
from barb_notebook.frames.local_time import in_utc
from barb_notebook.frames.setting import Setting
from barb_notebook.frames.stretches import restarts_after_lunch
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.instruments.hours import lunch_times, session_times
from barb_notebook.instruments.instrument import Instrument, Session

_DAYS_A_TABLE = 2048


def matching_bars(frame: Frame, other: Frame) -> np.ndarray:
    """For each bar, the bar of `other` with the same stamp, or -1."""
    return positions_of(_stamps(frame), _stamps(other))


def positions_of(wanted: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    if not len(ascending):
        return np.full(len(wanted), -1)
    if len(wanted):
        start = int(ascending.searchsorted(wanted[0]))
        if np.array_equal(wanted, ascending[start : start + len(wanted)]):
            return np.arange(start, start + len(wanted))
    found = np.searchsorted(ascending, wanted).clip(max=len(ascending) - 1)
    return np.where(ascending[found] == wanted, found, -1)


def closing_times(frame: Frame) -> np.ndarray:
    """The UTC minute at which each bar was due to close, or its last trade if that came later.

    It comes from the schedule and not from where the data stops, so an unfinished bar is still open.
    """
    if not len(frame):
        return np.empty(0, np.int64)
    setting, bars = frame.setting, frame.bars
    if bars.is_daily:
        return daily_closes(setting.instrument, setting.hours, last_due_dates(frame))
    last_rows = frame.last_rows
    ahead = bars.local[last_rows] - bars.utc[last_rows]
    traded_until = bars.utc[last_rows].astype(np.int64) + bars.minutes
    if not isinstance(frame, IntradayFrame):
        return np.maximum(session_closes(setting, last_due_dates(frame)) - ahead, traded_until)
    stretches = frame.stretches
    session_end = (
        frame.per_bar(np.minimum(stretches.closes, session_closes(setting, stretches.dates))) - ahead
    )
    bar_end = frame.column("timestamp").astype(np.int64) + setting.timeframe.minutes
    if lunch := lunch_times(setting.instrument, stretches.dates):
        starts, ends = (frame.per_bar(edge) - ahead for edge in lunch)
        is_cut = restarts_after_lunch(setting.session, setting.timeframe.minutes)
        ends_at_lunch = (starts < ends) & (traded_until <= starts) & (is_cut | (bar_end <= ends))
        session_end = np.where(ends_at_lunch, np.minimum(starts, session_end), session_end)
    return np.where(traded_until <= session_end, np.minimum(bar_end, session_end), bar_end)


def daily_closes(instrument: Instrument, hours: Session, dates: np.ndarray) -> np.ndarray:
    """The UTC minute at which those hours are due to end on each of these ascending dates."""
    first, last = (int(day) // _DAYS_A_TABLE * _DAYS_A_TABLE for day in (dates[0], dates[-1]))
    return _closes_in_utc(instrument.unnamed, hours, first, last + _DAYS_A_TABLE)[dates - first]


def last_due_dates(frame: Frame) -> np.ndarray:
    """The trading date on which each daily or longer bar is due to end."""
    dates = frame.last_dates.astype(np.int64)
    if not frame.setting.timeframe.spans_dates:
        return dates
    _, last_days = frame.setting.timeframe.days_around(dates)
    business = calendar_of(frame.setting.instrument).business_days(int(dates[0]) - 366, int(last_days[-1]))
    return np.maximum(business[np.searchsorted(business, last_days, side="right") - 1], dates)


def session_closes(setting: Setting, dates: np.ndarray) -> np.ndarray:
    """The local minute at which the session is due to end on each trading date, early closes included."""
    return _closes(setting.instrument, setting.hours, dates)


@lru_cache(maxsize=64)
def _closes_in_utc(instrument: Instrument, hours: Session, first: int, stop: int) -> np.ndarray:
    """For every day of a span, because converting is slow and the symbols of a screen share their hours."""
    return in_utc(_closes(instrument, hours, np.arange(first, stop)), instrument.zone)


def _closes(instrument: Instrument, hours: Session, dates: np.ndarray) -> np.ndarray:
    day_ends = (dates + 1) * MINUTES_PER_DAY - instrument.evening_minutes
    closes = np.minimum(session_times(instrument, hours, dates)[1], day_ends)
    early = calendar_of(instrument).early_closes(int(dates[0]), int(dates[-1]))
    # Stocks trade on after an early close of their regular session.
    regular_end = instrument.session(instrument.default_session).end
    if not early or (instrument.kind == "stocks" and (hours.end or MINUTES_PER_DAY) > regular_end):
        return closes
    days = np.array(sorted(early))
    early_minutes = np.array([*(day * MINUTES_PER_DAY + early[day] for day in days), closes[-1]])
    return np.minimum(closes, early_minutes[positions_of(dates, days)])


def _stamps(frame: Frame) -> np.ndarray:
    timeframe = frame.setting.timeframe
    return (
        frame.column("timestamp") if timeframe.is_intraday else timeframe.days_around(frame.column("date"))[0]
    )
