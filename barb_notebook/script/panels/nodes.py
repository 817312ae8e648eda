"""A step's expressions, rewritten to run on rows that hold one symbol after another."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from barb_notebook.engine.blocks.columns import in_blocks
from barb_notebook.engine.blocks.ranges import repeated
from barb_notebook.engine.blocks.streams import Stream
from barb_notebook.engine.kernels.elementwise import choose
from barb_notebook.engine.kinds import Kind
from barb_notebook.script.across import stamps_of
from barb_notebook.script.checking.keys import within_keys
from barb_notebook.script.checking.pool import SYMBOL
from barb_notebook.script.graph import Node, in_order
from barb_notebook.script.panels.bars import Panel
from barb_notebook.script.panels.needs import hangs_on_date
from barb_notebook.script.running.restating import values_of
from barb_notebook.script.scope import Scope


@dataclass(eq=False)
class BySymbol:
    """`bounds`, `starts` and `stops` are those of the step's rows, as in a `Panel`."""

    panel: Panel
    bounds: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    made: dict[Node, Node] = field(default_factory=dict)

    def __post_init__(self) -> None:
        codes = np.arange(len(self.starts), dtype=np.float64)
        self.symbol = _leaf("`symbol", Kind.NUMBER, lambda _: _in_ranges(codes, self.bounds))
        self.is_all_reported = (self.stops - self.starts).sum() == self.bounds[-1]
        from_start = partial(self._between, self.starts, self.bounds[1:], codes, np.nan)
        self._symbol_in_period = (
            self.symbol if self.is_all_reported else _leaf("`key", Kind.NUMBER, from_start)
        )

    def __call__(self, root: Node) -> Node:
        for node in in_order([root], stop_at=self.made):
            if node not in self.made:
                self.made[node] = self._rewritten(node)
        return self.made[root]

    def take(self, node: Node, values: np.ndarray) -> None:
        """These stand for the node from now on."""
        self.made[node] = _standing_for(node, lambda _: values)

    def in_period(self, where: Node | None) -> Node | None:
        if self.is_all_reported:
            return where and self(where)
        is_reported = partial(self._between, self.starts, self.stops, np.int8(1), np.int8(0))
        reported = _leaf("`reported", Kind.CONDITION, is_reported)
        if where is None:
            return reported
        both = in_blocks(lambda _, reported, met: choose(reported, met, reported).held_as(np.int8))
        return Node(where.text, Kind.CONDITION, both, (reported, self(where)), pointwise=True, name="and")

    def _rewritten(self, node: Node) -> Node:
        if node.text == SYMBOL and not (node.args or node.made_by or node.is_constant):
            places = {label: place for place, label in enumerate(node.labels)}
            codes = np.array([places[symbol] for symbol in self.panel.symbols], np.float64)
            return _standing_for(node, lambda _: np.repeat(codes, np.diff(self.bounds)))
        if hangs_on_date(node):
            calendar = self.panel.calendar
            table = partial(by_date, values_of(node, calendar), stamps_of(calendar))
            stamps = calendar.setting.timeframe.days_around
            return _standing_for(node, lambda scope: table(stamps(scope.column("date").values)[0]))
        args = tuple(self.made[part] for part in node.args)
        plain = node if args == node.args else replace(node, args=args)
        if node.function is None or node.pointwise or node.is_aggregate:
            return plain
        if node.name == "next":
            lasts = np.maximum(self.bounds[1:] - node.options["n"], self.bounds[:-1])
            is_known = partial(self._between, self.bounds[:-1], lasts, np.int8(1), np.int8(0))
            return replace(plain, compute=_NullOutside(node.compute, is_known))
        counts_from_start = node.function.restarts and "since" in node.options
        return within_keys(
            plain, node.function, (self._symbol_in_period if counts_from_start else self.symbol,)
        )

    def _between(self, starts: np.ndarray, stops: np.ndarray, inside: Any, outside: Any, _: Scope) -> Stream:
        values = np.full(2 * len(starts) + 1, outside)
        values[1::2] = inside
        return _in_ranges(
            values, np.concatenate([[0], np.column_stack([starts, stops]).ravel(), self.bounds[-1:]])
        )


def by_date(values: np.ndarray, dates: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The value on each of the `wanted` dates, which are among the ascending `dates`."""
    if not len(wanted):
        return values[:0]
    table = np.zeros(dates[-1] - dates[0] + 1, values.dtype)
    table[dates - dates[0]] = values
    return table.take(wanted - dates[0])


@dataclass(frozen=True)
class _NullOutside:
    compute: Callable[..., Stream]
    is_inside: Callable[[Scope], Stream]
    takes_streams = True

    def __call__(self, scope: Scope, values: Stream) -> Stream:
        found = self.compute(scope, values)
        return choose(self.is_inside(scope), found, np.array(np.nan)).held_as(found.dtype)


def _in_ranges(values: np.ndarray, edges: np.ndarray) -> Stream:
    has_rows = edges[1:] > edges[:-1]
    return repeated(values[has_rows], np.append(edges[:-1][has_rows], edges[-1]))


def _leaf(text: str, kind: Kind, compute: Callable[[Scope], Any]) -> Node:
    return Node(text, kind, compute)


def _standing_for(node: Node, compute: Callable[[Scope], Any]) -> Node:
    leaf = Node(node.text, node.kind, compute, labels=node.labels)
    object.__setattr__(leaf, "facts", node.facts._replace(other_bars=()))
    return leaf
