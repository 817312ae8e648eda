"""The rows that an average leaves out: those that are partial bars, or that read one.

A row reads a bar through a lag, as its neighbour in a window, or through a level or another symbol. One that
lies further back in a window weighs little, and is left in.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from barb_notebook.engine.blocks.ranges import repeated
from barb_notebook.engine.blocks.streams import Stream
from barb_notebook.engine.kernels.elementwise import choose
from barb_notebook.engine.kinds import Kind, as_floats
from barb_notebook.frames.frame import Frame, build_frame
from barb_notebook.frames.partial import NO_ROWS, flaws_of, known_to_be_partial, rows_in
from barb_notebook.frames.setting import Setting, whole_setting
from barb_notebook.instruments.clock import named_dates
from barb_notebook.notes import NoteList
from barb_notebook.results.table import Column, Rows
from barb_notebook.script.node_base import Dates, Earlier, Elsewhere, NodeBase, Read
from barb_notebook.script.scope import Scope

# A step hands on which of its rows these are, and under this and a column's name, which they are for that
# column. No column of the user's can have a backtick in its name.
PARTIAL = "`partial"
OWNER = "`owner"  # tells apart the symbols of a panel, since no row reads another symbol's


def partial_rows(scope: Scope, nodes: Iterable[NodeBase | None], also: Iterable[Read] = ()) -> np.ndarray:
    """Ascending. If the nodes ask is_partial(), the rows that it marks are the user's own choice."""
    reads = {Read(), *also}.union(*(node.facts.reads for node in nodes if node))
    found = [rows for read in reads if read.source != "is_partial" for rows in _rows_reading(read, scope)]
    if not any(map(len, found)):
        return NO_ROWS
    asked = [rows for read in reads if read.source == "is_partial" for rows in _rows_reading(read, scope)]
    rows = np.setdiff1d(np.concatenate(found), np.concatenate([NO_ROWS, *asked]))
    return rows[(rows >= 0) & (rows < scope.length)]


def places_among(kept: Rows, rows: np.ndarray, length: int) -> np.ndarray:
    """Where these rows are among those that were kept of `length`."""
    if not isinstance(kept, slice):
        return np.flatnonzero(np.isin(kept, rows, kind="table" if len(rows) else None))
    start, stop, _ = kept.indices(length)
    return rows[(start <= rows) & (rows < stop)] - start


def without(rows: np.ndarray, values: Stream | np.ndarray) -> Stream | np.ndarray:
    """Null on these ascending rows."""
    if not len(rows):
        return values
    if isinstance(values, Stream):
        edges = np.r_[0, np.c_[rows, rows + 1].ravel(), len(values)]
        return choose(repeated((np.arange(len(edges) - 1) % 2).astype(np.int8), edges), np.nan, values)
    values = np.array(as_floats(values))
    values[rows] = np.nan
    return values


def note_left_out(scope: Scope, rows: np.ndarray) -> None:
    if len(rows):
        dates = scope.frame and named_dates(np.unique(scope.bar_column("date")[rows]))
        scope.notes.add("left_out", count=len(rows), dates=f" ({dates})" if dates else "")


def handed_on(
    scope: Scope, choosers: Sequence[NodeBase | None], made: Mapping[str, NodeBase], also: Sequence[Read] = ()
) -> dict[str, np.ndarray]:
    """The rows for each of the next step's hidden columns. `choosers` picked or grouped this step's rows."""
    found = {f"{PARTIAL} {name}": partial_rows(scope, [*choosers, node], also) for name, node in made.items()}
    found[PARTIAL] = partial_rows(scope, choosers, also)
    return {name: rows for name, rows in found.items() if len(rows) or name in scope.columns}


