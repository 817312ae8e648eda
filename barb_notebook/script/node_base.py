"""What a node holds. `facts` and `laws` read this, and `graph.Node` adds what they work out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NamedTuple, Self

from barb_notebook.engine.kinds import Kind, is_condition, nulls_of
from barb_notebook.frames.setting import Setting
from barb_notebook.frames.timeframe import Timeframe
from barb_notebook.instruments.instrument import Session
from barb_notebook.results.units import Unit
from barb_notebook.script.registry import Function

Value = complex | None  # None where there is no such number, as for the level of `close / open`


class Law(NamedTuple):
    value: Value  # the level or the degree
    needs_restating: bool = False  # some part of it reads, from other bars, what such a jump would change


UNMOVED = Law(0)
OWN_SYMBOL = ""  # a checked expression serves many symbols, so it cannot name its own


class Known(IntEnum):
    """When a row's value is settled. Up to OPEN, it reads nothing of its own bar but the open."""

    BEFORE = 0  # the bar opens
    OPEN = 1
    CLOCK = 2  # at a time of the trading date, as the high of the first hour is
    CLOSE = 3
    LATER = 4


class Dates(NamedTuple):
    """The finest bars of whole trading dates, weeks or months, as levels and paths read them."""

    hours: Session | Timeframe | None  # None is the step's own session
    back: int = 0
    so_far: bool = True  # only up to the row's close

    @property
    def is_one_date(self) -> bool:
        return not isinstance(self.hours, Timeframe)


@dataclass(frozen=True, eq=False)
class Elsewhere:
    """What on(), of() or asof() reads. It copies from its node, which would otherwise hold itself."""

    text: str
    inner: "NodeBase"
    setting: Setting
    match: Callable[..., Any] | None  # given a scope and the other frame, the other bar for each of its own
    options: Mapping[str, Any]


class Earlier(NamedTuple):
    """A column that an earlier step made."""

    name: str
    made_by: "NodeBase"


class Read(NamedTuple):
    """A run of rows that a node reads, counted from its own: -1 is the row before.

    A lag is one row. A window is as long as it is declared, though an average may remember more.
    """

    earliest: int = 0
    latest: int = 0
    # What it reads for each of those rows: their own bars, something else, or only whether they are partial.
    source: Dates | Elsewhere | Earlier | Literal["bars", "is_partial"] = "bars"
    by_key: bool = False  # the rows are those that share its key


class Facts(NamedTuple):
    unit: Unit = Unit.PLAIN  # decides its format and its chart pane
    is_price: bool = False  # it carries the level of prices, as log(close) does and gap() does not
    priced_in: frozenset[str] = frozenset()  # the symbols whose prices it measures; OWN_SYMBOL for its bars'
    columns: frozenset[str] = frozenset()  # of any bars, that it reads by name
    other_bars: tuple[Setting, ...] = ()  # those that it reads through on(), of() and asof()
    back: float = 0  # how many of its step's rows it reads before its own, which may be infinite
    ahead: float = 0
    is_recursive: bool = False  # like an EMA it never quite forgets, so `back` is only nearly enough
    reads: frozenset[Read] = frozenset()  # none if it follows from the calendar and the clock
    known: Known = Known.BEFORE
    known_from: int = 0  # with Known.CLOCK, the minutes into the trading date
    counts_from_start: bool = False  # its values depend on where the period begins
    rolls: Law = UNMOVED
    splits: Law = UNMOVED

    @property
    def looks_ahead(self) -> bool:
        return self.known is Known.LATER


class Stated(NamedTuple):
    """Facts that do not follow from a node's arguments, as for a remembered value or a strategy's state."""

    unit: Unit = Unit.PLAIN
    is_price: bool = False
    level: Value = 0
    degree: Value = 0


class Varies(IntEnum):
    NEVER = 0
    BY_PERIOD = 1  # one value for all rows, such as `mean(close)` in a condition
    BY_ROW = 2
    BY_GROUP = 3


@dataclass(frozen=True, eq=False)
class NodeBase:
    text: str
    kind: Kind
    compute: Callable[..., Any]  # takes the scope, then the values of `args`: arrays, or perhaps streams
    args: tuple[Self, ...] = ()
    varies: Varies = Varies.BY_ROW
    pointwise: bool = False  # each output depends only on the same row of `args`
    labels: tuple[str, ...] = ()
    name: str = ""  # of the function or operator
    options: Mapping[str, Any] = field(default_factory=dict)  # the function's fixed arguments
    function: Function | None = None
    keys: int = 0  # how many of the last `args` are those of `by=`
    made_by: Self | None = None  # for a column that an earlier step made
    inner: Self | None = None  # what on(), of() or asof() works out on the bars of `setting`
    setting: Setting | None = None
    is_other_symbol: bool = False
    across: str = ""  # if it compares symbols, the key that they all know it by
    mixes_symbols: bool = False  # in a pool, it reads the rows of other symbols too
    is_restated: bool = False  # it stands in for another node, and allows for rolls and splits already
    stated: Stated | None = None
    facts: Facts = field(init=False)

    @property
    def inputs(self) -> tuple[Self, ...]:
        return (self.inner,) if self.inner else self.args

    @property
    def values(self) -> tuple[Self, ...]:
        """The arguments that it measures. Keys, anchors and conditions say only which rows to take."""
        args = self.args[: 1 if self.function and self.function.takes_anchor else len(self.args) - self.keys]
        return args[1:] if self.name in ("if", "valuewhen") else args

    @property
    def window(self) -> tuple[int, int] | None:
        """The rows back and ahead that decide its value, if they are so many and no more."""
        function = self.function
        if (
            function is None
            or self.keys
            or self.across
            or function.is_custom
            or not function.reads_neighbours
        ):
            return None
        back, ahead = function.reach.in_bars(self.options, 0)
        if {"scope", "close"} & {*function.needs} or not (back or ahead):
            return None
        return back * (function.reach.forgets_after or 1), ahead

    @property
    def is_lag(self) -> bool:
        return self.name in ("prev", "next")

    @property
    def run(self) -> tuple[int, int]:
        """The first and last row on which a series reads its arguments, counted from its own."""
        assert self.function is not None
        if self.function.is_custom:  # it declares no reach, but an `n` is nearly always its window
            n = self.options.get("n")
            return -max(int(n), 1) if isinstance(n, int | float) else -1, 0
        back, ahead = self.function.reach.in_bars(self.options, 0)
        if self.is_lag:
            return ahead - back, ahead - back
        return (1, ahead) if ahead else (-max(back, not self.function.looks_ahead), 0)

    @property
    def reads_loaded_prices(self) -> bool:
        """As a session's levels and a path do, rather than the columns of its own rows."""
        return self.function is not None and self.function.reads_minutes

    @property
    def is_constant(self) -> bool:
        return self.varies is Varies.NEVER

    @property
    def is_aggregate(self) -> bool:
        return self.varies is Varies.BY_GROUP and not self.pointwise

    @property
    def constant(self) -> float | bool | str | None:
        value = self.compute(None)
        if nulls_of(value):
            return None
        if self.kind is Kind.TEXT:
            return self.labels[int(value)]
        return bool(value) if is_condition(value) else float(value)
