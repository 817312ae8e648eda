"""A crossing of two averages on simulated minutes, beside RaptorBT with TA-Lib's averages.

Both fill at the next bar's open, pay no costs and work out their metrics.
"""

import itertools
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import talib
from common import Job, load, simulated_minutes

os.environ["RAPTORBT_NO_VERSION_CHECK"] = "1"  # or importing it calls out
import raptorbt

CROSSING = {
    "from": "1m",
    "strategy": {
        "entry": "crossover(ema(close, $fast), ema(close, $slow))",
        "exit": "crossunder(ema(close, $fast), ema(close, $slow))",
        "commission": 0,
    },
}
LENGTHS = {"fast": list(range(5, 25, 2)), "slow": list(range(30, 130, 5))}
_CONFIG = raptorbt.BacktestConfig(initial_capital=1e7, fees=0, fill_timing="next_bar_open")


def _arrays(frame: pd.DataFrame) -> list[np.ndarray]:
    return [frame.index.asi8, *(values.to_numpy() for _, values in frame.items())]


def with_raptorbt(columns: list[np.ndarray], pairs: list[tuple[int, int]]) -> list[int]:
    """Each pair's count of trades. An average that several pairs share is worked out once."""
    average = cache(lambda length: talib.EMA(columns[4], length))

    def signals(fast: int, slow: int) -> tuple[np.ndarray, np.ndarray]:
        above = average(fast) > average(slow)
        turned = np.append(False, above[1:] != above[:-1])
        return turned & above, turned & ~above

    if len(pairs) == 1:
        runs = [raptorbt.run_single_backtest(*columns, *signals(*pairs[0]), config=_CONFIG)]
    else:
        items = [raptorbt.BatchSingleItem(str(pair), *signals(*pair)) for pair in pairs]
        runs = [run for _, run in raptorbt.batch_single_backtest(*columns, items, _CONFIG)]
    return [run.metrics.total_trades for run in runs]


def same_counts(ours: Any, theirs: list[int]) -> None:
    """The averages start differently, so their first crossings may differ."""
    np.testing.assert_allclose(ours, theirs, atol=8)


def jobs(folder: Path, quick: bool) -> Iterator[Job]:
    frame = simulated_minutes(quick)
    market = load(frame, adjust="none")
    yield Job(
        f"a backtest on {len(frame):,} minutes, with its metrics",
        lambda: [market.backtest(CROSSING, {"fast": 20, "slow": 100}).metrics["trades"]],
        {"RaptorBT": lambda: with_raptorbt(_arrays(frame), [(20, 100)])},
        same_counts,
    )
    recent = frame[-(50_000 if quick else 200_000) :]
    small, pairs = load(recent, adjust="none"), list(itertools.product(*LENGTHS.values()))
    yield Job(
        f"a sweep of {len(pairs)} on {len(recent):,} minutes",
        lambda: small.backtest(CROSSING | {"sweep": LENGTHS}).df.sort_values(list(LENGTHS))["trades"],
        {"RaptorBT": lambda: with_raptorbt(_arrays(recent), pairs)},
        same_counts,
    )
