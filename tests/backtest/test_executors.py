import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.backtest import scoring
from barb_notebook.backtest.plan import plan_backtest
from barb_notebook.script import registry
from tests.backtest.samples import market_of, random_minutes

SWEEP = {
    "from": "5m",
    "strategy": {"entry": "close > sma(close, $n)", "stop_loss": "$stop", "take_profit": 3},
    "sweep": {"stop": "1..6", "n": "2..7"},
    "holdout": "2024-02-09:",
}


@pytest.fixture
def store(tmp_path):
    store = barb.Store(tmp_path)
    store.add(market_of(random_minutes(0)))
    store.add(market_of(random_minutes(1), "ES"))
    return store


def test_workers_give_the_same_table_as_threads(client, store, monkeypatch):
    registry.all_functions()
    monkeypatch.setattr(registry, "_declared", dict(registry._declared))

    @barb.function
    def halved(values):
        return values / 2

    fields = SWEEP | {"strategy": SWEEP["strategy"] | {"exit": "halved(of('ES', body())) > $size"}}
    in_memory = market_of(random_minutes(0)).beside(market_of(random_minutes(1), "ES"))
    expected = in_memory.backtest(fields, {"size": 1})
    for market in (store.market("NQ"), in_memory):
        got = market.backtest(fields, {"size": 1, "unsendable": threading.Lock()}, executor=client)
        pd.testing.assert_frame_equal(got.df, expected.df, check_exact=True)
        assert got.summary == expected.summary


def test_a_stored_market_travels_without_its_bars(store):
    market = store.market("NQ")
    scorer = scoring._Scorer(plan_backtest(market.dataset, SWEEP, None, market.others), market._reopen)
    assert market.dataset.finest.columns["close"].tobytes() not in pickle.dumps(scorer)


def test_workers_refuse_a_store_that_has_changed(client, store):
    market = store.market("NQ")
    store.add(market_of(random_minutes(2)), replace=True)
    with pytest.raises(barb.BarbError, match="holds other NQ bars"):
        market.backtest(SWEEP, executor=client)


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_sweep_and_the_next_one_works(store, monkeypatch):
    market, started, interrupted = store.market("NQ"), [], threading.Event()
    expected, score = market.backtest(SWEEP).df, scoring._Scorer.__call__

    def interrupting(scorer, rows):
        started.append(rows)
        if len(started) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            interrupted.wait(30)
        return score(scorer, rows)

    with ThreadPoolExecutor(1) as executor, monkeypatch.context() as patch:
        patch.setattr(scoring._Scorer, "__call__", interrupting)
        with pytest.raises(KeyboardInterrupt):
            market.backtest(SWEEP, executor=executor)
        interrupted.set()
    assert len(started) == 3
    assert market.backtest(SWEEP).df.equals(expected)
