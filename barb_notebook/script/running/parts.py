"""The expressions of one step: which there are, and which belong on one chart."""

from collections.abc import Sequence

from barb_notebook.engine.kinds import Kind
from barb_notebook.results.units import Unit
from barb_notebook.script.graph import Node, in_order
from barb_notebook.script.running.trace import Trace, operands_of
from barb_notebook.script.traits import Follows
from barb_notebook.script.units import units_of_nodes

_SHOWN_AT_FIRST = 9


class Parts:
    """Each goes by its `map` name if it has one, and otherwise by its text."""

    def __init__(self, trace: Trace, step: int) -> None:
        self.setting, plan = trace.plan.setting, trace.plan.steps[step - 1]
        known = set(trace.expressions(step))
        self._all = in_order(plan.roots)
        self._names = {node: node.text for node in self._all if node.text in known - set(plan.mapped)}
        self._names |= {node: name for name, node in reversed(plan.mapped.items())}
        self.nodes = plan.mapped | {name: node for node, name in self._names.items()}
        self.units = units_of_nodes(self.nodes)
        self.names_by_text = {node.text: name for name, node in plan.mapped.items() if node.text != name}
        self.condition = self._names.get(plan.where) if plan.where else None
        measured = [part for node in self._all if node.is_aggregate for part in node.args]
        roots = [self.condition, *plan.mapped, *map(self._names.get, [*plan.keys.values(), *measured])]
        self.subjects = list(dict.fromkeys(filter(None, roots)))

    def under(self, subject: str) -> list[str]:
        """The subject and its parts, outermost first, down to the figures that its conditions compare."""
        found = [self.nodes[subject]]
        for node in found:
            if node is found[0] or node.kind is Kind.CONDITION:
                found += [
                    part
                    for part in dict.fromkeys(operands_of(node))
                    if part in self._names and part not in found
                ]
            if len(found) >= _SHOWN_AT_FIRST:
                break
        return [subject, *(self._names[node] for node in found[1:_SHOWN_AT_FIRST])]

    def on_one_scale(self, names: Sequence[str]) -> list[list[str]]:
        """Numbers share a panel if they are compared, if one averages the other, or if they are prices."""
        links = [[node for name, node in self.nodes.items() if self.units[name] is Unit.PRICE]]
        for node in self._all:
            numbers = [part for part in node.args if part.kind is Kind.NUMBER and not part.is_constant]
            if node.kind is Kind.CONDITION:
                links.append(numbers)
            elif (function := node.function) and function.unit is Follows.SCALE:
                links.append([node, *numbers[:1]])
        scales: dict[Node, set[Node]] = {}
        for linked in links:
            joined = set(linked).union(*(scales.get(node, ()) for node in linked))
            scales |= dict.fromkeys(joined, joined)
        panels: dict[frozenset[Node], list[str]] = {}
        for name in names:
            node = self.nodes[name]
            panels.setdefault(frozenset(scales.get(node, {node})), []).append(name)
        return list(panels.values())

    def thresholds(self, names: Sequence[str]) -> list[float]:
        """The fixed numbers that these are compared with."""
        wanted = {self.nodes[name] for name in names}
        compared = (node for node in self._all if node.kind is Kind.CONDITION and wanted & set(node.args))
        values = (part.constant for node in compared for part in node.args if part.is_constant)
        return sorted({value for value in values if isinstance(value, float)})
