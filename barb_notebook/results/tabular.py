"""A result's table, and what is known of its figures."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from barb_notebook.errors import BarbError
from barb_notebook.notes import Note
from barb_notebook.results.context import Context
from barb_notebook.results.sheet import Sheet
from barb_notebook.results.table import Table
from barb_notebook.results.units import ChartHints, Unit, units_by_name
from barb_notebook.results.verdicts import group_name, row_verdict, verdict
from barb_notebook.stats.intervals import Estimate

Shape = Literal["scalar", "groups", "rows"]


class Tabular:
    """A table with its notes. `table` pages and sorts it without building the whole `df`."""

    trace: Any = None  # how it was worked out, for the inspector

    def __init__(
        self,
        table: Table,
        kind: Shape,
        context: Context,
        notes: Iterable[Note] = (),
        trace: Any = None,
        keys: Sequence[str] = (),
    ) -> None:
        self.table = table
        self.kind = kind
        self.context = context
        self.notes = list(notes)
        if trace is not None:
            self.trace = trace
        self.keys = list(keys)  # the columns that name a group

    @cached_property
    def df(self) -> pd.DataFrame:
        """Every row at full precision. It is a copy, so changing it changes nothing else."""
        return self.table.rows()

    @property
    def value(self) -> Any:
        """A scalar's value, with None for null; a dict if it has several columns; None for a table."""
        if self.kind != "scalar":
            return None
        row = self.table.rows().to_dict("records")[0]
        values = {name: None if np.ndim(v) == 0 and pd.isna(v) else v for name, v in row.items()}
        return values if len(values) > 1 else values.popitem()[1]

    @property
    def units(self) -> dict[str, Unit]:
        """What each column measures, as far as is known."""
        return units_by_name(self.table.names)

    @property
    def hints(self) -> dict[str, ChartHints]:
        """The guide lines and the like with which some columns are drawn."""
        return {}

    def sheet_of(self, rows: Table) -> Sheet:
        """Its own table, or other rows that have its columns."""
        return Sheet(rows, units_by_name(rows.names) | self.units, self.context.tick_size, hints=self.hints)

    @property
    def row_counts(self) -> np.ndarray | None:
        """How many rows lie behind each row of a scalar or of groups, if that is known."""
        return None

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """The rows behind an aggregate, with their group keys. For a list of rows, those rows."""
        return self.behind().rows()

    def behind(self, row: int | None = None) -> Table:
        """The rows behind one row of a scalar or of groups, or behind them all."""
        if row is None:
            return self.table
        raise BarbError("This result's rows are not aggregates, so no rows lie behind them.")

    def interval(self, column: str) -> tuple[np.ndarray, np.ndarray] | None:
        """The ends of a 95% interval for each row of a share or a mean. None for any other column."""
        found = self.estimates.get(column)
        return None if found is None else (found.low.copy(), found.high.copy())

    @cached_property
    def estimates(self) -> Mapping[str, Estimate]:
        """For each share or mean: its interval, and how many independent dates or episodes lie behind it."""
        return {}

    @property
    def comparison(self) -> pd.DataFrame | None:
        """Each share or mean against that of the other rows. None without `where` or `group_by`."""
        parts = [rows for name in self.estimates if (rows := self._compared(name)) is not None]
        return pd.concat(parts, ignore_index=True) if parts else None

    def verdict(self, column: str) -> str | None:
        """One sentence on whether the column differs from the other rows by more than chance."""
        rows = self._compared(column)
        if rows is None:
            return None

        def name_of(row: int) -> str:
            return group_name(dict(zip(self.keys, rows.iloc[row], strict=False)), self.units, self.hints)

        return verdict(rows, name_of, self.estimates[column])

    def row_verdicts(self, column: str) -> list[str] | None:
        """The same in a few words for each group."""
        rows = self._compared(column)
        return None if rows is None else list(map(row_verdict, rows.to_dict("records")))

    def _compared(self, column: str) -> pd.DataFrame | None:
        found = self.estimates.get(column)
        if found is None or found.differences is None or not len(self.table):
            return None
        figures = pd.DataFrame({"column": column, **found.differences._asdict(), "episodes": found.episodes})
        keys = self.table.rows(names=self.keys) if self.keys else pd.DataFrame()
        return pd.concat(
            [keys.rename(columns=lambda key: f"{key}_key" if key in figures else key), figures], axis=1
        )

    @property
    def baseline(self) -> "Tabular | None":
        """The same aggregates without `where`, if there is one."""
        return None
