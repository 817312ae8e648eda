"""Prices in a pool, a user's own prices and dividends, against plain pandas."""

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from tests.continuity.samples import PRICES, jumped, loaded

SYMBOLS = ["AAPL", "AIG", "SPY"]


@pytest.fixture(scope="module")
def tables(shared):
    """Each has `shares`: how many of today's one share of that date became."""
    read = {s: pd.read_csv(shared / f"data/stocks/{s}.csv", index_col=0, parse_dates=True) for s in SYMBOLS}
    later = {
        s: t["split"].replace(0, 1).shift(-1, fill_value=1)[::-1].cumprod()[::-1] for s, t in read.items()
    }
    return {s: t.assign(shares=later[s]) for s, t in read.items()}


@pytest.fixture(scope="module")
def store(tables, tmp_path_factory):
    store = barb.Store(tmp_path_factory.mktemp("pool"))
    for symbol, table in tables.items():
        typical = table[PRICES[1:]].mean(axis=1)
        store.add(loaded(table.drop(columns="shares").assign(typical=typical), symbol))
    return store


def own_terms(table, work):
    return work(table["close"] / table["shares"]) * table["shares"]


@pytest.mark.parametrize("warmup", ["", "warmup: true\n"], ids=["in a panel", "apart"])
def test_a_pooled_row_sees_its_symbols_others_in_its_own_shares(store, tables, warmup):
    rows = store.query(f"""symbols: all\n{warmup}pool: true
map:
  was: prev(close, by=symbol)
  mean: sma(close, 5, by=symbol)
  grown: close / first(close, by=symbol)
  logged: change(log(close), by=symbol)
  dearest: max(close, by=date)
""").df.set_index(["symbol", "date"])
    dearest = pd.concat([table["close"] for table in tables.values()], axis=1, sort=True).max(axis=1)
    for symbol, table in tables.items():
        level = table["close"] / table["shares"]
        expected = {
            "was": own_terms(table, pd.Series.shift),
            "mean": own_terms(table, lambda closes: closes.rolling(5).mean()),
            "grown": level / level.iloc[0],
            "logged": np.log(level).diff(),
            "dearest": dearest[table.index],
        }
        for name, values in expected.items():
            np.testing.assert_allclose(rows.loc[symbol, name], values, atol=1e-9, err_msg=f"{symbol} {name}")


def test_a_pooled_group_is_in_the_shares_of_its_last_row(store, tables):
    year = tables["AAPL"].loc["2014"]
    closes = year["close"] / year["shares"] * year["shares"].iloc[-1]
    select = "select:\n  spread: std(close)\n  grown: last(close) / first(close)\n  top: max(close)"
    expected = pytest.approx([closes.std(), closes.iloc[-1] / closes.iloc[0], year["close"].max()])
    for rows in ("group_by: symbol", "where: symbol == 'AAPL'"):
        found = store.query(f"symbols: all\nperiod: 2014\npool: true\n{rows}\n{select}").df
        assert found[["spread", "grown", "top"]].iloc[0].tolist() == expected
    on_the_day = store.query("symbols: all\npool: true\ngroup_by: date\nselect:\n  all: sum(close)").df
    assert on_the_day.set_index("date")["all"]["2014-06-06"] == pytest.approx(
        sum(table["close"]["2014-06-06"] for table in tables.values())
    )


@pytest.mark.parametrize("grouped_first", [True, False])
def test_a_price_is_still_one_in_a_later_pooled_step(store, tables, grouped_first):
    by_year = {"map": {"y": "year()"}, "select": {"c": "last(close)"}}
    by_year |= {"group_by": "y"} if grouped_first else {"pool": True, "group_by": ["symbol", "y"]}
    later = {"pool": grouped_first, "map": {"made": "change_pct(c, by=symbol)"}}
    rows = store.query({"symbols": "all", "steps": [by_year, later]}).df
    level = (tables["AAPL"]["close"] / tables["AAPL"]["shares"]).resample("YE").last()
    np.testing.assert_allclose(rows["made"][rows["symbol"] == "AAPL"], level.pct_change() * 100)


