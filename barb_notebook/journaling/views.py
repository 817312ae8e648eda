"""A journal's calendar, its results by hour and the like, and the way from a day to a trade's candles."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from barb_notebook.backtest import UNITS, breakdown, metric_sheet, position_view
from barb_notebook.errors import BarbError
from barb_notebook.frames.frame import build_frame
from barb_notebook.instruments.clock import DAY_NAMES, weekday_of
from barb_notebook.journaling.ledger import JournalLedger
from barb_notebook.results import Format, Sheet, View, parts, unique
from barb_notebook.results.charts import Bars, Chart, Heatmap, Panel
from barb_notebook.results.table import ArrayTable, Column, FrameTable, column_kinds

_WEEKS_ON_A_CARD = 26
_MOST_GROUPS = 12
_BARS_EITHER_SIDE = 600


def by_day(ledger: JournalLedger) -> pd.DataFrame:
    dates = ledger.dates_at(ledger.exits).astype("M8[D]").astype("M8[ns]")
    days = _outcomes(ledger.money, pd.Series(dates, name="date"))
    costs = pd.Series(ledger.money_costs).groupby(dates).sum()
    return days.assign(costs=costs.round(8).to_numpy())


def _outcomes(money: np.ndarray, keys: pd.Series) -> pd.DataFrame:
    trades = pd.DataFrame({"total_money": money, "trades": 1, "win_rate": money > 0})
    totals = {"total_money": "sum", "trades": "sum", "win_rate": "mean"}
    return trades.groupby(keys, observed=True).agg(totals).round({"total_money": 8}).reset_index()


def breakdowns(ledger: JournalLedger, trades: pd.DataFrame) -> Iterator[parts.Part]:
    """By what was known at the entry."""
    hours, sizes = trades["entry_time"].dt.hour, trades["quantity"]
    keys = {
        "weekday": pd.Categorical.from_codes(weekday_of(ledger.dates_at(ledger.entries)), list(DAY_NAMES)),
        "hour": pd.Categorical.from_codes(hours, [f"{hour:02}:00" for hour in range(24)]),
        "symbol": trades["symbol"],
        "side": trades["side"],
        "size": sizes if sizes.nunique() <= _MOST_GROUPS else _in_ranges(sizes),
        "account": trades["account"],
    }
    tables = []
    for name, values in keys.items():
        rows = _outcomes(ledger.money, pd.Series(values, name=name))
        if len(rows) < 2 and (name == "account" or (name == "hour" and not hours.any())):
            continue
        title = f"By {name}"
        if name in ("symbol", "account") and len(rows) > _MOST_GROUPS:
            rows, half = rows.sort_values("total_money", ascending=False), _MOST_GROUPS // 2
            title += f": the best and worst of {len(rows):,}"
            rows = pd.concat([rows[:half], rows[-half:]])
        tables.append(breakdown(title, rows.astype({name: object}) if name != "size" else rows))
    for start in range(0, len(tables), 3):
        yield parts.Section("", tables[start : start + 3], "columns")


def _in_ranges(sizes: pd.Series) -> pd.Categorical:
    codes, _ = pd.factorize(pd.qcut(sizes, 5, duplicates="drop"), sort=True)
    ends = sizes.groupby(codes).agg(["min", "max"])
    labels = [f"{low:,.8g} to {high:,.8g}" for low, high in ends.to_numpy()]
    return pd.Categorical.from_codes(codes - codes.min(), labels)


def calendar(days: pd.DataFrame, whole: bool) -> Heatmap | None:
    """A week to a row. Many weeks are laid across instead, or cut to the latest."""
    if not len(days):
        return None
    dates = days["date"].to_numpy("M8[D]").astype(np.int64)
    weekdays = weekday_of(dates)
    mondays = np.arange(dates[0] - weekdays[0], dates[-1] + 1, 7)
    rows = np.full((len(mondays), max(weekdays.max() + 1, 5)), -1)
    rows[(dates - mondays[0]) // 7, weekdays] = np.arange(len(days))
    caption = "Each cell is the net of the trades that ended on that date."
    caption += "" if whole else " In a running notebook, click one for its trades."
    if len(mondays) > _WEEKS_ON_A_CARD and not whole:
        caption = f"The last {_WEEKS_ON_A_CARD} of {len(mondays):,} weeks. {caption}"
        mondays, rows = mondays[-_WEEKS_ON_A_CARD:], rows[-_WEEKS_ON_A_CARD:]
    weeks = np.datetime_as_string(mondays.astype("M8[D]")).tolist()
    names = [name[:3] for name in DAY_NAMES[: rows.shape[1]]]
    values, shown = np.where(rows < 0, np.nan, days["total_money"].to_numpy()[rows]), Format()
    if len(mondays) > _WEEKS_ON_A_CARD:
        return Heatmap("net", "week", "", weeks, names, values.T, rows.T, shown, caption, 0.0)
    return Heatmap("net", "", "week", names, weeks, values, rows, shown, caption, 0.0, not whole)


def days_view(ledger: JournalLedger, days: pd.DataFrame, trades: Sheet, points: int) -> View:
    dates = ledger.dates_at(ledger.exits).astype("M8[D]")

    def day_view(row: int) -> View:
        date, total = days["date"].iloc[row], days["total_money"].iloc[row]
        own = np.flatnonzero(dates == np.datetime64(date, "D"))
        sheet = replace(trades, table=FrameTable(trades.table.rows(own)))
        labels = sheet.table.rows(names=["entry_time"])["entry_time"].dt.strftime("%H:%M:%S")
        panel = Panel([Bars("net", ledger.money[own], None)], title="net", height=170)
        chart = Chart(unique(labels), [panel], rows=np.arange(len(own)))
        return View(
            f"{date:%a %Y-%m-%d}: {Format().signed(total)}",
            sheet,
            lambda _: chart,
            lambda trade: trade_view(ledger, int(own[trade]), points),
            "Click a trade for its candles.",
        )

    sheet, hint = metric_sheet(days, "day", UNITS), "Click a day for its trades."
    return View("Calendar", sheet, lambda _: calendar(days, whole=True), day_view, hint)


def trade_view(ledger: JournalLedger, place: int, points: int) -> View:
    """The bars are shown in the terms of the trade's own contract."""
    entry, leaving = ledger.entries[place], ledger.exits[place]
    number, on_bars = ledger.contracts_at[entry], ledger.on_bars
    if (tape := ledger.record.tapes.get(number)) is None or min(on_bars.rows[[entry, leaving]]) < 0:
        raise BarbError(
            f"There are no bars of {ledger.record.contracts[number].symbol} for this trade. Load them, "
            "and read the journal again."
        )
    frame, bars = build_frame(tape.setting), tape.bars
    first, last = frame.bar_at(on_bars.rows[[entry, leaving]]).tolist()
    shown = slice(max(first - _BARS_EITHER_SIDE, 0), min(last + _BARS_EITHER_SIDE, len(frame)))
    jumps, kinds = tape.dataset.jumps_in(bars), column_kinds(tape.setting.timeframe)
    eras = jumps.eras_of(frame.last_rows[shown])
    names = ["timestamp" if "timestamp" in kinds else "date", "open", "high", "low", "close", "volume"]
    values = {name: frame.column(name)[shown] for name in names}
    for name in names[1:5]:
        moved = (values[name] - jumps.shifts[eras]) / jumps.scales[eras] - on_bars.levels[entry]
        values[name] = (ledger.fills["price"][entry] + moved * on_bars.scales[entry]).round(9)
    table = ArrayTable({name: Column(values[name], kinds[name]) for name in names}, bars.zone)
    sheet = Sheet.of(table, None, tape.dataset.instrument.tick_size, noun="bar")

    def bar_at(fills: np.ndarray) -> np.ndarray:
        rows = on_bars.rows[fills]
        return frame.bar_at(np.where(rows < 0, on_bars.rows[entry], rows)) - shown.start

    return position_view(ledger, place, sheet, bar_at, points)
