"""A portfolio: each symbol gives its prices and weights, and one account then trades them all."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, starmap
from typing import Any

from barb_notebook.backtest import (
    BacktestQuery,
    Member,
    Portfolio,
    Sweep,
    member_of,
    plan_backtest,
    run_portfolio,
)
from barb_notebook.market import Market
from barb_notebook.notes import Note
from barb_notebook.screening.combining import common_context, common_notes
from barb_notebook.screening.panels import Laid, Template
from barb_notebook.screening.periods import screens_own
from barb_notebook.screening.running import Screen
from barb_notebook.screening.tasks import Part
from barb_notebook.script.for_screens import Offers, Outcomes, Panel, needs_of_nodes, values_on_panel

_PRICES = ("date", "open", "close")


@dataclass(kw_only=True)
class _MemberPart(Part):
    member: Member


@dataclass(frozen=True)
class _Question:
    query: BacktestQuery
    params: dict[str, Any]

    def __call__(self, market: Market) -> _MemberPart | None:
        member = member_of(self.plan(market))
        return None if member is None else _part(member, [])

    def template(self, calendar: Market) -> Template | None:
        if self.query.strategy or "rolls" in self.query.portfolio:
            return None
        plan = self.plan(calendar)
        alike = Member.alike(plan)
        setting = alike.calendar.setting
        if setting.timeframe.spans_dates or (needs := needs_of_nodes(alike.roots, setting)) is None:
            return None
        needs.columns.update(_PRICES)
        return Template(alike.calendar, plan.search.period, needs, partial(_on_panel, alike))

    def plan(self, market: Market) -> Any:
        return plan_backtest(market.dataset, self.query, self.params, market.others)


def _on_panel(alike: Any, panel: Panel, laid: list[Laid]) -> Generator[Offers, Outcomes, list[Part]]:
    values, table = yield from values_on_panel(alike.roots, panel)
    parts = list[Part]()
    for one, rows in zip(laid, starmap(slice, pairwise(panel.bounds.tolist())), strict=True):
        prices, own = [panel.columns[name][rows] for name in _PRICES], [column[rows] for column in values]
        dataset = one.source.dataset() if one.days.has_events else None
        member = alike.member(one.source.symbol, one.rows.context, prices, own, table, dataset)
        parts.append(_part(member, one.notes))
    return parts


def _part(member: Member, notes: list[Note]) -> _MemberPart:
    notes = [*member.notes, *notes]
    return _MemberPart(context=member.context, notes=notes, values_held=member.size, member=member)


def screen_portfolio(screen: Screen, query: BacktestQuery) -> Portfolio | Sweep:
    period = screens_own(screen, query.period, query, is_backtest=True)
    answers = screen.ask(question := _Question(replace(query, period=period), screen.named_params))

    def plan_of(symbol: str) -> Any:
        with replace(answers.rounds[symbol], offers={}).in_force():
            return question.plan(Market(screen.others(symbol), screen.others))

    about = (common_context(answers), common_notes(answers), answers.failures)
    return run_portfolio([part.member for part in answers.parts.values()], plan_of, question.params, about)
