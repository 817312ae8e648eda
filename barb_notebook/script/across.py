"""Values compared across symbols, which may run apart and in other processes.

A question is run in rounds. In each, a symbol offers the inputs of the comparisons that it cannot make alone
and takes null for them. All the offers are then settled together, and the next round reads the outcome.
"""

import hashlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from barb_notebook.engine.blocks.columns import columns_of
from barb_notebook.engine.blocks.streams import stream_of
from barb_notebook.engine.kernels.groups import Groups
from barb_notebook.engine.kinds import NULL_CONDITION, Kind, as_condition, as_floats, pick
from barb_notebook.errors import BarbError
from barb_notebook.frames.alignment import closing_times, positions_of
from barb_notebook.frames.setting import Setting
from barb_notebook.runtime.memo import kept_with
from barb_notebook.script.graph import Node, Varies, in_order
from barb_notebook.script.registry import find_built_in
from barb_notebook.script.scope import Scope
from barb_notebook.wording import listed, shortened


class Offer(NamedTuple):
    """One symbol's inputs to one comparison."""

    function: str
    arguments: dict[str, Any]  # an array has a value for each stamp
    timeframe: str
    hours: Hashable  # symbols that share these close together
    stamps: np.ndarray
    closing: tuple[np.ndarray, np.ndarray]  # these stamps at least, and when each bar closes in UTC minutes

    @property
    def size(self) -> int:
        return len(self.stamps) * sum(isinstance(value, np.ndarray) for value in self.arguments.values())


class Timetable(NamedTuple):
    """The stamps of one comparison. The other two are None if its symbols keep the same hours."""

    timeframe: str
    stamps: np.ndarray
    last_closes: np.ndarray | None  # when the last symbol's bar with each stamp closes
    all_open: np.ndarray | None  # no market was shut then, as a stock exchange is while a coin trades

    def rows_all_open(self, stamps: np.ndarray) -> np.ndarray | None:
        """None is all of them."""
        return (
            None
            if self.all_open is None
            else np.flatnonzero(self.all_open[positions_of(stamps, self.stamps)])
        )


class Settled(NamedTuple):
    """One symbol's outcome of one comparison."""

    timetable: Timetable
    values: np.ndarray
    by_stamp: bool  # otherwise `values` has one for each row that was offered


