"""Every study, as one row. The magic, the command line, the model's tool, MCP and completion derive from it.

This imports nothing heavy, because loading the extension reads it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import PurePath
from typing import Any, Literal

from barb_notebook.errors import BarbError


@dataclass(frozen=True)
class Host:
    """What the notebook, the command line or a model's call has to give. Each is asked for only if needed."""

    market: Callable[[], Any]
    store: Callable[[], Any]
    result: Callable[[str], Any]  # from a variable's name, a .barb file or Barb Script
    workspace: Callable[[], Any] | None = None  # the store, with the markets that are loaded beside it
    markets: Callable[[], Any] = lambda: None  # any that are in neither


@dataclass(frozen=True)
class Argument:
    """`words` may be typed with spaces and no quotes. A `store` and `markets` come from the host.

    A model can give a `file` only by the name that the user has given it.
    """

    name: str
    about: str
    kind: Literal["text", "words", "number", "result", "file", "store", "markets"] = "text"
    place: Literal["named", "positional", "many"] = "named"
    spelling: str = ""  # of its flag, if that is not its name
    names: str = ""  # the function's argument that is told what each of many was called
    is_private: bool = False  # a model is not offered it

    @property
    def is_typed(self) -> bool:
        return self.kind not in ("store", "markets")

    @property
    def flag(self) -> str:
        return f"--{self.spelling or self.name.replace('_', '-')}"

    def read(self, value: Any, host: Host) -> Any:
        if self.kind != "number":
            return host.result(value) if self.kind == "result" else value
        try:
            return int(number) if (number := float(value)).is_integer() else number
        except (TypeError, ValueError):
            raise BarbError(f"{self.name} is a number, not {repr(value)[:60]}.") from None


@dataclass(frozen=True)
class Study:
    """`function` is the user's own call in Python: a method of `market`, `barb` or the first argument."""

    name: str
    about: str
    function: str
    arguments: tuple[Argument, ...] = ()
    # The name under which a model is offered it. It is told `prompts/<tool>.md`, or else `about`.
    tool: str = ""
    # A study that is written in Barb Script has no command. A cell or a file with one of these fields is it.
    fields: tuple[str, ...] | None = None
    screens: bool = False  # with `symbols`, the store's method of the same name runs it
    # If its first argument names one of several kinds, they are listed here, and each has more arguments.
    kinds: Callable[[], Any] | None = None
    of_kind: Callable[[Study, str], Study] | None = None
    # The methods of a file's result that a model may call next, each with the names of any further arguments.
    follow_ups: tuple[tuple[str, ...], ...] = ()

    @property
    def method(self) -> str:
        return self.function.partition(".")[2]

    @property
    def reads_market(self) -> bool:
        return self.function.startswith("market.")

    @property
    def file(self) -> Argument | None:
        return next((argument for argument in self.arguments if argument.kind == "file"), None)

    def run(self, values: Mapping[str, Any], host: Host) -> Any:
        """`values` are by the arguments' names. One that is missing or None takes the function's default."""
        positional: list[Any] = []
        named = {}
        hosted = {"store": host.workspace or host.store, "markets": host.markets}
        for argument in self.arguments:
            value = values.get(argument.name) if argument.is_typed else hosted[argument.kind]()
            if value is None:
                continue
            read = [argument.read(one, host) for one in (value if argument.place == "many" else [value])]
            if argument.place == "named":
                named[argument.name] = read[0]
            else:
                positional += read
            if argument.names and not any(map(is_script, value)):
                named[argument.names] = [PurePath(one).name.removesuffix(".barb") for one in value]
        if self.function.startswith("barb."):
            owner = import_module(__package__)
        else:
            owner = host.market() if self.reads_market else positional.pop(0)
        if not hasattr(owner, self.method):
            raise BarbError(f"{self.name} cannot be run on a {type(owner).__name__}. {self.about}")
        return getattr(owner, self.method)(*positional, **named)


def is_script(given: Any) -> bool:
    """Whether a result is given as Barb Script, rather than by a name."""
    return bool(re.search(r"\n|: |\{", str(given)))


