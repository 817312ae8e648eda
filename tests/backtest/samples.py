"""Small markets, written out or drawn from a seed, and random strategies to run on them."""

import warnings

import numpy as np
import pandas as pd

import barb_notebook as barb

PRICES = ["open", "high", "low", "close"]
SESSION = "09:30-10:10"


def market_of(frame, symbol="NQ"):
    with warnings.catch_warnings(action="ignore", category=barb.LoadWarning):
        return barb.load(frame, symbol=symbol)


def daily(rows, start="2024-01-02"):
    """Bars on the weekdays from `start`. A row is (open, high, low, close)."""
    index = pd.bdate_range(start, periods=len(rows), name="timestamp")
    return market_of(pd.DataFrame(rows, index, PRICES, dtype=float).assign(volume=1.0))


def minutes(rows, start="2024-01-02 09:30"):
    index = pd.date_range(start, periods=len(rows), freq="min", tz="America/New_York", name="timestamp")
    return market_of(pd.DataFrame(rows, index, PRICES, dtype=float).assign(volume=1.0))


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
