"""How well some weeks of bars fit their market's hours, when their stamps are moved."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.ingest.zones import Clock
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.instruments.hours import eras_between
from barb_notebook.instruments.instrument import Instrument, Session
from barb_notebook.runtime.arrays import by_blocks, pooled
from barb_notebook.runtime.memo import once

WEEK = 7 * MINUTES_PER_DAY
SATURDAY_NOON = 2 * MINUTES_PER_DAY + 720  # of 1970's first week, which began on a Thursday
_LEAST_BREAK, _LEAST_NIGHT = 10, 6 * 60
_BROKERS_SLACK = 15  # many open the week a few minutes late, and close it early


class _Fit(NamedTuple):
    """Totals for each week."""

    closed: np.ndarray
    breaks: np.ndarray
    rushes: np.ndarray
    lulls: np.ndarray
    swing: np.ndarray  # the rise in trading at each open and its fall at each close, in logarithms

    @property
    def marks(self) -> np.ndarray:
        return self.rushes + self.lulls

    def within(self, weeks: np.ndarray) -> "_Fit":
        return _Fit(*np.array(self) @ weeks)


class Reading(NamedTuple):
    clock: Clock
    moves: np.ndarray  # in minutes, for each week
    fit: _Fit


@dataclass(frozen=True)
class _Hours:
    """For a bar that opens at each minute of the week, or of the day, on the market's clock."""

    closed: np.ndarray
    starts_session: np.ndarray  # a bit for each session
    ends_session: np.ndarray
    # The starts and stops of such minutes, from `_spans_of`.
    closed_spans: np.ndarray
    opens: np.ndarray  # the bar holds the regular session's open
    closes: np.ndarray  # it follows the close
    follows_stocks: bool  # whose open is the day's one great rush. Oil and bonds have several.
    is_a_brokers: bool


