"""Small markets, written out or drawn from a seed, and random strategies to run on them."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import barb_notebook as barb
from barb_notebook.data.events import Roll
from tests.backtest.reference import EXITS, FILTERS, OPEN_EXITS
from tests.support import nyse

PRICES = ["open", "high", "low", "close"]
SESSION = "09:30-10:10"
_WICKS = ((np.maximum, 1), (np.minimum, -1))


def market_of(frame, symbol="NQ", **options):
    with warnings.catch_warnings(action="ignore", category=barb.LoadWarning):
        return barb.load(frame, symbol=symbol, **options)


def assert_same_rows(frame, expected, backtest):
    """`expected` is a list of dicts, which may have fewer columns."""
    for index, (ours, theirs) in enumerate(zip(frame.to_dict("records"), expected, strict=False)):
        for name, value in theirs.items():
            is_same = abs(ours[name] - value) < 1e-6 if isinstance(value, float) else ours[name] == value
            assert is_same, f"{name} of row {index}: {ours} is not {theirs}, in {backtest}"
    assert len(frame) == len(expected), backtest


def daily(rows, start="2024-01-02"):
    """Bars on the weekdays from `start`. A row is (open, high, low, close)."""
    index = pd.bdate_range(start, periods=len(rows), name="timestamp")
    return market_of(pd.DataFrame(rows, index, PRICES, dtype=float).assign(volume=1.0))


def minutes(rows, start="2024-01-02 09:30"):
    index = pd.date_range(start, periods=len(rows), freq="min", tz="America/New_York", name="timestamp")
    return market_of(pd.DataFrame(rows, index, PRICES, dtype=float).assign(volume=1.0))


def rolled_on(market, day, gap, adjusted=False):
    """Daily bars with a change of contract before the one at this place."""
    dataset = market.dataset
    roll = Roll(int(dataset.daily.utc[day]), dataset.first_day + day, gap, adjusted=adjusted)
    return barb.Market(replace(dataset, rolls=(roll,)))


def random_minutes(seed, days=8):
    """Jumpy quarter-point prices from 09:20 to 10:20, with a tenth of the minutes missing."""
    rng = np.random.default_rng(seed)
    dates = pd.bdate_range("2024-02-01", periods=days)
    stamps = (dates.to_numpy()[:, None] + np.arange(560, 620).astype("timedelta64[m]")).ravel()
    count = len(stamps)
    gaps, bodies = rng.integers(-12, 13, count) * (rng.random(count) < 0.2), rng.integers(-6, 7, count)
    close = 4000 + np.cumsum(gaps + bodies)
    opened = close - bodies
    high = np.maximum(opened, close) + rng.integers(0, 5, count)
    low = np.minimum(opened, close) - rng.integers(0, 5, count)
    index = pd.DatetimeIndex(stamps, name="timestamp").tz_localize("America/New_York")
    frame = pd.DataFrame(np.column_stack([opened, high, low, close]) / 4, index, PRICES)
    kept = rng.random(count) > 0.1
    kept[-1] = True
    return frame.assign(volume=rng.integers(1, 100, count).astype(float))[kept]


def random_backtest(seed, in_points=False):
    """Signals read only the volume, so they survive any change to the prices."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    distances = (0.5, 1, 2.25, 4, 9, 20) + (() if in_points else ("0.2%", "close - low"))
    optional = {
        "stop_loss": pick(*distances),
        "take_profit": pick(*distances),
        "trailing_stop": pick(*distances),
        "exit": "volume % 5 == 1",
        "exit_bars": pick(1, 2, 6, 40),
        "breakeven_bars": pick(1, 3),
        "flat_at_close": True,
        "max_trades_per_day": pick(1, 2),
        "slippage": pick(0.25, 0.75),
        "commission": 0.5,
    } | ({} if in_points else {"exit_target": pick("high", "low")})
    chosen = {name: value for name, value in optional.items() if rng.random() < 0.4}
    timeframe = pick("1m", "3m", "7m", "15m", "daily")
    strategy = {"entry": "volume % 3 != 0", "direction": pick("long", "short"), **chosen}
    return {"session": SESSION, "from": timeframe, "strategy": strategy}


