"""The position and the orders as tables, and as the parts that lead a card."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest.broker.books import Books, Signals
from barb_notebook.backtest.broker.position import stop_of, target_of
from barb_notebook.backtest.showing import UNITS
from barb_notebook.backtest.standing.next_bar import NextBar
from barb_notebook.backtest.standing.orders import NextOrders, Order
from barb_notebook.backtest.strategy.amounts import SIDE_NAMES
from barb_notebook.backtest.traded_bars import TradedBars
from barb_notebook.engine.kinds import Kind
from barb_notebook.frames.alignment import session_closes
from barb_notebook.instruments.catalogue import has_point_value
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.results import Sheet, Unit, parts
from barb_notebook.results.table import Column, frame_of, text_array
from barb_notebook.wording import counted, listed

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
_STALE = pd.Timedelta(days=5)  # longer than a weekend with holidays around it


@dataclass(frozen=True)
class Standing:
    position: pd.DataFrame
    orders: pd.DataFrame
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

        def joined(name: str) -> pd.DataFrame:
            tables = {symbol: getattr(one, name) for symbol, one in current.items()}
            tables = {symbol: one for symbol, one in tables.items() if len(one)} or dict(
                [*tables.items()][:1]
            )
            zones = {getattr(one.dtypes.get("entry_time"), "tz", None) for one in tables.values()}
            if len(zones) > 1 and None not in zones:
                tables = {
                    s: t.assign(entry_time=t["entry_time"].dt.tz_convert("UTC")) for s, t in tables.items()
                }
            return pd.concat(tables, names=["symbol"]).reset_index(0).reset_index(drop=True)

        flags = (
            any(getattr(one, name) for one in current.values()) for name in ("is_current", "is_unfinished")
        )
        is_current, is_unfinished = flags
        said: dict[str, list[str]] = {}
        for symbol, one in current.items():
            for sentence in one.ahead:
                said.setdefault(sentence, []).append(symbol)
        ahead = tuple(f"{listed(symbols)}: {sentence}" for sentence, symbols in said.items())
        return cls(joined("position"), joined("orders"), latest, is_current, is_unfinished, ahead=ahead)

    def parts(self) -> Iterator[parts.Part]:
        if not self.is_current:
            return
        held, count = self.position, len(self.orders)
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
        for rows, noun in ((held, "entry"), (self.orders, "order")):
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
        tick = traded_bars.setting.instrument.tick_size
        found.append(
            Standing(position, orders_table(orders), as_of, ends[place], cuts[place], tick, tuple(ahead))
        )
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
        regular = replace(setting, session=instrument.session(instrument.default_session))
        local = pd.Timestamp(session_closes(regular, frame.last_dates[[bar]].astype(np.int64))[0], unit="m")
        return local.as_unit("ns").tz_localize(instrument.zone, ambiguous=False, nonexistent="shift_forward")
    minute = int(loaded.utc[frame.last_rows_of(np.array([bar]))[0]]) + loaded.minutes
    return pd.Timestamp(minute, unit="m", tz=instrument.zone).as_unit("ns")


def _now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def _book(books: Books, place: int) -> tuple[Any, Any]:
    book = books.records.view(np.recarray)[place]
    return book, books.lots[place].view(np.recarray)[: book.lot_count]


def _position(book: Any, lots: Any, traded_bars: TradedBars, signals: Signals) -> pd.DataFrame:
    loaded, sign = traded_bars.setting.bars, book.sign
    stamps = loaded.utc[lots.entry_row]
    times = (
        Column(stamps // MINUTES_PER_DAY, Kind.DATE) if loaded.is_daily else Column(stamps, Kind.TIMESTAMP)
    )
    gain = sign * traded_bars.frame.column("close")[book.last_bar] - lots.entry
    stops, targets = (sign * np.array([*map(level, lots)], float) for level in (stop_of, target_of))
    point_money = book.point_money if has_point_value(traded_bars.setting.instrument) else np.nan
    columns = {
        "side": text_array([SIDE_NAMES[sign]] * len(lots)),
        "quantity": lots.quantity * signals.rules["contracts"],
        "entry_time": times.to_pandas(loaded.zone),
        "entry_price": (sign * lots.entry).round(10),
        "open_pnl": gain.round(10),
        "open_pnl_money": (gain * lots.quantity * point_money).round(6),
        "stop": np.where(np.isinf(stops), np.nan, stops).round(10),
        "target": np.where(np.isinf(targets), np.nan, targets).round(10),
    }
    return frame_of(columns)


def orders_table(orders: Sequence[Order]) -> pd.DataFrame:
    columns = {name: [getattr(order, name) for order in orders] for name in Order._fields}
    return frame_of(
        {n: np.array(one, float) if n in _NUMBERS else text_array(one) for n, one in columns.items()}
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
