"""What follows from the date or the clock alone is worked out as ranges of rows. pandas is the judge."""

import numpy as np
import pandas as pd
import pytest

from barb_notebook.instruments.catalogue import find_instrument
from barb_notebook.script.running import bar_streams
from tests.script.support import globex_stamps, market_of, random_bars, values

CLOCK = {
    "time() >= '09:30' and time() < '10:00'": lambda b: b.minute.between(570, 599),
    "hour() in [3, 23, 0]": lambda b: (b.minute // 60).isin([3, 23, 0]),
    "minute() == 7": lambda b: b.minute % 60 == 7,
    "if(hour() > 12, null, hour() > 5)": lambda b: (b.minute >= 360).where(b.minute < 780),
    "time() > '23:59'": lambda b: b.minute < 0,
    "time() >= '00:00'": lambda b: b.minute >= 0,
}
OTHERS = {
    "date() >= '2024-03-12'": lambda b: b.day >= "2024-03-12",
    "date() == '2024-03-08'": lambda b: b.day == "2024-03-08",
    "in_session('RTH')": lambda b: b.minute.between(570, 974),
    "not in_session('22:00-01:00')": lambda b: b.minute.between(60, 1319),
    "dayofweek() == 2 or day_of_month() > 20": lambda b: (b.day.dt.day_of_week == 2) | (b.day.dt.day > 20),
    "green() and hour() == 10 and date() > '2024-03-11'": lambda b: (
        (b.close > b.open) & (b.minute // 60 == 10) & (b.day > "2024-03-11")
    ),
    "hour() == 10 and close > sma(close, 90)": lambda b: (
        (b.minute // 60 == 10) & (b.close - b.close.rolling(90).mean() > 1e-9)
    ),
    "hour() == 10 and close > prev(close, 700)": lambda b: (
        (b.minute // 60 == 10) & (b.close > b.close.shift(700))
    ),
    "prev(hour() == 10, 5) and red()": lambda b: (b.minute.shift(5) // 60 == 10) & (b.close < b.open),
}


@pytest.fixture(autouse=True)
def few_bars_get_tables(monkeypatch):
    monkeypatch.setattr(bar_streams, "BARS_WORTH_A_TABLE", 1)


def with_clock(bars, evening=0):
    local = bars.index.tz_localize(None)
    day = (local + pd.Timedelta(hours=evening)).normalize()
    return bars.assign(minute=local.hour * 60 + local.minute, day=day)


@pytest.fixture(scope="module", params=[0, 0.004, 0.5], ids=["whole", "few missing", "half missing"])
def sample(request):
    bars = random_bars(globex_stamps("2024-03-04", "2024-03-22"))
    bars = bars[np.random.default_rng(1).random(len(bars)) >= request.param]
    return with_clock(bars, evening=6), market_of(bars)


@pytest.mark.parametrize("condition", [*CLOCK, *OTHERS])
@pytest.mark.parametrize("period", [None, "2024-03-07:2024-03-20"])
def test_a_filter_keeps_the_rows_that_pandas_keeps(sample, condition, period):
    bars, market = sample
    holds = (CLOCK | OTHERS)[condition](bars)
    in_period = bars.day.between(*period.split(":")) if period else bars.minute >= 0
    kept, asked = bars[(holds == 1) & in_period], {"where": condition, "period": period}
    assert market.query(asked).df["timestamp"].tolist() == kept.index.tolist()
    totals = market.query(asked | {"select": ["count()", "sum(volume)", "max(range())", "median(close)"]})
    expected = [len(kept), kept.volume.sum(min_count=1), (kept.high - kept.low).max(), kept.close.median()]
    np.testing.assert_allclose(totals.df.iloc[0].astype(float), expected)
    by_hour = market.query(asked | {"group_by": "hour()", "select": "mean(volume)"}).df
    np.testing.assert_allclose(by_hour, kept.groupby(kept.minute // 60).volume.mean().reset_index())
    busiest = market.query(asked | {"sort": "volume desc", "limit": 3}).df["timestamp"]
    assert busiest.tolist() == kept.sort_values("volume", ascending=False, kind="stable").index[:3].tolist()


@pytest.mark.parametrize("condition", CLOCK)
@pytest.mark.parametrize("session", [None, "RTH"])
def test_a_share_counts_only_the_rows_on_which_it_is_known(sample, condition, session):
    bars, market = sample
    bars = bars[bars.minute.between(570, 974)] if session else bars
    holds = CLOCK[condition](bars).astype(float)
    result = market.query({"session": session, "select": f"pct({condition})"})
    assert result.value == pytest.approx(holds.mean())
    unknown = [
        note for note in market.query({"session": session, "where": condition}).notes if "null" in note
    ]
    assert unknown == [f"Left out {holds.isna().sum():,} rows on which the condition is null."] * int(
        holds.isna().any()
    )


@pytest.mark.parametrize("first", ["2024-03-08", "2024-11-01"])
@pytest.mark.parametrize("minutes", [1, 5])
def test_the_clock_is_followed_through_a_change_of_clocks(first, minutes):
    instrument = find_instrument("BTCUSD", "crypto")
    instrument = type(instrument)(**instrument.facts | {"zone": "America/New_York"})
    bars = random_bars(pd.date_range(first, periods=6000, freq=f"{minutes}min", tz=instrument.zone))
    market, clock = market_of(bars, minutes=minutes, instrument=instrument), with_clock(bars).minute
    np.testing.assert_array_equal(values(market, "hour()"), clock // 60)
    np.testing.assert_array_equal(values(market, "time() < '01:30'"), clock < 90)
    np.testing.assert_array_equal(values(market, "in_session('01:30-02:30')"), clock.between(90, 149))
