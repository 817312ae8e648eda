"""The ways in which a question can be answered. A route is a function that takes a Turn."""

from collections.abc import Callable
from pkgutil import resolve_name

from barb_notebook.agents.turn import Turn
from barb_notebook.errors import BarbError

Route = Callable[[Turn], None]

# Named, not imported, because routes bring in pydantic.
_ROUTES = {
    "barb": "barb_notebook.agents.barb_route:answer",
    "sql": "barb_notebook.agents.sql_route.route:answer",
    "explain": "barb_notebook.agents.barb_route:explain",
}


def check_route(name: str) -> str:
    if name not in _ROUTES:
        raise BarbError(f"There is no agent '{str(name)[:40]}'. Use one of: {', '.join(_ROUTES)}.")
    return name


def route(name: str) -> Route:
    return resolve_name(_ROUTES[check_route(name)])