def random_orders(seed):
    """A strategy with any of the order, exit and account fields, on one side or both."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def some(fields, share):
        return {name: value for name, value in fields.items() if rng.random() < share}

    timeframe = pick("1m", "3m", "7m", "15m", "daily")
    shared = {
        "slippage": pick(0.25, 0.75),
        "commission": pick(0.5, "0.01%"),
        **pick({"fee": 2.5}, {"order_fee": 4}),
        "intrabar": "nearest",
        "capital": pick(300, 5_000, 200_000),
    }
    strategy = some(shared, 0.4) | some(
        {"max_trades_per_day": pick(1, 3), "max_daily_loss": pick(60, 300)}, 0.2
    )

    def side(is_long):
        above = pick("high", "high + 0.6", "high + 3", "if(volume % 4 == 0, null, high + 2)")
        below = pick("low", "low - 0.6", "low - 3", "if(volume % 4 == 0, null, low - 2)")
        ahead, behind = (above, below) if is_long else (below, above)
        rules = {"entry": pick("volume % 3 != 0", "volume % 4 == 1", "volume % 7 == 2")}
        rules |= {"order": pick("market", "close", "stop", "stop", "limit", "limit")}
        if rules["order"] in ("stop", "limit"):
            rules["price"] = ahead if rules["order"] == "stop" else behind
            rules |= some({"good_for": pick(3, "day", "ever")}, 0.7) | some(
                {"cancel": "volume % 5 == 1"}, 0.3
            )
        stops = {"stop_loss": pick(0.5, 2.25, 6, "0.2%"), "stop_price": "low - 3" if is_long else "high + 3"}
        rules |= some(stops, 0.45)
        has_r = bool(rules.keys() & stops.keys())
        distances = (1, 2.25, 5, "0.3%") + ("1R", "1.5R") * has_r
        sizes = (2, 5, "volume % 4") + ("risk 200",) * has_r
        sizes += (("4000%",) + ("risk 2%",) * has_r) * ("capital" in strategy)
        rules |= some({"size": pick(*sizes)}, 0.6)
        exits = {
            **{name: pick(*distances) for name in ("take_profit", "trailing_stop", "breakeven_at")},
            "exit_target": "high + 3" if is_long else "low - 3",
            "scale_out": f"50% at {pick(*distances)}, {pick(25, 50)}% at {pick(*distances)}",
            "moving_stop": behind,
            "moving_target": ahead,
            "exit": pick(*EXITS),
            "exit_bars": pick(1, 2, 6),
            "breakeven_bars": pick(1, 3),
            "flat_at_close": timeframe != "daily" or rules["order"] != "close",
            "pyramid": pick(2, 4),
            "reverse": False,
        }
        rules |= some(exits, 0.25)
        return rules | some({"exit_order": "close"}, 0.5 * ("exit" in rules))

    sides = pick(["long"], ["short"], ["long", "short"], ["long", "short"])
    return {
        "session": SESSION,
        "from": timeframe,
        "strategy": strategy | {name: side(name == "long") for name in sides},
    }


def random_remembering(seed):
    """One of `random_orders` that reads its own state, trades at the open, or starts its trail late."""
    rng, backtest = np.random.default_rng([seed, 1]), random_orders(seed)
    strategy = backtest["strategy"]

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def now_and_then(share=0.4):
        return rng.random() < share

    for name, ahead, behind in (("long", "+", "-"), ("short", "-", "+")):
        if not (rules := strategy.get(name)):
            continue
        if now_and_then(0.3):
            for field in ("price", "good_for", "cancel"):
                rules.pop(field, None)
            rules |= {
                "order": "open",
                "entry": pick("gap() >= 0", "open * 4 % 3 != 0", "prev(volume) % 4 == 1"),
            }
            known = {"stop_price": f"open {behind} 3", "exit_target": f"open {ahead} 3"}
            rules |= {field: text for field, text in known.items() if field in rules}
            rules |= {"size": 3} if rules.get("size") == "volume % 4" else {}
        if now_and_then(0.7):
            rules["entry"] = f"{pick(rules['entry'], rules['entry'], 'true')} and {pick(*FILTERS)}"
        if now_and_then(0.25):
            rules |= {"exit": pick(*OPEN_EXITS), "exit_order": "open"}
        if "price" in rules and now_and_then():
            is_above = (rules["order"] == "stop") == (name == "long")
            rules["price"] = f"coalesce(last_entry_price {'+ 1, high' if is_above else '- 1, low'})"
        if "price" in rules and now_and_then(0.2):
            rules["cancel"] = "position != 0"
        if "moving_stop" in rules and now_and_then(0.6):
            rules["moving_stop"] = f"entry_price {behind} 4 {ahead} bars_held / 2"
        if "moving_target" in rules and now_and_then(0.6):
            rules["moving_target"] = f"entry_price {ahead} 4 {behind} bars_held / 2"
        if now_and_then(0.3):
            rules["size"] = pick(
                "if(loss_streak >= 2, 1, 4)", *["1 + equity // 700 % 3"] * ("capital" in strategy)
            )
        if "trailing_stop" in rules and now_and_then(0.7):
            rules["trail_after"] = pick(
                1, 3, "0.2%", *["1R"] * bool(rules.keys() & {"stop_loss", "stop_price"})
            )
    return backtest


def stock_bars(seed, gaps=True):
    """A year and a half of a stock's daily bars, on the days on which New York trades."""
    rng = np.random.default_rng(seed)
    dates = pd.DatetimeIndex(nyse().valid_days("2023-01-03", "2024-06-28", tz=None), name="timestamp")
    close = (100 * np.exp(np.cumsum(rng.normal(0.0005, 0.02, len(dates))))).round(2)
    opened = (np.append(100, close[:-1]) * (1 + gaps * rng.normal(0, 0.005, len(dates)))).round(2)
    high, low = (pick(opened, close) + sign * rng.random(len(dates)).round(2) for pick, sign in _WICKS)
    frame = pd.DataFrame(np.column_stack([opened, high, low, close]), dates, PRICES)
    return frame.assign(volume=rng.permutation(1000)[: len(dates)] + seed / 10 + 1)


def store_of(folder, frames, kind="stocks"):
    store = barb.Store(folder)
    with warnings.catch_warnings(action="ignore", category=barb.LoadWarning):
        for symbol, frame in frames.items():
            store.add(barb.load(frame, symbol=symbol, kind=kind))
    return store
