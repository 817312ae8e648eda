"""A ledger's charts: its equity, its trades on the candles, and one position with its levels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from barb_notebook.backtest import figures
from barb_notebook.backtest.daily import Daily
from barb_notebook.backtest.drawing import Curves, Drawing, MovingLevel, TradeLevel
from barb_notebook.backtest.figures import money
from barb_notebook.backtest.ledger import Ledger
from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.positions import Positions
from barb_notebook.backtest.records import EXIT_REASONS
from barb_notebook.backtest.strategy.state import STATE
from barb_notebook.data.bars import OHLCV
from barb_notebook.engine.kinds import Kind
from barb_notebook.frames.roll_bars import jumps_among, named_jumps
from barb_notebook.results.charts.colours import ACCENT, AMBER, DOWN, MUTED, UP
from barb_notebook.results.charts.model import Chart, Level, Line, Marks, Panel, Symbol
from barb_notebook.results.charts.rows import buckets_of, candle_chart, labels_of, with_lines, with_marks
from barb_notebook.results.charts.thinning import Buckets, Window
from barb_notebook.results.formats import Format, value_text
from barb_notebook.results.layout import Layout
from barb_notebook.results.sheet import Sheet
from barb_notebook.results.table import ArrayTable, Column
from barb_notebook.results.units import Unit
from barb_notebook.results.view import UnsuitableChart, View
from barb_notebook.results.views import laid_out
from barb_notebook.script import Plan, chart_bars_sheet, with_finer_bars
from barb_notebook.script.for_graphs import Evaluator, Scope, per_row

_MOST_MARKED = 150
_BARS_EITHER_SIDE = 20
_MOST_EXITS_NAMED = 4
_COLOURS = {"entry": ACCENT, "stop": DOWN, "target": UP, "exit": AMBER}


def equity_panels(curves: Curves, buckets: Buckets, tick_size: float | None = None) -> list[Panel]:
    lines = [buckets.line("equity" if curves.name == "points" else curves.name, curves.equity, ACCENT)]
    if curves.held is not None:
        holding = buckets.last(curves.held)
        flattens_equity = bool(0 < np.ptp(lines[0].values) * 5 < np.ptp(holding))
        lines.insert(0, Line("buy & hold", holding, MUTED, hidden=flattens_equity))
    drawdown = Line("drawdown", buckets.lowest(curves.drawdown), DOWN, filled=True)
    return [
        Panel(lines, Format.fitting(lines[0].values, curves.unit, tick_size), curves.name, 170),
        Panel([drawdown], Format.fitting(drawdown.values, curves.drawdown_unit, tick_size), "drawdown", 70),
    ]


def date_labels(dates: np.ndarray, buckets: Buckets) -> list[str]:
    return labels_of(Sheet.of(ArrayTable({"date": Column(dates, Kind.DATE)}, "UTC")), ["date"], buckets)


def daily_chart(daily: Daily, drawdown: np.ndarray, points: int) -> Chart:
    """The money made by each date's close, which needs no bars."""
    buckets = Buckets.fitting(range(len(daily.dates)), points)
    panels = equity_panels(Curves("money", Unit.RATIO, daily.money, None, drawdown, Unit.RATIO), buckets)
    return Chart(date_labels(daily.dates, buckets), panels)


