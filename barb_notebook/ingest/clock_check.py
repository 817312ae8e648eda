"""Whether intraday bars were read in the right zone and with the right stamp.

The stamps are read again in other zones, and as closes or opens. Four signs can speak for one reading
against another: fewer bars in closed hours, breaks that run from a session's end to its start, a rush at the
open and a lull at the close, and busier bars on the hour and the half hour. One sign raises a doubt.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.ingest.clock_fit import SATURDAY_NOON, WEEK, Reading, Sample, hours_of
from barb_notebook.ingest.zones import MINUTE, Clock, find_zone, to_wall
from barb_notebook.instruments.clock import MINUTES_PER_DAY, date_of
from barb_notebook.instruments.hours import trades_all_week_from
from barb_notebook.instruments.instrument import Instrument

# Where two zones give the same bars, the earlier is named.
_USUAL_ZONES = (
    *("UTC", "America/Chicago", "America/New_York", "America/Los_Angeles", "America/Denver", "Europe/London"),
    *("Europe/Berlin", "America/New_York+7", "Europe/Athens", "UTC-5"),
)
_OTHER_ZONES = (
    *("Europe/Moscow", "Asia/Kolkata", "Asia/Dubai", "Asia/Singapore", "Asia/Tokyo", "Australia/Sydney"),
    *(f"UTC{hours:+d}" for hours in range(-11, 14) if hours not in (-5, 0, 3, 4, 8, 9)),
)
_WEEKS_OF_A_SEASON = 8
_LEAST_BARS = 20  # for the breaks among them to mean anything
MOST_CLOSED = 0.03  # stray trades and settlement prices
_SWING = 0.25
_SOME_BEAT, _SURE_BEAT = 2.5, 4
_CLOSED, _BREAKS, _RUSH, _BEAT = (
    "bars fall when the market is closed",
    "the breaks in trading miss the session's hours",
    "the busiest trading misses the regular session",
    "the busy bars miss the hour and the half hour",
)


class Verdict(NamedTuple):
    better: Clock | None = None
    signs: str = ""  # what speaks against the present reading
    is_clear: bool = False
    is_slight: bool = False  # brokers' weeks may differ by as much
    weeks: str = ""  # where only these are wrong
    closed_share: float = 0
    is_backed: bool = False  # something speaks for the present reading


def judge_clock(bars: Bars, instrument: Instrument, clock: Clock, has_stamp: bool) -> Verdict:
    """`clock` is how the stamps were read. Bars made from ticks have no stamp to doubt."""
    if (all_week := trades_all_week_from(instrument)) is not None:
        if (earlier := bars.between(bars.first_day, all_week - 1)) is None:
            return Verdict()
        bars = earlier
    hours, zones = (
        hours_of(instrument, bars),
        () if instrument.kind == "crypto" else (instrument.zone, *_USUAL_ZONES, *_OTHER_ZONES),
    )
    first, last = ((int(bars.local[row]) - SATURDAY_NOON) // WEEK for row in (0, -1))
    starts = np.arange(first, last + 2) * WEEK + SATURDAY_NOON
    edges = np.searchsorted(bars.local, starts.astype(np.int32))

    def sample_of(weeks: np.ndarray) -> Sample:
        rows = [slice(*edges[week : week + 2]) for week in _some_of_each_season(weeks, starts)]
        return Sample(bars, rows, hours, clock, has_stamp)

    weeks = np.flatnonzero(np.diff(edges))
    verdict = _verdict(sample_of(weeks), zones)
    if verdict.is_clear:
        return verdict
    # Perhaps only a part is wrong, as when exports from two programs were joined.
    step = max(1, 15 // bars.minutes)
    some = bars.local[::step].copy()
    closed = (
        np.bincount((some[hours.closed.take(some - some // WEEK * WEEK)] - starts[0]) // WEEK)
        * step
        * bars.minutes
    )
    odd = np.flatnonzero(closed >= 120)
    if 0 < len(odd) < len(weeks) and (part := _verdict(sample_of(odd), zones)).is_clear:
        days = (
            date_of(bars.local[row] // MINUTES_PER_DAY) for row in (edges[odd[0]], edges[odd[-1] + 1] - 1)
        )
        return part._replace(is_clear=False, weeks="from {} to {}".format(*days))
    return verdict


def _some_of_each_season(weeks: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """America, Europe and Australia change their clocks on other dates, and a few weeks tell them apart."""
    if len(weeks) <= 4 * _WEEKS_OF_A_SEASON:
        return weeks
    midweek = (starts[weeks] + 4 * MINUTES_PER_DAY) * MINUTE
    zones = ("America/New_York", "Europe/Berlin", "Australia/Sydney")
    seasons = sum((to_wall(midweek, find_zone(zone)) - midweek) * 3**n for n, zone in enumerate(zones))
    alike = (weeks[seasons == season] for season in np.unique(seasons))
    return np.unique([one[np.linspace(0, len(one) - 1, _WEEKS_OF_A_SEASON).astype(int)] for one in alike])


def _others(sample: Sample, zones: tuple[str, ...]) -> Iterator[Reading]:
    """Each reading that gives other bars, likeliest first."""
    zone, stamp = sample.clock
    # Clocks change at weekends, so one move serves a week.
    midweek = (sample.weeks * WEEK + SATURDAY_NOON + 4 * MINUTES_PER_DAY) * MINUTE
    wall = to_wall(midweek, find_zone(zone))
    times = wall.view("datetime64[us]").tolist()
    shifts = {name: (wall - midweek) // MINUTE - find_zone(name).leads_at(times) for name in zones}
    other, flip = ("open", sample.minutes) if stamp == "close" else ("close", -sample.minutes)
    trials = [(Clock(name, stamp), shift) for name, shift in shifts.items()]
    if sample.has_stamp:
        trials = [(Clock(zone, other), sample.unmoved + flip), *trials]
        trials += [(Clock(name, other), shift + flip) for name, shift in shifts.items()]
        trials.sort(key=lambda trial: trial[0].zone not in (zone, *_USUAL_ZONES))
    seen = {sample.unmoved.tobytes()}
    for clock, moves in trials:
        if moves.tobytes() not in seen:
            seen.add(moves.tobytes())
            yield sample.reading(clock, moves)


def _signs(sample: Sample, one: Reading, other: Reading) -> list[str]:
    """What speaks for `one`, in the weeks where the two differ."""
    differ = one.moves != other.moves
    days, ours, its = sample.days[differ].sum(), one.fit.within(differ), other.fit.within(differ)
    is_emptied = 4 * ours.closed < its.closed and (
        its.closed * sample.minutes >= 30 or 2 * its.closed >= days
    )
    # Among so many zones, one or two breaks between long bars fit some session by chance.
    least = max(1 if sample.minutes <= 15 or is_emptied else 3, sample.due_breaks(differ) / 3)
    seen = {
        _CLOSED: is_emptied,
        _BREAKS: ours.breaks > 2 * its.breaks and ours.breaks >= least and len(sample.local) >= _LEAST_BARS,
        _RUSH: (ours.marks > 2 * its.marks or ours.rushes > 4 * its.rushes + days / 4)
        and ours.marks >= days / 2,
        _BEAT: _beat_for(sample, one) - _beat_for(sample, other) > _SOME_BEAT,
    }
    return [sign for sign, is_seen in seen.items() if is_seen]


def _beat_for(sample: Sample, reading: Reading) -> float:
    return sample.beat * (reading.clock.stamp != sample.clock.stamp)


def _verdict(sample: Sample, zones: tuple[str, ...]) -> Verdict:
    closed, breaks = sample.closed(sample.unmoved).sum(), sample.breaks(sample.unmoved).sum()
    if not closed and sample.beat < _SOME_BEAT and breaks > 0.9 * len(sample.after_break):
        return Verdict(is_backed=True)
    every = np.ones(len(sample.weeks), bool)
    now, days = sample.now.fit.within(every), sample.days.sum()
    is_backed = (
        3 * now.breaks >= sample.due_breaks(every) or 3 * now.marks >= days or now.swing > 2 * _SWING * days
    )
    kept = Verdict(
        closed_share=float(now.closed / len(sample.local) * (now.closed > 10)), is_backed=bool(is_backed)
    )
    readings = list(_others(sample, zones))
    better = [one for one in readings if _is_better(one, sample, kept.is_backed)]
    if not better:
        return kept
    best = max(
        better,
        key=lambda one: (sum(one.fit.breaks + one.fit.marks) + _beat_for(sample, one), -sum(one.fit.closed)),
    )
    signs = _signs(sample, best, sample.now)
    is_slight = sample.hours.is_a_brokers and len(sample.weeks) < 6 and np.abs(best.moves).max() == 60
    is_clear = (
        not is_slight and _is_sure(best, signs, sample) and all(_beats(best, one, sample) for one in readings)
    )
    return kept._replace(
        better=best.clock, signs=", and ".join(signs), is_clear=is_clear, is_slight=is_slight
    )


def _is_better(one: Reading, sample: Sample, is_backed: bool) -> bool:
    """Whether the signs outweigh the chance that correct bars were cut to some hours of the day."""
    signs, differ, beat = _signs(sample, one, sample.now), one.moves != 0, _beat_for(sample, one)
    days, fit, now = sample.days[differ].sum(), one.fit.within(differ), sample.now.fit.within(differ)
    keeps_zone = one.clock.zone == sample.clock.zone
    is_usual = keeps_zone or one.clock.zone in _USUAL_ZONES
    if not signs or fit.closed > now.closed or fit.breaks < now.breaks or beat < -_SOME_BEAT:
        return False
    if _CLOSED in signs:
        is_clean = fit.closed <= MOST_CLOSED / 10 * len(sample.local)
        is_enough = len(signs) > 1 or (is_clean and not is_backed)
        return bool(_BREAKS in signs or (is_enough and fit.marks >= now.marks - days / 4))
    if keeps_zone and beat > _SURE_BEAT:
        return True
    if sample.minutes > 60 or fit.marks < now.marks or now.swing > fit.swing + _SWING * days:
        return False
    if _BREAKS in signs:
        return (
            (is_usual or sample.minutes < 60)
            if _RUSH in signs
            else is_usual and now.swing < 2 * _SWING * days
        )
    if keeps_zone and sample.minutes == 60 and len(sample.local) < 12 * days:
        return False  # regular hours begin with half a bar, and so seem to pick up in the second
    if sample.minutes > 5 and not keeps_zone and one.clock.stamp != sample.clock.stamp:
        return False
    least = max(min(0.8 * days, 0.5 * days + 5), 1 if fit.lulls >= 0.8 * days and sample.minutes <= 15 else 4)
    return bool(_RUSH in signs and sample.hours.follows_stocks and is_usual and fit.rushes >= least)


def _is_sure(best: Reading, signs: list[str], sample: Sample) -> bool:
    differ, keeps_zone = best.moves != 0, best.clock.zone == sample.clock.zone
    days, fit, is_emptied = sample.days[differ].sum(), best.fit.within(differ), _CLOSED in signs
    if sample.minutes > 60 or fit.closed > MOST_CLOSED * len(sample.local):
        return False
    if keeps_zone and (sample.beat > _SURE_BEAT or (is_emptied and len(signs) > 1 and sample.minutes < 60)):
        return True
    if not (keeps_zone or best.clock.zone in _USUAL_ZONES):
        is_place = "/" in best.clock.zone  # some offset fits any stretch as long as a session
        if not (is_emptied and (is_place or (_RUSH in signs and sample.minutes < 60))):
            return False
    if not is_emptied and (days < 2 or (keeps_zone and sample.minutes <= 5 and sample.beat < 1)):
        return False
    if _BREAKS in signs and len(signs) > 1 and fit.breaks >= 0.6 * (sample.due_breaks(differ) - 1):
        return True
    return bool(_RUSH in signs and min(fit.rushes, fit.lulls) >= max(days / 2, 1 if is_emptied else 4))


def _beats(best: Reading, other: Reading, sample: Sample) -> bool:
    differ = best.moves != other.moves
    if sample.minutes == 60:
        if np.abs(best.moves - other.moves).max() == 30 and best.clock.zone in _USUAL_ZONES:
            return True  # the hours cannot tell the two apart, and few sources keep such a zone
        if (
            other.fit.within(differ).swing
            > best.fit.within(differ).swing + _SWING * sample.days[differ].sum()
        ):
            return False
    return not differ.any() or len(_signs(sample, best, other)) > len(_signs(sample, other, best))
