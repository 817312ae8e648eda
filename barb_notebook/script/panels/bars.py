"""A panel's bars, in the form in which expressions read one symbol's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from barb_notebook.data.dataset import WithJumps
from barb_notebook.data.jumps import NO_JUMPS, Jumps
from barb_notebook.frames.frame import Frame
from barb_notebook.frames.setting import Setting
from barb_notebook.script.scope import Scope

OwnJumps = tuple[list[Any], ...]  # one symbol's `rows`, `shifts`, `scales` and `volume_scales`, or nothing


@dataclass(frozen=True, eq=False)
class Panel:
    """Symbol `i` has the rows from `bounds[i]` up to the next, and reports `starts[i]` up to `stops[i]`."""

    symbols: Sequence[str]
    columns: dict[str, np.ndarray]  # with the `date`
    bounds: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    jumps: Jumps
    # One made-up symbol with a bar on every date that any of them has. What hangs on the date alone is worked
    # out there.
    calendar: Scope

    def scope(self) -> Scope:
        setting, length = self.calendar.setting, int(self.bounds[-1])
        # One bar has no holes. The calendar's own would be taken for places among the panel's rows.
        one_bar = setting.dataset.between(setting.bars.first_day, setting.bars.first_day).daily
        dataset = WithJumps(setting.instrument, daily=one_bar, jumps=self.jumps)
        frame = _Frame(replace(setting, dataset=dataset), self.columns, self.jumps)
        return Scope.of_frame(cast(Frame, frame), slice(0, length), self.calendar.causal)


def jumps_end_to_end(each: Sequence[OwnJumps], skipped: Sequence[int], bounds: np.ndarray) -> Jumps:
    """Each symbol's rows begin `skipped` into its own. A moment is a row of the panel."""
    if not any(each):
        return NO_JUMPS
    unmoved = (0.0, 1.0, 1.0)
    eras = {0: unmoved}  # by first row
    for own, first, start, stop in zip(each, skipped, bounds.tolist(), bounds[1:].tolist(), strict=False):
        if own:
            for row, *terms in zip([0, *own[0]], *own[1:], strict=True):
                eras[min(start + max(row - first, 0), stop)] = tuple(terms)
            eras[stop] = unmoved
    rows = np.array(list(eras)[1:], np.int64)
    shifts, scales, volume_scales = np.array(list(eras.values())).T.copy()
    return Jumps(rows, rows, shifts, scales, volume_scales)


class _Frame:
    """As much of a `Frame` as restating asks for. Functions that need more are not run on a panel."""

    def __init__(self, setting: Setting, columns: dict[str, np.ndarray], jumps: Jumps) -> None:
        self.setting, self.bars, self._columns, self._jumps = setting, setting.bars, columns, jumps
        self._restated: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._columns["date"])

    def column(self, name: str) -> np.ndarray:
        return self._columns[name]

    @property
    def continuous(self) -> "_Frame":
        if not self._restated:
            self._restated = self._columns | self._jumps.restated_columns(self._columns)
        return _Frame(self.setting, self._restated, NO_JUMPS)

    def moments(self, bars: np.ndarray) -> np.ndarray:
        return bars

    def bar_from(self, moments: np.ndarray) -> np.ndarray:
        return moments
