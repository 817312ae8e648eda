"""Stored bars that are the new ones at other times, as after a save in the wrong zone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from barb_notebook.data.bars import OHLCV, Bars
from barb_notebook.instruments.clock import MINUTES_PER_DAY

_RUN = 3  # bars in a row that must agree, since single bars repeat by chance
_ENOUGH = 10
_FURTHEST = 26 * 60  # between the world's two most distant clocks
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Shifted:
    old_rows: np.ndarray
    new_rows: np.ndarray

    def __len__(self) -> int:
        return len(self.old_rows)


def shifted_bars(old: Bars, new: Bars) -> Shifted:
    first, stop = np.searchsorted(old.utc, [new.utc[0] - _FURTHEST, new.utc[-1] + _FURTHEST + 1])
    old_keys, new_keys = _keys(old, slice(first, stop)), _keys(new, slice(None))
    if np.array_equal(old.utc[first:stop], new.utc) and np.array_equal(old_keys, new_keys):
        return Shifted(np.empty(0, int), np.empty(0, int))
    runs = pd.Series(_runs(new_keys)).drop_duplicates(keep=False)
    found = pd.Index(runs).get_indexer(_runs(old_keys))
    starts = np.flatnonzero(found >= 0)
    twins = runs.index.to_numpy()[found[starts]]
    offsets = old.utc[first + starts] - new.utc[twins]
    # Summer time gives one file two offsets.
    distinct, counts = np.unique(offsets, return_counts=True)
    old_rows, new_rows = [np.empty(0, int)], [np.empty(0, int)]
    for offset in distinct[(counts >= _ENOUGH) & _could_be_a_clocks(distinct, new)]:
        matched = twins[offsets == offset]
        rows = np.arange(max(matched[0] - _ENOUGH, 0), min(matched[-1] + _RUN + _ENOUGH, len(new)))
        at = np.searchsorted(old.utc[first:stop], new.utc[rows] + offset).clip(max=len(old_keys) - 1)
        is_twin = (old.utc[first + at] == new.utc[rows] + offset) & (old_keys[at] == new_keys[rows])
        old_rows.append(first + at[is_twin])
        new_rows.append(rows[is_twin])
    rows, once = np.unique(np.concatenate(old_rows), return_index=True)
    return Shifted(rows, np.concatenate(new_rows)[once])


def _could_be_a_clocks(offsets: np.ndarray, bars: Bars) -> np.ndarray:
    """Zones differ by quarters of an hour, and stamps at the close by one bar more."""
    sizes = np.abs(offsets)
    if bars.is_daily:
        return sizes == MINUTES_PER_DAY
    fits = np.any([(offsets + bars.minutes * flip) % 15 == 0 for flip in (-1, 0, 1)], axis=0)
    return fits & (sizes > 0) & (sizes <= _FURTHEST) & (sizes != MINUTES_PER_DAY)


def _keys(bars: Bars, rows: slice) -> np.ndarray:
    keys = np.zeros(len(bars.utc[rows]), np.uint64)
    for name in OHLCV[:4]:
        keys = (keys ^ bars.columns[name][rows].astype(np.float32).view(np.uint32)) * _MIX
        keys ^= keys >> np.uint64(32)
    return keys


def _runs(keys: np.ndarray) -> np.ndarray:
    count = max(len(keys) - _RUN + 1, 0)
    return np.stack([keys[at : at + count] * np.uint64(2 * at + 1) for at in range(_RUN)]).sum(axis=0)
