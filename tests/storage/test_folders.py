"""Importing many symbols, and updating from watched folders and files."""

import contextlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook import BarbError
from barb_notebook.ingest.reading import SymbolSource
from barb_notebook.ingest.reading.files import sources
from barb_notebook.storage.importing import import_symbols
from barb_notebook.storage.swapping import changing
from tests.ingest.downloads.samples import after_split, assert_bars, contracts, daily, intraday, stitched

pytestmark = pytest.mark.filterwarnings("ignore::barb_notebook.LoadWarning")
LEVELS = {"AAPL": 100.0, "MSFT": 200.0, "TSLA": 300.0}
LATER = "2024-03-28"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "bars").mkdir()
    return folder


@pytest.fixture
def opened(monkeypatch):
    """The names of the source files that have been read."""
    names, watched = [], sources._Watched
    monkeypatch.setattr(
        sources, "_Watched", lambda path, *rest: names.append(path.name) or watched(path, *rest)
    )
    return names


def write(path, frame):
    """Each file is newer than the last, however coarse the clock."""
    newest = max((other.stat().st_mtime_ns for other in path.parent.iterdir()), default=0)
    frame.to_csv(path)
    os.utime(path, ns=(0, max(path.stat().st_mtime_ns, newest + 1000)))


def fill(folder):
    for symbol, level in LEVELS.items():
        write(folder / f"{symbol}.csv", daily(level=level))


def long_table(**dates):
    return pd.concat([daily(level=level, **dates).assign(ticker=name) for name, level in LEVELS.items()])


def test_one_bad_file_stops_nothing_and_one_undo_takes_all_back(store, folder):
    fill(folder)
    (folder / "BAD.csv").write_text("date,open,high,low,close\n2024-01-02,1,2,0,1\n2024-01-03,1,x,0,1\n")
    report = store.load(folder)
    assert report.df[["symbol", "status", "added"]].to_numpy().tolist() == [
        ["BAD", "failed", 0],
        *([symbol, "saved", 52] for symbol in LEVELS),
    ]
    assert "line 3" in report.failures["BAD"].lower()
    assert repr(report).count("taken for a US stock") == 1
    for symbol, level in LEVELS.items():
        assert_bars(store.market(symbol), daily(level=level))
    assert store.load(folder).counts == {"nothing new": 3, "failed": 1}
    assert store.undo().symbols == tuple(LEVELS)
    assert store.symbols() == []


def test_an_import_waits_for_a_busy_symbol_without_holding_the_others(store, folder):
    fill(folder)
    first, *_, last = sorted(LEVELS)
    with ThreadPoolExecutor(1) as thread:
        with changing(store.root, first, "saved"):
            importing = thread.submit(store.load, folder)
            while last not in store and not importing.done():
                time.sleep(0.01)
            with changing(store.root, last, "saved"):
                assert first not in store
        assert importing.result().saved == sorted(LEVELS)


def test_one_symbol_twice_in_an_import_is_merged(store):
    halves = [barb.load(half, symbol="MSFT").dataset for half in (daily()[:30], daily()[30:])]
    sources = [SymbolSource("MSFT", (), lambda half=half: half) for half in halves]
    assert [line.added for line in import_symbols(store.root, sources, "error", False)] == [30, 22]
    assert_bars(store.market("MSFT"), daily())


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_an_import_that_is_cut_short_leaves_no_draft_and_no_lock(store, folder, monkeypatch, error):
    def fail(_):
        raise error

    fill(folder)
    with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        patch.setattr(os, "fsync", fail)
        assert ["No space" in why for why in store.load(folder).failures.values()] == [True] * 3
    assert not list(store.root.glob("1d/stocks/*"))
    assert store.load(folder).saved == sorted(LEVELS)


def test_a_long_table_with_a_conflict_in_one_symbol(store):
    store.add(barb.load(daily(level=999.0), symbol="MSFT"))
    assert list(store.load(long_table()).failures) == ["MSFT"]
    assert store.load(long_table(), conflicts="overwrite").saved == ["MSFT"]
    assert_bars(store.market("MSFT"), daily(level=200.0))


@pytest.mark.parametrize(
    "options", [{"conflicts": "merge"}, {"zone": "UTC"}, {"tz": "Mars"}, {"start": "2024"}]
)
def test_a_wrong_option_is_one_error(store, folder, options):
    fill(folder)
    with pytest.raises(BarbError):
        store.load(folder, **options)
    assert store.symbols() == []


