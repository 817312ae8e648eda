"""Turning `session`, `from` and `period` into the bars to read, and saying which were read."""

import datetime
from dataclasses import dataclass, replace

from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.markets.clock import date_of
from barb_notebook.script.frame import Frame, build_frame
from barb_notebook.script.literals import Variables
from barb_notebook.script.period import Period, parse_period
from barb_notebook.script.problems import Problems
from barb_notebook.script.setting import Setting, check_timeframe, checked_session, session_label
from barb_notebook.script.timeframe import parse_timeframe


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

    @property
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


def choose_bars(
    default: Setting,
    session: str | None,
    timeframe: str | None,
    period: str | None,
    variables: Variables,
    problems: Problems,
) -> tuple[Setting, Period]:
    """A field that is omitted or mistaken keeps its `default`, so that expressions can still be checked."""
    setting, dates = default, Period()
    if session is not None:
        with problems.within("session"):
            setting = replace(setting, session=checked_session(setting.dataset, variables.setting(session)))
    with problems.within("from"):
        if timeframe is not None:
            setting = replace(setting, timeframe=parse_timeframe(variables.setting(timeframe)))
        check_timeframe(setting)
    if not len(setting.stretches):
        problems.add(
            "session",
            f"{setting.instrument.symbol} has no bars in the hours {setting.hours.hours}. "
            "Choose another session, or load bars that cover this one.",
        )
        setting = replace(setting, session=default.session)
    if period is not None:
        with problems.within("period"):
            dates = checked_period(setting, variables.setting(period))
    return setting, dates


def checked_period(setting: Setting, text: str) -> Period:
    bars, dataset = setting.bars, setting.dataset
    period = parse_period(text, setting.stretches.dates)
    first, last = period.within(bars.first_day, bars.last_day)
    if first <= last:
        return period
    spans = [f"{b.timeframe} bars from {date_of(b.first_day)} to {date_of(b.last_day)}" for b in dataset.held]
    read = f" This query reads the {bars.timeframe} bars; naming a session reads the intraday ones."
    raise BarbError(
        f"There are no bars in '{text}'. {dataset.instrument.symbol} has {' and '.join(spans)}."
        f"{read if len(spans) > 1 else ''}"
    )


def reported_bars(frame: Frame, period: Period) -> slice:
    return frame.between(*period.within(frame.bars.first_day, frame.bars.last_day))


def without_history(setting: Setting, period: Period) -> Setting:
    """The setting with every bar outside the period removed, for this symbol and any other."""
    frame = build_frame(setting)
    days, others = frame.dates_of(reported_bars(frame, period)), setting.others
    if days is None:
        return setting

    def cut(dataset: Dataset) -> Dataset:
        return dataset.between(*days)

    return replace(setting, dataset=cut(setting.dataset), others=others and (lambda name: cut(others(name))))
