import contextlib
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import barb_notebook as barb
from barb_notebook.sql import LIMITS, run, tables
from barb_notebook.sql.sandbox import sandbox

RUNAWAY = "SELECT count(*) FROM ohlcv_1min a, ohlcv_1min b WHERE a.close + b.close = 7"


def still_works(demo):
    return demo.sql("SELECT count(*) FROM ohlcv_1min").value == len(demo.dataset.intraday)


def test_a_runaway_join_stops_at_the_time_limit(demo, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(barb.BarbError, match=r"time limit of 0\.5 seconds"):
        patch.setattr(LIMITS, "seconds", 0.5)
        demo.sql(RUNAWAY)
    assert still_works(demo)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM ohlcv_1min a, ohlcv_1min b ORDER BY a.close * b.close",
        "SELECT len(range(100000000))",  # which DuckDB's own limit does not count
    ],
)
def test_a_greedy_query_stops_at_the_memory_limit(demo, monkeypatch, sql):
    monkeypatch.setattr(LIMITS, "megabytes", 100)
    with pytest.raises(barb.BarbError, match="memory limit of 100 MB"):
        demo.sql(sql)
    assert still_works(demo)


@pytest.mark.parametrize("least", ["0", "$least"])
def test_endless_rows_are_cut_with_a_note(demo, monkeypatch, least):
    monkeypatch.setattr(LIMITS, "megabytes", 300)
    result = demo.sql(f"SELECT * FROM ohlcv_1min a, ohlcv_daily b WHERE a.close > {least}", {"least": 0})
    assert len(result.df) == 100_000 and result.trace.cut and "first 100,000 rows" in result.notes[0]


def test_exactly_the_limit_is_not_cut(demo):
    result = demo.sql("FROM range(100000)")
    assert len(result.df) == 100_000 and not result.trace.cut


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX signal")
def test_ctrl_c_stops_the_query(demo):
    assert still_works(demo)
    worker = psutil.Process(sandbox()._process.pid)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        demo.sql(RUNAWAY)
    assert not worker.is_running() and still_works(demo)


def test_a_crash_is_an_error_and_the_next_query_works(demo):
    assert still_works(demo)
    threading.Timer(0.5, sandbox()._process.kill).start()
    with pytest.raises(barb.BarbError, match="ended without an answer"):
        demo.sql(RUNAWAY)
    assert still_works(demo)


def test_duckdb_does_not_outlive_a_killed_kernel():
    code = """
from barb_notebook.sql.sandbox import sandbox
sandbox().parse("SELECT 1")
print(sandbox()._process.pid, flush=True)
sandbox().select("SELECT sleep_ms(25000)", {}, {}, [], [])
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as kernel:
        worker = psutil.Process(int(kernel.stdout.readline()))
        time.sleep(0.3)
        kernel.kill()

    def is_at_work():
        try:
            return worker.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 10
    while is_at_work() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_at_work()


def test_a_column_is_handed_over_once_and_only_if_it_is_named(demo):
    market = barb.load(demo.bars.iloc[:5000], symbol="NQ")
    columns = tables.table(market.dataset, "ohlcv_1min").columns
    for _ in range(2):
        assert market.sql("SELECT sum(volume) FROM ohlcv_1min").value == market.bars.volume.sum()
        assert demo.sql("SELECT count(*) FROM ohlcv_daily").value == 752
        assert [name for name, column in columns.items() if column in sandbox()._held] == ["volume"]
        object.__setattr__(columns["volume"], "build", None)


def test_sql_does_not_keep_a_market_alive(demo):
    market = barb.load(demo.bars.iloc[:5000], symbol="NQ")
    market.sql("FROM ohlcv_1min, ohlcv_daily LIMIT 1")
    dataset, key = weakref.ref(market.dataset), tables.table(market.dataset, "ohlcv_1min").columns["low"].key
    del market
    gc.collect()
    assert dataset() is None and key not in {column.key for column in sandbox()._held}


def test_a_query_leaves_nothing_for_the_next(demo):
    demo.sql("SELECT count(*) FROM ohlcv_1min WHERE in_session(timestamp, 'RTH')")
    settings = ["TimeZone = 'America/New_York'", *run._NULL_ON_DIVISION_BY_ZERO]
    for sql in ("FROM ohlcv_1min", "SELECT in_session(now(), 'RTH')"):
        with pytest.raises(barb.BarbError, match="does not exist"):
            sandbox().select(sql, {}, {}, settings, [])


def test_threads_get_their_own_answers(demo):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: demo.sql("SELECT $n", {"n": n}).value, range(8))) == list(range(8))


def test_the_memory_limit_bounds_what_the_process_really_takes(demo, monkeypatch):
    monkeypatch.setattr(LIMITS, "megabytes", 100)
    assert still_works(demo)
    process, sizes, finished = psutil.Process(sandbox()._process.pid), [], threading.Event()

    def watch():
        with contextlib.suppress(psutil.Error):
            while not finished.wait(0.005):
                sizes.append(process.memory_info().rss)

    before = process.memory_info().rss
    threading.Thread(target=watch).start()
    with pytest.raises(barb.BarbError, match="memory limit"):
        demo.sql("SELECT len(range(100000000))")  # 7 GB if nothing stops it
    finished.set()
    assert max(sizes) - before < 1e9


def test_sql_outlives_the_folder_in_which_it_first_ran(demo, tmp_path):
    sandbox().stop()
    (folder := tmp_path / "gone").mkdir()
    with contextlib.chdir(folder):
        demo.sql("SELECT 1")
    folder.rmdir()
    assert [demo.sql(f"SELECT {n}").value for n in (2, 3)] == [2, 3]
