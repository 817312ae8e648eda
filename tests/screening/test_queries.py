import shutil
import weakref

import numpy as np
import pandas as pd
import pytest

from barb_notebook import BarbError, Store
from barb_notebook.results import Unit
from barb_notebook.runtime.compiled import core_count
from barb_notebook.screening import running
from barb_notebook.storage.cache import Source
from tests.storage.samples import days, market_of, minutes

RTH_DAYS = {"session": "RTH", "from": "daily"}
OHLC = {"open": "first", "high": "max", "low": "min", "close": "last"}


@pytest.fixture(scope="module")
def daily(store):
    """Every symbol's RTH days, by pandas from the files."""
    frames = []
    for path in sorted(store.root.rglob("*.parquet")):
        bars = pd.read_parquet(path).set_index("timestamp").between_time("09:30", "16:14")
        frames.append(bars.groupby(bars.index.date).agg(OHLC).assign(symbol=path.stem))
    return pd.concat(frames).rename_axis("date").reset_index().eval("r = high - low")


@pytest.fixture
def opened(monkeypatch):
    """For each symbol opened, how many were then in memory."""
    alive, counts, open_dataset = weakref.WeakSet(), [], Source.dataset

    def counting(source):
        alive.add((dataset := open_dataset(source)).finest)
        counts.append(len(alive))
        return dataset

    monkeypatch.setattr(Source, "dataset", counting)
    return counts


@pytest.mark.parametrize(
    ("symbols", "expected"),
    [
        ("all", "AA AB ALL B"),
        ("ALL", "ALL"),
        ("b, aa", "B AA"),
        ("[B, 'AB']", "B AB"),
        ("a?", "AA AB"),
        (["b", "A*", "AA"], "B AA AB ALL"),
        ("$watchlist", "AB B"),
    ],
)
def test_choosing_symbols(store, symbols, expected):
    result = store.query({"symbols": symbols, "select": "count()"}, {"watchlist": pd.Series(["AB", "B"])})
    assert result.df["symbol"].tolist() == expected.split()


def test_an_aggregate_gives_a_row_for_each_symbol(store, daily):
    result = store.query(
        "symbols: all\nsession: RTH\nfrom: daily\nmap:\n  r: range()\nselect: mean(r), pct(green())"
    )
    assert (result.kind, result.keys, list(result.df)[:2]) == ("groups", ["symbol"], ["symbol", "mean_r"])
    np.testing.assert_allclose(result.df["mean_r"], daily.groupby("symbol")["r"].mean())
    assert result.units["pct(green())"] is Unit.SHARE and result.row_counts.tolist() == [12] * 4
    assert "(simulated)" in result.summary


def test_sort_and_limit_apply_across_symbols_even_on_a_hidden_column(store, daily):
    query = {"symbols": "all", **RTH_DAYS, "map": {"r": "range()"}, "sort": "r desc", "limit": "$n"}
    found = store.query(query | {"columns": "close, symbol"}, {"n": 7}).df
    expected = daily.sort_values("r", ascending=False, kind="stable")[["close", "symbol"]][:7]
    assert found.to_dict("list") == expected.to_dict("list")


def test_an_earlier_steps_limit_applies_within_each_symbol(store, daily):
    steps = [{**RTH_DAYS, "sort": "date desc", "limit": 1}, {"sort": "close"}]
    found = store.query({"symbols": "all", "steps": steps, "columns": ["close"]}).df
    assert found.to_dict("list") == daily.groupby("symbol").tail(1).sort_values("close")[
        ["symbol", "close"]
    ].to_dict("list")


def test_symbol_can_be_grouped_and_sorted_by_and_weekdays_keep_their_order(store):
    query = {"symbols": "A?", **RTH_DAYS, "map": {"day": "dayname()"}, "group_by": "symbol, day"}
    found = store.query(query | {"sort": "day, symbol desc", "limit": 3}).df
    assert found.to_numpy().tolist() == [["AB", "Monday", 2], ["AA", "Monday", 2], ["AB", "Tuesday", 2]]


def test_the_rows_behind_a_figure(store, daily):
    result = store.query(
        {"symbols": "all", **RTH_DAYS, "select": {"top": "max(high)"}, "sort": "top", "limit": 2}
    )
    first, second = result.df["symbol"]
    assert result.behind(1).rows()["high"].tolist() == daily[daily.symbol == second]["high"].tolist()
    assert result.evidence["symbol"].unique().tolist() == [first, second]


def test_rows_behind_are_refused_once_the_symbol_has_changed(tmp_path):
    store = Store(tmp_path)
    store.add(market_of(days()))
    result = store.query({"symbols": "NQ", "select": "mean(close)"})
    store.add(market_of(days(count=6)))
    with pytest.raises(BarbError, match="NQ has changed"):
        result.behind(0)


def test_no_matching_row_keeps_the_columns(store):
    found = store.query(
        {"symbols": "all", **RTH_DAYS, "where": "close < 0", "sort": "close", "columns": "date"}
    ).df
    assert (list(found), len(found)) == (["symbol", "date"], 0)


