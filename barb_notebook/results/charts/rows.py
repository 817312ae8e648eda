"""Charts of a table's rows: candles with indicators over or under them, lines, bars or a scatter."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from barb_notebook.engine.kinds import Kind
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.results.charts.axes import LETTER_WIDTH
from barb_notebook.results.charts.colours import MUTED, PALETTE
from barb_notebook.results.charts.model import (
    Bars,
    Candles,
    Chart,
    Level,
    Line,
    Marks,
    Panel,
    Scatter,
    Series,
    Times,
)
from barb_notebook.results.charts.thinning import USUAL_POINTS, Buckets, Window
from barb_notebook.results.charts.zones import with_zones
from barb_notebook.results.formats import Format
from barb_notebook.results.layout import CANDLES
from barb_notebook.results.sheet import MOST_COLUMNS, Sheet
from barb_notebook.results.units import CALENDAR, PRICES, ChartHints, Unit
from barb_notebook.wording import counted, shortened

MOST_SERIES = 6
MOST_PANELS = 3
_LOWER_PANEL = 90
_SHORTEST_RUN = 3  # points, on average, between a line's breaks


def stamp_of(sheet: Sheet) -> str | None:
    """The column that places each row in time."""
    kinds = {name: sheet.table.kind(name) for name in sheet.table.names[:MOST_COLUMNS]}
    stamps = (name for wanted in (Kind.TIMESTAMP, Kind.DATE) for name in kinds if kinds[name] is wanted)
    return next(stamps, None)


def measures_of(sheet: Sheet, leaving_out: Sequence[str] = ()) -> list[str]:
    return [
        name
        for name in sheet.table.names[:MOST_COLUMNS]
        if name not in leaving_out and sheet.table.kind(name).is_numeric and sheet.unit(name) not in CALENDAR
    ]


def has_prices(sheet: Sheet) -> bool:
    return all(name in sheet.table.names and sheet.table.kind(name) is Kind.NUMBER for name in PRICES)


def labels_of(sheet: Sheet, names: Sequence[str], buckets: Buckets) -> list[str]:
    """A point that joins several rows is named by its first and its last."""

    def texts(rows: np.ndarray) -> list[str]:
        if not names:
            return [f"{row + 1:,}" for row in rows]
        return [" · ".join(parts) for parts in zip(*(sheet.texts(n, rows) for n in names), strict=True)]

    starts = buckets.edges[:-1]
    labels = texts(starts)
    if buckets.size > 1:
        labels = list(map(_spanning, labels, texts(buckets.edges[1:] - 1)))
    if [sheet.table.kind(name) for name in names] in ([Kind.TIMESTAMP], [Kind.DATE]):
        times = pd.DatetimeIndex(sheet.table.rows(starts, names)[names[0]])
        if times.is_monotonic_increasing:
            return Times(labels, times.tz_localize(None), buckets.size > 1)
    return labels


def buckets_of(sheet: Sheet, points: int, window: Window = None) -> Buckets:
    """The rows of a candle chart. One session's bars are never joined, unless `points` has been lowered."""
    rows, stamp = window or range(len(sheet)), stamp_of(sheet)
    if isinstance(rows, range) and stamp and USUAL_POINTS <= points < len(rows) <= MINUTES_PER_DAY:
        first, last = sheet.table.rows(np.array([rows[0], rows[-1]]), [stamp])[stamp]
        points = len(rows) if abs(last - first) < pd.Timedelta(days=1) else points
    return Buckets.fitting(rows, points)


