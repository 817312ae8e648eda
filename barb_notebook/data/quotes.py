"""Some sources give a future in cents where its exchange gives dollars, or the other way round."""

import math
from dataclasses import replace

import numpy as np

from barb_notebook.instruments.catalogue import find_instrument, is_sized_by_user, parent_of
from barb_notebook.instruments.instrument import Instrument

# A usual price at the exchange, and how many times that the other unit makes it.
_OTHER_QUOTES = {
    **{name: (usual, 100.0) for name, usual in {"SI": 25, "HG": 2, "RB": 2, "HO": 2, "6J": 0.008}.items()},
    **dict.fromkeys(("ZC", "ZW", "KE", "ZO"), (400, 0.01)),
    **dict.fromkeys(("LE", "GF", "HE", "KC", "CT", "OJ"), (130, 0.01)),
    **{"ZS": (900, 0.01), "ZL": (35, 0.01), "SB": (15, 0.01)},
}
_FURTHEST = 9  # times the usual price
_BARS_JUDGED, _FEWEST_PRICES = 1000, 5


def as_quoted(instrument: Instrument, opens: np.ndarray) -> Instrument:
    """With the tick and the point value of these prices' unit. Both their level and their steps must show it.

    The latest prices are judged, because back-adjusting leaves those alone.
    """
    usual, times = _OTHER_QUOTES.get(parent_of(instrument.symbol) or instrument.symbol, (0, 0))
    if not (times and instrument.kind == "futures" and instrument.tick_size) or multiple_of(instrument) != 1:
        return instrument
    if not 1 / _FURTHEST < opens[-1] / times / usual < _FURTHEST or is_sized_by_user(instrument):
        return instrument
    ticks = opens[-_BARS_JUDGED:] / times / instrument.tick_size
    off_the_tick = np.flatnonzero(~(np.abs(ticks - ticks.round()) < 0.02))
    prices = np.unique(ticks[off_the_tick.max(initial=-1) + 1 :].round().astype(np.int64))
    is_shown = len(prices) >= _FEWEST_PRICES and np.gcd.reduce(prices) <= 2  # some ticks have been halved
    return requoted(instrument, times) if is_shown else instrument


def multiple_of(instrument: Instrument) -> float:
    """How many times the exchange's its prices are."""
    _, times = _OTHER_QUOTES.get(parent_of(instrument.symbol) or instrument.symbol, (0, 1))
    listed = find_instrument(instrument.symbol, "futures").point_value
    return times if math.isclose(instrument.point_value * times, listed) else 1


def requoted(instrument: Instrument, times: float) -> Instrument:
    tick = instrument.tick_size and round(instrument.tick_size * times, 12)
    return replace(instrument, tick_size=tick, point_value=round(instrument.point_value / times, 9))