@dataclass
class Round:
    """One symbol's run of a question. It is final if it leaves no `offers`."""

    symbol: str
    symbols: Sequence[str]  # all that were asked for, in alphabetical order
    settled: Mapping[str, Settled] = field(default_factory=dict)
    offers: dict[str, Offer] = field(default_factory=dict)
    quiet: set[str] = field(default_factory=set)  # the comparisons whose inputs raised no note
    period_only: bool = False  # nothing reads a comparison's earlier or later values
    _open_place: str | None = None

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Questions that are planned inside the block keep this round, whenever they are run."""
        token = _round.set(self)
        try:
            yield
        finally:
            _round.reset(token)

    def may_offer(self, waits_for: list[str], place: str) -> bool:
        """Not while an argument, or the choice of rows in an earlier step, still hangs on an open one."""
        self._open_place = place if self._open_place is None else self._open_place
        return place == self._open_place and all(key in self.settled for key in waits_for)


_round: ContextVar[Round | None] = ContextVar("round", default=None)


def current_round() -> Round | None:
    return _round.get()


def symbols_asked() -> Sequence[str]:
    """Empty unless the question is being put to many symbols."""
    return current.symbols if (current := _round.get()) else ()


def across_symbols(plain: Node, place: str, elsewhere: Setting | None) -> Node:
    """`plain`'s function, taken over the symbols' values at each stamp.

    `place` tells steps apart, and `elsewhere` has the bars of the on(), of() or asof() that it stands in.
    """
    current = _round.get()
    if current is None:
        raise BarbError(
            f"{shortened(plain.text)} compares symbols, and there is only one here. "
            "Add 'symbols: all', or a list, to run on the store's."
        )
    if elsewhere and elsewhere.instrument.symbol != current.symbol:
        raise BarbError(f"{shortened(plain.text)} cannot stand inside of() or asof(). Move it outside.")
    waits_for = [node.across for node in _under(plain) if node.across]
    # The key is the same in every symbol's process. One text can mean other rows in another step.
    key = f"{hashlib.sha256(repr(_meaning(plain)).encode()).hexdigest()} {place}"
    compute = Comparison(plain, key, waits_for, place)
    return replace(plain, compute=compute, varies=Varies.BY_ROW, across=key)


def is_settled(comparison: Node, scope: Scope) -> bool:
    """Whether it needs its arguments no longer, even for their notes."""
    key, this_round = comparison.across, scope.setting.round
    return key in this_round.settled and key in this_round.quiet


def compares_only_in_period(roots: Sequence[Node]) -> bool:
    """Whether no lag, window or longer bar reads a comparison."""
    return all(kept_with(root, "period only", partial(_compares_only_own_row, root)) for root in roots)


def _compares_only_own_row(root: Node) -> bool:
    readers = (node for node in _under(root) if not (node.pointwise or node.across or node.is_aggregate))
    return not any(part.across for node in readers for part in _under(node))


def timetable_of(setting: Setting) -> Timetable | None:
    """That of the comparisons on these bars, once they are settled."""
    tables = (one.timetable for one in (setting.round.settled.values() if setting.round else ()))
    return next((one for one in tables if one.timeframe == setting.timeframe.name), None)


def hours_of(setting: Setting) -> Hashable:
    instrument = setting.instrument
    return instrument.calendar, instrument.zone, setting.hours.start, setting.hours.end


@dataclass(frozen=True)
class Comparison:
    plain: Node
    key: str
    waits_for: list[str]
    place: str
    takes_streams = True  # once it is settled, they are never run

    def __call__(self, scope: Scope, *arrays: Any) -> np.ndarray:
        this_round = scope.setting.round
        rows = scope.period if this_round.period_only else slice(0, scope.length)
        stamps = stamps_of(scope)[rows]
        if (settled := this_round.settled.get(self.key)) is None:
            if this_round.may_offer(self.waits_for, self.place) and self.key not in this_round.offers:
                columns = columns_of([stream_of(values, scope.length) for values in arrays], rows)
                closes = closing_times(scope.bars)[scope.rows][rows].astype(np.int32)
                # Copied, because a view would keep all of the symbol's bars in memory.
                copies = [column.copy() for column in columns]
                this_round.offers[self.key] = self.offer(scope.setting, copies, stamps, (stamps, closes))
                this_round.quiet |= set() if scope.notes else {self.key}
            return self.on_rows(np.empty(0), slice(0), scope.length)
        table = settled.timetable
        places = positions_of(stamps, table.stamps)
        if (places < 0).any() or not (settled.by_stamp or len(settled.values) == len(stamps)):
            raise BarbError(f"{this_round.symbol} changed in the store during the query. Run it again.")
        if table.last_closes is not None:
            closes = closing_times(scope.bars)[scope.rows]
            self.check_closes(scope, table, stamps_of(scope)[scope.period], closes[scope.period])
        return self.on_rows(
            pick(settled.values, places) if settled.by_stamp else settled.values, rows, scope.length
        )

    def offer(self, setting: Setting, columns: list[np.ndarray], stamps: np.ndarray, closing: Any) -> Offer:
        function, options, given = self.plain.function, self.plain.options, iter(columns)
        assert function is not None
        arguments = {
            p.name: options[p.name] if p.name in options else next(given) for p in function.parameters
        }
        return Offer(function.name, arguments, setting.timeframe.name, hours_of(setting), stamps, closing)

    def on_rows(self, values: np.ndarray, rows: np.ndarray | slice, length: int) -> np.ndarray:
        """The outcome on the rows that were offered, and null on the others."""
        is_condition = self.plain.kind is Kind.CONDITION
        values = as_condition(values) if is_condition else values
        if len(values) == length:
            return values
        column = np.full(length, np.int8(NULL_CONDITION) if is_condition else np.nan)
        column[rows] = values
        return column

    def check_closes(self, scope: Scope, table: Timetable, stamps: np.ndarray, closes: np.ndarray) -> None:
        if table.last_closes is None or all(map(_is_known_a_bar_early, self.plain.args)):
            return
        if not (table.last_closes[positions_of(stamps, table.stamps)] > closes).any():
            return
        late = (
            f"Other symbols' bars close later than those with the same stamp, so {shortened(self.plain.text)}"
        )
        if scope.causal:
            raise BarbError(
                f"{late} would look ahead. Compare prev(...), or keep to markets that close together."
            )
        scope.notes.add("look_ahead.across", cause=late)


def settle(offers: Mapping[str, Offer]) -> dict[str, Settled]:
    """One comparison's outcome for each symbol that offered its inputs."""
    symbols = sorted(offers)  # ties go to the earlier symbol in the alphabet
    each = [offers[symbol] for symbol in symbols]
    if len(timeframes := sorted({offer.timeframe for offer in each})) > 1:
        raise BarbError(
            f"The symbols have different bars ({listed(timeframes)}). Set 'from' to compare them."
        )
    function = find_built_in(each[0].function)
    assert function is not None
    groups = Groups.of_whole_numbers(end_to_end([offer.stamps for offer in each]))
    table = _timetable(each, groups)
    arguments = [
        end_to_end([offer.arguments[name] for offer in each]) if isinstance(value, np.ndarray) else value
        for name, value in each[0].arguments.items()
    ]
    with np.errstate(all="ignore"):
        values = (function.across or function.run)(*arguments, groups=groups)
    if function.form == "aggregate":
        return dict.fromkeys(symbols, Settled(table, as_floats(values), True))
    edges = pairwise(accumulate((len(offer.stamps) for offer in each), initial=0))
    return {
        symbol: Settled(table, values[start:stop], False)
        for symbol, (start, stop) in zip(symbols, edges, strict=True)
    }


