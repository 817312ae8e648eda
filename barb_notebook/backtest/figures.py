"""A backtest's figures as they stand in a sentence."""

import math


def points(value: float | None) -> str:
    """Two decimals, or four digits for prices as small as a currency's."""
    if value is None or math.isnan(value):
        return "undefined"
    decimals = 2 if not 1e-12 < abs(value) < 1 else 3 - math.floor(math.log10(abs(value)))
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".rstrip("0").rstrip(".")


def money(value: float, currency: str) -> str:
    return f"{round(value, 2) + 0.0:,.2f} {currency}".rstrip()
