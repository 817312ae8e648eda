"""Parts as the text that a model is given. It never holds more than a few rows of a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from barb_notebook.data.bars import OHLCV
from barb_notebook.engine.kinds import Kind
from barb_notebook.notes import Note
from barb_notebook.results import parts
from barb_notebook.results.aggregates import Aggregates
from barb_notebook.results.for_terminal import figure_line, heading_line
from barb_notebook.results.formats import row_text, value_text
from barb_notebook.results.table import FrameTable, Rows, Table
from barb_notebook.stats.intervals import Estimate
from barb_notebook.wording import counted

MOST_GROUPS = 30
_MOST_ROWS = 10
_MOST_COLUMNS = 30
_MOST_JUDGED = 8
_NULLS = ("null_values", "null_condition", "null_key", "null_entry", "path_at_end")
_FEW_NULLS = 0.1  # of the rows


def model_text(described: Iterable[parts.Part]) -> str:
    """A saved answer warns if this text has changed for its results, so reword it only for a reason."""
    read = list(_flat(described))
    notes = [part for part in read if isinstance(part, parts.Notes)]
    warnings = [f"Warning: {one}" for part in notes for one in part.warnings]
    rows = _rows_behind(read)
    said = [one for part in notes for one in part.notes if not _is_a_few_nulls(one, rows)]
    return "\n".join([*filter(None, _told(read)), *warnings, *(f"Note: {one}" for one in said)])


def _flat(described: Iterable[parts.Part]) -> Iterator[parts.Part]:
    for part in parts.read_by(parts.MODEL, described):
        yield part
        yield from _flat(part.parts if isinstance(part, parts.Section) else ())


def _rows_behind(read: list[parts.Part]) -> int:
    """Those that were aggregated, or else roughly the trading dates."""
    for part in read:
        if isinstance(part, Aggregates) and part.result.row_counts is not None:
            return int(part.result.row_counts.sum())
    for part in read:
        if (
            isinstance(part, parts.Heading)
            and (about := part.context)
            and about.first_date
            and about.last_date
        ):
            return int(np.busday_count(about.first_date, about.last_date))
    return 0


def _is_a_few_nulls(said: Note, rows: int) -> bool:
    """Such as those of a warm-up, which change no answer."""
    return said.code in _NULLS and said.facts.get("count", rows) < _FEW_NULLS * rows


def _told(read: list[parts.Part]) -> Iterator[str]:
    for part in read:
        match part:
            case parts.Heading():
                yield from (str(part.context or ""), heading_line(part))
            case parts.Finding():
                yield from part.slow() if part.slow else part.sentences
            case parts.Figures(layout="list"):
                yield ", ".join(f"{figure.label}={figure.value}" for figure in part.figures)
            case parts.Figures():
                yield from map(figure_line, part.figures)
            case parts.Table():
                yield from _table(part)
            case Aggregates():
                yield from _aggregates(part)
            case parts.Code():
                yield part.text
            case parts.Section():
                yield part.title and f"{part.title}:"


def _table(part: parts.Table) -> list[str]:
    table, noun = part.sheet.table, part.sheet.noun
    if part.sheet.side_columns:
        side_columns = {
            side.name: list(map(side.text, range(len(table)))) for side in part.sheet.side_columns
        }
        table = FrameTable(table.rows().assign(**side_columns))
    told = MOST_GROUPS * 2 if part.length == "whole" else part.told
    if not told:
        return _groups(table, noun, part.keys, None) if part.keys else _rows(table, noun)
    if len(table) <= told + 1:
        return [f"{counted(len(table), noun)}." * (part.length != "whole"), *_lines(table, slice(None))]
    *first, last = _lines(table, np.append(np.arange(told), len(table) - 1))
    return [f"The first {told} of {counted(len(table), noun)}:", *first, f"The last: {last}"]


def _aggregates(part: Aggregates) -> Iterator[str]:
    result, counts = part.result, part.result.row_counts
    table = _labelled(result.table, part.labels)
    if result.kind == "scalar":
        yield from _lines(table, slice(None))
        yield "" if counts is None else f"From {counted(int(counts[0]), 'row')}."
    else:
        keys = [table.names[result.table.names.index(key)] for key in result.keys]
        yield from _groups(table, "group", keys, counts if part.is_judged else None)
        if not part.is_judged:
            return
    for name, found in list(result.estimates.items())[:_MOST_JUDGED]:
        if said := " ".join(
            filter(None, [_estimate(found) if result.kind == "scalar" else "", result.verdict(name)])
        ):
            yield f"{name}: {said}"


def _labelled(table: Table, labels: Mapping[str, str]) -> Table:
    if not labels or len({labels.get(name, name) for name in table.names}) < len(table.names):
        return table
    return FrameTable(table.rows().rename(columns=labels))


def _groups(table: Table, noun: str, keys: Sequence[str], sizes: np.ndarray | None) -> list[str]:
    def lines(rows: Rows) -> list[str]:
        listed = _lines(table, rows)
        if sizes is None:
            return listed
        return [
            f"{line} ({counted(int(size), 'row')})" for line, size in zip(listed, sizes[rows], strict=True)
        ]

    if len(table) <= MOST_GROUPS:
        return [f"{counted(len(table), noun)}:", *lines(slice(None))]
    described = [f"{counted(len(table), noun)}, too many to list."]
    for name in _measured(table, keys):
        if not np.isnan(values := table.numbers(name)).all():
            lowest, highest = lines(np.array([np.nanargmin(values), np.nanargmax(values)]))
            described += [f"Lowest {name}: {lowest}", f"Highest {name}: {highest}"]
    return described


def _estimate(estimate: Estimate) -> str:
    """A scalar's interval, and what it is set against."""
    if np.isnan(estimate.low[0]):
        return ""
    basis = counted(int(estimate.episodes[0]), f"independent {estimate.episode_name}")
    said = f"95% interval {value_text(estimate.low[0])} to {value_text(estimate.high[0])}, from {basis}."
    rest = np.nan if estimate.differences is None else estimate.differences.rest[0]
    return said if np.isnan(rest) else f"{said} On the other rows it is {value_text(rest)}."


