"""Which chart suits a result, and what lies behind each of its rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from barb_notebook.data.bars import OHLCV
from barb_notebook.engine.kinds import Kind
from barb_notebook.results.aggregates import Aggregates
from barb_notebook.results.charts.heatmap import heatmap
from barb_notebook.results.charts.histogram import histogram, with_empty_buckets
from barb_notebook.results.charts.model import AnyChart, Chart
from barb_notebook.results.charts.rows import (
    bar_chart,
    candle_chart,
    has_prices,
    line_chart,
    measures_of,
    relabelled,
    scatter_chart,
    stamp_of,
)
from barb_notebook.results.charts.thinning import Window
from barb_notebook.results.layout import Layout
from barb_notebook.results.sheet import MOST_COLUMNS, Sheet
from barb_notebook.results.tabular import Tabular
from barb_notebook.results.units import CALENDAR, ChartHints, Unit
from barb_notebook.results.view import Draw, Style, UnsuitableChart, View
from barb_notebook.wording import did_you_mean, listed, shortened

_NEEDS_BARS = "A {} chart needs rows that are one symbol's bars, from a Barb Script query."
_MOST_DATED_BARS = 60


class Views:
    """Of a result that has only its table. One that has its bars too extends this."""

    def __init__(self, result: Tabular, style: Style) -> None:
        self.result, self.points, self.layout = result, style.points, style.layout

    def rows(self, sheet: Sheet, kind: str) -> View:
        sheet = laid_out(sheet, self.layout)
        return View(
            "All rows", sheet, self.paths() if kind == "paths" else table_chart(sheet, kind, self.points)
        )

    def scalar(self, groups: Aggregates, kind: str) -> View:
        """The rows behind the figures, since one row makes no chart."""
        if self.result.row_counts is None:
            return self.rows(groups.sheet, "none" if kind == "auto" else kind)
        return self._behind(groups, 0, kind)

    def groups(self, groups: Aggregates, kind: str) -> View:
        draw = self.paths() if kind == "paths" else _groups_chart(groups, kind, self.points, self.layout)
        if self.result.row_counts is None:
            return View("All groups", groups.sheet, draw)
        hint = "Click a group, in the chart or the table, for its rows."
        return View("All groups", groups.sheet, draw, lambda row: self._behind(groups, row), hint)

    def paths(self) -> Draw:
        raise UnsuitableChart(_NEEDS_BARS.format("paths"))

    def opening_bars(self, view: View) -> View:
        """The same view, in which a row opens the bar that it is."""
        return view

    def _behind(self, groups: Aggregates, row: int, kind: str = "auto") -> View:
        result = self.result
        sheet = result.sheet_of(result.behind(row))
        named = ", ".join(f"{key} = {groups.sheet.texts(key, np.array([row]))[0]}" for key in result.keys)
        title = named or "The rows behind it"
        if kind not in ("auto", "bar", "line", "histogram", "scatter"):
            return replace(self.rows(sheet, kind), title=title)
        names = _inputs(result, sheet)
        if kind == "scatter":
            names += sorted(measures_of(sheet, names), key=lambda name: name in OHLCV)
        # These rows are seldom neighbours, so candles side by side would show moves that never happened.
        draw = measures_chart(sheet, names, "bar" if kind == "auto" else kind, self.points)
        return self.opening_bars(View(title, sheet, draw))


def laid_out(sheet: Sheet, layout: Layout) -> Sheet:
    """With the user's panes and zones, which must name its columns."""
    measures = measures_of(sheet) if layout.columns else []
    for name in layout.columns:
        if name not in measures:
            raise UnsuitableChart(
                f"There is no column '{shortened(name)}' to draw.{did_you_mean(name, measures)} "
                f"Name it under map, or choose from {listed(measures, 12)}."
            )
    for name in (str(zone[0]) for zone in layout.zones if len(zone) == 1):
        if sheet.table.kind(name) is not Kind.CONDITION:
            raise UnsuitableChart(f"{name} is no condition. Give the zone's other edge too, as in {name}:0.")
    return replace(sheet, layout=layout)


