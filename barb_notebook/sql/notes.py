"""What a reader should know about a query's rows, judged from the tables and functions that it names."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from barb_notebook.data.bars import OHLCV
from barb_notebook.data.dataset import Dataset
from barb_notebook.data.holes import holes_of
from barb_notebook.data.jumps import dates_of
from barb_notebook.frames.coverage import choice_notes
from barb_notebook.frames.setting import Setting, finest_timeframe
from barb_notebook.frames.timeframe import DAILY
from barb_notebook.instruments.clock import clock_text, date_of, named_dates
from barb_notebook.instruments.events import events_of
from barb_notebook.notes import Note, note
from barb_notebook.results.bar_notes import hole_notes
from barb_notebook.sql.macros import events_used
from barb_notebook.sql.reach import days_read, price_reach
from barb_notebook.sql.statement import (
    Node,
    Statement,
    arguments,
    column_name,
    function_name,
    nodes_under,
    text_of,
)
from barb_notebook.sql.tables import ADJUSTED, DAYS, EVENTS, MINUTES, ROLLS
from barb_notebook.wording import counted

# A day or longer, as a function, a date part or an interval names it: dayname, 'dow', to_weeks, '1 month'.
_CALENDAR_UNIT = re.compile(r"day|week|month|quarter|year|^date$|^(iso)?dow$|^doy$", re.IGNORECASE)
_TAKE_A_UNIT = ("date_trunc", "datetrunc", "date_part", "datepart", "time_bucket")
_DATE_DIRECTIVE, _CLOCK_DIRECTIVE = re.compile("%-?[aAbBdjmuUVwWxyY]"), re.compile("%-?[HIcX]")


def notes_on(statement: Statement, params: dict[str, Any], dataset: Dataset) -> list[Note]:
    days = days_read(statement, params)
    return [
        *_about_bars(statement, dataset),
        *_about_traps(statement, params, dataset),
        *_about_events(statement, params, dataset),
        *_about_holes(statement, dataset, days),
        *_about_jumps(statement, dataset, days),
    ]


def _about_bars(statement: Statement, dataset: Dataset) -> Iterator[Note]:
    bars = dataset.intraday
    if dataset.simulated:
        yield note("simulated", symbol=dataset.instrument.symbol)
    if bars and bars.minutes > 1 and MINUTES in statement.tables:
        yield note("coarse_bars", table=MINUTES, timeframe=bars.timeframe)
    if bars and dataset.daily and DAYS in statement.tables:
        yield note("settlement_bars.sql", table=DAYS)
    read = [{MINUTES: finest_timeframe(dataset), DAYS: DAILY}.get(name) for name in sorted(statement.tables)]
    settings = [Setting(dataset, None, timeframe) for timeframe in read if timeframe]
    yield from dict.fromkeys(one for setting in settings for one in choice_notes(setting, None))


def _about_traps(statement: Statement, params: dict[str, Any], dataset: Dataset) -> Iterator[Note]:
    day_start = dataset.instrument.day_start
    if day_start and any(_takes_calendar_date(node, params) for node in statement.nodes):
        yield note("calendar_date", time=clock_text(day_start))
    if any("orders" not in call["order_bys"] for call in statement.calls("first", "last")):
        yield note("unordered_pick")


def _takes_calendar_date(node: Node, params: dict[str, Any]) -> bool:
    if node.get("class") == "CAST":
        target = node.get("type_expr", {}).get("type_name", "")
        return column_name(node["child"]) == "timestamp" and target.lower() == "date"
    given = arguments(node) if node.get("class") == "FUNCTION" else []
    if "timestamp" not in map(column_name, given):
        return False
    name = function_name(node)
    texts = [text_of(part, params) or function_name(part) for part in nodes_under(given)]
    if name == "strftime":
        return any(_DATE_DIRECTIVE.search(text) and not _CLOCK_DIRECTIVE.search(text) for text in texts)
    return any(map(_CALENDAR_UNIT.search, texts if name in _TAKE_A_UNIT else [name]))


def _about_events(statement: Statement, params: dict[str, Any], dataset: Dataset) -> Iterator[Note]:
    events = list(events_used(statement, params, dataset).values())
    if EVENTS in statement.tables - statement.own_tables:
        listed, texts = events_of(dataset.instrument), statement.texts(params)
        events += [event for event in listed if event.name in texts] or listed
    for event in dict.fromkeys(events):
        if event.span and event.is_expected(dataset.last_day):
            yield note("event_expected", event=event.name, last=date_of(event.span[1]))
        if event.span and not event.covers(dataset.first_day, dataset.last_day):
            yield note(
                "event_span.sql", event=event.name, first=date_of(event.span[0]), last=date_of(event.span[1])
            )


def _about_jumps(statement: Statement, dataset: Dataset, days: tuple[int, int]) -> Iterator[Note]:
    """SQL runs as it is written, so a query that compares traded prices across a jump can only be told so."""
    reads_prices = statement.tables & {MINUTES, DAYS} and statement.columns & set(OHLCV[:4])
    if (
        not (reads_prices and dataset.has_jumps)
        or ROLLS in statement.tables
        or statement.columns & ADJUSTED.keys()
    ):
        return
    bars, reach = dataset.finest, price_reach(statement)
    jumps = dataset.jumps_in(bars)
    dates = dates_of(jumps.moments)
    is_read = (days[0] <= dates) & (dates <= days[1]) & (np.diff(jumps.shifts + jumps.scales) != 0)
    if reach != "dates":  # only a roll in the middle of a trading date comes between two of its prices
        starts = bars.days.starts
        is_read &= (reach == "date") & (starts[starts.searchsorted(jumps.rows)] != jumps.rows)
    if is_read.any():
        kind = "contract roll" if dataset.rolls else "split"
        yield note("rolls.sql", jumps=counted(int(is_read.sum()), kind), dates=named_dates(dates[is_read]))


def _about_holes(statement: Statement, dataset: Dataset, days: tuple[int, int]) -> Iterator[Note]:
    read = {MINUTES: dataset.finest, DAYS: dataset.daily or dataset.finest}
    for bars in dict.fromkeys(bars for name, bars in read.items() if name in statement.tables):
        yield from hole_notes(holes_of(bars, dataset.instrument).between(*days))