def _rows(table: Table, noun: str) -> list[str]:
    described = [f"{counted(len(table), noun)}."]
    if len(table) > 1:
        described += [_spread(table, name) for name in _measured(table, OHLCV) or _measured(table, ())]
    if len(table) <= _MOST_ROWS:
        return described + _lines(table, slice(None))
    first, last = _lines(table, np.array([0, len(table) - 1]))
    return [*described, f"First row: {first}", f"Last row: {last}"]


def _lines(table: Table, rows: Rows) -> list[str]:
    hidden = len(table.names) - _MOST_COLUMNS
    more = f", and {counted(hidden, 'more column')}" if hidden > 0 else ""
    return [row_text(row) + more for row in table.rows(rows, table.names[:_MOST_COLUMNS]).to_dict("records")]


def _measured(table: Table, leaving_out: Sequence[str]) -> list[str]:
    return [
        name
        for name in table.names[:_MOST_COLUMNS]
        if name not in leaving_out and table.kind(name).is_numeric
    ]


def _spread(table: Table, name: str) -> str:
    values = table.numbers(name)
    nulls = int(np.count_nonzero(null := np.isnan(values)))
    if nulls == len(values):
        return f"{name}: always null"
    known = values[~null] if nulls else values
    if table.kind(name) is Kind.CONDITION:
        figures = f"true on {int(known.sum()):,} of {len(known):,}"
    else:
        figures = (
            f"min {value_text(known.min())}, max {value_text(known.max())}, mean {value_text(known.mean())}"
        )
    return f"{name}: {figures}" + (f", null on {counted(nulls, 'row')}" if nulls else "")
