"""Bars that a source, or a resampling, has made up for times when nothing traded."""

import numpy as np

from barb_notebook.data.bars import OHLCV
from barb_notebook.ingest.reading.joining.joined_rows import JoinedRows
from barb_notebook.ingest.reading.options import Findings
from barb_notebook.ingest.reading.rows.rows import Rows
from barb_notebook.ingest.zones import DAY, MINUTE, find_zone, to_wall
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY, is_weekday
from barb_notebook.instruments.instrument import Instrument


def without_filler(
    series: JoinedRows, sources: list[Rows], minutes: int, instrument: Instrument, findings: Findings
) -> JoinedRows:
    zeros = np.flatnonzero(series.values["high"] == 0)  # a halted stock's row may still have its last close
    has_traded = np.any(
        [np.abs(series.values[name][zeros]) > 0 for name in ("open", "low", "volume")], axis=0
    )
    kinds = {"bars of zeros": zeros[~has_traded]}
    if instrument.kind != "crypto" and not calendar_of(instrument).first_weekday:
        kinds["flat bars at weekends"] = _flat_at_weekends(series, minutes, instrument)
        if minutes == MINUTES_PER_DAY:
            kinds["repeats on closed days"] = _repeats_on_closed_days(series, instrument)
    dropped = np.empty(0, np.int64)
    for reason, rows in kinds.items():
        if 0 < len(rows) < len(series.opens) - len(dropped) and len(rows := np.setdiff1d(rows, dropped)):
            series.report_skipped(rows, sources, reason, findings)
            dropped = np.append(dropped, rows)
    return series.take(np.delete(np.arange(len(series.opens)), dropped)) if len(dropped) else series


def _flat_at_weekends(series: JoinedRows, minutes: int, instrument: Instrument) -> np.ndarray:
    rows = np.flatnonzero(series.values["volume"] == 0)
    if not len(rows := rows[series.values["high"][rows] == series.values["low"][rows]]):
        return rows
    opens = series.opens[rows]
    if minutes < MINUTES_PER_DAY:
        opens = to_wall(opens, find_zone(instrument.zone)) + instrument.evening_minutes * MINUTE
    return rows[~is_weekday(opens // DAY)]


def _repeats_on_closed_days(series: JoinedRows, instrument: Instrument) -> np.ndarray:
    """Of the whole bar before, or of its close, where most closed days repeat and most open ones do not."""
    prices = [series.values[name] for name in OHLCV[:4]]
    rows = np.flatnonzero(prices[3][1:] == prices[3][:-1]) + 1
    is_copy = np.all([one[rows] == one[rows - 1] for one in prices], axis=0)
    is_flat = (prices[1][rows] == prices[2][rows]) & ~(series.values["volume"][rows] > 0)
    if not len(rows := rows[is_copy | is_flat]):
        return rows
    days = series.opens // DAY
    is_closed = ~np.isin(days, calendar_of(instrument).business_days(int(days[0]), int(days[-1])))
    closed = rows[is_closed[rows]]
    is_filled_in = 2 * len(closed) > is_closed.sum() and 4 * (len(rows) - len(closed)) < len(days)
    return closed if is_filled_in else closed[:0]
