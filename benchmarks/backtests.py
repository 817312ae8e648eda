"""A 5-minute strategy with minute exits on 6.5 million simulated minutes, beside pandas and vectorbt.

Every run computes its answer afresh. vectorbt comes with the `bench` extra. It is given the same work:
resample, find the signals, then walk the minutes. Its first run includes compiling, as Barb's may.
"""

import argparse
import importlib
import itertools
import sys
from typing import Any

import numpy as np
import pandas as pd
from common import BAR, first_and_median, load, seconds, simulated_minutes, table

import barb_notebook as barb

BREAKOUT = "close > prev(rolling_max(high, 20))"
ENTRIES = (BREAKOUT, "crossover(ema(close, 9), ema(close, 21))", "rsi(close, 14) < 30", "green()")
# In percent, and wider than any minute's range, because vectorbt does not watch the minute of entry.
LEVELS = {"stop": 0.3, "target": 0.5}
THOUSAND = {"stop": "0.2..1.16 step 0.04", "target": "0.2..1.76 step 0.04"}
# vectorbt holds arrays of minutes by combinations, so it is compared on a few.
FEW = {"stop": [0.3, 0.5, 0.7, 0.9], "target": [0.3, 0.5, 0.9, 1.5]}
ROWS_CHECKED = 20


def backtest(entry: str = BREAKOUT, **fields: Any) -> dict[str, Any]:
    strategy = {"entry": entry, "direction": "long", "stop_loss": "$stop%", "take_profit": "$target%"}
    return {"from": "5m", "strategy": strategy, **fields}


def resampled(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.resample("5min").agg(BAR).dropna()


def with_vectorbt(frame: pd.DataFrame, levels: list[tuple[float, float]]) -> pd.DataFrame:
    """The trades of each (stop, target), told apart by `col`."""
    import vectorbt

    bars = resampled(frame)
    signals = (bars["close"] > bars["high"].rolling(20).max().shift()).to_numpy()
    entries = np.zeros((len(frame), 1), bool)
    entries[frame.index.searchsorted(bars.index[1:][signals[:-1]])] = True
    prices = {name: frame[[name]].to_numpy() for name in ("open", "high", "low", "close")}
    stops, targets = np.array(levels).T[:, None] / 100
    portfolio = vectorbt.Portfolio.from_signals(
        **prices,
        entries=entries,
        exits=False,
        price=prices["open"],
        sl_stop=stops,
        tp_stop=targets,
        stop_entry_price="fillprice",
        size=1.0,
        init_cash=1e9,
        max_orders=2 * int(signals.sum()) * len(levels),
    )
    return portfolio.trades.records


def compare_with_resampling(market: barb.Market, frame: pd.DataFrame, repeats: int) -> None:
    def whole_result() -> Any:
        run = market.backtest(backtest(), LEVELS)
        return run.trades, run.metrics, run.equity, run.summary

    times = {
        "Barb: trades": first_and_median(lambda: market.backtest(backtest(), LEVELS).trades, repeats),
        "Barb: trades, metrics, equity and summary": first_and_median(whole_result, repeats),
        "pandas: resample only": first_and_median(lambda: resampled(frame), repeats),
    }
    yardstick = times["pandas: resample only"][1]
    rows = [[name, *map(milliseconds, took), f"{took[1] / yardstick:.2f}"] for name, took in times.items()]
    print(table(["one backtest", "first (ms)", "repeated (ms)", "times the resample"], rows))


def compare_with_single_runs(market: barb.Market, entry: str, repeats: int) -> list[str]:
    sweeps = []
    first, repeated = first_and_median(
        lambda: sweeps.append(market.backtest(backtest(entry, sweep=THOUSAND)).df), min(repeats, 3)
    )
    singles = []
    for row in sweeps[-1].sample(ROWS_CHECKED, random_state=0).to_dict("records"):
        levels = {name: row.pop(name) for name in THOUSAND}
        singles.append(seconds(lambda levels=levels: market.backtest(backtest(entry), levels).trades))
        metrics = market.backtest(backtest(entry), levels).metrics
        assert row == {name: metrics[name] for name in row}, f"{levels} differs from its single run"
    single = float(np.median(singles))
    return [f"`{entry}`", *map(milliseconds, (single, first, repeated)), f"{repeated / single:.0f}"]


def compare_with_vectorbt(market: barb.Market, frame: pd.DataFrame, repeats: int) -> None:
    one, few = [(LEVELS["stop"], LEVELS["target"])], list(itertools.product(*FEW.values()))
    contests = {
        "one backtest": (lambda: market.backtest(backtest(), LEVELS).trades, one),
        f"{len(few)} combinations": (lambda: market.backtest(backtest(sweep=FEW)).df, few),
    }
    rows, answers = [], []
    for name, (run, levels) in contests.items():
        ours = first_and_median(run, repeats)
        theirs = first_and_median(lambda levels=levels: answers.append(with_vectorbt(frame, levels)), 3)
        rows.append([name, milliseconds(ours[1]), *map(milliseconds, theirs), f"{theirs[1] / ours[1]:.0f}"])
    header = ["work", "Barb, repeated (ms)", "vectorbt, first", "vectorbt, repeated", "times as fast"]
    print(table(header, rows))
    check_answers(market, frame, answers[0], answers[-1])


def check_answers(market: barb.Market, frame: pd.DataFrame, one: pd.DataFrame, few: pd.DataFrame) -> None:
    trades, rows = market.backtest(backtest(), LEVELS).trades, market.backtest(backtest(sweep=FEW)).df
    for end in ("entry", "exit"):
        np.testing.assert_array_equal(
            trades[f"{end}_time"].dt.tz_localize(None), frame.index[one[f"{end}_idx"]]
        )
        np.testing.assert_allclose(trades[f"{end}_price"], one[f"{end}_price"], rtol=1e-12)
    np.testing.assert_array_equal(rows["trades"], few.groupby("col").size())
    np.testing.assert_allclose(rows["total_points"], few.groupby("col")["pnl"].sum(), rtol=1e-8)
    print(f"vectorbt agrees on all {len(trades):,} trades, and on every combination's count and total.")


def milliseconds(taken: float) -> str:
    return f"{taken * 1000:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    frame = simulated_minutes()
    market = load(frame)
    compare_with_resampling(market, frame, repeats)
    header = ["1,000 combinations of", "one run (ms)", "first (ms)", "repeated (ms)", "in single runs"]
    print(table(header, [compare_with_single_runs(market, entry, repeats) for entry in ENTRIES]))
    print(f"In each sweep, {ROWS_CHECKED} rows drawn at random equal their single runs.\n")
    try:
        importlib.import_module("vectorbt")
    except ModuleNotFoundError:
        sys.exit("To compare with vectorbt, install the bench extra: pip install -e '.[bench]'")
    compare_with_vectorbt(market, frame, repeats)


if __name__ == "__main__":
    main()
