"""A table and how to show it. Only the rows shown are ever turned into text."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from barb_notebook.engine.kinds import Kind
from barb_notebook.results.formats import NULL, Format, tone_of, unique
from barb_notebook.results.layout import Layout
from barb_notebook.results.table import FrameTable, Table
from barb_notebook.results.units import CALENDAR, ChartHints, Unit, units_by_name
from barb_notebook.wording import counted, shortened

MOST_COLUMNS = 30
_SAMPLE = 200
_MOST_CHARACTERS = 30_000  # in all the cells shown
_LONGEST_NAME = 60
_LONGEST_ON_ONE_LINE = 26
_ALWAYS_WHOLE = 48  # characters of a cell, however many cells there are


@dataclass(frozen=True)
class SideColumn:
    """A quiet column that is no part of the result: a count, a baseline, or the two ends of an interval."""

    name: str
    values: tuple[np.ndarray, ...]
    format: Format
    after: str | None = None  # the column that it explains; None puts it last

    def text(self, row: int) -> str:
        ends = [self.format(values[row]) for values in self.values]
        return NULL if NULL in ends else " to ".join(ends)


@dataclass(frozen=True)
class Cells:
    name: str
    texts: list[str]
    tones: list[str]
    align: str = ""
    column: int | None = None  # its position in the table, unless it is a side column
    hovers: tuple["Cells", ...] = ()  # side columns that show when the mouse rests on a value


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table
    units: Mapping[str, Unit] = field(default_factory=dict)
    tick_size: float | None = None
    side_columns: Sequence[SideColumn] = ()
    signed: Collection[str] = ()  # the columns of gains and losses, which are coloured
    noun: str = "row"
    hints: Mapping[str, ChartHints] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)  # shown in place of some columns' names
    is_compact: bool = False  # side columns go into hover text, as they do in any wide table
    leading: Sequence[str] = ()  # columns that are shown first, though a saved file keeps the table's order
    said_once: Collection[str] = ()  # columns that are blank where a row repeats the one above
    jumps: Mapping[int, str] = field(default_factory=dict)  # the roll or split that some rows follow
    resets: Mapping[str, np.ndarray] = field(default_factory=dict)  # the rows at which a column starts afresh
    layout: Layout = field(default_factory=Layout)

    @classmethod
    def of(
        cls,
        rows: Table | pd.DataFrame,
        units: Mapping[str, Unit] | None = None,
        tick_size: float | None = None,
        signed: Collection[str] = (),
        noun: str = "row",
    ) -> "Sheet":
        table = rows if isinstance(rows, Table) else FrameTable(_with_plain_names(rows))
        return cls(table, {**units_by_name(table.names), **(units or {})}, tick_size, (), signed, noun)

    def __len__(self) -> int:
        return len(self.table)

    def only(self, names: Sequence[str]) -> "Sheet":
        """Those of these columns that it has, in this order."""
        kept = [name for name in names if name in self.table.names]
        return replace(self, table=FrameTable(self.table.rows(names=kept)), leading=())

    def unit(self, name: str) -> Unit:
        return self.units.get(name, Unit.PLAIN)

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def format(self, name: str) -> Format:
        if name not in self._formats:
            sample = np.unique(np.linspace(0, len(self) - 1, min(len(self), _SAMPLE)).astype(np.int64))
            values = self.table.rows(sample, [name])[name]
            numbers = values.to_numpy(float, na_value=np.nan) if pd.api.types.is_numeric_dtype(values) else []
            fitted = Format.fitting(numbers, self.unit(name), self.tick_size)
            self._formats[name] = replace(fitted, hour_starts=self.hints.get(name, ChartHints()).hour_starts)
        return self._formats[name]

    def texts(self, name: str, positions: np.ndarray) -> list[str]:
        return list(map(self.format(name), self.table.rows(positions, [name])[name]))

    @cached_property
    def _formats(self) -> dict[str, Format]:
        return {}

    def ends(self, rows: int) -> tuple[np.ndarray, int | None]:
        """At most this many rows, from both ends, and the place of the gap between them."""
        if len(self) <= rows:
            return np.arange(len(self)), None
        first = (rows + 1) // 2
        return np.r_[:first, len(self) - (rows - first) : len(self)], first

    def left_out(self, rows: int) -> str:
        said = [] if len(self) else [f"No {self.noun}s."]
        if len(self) > rows:
            ends = f"the first {(rows + 1) // 2:,}" + (f" and last {rows // 2:,}" if rows > 1 else "")
            said.append(f"Showing {ends} of {counted(len(self), self.noun)}.")
        if len(self.table.names) > MOST_COLUMNS:
            said.append(f"Showing the first {MOST_COLUMNS} of {len(self.table.names):,} columns.")
        return " ".join(said)

    def cells(self, positions: np.ndarray, most: int | None) -> list[Cells]:
        def side_columns(after: str | None) -> list[Cells]:
            return [
                Cells(side.name, [side.text(row) for row in positions], ["muted"] * len(positions))
                for side in self.side_columns
                if side.after == after
            ]

        places = {name: index for index, name in enumerate(self.table.names)}
        names, columns = (
            [name for name in dict.fromkeys([*self.leading, *places]) if name in places][:most],
            [],
        )
        longest = max(_MOST_CHARACTERS // max(len(names) * len(positions), 1), _ALWAYS_WHOLE)
        for name, values in self.table.rows(positions, names).items():
            columns += [self._cells(places[str(name)], str(name), values, longest), *side_columns(str(name))]
        return columns + side_columns(None)

    def _cells(self, index: int, name: str, values: pd.Series, longest: int) -> Cells:
        texts = [shortened(text, longest) for text in map(self.format(name), values)]
        if name in self.said_once:
            texts = [
                "" if text == above else text for above, text in zip([None, *texts], texts, strict=False)
            ]
        tones = [
            "muted" if text == NULL else tone_of(value) if name in self.signed else ""
            for text, value in zip(texts, values, strict=True)
        ]
        align = "" if self.table.kind(name) is Kind.NUMBER and self.unit(name) not in CALENDAR else "left"
        if align and any(len(text) > _LONGEST_ON_ONE_LINE for text in texts):
            align = "prose"
        return Cells(shortened(" ".join(self.label(name).split()), _LONGEST_NAME), texts, tones, align, index)


def _with_plain_names(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index becomes columns, and every column gets a text name of its own."""
    if any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(allow_duplicates=True)
    return frame.set_axis(unique(map(str, frame.columns)), axis="columns")
