"""The inspector's pages. A page is HTML, with no widget in it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from barb_widgets.markup import escape
from barb_widgets.toolbar import acts


class Page:
    def html(self) -> str:
        raise NotImplementedError

    def act(self, action: str, value: str) -> None:
        """Answer one of the page's own controls."""


@dataclass
class StaticPage(Page):
    body_html: str

    def html(self) -> str:
        return self.body_html


@dataclass(frozen=True)
class Tab:
    """A page is built when it is opened and dropped when it is left, so only one holds data."""

    title: str
    open: Callable[[], Page]


@dataclass(frozen=True)
class Section:
    title: str
    tabs: Sequence[Tab]


def static_tab(title: str, body_html: Callable[[], str]) -> Tab:
    return Tab(title, lambda: StaticPage(body_html()))


def grid(names: Sequence[str], rows: Iterable[tuple[str, Sequence[str]]], text_columns: int) -> str:
    """A table from each row's attributes and the HTML of its cells. Text comes first, then figures."""

    def cells(tag: str, contents_html: Iterable[str]) -> str:
        return "".join(
            f'<{tag} class="{"barb-words" * (column < text_columns)}">{content}</{tag}>'
            for column, content in enumerate(contents_html)
        )

    body = "".join(f"<tr {attributes}>{cells('td', row)}</tr>" for attributes, row in rows)
    head = f"<thead><tr>{cells('th', map(escape, names))}</tr></thead>"
    return f'<div class="barb-scroll"><table class="barb-table">{head}<tbody>{body}</tbody></table></div>'


def opens(action: str, value: object) -> str:
    """The attributes of a row that can be clicked."""
    return f'{acts(action, value)} tabindex="0"'


def inline_code(text: str) -> str:
    return f"<code>{escape(text)}</code>"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
