"""The fill rules in plain Python, one minute at a time, for the strategies of `random_backtest`."""

from dataclasses import dataclass
from itertools import groupby

_EXPRESSIONS = {
    "close - low": lambda bar: bar.close - bar.low,
    "high": lambda bar: bar.high,
    "low": lambda bar: bar.low,
}


@dataclass
class Bar:
    minutes: list

    def __post_init__(self):
        self.date = self.minutes[0].Index.date()
        self.high, self.low = max(m.high for m in self.minutes), min(m.low for m in self.minutes)
        self.close, self.volume = self.minutes[-1].close, sum(m.volume for m in self.minutes)


def bars_of(frame, timeframe):
    length = 1440 if timeframe == "daily" else int(timeframe.removesuffix("m"))

    def bucket(minute):
        return minute.Index.date(), (minute.Index.hour * 60 + minute.Index.minute - 570) // length

    session = frame.between_time("09:30", "10:09")
    return [Bar(list(minutes)) for _, minutes in groupby(session.itertuples(), bucket)]


def reference_trades(frame, backtest):
    bars, rules = bars_of(frame, backtest["from"]), backtest["strategy"]
    trades, free_from = [], 0
    for index, bar in enumerate(bars[:-1]):
        following = bars[index + 1]
        taken = sum(trade["entry_time"].date() == following.date for trade in trades)
        overnight = rules.get("flat_at_close") and backtest["from"] != "daily" and following.date != bar.date
        if index < free_from or bar.volume % 3 == 0 or overnight or taken == rules.get("max_trades_per_day"):
            continue
        position = Position(rules, bar, following.minutes[0])
        if position.is_valid:
            free_from, trade = position.follow(bars, index + 1)
            trades.append(trade)
    return trades


class Position:
    def __init__(self, rules, signal, first):
        self.rules, self.first, self.is_long = rules, first, rules["direction"] == "long"
        self.sign = 1 if self.is_long else -1
        self.entry = first.open + self.sign * rules.get("slippage", 0)
        self.seen = [self.entry]
        away = {name: self.distance(name, signal) for name in ("stop_loss", "take_profit", "trailing_stop")}
        self.trail, self.stop, self.targets = away["trailing_stop"], None, []
        if away["stop_loss"] is not None:
            self.stop = (self.entry - self.sign * away["stop_loss"], "stop")
        if away["take_profit"] is not None:
            self.targets.append((self.entry + self.sign * away["take_profit"], "take_profit"))
        if "exit_target" in rules:
            self.targets.append((_EXPRESSIONS[rules["exit_target"]](signal), "target"))
        self.is_valid = 0 not in away.values() and all(self.gain(price) > 0 for price, _ in self.targets)

    def distance(self, name, signal):
        value = self.rules.get(name)
        if not isinstance(value, str):
            return value
        return self.entry * float(value[:-1]) / 100 if value.endswith("%") else _EXPRESSIONS[value](signal)

    def gain(self, price):
        return self.sign * (price - self.entry)

    def follow(self, bars, start):
        for index in range(start, len(bars)):
            bar, held, is_last = bars[index], index - start + 1, index == len(bars) - 1
            for minute in bar.minutes:
                if touched := self.touch(minute):
                    return index, self.closed(minute, *touched, held)
            at_close = {
                "timeout": held == self.rules.get("exit_bars"),
                "session_close": self.rules.get("flat_at_close")
                and (is_last or bars[index + 1].date != bar.date),
                "end": is_last,
            }
            if reasons := [reason for reason, applies in at_close.items() if applies]:
                return index, self.closed(bar.minutes[-1], bar.close, reasons[0], held)
            if held >= self.rules.get("breakeven_bars", float("inf")) and self.gain(bar.close) > 0:
                self.stop = (self.entry, "breakeven")
            if "exit" in self.rules and bar.volume % 5 == 1:
                minute = bars[index + 1].minutes[0]
                return index + 1, self.closed(minute, minute.open, "signal", held)

    def touch(self, minute):
        stops = [self.stop] if self.stop else []
        if self.trail is not None:
            stops.append((max(self.seen, key=self.gain) - self.sign * self.trail, "trailing_stop"))
        stop = max(stops, key=lambda level: self.gain(level[0]), default=None)
        target = min(self.targets, key=lambda level: self.gain(level[0]), default=None)
        against, towards = (minute.low, minute.high) if self.is_long else (minute.high, minute.low)
        self.seen.append(minute.open)
        if stop and self.gain(minute.open) <= self.gain(stop[0]):
            return minute.open, stop[1]
        if target and self.gain(minute.open) >= self.gain(target[0]):
            return minute.open, target[1]
        if stop and self.gain(against) <= self.gain(stop[0]):
            return stop
        self.seen.append(against)
        if target and self.gain(towards) >= self.gain(target[0]):
            return target
        self.seen.append(towards)
        return None

    def closed(self, minute, price, reason, held):
        gains = [self.gain(seen) for seen in (*self.seen, price)]
        price -= self.sign * self.rules.get("slippage", 0)
        return {
            "entry_time": self.first.Index,
            "entry_price": self.entry,
            "exit_time": minute.Index,
            "exit_price": price,
            "pnl": self.gain(price) - self.rules.get("commission", 0),
            "exit_reason": reason,
            "bars_held": held,
            "mae": -min(gains),
            "mfe": max(gains),
        }


def reference_equity(frame, backtest, trades):
    sign = 1 if backtest["strategy"]["direction"] == "long" else -1

    def worth(trade, bar):
        now = bar.minutes[-1].Index
        if trade["exit_time"] <= now:
            return trade["pnl"]
        return sign * (bar.close - trade["entry_price"]) if trade["entry_time"] <= now else 0

    return [sum(worth(trade, bar) for trade in trades) for bar in bars_of(frame, backtest["from"])]
