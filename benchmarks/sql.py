"""The SQL templates and the prompt's examples on 6.5 million simulated minutes, beside a pandas resample."""

import importlib
import sys
from functools import partial
from typing import get_args

import psutil
from queries import SHARED_BENCH, first_and_median, load
from summary import DAILY_BAR

from barb_notebook.agents.sql_route.prompts import worked_examples
from barb_notebook.sql.templates import Granularity, template

REPEATS = 3


def main() -> None:
    if not SHARED_BENCH.is_dir():
        sys.exit("This benchmark reads its bars from ../shared/bench, which is missing.")
    sys.path.append(str(SHARED_BENCH))
    market = load(importlib.import_module("synthetic").globex_minutes())
    bars = market.bars
    _, resampling = first_and_median(lambda: bars.resample("D").agg(DAILY_BAR), REPEATS)
    print(f"{len(bars):,} simulated bars. pandas makes daily bars of them in {resampling * 1000:.0f} ms.\n")
    examples = {name: text.split("```")[1][3:] for name, text in worked_examples(market.dataset).items()}
    runs = {
        "start DuckDB": partial(market.sql, "SELECT 1"),
        "hand over, sum": partial(market.sql, "SELECT sum(volume) FROM ohlcv_1min"),
        **{f"{name}, RTH": template(market.dataset, name, "RTH").run for name in get_args(Granularity)},
        "hourly, whole day": template(market.dataset, "hourly").run,
        **{name: partial(market.sql, sql) for name, sql in examples.items()},
    }
    print(f"{'':20}{'first ms':>10}{'median ms':>11}{'x resample':>12}{'DuckDB MB':>11}")
    for name, run in runs.items():
        first, median = first_and_median(run, REPEATS)
        held = sum(child.memory_info().rss for child in psutil.Process().children()) / 1e6
        print(f"{name:20}{first * 1000:10.0f}{median * 1000:11.0f}{median / resampling:12.2f}{held:11.0f}")


if __name__ == "__main__":
    main()
