"""Tells a notebook's magics when Python code has loaded a market, so that it becomes the current one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from barb_notebook.market import Market

listeners: list[Callable[["Market"], None]] = []


def announced(market: "Market") -> "Market":
    for listener in listeners:
        listener(market)
    return market
