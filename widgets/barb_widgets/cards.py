"""Parts as HTML, with the charts between still to be drawn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from barb_notebook import BarbError
from barb_notebook.notes import Rank, ranked
from barb_notebook.results import (
    Aggregates,
    Described,
    Layout,
    PlainTable,
    Style,
    UnsuitableChart,
    View,
    parts,
    terminal_text,
    value_text,
)
from barb_notebook.results.charts import AnyChart, Heatmap
from barb_notebook.wording import counted, listed
from barb_widgets import markup
from barb_widgets.charts.svg import svg
from barb_widgets.export import csv_link
from barb_widgets.options import DEFAULT_CAPS, Caps
from barb_widgets.tables import table_html

_LEFT_OUT = ("failed_symbols", "no_bars_in_period")
_MOST_NAMED = 12  # beside one reason
# The rows of a file that a card holds. A notebook has many cards, and a page of its own has one.
FILE_ROWS_IN_A_NOTEBOOK, FILE_ROWS_ON_A_PAGE = 1_000, 200_000


class Card:
    """`pieces` are its HTML and its charts from the top down, and `text` is what a terminal shows."""

    def __init__(
        self,
        thing: Any,
        title: str | None = None,
        chart: str = "auto",
        caps: Caps = DEFAULT_CAPS,
        file_rows: int = FILE_ROWS_IN_A_NOTEBOOK,
        layout: Layout | None = None,
    ) -> None:
        described = parts.titled(title, (thing := _with_parts(thing)).parts)
        page = Page(parts.CARD, Style(chart, caps.points, layout or Layout()), caps.rows, file_rows)
        self.thing, self.pieces, self.text = (
            thing,
            page.pieces(described),
            terminal_text(described, caps.rows),
        )
        self._style = page.style

    def view(self) -> View:
        return self.thing.view(self._style)


def card_text(thing: Any, title: str | None = None) -> str:
    """A card's `text`, without the time that its charts and its files take."""
    return terminal_text(parts.titled(title, _with_parts(thing).parts), DEFAULT_CAPS.rows)


def _with_parts(thing: Any) -> Described:
    thing = PlainTable(thing) if isinstance(thing, pd.DataFrame) else thing
    if not isinstance(thing, Described):
        raise BarbError(
            f"There is no card for {type(thing).__name__}. Show a result, a backtest or a summary."
        )
    return thing


class Page:
    """Renders one list of parts. If the kind of chart that was asked for is refused, `style` becomes auto."""

    def __init__(self, reader: parts.Reader, style: Style, rows: int, file_rows: int = 0) -> None:
        self.reader, self.style, self.rows, self._file_rows = reader, style, rows, file_rows
        self._details: list[str] = []
        self._has_heatmap = self._is_laid_out = False

    def pieces(self, described: Iterable[parts.Part]) -> list[str | AnyChart]:
        pieces = list(self._pieces(described))
        if self.style.layout != Layout() and not self._is_laid_out:
            pieces.append(
                markup.lines(["This card has no chart whose panes or zones can be chosen."], "warning")
            )
        return [*pieces, markup.details(self._details)]

    def _pieces(self, described: Iterable[parts.Part]) -> Iterator[str | AnyChart]:
        for part in parts.read_by(self.reader, described):
            match part:
                case parts.Heading():
                    yield markup.header(part.title, part.context, part.choices)
                case parts.Finding():
                    yield markup.lines(list(filter(None, part.sentences)), part.tone)
                case parts.Figures():
                    yield _figures(part)
                case parts.Table():
                    yield table_html(*part.shown(self.rows))
                case parts.File():
                    yield self._file(part)
                case Aggregates():
                    yield from self._pieces(part.unfolded(self._has_heatmap and len(part.sheet) > self.rows))
                case parts.Chart():
                    yield from self._chart(part)
                case parts.Notes():
                    yield self._notes(part)
                case parts.Code():
                    values = (f"# ${name} = {value_text(value)}" for name, value in part.params.items())
                    yield markup.code("\n".join([part.text.strip(), *values]), part.copies)
                case parts.Section(layout="folded"):
                    yield markup.folded(part.title, self._html(part.parts))
                case parts.Section(layout="columns"):
                    yield markup.heading(part.title) + markup.columns(
                        *(self._html([one]) for one in part.parts)
                    )
                case parts.Section():
                    yield markup.heading(part.title)
                    yield from self._pieces(part.parts)

    def _html(self, described: Iterable[parts.Part]) -> str:
        """A live chart is an output of its own, so one inside a column or a fold is a picture."""
        return "".join(piece if isinstance(piece, str) else svg(piece) for piece in self._pieces(described))

    def _chart(self, part: parts.Chart) -> Iterator[str | AnyChart]:
        if self.style.kind == "none":
            return
        try:
            chart = part.draw(self.style if part.heeds_kind else replace(self.style, kind="auto"))
        except UnsuitableChart as error:
            yield markup.lines([str(error)], "warning")
            self.style = Style(points=self.style.points)
            chart = part.draw(self.style)
        self._is_laid_out |= part.heeds_kind or _shows(chart, self.style.layout)
        if chart is not None:
            self._has_heatmap = isinstance(chart, Heatmap)
            yield from (chart, markup.caption(chart.caption))

    def _file(self, part: parts.File) -> str:
        rows = counted(len(part.sheet), part.sheet.noun)
        if len(part.sheet) > self._file_rows:
            return markup.caption(f"Save CSV writes all {rows}, which are too many for this card to hold.")
        link = f"<a {csv_link(part.sheet.table, part.name)}>Download {markup.escape(rows)} as CSV</a>"
        lost = markup.unstyled("(Not in a sanitized export, or in a notebook that is not trusted.)")
        return f'<div class="barb-caption">{link}{lost}</div>'

    def _notes(self, part: parts.Notes) -> str:
        # A symbol that only has no bars in the period has a note of its own, and is named once.
        codes = {one.code for one in part.notes if one.code in _LEFT_OUT}
        failures = {} if codes == {"no_bars_in_period"} else part.failures
        notes = [one for one in part.notes if not failures or one.code not in _LEFT_OUT]
        self._details += ranked(notes, Rank.DETAIL)
        cautions = markup.lines(ranked(notes, Rank.CAUTION), "warning")
        return _left_out(failures) + markup.lines(part.warnings, "warning") + cautions


def _shows(chart: AnyChart | None, layout: Layout) -> bool:
    return any(
        panel.zones or any(one.name in layout.columns for one in panel.series)
        for panel in getattr(chart, "panels", ())
    )


def _figures(part: parts.Figures) -> str:
    if part.layout == "list":
        return markup.pairs((one.label, one.value) for one in part.figures)
    if part.layout == "entries":
        return markup.entries((one.label, " ".join(one.details), one.value) for one in part.figures)
    return markup.tiles(markup.tile(one.label, one.value, one.details, one.tone) for one in part.figures)


def _left_out(failures: Mapping[str, str]) -> str:
    """Every symbol that failed is named. Those that failed alike share a line."""
    if not failures:
        return ""
    alike = defaultdict(list)
    for symbol, reason in failures.items():
        alike[reason].append(symbol)
    reasons = [f"{listed(symbols, _MOST_NAMED)}: {reason}" for reason, symbols in alike.items()]
    return markup.warning_list(
        f"Left out {counted(len(failures), 'symbol')} that failed", list(failures), reasons
    )
