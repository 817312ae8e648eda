"""The indicator summary and the seven reports on 6.5 million simulated minutes, beside a pandas resample."""

import importlib
import sys
from functools import partial

from queries import SHARED_BENCH, first_and_median, load

from barb_notebook.reports import list_reports

REPEATS = 3
DAILY_BAR = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}


def main() -> None:
    if not SHARED_BENCH.is_dir():
        sys.exit("This benchmark reads its bars from ../shared/bench, which is missing.")
    sys.path.append(str(SHARED_BENCH))
    market = load(importlib.import_module("synthetic").globex_minutes())
    bars = market.bars
    _, resampling = first_and_median(lambda: bars.resample("D").agg(DAILY_BAR), REPEATS)
    print(f"{len(bars):,} simulated bars. pandas makes daily bars of them in {resampling * 1000:.0f} ms.\n")
    runs = {
        "summary, daily": lambda: market.summary().prompt,
        "summary, 1m": lambda: market.summary(timeframe="1m").prompt,
        **{report.name: partial(market.run_report, report.name) for report in list_reports()},
    }
    print(f"{'':22}{'first ms':>10}{'median ms':>11}{'x resample':>12}")
    for name, run in runs.items():
        first, median = first_and_median(run, REPEATS)
        print(f"{name:22}{first * 1000:10.0f}{median * 1000:11.0f}{median / resampling:12.2f}")


if __name__ == "__main__":
    main()
