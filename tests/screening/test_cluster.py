"""Screens on a real Dask cluster of two processes on loopback."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.data.simulated import simulated_dataset
from barb_notebook.instruments import catalogue
from barb_notebook.script import registry

SCREEN = """
symbols: all
session: RTH
from: 1h
select:
  move: mean(range_pct())
  relative: last(close / of('S000', close))
sort: move desc
"""


@pytest.fixture(scope="module")
def five_hundred(tmp_path_factory):
    store = barb.Store(tmp_path_factory.mktemp("many"))
    for seed in range(500):
        store.add(barb.Market(simulated_dataset(f"S{seed:03d}", seed, "2024-02-05", "2024-02-06")))
    return store


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_threads_and_a_cluster_give_the_same_table(five_hundred, client):
    screen = SCREEN.replace("all", ", ".join(five_hundred.symbols()[:100]))
    result = five_hundred.query(screen, {"cannot_be_pickled": threading.Lock()}, client)
    on_threads = five_hundred.query(screen)
    assert (len(result.df), result.failures, result.df["move"].nunique()) == (100, {}, 100)
    pd.testing.assert_frame_equal(result.df, on_threads.df, check_exact=True)
    assert result.notes == on_threads.notes
    assert min(tasks_done(client).values()) > 0


def test_workers_know_this_notebooks_functions_instruments_and_events(store, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(catalogue, "_registered", {})
    registry.all_functions()
    monkeypatch.setattr(registry, "_declared", dict(registry._declared))
    (tmp_path / "barb.toml").write_text("[events.MINE]\ndates = [2024-02-06, 2024-02-08]")
    barb.register_instrument({"symbol": "B", "config": {"sessions": {"LUNCH": "12:00-12:30"}}})

    @barb.function
    def sevens(values):
        return values * 0 + 7

    query = {
        "symbols": "AA, B",
        "session": "LUNCH",
        "where": "is_event('MINE')",
        "select": "sum(sevens(close))",
    }
    result = store.query(query, executor=client)
    assert result.df.to_numpy().tolist() == [["B", 2 * 30 * 7]]
    assert "AA has no session 'LUNCH'" in result.failures["AA"]


def test_a_backtest_is_the_same_on_the_cluster(store, client):
    strategy = "symbols: all\nfrom: 1h\nstrategy:\n  entry: red()\n  exit_bars: 2"
    here, there = store.backtest(strategy), store.backtest(strategy, executor=client)
    assert len(here.trades) > 100
    pd.testing.assert_frame_equal(there.metrics, here.metrics, check_exact=True)
    pd.testing.assert_frame_equal(there.trades, here.trades, check_exact=True)


def test_a_mistake_stops_the_cluster_too(five_hundred, client):
    before = sum(tasks_done(client).values())
    with pytest.raises(barb.BarbError, match="Did you mean 'close'"):
        five_hundred.query({"symbols": "all", "select": "mean(clse)"}, executor=client)
    wait_until(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
    assert sum(tasks_done(client).values()) - before < 500


def test_a_killed_worker_changes_nothing(five_hundred, client):
    address, process = client.run(os.getpid).popitem()
    before = tasks_done(client)[address]
    with ThreadPoolExecutor(1) as background:
        screen = background.submit(five_hundred.query, SCREEN, None, client)
        wait_until(lambda: tasks_done(client)[address] > before + 20)
        assert not screen.done()
        os.kill(process, signal.SIGKILL)
        result = screen.result(timeout=180)
    assert result.failures == {} and len(result.df) == 500
    pd.testing.assert_frame_equal(result.df, five_hundred.query(SCREEN).df, check_exact=True)


def test_workers_run_the_latest_body_of_a_function_or_definition(store, client, monkeypatch):
    registry.all_functions()
    monkeypatch.setattr(registry, "_declared", dict(registry._declared))
    screen = (
        "symbols: all\nfrom: daily\nselect: n: max(fixed(close) + extra + rank(close, across='symbols') * 0)"
    )
    market, sweep = (
        store.market(store.symbols()[0]),
        "strategy:\n  entry: fixed(close) > 1\n  exit_bars: $n\nsweep: {n: 1..2}",
    )
    for level in (1, 2):

        @barb.function
        def fixed(col, level=level):
            return col * 0 + level

        barb.define(f"extra: close * 0 + {10 * level}")
        assert set(store.query(screen, executor=client).df["n"]) == {11 * level}
        assert market.backtest(sweep, executor=client).df["trades"].any() == (level == 2)
