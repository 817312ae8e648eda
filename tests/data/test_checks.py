import pandas as pd
import pytest

from tests.data.reading.samples import bars_at, days, load, minutes


def warnings(bars, symbol="NQ"):
    return load(bars, symbol).report.warnings


def test_the_report_gives_bars_span_timeframe_and_zone():
    assert str(load(minutes(12, freq="5min")).report) == (
        "NQ: 12 bars of 5m, 2024-03-14 09:45 to 2024-03-14 10:40 (America/New_York)"
    )


def test_missing_days_and_closed_days():
    assert warnings(days().drop(pd.Timestamp("2024-03-13"))) == ["1 trading day is missing: 2024-03-13."]
    over_easter = days(6, "2024-03-26")
    assert warnings(over_easter.drop(pd.Timestamp("2024-03-29"))) == []
    assert warnings(over_easter) == ["Kept 1 bar dated when the market was closed: 2024-03-29."]


@pytest.mark.parametrize(
    ("column", "price", "words"),
    [("high", 1, "high is below the low"), ("close", 1, "outside the range"), ("low", 0, "zero")],
)
def test_impossible_prices(column, price, words):
    bars = minutes()
    bars.loc["2024-03-14 09:50", column] = price
    (warning,) = warnings(bars)
    assert words in warning
    assert warning.endswith("2024-03-14 09:50.")


def test_negative_prices_and_settlements_outside_the_range_are_legal():
    bars = bars_at(pd.bdate_range("2020-04-20", periods=3), start=-37.63)
    bars["close"] = bars["high"] + 0.5
    assert warnings(bars, "CL") == []


@pytest.mark.parametrize(
    ("factor", "named"), [(0.26, "4-for-1"), (10.2, "1-for-10"), (0.667, "3-for-2"), (0.8, None)]
)
def test_likely_splits(factor, named):
    bars = days()
    bars.iloc[5:, :4] *= factor
    expected = [f"Likely splits that the prices are not adjusted for: 2024-03-18 ({named})."] if named else []
    assert warnings(bars, "AAPL") == expected


def test_hourly_or_daily_rows_among_minutes():
    hourly = minutes(7, "2024-03-13 10:00", "1h")
    daily = minutes(1, "2024-03-12 00:00")
    assert warnings(pd.concat([daily, hourly, minutes(100)])) == [
        "Bars are coarser than 1m all through 2 days: 2024-03-12, 2024-03-13."
    ]


def test_dates_in_the_future():
    assert "in the future" in warnings(days(3, "2150-03-11"))[-1]
