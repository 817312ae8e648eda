"""Finding the contract changes of a future that arrives already stitched.

A jump near the front contract's end is the market's own gap, plus the spread if the series rolled there. The
market's gap is often large after a weekend, and seldom within a session. A series tends to roll on the same
day of each cycle, at a spread like the last. So all expiries are judged together, as a hidden Markov chain,
and a roll that a gap has hidden takes its date and its size from its neighbours.
"""

import math
from typing import NamedTuple

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.data.events import Doubt, Roll, roll_between
from barb_notebook.data.holes import SHORTEST_HOLE
from barb_notebook.instruments.clock import date_of
from barb_notebook.instruments.cycles import Cycle, cycle_of
from barb_notebook.instruments.instrument import Instrument

# These are shares of the price.
_QUIETEST, _LEAST_SPREAD, _WORTH_A_DOUBT, _USUAL_SPREAD, _WIDEST_SPREAD = 0.0001, 0.001, 0.003, 0.006, 0.5
_WIDE_WEEKEND_GAP = 0.003
_LEAST_DRIFT = 0.0004  # from one roll's spread to the next
# These are shares of the spread.
_DRIFT, _STEP = 0.07, 0.12  # the step is between the spreads that are tried
_MOST_UNLIKE = 0.5  # a jump that is further from the likeliest spread is much the market's own
# These are chances before the prices are seen, and then after.
_ADJUSTED, _CHANGE_OF_SOURCE = 0.35, 0.003
_LIKELY_DAY, _AT_THE_OPEN, _SAME_TIME_AGAIN = 0.85, 0.8, 0.7
_FRESH_SPREAD = 0.5  # where it does not follow interest rates
_SURE, _IN_DOUBT = 0.6, 0.2
_DATES_OF_USUAL, _LONG_WEEKEND, _FEWEST_WEEKENDS = 60, 4, 10
_A_SEVENTH_BEYOND = 2.35  # times the scale of the gaps, by the law in `_between`


class _Jumps(NamedTuple):
    """For each day near one expiry, the jump at its open; then for each, its largest later one."""

    rows: np.ndarray  # 0 where there is none
    shares: np.ndarray  # of the price
    noise: np.ndarray  # the scale of the market's own gaps of that kind; infinite if outside the bars


def suspected_rolls(bars: Bars, instrument: Instrument, has_rolled: bool) -> tuple[list[Roll], list[Doubt]]:
    """Those to act on, and those that stay in doubt. Bars with one known roll were not adjusted."""
    cycle = cycle_of(instrument)
    if cycle is None or bars.one_value or len(bars.days.dates) < 2:
        return [], []
    gaps, offsets = _Gaps(bars), np.arange(cycle.possible[0], cycle.possible[1] + 1)
    last_days = [
        day
        for day in cycle.last_days(date_of(bars.first_day).year - 1, date_of(bars.last_day).year + 1)
        if bars.first_day < day + offsets[-1] and day + offsets[0] <= bars.last_day
    ]
    if not last_days:
        return [], []
    expiries, usual = [gaps.on(day + offsets) for day in last_days], cycle.usual_spread(last_days[0])
    sizes = np.exp(np.arange(math.log(_LEAST_DRIFT / 2), math.log(min(cycle.widest, _WIDEST_SPREAD)), _STEP))
    spreads, rolls, doubts = np.concatenate([-sizes[::-1], [0], sizes]), [], {}
    # Where the bars leave out the nights, every open holds a gap of the market's own.
    tolerance = _MOST_UNLIKE if np.median(np.abs(gaps.at_opens)) < _LEAST_SPREAD else _STEP
    judged = _chances(
        expiries, spreads, cycle, offsets, usual, _CHANGE_OF_SOURCE if has_rolled else _ADJUSTED
    )
    for jumps, chances in zip(expiries, judged, strict=True):
        chances = chances * (jumps.rows > 0)[:, None]
        on_row = (jumps.rows == jumps.rows[:, None]) @ chances  # days with no bars share the next open
        by_row = on_row[:, np.abs(spreads) >= _LEAST_SPREAD].sum(axis=1)
        at = int(by_row.argmax())
        row, below = jumps.rows[at], on_row[at].cumsum() - on_row[at] / 2
        spread = float(np.interp(on_row[at].sum() / 2, below, spreads))
        is_the_jump = abs(jumps.shares[at] - spread) < tolerance * min(abs(spread), abs(jumps.shares[at]))
        is_sure = by_row[at] >= _SURE
        wide = chances[:, np.abs(spreads) >= _WORTH_A_DOUBT].sum()
        is_large = abs(jumps.shares[at]) >= max(_WORTH_A_DOUBT, 1.5 * jumps.noise[at])
        is_suggestive = is_large and jumps.shares[at] * spread >= 0 and by_row[at] >= _IN_DOUBT
        if not (is_sure or is_suggestive or wide >= _IN_DOUBT):
            continue
        old, new = bars.columns["close"][row - 1], bars.columns["open"][row]
        if not is_the_jump and (is_sure or not is_suggestive):
            tick = instrument.tick_size or 1e-6
            new = old + round(spread * abs(old) / tick) * tick
        day = int(bars.days.dates_at(np.array([row]))[0])
        roll = roll_between(old, new, int(bars.utc[row]), day, True)
        if is_sure:
            rolls.append(roll)
        else:
            doubts[Doubt("rolls", day, roll.gap)] = is_suggestive
    # A cycle with no jump of its own is in doubt only where another cycle shows one.
    return rolls, list(doubts) if rolls or has_rolled or any(doubts.values()) else []


