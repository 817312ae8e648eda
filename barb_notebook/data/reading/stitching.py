"""Following the busiest of several futures contracts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from barb_notebook.data.bars import Bars
from barb_notebook.data.dataset import Roll
from barb_notebook.data.reading.aliases import PRICES
from barb_notebook.data.reading.series import NUMBERED, Series
from barb_notebook.data.zones import DAY, MINUTE, find_zone, to_wall
from barb_notebook.markets.calendars import calendar_of
from barb_notebook.markets.instrument import Instrument

# A spread quoted longer ago than this says less than the jump between the two bars does.
_FRESH = 5 * DAY


@dataclass(frozen=True)
class Stitched:
    series: Series
    rolls: tuple[Roll, ...]
    followed: dict[int, int]  # each trading date's contract


def stitch(series: Series, daily: bool, instrument: Instrument, settled: dict[int, int]) -> Stitched:
    """`settled` fixes the contract of some dates, so that daily bars roll when the minutes do."""
    contracts = series.contracts
    if contracts is None:
        return Stitched(series, (), {})
    dates = series.opens // DAY
    if not daily:
        opened = (
            to_wall(series.opens, find_zone(instrument.zone)) + instrument.evening_minutes * MINUTE
        ) // DAY
        dates = calendar_of(instrument).trading_dates(np.arange(opened[0], opened[-1] + 1))[
            opened - opened[0]
        ]
    volume = series.values["volume"]
    activity = pd.Series(np.nan_to_num(volume) if (volume > 0).any() else 1.0, index=range(len(dates)))
    by_date: dict[int, dict[int, float]] = {}
    for (date, contract), total in activity.groupby([dates, contracts]).sum().items():
        by_date.setdefault(int(date), {})[int(contract)] = total
    followed = _followed(by_date, settled)
    wanted = np.array(list(followed.values()))[np.searchsorted(list(followed), dates)]
    kept = np.flatnonzero(contracts == wanted)
    changes = np.flatnonzero(np.diff(contracts[kept]))
    rolls = tuple(
        Roll(int(series.opens[new] // MINUTE), int(dates[new]), _gap(series, contracts, old, new))
        for old, new in zip(kept[changes], kept[changes + 1], strict=True)
    )
    return Stitched(series.take(kept), rolls, followed)


def _followed(by_date: dict[int, dict[int, float]], settled: dict[int, int]) -> dict[int, int]:
    """The busiest contract of the trading date before, among those not yet left behind."""
    last_date = {contract: date for date, volumes in by_date.items() for contract in volumes}
    followed: dict[int, int] = {}
    left: set[int] = set()
    current, before = -1, next(iter(by_date.values()))
    for date, today in by_date.items():
        allowed = [c for c in today if c not in left and (c >= current or c >= NUMBERED)]
        # A contract with no bars today is kept if it has more to come: a hole in the data is not a roll.
        if current not in today and last_date.get(current, date) > date:
            allowed = [current, *(c for c in allowed if before.get(c, 0) > before.get(current, np.inf))]
        busiest = max(
            allowed, key=lambda c: (before.get(c, -1), c == current, today.get(c, 0)), default=current
        )
        chosen = settled[date] if settled.get(date) in today else busiest
        if chosen != current:
            left.add(current)
        followed[date] = current = chosen
        before = today
    return followed


def _gap(series: Series, contracts: np.ndarray, old: int, new: int) -> float:
    """The spread between the contracts when both last traded together, which leaves the market's own move."""
    recent = np.arange(*np.searchsorted(series.opens, [series.opens[old] - _FRESH, series.opens[old] + 1]))
    olds, news = recent[contracts[recent] == contracts[old]], recent[contracts[recent] == contracts[new]]
    _, in_old, in_new = np.intersect1d(series.opens[olds], series.opens[news], return_indices=True)
    closes = series.values["close"]
    if len(in_old):
        return round(float(closes[news[in_new[-1]]] - closes[olds[in_old[-1]]]), 10)
    return round(float(series.values["open"][new] - closes[old]), 10)


def adjusted(bars: Bars, rolls: tuple[Roll, ...]) -> Bars:
    """Earlier prices moved by each later roll's gap. The last contract keeps its real prices."""
    later_gaps = np.r_[np.cumsum([roll.gap for roll in rolls][::-1])[::-1], 0.0]
    by_run = later_gaps[np.searchsorted([roll.day for roll in rolls], bars.days.dates, side="right")]
    shift = np.repeat(by_run, np.diff(bars.days.starts))
    return replace(bars, columns=bars.columns | {name: bars.columns[name] + shift for name in PRICES})
