"""A whole backtest or sweep, checked and ready to run."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from barb_notebook.backtest.ledger import has_account, is_unsized, needs_a_stake
from barb_notebook.backtest.metrics import METRICS, RANKINGS, TOTALS, range_of, sweep_columns
from barb_notebook.backtest.periods import (
    Calendar,
    Fold,
    holdout_fold,
    read_length,
    tradable,
    walk_forward_folds,
)
from barb_notebook.backtest.positions import Measure
from barb_notebook.backtest.search import Search
from barb_notebook.backtest.strategy import readers
from barb_notebook.backtest.strategy.allocation import (
    PORTFOLIO_COLUMNS,
    PORTFOLIO_RANKINGS,
    Allocation,
    check_portfolio_fields,
)
from barb_notebook.backtest.strategy.fields import EVALUATION, MONTE_CARLO, Field
from barb_notebook.backtest.strategy.grid import MOST_COMBINATIONS, Value, values_of
from barb_notebook.backtest.strategy.query import SIDES, BacktestQuery, BacktestSource, read_backtest
from barb_notebook.backtest.strategy.risk import Simulation, Terms, Trial
from barb_notebook.backtest.strategy.rules import (
    Rules,
    check_strategy,
    define_names,
    read_block,
    refuse_look_ahead,
)
from barb_notebook.backtest.strategy.state import IN_MONEY
from barb_notebook.backtest.traded_bars import TradedBars
from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.frames.period import Period
from barb_notebook.frames.reported import checked_period
from barb_notebook.frames.setting import FindDataset, Setting
from barb_notebook.frames.timeframe import DAILY
from barb_notebook.instruments.catalogue import has_point_value, require_point_value
from barb_notebook.instruments.costs import usual_costs
from barb_notebook.script.for_fields import Problems, Variables, choose_bars, with_rolls
from barb_notebook.script.for_graphs import Checker, checked_once
from barb_notebook.wording import did_you_mean, shortened

MOST_RUNS = 200_000
_MOST_COMBINATIONS_KEPT = 200
_NEED_MONEY = (
    "capital",
    "size",
    "pyramid",
    "fee",
    "order_fee",
    "max_daily_loss",
    "evaluation",
    "monte_carlo",
    *IN_MONEY,
)
_OF_AN_ACCOUNT = ("order_fee", "max_daily_loss", "evaluation")
_FOLD_COLUMNS = ("train", "test", "train_score")


@dataclass(frozen=True, eq=False)
class BacktestPlan:
    """One symbol's. `rules` and `allocations` have an item for each combination, if there is that block."""

    search: Search
    traded_bars: TradedBars
    rules: list[Rules]
    allocations: list[Allocation]


def plan_backtest(
    dataset: Dataset,
    source: BacktestSource,
    params: Mapping[str, Any] | None,
    others: FindDataset | None,
) -> BacktestPlan:
    """Raises a QueryError that lists every mistake."""
    problems, variables = Problems(), Variables(params)
    query = read_backtest(source, problems)
    if query.portfolio:
        check_portfolio_fields(query, problems)
    grid = _grid(query, variables, problems)
    default = Setting(dataset, None, DAILY, use_settlement=False, others=others)
    with problems.within("strategy.rolls"):
        default = with_rolls(default, query.strategy.get("rolls") or query.portfolio.get("rolls"), variables)
    setting, period = choose_bars(default, query.session, query.timeframe, query.period, variables, problems)

    check = partial(_check, query, grid, setting, variables, problems)
    is_small = math.prod(map(len, grid.values())) <= _MOST_COMBINATIONS_KEPT
    checked = (
        checked_once(repr((query.values, grid)), setting, variables, problems, check) if is_small else check()
    )

    traded_bars = TradedBars(setting)
    combinations, columns = list(map(dict, checked.combinations)), list(checked.columns)
    search = Search(
        query, variables.used, period, grid, combinations, checked.rank_by, columns, checked.min_trades, []
    )
    search = replace(search, total=checked.total, simulation=checked.simulation)
    if (
        setting.bars.minutes > 1
        and not query.portfolio
        and any(one.order_can_matter for one in checked.rules)
    ):
        columns += range_of(search.total)
    with problems.within("period"):
        tradable(calendar := _calendar(traded_bars), period)
        search = search if query.portfolio else with_folds(search, calendar, variables, problems)
    problems.raise_any()
    lacks_size = not query.portfolio and any(is_unsized(one, setting) for one in checked.rules)
    if lacks_size or not has_point_value(setting.instrument):
        written = {
            *query.to_dict(),
            *(name for one in checked.rules for name in one.state_names),
            *(name for one in checked.rules for side in one.sides for name in side.labels),
        }
        for name in sorted(written.intersection(_NEED_MONEY)):
            require_point_value(setting.instrument, name)
            if lacks_size and name in _OF_AN_ACCOUNT and (name == "evaluation" or checked.rules[0].has(name)):
                raise needs_a_stake(name, setting.instrument.symbol)
    costs = usual_costs(setting.instrument)
    risk = {} if query.portfolio else {"trial": checked.trial, "simulation": checked.simulation}
    rules = [replace(one, usual_costs=costs, **risk) for one in checked.rules]  # type: ignore[arg-type]
    return BacktestPlan(search, traded_bars, rules, checked.allocations)


