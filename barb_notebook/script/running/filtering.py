"""The rows of a step that are in the period and meet `where`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from barb_notebook.engine.blocks.columns import column_behind
from barb_notebook.engine.blocks.selection import Selection
from barb_notebook.engine.blocks.streams import Stream, stream_of
from barb_notebook.engine.kernels.elementwise import as_conditions, negative
from barb_notebook.engine.kernels.groups import Groups
from barb_notebook.results.table import Column, Rows
from barb_notebook.runtime.memo import once
from barb_notebook.script.graph import Node, in_order
from barb_notebook.script.running.bar_streams import BarStreams
from barb_notebook.script.running.evaluator import Evaluator
from barb_notebook.script.scope import Scope


class Filtered:
    """Evaluates `where` and `nodes` on request, sharing the work that they have in common."""

    def __init__(
        self, scope: Scope, where: Node | None, nodes: Sequence[Node] = (), earlier: "Filtered | None" = None
    ) -> None:
        """If `earlier` is of the same scope and has all these nodes, its work is not done again."""
        self.scope = scope
        self.offered = scope.period.stop - scope.period.start
        self._nodes = list(dict.fromkeys(nodes))
        self._tested = set(in_order([where] if where else []))
        roots = [where, *self._nodes] if where else self._nodes
        self._found: dict[Node, Stream | np.ndarray] = earlier._found if earlier else {}
        if not self._found.keys() >= set(roots):
            streams = Evaluator(_with_wanted_rows(scope, roots)).streams(roots)
            self._found = dict(zip(roots, streams, strict=True))
        self._selection = Selection(scope.period, as_conditions(self.stream(where)) if where else None)

    @once
    def count(self) -> int:
        if unknown := self._selection.unknown:
            self.scope.notes.add("null_condition", count=unknown)
        return self._selection.count

    @property
    def rows(self) -> Rows:
        _ = self.values  # they share a pass with the condition only if they come first
        return self._selection.rows

    @once
    def values(self) -> dict[Node, np.ndarray]:
        """Each node's values on the kept rows. One that is the same on every row has no dimensions."""
        streams = {node: found for node in self._nodes if isinstance(found := self._found[node], Stream)}
        tested = [stream for node, stream in streams.items() if node in self._tested]
        gathered = dict(zip(streams, self._selection.gather(list(streams.values()), tested), strict=True))
        return {node: gathered[node] if node in gathered else self.constant(node) for node in self._nodes}

    def per_row(self, node: Node) -> np.ndarray:
        values = self.values[node]
        if values.ndim:
            return values
        return np.full(rows.stop - rows.start if isinstance(rows := self.rows, slice) else len(rows), values)

    def column(self, node: Node) -> Column:
        is_own = not isinstance(self.rows, slice) or column_behind(self.stream(node)) is None
        return node.column(self.per_row(node), is_own)

    def stream(self, node: Node) -> Stream:
        """The node on every row of the scope, for `groups` to fold."""
        return stream_of(self._found[node], self.scope.length)

    def constant(self, node: Node) -> np.ndarray:
        found = self._found[node]
        assert isinstance(found, np.ndarray)
        return found

    def gathered(self, nodes: Sequence[Node]) -> list[np.ndarray]:
        """These nodes alone on the kept rows. Nothing is held on to."""
        return self._selection.gather([self.stream(node) for node in nodes])

    def narrow_to_first(self, limit: int, key: Node | str | None = None, descends: bool = False) -> None:
        """`rows` and `values` may then leave out what a limit would, if sorted by this node or column."""
        if key is None:
            self._selection.narrow_to_first(limit)
            return
        if isinstance(key, Node):
            values = self.stream(key)
        elif key in self.scope.columns:
            values = stream_of(self.scope.columns[key].values)
        else:
            values = BarStreams(self.scope).named(key)
        self._selection.narrow_to_greatest(values if descends else negative(values), limit)

    def groups(self, keys: Sequence[Node]) -> Groups:
        return Groups([self.stream(key) for key in keys], self.scope.length, self._selection)


def _with_wanted_rows(scope: Scope, roots: Sequence[Node]) -> Scope:
    if not (roots and scope.is_whole_history) or scope.period == slice(0, scope.length):
        return scope
    back, ahead = (max(getattr(root.facts, way) for root in roots) for way in ("back", "ahead"))
    return replace(
        scope,
        wanted=slice(
            int(max(scope.period.start - back, 0)), int(min(scope.period.stop + ahead, scope.length))
        ),
    )
