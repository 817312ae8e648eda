"""Every reading as Barb Script. A formula may use the names above it.

A comparison that can tie is rounded first, so that the last bit of a float never decides a label.
A vote is 1 for bullish, -1 for bearish, 0 for neither, and null while its indicator has no value.
"""

SLOPE_WINDOWS = {"short": 10, "medium": 30, "long": 60}
SLOPE_THRESHOLD = 0.002
CONSISTENCY_BARS = 60


def _slope(n: int) -> str:
    """The least-squares slope of the last n closes, which is proportional to wma less sma."""
    return f"6 * (wma(close, {n}) - sma(close, {n})) / {n - 1}"


def _side(first: str, second: str) -> str:
    return f"sign(round(({first} - {second}) / close, 12))"


def _commoner_share(way: str) -> str:
    up, down = (
        f"coalesce(rolling_count({way} {test}, {CONSISTENCY_BARS}), cumsum({way} {test}))"
        for test in ("> 0", "< 0")
    )
    return f"greatest({up}, {down}) / least(cumsum(not is_null({way})), {CONSISTENCY_BARS})"


def _count(votes: list[str], wanted: int) -> str:
    return " + ".join(f"coalesce({vote} == {wanted}, false)" for vote in votes)


def _direction(sign: str) -> str:
    return f"if({sign} > 0, 'bullish', if({sign} < 0, 'bearish', 'neutral'))"


_WINDOW_VOTES = [f"{window}_vote" for window in SLOPE_WINDOWS]
_MOMENTUM_VOTES = ["rsi_vote", "macd_vote", "stochastic_vote"]

_AVERAGES = {
    "full_sma_20": "sma(close, 20)",
    "full_sma_50": "sma(close, 50)",
    "full_sma_200": "sma(close, 200)",
    "sma_20": "coalesce(full_sma_20, close)",
    "sma_50": "coalesce(full_sma_50, sma_20)",
    "sma_200": "coalesce(full_sma_200, sma_50)",
    "ema_20": "ema(close, 20, seed='first')",
    "ema_50": "ema(close, 50, seed='first')",
    "price_to_sma_200": "close / sma_200 - 1",
    "sma_20_to_sma_50": "sma_20 / sma_50 - 1",
    "close_side": _side("close", "full_sma_20"),
    "sma_20_side": _side("full_sma_20", "full_sma_50"),
    "sma_50_side": _side("full_sma_50", "full_sma_200"),
    "golden_cross": "coalesce(crossover(sma_20_side, 0), false)",
    "death_cross": "coalesce(crossunder(sma_20_side, 0), false)",
    "atr_14": "atr(14)",
}

_TREND = {
    **{f"{window}_slope": f"{_slope(n)} / sma(close, {n})" for window, n in SLOPE_WINDOWS.items()},
    **{
        f"{window}_vote": f"if(round(abs({window}_slope), 12) > {SLOPE_THRESHOLD}, sign({window}_slope), 0)"
        for window in SLOPE_WINDOWS
    },
    "bullish_windows": _count(_WINDOW_VOTES, 1),
    "bearish_windows": _count(_WINDOW_VOTES, -1),
    "neutral_windows": _count(_WINDOW_VOTES, 0),
    "trend_sign": "(bullish_windows >= 2) - (bearish_windows >= 2)",
    "trend_direction": _direction("trend_sign"),
    "adx_14": "adx(14)",
    "close_way": "sign(change(close))",
    "slope_way": f"sign(round({_slope(5)} / close, 12))",
    "change_consistency": _commoner_share("close_way"),
    "slope_consistency": _commoner_share("slope_way"),
    "consistency": "round(0.6 * change_consistency + 0.4 * slope_consistency, 12)",
    "trend_strength": (
        "if(coalesce(adx_14, 0) >= 40 and consistency > 0.7, 'strong', "
        "if(coalesce(adx_14, 0) >= 20 and consistency > 0.5, 'moderate', 'weak'))"
    ),
    "agreement_score": "greatest(neutral_windows, greatest(bullish_windows, bearish_windows)) / 3",
    "strength_score": "if(trend_strength == 'strong', 1, if(trend_strength == 'moderate', 0.7, 0.3))",
    "aligned": (
        "coalesce(close_side != 0 and close_side == sma_20_side "
        "and close_side == coalesce(sma_50_side, close_side), false)"
    ),
    "alignment_score": "if(aligned, if(is_null(full_sma_200), 2 / 3, 1), 0)",
    "trend_confidence": "(agreement_score + strength_score + alignment_score) / (2 + aligned)",
}

