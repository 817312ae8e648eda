"""Expressions worked out on other bars: a longer timeframe's, or another symbol's."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from barb_notebook.data.dataset import Dataset
from barb_notebook.data.holes import SHORTEST_HOLE
from barb_notebook.engine.kinds import pick
from barb_notebook.errors import BarbError
from barb_notebook.frames.alignment import closing_times, matching_bars
from barb_notebook.frames.due_bars import (
    Matches,
    earlier_bars,
    is_unfinished,
    last_closed,
    last_published,
    published_times,
    short_of_dates,
)
from barb_notebook.frames.frame import Frame
from barb_notebook.frames.setting import Setting, check_timeframe, checked_session, finest_timeframe
from barb_notebook.frames.timeframe import DAILY, parse_timeframe
from barb_notebook.instruments.clock import date_of, named_dates
from barb_notebook.script.checking.calls import Caller
from barb_notebook.script.checking.checker import Checker
from barb_notebook.script.checking.environment import Environment
from barb_notebook.script.graph import BROKEN, Node
from barb_notebook.script.parameters import OMITTED, Unchecked, Window, quoted
from barb_notebook.script.parsing import syntax
from barb_notebook.script.parsing.limits import MOST_NESTED_CONTEXTS
from barb_notebook.script.parsing.problems import Problems
from barb_notebook.script.registry import declare
from barb_notebook.script.running.other_bars import OnOtherBars
from barb_notebook.script.running.restating import values_of
from barb_notebook.script.scope import Scope
from barb_notebook.wording import counted

context = declare("Context", "context")


def _on_timeframe(name: str, setting: Setting) -> Setting:
    longer = replace(setting, timeframe=parse_timeframe(name))
    if longer.timeframe.minutes < setting.timeframe.minutes:
        raise BarbError(
            f"on() reads a longer timeframe, and {longer.timeframe.name} is shorter than "
            f"{setting.timeframe.name}. For part of a day, use a level such as high_of('09:30-10:00')."
        )
    check_timeframe(longer)
    return longer


def _of_symbol(symbol: str, setting: Setting) -> Setting:
    if (dataset := _dataset_of(symbol, setting)) is setting.dataset:
        return setting
    try:
        session = setting.session and checked_session(dataset, setting.session.name)
        other = replace(setting, dataset=dataset, session=session)
        check_timeframe(other)
    except BarbError as error:
        name = dataset.instrument.symbol
        raise BarbError(f"{error} For its latest value on its own bars, write asof('{name}', ...).") from None
    return other


def _asof_symbol(symbol: str, setting: Setting) -> Setting:
    dataset = _dataset_of(symbol, setting)
    timeframe = finest_timeframe(dataset) if setting.timeframe.is_intraday else DAILY
    return Setting(dataset, None, timeframe, others=setting.others, round=setting.round)


def _dataset_of(symbol: str, setting: Setting) -> Dataset:
    if symbol.strip().upper() == setting.instrument.symbol.upper():
        return setting.dataset
    if setting.others is None:
        raise BarbError(
            f"This market cannot find '{symbol[:60]}'. Use market.beside(other), or a market from a store."
        )
    return setting.others(symbol.strip())


Inner = Annotated[syntax.Tree, Unchecked()]
OnTimeframe = Annotated[Setting, quoted("a timeframe in quotes, such as 'daily'", _on_timeframe)]
OfSymbol = Annotated[Setting, quoted("a symbol in quotes, such as 'ES'", _of_symbol)]
AsofSymbol = Annotated[Setting, quoted("a symbol in quotes, such as 'VIX'", _asof_symbol)]


@context(example="on('weekly', sma(close, 10), back=1)")
def on(timeframe: OnTimeframe, expr: Inner, back: Window = OMITTED, *, caller: Caller) -> Node:
    """expr on the last bar of a longer timeframe that had closed by this bar's close, which at the end of a
    day or week is the current one. With back, on the bar that many before the one in which this bar lies."""

    def match(scope: Scope, longer: Frame) -> np.ndarray:
        frame = scope.bars
        matches = earlier_bars(frame, longer, back) if back else last_closed(longer, closing_times(frame))
        note_matches(scope, "on()", longer, matches, is_warm_up=not back)
        return matches.bars

    return _elsewhere(timeframe, expr, caller, match, back=back)


@context
def of(symbol: OfSymbol, expr: Inner, *, caller: Caller) -> Node:
    """expr on another symbol's bar with the same stamp; null where it has none."""
    return _elsewhere(symbol, expr, caller, _same_stamps)


@context(example="asof('VIX', close) > 20")
def asof(symbol: AsofSymbol, expr: Inner, *, caller: Caller) -> Node:
    """expr on the last of another symbol's own bars that had closed by this bar's close, whatever the
    session: its finest bars, or its daily ones if these are daily or longer. It never looks ahead."""

    def match(scope: Scope, other: Frame) -> np.ndarray:
        matches = last_published(scope.bars, other)
        note_matches(scope, "asof()", other, matches)
        _note_simulated(scope, other)
        return matches.bars

    return _elsewhere(symbol, expr, caller, match, as_published=True)


