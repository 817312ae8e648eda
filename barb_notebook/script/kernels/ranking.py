"""Each row's place among the rows of its group."""

import numpy as np

from barb_notebook.results.kinds import as_floats
from barb_notebook.results.sorting import sort_order
from barb_notebook.runtime.compiled import kernel
from barb_notebook.script.kernels.groups import Groups

_LONGEST_SHORTLIST = 64


def ranks_within(values: np.ndarray, *, groups: Groups) -> np.ndarray:
    """The average rank over the group's count of known values."""
    values = as_floats(values)
    order, places, known = _lined_up(values, groups)
    ordered = values[order]
    starts = np.flatnonzero((places == 0) | (ordered != np.roll(ordered, 1)))
    ties = np.diff(starts, append=len(order))
    ranks = np.full(len(values), np.nan)
    ranks[order] = np.repeat(places[starts] + (ties + 1) / 2, ties) / known[groups.slots[order]]
    return ranks


def among_first(values: np.ndarray, sign: float, n: int, groups: Groups) -> np.ndarray:
    """The n least if `sign` is 1, or greatest if -1. Ties go to the earlier row, and null is never chosen."""
    values, chosen = np.ascontiguousarray(as_floats(values)), np.zeros(len(values), np.int8)
    if n <= _LONGEST_SHORTLIST and n * groups.size <= len(values):
        leaders, rows = np.full((groups.size, n), np.inf), np.full((groups.size, n), -1)
        _shortlist(values, sign, groups.slots, np.full(groups.size, np.inf), leaders, rows)
        chosen[rows[rows >= 0]] = 1
        return chosen
    order, places, _ = _lined_up(sign * values, groups)
    chosen[order[places < n]] = 1
    return chosen


def _lined_up(values: np.ndarray, groups: Groups) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The known rows by group and then by value, each one's place in its group, and each group's count."""
    order = sort_order([(groups.slots.astype(np.int32, copy=False), False), (values, False)])
    order = order[~np.isnan(values[order])]
    known = np.bincount(groups.slots[order], minlength=groups.size)
    return order, np.arange(len(order)) - np.repeat(np.cumsum(known) - known, known), known


@kernel
def _shortlist(
    values: np.ndarray,
    sign: float,
    slots: np.ndarray,
    to_beat: np.ndarray,
    leaders: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Keeps each group's least values in order. Most rows are turned away by one comparison."""
    last = leaders.shape[1] - 1
    for row in range(len(values)):
        value, slot = sign * values[row], slots[row]
        if slot >= 0 and value < to_beat[slot]:
            place = last
            while place and value < leaders[slot, place - 1]:
                leaders[slot, place], rows[slot, place] = leaders[slot, place - 1], rows[slot, place - 1]
                place -= 1
            leaders[slot, place], rows[slot, place] = value, row
            to_beat[slot] = leaders[slot, last]
