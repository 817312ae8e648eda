"""Turning what depends on the clock alone into ranges of rows, without reading the bars."""

import numpy as np

from barb_notebook.frames.frame import RowFrame
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.runtime.compiled import kernel
from barb_notebook.runtime.memo import kept_with

# Ranges that are shorter than this on average save nothing.
_SHORTEST_USUAL_RANGE = 20


def ranges_by_clock(frame: RowFrame, table: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The clock time at which each run of equal `table[time]` opens, and its first bar, then the bars' count.

    None if the runs would be short.
    """
    setting, step = frame.setting, frame.bars.minutes
    key = ("unbroken minutes", setting.instrument, setting.session)
    firsts, clocks = kept_with(frame.bars, key, lambda: _unbroken(frame))
    room = len(frame) // _SHORTEST_USUAL_RANGE
    if len(clocks) > room:
        return None
    times, offsets = np.empty(room, np.int16), np.empty(room + 1, np.int64)
    count = _cut(firsts, clocks, step, np.ascontiguousarray(table, np.float64), times, offsets)
    return None if count > room else (times[:count], offsets[: count + 1])


def _unbroken(frame: RowFrame) -> tuple[np.ndarray, np.ndarray]:
    """The first bar of each run in which none is missing, then the bars' count; and each run's first time."""
    clock = frame.column("time")
    steps = clock[1:] - clock[:-1]
    is_break = (steps != frame.bars.minutes) & (steps != frame.bars.minutes - MINUTES_PER_DAY)
    firsts = np.concatenate([[0], np.flatnonzero(is_break) + 1, [len(clock)]])
    return firsts, clock[firsts[:-1]].astype(np.int64)


@kernel
def _cut(
    firsts: np.ndarray,
    clocks: np.ndarray,
    step: int,
    table: np.ndarray,
    times: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Gives the count of ranges, or one more than there is room for."""
    # From each minute: how many bars open before the value may change. Midnight counts as a change.
    lasts, edge = np.empty(MINUTES_PER_DAY, np.int64), MINUTES_PER_DAY
    for minute in range(MINUTES_PER_DAY - 1, -1, -1):
        lasts[minute] = (edge - minute + step - 1) // step
        edge = minute if not _are_same(table[minute], table[minute - 1]) else edge
    count = 0
    for run in range(len(clocks)):
        row, minute = firsts[run], clocks[run]
        while row < firsts[run + 1]:
            if count == 0 or not _are_same(table[minute], table[times[count - 1]]):
                if count == len(times):
                    return count + 1
                times[count], offsets[count] = minute, row
                count += 1
            row, minute = row + lasts[minute], minute + lasts[minute] * step
            minute = minute - MINUTES_PER_DAY if minute >= MINUTES_PER_DAY else minute
    offsets[count] = firsts[-1]
    return count


@kernel
def _are_same(a: float, b: float) -> bool:
    return a == b or (a != a and b != b)
