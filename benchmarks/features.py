"""Every feature through Python, a cell with its card, the command line and MCP, on a small and a large store.

Python's time runs to the result's table and metrics. The command line's is of a fresh process, which opens
the store too. The others are of a repeated call, which works its answer out afresh.
"""

import contextlib
import re
import statistics
import tempfile
import warnings
from typing import Any

import numpy as np
import pandas as pd
from common import command_line, milliseconds, seconds, simulated_minutes, table, with_rolls
from interfaces import Feature, Run, interfaces

import barb_notebook as barb
from barb_notebook.studies import STUDIES

DAYS, FIVE_MINUTES = {"session": "RTH", "from": "daily"}, {"from": "5m"}
STOCKS = {"symbols": "S*", "from": "daily"}
BREAKOUT = {"entry": "close > prev(rolling_max(high, 20))", "stop_loss": "0.3%", "take_profit": "0.5%"}
BOTH_SIDES = {
    "order": "stop",
    "long": {"entry": True, "price": "rolling_max(high, 20) + 0.25"},
    "short": {"entry": True, "price": "rolling_min(low, 20) - 0.25"},
}
TRAIL = "if(coalesce(close > prev(x), false), greatest(prev(x), close - 2 * atr()), close - 2 * atr())"
LEVELS = {"stop": "0.2..1.1 step 0.1", "target": "0.2..1.1 step 0.1"}
SWEEP = {"strategy": BREAKOUT | {"stop_loss": "$stop%", "take_profit": "$target%"}, "sweep": LEVELS}
EVALUATION = {"target": 3000, "max_drawdown": 2000, "days": 60}
BREADTH = [
    {"map": {"up": "close > sma(close, 200)"}},
    {"pool": True, "group_by": "date", "select": "pct(up)"},
]


def query(rows: dict[str, Any], **fields: Any) -> Feature:
    return Feature("query", rows | fields)


def backtest(rows: dict[str, Any], **fields: Any) -> Feature:
    return Feature("backtest", rows | fields)


KEPT = {side: backtest(FIVE_MINUTES, strategy=BREAKOUT | {"direction": side}) for side in ("long", "short")}
FEATURES = {
    "a share of days": query(DAYS, where="gap() > 0", select="pct(low <= prev(close))"),
    "an event study": query(FIVE_MINUTES, where="rsi(close) < 30", select="mean(forward_return(12))"),
    "groups of minutes": query({}, group_by="hour()", select=["mean(range())", "median(volume)"]),
    "every minute, with RSI": query({}, map={"rsi": "rsi(close)"}),
    "paths": query(FIVE_MINUTES, select="pct(hits_first(close + 20, close - 20))"),
    "volume profiles": query(FIVE_MINUTES, select="pct(close > poc_of('ETH'))"),
    "windows by time of day": query(FIVE_MINUTES, select="mean(volume / sma(volume, 20, by=time()))"),
    "a column that reads itself": query(FIVE_MINUTES, map={"x": TRAIL}, select="pct(close > x)"),
    "SQL": Feature("sql", {"sql": "SELECT hour(timestamp), avg(high - low) FROM ohlcv_1min GROUP BY 1"}),
    "a backtest": backtest(FIVE_MINUTES, strategy=BREAKOUT),
    "stop orders on both sides": backtest(FIVE_MINUTES, strategy=BOTH_SIDES | {"stop_loss": "0.3%"}),
    "a sweep of 100": backtest(FIVE_MINUTES, **SWEEP),
    "a funded account's test": backtest(FIVE_MINUTES, strategy=BREAKOUT, evaluation=EVALUATION),
    "two backtests compared": Feature("compare", {"results": list(KEPT)}),
    "two backtests combined": Feature("combine", {"results": list(KEPT)}),
    "a journal of fills": Feature("journal", {"file": ["fills.csv"]}),
    "a report": Feature("report", {"name": "opening_range"}),
    "the summary": Feature("summary", {}),
    "today": Feature("today", {}),
    "a search for edges": Feature("discover", DAYS | {"discover": {"outcome": "forward_return(1)"}}),
    "a screen": query(STOCKS, select="last(rsi(close))"),
    "breadth": query(STOCKS, steps=BREADTH),
    "a rotation": backtest(STOCKS, portfolio={"capital": 1e6, "hold": "top(change_pct(close, 126), 5)"}),
}


def fill(minutes: pd.DataFrame, stocks: int) -> str:
    """NQ's minutes, a fill on every 65th, and stocks with a bar a day. Gives their description."""
    store, rng = barb.Store("data"), np.random.default_rng(3)
    store.add(market := with_rolls(minutes))
    prices = market.bars["close"][::65].tz_localize(None)
    fills = {"symbol": "NQ", "quantity": np.resize([1, -1], len(prices)), "price": prices}
    pd.DataFrame(fills).rename_axis("time").to_csv("fills.csv")
    days = pd.DatetimeIndex(market.query(DAYS).df["date"], name="timestamp")
    for number in range(stocks):
        close = np.round(200 * np.exp(rng.normal(0, 0.01, len(days)).cumsum()), 2)
        bars = {"open": close, "high": close * 1.01, "low": close * 0.99, "close": close, "volume": 1000.0}
        with warnings.catch_warnings(action="ignore"):
            store.add(barb.load(pd.DataFrame(bars, days), symbol=f"S{number:03}", kind="stocks"))
    return f"{len(minutes):,} minutes and {stocks} stocks"


def timed(run: Run | None, repeats: int, warm_up: bool = True) -> str:
    if run is None:
        return ""
    if warm_up:
        run()
    return milliseconds(statistics.median(seconds(run) for _ in range(repeats)))


def main() -> None:
    options = command_line(__doc__)
    minutes, repeats = simulated_minutes(options.quick), 1 if options.quick else 3
    for bars, stocks in ((minutes[-1380 * 260 :], 10), (minutes, 50 if options.quick else 500)):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            title, rows = fill(bars, stocks), []
            with interfaces() as ways:
                for name, feature in KEPT.items():
                    ways.keep(name, feature)
                for name in filter(re.compile(options.only).search, FEATURES):
                    feature = FEATURES[name]
                    python, cell = (
                        timed(ways.in_python(feature), repeats),
                        timed(ways.in_a_cell(feature), repeats),
                    )
                    mcp = timed(ways.over_mcp(feature), repeats)
                    rows.append([name, python, cell, mcp, timed(ways.on_the_command_line(feature), 1, False)])
        print(table([f"ms, on {title}", "Python", "card", "MCP", "command line"], rows), flush=True)
    if untimed := STUDIES.keys() - {feature.study for feature in FEATURES.values()}:
        print(f"These studies have no row yet: {', '.join(sorted(untimed))}.")


if __name__ == "__main__":
    main()