def candle_chart(sheet: Sheet, points: int, window: Window = None, with_volume: bool = True) -> Chart:
    """The sheet's open, high, low and close, with its price levels over them and its other numbers below."""
    buckets = buckets_of(sheet, points, window)
    candles = buckets.candles("price", *map(sheet.table.numbers, PRICES))
    layout = sheet.layout
    names = measures_of(sheet, [name for name in (*PRICES, "volume") if name not in _placed(sheet)])
    over = [name for pane in layout.panes if CANDLES in pane for name in pane]
    price: list[Series] = [candles, *jump_marks(sheet, buckets, candles.low - 2 * mark_spacing(candles))]
    below: list[str] = []
    # Each condition has a height of its own over the candle, so that two on one bar both show.
    lifts = count(1)
    for name in _first_few(sheet, names):
        values, colour = sheet.table.numbers(name), _colour(names, name)
        if name in _placed(sheet) and name not in over:
            below.append(name)
        elif sheet.table.kind(name) is Kind.CONDITION:
            held = np.flatnonzero(buckets.highest(values) == 1)
            heights = candles.high[held] + next(lifts) * mark_spacing(candles)
            price.append(Marks(name, held, heights, colour, "diamond", [name] * len(held)))
        elif name in over or _is_level(sheet, name, buckets.last(values), candles.close):
            price.append(
                Line(name, _last_known(buckets, values), colour, breaks=_breaks(sheet, name, buckets))
            )
        else:
            below.append(name)
    groups = alike(sheet, below)
    panels = [Panel(price, sheet.format("close"), height=280)]
    panels += [_line_panel(sheet, group, names, buckets, _LOWER_PANEL) for group in groups]
    if with_volume and len(groups) < 2 and "volume" in measures_of(sheet, names):
        volume = buckets.total(sheet.table.numbers("volume"))
        if (volume > 0).any():
            panels.append(Panel([Bars("volume", volume, MUTED)], Format(Unit.COUNT, 0), "volume", 50))
    joined = f"Each candle joins {_so_many(sheet, buckets, 'bar')}, keeping their high and low."
    if names:
        joined += " A line shows the last value" + (", and its band the range." if groups else ".")
    drawn = [series.name for panel in panels for series in panel.series]
    return _chart(sheet, [*filter(None, [stamp_of(sheet)])], buckets, panels, joined, names, drawn)


def jump_marks(sheet: Sheet, buckets: Buckets, heights: np.ndarray) -> list[Marks]:
    """The rolls or splits among these rows, since prices are drawn as they traded and seem to leap there."""
    rows = np.array(sorted(sheet.jumps), np.int64)
    if not len(rows := rows[buckets.holds(rows)]):
        return []
    points, texts = buckets.point_of(rows), [sheet.jumps[row] for row in rows.tolist()]
    name = "split" if texts[0].endswith("split") else "roll"
    return [Marks(name, points, heights[points], MUTED, "square", texts, ruled=True)]


def mark_spacing(candles: Candles) -> float:
    """The distance in price that is about a mark's height on the chart."""
    return float(np.fmax.reduce(candles.high) - np.fmin.reduce(candles.low)) * 0.04


def line_chart(
    sheet: Sheet, x: Sequence[str], names: Sequence[str], points: int, window: Window = None
) -> Chart:
    """These columns against the labels in the `x` columns. Columns in the same unit share a panel."""
    buckets = Buckets.fitting(window or range(len(sheet)), points)
    groups = alike(sheet, _first_few(sheet, names) or names, MOST_PANELS)
    panels = [_line_panel(sheet, group, names, buckets, panel_height(len(groups))) for group in groups]
    for place, (name, *_) in enumerate(groups):
        if sheet.unit(name) is Unit.PRICE and not _symbols(sheet, name):
            marks = jump_marks(sheet, buckets, buckets.last(sheet.table.numbers(name)))
            panels[place] = replace(panels[place], series=[*panels[place].series, *marks])
    joined = (
        f"Each point stands for {_so_many(sheet, buckets, sheet.noun)}: "
        "the line is the last of them, and the band runs from their lowest to their highest."
    )
    return _chart(sheet, x, buckets, panels, joined, names, [name for group in groups for name in group])


