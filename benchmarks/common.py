"""What the benchmarks share: the bars, timing and tables."""

import importlib
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import barb_notebook as barb

BAR = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
_SHARED_BENCH = Path(__file__).resolve().parents[2] / "shared" / "bench"


def shared_module(name: str) -> Any:
    if not _SHARED_BENCH.is_dir():
        sys.exit("This benchmark takes its bars and peers from ../shared/bench, which is missing.")
    sys.path.append(str(_SHARED_BENCH))
    return importlib.import_module(name)


def simulated_minutes() -> pd.DataFrame:
    return shared_module("synthetic").globex_minutes()


def load(source: Any) -> barb.Market:
    with warnings.catch_warnings(action="ignore", category=barb.LoadWarning):
        return barb.load(source, symbol="NQ")


def seconds(run: Callable[[], Any]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def first_and_median(run: Callable[[], Any], repeats: int) -> tuple[float, float]:
    return seconds(run), statistics.median(seconds(run) for _ in range(repeats))


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)) + "\n"


def beside_resampling(market: barb.Market, runs: dict[str, Callable[[], Any]], repeats: int = 3) -> str:
    """A table of the runs' times, beside what pandas takes to make daily bars."""
    bars = market.bars
    _, yardstick = first_and_median(lambda: bars.resample("D").agg(BAR), repeats)
    rows = [["pandas: daily resample", "", f"{yardstick * 1000:,.0f}", "1"]]
    for name, run in runs.items():
        first, median = first_and_median(run, repeats)
        rows.append([name, f"{first * 1000:,.0f}", f"{median * 1000:,.0f}", f"{median / yardstick:.1f}"])
    return table(
        [f"on {len(bars):,} simulated bars", "first (ms)", "repeated (ms)", "times the resample"], rows
    )