def position_view(
    ledger: Positions,
    place: int,
    bars: Sheet,
    bar_at: Callable[[np.ndarray], np.ndarray],
    points: int,
    levels: Iterable[TradeLevel | MovingLevel] = (),
) -> View:
    """One position of any ledger, with all its fills. `bar_at` finds the ledger's places among `bars`."""
    rows = ledger.rows[ledger.firsts[place] : ledger.lasts[place] + 1]
    entries, exits = bar_at(rows["entry_row"]), bar_at(rows["exit_row"])
    first, last, price = int(entries.min()), int(exits.max()), bars.format("close")
    opening = range(max(first - _BARS_EITHER_SIDE, 0), min(last + _BARS_EITHER_SIDE + 1, len(bars)))
    opener, side = ledger.openers[place], "long" if rows["side"][0] > 0 else "short"
    entry = TradeLevel(
        f"{side} entry", "entry", float(ledger.rows["entry_price"][opener]), range(first, last + 1)
    )
    reasons = [EXIT_REASONS[one] for one in ledger.reasons[ledger.firsts[place] : ledger.lasts[place] + 1]]
    if not isinstance(ledger, Ledger):  # a list of fills does not say why each was made
        reasons = ["exit"] * len(reasons)
    left = (
        TradeLevel(f"exit ({reason})".removesuffix(" (exit)"), "exit", float(at), range(first, int(bar) + 1))
        for reason, at, bar in zip(reasons, rows["exit_price"], exits, strict=True)
    )
    drawn = [entry, *levels, *list(dict.fromkeys(left))[-_MOST_EXITS_NAMED:]]

    def said(row: int) -> str:
        units = rows["quantity"][row] * ledger.contracts
        return f"{reasons[row]}: {units:g} at {price(rows['exit_price'][row])}"

    def chart(window: Window) -> Chart:
        buckets = buckets_of(bars, points, window or opening)
        marked = _marked(candle_chart(bars, points, buckets), buckets, entries, exits, rows, price, said)
        return with_lines(marked, *(_line(level, bars, buckets) for level in drawn))

    entered = value_text(ledger.stamps_at(ledger.rows["entry_row"][[opener]]).to_pandas(ledger.zone)[0])
    size = f"{ledger.quantities[place] * ledger.contracts:,.6g}"
    return View(
        f"Trade of {entered}, {side} {size}: {_made(ledger, place)}",
        bars,
        chart,
        opening=opening,
        focus=first,
    )


def _made(ledger: Positions, place: int) -> str:
    amounts = [money(ledger.money[place], ledger.currency)] * bool(np.isfinite(ledger.money[place]))
    amounts += [f"{ledger.percents[place]:.2f}%"] if ledger.measure == "percent" else []
    return ", ".join([*amounts, f"{figures.points(ledger.points[place])} points"])


def _marked(
    chart: Chart,
    buckets: Buckets,
    entries: np.ndarray,
    exits: np.ndarray,
    rows: np.ndarray,
    price: Format,
    of_exit: Callable[[int], str],
) -> Chart:
    """`entries` and `exits` are the bars of these ledger rows."""

    def marks(name: str, end: str, chosen: np.ndarray, colour: str, symbol: Symbol) -> Marks:
        bars = entries if end == "entry" else exits
        chosen = np.flatnonzero(chosen & buckets.holds(bars))
        prices = rows[f"{end}_price"][chosen]
        texts = (
            [f"{name} at {price(at)}" for at in prices]
            if end == "entry"
            else list(map(of_exit, chosen.tolist()))
        )
        return Marks(name, buckets.point_of(bars[chosen]), prices, colour, symbol, texts)

    return with_marks(
        chart,
        marks("long", "entry", rows["side"] > 0, ACCENT, "triangle-up"),
        marks("short", "entry", rows["side"] < 0, ACCENT, "triangle-down"),
        marks("exit, won", "exit", rows["pnl"] > 0, UP, "circle"),
        marks("exit, lost or even", "exit", rows["pnl"] <= 0, DOWN, "circle"),
    )


