"""Checking expressions against the names that a step knows, before anything runs."""

import copy
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, reduce
from itertools import pairwise

from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.results.table import column_kinds
from barb_notebook.script.checking.calls import call_node
from barb_notebook.script.checking.environment import Environment, Expression
from barb_notebook.script.checking.literals import literal
from barb_notebook.script.checking.lowering import is_lag
from barb_notebook.script.checking.remembering import (
    STAND_IN,
    CycleError,
    Memory,
    other_bars_error,
    remembering,
)
from barb_notebook.script.checking.state import misread_state
from barb_notebook.script.graph import BROKEN, Node, Varies, in_order
from barb_notebook.script.habits.rewriting import WRITE, rewritings
from barb_notebook.script.parsing import syntax
from barb_notebook.script.parsing.problems import Mistake, Problem, Problems
from barb_notebook.script.parsing.text import one_line
from barb_notebook.script.registry import all_functions, find_function
from barb_notebook.wording import did_you_mean, shortened

_NUMBERS = (Kind.NUMBER, Kind.NUMBER_OR_CONDITION)


class Checker(Environment):
    """Turns one step's expressions into nodes of one graph."""

    _advises = True

    def check(self, field: str, source: str, want: Kind | None = None, per_group: bool = False) -> Node:
        """`want` is a number or a condition. `per_group` makes aggregates those of `select`."""
        node, mistakes = self._checked(source, want, per_group)

        def mistakes_in(text: str) -> list[Mistake]:
            found, left = self._checked(text, want, per_group)
            on_rows = per_group and found.varies is Varies.BY_ROW
            left = left or misread_state(found)
            return left or [Mistake("This has a value on every row, and select takes aggregates.")] * on_rows

        self._report(field, source, mistakes, mistakes_in)
        return node

    def quietly(self, source: str) -> Node:
        """BROKEN if it has a mistake, which is not reported."""
        return self._checked(source)[0]

    def _checked(
        self, source: str, want: Kind | None = None, per_group: bool = False, memory: Memory | None = None
    ) -> tuple[Node, list[Mistake]]:
        expression = Expression(self, source, self.names, memory=memory)
        try:
            node = expression.node(syntax.parse(source), per_group)
            if node is not BROKEN and want is Kind.CONDITION:
                node = self.operations.condition(node, "This")
            elif node is not BROKEN and want is Kind.NUMBER and node.kind not in _NUMBERS:
                raise Mistake(f"This needs a number, and {shortened(source)} is {node.kind.phrase}.")
        except BarbError as error:
            expression.record(error, 0)
        except RecursionError:
            expression.record(BarbError("The definitions here nest too deeply. Name some parts in map."), 0)
        return BROKEN if expression.mistakes else node, expression.mistakes

    def _report(
        self, field: str, source: str, mistakes: list[Mistake], mistakes_in: Callable[[str], list[Mistake]]
    ) -> None:
        """With what to write instead, if another language's habit is the cause and the rewriting checks."""
        lead = ""
        for tried, advice in enumerate(
            rewritings(source, self.names, self.variables) if mistakes and self._advises else ()
        ):
            if not (left := mistakes_in(text := one_line(advice.text))):
                first = mistakes[0]
                words = [*(advice.remarks or [str(first)] * advice.is_slip), WRITE, advice.text]
                self.problems.found.append(Problem(field, " ".join(words), source, first.position, text))
                return
            if not tried and not _parses(source):
                lead, unadvised = "Read as Barb Script, this still has a mistake. ", (text, left)
        source, mistakes = unadvised if lead else (source, mistakes)
        for mistake in mistakes:
            self.problems.add(field, f"{lead}{mistake}", source, mistake.position)

    def define_map(self, entries: Mapping[str, str], prefix: str = "") -> dict[str, Node]:
        """Give these names their meanings, in place of any earlier map's."""
        self.forget_map()
        return self._define(entries, f"{prefix}map.")

    def _define(self, entries: Mapping[str, str], prefix: str) -> dict[str, Node]:
        """Each is checked alone, unless it reads its own name or a later one. Then those go together."""
        waiting = {name for name in entries if self._is_new(name)}
        group: dict[str, str] = {}
        ahead: set[str] = set()
        for name, source in entries.items():
            group[name] = source
            ahead |= _names_in(source) & waiting
            waiting.discard(name)
            if name in self.names and name not in self.definitions:
                self.hidden[name] = self.names[name]
            if not ahead & waiting:
                if ahead:
                    self._define_together(group, ahead, prefix)
                else:
                    self.names[name] = self.check(prefix + name, source)
                self.definitions |= group
                group, ahead = {}, set()
        return {name: self.names[name] for name in entries}

    def _is_new(self, name: str) -> bool:
        function = find_function(name)
        return not (
            name in self.names or name.lower() in self.bar_columns or (function and function.definition)
        )

    def _define_together(self, group: dict[str, str], ahead: set[str], prefix: str) -> None:
        names, definitions, problems = self.names, self.definitions, self.problems

        def check(memory: Memory) -> list[Node]:
            unseen = {name: memory.stand_in(name, name) for name in group if name in ahead}
            self.names, self.definitions, self.problems = names | unseen, dict(definitions), Problems()
            for name, source in group.items():
                node, mistakes = self._checked(source, memory=memory)
                if not memory.is_guessing:
                    self._report(prefix + name, source, mistakes, partial(self._mistakes_as, name))
                if not memory.is_guessing and (early := _read_too_soon(node, source, unseen)):
                    self.problems.add(prefix + name, _too_soon(early.name, name), source, early.start)
                    node = BROKEN
                unseen.pop(name, None)
                self.names[name] = memory.bodies[name] = node
                self.definitions[name] = source
            return [self.names[name] for name in group]

        try:
            nodes = remembering(self.graph, check)
        except BarbError as error:
            culprit = error.culprit if isinstance(error, CycleError) else ""
            name = next((one for one in group if culprit and culprit in group[one]), next(iter(group)))
            self.problems.add(prefix + name, str(error), group[name], max(group[name].find(culprit), 0))
            nodes = [BROKEN] * len(group)
        problems.found += self.problems.found
        self.names, self.problems = names | dict(zip(group, nodes, strict=True)), problems

    def _mistakes_as(self, name: str, source: str) -> list[Mistake]:
        """Those that the source would have as the map's entry of this name, which it may read."""
        trial = copy.copy(self)
        trial.names = {one: node for one, node in self.names.items() if (one, node.name) != (name, STAND_IN)}
        trial.definitions, trial.hidden, trial.problems, trial._advises = (
            dict(self.definitions),
            {},
            Problems(),
            False,
        )
        trial._define({name: source}, "")
        return [Mistake(problem.message, problem.position) for problem in trial.problems.found]

    def node_of(self, expression: Expression, tree: syntax.Tree, per_group: bool) -> Node:
        return _node(expression, tree, per_group)

    def take_names(self, tree: syntax.Tree, outer: Environment) -> None:
        """A map name stands for its expression, so it is worked out afresh on the other bars."""
        used, read = {part.name for part in syntax.walk(tree) if isinstance(part, syntax.Name)}, set[str]()
        while unread := (used & outer.definitions.keys()) - read:
            read |= unread
            used = used.union(*(_names_in(outer.definitions[name]) for name in unread))
        standard = column_kinds(outer.setting.timeframe).keys()
        if redefined := read & standard:
            raise BarbError(
                f"map redefines '{min(redefined)}', which other bars have too. Give it another name."
            )
        made = {name for name, node in outer.names.items() if node is not outer.bar_columns.get(name)}
        for name in sorted((used & made) - read - standard)[:1]:
            if outer.names[name].made_by:
                raise BarbError(f"'{name}' comes from an earlier step. Write its expression here instead.")
            if outer.names[name].name == STAND_IN:
                raise other_bars_error(name)
            raise BarbError(f"'{name}' has no value on other bars. Use it outside on() and of().")
        needed = {
            n: source for n, source in outer.definitions.items() if n in read and n not in self.definitions
        }
        self.problems = Problems()
        for name, node in self._define(needed, "").items():
            if node is BROKEN and outer.names[name] is not BROKEN:
                why = self.problems.found[0].message if self.problems.found else ""
                self.forget_map()
                raise BarbError(f"'{name}' cannot be worked out on those bars. {why}")