def test_an_update_reads_only_the_files_that_changed(store, folder, opened, tmp_path, monkeypatch):
    fill(folder)
    store.load("bars", exchange="NASDAQ")
    store.remove("TSLA")
    write(folder / "MSFT.csv", daily(last=LATER, level=200.0))
    write(folder / "NVDA.csv", daily())
    opened.clear()
    monkeypatch.chdir(folder)
    report = store.update()
    assert dict(report.df[["symbol", "last"]].to_numpy()) == {
        "AAPL": "2024-03-15",
        "MSFT": LATER,
        "NVDA": "2024-03-15",
    }
    assert opened == ["MSFT.csv", "NVDA.csv"]
    assert store.market("NVDA").instrument.exchange == "NASDAQ"
    assert store.update().counts == {"nothing new": 3}
    assert len(opened) == 2


def test_a_folder_with_a_table_for_each_date(store, folder):
    for date in ("2024-03-13", "2024-03-14"):
        write(folder / f"{date}.csv", long_table(first=date, last=date))
    store.load(folder)
    write(folder / "2024-03-15.csv", long_table(first="2024-03-15"))
    assert store.update("M*").saved == ["MSFT"]
    assert store.update().saved == ["AAPL", "TSLA"]
    assert_bars(store.market("TSLA"), daily("2024-03-13", level=300.0))


def test_a_folder_of_one_future_rolls_as_one_load_would(store, folder, opened):
    both = pd.concat([bars.assign(symbol=name) for name, bars in contracts().items()]).sort_index()
    by_date = list(both["2024-02-20":"2024-03-20"].tz_convert("UTC").groupby(lambda stamp: stamp.date()))
    for date, bars in by_date:
        write(folder / f"glbx-{date:%Y%m%d}.csv", bars)
        if str(date) == "2024-03-05":
            store.add(barb.load(folder))
        elif str(date) > "2024-03-05":
            opened.clear()
            report = store.update()
            assert not report.failures and len(opened) <= 4
    assert_bars(store.market("NQ"), stitched()["2024-02-20":"2024-03-20"])
    assert [roll.gap for roll in store.market("NQ").dataset.rolls] == [250]


def test_a_load_s_options_are_remembered(store, folder):
    bars = intraday("2024-03-11", "2024-03-15")
    write(folder / "export.csv", bars[:"2024-03-13"].tz_convert("UTC").tz_localize(None))
    store.add(barb.load(folder / "export.csv", symbol="SPY", tz="UTC"))
    write(folder / "export.csv", bars["2024-03-13":].tz_convert("UTC").tz_localize(None))
    store.update()
    assert_bars(store.market("SPY"), bars)


def test_another_ticker_in_the_folder_is_never_taken_for_this_one(store, folder):
    write(folder / "AAPL.csv", daily())
    store.add(barb.load(folder))
    write(folder / "MSFT.csv", daily("2024-03-18", LATER, level=200.0))
    assert store.update().counts == {"nothing new": 1}
    (folder / "AAPL.csv").unlink()
    assert "another symbol" in store.update().failures["AAPL"]
    assert_bars(store.market("AAPL"), daily())


def test_a_file_that_is_rewritten_after_a_split(store, folder):
    fill(folder)
    store.load(folder)
    write(folder / "AAPL.csv", split := after_split(daily(last=LATER), 4))
    assert "4-for-1" in store.update().warnings["AAPL"][0]
    assert_bars(store.market("AAPL"), split)


def test_a_split_in_prices_as_traded_is_allowed_for(store, folder):
    write(folder / "AAPL_1.csv", daily())
    store.add(barb.load(folder))
    write(folder / "AAPL_2.csv", after_split(daily("2024-03-18", LATER), 4))
    assert store.update().warnings == {} and store.market("AAPL").query("select: min(gap_pct())").value > -10


def test_an_old_warning_is_not_repeated_and_a_bad_table_is_always_named(store, folder):
    gappy = long_table(last=LATER).drop(pd.date_range("2024-02-05", "2024-02-09"))
    write(folder / "prices.csv", gappy[gappy.index <= "2024-03-15"])
    assert store.load(folder).warnings.keys() == LEVELS.keys()
    write(folder / "prices.csv", gappy)
    report = store.update()
    assert (report.saved, report.warnings) == (list(LEVELS), {})
    (folder / "prices.csv").write_text("<html>Please log in</html>")
    assert list(store.update("AAPL").failures) == ["prices.csv"]


def test_a_source_that_has_gone_is_reported_with_the_last_bar(store, folder):
    fill(folder)
    store.load(folder)
    folder.rename(folder.with_name("moved"))
    report = store.update()
    assert set(report.df["last"]) == {"2024-03-15"}
    assert [note[:36] for note in report.notes] == ["AAPL, MSFT, TSLA: There is no file a"]
