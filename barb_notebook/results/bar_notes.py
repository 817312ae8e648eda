"""What a reader should know about the bars that a query reports."""

from collections.abc import Iterator

import numpy as np

from barb_notebook.data.bad_prices import bad_prices
from barb_notebook.data.checks import bar_text
from barb_notebook.data.holes import Holes, holes_of
from barb_notebook.frames.coverage import choice_notes
from barb_notebook.frames.frame import Frame
from barb_notebook.frames.partial import ends_inside_a_bar, partial_ends
from barb_notebook.frames.period import Period
from barb_notebook.frames.stretches import crosses_day_start
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY, clock_text, date_of, named_dates
from barb_notebook.notes import Note, note
from barb_notebook.runtime.memo import kept_with
from barb_notebook.wording import listed


def bar_notes(frame: Frame, reported: slice, period: Period) -> tuple[Note, ...]:
    setting = frame.setting
    key = ("bar notes", *setting.choice, reported.start, reported.stop, period)
    return kept_with(setting.dataset, key, lambda: tuple(_bar_notes(frame, reported, period)))


def _bar_notes(frame: Frame, reported: slice, period: Period) -> Iterator[Note]:
    setting = frame.setting
    instrument, session = setting.instrument, setting.session
    if setting.dataset.simulated:
        yield (note("simulated", symbol=instrument.symbol))
    if setting.dataset.lender:
        yield note("borrowed_bars", symbol=instrument.symbol, lender=setting.dataset.lender)
    if frame.bars.is_daily and setting.dataset.intraday is not None:
        yield (note("settlement_bars"))
    yield from choice_notes(setting, period)
    if session and crosses_day_start(instrument, session):
        yield (note("split_session", time=clock_text(instrument.day_start), hours=session.hours))
    days = frame.dates_of(reported)
    asked = period.within(frame.bars.first_day, frame.bars.last_day)
    read = asked if days is None else (min(asked[0], days[0]), max(asked[1], days[1]))
    holes = holes_of(frame.bars, instrument).between(*read)
    if len(holes):
        yield from hole_notes(holes[holes.overlaps(session)])
    if days is None:
        yield (note("empty_period"))
        return
    yield from _coverage_notes(frame, period)
    yield from _unfinished_notes(frame, reported)
    yield from _price_notes(frame, reported, *days)


def hole_notes(holes: Holes) -> Iterator[Note]:
    if not len(holes):
        return
    if missing := holes.dates[holes.whole_date].tolist():
        yield note("missing_dates", count=len(missing), dates=named_dates(missing))
    if len(inside := holes[~holes.whole_date]):
        yield note("holes", holes=str(inside))


def _price_notes(frame: Frame, reported: slice, first_day: int, last_day: int) -> Iterator[Note]:
    """A load warns of these once, and a store's bars are questioned long after."""
    bars, instrument = frame.bars, frame.setting.instrument
    if len(rows := bad_prices(bars, instrument).rows):
        read = frame.stretches_in(reported)
        rows = rows[np.searchsorted(read.starts, rows, "right") > np.searchsorted(read.stops, rows, "right")]
    if len(rows):
        named = listed([bar_text(bars, row) for row in rows[:3]], total=len(rows))
        yield note("bad_prices", where=named)
    if doubts := [one for one in frame.setting.dataset.doubts if first_day <= one.day <= last_day]:
        (kind, day, size), dates = doubts[-1], named_dates([one.day for one in doubts])
        yield note(
            "doubtful_jump",
            dates=dates,
            kind=kind[:-1],
            date=date_of(day),
            size=size,
            section=kind,
            symbol=instrument.symbol,
        )


def _coverage_notes(frame: Frame, period: Period) -> list[Note]:
    bars, calendar = frame.bars, calendar_of(frame.setting.instrument)
    first_day, last_day = date_of(bars.first_day), date_of(bars.last_day)
    runs_past = period.last is not None and len(calendar.business_days(bars.last_day + 1, period.last))
    if period.first is None or not len(calendar.business_days(period.first, bars.first_day - 1)):
        return [note("period_past_data", last_day=last_day)] if runs_past else []
    if runs_past:
        return [note("period_before_data.both", first_day=first_day, last_day=last_day)]
    return [note("period_before_data", first_day=first_day)]


def _unfinished_notes(frame: Frame, reported: slice) -> Iterator[Note]:
    bars, setting, is_intraday = frame.bars, frame.setting, frame.setting.timeframe.is_intraday
    starts_late, ends_early = partial_ends(setting)
    begins, ends = str(date_of(bars.first_day)), str(date_of(bars.last_day))
    if not bars.is_daily:
        begins, ends = _moment(bars.local[0]), _moment(bars.local[-1] + bars.minutes)
    if starts_late and reported.start == 0:
        yield note("first_partial", whole="trading date" if is_intraday else "bar", begins=begins)
    if reported.stop == len(frame) and (ends_inside_a_bar(setting) if is_intraday else ends_early):
        yield note("last_bar_unfinished", ends=ends)
    elif reported.stop == len(frame) and ends_early:
        yield note("last_date_unfinished", ends=ends)


def _moment(local: int) -> str:
    return f"{date_of(local // MINUTES_PER_DAY)} at {clock_text(int(local))}"