def _node(expression: Expression, tree: syntax.Tree, per_group: bool) -> Node:
    text = expression.text(tree.start, tree.stop)
    match tree:
        case syntax.Constant(value=value):
            return literal(text, value)
        case syntax.Variable(name=name):
            return literal(text, expression.checker.variables.value(name))
        case syntax.Name():
            return _named(expression, tree, per_group)
        case syntax.Call():
            return call_node(expression, tree, per_group)
        case syntax.Unary(operator=operator, operand=operand):
            inner = expression.node(operand, per_group)
            return BROKEN if inner is BROKEN else expression.checker.operations.unary(operator, text, inner)
        case syntax.Chain(operators=[first, *_]) if first.value in (*syntax.COMPARISONS, "in", "not in"):
            return _comparisons(expression, tree, per_group)
        case syntax.Chain():
            return _folded(expression, tree, per_group)
    raise BarbError("A list can only follow 'in'.")


def _named(expression: Expression, tree: syntax.Name, per_group: bool) -> Node:
    name = tree.name
    if argument := expression.arguments.get(name):
        return argument.node(expression.checker, per_group)
    if found := expression.names.get(name):
        return found
    if found := expression.checker.bar_columns.get(name.lower()):
        return expression.names.get(name.lower(), found)
    if not expression.built_in and (function := find_function(name)) and function.definition:
        return call_node(expression, syntax.Call(tree.start, tree.stop, name, (), ()), per_group)
    setting = expression.checker.setting
    if expression.checker.on_bars and (held := [b for b in setting.dataset.held if name.lower() in b.extras]):
        fix = "Name a session, such as ETH" if setting.bars.is_daily else "Read it on those bars"
        raise BarbError(
            f"'{name}' came with the {held[0].timeframe} bars, and this query reads the "
            f"{setting.bars.timeframe} ones. {fix}, or load bars that have it."
        )
    raise BarbError(unknown_column(name, expression.names, expression.checker.on_bars))


