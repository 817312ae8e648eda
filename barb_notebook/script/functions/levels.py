"""A session's prices, or a week's or month's, as they stood at each bar's close."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from barb_notebook.data.bars import OHLCV
from barb_notebook.engine.blocks.columns import in_blocks
from barb_notebook.engine.blocks.ranges import first_at_least, repeated
from barb_notebook.engine.blocks.selection import values_at
from barb_notebook.engine.blocks.streams import POSITION, State, Streamed, computed, settings, stream_of
from barb_notebook.engine.kinds import pick
from barb_notebook.errors import BarbError
from barb_notebook.frames.alignment import positions_of
from barb_notebook.frames.breaks import into_day
from barb_notebook.frames.due_bars import Matches, earlier_bars
from barb_notebook.frames.frame import Frame, IntradayFrame, RowFrame, build_frame
from barb_notebook.frames.setting import Setting, checked_session, whole_setting
from barb_notebook.frames.timeframe import SPANS, Timeframe
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.instruments.instrument import Session
from barb_notebook.results.units import Unit
from barb_notebook.runtime.compiled import block_kernel
from barb_notebook.script.checking.calls import Caller
from barb_notebook.script.functions.context import note_matches
from barb_notebook.script.functions.time import by_date
from barb_notebook.script.node_base import Known
from barb_notebook.script.parameters import Numbers, Offset, quoted
from barb_notebook.script.registry import declare
from barb_notebook.script.scope import Scope
from barb_notebook.script.traits import Reach

_OPEN, _HIGH, _LOW, _CLOSE, _VOLUME = range(len(OHLCV))
_INSTEAD = {span.name: f"'{word}'" for word, span in SPANS.items()} | dict.fromkeys(
    ("day", "daily"), "a session, such as 'RTH' or 'ETH',"
)


def _read_hours(name: str, setting: Setting) -> Session | Timeframe:
    word = name.strip().lower()
    is_session = any(session.name.lower() == word for session in setting.instrument.sessions)
    if word in SPANS and not is_session:
        return SPANS[word]
    if word in _INSTEAD and not is_session:
        raise BarbError(f"Write {_INSTEAD[word]} here, not '{word}'.")
    return checked_session(setting.dataset, name)


Hours = Annotated[Session | Timeframe, quoted("a session in quotes, such as 'RTH', or 'week'", _read_hours)]


def settle_when_known(caller: Caller, arguments: dict[str, Any]) -> None:
    """A week or month that is finished, like an earlier date's session, is known before the bar opens."""
    hours, setting, is_open = arguments["session"], caller.setting, caller.function.name == "open_of"
    known, minute = Known.CLOSE, 0
    if setting.timeframe.minutes <= (hours.minutes if isinstance(hours, Timeframe) else MINUTES_PER_DAY):
        if arguments["days_back"]:
            known = Known.BEFORE
        elif isinstance(hours, Timeframe):
            known = Known.OPEN if is_open else Known.CLOSE
        elif (settled := into_day(setting, hours.start) + hours.minutes * (not is_open)) > into_day(
            setting, setting.hours.start
        ):
            known, minute = Known.CLOCK, settled
        else:
            known = Known.OPEN if is_open else Known.BEFORE
    arguments["known"] = known, minute


def _choose_bars(caller: Caller, arguments: dict[str, Any]) -> None:
    """A week or month is made of the query's own bars, which may be daily ones."""
    settle_when_known(caller, arguments)
    if isinstance(arguments["session"], Timeframe):
        caller.function = replace(caller.function, reads_minutes=False)


