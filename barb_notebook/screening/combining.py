"""Many symbols' answers as one table, one heading and one list of notes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.notes import UNCODED, Note, note
from barb_notebook.results.context import Context
from barb_notebook.script.for_screens import Round
from barb_notebook.wording import counted, listed

SYMBOL = "symbol"
STAND_IN = "The market"  # a made-up symbol on which to try a question
_SYMBOLS_NAMED = 5
_MOST_NOTES = 12
# What these say of one symbol matters only as a total.
_COUNTS_OF_ROWS = ("null_condition", "null_values", "null_key", "left_out")
ABOUT_ALL_ROWS = (*_COUNTS_OF_ROWS, "no_rows")
# A load's warnings about all of history. The question's own notes name those in its period.
_OF_ANY_DATE = ("missing_days", "holes.loaded", "spikes", "high_below_low", "zero_price", "negative_price")
_UNSAID = frozenset((*ABOUT_ALL_ROWS, *_OF_ANY_DATE))


@dataclass
class Answers:
    """`parts` and `failures` are in the order that the symbols were asked for."""

    parts: dict[str, Any]
    failures: dict[str, str]
    out_of_period: set[str]  # the failures that only have no bars in the period
    # With a symbol's in force, the question can be put to it again and compares with the others as before.
    rounds: dict[str, Round]
    notes: list[Note] = field(default_factory=list)


def stacked(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The frames one after another, behind a `symbol` column. Stamps in several zones become UTC."""
    parts = [frame for frame in frames.values() if len(frame)] or list(frames.values())[:1]
    for name, zone in _shared_zones(parts).items():
        parts = [
            frame.assign(**{name: _in_zone(frame[name], zone)}) if name in frame else frame for frame in parts
        ]
    table = pd.concat(parts, ignore_index=True)
    owners = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames.values()])
    table.insert(0, SYMBOL, pd.Series(list(frames), dtype="str").array.take(owners))
    return table


def common_context(answers: Answers) -> Context:
    contexts: list[Context] = list(
        {id(part.context): part.context for part in answers.parts.values()}.values()
    )
    symbols = list(answers.parts)

    def shared(name: str) -> Any:
        values = {getattr(context, name) for context in contexts}
        return values.pop() if len(values) == 1 else None

    sessions = {str(context.session).partition(" ")[0] for context in contexts}
    return Context(
        symbol=", ".join(symbols) if len(symbols) <= _SYMBOLS_NAMED else counted(len(symbols), "symbol"),
        session=shared("session") or (f"each one's {sessions.pop()}" if len(sessions) == 1 else None),
        timeframe=shared("timeframe"),
        first_date=min((context.first_date for context in contexts if context.first_date), default=None),
        last_date=max((context.last_date for context in contexts if context.last_date), default=None),
        simulated=any(context.simulated for context in contexts),
        tick_size=shared("tick_size"),
    )


def common_notes(answers: Answers) -> list[Note]:
    """Failures, then whatever makes the symbols unlike, then their own notes with repeats joined."""
    total, notes = len(answers.parts) + len(answers.failures), list(answers.notes)
    if failures := {one: why for one, why in answers.failures.items() if one not in answers.out_of_period}:
        notes.append(note("failed_symbols", count=len(failures), total=total, symbols=_named(list(failures))))
        reasons = {symbol: [note("failed_symbols.why", reason=why)] for symbol, why in failures.items()}
        notes += joined_notes(reasons, total, "failures")
    if absent := [symbol for symbol in answers.failures if symbol in answers.out_of_period]:
        notes.append(note("no_bars_in_period", count=len(absent), symbols=_named(absent)))
    own, counts = dict[str, list[Note]](), Counter[tuple[str, str]]()
    for symbol, part in answers.parts.items():
        own[symbol] = [_unnamed(one, symbol) for one in part.notes if one.code not in _UNSAID]
        for one in part.notes:
            if one.code in _COUNTS_OF_ROWS:
                counts[one.code, one.facts.get("call", "")] += one.facts["count"]
    contexts = {symbol: part.context for symbol, part in answers.parts.items()}
    notes += [*_differences(contexts), *joined_notes(own, len(own), "notes_by_symbol", by_code=True)]
    return notes + [_total(code, call, count) for (code, call), count in counts.items()]


