"""Screens of simulated stocks beside Polars on the same Parquet files, and a rotation beside bt.

`jobs` are timed by benchmarks/jobs.py. `python benchmarks/screens.py [SYMBOLS]` times them on 3,000 symbols
over 20 years, each side in a process of its own, with its peak memory.
"""

import resource
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice, product
from multiprocessing import get_context
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from backtests import CROSSING, same_counts, with_raptorbt
from common import BAR, Job, seconds, table
from pandas_market_calendars import get_calendar

import barb_notebook as barb

CLOSE = pl.col("close")
LOOKBACK, HELD, CAPITAL = 126, 20, 1e6


def simulated_stocks(count: int, years: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """bt trades at the close, so each open is the close before it."""
    dates = get_calendar("NYSE").valid_days(f"{2025 - years}-01-01", "2024-12-31", tz=None).rename("date")
    rng = np.random.default_rng(3)
    for letters in islice(product(ascii_uppercase, repeat=3), count):
        prices = np.round(200 * np.exp(rng.normal(3e-4, 0.012, len(dates) + 1).cumsum()), 4)
        opens, closes = prices[:-1], prices[1:]
        columns = {
            "open": opens,
            "high": np.round(np.maximum(opens, closes) * 1.004, 4),
            "low": np.round(np.minimum(opens, closes) * 0.996, 4),
            "close": closes,
            "volume": rng.integers(100_000, 5_000_000, len(dates)),
        }
        yield "QX" + "".join(letters), pd.DataFrame(columns, dates)


def fill(root: Path, count: int, years: int) -> None:
    with warnings.catch_warnings(action="ignore", category=barb.LoadWarning):
        for symbol, frame in simulated_stocks(count, years):
            barb.Store(root).add(barb.load(frame, symbol=symbol, kind="stocks"))


def _files(root: Path) -> pl.LazyFrame:
    return pl.scan_parquet(root / "1d/stocks/*.parquet", include_file_paths="symbol")


def _scan(root: Path) -> pl.Series:
    last = _files(root).group_by("symbol").agg(CLOSE.last(), average=CLOSE.tail(200).mean())
    return last.filter(pl.col("average") < CLOSE).collect()["close"]


def _breadth(root: Path) -> pl.Series:
    above = _files(root).select("timestamp", above=(CLOSE.rolling_mean(200) < CLOSE).over("symbol"))
    return above.group_by("timestamp").agg(pl.col("above").mean()).collect()["above"]


def _top_ten(root: Path) -> pl.Series:
    moves = _files(root).select("timestamp", "symbol", move=CLOSE.pct_change(LOOKBACK).over("symbol") * 100)
    best = pl.col("symbol", "move").top_k_by("move", 10)
    return moves.drop_nulls().group_by("timestamp").agg(best).explode("symbol", "move").collect()["move"]


ABOVE = {"map": {"above": "close > sma(close, 200)"}}
SCREENS: dict[str, tuple[dict[str, Any], Callable[[Path], pl.Series]]] = {
    "scan the last bar": (
        {"period": "last_1", "where": "close > sma(close, 200)", "columns": "close"},
        _scan,
    ),
    "breadth on every date": (
        {"steps": [ABOVE, {"pool": True, "group_by": "date", "select": "pct(above)"}]},
        _breadth,
    ),
    "top ten on every date": (
        {
            "map": {"move": f"change_pct(close, {LOOKBACK})"},
            "where": "top(move, 10)",
            "columns": "date, move",
        },
        _top_ten,
    ),
}


def _weekly_moves(root: Path) -> pl.Series:
    week = pl.col("timestamp").dt.truncate("1w")
    weeks = _files(root).group_by("symbol", week, maintain_order=True).agg(CLOSE.last())
    return weeks.group_by("symbol").agg(CLOSE.pct_change().max() * 100).collect()["close"]


def _screen(root: Path, query: dict[str, Any]) -> pd.Series:
    return barb.Store(root).query({"symbols": "all", **query}).df.iloc[:, -1]


def _with_no_cache(root: Path, query: dict[str, Any]) -> pd.Series:
    for path in root.glob("1d/*/*.parquet"):
        path.touch()
    return _screen(root, query)


def _same_values(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(np.sort(ours.to_numpy()), np.sort(theirs.to_numpy()), rtol=1e-9)


def _rotation(root: Path) -> np.ndarray:
    portfolio = {"capital": CAPITAL, "hold": f"top(change_pct(close, {LOOKBACK}), {HELD})", "commission": 0}
    return barb.Store(root).backtest({"symbols": "all", "portfolio": portfolio}).account.to_numpy()


def _backtest_each(root: Path) -> pd.Series:
    fields = {"symbols": "all", "strategy": CROSSING["strategy"]}
    return barb.Store(root).backtest(fields, {"fast": 20, "slow": 100}).df["trades"]


def _each_with_raptorbt(root: Path) -> list[int]:
    files = (pl.read_parquet(path) for path in sorted(root.glob("1d/stocks/*.parquet")))
    return [
        with_raptorbt(
            [one["timestamp"].cast(pl.Int64).to_numpy(), *(one[name].cast(float).to_numpy() for name in BAR)],
            [(20, 100)],
        )[0]
        for one in files
    ]


def _with_bt(root: Path) -> np.ndarray:
    import bt

    wide = _files(root).select("timestamp", "symbol", "close").collect().pivot("symbol", index="timestamp")
    closes = wide.to_pandas().set_index("timestamp")
    steps = [
        bt.algos.RunMonthly(run_on_first_date=False, run_on_end_of_period=True),
        bt.algos.SelectWhere(closes.pct_change(LOOKBACK).rank(axis=1, ascending=False) <= HELD),
        bt.algos.WeighEqually(),
        bt.algos.Rebalance(),
    ]
    test = bt.Backtest(
        bt.Strategy("rotation", steps), closes, initial_capital=CAPITAL, integer_positions=False
    )
    test.run()
    return test.strategy.values.to_numpy()[1:]


def jobs(folder: Path, quick: bool) -> Iterator[Job]:
    count = 100 if quick else 1000
    fill(folder, count, 18)
    for name, (query, peer) in SCREENS.items():
        ours, peers = partial(_screen, folder, query), {"Polars": partial(peer, folder)}
        yield Job(f"{name}, {count:,} stocks of 18 years", ours, peers, _same_values)
    weekly = partial(_screen, folder, {"from": "weekly", "select": "max(change_pct(close))"})
    yield Job("their best weeks", weekly, {"Polars": partial(_weekly_moves, folder)}, _same_values)
    peers = {"RaptorBT": partial(_each_with_raptorbt, folder)}
    yield Job("a backtest on each of them", partial(_backtest_each, folder), peers, same_counts)
    agree = partial(np.testing.assert_allclose, rtol=1e-9)
    yield Job("rotate them monthly", partial(_rotation, folder), {"bt": partial(_with_bt, folder)}, agree)


def _measured(run: Callable[[], Any], warm_up: Callable[[], Any]) -> tuple[float, float, float]:
    """The first time, the best of three more, and the process's peak in gigabytes."""
    warm_up()
    first, *later = (seconds(run) for _ in range(4))
    unit = 1 if sys.platform == "darwin" else 1024
    return first, min(later), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def _apart(run: Callable[..., Any], root: Path) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measured, partial(run, root / "all"), partial(run, root / "few")).result()


def main() -> None:
    count, rows = int(sys.argv[1]) if len(sys.argv) > 1 else 3000, []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        fill(root / "few", 30, 2), fill(root / "all", count, 20)
        screens = [(name, partial(_screen, query=query), peer) for name, (query, peer) in SCREENS.items()]
        cold = partial(_with_no_cache, query=SCREENS["scan the last bar"][0])
        for name, run, peer in (*screens, ("scan, with nothing cached", cold, _scan)):
            (first, ours, peak), (_, theirs, their_peak) = _apart(run, root), _apart(peer, root)
            rows.append(
                [name, *(f"{one:.2f}" for one in (first, ours, theirs, theirs / ours, peak, their_peak))]
            )
    header = ["first (s)", "Barb (s)", "Polars (s)", "times as fast", "Barb (GB)", "Polars (GB)"]
    print(table([f"{count:,} stocks of 20 years", *header], rows))


if __name__ == "__main__":
    main()
