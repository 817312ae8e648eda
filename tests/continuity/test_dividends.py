"""A dividend is paid once, however the source tells of it."""

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from tests.continuity.samples import PRICES, loaded

HOLD = "strategy:\n  entry: true\n  commission: 0"


def traded(shared, symbol):
    return pd.read_csv(shared / f"data/stocks/{symbol}.csv", index_col=0, parse_dates=True)


def as_yfinance(bars, auto_adjust):
    """Yahoo keeps float32 prices that are adjusted for splits. yfinance scales them to its adjusted close."""
    splits, dividends = (
        steps[::-1].cumprod()[::-1].shift(-1, fill_value=1)
        for steps in (bars["split"], (1 - bars["dividend"] / bars["close"].shift()).fillna(1))
    )
    prices = bars[PRICES].div(splits, axis=0).astype("float32").astype(float)
    if auto_adjust:
        prices = prices.mul((prices["close"] * dividends).astype("float32") / prices["close"], axis=0)
    events = {"Dividends": bars["dividend"] / splits, "Stock Splits": bars["split"].replace(1, 0)}
    return prices.assign(volume=bars["volume"] * splits, **events)


@pytest.mark.parametrize("symbol", ["AAPL", "IBM", "SPY", "AIG"])
@pytest.mark.parametrize("years", [slice(None), slice("2014", "2014"), slice("2019", "2020")])
def test_prices_that_allow_for_their_dividends_are_not_paid_them_again(shared, symbol, years):
    bars = traded(shared, symbol)
    lowered, plain = (as_yfinance(bars, auto_adjust).loc[years] for auto_adjust in (True, False))
    assert len(loaded(plain, symbol).dataset.dividends) == (plain["Dividends"][1:] > 0).sum()
    market = loaded(lowered, symbol)
    held = 100 * (lowered["close"].iloc[-1] / lowered["open"].iloc[1] - 1)
    assert market.backtest(HOLD).metrics["return_pct"] == pytest.approx(held)
    assert "do not pay them again" in str(market.report)


def test_later_bars_that_were_added_as_they_traded_are_paid(shared):
    bars = traded(shared, "IBM")
    joined = pd.concat([as_yfinance(bars[:"2019-12-31"], True), as_yfinance(bars, False)["2020":"2020-09"]])
    paid = [one.amount for one in loaded(joined, "IBM").dataset.dividends]
    assert paid == pytest.approx(bars["dividend"]["2020":"2020-09"].loc[lambda own: own > 0].tolist())


def test_a_dividend_that_a_join_put_on_every_bar_of_its_date():
    times = pd.date_range("2024-03-04 09:30", periods=6, freq="h").append(
        [pd.date_range(f"2024-03-0{day} 09:30", periods=6, freq="h") for day in (5, 6)]
    )
    bars = pd.DataFrame(dict.fromkeys(PRICES, 100.0) | {"dividend": np.repeat([0, 0.5, 0], 6)}, times)
    assert [one.amount for one in loaded(bars, "AAA").dataset.dividends] == [0.5]


@pytest.mark.parametrize("name", ["dividend", "split"])
def test_a_column_that_was_filled_forward(shared, name):
    bars = traded(shared, "AAPL")["2019":]
    bars[name] = bars[name].mask(bars[name].isin([0, 1])).ffill()
    with pytest.raises(barb.BarbError, match=f"The {name} column of .* on date after date"):
        loaded(bars, "AAPL")
    assert len(loaded(bars, "AAPL", columns={name: "drop"}).dataset.splits) == 1


def test_a_fund_that_pays_a_little_on_every_date():
    bars = pd.DataFrame(
        dict.fromkeys(PRICES, 10.0) | {"dividend": 0.002}, pd.bdate_range("2024-03-04", periods=15)
    )
    assert len(loaded(bars, "AAA").dataset.dividends) == 14


def test_the_adjusted_close_as_r_names_it(shared):
    bars = traded(shared, "IBM")["2019":"2019"]
    table = bars[PRICES].assign(adjusted=as_yfinance(bars, True)["close"]).rename(columns=str.title)
    paid = [one.amount for one in loaded(table.add_prefix("IBM."), "IBM").dataset.dividends]
    assert paid == pytest.approx(bars["dividend"][bars["dividend"] > 0].tolist(), abs=0.001)


def test_an_adjusted_close_beside_prices_that_are_not(shared):
    bars = traded(shared, "AAPL")["2019":]
    table = as_yfinance(bars, False)[PRICES[:3]].assign(adj_close=as_yfinance(bars, True)["close"])
    with pytest.raises(barb.BarbError, match="all four adjusted alike"):
        loaded(table, "AAPL")
