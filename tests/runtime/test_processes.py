"""Small tasks are shared with worker processes, and give what this process alone would."""

import os
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.runtime import processes
from barb_notebook.runtime.processes import on_processes


@pytest.fixture
def batches(monkeypatch):
    """Each batch that a worker has answered. After its first tasks, this process waits for one."""
    answered, ended, ask = [], threading.Event(), processes._Worker.ask

    def watched(worker, *request):
        try:
            reply = ask(worker, *request)
        except Exception:
            ended.set()
            raise
        if request[-1]:
            answered.append(reply)
            ended.set()
        return reply

    def share(job, work, _, share=processes._Job.share):
        ended.clear()
        share(job, work, 0.01)
        assert ended.wait(120)
        time.sleep(0.05)

    monkeypatch.setattr(processes, "core_count", lambda: 2)
    monkeypatch.setattr(processes, "_workers", processes.cache(processes._workers.__wrapped__))
    monkeypatch.setattr(processes, "_SECONDS_WORTH_SHARING", 0.001)
    monkeypatch.setattr(processes._Worker, "ask", watched)
    monkeypatch.setattr(processes._Job, "share", share)
    yield answered
    processes._workers(os.getpid()).get(timeout=120).stop()


def test_each_item_is_answered_once_in_this_folder_and_environment(batches, monkeypatch, tmp_path):
    def work(n):
        print("not a reply")
        return 60 // (n % 7), os.environ["BARB_SAID"], Path("held").read_text(), os.getpid()

    for said in ("first", "second"):
        (folder := tmp_path / said).mkdir()
        (folder / "held").write_text(said)
        (folder / "statistics.py").write_text("raise SystemExit")
        monkeypatch.chdir(folder)
        monkeypatch.setenv("BARB_SAID", said)
        outcomes = sorted(on_processes(work, range(50)), key=lambda one: one[0])
        assert [n for n, _, _ in outcomes] == list(range(50))
        assert [n for n, _, error in outcomes if isinstance(error, ZeroDivisionError)] == [*range(0, 50, 7)]
        results = [result for _, result, error in outcomes if not error]
        assert [one[:3] for one in results] == [(60 // (n % 7), said, said) for n in range(50) if n % 7]
        assert len({one[3] for one in results}) == 2


FAULTS = {
    "dies": partial(os._exit, 1),
    "cannot reply": threading.Lock,
    "raises an error": partial(int, "x"),
    "returns an error": KeyError,
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_worker_that_fails_loses_nothing(batches, fault):
    here = os.getpid()
    outcomes = on_processes(lambda n: n * n if os.getpid() == here else fault(), range(30))
    assert sorted(outcomes) == [(n, n * n, None) for n in range(30)]
    assert not any(batches)


def test_work_that_cannot_or_may_not_leave_is_done_here(monkeypatch):
    monkeypatch.setattr(processes, "_SECONDS_WORTH_SHARING", 1e-12)
    monkeypatch.setattr(processes._Job, "_feed", lambda *_: fed.append(True))
    lock, fed = threading.Lock(), []
    assert [one[1] for one in on_processes(lambda n: lock.locked() + n, range(20))] == list(range(20))
    assert [one[1] for one in on_processes(abs, range(20), may_leave=False)] == list(range(20))
    assert not fed


def test_an_import_and_a_backtest_on_each_symbol_are_the_same_through_workers(batches, tmp_path):
    dates, random = pd.bdate_range("2023-01-03", periods=300, name="date"), np.random.default_rng(1)
    (files := tmp_path / "files").mkdir()
    closes = {f"QX{one}": (100 + random.normal(0, 1, 300).cumsum()).round(2) for one in "ABCDEFGHIJKLMN"}
    for symbol, close in closes.items():
        bars = {"open": close, "high": close + 1, "low": close - 1, "close": close, "volume": 1000}
        pd.DataFrame(bars, dates).to_csv(files / f"{symbol}.csv")
    (files / "QXG.csv").write_text("nothing here")
    del closes["QXG"]
    report = (store := barb.Store(tmp_path / "store")).load(files)
    assert any(batches) and list(report.failures) == ["QXG"]
    assert report.df["symbol"].tolist() == ["QXG", *closes]
    for symbol, close in closes.items():
        np.testing.assert_array_equal(store.market(symbol).bars["close"], close)
    batches.clear()
    fields = {"strategy": {"entry": "close > sma(close, $n)", "direction": "long", "exit_bars": 3}}
    each = store.backtest({"symbols": "all", **fields}, {"n": 5})
    assert any(batches) and each.df["symbol"].tolist() == list(closes)
    for symbol, total in zip(closes, each.df["total_points"], strict=True):
        assert total == store.market(symbol).backtest(fields, {"n": 5}).metrics["total_points"]