def _folded(expression: Expression, chain: syntax.Chain, per_group: bool) -> Node:
    operations = expression.checker.operations
    left, *others = (expression.node(operand, per_group) for operand in chain.operands)
    for index, (operator, right) in enumerate(zip(chain.operators, others, strict=True), start=1):
        if left is BROKEN or right is BROKEN:
            return BROKEN
        stop = chain.operators[index].start if index < len(others) else chain.stop
        join = operations.logic if operator.value in ("and", "or") else operations.arithmetic
        try:
            left = join(operator.value, expression.text(chain.start, stop).rstrip(), left, right)
        except BarbError as error:
            raise Mistake(str(error), operator.start) from None
    return left


def _comparisons(expression: Expression, chain: syntax.Chain, per_group: bool) -> Node:
    operations = expression.checker.operations
    edges = [chain.start, *(at for operator in chain.operators for at in operator[2:]), chain.stop]
    left = expression.node(chain.operands[0], per_group)
    tests = []
    for index, (operator, (_, operand)) in enumerate(
        zip(chain.operators, pairwise(chain.operands), strict=True)
    ):
        text = expression.text(edges[2 * index], edges[2 * index + 3]).strip()
        is_list = operator.value in ("in", "not in")
        if is_list and index < len(chain.operators) - 1:
            raise Mistake("Nothing can be compared with a list. Join the tests with 'and'.", operand.stop)
        others = (
            _choices(expression, operand, per_group) if is_list else [expression.node(operand, per_group)]
        )
        try:
            if any(node is BROKEN for node in (left, *others)):
                tests.append(BROKEN)
            elif operator.value == "not in":
                among = operations.membership(text.replace(" not ", " ", 1), left, others)
                tests.append(operations.unary("not", text, among))
            elif is_list:
                tests.append(operations.membership(text, left, others))
            else:
                tests.append(operations.comparison(operator.value, text, left, others[0]))
        except BarbError as error:
            raise Mistake(str(error), operator.start) from None
        left = left if is_list else others[0]
    if BROKEN in tests:
        return BROKEN
    return reduce(partial(operations.logic, "and", expression.text(chain.start, chain.stop)), tests)


def _choices(expression: Expression, tree: syntax.Tree, per_group: bool) -> list[Node]:
    if isinstance(tree, syntax.Items):
        return [expression.node(item, per_group) for item in tree.items]
    if isinstance(tree, syntax.Variable):
        return [literal(f"an item of ${tree.name}", v) for v in expression.checker.variables.items(tree.name)]
    raise Mistake("'in' needs a list, such as [0, 4].", tree.start)


def unknown_column(name: str, names: Mapping[str, Node], on_bars: bool) -> str:
    hint = did_you_mean(name, [*names, *(f.name for f in all_functions() if f.definition)])
    function = find_function(name)
    if on_bars and name in ("time", "timestamp"):
        hint = " Only intraday bars have a clock."
    elif "(" in name or (function and function.definition):
        hint = " Give the expression a name in map or select, and use that."
    elif on_bars and function:
        hint = f" To call the function, write {function.signature}."
    return (
        f"There is no column '{shortened(name)}'.{hint} The columns are {shortened(', '.join(names), 300)}."
    )


def _parses(source: str) -> bool:
    with suppress(Mistake):
        return bool(syntax.parse(source))
    return False


def _names_in(source: str) -> set[str]:
    if not _parses(source):  # so that advice on Pine's x[1] can read the column's own name
        return set(re.findall(r"(?<![\w.])\w++(?![(.])", source))
    return {part.name for part in syntax.walk(syntax.parse(source)) if isinstance(part, syntax.Name)}


def _read_too_soon(node: Node, source: str, unseen: Mapping[str, Node]) -> syntax.Name | None:
    """Where a name that is yet to be defined is read on the row itself, and not through `prev`."""
    now = in_order([node], stop_at={part for part in (node, *node.parts) if is_lag(part)})
    early = {name for name, stand_in in unseen.items() if stand_in in now}
    if not early:
        return None
    parts = (*syntax.outside_prev(syntax.parse(source)), *syntax.walk(syntax.parse(source)))
    return next(part for part in parts if isinstance(part, syntax.Name) and part.name in early)


def _too_soon(name: str, reader: str) -> str:
    if name != reader:
        return f"'{name}' is defined below {reader}. Move it above, or read the bar before with prev({name})."
    function = find_function(name)
    call = f" To call the function, write {function.signature}." if function else ""
    return (
        f"'{name}' has no value on this bar yet. For its value on the bar before, write prev({name}).{call}"
    )
