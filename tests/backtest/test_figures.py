"""Figures that must mean what a trader takes them to mean, each against a calculation of its own."""

import numpy as np
import pytest

import barb_notebook as barb
from barb_notebook.notes import Rank, ranked
from barb_widgets.cards import Card
from tests.backtest.reference import deepest_fall, minute_equity
from tests.backtest.samples import PRICES, market_of, random_minutes, random_orders, stock_bars
from tests.support import ROOT

FREE = {"commission": 0}
BREAKOUT = {"entry": "close > prev(rolling_max(high, 20))", "exit": "close < prev(rolling_min(low, 10))"}
TREND = {"entry": "close > sma(close, 200)", "exit": "close < sma(close, 200)"}
DIP = {"entry": "rsi(close, 2) < 10", "exit": "close > sma(close, 5)"}


@pytest.fixture(scope="module")
def qqq(shared):
    return market_of(shared / "data/daily/QQQ.csv", "QQQ", adjust="none")


@pytest.fixture(scope="module")
def minutes(shared):
    return market_of(shared / "data/store/1m/futures/NQ.parquet", adjust="none")


@pytest.fixture(scope="module")
def days(minutes):
    return market_of(
        minutes.query("session: RTH\nfrom: daily").df.set_index("date")[[*PRICES, "volume"]], adjust="none"
    )


def headline(run):
    return run.tiles().figures[0].value


def test_a_positions_points_are_its_money_over_its_first_entry():
    market, several = market_of(random_minutes(0, days=6)), 0
    for backtest in map(random_orders, range(60)):
        run = market.backtest(backtest)
        if not len(run.trades):
            continue
        first = run.fills.groupby("position")["quantity"].first().abs()
        points = run.trades.groupby("position")["pnl_money"].sum() / 20 / first
        np.testing.assert_allclose(run.positions["pnl"], points, atol=1e-9)
        assert [run.metrics["total_points"], run.equity.iloc[-1]] == pytest.approx(
            [points.sum()] * 2, abs=1e-6
        )
        if not run.performance.is_undecided:
            assert headline(run).startswith("-") == (run.metrics["total_money"] < 0), backtest
        several += len(run.positions) < len(run.trades)
    assert several > 5


@pytest.mark.parametrize(
    "sizing", [{"pyramid": 4, "size": 1}, {"size": 100}, {"size": "risk 500", "stop_loss": "8%"}]
)
def test_a_sized_stock_leads_with_its_money(qqq, sizing):
    run = qqq.backtest({"strategy": BREAKOUT | FREE | sizing})
    made = ((run.trades["exit_price"] - run.trades["entry_price"]) * run.trades["quantity"]).sum()
    assert headline(run) == f"{made:+,.2f}" and np.sign(run.metrics["return_pct"]) == np.sign(made)


@pytest.mark.parametrize(
    "strategy",
    [
        DIP | {"pyramid": 3},
        BREAKOUT | {"pyramid": 4, "stop_loss": "5%", "scale_out": "50% at 1R"},
        {
            "long": DIP | {"pyramid": 2},
            "short": {"entry": "rsi(close, 2) > 95", "exit_bars": 4, "pyramid": 5},
        },
    ],
)
def test_an_unsized_pyramid_shares_the_account_among_its_entries(qqq, strategy):
    run, account = qqq.backtest({"strategy": strategy | FREE}), 1.0
    for _, exits in run.trades.groupby("position"):
        side = exits["side"].iloc[0]
        moves = (exits["exit_price"] / exits["entry_price"] - 1) * (1 if side == "long" else -1)
        account *= 1 + (moves * exits["quantity"]).sum() / strategy.get(side, strategy)["pyramid"]
    assert run.metrics["return_pct"] == pytest.approx(account * 100 - 100)
    assert headline(run) == f"{account * 100 - 100:+,.1f}%"
    assert f"Before costs: {headline(run)}" in run.summary
    assert "shared among its entries" in run.summary and "all in" not in run.summary
    together = barb.combine(run, run, capital=50_000)
    assert together.metrics["total_money"] == pytest.approx((account - 1) * 50_000)


def test_a_walk_forward_shares_the_account_by_each_periods_own_pyramid(qqq):
    sweep = qqq.backtest(
        {
            "strategy": DIP | FREE | {"pyramid": "$n"},
            "sweep": {"n": [1, 3]},
            "walk_forward": {"train": "2y", "test": "1y"},
        }
    )
    tested = sweep.out_of_sample
    picks = [run.rules["pyramid"] for run in tested.strategy_runs for _ in run.trades]
    moves = (tested.trades["exit_price"] / tested.trades["entry_price"] - 1) / picks
    assert set(picks) == {1, 3}
    grown = (1 + moves.groupby(tested.trades["position"]).sum()).prod()
    assert tested.metrics["return_pct"] == pytest.approx(grown * 100 - 100)


