"""One account, walked through every minute."""

import math
from types import SimpleNamespace

from tests.backtest.reference.bars import EPSILON, POINT_VALUE, TICK, bars_of
from tests.backtest.reference.expressions import EXPRESSIONS, REMEMBERING, distance_of, value_of
from tests.backtest.reference.orders import Lot, Order, first_stop, follow, on_tick


class Reference:
    """`trades`, `fills` and `equity` (money at each bar's close) are filled in as it is made."""

    def __init__(self, frame, backtest):
        rules = backtest["strategy"]
        is_named = rules.keys() & {"slippage", "commission", "fee", "order_fee"}
        self.rules = rules = rules if is_named else rules | {"slippage": TICK, "fee": 2.25}
        self.bars, self.is_daily = bars_of(frame, backtest["from"]), backtest["from"] == "daily"
        signs = {"long": 1, "short": -1}
        self.sides = {sign: rules | rules[name] for name, sign in signs.items() if name in rules}
        self.sides = self.sides or {signs[rules["direction"]]: rules}
        self.slippage, self.is_cautious = rules.get("slippage", 0), rules.get("intrabar") != "nearest"
        self.trades, self.fills, self.equity, self.lots, self.orders = [], [], [], [], {}
        self.cash, self.position, self.exit_is_due, self.is_ruined = rules.get("capital", 0), -1, False, False
        self.closed, self.states = [], []  # each closed position's money and bar; the state at each close
        for index, bar in enumerate(self.bars):
            self.index, self.bar = index, bar
            if not self.index or self.bars[self.index - 1].date != self.bar.date:
                self.entries, self.is_halted = 0, False
                self.trades_before, self.closed_before = len(self.trades), len(self.closed)
                self.day_start = self.equity[-1] if self.equity else self.cash
            for minute in bar.minutes:
                self.minute = minute
                self.walk()
            self.close_bar()
            self.equity.append(self.worth(self.bar.close))

    def worth(self, price):
        return self.cash + sum(lot.gain(price) * lot.quantity * POINT_VALUE for lot in self.lots)

    def state(self, at_open=False):
        price, lots, nan = self.bar.open if at_open else self.bar.close, self.lots, math.nan
        units = sum(lot.quantity for lot in lots)
        entry = sum(lot.entry * lot.quantity for lot in lots) / units if lots else nan
        results = [money for money, _ in self.closed]
        return SimpleNamespace(
            position=lots[0].sign * units if lots else 0,
            entry_price=entry,
            last_entry_price=lots[-1].entry if lots else nan,
            bars_held=self.index - self.first_bar + (not at_open) if lots else nan,
            open_pnl=lots[0].sign * (price - entry) if lots else nan,
            trades_today=self.entries,
            losses_today=sum(money < -1e-6 for money in results[self.closed_before :]),
            pnl_today=sum(trade["pnl_money"] for trade in self.trades[self.trades_before :]),
            last_pnl=results[-1] if results else nan,
            loss_streak=next((at for at, money in enumerate(results[::-1]) if money >= -1e-6), len(results)),
            bars_since_exit=self.index - self.closed[-1][1] if results else nan,
            equity=self.worth(price),
        )

    def slip(self, rules):
        return 0 if rules.get("order") == "limit" else self.slippage

    def cost_of(self, price, quantity):
        commission = self.rules.get("commission", 0)
        share = price * float(commission[:-1]) / 100 if isinstance(commission, str) else 0
        return share + (self.rules.get("fee", 0) + self.rules.get("order_fee", 0) / quantity) / POINT_VALUE

    def floor(self):
        limits = [(0, "ruin")] if "capital" in self.rules else []
        if "max_daily_loss" in self.rules:
            limits.append((self.day_start - self.rules["max_daily_loss"], "daily_loss"))
        return max(limits, key=lambda limit: limit[0], default=(-math.inf, None))

    def floor_price(self):
        held = sum(lot.sign * lot.quantity for lot in self.lots) * POINT_VALUE
        return (self.floor()[0] - self.worth(0)) / held if self.lots and self.floor()[1] else None

    # Within a minute

    def walk(self):
        minute, opens_bar = self.minute, self.minute is self.bar.minutes[0]
        if self.exit_is_due or (opens_bar and self.lots and self.says_exit(at_open=True)):
            self.close_all(minute.open, "signal", counts_bar=False)
        self.settle(minute.open, on_path=False)
        if opens_bar:
            self.take_signals(at_open=True)
            self.settle(minute.open, on_path=False)
        high_first = minute.high - minute.open < minute.open - minute.low
        if self.is_cautious and self.lots:
            high_first = self.lots[0].sign < 0
        here = minute.open
        for goal in (*((minute.high, minute.low) if high_first else (minute.low, minute.high)), minute.close):
            if self.travel(here, goal):
                break
            here = goal
        for lot in self.lots:
            extreme = minute.high if lot.sign > 0 else minute.low
            lot.best, lot.on_path = (
                max(lot.best, minute.close if lot.on_path else extreme, key=lot.gain),
                False,
            )
            if lot.breakeven is not None and lot.gain(lot.best) >= lot.breakeven - EPSILON:
                lot.stop = (on_tick(lot.entry, -lot.sign), "breakeven")

    def levels(self):
        exits = [level for lot in self.lots for level in (lot.nearest_stop(), lot.nearest_target()) if level]
        prices = [*(level[0] for level in exits), *(order.price for order in self.orders.values())]
        return prices + ([] if self.floor_price() is None else [self.floor_price()])

    def travel(self, here, goal):
        """True if a cautious entry ended the minute."""
        way = 1 if goal > here else -1
        while True:
            ahead = [
                at for at in self.levels() if EPSILON < way * (at - here) <= way * (goal - here) + EPSILON
            ]
            here = min(ahead, key=lambda at: way * at, default=goal)
            if order := self.settle(here, on_path=True):
                self.end_cautiously(order, here, goal)
                return True
            if not ahead:
                return False

    def settle(self, price, on_path):
        """Gives the order whose cautious entry ends the minute, if there is one."""
        while True:
            self.see(price)
            self.take_stops(price)
            self.take_targets(price)
            reached = [order for order in self.orders.values() if self.reaches(order, price)]
            if not reached:
                return None
            order = min(reached, key=lambda order: (order.kind != "market", -order.sign))
            if self.enter(order, price, on_path) and on_path and self.is_cautious:
                return order

    def reaches(self, order, price):
        if self.lots and self.lots[0].sign != order.sign and not order.rules.get("reverse", True):
            return False
        beyond = order.sign * (price - order.price)
        return {"market": True, "stop": beyond >= -EPSILON, "limit": beyond <= EPSILON}[order.kind]

    def end_cautiously(self, order, here, goal):
        sign, minute = order.sign, self.minute
        worst = minute.low if sign > 0 else minute.high
        sure = max(goal, minute.close, key=lambda at: sign * at) if order.kind == "stop" else minute.close
        self.take_stops(here)
        price = here
        while lower := [
            at for at in self.levels() if sign * worst - EPSILON <= sign * at < sign * price - EPSILON
        ]:
            price = max(lower, key=lambda at: sign * at)
            self.take_stops(price)
        self.see(worst)
        while reached := [
            target[0]
            for target in (lot.nearest_target() for lot in self.lots)
            if target and sign * (sure - target[0]) >= -EPSILON
        ]:
            self.take_targets(sign * max(min(sign * at for at in reached), sign * here))
        self.see(sure)

    def see(self, price):
        for lot in self.lots:
            lot.seen.append(price)

    def take_stops(self, price):
        for lot in list(self.lots):
            if (stop := lot.nearest_stop()) and lot.gain(price) <= lot.gain(stop[0]) + EPSILON:
                self.close(lot, price, stop[1])
        if self.lots and self.worth(price) <= self.floor()[0] + 1e-6:
            reason = self.floor()[1]
            self.close_all(price, reason)
            self.is_halted, self.is_ruined = True, self.is_ruined or reason == "ruin"

    def take_targets(self, price):
        for lot in list(self.lots):
            while lot.quantity and (target := lot.nearest_target()):
                if lot.gain(price) < lot.gain(target[0]) - EPSILON:
                    break
                lot.targets = [other for other in lot.targets if other is not target]
                self.close(lot, price, target[1], target[2])

    # The position

    def enter(self, order, price, on_path=False, at_close=False):
        del self.orders[order.sign]
        rules, sign, signal = order.rules, order.sign, order.signal
        entry = price + sign * self.slip(rules)
        stop = first_stop(rules, sign, signal, entry)
        risk = None if stop is None else sign * (entry - stop)
        away = {
            name: distance_of(rules.get(name), signal, entry, risk)
            for name in ("take_profit", "trailing_stop", "trail_after", "breakeven_at")
        }
        targets = []
        for part in filter(None, rules.get("scale_out", "").split(", ")):
            share, at = part.split("% at ")
            if units := int(order.quantity * float(share) / 100):
                targets.append((entry + sign * distance_of(at, signal, entry, risk), "scale_out", units))
        if away["take_profit"] is not None:
            targets.append((entry + sign * away["take_profit"], "take_profit", None))
        if "exit_target" in rules:
            targets.append((value_of(rules, "exit_target", signal), "target", None))
        distances = [distance_of(rules.get("stop_loss"), signal, entry), *away.values()]
        distances += [sign * (target[0] - entry) for target in targets]
        distances += [sign * (entry - value_of(rules, "stop_price", signal))] if "stop_price" in rules else []
        targets.sort(
            key=lambda target: (
                target[1] != "scale_out",
                round(sign * target[0], 8) * (target[1] != "scale_out"),
            )
        )
        targets = [(on_tick(at, sign), *rest) for at, *rest in targets]
        if any(distance is not None and distance <= EPSILON for distance in distances) or order.quantity < 1:
            return False
        if self.is_halted or self.is_ruined or self.entries == rules.get("max_trades_per_day"):
            return False
        if self.lots and self.lots[0].sign != sign:
            self.close_all(price, "reverse", counts_bar=order.kind not in ("market", "open"))
            if self.is_halted:
                return False
        if not self.lots:
            self.position, self.first_bar = self.position + 1, self.index + at_close
        cost, moving = self.cost_of(entry, order.quantity), (order.moving_stop, order.moving_target)
        levels = (stop and (stop, "stop"), targets, *list(away.values())[1:], *moving)
        when = (self.minute.Index, self.index + at_close)
        self.lots.append(Lot(sign, rules, *when, entry, order.quantity, cost, *levels, on_path))
        self.entries += 1
        self.cash -= cost * order.quantity * POINT_VALUE
        self.record(sign * order.quantity, entry, cost, "entry")
        return True

    def close_all(self, price, reason, counts_bar=True):
        for lot in list(self.lots):
            self.close(lot, price, reason, counts_bar=counts_bar)

    def close(self, lot, price, reason, quantity=None, counts_bar=True):
        quantity, gains = quantity or lot.quantity, [lot.gain(seen) for seen in (*lot.seen, price)]
        if reason not in ("take_profit", "target", "scale_out"):
            price -= lot.sign * (self.slip(self.sides[-lot.sign]) if reason == "reverse" else self.slippage)
        commission = self.rules.get("commission", 0)
        cost = self.cost_of(price, quantity) + (0 if isinstance(commission, str) else commission)
        pnl = lot.gain(price) - cost - lot.cost
        self.trades.append(
            {
                "entry_time": lot.time,
                "entry_price": lot.entry,
                "exit_time": self.minute.Index,
                "exit_price": price,
                "pnl": pnl,
                "exit_reason": reason,
                "bars_held": self.index - lot.first_bar + counts_bar,
                "mae": -min(gains),
                "mfe": max(gains),
                "pnl_money": pnl * quantity * POINT_VALUE,
                "side": "long" if lot.sign > 0 else "short",
                "quantity": quantity,
                "position": self.position,
            }
        )
        self.record(-lot.sign * quantity, price, cost, reason)
        self.cash += (lot.gain(price) - cost) * quantity * POINT_VALUE
        lot.quantity -= quantity
        self.lots = [held for held in self.lots if held.quantity]
        if not self.lots:
            money = sum(trade["pnl_money"] for trade in self.trades if trade["position"] == self.position)
            self.closed.append((money, self.index))
            self.exit_is_due = False
            self.is_halted |= self.cash <= self.floor()[0] + 1e-6
            self.is_ruined |= "capital" in self.rules and self.cash <= 1e-6

    def record(self, quantity, price, cost, reason):
        fill = (self.minute.Index, quantity, price, cost * abs(quantity) * POINT_VALUE, reason)
        self.fills.append(dict(zip(("time", "quantity", "price", "cost", "reason"), fill, strict=True)))

    # At a bar's close

    def close_bar(self):
        bar, is_last = self.bar, self.index == len(self.bars) - 1
        ends_date = is_last or self.bars[self.index + 1].date != bar.date
        if self.lots:
            self.review(is_last, ends_date)
        for sign, order in list(self.orders.items()):
            good_for = order.rules.get("good_for", 1)
            ran_out = ends_date if good_for == "day" else self.index - order.index == good_for
            if (
                ran_out
                or value_of(order.rules, "cancel", bar, self.state())
                or (ends_date and order.rules.get("flat_at_close"))
            ):
                del self.orders[sign]
            follow(order, bar, self.state())
        self.states.append(vars(self.state()))
        if not is_last:
            self.take_signals(must_be_flat=ends_date and not self.is_daily)
        self.before = self.state()

    def take_signals(self, at_open=False, must_be_flat=False):
        state = self.state(at_open)
        signs = [
            sign
            for sign, rules in self.sides.items()
            if (rules.get("order") == "open") == at_open and value_of(rules, "entry", self.bar, state)
        ]
        if sum(self.sides[sign].get("order") not in ("stop", "limit") for sign in signs) < 2:
            for sign in signs:
                if not (must_be_flat and self.sides[sign].get("flat_at_close")):
                    self.place(sign, self.sides[sign])

    def review(self, is_last, ends_date):
        bar, rules, held = self.bar, self.lots[0].rules, self.index - self.first_bar + 1
        due = {
            "timeout": held == rules.get("exit_bars"),
            "session_close": ends_date and rules.get("flat_at_close"),
            "end": is_last,
        }
        if self.says_exit():
            self.exit_is_due, due["signal"] = True, rules.get("exit_order") == "close"
        if reasons := [reason for reason, applies in due.items() if applies]:
            self.close_all(bar.close, reasons[0])
        for lot in self.lots:
            if (
                self.index - lot.first_bar + 1 >= rules.get("breakeven_bars", math.inf)
                and lot.gain(bar.close) > 0
            ):
                lot.stop = (on_tick(lot.entry, -lot.sign), "breakeven")
            follow(lot, bar, self.state())

    def says_exit(self, at_open=False):
        rules = self.lots[0].rules
        is_read = (rules.get("exit_order") == "open") == at_open
        return is_read and bool(value_of(rules, "exit", self.bar, self.state(at_open)))

    def place(self, sign, rules):
        bar, kind = self.bar, rules.get("order", "market")
        state, rests = self.state(kind == "open"), kind in ("stop", "limit")
        if self.lots and self.lots[0].sign == sign and len(self.lots) >= rules.get("pyramid", 1):
            return
        if self.lots and self.lots[0].sign != sign and not rests and not rules.get("reverse", True):
            return
        price = value_of(rules, "price", bar, state) if rests else bar.open if kind == "open" else bar.close
        if price is None:
            return
        price = on_tick(price, 1 if (kind == "stop") == (sign > 0) else -1)
        quantity = self.size(sign, rules, price, state)
        self.orders[sign] = order = Order(sign, rules, bar, self.index, price, quantity)
        if kind == "open":
            if bar.before:
                follow(order, bar.before, self.before)
            self.enter(order, bar.open)
            return
        follow(order, bar, state)
        if kind == "close" and self.enter(order, bar.close, at_close=True):
            for lot in self.lots:
                follow(lot, bar, self.state())
            if rules.get("exit_order") != "close":
                self.exit_is_due = self.says_exit()

    def size(self, sign, rules, price, state):
        size, entry = rules.get("size", 1), price + sign * self.slip(rules)
        if not isinstance(size, str) or size in EXPRESSIONS or size in REMEMBERING:
            return value_of(rules, "size", self.bar, state) if "size" in rules else 1
        amount = size.removeprefix("risk ")
        money = state.equity * float(amount[:-1]) / 100 if amount.endswith("%") else float(amount)
        points = sign * (entry - first_stop(rules, sign, self.bar, entry)) if amount != size else entry
        return math.floor(money / (points * POINT_VALUE) + EPSILON) if points > EPSILON else 0