def test_bad_symbols_are_reported_and_the_rest_finish(store, tmp_path):
    copy = Store(shutil.copytree(store.root, tmp_path / "copy"))
    (copy.root / "1m/futures/AB.parquet").write_bytes(b"PAR1")
    copy.add(market_of(days(), symbol="DAILY"))
    result = copy.query({"symbols": "DAILY, A*, Z*, B", **RTH_DAYS, "select": "count()"})
    assert result.df["symbol"].tolist() == ["AA", "ALL", "B"]
    assert list(result.failures) == ["DAILY", "AB", "Z*"]
    assert "is damaged" in result.failures["AB"]
    assert "Left out 3 of 6 symbols: DAILY, AB, Z*." in result.summary


def test_unlike_symbols_are_pointed_out(tmp_path):
    store = Store(tmp_path)
    store.add(market_of(minutes(), symbol="NQ", simulated=True))
    store.add(market_of(minutes("2024-02-05 09:30", 2, "5min", "Europe/Berlin"), symbol="FDAX"))
    result = store.query({"symbols": "all", "sort": "timestamp"})
    assert result.df["timestamp"].dtype == "datetime64[ns, UTC]"
    assert str(result.df["timestamp"][0]) == "2024-02-05 08:30:00+00:00"
    for phrase in (
        "real ones here: NQ",
        "different bars (1m, 5m)",
        "ends before 2024-02-06 for FDAX (2024-02-05)",
    ):
        assert phrase in result.summary


@pytest.fixture(scope="module")
def hundred(store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hundred") / "1m/futures"
    folder.mkdir(parents=True)
    for number in range(100):
        shutil.copy(store.root / "1m/futures/B.parquet", folder / f"S{number}.parquet")
    return Store(folder.parent.parent)


@pytest.mark.parametrize("on_threads", [False, True])
def test_few_symbols_are_in_memory_at_once(hundred, opened, monkeypatch, on_threads):
    monkeypatch.setattr(running, "_BYTES_WORTH_A_THREAD", 0 if on_threads else 10**9)
    assert len(hundred.query({"symbols": "all", **RTH_DAYS, "select": "mean(rsi(close, 3))"}).df) == 100
    assert max(opened) <= 2 * core_count()


def test_a_typing_mistake_is_raised_without_opening_every_symbol(hundred, opened):
    with pytest.raises(BarbError, match=r"^select.*Did you mean 'close'"):
        hundred.query({"symbols": "all", "select": "mean(clse)"})
    assert len(opened) < 100


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({}, "Say which symbols"),
        ({"symbols": []}, "symbols is empty"),
        ({"symbols": 5}, "cannot be 5"),
        ({"symbols": "$mine"}, "has no value"),
        ({"symbols": "AC"}, "has no AC"),
        ({"symbols": "all", "period": "1999"}, "All 4 symbols failed. AA: period: There are no bars"),
        ({"symbols": "all", "map": {"symbol": "close"}}, "another name"),
    ],
)
def test_mistakes(store, query, message):
    with pytest.raises(BarbError, match=message):
        store.query(query)


def test_too_many_rows_are_refused(store, monkeypatch):
    monkeypatch.setattr(running, "MOST_ROWS", 20_000)
    with pytest.raises(BarbError, match="over 20,000 rows"):
        store.query({"symbols": "all"})


def test_nq_against_es_matches_pandas(shared):
    def closes(symbol):
        bars = pd.read_parquet(shared / f"data/store/1m/futures/{symbol}.parquet").set_index("timestamp")
        rth = bars.between_time("09:30", "16:14")["close"]
        return rth.groupby(rth.index.normalize()).last()

    # The days on which stocks traded; futures also have mornings on holidays.
    traded = pd.to_datetime(pd.read_csv(shared / "data/daily/QQQ.csv").iloc[:, 0])
    both = pd.DataFrame({"nq": closes("NQ"), "es": closes("ES")})
    both = both[both.index.isin(traded)]
    expected = both.assign(
        ratio=both.nq / both.es, spread=100 * (both.nq.pct_change() - both.es.pct_change())
    )
    expected = expected.loc["2024-08-26":"2025-05-28"]

    store = Store(shared / "data/store")
    columns = {
        "ratio": "close / of('ES', close)",
        "spread": "change_pct(close) - of('ES', change_pct(close))",
    }
    query = {**RTH_DAYS, "period": "2024-08-26:2025-05-28", "rolls": "keep", "map": columns}
    screened = store.query({"symbols": "all", **query}).df
    assert (screened[screened.symbol == "ES"]["ratio"] == 1).all()
    for found in (store.market("NQ").query(query).df, screened[screened.symbol == "NQ"]):
        np.testing.assert_array_equal(found["date"], expected.index)
        np.testing.assert_allclose(found[list(columns)], expected[list(columns)], rtol=1e-9, atol=1e-10)


def test_a_note_that_names_each_symbol_is_said_once(store):
    notes = store.query({"symbols": "all", "from": "daily", "select": "count()"}).notes
    assert notes == ["Every symbol: The market is simulated: these are not market prices."]
