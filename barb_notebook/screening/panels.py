"""Choosing the symbols that can be laid end to end, and reading only what a query needs of them."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.data.dataset import Dataset
from barb_notebook.data.events import DIVIDEND
from barb_notebook.data.holes import holes_of
from barb_notebook.errors import BarbError
from barb_notebook.frames.partial import ends_among_dates
from barb_notebook.frames.period import Period
from barb_notebook.frames.setting import FindDataset
from barb_notebook.instruments.clock import MINUTES_PER_DAY, date_of
from barb_notebook.market import Market
from barb_notebook.notes import Note, Rank, note
from barb_notebook.results.context import Context
from barb_notebook.screening.combining import STAND_IN
from barb_notebook.screening.tasks import Part
from barb_notebook.script.for_graphs import Scope
from barb_notebook.script.for_screens import (
    Needs,
    Offers,
    Outcomes,
    Panel,
    Round,
    jumps_end_to_end,
)
from barb_notebook.storage.cache import Days, Source

_ROWS_IN_A_PANEL = 1_000_000
_MOST_ROWS_WAITING = 40_000_000  # in panels that wait for a comparison
_FAULTY_ASKED_ALONE = 12  # so that the card can quote their notes
OF_PARTIAL_ENDS = ("first_partial", "last_bar_unfinished")  # notes that are each symbol's own


class OutOfPeriod(BarbError):
    pass


class _Rows(NamedTuple):
    """Of one symbol's own bars: those that are read, and those that are reported."""

    first: int
    start: int
    stop: int
    end: int
    days_read: tuple[int, int]
    context: Context
    edges: range | np.ndarray  # where each bar that is read begins among its days, and then the end
    partial: tuple[bool, bool]  # whether the first, and the last, that is read is so
    notes: list[Note]

    @property
    def day_count(self) -> int:
        return int(self.edges[-1] - self.edges[0])


class Laid(NamedTuple):
    """One symbol in a panel."""

    source: Source
    days: Days
    rows: _Rows
    notes: list[Note]  # besides those that all share


@dataclass(frozen=True)
class Template:
    """A question as it was planned on some symbols' calendar. `answer` gives a part for each of them."""

    calendar: Scope
    period: Period
    needs: Needs
    answer: Callable[[Panel, list[Laid]], Generator[Offers, Outcomes, list[Part]]]


@runtime_checkable
class TakesPanels(Protocol):
    def template(self, calendar: Market) -> Template | None: ...


@dataclass(eq=False)
class Group:
    """Symbols whose questions are checked alike, and so have one plan."""

    template: Template
    members: dict[str, Laid] = field(default_factory=dict)
    length: int = 0  # in days

    def run(self) -> Generator[Offers, Outcomes, dict[str, Part]]:
        parts = yield from self.template.answer(self._panel(), list(self.members.values()))
        return dict(zip(self.members, parts, strict=True))

    def _panel(self) -> Panel:
        _, each, rows, _ = zip(*self.members.values(), strict=True)
        calendar, places = self.template.calendar, np.cumsum([0, *(one.day_count for one in rows)])
        days = self._days(each, rows, places)
        jumps = jumps_end_to_end([one.jumps for one in each], [one.edges[0] for one in rows], places)
        firsts, starts, stops, ends = np.array([one[:4] for one in rows]).T
        bounds = np.append(0, np.cumsum(ends - firsts))
        reported = starts + bounds[:-1] - firsts, stops + bounds[:-1] - firsts
        panel = Panel(list(self.members), days, bounds, *reported, jumps, calendar)
        if not calendar.setting.timeframe.spans_dates:
            return panel
        edges = (one.edges[:-1] + (at - one.edges[0]) for one, at in zip(rows, places, strict=False))
        panel = panel.in_longer_bars(np.concatenate([*edges, places[-1:]]))
        if not self.template.needs.averages:
            return panel
        first_and_last = np.column_stack([bounds[:-1], bounds[1:] - 1])
        return replace(panel, partial=first_and_last[np.array([one.partial for one in rows])])

    def _days(self, each: Sequence[Days], rows: Sequence[_Rows], places: np.ndarray) -> dict[str, np.ndarray]:
        dates, needed = np.empty(self.length, np.int32), self.template.needs.columns
        read = {name: np.empty(self.length) for name in each[0].offsets if name in needed}
        for days, one, (start, stop) in zip(each, rows, pairwise(places.tolist()), strict=True):
            dates[start:stop] = days.dates[(first := int(one.edges[0])) : one.edges[-1]]
            if read and not days.read_into({name: out[start:stop] for name, out in read.items()}, first):
                raise BarbError("Its cached bars have changed.")
        return read | {"date": dates}