class _Checked(NamedTuple):
    combinations: list[dict[str, Value]]
    rules: list[Rules]
    allocations: list[Allocation]
    trial: Trial | None
    simulation: Simulation | None
    min_trades: int
    total: str
    rank_by: str
    columns: list[str]


def _check(
    query: BacktestQuery,
    grid: dict[str, list[Value]],
    setting: Setting,
    variables: Variables,
    problems: Problems,
) -> _Checked:
    combinations = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    # One checker for every combination, so that an indicator which they share is one node.
    checker, rules, allocations = Checker(setting, variables, problems, causal=True), [], []
    unread = query.sweep.keys() - grid.keys()  # already reported
    strategy, definitions, portfolio = (
        _without(one, unread) for one in (query.strategy, query.map, query.portfolio)
    )
    if "capital" in strategy and setting.instrument.kind != "futures":
        strategy = _using_the_account(strategy)
    for combination in combinations:
        checker.variables = variables.under(combination)
        mapped = define_names(definitions, checker)
        if portfolio:
            allocations.append(Allocation.checked(portfolio, checker))
        if strategy or not portfolio:
            whole = allocations[-1].completing(strategy, checker) if portfolio else strategy
            rules.append(check_strategy(whole, mapped, checker))
            prefer = allocations[-1]["prefer"] if portfolio else None
            if prefer and any(side.reads_at_open("entry") for side in rules[-1].sides):
                refuse_look_ahead("portfolio.prefer", prefer.text, prefer, checker)
        variables.used |= {name: value for name, value in checker.variables.used.items() if name not in grid}
    checker.variables = variables
    trial, min_trades = _terms(Trial, "evaluation", query.evaluation, EVALUATION, checker), 1
    simulation = _terms(Simulation, "monte_carlo", query.monte_carlo, MONTE_CARLO, checker)
    has_stake = all(one["capital"] or is_unsized(one, setting) for one in rules)
    if simulation and not (simulation.capital or has_stake):
        problems.add("monte_carlo.capital", "This is missing. Add it, as in 'capital: 25000'.")
    elif simulation and rules:
        with problems.within("monte_carlo.ruin"):
            simulation.loss(simulation.capital or min(one["capital"] for one in rules))
    with problems.within("min_trades"):
        min_trades = readers.count(checker, "min_trades", query.min_trades or "1")
    total, rank_by, columns = _ranking(query, rules, setting, checker)
    for name in grid.keys() & {*columns, *_FOLD_COLUMNS}:
        problems.add(f"sweep.{name}", "The sweep's table has a column of this name. Rename the variable.")
    return _Checked(combinations, rules, allocations, trial, simulation, min_trades, total, rank_by, columns)


def _using_the_account(strategy: dict[str, Any]) -> dict[str, Any]:
    """With no size, a position takes all the capital, shared among the entries of a pyramid."""

    def sized(block: dict[str, Any]) -> dict[str, Any]:
        fields = strategy | block
        return block if "size" in fields else block | {"size": f"(100 / ({fields.get('pyramid', 1)}))%"}

    sides = {name: sized(strategy[name]) for name in SIDES if name in strategy}
    return strategy | sides if sides else sized(strategy)


def _terms(
    kind: type[Terms], name: str, block: Mapping[str, str], table: Mapping[str, Field], checker: Checker
) -> Terms | None:
    known = len(checker.problems.found)
    values = read_block(block, table, checker, f"{name}.")
    is_whole = kind is Simulation or values.keys() >= {"target", "max_drawdown"}
    if values and is_whole and known == len(checker.problems.found):
        with checker.problems.within(name):
            return kind(**values)
    return None


def with_folds(search: Search, calendar: Calendar, variables: Variables, problems: Problems) -> Search:
    folds = _folds(search.query, calendar, search.period, variables, problems)
    if len(search.combinations) * len(folds) > MOST_RUNS:
        problems.add(
            "walk_forward",
            f"{len(search.combinations):,} combinations on {len(folds)} training periods are over the limit "
            f"of {MOST_RUNS:,} runs. Try fewer combinations, or lengthen test.",
        )
    return replace(search, folds=folds, params=search.params | variables.used)


