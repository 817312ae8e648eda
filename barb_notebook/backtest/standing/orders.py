"""The orders for the next bar, read from a book that has taken its last bar's signals.

As in the fill loop, a side's prices are multiplied by its sign until they are written down.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from barb_notebook.backtest.broker.books import Signals
from barb_notebook.backtest.broker.lookups import rounded_down, rounded_up
from barb_notebook.backtest.broker.position import UNIT_SLACK, stop_of, target_of
from barb_notebook.backtest.early_closes import leaves_by_the_clock
from barb_notebook.backtest.records import EXIT_REASONS, NEVER
from barb_notebook.backtest.standing.next_bar import NextBar
from barb_notebook.backtest.strategy.amounts import (
    AT_THE_CLOSE,
    AT_THE_OPEN,
    FOR_THE_DAY,
    IN_R,
    ORDER_TYPES,
    PERCENT,
    PLAIN,
    RISKED_MONEY,
    RISKED_PERCENT,
    SIDE_NAMES,
    Amount,
)
from barb_notebook.backtest.strategy.rules import Side
from barb_notebook.backtest.traded_bars import TradedBars
from barb_notebook.engine.kinds import as_floats
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY, clock_text
from barb_notebook.wording import counted

ONE_BAR, ONCE_FILLED = "1 bar", "once the entry fills"
_NEAR_RUIN = 0.1  # of the price. Further off, it is no order that anyone would place.
_UNITS, _ACTIONS = {PERCENT: "%", IN_R: "R"}, {1: "buy", -1: "sell"}
_DISTANCES = ("stop_loss", "take_profit", "trailing_stop", "trail_after", "breakeven_at", "scale_out")


class Order(NamedTuple):
    action: str
    type: str
    price: float
    quantity: float
    good_for: str
    reason: str
    distance: float = np.nan  # in points, from the fill or the best price
    condition: str = ""


class _Entry(NamedTuple):
    """One that is yet to fill. Whatever hangs on the unseen bar is NaN."""

    side: Side
    quantity: float
    price: float  # at which it is likeliest to fill
    stop: float
    target: float
    value: Callable[[Amount], float]
    shares: float = 1.0


class NextOrders:
    def __init__(
        self, book: Any, lots: Any, traded_bars: TradedBars, signals: Signals, bars: slice, next_bar: NextBar
    ) -> None:
        """`lots` are the entries held. The book has been carried across the next bar's events."""
        self._book, self._lots, self._signals, self._bar = book, lots, signals, bars.stop - 1
        self._next, self._tick = next_bar, traded_bars.tick_at(self._bar)
        self._close = float(traded_bars.frame.column("close")[self._bar]) / next_bar.ratio + next_bar.gap
        self._held = next(
            (side for side in signals.rules.sides if len(lots) and side.sign == book.sign), None
        )
        self._quantity, self._starts_date = float(lots["quantity"].sum()), book.date_last_bar <= self._bar
        self._equity = (
            book.cash + lots["quantity"] @ (book.sign * self._close - lots["entry"]) * book.point_money
        )
        date, calendar = int(traded_bars.dates[self._bar]), calendar_of(traded_bars.setting.instrument)
        holiday = None if traded_bars.ends_at_holiday_close else traded_bars.holiday_close
        self._closes_early = bool(
            traded_bars.prices["last_date_is_cut"] and (holiday or calendar.early_closes(date, date))
        )
        self._last_close = "at the session's close" + (
            f", which on this holiday is at {clock_text(holiday % MINUTES_PER_DAY)}" if holiday else ""
        )

    def all(self) -> list[Order]:
        """Those of several entries that differ only in quantity are one order."""
        merged: dict[str, Order] = {}
        for order in (*self._exits(), *self._entries()):
            key = repr(order._replace(quantity=0))
            so_far = merged[key].quantity if key in merged else 0.0
            merged[key] = order._replace(quantity=so_far + order.quantity * self._signals.rules["contracts"])
        return list(merged.values())

    def _exits(self) -> Iterator[Order]:
        if not (side := self._held):
            return
        if self._book.exit_is_due:
            yield _leaving(
                side, "market", self._quantity, "signal", "in the old contract" * bool(self._next.gap)
            )
            return
        if self._next.gap:
            order = _leaving(side, "market", self._quantity, "roll", "in the old contract")
            yield from (order, order._replace(action=_ACTIONS[side.sign], condition="in the new contract"))
        for lot in self._lots:
            yield from self._stop_held(side, lot)
            yield from self._targets_held(side, lot)
        yield from self._account_stop(side)
        if side["exit_order"] == AT_THE_OPEN and self._next.may_hold(side["exit"]):
            yield _leaving(side, "open", self._quantity, "signal", f"if {side['exit'].text}")
        yield from self._at_the_close(side, self._quantity, self._bar + 2 - self._book.entered_bar)

    def _stop_held(self, side: Side, lot: Any) -> Iterator[Order]:
        level, words = stop_of(lot), []
        if np.isfinite(lot.later_trail):
            start = f" once that reaches {_number(side.sign * lot.trail_at)}" * bool(lot.trail_at < np.inf)
            words.append(f"trails {_number(lot.later_trail)} behind the best price{start}")
        if np.isfinite(lot.breakeven_at) and lot.entry > level:
            words.append(f"moves to the entry once the price reaches {_number(side.sign * lot.breakeven_at)}")
        if np.isfinite(level) or words:
            is_moved = level > lot.stop + self._book.tie or not np.isfinite(level)
            moved = "trailing_stop" if np.isfinite(level) or lot.later_trail < np.inf else "breakeven"
            reason = moved if is_moved else EXIT_REASONS[lot.stop_reason]
            order = _level(side, "stop", level, lot.quantity, reason, *words)
            yield order._replace(distance=_or_null(lot.later_trail))

    def _targets_held(self, side: Side, lot: Any) -> Iterator[Order]:
        level, left, parts = target_of(lot), lot.quantity, []
        for index, step in enumerate(side["scale_out"]):
            value = self._value(step.distance, lot.signal_bar)
            away = _points(step.distance, value, lot.paid / lot.shares, lot.risk, lot.signal_shares)
            if not lot.scaled >> index & 1:
                parts.append(
                    (rounded_up(lot.entry + away, lot.tick), self._units(step.share * lot.first_quantity))
                )
        for price, quantity in sorted(parts, key=lambda part: part[0]):
            if price <= level + self._book.tie and (quantity := min(quantity, left)):
                yield _level(side, "limit", price, quantity, "scale_out")
                left -= quantity
        if np.isfinite(level) and left > lot.first_quantity * UNIT_SLACK:
            reason = "target" if level < lot.target - self._book.tie else EXIT_REASONS[lot.target_reason]
            yield _level(side, "limit", level, left, reason)

    def _account_stop(self, side: Side) -> Iterator[Order]:
        book, close = self._book, side.sign * self._close
        money = self._quantity * book.point_money
        equity, limit = self._equity, side["max_daily_loss"]
        floor = max(equity - limit, book.ruin_floor) if limit and self._starts_date else book.floor
        level = close - (equity - floor) / money
        if level <= min(map(stop_of, self._lots)) and side["pyramid"] == 1:
            return
        if floor > book.ruin_floor:
            yield _level(side, "stop", level, self._quantity, "daily_loss")._replace(good_for="day")
        elif close - level < _NEAR_RUIN * abs(close):
            yield _level(side, "stop", level, self._quantity, "ruin")

    def _at_the_close(self, side: Side, quantity: float, bars_held: int, *first: str) -> Iterator[Order]:
        if side["exit_bars"] == bars_held:
            yield _leaving(side, "close", quantity, "timeout", *first, "at the bar's close")
            return
        if side["flat_at_close"] or (self._closes_early and leaves_by_the_clock(side)):
            order = _leaving(side, "close", quantity, "session_close", *first, self._last_close)
            yield order._replace(good_for="day")
        if side["exit_order"] == AT_THE_CLOSE and self._next.may_hold(side["exit"]):
            yield _leaving(side, "close", quantity, "signal", *first, f"if {side['exit'].text}")

    def _entries(self) -> Iterator[Order]:
        book, cap = self._book, self._signals.rules["max_trades_per_day"] or np.inf
        left = cap if self._starts_date else (cap - book.entries_today if not book.is_halted else 0)
        if book.is_ruined or left <= 0:
            return
        entries = [entry for side in self._signals.rules.sides if (entry := self._entry(side))]
        for entry in entries:
            order, side = self._entering(entry), entry.side
            words = [order.condition]
            is_held = self._held is not None and not book.exit_is_due
            if is_held and self._held is not side and side["reverse"]:
                yield from self._reversal(entry, order)
            elif not book.has_room or (
                is_held and (self._held is not side or len(self._lots) >= side["pyramid"])
            ):
                words.append("if an exit has made room by then")
            if len(entries) > 1 and (left == 1 or not side["reverse"]):
                words.append(f"unless the {SIDE_NAMES[-side.sign]} entry has filled")
            elif len(entries) > 1:
                words.append(f"also closes the {SIDE_NAMES[-side.sign]} entry if that has filled")
            if np.isnan(entry.quantity):
                words.append(f"size {self._size(entry)}")
            yield order._replace(condition=_joined(*words))
            yield from self._attached(entry)

    def _reversal(self, entry: _Entry, order: Order) -> Iterator[Order]:
        """Beyond the position's own stops there is none, since they would have sold it already."""
        if order.type == "stop" and all(stop_of(lot) >= -entry.price for lot in self._lots):
            return
        held = f"if still {SIDE_NAMES[-entry.side.sign]}" * (order.type != "market")
        yield order._replace(
            quantity=self._quantity, reason="reverse", condition=_joined(order.condition, held)
        )

    def _size(self, entry: _Entry) -> str:
        size = entry.side["size"]
        value = entry.value(size)
        text = size.text if np.isnan(value) else _number(value)
        if size.unit == PERCENT and value > 0:
            money = value / 100 * (self._equity + self._book.outside)
            about = self._units(money / (abs(self._close) * self._book.point_money))
            return f"{text}%, which is {_number(about)} at the last close"
        return f"risk {text}{'%' * (size.unit == RISKED_PERCENT)}" if size.unit >= RISKED_MONEY else text

    def _entry(self, side: Side) -> _Entry | None:
        sign, order = side.sign, self._book[side.name]["working"]
        if side["order"] in (AT_THE_CLOSE, AT_THE_OPEN):
            if not self._next.may_hold(side["entry"]):
                return None
            value, size = self._next.number, side["size"]
            stop, target = (
                sign * value(side[name]) if side[name] else unset
                for name, unset in (("stop_price", -np.inf), ("exit_target", np.inf))
            )
            if side["order"] == AT_THE_OPEN:
                stop, target = (
                    np.maximum(stop, order["moving_stop"]),
                    np.minimum(target, order["moving_target"]),
                )
            else:
                stop = np.nan if side["moving_stop"] else stop
                target = np.nan if side["moving_target"] else target
            quantity = 1.0 if not size else self._units(value(size)) if size.unit == PLAIN else np.nan
            return None if quantity <= 0 else _Entry(side, quantity, sign * self._close, stop, target, value)

        def at_signal(amount: Amount) -> float:
            return self._value(amount, order["signal_bar"])

        distances = [at_signal(amount) for name, amount in side.amounts() if name in _DISTANCES]
        is_usable = (
            all(one > 0 for one in distances)
            and not np.isnan([order["stop_price"], order["target_price"]]).any()
        )
        if not (order["is_working"] and order["quantity"] > 0 and is_usable):
            return None
        stop, target = (
            max(order["stop_price"], order["moving_stop"]),
            min(order["target_price"], order["moving_target"]),
        )
        price = order["price"] if side.rests else sign * self._close
        return _Entry(side, order["quantity"], price, stop, target, at_signal, order["shares"])

    def _entering(self, entry: _Entry) -> Order:
        side, order = entry.side, self._book[entry.side.name]["working"]
        price, good_for, words = np.nan, ONE_BAR, []
        if side.rests:
            price, good_for = side.sign * entry.price, counted(int(order["last_bar"]) - self._bar, "bar")
            if side["good_for"] == FOR_THE_DAY or order["last_bar"] == NEVER:
                good_for = "day" if side["good_for"] == FOR_THE_DAY or side["flat_at_close"] else "ever"
        elif side["order"] in (AT_THE_CLOSE, AT_THE_OPEN) and not side["entry"].node.is_constant:
            words.append(f"if {side['entry'].text}")
        if side["order"] not in (AT_THE_CLOSE, AT_THE_OPEN):
            limits = ((order["stop_price"], side.sign > 0), (order["target_price"], side.sign < 0))
            bounds = [
                f"{'above' if is_above else 'below'} {_number(side.sign * level)}"
                for level, is_above in limits
                if np.isfinite(level)
            ]
            words += [f"only {' and '.join(bounds)}"] * bool(bounds)
        kind = ORDER_TYPES[side["order"]]
        return Order(
            _ACTIONS[side.sign], kind, price, entry.quantity, good_for, "entry", np.nan, _joined(*words)
        )

    def _attached(self, entry: _Entry) -> Iterator[Order]:
        """What protects an entry from the moment that it fills."""
        side, quantity = entry.side, entry.quantity
        loss = self._away(entry, side["stop_loss"], 0.0)
        first_stop = side.sign * entry.value(side["stop_price"]) if side["stop_price"] else -np.inf
        risk = float(np.minimum(loss, entry.price - first_stop))

        def said(amount: Amount | None, points: float, wording: str = "{} from the fill") -> str:
            if amount is None:
                return ""
            value = entry.value(amount) if amount.unit != PLAIN else points
            return wording.format(
                (amount.text if np.isnan(value) else _number(value)) + _UNITS.get(amount.unit, "")
            )

        def level(kind: str, price: float, points: float, count: float, reason: str, *words: str) -> Order:
            names = ("stop_price", "moving_stop") if kind == "stop" else ("exit_target", "moving_target")
            unknown = [f"at {side[name].text}" for name in names if side[name] and np.isnan(price)]
            nearer = "whichever is nearer" * bool(abs(price) != np.inf and abs(points) != np.inf)
            price = (rounded_down if kind == "stop" else rounded_up)(
                price, self._tick if np.isfinite(price) else 0
            )
            order = _level(
                side, kind, price, count, reason, ONCE_FILLED, *unknown, words[0], nearer, *words[1:]
            )
            return order._replace(distance=_or_null(points))

        trail, start, even, reward = (
            self._away(entry, side[name], risk)
            for name in ("trailing_stop", "trail_after", "breakeven_at", "take_profit")
        )
        moves = (
            said(side["trailing_stop"], trail, "trails {} behind the best price")
            + said(side["trail_after"], start, " once that has gone {}"),
            said(side["breakeven_at"], even, "moves to the entry once the price has gone {}"),
        )
        if side["stop_loss"] or entry.stop != -np.inf:
            reason = "stop" if side.has("stop_loss", "stop_price") else "trailing_stop"
            yield level("stop", entry.stop, loss, quantity, reason, said(side["stop_loss"], loss), *moves)
        elif any(moves):
            yield level(
                "stop", -np.inf, trail, quantity, "trailing_stop" if moves[0] else "breakeven", *moves
            )
        if limit := side["max_daily_loss"]:
            words = f"where the date's loss reaches {_number(limit)}"
            yield _level(side, "stop", np.nan, quantity, "daily_loss", ONCE_FILLED, words)._replace(
                good_for="day"
            )
        left = quantity
        for step in side["scale_out"]:
            if part := self._units(step.share * quantity):
                away, left = self._away(entry, step.distance, risk), left - part
                yield level("limit", np.inf, away, part, "scale_out", said(step.distance, away))
        if side["take_profit"] or entry.target != np.inf:
            reason = "take_profit" if entry.target == np.inf else "target"
            words = said(side["take_profit"], reward)
            yield level("limit", entry.target, reward, left or quantity, reason, words)
        if side["order"] != AT_THE_CLOSE:
            adds = self._held is side and not self._book.exit_is_due
            bars_held = self._bar + 2 - self._book.entered_bar if adds and side["exit_bars"] != 1 else 1
            yield from self._at_the_close(side, quantity, bars_held, ONCE_FILLED)

    def _away(self, entry: _Entry, amount: Amount | None, risk: float) -> float:
        points = _points(amount, entry.value(amount), entry.price, risk, entry.shares) if amount else np.inf
        return rounded_up(points, self._tick) if np.isfinite(points) else points

    def _value(self, amount: Amount, bar: int) -> float:
        values = as_floats(self._signals.values[amount.node])
        return float(values[bar] if values.ndim else values)

    def _units(self, quantity: float) -> float:
        return float(np.floor(quantity + UNIT_SLACK)) if self._book.prices["whole_units"] else quantity


def _leaving(side: Side, kind: str, quantity: float, reason: str, *words: str) -> Order:
    return Order(_ACTIONS[-side.sign], kind, np.nan, quantity, ONE_BAR, reason, np.nan, _joined(*words))


def _level(side: Side, kind: str, price: float, quantity: float, reason: str, *words: str) -> Order:
    """One that a close may move is good only until then."""
    moves = side.has("moving_stop", "breakeven_bars") if kind == "stop" else side.has("moving_target")
    good_for = ONE_BAR if moves else "day" if side["flat_at_close"] else "ever"
    order = _leaving(side, kind, quantity, reason, *words)
    return order._replace(price=_or_null(side.sign * price), good_for=good_for)


def _points(amount: Amount, value: float, entry: float, risk: float, shares: float) -> float:
    return value * {PERCENT: abs(entry) / 100, IN_R: risk}.get(amount.unit, 1 / shares)


def _or_null(value: float) -> float:
    return round(float(value), 10) if np.isfinite(value) else np.nan


def _number(value: float) -> str:
    return f"{value:,.7g}" if abs(value) < 10_000 else f"{value:,.2f}".removesuffix(".00")


def _joined(*words: str) -> str:
    return "; ".join(filter(None, words))