def marks_on(
    kept: Rows, scope: Scope, where: NodeBase | None, made: Mapping[str, NodeBase]
) -> dict[str, Column]:
    """Those hidden columns, for a step that keeps rows."""
    count = len(range(scope.length)[kept]) if isinstance(kept, slice) else len(kept)
    return {
        name: marking(places_among(kept, rows, scope.length), count)
        for name, rows in handed_on(scope, [where], made).items()
    }


def marking(places: np.ndarray, length: int) -> Column:
    marks = np.zeros(length, np.int8)
    marks[places] = 1
    return Column(marks, Kind.CONDITION)


def _rows_reading(read: Read, scope: Scope) -> Iterator[np.ndarray]:
    offsets = {read.latest, *(offset for offset in (-1, 0, 1) if read.earliest <= offset <= read.latest)}
    if len(rows := _partial_in(read, scope)):
        yield from (_rows_that_read(rows, offset, scope) for offset in offsets)
    if read.source == "bars" and scope.is_whole_history and offsets != {0}:
        _, _, after, missing = flaws_of(scope.setting)
        for offset in offsets - {0} if len(after) else ():  # the rows whose bar is one of those missing
            counts = np.minimum(missing, abs(offset))
            starts = after - offset - counts * (offset < 0)
            yield rows_in(starts, starts + counts)


def _rows_that_read(rows: np.ndarray, offset: int, scope: Scope) -> np.ndarray:
    readers = rows - offset
    if (owners := scope.columns.get(OWNER)) is None:
        return readers
    return readers[owners.values.take(readers, mode="clip") == owners.values[rows]]


def _partial_in(read: Read, scope: Scope) -> np.ndarray:
    """The scope's rows for which this source is partial."""
    source = read.source
    if isinstance(source, Earlier) or (source == "bars" and not scope.is_whole_history):
        marks = scope.columns.get(f"{PARTIAL} {source.name}" if isinstance(source, Earlier) else PARTIAL)
        return NO_ROWS if marks is None else np.flatnonzero(marks.values)
    if (frame := scope.frame) is None:
        return NO_ROWS
    if isinstance(source, Dates):
        bars = _reading_dates(source, frame)
    elif isinstance(source, Elsewhere):
        bars = _reading_elsewhere(source, frame)
    else:
        bars = flaws_of(frame.setting).partial if source == "bars" else known_to_be_partial(frame, True)
    if source == "bars" and PARTIAL in scope.columns:  # an earlier step kept every row
        return np.flatnonzero(scope.columns[PARTIAL].values)
    return places_among(scope.rows, bars, len(frame)) if len(bars) else bars


def _reading_dates(source: Dates, frame: Frame) -> np.ndarray:
    setting = whole_setting(source.hours, frame.setting)
    if not len((flaws := flaws_of(setting)).partial):
        return NO_ROWS
    whole = build_frame(setting)
    is_held = flaws.partial + source.back < len(whole)
    readers = flaws.partial[is_held] + source.back
    spans = [frame.between(whole.column("date")[bar], whole.last_dates[bar]) for bar in readers]
    starts, stops = np.array([(span.start, span.stop) for span in spans], np.int64).reshape(-1, 2).T
    if source.so_far and not source.back and whole.bars is frame.bars:
        starts = np.maximum(starts, frame.bar_at(flaws.whole_until[is_held]))
    return rows_in(starts, stops)


def _reading_elsewhere(source: Elsewhere, frame: Frame) -> np.ndarray:
    if source.match is None or not _has_flaws(source.inner, source.setting):
        return NO_ROWS
    other = build_frame(source.setting)
    rows = partial_rows(Scope.of_frame(other, slice(0, len(other))), [source.inner])
    quiet = replace(Scope.of_frame(frame, slice(0, 0)), notes=NoteList())
    return places_among(source.match(quiet, other), rows, len(other))


def _has_flaws(node: NodeBase, setting: Setting) -> bool:
    """It spares building other bars that are all whole."""
    return bool(flaws_of(setting)) or any(read.source != "bars" for read in node.facts.reads)
