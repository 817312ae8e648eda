"""The position and the orders as tables, and as the parts that lead a card."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest.broker.books import Books, Signals
from barb_notebook.backtest.broker.position import stop_of, target_of
from barb_notebook.backtest.records import BOOK, LOT
from barb_notebook.backtest.showing import UNITS
from barb_notebook.backtest.standing.next_bar import NextBar
from barb_notebook.backtest.standing.orders import NextOrders, Order
from barb_notebook.backtest.strategy.amounts import SIDE_NAMES
from barb_notebook.backtest.traded_bars import TradedBars
from barb_notebook.frames.alignment import daily_closes
from barb_notebook.instruments.catalogue import has_point_value
from barb_notebook.results import Sheet, Unit, parts
from barb_notebook.results.table import text_array
from barb_notebook.wording import counted, listed

Columns = dict[str, np.ndarray]  # texts are objects
Traded = tuple[TradedBars, Signals, slice]
# Trades the books to their ends. Where a book's flag is true, that includes its last bar's signals.
Trade = Callable[[Books, Sequence[slice], Sequence[bool]], None]

_UNITS = UNITS | dict.fromkeys(("stop", "target"), Unit.PRICE)
_UNITS |= {
    "open_pnl": Unit.POINTS,
    "distance": Unit.POINTS,
    "weight": Unit.SHARE,
    "open_pnl_money": UNITS["pnl_money"],
}
_NUMBERS = ("price", "quantity", "distance")
_BOOK_BY_NAME, _LOT_BY_NAME = np.dtype((np.record, BOOK)), np.dtype((np.record, LOT))
_STALE = pd.Timedelta(days=5)  # longer than a weekend with holidays around it


@dataclass(frozen=True)
class Standing:
    """Its tables stay arrays until they are read, since a screen has one for each symbol."""

    held: Columns
    to_place: Columns
    zone: str | None  # of the entries' times, which are UTC. They have none if they are dates.
    as_of: pd.Timestamp | None  # the close that the orders come from
    is_current: bool  # the period runs to the last bar
    is_unfinished: bool = False  # a bar has begun since
    tick_size: float | None = None
    ahead: tuple[str, ...] = ()  # what comes before the next bar, in sentences

    @classmethod
    def of_symbols(cls, standings: Mapping[str, "Standing"]) -> "Standing":
        """Both tables gain a `symbol`. One whose bars stop before the others' is left out."""
        times = [one.as_of for one in standings.values() if one.as_of is not None]
        latest = max(times, default=None)
        current = {
            symbol: one
            for symbol, one in standings.items()
            if latest is not None and one.as_of is not None and latest - one.as_of <= _STALE
        } or standings

        zones = {one.zone for one in current.values() if one.zone}
        zone = "UTC" if len(zones) > 1 else next(iter(zones), None)
        held = _joined({symbol: one._held_in(zone) for symbol, one in current.items()})
        to_place = _joined({symbol: one.to_place for symbol, one in current.items()})
        flags = (
            any(getattr(one, name) for one in current.values()) for name in ("is_current", "is_unfinished")
        )
        is_current, is_unfinished = flags
        said: dict[str, list[str]] = {}
        for symbol, one in current.items():
            for sentence in one.ahead:
                said.setdefault(sentence, []).append(symbol)
        ahead = tuple(f"{listed(symbols)}: {sentence}" for sentence, symbols in said.items())
        return cls(held, to_place, zone, latest, is_current, is_unfinished, ahead=ahead)

    @property
    def position(self) -> pd.DataFrame:
        times = pd.DatetimeIndex(self.held["entry_time"], copy=True)
        return _frame(self.held).assign(
            entry_time=times.tz_localize("UTC").tz_convert(self.zone) if self.zone else times
        )

    @property
    def orders(self) -> pd.DataFrame:
        return _frame(self.to_place)

    def closed_out(self) -> "Standing":
        held, to_place = (
            {name: one[:0] for name, one in each.items()} for each in (self.held, self.to_place)
        )
        return replace(self, held=held, to_place=to_place, is_current=False)

    def _held_in(self, zone: str | None) -> Columns:
        """Beside times, a date is its midnight."""
        if self.zone or not zone:
            return self.held
        midnights = pd.DatetimeIndex(self.held["entry_time"]).tz_localize(zone, True, "shift_forward")
        return self.held | {"entry_time": midnights.tz_convert(None).to_numpy()}

    def parts(self) -> Iterator[parts.Part]:
        if not self.is_current:
            return
        held, to_place = self.position, self.orders
        count = len(to_place)
        orders = f"{counted(count, 'order').capitalize() if count else 'No orders'} for the next bar"
        when = age = ""
        if self.as_of is not None:
            when, age = f", from the close of {self.as_of:%Y-%m-%d %H:%M}", f", {_age(_now() - self.as_of)}"
        begun = (
            " That bar has begun, and the position includes what it has filled so far." * self.is_unfinished
        )
        # A model's text must be the same whenever it is asked for, so it has no age.
        for readers, ago in ((parts.MODEL, ""), (parts.PEOPLE, age)):
            yield parts.Finding([f"{_holding(held)}. {orders}{when}{ago}.{begun}"], "verdict", to=readers)
        if self.ahead:
            yield parts.Finding(self.ahead)
        for rows, noun in ((held, "entry"), (to_place, "order")):
            if len(rows):
                said = [name for name in rows if (rows[name].notna() & (rows[name] != "")).any()]
                sheet = Sheet.of(rows[said], _UNITS, self.tick_size, ("open_pnl", "open_pnl_money"), noun)
                yield parts.Table(replace(sheet, said_once=("symbol",)), "whole")


