"""Joining new bars to stored ones without mixing prices that do not belong together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from barb_notebook.data.bars import OHLCV, Bars
from barb_notebook.data.checks import bar_text
from barb_notebook.data.events import Roll
from barb_notebook.data.origin import Origin
from barb_notebook.data.quotes import as_quoted
from barb_notebook.errors import BarbError
from barb_notebook.instruments.catalogue import find_instrument, is_catalogued
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.notes import Note
from barb_notebook.storage.metadata import StoredBars
from barb_notebook.storage.seams import hole_warnings, jump_warnings, seam_rows, without_filled_holes
from barb_notebook.storage.shifts import Shifted, shifted_bars
from barb_notebook.wording import counted

CONFLICT_RULES = ("error", "keep", "overwrite")
_SINGLE_PRECISION = 2e-7  # some vendors round through float32, which is no disagreement
_MOST_WARNINGS = 20


@dataclass(frozen=True)
class Merged:
    series: StoredBars
    added: int
    changed: int = 0
    kept: int = 0  # conflicts settled for the stored bar
    warnings: tuple[Note, ...] = ()
    redefined: tuple[str, ...] = ()  # sentences on what the bars are now taken to mean
    overruled: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # stored rows that gave way

    @property
    def matters(self) -> bool:
        return bool(self.added or self.changed or self.redefined)


def merge(stored: StoredBars, new: StoredBars, conflicts: str) -> Merged:
    shifted = shifted_bars(stored.bars, new.bars)
    if not len(shifted):
        return merge_by_stamp(stored, new, conflicts)
    if conflicts == "error":
        raise shift_error(
            stored,
            new,
            shifted,
            "Add them with conflicts='overwrite' to move the stored bars to the new times, or with "
            "conflicts='keep' to leave them.",
        )
    if conflicts == "keep":
        rest = np.setdiff1d(np.arange(len(new.bars)), shifted.new_rows)
        if not len(rest):
            return Merged(stored, added=0, kept=len(shifted))
        merged = merge_by_stamp(stored, _at(new, rest, new.bars.utc[rest]), conflicts)
        return replace(merged, kept=merged.kept + len(shifted))
    # They are moved, not dropped, so that the user's own columns go with them.
    utc = stored.bars.utc.copy()
    utc[shifted.old_rows] = new.bars.utc[shifted.new_rows]
    order = np.lexsort([utc != stored.bars.utc, utc])
    rows = order[np.unique(utc[order], return_index=True)[1]]
    merged = merge_by_stamp(replace(_at(stored, rows, utc[rows]), warnings=()), new, conflicts)
    moved = f"Moved {counted(len(shifted), 'stored bar')} to the new ones' times."
    return replace(merged, changed=merged.changed + len(shifted), redefined=(*merged.redefined, moved))


def shift_error(stored: StoredBars, new: StoredBars, shifted: Shifted, advice: str) -> BarbError:
    return BarbError(
        f"The store already has {len(shifted):,} of these {new.instrument.symbol} bars at other times: the "
        f"new bar of {bar_text(new.bars, shifted.new_rows[0])} is the stored one of "
        f"{bar_text(stored.bars, shifted.old_rows[0])}. One of the two has the wrong tz or stamp. Nothing "
        f"was saved. {advice}"
    )


def _at(series: StoredBars, rows: np.ndarray, utc: np.ndarray) -> StoredBars:
    bars = series.bars
    columns = {name: values[rows] for name, values in bars.columns.items()}
    return replace(
        series,
        bars=Bars.from_arrays(utc, columns, series.instrument, bars.minutes, bars.extras, bars.one_value),
    )


def merge_by_stamp(stored: StoredBars, new: StoredBars, conflicts: str, same_level: bool = False) -> Merged:
    """`same_level` vouches that adjusted prices line up, even if a few bars differ."""
    old_bars, new_bars = stored.bars, new.bars
    old_rows, new_rows = shared_rows(old_bars, new_bars)
    is_held = np.zeros(len(new_bars), dtype=bool)
    is_held[new_rows] = True
    differs = _differences(old_bars, old_rows, new_bars, new_rows, OHLCV)
    finished = differs & _finishes_last_bar(old_bars, old_rows, new_bars, new_rows)
    unfinished = differs & _finishes_last_bar(new_bars, new_rows, old_bars, old_rows)
    clashes = differs & ~finished & ~unfinished
    _check_adjustment(stored, new, agree=same_level or (len(old_rows) > 0 and not clashes.any()))
    if conflicts == "error" and clashes.any():
        raise _conflict_error(stored, old_rows[clashes], new, new_rows[clashes], len(old_rows))

    taken = differs if conflicts == "overwrite" else finished
    places = np.searchsorted(old_bars.utc, new_bars.utc[~is_held])
    at = places[0] if len(places) and places[0] == places[-1] else places  # one place is far quicker
    utc = np.insert(old_bars.utc, at, new_bars.utc[~is_held])
    merged_rows, extras = old_rows + places.searchsorted(old_rows, "right"), old_bars.extras | new_bars.extras
    columns, changed = {}, taken.copy()
    for name in (*OHLCV, *extras):
        old, fresh = _column(old_bars, name), _column(new_bars, name)
        columns[name] = np.insert(old, at, fresh[~is_held])
        was, now = old[old_rows], fresh[new_rows]
        # A bar whose prices agree may still gain a volume, or a new value in an extra column.
        gains = ~differs & ~np.isnan(now) & (now != was if name in extras else np.isnan(was))
        takes = gains | (taken if name in new_bars.columns else False)
        columns[name][merged_rows[takes]] = now[takes]
        changed |= gains
    instrument = as_quoted(_instrument(stored.instrument, new.instrument), columns["open"])
    one_value = old_bars.one_value and new_bars.one_value
    bars = Bars.from_arrays(utc, columns, instrument, new_bars.minutes, extras, one_value)

    is_new = np.insert(np.zeros(len(old_bars), dtype=bool), at, np.ones(len(places), bool))
    is_new[merged_rows[taken]] = True
    seams = seam_rows(is_new)
    jumps = jump_warnings(bars, instrument, seams)
    winner, loser = (new, stored) if conflicts == "overwrite" else (stored, new)
    splits = {split.day: split for split in (*loser.splits, *winner.splits)}
    lasting = list(dict.fromkeys((*stored.warnings, *new.warnings, *jumps)))
    series = replace(
        new,
        instrument=instrument,
        bars=bars,
        warnings=tuple(without_filled_holes(lasting, bars, instrument))[-_MOST_WARNINGS:],
        splits=tuple(splits[day] for day in sorted(splits)),
        adjustment=stored.adjustment if stored.adjusted else new.adjustment or stored.adjustment,
        stated=tuple({one[:2]: one for one in (*stored.stated, *new.stated)}.values()),
        origin=_origin(stored.origin, new.origin),
    )
    return Merged(
        series=with_rolls(series, (*winner.rolls, *loser.rolls)),
        added=len(places),
        changed=int(changed.sum()),
        kept=int((differs & ~taken).sum()),
        warnings=(*jumps, *hole_warnings(bars, instrument, seams)),
        redefined=tuple(_redefinitions(stored, series)),
        overruled=old_rows[clashes & taken],
    )


def with_rolls(series: StoredBars, earlier: Iterable[Roll]) -> StoredBars:
    """Known and adjusted rolls stay. Others are looked for whenever the bars are opened."""
    rolls: list[Roll] = []
    for roll in earlier:
        if (roll.adjusted or not roll.suspected) and all(abs(roll.day - other.day) > 1 for other in rolls):
            rolls.append(roll)
    return replace(series, rolls=tuple(sorted(rolls, key=lambda roll: roll.utc)))


def shared_rows(old: Bars, new: Bars) -> tuple[np.ndarray, np.ndarray]:
    """The rows, in each, of the stamps that both hold."""
    at = np.searchsorted(old.utc, new.utc)
    is_held = old.utc.take(at, mode="clip") == new.utc
    return at[is_held], np.flatnonzero(is_held)


def price_differences(old: Bars, old_rows: np.ndarray, new: Bars, new_rows: np.ndarray) -> np.ndarray:
    return _differences(old, old_rows, new, new_rows, OHLCV[:4])


def _differences(
    old: Bars, old_rows: np.ndarray, new: Bars, new_rows: np.ndarray, names: Iterable[str]
) -> np.ndarray:
    """Which shared bars disagree. A missing volume disagrees with nothing."""
    differs = np.zeros(len(old_rows), dtype=bool)
    for name in names:
        held = old.columns[name][old_rows]
        differs |= np.abs(new.columns[name][new_rows] - held) > _SINGLE_PRECISION * np.abs(held)
    return differs


def _finishes_last_bar(early: Bars, early_rows: np.ndarray, late: Bars, late_rows: np.ndarray) -> np.ndarray:
    """Marks the last of `early` if it was saved while still forming, and `late` has more of it."""
    finishes = np.zeros(len(early_rows), dtype=bool)
    if len(early_rows) and early_rows[-1] == len(early) - 1:
        was, now = _bar(early, -1), _bar(late, late_rows[-1])
        widened = now["open"] == was["open"] and now["high"] >= was["high"] and now["low"] <= was["low"]
        no_volume = not (now["volume"] > 0 or was["volume"] > 0)
        finishes[-1] = widened and (
            now["volume"] > was["volume"] or (no_volume and late.utc[-1] > early.utc[-1])
        )
    return finishes


def _check_adjustment(stored: StoredBars, new: StoredBars, agree: bool) -> None:
    """Adjusting shifts all earlier prices, so only an overlap that agrees proves a shared level."""
    adjusted = [series for series in (stored, new) if series.adjusted]
    if not adjusted:
        return
    way = adjusted[0].adjustment
    if agree and all(_could_be_adjusted(series, way) for series in (stored, new)):
        return
    which = "stored and the new" if len(adjusted) == 2 else "stored" if stored.adjusted else "new"
    events = {"splits": "splits", "total": "splits and dividends"}.get(way or "", "rolls")
    raise BarbError(
        f"The {which} {new.instrument.symbol} bars are adjusted for {events}, so joining the two would put a "
        "false jump in the prices. Nothing was saved. Load the whole history in one go and add it with "
        "replace=True, or use another store."
    )


def _could_be_adjusted(series: StoredBars, way: str | None) -> bool:
    if series.adjusted:
        return series.adjustment == way
    has_jumps = series.rolls or any(not split.adjusted for split in series.splits)
    return way != "total" and not has_jumps


def _column(bars: Bars, name: str) -> np.ndarray:
    return bars.columns[name] if name in bars.columns else np.full(len(bars), np.nan)


def _instrument(stored: Instrument, new: Instrument) -> Instrument:
    """A load that only assumed its instrument does not wipe out what the store knows of it."""
    if new == stored or (is_catalogued(new.symbol) and new.kind == find_instrument(new.symbol).kind):
        return new
    exchange = new.exchange if new.exchange == stored.exchange else None
    try:
        return stored if new == find_instrument(new.symbol, new.kind, exchange) else new
    except BarbError:  # an exchange that only a data service knows
        return new


def _origin(stored: Origin | None, new: Origin | None) -> Origin | None:
    """Patching a hole from one file does not stop the updates from a service or a folder."""
    return new if new and (new.watched or not (stored and stored.watched)) else stored


def _redefinitions(stored: StoredBars, merged: StoredBars) -> Iterator[str]:
    was, now = stored.instrument.facts, merged.instrument.facts
    if merged.stated != stored.stated:
        yield "The rolls, splits or dividends that this load states are kept."
    if fields := [name for name in now if now[name] != was[name]]:
        yield f"The instrument now has the new load's {', '.join(fields)}."
    for name, rule in stored.bars.extras.items():
        if merged.bars.extras[name] != rule:
            yield f"Longer bars now take the {merged.bars.extras[name]} of {name}, and no longer the {rule}."


def _conflict_error(
    stored: StoredBars, old_rows: np.ndarray, new: StoredBars, new_rows: np.ndarray, shared: int
) -> BarbError:
    was, now = _bar(stored.bars, old_rows[0]), _bar(new.bars, new_rows[0])
    name = next(name for name in OHLCV if abs(now[name] - was[name]) > _SINGLE_PRECISION * abs(was[name]))
    likely = (
        " So many suggest another contract, a split or dividends." if 2 * len(old_rows) > shared > 4 else ""
    )
    return BarbError(
        f"{len(old_rows):,} of the {shared:,} {new.bars.timeframe} bars of {new.instrument.symbol} that the "
        f"store already has are different. The first is {bar_text(stored.bars, old_rows[0])}, where the "
        f"stored {name} is {was[name]:.10g} and the new one {now[name]:.10g}.{likely} Nothing was saved. "
        "Add them with conflicts='keep' to prefer the stored bars, conflicts='overwrite' to prefer the new "
        "ones, or replace=True to discard the stored ones."
    )


def _bar(bars: Bars, row: int) -> dict[str, float]:
    return {name: float(bars.columns[name][row]) for name in OHLCV}
