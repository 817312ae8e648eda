"""When each row's bar opened: a UTC time for intraday bars, a date for daily ones."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from barb_notebook.data.bars import OHLCV
from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.cells.stamps import NAIVE
from barb_notebook.ingest.reading.columns.layout import HISTDATA, METATRADER, NINJATRADER, Custom
from barb_notebook.ingest.reading.joining import timeframes
from barb_notebook.ingest.reading.joining.volumes import with_own_volume
from barb_notebook.ingest.reading.options import Findings, Options
from barb_notebook.ingest.reading.rows.rows import Rows, refuse_or_skip
from barb_notebook.ingest.zones import (
    DAY,
    HOUR,
    MINUTE,
    NO_TIME,
    SECOND,
    Clock,
    Zone,
    find_zone,
    time_text,
    to_utc,
    to_wall,
)
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.runtime.arrays import by_blocks

_SAMPLE = 100_000
_FRIDAY, _SUNDAY = 1, 3  # days after a Thursday, which day 0 was


@dataclass(frozen=True)
class Timed:
    """Rows whose `wall` is now the UTC time of their stamps, or the midnight of their date if daily."""

    rows: Rows
    minutes: int | None  # 1440 if daily, 0 if finer than a minute, None if too few rows to tell
    clock: Clock | None = None  # how intraday stamps were read
    names_zone: bool = False  # in its stamps or its header
    needs_proof: str = ""  # why its layout leaves the zone open
    are_ticks: bool = False

    @property
    def at_close(self) -> bool:
        return bool(self.clock and self.clock.stamp == "close")

    @property
    def one_value(self) -> bool:
        return self.rows.layout.prices_only and not self.are_ticks


def timed(rows: Rows, instrument: Instrument, options: Options, findings: Findings) -> Timed:
    rows = _oldest_first(rows)
    steps = timeframes.steps_of(rows.wall)
    fine = timeframes.is_finer_than_minutes(steps)
    is_daily = timeframes.is_daily(rows.wall, steps)
    are_ticks = _are_ticks(rows, fine, is_daily)
    fine, is_daily = fine or are_ticks, is_daily and not are_ticks
    if not is_daily:
        rows = with_own_volume(rows, are_ticks, options, findings)
    one_value = rows.layout.prices_only and not fine
    if one_value:
        _refuse_unnamed_prices(rows)
    if is_daily and not (one_value and _has_times(rows)):
        if one_value:
            _tell_when_known(rows, steps, options, findings)
        elif coarse := timeframes.coarser_than_daily(steps):
            raise BarbError(
                f"{rows.source} holds {coarse} bars. Load daily or finer bars, and Barb builds longer ones "
                "from them. If they are daily, check dayfirst."
            )
        dates = _dates(rows, instrument, options, findings)
        return Timed(replace(rows, wall=dates, offsets=None), MINUTES_PER_DAY)
    custom, needs_proof = _custom(rows, instrument)
    if custom.program == METATRADER.program and rows.are_epochs:  # counted on the server's clock
        rows = replace(rows, offsets=None)
    is_naive = rows.zone is None and (rows.offsets is None or bool((rows.offsets == NAIVE).any()))
    usual = options.clock or Clock(
        custom.zone or instrument.zone, "close" if rows.layout.stamped_at_close else custom.stamp
    )
    zone = rows.zone or options.zone or find_zone(rows.layout.zone or usual.zone)
    if is_naive:
        findings.notes.add(
            "assumed_zone",
            which="Stamps name no zone, and" if rows.offsets is None else "Some stamps name no zone. Those",
            zone=zone.name,
        )
    elif options.zone and not (rows.zone and rows.zone.name == options.zone.name):
        findings.notes.add("tz_unused", zone=options.zone.name)
    names_zone = rows.offsets is not None or bool(rows.zone or rows.layout.zone)
    read_in = zone.name if rows.offsets is None else instrument.zone if rows.offsets.any() else "UTC"
    stamp = options.stamp or ("open" if are_ticks else usual.stamp)
    rows = _in_utc(rows, zone, fine, options, findings)
    if not fine:
        rows, ends_at_59 = _on_whole_minutes(rows, options, findings)
        stamp = "close" if ends_at_59 else stamp
    minutes = 0 if fine else 1 if is_daily else timeframes.bar_minutes(steps)
    return Timed(rows, minutes, Clock(read_in, stamp), names_zone, needs_proof, are_ticks)


def _custom(rows: Rows, instrument: Instrument) -> tuple[Custom, str]:
    """How the program that wrote the source stamps its bars, and why that may not settle the zone."""
    custom = HISTDATA if re.search("DAT_(ASCII|M[ST]|NT|XLSX)_", rows.source) else rows.layout.custom
    if custom is METATRADER and (instrument.kind == "forex" or rows.are_epochs):
        return custom._replace(zone="America/New_York+7"), "MetaTrader keeps its broker's clock"
    if custom is NINJATRADER and not rows.layout.prices_only and not (rows.values["volume"] > 0).any():
        return (
            custom,
            'It may be NinjaTrader\'s, in UTC, or HistData\'s, which needs tz="UTC-5" and stamp="open"',
        )
    return custom or Custom("", None, "open"), ""


def _are_ticks(rows: Rows, fine: bool, is_daily: bool) -> bool:
    """One price a row, even if written four times, at any second or with several to a stamp."""
    some = slice(_SAMPLE)
    if not rows.layout.prices_only:
        is_flat = np.mean(rows.values["high"][some] == rows.values["low"][some]) > 0.9
        return bool(
            is_flat
            and (fine or (not is_daily and _share_stamps(rows.wall[some]) and "ticker" not in rows.labels))
        )
    if fine or is_daily:
        return fine
    return bool(np.mean(rows.wall[some] % MINUTE > 0) > 0.5) or _share_stamps(rows.wall[some])


def _share_stamps(wall: np.ndarray) -> bool:
    return bool(np.mean(wall[1:] == wall[:-1]) > 0.2) if len(wall) > 5 else False


def _refuse_unnamed_prices(rows: Rows) -> None:
    """Columns that always lie just above and below the one value are a high and a low by other names."""
    closes = np.abs(rows.values["close"])
    over = {name: np.abs(values) - closes for name, values in rows.values.items() if name not in OHLCV}
    near = {
        name: by for name, by in over.items() if np.mean(np.abs(by) < closes / 2) > 0.8 and np.nansum(by**2)
    }
    high, low = (
        next((name for name, by in near.items() if not (side * by < 0).any()), None) for side in (1, -1)
    )
    if high and low and len(near) > 2:
        raise BarbError(
            f"{rows.source} has no open, high or low column, though {high} and {low} look like the last two. "
            "Rename the three to open, high and low."
        )


def _has_times(rows: Rows) -> bool:
    """Whether once-a-day stamps say more than a date, which may be written as midnight on any clock."""
    clocks = [rows.wall] if rows.offsets is None else [rows.wall, rows.wall - rows.offsets]
    return all(np.mean(clock % DAY == 0) <= 0.9 for clock in clocks)


def _tell_when_known(rows: Rows, steps: np.ndarray, options: Options, findings: Findings) -> None:
    findings.notes.add("known_next_day")
    if options.stamp == "close" or not (coarse := timeframes.coarser_than_daily(steps)):
        return
    dates = pd.DatetimeIndex(rows.wall.view("datetime64[us]"))
    if np.mean(dates.is_month_start | dates.is_month_end | (dates.day_of_week > 4)) > 0.9:
        raise BarbError(
            f"{rows.source} holds {coarse} values dated by the period that they measure, so queries would "
            'see each before it was published. Date them by publication, or pass stamp="close" if each was '
            "known by the end of its date."
        )
    if coarse == "weekly":  # the day measured and the day of publication look alike
        findings.notes.add("publication_dates", source=rows.source, coarse=coarse)


def _oldest_first(rows: Rows) -> Rows:
    some = rows.wall[:_SAMPLE]
    if np.count_nonzero(some[1:] < some[:-1]) <= np.count_nonzero(some[1:] > some[:-1]):
        return rows
    return rows.take(np.arange(len(rows))[::-1])


def _dates(rows: Rows, instrument: Instrument, options: Options, findings: Findings) -> np.ndarray:
    wall = rows.wall
    if (at_midnight := wall // DAY * DAY == wall).all():
        return wall
    if at_midnight.mean() > 0.9 or (at_midnight.any() and (wall[~at_midnight] % DAY == 23 * HOUR).all()):
        return _nearest_midnights(wall)
    if rows.offsets is not None:
        utc = wall - np.where(rows.offsets == NAIVE, 0, rows.offsets)
        # Midnight somewhere is that place's date; any other moment is dated on the market's clock.
        clocks = [utc, *([to_wall(utc, options.zone)] if options.zone else [])]
        if midnights := [clock for clock in clocks if np.mean(clock % DAY == 0) > 0.9]:
            return _nearest_midnights(midnights[0])
        wall = to_wall(utc, find_zone(instrument.zone))
    if options.stamp != "close" and _are_eastern_midnights(rows, instrument):
        findings.notes.add("eastern_midnights")
        return (rows.wall // DAY + 1) * DAY
    days = wall // DAY
    evening = (wall - days * DAY >= instrument.day_start * MINUTE) & (instrument.day_start > 0)
    weekdays = np.bincount(days[evening] % 7, minlength=7)
    if evening.any() and options.stamp != "close" and weekdays[_SUNDAY] >= weekdays[_FRIDAY]:
        findings.notes.add("evening_stamps")
        days = days + evening
    return days * DAY


def _are_eastern_midnights(rows: Rows, instrument: Instrument) -> bool:
    """In UTC, Tokyo's dates begin on the day before, so its week seems to run from Sunday to Thursday."""
    weekdays = np.bincount(rows.wall // DAY % 7, minlength=7)
    if instrument.day_start or weekdays[_FRIDAY] or weekdays[_SUNDAY] < 2:
        return False
    is_utc = rows.offsets is None or not rows.offsets.any()
    due = calendar_of(instrument).due_days(int(rows.wall.min() // DAY), int(rows.wall.max() // DAY))
    return bool(is_utc and (rows.wall % DAY >= 11 * HOUR).all() and not (due % 7 == _SUNDAY).any())


def _nearest_midnights(clock: np.ndarray) -> np.ndarray:
    """Among midnights, 23:00 is the next date's, in weeks when only one side's clocks have changed."""
    return (clock + HOUR * (clock % DAY == 23 * HOUR)) // DAY * DAY


def _in_utc(rows: Rows, zone: Zone, fine: bool, options: Options, findings: Findings) -> Rows:
    naive = None if rows.offsets is None else rows.offsets == NAIVE
    if rows.offsets is not None and naive is not None and not naive.any():
        return replace(rows, wall=by_blocks(np.subtract, rows.wall, rows.offsets), offsets=None)
    utc = to_utc(rows.wall, zone, lambda twice: _in_second_pass(rows.take(twice), zone, fine, findings))
    if rows.offsets is not None and naive is not None:
        utc[~naive] = rows.wall[~naive] - rows.offsets[~naive]
    skipped = utc == NO_TIME
    placed = replace(rows, wall=utc, offsets=None)
    if not skipped.any():
        return placed
    fault = (
        f"{time_text(rows.wall[skipped][0])} never happened in {zone.name}, where the clocks went forward. "
        'The file is probably in another zone: name it, as in tz="UTC".'
    )
    return refuse_or_skip(placed, skipped, f"times that {zone.name} skipped", fault, options, findings)


def _in_second_pass(rows: Rows, zone: Zone, fine: bool, findings: Findings) -> np.ndarray:
    """In the hour that the clocks repeat, the rows after the stamps step back, or whose stamp came before."""
    ticker = rows.labels["ticker"].codes if "ticker" in rows.labels else 0
    frame = pd.DataFrame({"wall": rows.wall, "night": rows.wall // DAY, "ticker": ticker})
    frame = frame.assign(**{name: rows.values[name] for name in OHLCV})
    stepped_back = frame.groupby(["night", "ticker"])["wall"].diff() < 0
    later = stepped_back.groupby([frame["night"], frame["ticker"]]).cummax()
    if not fine:
        later |= frame.duplicated(["wall", "ticker"])
        # A second pass that only copies the first is an overlap of two exports.
        later &= (later & ~frame.duplicated()).groupby(frame["night"]).transform("any")
    once = ~later.groupby(frame["night"]).transform("any")
    if once.any():
        findings.notes.add(
            "repeated_hour", time=time_text(frame["wall"][once].iloc[0]), zone=zone.name, source=rows.source
        )
    return later.to_numpy()


def _on_whole_minutes(rows: Rows, options: Options, findings: Findings) -> tuple[Rows, bool]:
    """Rows within a second of a minute's start are moved onto it. Also says if they end at :59."""
    if by_blocks(lambda some: some // MINUTE * MINUTE == some, rows.wall).all():
        return rows, False
    minutes, past = rows.wall // MINUTE * MINUTE, rows.wall % MINUTE
    late = past >= MINUTE - SECOND
    ends_at_59 = bool(late.mean() > 0.9)
    if ends_at_59:
        findings.notes.add("stamped_at_close.at_59")
    off = ~late & (past > SECOND)
    moved = replace(rows, wall=minutes + late * MINUTE)
    if off.any():
        fault = f"its stamp, {past[off][0] // SECOND} seconds past the minute, is not where a bar can start."
        moved = refuse_or_skip(moved, off, "stamps between minutes", fault, options, findings)
    return moved, ends_at_59
