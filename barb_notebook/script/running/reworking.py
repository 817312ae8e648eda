"""Working a node out again near a roll or a split, where no level or degree can convert it.

`change(log(close))` is such a node. Its arguments are put in the terms of the rows that read them, and it is
run on just those rows and the ones within its reach.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from barb_notebook.data.jumps import dates_of
from barb_notebook.engine.blocks.columns import columns_of
from barb_notebook.engine.blocks.streams import stream_of
from barb_notebook.engine.kinds import nulls_of, pick
from barb_notebook.frames.frame import build_frame
from barb_notebook.frames.resampling import gather
from barb_notebook.notes import NoteList
from barb_notebook.script.checking.remembering import REMEMBERED
from barb_notebook.script.graph import Node, per_row
from barb_notebook.script.laws import law_for
from barb_notebook.script.running.graph_runner import GraphRunner
from barb_notebook.script.running.other_bars import OnOtherBars
from barb_notebook.script.running.terms import Runs, converted, era_starts, eras_of, is_scaled, jump_moments
from barb_notebook.script.scope import Scope

_ROWS_AT_ONCE = 100_000  # or the scope's, so that memory does not grow with jumps times the window
_DAYS_OF_SLACK = 10  # for weekends and holidays, around the dates that a profile reads


@dataclass(eq=False)
class Reworking:
    """`continuous` gives the values of a node whose law is known, on all of a scope's rows."""

    scope: Scope
    continuous: Callable[[Node, Scope], np.ndarray]
    _columns: dict[Node, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.scope = replace(
            self.scope, notes=NoteList(), causal=False, wanted=None
        )  # the node's first run has said all there is

    def rows_near_jumps(self, node: Node) -> Runs:
        """Those on which the node is wrong, if each argument is in its own row's terms."""
        scope, jumps = self.scope, jump_moments(node, self.scope.setting)
        eras = eras_of(scope, jumps)
        if isinstance(node.compute, OnOtherBars):
            there = node.compute.scope_for(scope)
            matches, own, theirs = (
                node.compute.matches(scope, there),
                eras.on_rows(eras.moments),
                eras_of(there, jumps),
            )
            rows = np.flatnonzero(
                (matches >= 0) & (np.append(theirs.on_rows(theirs.moments), 0)[matches] != own)
            )
            return Runs.of_rows(rows, own[rows])
        if node.reads_loaded_prices:
            rows = np.flatnonzero(
                scope.bar_column("date") - eras.on_rows(dates_of(eras.moments)) <= _days_read(node)
            )
            return Runs.of_rows(rows, eras.on_rows(eras.moments)[rows])
        if (window := node.window) is None:
            return eras.chosen(slice(None if len(eras.starts) > 1 else 0))
        (back, ahead), (starts, stops, moments) = window, eras
        heads = np.where(starts > 0, np.minimum(starts + back, stops), starts)
        tails = np.where(stops < scope.length, np.maximum(stops - ahead, heads), stops)
        near_jumps = Runs(
            *(np.column_stack(pair).ravel() for pair in ((starts, tails), (heads, stops), (moments,) * 2))
        )
        return near_jumps.chosen(near_jumps.starts < near_jumps.stops)

    def values(self, node: Node, runs: Runs, found: dict[Node, np.ndarray] | None = None) -> np.ndarray:
        """The node on these runs, laid end to end. `found` holds other nodes' values on the same runs."""
        found = {} if found is None else found
        if node not in found:
            found[node] = self._values(node, runs, found)
        return found[node]

    def at(self, node: Node, rows: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """The node on each of these rows in the terms of its moment, and null for a row of -1."""
        held = np.flatnonzero(rows >= 0)
        firsts = era_starts(jump_moments(node, self.scope.setting), moments[held])
        eras, era_of = np.unique(firsts, return_inverse=True)
        starts, stops = np.full(len(eras), self.scope.length), np.zeros(len(eras), np.int64)
        np.minimum.at(starts, era_of, rows[held])
        np.maximum.at(stops, era_of, rows[held] + 1)
        runs, places = Runs(starts, stops, eras), np.full(len(rows), -1)
        places[held] = rows[held] + (runs.offsets[:-1] - starts)[era_of]
        return pick(
            per_row(self.values(node, runs), int(runs.offsets[-1])) if len(held) else np.empty(0), places
        )

    def _values(self, node: Node, runs: Runs, found: dict[Node, np.ndarray]) -> np.ndarray:
        scope, function = self.scope, node.function
        if node.pointwise:
            return node.compute(scope, *(self.values(part, runs, found) for part in node.args))
        if (law := self._law_to_convert_by(node)) is not None:
            return converted(gather(self._column(node), runs.starts, runs.stops), law, scope.setting, runs)
        if isinstance(node.compute, OnOtherBars):
            there = node.compute.scope_for(scope)
            matches = gather(node.compute.matches(scope, there), runs.starts, runs.stops)
            return Reworking(there, self.continuous).at(
                node.compute.inner, matches, runs.on_rows(runs.moments)
            )
        if function and function.reach.path:
            levels = [per_row(self.values(part, runs, found), int(runs.offsets[-1])) for part in node.args]
            return followed(node, scope.keeping(runs.rows), runs, *levels)
        if node.reads_loaded_prices:
            return np.concatenate([self._on_nearby_dates(node, *run) for run in zip(*runs, strict=True)])
        values = None if node.window is None else self._in_windows(node, runs, *node.window)
        return self._era_by_era(node, runs) if values is None else values

    def _law_to_convert_by(self, node: Node) -> complex | None:
        """None if the node is worked out again from its arguments."""
        is_short = node.function and node.window is not None and not node.function.reach.forgets_after
        return None if node.pointwise or is_short else law_for(node, is_scaled(self.scope.setting)).value

    def _column(self, node: Node) -> np.ndarray:
        if node not in self._columns:
            self._columns[node] = self.continuous(node, self.scope)
        return self._columns[node]

    def _in_windows(self, node: Node, runs: Runs, back: int, ahead: int) -> np.ndarray | None:
        """Each run with the rows in its reach is laid after the last, so that one call serves them all."""
        length = self.scope.length
        wide = Runs(np.maximum(runs.starts - back, 0), np.minimum(runs.stops + ahead, length), runs.moments)
        is_whole = (runs.starts >= back) & (runs.stops + ahead <= length)
        # One that the data cuts short must find nothing beyond its end, and so goes alone.
        whole = np.flatnonzero(is_whole)
        shares = np.cumsum((wide.stops - wide.starts)[whole]) // max(length, _ROWS_AT_ONCE)
        batches = [*np.split(whole, np.flatnonzero(np.diff(shares)) + 1), *np.flatnonzero(~is_whole)[:, None]]
        parts, offsets = [], runs.offsets
        for batch in filter(len, batches):
            laid, shared = wide.chosen(batch), dict[Node, np.ndarray]()
            count = int(laid.offsets[-1])
            inputs = [per_row(self.values(part, laid, shared), count) for part in node.args]
            forgets = node.function and node.function.reach.forgets_after
            if forgets and any(nulls_of(values).any() for values in inputs) and laid.starts.any():
                return None  # a null may keep an average from forgetting
            values = node.compute(replace(self.scope, length=count), *inputs)
            firsts = laid.offsets[:-1] + (runs.starts - wide.starts)[batch]
            wanted = gather(values, firsts, firsts + (runs.stops - runs.starts)[batch])
            parts.append((Runs(offsets[:-1], offsets[1:], runs.moments).chosen(batch), wanted))
        return _put_together(parts)

    def _era_by_era(self, node: Node, runs: Runs) -> np.ndarray:
        """Its reach has no bound, so it is run on all rows once for each set of terms."""
        offsets, parts = runs.offsets, []
        for moment in np.unique(runs.moments):
            own, scope = runs.moments == moment, self.scope
            wanted = slice(int(runs.starts[own].min()), int(runs.stops[own].max()))
            if node.name == REMEMBERED and not node.keys:  # it reads no later row
                scope = replace(scope, length=wanted.stop)
            inputs = self._inputs(node, Runs(np.array([0]), np.array([scope.length]), moment[None]))
            (stream,) = GraphRunner(scope, inputs).streams([node])
            (values,) = columns_of([stream_of(stream, scope.length)], wanted)
            values = gather(values, runs.starts[own] - wanted.start, runs.stops[own] - wanted.start)
            parts.append((Runs(offsets[:-1], offsets[1:], runs.moments).chosen(own), values))
        return _put_together(parts)

    def _inputs(self, root: Node, whole: Runs) -> dict[Node, Any]:
        """What the root is worked out from. Rows that are all in one set of terms need no patching."""
        inputs: dict[Node, Any] = {}
        seen, pending = {root}, list(root.args)
        while pending:
            if (node := pending.pop()) in seen:
                continue
            seen.add(node)
            if (law := self._law_to_convert_by(node)) is not None:
                stream = stream_of(self._column(node)[: whole.stops[0]])
                inputs[node] = converted(stream, law, self.scope.setting, whole)
            elif node.inner or node.reads_loaded_prices or (node.function and node.function.reach.path):
                inputs[node] = self.values(node, whole)
            else:
                pending += node.args
        return inputs

    def _on_nearby_dates(self, node: Node, start: int, stop: int, moment: int) -> np.ndarray:
        """A volume profile, whose rows of prices do not move with a roll or a split."""
        frame, setting = self.scope.bars, self.scope.setting
        bars = np.asarray(self.scope.frame_rows(np.arange(start, stop)))
        dates, days = frame.last_dates[bars], _days_read(node) + setting.timeframe.minutes // 1440
        first, last = int(dates.min()) - days, int(dates.max())
        near = build_frame(replace(setting, dataset=setting.dataset.between_as_of(first, last, moment)))
        skipped = frame.bars.days.starts[np.searchsorted(frame.bars.days.dates, first)]
        values = node.compute(Scope.of_frame(near, slice(0, len(near))))
        return values[near.bar_at(frame.last_rows_of(bars) - skipped)]


def followed(path: Node, scope: Scope, runs: Runs, *levels: np.ndarray) -> np.ndarray:
    """A path to levels that are in the terms of the runs."""
    setting = scope.setting
    values = path.compute(scope.continuous, *(converted(level, -1, setting, runs) for level in levels))
    return converted(values, int(path.facts.is_price), setting, runs)


def _days_read(node: Node) -> int:
    assert node.function is not None
    return node.function.reach.in_bars(node.options, 1)[0] * 3 // 2 + _DAYS_OF_SLACK


def _put_together(parts: list[tuple[Runs, np.ndarray]]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0][1]
    values = np.concatenate([values for _, values in parts])
    out = np.empty_like(values)
    out[np.concatenate([places.rows for places, _ in parts])] = values
    return out