def end_to_end(parts: Sequence[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(
        parts, out=np.empty(sum(map(len, parts)), np.result_type(*{p.dtype for p in parts}))
    )


def _timetable(offers: Sequence[Offer], groups: Groups) -> Timetable:
    (stamps,), markets = groups.key_values(), dict[Hashable, np.ndarray]()
    if len({offer.hours for offer in offers}) == 1:
        return Timetable(offers[0].timeframe, stamps, None, None)
    for hours, (own, closes) in {
        id(offer.closing): (offer.hours, offer.closing) for offer in offers
    }.values():
        if hours not in markets:
            markets[hours] = np.zeros(len(stamps) + 1, np.int32)  # the spare place is for stamps not offered
        markets[hours][positions_of(own, stamps)] = closes
    closes = np.array(list(markets.values()))[:, :-1]
    is_open = closes != 0
    has_data = (
        np.maximum.accumulate(is_open, axis=1) & np.maximum.accumulate(is_open[:, ::-1], axis=1)[:, ::-1]
    )
    last_closes = np.where(is_open, closes, np.iinfo(np.int32).min).max(axis=0)
    return Timetable(offers[0].timeframe, stamps, last_closes, (is_open == has_data).all(axis=0))


def _is_known_a_bar_early(node: Node) -> bool:
    if node.is_constant or node.name == "prev":
        return not node.facts.looks_ahead
    reads_own_bar = not node.args or node.reads_loaded_prices or node.facts.looks_ahead
    return not reads_own_bar and all(map(_is_known_a_bar_early, node.args))


def stamps_of(scope: Scope) -> np.ndarray:
    timeframe = scope.setting.timeframe
    if timeframe.is_intraday:
        return scope.bar_column("timestamp").astype(np.int32)
    dates = scope.bar_column("date")
    return (timeframe.days_around(dates)[0] if timeframe.spans_dates else dates).astype(np.int32, copy=False)


def _under(root: Node) -> list[Node]:
    nodes = in_order([root])
    return nodes + [part for node in nodes if node.inner for part in _under(node.inner)]


def _meaning(root: Node) -> list[Any]:
    return [
        (
            node.text,
            node.constant if node.is_constant else None,
            [value for value in node.options.values() if isinstance(value, int | float | str)],
        )
        for node in _under(root)
    ]
