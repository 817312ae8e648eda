"""How a query ran: its stages, and on demand the value of every part of every expression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.engine.blocks.columns import columns_of
from barb_notebook.engine.blocks.streams import stream_of
from barb_notebook.engine.kinds import Kind, as_floats
from barb_notebook.errors import BarbError
from barb_notebook.results.formats import value_text
from barb_notebook.results.table import Table
from barb_notebook.script.checking.literals import literal, read_as
from barb_notebook.script.checking.plan import Plan, StepPlan
from barb_notebook.script.checking.remembering import spelled_out
from barb_notebook.script.graph import Node, Varies, in_order
from barb_notebook.script.running.evaluator import Evaluator
from barb_notebook.script.running.filtering import Filtered
from barb_notebook.script.running.graph_runner import GraphRunner
from barb_notebook.script.running.other_rows import tests_of
from barb_notebook.script.running.pipeline import Pipeline, Stage, made_columns, table_of
from barb_notebook.script.running.restating import meets_jumps
from barb_notebook.script.scope import Scope
from barb_notebook.wording import did_you_mean, shortened

_DEEPEST_EXPLAINED = 30


@dataclass(frozen=True)
class Explanation:
    """An expression's value on one row, and the values that it was made from."""

    text: str
    value: Any
    parts: tuple["Explanation", ...] = ()
    as_traded: Any = None  # what the prices that traded give, where a roll or a split makes that differ

    @property
    def aside(self) -> str:
        return "" if self.as_traded is None else f" (restated; {value_text(self.as_traded)} as traded)"

    def __str__(self) -> str:
        lines = [f"{self.text} = {value_text(self.value)}{self.aside}"]
        return "\n".join(lines + [f"  {line}" for part in self.parts for line in str(part).splitlines()])


class Trace:
    """Steps are counted from 1. Values cover every row of the period, whether or not `where` kept it."""

    def __init__(self, plan: Plan, stages: list[Stage]) -> None:
        self.plan = plan
        self.stages = stages

    @property
    def step_count(self) -> int:
        return len(self.plan.steps)

    def expressions(self, step: int = 1) -> list[str]:
        """The step's map names, then every subexpression that has a value on each row, innermost first."""
        return list(self._nodes(step))

    def values(self, *expressions: str, step: int = 1) -> pd.DataFrame:
        """These expressions, or all of them, beside each row's date or timestamp."""
        return self.table(*expressions, step=step).rows()

    def table(self, *expressions: str, step: int = 1) -> Table:
        nodes = self._nodes(step)
        chosen = {text: nodes[self._known(text, nodes)] for text in expressions} or nodes
        kept = Filtered(self._scope(step), None, list(chosen.values()))
        scope = kept.scope.keeping(kept.rows, made_columns(kept, chosen))
        return table_of(scope, list(dict.fromkeys([self._step(step).row_columns[0], *chosen])))

    def explain(self, at: Any, expression: str | None = None, step: int = 1) -> Explanation:
        """Why one row passed or failed `where`, or how another expression got its value there.

        `at` is a date, a timestamp, or a position among the rows of `values()`.
        """
        nodes = self._nodes(step)
        root = self._step(step).where if expression is None else nodes[self._known(expression, nodes)]
        if root is None:
            raise BarbError(
                f"Step {step} has no where. Name an expression: {shortened(', '.join(nodes), 200)}."
            )
        scope = self._scope(step)
        row, parts = self._row(scope, at), _all_parts([root])
        values = _on_row(Evaluator(scope), parts, row)
        traded = _on_row(GraphRunner(scope), parts, row) if meets_jumps([root], scope) else {}
        differing = {
            node: value
            for node, value in traded.items()
            if node.kind is Kind.NUMBER and value_text(value) != value_text(values[node])
        }
        return _explained(root, values, differing, set(), 0)

    def __repr__(self) -> str:
        return "\n".join(
            f"step {s.step} {s.name} ({shortened(s.detail)}): {s.rows_in:,} -> {s.rows_out:,} rows, "
            f"{s.seconds * 1000:.1f} ms"
            for s in self.stages
        )

    def _step(self, step: int) -> StepPlan:
        if not 1 <= step <= self.step_count:
            raise BarbError(f"There is no step {step}. Choose one from 1 to {self.step_count}.")
        return self.plan.steps[step - 1]

    def _scope(self, step: int) -> Scope:
        return Pipeline(self.plan).run(step - 1)

    def _nodes(self, step: int) -> dict[str, Node]:
        plan = self._step(step)
        on_rows = [
            node for node in _all_parts(plan.roots) if node.varies in (Varies.BY_PERIOD, Varies.BY_ROW)
        ]
        return plan.mapped | {node.text: node for node in on_rows if node.text not in plan.mapped}

    def _known(self, text: str, nodes: dict[str, Node]) -> str:
        if text in nodes:
            return text
        squeezed = {"".join(known.split()): known for known in nodes}
        if found := squeezed.get("".join(text.split())):
            return found
        raise BarbError(f"The step has no expression '{shortened(text)}'.{did_you_mean(text, nodes)}")

    def _row(self, scope: Scope, at: Any) -> int:
        rows = range(scope.length)[scope.period]
        if isinstance(at, int | np.integer):
            if not -len(rows) <= at < len(rows):
                raise BarbError(f"There is no row {at}. The step has {len(rows):,}, counted from 0.")
            return rows[int(at)]
        if scope.frame is None:
            raise BarbError("This step's rows are groups. Choose one by its position.")
        kind = Kind.TIMESTAMP if scope.setting.timeframe.is_intraday else Kind.DATE
        wanted = read_as(kind, literal("The bar", at), scope.setting.instrument.zone).constant
        found = np.flatnonzero(as_floats(scope.bar_column(kind)[scope.period]) == wanted)
        if not len(found):
            raise BarbError(f"No bar of the period is stamped {at}. trace.values() lists the stamps.")
        return rows[int(found[0])]


def _all_parts(roots: Sequence[Node]) -> list[Node]:
    """With those that stand between a remembered column and its own `prev`."""
    nodes = in_order(roots)
    return in_order(
        [
            *(part for node in nodes if spelled_out(node) is not node for part in spelled_out(node).args),
            *nodes,
        ]
    )


def _on_row(runner: GraphRunner, nodes: list[Node], row: int) -> dict[Node, Any]:
    scope = runner.scope
    found = columns_of(
        [stream_of(value, scope.length) for value in runner.streams(nodes)], slice(row, row + 1)
    )
    values = (
        node.column(one).to_pandas(scope.setting.instrument.zone)[0]
        for node, one in zip(nodes, found, strict=True)
    )
    plain = (
        None if pd.isna(value) else value.item() if isinstance(value, np.generic) else value
        for value in values
    )
    return dict(zip(nodes, plain, strict=True))


def _explained(
    node: Node, values: dict[Node, Any], traded: dict[Node, Any], opened: set[Node], depth: int
) -> Explanation:
    """A subexpression that occurs twice is opened up only the first time."""
    parts = [] if node in opened or depth > _DEEPEST_EXPLAINED else _parts_of(node)
    opened.add(node)
    explained = tuple(_explained(part, values, traded, opened, depth + 1) for part in parts)
    return Explanation(node.text, values[node], explained, traded.get(node))


def operands_of(node: Node) -> list[Node]:
    """Its arguments, where `a and b and c` has three."""
    return list(tests_of(node, node.name) if node.name in ("and", "or") else node.args)


def _parts_of(node: Node) -> list[Node]:
    """The operands worth showing. A number written out is not one."""
    return [part for part in operands_of(spelled_out(node)) if not part.is_constant or "$" in part.text]
