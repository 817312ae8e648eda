"""The rules that find readings at odds with each other. No threshold depends on the price's scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

LAYERS = {
    "momentum_vs_trend": "Momentum against trend",
    "timeframes": "Timeframes",
    "volume": "Volume",
    "signal_strength": "Signal strength",
    "regime": "Regime",
    "divergence": "Divergence",
    "overall_pattern": "Overall pattern",
}
# The least total weight for each severity.
SEVERITIES = {"critical": 7, "high": 5, "medium": 3, "low": 1}


@dataclass(frozen=True)
class Conflict:
    name: str
    layer: str
    weight: int
    condition: str  # Barb Script over the readings and the inputs below
    explanation: str

    @property
    def layer_title(self) -> str:
        return LAYERS[self.layer]


_INPUTS = {
    "last_move": "change(close)",
    "atr_100": "atr(100)",
    "close_peak": "prev(rolling_max(close, 20))",
    "close_trough": "prev(rolling_min(close, 20))",
    "rsi_peak": "prev(rolling_max(rsi_current, 20))",
    "rsi_trough": "prev(rolling_min(rsi_current, 20))",
}
_SIMPLE_RULES = (
    Conflict(
        "momentum_opposes_trend",
        "momentum_vs_trend",
        2,
        "trend_sign * momentum_sign < 0",
        "Momentum points the opposite way to the trend.",
    ),
    Conflict(
        "overbought_with_bullish_macd",
        "momentum_vs_trend",
        1,
        "rsi_status == 'overbought' and macd_vote > 0",
        "RSI is overbought while MACD is still above its signal line.",
    ),
    Conflict(
        "oversold_with_bearish_macd",
        "momentum_vs_trend",
        1,
        "rsi_status == 'oversold' and macd_vote < 0",
        "RSI is oversold while MACD is still below its signal line.",
    ),
    Conflict(
        "slopes_disagree",
        "timeframes",
        1,
        "short_vote * long_vote < 0",
        "The 10-bar and 60-bar slopes point opposite ways.",
    ),
    Conflict(
        "averages_oppose_long_bias",
        "timeframes",
        1,
        "(full_sma_20 - full_sma_50) * (close - full_sma_200) < 0 "
        "and least(abs(full_sma_20 - full_sma_50), abs(close - full_sma_200)) > 0.25 * atr_14",
        "SMA 20 against SMA 50 says one thing, and the close against SMA 200 says the other.",
    ),
    Conflict(
        "big_move_on_thin_volume",
        "volume",
        1,
        "$finished and abs(last_move) > atr_14 and full_volume_ratio < 0.8",
        "The last bar moved more than one ATR on less than 0.8 times the usual volume.",
    ),
    Conflict(
        "trend_on_fading_volume",
        "volume",
        1,
        "$finished and trend_sign != 0 and volume_trend == 'decreasing'",
        "Price is trending while volume dries up.",
    ),
    Conflict(
        "trend_without_adx",
        "signal_strength",
        1,
        "trend_sign != 0 and adx_14 < 20",
        "The slopes show a trend, but ADX is under 20.",
    ),
    Conflict(
        "strong_momentum_on_thin_macd",
        "signal_strength",
        1,
        "momentum_strength == 'strong' and abs(macd_histogram) < 0.05 * atr_14",
        "Momentum reads strong, but MACD is within 0.05 ATR of its signal line.",
    ),
    Conflict(
        "cross_in_a_range",
        "regime",
        1,
        "(golden_cross or death_cross) and adx_14 < 20",
        "SMA 20 crossed SMA 50 in a ranging market, with ADX under 20.",
    ),
    Conflict(
        "volatility_shock",
        "regime",
        2,
        "atr_14 > 1.5 * atr_100",
        "ATR 14 is over 1.5 times ATR 100, so the slower readings describe a calmer market than this one.",
    ),
    Conflict(
        "bearish_divergence",
        "divergence",
        2,
        "close > close_peak and rsi_current < rsi_peak - 5",
        "The close is above the 20 before it, but RSI is over 5 points short of its own peak.",
    ),
    Conflict(
        "bullish_divergence",
        "divergence",
        2,
        "close < close_trough and rsi_current > rsi_trough + 5",
        "The close is below the 20 before it, but RSI is over 5 points clear of its own trough.",
    ),
)
_OVERALL_RULE = Conflict(
    "widespread_disagreement",
    "overall_pattern",
    2,
    "layers_in_conflict >= 3",
    "Three or more of the other layers are in conflict at once.",
)
RULES = (*_SIMPLE_RULES, _OVERALL_RULE)


def conflict_formulas() -> dict[str, str]:
    """A rule whose indicator has no value yet does not fire."""
    layers = dict.fromkeys(rule.layer for rule in _SIMPLE_RULES)
    any_in_layer = (" or ".join(rule.name for rule in RULES if rule.layer == layer) for layer in layers)
    severity = "'none'"
    for name, least in reversed(SEVERITIES.items()):
        severity = f"if(conflict_weight >= {least}, '{name}', {severity})"
    return {
        **_INPUTS,
        **{rule.name: f"coalesce({rule.condition}, false)" for rule in _SIMPLE_RULES},
        "layers_in_conflict": " + ".join(f"({any_rule})" for any_rule in any_in_layer),
        _OVERALL_RULE.name: _OVERALL_RULE.condition,
        "conflict_count": " + ".join(rule.name for rule in RULES),
        "conflict_weight": " + ".join(f"{rule.weight} * {rule.name}" for rule in RULES),
        "severity": severity,
    }


def conflicts_in(readings: Mapping[str, Any]) -> list[Conflict]:
    """The rules that fired, heaviest first."""
    return sorted((rule for rule in RULES if readings[rule.name]), key=lambda rule: -rule.weight)
