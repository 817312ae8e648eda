"""`by=`: a function worked out within the rows that share a key."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from barb_notebook.engine.blocks.columns import (
    column_in_runs,
    column_of,
    columns_of,
    rows_read_back,
    takes_streams,
)
from barb_notebook.engine.blocks.ranges import repeated
from barb_notebook.engine.blocks.selection import Selection
from barb_notebook.engine.blocks.streams import NUMBER, Stream, stream_of
from barb_notebook.engine.kernels.groups import Groups
from barb_notebook.engine.kinds import Kind, as_condition, as_floats, is_condition, pick
from barb_notebook.errors import BarbError
from barb_notebook.script.graph import Node, Varies, per_row
from barb_notebook.script.invocation import Invocation
from barb_notebook.script.parsing.limits import MOST_KEYS
from barb_notebook.script.registry import Function
from barb_notebook.script.scope import Scope
from barb_notebook.wording import shortened


def within_keys(plain: Node, function: Function, keys: tuple[Node, ...]) -> Node:
    is_whole = function.form == "aggregate" or function.across is not None
    compute = _WholeKeys(plain, function) if is_whole else _SeriesByKey(plain)
    return replace(plain, compute=compute, args=plain.args + keys, varies=Varies.BY_ROW, keys=len(keys))


@dataclass(frozen=True)
class _WholeKeys:
    """An aggregate or a rank, which takes in all of a key's rows in the period at once."""

    plain: Node
    function: Function

    @property
    def takes_streams(self) -> bool:
        return takes_streams(self.plain.compute) and not self.function.across

    def __call__(self, scope: Scope, *arrays: Any) -> Any:
        plain, count = self.plain, len(self.plain.args)
        assert isinstance(plain.compute, Invocation)
        if isinstance(arrays[0], Stream):
            self._note_look_ahead(scope)
            groups = Groups(arrays[count:], scope.length, Selection(scope.period))
            return groups.on_rows(plain.compute.per_group(scope, groups, *arrays[:count]))
        reported = [per_row(values, scope.length)[scope.period] for values in arrays]
        groups = Groups(reported[count:], len(reported[0]))
        slots = np.full(scope.length, -1)
        if self.function.across:
            slots[scope.period] = np.arange(groups.length)
            return pick(self.function.across(*reported[:count], groups=groups), slots)
        slots[scope.period] = groups.slots
        self._note_look_ahead(scope)
        return pick(plain.compute.per_group(scope, groups, *reported[:count]), slots)

    def _note_look_ahead(self, scope: Scope) -> None:
        scope.notes.add("look_ahead.by_key", call=self.plain.text)


@dataclass(frozen=True)
class _SeriesByKey:
    plain: Node
    takes_streams = True  # so that a key such as the date stays ranges of rows

    def __call__(self, scope: Scope, *arrays: Any) -> np.ndarray:
        plain, count = self.plain, len(self.plain.args)
        streams = [stream_of(values, scope.length) for values in arrays]
        columns, groups = columns_of(streams[:count]), Groups(streams[count:], scope.length)
        if groups.size > MOST_KEYS:
            raise BarbError(
                f"In {shortened(plain.text)}, by= has {groups.size:,} different keys, and the limit is "
                f"{MOST_KEYS:,}. Use a coarser key, such as date, time() or a bucket()."
            )
        if (values := self._all_keys_at_once(scope, groups, columns)) is not None:
            return values
        order, bounds = self._lined_up(groups)
        inputs = [values[order] for values in columns]
        rows = order if scope.frame is None else np.asarray(scope.frame_rows(order))
        out, are_conditions = np.full(scope.length, np.nan), plain.kind is Kind.CONDITION
        for start, stop in pairwise(bounds):
            members = order[start:stop]
            period = slice(*members.searchsorted([scope.period.start, scope.period.stop]).tolist())
            alone = replace(scope, length=stop - start, period=period, rows=rows[start:stop], columns={})
            values = plain.compute(alone, *(values[start:stop] for values in inputs))
            out[members], are_conditions = as_floats(values), is_condition(values)
        return as_condition(out) if are_conditions else out

    def _all_keys_at_once(self, scope: Scope, groups: Groups, inputs: list[np.ndarray]) -> np.ndarray | None:
        """It runs over all keys' rows laid end to end. A window is then made null where it spans two keys."""
        plain = self.plain
        if not isinstance(plain.compute, Invocation):
            return None
        function = plain.compute.function
        if plain.options.get("since", "") is None:
            return _restarted_at_each_key(function, scope, groups, *inputs)
        if not (takes_streams(plain.compute) and groups.size) or {"scope", "frame"} & set(function.needs):
            return None
        partition = groups.partition
        lined_up = [stream_of(partition.gather(values)).held_as(values.dtype) for values in inputs]
        make = partial(plain.compute, replace(scope, length=int(partition.bounds[-1])))
        back = rows_read_back(found := make(*lined_up))
        if back is not None and back < plain.options.get("n", 0) - 1:  # it was not made of lags alone
            return None
        if back and "n" in plain.options:
            values = partition.scatter(column_of(found.held_as(NUMBER)), nulls=back)
        elif (in_runs := column_in_runs(make, lined_up, partition.bounds)) is not None:
            values = partition.scatter(in_runs)
        else:
            return None
        return as_condition(values) if is_condition(found) else values

    def _lined_up(self, groups: Groups) -> tuple[np.ndarray, list[int]]:
        """The rows that have a key, key by key and each key's in their order, and where each key's begin."""
        sizes = groups.counts
        # NumPy sorts narrow integers by radix, in linear time.
        slots = groups.slots.astype(np.min_scalar_type(-groups.size - 1), copy=False)
        order = np.argsort(slots, kind="stable")[groups.length - int(sizes.sum()) :]
        return order, [0, *np.cumsum(sizes).tolist()]


def _restarted_at_each_key(
    function: Function, scope: Scope, groups: Groups, values: np.ndarray
) -> np.ndarray:
    """With the keys' rows laid end to end, a running value takes each new key as its anchor."""
    if start := scope.period.start:
        values = np.concatenate([np.full(start, np.nan), as_floats(values[start:])])
    partition = groups.partition
    anchors = repeated(np.arange(groups.size), partition.bounds)
    return partition.scatter(
        column_of(function.run(stream_of(partition.gather(values)), anchors, scope=scope))
    )
