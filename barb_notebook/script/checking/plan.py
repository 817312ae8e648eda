"""A whole query, checked and ready to run."""

import re
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from barb_notebook.data.bars import OHLCV
from barb_notebook.data.dataset import Dataset
from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.frames.period import Period
from barb_notebook.frames.reported import without_history
from barb_notebook.frames.setting import FindDataset, Setting, finest_timeframe
from barb_notebook.notes import Note
from barb_notebook.results.context import Context
from barb_notebook.results.table import Column
from barb_notebook.script.checking.checker import Checker, unknown_column
from barb_notebook.script.checking.choice import choose_bars, with_rolls
from barb_notebook.script.checking.literals import Variables
from barb_notebook.script.checking.pool import SYMBOL, check_pooled, is_by_symbol, pooled_columns
from barb_notebook.script.checking.reuse import checked_once
from barb_notebook.script.graph import BROKEN, Node, Varies
from barb_notebook.script.parsing import syntax
from barb_notebook.script.parsing.problems import Problems
from barb_notebook.script.parsing.query import Query, Step, read_query, read_switch, step_prefix
from barb_notebook.script.registry import built_ins_first, find_function
from barb_notebook.wording import shortened

_QUOTED_CALL = re.compile(r"""(['"])[^'"]*\w\([^'"]*\1""")


@dataclass(frozen=True)
class StepPlan:
    step: Step
    mapped: dict[str, Node]
    where: Node | None
    keys: dict[str, Node]
    selected: dict[str, Node]
    row_columns: list[str]  # what the step's rows show by default, before any grouping
    made: dict[str, Node]  # the columns that it hands on, other than the bars' own
    sort: list[tuple[str, bool]] = field(default_factory=list)
    limit: int | None = None
    columns: list[str] = field(default_factory=list)
    mixes_symbols: bool = False  # it is pooled, and a group may hold several

    @property
    def roots(self) -> list[Node]:
        where = [self.where] if self.where else []
        return [*self.mapped.values(), *where, *self.keys.values(), *self.selected.values()]


@dataclass(frozen=True)
class GivenRows:
    """Rows that a plan starts from in place of bars."""

    columns: dict[str, Column]
    context: Context
    made_by: list[StepPlan]
    notes: tuple[Note, ...] = ()
    origin: str = "pool"  # what the trace calls the stage that supplies them
    setting: Setting | None = None  # if its jumps are those of a pool's symbols, which MOMENT picks from


@dataclass(frozen=True)
class Plan:
    query: Query
    params: dict[str, Any]  # the variables that the query read, as they were then
    setting: Setting
    period: Period
    steps: list[StepPlan]
    pooled_columns: list[str] = field(default_factory=list)  # what a step with `pool` is offered
    given: GivenRows | None = None

    @property
    def earlier_steps(self) -> list[StepPlan]:
        """Those that made the given rows."""
        return self.given.made_by if self.given else []


def plan_query(
    dataset: Dataset,
    source: Query | str | Mapping[str, Any],
    params: Mapping[str, Any] | None = None,
    others: FindDataset | None = None,
) -> Plan:
    """Raises a QueryError that lists every mistake."""
    return plan_on(Setting(dataset, None, finest_timeframe(dataset), others=others), source, params)


def plan_on(
    default: Setting,
    source: Query | str | Mapping[str, Any],
    params: Mapping[str, Any] | None = None,
    table: Mapping[str, Node] | None = None,
) -> Plan:
    """`table` has the columns of rows that stand in for the bars, and are shown in their place."""
    problems, variables = Problems(), Variables(params)
    query = read_query(source, problems)
    with problems.within("rolls"):
        default = with_rolls(default, query.rolls, variables)
    setting, period = choose_bars(default, query.session, query.timeframe, query.period, variables, problems)
    with problems.within("warmup"):
        if query.warmup is not None and not read_switch(variables.setting(query.warmup)):
            setting = without_history(setting, period)
    check = partial(_plan_steps, query, setting, variables, problems, table or {})
    steps, pooled = check() if table else checked_once(query.steps, setting, variables, problems, check)
    problems.raise_any()
    return Plan(query, variables.used, setting, period, list(steps), list(pooled))


def _plan_steps(
    query: Query, setting: Setting, variables: Variables, problems: Problems, table: Mapping[str, Node]
) -> tuple[list[StepPlan], list[str]]:
    steps: list[StepPlan] = []
    pooled: list[str] = []
    for index, step in enumerate(query.steps):
        prefix, made = step_prefix(index, len(query.steps)), steps[-1].made if steps else table
        on_bars = not pooled and not any(earlier.step.aggregates for earlier in steps)
        if step.pool and not pooled:
            with problems.within(prefix + "pool"):
                bars = Checker(setting, variables, problems).bar_columns if on_bars else {}
                made = pooled_columns(made, bars)
                pooled, on_bars = list(made), False
        checker = Checker(
            setting, variables, problems, earlier=made, on_bars=on_bars, place=prefix, is_pooled=bool(pooled)
        )
        steps.append(_StepPlanner(checker, step, prefix, shows_bars=not table).plan())
        if pooled and SYMBOL in made:
            with problems.within(prefix + "pool"):
                check_pooled(steps[-1].roots)
    return steps, pooled