def bar_chart(
    sheet: Sheet, x: Sequence[str], names: Sequence[str], points: int, window: Window = None
) -> Chart:
    """A bar for each row. Bars cannot be thinned, so too many rows are drawn as a line with a band."""
    buckets = Buckets.fitting(window or range(len(sheet)), points * 2)  # a bar is one number, not four
    if buckets.size > 1:
        return line_chart(sheet, x, names, points, window)
    groups = alike(sheet, _first_few(sheet, names) or names, MOST_PANELS)
    panels = []
    for group in groups:
        series = [
            Bars(name, buckets.first(sheet.table.numbers(name)), _colour(names, name)) for name in group
        ]
        if len(series) == 1 and (series[0].values < 0).any():
            series = [replace(series[0], colour=None)]
        panels.append(_panel(sheet, series, panel_height(len(groups))))
    return _chart(sheet, x, buckets, panels, "", names, [name for group in groups for name in group])


def scatter_chart(sheet: Sheet, x: str, y: str, points: int) -> Scatter:
    """Every row, or evenly spaced ones together with those that hold either column's extremes."""
    across, up = sheet.table.numbers(x), sheet.table.numbers(y)
    rows, caption, most = np.flatnonzero(np.isfinite(across) & np.isfinite(up)), "", points * 5
    if len(rows) > most:
        extremes = [find(values[rows]) for values in (across, up) for find in (np.argmin, np.argmax)]
        total, rows = (
            len(rows),
            rows[np.union1d(np.linspace(0, len(rows) - 1, most - 4).astype(int), extremes)],
        )
        caption = f"Showing {len(rows):,} of {total:,} points: evenly spaced rows, and the extremes."
    return Scatter(x, y, across[rows], up[rows], rows, sheet.format(x), sheet.format(y), caption)


def alike(sheet: Sheet, names: Sequence[str], most: int | None = None) -> list[list[str]]:
    """The columns in groups that share an axis: as the user chose, and then by their unit and symbol."""
    groups: dict[object, list[str]] = {}
    for name in names:
        unit = sheet.unit(name)
        if name not in _placed(sheet):
            symbols = _symbols(sheet, name) if unit in (Unit.PRICE, Unit.POINTS) else ()
            groups.setdefault(name if unit in (Unit.PLAIN, Unit.COUNT) else (unit, symbols), []).append(name)
    return [*sheet.layout.among(names), *list(groups.values())[:most]]


def panel_height(count: int) -> int:
    return {1: 230, 2: 150}.get(count, 115)


def with_marks(chart: Chart, *marks: Marks) -> Chart:
    top, *others = chart.panels
    shown = [one for one in marks if len(one.points)]
    return replace(chart, panels=[replace(top, series=[*top.series, *shown]), *others])


def with_lines(chart: Chart, *lines: Line | Level) -> Chart:
    """These over the top panel. A level that runs over none of the chart's bars is left out."""
    top, *others = chart.panels
    series = [one for one in lines if isinstance(one, Line)]
    levels = [one for one in lines if isinstance(one, Level) and chart.points_of(one.bars)]
    top = replace(top, series=[*top.series, *series], levels=[*top.levels, *levels])
    return replace(chart, panels=[top, *others])


def relabelled(chart: Chart, sheet: Sheet) -> Chart:
    """With the sheet's labels in place of its columns' names."""
    panels = [
        replace(
            panel,
            title=sheet.label(panel.title),
            series=[replace(one, name=sheet.label(one.name)) for one in panel.series],
        )
        for panel in chart.panels
    ]
    return replace(chart, panels=panels)


def _chart(
    sheet: Sheet,
    x: Sequence[str],
    buckets: Buckets,
    panels: Sequence[Panel],
    if_thinned: str,
    names: Sequence[str],
    drawn: Sequence[str],
) -> Chart:
    panels, drawn = with_zones(panels, sheet, buckets), [*drawn, *sheet.layout.columns]
    missing = shortened(", ".join(name for name in names if name not in drawn), 200)
    said = [if_thinned if buckets.size > 1 else "", f"Not drawn: {missing}." if missing else ""]
    edges = buckets.edges
    rows = np.where(np.diff(edges) == 1, edges[:-1], -1)
    return Chart(labels_of(sheet, x, buckets), panels, " ".join(filter(None, said)), edges, rows)


