"""Rebalancing to target weights: decided at a span's last close, and traded at the next open."""

from typing import Any

import numpy as np

from barb_notebook.backtest.portfolio.decisions import span_ends
from barb_notebook.backtest.portfolio.members import Universe
from barb_notebook.backtest.portfolio.statement import DATA_ENDED, FILL, REBALANCE, TradedPeriod
from barb_notebook.backtest.records import COSTS, END, RUIN
from barb_notebook.backtest.tables import ROLL, SPLIT
from barb_notebook.frames.period import Period
from barb_notebook.runtime.compiled import inner_kernel, kernel

_SAME_QUANTITY = 1e-9  # a smaller share of a position is rounding, not a trade


class Rotation:
    def __init__(self, universe: Universe, first_prices: np.ndarray | None) -> None:
        self.universe, self._first_prices = universe, first_prices

    def trade(self, period: Period, row: int, gained: float, sells_at_end: bool) -> TradedPeriod:
        universe, terms = self.universe, self.universe.latest.terms[row]
        days = universe.days_in(period)
        dates = np.append(universe.dates[days], universe.date_after(days.stop - 1))
        deciding = span_ends(dates, terms.rebalance)[:-1] + days.start
        weights, opens = self._weights(row, deciding), universe.opens
        filled = deciding[deciding < days.stop - 1]
        if self._first_prices is not None:
            opens = opens.copy()
            opens[:, filled + 1] = self._first_prices[:, filled + 1]
        is_whole = [
            terms.whole_units and m.instrument.kind in ("futures", "stocks") for m in universe.members
        ]
        events = universe.events[universe.events["row"] > days.start]
        fills = np.empty(2 * np.count_nonzero(weights) + len(universe.symbols) + 2 * len(events), FILL)
        daily, opening = np.empty(days.stop - days.start), terms.capital + gained
        due, goes_on = np.zeros(len(is_whole)), universe.last_days == len(universe.dates) - 1
        count, trades, too_small = _rebalance(
            (opens, universe.closes, universe.point_values),
            (universe.last_days + goes_on, np.array(is_whole), universe.splits_after(days.stop - 1)),
            events,
            np.append(deciding, -1),
            weights,
            np.array([member.terms[row].costs for member in universe.members], COSTS),
            (opening, days.start, sells_at_end),
            daily,
            fills,
            due,
        )
        fills = fills[:count].copy()
        fills["stamp"] = universe.dates[fills["day"]]
        slippage = np.array([member.terms[row].costs.slippage for member in universe.members])
        slipped = float(
            (np.abs(fills["quantity"]) * (fills["reason"] != SPLIT))
            @ (slippage * universe.point_values)[fills["symbol"]]
        )
        stamps, idle = universe.dates[days], self._warm_up(row, filled, weights[: len(filled)], days)
        return TradedPeriod(
            days,
            opening,
            daily,
            stamps,
            daily,
            fills,
            trades,
            slipped,
            idle=idle,
            too_small=too_small,
            due=due,
        )

    def _weights(self, row: int, deciding: np.ndarray) -> np.ndarray:
        """A symbol that is closed on a deciding date goes by its latest bar, unless its data has ended."""
        universe = self.universe
        weights, leverages = np.zeros((2, len(universe.symbols), len(deciding)))
        stamps = np.full(weights.shape, np.iinfo(np.int32).min)
        deciding_dates = universe.dates[deciding].astype(np.int32)
        for index, member in enumerate(universe.members):
            own = member.decisions[row]
            latest = own.dates.searchsorted(deciding_dates, "right") - 1
            live = slice(latest.searchsorted(0), deciding.searchsorted(universe.last_days[index], "right"))
            weights[index, live], leverages[index, live] = (
                own.weights[latest[live]],
                own.leverages[latest[live]],
            )
            if own.stamps is not None:
                stamps[index, live] = own.stamps[latest[live]]
        weights *= stamps == stamps.max(axis=0)  # one that missed a comparison has lost its place in it
        totals = np.abs(weights).sum(axis=0)
        return np.ascontiguousarray(np.divide(weights * leverages, totals, out=weights, where=totals > 0).T)

    def _warm_up(self, row: int, deciding: np.ndarray, weights: np.ndarray, days: slice) -> int:
        """The dates before the first trade that the rules could make, if they missed a rebalance for it."""
        known_from = np.min([member.decisions[row].known_from for member in self.universe.members], axis=0)
        is_ready = (
            self.universe.dates[deciding] >= known_from.max(initial=self.universe.dates[0])
        ) | weights.any(axis=1)
        return int(deciding[first]) + 1 - days.start if is_ready.any() and (first := is_ready.argmax()) else 0


