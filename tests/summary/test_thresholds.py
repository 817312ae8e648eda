"""Each edge from both sides. Where bars cannot land on one exactly, the formula's inputs are set by hand."""

import numpy as np
import pytest

from barb_notebook.summary.conflicts import LAYERS, RULES
from tests.summary.support import market_of, walk

TINY = 1e-6


@pytest.fixture(scope="module")
def reading():
    market = market_of(walk(30))
    formulas = market.summary().trace.formulas

    def given(name, finished=True, **inputs):
        query = {"map": {**{key: repr(value) for key, value in inputs.items()}, name: formulas[name]}}
        return market.query(query, {"finished": finished}).df[name].iloc[-1]

    return given


@pytest.mark.parametrize(
    ("slope", "direction"),
    [
        (0.002 + TINY, "bullish"),
        (0.002, "neutral"),
        (-0.002, "neutral"),
        (-0.002 - TINY, "bearish"),
    ],
)
@pytest.mark.parametrize(("window", "n"), [("short", 10), ("medium", 30), ("long", 60)])
def test_slope(window, n, slope, direction):
    closes = 100 * (1 + slope * (np.arange(n) - (n - 1) / 2))
    readings = market_of([100] * 10 + list(closes)).summary().readings
    assert readings[f"{window}_slope"] == pytest.approx(slope)
    assert readings[f"{window}_vote"] == {"bullish": 1, "neutral": 0, "bearish": -1}[direction]


@pytest.mark.parametrize(("bullish", "bearish", "sign"), [(2, 1, 1), (1, 1, 0), (1, 0, 0), (1, 2, -1)])
def test_two_windows_make_a_trend(reading, bullish, bearish, sign):
    assert reading("trend_sign", bullish_windows=bullish, bearish_windows=bearish) == sign


@pytest.mark.parametrize(
    ("rsi", "status", "vote"),
    [
        (70 + TINY, "overbought", 0),
        (70, "near_overbought", 0),
        (70 - TINY, "near_overbought", 1),
        (60, "near_overbought", 1),
        (60 - TINY, "neutral", 1),
        (50, "neutral", 1),
        (50 - TINY, "neutral", -1),
        (40 + TINY, "neutral", -1),
        (40, "near_oversold", -1),
        (30 + TINY, "near_oversold", -1),
        (30, "near_oversold", 0),
        (30 - TINY, "oversold", 0),
    ],
)
def test_rsi(rsi, status, vote):
    # The first RSI is the gains' share of all movement.
    readings = market_of([500] * 13 + [500 + rsi, 400 + 2 * rsi]).summary().readings
    assert readings["rsi_current"] == pytest.approx(rsi)
    assert (readings["rsi_status"], readings["rsi_vote"]) == (status, vote)


@pytest.mark.parametrize(
    ("adx", "consistency", "strength"),
    [
        (40, 0.7 + TINY, "strong"),
        (40, 0.7, "moderate"),
        (40 - TINY, 0.9, "moderate"),
        (20, 0.5 + TINY, "moderate"),
        (20, 0.5, "weak"),
        (60, 0.5, "weak"),
        (20 - TINY, 0.9, "weak"),
    ],
)
def test_trend_strength(reading, adx, consistency, strength):
    assert reading("trend_strength", adx_14=adx, consistency=consistency) == strength


@pytest.mark.parametrize(
    ("confidence", "strength"),
    [(0.7 + TINY, "strong"), (0.7, "moderate"), (0.5 + TINY, "moderate"), (0.5, "weak")],
)
def test_momentum_strength(reading, confidence, strength):
    assert reading("momentum_strength", momentum_confidence=confidence) == strength


@pytest.mark.parametrize(("lead", "vote"), [(TINY, 1), (0, -1), (-TINY, -1)])
def test_macd_and_stochastic_votes(reading, lead, vote):
    assert reading("macd_vote", flat=False, macd_histogram=lead) == vote
    assert reading("stochastic_vote", flat=False, stochastic_k=50 + lead, stochastic_d=50) == vote


@pytest.mark.parametrize(
    ("pace", "trend"),
    [(1.1 + TINY, "increasing"), (1.1, "neutral"), (0.9, "neutral"), (0.9 - TINY, "decreasing")],
)
def test_volume_trend(pace, trend):
    volume = [(20 - 5 * pace) * 200] * 15 + [pace * 3000] * 5
    assert market_of(walk(20), volume).summary().to_dict()["volume_indicators"]["volume_trend"] == trend


@pytest.mark.parametrize(
    ("last", "golden", "death"),
    [([100.01], True, False), ([100], False, False), ([99.99], False, True), ([101, 101], False, False)],
)
def test_a_cross_may_start_from_equal_averages(last, golden, death):
    trend = market_of([100] * 60 + last).summary().to_dict()["trend_indicators"]
    assert (trend["golden_cross"], trend["death_cross"]) == (golden, death)


