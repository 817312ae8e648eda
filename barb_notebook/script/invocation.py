"""Running a declared function: its arrays converted, and what it needs supplied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from barb_notebook.engine.blocks.columns import column_of, in_blocks, takes_streams
from barb_notebook.engine.blocks.selection import Selection
from barb_notebook.engine.blocks.streams import CONDITION, NUMBER, Stream
from barb_notebook.engine.buffers import taken
from barb_notebook.engine.kernels.elementwise import as_conditions
from barb_notebook.engine.kernels.groups import Groups, fold_of
from barb_notebook.engine.kinds import Kind, as_condition, as_floats, is_condition, pick
from barb_notebook.frames.alignment import matching_bars
from barb_notebook.frames.frame import build_frame
from barb_notebook.frames.partial import NO_ROWS
from barb_notebook.runtime.memo import once
from barb_notebook.script.graph import Node, per_row
from barb_notebook.script.parameters import PerRow
from barb_notebook.script.partial_rows import note_left_out, partial_rows, places_among, without
from barb_notebook.script.registry import Function
from barb_notebook.script.scope import Scope


@dataclass(frozen=True)
class Invocation:
    function: Function
    text: str
    kind: Kind
    inputs: tuple[str, ...]  # the names of the arguments that are arrays, in the node's order
    options: Mapping[str, Any]
    args: tuple[Node, ...] = ()  # as they were checked

    @once
    def takes_streams(self) -> bool:
        return takes_streams(self.function.run) or fold_of(self.function.run) is not None

    def __call__(self, scope: Scope, *arrays: Any) -> Any:
        """Given streams, which it must take, any function but an aggregate gives a stream."""
        if self.function.form != "pointwise":
            arrays = tuple(v if isinstance(v, Stream) else per_row(v, scope.length) for v in arrays)
        if self.function.form == "aggregate":
            return self._over_period(scope, arrays).reshape(())
        if "frame" in self.function.needs:
            if isinstance(values := self._on_frame(scope, arrays), Stream):
                is_wanted = self.takes_streams and np.ndarray not in map(type, arrays)
                return values if is_wanted and scope.is_whole_history else column_of(values)[scope.rows]
            return taken(values, scope.rows)
        if self.takes_streams:
            if np.ndarray not in map(type, arrays):
                return self._run(arrays, scope=scope)
            return in_blocks(lambda *streams: self._run(streams, scope=scope))(*arrays)
        return self._run(arrays, scope=scope)

    def converted(self, *arrays: Any) -> list[Any]:
        """The arguments as the function takes them."""
        function = self.function
        return [
            _converted(values, rule, function) if rule else values
            for rule, values in zip(self._rules, arrays, strict=True)
        ]

    @once
    def _rules(self) -> list[PerRow | None]:
        rules = {parameter.name: parameter.rule for parameter in self.function.parameters}
        return [rule if isinstance(rule := rules.get(name), PerRow) else None for name in self.inputs]

    def per_group(self, scope: Scope, groups: Groups, *arrays: Any) -> np.ndarray:
        """Of all the period's rows. The arrays cover the whole scope, or only the period."""
        rows = partial_rows(scope, self.args) if self.function.is_average else NO_ROWS
        places = places_among(scope.period, rows, scope.length)
        note_left_out(scope, places + scope.period.start)
        whole = [without(rows if len(values) == scope.length else places, values) for values in arrays]
        return self.aggregated(scope, groups, self.converted(*whole), len(places))

    def aggregated(self, scope: Scope, groups: Groups, arrays: Sequence[Any], left_out: int) -> np.ndarray:
        """`left_out` of the rows are null only because they are partial."""
        values = self._run(tuple(arrays), groups=groups)
        if (skipped := groups.count_skipped(arrays) - left_out) > 0:
            scope.notes.add("null_values", call=self.text, count=skipped)
        return values

    def _over_period(self, scope: Scope, arrays: tuple[Any, ...]) -> np.ndarray:
        if self.takes_streams:
            return self.per_group(scope, Groups([], scope.length, Selection(scope.period)), *arrays)
        everything = Groups([], len(range(scope.length)[scope.period]))
        return self.per_group(scope, everything, *(values[scope.period] for values in arrays))

    def _on_frame(self, scope: Scope, arrays: tuple[Any, ...]) -> Any:
        frame = scope.bars
        if not (self.function.reads_minutes and frame.bars.is_daily):
            return self._run(arrays, scope=scope, frame=frame)
        from_minutes = build_frame(replace(frame.setting, use_settlement=False))
        return pick(self._run(arrays, scope=scope, frame=from_minutes), matching_bars(frame, from_minutes))

    def _run(self, arrays: tuple[Any, ...], **supplied: Any) -> Any:
        function = self.function
        given = {**self.options, **dict(zip(self.inputs, self.converted(*arrays), strict=True)), **supplied}
        arguments = [given[parameter.name] for parameter in function.parameters]
        with np.errstate(all="ignore"):
            values = function.run(*arguments, **{name: given[name] for name in function.needs})
        values = values if isinstance(values, Stream) else np.asarray(values)
        if not self._gives_conditions(arrays):
            return values
        return values.held_as(CONDITION) if isinstance(values, Stream) else as_condition(values)

    def _gives_conditions(self, arrays: tuple[Any, ...]) -> bool:
        if self.kind is not Kind.NUMBER_OR_CONDITION:
            return self.kind is Kind.CONDITION
        followed = [
            values for rule, values in zip(self._rules, arrays, strict=True) if rule and rule.kind is None
        ]
        return bool(followed) and all(map(is_condition, followed))


def _converted(values: Any, rule: PerRow, function: Function) -> Any:
    if rule.kind is Kind.CONDITION:
        return as_conditions(values) if isinstance(values, Stream) else as_condition(values)
    # Whole dates and times stay narrow, and groups total conditions as they are.
    if rule.kind in (Kind.DATE, Kind.TIME) or function.form == "aggregate":
        return values
    return values.held_as(NUMBER) if isinstance(values, Stream) else as_floats(values)