@dataclass(frozen=True, eq=False)
class Trades:
    run: Performance
    plan: Plan
    sheet: Sheet  # the positions
    points: int
    layout: Layout

    def view(self) -> View:
        hint = "Click a trade for its candles, levels and indicators."
        return View("All trades", self.sheet, self.chart, self._trade_view, hint, self._bars, self._ends[0])

    def chart(self, window: Window = None) -> Chart:
        buckets = buckets_of(self._bars, self.points, window)
        candles = candle_chart(self._bars, self.points, buckets, with_volume=False)
        entries, exits = self._ends
        chart = self._with_positions(candles, buckets)
        opened = buckets.only_rows(entries)
        rows = np.where(opened < 0, buckets.only_rows(exits), opened)
        panels = equity_panels(self._drawing.curves, buckets, self.sheet.tick_size)
        return replace(
            chart, panels=[replace(chart.panels[0], height=210), *chart.panels[1:], *panels], rows=rows
        )

    def equity_chart(self) -> Chart:
        buckets = Buckets.fitting(range(len(self._bars)), self.points)
        thinned = f"Each point stands for {buckets.size:,} bars, and the band keeps their extremes."
        labels = labels_of(self._bars, self._bars.table.names[:1], buckets)
        panels = equity_panels(self._drawing.curves, buckets, self.sheet.tick_size)
        return Chart(labels, panels, thinned * (buckets.size > 1))

    @cached_property
    def _drawing(self) -> Drawing:
        return Drawing(self.run, self.plan)

    @cached_property
    def _bars(self) -> Sheet:
        """Those that were traded. Around a holdout they are not all neighbours."""
        window = self.run.window
        rows = window.extent if len(window.runs) == 1 else self._drawing.traded + window.extent.start
        frame = window.traded_bars.frame
        stamp = Kind.TIMESTAMP if frame.setting.timeframe.is_intraday else Kind.DATE
        kinds = {stamp.value: stamp, **dict.fromkeys(OHLCV, Kind.NUMBER)}
        columns = {name: Column(frame.column(name)[rows], kind) for name, kind in kinds.items()}
        units = {}
        for name in self.layout.columns:
            if node := self.run.ledger.rules.mapped.get(name):
                if STATE.is_read_by(node):
                    raise UnsuitableChart(f"{name} reads the strategy's state, so it cannot be drawn.")
                values = per_row(Evaluator(Scope.of_frame(frame, window.extent)).value(node), len(frame))
                columns[name], units[name] = node.column(values[rows]), node.facts.unit
        bars = Sheet.of(
            ArrayTable(columns, frame.setting.instrument.zone), units, self.sheet.tick_size, noun="bar"
        )
        return replace(laid_out(bars, self.layout), jumps=jumps_among(named_jumps(frame), rows))

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The one of `_bars` on which each position began, and that on which it ended."""
        drawing, ledger = self._drawing, self.run.ledger
        ends = (drawing.entry_bars[ledger.openers], drawing.exit_bars[ledger.lasts])
        return np.searchsorted(drawing.traded, ends[0]), np.searchsorted(drawing.traded, ends[1])

    def _with_positions(self, chart: Chart, buckets: Buckets) -> Chart:
        """Each one's first entry and last exit."""
        (entries, exits), ledger, price = self._ends, self.run.ledger, self._bars.format("close")
        if (seen := np.count_nonzero(buckets.holds(entries) | buckets.holds(exits))) > _MOST_MARKED:
            crowded = f"{seen:,} trades are too many to mark. They appear as you zoom in Explore."
            return replace(chart, caption=f"{chart.caption} {crowded}".strip())
        rows = ledger.rows[ledger.lasts]
        rows["entry_price"], rows["pnl"] = ledger.rows["entry_price"][ledger.openers], ledger.points

        def said(place: int) -> str:
            reason = EXIT_REASONS[ledger.reasons[ledger.lasts[place]]]
            return f"{reason} at {price(rows['exit_price'][place])}: {_made(ledger, place)}"

        return _marked(chart, buckets, entries, exits, rows, price, said)

    def _trade_view(self, place: int) -> View:
        drawing, opener = self._drawing, int(self.run.ledger.openers[place])
        bars, levels = chart_bars_sheet(drawing.chart_bars(opener)), drawing.levels(opener)
        view = position_view(self.run.ledger, place, bars, drawing.bar_at, self.points, levels)
        return replace(with_finer_bars(view, self.plan.setting, self.points), chart_bars=None)


def _line(level: TradeLevel | MovingLevel, bars: Sheet, buckets: Buckets) -> Level | Line:
    colour = _COLOURS[level.role]
    if isinstance(level, TradeLevel):
        return Level(f"{level.name} {bars.format('close')(level.price)}", level.price, colour, level.bars)
    stop = level.start + len(level.prices)
    places = np.minimum(buckets.edges[1:], stop) - 1
    is_drawn = (places >= level.start) & (buckets.edges[:-1] < stop)
    prices = np.where(is_drawn, level.prices[np.maximum(places - level.start, 0)], np.nan)
    return Line(level.name, prices, colour, stepped=True)
