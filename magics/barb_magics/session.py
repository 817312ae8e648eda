"""What one notebook remembers between cells."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from barb_notebook import load_events

if TYPE_CHECKING:
    from barb_magics.magics import BarbMagics
    from barb_notebook.market import Market
    from barb_notebook.workspace import Workspace


class Session:
    def __init__(self, shell: Any, settings: BarbMagics) -> None:
        self.shell = shell
        self.settings = settings
        self.last: Any = None  # what `%barb inspect` opens
        # Held weakly, so that a Python loop over many files does not keep them all in memory.
        self._loaded_in_python: WeakValueDictionary[str, Market] = WeakValueDictionary()
        self._latest_load: Market | None = None
        self._warned_in_this_cell = False
        for value in list(shell.user_ns.values()):
            if is_market(value):
                self._note_load(value)
        load_events.listeners.append(self._note_load)
        shell.events.register("pre_run_cell", self._begin_cell)

    @property
    def workspace(self) -> Workspace:
        workspace = self._workspace
        workspace.root = self.settings.store or None
        if self._latest_load is not None:
            for market in (*self._loaded_in_python.values(), self._latest_load):
                workspace.adopt(market)
            self._loaded_in_python.clear()
            self._latest_load = None
        return workspace

    def has_just_warned_about(self, market: Market) -> bool:
        return self._warned_in_this_cell and market is self._latest_load

    def show(self, thing: Any, **options: Any) -> None:
        import barb_widgets

        self.last = thing
        barb_widgets.show(thing, **options)

    @cached_property
    def _workspace(self) -> Workspace:
        from barb_notebook.workspace import Workspace

        return Workspace()

    def _note_load(self, market: Market) -> None:
        self._loaded_in_python[market.symbol] = self._latest_load = market
        self._warned_in_this_cell = True

    def _begin_cell(self, info: Any) -> None:
        self._warned_in_this_cell = False


def is_market(value: Any) -> bool:
    """Checked without importing the engine: until it is imported, nothing is a market."""
    module = sys.modules.get("barb_notebook.market")
    return module is not None and issubclass(type(value), module.Market)
