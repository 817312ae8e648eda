"""Where each fill lies on its bars, and how far the market went for and against each trade."""

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.frames.resampling import reduce_ranges
from barb_notebook.ingest.zones import MINUTE
from barb_notebook.journaling.fills import groups
from barb_notebook.journaling.markets import Tape
from barb_notebook.journaling.reading import Record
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
        opened = np.bincount(self.entered[self.is_placed], minlength=count)
        opened -= np.bincount(self.left[self.is_placed], minlength=count)
        is_open, gaps = np.zeros(count, bool), np.diff(minutes)
        for own in self.tapes.values():
            is_open[own] = np.cumsum(opened[own]) > 0
        return minutes, is_open, np.append(0, np.cumsum(np.where(np.cumsum(opened[:-1]), gaps, gaps > 0)))

    def excursions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """mae and mfe, from prices that surely came while each was open, and whether it may have gone on."""
        found, doubtful = np.full((2, len(self.left)), np.nan), np.zeros(len(self.left), bool)
        owners = groups((self.tape_at[self.entered] + 1) * self.is_placed, len(self.tapes) + 1)[1:]
        for tape, own in zip(self.tapes, owners, strict=True):
            bars, entered, left = tape.dataset.continuous.finest, self.entered[own], self.left[own]
            first, last, entry = self.rows[entered], self.rows[left], self.levels[entered]
            scale, prices = self.scales[entered], bars.columns
            leaving = entry + (self.fills["price"][left] - self.fills["price"][entered]) / scale
            edges = (
                np.where(first < last, one, entry) for one in (prices["close"][first], prices["open"][last])
            )
            sure, inner = np.array([entry, leaving, *edges]), first + ~self.at_open[entered]
            ends, moves = np.array([first, np.where(self.at_open[left], first, last)]), []
            for name, pick, sign in (("high", np.fmax, 1), ("low", np.fmin, -1)):
                furthest = pick(pick.reduce(sure), _extremes(bars, name, inner, last))
                doubtful[own] |= sign * (pick.reduce(prices[name].take(ends)) - furthest) > 1e-9
                moves.append(sign * (furthest - entry) * scale)
            is_long = self.fills["quantity"][entered] > 0
            found[0, own], found[1, own] = np.where(is_long, moves[1], moves[0]), np.where(is_long, *moves)
        mae, mfe = found.round(9) + 0.0
        return mae, mfe, doubtful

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


def _extremes(bars: Bars, name: str, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The high or the low of each range of bars. NaN for an empty one."""

    def within(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        ends = starts.astype(np.int32), np.maximum(starts, stops).astype(np.int32)
        return np.where(starts < stops, reduce_ranges(name, values, *ends), np.nan)

    prices, long = bars.columns[name], np.flatnonzero(stops - starts > 2 * _BLOCK)
    if not len(long):
        return within(prices, starts, stops)
    edges, heads = np.arange(0, len(bars) + 1, _BLOCK), stops.copy()
    blocks = kept_with(bars, (name, _BLOCK), lambda: within(prices, edges[:-1], edges[1:]))
    inner, outer = starts[long] // _BLOCK + 1, stops[long] // _BLOCK
    heads[long] = inner * _BLOCK
    found = within(prices, starts, heads)
    pieces = found[long], within(blocks, inner, outer), within(prices, outer * _BLOCK, stops[long])
    found[long] = (np.fmax if name == "high" else np.fmin).reduce(pieces)
    return found
