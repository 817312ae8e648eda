"""Views of a market's own bars: with a query's indicators, with some marked, or inside a longer one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.frames.roll_bars import jumps_among
from barb_notebook.frames.setting import Setting
from barb_notebook.instruments.clock import date_of
from barb_notebook.results.charts.colours import ACCENT, MUTED
from barb_notebook.results.charts.model import AnyChart, Candles, Chart, Level, Marks
from barb_notebook.results.charts.paths import fan_chart
from barb_notebook.results.charts.profile import with_profile
from barb_notebook.results.charts.rows import (
    buckets_of,
    candle_chart,
    has_prices,
    mark_spacing,
    measures_of,
    relabelled,
    with_lines,
    with_marks,
)
from barb_notebook.results.charts.thinning import Window
from barb_notebook.results.sheet import Sheet
from barb_notebook.results.tabular import Tabular
from barb_notebook.results.units import Unit
from barb_notebook.results.view import Draw, Style, UnsuitableChart, View
from barb_notebook.results.views import Views, laid_out, measures_chart, table_chart
from barb_notebook.script.checking.plan import Plan
from barb_notebook.script.running.chart_bars import ChartBars
from barb_notebook.stats.fans import Fan
from barb_notebook.wording import listed

_BARS_EITHER_SIDE = 60
_FEWEST_IN_A_STRETCH = 5  # neighbouring rows that are drawn by themselves
_DAY_HINT = "Click a row or a point for its candles."


class BarViews(Views):
    """Of a query's result, whose rows may be bars of its plan."""

    def __init__(self, result: Tabular, style: Style, plan: Plan, fan: Callable[[], Fan]) -> None:
        super().__init__(result, style)
        self._chart_bars, self._fan = None if plan.given else ChartBars(plan, layout=style.layout), fan

    def rows(self, sheet: Sheet, kind: str) -> View:
        if (chart_bars := self._chart_bars_of(sheet)) is None:
            return super().rows(sheet, kind)
        if len(sheet) == chart_bars.count and not chart_bars.picks_rows:
            sheet = replace(sheet, jumps=chart_bars.jumps, resets=chart_bars.resets)
        elif chart_bars.jumps and (np.diff(positions := chart_bars.positions(sheet.table)) > 0).all():
            sheet = replace(sheet, jumps=jumps_among(chart_bars.jumps, positions))
        if len(sheet) and kind in ("auto", "candles"):
            view = _rows_on_bars(chart_bars, sheet, kind, self.points)
        elif len(sheet) and kind == "profile":
            view = _profile_view(_rows_on_bars(chart_bars, sheet, "candles", self.points), chart_bars)
        else:
            view = super().rows(sheet, kind)
        is_price_chart = view.chart_bars is not None and view.bars is None
        if is_price_chart and not chart_bars.has_finer_bars:
            return view
        return opening_bars(view, chart_bars, self.points)

    def paths(self) -> Draw:
        try:
            fan = self._fan()
        except BarbError as error:
            raise UnsuitableChart(str(error)) from None
        return lambda _: fan_chart(fan)

    def opening_bars(self, view: View) -> View:
        chart_bars = self._chart_bars_of(view.sheet)
        return opening_bars(view, chart_bars, self.points) if chart_bars else view

    def _chart_bars_of(self, sheet: Sheet) -> ChartBars | None:
        """The result's bars, if each row of the sheet is one of them."""
        return self._chart_bars if self._chart_bars and self._chart_bars.has_bars_in(sheet.table) else None


def chart_bars_sheet(chart_bars: ChartBars) -> Sheet:
    """Indicators that are worked out again say so, or a `prior_high` of minutes would pass for the day's."""
    setting, redone = chart_bars.setting, chart_bars.indicators if chart_bars.is_redone else []
    labels = {name: f"{name} [{setting.timeframe.name}]" for name in redone}
    tick_size = setting.instrument.tick_size
    return Sheet(
        chart_bars.table,
        chart_bars.units,
        tick_size,
        noun="bar",
        hints=chart_bars.hints,
        labels=labels,
        jumps=chart_bars.jumps,
        resets=chart_bars.resets,
        layout=chart_bars.layout,
    )


def chart_bars_view(title: str, chart_bars: ChartBars, points: int) -> View:
    bars, name = chart_bars_sheet(chart_bars), chart_bars.setting.timeframe.name

    def draw(window: Window) -> Chart | None:
        return relabelled(candle_chart(bars, points, window), bars) if len(bars) else None

    hint = f"{listed(chart_bars.left_out)} cannot be worked out on {name} bars." * bool(chart_bars.left_out)
    view = View(title, bars, draw, hint=hint, chart_bars=chart_bars if len(bars) else None)
    return opening_bars(view, chart_bars, points) if chart_bars.has_finer_bars else view


def with_finer_bars(view: View, setting: Setting, points: int) -> View:
    """A view of some of the setting's bars, in which a day or a longer bar opens the bars inside it."""
    chart_bars = ChartBars.plain(setting)
    if len(view.sheet) == chart_bars.count:
        view = replace(view, chart_bars=chart_bars)
    return opening_bars(view, chart_bars, points) if chart_bars.has_finer_bars else view


def opening_bars(view: View, chart_bars: ChartBars, points: int) -> View:
    """The same view, in which a row opens the bar that it is."""
    opened = partial(_bar_view, chart_bars, view.sheet, points)
    return replace(view, open=opened, hint=f"{view.hint} {_DAY_HINT}".strip())