def _chances(
    expiries: list[_Jumps],
    spreads: np.ndarray,
    cycle: Cycle,
    offsets: np.ndarray,
    usual: tuple[float, float] | None,
    adjusted: float,
) -> list[np.ndarray]:
    """For each expiry, that it rolled at each jump by each spread. The rest is that it is adjusted."""
    is_likely = (cycle.likely[0] <= offsets) & (offsets <= cycle.likely[1])
    days = _LIKELY_DAY * is_likely / is_likely.sum() + (1 - _LIKELY_DAY) / len(offsets)
    times = np.outer([_AT_THE_OPEN, 1 - _AT_THE_OPEN], days).ravel()
    edges = np.concatenate([spreads[:1], (spreads[:-1] + spreads[1:]) / 2, spreads[-1:]])
    fresh = _in_all(_between(edges, _USUAL_SPREAD))
    moves = _in_all(_between(edges - spreads[:, None], _LEAST_DRIFT + _DRIFT * np.abs(spreads[:, None])))
    if cycle.widest == math.inf:
        moves += _FRESH_SPREAD * (fresh - moves)
    stays, first = (
        _SAME_TIME_AGAIN * np.eye(len(times)) + (1 - _SAME_TIME_AGAIN) * times,
        np.outer(times, fresh),
    )
    odds = [_odds(jumps, edges) for jumps in expiries]
    # With few expiries to compare, the day's interest rates are the best guide to the first one's spread.
    at_the_start = np.outer(times, _in_all(_between(edges - usual[0], usual[1]))) if usual else first
    rolled, forward = (1 - adjusted) * at_the_start, []
    for own in odds:
        total = (rolled := rolled * own).sum() + adjusted
        forward.append((rolled := rolled / total, adjusted := adjusted / total))
        rolled, adjusted = (
            stays.T @ rolled @ moves + _CHANGE_OF_SOURCE * adjusted * first,
            adjusted + _CHANGE_OF_SOURCE * rolled.sum(),
        )
    later, later_if_adjusted, chances = np.ones_like(first), 1.0, []
    for own, (rolled, adjusted) in zip(odds[::-1], forward[::-1], strict=True):
        total = (rolled * later).sum() + adjusted * later_if_adjusted
        chances.append(rolled * later / total)
        later, later_if_adjusted = later * own / total, later_if_adjusted / total
        later, later_if_adjusted = (
            stays @ later @ moves.T + _CHANGE_OF_SOURCE * later_if_adjusted,
            later_if_adjusted + _CHANGE_OF_SOURCE * (first * later).sum(),
        )
    return chances[::-1]


