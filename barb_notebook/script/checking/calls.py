"""Checking a call against its function's declaration."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.frames.local_time import in_local, trading_dates_at
from barb_notebook.frames.setting import Setting, intraday_bars
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.results.table import column_kinds
from barb_notebook.script.across import across_symbols
from barb_notebook.script.checking.environment import Expression
from barb_notebook.script.checking.expansion import expanded
from barb_notebook.script.checking.keys import within_keys
from barb_notebook.script.checking.literals import literal, read_as
from barb_notebook.script.checking.operators import common_kind, described
from barb_notebook.script.checking.pool import is_by_symbol
from barb_notebook.script.graph import BROKEN, Node, Varies
from barb_notebook.script.invocation import Invocation
from barb_notebook.script.parameters import OMITTED, Fixed, PerRow, SameAs
from barb_notebook.script.parsing import syntax
from barb_notebook.script.parsing.problems import Mistake
from barb_notebook.script.registry import (
    REQUIRED,
    Function,
    Parameter,
    all_functions,
    find_built_in,
    find_function,
)
from barb_notebook.wording import did_you_mean, shortened

_SUPPLIED = ("scope", "frame", "groups", "caller")
_TOO_MANY = {
    "count": " To count the rows where something holds, write sum(condition).",
    "max": " For the larger of two values write greatest(a, b); over a window, rolling_max(col, n).",
    "min": " For the smaller of two values write least(a, b); over a window, rolling_min(col, n).",
    "mean": " Over a window, write sma(col, n).",
    "sum": " Over a window, write rolling_sum(col, n).",
    "std": " Over a window, write rolling_std(col, n).",
}
_OTHER_DATE = Parameter("date", PerRow(Kind.DATE), SameAs("date"))
_NOT_GROUPED = " Put by= on the lag, window, average or aggregate itself, as in sma(volume, 20, by=time())."


@dataclass
class Caller:
    """One call being checked."""

    expression: Expression
    function: Function
    tree: syntax.Call
    keys: tuple[Node, ...] = field(default=(), init=False)
    is_across: bool = field(default=False, init=False)

    @property
    def setting(self) -> Setting:
        return self.expression.checker.setting

    @property
    def text(self) -> str:
        return self.expression.text(self.tree.start, self.tree.stop)

    @property
    def _parameters(self) -> tuple[Parameter, ...]:
        return (_OTHER_DATE,) if self.function.takes_date else self.function.parameters

    def node(self, per_group: bool) -> Node:
        function, written = self.function, self._written_arguments()
        self.is_across = self._is_across(written)
        self._check_available()
        self.keys = self._keys(written)
        if function.definition:
            if BROKEN in self.keys:
                return BROKEN
            return expanded(function, self.text, written, self.expression, self.keys, per_group)
        inside_group = per_group and function.form != "aggregate" and not self.is_across
        arguments: dict[str, Any] = {}
        for parameter in self._parameters:
            tree = written.get(parameter.name)
            try:
                arguments[parameter.name] = self._argument(parameter, tree, arguments, inside_group)
            except BarbError as error:
                self.expression.record(error, (tree or self.tree).start)
                arguments[parameter.name] = BROKEN
        if any(value is BROKEN for value in (*arguments.values(), *self.keys)):
            return BROKEN
        if function.node_name == "prev" and arguments["col"].is_constant:
            return arguments["col"]  # a stand-in's first guess
        if function.prepare:
            function.prepare(self, arguments)
        if self.function.reads_minutes and not self.expression.checker.has_minutes:
            intraday_bars(self.setting.dataset, f"{function.name}()")
        if function.form == "context":
            return function.run(*arguments.values(), caller=self)
        if function.form == "formula":
            return self._expanded(arguments, written)
        return self._computed(function, arguments, per_group)

    def _is_across(self, written: dict[str, syntax.Tree]) -> bool:
        tree = written.get("across") if self.function.takes_across else None
        if tree is None and self.function.form != "across":
            return False
        if tree and not (isinstance(tree, syntax.Constant) and str(tree.value).lower() == "symbols"):
            raise Mistake("Write across='symbols', in quotes.", tree.start)
        if "by" in written or not self.expression.checker.on_bars:
            raise BarbError(
                f"{self.function.name}() compares symbols only on bars, and with no by=. "
                "To compare groups, use a step with 'pool: true' and by=date."
            )
        return True

    def _keys(self, written: dict[str, syntax.Tree]) -> tuple[Node, ...]:
        if not self.function.takes_by or "by" not in written:
            return self.expression.keys if self.function.takes_by else ()
        by = written["by"]
        keys = tuple(map(self.expression.node, by.items if isinstance(by, syntax.Items) else [by]))
        if not keys or any(key.is_constant for key in keys):
            raise Mistake(
                "by= takes a key that differs between rows, such as by=date or by=time(), without quotes.",
                by.start,
            )
        return keys

    def _written_arguments(self) -> dict[str, syntax.Tree]:
        function, tree = self.function, self.tree
        names = [parameter.name for parameter in self._parameters]
        if len(tree.arguments) > len(names):
            hint = _TOO_MANY.get(function.name, "")
            raise Mistake(
                f"Too many arguments for {function.signature}.{hint}", tree.arguments[len(names)].start
            )
        written = dict(zip(names, tree.arguments, strict=False))
        names += ["by"] * function.takes_by + ["across"] * function.takes_across
        for keyword, value in tree.keywords:
            name = keyword.value if keyword.value in names else keyword.value.lower()
            if name not in names:
                hint = _NOT_GROUPED if name == "by" else did_you_mean(name, names)
                raise Mistake(
                    f"{function.signature} has no argument '{shortened(name)}'.{hint}", keyword.start
                )
            if name in written:
                raise Mistake(f"{function.signature} is given '{name}' twice. Keep one.", keyword.start)
            written[name] = value
        missing = [p.name for p in function.parameters if p.default is REQUIRED and p.name not in written]
        if missing and not any(
            function.definition and use.name == function.name for use in self.expression.inside
        ):
            raise BarbError(f"{function.signature} needs {' and '.join(missing)}.")
        return written

    def _check_available(self) -> None:
        function, checker = self.function, self.expression.checker
        if checker.causal and function.looks_ahead and not self.is_across:
            instead = f" Use {function.instead} instead." if function.instead else ""
            raise BarbError(f"{function.name}() looks ahead at bars that have not closed yet.{instead}")
        if not checker.on_bars and (
            "frame" in function.needs or function.form == "context" or function.reads_minutes
        ):
            raise BarbError(
                f"{function.name}() reads bars, and these rows are groups. Use it in an earlier step."
            )

    def _argument(
        self, parameter: Parameter, tree: syntax.Tree | None, earlier: dict[str, Any], per_group: bool
    ) -> Any:
        rule, default = parameter.rule, parameter.default
        if not isinstance(rule, PerRow | Fixed):
            return tree
        if tree is not None:
            node = self.expression.node(tree, per_group)
        elif default is OMITTED:
            return None
        elif isinstance(default, SameAs):
            return earlier[default.name] if default.name in earlier else self.bar_column(default.name)
        elif isinstance(rule, Fixed) or rule.number_stays:
            return default
        else:
            node = literal(repr(default), default)
        if node is BROKEN:
            return BROKEN
        about = f"In {self.function.signature}, {parameter.name}"
        memory = self.expression.memory
        takes_constant = self.function.takes_constant or (memory and memory.is_guessing)
        if parameter.name == "col" and node.is_constant and not takes_constant:
            # Otherwise rsi(14) would be the RSI of the number 14.
            raise BarbError(
                f"{about} is the series to read, and {shortened(node.text)} is a constant. "
                "Name a column there, such as close, without quotes."
            )
        return self._fixed(rule, node, about) if isinstance(rule, Fixed) else self._series(rule, node, about)

    def _fixed(self, rule: Fixed, node: Node, about: str) -> Any:
        if not node.is_constant:
            raise BarbError(f"{about} must be {rule.wanted}, and {shortened(node.text)} depends on the bars.")
        value = rule.read(node.constant, lambda: self.setting)
        if value is None:
            held = f" ({shortened(repr(node.constant))})" if "$" in node.text else ""
            raise BarbError(f"{about} must be {rule.wanted}, not {shortened(node.text)}{held}.")
        return value

    def _series(self, rule: PerRow, node: Node, about: str) -> Any:
        operations = self.expression.checker.operations
        if rule.number_stays and node.is_constant:
            value = node.constant
            return int(value) if isinstance(value, float) and value.is_integer() else value
        if rule.kind is Kind.CONDITION:
            return operations.condition(node, about)
        if rule.kind in (Kind.DATE, Kind.TIME):
            node = read_as(rule.kind, node, operations.zone)
            if node.kind is Kind.TIMESTAMP:
                node = self._part_of_timestamp(rule.kind, node)
            accepted = node.kind is rule.kind
        elif rule.kind is None:
            accepted = not rule.averaged or node.kind.is_numeric or node.kind is Kind.TIME
        else:
            accepted = node.kind.is_numeric
        if not accepted:
            fix = (
                " Write a column's name without quotes."
                if node.kind is Kind.TEXT and node.is_constant
                else ""
            )
            wanted = rule.kind if rule.kind in (Kind.DATE, Kind.TIME) else Kind.NUMBER
            raise BarbError(f"{about} must be {wanted.phrase}, and {described(node)}.{fix}")
        return node

    def _part_of_timestamp(self, kind: Kind, timestamp: Node) -> Node:
        instrument = self.expression.checker.instrument

        def part(moments: np.ndarray) -> np.ndarray:
            minutes = np.floor(np.nan_to_num(moments)).astype(np.int64).reshape(-1)
            if kind is Kind.DATE:
                found = trading_dates_at(minutes, instrument)
            else:
                found = in_local(minutes, instrument.zone) % MINUTES_PER_DAY
            return np.where(np.isnan(moments), np.nan, found.reshape(moments.shape))

        return self.expression.checker.graph.pointwise(
            kind, f"{kind}({timestamp.text})", kind, part, timestamp
        )

    def bar_column(self, column: str) -> Node:
        checker, name = self.expression.checker, self.function.name
        if column in checker.bar_columns:
            return checker.bar_columns[column]
        if column not in column_kinds(checker.timeframe):
            raise BarbError(
                f"{name}() reads the clock, and {checker.timeframe.name} bars have none. "
                "Use an intraday timeframe, or a time such as time_of_high()."
            )
        raise BarbError(f"{name}() reads '{column}', and the step before did not return it. Use it there.")

    def _expanded(self, arguments: dict[str, Any], written: dict[str, syntax.Tree]) -> Node:
        checker = self.expression.checker
        terms = {name: value for name, value in arguments.items() if isinstance(value, Node)}
        shown = {f"`{name}`": self.expression.as_operand(written[name]) for name in terms}
        source = self.function.run(*(f"`{n}`" if n in terms else value for n, value in arguments.items()))
        body = replace(
            self.expression,
            source=source,
            names=checker.bar_columns | terms,
            shown=shown,
            mistakes=[],
            built_in=True,
            keys=self.keys,
            arguments={},
        )
        inner = body.node(syntax.parse(source))
        if body.mistakes:
            raise BarbError(f"{self.function.name}() cannot be worked out here. {body.mistakes[0]}")
        return checker.graph.named(self.function, self.text, inner)

    def _computed(self, declared: Function, arguments: dict[str, Any], per_group: bool) -> Node:
        function, checker = self.function, self.expression.checker
        assert function.returns is not None
        kind, labels = function.returns.kind, function.labels
        followed = [p.name for p in function.parameters if isinstance(p.rule, PerRow) and p.rule.kind is None]
        followed = [name for name in followed if arguments[name] is not None]
        if followed:
            alike = checker.operations.alike([arguments[name] for name in followed], function.signature)
            arguments |= zip(followed, alike, strict=True)
        if kind is None:
            kind, labels = common_kind(alike), alike[0].labels
            kind = Kind.NUMBER if function.returns.averaged and kind.is_numeric else kind
        arguments |= {n: self.bar_column(n) for n in function.needs if n not in (*_SUPPLIED, *arguments)}
        inputs = {name: value for name, value in arguments.items() if isinstance(value, Node)}
        options = {name: value for name, value in arguments.items() if name not in inputs}
        args = tuple(inputs.values())
        node = Node(
            text=self.text,
            kind=kind,
            compute=Invocation(function, self.text, kind, tuple(inputs), options, args),
            args=args,
            varies=self._varies(args, per_group),
            pointwise=function.form == "pointwise",
            labels=labels,
            name=function.node_name,
            options=options,
            function=declared,
        )
        if self.is_across:
            node = across_symbols(node, checker.place, checker.setting if checker.depth else None)
        elif self.keys:
            node = within_keys(node, function, self.keys)
        if checker.is_pooled and not (node.pointwise or node.is_aggregate or is_by_symbol(self.keys)):
            node = replace(node, mixes_symbols=True)
        return checker.graph.add((declared, repr(options), len(self.keys), self.is_across), node)

    def _varies(self, args: tuple[Node, ...], per_group: bool) -> Varies:
        name, most = self.function.name, max((argument.varies for argument in args), default=Varies.NEVER)
        if self.function.form == "pointwise":
            return most
        if most is Varies.BY_GROUP or (most is Varies.BY_PERIOD and self.function.form == "aggregate"):
            raise BarbError(
                f"{name}() reads rows, not an aggregate. Name the aggregate, and use a further step."
            )
        if self.function.form == "aggregate":
            return Varies.BY_GROUP if per_group else Varies.BY_PERIOD
        return Varies.BY_ROW


def call_node(expression: Expression, tree: syntax.Call, per_group: bool) -> Node:
    if function := (find_built_in if expression.built_in else find_function)(tree.name):
        return Caller(expression, function, tree).node(per_group)
    if tree.name in expression.names:
        raise BarbError(f"'{tree.name}' is a column, not a function. Write it with no brackets.")
    names = [function.name for function in all_functions()]
    hint = did_you_mean(tree.name, names)
    raise BarbError(f"There is no function '{shortened(tree.name)}'.{hint or ' %barb functions lists them.'}")
