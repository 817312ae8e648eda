import datetime
import json
import re

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from tests.summary.support import market_of, walk


def checked(view):
    """Its fallbacks as one text, once nothing in it is found to be NaN."""
    json.dumps(view.to_dict(), allow_nan=False)
    assert not re.search(r"\b(nan|inf|None|null|NA)\b", view.prompt)
    assert all(fallback in view.prompt for fallback in view.fallbacks)
    return " ".join(view.fallbacks)


@pytest.mark.parametrize("bars", [1, 14])
def test_too_few_bars(bars):
    with pytest.raises(barb.BarbError, match=f"at least 15 bars, and TEST has {bars} daily bar"):
        market_of(walk(bars)).summary()


def test_15_bars():
    closes = walk(15)
    view = market_of(closes).summary()
    assert "sma_200 needs 200 bars and has 15, so the last close stands in" in checked(view)
    fields = view.to_dict()
    assert [fields["trend_indicators"][f"sma_{n}"] for n in (20, 50, 200)] == [closes[-1]] * 3
    assert fields["momentum_indicators"]["macd"]["histogram"] is None
    assert "histogram: unavailable" in view.prompt
    assert fields["record"]["all_bars"][0] == {"bars": 5, "count": 0, "mean_return": None, "share_up": None}


@pytest.mark.parametrize("bars", [60, 199])
def test_sma_50_stands_in_for_sma_200(bars):
    closes = walk(bars)
    view = market_of(closes).summary()
    assert f"sma_200 needs 200 bars and has {bars}, so sma_50 stands in" in checked(view)
    trend = view.to_dict()["trend_indicators"]
    assert trend["sma_200"] == pytest.approx(closes[-50:].mean())
    assert trend["price_to_sma_200"] == pytest.approx(closes[-1] / closes[-50:].mean() - 1)
    assert view.series().sma_200.isna().all()


@pytest.mark.parametrize(
    ("name", "reading", "needed"),
    [
        ("The stochastic", "stochastic_d", 16),
        ("sma_20", "full_sma_20", 20),
        ("Volume's mean", "full_volume_ratio", 20),
        ("ADX", "adx_14", 28),
        ("The 30-bar slope", "medium_slope", 30),
        ("MACD", "macd_histogram", 34),
        ("sma_50", "full_sma_50", 50),
        ("The 60-bar slope", "long_slope", 60),
        ("ATR 100", "atr_100", 100),
        ("sma_200", "full_sma_200", 200),
    ],
)
def test_a_fallback_is_named_exactly_while_its_reading_is_missing(name, reading, needed):
    for bars in (needed - 1, needed):
        view = market_of(walk(bars)).summary()
        is_named = any(fallback.startswith(f"{name} needs") for fallback in view.fallbacks)
        assert is_named == (view.readings[reading] is None) == (bars < needed)


@pytest.mark.parametrize("spread", [0, 0.01])
def test_flat_prices_are_neutral_and_not_overbought(spread):
    view = market_of([100.1] * 300, spread=spread).summary()
    assert "never moved" in checked(view)
    fields = view.to_dict()
    assert fields["momentum_indicators"] == {
        "rsi_current": 50,
        "rsi_status": "neutral",
        "macd": {"histogram": pytest.approx(0), "trend": "neutral"},
        "direction": "neutral",
        "strength": "weak",
        "confidence": 0.5,
    }
    assert fields["trend_indicators"]["direction"] == "neutral"
    assert fields["conflicts"] == {"conflict_count": 0, "severity": "none", "categories": {}}


def test_prices_that_stopped_moving():
    view = market_of([*walk(250), *[100] * 20], spread=0).summary()
    assert "stochastic casts no vote" in checked(view)


@pytest.mark.parametrize("volume", [None, 0.0, [1000.0] * 295 + [np.nan] + [1000.0] * 4])
def test_missing_volume(volume):
    view = market_of(walk(300), volume).summary()
    assert "Volume is missing or zero" in checked(view)
    assert view.to_dict()["volume_indicators"] == {"volume_ratio": 1, "volume_trend": "neutral"}


def test_prices_below_zero_are_refused_while_they_spoil_the_ratios():
    market = market_of([*walk(100), -37.63, *walk(100)])
    with pytest.raises(barb.BarbError, match="at or below zero"):
        market.summary("2020-04-20")
    checked(market.summary())


@pytest.mark.parametrize(
    "as_of",
    [
        "2020-03-01",
        datetime.date(2020, 3, 1),
        pd.Timestamp("2020-03-01", tz="Asia/Tokyo"),
        np.datetime64("2020-03-01"),
    ],
)
def test_as_of_takes_any_date(as_of):
    assert market_of(walk(100)).summary(as_of).context.last_date == datetime.date(2020, 3, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"as_of": "03/04/2020"}, "a date such as"),
        ({"as_of": "2020"}, "a date such as"),
        ({"as_of": 20200301}, "a date such as"),
        ({"as_of": "2020-02-30"}, "a date such as"),
        ({"as_of": pd.NaT}, "a date such as"),
        ({"as_of": "2020-03-01 10:30"}, "cannot stop at 10:30"),
        ({"as_of": "2019-12-31"}, "begins on 2020-01-01"),
        ({"timeframe": "5m"}, "needs intraday bars"),
        ({"timeframe": "dialy"}, "Did you mean 'daily'"),
        ({"session": "LUNCH"}, "no session 'LUNCH'"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(barb.BarbError, match=message):
        market_of(walk(100)).summary(**options)


def test_as_of_past_the_data_says_so():
    assert "the data ends on 2020-04-09" in market_of(walk(100)).summary("2021-01-01").notes[-1]


def test_a_long_history_is_cut_without_changing_a_reading(demo):
    view = demo.summary(timeframe="1m")
    assert 50_000 <= len(view.result.table) < 52_000
    assert any("50,000 bars at most" in note for note in view.notes)
    whole = demo.query("select: last(rsi(close)), last(adx()), last(macd_hist(close))").value
    found = [view.readings[name] for name in ("rsi_current", "adx_14", "macd_histogram")]
    assert found == pytest.approx(list(whole.values()))
