"""How long a source's bars are, judged from the steps between its stamps."""

import numpy as np

from barb_notebook.ingest.zones import DAY, HOUR, MINUTE, SECOND
from barb_notebook.runtime.arrays import by_blocks

_ROUND_MINUTES = (10, 15, 20, 30, 45, 90, 195)  # 195 is half of New York's regular hours
_COARSE_DAYS = {"weekly": (5, 9), "monthly": (26, 36), "quarterly": (85, 97), "yearly": (360, 371)}


def steps_of(stamps: np.ndarray) -> np.ndarray:
    """The steps between distinct stamps. One step stands for them all where nearly all are a minute."""
    steps = by_blocks(np.subtract, stamps[1:], stamps[:-1])
    if np.count_nonzero(steps == MINUTE) > 0.9 * len(steps):
        return np.array([MINUTE])
    steps = np.diff(np.sort(stamps)) if (steps < 0).any() else steps
    return steps[steps > 0]


def is_daily(wall: np.ndarray, steps: np.ndarray) -> bool:
    """One bar a day, or dates with no time. A single timed bar is taken for a minute."""
    if len(steps):
        return bool(np.mean(steps >= 23 * HOUR) > 0.9 and steps.min() >= 4 * HOUR)
    return bool(wall[0] % DAY == 0)


def coarser_than_daily(steps: np.ndarray) -> str | None:
    days = np.rint(steps / DAY)
    for name, (least, most) in _COARSE_DAYS.items():
        if len(steps) > 2 and np.mean((days >= least) & (days <= most)) > 0.8:
            return name
    return None


def is_finer_than_minutes(steps: np.ndarray) -> bool:
    return bool(len(steps) and np.mean(steps < MINUTE - SECOND) > 0.1)


def bar_minutes(steps: np.ndarray) -> int | None:
    """The length of intraday bars, or None if too few share a day to tell."""
    minutes = np.rint(steps[steps < 23 * HOUR] / MINUTE).astype(np.int64)
    minutes = minutes[minutes > 0]
    if not len(minutes):
        return None
    counts = np.bincount(minutes)
    usual = int(counts.argmax())
    # A session's first or last bar may be short, but two short steps in a row mean shorter bars.
    short = minutes < usual
    is_usual = 2 * counts[usual] > len(minutes) and not (short[1:] & short[:-1]).any()
    length = usual if is_usual else int(np.gcd.reduce(minutes))
    # An odd length must show twice running: rows at 09:30 and 15:59 are minutes, not bars of 389.
    fits = np.rint(steps / MINUTE) == length
    is_round = length <= 5 or length % 60 == 0 or length in _ROUND_MINUTES
    if (fits[1:] & fits[:-1]).any() or (is_round and fits.any()):
        return length
    return next(shorter for shorter in (60, 30, 15, 5, 1) if length % shorter == 0)