_MOMENTUM = {
    # rsi() is 100 with no down move, which would call a price that never moved overbought.
    "flat": "cummax(close) == cummin(close)",
    "rsi_current": "if(flat, 50, rsi(close, 14))",
    "rsi_level": "round(rsi_current, 9)",
    "rsi_status": (
        "if(rsi_level > 70, 'overbought', if(rsi_level >= 60, 'near_overbought', "
        "if(rsi_level < 30, 'oversold', if(rsi_level <= 40, 'near_oversold', 'neutral'))))"
    ),
    "macd_line": "macd(close, 12, 26)",
    "macd_signal_line": "macd_signal(close, 12, 26, 9)",
    "macd_histogram": "macd_hist(close, 12, 26, 9)",
    "stochastic_k": "stoch_k(14)",
    "stochastic_d": "stoch_d(14, 3)",
    "rsi_vote": "if(flat, null, if(30 < rsi_level < 70, if(rsi_level >= 50, 1, -1), 0))",
    "macd_vote": "if(flat, null, if(round(macd_histogram / close, 12) > 0, 1, -1))",
    "stochastic_vote": "if(flat, null, if(round(stochastic_k - stochastic_d, 9) > 0, 1, -1))",
    "bullish_votes": _count(_MOMENTUM_VOTES, 1),
    "bearish_votes": _count(_MOMENTUM_VOTES, -1),
    "signals": " + ".join(f"(not is_null({vote}))" for vote in _MOMENTUM_VOTES),
    "momentum_sign": "sign(bullish_votes - bearish_votes)",
    "momentum_direction": _direction("momentum_sign"),
    "macd_trend": "momentum_direction",
    "momentum_confidence": "if(momentum_sign == 0, 0.5, greatest(bullish_votes, bearish_votes) / signals)",
    "momentum_strength": (
        "if(momentum_confidence > 0.7, 'strong', if(momentum_confidence > 0.5, 'moderate', 'weak'))"
    ),
}

_VOLUME = {
    "full_volume_ratio": "volume_ratio(20)",
    "volume_ratio": "coalesce(full_volume_ratio, 1)",
    "volume_pace": "round(volume_sma(5) / volume_sma(20), 12)",
    "volume_trend": (
        "if(coalesce(volume_pace, 1) > 1.1, 'increasing', "
        "if(coalesce(volume_pace, 1) < 0.9, 'decreasing', 'neutral'))"
    ),
}

READINGS = _AVERAGES | _TREND | _MOMENTUM | _VOLUME

# Each field of `to_dict()` that is one formula's last value, by its path.
FIELDS = {
    **{
        f"trend_indicators.{name}": name
        for name in (
            *("sma_20", "sma_50", "sma_200", "ema_20", "ema_50"),
            *("price_to_sma_200", "sma_20_to_sma_50", "golden_cross", "death_cross"),
        )
    },
    "trend_indicators.direction": "trend_direction",
    "trend_indicators.strength": "trend_strength",
    "trend_indicators.confidence": "trend_confidence",
    "momentum_indicators.rsi_current": "rsi_current",
    "momentum_indicators.rsi_status": "rsi_status",
    "momentum_indicators.macd.histogram": "macd_histogram",
    "momentum_indicators.macd.trend": "macd_trend",
    "momentum_indicators.direction": "momentum_direction",
    "momentum_indicators.strength": "momentum_strength",
    "momentum_indicators.confidence": "momentum_confidence",
    "volume_indicators.volume_ratio": "volume_ratio",
    "volume_indicators.volume_trend": "volume_trend",
    "conflicts.conflict_count": "conflict_count",
    "conflicts.severity": "severity",
}