def _calendar(traded_bars: TradedBars) -> Calendar:
    def has_bars(period: Period) -> bool:
        bars = traded_bars.bars_within(period)
        return bars.start < bars.stop

    setting = traded_bars.setting
    first, last = setting.bars.first_day, setting.bars.last_day
    return Calendar(first, last, setting.timeframe.name, has_bars, partial(checked_period, setting))


def _without(block: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    """The fields that read none of these $variables."""
    return {
        name: _without(text, names) if isinstance(text, Mapping) else text
        for name, text in block.items()
        if isinstance(text, Mapping) or not names & _names_in(text)
    }


def _grid(query: BacktestQuery, variables: Variables, problems: Problems) -> dict[str, list[Value]]:
    grid = {}
    for name, text in query.sweep.items():
        if not text:
            continue
        with problems.within(f"sweep.{name}"):
            grid[name] = values_of(text, variables)
            _check_swept(name, query)
    if (count := math.prod(map(len, grid.values()))) > MOST_COMBINATIONS:
        problems.add(
            "sweep",
            f"There are {count:,} combinations, and the limit is {MOST_COMBINATIONS:,}. Use fewer values.",
        )
        return {name: values[:1] for name, values in grid.items()}  # enough to check the strategy
    return grid


def _names_in(*texts: str | None) -> set[str]:
    return {found for text in texts for found in re.findall(r"\$(\w+)", text or "")}


def _check_swept(name: str, query: BacktestQuery) -> None:
    fixed = (
        query.session,
        query.period,
        query.timeframe,
        query.holdout,
        *map(query.strategy.get, ("contracts", "rolls")),
    )
    if name in _names_in(
        *fixed,
        query.rank_by,
        query.min_trades,
        *query.walk_forward.values(),
        *query.evaluation.values(),
        *query.monte_carlo.values(),
    ):
        raise BarbError(
            "A sweep compares rules on the same bars and size, so it varies only the strategy's other "
            f"fields. Run one backtest for each ${name} instead."
        )
    if name not in (used := _names_in(*query.rule_texts)):
        raise BarbError(
            f"The strategy never uses ${shortened(name)}.{did_you_mean(name, used)} Write it where the value "
            "belongs, as in 'stop_loss: $stop'."
        )


def _ranking(
    query: BacktestQuery, rules: list[Rules], setting: Setting, checker: Checker
) -> tuple[str, str, list[str]]:
    """The metric that says what a combination made, the one that picks, and those that a sweep reports."""
    sizes = {one.fixed_size for one in rules}
    measure: Measure = "money" if len(sizes) > 1 or None in sizes else "points"
    if setting.instrument.kind != "futures":
        measure = "percent" if all(is_unsized(one, setting) for one in rules) else "money"
    has_capital = any(one["capital"] for one in rules)
    columns = sweep_columns(measure, has_capital)
    columns += ["passed", "failed", "median_days"] * bool(query.evaluation) + ["ruin"] * bool(
        query.monte_carlo
    )
    rankings, columns = (PORTFOLIO_RANKINGS, PORTFOLIO_COLUMNS) if query.portfolio else (RANKINGS, columns)
    total = "total_money" if query.portfolio or has_capital else TOTALS[measure]
    default = "passed" if "passed" in columns else total
    with checker.problems.within("rank_by"):
        name = checker.variables.setting(query.rank_by or default).lower()
        if name == "passed" and not query.evaluation:
            raise BarbError(
                "passed needs trials. Add them, as in 'evaluation: {target: 3000, max_drawdown: 2000}'."
            )
        if name not in (rankings := tuple(dict.fromkeys((*rankings, default)))):
            hint = did_you_mean(name, rankings)
            raise BarbError(f"'{shortened(name)}' cannot rank.{hint} Use one of {', '.join(rankings)}.")
        if name not in columns and METRICS[name].needs_account and not has_account(rules[0], setting):
            raise BarbError(f"{name} needs an account. Add capital to the strategy.")
        return total, name, list(dict.fromkeys([*columns, name]))
    return total, default, columns


def _folds(
    query: BacktestQuery, calendar: Calendar, period: Period, variables: Variables, problems: Problems
) -> list[Fold]:
    if query.holdout and query.sweep:
        with problems.within("holdout"):
            return [holdout_fold(calendar, period, calendar.read_period(variables.setting(query.holdout)))]
    lengths = {}
    for name, text in query.walk_forward.items():
        with problems.within(f"walk_forward.{name}"):
            lengths[name] = read_length(variables.setting(text))
    if len(lengths) == 2:
        with problems.within("walk_forward"):
            return walk_forward_folds(calendar, period, lengths)
    return []
