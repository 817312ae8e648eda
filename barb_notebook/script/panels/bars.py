"""A panel's bars, in the form in which expressions read one symbol's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

import numpy as np

from barb_notebook.data.dataset import WithJumps
from barb_notebook.data.jumps import NO_JUMPS, Jumps
from barb_notebook.engine.kinds import Kind
from barb_notebook.frames.frame import DateFrame, Frame
from barb_notebook.frames.setting import Setting
from barb_notebook.results.table import Column
from barb_notebook.runtime.memo import once
from barb_notebook.script.partial_rows import OWNER, PARTIAL, marking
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
    partial: np.ndarray | None = None  # the rows that averages leave out, if any might be
    days: "tuple[Panel, np.ndarray] | None" = None  # what `in_longer_bars` made it from

    def in_longer_bars(self, edges: np.ndarray) -> "Panel":
        """Its columns and jumps are still by day. Bar `i` has the days from `edges[i]` up to the next."""
        jumps, columns = self.jumps, _LongerBars(self, self.columns, self.jumps, edges).all()
        if len(jumps):
            # A bar is in the terms of its last day, so of two jumps in it the later stands.
            rows = np.searchsorted(edges, jumps.rows, "right") - 1
            is_last = np.append(True, np.diff(rows, append=len(edges)) > 0)
            terms = (one[is_last] for one in (jumps.shifts, jumps.scales, jumps.volume_scales))
            jumps = Jumps(rows[is_last[1:]], rows[is_last[1:]], *terms)
        return replace(self, columns=columns, jumps=jumps, days=(self, edges))

    def continuous(self) -> dict[str, np.ndarray]:
        """The columns, in each symbol's latest terms."""
        if self.days is None:
            return self.columns | self.jumps.restated_columns(self.columns)
        days, edges = self.days
        return _LongerBars(self, days.continuous(), NO_JUMPS, edges).all()

    def scope(self) -> Scope:
        setting, length = self.calendar.setting, int(self.bounds[-1])
        # One bar has no holes. The calendar's own would be taken for places among the panel's rows.
        one_bar = setting.dataset.between(setting.bars.first_day, setting.bars.first_day).daily
        dataset = WithJumps(setting.instrument, daily=one_bar, jumps=self.jumps)
        frame = _Frame(replace(setting, dataset=dataset), self.columns, cache(self.continuous))
        scope = Scope.of_frame(cast(Frame, frame), slice(0, length), self.calendar.causal)
        if self.partial is None:
            return scope
        owners = Column(
            np.repeat(np.arange(len(self.symbols), dtype=np.int32), np.diff(self.bounds)), Kind.NUMBER
        )
        return replace(scope, columns={PARTIAL: marking(self.partial, length), OWNER: owners})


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

    def __init__(
        self, setting: Setting, columns: dict[str, np.ndarray], restated: Callable[[], dict[str, np.ndarray]]
    ) -> None:
        self.setting, self.bars, self._columns, self._restated = setting, setting.bars, columns, restated

    def __len__(self) -> int:
        return len(self._columns["date"])

    def column(self, name: str) -> np.ndarray:
        return self._columns[name]

    @property
    def continuous(self) -> "_Frame":
        return _Frame(self.setting, self._restated(), self._restated)

    def moments(self, bars: np.ndarray) -> np.ndarray:
        return bars

    def bar_from(self, moments: np.ndarray) -> np.ndarray:
        return moments


class _LongerBars(DateFrame):
    """Its loaded rows are the days of all the symbols."""

    def __init__(self, panel: Panel, days: dict[str, np.ndarray], jumps: Jumps, bounds: np.ndarray) -> None:
        super().__init__(panel.calendar.setting, panel.calendar.setting.stretches)
        self.bars, self._jumps = replace(self.bars, columns=days), jumps
        vars(self)["bounds"] = bounds

    def all(self) -> dict[str, np.ndarray]:
        days = self.bars.columns
        return {name: days[name][self.bounds[:-1]] if name == "date" else self.column(name) for name in days}

    @property
    def jumps(self) -> Jumps:
        return self._jumps

    @once
    def spans(self) -> tuple[np.ndarray, np.ndarray]:
        edges = np.arange(self.bounds[-1] + 1, dtype=np.int32)
        return edges[:-1], edges[1:]

    def _per_span(self, name: str) -> np.ndarray:
        return self.bars.columns[name]