def marked_chart(bars: Sheet, positions: np.ndarray, name: str, points: int, window: Window) -> Chart:
    """Candles with a mark under those at `positions`. A point stands for the one marked bar that it holds."""
    buckets = buckets_of(bars, points, window)
    chart = candle_chart(bars, points, buckets, with_volume=False)
    candles = chart.panels[0].series[0]
    assert isinstance(candles, Candles)
    counts = np.bincount(buckets.point_of(positions[buckets.holds(positions)]))
    marked = np.flatnonzero(counts)
    texts = [f"{name}: {count:,}" if buckets.size > 1 else name for count in counts[marked]]
    marks = Marks(name, marked, candles.low[marked] - mark_spacing(candles), ACCENT, "triangle-up", texts)
    return replace(with_marks(chart, marks), rows=buckets.only_rows(positions))


def _bar_view(chart_bars: ChartBars, sheet: Sheet, points: int, row: int) -> View:
    """The finer bars inside a row's bar, or its neighbours if there are none."""
    bar = int(chart_bars.positions(sheet.table, slice(row, row + 1))[0])
    stamp = sheet.texts(chart_bars.stamp, np.array([row]))[0]
    if (inside := chart_bars.inside(bar)) is None:
        around = range(max(bar - _BARS_EITHER_SIDE, 0), bar + _BARS_EITHER_SIDE + 1)
        return replace(
            chart_bars_view(f"Around {stamp}", chart_bars, points), opening=around, focus=bar, open=None
        )
    finer, bars = inside
    view = replace(chart_bars_view(stamp, finer, points), opening=bars)
    return (
        _with_values_held(view, chart_bars_sheet(chart_bars), bar, chart_bars)
        if chart_bars.indicators
        else view
    )


def _with_values_held(view: View, longer: Sheet, bar: int, chart_bars: ChartBars) -> View:
    """Says what the query's indicators were on the longer bar, and draws the prices among them as levels."""
    one, timeframe = np.array([bar]), chart_bars.setting.timeframe.name
    texts = {name: f"{name} [{timeframe}] {longer.texts(name, one)[0]}" for name in chart_bars.indicators}
    low, high = (longer.table.numbers(name)[bar] for name in ("low", "high"))
    prices = {name: longer.table.numbers(name)[bar] for name in texts if longer.unit(name) is Unit.PRICE}
    # One further off would flatten the candles.
    near = {texts[name]: price for name, price in prices.items() if 2 * low - high <= price <= 2 * high - low}

    def overlaid(view: View) -> View:
        bars = view.chart_bars.same_bars(chart_bars, range(bar, bar + 1))
        levels = [Level(text, price, MUTED, bars) for text, price in near.items()]
        hint = f"On the bar that you opened: {', '.join(texts.values())}. {view.hint}"
        return replace(_redrawn(view, lambda chart: with_lines(chart, *levels)), hint=hint)

    return replace(overlaid(view), overlaid=overlaid)


def _redrawn(view: View, change: Callable[[Chart], Chart]) -> View:
    def draw(window: Window) -> AnyChart | None:
        chart = view.chart(window)
        return change(chart) if isinstance(chart, Chart) else chart

    return replace(view, chart=draw)


def _rows_on_bars(chart_bars: ChartBars, sheet: Sheet, kind: str, points: int) -> View:
    """Rows picked out by `where` are marked on the period's candles, not drawn as if side by side."""
    is_every_bar = not chart_bars.picks_rows and len(sheet) == chart_bars.count > 1
    if is_every_bar and (has_prices(sheet) or kind == "auto"):
        is_drawn, sheet = bool(measures_of(sheet)), laid_out(sheet, chart_bars.layout)
        return View(
            "All rows", sheet, table_chart(sheet, kind, points), chart_bars=chart_bars if is_drawn else None
        )
    if kind == "auto" and chart_bars.ranked_by in measures_of(sheet) and len(sheet) > 1:
        names = list(dict.fromkeys([str(chart_bars.ranked_by), *chart_bars.layout.columns]))
        return View(
            "All rows", sheet, measures_chart(laid_out(sheet, chart_bars.layout), names, "bar", points)
        )
    bars, positions = (
        laid_out(chart_bars_sheet(chart_bars), chart_bars.layout),
        chart_bars.positions(sheet.table),
    )
    stretch = range(int(positions.min()), int(positions.max()) + 1)
    opening = stretch if len(stretch) == len(positions) >= _FEWEST_IN_A_STRETCH else None

    def draw(window: Window) -> Chart:
        buckets = buckets_of(bars, points, window or opening)
        if opening and buckets.start >= opening.start and buckets.stop <= opening.stop:
            return replace(candle_chart(bars, points, buckets), rows=buckets.only_rows(positions))
        return marked_chart(bars, positions, "matching rows", points, buckets)

    return View(
        "All rows", sheet, draw, bars=bars, positions=positions, opening=opening, chart_bars=chart_bars
    )


def _profile_view(candles: View, chart_bars: ChartBars) -> View:
    bars = candles.opening or range(chart_bars.count)
    try:
        profile = chart_bars.profile(bars)
    except BarbError as error:
        raise UnsuitableChart(str(error)) from None
    dates = " to ".join(dict.fromkeys(str(date_of(day)) for day in chart_bars.dates_of(bars)))

    def overlaid(view: View) -> View:
        return _redrawn(view, lambda chart: with_profile(chart, profile, dates))

    return replace(overlaid(candles), opening=bars, overlaid=overlaid)
