"""Slips that only a function's declaration shows: missing brackets, a missing column, a name for a number."""

import ast
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from barb_notebook.data.bars import OHLCV
from barb_notebook.instruments.clock import DAY_NAMES, MONTH_NAMES
from barb_notebook.script.habits.table import ARGUMENTS, WINDOWS
from barb_notebook.script.parameters import Fixed
from barb_notebook.script.registry import Function, find_function

_NAMED_WITH_LENGTH = re.compile(r"([a-z_]+?)_?([0-9]+)")
_EARLIER = re.compile(r"(?:prev|previous)_?(\w+)")
_OF_WHOLE_BARS = ("atr", "natr", "adx", "plus_di", "minus_di")  # no other source could be meant
_NAMES = {"dayname": DAY_NAMES, "dayofweek": DAY_NAMES, "monthname": MONTH_NAMES, "month": MONTH_NAMES}
_IN_PERCENT = re.compile(r"_pct\b|\b(rsi|roc|stoch_[kd]|natr|mfi|percentrank|forward_return)\(|\b100\b")
_SLASHED = re.compile(r"([0-9]{1,2})[/.]([0-9]{1,2})[/.]([0-9]{4})")
_LONGEST_LIKELY_WINDOW = 500


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name), list(arguments), [])


def folded(name: str, arguments: list[ast.expr]) -> ast.expr:
    return reduce(lambda left, right: call(name, left, right), arguments)


@dataclass
class Mender(ast.NodeTransformer):
    """It works from the leaves up. `is_bold` also adds or removes quotes, and tries `$variables`."""

    columns: Container[str]
    variables: Container[str]
    is_bold: bool
    remarks: list[str] = field(default_factory=list)
    has_mended: bool = False

    def visit(self, node: ast.AST) -> Any:
        name = node.func if isinstance(node, ast.Call) else None
        if isinstance(node, ast.Call):  # the name of a call is no column
            node.func = ast.Constant(None)
        self.generic_visit(node)
        if isinstance(node, ast.Call) and name:
            node.func = name
        mend: Callable[[Any], Any] | None = getattr(self, f"_{type(node).__name__.lower()}", None)
        found = mend and mend(node)
        self.has_mended |= bool(found)
        return found or node

    def _constant(self, node: ast.Constant) -> ast.expr | None:
        is_column = isinstance(node.value, str) and node.value.lower() in self.columns
        return ast.Name(str(node.value).lower()) if self.is_bold and is_column else None

    def _name(self, node: ast.Name) -> ast.expr | None:
        name, given = node.id.lower(), list[ast.expr]()
        if node.id in self.columns or name in self.columns:
            return None
        if (earlier := _EARLIER.fullmatch(name)) and earlier[1] in self.columns:
            self.remarks.append("prev(col) is the value on the bar before.")
            return call("prev", ast.Name(earlier[1]))
        if not find_function(name) and (parts := _NAMED_WITH_LENGTH.fullmatch(name)):
            name, given = parts[1], [ast.Constant(int(parts[2]))]
        function = find_function(name)
        if self.is_bold and node.id in self.variables and not function:
            self.remarks.append("A notebook variable is written with $.")
            return ast.Name(f"__variable_{node.id}")
        if not function or (function.definition and not function.parameters):
            return None
        self.remarks.append(f"{name} is a function, so write {name}() with its brackets.")
        return self._call(made := call(name, *given)) or made

    def _call(self, node: ast.Call) -> ast.expr | None:
        function = find_function(node.func.id) if isinstance(node.func, ast.Name) else None
        if function is None or function.is_custom:
            return None
        if function.form == "aggregate":
            return None if node.keywords else _in_place_of_aggregate(function.name, node.args)
        if function.name in ("greatest", "least") and len(node.args) > 2:
            return folded(function.name, node.args)
        before = ast.dump(node)
        for keyword in node.keywords:
            if all(keyword.arg != parameter.name for parameter in function.parameters):
                keyword.arg = ARGUMENTS.get(str(keyword.arg), keyword.arg)
        node.args = _with_right_columns(function, node)
        for place, (parameter, given) in enumerate(zip(function.parameters, node.args, strict=False)):
            takes_text = isinstance(parameter.rule, Fixed) and "quotes" in parameter.rule.wanted
            if self.is_bold and takes_text and isinstance(given, ast.Name) and not given.id.startswith("__"):
                self.remarks.append("Text goes in quotes.")
                node.args[place] = ast.Constant(given.id)
        return node if ast.dump(node) != before else None

    def _compare(self, node: ast.Compare) -> ast.expr | None:
        before, sides = ast.dump(node), [node.left, *node.comparators]
        subject = next((side for side in sides if not _is_literal(side)), node.left)
        node.left, *node.comparators = (
            side if side is subject else self._like(subject, side) for side in sides
        )
        return node if ast.dump(node) != before else None

    def _like(self, subject: ast.expr, value: ast.expr) -> ast.expr:
        """A value as it must be written to be compared with the subject."""
        text = ast.unparse(subject).lower()
        name = text.removesuffix("()")
        match value:
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return type(value)([self._like(subject, item) for item in items])
            case ast.UnaryOp(op=op, operand=operand):
                return ast.UnaryOp(op, self._like(subject, operand))
            case ast.Call(func=ast.Name(id="__percent"), args=[ast.Constant(value=int(n) | float(n))]):
                called = subject.func if isinstance(subject, ast.Call) else None
                if isinstance(called, ast.Name) and find_function(f"{called.id}_pct"):
                    called.id = text = f"{called.id}_pct"
                is_share = re.fullmatch(r"pct\(.*\)|.* / 100", text) or ("/" in text and "100" not in text)
                if is_share or _IN_PERCENT.search(text):
                    self.remarks.append(f"Write {n}% as {n / 100:g}." if is_share else f"Write {n}% as {n}.")
                    return ast.Constant(round(n / 100, 12) if is_share else n)
            case ast.Constant(value=str(word)) if name in _NAMES and isinstance(subject, ast.Call):
                found = [
                    one for one in _NAMES[name] if len(word) > 2 and one.lower().startswith(word.lower())
                ]
                subject.func = ast.Name("dayname" if _NAMES[name] is DAY_NAMES else "monthname")
                return ast.Constant(found[0]) if found else value
            case ast.Constant(value=int(number)) if name == "time" and number >= 100:
                return ast.Constant(f"{number // 100:02}:{number % 100:02}")
            case ast.Constant(value=str(word)) if name == "date" and (parts := _SLASHED.fullmatch(word)):
                month, day = sorted(map(int, parts.groups()[:2]))
                return ast.Constant(f"{parts[3]}-{month:02}-{day:02}") if day > 12 or day == month else value
        return value

    def _binop(self, node: ast.BinOp) -> ast.expr | None:
        match node.op, node.right:
            case op, ast.Call(func=ast.Name(id="__percent"), args=[ast.Constant(value=int(n) | float(n))]):
                share = {ast.Add: 1 + n / 100, ast.Sub: 1 - n / 100, ast.Mult: n / 100}.get(type(op))
                if share is not None and not _IN_PERCENT.search(ast.unparse(node.left)):
                    self.remarks.append("'%' gives a remainder, so write a percentage as a factor.")
                    return ast.BinOp(node.left, ast.Mult(), ast.Constant(round(share, 12)))
        return None

    def _boolop(self, node: ast.BoolOp) -> ast.expr | None:
        """`x == 1 or 2`, which may follow other tests that are joined by `and`."""
        first, *others = node.values
        tests = first.values if isinstance(first, ast.BoolOp) else [first]
        match node.op, tests[-1]:
            case ast.Or(), ast.Compare(left=left, ops=[ast.Eq()], comparators=[value]) if all(
                map(_is_literal, others)
            ):
                self.remarks.append("For any of several values, write 'in' and a list.")
                tests[-1] = ast.Compare(left, [ast.In()], [self._like(left, ast.List([value, *others]))])
                return first if isinstance(first, ast.BoolOp) else tests[0]
        return None


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant | ast.List) or ast.unparse(node).lstrip("-").startswith("__percent")