def group_inputs(roots: list[Node], keys: list[Node]) -> list[Node]:
    """Where `select` leaves the level of groups: at aggregates, keys, and anything else that reads rows."""
    found: dict[Node, bool] = {}
    pending = roots[::-1]
    while pending:
        if (node := pending.pop()) not in found:
            found[node] = node in keys or not node.pointwise
            pending += () if found[node] else node.args[::-1]
    return [node for node, is_input in found.items() if is_input]


@dataclass
class _StepPlanner:
    checker: Checker
    step: Step
    prefix: str
    shows_bars: bool

    def plan(self) -> StepPlan:
        checker, step = self.checker, self.step
        for name, source in step.map:
            if _QUOTED_CALL.fullmatch(source):
                self._refuse(f"map.{name}", f"{shortened(source)} is text. Remove the quotes to work it out.")
        mapped = checker.define_map(dict(step.map), self.prefix)
        where = checker.check(self.prefix + "where", step.where, Kind.CONDITION) if step.where else None
        keys = self._keys()
        selected = self._selected(keys) if step.aggregates else {}
        made = {
            name: node for name, node in checker.names.items() if name in mapped or not self._is_bars(name)
        }
        row_columns = list(made)
        if checker.on_bars and self.shows_bars:
            stamp = "timestamp" if checker.timeframe.is_intraday else "date"
            row_columns = list(dict.fromkeys([stamp, *made, *OHLCV]))
        made, available = (keys | selected,) * 2 if step.aggregates else (made, checker.names)
        sort = [(self._column("sort", name, available), descends) for name, descends in step.sort]
        columns = [self._column("columns", name, available) for name in step.columns]
        for name in {name for name in columns if name and columns.count(name) > 1}:
            self._refuse("columns", f"'{shortened(name)}' is listed twice. Keep one.")
        made = {name: node for name, node in made.items() if name in columns or not columns}
        columns = columns or (list(made) if step.aggregates else row_columns)
        mixes = checker.is_pooled and not is_by_symbol(keys.values())
        return StepPlan(
            step, mapped, where, keys, selected, row_columns, made, sort, self._limit(), columns, mixes
        )

    def _refuse(self, field: str, message: str) -> None:
        self.checker.problems.add(self.prefix + field, message)

    def _is_bars(self, name: str) -> bool:
        return self.checker.on_bars and self.checker.names[name] is self.checker.bar_columns.get(name)

    def _keys(self) -> dict[str, Node]:
        keys = {}
        for source in self.step.group_by:
            node = self.checker.check(self.prefix + "group_by", source)
            if node.is_constant:
                self._refuse(
                    "group_by", f"{shortened(source)} is the same on every row. Name a column, unquoted."
                )
            keys[_name_for(source)] = node
        return keys

    def _selected(self, keys: dict[str, Node]) -> dict[str, Node]:
        selected: dict[str, Node] = {}
        for given, source in self.step.select or ((None, "count()"),):
            field = f"select.{given}" if given else "select"
            with nullcontext() if self.step.select else built_ins_first():  # the user may have a `count`
                node = self.checker.check(self.prefix + field, source, per_group=True)
                name = given or _name_for(source)
            if keys.get(name) is node:
                continue
            if name in keys or name in selected:
                self._refuse(field, f"Two columns are named '{shortened(name)}'. Write 'name: expression'.")
            inputs = group_inputs([node], list(keys.values()))
            if node is not BROKEN and any(
                n.varies is Varies.BY_ROW and n not in keys.values() for n in inputs
            ):
                self._refuse(
                    field,
                    f"{shortened(source)} has a value on every row, and select takes aggregates. "
                    "Wrap it in one, such as mean() or last(), or list rows with map and columns.",
                )
            selected[name] = node
        return selected

    def _column(self, field: str, name: str, available: Mapping[str, Node]) -> str:
        """The column that `name` means: itself, or the output of an expression written the same way."""
        if name in available:
            return name
        written = {_squeezed(column): column for column in available}
        for given, source in self.step.select:
            written[_squeezed(source)] = given or _name_for(source)
        if written.get(_squeezed(name)) in available:
            return written[_squeezed(name)]
        self._refuse(
            field, unknown_column(name, available, self.checker.on_bars and not self.step.aggregates)
        )
        return ""

    def _limit(self) -> int | None:
        with self.checker.problems.within(self.prefix + "limit"):
            if self.step.limit is not None:
                return read_count(self.checker.variables.setting(self.step.limit))
        return None


def read_count(text: str) -> int:
    if not (match := re.fullmatch(r"0*([1-9][0-9]{0,17})(?:\.0)?", text)):
        raise BarbError(f"Give a positive whole number, not '{shortened(text)}'.")
    return int(match[1])


def _name_for(source: str) -> str:
    """`count` for count(), `mean_r` for mean(r), a column's own name, or else the text."""
    try:
        tree = syntax.parse(source)
    except BarbError:
        return source
    if isinstance(tree, syntax.Name):
        return tree.name
    if isinstance(tree, syntax.Call) and not tree.keywords:
        function = find_function(tree.name)
        columns = [argument.name for argument in tree.arguments if isinstance(argument, syntax.Name)]
        if function and function.form == "aggregate" and len(columns) == len(tree.arguments) <= 1:
            return "_".join([function.name, *columns])
    return source


def _squeezed(text: str) -> str:
    return "".join(text.split()).lower()
