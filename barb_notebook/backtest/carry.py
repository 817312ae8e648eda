"""The rolls, splits and dividends that a position is carried across."""

from dataclasses import dataclass

import numpy as np

from barb_notebook.backtest.records import EVENT, NEVER
from barb_notebook.data.jumps import later_shares
from barb_notebook.frames.frame import Frame
from barb_notebook.runtime.memo import once


@dataclass(frozen=True, eq=False)
class Carry:
    """A price's *value* is what one of the last bar's units would be worth then, with the dividends so far.

    The change in value is what a holder makes, whatever lies between.
    """

    events: np.ndarray

    @classmethod
    def of(cls, frame: Frame) -> "Carry":
        bars, jumps, dataset = frame.bars, frame.setting.jumps, frame.setting.dataset
        dividends = dataset.dividends_on(bars)
        if not len(events := np.zeros(len(jumps) + len(dividends), EVENT)):
            return cls(events)
        moved, paid, events["ratio"] = events[: len(jumps)], events[len(jumps) :], 1.0
        moved["row"], moved["is_roll"] = jumps.rows, dataset.instrument.kind == "futures"
        moved["gap"], moved["ratio"] = np.diff(jumps.shifts).round(10), jumps.scales[:-1] / jumps.scales[1:]
        paid["row"] = bars.days.starts[np.searchsorted(bars.days.dates, [day for day, _ in dividends])]
        paid["dividend"] = [amount for _, amount in dividends] * jumps.scales[jumps.eras_of(paid["row"])]
        events = events[(events["row"] > 0) & (events["row"] < len(bars))]
        events = events[np.argsort(events["row"], kind="stable")]
        events["bar"] = frame.bar_at(events["row"])
        return cls(events)

    def __len__(self) -> int:
        return len(self.events)

    def shares_at(self, rows: np.ndarray) -> np.ndarray:
        """How many of the last bar's units one unit of each row became."""
        return self._shares[self._eras(rows)]

    def values(self, prices: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if not len(self):
            return prices
        eras = self._eras(rows)
        return prices / self._shares[eras] + self._added[eras]

    def values_in_order(self, prices: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The same for many rows, which ascend."""
        if not len(self):
            return prices
        counts = np.diff(
            np.searchsorted(rows, self.events["row"].astype(rows.dtype)), prepend=0, append=len(rows)
        )
        values = np.repeat(self._added, counts)
        values += prices if (self._shares == 1).all() else prices / np.repeat(self._shares, counts)
        return values

    def restated(self, prices: np.ndarray, rows: np.ndarray, to: np.ndarray | int) -> np.ndarray:
        """The prices of some rows in the contract or shares of others."""
        own, wanted, rolled = self._eras(rows), self._eras(to), np.append(0.0, self.events["gap"].cumsum())
        return prices * self._shares[wanted] / self._shares[own] + rolled[wanted] - rolled[own]

    @once
    def eras(self) -> np.ndarray:
        """For each run of rows between events: its first, and what divides and is added to its prices."""
        starts = np.concatenate([[0], self.events["row"], [NEVER]])
        return np.column_stack([starts, np.append(self._shares, 1.0), np.append(self._added, 0.0)])

    def _eras(self, rows: np.ndarray | int) -> np.ndarray:
        return np.asarray(np.searchsorted(self.events["row"], rows, "right"))

    @once
    def _shares(self) -> np.ndarray:
        return later_shares(self.events["ratio"])

    @once
    def _added(self) -> np.ndarray:
        return np.append(0.0, np.cumsum(self.events["dividend"] / self._shares[1:] - self.events["gap"]))
