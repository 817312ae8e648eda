"""The bars around a row or a trade, which Explore opens on a click."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from barb_notebook.data.bars import OHLCV
from barb_notebook.markets.clock import date_of
from barb_notebook.script.frame import build_frame
from barb_notebook.script.kinds import Kind
from barb_notebook.script.setting import Setting, finest_timeframe
from barb_notebook.script.table import ArrayTable, Column
from barb_notebook.script.timeframe import DAILY
from barb_widgets.charts.model import Chart, Marks
from barb_widgets.charts.rows import candle_chart, with_marks
from barb_widgets.charts.thinning import Buckets
from barb_widgets.explore.view import View
from barb_widgets.style import ACCENT
from barb_widgets.tables import Sheet

_BARS_EITHER_SIDE = 60
DAY_HINT = "Click a row or a point for its candles."


def bars_sheet(setting: Setting, choose: Callable[[np.ndarray], slice] | None = None) -> Sheet:
    """The setting's bars. `choose` picks some of them, given all their stamps."""
    frame = build_frame(setting)
    stamp = Kind.TIMESTAMP if setting.timeframe.is_intraday else Kind.DATE
    rows = choose(frame.column(stamp)) if choose else slice(None)
    kinds = {stamp.value: stamp, **dict.fromkeys(OHLCV, Kind.NUMBER)}
    columns = {name: Column(frame.column(name)[rows], kind) for name, kind in kinds.items()}
    return Sheet.of(
        ArrayTable(columns, setting.instrument.zone), tick_size=setting.instrument.tick_size, noun="bar"
    )


def stamps_of(bars: Sheet) -> np.ndarray:
    """Days since 1970, or for intraday bars UTC minutes."""
    return bars.table.numbers(bars.table.names[0])


def bar_view(setting: Setting, stamp: int, points: int) -> View:
    """The finer bars inside the bar with this stamp, or its neighbours if there are none."""
    intraday = setting.dataset.intraday
    if not setting.timeframe.is_intraday:
        first, last = (int(day[0]) for day in setting.timeframe.days_around(np.array([stamp])))
        if setting.timeframe.spans_dates:
            return _inside(replace(setting, timeframe=DAILY), first, last, points)
        if intraday is not None and intraday.between(first, last) is not None:
            return _inside(replace(setting, timeframe=finest_timeframe(setting.dataset)), first, last, points)
    return _around(setting, stamp, points)


def marked_chart(bars: Sheet, positions: np.ndarray, name: str, points: int, window: range | None) -> Chart:
    """Candles with a mark under those at `positions`. A point stands for the one marked bar that it holds."""
    chart, buckets = candle_chart(bars, points, window), Buckets.fitting(window or range(len(bars)), points)
    counts = np.bincount(buckets.point_of(positions[buckets.holds(positions)]))
    marked, lows = np.flatnonzero(counts), buckets.lowest(bars.table.numbers("low"))
    below = (np.nanmax(buckets.highest(bars.table.numbers("high"))) - np.nanmin(lows)) * 0.03
    texts = [f"{name}: {count:,}" if buckets.size > 1 else name for count in counts[marked]]
    marks = Marks(name, marked, lows[marked] - below, ACCENT, "triangle-up", texts)
    return replace(with_marks(chart, marks), rows=buckets.only_rows(positions))


def _inside(setting: Setting, first: int, last: int, points: int) -> View:
    bars = bars_sheet(replace(setting, dataset=setting.dataset.between(first, last)))
    dates = str(date_of(first)) if first == last else f"{date_of(first)} to {date_of(last)}"
    view = View(
        f"{dates}, {setting.timeframe.name} bars",
        bars,
        lambda window: candle_chart(bars, points, window) if len(bars) else None,
    )
    if setting.timeframe.is_intraday:
        return view
    return replace(view, open=lambda row: bar_view(setting, int(stamps_of(bars)[row]), points), hint=DAY_HINT)


def _around(setting: Setting, stamp: int, points: int) -> View:
    def choose(stamps: np.ndarray) -> slice:
        at = int(np.searchsorted(stamps, stamp))
        return slice(max(0, at - _BARS_EITHER_SIDE), at + _BARS_EITHER_SIDE + 1)

    bars = bars_sheet(setting, choose)
    chosen = np.searchsorted(stamps_of(bars), [stamp])
    return View(
        f"{setting.timeframe.name} bars around {bars.texts(bars.table.names[0], chosen)[0]}",
        bars,
        lambda window: marked_chart(bars, chosen, "chosen bar", points, window),
    )
