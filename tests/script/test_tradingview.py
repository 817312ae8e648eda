import numpy as np
import pandas as pd
import pytest

from tests.script.support import market_of, values

HL2, HLC3 = "midpoint()", "typical_price()"
EXPORTS = {
    "bb": {
        "ta.bb(close, 20, 2).base": "bbands_middle(close, 20)",
        "ta.bb(close, 20, 2).upper": "bbands_upper(close, 20, 2)",
        "ta.bb(close, 20, 2).lower": "bbands_lower(close, 20, 2)",
        "ta.bbw(close, 20, 2.1)": "bbands_width(close, 20, 2.1)",
    },
    "dmi": {
        "ta.dmi(17, 14).dip": "plus_di(17)",
        "ta.dmi(17, 14).dim": "minus_di(17)",
        "ta.dmi(17, 14).adx": "adx(17, 14)",
    },
    "ma": {
        "ta.sma(close, 10)": "sma(close, 10)",
        "ta.sma(hl2, 20)": f"sma({HL2}, 20)",
        "ta.sma(hlc3, 15)": f"sma({HLC3}, 15)",
        "ta.ema(close, 20)": "ema(close, 20)",
        "ta.ema(ohlc4, 10)": "ema((open + high + low + close) / 4, 10)",
        "ta.rma(hlcc4, 5)": "rma((high + low + 2 * close) / 4, 5)",
        "ta.rma(high, 15)": "rma(high, 15)",
        "ta.wma(close, 5)": "wma(close, 5)",
        "ta.wma(close, 20)": "wma(close, 20)",
        "ta.hma(close, 9)": "hma(close, 9)",
        "ta.hma(close, 20)": "hma(close, 20)",
        "ta.vwma(close, 20)": "vwma(20)",
    },
    "macd": {
        "ta.macd(close, 12, 26, 9).macd": "macd(close)",
        "ta.macd(close, 12, 26, 9).signal": "macd_signal(close)",
        "ta.macd(close, 12, 26, 9).hist": "macd_hist(close)",
    },
    "mfi_rsi_stoch": {"ta.rsi(close, 14)": "rsi(close)", "ta.stoch(close, high, low, 20)": "stoch_k(20)"},
    "pivot": {"ta.pivothigh(10, 5)": "pivothigh(10, 5)", "ta.pivotlow(10, 5)": "pivotlow(10, 5)"},
    "sar": {"ta.sar(0.02, 0.02, 0.2)": "sar()"},
    "tr": {"ta.tr(true)": "tr()", "ta.atr(14)": "atr(14)"},
    "wpr": {"ta.wpr(20)": "williams_r(20)"},
}


def exported(shared, name):
    frame = pd.read_csv(shared / f"data/tradingview/{name}.csv").rename(columns={"Volume": "volume"})
    return frame.set_index(pd.to_datetime(frame["time"], unit="s", utc=True))


def hourly(frame):
    return market_of(frame, symbol="EURUSD", minutes=60)


@pytest.mark.parametrize(("name", "column"), [(n, c) for n, columns in EXPORTS.items() for c in columns])
def test_matches_the_export_warm_up_included(shared, name, column):
    frame = exported(shared, name)
    assert frame[column].notna().any()
    got = values(hourly(frame), EXPORTS[name][column])
    np.testing.assert_allclose(got, frame[column], rtol=1e-7, atol=1e-10)


def test_supertrend_matches_after_the_exports_stray_first_row(shared):
    frame = exported(shared, "supertrend")
    for side, direction in (("up", 1), ("down", -1)):
        got = values(hourly(frame), f"if(supertrend_dir() == {direction}, supertrend(), null)")
        np.testing.assert_allclose(got[1:], frame[f"ta.supertrend(3, 10).{side}"][1:], rtol=1e-9)


def test_mfi_matches_when_the_typical_price_is_the_close(shared):
    frame = exported(shared, "mfi_rsi_stoch")
    got = values(hourly(frame.assign(high=frame["close"], low=frame["close"])), "mfi(14)")
    # TradingView counts the first bar, which has no change, so it starts one bar sooner.
    np.testing.assert_allclose(got[14:], frame["ta.mfi(close, 14)"][14:], rtol=1e-7)
