"""The bars that lack some of their time: at a hole, or where the data begins or ends."""

from typing import NamedTuple

import numpy as np

from barb_notebook.data.holes import SHORTEST_HOLE, Holes, holes_of
from barb_notebook.frames.alignment import closing_times, session_closes
from barb_notebook.frames.frame import BucketFrame, Frame, IntradayFrame, build_frame
from barb_notebook.frames.setting import Setting
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.runtime.memo import kept_with

NO_ROWS = np.empty(0, np.int64)
_NEIGHBOURS = 5
_SLACK_MINUTES = 15  # a quiet market's first and last trades wander by a few minutes
_MOST_HOLIDAYS_TRADED = 1


class Flaws(NamedTuple):
    """In a frame's bars, ascending."""

    partial: np.ndarray = NO_ROWS
    whole_until: np.ndarray = NO_ROWS  # for each, the first loaded row that follows what it lacks
    after_gaps: np.ndarray = NO_ROWS  # the bars before which some are missing altogether
    missing: np.ndarray = NO_ROWS  # for each, how many

    def __bool__(self) -> bool:
        return bool(len(self.partial) or len(self.after_gaps))


def flaws_of(setting: Setting) -> Flaws:
    return kept_with(setting.bars, ("flaws", setting.instrument, *setting.choice), lambda: _flaws(setting))


def partial_ends(setting: Setting) -> tuple[bool, bool]:
    """Whether the data begins, and whether it ends, part of the way through a date or a longer bar."""
    return kept_with(setting.bars, ("ends", setting.instrument, *setting.choice), lambda: _ends(setting))


def ends_among_dates(setting: Setting, first_day: int, last_day: int) -> tuple[bool, bool]:
    """The same, as far as the first and the last trading date show it."""
    if not setting.timeframe.spans_dates:
        return False, False
    (opens_on, _), (_, closes_on) = setting.timeframe.days_around(np.array([first_day, last_day]))
    due_days = calendar_of(setting.instrument).due_days
    return len(due_days(opens_on, first_day - 1)) > 0, len(due_days(last_day + 1, closes_on)) > 0


def ends_inside_a_bar(setting: Setting) -> bool:
    """Of intraday bars."""
    bars, last = setting.bars, setting.stretches[-1:]
    if not len(last) or last.stops[0] < len(bars) or setting.timeframe.minutes == bars.minutes:
        return False
    reached = int(bars.local[-1]) + bars.minutes
    on_an_edge = (reached - last.opens[0]) % setting.timeframe.minutes == 0
    return bool(not on_an_edge and reached < session_closes(setting, last.dates)[0])


def known_to_be_partial(frame: Frame, with_hindsight: bool) -> np.ndarray:
    """The bars at whose close it is plain that their date, or their own longer span, lacks some time."""
    setting = frame.setting
    if not isinstance(frame, IntradayFrame):
        return (flaws_of(setting) if with_hindsight else _flaws(setting, with_hindsight)).partial
    if not len(holes := _session_holes(setting, with_hindsight)):
        return NO_ROWS
    # A silence is a hole only once it has lasted, so a bar that closes early in it cannot know.
    resumed = frame.bar_at(np.searchsorted(frame.bars.utc, holes.starts))
    noticed = np.minimum(np.searchsorted(closing_times(frame), holes.starts + SHORTEST_HOLE), resumed)
    firsts, stops = frame.offsets[np.searchsorted(frame.stretches.dates, [holes.dates, holes.dates + 1])]
    return rows_in(np.maximum(noticed, firsts), stops)