def note_matches(scope: Scope, reader: str, other: Frame, matches: Matches, is_warm_up: bool = False) -> None:
    """Name the reported rows whose bar of `other` is missing, or is made from too few dates.

    With `is_warm_up`, a first bar that is short only because the data begins there is a mere detail.
    """
    setting = other.setting
    whose = f"{setting.instrument.symbol} {setting.timeframe.name} bar"
    if (missing := matches.missing[scope.rows][scope.period]).any():
        dates = named_dates(np.unique(scope.bar_column("date")[scope.period][missing]))
        advice = "Load the missing bars."
        if other.bars.is_daily and setting.dataset is scope.setting.dataset and setting.dataset.intraday:
            advice = "Load the missing daily bars, or name a session such as ETH to build them from minutes."
        scope.notes.add(
            "missing_due_bar",
            reader=reader,
            count=int(missing.sum()),
            dates=dates,
            whose=whose,
            last_day=date_of(other.bars.last_day),
            advice=advice,
        )
    if other.bars is not scope.bars.bars and len(earlier := _dates_before(scope, other.bars.first_day)):
        scope.notes.add(
            "before_other_bars",
            reader=reader,
            count=len(earlier),
            dates=named_dates(earlier),
            whose=whose,
            first_day=date_of(other.bars.first_day),
        )
    short = np.flatnonzero(short_of_dates(other))
    if len(short) and len(read := short[np.isin(short, _distinct(matches.bars[scope.rows][scope.period]))]):
        scope.notes.add(
            "short_longer_bar.first" if is_warm_up and read[-1] == 0 else "short_longer_bar",
            reader=reader,
            bars=counted(len(read), whose),
            dates=named_dates(other.column("date")[read]),
        )


def _distinct(bars: np.ndarray) -> np.ndarray:
    """One of each run of equal values."""
    return np.append(bars[:1], bars[1:][bars[1:] != bars[:-1]])


def _dates_before(scope: Scope, day: int) -> np.ndarray:
    dates = scope.reported_dates
    return dates[dates < day]


def _elsewhere(
    setting: Setting,
    tree: syntax.Tree,
    caller: Caller,
    match: Callable[[Scope, Frame], np.ndarray],
    **fixed: Any,
) -> Node:
    outer = caller.expression
    key = (caller.function.name, setting.instrument.symbol, setting.timeframe)
    checker = _checker_for(key, setting, outer.checker)
    inner = replace(outer.on_bars_of(checker, tree), keys=()).node(tree)
    if inner is BROKEN:
        return BROKEN

    node = Node(
        caller.text,
        inner.kind,
        OnOtherBars(inner, checker.setting, match, values_of),
        labels=inner.labels,
        name=key[0],
        options=fixed,
        function=caller.function,
        inner=inner,
        setting=checker.setting,
        is_other_symbol=setting.instrument.symbol != caller.setting.instrument.symbol,
    )
    return outer.checker.graph.add((key, inner, *fixed.values()), node)


def _checker_for(key: Hashable, setting: Setting, outer: Environment) -> Environment:
    if outer.depth >= MOST_NESTED_CONTEXTS:
        raise BarbError(
            f"on(), of() and asof() nest at most {MOST_NESTED_CONTEXTS} deep. Write fewer inside each other."
        )
    if key not in outer.contexts:
        outer.contexts[key] = Checker(
            setting,
            outer.variables,
            Problems(),
            outer.causal,
            depth=outer.depth + 1,
            place=f"{outer.place}, {setting.timeframe.name}",
        )
    checker = outer.contexts[key]
    checker.variables = outer.variables  # a sweep checks the same text under many values
    return checker


def _same_stamps(scope: Scope, other: Frame) -> np.ndarray:
    frame, symbol = scope.bars, other.setting.instrument.symbol
    matches = matching_bars(frame, other)
    if _ends_first(other, frame) and is_unfinished(other):
        matches = np.where(matches == len(other) - 1, -1, matches)
    if unmatched := int((matches[scope.rows][scope.period] < 0).sum()):
        scope.notes.add("unmatched_bars", symbol=symbol, count=unmatched)
    _note_simulated(scope, other)
    own, theirs = (published_times(f) if f.bars.known_next_day else closing_times(f) for f in (frame, other))
    if (pick(theirs, matches) > own).any():
        late = (
            f"Some {symbol} bars close later than {scope.setting.instrument.symbol} bars with the same stamp"
        )
        if scope.causal:
            raise BarbError(f"{late}, so of() would look ahead. Use asof('{symbol}', ...).")
        scope.notes.add("look_ahead.of", cause=late)
    return matches


def _ends_first(other: Frame, frame: Frame) -> bool:
    if other.bars.is_daily or frame.bars.is_daily:
        return other.bars.last_day < frame.bars.last_day
    return bool(other.bars.utc[-1] + SHORTEST_HOLE <= frame.bars.utc[-1])


def _note_simulated(scope: Scope, other: Frame) -> None:
    if other.setting.dataset.simulated and not scope.setting.dataset.simulated:
        scope.notes.add("simulated.other_symbol", symbol=other.setting.instrument.symbol)
