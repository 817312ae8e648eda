"""The bars that had closed by a moment, and where the last of them leaves the trading day."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.frames.alignment import session_closes
from barb_notebook.frames.setting import Setting, checked_session
from barb_notebook.frames.timeframe import DAILY
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import ISO_DATE, MINUTES_PER_DAY, day_of, read_moment
from barb_notebook.instruments.hours import session_times
from barb_notebook.instruments.instrument import Instrument, Session
from barb_notebook.wording import shortened

Phase = Literal["closed", "before the open", "in the session"]

_LONGEST_CLOSURE = 31


@dataclass(frozen=True, eq=False)
class Moment:
    """It follows from the bars alone, so asking as of a time is the same as having no later bars.

    Times of day are minutes since the trading date began.
    """

    dataset: Dataset  # one timeframe
    session: Session

    @property
    def instrument(self) -> Instrument:
        return self.dataset.instrument

    @property
    def bars(self) -> Bars:
        """In today's contract or shares."""
        return self.dataset.continuous.finest

    @property
    def price(self) -> float:
        return float(self.bars.columns["close"][-1])

    @cached_property
    def local(self) -> int:
        """When the last bar closed, in minutes since 1970 on the instrument's clock."""
        if self.bars.is_daily:
            return int(_daily_closes(self.dataset, self.bars)[-1])
        return int(self.bars.local[-1]) + self.bars.minutes

    @cached_property
    def opens(self) -> int:
        day = self.bars.last_day
        return int(session_times(self.instrument, self.session, np.array([day]))[0][0]) - self.start_of(day)

    @cached_property
    def closes(self) -> int:
        """On the date in hand, which may close early."""
        return self.close_on(self.day) - self.start_of(self.day)

    @property
    def closes_early(self) -> bool:
        return (
            self.close_on(self.day) < session_times(self.instrument, self.session, np.array([self.day]))[1][0]
        )

    @property
    def now(self) -> int:
        return self.local - self.start_of(self.bars.last_day)

    @property
    def is_holiday(self) -> bool:
        """The last bar is one of a holiday's, which count in the next trading date."""
        return bool(self.bars.days.opened[-1] != self.bars.last_day)

    @cached_property
    def phase(self) -> Phase:
        if self.bars.is_daily or self.is_holiday or self.local >= self.close_on(self.bars.last_day):
            return "closed"
        return "in the session" if self.now > self.opens else "before the open"

    @cached_property
    def day(self) -> int:
        """The trading date in hand: once a session has closed, the next."""
        last = self.bars.last_day
        if self.phase != "closed" or self.is_holiday:
            return last
        return int(calendar_of(self.instrument).business_days(last + 1, last + _LONGEST_CLOSURE)[0])

    def start_of(self, days: Any) -> Any:
        return days * MINUTES_PER_DAY - self.instrument.evening_minutes

    def close_on(self, day: int) -> int:
        return int(self.closes_on(np.array([day]))[0])

    def closes_on(self, days: np.ndarray) -> np.ndarray:
        return session_closes(Setting(self.dataset, self.session, DAILY), days)

    def clock(self, minute: int) -> int:
        return (minute + self.instrument.day_start) % MINUTES_PER_DAY


def moment_of(dataset: Dataset, until: int | None, session: str | None) -> Moment:
    """`until` is in minutes since 1970 on the instrument's clock. It reads the finest of the latest bars."""
    held = [(bars, closed) for bars in dataset.timeframes if (closed := _closed_by(dataset, bars, until))]
    if not held:
        raise BarbError(
            f"{dataset.instrument.symbol} has no bar that had closed by then. Choose a later as_of."
        )
    whole, bars = max(held, key=lambda pair: (pair[1].last_day, -pair[1].minutes))
    own = dataset.reading(whole, with_daily=False)
    cut = replace(
        own, intraday=None if bars.is_daily else bars, daily=bars if bars.is_daily else None, passed_over=()
    )
    hours = _session(cut, session)
    # A roll or a split is known on its day, even before that day's first bar.
    day, last = Moment(cut, hours).day, bars.last_day
    rolls = (
        r for r in own.rolls if r.day <= day and (bars.is_daily or r.day != last or r.utc <= bars.utc[-1])
    )
    return Moment(
        replace(cut, rolls=tuple(rolls), splits=tuple(s for s in own.splits if s.day <= day)), hours
    )


def read_as_of(as_of: Any, instrument: Instrument) -> int:
    """In minutes since 1970 on the instrument's clock. A date with no time means the end of that date."""
    if (stamp := read_moment(as_of)) is None:
        raise BarbError(
            f"as_of is a date or a time, such as '2024-03-15 09:45', not '{shortened(str(as_of))}'."
        )
    is_midnight = stamp.tz is None and stamp == stamp.normalize()
    if ISO_DATE.fullmatch(as_of.strip()) if isinstance(as_of, str) else is_midnight:
        return (day_of(stamp) + 1) * MINUTES_PER_DAY - instrument.evening_minutes
    local = stamp if stamp.tz is None else stamp.tz_convert(instrument.zone)
    return day_of(local) * MINUTES_PER_DAY + local.hour * 60 + local.minute


def _closed_by(dataset: Dataset, bars: Bars, until: int | None) -> Bars | None:
    if until is None:
        return bars
    is_open = _daily_closes(dataset, bars) > until if bars.is_daily else bars.local > until - bars.minutes
    rows = int(np.argmax(is_open)) if is_open.any() else len(bars)
    return bars.head(rows) if rows else None


def _daily_closes(dataset: Dataset, bars: Bars) -> np.ndarray:
    instrument = dataset.instrument
    hours = instrument.session(instrument.default_session) if instrument.kind == "stocks" else None
    return session_closes(Setting(dataset, hours, DAILY), bars.days.dates)


def _session(dataset: Dataset, name: str | None) -> Session:
    instrument = dataset.instrument
    if name is not None:
        session = checked_session(dataset, str(name))
        if (session.start - instrument.day_start) % MINUTES_PER_DAY + session.minutes > MINUTES_PER_DAY:
            raise BarbError(f"The hours {session.hours} span two trading dates. Choose a session within one.")
        return session
    if dataset.intraday is None:
        return instrument.session(instrument.default_session)
    try:
        return checked_session(dataset, instrument.default_session)
    except BarbError:
        return instrument.whole_day  # the only hours that coarse bars are sure to fit
