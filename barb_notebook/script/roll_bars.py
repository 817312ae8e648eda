"""Where a dataset's contract rolls fall among a frame's bars."""

import numpy as np

from barb_notebook.data.dataset import Roll
from barb_notebook.script.frame import Frame


def roll_bars(frame: Frame) -> list[tuple[Roll, int]]:
    """Each roll, with the first bar that holds a price from after it."""
    rolls, bars = frame.setting.dataset.rolls, frame.bars
    if bars.is_daily:
        rows = bars.days.starts[np.searchsorted(bars.days.dates, [roll.day for roll in rolls])]
    else:
        rows = np.searchsorted(bars.utc, np.array([roll.utc for roll in rolls], bars.utc.dtype))
    found = zip(rolls, rows, frame.bar_at(rows).tolist(), strict=True)
    return [(roll, bar) for roll, row, bar in found if row > 0 and bar < len(frame)]