def _dates_back(options: Mapping[str, Any]) -> int:
    hours, back = options["session"], options["days_back"]
    return (
        back if isinstance(hours, Session) else (back + 1) * (hours.minutes // MINUTES_PER_DAY * 5 // 7) - 1
    )


level = declare(
    "Levels",
    reads_minutes=True,
    unit=Unit.PRICE,
    reach=Reach(dates_back=_dates_back),
    prepare=_choose_bars,
)


@level(example="open_of('week')")
@in_blocks
def open_of(session: Hours, days_back: Offset = 0, *, frame: Frame, scope: Scope) -> Numbers:
    """The session's open that trading date, null until it starts; or its open days_back dates earlier."""
    return _level("open", session, days_back, frame, scope)


@level(example="high_of('week', 1)")
@in_blocks
def high_of(session: Hours, days_back: Offset = 0, *, frame: Frame, scope: Scope) -> Numbers:
    """The session's high so far at this bar's close; or its final high days_back trading dates earlier.
    Like the other four, it also takes 'week', 'month', 'quarter' or 'year', and then counts back in those."""
    return _level("high", session, days_back, frame, scope)


@level
@in_blocks
def low_of(session: Hours, days_back: Offset = 0, *, frame: Frame, scope: Scope) -> Numbers:
    """The session's low so far at this bar's close; or its final low days_back trading dates earlier."""
    return _level("low", session, days_back, frame, scope)


@level
@in_blocks
def close_of(session: Hours, days_back: Offset = 0, *, frame: Frame, scope: Scope) -> Numbers:
    """The session's last price at this bar's close; or its close days_back trading dates earlier."""
    return _level("close", session, days_back, frame, scope)


@level(unit=Unit.COUNT)
@in_blocks
def volume_of(session: Hours, days_back: Offset = 0, *, frame: Frame, scope: Scope) -> Numbers:
    """The session's volume so far at this bar's close; or its total days_back trading dates earlier."""
    return _level("volume", session, days_back, frame, scope)


def _level(column: str, hours: Session | Timeframe, back: int, frame: Frame, scope: Scope) -> Streamed:
    whole, bars = build_frame(whole_setting(hours, frame.setting)), frame.bars
    if back:
        return final_values(whole, whole.column(column), back, frame, scope)
    starts, stops = whole.spans
    edges = np.sort(np.concatenate([bars.days.starts, starts, stops]), kind="stable")
    edges = edges[np.diff(edges, prepend=-1) > 0]
    if isinstance(hours, Timeframe):
        firsts = np.append(frame.bar_at(starts[whole.bounds[:-1]]), len(frame))
        own = np.repeat(np.arange(len(whole), dtype=np.int32), np.diff(firsts))
        note_matches(scope, "A level", whole, Matches(own, own < 0))
        keys = whole.bar_at(edges[:-1])
    else:
        keys = bars.days.dates[bars.days.starts.searchsorted(edges[:-1], "right") - 1] - bars.first_day
    is_inside = starts.searchsorted(edges[:-1], "right") > stops.searchsorted(edges[:-1], "right")
    state = State(settings(-1, 0, 0), int(np.bincount(keys, np.diff(edges)).max()))
    tables = (one.astype(np.int64) for one in (edges, keys, is_inside))
    way, values = settings(OHLCV.index(column)), stream_of(bars.columns[column])
    levels = computed(_so_far, values, *tables, way, POSITION, state, cost=4)
    if isinstance(frame, RowFrame) and len(frame) == len(bars):
        return levels
    return values_at([levels], frame.last_rows.astype(np.int64))[0]


def final_values(whole: Frame, values: np.ndarray, back: int, frame: Frame, scope: Scope) -> Streamed:
    """For each bar of `frame`, the value that belongs to the bar of `whole` that many back."""
    if whole.setting.timeframe.spans_dates:
        matches = earlier_bars(frame, whole, back)
        if frame is scope.frame:
            note_matches(scope, "A level", whole, matches)
        return pick(values, matches.bars)
    # Counting on the calendar, a date missing from the data gives null rather than an older level.
    bars = whole.bars
    business = calendar_of(whole.setting.instrument).business_days(bars.first_day, bars.last_day)
    trading = np.union1d(business, bars.days.dates)
    finals = pick(values, positions_of(trading, whole.column("date")))
    dates = (
        repeated(frame.stretches.dates.astype(np.int32), frame.offsets)
        if isinstance(frame, IntradayFrame)
        else frame.last_dates
    )
    return by_date(dates, lambda span: pick(finals, np.maximum(np.searchsorted(trading, span) - back, -1)))


@block_kernel
def _so_far(
    out: np.ndarray,
    values: np.ndarray,
    edges: np.ndarray,
    keys: np.ndarray,
    is_inside: np.ndarray,
    way: np.ndarray,
    position: np.ndarray,
    state: np.ndarray,
) -> None:
    """The rows between two edges lie in one date or span, which the key numbers, and in or out of hours."""
    key, level, has_started, first = state[0], state[1], state[2] > 0, int(position[0])
    index, start = first_at_least(edges, first + 1) - 1, np.uint64(0)
    while start < len(out):
        stop = np.uint64(min(edges[index + 1] - first, len(out)))
        if keys[index] != key:
            key, level, has_started = keys[index], np.nan, False
        if is_inside[index] and not has_started:
            level, has_started = 0.0 if way[0] == _VOLUME else values[start], True
        if not is_inside[index] or way[0] == _OPEN:
            for row in range(start, stop):
                out[row] = level
        elif way[0] == _CLOSE:
            for row in range(start, stop):
                out[row] = level = values[row]
        elif way[0] == _VOLUME:
            for row in range(start, stop):
                out[row] = level = level + values[row]
        else:
            sign = 1.0 if way[0] == _HIGH else -1.0
            best = sign * level
            for row in range(start, stop):
                best = sign * values[row] if sign * values[row] > best else best
                out[row] = sign * best
            level = sign * best
        index, start = index + 1, stop
    state[0], state[1], state[2] = key, level, has_started