def run_script(text: str, params: Mapping[str, Any], host: Host) -> Any:
    """Run a cell's or a file's Barb Script as the study that its fields name."""
    from barb_notebook.script import QueryError, read_fields

    try:
        fields = read_fields(text)
    except QueryError as unread:  # a market can say what to write instead, and check it
        try:
            market = host.market()
        except BarbError:
            raise unread from None
        return market.query(text, params)
    if not fields:
        raise BarbError("The cell or file has no query. Write one, such as 'from: daily'.")
    is_screen = "symbols" in fields
    named = (
        one
        for one in STUDIES.values()
        if fields.keys() & (one.fields or ()) and (one.screens or not is_screen)
    )
    study = next(named, STUDIES["query"])
    if "strategy" in fields:
        from barb_notebook.backtest import compile_fill_loop

        compile_fill_loop()  # after an install it takes longest, and the rest is warmed meanwhile
    return getattr(host.store() if is_screen else host.market(), study.method)(text, params)


def commands() -> dict[str, Study]:
    return {name: study for name, study in STUDIES.items() if study.fields is None}


def file_tools() -> dict[str, Study]:
    """The studies with which a model may read a file that the user names."""
    return {name: study for name, study in STUDIES.items() if study.tool and study.file}


def _reports() -> Any:
    from barb_notebook.reports import list_reports

    return list_reports()


def _one_report(study: Study, name: str) -> Study:
    from barb_notebook.reports import find_report

    report = find_report(name)
    own = (Argument(parameter.name, parameter.meaning) for parameter in report.parameters)
    return replace(study, about=report.description, arguments=(*study.arguments, *own))


_SESSION = Argument("session", "such as RTH")
_RESULTS = Argument("results", "two or more backtests or portfolios", "result", "many", names="names")
_ROWS = (
    Study("query", "Run Barb Script.", "market.query", tool="run_query", fields=(), screens=True),
    Study(
        "backtest",
        "Run a strategy, a sweep or a portfolio.",
        "market.backtest",
        tool="run_backtest",
        fields=("strategy", "portfolio"),
        screens=True,
    ),
    Study(
        "report",
        "Run a report, or with no name show them all.",
        "market.run_report",
        (Argument("name", "add --help after it for its options", "words", "positional"),),
        tool="run_report",
        kinds=_reports,
        of_kind=_one_report,
    ),
    Study("discover", "Search for an edge.", "market.discover", tool="discover", fields=("discover",)),
    Study(
        "summary",
        "Show the trend, momentum, volume, levels and conflicts.",
        "market.summary",
        (
            Argument("as_of", "use no bar after this date"),
            Argument("timeframe", "the bars' length", spelling="from"),
            _SESSION,
        ),
        tool="indicator_summary",
    ),
    Study(
        "today",
        "Show the day's levels, events, setups and similar days.",
        "market.today",
        (Argument("as_of", "use no bar that closes after this date or time", "words"), _SESSION),
        tool="today",
    ),
    Study(
        "compare",
        "Set results side by side, and say whether their difference could be chance.",
        "barb.compare",
        (_RESULTS,),
        tool="compare",
    ),
    Study(
        "combine",
        "Add backtests up as one account, to see their profit and drawdown together.",
        "barb.combine",
        (_RESULTS, Argument("capital", "the money that they share", "number")),
        tool="combine",
    ),
    Study(
        "journal",
        "Review your own trades, from a broker's export.",
        "barb.journal",
        (
            Argument("file", "a file, a glob or a folder", "file", "many"),
            Argument("store", "where the bars are", "store"),
            Argument("market", "other bars", "markets"),
            Argument("tz", "the zone of its times, if no bars show it"),
            Argument("symbol", "keep only this one, or name a list that names none"),
            Argument("account", "keep only this one", is_private=True),
            Argument("currency", "keep only the trades in this one"),
            Argument("kind", "futures, stocks or crypto, for a symbol that could be several"),
            Argument("held", "the position before the first fill, as in MNQM5=-2"),
            Argument(
                "expired", "0 if options with no closing row expired worthless, or as in AAA250620C30=1.25"
            ),
            Argument("capital", "the account's money at the start", "number"),
            Argument("dayfirst", "true or false, if the dates do not show it"),
            Argument("decimal", ". or , if the numbers do not show it"),
            Argument("encoding", "such as cp1252"),
        ),
        tool="read_journal",
        follow_ups=(("query",), ("discover",), ("what_if", "sweep")),
    ),
)
STUDIES = {study.name: study for study in _ROWS}