def table_chart(sheet: Sheet, kind: str, points: int) -> Draw:
    """A chart of any table, judged from its columns alone."""
    if kind in ("paths", "profile"):
        raise UnsuitableChart(_NEEDS_BARS.format(kind))
    if kind == "heatmap":
        keys, names = _label_columns(sheet), measures_of(sheet)
        keys = (keys + [name for name in names[:-1] if name not in keys])[:2]
        return _heatmap(sheet, keys, [name for name in names if name not in keys], points)
    stamp = stamp_of(sheet)
    in_order = stamp is not None and bool((np.diff(sheet.table.numbers(stamp)) > 0).all())
    if "symbol" in sheet.table.names and len(sheet) and np.ptp(sheet.table.numbers("symbol")):
        in_order = False
    if kind == "candles" and not has_prices(sheet):
        raise UnsuitableChart("Candles need the columns open, high, low and close.")
    if len(sheet) > 1 and (kind == "candles" or (kind == "auto" and in_order and has_prices(sheet))):
        return lambda window: candle_chart(sheet, points, window)
    names = measures_of(sheet, OHLCV if has_prices(sheet) and kind != "scatter" else ())
    if kind == "scatter":
        names.sort(key=lambda name: name in OHLCV)
    elif not names and has_prices(sheet):
        names = ["close"]
    names += [name for name in sheet.layout.columns if name not in names]
    if kind == "auto":
        is_labelled = 1 < len(sheet) <= _MOST_DATED_BARS and bool(_label_columns(sheet))
        kind = "bar" if is_labelled else "line" if in_order and len(sheet) > 1 else "none"
    return measures_chart(sheet, names, kind, points)


def _groups_chart(groups: Aggregates, kind: str, points: int, layout: Layout) -> Draw:
    sheet, keys = laid_out(groups.sheet, layout), groups.result.keys
    names = list(dict.fromkeys([*groups.charted, *layout.columns]))
    if kind in ("candles", "profile"):
        return table_chart(sheet, kind, points)
    if kind == "heatmap":
        return _heatmap(sheet, keys, names, points)
    if kind == "histogram":
        is_bucketed = len(keys) == 1 and sheet.table.kind(keys[0]) in (Kind.NUMBER, Kind.TIME)
        kind = "bar" if is_bucketed else kind
    is_grid = kind == "auto" and len(keys) == 2 and names and len(sheet) > 1
    if is_grid and (grid := heatmap(sheet, (keys[0], keys[1]), names[0], points)):
        return lambda _: grid
    if kind == "auto":
        is_dated = len(keys) == 1 and sheet.table.kind(keys[0]) in (Kind.DATE, Kind.TIMESTAMP)
        kind = "line" if is_dated and len(sheet) > _MOST_DATED_BARS else "bar" if len(sheet) > 1 else "none"
    if kind == "scatter" and len(names) < 2:
        names = [key for key in keys if sheet.table.kind(key) is Kind.NUMBER][:1] + names
    draw = measures_chart(sheet, names, kind, points, keys)

    def annotated(window: Window) -> AnyChart | None:
        chart = draw(window)
        if not isinstance(chart, Chart) or kind == "histogram":
            return chart
        chart = groups.annotated(chart)
        if len(keys) == 1 and window is None:
            chart = with_empty_buckets(chart, sheet, keys[0])
        return replace(relabelled(chart, sheet), x_title=" · ".join(map(sheet.label, keys)))

    return annotated


def measures_chart(sheet: Sheet, names: Sequence[str], kind: str, points: int, x: Sequence[str] = ()) -> Draw:
    if kind == "scatter" and len(names) < 2:
        raise UnsuitableChart("A scatter needs two columns of numbers.")
    if kind == "histogram" and not names:
        raise UnsuitableChart("A histogram needs a column of numbers.")
    if kind == "none" or not names or not len(sheet):
        return lambda _: None
    if kind == "scatter":
        return lambda _: scatter_chart(sheet, names[0], names[1], points)
    if kind == "histogram":
        return lambda _: histogram(sheet, names[0])
    labels = x or [*filter(None, [stamp_of(sheet)])] or _label_columns(sheet)[:2]
    if not x and "symbol" in sheet.table.names and "symbol" not in labels:
        labels = ["symbol", *labels]
    # Bars start from zero, which would flatten prices.
    is_line = kind == "line" or (len(sheet) > 12 and all(sheet.unit(name) is Unit.PRICE for name in names))
    return lambda window: (line_chart if is_line else bar_chart)(sheet, labels, names, points, window)


def _heatmap(sheet: Sheet, keys: Sequence[str], names: Sequence[str], points: int) -> Draw:
    if len(keys) != 2 or not names or not len(sheet):
        raise UnsuitableChart("A heatmap needs two keys and a column of numbers.")
    if (grid := heatmap(sheet, (keys[0], keys[1]), names[0], points)) is None:
        raise UnsuitableChart("These keys repeat, or make too many cells for a heatmap.")
    return lambda _: grid


def _label_columns(sheet: Sheet) -> list[str]:
    names = sheet.table.names[:MOST_COLUMNS]
    return [name for name in names if not sheet.table.kind(name).is_numeric or sheet.unit(name) in CALENDAR]


def _inputs(result: Tabular, behind: Sheet) -> list[str]:
    """The columns that a result's figures were made from."""
    measures = measures_of(behind)
    inputs = (one for name in result.table.names for one in result.hints.get(name, ChartHints()).made_from)
    others = measures_of(behind, [*result.keys, *OHLCV]) or [name for name in measures if name == "close"]
    return [name for name in dict.fromkeys(inputs) if name in measures] or others
