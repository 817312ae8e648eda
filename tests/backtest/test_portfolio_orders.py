"""Cut the bars anywhere, and the orders are the fills that the whole run makes on the next date."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from tests.backtest.samples import PRICES, market_of, stock_bars, store_of

pytestmark = pytest.mark.usefixtures("no_costs")

STOCKS = {symbol: stock_bars(seed) for seed, symbol in enumerate(["AAA", "BBB", "CCC", "DDD"])}
LEADERS = {"capital": 1e5, "hold": "top(change_pct(close, 3), 2)"}
DIP = {"entry": "rsi(close, 2) < 40", "exit": "green()"}


def signed(orders):
    return dict(
        zip(orders["symbol"], orders["quantity"] * np.where(orders["action"] == "buy", 1, -1), strict=True)
    )


def filled_on(fills, date):
    return fills[fills["time"] == date].groupby("symbol")["quantity"].sum().to_dict()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return store_of(tmp_path_factory.mktemp("whole"), STOCKS)


# Thursday 28 March ends its week, month and quarter, since Friday is a holiday.
@pytest.mark.parametrize("last", ["2024-01-30", "2024-01-31", "2024-02-09", "2024-03-28"])
def test_the_orders_are_the_next_dates_fills(whole, tmp_path, last):
    cut = store_of(tmp_path, {symbol: bars[:last] for symbol, bars in STOCKS.items()})
    following = STOCKS["AAA"][last:].index[1]
    for fields in (
        {"portfolio": LEADERS},
        {"portfolio": LEADERS | {"rebalance": "weekly", "whole_units": True, "weight": "change(close)"}},
        {"portfolio": LEADERS, "from": "weekly"},
        {"portfolio": {"capital": 1e5, "max_positions": 2, "prefer": "-rsi(close, 2)"}, "strategy": DIP},
    ):
        query = {"symbols": "all", **fields}
        expected = pytest.approx(filled_on(whole.backtest(query).fills, following))
        assert signed((run := cut.backtest(query)).orders) == expected, fields
        assert "for the next bar, from the close of " + last in pickle.loads(pickle.dumps(run)).summary
        if "from" not in fields:
            assert signed((past := whole.backtest(query | {"period": f":{last}"})).orders) == expected, fields
            assert "for the next bar" not in past.summary
    screen = cut.backtest({"symbols": "all", "strategy": DIP})
    fills = pd.concat(
        whole.market(symbol).backtest({"strategy": DIP}).fills.assign(symbol=symbol) for symbol in STOCKS
    )
    assert signed(screen.orders) == pytest.approx(filled_on(fills, following))
    held = fills[fills["time"] <= last].groupby("symbol")["quantity"].sum()
    assert screen.position["symbol"].tolist() == held.index[held > 1e-9].tolist()


@pytest.mark.parametrize("ratio", [4, 1.5, 0.1])
@pytest.mark.parametrize("more", [{}, {"whole_units": True}])
def test_an_order_before_a_split_is_in_the_new_shares(tmp_path, ratio, more):
    bars, (last, following) = STOCKS["AAA"].copy(), ("2024-02-29", "2024-03-01")
    bars.loc[following:, PRICES] /= ratio
    stores = []
    for end in (None, last):
        stores.append(store_of(tmp_path / str(end), {"BBB": STOCKS["BBB"][:end]}))
        stores[-1].add(market_of(bars[:end], "AAA", splits={following: ratio}))
    query = {"symbols": "all", "portfolio": {"capital": 1_003_000, "weight": "rsi(close)", **more}}
    fills = stores[0].backtest(query).fills
    expected = filled_on(fills[fills["reason"] == "rebalance"], following)
    assert set(expected) == {"AAA", "BBB"}
    assert signed(stores[0].backtest(query | {"period": f":{last}"}).orders) == pytest.approx(expected)
    for executor in (None, ThreadPoolExecutor(1)):  # together, and one by one
        run = stores[1].backtest(query, executor=executor)
        assert signed(run.orders) == pytest.approx(expected)
        assert "AAA splits first" in run.summary


def test_the_position_is_at_its_average_cost(tmp_path):
    bars = STOCKS["AAA"].copy()
    bars.loc["2024-02-15":, PRICES] /= 2
    store = store_of(tmp_path, {"BBB": STOCKS["BBB"]})
    store.add(market_of(bars, "AAA", splits={"2024-02-15": 2}))
    weight = "if(symbol == 'AAA' or year() == 2023, 1, -1) * rsi(close)"
    run = store.backtest({"symbols": "all", "portfolio": {"capital": 1e5, "weight": weight}})
    for row in run.position.itertuples():
        units = cost = 0.0
        for fill in run.fills[run.fills["symbol"] == row.symbol].itertuples():
            after = units + fill.quantity
            if after * units <= 0:
                cost, since = after * fill.price, fill.time
            elif fill.reason != "split":
                cost = cost + fill.quantity * fill.price if abs(after) > abs(units) else cost * after / units
            units = after
        close = store.market(row.symbol).bars["close"].iloc[-1]
        assert (row.side, row.entry_time) == ("long" if units > 0 else "short", since)
        expected = (abs(units), cost / units, units * close - cost, units * close / run.account.iloc[-1])
        assert (row.quantity, row.entry_price, row.open_pnl_money, row.weight) == pytest.approx(expected)
    assert sorted(run.position["side"]) == ["long", "short"]


def test_an_unfinished_date_gives_the_orders_of_the_one_before(demo):
    query = {
        "session": "RTH",
        "portfolio": {"capital": 1e6, "rebalance": "daily", "leverage": "rsi(close, 3) / 50"},
    }
    before, during = (
        market_of(demo.bars.loc["2025-02-02":end], adjust="none").backtest(query)
        for end in ("2025-02-12 16:59", "2025-02-13 11:00")
    )
    assert len(before.orders) == 1 and during.standing.as_of == before.standing.as_of
    pd.testing.assert_frame_equal(during.orders, before.orders)


def test_a_stock_is_not_sold_because_a_coin_trades_at_the_weekend(tmp_path):
    store = store_of(tmp_path, {"AAA": STOCKS["AAA"]})
    days = pd.date_range("2023-01-03", "2024-06-30", name="timestamp")
    store.add(barb.load(pd.DataFrame(10.0, days, [*PRICES, "volume"]), symbol="BTCUSD"))
    run = store.backtest({"symbols": "all", "portfolio": {"capital": 1e5}})
    assert set(run.position["symbol"]) == set(run.orders["symbol"]) == {"AAA", "BTCUSD"}


def test_a_screen_shows_the_figure_that_ranks_it(whole):
    screen = whole.backtest({"symbols": "all", "strategy": DIP, "sort": "sortino desc"})
    (columns,) = [part.columns for part in screen._describe() if getattr(part, "keys", None) == ["symbol"]]
    assert columns[:2] == ("symbol", "sortino") and "return_pct" in columns and "total_points" not in columns
