"""Following the busiest of several futures contracts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from barb_notebook.data.bars import Bars
from barb_notebook.data.dataset import Dataset
from barb_notebook.data.events import Roll, roll_between
from barb_notebook.ingest.reading.joining.joined_rows import NUMBERED, JoinedRows
from barb_notebook.ingest.reading.options import Findings
from barb_notebook.ingest.zones import DAY, MINUTE, find_zone, to_wall
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.runtime.arrays import by_blocks

# A spread quoted longer ago than this says less than the jump between the two bars does.
_FRESH = 5 * DAY
_LONG = 30 * MINUTE


class _Day(NamedTuple):
    """One contract on one trading date."""

    volume: float
    first: int  # the opens of its first and last bar
    last: int


@dataclass(frozen=True)
class Stitched:
    bars: Bars
    rolls: tuple[Roll, ...]
    followed: dict[int, int]  # each trading date's contract; empty unless there were several


def stitch(
    series: JoinedRows,
    minutes: int,
    instrument: Instrument,
    settled: dict[int, int],
    findings: Findings,
) -> Stitched:
    """`settled` fixes the contract of some dates, so that daily bars roll when the minutes do."""
    contracts = series.contracts
    if contracts is None:
        bars = _bars(series, minutes, instrument)
        return Stitched(bars, (), {})
    dates = series.opens // DAY
    if minutes < MINUTES_PER_DAY:
        opened = (
            to_wall(series.opens, find_zone(instrument.zone)) + instrument.evening_minutes * MINUTE
        ) // DAY
        dates = calendar_of(instrument).trading_dates(np.arange(opened[0], opened[-1] + 1))[
            opened - opened[0]
        ]
    volume = series.values["volume"]
    activity = np.nan_to_num(volume) if (volume > 0).any() else 1.0
    rows = pd.DataFrame({"activity": activity, "opens": series.opens}).groupby([dates, contracts])
    days = rows.agg(volume=("activity", "sum"), first=("opens", "min"), last=("opens", "max"))
    by_date: dict[int, dict[int, _Day]] = {}
    for (date, contract), *day in days.itertuples():
        by_date.setdefault(int(date), {})[int(contract)] = _Day(*day)
    followed, handovers = _followed(by_date, settled)
    wanted = np.array(list(followed.values()))[np.searchsorted(list(followed), dates)]
    for contract, day in handovers:
        wanted[slice(*np.searchsorted(series.opens, [day.first, day.last + 1]))] = contract
    kept = np.flatnonzero(contracts == wanted)
    changes = np.flatnonzero(np.diff(contracts[kept]))
    rolls = tuple(
        _roll(series, contracts, old, new, int(dates[new]))
        for old, new in zip(kept[changes], kept[changes + 1], strict=True)
    )
    if left_out := len(contracts) - len(kept):
        findings.notes.add("contracts_left_out", count=left_out)
    return Stitched(_bars(series.take(kept), minutes, instrument), rolls, followed)


def _bars(series: JoinedRows, minutes: int, instrument: Instrument) -> Bars:
    utc = by_blocks(lambda opens: (opens // MINUTE).astype(np.int32), series.opens)
    return Bars.from_arrays(utc, series.values, instrument, minutes, series.extras, series.one_value)


def _followed(
    by_date: dict[int, dict[int, _Day]], settled: dict[int, int]
) -> tuple[dict[int, int], list[tuple[int, _Day]]]:
    """The busiest contract of the trading date before, among those not yet left behind.

    Also gives the last hours of each contract that ends within a date, before the next one's bars begin.
    """
    last_date = {contract: date for date, days in by_date.items() for contract in days}
    followed: dict[int, int] = {}
    handovers: list[tuple[int, _Day]] = []
    left: set[int] = set()
    current = -1
    before = {contract: day.volume for contract, day in next(iter(by_date.values())).items()}
    for date, days in by_date.items():
        today = {contract: day.volume for contract, day in days.items()}
        allowed = [c for c in today if c not in left and (c >= current or c >= NUMBERED)]
        # A contract with no bars today is kept if it has more to come: a hole in the data is not a roll.
        if current not in today and last_date.get(current, date) > date:
            allowed = [current, *(c for c in allowed if before.get(c, 0) > before.get(current, np.inf))]
        allowed.sort(key=lambda c: (before.get(c, -1), c == current, today.get(c, 0)), reverse=True)
        chosen = settled[date] if settled.get(date) in today else next(iter(allowed), current)
        if last_date.get(chosen) == date:
            ending = days[chosen]
            later = [c for c in allowed if (c > chosen or c >= NUMBERED) and c in days]
            heirs = [c for c in later if _outlasts(days[c], ending, has_more_dates=last_date[c] > date)]
            if heirs and days[heirs[0]].first > ending.first + _LONG:
                handovers.append((chosen, ending))
            chosen = next(iter(heirs), chosen)
        if chosen != current:
            left.add(current)
        followed[date] = current = chosen
        before = today if current in today else before
    return followed, handovers


def _outlasts(heir: _Day, ending: _Day, has_more_dates: bool) -> bool:
    """On the data's last date, files exported a little apart are no reason to take a thin contract."""
    return heir.last - ending.last > (_LONG if has_more_dates else max(_LONG, ending.last - ending.first))


def _roll(series: JoinedRows, contracts: np.ndarray, old: int, new: int, day: int) -> Roll:
    """Its gap is the spread when both contracts last traded together, which leaves the market's own move."""
    recent = np.arange(*np.searchsorted(series.opens, [series.opens[old] - _FRESH, series.opens[old] + 1]))
    olds, news = recent[contracts[recent] == contracts[old]], recent[contracts[recent] == contracts[new]]
    _, in_old, in_new = np.intersect1d(series.opens[olds], series.opens[news], return_indices=True)
    closes = series.values["close"]
    if len(in_old):
        prices = closes[olds[in_old[-1]]], closes[news[in_new[-1]]]
    else:
        prices = closes[old], series.values["open"][new]
    return roll_between(*prices, int(series.opens[new] // MINUTE), day)


def with_rolls(held: list[Stitched], instrument: Instrument) -> Dataset:
    """The finest bars' rolls, and the daily bars' outside their span."""
    finest = held[0].bars
    beyond = [
        roll
        for coarser in held[1:]
        for roll in coarser.rolls
        if not finest.first_day < roll.day <= finest.last_day
    ]
    rolls = sorted([*held[0].rolls, *beyond], key=lambda roll: roll.day)
    intraday, daily = (
        next((one.bars for one in held if one.bars.is_daily == d), None) for d in (False, True)
    )
    return Dataset(instrument, intraday, daily, tuple(rolls))
