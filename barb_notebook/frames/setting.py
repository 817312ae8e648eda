"""Which bars a query reads: a dataset, a session and a timeframe."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.data.checks import rows_across_dates
from barb_notebook.data.dataset import Dataset
from barb_notebook.data.events import DIVIDEND
from barb_notebook.data.jumps import Jumps
from barb_notebook.errors import BarbError
from barb_notebook.frames.stretches import Stretches, stretches_of
from barb_notebook.frames.timeframe import DAILY, Timeframe
from barb_notebook.instruments.clock import MINUTES_PER_DAY, clock_text, weekday_of
from barb_notebook.instruments.instrument import Instrument, Session
from barb_notebook.runtime.memo import kept_with, once

FindDataset = Callable[[str], Dataset]


@dataclass(frozen=True)
class Setting:
    dataset: Dataset
    session: Session | None
    timeframe: Timeframe
    # Backtests turn this off, because nobody can trade at a settlement price.
    use_settlement: bool = True
    others: FindDataset | None = None
    round: Any = None  # this symbol's run of a question that is put to many
    recall: Any = field(default=None, compare=False)  # what the user's functions first gave for this question

    def __post_init__(self) -> None:
        object.__setattr__(self, "timeframe", self.timeframe.in_weeks_of(self.instrument))

    @property
    def instrument(self) -> Instrument:
        return self.dataset.instrument

    @property
    def hours(self) -> Session:
        return self.session or self.instrument.whole_day

    @property
    def choice(self) -> tuple[Session | None, Timeframe, bool]:
        """All that decides which of the dataset's bars are read."""
        return self.session, self.timeframe, self.use_settlement

    @property
    def bars(self) -> Bars:
        """The loaded bars that this setting's bars are built from."""
        wants_daily = self.use_settlement and self.session is None and not self.timeframe.is_intraday
        return self.dataset.daily if wants_daily and self.dataset.daily is not None else self.dataset.finest

    @property
    def jumps(self) -> Jumps:
        return self.dataset.jumps_in(self.bars)

    @property
    def extras(self) -> tuple[str, ...]:
        """The columns beside OHLCV. Any bars of a stock have its dividends, whichever brought them."""
        dataset, own = self.dataset, tuple(self.bars.extras)
        if DIVIDEND in own or dataset.instrument.kind != "stocks" or dataset.adjustment == "total":
            return own
        is_known = dataset.dividends or any(DIVIDEND in bars.extras for bars in dataset.timeframes)
        return (*own, DIVIDEND) if is_known else own

    @once
    def stretches(self) -> Stretches:
        bars, instrument, session = self.bars, self.instrument, self.session
        return kept_with(
            bars, ("stretches", instrument, session), lambda: stretches_of(bars, instrument, session)
        )


def whole_setting(hours: Session | Timeframe | None, setting: Setting) -> Setting:
    """A bar for each date's session, which None leaves as it is, or for each week or month of the bars."""
    if isinstance(hours, Timeframe):
        # Intraday rows never read settlement bars here, so a finished week is the one that they saw develop.
        return replace(setting, timeframe=hours, use_settlement=setting.bars.is_daily)
    return replace(setting, session=hours or setting.session, timeframe=DAILY, use_settlement=False)


def finest_timeframe(dataset: Dataset) -> Timeframe:
    return DAILY if dataset.finest.is_daily else Timeframe.of_minutes(dataset.finest.minutes)


def checked_session(dataset: Dataset, name: str) -> Session:
    """The session of that name, if the loaded bars are fine enough to cut it out."""
    session = dataset.instrument.session(name)
    bars = intraday_bars(dataset, f"The {session.name} session")
    if bars.minutes == 1:
        return session
    opens = bars.clock_times
    # Vendors cut the day's last bar short, so a bar that seems to run past the close does not.
    closes_the_day = session in dataset.instrument.sessions and is_within(opens, session).all()
    for edge in (session.start,) if closes_the_day else (session.start, session.end):
        into = (edge - opens) % MINUTES_PER_DAY
        # One opening time just before the edge is a short bar, if the next opens on the edge itself.
        if ((into > 0) & (into < bars.minutes)).sum() > (edge in opens):
            raise BarbError(
                f"The loaded {bars.timeframe} bars are too coarse for {session_label(session)}: "
                f"{clock_text(edge)} falls inside a bar. Load finer bars, or choose hours that they fit."
            )
    return session


def check_timeframe(setting: Setting) -> None:
    wanted = setting.timeframe
    if not wanted.is_intraday:
        # No bar runs through a weekend, so weeks are whole wherever the market has one.
        if setting.session is None and (wanted.name != "weekly" or not _rests_at_weekends(setting)):
            check_dates(setting.bars, setting.instrument, f"{wanted.name} bars")
        return
    bars = intraday_bars(setting.dataset, f"A {wanted.name} timeframe")
    if bars.minutes in (1, wanted.minutes):
        return
    if wanted.minutes % bars.minutes:
        raise BarbError(
            f"The loaded {bars.timeframe} bars are too coarse for {wanted.name} bars. "
            f"Use a multiple of {bars.timeframe}, or load finer bars."
        )
    opens = bars.clock_times[is_within(bars.clock_times, setting.hours)]
    into = (opens - setting.hours.start) % MINUTES_PER_DAY % wanted.minutes
    if (into + bars.minutes > wanted.minutes).any():
        raise BarbError(
            f"The loaded {bars.timeframe} bars are too coarse for {wanted.name} bars counted from "
            f"{clock_text(setting.hours.start)}. Name a session that starts on a bar, or load finer bars."
        )


def check_dates(bars: Bars, instrument: Instrument, wanted: str) -> None:
    """For what needs whole trading dates."""
    if kept_with(bars, ("across dates", instrument), lambda: len(rows_across_dates(bars, instrument))):
        raise BarbError(
            f"The loaded {bars.timeframe} bars run across {clock_text(instrument.day_start)}, when the "
            f"trading date of {instrument.symbol} changes, so {wanted} would mix two dates. Load finer or "
            "daily bars, or in barb.toml give the symbol an ETH session that starts on a bar."
        )


def _rests_at_weekends(setting: Setting) -> bool:
    return not np.bincount(weekday_of(setting.bars.days.dates), minlength=7).all()


def intraday_bars(dataset: Dataset, needed_by: str) -> Bars:
    if dataset.intraday is None:
        raise BarbError(
            f"{needed_by} needs intraday bars, and {dataset.instrument.symbol} has only daily bars, "
            "which are too coarse. Load minute bars, or leave it out."
        )
    return dataset.intraday


def session_label(session: Session) -> str:
    return session.name if session.name == session.hours else f"{session.name} {session.hours}"


def is_within(clock: np.ndarray, session: Session) -> np.ndarray:
    return (clock - session.start) % MINUTES_PER_DAY < session.minutes