def test_a_pool_of_futures_follows_each_ones_rolls_and_cannot_mix_them_with_splits(tmp_path):
    store = barb.Store(tmp_path)
    markets = {"NQ": jumped("NQ").market, "ES": jumped("ES", 1).market}
    for market in (*markets.values(), jumped("AAA").market):
        store.add(market)
    fields = {"from": "daily", "pool": True, "map": {"moved": "change(close, 3, by=symbol)"}}
    rows = store.query(fields | {"symbols": list(markets)}).df
    for symbol, seed in (("NQ", 0), ("ES", 1)):
        plain = jumped(symbol, seed).eras[0].query("from: daily\ncolumns: [close]").df["close"]
        np.testing.assert_allclose(rows["moved"][rows["symbol"] == symbol], plain.diff(3), atol=1e-9)
    with pytest.raises(barb.BarbError, match="both rolls and splits"):
        store.query(fields | {"symbols": "all"})


def test_a_users_own_price_is_restated_across_splits(store, tables):
    table, query = tables["AAPL"], "map:\n  mean: sma(typical, 10)"
    expected = (table[PRICES[1:]].mean(axis=1) / table["shares"]).rolling(10).mean() * table["shares"]
    screened = store.query(f"symbols: all\n{query}").df
    for found in (store.market("AAPL").query(query).df, screened[screened["symbol"] == "AAPL"]):
        np.testing.assert_allclose(found["mean"], expected)


def test_only_the_own_columns_that_jump_with_the_price_are_restated():
    sample = jumped("NQ")
    bars, plain = sample.market.bars, sample.eras[0].bars
    own = {
        "band": bars["close"] + 60,
        "settle": bars["close"].where(bars.index.strftime("%H:%M") == "15:59"),
        "cash": plain["close"] - 20,
        "slow": bars["close"].ewm(span=50).mean(),
        "score": plain["close"] % 100,
    }
    rolls = dict(zip((sample.firsts + pd.Timedelta(hours=6)).strftime("%Y-%m-%d"), sample.sizes, strict=True))
    market = loaded(bars.assign(**own), "NQ", rolls=rolls)
    found = market.query({"from": "daily", "map": {f"{name}_by": f"change({name})" for name in own}}).df
    true = own | {"band": plain["close"], "settle": plain["close"].where(own["settle"].notna())}
    dates = market.query("from: 1m\ncolumns: [date]").df["date"].to_numpy()
    for name, values in true.items():
        np.testing.assert_allclose(
            found[f"{name}_by"], values.groupby(dates).last().diff(), atol=1e-8, err_msg=name
        )


def test_intraday_bars_have_the_daily_ones_dividends_and_backtests_pay_them(tables, tmp_path):
    days = tables["AAPL"]["2020-05":"2020-11"]
    stamps = days.index.repeat(3) + pd.to_timedelta([540, 570, 600] * len(days), "min")
    store = barb.Store(tmp_path)
    store.add(loaded(tables["AAPL"].drop(columns="shares"), "AAPL"))
    halves = days.loc[days.index.repeat(3), [*PRICES, "volume"]].set_axis(
        stamps.tz_localize("America/New_York")
    )
    store.add(loaded(halves, "AAPL"))
    market, paid = store.market("AAPL"), days["dividend"][days["dividend"] > 0]
    fields = {"period": "2020-05:2020-11", "from": "30m", "session": "RTH"}
    rows = market.query(fields | {"where": "dividend > 0", "columns": ["timestamp", "dividend"]}).df
    assert rows["timestamp"].dt.strftime("%F %R").tolist() == [f"{date:%F} 09:30" for date in paid.index]
    assert rows["dividend"].tolist() == pytest.approx(paid.tolist())
    total = market.query(fields | {"from": "daily", "map": {"sum": "rolling_sum(dividend, 140)"}}).df["sum"]
    assert total.iloc[-1] == pytest.approx((days["dividend"] / days["shares"]).iloc[-140:].sum())
    run = market.backtest(fields | {"strategy": {"entry": True, "commission": 0}})
    assert run.metrics["total_points"] == pytest.approx(
        4 * days["close"].iloc[-1] - days["open"].iloc[0] + 4 * (days["dividend"] / days["shares"]).sum()
    )


def test_the_dividend_column_follows_the_users_corrections(tables):
    stated = {"2020-08-07": 1.0, "2020-11-06": False}
    market = loaded(tables["AAPL"].drop(columns="shares"), "AAPL", dividends=stated)
    assert market.query("period: 2020-08:2020-12\nselect: sum(dividend)").value == 1
