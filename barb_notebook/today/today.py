"""The morning's brief."""

import datetime
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.frames.setting import session_label
from barb_notebook.instruments.clock import MINUTES_PER_DAY, date_of, named_dates
from barb_notebook.instruments.events import events_of
from barb_notebook.notes import Note, note
from barb_notebook.results import Format, Result, Sheet, Style, Unit, View, parts
from barb_notebook.results.charts import AMBER, Chart, Line
from barb_notebook.results.charts.paths import fan_chart
from barb_notebook.results.charts.rows import with_lines
from barb_notebook.results.context import Context
from barb_notebook.results.sheet import SideColumn
from barb_notebook.results.table import FrameTable
from barb_notebook.today.days import Days
from barb_notebook.today.levels import levels_of, pine_script
from barb_notebook.today.moment import moment_of, read_as_of
from barb_notebook.today.setups import setups_of
from barb_notebook.today.similar import similar_to_today
from barb_notebook.today.week import DAYS_AHEAD, todays_events, week_ahead
from barb_notebook.wording import counted

_STALE_MINUTES = 30


class Today(Result):
    """`date` is the trading date in hand, which is the next one once a session has closed.

    `as_of` is when the last bar that it reads closed, and `price` is that bar's close.
    Its `df` is the `levels`.
    """

    def __init__(self, dataset: Dataset, as_of: Any = None, session: str | None = None) -> None:
        instrument = dataset.instrument
        until = None if as_of is None else read_as_of(as_of, instrument)
        moment = moment_of(dataset, until, session)
        days, bars = Days(moment), moment.bars
        if len(days.dates) < 2:
            raise BarbError(
                f"{instrument.symbol} has no earlier day to go by. Load more bars, or choose a later as_of."
            )
        self.date: datetime.date = date_of(moment.day)
        self.phase, self.price, self.atr = moment.phase, moment.price, float(days.atr[-1])
        self.as_of = pd.Timestamp(moment.local, unit="m").tz_localize(instrument.zone, True, "shift_forward")
        hours = "daily bars as loaded" if bars.is_daily else session_label(moment.session)
        first, last = date_of(bars.first_day), date_of(bars.days.opened[-1])
        context = Context(
            instrument.symbol, hours, None, first, last, dataset.simulated, instrument.tick_size
        )
        self._format = Format.fitting([self.price], Unit.PRICE, instrument.tick_size)
        self._sessions = len(ranges := days.recent_ranges)
        self.usual_range = float(ranges.mean()) if len(ranges) else np.nan
        self.levels, self.events = levels_of(days), todays_events(moment)
        self.week, self._usual_move = week_ahead(days)
        self.in_play = setups_of(days, self._format)
        self.similar, self.fan, self.path = similar_to_today(days)
        super().__init__(FrameTable(self.levels), "rows", context, _notes(days, until))

    @property
    def pine(self) -> str:
        """The levels as an indicator for TradingView."""
        title = f"{self.context.symbol} levels for {self.date}" + " (simulated)" * self.context.simulated
        return pine_script(title, self.levels, self._format.decimals)

    @property
    def setups(self) -> pd.DataFrame:
        """`share` is from 0 to 1, of `days` earlier days. `in_play` has each one's interval and report."""
        rows = [(setup.name, setup.outcome, setup.share, setup.days) for setup in self.in_play]
        return pd.DataFrame(rows, columns=["name", "outcome", "share", "days"])

    @property
    def age(self) -> pd.Timedelta:
        """From the last bar's close until now."""
        return pd.Timestamp.now("UTC") - self.as_of

    @property
    def headline(self) -> str:
        state = "before its trading starts" if self.phase == "closed" else self.phase
        return f"{self.date:%A %Y-%m-%d}, {state}"

    @property
    def freshness(self) -> str:
        minutes = max(int(self.age / pd.Timedelta(minutes=1)), 0)
        units = ((MINUTES_PER_DAY, "day"), (60, "hour"))
        size, unit = next((pair for pair in units if minutes >= 2 * pair[0]), (1, "minute"))
        return f"The last bar closed at {self.as_of:%Y-%m-%d %H:%M %Z}, {counted(minutes // size, unit)} ago."

    @property
    def outlook(self) -> str:
        """Where the similar days ended, beside all days."""
        chosen, usual = self.fan.chosen, self.fan.usual
        if not chosen.count:
            return "There are too few earlier days to find similar ones."
        until = (
            f"In {self.fan.steps[-1]} days from the last close"
            if self.phase == "closed"
            else "From here to the close"
        )
        ends = (f"{band.lower[-1]:+.2f}% and {band.upper[-1]:+.2f}%" for band in (chosen, usual))
        return (
            f"{until}, half of the {counted(chosen.count, 'most similar day')} ended between {next(ends)}, "
            f"and half of all {usual.count:,} between {next(ends)}. So few days cannot show a direction."
        )

    @property
    def sheet(self) -> Sheet:
        levels = self.levels.rename(columns={"name": "level", "distance": "from the price"})
        units = {"price": Unit.PRICE, "from the price": Unit.POINTS}
        return Sheet.of(
            levels.round(self._format.decimals), units, self.context.tick_size, ["from the price"], "level"
        )

    def _describe(self) -> Iterable[parts.Part]:
        usual = f"mean high to low of {counted(self._sessions, 'session')}"
        yield parts.Heading(self.headline, self.context)
        yield parts.Figures(
            [
                parts.Figure("Price", self._format(self.price), [self.freshness]),
                parts.Figure(
                    "Usual range", self._format(self.usual_range), [usual, f"ATR {self._format(self.atr)}"]
                ),
                parts.Figure("Events", str(len(self.events) or "none"), self.events),
            ]
        )
        yield parts.Notes(self.notes)
        pine = parts.Section(
            "As a Pine script, for TradingView", [parts.Code(self.pine)], "folded", to=parts.CARD
        )
        levels = parts.Section("Levels", [parts.Table(self.sheet, "whole"), pine])
        yield parts.Section("", [levels, parts.Section("In play", self._setups())], "columns")
        yield parts.Section("The week ahead", self._week())
        yield parts.Section(
            "Similar days", [parts.Finding([self.outlook], "caption"), parts.Chart(self._fan_chart)]
        )
        if names := self.fan.single_names:
            dates = parts.Finding([", ".join(names)], "caption")
            yield parts.Section("The similar days, nearest first", [dates], "folded")

    def _view(self, style: Style) -> View:
        return View("Levels", self.sheet)

    def _week(self) -> list[parts.Part]:
        if self.week.empty:
            return [parts.Finding(["No event is scheduled."], "caption")]
        rows = self.week.assign(date=self.week["date"].dt.strftime("%a %Y-%m-%d"))
        rows = rows.rename(columns={"time": "New York", "move": "typical move", "move_pct": "percent"})
        units = {"typical move": Unit.POINTS, "percent": Unit.PERCENT, "days": Unit.COUNT}
        rounded = rows.round({"typical move": self._format.decimals, "percent": 2})
        basis = (
            "The median move from close to close, up or down, on the event's earlier days, at today's price."
        )
        if not np.isnan(self._usual_move):
            basis += f" On all days it is {self._usual_move:.2f}%."
        sheet = Sheet.of(rounded, units, self.context.tick_size, noun="event")
        return [parts.Table(replace(sheet, said_once=["date"]), "whole"), parts.Finding([basis], "caption")]

    def _setups(self) -> list[parts.Part]:
        if not self.in_play:
            return [parts.Finding(["Nothing is in play that enough earlier days have shared."], "caption")]
        rows = self.setups.rename(columns={"name": "position", "outcome": "what followed"})
        ends = tuple(np.array([(setup.low, setup.high) for setup in self.in_play]).T)
        sheet = Sheet.of(rows, {"share": Unit.SHARE, "days": Unit.COUNT}, noun="setup")
        interval = SideColumn("95% interval", ends, Format(Unit.SHARE, 1), "share")
        reports = ", ".join(dict.fromkeys(setup.report for setup in self.in_play))
        basis = (
            "Earlier days in the same position at the same time of day. A high share is no edge in itself, "
            f"since a near level is usually reached by chance. For more, see the reports {reports}."
        )
        return [
            parts.Table(replace(sheet, side_columns=[interval], said_once=["position"]), "whole"),
            parts.Finding([basis], "caption"),
        ]

    def _fan_chart(self, style: Style) -> Chart | None:
        if not self.fan.chosen.count:
            return None
        return with_lines(fan_chart(self.fan, "similar days", "all days"), Line("now", self.path, AMBER))


def _notes(days: Days, until: int | None) -> list[Note]:
    moment, notes = days.moment, []
    symbol, day = moment.instrument.symbol, moment.day
    if moment.dataset.simulated:
        notes.append(note("simulated.today", symbol=symbol))
    opens = moment.start_of(day) + moment.opens
    due = moment.close_on(day) if moment.bars.is_daily else max(moment.local, opens) + moment.bars.minutes
    if until is not None and until > due + _STALE_MINUTES:
        notes.append(note("as_of_past_data.today"))
    if np.isnan(days.prior.close[-1]):
        notes.append(note("missing_day", date=date_of(days.dates[-2])))
    if days.holes[-2:].any():
        notes.append(note("holes.today", dates=named_dates(days.dates[-2:][days.holes[-2:]])))
    if ended := [e.name for e in events_of(moment.instrument) if not e.covers(day, day + DAYS_AHEAD - 1)]:
        notes.append(note("event_span.today", events=", ".join(ended)))
    return notes
