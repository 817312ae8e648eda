"""Loading 18 years of simulated minutes from CSV, beside pyarrow.csv.read_csv: python benchmarks/loading.py

Times are the best of --runs. --all-layouts adds three more ways to write the stamps.
Memory is the growth of a fresh process's peak, on Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from common import load
from pyarrow import csv

from barb_notebook.data.simulated import simulated_dataset

FIRST, LAST = "2007-10-01", "2026-02-12"


def spelled(stamps: pd.DatetimeIndex, date: str, joint: str, clock: str) -> pa.Array:
    """strftime on each distinct date and time only, because it is slow on millions."""
    days, each_day = pd.factorize(stamps.normalize())
    times, each_time = pd.factorize(pd.Timestamp(0) + (stamps - stamps.normalize()))
    dates, clocks = pa.array(list(each_day.strftime(date))), pa.array(list(each_time.strftime(clock)))
    return pc.binary_join_element_wise(dates.take(days), clocks.take(times), joint)


def naive(bars: pd.DataFrame) -> pd.DatetimeIndex:
    return bars.index.tz_localize(None)


LAYOUTS: dict[str, Callable[[pd.DataFrame], pa.Array]] = {
    "2024-03-14 09:30:00": lambda bars: spelled(naive(bars), "%Y-%m-%d", " ", "%H:%M:%S"),
    "2024-03-14T13:30:00Z": lambda bars: spelled(bars.index.tz_convert(None), "%Y-%m-%d", "T", "%H:%M:%SZ"),
    "03/14/2024 09:30": lambda bars: spelled(naive(bars), "%m/%d/%Y", " ", "%H:%M"),
    "1710423000000": lambda bars: pa.array(bars.index.as_unit("ms").asi8),
}


def write(bars: pd.DataFrame, layout: str, path: Path) -> Path:
    table = pa.table({"timestamp": LAYOUTS[layout](bars), **{name: bars[name].to_numpy() for name in bars}})
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
    return path


def best_seconds(path: Path, runs: int) -> np.ndarray:
    """For Barb and for Arrow, taking turns so that a busy machine slows both."""
    seconds = np.empty((runs, 2))
    for run in range(runs):
        for column, read in enumerate((load, csv.read_csv)):
            start = time.perf_counter()
            read(path)
            seconds[run, column] = time.perf_counter() - start
    return seconds.min(axis=0)


def peak_bytes() -> int:
    if sys.platform == "linux":  # ru_maxrss there starts from the parent's peak
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def peak_growth(path: Path, warm_up: Path) -> int:
    load(warm_up)
    before = peak_bytes()
    load(path)
    return peak_bytes() - before


def megabytes(path: Path, warm_up: Path) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(peak_growth, path, warm_up).result() / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--all-layouts", action="store_true")
    arguments = parser.parse_args()
    usual, *others = LAYOUTS
    bars = simulated_dataset("SIM", 7, FIRST, LAST).finest.to_frame()
    print(f"{len(bars):,} simulated bars\n")
    print("| stamps | Barb, s | read_csv, s | ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The usual layout is last, so that its file and its time serve the second table too.
        for layout in [*(others if arguments.all_layouts else []), usual]:
            whole = write(bars, layout, folder / "all.csv")
            pd.testing.assert_frame_equal(load(whole).bars, bars, check_exact=True)
            ours, arrow = best_seconds(whole, arguments.runs)
            print(f"| {layout} | {ours:.2f} | {arrow:.2f} | {ours / arrow:.2f} |", flush=True)
        print("\n| rows | Barb, s | peak, MB |\n| --- | --- | --- |")
        warm_up = write(bars[:100], usual, folder / "few.csv")
        tenth = write(bars[: len(bars) // 10], usual, folder / "tenth.csv")
        for rows, path, seconds in (
            (len(bars) // 10, tenth, best_seconds(tenth, arguments.runs)[0]),
            (len(bars), whole, ours),
        ):
            print(f"| {rows:,} | {seconds:.2f} | {megabytes(path, warm_up):.0f} |")


if __name__ == "__main__":
    main()
