"""The widget. The browser holds only the page on show, and every click asks the kernel for the next."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from barb_notebook.errors import message_of
from barb_notebook.wording import shortened
from barb_widgets import markup
from barb_widgets.inspector.page import Page, Section, StaticPage
from barb_widgets.inspector.prompts import style_tag
from barb_widgets.style import stylesheet
from barb_widgets.toolbar import button


class Inspector(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("inspector.js").read_text("utf-8")
    _css = stylesheet("toolbar.css")
    html = traitlets.Unicode().tag(sync=True)

    def __init__(self, sections: Sequence[Section]) -> None:
        super().__init__()
        self._sections = sections
        self._place = (0, 0)
        self._page: Page = StaticPage("")
        self.on_msg(self._receive)
        self.act("go", "0 0")

    def act(self, action: str, value: str = "") -> None:
        """Do what a control asks. A failure shows on the page, since a widget has no cell to report it in."""
        try:
            if action == "go":
                self._go(*map(int, value.split()))
            else:
                self._page.act(action, value)
            body = self._page.html()
            self._shown = body
        except Exception as error:
            said = message_of(error)
            body = f'<div role="alert">{markup.lines([said], "warning")}</div>{self._shown}'
        page = f'{self._navigation()}<div class="barb-page">{body}</div>'
        self.html = style_tag() + markup.framed(page, classes="barb-inspector")

    def close(self) -> None:
        self._sections, self._page = (), StaticPage("")
        super().close()

    def __repr__(self) -> str:
        return "The inspector. It needs a running kernel; the same values are under .trace."

    def _receive(self, widget: Any, message: dict[str, str], buffers: Any) -> None:
        self.act(message["action"], message["value"])
        self.send({})  # ends the page's wait, even if nothing on it changed

    def _go(self, section: int, tab: int) -> None:
        self._place, self._page, self._shown = (section, tab), StaticPage(""), ""
        self._page = self._sections[section].tabs[tab].open()

    def _navigation(self) -> str:
        def row(classes: str, places: list[tuple[str, str]], current: int) -> str:
            buttons = (
                button(shortened(title, 40), "go", place, classes="barb-on" * (position == current))
                for position, (title, place) in enumerate(places)
            )
            return f'<nav class="{classes}">{"".join(buttons)}</nav>' if len(places) > 1 else ""

        section, tab = self._place
        sections = [(one.title, f"{index} 0") for index, one in enumerate(self._sections)]
        tabs = [(one.title, f"{section} {index}") for index, one in enumerate(self._sections[section].tabs)]
        if len(sections) == 1:
            return row("barb-tabs", tabs, tab)
        return row("barb-tabs", sections, section) + row("barb-subtabs", tabs, tab)
