"""What a result is about."""

import datetime
from dataclasses import dataclass

from barb_notebook.frames.frame import Frame
from barb_notebook.frames.setting import session_label
from barb_notebook.instruments.clock import date_of
from barb_notebook.runtime.memo import once


@dataclass(frozen=True)
class Context:
    """What a result is about. Every card and summary starts with it."""

    symbol: str
    session: str | None = None
    timeframe: str | None = None
    first_date: datetime.date | None = None
    last_date: datetime.date | None = None
    simulated: bool = False
    tick_size: float | None = None

    @classmethod
    def of(cls, frame: Frame, reported: slice) -> "Context":
        setting, session = frame.setting, frame.setting.session
        unnamed = "daily bars as loaded" if frame.bars.is_daily else "whole day"
        hours = unnamed if session is None else session_label(session)
        first, last = map(date_of, days) if (days := frame.dates_of(reported)) else (None, None)
        instrument, simulated = setting.instrument, setting.dataset.simulated
        return cls(
            instrument.symbol, hours, setting.timeframe.name, first, last, simulated, instrument.tick_size
        )

    @once
    def period(self) -> str | None:
        if self.first_date is None:
            return None
        return (
            str(self.first_date)
            if self.first_date == self.last_date
            else f"{self.first_date} to {self.last_date}"
        )

    def __str__(self) -> str:
        symbol = f"{self.symbol} (simulated)" if self.simulated else self.symbol
        return ", ".join(filter(None, (symbol, self.session, self.timeframe, self.period)))