def rows_in(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Each row of these ranges once, ascending. They may overlap, or be empty."""
    sizes = np.maximum(stops - starts, 0)
    return np.unique(np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))


def _session_holes(setting: Setting, with_hindsight: bool = True) -> Holes:
    bars, instrument = setting.bars, setting.instrument
    holes = holes_of(bars, instrument, with_hindsight)
    if len(holes) and bars.is_daily:
        # Bars on the calendar's holidays show that it is another market's, and its open days prove nothing.
        holidays = list(calendar_of(instrument).holidays(bars.first_day, bars.last_day))
        traded = int(np.isin(holidays, bars.days.dates).sum())
        if traded > _MOST_HOLIDAYS_TRADED and traded > len(holidays) / 2:
            return holes[:0]
    return holes[holes.overlaps(setting.session)] if len(holes) else holes


def _flaws(setting: Setting, with_hindsight: bool = True) -> Flaws:
    holes, (starts_late, ends_early) = _session_holes(setting, with_hindsight), partial_ends(setting)
    if setting.timeframe.is_intraday:
        ends_early = ends_inside_a_bar(setting)
    if not (len(holes) or starts_late or ends_early) or not len(frame := build_frame(setting)):
        return Flaws()
    rows = np.searchsorted(frame.bars.utc, holes.starts)
    if isinstance(frame, IntradayFrame):
        starts_late &= isinstance(frame, BucketFrame) and bool(
            frame.column("timestamp")[0] < frame.bars.utc[0]
        )
        firsts, stops, is_inside = _intraday_bars_cut(frame, holes, rows)
        missing = -(-(holes.stops - holes.starts) // setting.timeframe.minutes)
    else:
        keys, days = (
            setting.timeframe.days_around(dates)[0] for dates in (frame.column("date"), holes.dates)
        )
        firsts, stops = np.searchsorted(keys, days), np.searchsorted(keys, days, "right")
        is_inside = (firsts < stops) | (np.diff(days, prepend=days[:1] - 1) == 0)
        missing = np.ones(len(holes), np.int64)
    is_cut, last = firsts < stops, len(frame) - 1
    cut = np.column_stack([firsts, stops - 1])[is_cut].ravel()
    bars = np.concatenate([[0] * starts_late, cut, [last] * ends_early])
    whole_until = np.concatenate([[0] * starts_late, rows[is_cut].repeat(2), [len(frame.bars)] * ends_early])
    partial, first_flaws = np.unique(bars.astype(np.int64), return_index=True)
    after = frame.bar_at(rows) if isinstance(frame, IntradayFrame) else firsts
    after_gaps, gap = np.unique(after[~is_inside], return_inverse=True)
    counts = np.bincount(gap, missing[~is_inside]).astype(np.int64)
    return Flaws(partial, whole_until[first_flaws].astype(np.int64), after_gaps.astype(np.int64), counts)


def _intraday_bars_cut(frame: IntradayFrame, holes: Holes, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """The range of bars that each hole takes time from, and whether it lies wholly inside one."""
    if not isinstance(frame, BucketFrame):
        return np.zeros_like(rows), np.zeros_like(rows), np.zeros(len(rows), bool)
    opens, closes = frame.column("timestamp"), closing_times(frame)
    firsts, stops = np.searchsorted(closes, holes.starts, "right"), np.searchsorted(opens, holes.stops)
    starts_inside = opens.take(firsts, mode="clip") <= holes.starts
    return firsts, stops, (firsts < stops) & starts_inside & (holes.stops <= closes.take(firsts, mode="clip"))


def _ends(setting: Setting) -> tuple[bool, bool]:
    bars, stretches = setting.bars, setting.stretches
    if not len(stretches):
        return False, False
    starts_late, ends_early = ends_among_dates(setting, *stretches.dates[[0, -1]].tolist())
    if not bars.is_daily:
        # Many files hold only part of each day, so the neighbouring days show what a whole one is.
        head, tail = stretches[: _NEIGHBOURS + 1], stretches[-_NEIGHBOURS - 1 :]
        late = bars.local[head.starts] - head.opens
        early = session_closes(setting, tail.dates) - (bars.local[tail.stops - 1] + bars.minutes)
        if head.starts[0] == 0:
            starts_late |= late[0] > (np.median(late[1:]) if len(late) > 1 else 0) + _SLACK_MINUTES
        if tail.stops[-1] == len(bars):
            ends_early |= early[-1] > (np.median(early[:-1]) if len(early) > 1 else 0) + _SLACK_MINUTES
    return bool(starts_late), bool(ends_early)
