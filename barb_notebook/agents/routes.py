"""The ways in which a question can be answered. A route is a function that takes a Turn."""

from collections.abc import Callable

from barb_notebook.agents import barb_route
from barb_notebook.agents.signatures import tool_of
from barb_notebook.agents.sql_route import route as sql_route
from barb_notebook.agents.sql_route.delegating import analyse_with_sql
from barb_notebook.agents.turn import Turn


def _barb(turn: Turn) -> None:
    barb_route.answer(turn, tool_of(analyse_with_sql, turn))


def _sql(turn: Turn) -> None:
    # Given no tool for SQL, the Barb agent cannot hand the question back.
    sql_route.answer(turn, hand_off=barb_route.answer)


ROUTES: dict[str, Callable[[Turn], None]] = {"barb": _barb, "sql": _sql, "explain": barb_route.explain}
