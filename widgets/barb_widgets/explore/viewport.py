"""One view as it is being explored: which of its bars are on the chart, and so which rows in the table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.instruments import MINUTES_PER_DAY
from barb_notebook.results import Sheet, View, find_bar
from barb_notebook.results.charts import AnyChart, Buckets, Chart, Times, stamp_of
from barb_notebook.script import ChartBars, chart_bars_view
from barb_widgets.explore.paged_table import PagedTable

_MOST_UNJOINED = MINUTES_PER_DAY  # so that any one session fits
_JOINED_POINTS = 480
_USUAL_BARS = 240
_FEWEST_BARS = 40  # on arriving from another timeframe
_MOST_SPARE_POINTS = 240  # drawn beyond each edge, so that a drag finds bars already there
_MOST_STILL_POINTS = 60


class _Place(NamedTuple):
    chart_bars: ChartBars
    window: range
    bar: tuple[ChartBars, range] | None  # under the crosshair


class Viewport:
    """`whole` and `window` count the chart's bars. Both are empty if it is not a chart that pans."""

    chart: AnyChart | None
    whole: range
    window: range
    focus: int | None  # the bar that the crosshair rests on

    def __init__(self, view: View, row: int | None = None) -> None:
        self.row = row  # of the view before, which opened this one
        self._home = view
        self._arrival: tuple[_Place, range, int | None] | None = None  # from where, at what window and focus
        self._enter(view, view.opening)

    @property
    def bars(self) -> Sheet:
        return self.view.sheet if self.view.bars is None else self.view.bars

    @property
    def is_dated(self) -> bool:
        is_counted = bool(self.whole) and len(self.bars) == len(self.whole)
        return is_counted and isinstance(self.chart, Chart) and isinstance(self.chart.labels, Times)

    def look_at(self, start: int, stop: int) -> None:
        """Draw these bars, or as many of them nearby if they reach past an end."""
        length = min(max(stop - start, 1), len(self.whole))
        start = max(min(start, self.whole.stop - length), self.whole.start)
        self.window = window = range(start, start + length)
        size = 1 if length <= _MOST_UNJOINED else -(-length // _JOINED_POINTS)
        spare = min(length // 2, _MOST_SPARE_POINTS * size)
        # Buckets start on multiples of their size, or joined candles would change shape during a drag.
        first, last = (start - spare) // size * size, -(-(window.stop + spare) // size) * size
        self.chart = self.view.chart(Buckets(max(first, self.whole.start), min(last, self.whole.stop), size))
        if (positions := self.view.positions) is not None:
            self.table.narrow_to(np.flatnonzero((positions >= window.start) & (positions < window.stop)))
        elif self._rows_are_bars:
            self.table.narrow_to(window)

    def show_latest(self) -> None:
        self.look_at(self.whole.stop - self._close_up, self.whole.stop)

    def rest_on(self, bar: int) -> None:
        """Bring a bar to the middle, under the crosshair."""
        self.focus = bar
        self.look_at(start := bar - self._close_up // 2, start + self._close_up)
        self._choose_focus()

    def go_to(self, text: str) -> str:
        """Gives a remark if no bar holds that moment."""
        stamp, chart_bars = stamp_of(self.bars), self.view.chart_bars
        assert stamp is not None
        found = find_bar(self.bars.table, stamp, text, chart_bars.setting.timeframe if chart_bars else None)
        self.rest_on(found.row)
        return found.remark

    def choose_timeframe(self, name: str) -> None:
        """Keep to the dates in view, or to those around the place if they would be too many bars."""
        shown, home = self.view.chart_bars, self._home.chart_bars
        assert shown is not None and home is not None
        chosen = home.on(next(timeframe for timeframe in shown.timeframes if timeframe.name == name))
        place = self._place(shown)
        if not (bars := chosen.same_bars(place.chart_bars, place.window)):
            raise BarbError(f"No {name} bars are loaded for the dates in view. Move to other dates first.")
        focus = None
        if place.bar and (inside := chosen.same_bars(place.bar[0], place.bar[1])):
            focus = inside.start
        if len(bars) > _MOST_UNJOINED:
            is_latest = place.window.stop == place.chart_bars.count
            middle = focus if focus is not None else bars.stop if is_latest else bars[len(bars) // 2]
            bars = range(middle - _USUAL_BARS // 2, middle + _USUAL_BARS // 2)
        spare = max(_FEWEST_BARS - len(bars), 0) // 2 * (chosen is not place.chart_bars)
        view = self._home if chosen is home else chart_bars_view(self._home.title, chosen, _USUAL_BARS)
        if chosen is not home and self._home.overlaid:
            view = self._home.overlaid(view)
        self._enter(replace(view, focus=focus), range(bars.start - spare, bars.stop + spare))
        self._arrival = place, self.window, focus

    def _place(self, shown: ChartBars) -> _Place:
        """What has not been moved since the last change of timeframe is still known as finely as before."""
        bar = None
        if self.focus is not None and self.focus in self.window:
            bar = shown, range(self.focus, self.focus + 1)
        if self._arrival is None:
            return _Place(shown, self.window, bar)
        before, window, focus = self._arrival
        place = before if window == self.window else _Place(shown, self.window, bar)
        return place._replace(bar=before.bar if bar and focus == self.focus else bar)

    @property
    def _close_up(self) -> int:
        """How many bars to show one by one: as many as now, if they are not joined."""
        return len(self.window) if len(self.window) <= _USUAL_BARS * 2 else _USUAL_BARS

    @property
    def _rows_are_bars(self) -> bool:
        return self.bars is self.view.sheet and len(self.whole) == len(self.bars)

    def _enter(self, view: View, window: range | None) -> None:
        self.view, self.table, self.focus = view, PagedTable(view.sheet), view.focus
        self.chart = None
        if len(self.bars) and (window or view.bars is not None or view.chart_bars):
            self.whole = range(len(self.bars))
        else:
            self.chart = view.chart(None)
            self.whole = _movable_bars(self.chart)
        self.window = self.whole
        if self.whole:
            is_long = self._rows_are_bars and len(self.whole) > _MOST_UNJOINED and stamp_of(self.bars)
            window = window or (self.whole[-_USUAL_BARS:] if is_long else self.whole)
            self.look_at(window.start, window.stop)
            self._choose_focus()

    def _choose_focus(self) -> None:
        if self.focus is not None and self._rows_are_bars:
            self.table.choose(self.focus)


def _movable_bars(chart: AnyChart | None) -> range:
    """All the bars of a chart over time or of a long one. A few named groups have nowhere to pan to."""
    if not isinstance(chart, Chart) or chart.edges is None:
        return range(0)
    bars = range(chart.edges[0], chart.edges[-1])
    return bars if isinstance(chart.labels, Times) or len(bars) > _MOST_STILL_POINTS else range(0)