@inner_kernel
def _fill(
    fill: Any, about: tuple[int, int, int], held: float, change: float, price: float, value: float, costs: Any
) -> float:
    """Writes the fill, and gives the money that it takes."""
    price += costs.slippage * np.sign(change)
    closed = min(abs(change), abs(held)) if change * held < 0 else 0.0
    cost = abs(change) * (costs.fee + abs(price) * value * costs.share)
    fill.quantity, fill.price, fill.cost = (
        change,
        price,
        cost + closed * costs.commission * value + costs.order_fee,
    )
    fill.symbol, fill.day, fill.reason = about
    return change * price * value + fill.cost


@kernel
def _rebalance(
    prices: tuple[np.ndarray, np.ndarray, np.ndarray],
    members: tuple[np.ndarray, np.ndarray, np.ndarray],
    events: np.ndarray,
    deciding: np.ndarray,
    weights: np.ndarray,
    costs: np.ndarray,
    start: tuple[float, int, bool],
    daily: np.ndarray,
    fills: np.ndarray,
    due: np.ndarray,
) -> tuple[int, int, int]:
    """Writes the last three. Counts the fills, the positions opened and the targets under one unit."""
    last_days, is_whole, coming_splits = members
    opens, closes, point_values = prices
    cash, first_day, sells_at_end = start
    symbols, last_day = len(point_values), first_day + len(daily) - 1
    held, wanted, marks = np.zeros(symbols), np.zeros(symbols), np.zeros(symbols)
    count = trades = too_small = decided = passed = 0
    is_ruined = cash <= 0
    for day in range(first_day, last_day + 1):
        while passed < len(events) and events[passed].row == day:
            event, symbol = events[passed], events[passed].bar
            before, value, charged, passed = held[symbol], point_values[symbol], costs[symbol], passed + 1
            held[symbol], wanted[symbol] = _after_split(before, wanted[symbol], event.ratio, is_whole[symbol])
            cash += held[symbol] * event.dividend * value
            if before and event.is_roll:
                cash -= _fill(
                    fills[count], (symbol, day, ROLL), before, -before, marks[symbol], value, charged
                )
                cash -= _fill(
                    fills[count + 1],
                    (symbol, day, ROLL),
                    0.0,
                    before,
                    marks[symbol] + event.gap,
                    value,
                    charged,
                )
                count += 2
            elif before and event.ratio != 1:
                fill, count = fills[count], count + 1
                fill.quantity, fill.price, fill.cost = held[symbol] - before, 0.0, 0.0
                fill.symbol, fill.day, fill.reason = symbol, day, SPLIT
            marks[symbol] = marks[symbol] / event.ratio + event.gap
        equity = cash
        for at_close in (False, True):
            equity = cash
            for symbol in range(symbols):
                before, target, reason = held[symbol], wanted[symbol], REBALANCE
                if before == 0 and target == 0:
                    continue
                price = closes[symbol, day] if at_close else opens[symbol, day]
                if at_close:
                    target = before
                    if is_ruined or (day == last_day and sells_at_end):
                        target, reason, price = 0.0, RUIN if is_ruined else END, marks[symbol]
                    elif day == last_days[symbol] < last_day:
                        target, reason = 0.0, DATA_ENDED
                    wanted[symbol] = wanted[symbol] if reason == REBALANCE else 0.0
                elif not np.isnan(closes[symbol, day]):
                    marks[symbol] = closes[symbol, day]
                change, value = target - before, point_values[symbol]
                if not np.isnan(price) and abs(change) > _SAME_QUANTITY * abs(before):
                    paid = _fill(
                        fills[count], (symbol, day, reason), before, change, price, value, costs[symbol]
                    )
                    count, trades = count + 1, trades + (target != 0 and target * before <= 0)
                    cash, equity, held[symbol] = cash - paid, equity - paid, target
                equity += held[symbol] * marks[symbol] * value
            is_ruined |= equity <= 0
        daily[day - first_day] = equity
        if day == deciding[decided]:
            for symbol in range(symbols):
                weight, known = 0.0 if is_ruined else weights[decided, symbol], day
                while weight and np.isnan(closes[symbol, known]):
                    known -= 1
                worth = abs(closes[symbol, known]) * point_values[symbol]
                is_traded = weight != 0 and worth > 0 and day < last_days[symbol]
                wanted[symbol] = equity * weight / worth if is_traded else 0.0
                if is_traded and is_whole[symbol]:
                    wanted[symbol] = np.trunc(wanted[symbol] * (1 + _SAME_QUANTITY))
                    too_small += wanted[symbol] == 0
            decided += 1
    for symbol in range(symbols):
        before, target = _after_split(held[symbol], wanted[symbol], coming_splits[symbol], is_whole[symbol])
        due[symbol] = target - before if abs(target - before) > _SAME_QUANTITY * abs(before) else 0.0
    return count, trades, too_small


@inner_kernel
def _after_split(held: float, wanted: float, ratio: float, is_whole: bool) -> tuple[float, float]:
    if is_whole and wanted != held:
        return held * ratio, np.trunc(wanted * ratio * (1 + _SAME_QUANTITY))
    return held * ratio, wanted * ratio
