"""Every function, declared once. Checking, completion, help, prompts and the docs all read this."""

import importlib
import inspect
import re
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from barb_notebook.script.parameters import Rule, SameAs, Series

F = TypeVar("F", bound=Callable[..., Any])

# series: arrays in, array out. pointwise: the same, row by row. formula: gives an expression's text.
# aggregate: gives one value for each of `groups`. context: makes its own node.
Form = Literal["series", "pointwise", "formula", "aggregate", "context"]

GROUPS = (
    *("Scalar", "Lag", "Moving averages", "Window", "Cumulative", "Aggregate", "Time", "Pattern", "Price"),
    *("Candle", "Signal", "Oscillators", "Trend", "Volatility", "Volume", "Session", "Levels", "Calendar"),
    "Context",
)
REQUIRED: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Parameter:
    name: str
    rule: Rule
    default: Any = REQUIRED

    def __str__(self) -> str:
        if isinstance(self.default, SameAs) and self.default.name in ("date", "time"):
            return f"[{self.name}]"
        return self.name if self.default is REQUIRED else f"{self.name}={self.default!r}"


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    group: str
    description: str
    parameters: tuple[Parameter, ...]
    run: Callable[..., Any]
    form: Form = "series"
    returns: Series | None = None
    # Keyword-only arguments that the engine supplies: a column of the bars, `scope`, `frame` or `groups`.
    needs: tuple[str, ...] = ()
    looks_ahead: bool = False
    instead: str = ""  # what a backtest can use, if this looks ahead
    reads_minutes: bool = False
    labels: tuple[str, ...] = ()
    is_custom: bool = False

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


_declared: dict[str, Function] = {}


def declare(group: str, form: Form = "series", **traits: Any) -> Callable[[F], F]:
    """Add a function to the language. Its annotations come from `parameters`, and its docstring describes it.

    A trailing underscore is dropped from the name, so `abs_` is `abs`.
    """

    def add(run: F) -> F:
        hints = typing.get_type_hints(run, include_extras=True)
        written = inspect.signature(run).parameters.values()
        parameters = tuple(
            Parameter(p.name.rstrip("_"), hints[p.name].__metadata__[0], p.default)
            for p in written
            if p.kind is not p.KEYWORD_ONLY
        )
        register(
            Function(
                name=run.__name__.rstrip("_"),
                group=group,
                description=first_paragraph(run),
                parameters=parameters,
                run=run,
                form=form,
                returns=getattr(hints["return"], "__metadata__", (None,))[0],
                needs=tuple(p.name for p in written if p.kind is p.KEYWORD_ONLY),
                **traits,
            )
        )
        return run

    return add


def register(function: Function) -> None:
    _declared[function.name] = function


def first_paragraph(run: Callable[..., Any]) -> str:
    return " ".join((inspect.getdoc(run) or "").partition("\n\n")[0].split())


def find_function(name: str) -> Function | None:
    _load_built_ins()
    return _declared.get(name) or _declared.get(name.lower())


def all_functions() -> list[Function]:
    """Built-in functions by group, then the user's own."""
    _load_built_ins()
    return sorted(_declared.values(), key=lambda f: len(GROUPS) if f.is_custom else GROUPS.index(f.group))


@cache
def custom_functions_in(text: str) -> list[Function]:
    """The user's own functions that the text may call, which a worker in another process must be sent."""
    words = set(re.findall(r"\w+", text.lower()))
    return [function for function in all_functions() if function.is_custom and function.name.lower() in words]


def _load_built_ins() -> None:
    importlib.import_module("barb_notebook.script.functions")
