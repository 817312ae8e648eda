"""Where each fill lies on its bars, and how far the market went for and against each trade."""

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.frames.resampling import reduce_ranges
from barb_notebook.ingest.zones import MINUTE
from barb_notebook.journaling.fills import groups
from barb_notebook.journaling.markets import Tape
from barb_notebook.journaling.reading import Record
from barb_notebook.runtime.compiled import kernel
from barb_notebook.runtime.memo import kept_with, once

_FAR_OFF = 0.005  # of the price: a fill further than this from its bar is not of those bars
_BLOCK = 256  # bars whose joint high and low let a long trade pass over them in one step


class OnBars:
    """Each fill has its bar in `rows`, or -1, and in `spreads` how far its contract month stood above that.

    `levels` is its price on the continuous bars, a point of which is `scales` of its own. `tapes` has the
    fills of each symbol with bars, and `tape_at` each fill's place among those, or -1.
    """

    def __init__(self, record: Record, entered: np.ndarray, left: np.ndarray) -> None:
        self.fills, self.entered, self.left = fills, _, _ = record.fills, entered, left
        traded = np.flatnonzero(np.bincount(fills["contract"])).tolist()
        places = {tape: n for n, tape in enumerate({record.tapes[n]: 0 for n in traded if n in record.tapes})}
        of_contracts = [places.get(record.tapes.get(n), -1) for n in range(len(record.contracts))]  # type: ignore[arg-type]
        self.tape_at, count = np.array(of_contracts, np.int32)[fills["contract"]], len(fills["time"])
        self.tapes = dict(zip(places, groups(self.tape_at + 1)[1:] if places else (), strict=True))
        self.rows, self.at_open = np.full(count, -1), np.zeros(count, bool)
        self.spreads, self.levels, self.scales = (np.zeros(count) for _ in range(3))
        for tape, own in self.tapes.items():
            self._place(tape, own)
        self.is_placed = (self.rows[entered] >= 0) & (self.rows[left] >= 0)  # of each row of the ledger

    @once
    def timeline(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each fill's minute, whether a trade on the bars is then open, and that minute's place among the
        minutes in which equity can move.
        """
        minutes, count = self.fills["time"] // MINUTE, len(self.rows)
        opened = np.bincount(self.entered, self.is_placed, count) - np.bincount(
            self.left, self.is_placed, count
        )
        is_open, gaps = np.zeros(count, bool), np.diff(minutes)
        for own in self.tapes.values():
            is_open[own] = np.cumsum(opened[own]) > 0
        return minutes, is_open, np.append(0, np.cumsum(np.where(np.cumsum(opened[:-1]), gaps, gaps > 0)))

    def excursions(self, trades: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """mae and mfe, from prices that surely came while each was open, and whether it may have gone on."""
        found, doubtful = np.full((2, len(trades)), np.nan), np.zeros(len(trades), bool)
        owners = groups((self.tape_at[self.entered] + 1) * self.is_placed, len(self.tapes) + 1)[1:]
        for tape, own in zip(self.tapes, owners, strict=True):
            bars = tape.dataset.continuous.finest
            prices = tuple(bars.columns[name] for name in ("open", "high", "low", "close"))
            fills = self.rows, self.levels, self.scales, self.at_open
            _excursions(trades, own, fills, prices, _blocks(bars), found, doubtful)
        return *(found.round(9) + 0.0), doubtful

    def _place(self, tape: Tape, own: np.ndarray) -> None:
        bars, times = tape.bars, self.fills["time"][own]
        shares = self.fills["shares"][own] if "shares" in self.fills else 1.0
        rows, prices = tape.rows_at(times), self.fills["price"][own] * shares
        spreads, fit = tape.spreads(rows, prices, times, self.fills["contract"][own])
        prices -= spreads
        beside = np.flatnonzero(fit < 1)
        low, high, price = (
            bars.columns["low"][rows[beside]],
            bars.columns["high"][rows[beside]],
            prices[beside],
        )
        slack = np.minimum(_FAR_OFF * np.abs(price), 3 * (high - low) + _FAR_OFF / 10 * np.abs(price))
        rows[beside[np.maximum(low - price, price - high) > slack]] = -1
        jumps = tape.dataset.jumps_in(bars)
        eras = jumps.eras_of(rows)
        self.rows[own], self.spreads[own], self.at_open[own] = (
            rows,
            spreads,
            tape.at_open(rows, prices, times),
        )
        self.levels[own] = (prices - jumps.shifts[eras]) / jumps.scales[eras]
        self.scales[own] = jumps.scales[eras] / shares


def _blocks(bars: Bars) -> tuple[np.ndarray, ...]:
    def extremes() -> tuple[np.ndarray, ...]:
        edges = np.arange(0, len(bars) + 1, _BLOCK, dtype=np.int32)
        return tuple(reduce_ranges(n, bars.columns[n], edges[:-1], edges[1:]) for n in ("high", "low"))

    return kept_with(bars, "extremes in blocks", extremes)


@kernel
def _excursions(
    trades: np.ndarray,
    own: np.ndarray,
    fills: tuple[np.ndarray, ...],
    prices: tuple[np.ndarray, ...],
    blocks: tuple[np.ndarray, ...],
    found: np.ndarray,
    doubtful: np.ndarray,
) -> None:
    (rows, levels, scales, at_open), (opens, highs, lows, closes) = fills, prices
    for n in own:
        trade = trades[n]
        entered, left = trade["entry_row"], trade["exit_row"]
        first, last, entry, scale = rows[entered], rows[left], levels[entered], scales[entered]
        leaving = entry + (trade["exit_price"] - trade["entry_price"]) / scale
        high, low = max(entry, leaving), min(entry, leaving)
        if first < last:
            high, low = max(high, closes[first], opens[last]), min(low, closes[first], opens[last])
        bar = first if at_open[entered] else first + 1
        while bar < last:
            if bar % _BLOCK == 0 and bar + _BLOCK <= last:
                high, low = max(high, blocks[0][bar // _BLOCK]), min(low, blocks[1][bar // _BLOCK])
                bar += _BLOCK
            else:
                high, low = max(high, highs[bar]), min(low, lows[bar])
                bar += 1
        last = first if at_open[left] else last
        doubtful[n] = (
            max(highs[first], highs[last]) > high + 1e-9 or min(lows[first], lows[last]) < low - 1e-9
        )
        up, down = (high - entry) * scale, (entry - low) * scale
        found[0, n], found[1, n] = (down, up) if trade["side"] > 0 else (up, down)