def _with_right_columns(function: Function, node: ast.Call) -> list[ast.expr]:
    """With `close` where the column is left out, and without the columns that it reads by itself."""
    arguments, names = node.args, [parameter.name for parameter in function.parameters]
    given = [one.id.lower() for one in arguments if isinstance(one, ast.Name) and one.id.lower() in OHLCV]
    if names[:1] == ["col"] and not function.takes_constant and all(k.arg != "col" for k in node.keywords):
        is_missing = all(
            isinstance(one, ast.Constant) and isinstance(one.value, int | float) for one in arguments
        )
        return [ast.Name("close"), *arguments] if is_missing else arguments
    reads_bars = not {"col", "a", "x", "cond", "level"} & set(names)
    if reads_bars and (given[:3] == ["high", "low", "close"] or (given and function.name in _OF_WHOLE_BARS)):
        return arguments[len(given) :]
    return arguments


def _in_place_of_aggregate(name: str, arguments: list[ast.expr]) -> ast.expr | None:
    """With a second argument, it is meant over a window or across the values."""
    match arguments:
        case [ast.Compare() | ast.BoolOp() as test] if name == "count":
            return call("sum", test)
        case [ast.Name(id=column)] if name == "count":
            return call("sum", ast.UnaryOp(ast.Not(), call("is_null", ast.Name(column))))
        case [series, ast.Constant(value=int(n)) as length] if name in WINDOWS and n > 1:
            is_price = ast.unparse(series).lower() in OHLCV[:4] and n <= _LONGEST_LIKELY_WINDOW
            return call(WINDOWS[name], series, length) if is_price or name not in ("max", "min") else None
        case [_, _, *_] if name in ("max", "min"):
            return folded("greatest" if name == "max" else "least", arguments)
        case [_, _, *_] if name in ("sum", "mean") and all(
            ast.unparse(one).lower() in OHLCV for one in arguments
        ):
            total = reduce(lambda left, right: ast.BinOp(left, ast.Add(), right), arguments)
            return total if name == "sum" else ast.BinOp(total, ast.Div(), ast.Constant(len(arguments)))
    return None
