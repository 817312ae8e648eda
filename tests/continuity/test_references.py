"""Whole backtests on real bars, against plain loops."""

import pandas as pd
import pytest

from tests.continuity.samples import PRICES, loaded


def test_a_trend_on_qqq_is_the_same_with_its_split_put_back(shared):
    adjusted = pd.read_csv(shared / "data/daily/QQQ.csv", index_col=0, parse_dates=True)[:"2000"]
    adjusted = adjusted.rename(columns=str.lower)
    traded = adjusted.astype(float)
    traded.loc[:"2000-03-17", PRICES] *= 2
    traded.loc[:"2000-03-17", "volume"] /= 2
    lead = (adjusted["close"] - adjusted["close"].rolling(50).mean()).shift()
    grown, paid = 1.0, None
    for opened, above in zip(adjusted["open"], lead, strict=True):
        if paid and above < 0:
            grown, paid = grown * opened / paid, None
        elif not paid and above > 0:
            paid = opened
    assert paid is None
    strategy = {"entry": "close > sma(close, 50)", "exit": "close < sma(close, 50)", "commission": 0}
    run = loaded(traded, "QQQ").backtest({"strategy": strategy})
    assert run.metrics["return_pct"] == pytest.approx(100 * (grown - 1))


def test_a_scalp_on_nq_pays_a_tick_and_a_fee_on_each_fill(nq):
    """It buys after three falling minutes and holds for two, within the regular session."""
    bars = nq.bars.between_time("10:00", "15:00")
    strategy = {"entry": "streak(red()) >= 3 and time() >= '10:00' and time() < '14:50'", "exit_bars": 2}
    falls = (nq.bars["close"] < nq.bars["open"]).rolling(3).sum()[bars.index] == 3
    signals = (falls & (bars.index.strftime("%R") < "14:50")).to_numpy().nonzero()[0]
    opens, closes = (nq.bars[name].to_numpy() for name in ("open", "close"))
    money, count, flat_from = 0.0, 0, 0
    for row in nq.bars.index.get_indexer(bars.index[signals]).tolist():
        if row >= flat_from:
            money += 20 * ((closes[row + 2] - 0.25) - (opens[row + 1] + 0.25)) - 2 * 2.25
            count, flat_from = count + 1, row + 2
    metrics = nq.backtest({"from": "1m", "strategy": strategy}).metrics
    assert (metrics["trades"], metrics["total_money"]) == (count, pytest.approx(money))
