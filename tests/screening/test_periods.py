"""The period, the bars and the terms belong to the screen, and not to each symbol."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import barb_notebook as barb
import barb_widgets
from barb_notebook.data.simulated import simulated_dataset
from tests.backtest.samples import PRICES, market_of, stock_bars, store_of


@pytest.fixture(scope="module")
def frames():
    gone = stock_bars(2)[:"2023-05-31"]
    gone[PRICES] *= 9
    return {"AAA": stock_bars(0), "BBB": stock_bars(1)[:-2], "OLD": gone}


@pytest.fixture(scope="module")
def store(frames, tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("delisted"), frames)


@pytest.mark.parametrize(
    ("period", "first"),
    [("last_1", "2024-06-28"), ("last_3", "2024-06-26"), ("last_month", "2024-05-29"), ("last_9999", "2023")],
)
@pytest.mark.parametrize("apart", [False, True])
def test_the_last_dates_are_the_screens(store, frames, period, first, apart):
    query = {"symbols": "all", "period": "$when", "select": "count()"}
    with ThreadPoolExecutor(1) as pool:
        result = store.query(query, {"when": period}, pool if apart else None)
    expected = {symbol: len(frame[first:]) for symbol, frame in frames.items() if len(frame[first:])}
    assert dict(result.df.to_numpy().tolist()) == expected
    assert set(result.failures) == frames.keys() - expected.keys() and result.query.period == "$when"


def test_a_delisted_stock_is_not_ranked_among_todays(store):
    result = store.query("symbols: AAA, OLD\nperiod: last_1\nwhere: top(close, 1)")
    assert result.df["symbol"].tolist() == ["AAA"]
    assert result.notes == ["Left out 1 symbol with no bars in the period: OLD."]
    card = barb_widgets.bundle(result)["text/html"]
    assert card.count("Left out") == 1 and "failed" not in card


def test_backtests_and_portfolios_count_back_alike(store):
    strategy = {"entry": "green()", "exit_bars": "$n"}
    asked = {"symbols": "all", "period": "last_20"}
    for fields in ({"strategy": strategy}, {"portfolio": {"capital": 1000, "rebalance": "weekly"}}):
        result = store.backtest(asked | fields, {"n": 1})
        assert result.symbols == ["AAA", "BBB"] and str(result.context.first_date) == "2024-05-31"
    swept = store.backtest(
        {"symbols": "all", "strategy": strategy, "sweep": {"n": [1, 2]}, "holdout": "last_20"}
    )
    assert list(swept.failures) == ["OLD"]


def test_a_sessions_last_date_is_not_the_evening_after(tmp_path):
    store, bars = (
        barb.Store(tmp_path),
        barb.Market(simulated_dataset("X", 1, "2024-02-05", "2024-02-09")).bars,
    )
    for symbol, last in (("NQ", "2024-02-08 20:00"), ("ES", "2024-02-08 16:59"), ("YM", "2024-02-06 16:59")):
        store.add(market_of(bars[:last], symbol))
    found = store.query("symbols: all\nsession: RTH\nfrom: daily\nperiod: last_1").df
    assert found[["symbol", "date"]].to_numpy().tolist() == [
        [one, pd.Timestamp("2024-02-08")] for one in ("ES", "NQ")
    ]


def test_symbols_with_different_bars_are_all_read_as_the_longest(frames, tmp_path):
    store, minutes = (
        store_of(tmp_path, {"AAA": frames["AAA"]}),
        simulated_dataset("X", 1, "2024-02-05", "2024-02-09"),
    )
    store.add(barb.Market(minutes))
    assert store.query("symbols: all\nperiod: 2024-02-06:2024-02-08\nselect: count()").df[
        "count"
    ].tolist() == [3, 3]


def test_money_of_several_currencies_is_not_ranked(frames, tmp_path):
    store = store_of(tmp_path, {"NQ": frames["AAA"], "USDJPY": frames["BBB"]}, kind=None)
    with pytest.raises(barb.BarbError, match="cannot rank symbols of several currencies"):
        store.backtest("symbols: all\nstrategy:\n  entry: green()\n  exit_bars: 1\nsort: total_money desc")


@pytest.mark.parametrize(("period", "is_named"), [("2020", False), ("2010", True)])
def test_only_the_periods_own_bad_prices_are_named(shared, tmp_path, period, is_named):
    store = barb.Store(tmp_path)
    assert not store.load(shared / "data/stocks/AAPL.csv").failures
    found = store.query({"symbols": "all", "period": period, "select": "min(low)"})
    assert ("2010-08-31" in found.summary) == is_named and "2009-09-21" not in found.summary