def _line_panel(
    sheet: Sheet, group: Sequence[str], names: Sequence[str], buckets: Buckets, height: int
) -> Panel:
    hints = {name: sheet.hints.get(name, ChartHints()) for name in group}
    series = [
        Bars(name, buckets.last(sheet.table.numbers(name)), None)
        if hint.as_bars
        else replace(
            buckets.line(name, sheet.table.numbers(name), _colour(names, name)),
            breaks=_breaks(sheet, name, buckets),
        )
        for name, hint in hints.items()
    ]
    guides = sorted({guide for hint in hints.values() for guide in hint.guides})
    return replace(_panel(sheet, series, height), levels=[Level("", guide, MUTED) for guide in guides])


def _placed(sheet: Sheet) -> list[str]:
    return [name for pane in sheet.layout.panes for name in pane]


def _first_few(sheet: Sheet, names: Sequence[str]) -> list[str]:
    """Those that the user has named are drawn wherever they stand, but a condition is not also shaded."""
    shaded = [zone[0] for zone in sheet.layout.zones if len(zone) == 1]
    few = [name for at, name in enumerate(names) if at < MOST_SERIES or name in sheet.layout.columns]
    return [name for name in few if name not in shaded]


def _symbols(sheet: Sheet, name: str) -> tuple[str, ...]:
    return sheet.hints.get(name, ChartHints()).symbols


def _breaks(sheet: Sheet, name: str, buckets: Buckets) -> list[int]:
    """None if they would leave the line in crumbs."""
    rows = sheet.resets.get(name, np.arange(0))
    points = np.unique(buckets.point_of(rows[buckets.holds(rows)]))
    return points.tolist() if len(points) * _SHORTEST_RUN < len(buckets.edges) else []


def _so_many(sheet: Sheet, buckets: Buckets, noun: str) -> str:
    is_whole = buckets.stop - buckets.start == len(sheet)
    return f"{buckets.size:,} of {counted(len(sheet), noun)}" if is_whole else counted(buckets.size, noun)


def _spanning(first: str, last: str) -> str:
    """From one to the other, without repeating a date that they share."""
    date, space, _ = first.rpartition(" ")
    return first if first == last else f"{first} to {last.removeprefix(date + space)}"


def _panel(sheet: Sheet, series: Sequence[Line | Bars], height: int) -> Panel:
    formats = [sheet.format(one.name) for one in series]
    shown = max(formats, key=lambda one: one.decimals)
    if len({(one.scale, one.suffix) for one in formats}) > 1:  # in a pane that the user chose
        shown = Format(decimals=shown.decimals)
    first = series[0]
    # A name too long to stand beside its panel goes in the legend, which needs a colour to point to.
    is_title = len(series) == 1 and (len(first.name) * LETTER_WIDTH <= height or first.colour is None)
    return Panel(series, shown, first.name if is_title else "", height)


def _colour(names: Sequence[str], name: str) -> str:
    return PALETTE[names.index(name) % len(PALETTE)]


def _last_known(buckets: Buckets, values: np.ndarray) -> np.ndarray:
    """A level that is null on most bars, such as a pivot, must not vanish when thinned."""
    last = buckets.last(values)
    return np.where(np.isnan(last), buckets.highest(values), last) if np.isnan(last).any() else last


def _is_level(sheet: Sheet, name: str, values: np.ndarray, closes: np.ndarray) -> bool:
    """A column of unknown unit, from SQL or a user's function, is a level if it stays near the close."""
    if _symbols(sheet, name):
        return False
    if sheet.unit(name) is not Unit.PLAIN:
        return sheet.unit(name) is Unit.PRICE
    known = np.isfinite(values) & np.isfinite(closes)
    return bool(known.any() and np.mean(np.abs(values - closes)[known] <= 0.15 * np.abs(closes[known])) > 0.8)