def _odds(jumps: _Jumps, edges: np.ndarray) -> np.ndarray:
    """How much likelier each jump is with each spread in it than with none, which is the middle one."""
    is_seen = np.isfinite(jumps.noise[:, None])
    densities = _between(edges - jumps.shares[:, None], np.where(is_seen, jumps.noise[:, None], 1.0))
    densities = np.maximum(densities / np.diff(edges), 1e-12)  # a bad print lies beyond a float's precision
    return np.where(is_seen, densities / densities[:, len(edges) // 2 - 1, None], 1.0)


def _between(edges: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """The chance between each two, by Student's law with two degrees of freedom, whose tails are heavy."""
    return np.diff(edges / np.sqrt(2 * scale**2 + edges**2)) / 2


def _in_all(weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


class _Gaps:
    """From each close to the next open, as shares of the price."""

    def __init__(self, bars: Bars) -> None:
        self.bars, days = bars, bars.days
        self.at_opens = np.append(0.0, self._shares(days.starts[1:-1]))
        self.days_passed = np.diff(days.opened, prepend=days.opened[0])

    def on(self, dates: np.ndarray) -> _Jumps:
        bars, days = self.bars, self.bars.days
        runs = np.searchsorted(days.dates, dates)
        is_seen, runs = (runs > 0) & (runs < len(days.dates)), runs.clip(1, len(days.dates) - 1)
        near = slice(max(runs[0] - _DATES_OF_USUAL, 1), runs[-1] + _DATES_OF_USUAL)
        sizes, after_breaks = np.abs(self.at_opens[near]), self.days_passed[near] > 1
        nightly, passed = _noise(sizes[~after_breaks]), self.days_passed[runs]
        weekly = sizes[after_breaks]
        if len(weekly) < _FEWEST_WEEKENDS:  # the only one's gap may be the roll itself
            weekly = np.append(weekly, [_WIDE_WEEKEND_GAP] * 2)
        noise = np.where(passed > 1, max(nightly, _noise(weekly)), nightly)
        noise = np.where(passed > _LONG_WEEKEND, np.maximum(noise, _USUAL_SPREAD * np.sqrt(passed)), noise)
        rows, shares, inside = (
            np.zeros(len(runs), np.int64),
            np.zeros(len(runs)),
            np.full(len(runs), _QUIETEST),
        )
        if not bars.is_daily and len(traded := np.flatnonzero(days.dates[runs] == dates)):
            for at in traded.tolist():
                start, stop = days.starts[np.searchsorted(days.dates, [dates[at], dates[at] + 1])].tolist()
                if len(own := self._shares(slice(start + 1, stop))):
                    place = int(np.abs(own).argmax())
                    rows[at], shares[at] = start + 1 + place, own[place]
            inside[:] = _noise(np.abs(shares[traded]))
            # Across a hole the market moved on unseen.
            is_hole = bars.utc[rows] - bars.utc[rows - 1] >= bars.minutes + SHORTEST_HOLE
            inside = np.where(is_hole, np.maximum(inside, _USUAL_SPREAD), inside)
        return _Jumps(
            np.append(days.starts[runs] * is_seen, rows),
            np.append(self.at_opens[runs], shares),
            np.append(np.where(is_seen, noise, np.inf), np.where(is_seen | (rows > 0), inside, np.inf)),
        )

    def _shares(self, rows: np.ndarray | slice) -> np.ndarray:
        earlier = slice(rows.start - 1, rows.stop - 1) if isinstance(rows, slice) else rows - 1
        opens, before = self.bars.columns["open"][rows], self.bars.columns["close"][earlier]
        return np.divide(opens - before, np.abs(before), out=np.zeros(len(before)), where=before != 0)


def _noise(sizes: np.ndarray) -> float:
    """From one that about a seventh of them exceed, which leaves room for other rolls among them."""
    return (
        max(float(np.sort(sizes)[(len(sizes) - 1) * 6 // 7]) / _A_SEVENTH_BEYOND, _QUIETEST)
        if len(sizes)
        else _QUIETEST
    )
