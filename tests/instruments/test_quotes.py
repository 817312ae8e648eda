"""The same simulated bars in two units make the same money."""

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.instruments.catalogue import find_instrument

STRATEGY = "strategy:\n  entry: close > prev(close)\n  exit_bars: 3"


def bars_of(symbol, price):
    tick, steps = find_instrument(symbol).tick_size, np.random.default_rng(0).integers(-9, 10, 300)
    closes = (round(price / tick) + steps.cumsum()) * tick
    opens = np.append(closes[0], closes[:-1])
    columns = {"open": opens, "high": np.fmax(opens, closes), "low": np.fmin(opens, closes), "close": closes}
    return pd.DataFrame(columns, pd.bdate_range("2023-01-03", periods=300))


def load(bars, symbol):
    return barb.load(bars, symbol, kind="futures", adjust="none")


pytestmark = pytest.mark.filterwarnings("ignore::barb_notebook.LoadWarning")


@pytest.mark.parametrize(
    ("symbol", "price", "times"),
    [("SI", 31, 100), ("NQ", 20000, 100), ("MHG", 4.7, 100), ("6J", 0.0067, 100), ("ZC", 450, 0.01)],
)  # fmt: skip
def test_money_is_the_same_in_either_unit(symbol, price, times):
    bars = bars_of(symbol, price)
    listed, other = load(bars, symbol), load(bars * times, symbol)
    assert listed.instrument == find_instrument(symbol) and "another unit" in str(other.report)
    assert other.bars["close"].to_numpy() == pytest.approx(bars["close"].to_numpy() * times)
    money = listed.backtest(STRATEGY).metrics["total_money"]
    assert money and other.backtest(STRATEGY).metrics["total_money"] == pytest.approx(money)


def test_the_unit_lasts_through_an_update_and_reaches_a_micro(tmp_path):
    store, cents = barb.Store(tmp_path), bars_of("SI", 31) * 100
    store.add(load(cents[:-2], "SI"))
    store.add(load(cents[-2:], "SI"))
    found = [barb.Store(tmp_path).market(symbol).instrument for symbol in ("SI", "SIL")]
    assert [(one.tick_size, one.point_value) for one in found] == [(0.5, 50), (0.5, 10)]


def test_a_level_alone_changes_nothing():
    assert load(bars_of("SI", 31) * 100.37, "SI").instrument.point_value == 5000


def test_a_bonds_32nds_after_a_decimal_point():
    bars = bars_of("ZB", 118)
    assert load(bars, "ZB").bars["close"].tolist() == bars["close"].tolist()
    with pytest.raises(barb.BarbError, match="seem to have 32nds after the point"):
        load(bars // 1 + bars % 1 * 0.32, "ZB")