def test_a_query_of_the_trades_has_a_row_for_each_position(demo):
    strategy = {"entry": "red()", "size": 4, "stop_loss": 40, "scale_out": "50% at 1R", "take_profit": "2R"}
    run = demo.backtest(
        {"session": "RTH", "from": "1h", "period": 2024, "strategy": strategy | {"pyramid": 2}}
    )
    money = run.trades.groupby("position")["pnl_money"].sum()
    asked = run.query("select: count(), mean(pnl), sum(pnl_money), pct(pnl > 0)").value
    expected = [len(money), run.metrics["expectancy"], money.sum(), (money > 0).mean()]
    assert list(asked.values()) == pytest.approx(expected) and len(money) < len(run.trades)
    assert run.query("where: not red()\nselect: count()").value == 0


def test_the_trade_view_steps_by_position(demo):
    strategy = {"entry": "red()", "size": 4, "stop_loss": 40, "scale_out": "50% at 1R", "breakeven_at": "1R"}
    run = demo.backtest({"session": "RTH", "from": "30m", "strategy": strategy | {"flat_at_close": True}})
    view, count = Card(run).view(), run.metrics["trades"]
    assert len(view.sheet) == count < len(run.trades) and f"{count:,} trades" in view.chart(None).caption
    place = int(run.trades.query("exit_reason == 'scale_out'")["position"].iloc[0])
    made = run.trades.query("position == @place")["pnl_money"].sum()
    assert f"long 4: {made:,.2f} USD" in view.open(place).title != view.open(place + 1).title


@pytest.mark.parametrize("session", [None, "RTH"])
def test_the_drawdown_reads_every_minute_that_was_held(minutes, session):
    fields = {"session": session, "strategy": DIP | FREE | {"capital": 250_000, "size": "$n"}}
    run, sweep = minutes.backtest(fields, {"n": 1}), minutes.backtest(fields | {"sweep": {"n": [1]}})
    equity = minute_equity(minutes.bars, run.fills)
    assert run.metrics["max_drawdown_money"] == sweep.df["max_drawdown_money"][0] == deepest_fall(equity)
    account = 250_000 + equity
    assert run.metrics["max_drawdown_pct"] == pytest.approx((1 - account / account.cummax()).max() * 100)
    assert session or run.metrics["max_drawdown_money"] == 99_265


def test_the_drawdown_follows_rolls_splits_and_dividends(nq, shared):
    stock = market_of(shared / "data/stocks/AAPL.csv", "AAPL")
    for market, more in (
        (nq, {}),
        (nq, {"pyramid": 3}),
        (stock, {"size": 100}),
        (stock, {"size": 1, "pyramid": 2}),
    ):
        fields = {"from": "1m" if market is nq else "daily", "period": "2024" if market is nq else None}
        run = market.backtest(fields | {"strategy": {"entry": "red()", "exit_bars": 3000, **more}})
        assert run.metrics["max_drawdown_money"] == pytest.approx(deepest_fall(run.equity_money))


def test_a_stocks_trades_weigh_by_their_percentages(qqq):
    run = qqq.backtest({"strategy": TREND | FREE})
    made = run.trades["exit_price"] / run.trades["entry_price"] - 1
    assert run.metrics["profit_factor"] == pytest.approx(made[made > 0].sum() / -made[made < 0].sum())
    assert round(run.metrics["profit_factor"], 2) == 3.01
    assert run.metrics["sharpe"] == pytest.approx(run.returns.mean() / run.returns.std() * 252**0.5)
    varied = {name: text.replace("200", "$n") for name, text in TREND.items()}
    sweep = qqq.backtest({"strategy": varied | FREE, "sweep": {"n": [100, 200]}})
    assert sweep.rank_by == "return_pct" and sweep.df["profit_factor"][1] == run.metrics["profit_factor"]
    assert sweep.df["return_pct"][1] == pytest.approx(((1 + made).prod() - 1) * 100)


@pytest.mark.parametrize(("more", "share"), [({}, 1), ({"pyramid": 4}, 0.25)])
def test_a_stock_with_capital_and_no_size_uses_the_account(more, share):
    bars = stock_bars(1)
    run = market_of(bars, "AAPL").backtest(
        {"strategy": {"entry": True, "capital": 1e5, "exit_bars": 9, **more}}
    )
    assert run.trades["quantity"][0] == 1e5 * share // bars["close"].iloc[0]


