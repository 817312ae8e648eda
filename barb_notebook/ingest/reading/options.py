"""What the user asked of a load, and what the load has to tell them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from barb_notebook.data.bars import ColumnRule
from barb_notebook.data.events import Stated
from barb_notebook.data.finding import STATED_KINDS, read_stated
from barb_notebook.data.report import Skipped
from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.columns.extras import tidy_name, usual_rule
from barb_notebook.ingest.zones import Clock, Zone, find_zone
from barb_notebook.instruments.catalogue import find_instrument
from barb_notebook.instruments.definitions import clean_kind, clean_symbol
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.notes import NoteList
from barb_notebook.wording import did_you_mean

_LINES_KEPT = 1000


@dataclass(frozen=True)
class Options:
    symbol: str | None
    kind: str | None
    exchange: str | None
    instrument: Instrument | None  # where the caller knows it, as a download does
    zone: Zone | None
    stamp: str | None
    adjust: str | None
    dayfirst: bool | None
    duplicates: str
    skip_bad_rows: bool
    columns: dict[str, str]  # "last", "sum" or "drop" for some extra columns, by tidy name
    stated: tuple[Stated, ...]
    encoding: str | None
    decimal: str | None
    clock: Clock | None  # what the bars showed, here or when this source was last read
    insists_on_columns: bool = True  # among many symbols, only some may have a column
    # How each look of file is read. It is worked out once for all the files of a load.
    layouts: dict[Any, Any] = field(default_factory=dict)
    encodings: dict[Any, str] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        symbol: Any = None,
        tz: Any = None,
        stamp: Any = None,
        kind: Any = None,
        exchange: Any = None,
        adjust: Any = None,
        dayfirst: Any = None,
        duplicates: Any = "error",
        bad_rows: Any = "error",
        columns: Any = None,
        instrument: Instrument | None = None,
        rolls: Any = None,
        splits: Any = None,
        dividends: Any = None,
        encoding: Any = None,
        decimal: Any = None,
        clock: str | None = None,
    ) -> "Options":
        if dayfirst is not None and not isinstance(dayfirst, bool | np.bool_):
            raise BarbError(f"dayfirst is True, False or None, not {repr(dayfirst)[:60]}.")
        find_instrument(symbol or "?", kind, exchange)  # a wrong one is refused before a long read
        method = _one_of("adjust", adjust, "difference", "ratio", "splits", "total", "none")
        return cls(
            kind=None if kind is None else clean_kind(kind),
            exchange=exchange,
            instrument=instrument,
            symbol=None if symbol is None else clean_symbol(symbol),
            zone=None if tz is None else find_zone(tz),
            stamp=None if stamp is None else _one_of("stamp", stamp, "open", "close"),
            adjust=None if adjust is None else method,
            dayfirst=None if dayfirst is None else bool(dayfirst),
            duplicates=_one_of("duplicates", duplicates, "error", "first", "last"),
            skip_bad_rows=_one_of("bad_rows", bad_rows, "error", "skip") == "skip",
            columns=_column_rules({} if columns is None else columns),
            stated=tuple(
                one
                for kind, table in zip(STATED_KINDS, (rolls, splits, dividends), strict=True)
                for one in read_stated(kind, table)
            ),
            encoding=None if encoding is None else _codec(encoding),
            decimal=None if decimal is None else _one_of("decimal", decimal, ".", ","),
            clock=Clock(*clock.rsplit(" ", 1)) if clock else None,
        )

    def rule_for(self, column: str, values: Mapping[str, np.ndarray]) -> ColumnRule:
        rule: str = usual_rule(column)
        if column == "value":  # beside a volume, it may be the money traded
            money = values["close"] * values["volume"]
            rule = "sum" if np.mean(np.abs(values[column] - money) < 0.1 * money) > 0.8 else rule
        return "sum" if self.columns.get(column, rule) == "sum" else "last"


def _codec(encoding: Any) -> str:
    try:
        "".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise BarbError(
            f'encoding={repr(encoding)[:60]} is unknown. Use a name such as "utf-8", "cp1252" or "gbk".'
        ) from None
    return encoding


def _column_rules(columns: Any) -> dict[str, str]:
    if not isinstance(columns, Mapping):
        raise BarbError(f'columns is a dict such as {{"delta": "sum"}}, not {repr(columns)[:60]}.')
    return {
        "volume" if str(name).lower() == "volume" else tidy_name(str(name)): _one_of(
            f"The rule for column {str(name)[:60]}", rule, "last", "sum", "drop"
        )
        for name, rule in columns.items()
    }


def _one_of(option: str, value: Any, *choices: str) -> str:
    word = str(value).strip().lower()
    if word not in choices:
        listed = " or ".join(f'"{choice}"' for choice in choices)
        raise BarbError(f"{option} is {listed}, not {repr(value)[:60]}.{did_you_mean(word, choices)}")
    return word


@dataclass
class Findings:
    """Gathers the load report's contents. A sentence that several files raise is kept once."""

    notes: NoteList = field(default_factory=NoteList)  # the report calls the cautions its warnings
    skipped: list[Skipped] = field(default_factory=list)
    simulated: bool = False

    def take_in(self, other: "Findings") -> None:
        self.notes.extend(other.notes)
        self.skipped += other.skipped
        self.simulated |= other.simulated

    def skip(self, source: str, reason: str, lines: np.ndarray, unit: str) -> None:
        if len(lines):
            kept = tuple(np.sort(lines)[:_LINES_KEPT].tolist())
            self.skipped.append(Skipped(source, reason, len(lines), kept, unit))
