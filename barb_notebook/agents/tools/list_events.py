"""The calendar: events, holidays and early closes, past or coming."""

from datetime import date, timedelta

from barb_notebook.agents.markets import Markets
from barb_notebook.agents.prompts import as_data
from barb_notebook.agents.tool import ToolOutput
from barb_notebook.errors import BarbError
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import clock_text, date_of, day_of
from barb_notebook.instruments.events import events_of, find_event
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.wording import shortened

_YEARS = range(1970, 2100)
_MOST_LISTED = 60


def list_events(
    markets: Markets, *, symbol: str | None = None, start: str = "", end: str = "", event: str = ""
) -> ToolOutput:
    instrument = markets.named(symbol).instrument
    since = _date(start or markets.today_in(instrument.zone))
    until = _date(end or since + timedelta(366 if event else 31))
    return ToolOutput("\n".join(_calendar(instrument, since, until, event)))


def _calendar(instrument: Instrument, start: date, end: date, only: str) -> list[str]:
    if end < start:
        raise BarbError(f"end is before start, which is {start}.")
    first, last = day_of(start), day_of(end)
    events = [find_event(only, instrument)] if only else events_of(instrument)
    found = [
        (
            day,
            f"{event.time or '':5} {event.name}: {event.title}, {event.impact} impact"
            + ", expected but not yet announced" * event.is_expected(day)
            + ", unscheduled" * (day in event.unscheduled),
        )
        for event in events
        for day in map(int, event.days[(first <= event.days) & (event.days <= last)])
    ]
    if not only:
        calendar = calendar_of(instrument)
        found += [(day, f"Holiday: {name}") for day, name in calendar.holidays(first, last).items()]
        found += [
            (day, f"Early close at {clock_text(minute)} {instrument.zone}")
            for day, minute in calendar.early_closes(first, last).items()
        ]
    lines = [f"{len(found)} on the calendar from {start} to {end}. Releases are in New York time."]
    lines += [as_data(f"{date_of(day):%a %Y-%m-%d} {text}") for day, text in sorted(found)[:_MOST_LISTED]]
    if len(found) > _MOST_LISTED:
        lines.append(f"Only the first {_MOST_LISTED} are listed. Give a later start for the others.")
    lines += [
        as_data(
            f"{event.name}'s dates are known only from {date_of(event.span[0])} to {date_of(event.span[1])}."
        )
        for event in events
        if event.span and not event.covers(first, last)
    ]
    return lines


def _date(given: object) -> date:
    try:
        if (day := date.fromisoformat(str(given))).year in _YEARS:
            return day
    except ValueError:
        pass
    raise BarbError(
        f"'{shortened(str(given))}' is no date from {_YEARS[0]} to {_YEARS[-1]}. Write it as 2025-03-17."
    )
