"""The bars behind a result: all those of its period, with the query's indicators, on any timeframe."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from barb_notebook.data.bars import OHLCV
from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.frames.frame import Frame, build_frame
from barb_notebook.frames.profiles import Profile, profile_of
from barb_notebook.frames.reported import reported_bars
from barb_notebook.frames.roll_bars import jumps_among, named_jumps
from barb_notebook.frames.setting import Setting, check_timeframe, finest_timeframe
from barb_notebook.frames.timeframe import DAILY, Timeframe, parse_timeframe
from barb_notebook.results.layout import Layout
from barb_notebook.results.table import Table
from barb_notebook.results.units import PRICES, ChartHints, Unit
from barb_notebook.script.checking.plan import Plan, plan_query
from barb_notebook.script.graph import Node, Varies
from barb_notebook.script.parsing.query import Query, Step
from barb_notebook.script.running.pipeline import Pipeline, table_of
from barb_notebook.script.units import hints_of_plan, units_of_plan

_USUAL_TIMEFRAMES = ("1m", "5m", "15m", "30m", "1h", "4h", "daily", "weekly", "monthly")
_ROWS_WITH_NO_TICK = 100  # at least
_MOST_INDICATORS = 8  # each is a column as long as the period
_ANCHORED = dict.fromkeys(("vwap", "vwap_std", "cumsum", "cummax", "cummin"), 1)  # by which argument
_ANCHORED |= {f"session_{price}": 0 for price in PRICES}


@dataclass(frozen=True, eq=False)
class ChartBars:
    """Bars are counted from the period's first. Nothing is worked out until `table` is read."""

    plan: Plan
    left_out: tuple[str, ...] = ()  # the query's columns that this timeframe cannot have
    is_redone: bool = False  # on another timeframe than the query's
    layout: Layout = field(default_factory=Layout)
    # Those that are in use, so that stepping from one day to the next works nothing out again.
    _others: WeakValueDictionary[Timeframe, "ChartBars"] = field(
        default_factory=WeakValueDictionary, repr=False
    )

    @classmethod
    def plain(cls, setting: Setting) -> "ChartBars":
        """All of a setting's bars, with no indicator."""
        query = Query(session=setting.session.name if setting.session else None)
        return cls(replace(plan_query(setting.dataset, query), setting=setting))

    @property
    def setting(self) -> Setting:
        return self.plan.setting

    @property
    def stamp(self) -> str:
        return "timestamp" if self.setting.timeframe.is_intraday else "date"

    @property
    def count(self) -> int:
        return self._reported.stop - self._reported.start

    @cached_property
    def table(self) -> Table:
        return table_of(Pipeline(self._unfiltered).run(), self._unfiltered.steps[0].columns)

    @property
    def units(self) -> dict[str, Unit]:
        return units_of_plan(self._unfiltered)

    @property
    def hints(self) -> dict[str, ChartHints]:
        return hints_of_plan(self._unfiltered)

    @property
    def indicators(self) -> list[str]:
        return list(self._unfiltered.steps[0].mapped)

    @property
    def picks_rows(self) -> bool:
        """Whether the query leaves some bars out or changes their order."""
        return any(step.where or step.sort or step.limit for step in self.plan.steps)

    @property
    def ranked_by(self) -> str | None:
        return next((name for name, _ in self.plan.steps[-1].sort), None)

    @cached_property
    def jumps(self) -> dict[int, str]:
        """What happened just before or inside each of these bars that follows a roll or a split."""
        return jumps_among(named_jumps(self._frame), self._reported)

    @cached_property
    def resets(self) -> dict[str, np.ndarray]:
        """The bars at which an indicator such as VWAP starts afresh."""
        step = self._unfiltered.steps[0]
        anchors = {name: anchor for name, node in step.mapped.items() if (anchor := _anchor_of(node))}
        if not anchors:
            return {}
        named = {f"anchor of {name}": anchor for name, anchor in anchors.items()}
        plan = replace(self.plan, steps=[replace(step, mapped=named, columns=list(named))])
        table = table_of(Pipeline(plan).run(), list(named))
        steps = (np.diff(table.numbers(name)) for name in named)
        return {name: np.flatnonzero(step > 0) + 1 for name, step in zip(anchors, steps, strict=True)}

    def has_bars_in(self, table: Table) -> bool:
        """Whether each row of a table that the query made is one of these bars, and shows its stamp."""
        remade = (self.stamp in step.mapped | step.selected for step in self.plan.steps)
        return self.stamp in table.names and not any(remade)

    def positions(self, table: Table, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The bar that each of these rows is."""
        return np.searchsorted(self._stamps, table.numbers(self.stamp)[rows].astype(self._stamps.dtype))

    @cached_property
    def timeframes(self) -> list[Timeframe]:
        """Those that the loaded bars can make, from the finest."""
        own = (self.setting.timeframe, finest_timeframe(self.setting.dataset))
        usual = filter(self._can_make, map(parse_timeframe, _USUAL_TIMEFRAMES))
        return sorted({*own, *usual}, key=lambda timeframe: timeframe.minutes)

    def on(self, timeframe: Timeframe) -> "ChartBars":
        """The same session and period in other bars, with each indicator worked out again on them."""
        if timeframe == self.setting.timeframe:
            return self
        if known := self._others.get(timeframe):
            return known
        first = self.plan.steps[0].step
        parts = [*(Step(map=(entry,)) for entry in first.map), Step(where=first.where)]
        kept, plan, left_out = Step(), self._replanned(timeframe, Step()), []
        for part in parts:
            trial = Step(map=kept.map + part.map, where=part.where)
            try:
                kept, plan = trial, self._replanned(timeframe, trial)
            except BarbError:
                left_out += [name for name, _ in part.map]
        return self._others.setdefault(timeframe, ChartBars(plan, tuple(left_out), True, self.layout))

    @property
    def has_finer_bars(self) -> bool:
        """Whether a bar opens to finer ones. An intraday bar is better seen among its neighbours."""
        timeframe = self.setting.timeframe
        return timeframe.spans_dates or (
            not timeframe.is_intraday and self.setting.dataset.intraday is not None
        )

    def inside(self, bar: int) -> "tuple[ChartBars, range] | None":
        """A week's days or a day's finest bars, if they are loaded, and which of them make this bar."""
        if not self.has_finer_bars:
            return None
        finer = self.on(
            DAILY if self.setting.timeframe.spans_dates else finest_timeframe(self.setting.dataset)
        )
        bars = finer.same_bars(self, range(bar, bar + 1))
        return (finer, bars) if bars else None

    def same_bars(self, other: "ChartBars", bars: range) -> range:
        """The bars here that overlap those of another timeframe."""
        if self.setting.timeframe.is_intraday and other.setting.timeframe.is_intraday:
            opens = other._stamps[bars.start] - self.setting.timeframe.minutes + 1
            closes = other._stamps[bars.stop - 1] + other.setting.timeframe.minutes
            return range(*np.searchsorted(self._stamps, np.array([opens, closes], self._stamps.dtype)))
        first = self._reported.start
        found = self._frame.between(*other.dates_of(bars))
        start, stop = np.clip([found.start, found.stop], first, self._reported.stop) - first
        return range(start, stop)

    def profile(self, bars: range) -> Profile:
        """The volume profile of these bars' trading dates, in rows of a tick if the market has one."""
        row = None
        if not self.setting.instrument.tick_size:
            low, high = (self.table.numbers(name)[bars.start : bars.stop] for name in ("low", "high"))
            row = 10.0 ** np.floor(np.log10((high.max() - low.min()) / _ROWS_WITH_NO_TICK or 1))
        return profile_of(self.setting, *self.dates_of(bars), row)

    def dates_of(self, bars: range) -> tuple[int, int]:
        """The first and last trading date of these bars."""
        first = self._reported.start
        dates = self._frame.dates_of(slice(first + bars.start, first + bars.stop))
        assert dates is not None
        return dates

    @cached_property
    def _frame(self) -> Frame:
        return build_frame(self.setting)

    @cached_property
    def _reported(self) -> slice:
        return reported_bars(self._frame, self.plan.period)

    @cached_property
    def _stamps(self) -> np.ndarray:
        return self._frame.column(self.stamp)[self._reported]

    @cached_property
    def _unfiltered(self) -> Plan:
        """The first step's `map` and the figures that its `where` compares, for every bar."""
        first = self.plan.steps[0]
        compared = {node.text: node for node in _compared(first.where) if node not in first.mapped.values()}
        drawable = [
            (name, node)
            for name, node in (first.mapped | compared).items()
            if node.kind.is_numeric and name not in OHLCV
        ]
        named = [(name, node) for name, node in drawable if name in self.layout.columns]
        mapped = dict(drawable[:_MOST_INDICATORS] + named)
        columns = [self.stamp, *mapped, *OHLCV]
        step = replace(first, step=Step(), mapped=mapped, where=None, keys={}, selected={})
        return replace(self.plan, steps=[replace(step, sort=[], limit=None, columns=columns)])

    def _replanned(self, timeframe: Timeframe, step: Step) -> Plan:
        # The period and a history cut short by `warmup` are already settled, and are carried over.
        query = replace(self.plan.query, timeframe=timeframe.name, period=None, warmup=None, steps=(step,))
        with self.setting.recall.words_in_force() if self.setting.recall else nullcontext():
            plan = plan_query(self.setting.dataset, query, self.plan.params, self.setting.others)
        return replace(plan, setting=replace(self.setting, timeframe=timeframe), period=self.plan.period)

    def _can_make(self, timeframe: Timeframe) -> bool:
        try:
            check_timeframe(replace(self.setting, timeframe=timeframe))
        except BarbError:
            return False
        return True


def _anchor_of(column: Node) -> Node | None:
    """What rises whenever a running figure, or a band around one, starts afresh."""
    nodes = [column]
    for node in nodes:
        if node.name in _ANCHORED and len(node.args) > _ANCHORED[node.name] + node.keys:
            return None if node.keys else node.args[_ANCHORED[node.name]]
        nodes += [part for part in node.args if node.pointwise and part not in nodes]
    return None


def _compared(condition: Node | None) -> list[Node]:
    """The calls that a condition tests, such as the `rsi(close)` of `rsi(close) < 30`."""
    tests = [condition] if condition else []
    for node in tests:
        tests += [part for part in node.args if part.kind is Kind.CONDITION and part not in tests]
    return [
        part
        for node in tests
        for part in node.args
        if part.kind is Kind.NUMBER and part.varies is Varies.BY_ROW and part.function
    ]
