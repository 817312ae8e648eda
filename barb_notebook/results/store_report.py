"""One table for a command that saved many symbols."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace

import pandas as pd

from barb_notebook.notes import Note, note
from barb_notebook.results import parts
from barb_notebook.results.described import Described
from barb_notebook.results.sheet import Sheet
from barb_notebook.results.view import Style, View
from barb_notebook.storage.report import FAILED, NO_SOURCE, NOTHING_NEW, SAVED, Line
from barb_notebook.wording import by_cause, counted, listed, shortened

COLUMNS = ["symbol", "timeframe", "status", "added", "changed", "bars", "first", "last", "source", "remarks"]

_FAILURES_NAMED = 10


class StoreReport(Described):
    """What `store.load` or `store.update` did. `df` has a row for each symbol and timeframe."""

    def __init__(self, title: str, lines: Iterable[Line], notes: Iterable[Note] = ()) -> None:
        self.title = title
        # What needs a look comes first, because a long table is shown only in part.
        self._lines = sorted(lines, key=lambda line: (not line.problem, not line.warnings, line.symbol))
        self._notes = list(notes)

    @property
    def df(self) -> pd.DataFrame:
        rows = [
            line.held | vars(line) | {"remarks": line.problem or " ".join(line.warnings)}
            for line in self._lines
        ]
        return pd.DataFrame(rows, columns=COLUMNS).astype({"bars": "Int64"})

    @property
    def symbols(self) -> list[str]:
        """Those that did not fail."""
        return sorted({line.symbol for line in self._lines if not line.problem})

    @property
    def saved(self) -> list[str]:
        """Those whose bars changed."""
        return sorted({line.symbol for line in self._lines if line.status == SAVED})

    @property
    def failures(self) -> dict[str, str]:
        return {line.symbol: line.problem for line in self._lines if line.problem}

    @property
    def warnings(self) -> dict[str, list[Note]]:
        found: dict[str, list[Note]] = {}
        for line in filter(lambda line: line.warnings, self._lines):
            found.setdefault(line.symbol, []).extend(line.warnings)
        return found

    @property
    def counts(self) -> dict[str, int]:
        """How many symbols have each status."""
        statuses = (SAVED, NOTHING_NEW, NO_SOURCE, FAILED)
        counts = {one: len({line.symbol for line in self._lines if line.status == one}) for one in statuses}
        return {status: count for status, count in counts.items() if count}

    @property
    def notes(self) -> list[Note]:
        """Each kind of finding once, with the symbols that have it."""
        by_problem = by_cause(self.failures)
        notes = [note("failed", symbols=symbols, problem=problem) for problem, symbols in by_problem.items()]
        if (more := len(notes) - _FAILURES_NAMED) > 0:
            notes[_FAILURES_NAMED:] = [note("failed.more", count=more)]
        by_code: dict[str, dict[str, Note]] = {}
        for line in self._lines:
            for one in (*line.warnings, *line.assumptions):
                by_code.setdefault(one.code, {}).setdefault(line.symbol, one)
        for found in by_code.values():
            (symbol, first), *others = found.items()
            likewise = f" Similar for {listed([name for name, _ in others[:3]], total=len(others))}."
            notes.append(first.reworded(f"{symbol}: {first}{likewise if others else ''}"))
        if self.saved:
            notes.append(note("undo"))
        return [*notes, *self._notes]

    @property
    def headline(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in self.counts.items())
        return f"{self.title}: {counts or 'no symbols'}; {counted(int(self.df['added'].sum()), 'bar')} added."

    @property
    def sheet(self) -> Sheet:
        return Sheet.of(self.df)

    def view(self, style: Style) -> View:
        return View(self.title, self._brief())

    def _describe(self) -> Iterable[parts.Part]:
        counts = {status.capitalize(): count for status, count in self.counts.items()}
        counts["Bars added"] = sum(line.added for line in self._lines)
        yield parts.Heading(self.title, to=parts.CARD)
        yield parts.Finding([self.headline], to=parts.TEXT)
        yield parts.Figures(
            [parts.Figure(name, f"{count:,}") for name, count in counts.items()], to=parts.CARD
        )
        yield parts.Notes(self.notes)
        yield parts.Table(self._brief())

    def _brief(self) -> Sheet:
        """The table for reading: short texts, and no column that says nothing."""
        table = self.df.drop(columns="remarks")
        table["source"] = [
            shortened(os.path.basename(text) if os.path.isabs(text) else text, 24)
            for text in table["source"].fillna("")
        ]
        table["remarks"] = [
            shortened(
                line.problem or ", ".join(dict.fromkeys(w.code.replace("_", " ") for w in line.warnings)), 50
            )
            for line in self._lines
        ]
        silent = [name for name in ("changed", "source", "remarks") if not table[name].any()]
        return Sheet.of(table.drop(columns=silent).fillna(dict.fromkeys(("timeframe", "first", "last"), "")))

    def reworded(self, reword: Callable[[str], str]) -> "StoreReport":
        """The same report with its advice in other terms, such as a magic's flags."""

        def each(notes: Iterable[Note]) -> tuple[Note, ...]:
            return tuple(one.reworded(reword(one)) for one in notes)

        lines = (
            replace(
                line,
                problem=line.problem and reword(line.problem),
                warnings=each(line.warnings),
                assumptions=each(line.assumptions),
            )
            for line in self._lines
        )
        return StoreReport(self.title, lines, self._notes)