def test_daily_bars_give_the_range_from_the_worst_order_to_the_best(days):
    strategy = {
        "entry": True,
        "order": "limit",
        "price": "close - 30",
        "take_profit": 30,
        "flat_at_close": True,
    }
    run, bars = days.backtest({"strategy": strategy | FREE}), days.bars
    limit = bars["close"].shift() - 30
    bars, paid = bars[bars["low"] <= limit], np.minimum(bars["open"], limit)[bars["low"] <= limit]
    at_close, may_reach = bars["close"] - paid, bars["high"] >= paid + 30
    must_reach = may_reach & ((paid == bars["open"]) | (at_close >= 30))
    worst, best = (at_close.mask(reached, 30).sum() for reached in (must_reach, may_reach))
    assert (run.metrics["worst_points"], run.metrics["best_points"]) == (worst, best)
    assert headline(run) == f"{worst:+,.2f} to {best:+,.2f}" and "cannot say whether" in run.summary
    swept = {"strategy": strategy | FREE | {"take_profit": "$n"}, "sweep": {"n": [30, 60]}}
    assert days.backtest(swept).df.loc[0, ["worst_points", "best_points"]].tolist() == [worst, best]
    tested = days.backtest(swept | {"walk_forward": {"train": "1y", "test": "6mo"}})
    assert f"Out of sample: {headline(tested.out_of_sample)} points" in tested.summary
    assert " to +" in headline(tested.out_of_sample)


@pytest.mark.parametrize(
    "strategy",
    [
        {"order": "limit", "price": "close - 50", "take_profit": 50, "stop_loss": 100, "flat_at_close": True},
        {"order": "limit", "price": "close + 40", "direction": "short", "take_profit": 40, "exit_bars": 3},
        {"order": "stop", "price": "high", "stop_loss": 40, "flat_at_close": True},
        {"stop_loss": 50, "take_profit": 50},
        {"trailing_stop": 60, "flat_at_close": True},
        {"stop_loss": 200, "breakeven_at": 40, "flat_at_close": True},
        {"size": 4, "stop_loss": 50, "scale_out": "50% at 1R", "take_profit": "3R", "flat_at_close": True},
    ],
)
def test_the_range_on_daily_bars_holds_what_the_minutes_give(minutes, days, strategy):
    strategy = strategy | FREE | {"entry": True}
    coarse, fine = (
        days.backtest({"strategy": strategy}),
        minutes.backtest({"session": "RTH", "strategy": strategy}),
    )
    assert coarse.metrics["worst_money"] < fine.metrics["total_money"] < coarse.metrics["best_money"]
    assert " to " in headline(coarse) and " to " not in headline(fine)


def test_an_exit_where_the_data_stops_early_is_no_session_close():
    strategy = {"entry": "time() == '10:00'", "flat_at_close": True}
    market = market_of(ROOT / "tests/data/faults/day_cut_short.csv")
    run = market.backtest({"session": "RTH", "from": "15m", "period": "2020-11-16:", "strategy": strategy})
    assert run.trades["exit_reason"].tolist() == ["end", "session_close"]
    assert "1 trade met a gap in the data (2020-11-16)" in run.warnings[0]


def test_ordinary_cards_have_two_cautions_at_most_and_none_about_other_years(qqq, nq):
    stopped = DIP | {"stop_loss": "2%"}
    runs = [
        market.backtest({"strategy": one}) for market in (qqq, nq) for one in (BREAKOUT, TREND, DIP, stopped)
    ]
    assert max(len(run.warnings + ranked(run.notes, Rank.CAUTION)) for run in runs) <= 2
    assert "1999" not in qqq.backtest({"period": 2025, "strategy": stopped}).summary


def test_a_future_of_unknown_value_has_points_and_no_money():
    market = market_of(stock_bars(1), "QZQ", kind="futures")
    run = market.backtest({"strategy": {"entry": "red()", "exit_bars": 2}})
    assert run.metrics["total_points"] == pytest.approx(run.trades["pnl"].sum())
    assert (
        np.isnan(run.metrics["total_money"]) and "_money" not in run.summary and "nan" not in Card(run).text
    )
    with pytest.raises(barb.BarbError, match="capital"):
        market.backtest({"strategy": {"entry": "red()", "capital": 1e5}})
    with pytest.raises(barb.BarbError, match="point_value"):
        run.monte_carlo(capital=1000)