def _total(code: str, call: str, count: int) -> Note:
    if code == "null_values":
        return note("null_values", call=call, count=count)
    if code == "left_out":
        return note("left_out", count=count, dates="")
    return note("null_key", count=count) if code == "null_key" else note("null_condition", count=count)


def _unnamed(said: Note, symbol: str) -> Note:
    """Without its symbol, the same note about many is said once, and crowds no other note out."""
    is_about_it = said.facts.get("symbol") == symbol and said.startswith(symbol)
    return said.reworded(f"{STAND_IN}{said.removeprefix(symbol)}") if is_about_it else said


def _differences(contexts: Mapping[str, Context]) -> Iterator[Note]:
    simulated = [symbol for symbol, context in contexts.items() if context.simulated]
    if 0 < len(simulated) < len(contexts):
        yield note("simulated.among_real", symbols=_named(simulated))
    for name, pick, phrase in (("first_date", min, "starts after"), ("last_date", max, "ends before")):
        dates = {symbol: date for symbol, context in contexts.items() if (date := getattr(context, name))}
        furthest = pick(dates.values(), default=None)
        if short := [(symbol, date) for symbol, date in dates.items() if date != furthest]:
            named = listed(
                [f"{symbol} ({date})" for symbol, date in short[:_SYMBOLS_NAMED]], _SYMBOLS_NAMED, len(short)
            )
            yield note("mixed_periods", phrase=phrase, date=furthest, symbols=named)


def joined_notes(
    by_symbol: Mapping[str, Sequence[Note]], total: int, attribute: str, by_code: bool = False
) -> list[Note]:
    """Each text once, behind the symbols that it is about. `attribute` is where the rest can be read.

    With `by_code`, the commonest text of a kind also stands for those that have other symbols' figures.
    """
    symbols_of = defaultdict(list)
    for symbol, said in by_symbol.items():
        for one in dict.fromkeys(said):
            symbols_of[one].append(symbol)
    lines = [_Line(one, symbols) for one, symbols in symbols_of.items()]
    ranked = sorted(_merged(lines) if by_code else lines, key=_Line.place)
    notes = [line.worded(total) for line in ranked[:_MOST_NOTES]]
    if more := ranked[_MOST_NOTES:]:
        notes.append(more[0].note.reworded(f"{len(more):,} more are in the result's .{attribute}."))
    return notes


@dataclass
class _Line:
    note: Note
    symbols: list[str]  # of which it is true word for word
    similar: list[str] = field(default_factory=list)

    @property
    def kind(self) -> tuple[str, int, str | None]:
        return self.note.code, self.note.rank, self.note.facts.get("reason")

    def place(self) -> tuple[int, int]:
        return self.note.rank, -len(self.symbols) - len(self.similar)

    def worded(self, total: int) -> Note:
        about = "Every symbol" if len(self.symbols) == total > 1 else _named(self.symbols)
        likewise = f" Similar for {_named(self.similar)}." if self.similar else ""
        return self.note.reworded(f"{about}: {self.note}{likewise}")


def _merged(lines: list[_Line]) -> list[_Line]:
    """Two notes of one code about one symbol say different things, so they keep a line each."""
    kept: list[tuple[_Line, set[str]]] = []
    for line in sorted(lines, key=_Line.place):
        for first, named in kept if line.note.code != UNCODED else ():
            if first.kind == line.kind and named.isdisjoint(line.symbols):
                first.similar += line.symbols
                named.update(line.symbols)
                break
        else:
            kept.append((line, set(line.symbols)))
    return [line for line, _ in kept]


def _named(symbols: Sequence[str]) -> str:
    return listed(symbols, _SYMBOLS_NAMED)


def _shared_zones(frames: Sequence[pd.DataFrame]) -> dict[str, str]:
    """The zone to use for each column of stamps whose type differs between the frames."""
    zones = defaultdict(set)
    for frame in frames:
        for name, kind in frame.dtypes.items():
            zones[name].add(str(kind.tz) if isinstance(kind, pd.DatetimeTZDtype) else "")
    return {
        name: "UTC" if len(seen - {""}) > 1 else max(seen) for name, seen in zones.items() if len(seen) > 1
    }


def _in_zone(stamps: pd.Series, zone: str) -> pd.Series:
    """Beside stamps, a daily bar's date becomes that date's midnight."""
    if stamps.dt.tz is None:
        return stamps.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    return stamps.dt.tz_convert(zone)
