"""Holding the bars against their market. What Barb wrongly assumed is put right or refused."""

from barb_notebook.data.bars import Bars
from barb_notebook.data.checks import bar_warnings
from barb_notebook.errors import BarbError
from barb_notebook.ingest.clock_check import MOST_CLOSED, Verdict, judge_clock
from barb_notebook.ingest.other_markets import other_market
from barb_notebook.ingest.reading.joining.identity import Identity
from barb_notebook.ingest.reading.joining.timing import Timed
from barb_notebook.ingest.reading.options import Options
from barb_notebook.ingest.zones import Clock, find_zone
from barb_notebook.notes import Note, note

_LEAST_BARS, _BARS_JUDGED = 10, 500


class OtherClock(Exception):
    """The bars show clearly that their stamps must be read another way."""

    def __init__(self, clock: Clock, why: Note) -> None:
        self.clock, self.why = clock, why


def checked(
    bars: Bars, parts: list[Timed], identity: Identity, options: Options, may_move: bool
) -> list[Note]:
    source = parts[0].rows.source
    clock = (
        None if bars.is_daily or bars.one_value else _clock_warning(bars, parts, identity, options, may_move)
    )
    warnings = list(bar_warnings(bars, identity.instrument, identity.doubt))
    if _are_heikin_ashi(bars):
        raise BarbError(
            f"{source} holds Heikin-Ashi candles, whose opens and closes never traded. Export ordinary bars."
        )
    layout = parts[0].rows.layout
    adjusted = {role for role in layout.places if "adj" in layout.name_of(role).lower()}
    is_adjusted_alone = "close" in adjusted and "high" not in adjusted
    for warning in () if options.instrument else warnings:  # a download's columns are known
        is_most = warning.code in ("high_below_low", "outside_range") and warning.facts["count"] > max(
            0 if is_adjusted_alone else len(bars) / 2, _LEAST_BARS
        )
        if is_most or (warning.code == "swapped_columns" and layout.assumed):
            raise BarbError(
                f"The columns of {source} are not what they were taken for. {warning} Name them open, high, "
                "low and close in a header, with all four adjusted alike."
            )
    # The wrong clock explains the holes.
    return [clock, *(warning for warning in warnings if warning.code != "holes")] if clock else warnings


def _clock_warning(
    bars: Bars, parts: list[Timed], identity: Identity, options: Options, may_move: bool
) -> Note | None:
    instrument, first = identity.instrument, parts[0]
    assert first.clock
    clock, is_alike = first.clock, all(part.clock == first.clock for part in parts)
    names_zone = any(part.names_zone for part in parts)
    verdict = judge_clock(bars, instrument, clock, has_stamp=first.minutes != 0)
    is_open = not (names_zone or options.zone)
    is_at_home = verdict.is_backed and not verdict.better
    if identity.is_guess and (
        advice := other_market(bars, find_zone(clock.zone) if is_open else None, is_at_home)
    ):
        raise BarbError(
            f'{instrument.symbol} is not in the catalogue. {advice} For a US stock, pass kind="stocks".'
        )
    if not (better := verdict.better):
        if first.needs_proof and is_open and not (verdict.is_backed or options.clock):
            raise BarbError(
                f"The bars do not show which zone {first.rows.source} is in. {first.needs_proof}. "
                f'Pass tz, as in tz="{clock.zone}".'
            )
        if verdict.closed_share <= MOST_CLOSED:
            return None
        hours = f"{instrument.whole_day.hours} {instrument.zone}"
        outside = note(
            "wrong_clock.hours",
            share=verdict.closed_share,
            symbol=instrument.symbol,
            hours=hours,
            cause=identity.doubt,
        )
        if identity.is_guess and not verdict.is_backed:
            raise BarbError(f'{outside} If it is one, pass kind="stocks".')
        return outside
    moves_zone, moves_stamp = better.zone != clock.zone, better.stamp != clock.stamp
    text = _diagnosis(verdict, better, clock, names_zone) + identity.doubt
    # A zone that the source names is doubted only on clear evidence, and what the user states never is.
    is_stated = options.instrument or (moves_zone and options.zone) or (moves_stamp and options.stamp)
    if is_stated or (moves_zone and names_zone and not (verdict.is_clear or verdict.weeks)):
        return None if verdict.is_slight else note("wrong_clock", diagnosis=text)
    if verdict.is_clear and may_move and is_alike and not (moves_zone and names_zone):
        raise OtherClock(
            better,
            note(
                "clock_found",
                zone=better.zone,
                stamp=better.stamp,
                usual=_as_options(clock, better),
                signs=verdict.signs,
            ),
        )
    raise BarbError(f"{text} To read the stamps as they are, pass {_as_options(clock, better)}.")


def _as_options(clock: Clock, other: Clock) -> str:
    named = zip(("tz", "stamp"), clock, other, strict=True)
    return " and ".join(f'{option}="{value}"' for option, value, its in named if value != its)


def _diagnosis(verdict: Verdict, better: Clock, clock: Clock, names_zone: bool) -> str:
    what = (
        f"Bars look stamped at their {better.stamp}"
        if better.zone == clock.zone
        else "The time zone looks wrong"
    )
    where = f" in some weeks {verdict.weeks}, which need a load of their own" if verdict.weeks else ""
    fix = _as_options(better, clock)
    if names_zone and better.zone != clock.zone:
        fix += f", after converting the stamps to {clock.zone} and removing their zone"
    if verdict.is_clear or verdict.weeks:
        return f"{what}{where}: {verdict.signs}. Load again with {fix}."
    return f"{what}: {verdict.signs}. The best fit is {fix}, but check what the source says of its clock."


def _are_heikin_ashi(bars: Bars) -> bool:
    """Each opens in the middle of the body before it."""
    opens, closes = (bars.columns[name][-_BARS_JUDGED:] for name in ("open", "close"))
    from_middle, from_close = opens[1:] - (opens + closes)[:-1] / 2, opens[1:] - closes[:-1]
    is_telling = (from_close != 0).sum() > 2 * _LEAST_BARS
    return bool(is_telling and 5 * abs(from_middle).sum() < abs(from_close).sum())