def standings(traded: Sequence[Traded], trade: Trade, gained: float = 0.0) -> list[Standing]:
    """Trades them again, as if the data went on. The orders come from the last bar that has finished."""
    ends = [bars.stop == one.bar_count for one, _, bars in traded]
    cuts = [end and is_unfinished(one) for end, (one, _, _) in zip(ends, traded, strict=True)]

    def books_until(runs: Sequence[slice], unfinished: Sequence[bool]) -> Books:
        books = Books(len(traded), traced=False)
        for place, (traded_bars, signals, _) in enumerate(traded):
            books.open(place, traded_bars, signals, runs[place], gained)
        books.records["goes_on"] = True
        books.records["unfinished_bar"] = np.where(unfinished, books.records["last_bar"], -1)
        trade(books, runs, [not flag for flag in unfinished])
        return books

    whole = [bars for _, _, bars in traded]
    finished = [slice(bars.start, bars.stop - cut) for bars, cut in zip(whole, cuts, strict=True)]
    now = books_until(whole, cuts)
    then = books_until(finished, [False] * len(cuts)) if any(cuts) else now
    found = []
    for place, ((traded_bars, signals, _), bars) in enumerate(zip(traded, finished, strict=True)):
        position = _position(*_book(now, place), traded_bars, signals)
        orders, as_of, ahead = [], None, list[str]()
        if bars.start < bars.stop:
            next_bar = NextBar(traded_bars, bars, cuts[place])
            then.carry_across(place, next_bar.events)
            orders = NextOrders(*_book(then, place), traded_bars, signals, bars, next_bar).all()
            as_of, ahead = close_of(traded_bars, bars.stop - 1), list(next_bar.sentences() if orders else ())
        loaded, tick = traded_bars.setting.bars, traded_bars.setting.instrument.tick_size
        tables = position, orders_table(orders), None if loaded.is_daily else loaded.zone
        found.append(Standing(*tables, as_of, ends[place], cuts[place], tick, tuple(ahead)))
    return found


def is_unfinished(traded_bars: TradedBars) -> bool:
    """A daily bar does not show that it is, so today's goes by the clock."""
    if traded_bars.prices["last_bar_is_cut"] or not traded_bars.setting.bars.is_daily:
        return bool(traded_bars.prices["last_bar_is_cut"])
    return close_of(traded_bars, traded_bars.bar_count - 1) > _now()


def close_of(traded_bars: TradedBars, bar: int) -> pd.Timestamp:
    setting, frame = traded_bars.setting, traded_bars.frame
    loaded, instrument = setting.bars, setting.instrument
    if loaded.is_daily:
        regular = instrument.session(instrument.default_session)
        minute = int(daily_closes(instrument, regular, frame.last_dates[bar : bar + 1])[0])
    else:
        minute = int(loaded.utc[frame.last_rows_of(np.array([bar]))[0]]) + loaded.minutes
    return _timestamp(minute, instrument.zone)


@lru_cache(maxsize=16)
def _timestamp(minute: int, zone: str) -> pd.Timestamp:
    return pd.Timestamp(minute, unit="m", tz=zone).as_unit("ns")


def _now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def _book(books: Books, place: int) -> tuple[Any, Any]:
    book = books.records.view(_BOOK_BY_NAME)[place]
    return book, books.lots[place][: book.lot_count].view(_LOT_BY_NAME)


def _position(book: Any, lots: Any, traded_bars: TradedBars, signals: Signals) -> Columns:
    sign, entries, quantities = book.sign, lots["entry"], lots["quantity"]
    gain = sign * traded_bars.frame.column("close")[book.last_bar] - entries
    levels = sign * np.array([[stop_of(lot), target_of(lot)] for lot in lots], float).reshape(-1, 2)
    stops, targets = np.where(np.isinf(levels), np.nan, levels).round(10).T
    point_money = book.point_money if has_point_value(traded_bars.setting.instrument) else np.nan
    return {
        "side": np.full(len(lots), SIDE_NAMES[sign], object),
        "quantity": quantities * signals.rules["contracts"],
        "entry_time": traded_bars.setting.bars.utc[lots["entry_row"]].astype("M8[m]").astype("M8[ns]"),
        "entry_price": (sign * entries).round(10),
        "open_pnl": gain.round(10),
        "open_pnl_money": (gain * quantities * point_money).round(6),
        "stop": stops,
        "target": targets,
    }


def orders_table(orders: Sequence[Order]) -> Columns:
    return {
        name: np.array([order[at] for order in orders], float if name in _NUMBERS else object)
        for at, name in enumerate(Order._fields)
    }


def _joined(tables: Mapping[str, Columns]) -> Columns:
    each = list(tables.values())
    first = next(iter(each[0]))
    symbols = np.repeat(np.array(list(tables), object), [len(one[first]) for one in each])
    return {"symbol": symbols} | {name: np.concatenate([one[name] for one in each]) for name in each[0]}


def _frame(columns: Columns) -> pd.DataFrame:
    return pd.DataFrame(
        {n: text_array(one.tolist()) if one.dtype == object else one for n, one in columns.items()}
    )


def _holding(held: pd.DataFrame) -> str:
    if not len(held):
        return "Flat"
    if "symbol" in held:
        return f"Holds {counted(held['symbol'].nunique(), 'symbol')}"
    units = held["quantity"].sum()
    return f"{held['side'].iloc[0].capitalize()} {units:,.10g} unit{'s' * int(units != 1)}"


def _age(age: pd.Timedelta) -> str:
    for unit, least in (("day", 2), ("hour", 2)):
        if (count := age // pd.Timedelta(1, unit)) >= least:
            return f"{counted(count, unit)} ago"
    return f"{counted(max(age // pd.Timedelta(minutes=1), 0), 'minute')} ago"