def in_panels(
    question: TakesPanels,
    daily: Mapping[str, tuple[Source, Days]],
    symbols: tuple[str, ...],
    others: FindDataset,
) -> tuple[list[Group], dict[str, BaseException]]:
    """The panels, and the symbols that have no bars in the period. The rest are to be asked alone."""
    alike: dict[tuple[object, ...], list[tuple[Source, Days]]] = {}
    for source, days in daily.values():
        alike.setdefault((days.layout, *days.offsets), []).append((source, days))
    groups: list[Group] = []
    failures: dict[str, BaseException] = {}
    for held in alike.values():
        try:
            with Round(STAND_IN, symbols).in_force():
                template = question.template(Market(_calendar(held), others))
        except BarbError:  # asking alone will say why, and of which symbols
            continue
        groups += _split(template, held, failures) if template else ()
    waiting = sum(group.length for group in groups if group.template.needs.compares)
    return groups if waiting <= _MOST_ROWS_WAITING else [], failures


def _calendar(held: Sequence[tuple[Source, Days]]) -> Dataset:
    """A made-up symbol that has every date. What the question notes of it holds for them all."""
    sample, distinct = held[0][0].dataset(), {id(days.dates): days.dates for _, days in held}.values()
    first, last = min(dates[0] for dates in distinct), max(dates[-1] for dates in distinct)
    is_held = np.zeros(last - first + 1, bool)
    for dates in distinct:
        is_held[dates - first] = True
    utc, bars = (np.flatnonzero(is_held).astype(np.int32) + first) * MINUTES_PER_DAY, sample.finest
    columns = {
        name: np.full(len(utc), np.nan if np.isnan(values).all() else 1.0)
        for name, values in bars.columns.items()
    }
    instrument = replace(sample.instrument, symbol=STAND_IN, name=STAND_IN)
    daily = Bars.from_arrays(utc, columns, instrument, bars.minutes, bars.extras)
    return Dataset(instrument, daily=daily, simulated=sample.simulated, adjustment="none")


def _split(
    template: Template, held: Sequence[tuple[Source, Days]], failures: dict[str, BaseException]
) -> Iterator[Group]:
    needs, calendar, period = template.needs, template.calendar, template.period
    context = Context.of(calendar.bars, calendar.period)
    shared_holes = set(holes_of(calendar.bars.bars, calendar.setting.instrument).dates.tolist())
    known: dict[int, _Rows | None] = {}
    group, faulty = Group(template), 0
    for source, days in held:
        symbol, dates = source.symbol, days.dates
        if id(dates) not in known:
            known[id(dates)] = _rows_of(dates, template, context)
        if (rows := known[id(dates)]) is None:
            if operator.gt(*period.within(int(dates[0]), int(dates[-1]))):
                span = f"1d bars from {date_of(dates[0])} to {date_of(dates[-1])}"
                failures[symbol] = OutOfPeriod(f"period: There are no bars in it. {symbol} has {span}.")
            continue
        if symbol in needs.others or days.is_unusual or (days.jumps and not needs.takes_jumps):
            continue
        if days.has_stated_dividends and DIVIDEND in needs.columns:  # its column is not the last word
            continue
        # Another symbol's last bar counts as finished for one whose own ends sooner.
        if needs.others and rows.partial[1] and dates[-1] < calendar.bars.bars.last_day:
            continue
        own = [*rows.notes, *(Note(text, code, Rank(rank)) for text, code, rank in days.warnings)]
        if days.holes or days.doubts:
            first, last = rows.days_read
            if needs.averages and any(first <= day <= last for day in days.holes):
                continue
            if any(first <= day <= last for day in (*set(days.holes) - shared_holes, *days.doubts)):
                if (faulty := faulty + 1) <= _FAULTY_ASKED_ALONE:
                    continue
                own.append(note("faults_too"))
        group.members[symbol] = Laid(source, days, rows, own)
        group.length += rows.day_count
        if group.length >= _ROWS_IN_A_PANEL:
            yield group
            group = Group(template)
    if group.members:
        yield group


def _rows_of(dates: np.ndarray, template: Template, context: Context) -> _Rows | None:
    needs, setting, (begins, ends) = template.needs, template.calendar.setting, dates[[0, -1]].tolist()
    first_day, last_day = template.period.within(begins, ends)
    start, stop = dates.searchsorted(np.array([first_day, last_day + 1], dates.dtype)).tolist()
    if start >= stop:
        return None
    edges: Any = (
        setting.timeframe.bounds_in(dates) if setting.timeframe.spans_dates else range(len(dates) + 1)
    )
    start, stop, count = bisect_right(edges, start) - 1, bisect_left(edges, stop), len(edges) - 1
    context = replace(
        context, first_date=date_of(dates[edges[start]]), last_date=date_of(dates[edges[stop] - 1])
    )
    starts_late, ends_early = ends_among_dates(setting, begins, ends)
    notes = [note("first_partial", whole="bar", begins=date_of(begins))] if starts_late and not start else []
    notes += [note("last_bar_unfinished", ends=date_of(ends))] if ends_early and stop == count else []
    start = max(start, stop - needs.last_rows) if needs.last_rows else start
    first, end = int(max(start - needs.back, 0)), int(min(stop + needs.ahead, count))
    days_read = min(first_day, int(dates[edges[first]])), max(last_day, int(dates[edges[end] - 1]))
    partial = starts_late and not first, ends_early and end == count
    return _Rows(first, start, stop, end, days_read, context, edges[first : end + 1], partial, notes)