class Sample:
    def __init__(self, bars: Bars, weeks: list[slice], hours: _Hours, clock: Clock, has_stamp: bool) -> None:
        self.hours, self.minutes, self.clock, self.has_stamp = hours, bars.minutes, clock, has_stamp
        edges, idle = np.cumsum([0, *(week.stop - week.start for week in weeks)]), np.empty(0, int)

        def sampled(values: np.ndarray) -> np.ndarray:
            joined = np.concatenate([values[week] for week in weeks], out=pooled(edges[-1], values.dtype))
            return np.delete(joined, idle) if len(idle) else joined

        def ranges() -> np.ndarray:
            return sampled(bars.columns["high"]) - sampled(bars.columns["low"])

        volume = sampled(bars.columns["volume"])
        # Some sources fill closed hours with flat bars.
        if not volume.all() and (is_idle := (volume == 0) & (ranges() == 0)).mean() < 0.8:
            volume, idle = volume[~is_idle], np.flatnonzero(is_idle)
        self.local, utc = sampled(bars.local), sampled(bars.utc)
        self._edges = np.unique(edges - idle.searchsorted(edges))
        self.weeks = (self.local[self._edges[:-1]].astype(np.int64) - SATURDAY_NOON) // WEEK
        self.days = self._weekly(np.unique(utc.searchsorted(bars.utc[bars.days.starts[:-1]])))
        self._gaps = pooled(len(utc), np.int32)
        self._gaps[0] = WEEK  # the first bar follows the last, so that a single whole day has a break too
        np.subtract(utc[1:], utc[:-1], out=self._gaps[1:])
        self._gaps -= bars.minutes
        self.after_break = np.flatnonzero(self._gaps >= _LEAST_BREAK)
        has_volume = 2 * np.count_nonzero(volume > 0) > len(volume)
        self._activity = np.fmax(volume, 0, out=volume) if has_volume else ranges() ** 2
        usual = _usual(self._activity)
        self._activity.clip(max=100 * usual, out=self._activity)  # a bad print is no rush
        self._activity += 0.05 * usual
        self.beat = _beat(self._activity, self.local, self._gaps, bars.minutes) if has_stamp else 0.0
        self.unmoved = np.zeros(len(self.weeks), int)
        # In the hour that the clocks repeat, the rows are out of the clock's order.
        is_in_order = (self.local[1:] >= self.local[:-1]).all()
        self._order = slice(None) if is_in_order else np.argsort(self.local, kind="stable")
        self._ascending = self.local[self._order]

    @once
    def now(self) -> Reading:
        return self.reading(self.clock, self.unmoved)

    def reading(self, clock: Clock, moves: np.ndarray) -> Reading:
        opens, closes = self._spans(self.hours.opens, moves), self._spans(self.hours.closes, moves)
        rises, rushes = np.diff(self._running[:2, opens]).sum(axis=(2, 3))
        leaps, lulls = np.diff(self._running[2:, closes]).sum(axis=(2, 3))
        fit = _Fit(self.closed(moves), self.breaks(moves), rushes, lulls, rises - leaps)
        return Reading(clock, moves, fit)

    def closed(self, moves: np.ndarray) -> np.ndarray:
        return np.diff(self._spans(self.hours.closed_spans, moves)).sum(axis=(1, 2))

    def breaks(self, moves: np.ndarray) -> np.ndarray:
        rows = np.stack([self.after_break - 1, self.after_break])
        before, after = (self.local[rows] + moves[self._week_of(rows % len(self.local))]) % MINUTES_PER_DAY
        return self._weekly(
            self.after_break[(self.hours.ends_session[before] & self.hours.starts_session[after]) > 0]
        )

    def _spans(self, spans: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """For each week and each of these spans, the start and stop of the rows that move into it."""
        minutes = (self.weeks * WEEK - moves)[:, None, None] + spans
        rows = self._ascending.searchsorted(minutes.astype(np.int32))
        return np.minimum(np.maximum(rows, self._edges[:-1, None, None]), self._edges[1:, None, None])

    @once
    def _running(self) -> np.ndarray:
        """Running totals of the rises, the rushes, the leaps and the lulls."""
        mornings = self._gaps >= _LEAST_NIGHT
        leaps = np.diff(np.log(self._activity), prepend=np.log(self._activity[0]))
        rises, rushes, lulls = _turns(self._activity, leaps, mornings, self.minutes, self.hours)
        totals = np.zeros((4, len(leaps) + 1))
        for values, running in zip((rises, rushes, leaps * ~mornings, lulls), totals, strict=True):
            np.cumsum(values[self._order], out=running[1:])
        return totals

    def _week_of(self, rows: np.ndarray) -> np.ndarray:
        return self._edges.searchsorted(rows, "right") - 1

    def _weekly(self, rows: np.ndarray) -> np.ndarray:
        return np.diff(rows.searchsorted(self._edges))

    def due_breaks(self, weeks: np.ndarray) -> float:
        return min(self._weekly(self.after_break)[weeks].sum(), self.days[weeks].sum())


def _usual(activity: np.ndarray) -> float:
    """The median of those above 0, in a quarter of the time that NumPy's own takes."""
    if not (count := np.count_nonzero(activity > 0)):
        return 1
    values = pooled(len(activity))
    values[:] = activity
    values.partition(middle := len(values) - (count + 1) // 2)
    return values[middle] if count % 2 else (values[middle] + values[:middle].max()) / 2


def _turns(
    activity: np.ndarray, leaps: np.ndarray, mornings: np.ndarray, minutes: int, hours: _Hours
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How trading rises in the half hour from each row, where it leaps and stays high, and where it falls."""
    rows, span = np.arange(len(activity)), max(1, 30 // minutes)
    edges, day = np.r_[np.flatnonzero(mornings), len(rows)], np.cumsum(mornings)
    firsts, stops = np.maximum(rows - span, edges[day - 1]), np.minimum(rows + span, edges[day])
    totals = np.r_[0, np.cumsum(activity)]
    before = (totals[rows] - totals[firsts]) / np.maximum(rows - firsts, 1)
    after, busy = (totals[stops] - totals[rows]) / (stops - rows), 1.2 * activity.mean()
    rush = (leaps > np.log(2)) & (after > 2 * before) & (after > busy)
    # A file of regular hours has no quiet bar before the open to leap from.
    opening = hours.follows_stocks & (activity > 1.25 * busy) & ((after > busy) | (activity > 4 * busy))
    lull = ~mornings & (leaps < -np.log(1.3)) & (1.8 * after < before) & (before > 0.6 * busy)
    return np.log(after / np.where(mornings, after, before)), np.where(mornings, opening, rush), lull


def _beat(activity: np.ndarray, local: np.ndarray, gaps: np.ndarray, minutes: int) -> float:
    """In standard errors, how surely trading picks up a bar off the half hour. Below 0 it picks up on it."""
    if minutes > 5 or 30 % minutes:
        return 0.0
    on = np.flatnonzero(by_blocks(lambda some: some // 30 * 30 == some, local[1:-1])) + 1
    on = on[(gaps[on] == 0) & (gaps[on + 1] == 0)]
    if len(on) < 10:
        return 0.0
    leaps = np.diff(np.log(activity.take(on + np.arange(-2, 3)[:, None], mode="clip")), axis=0)
    before, at, after = leaps[:3].clip(-1.5, 1.5)
    # A real rush is partly given back in the next bar.
    off, then = max((after, leaps[3]), (before, at), key=lambda pair: pair[0].mean())
    surely = (off - at).mean() / max((off - at).std(), 0.5) * np.sqrt(len(on))
    return float(surely if surely < 0 or then.mean() < 0 < off.mean() else 0)


def hours_of(instrument: Instrument, bars: Bars) -> _Hours:
    """Where the hours changed within the bars' span, any of them will do."""

    def over_the_years(session: Session) -> list[Session]:
        eras = eras_between(instrument, session, bars.first_day, bars.last_day)
        lengths = np.diff([*(day for day, _ in eras), bars.last_day + 1])
        lasting = [
            hours for (_, hours), days in zip(eras, lengths, strict=True) if days >= min(lengths.max(), 7)
        ]
        return list(dict.fromkeys(lasting))

    wholes, clock = over_the_years(instrument.whole_day), np.arange(MINUTES_PER_DAY)
    regular = [
        hours
        for each in instrument.sessions
        if each.name in ("RTH", "CASH")
        for hours in over_the_years(each)
    ]
    main = [session for session in (*wholes, *regular) if session.minutes < MINUTES_PER_DAY or session.start]
    week = np.arange(WEEK)
    weekdays = np.unique(calendar_of(instrument).due_days(bars.first_day - 14, bars.last_day + 14) % 7)
    is_open = np.isin((week + instrument.evening_minutes) // MINUTES_PER_DAY % 7, weekdays)
    is_open &= np.any([(week - whole.start) % MINUTES_PER_DAY < whole.minutes for whole in wholes], axis=0)
    open_so_far = np.r_[0, np.cumsum(np.tile(is_open, 2))]

    def holds(minutes: list[int], early: int = 0, late: int = 0) -> np.ndarray:
        held = (
            np.array(minutes, int)[:, None] + late - clock
        ) % MINUTES_PER_DAY < bars.minutes + early + late
        return (1 << np.arange(len(minutes))) @ held

    is_stock = instrument.kind == "stocks"
    slack = _BROKERS_SLACK if instrument.kind == "forex" else 0
    last_minutes = holds([session.end - 1 for session in main], early=slack)
    closing_auctions = holds([session.end for session in main]) if is_stock else 0
    cash = regular[-1:] if instrument.category == "index" or is_stock else []
    closed = open_so_far[bars.minutes :][:WEEK] == open_so_far[:WEEK]
    return _Hours(
        closed=closed,
        starts_session=holds([session.start for session in main], late=slack),
        ends_session=last_minutes | closing_auctions,
        closed_spans=_spans_of(closed),
        opens=_spans_of(holds([session.start for session in regular if session in main])),
        # A stock's closing auction falls in the bar after its close.
        closes=_spans_of(holds([one.end + bars.minutes * n for one in cash for n in range(1 + is_stock)])),
        follows_stocks=bool(cash),
        is_a_brokers=bool(slack),
    )


def _spans_of(marks: np.ndarray) -> np.ndarray:
    """The start and stop of each run of marked minutes, over 1970's first fortnight.

    That holds the week from its first Saturday noon, however far another clock moves it.
    """
    is_marked = np.tile(marks > 0, 2 * WEEK // len(marks))
    return np.flatnonzero(np.diff(is_marked, prepend=False, append=False)).reshape(-1, 2)