@pytest.mark.parametrize(("bars", "alignment"), [(49, None), (50, 2 / 3), (199, 2 / 3), (200, 1)])
@pytest.mark.parametrize("growth", [1.01, 0.99])
def test_alignment_counts_the_averages_that_exist(bars, alignment, growth):
    trend = market_of(100 * growth ** np.arange(bars)).summary().to_dict()["trend_indicators"]
    scores = [1 if bars >= 60 else 2 / 3, 1, *([alignment] if alignment else [])]
    assert (trend["strength"], trend["confidence"]) == ("strong", pytest.approx(np.mean(scores)))


# For each rule, inputs that only just fire it, then single changes that each only just stop it.
EDGES = {
    "momentum_opposes_trend": ({"trend_sign": 1, "momentum_sign": -1}, {"trend_sign": 0, "momentum_sign": 0}),
    "overbought_with_bullish_macd": (
        {"rsi_status": "overbought", "macd_vote": 1},
        {"rsi_status": "near_overbought", "macd_vote": -1},
    ),
    "oversold_with_bearish_macd": (
        {"rsi_status": "oversold", "macd_vote": -1},
        {"rsi_status": "near_oversold", "macd_vote": 1},
    ),
    "slopes_disagree": ({"short_vote": -1, "long_vote": 1}, {"short_vote": 0, "long_vote": 0}),
    "averages_oppose_long_bias": (
        {"full_sma_20": 101.001, "full_sma_50": 100, "close": 98.999, "full_sma_200": 100, "atr_14": 4},
        {"full_sma_20": 101, "close": 99, "full_sma_200": 90},
    ),
    "big_move_on_thin_volume": (
        {"last_move": -2.001, "atr_14": 2, "full_volume_ratio": 0.799},
        {"last_move": -2, "full_volume_ratio": 0.8, "finished": False},
    ),
    "trend_on_fading_volume": (
        {"trend_sign": -1, "volume_trend": "decreasing"},
        {"trend_sign": 0, "volume_trend": "neutral", "finished": False},
    ),
    "trend_without_adx": ({"trend_sign": 1, "adx_14": 19.999}, {"trend_sign": 0, "adx_14": 20}),
    "strong_momentum_on_thin_macd": (
        {"momentum_strength": "strong", "macd_histogram": -0.999, "atr_14": 20},
        {"momentum_strength": "moderate", "macd_histogram": -1},
    ),
    "cross_in_a_range": (
        {"golden_cross": False, "death_cross": True, "adx_14": 19.999},
        {"death_cross": False, "adx_14": 20},
    ),
    "volatility_shock": ({"atr_14": 3.001, "atr_100": 2}, {"atr_14": 3}),
    "bearish_divergence": (
        {"close": 100.001, "close_peak": 100, "rsi_current": 64.999, "rsi_peak": 70},
        {"close": 100, "rsi_current": 65},
    ),
    "bullish_divergence": (
        {"close": 99.999, "close_trough": 100, "rsi_current": 35.001, "rsi_trough": 30},
        {"close": 100, "rsi_current": 35},
    ),
    "widespread_disagreement": ({"layers_in_conflict": 3}, {"layers_in_conflict": 2}),
}


@pytest.mark.parametrize("name", [rule.name for rule in RULES])
def test_conflict_rule(reading, name):
    fires, changes = EDGES[name]
    assert reading(name, **fires)
    for key, value in changes.items():
        assert not reading(name, **fires | {key: value}), key


def test_severity(reading):
    found = [reading("severity", conflict_weight=weight) for weight in range(8)]
    assert found == ["none", "low", "low", "medium", "medium", "high", "high", "critical"]


@pytest.fixture(scope="module")
def history(real):
    return real["QQQ"].summary().result.df.set_index("date")


@pytest.mark.parametrize("layer", LAYERS)
def test_real_bars_reach_each_layer(real, history, layer):
    fired = history[[rule.name for rule in RULES if rule.layer == layer]].any(axis=1)
    view = real["QQQ"].summary(history.index[fired][-1])
    conflicts = view.to_dict()["conflicts"]
    assert conflicts["categories"][layer][0] in view.prompt
    assert conflicts["conflict_count"] == sum(map(len, conflicts["categories"].values()))
    assert ("overall_pattern" in conflicts["categories"]) == (len(conflicts["categories"]) >= 4)


@pytest.mark.parametrize(
    ("severity", "weights"),
    [("none", [0]), ("low", [1, 2]), ("medium", [3, 4]), ("high", [5, 6]), ("critical", range(7, 20))],
)
def test_real_bars_reach_each_severity(real, history, severity, weights):
    view = real["QQQ"].summary(history.index[history.severity == severity][-1])
    assert view.to_dict()["conflicts"]["severity"] == severity
    assert sum(conflict.weight for conflict in view.conflicts) in weights
