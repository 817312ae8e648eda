"""A stock with no size puts the whole account into each trade, and its money needs an account."""

import numpy as np
import pytest

import barb_notebook as barb
from tests.backtest.samples import daily, market_of, stock_bars

TREND = {"entry": "close > sma(close, 10)", "exit": "close < sma(close, 10)", "commission": 0}


@pytest.fixture(scope="module")
def markets():
    return [market_of(stock_bars(seed), f"S{seed}", kind="stocks") for seed in range(2)]


def test_scale_out_takes_off_its_share_of_the_account():
    rising = daily([(100, 101, 99, 100), (100, 111, 99, 110), (110, 131, 109, 130), (130, 131, 129, 130)])
    stock = market_of(rising.bars, "AAA", kind="stocks")
    strategy = {"entry": "close == 100", "scale_out": "50% at 10", "take_profit": 30, "commission": 0}
    run = stock.backtest({"strategy": strategy})
    assert run.trades[["quantity", "exit_price"]].to_numpy().tolist() == [[0.5, 110], [0.5, 130]]
    assert run.metrics["return_pct"] == pytest.approx(20)
    assert "nothing_scaled_out" not in {one.code for one in run.warnings}
    assert stock.backtest({"strategy": strategy | {"pyramid": 2}}).trades["quantity"].tolist() == [0.5, 0.5]


def test_combined_stocks_share_the_capital(markets):
    runs = [market.backtest({"strategy": TREND}) for market in markets]
    grown = [np.prod(run.trades["exit_price"] / run.trades["entry_price"]) for run in runs]
    book = barb.combine(*runs, capital=100_000)
    assert book.df["total_money"].tolist() == pytest.approx([50_000 * (one - 1) for one in grown])
    together = sum(50_000 * (1 + run.returns).cumprod() for run in runs)
    assert book.metrics["max_drawdown_money"] == pytest.approx((together.cummax() - together).max())
    funded = markets[1].backtest({"strategy": TREND | {"capital": 70_000}})
    beside = barb.combine(runs[0], funded, capital=100_000)
    assert beside.df["total_money"][0] == pytest.approx(30_000 * (grown[0] - 1))
    with pytest.raises(barb.BarbError, match="capital above the 70,000"):
        barb.combine(runs[0], funded)


def test_a_rule_in_money_needs_an_account(markets):
    trial = {"target": 3000, "max_drawdown": 2000}
    for attempt in (
        lambda: markets[0].backtest({"strategy": TREND}).evaluate(**trial),
        lambda: markets[0].backtest({"strategy": TREND, "evaluation": trial}),
        lambda: markets[0].backtest({"strategy": TREND | {"max_daily_loss": 500}}),
        lambda: markets[0].backtest({"strategy": TREND | {"order_fee": 1}}),
    ):
        with pytest.raises(barb.BarbError, match="whole account whose size is not given"):
            attempt()
    assert markets[0].backtest({"strategy": TREND | {"capital": 50_000}}).evaluate(**trial).passed > 0
