"""The buttons under a card. Nothing behind a button is imported or built before it is pressed."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ipywidgets

from barb_notebook.errors import BarbError
from barb_notebook.results import Result, View
from barb_notebook.results.charts import Heatmap
from barb_notebook.wording import counted
from barb_widgets import lifetime, markup
from barb_widgets.cards import Card

WIDGET = "application/vnd.jupyter.widget-view+json"


def controls_output(card: Card) -> dict[str, Any] | None:
    """With no kernel the buttons cannot work, so every other type in their bundle is blank."""
    if not card.thing.has_rows:
        return None
    controls = Controls(card.thing, card.view)
    for chart in card.pieces:
        if isinstance(chart, Heatmap) and chart.opens:
            controls.open_from(chart)
    lifetime.keep(controls)
    view = {"version_major": 2, "version_minor": 0, "model_id": controls.model_id}
    return {WIDGET: view, "text/html": "", "text/plain": ""}


def _button(label: str, tooltip: str, pressed: Callable[[ipywidgets.Button], None]) -> ipywidgets.Button:
    made = ipywidgets.Button(description=label, tooltip=tooltip)
    made.on_click(pressed)
    return made


class Controls(ipywidgets.VBox):
    """A row of buttons, and under it what Save CSV last said and the one panel that is open."""

    children: Sequence[ipywidgets.Widget]

    def __init__(self, thing: Any, view: Callable[[], View] | None = None) -> None:
        """`thing` is what a card describes, or with no `view` an answer."""
        self._thing, self._view = thing, view
        self._pressed: ipywidgets.Button | None = None
        buttons = []
        if view is not None:
            buttons.append(self._toggle("Explore", "Page, sort, zoom and drill down", self._explore))
        if view is None or isinstance(thing, Result):
            buttons.append(self._toggle("Inspect", "See how this was worked out", self._inspect))
        if view is not None:
            buttons.append(_button("Save CSV", "Write the rows to a file in the working folder", self._save))
        self._said = ipywidgets.HTML()
        super().__init__([ipywidgets.HBox(buttons), self._said], _dom_classes=["barb-controls"])

    def open_from(self, chart: Heatmap) -> None:
        """A click on a cell of the card's chart opens Explore at its row."""
        from barb_widgets.explore.card_clicks import CardClicks

        def clicked(down: int, across: int) -> None:
            if (row := int(chart.rows[down, across])) >= 0:
                with self._reporting():
                    self._open(self._explore(row), buttons.children[0])

        buttons = self.children[0]
        buttons.children += (CardClicks(self.model_id, clicked),)

    def close(self) -> None:
        # Widgets sit in reference cycles, and a large result should not wait for the collector.
        self._thing = self._view = None
        super().close()

    def _toggle(self, label: str, tooltip: str, make: Callable[[], ipywidgets.Widget]) -> ipywidgets.Button:
        def pressed(source: ipywidgets.Button) -> None:
            was_open = source is self._pressed
            self._open(None)
            if not was_open:
                with self._reporting():
                    self._open(make(), source)

        return _button(label, tooltip, pressed)

    def _open(self, panel: ipywidgets.Widget | None, source: ipywidgets.Button | None = None) -> None:
        row, said, *opened = self.children
        self.children, self._said.value = [row, said] if panel is None else [row, said, panel], ""
        for widget in opened:
            lifetime.close(widget)
        if self._pressed is not None:
            self._pressed.remove_class("barb-on")
        self._pressed = source and source.add_class("barb-on")

    def _explore(self, row: int | None = None) -> ipywidgets.Widget:
        from barb_widgets.explore.explorer import Explorer

        assert self._view is not None
        return Explorer(self._view(), row)

    def _inspect(self) -> ipywidgets.Widget:
        from barb_widgets.inspector import open_inspector

        return open_inspector(self._thing)

    def _save(self, _: ipywidgets.Button) -> None:
        """Every row, or while Explore is open those in its table."""
        from barb_widgets.export import save_csv

        with self._reporting():
            explored = getattr(self.children[-1], "in_view", None)
            sheet = self._thing.sheet if explored is None else explored
            rows = counted(len(sheet), sheet.noun) + " in view" * (explored is not None)
            symbol = getattr(getattr(self._thing, "context", self._thing), "symbol", "barb")
            self._say(markup.lines([f"Saving {rows}…"]))
            path = save_csv(sheet.table, f"{symbol}-{sheet.noun}s", Path.cwd())
            self._say(markup.lines([f"Saved {rows} to {path}"]))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """An error in a button's callback would otherwise reach only JupyterLab's log."""
        try:
            yield
        except BarbError as error:
            self._say(markup.lines([str(error)], "warning"))
        except Exception:
            self._say(markup.code(traceback.format_exc()))

    def _say(self, body_html: str) -> None:
        self._said.value = markup.framed(body_html, styled=False)
