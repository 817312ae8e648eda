import warnings

import numpy as np
import pandas as pd

import barb_notebook as barb


def load(frame, symbol="TEST", **options):
    with warnings.catch_warnings(action="ignore", category=barb.LoadWarning):
        return barb.load(frame, symbol=symbol, **options)


def market_of(closes, volume=1000.0, spread=0.005):
    """A daily bar for each close, on a market that never shuts."""
    closes = np.asarray(closes, float)
    margin = spread * np.abs(closes)
    bars = {"open": closes, "high": closes + margin, "low": closes - margin, "close": closes}
    days = pd.date_range("2020-01-01", periods=len(closes), name="timestamp")
    return load(pd.DataFrame(bars | ({} if volume is None else {"volume": volume}), days), kind="crypto")


def walk(bars, seed=0):
    return 100 * np.exp(np.cumsum(np.random.default_rng(seed).normal(0, 0.015, bars)))


def flattened(value, path=""):
    """Nested dicts and lists as one dict by path."""
    if not isinstance(value, dict | list):
        return {path.removeprefix("."): value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in flattened(item, f"{path}.{name}").items()}
