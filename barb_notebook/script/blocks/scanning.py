"""One pass of a program over the rows, on several cores, with the very result that one core would give.

The rows are cut into segments that depend only on how many there are. Tallies are read after each segment,
so they add up in the same order however the segments are shared out. A thread that begins in the middle first
replays enough earlier rows to reach the state that the rows before will end in. If the two states then
differ at all, its rows are run again from the true one.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial, wraps
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from barb_notebook.results.kinds import NULL_CONDITION
from barb_notebook.runtime.buffers import empty
from barb_notebook.runtime.compiled import in_parts
from barb_notebook.script.blocks.calling import block_kernel, run_blocks, run_segments
from barb_notebook.script.blocks.program import Program
from barb_notebook.script.blocks.streams import (
    CONDITION,
    Along,
    Gate,
    Step,
    Stream,
    Streamed,
    Tally,
    stream_of,
)

F = TypeVar("F", bound=Callable[..., Any])
# Called with a way to read tallies, which it must copy to keep. A tally has a row for each segment that has
# just ended, and those are several only if all the tallies are few.
Harvest = Callable[[Callable[[Tally], np.ndarray]], Any]

# A segment is a multiple of this, and so of every block size.
SEGMENT_UNIT = 1 << 16
_MOST_SEGMENTS, _LIGHT_SEGMENTS = 8, 32
_FEW_TALLIES, _LIGHT_WORK = 512, 200_000_000
# Python sees Ctrl-C only between calls, so each does about this many additions.
_WORK_PER_CALL = 50_000_000
# Replaying rows is worth it only if this many times as many are then run.
_ROWS_PER_ROW_REPLAYED = 4
# Rows that lie at least this far apart are reached by skipping, unless there are very many.
_SHORTEST_GAP_SKIPPED, _FEW_ROWS = 8192, 200_000
_EVERY_ROW = np.array([0, 2**62])
_ROWS = (Stream, np.ndarray)


class _Share(NamedTuple):
    """What came of some consecutive segments."""

    entered: bytes
    left: bytes
    harvests: list[Any]


def scan(
    steps: Sequence[Step],
    rows: slice,
    harvest: Harvest = lambda _: None,
    edges: np.ndarray | None = None,
    gate: Gate | None = None,
) -> list[Any]:
    """Do the steps for these rows. Gives the harvests, in order.

    Rows outside the ranges that `edges` starts and stops may be passed over, and so may unmarked ones.
    """
    if not (steps or (gate and gate.marking)) or rows.start >= rows.stop:
        return []
    return _Scan(Program(steps, gate), rows, harvest, edges).run()


def scan_around(steps: Sequence[Step], rows: np.ndarray) -> None:
    """Do the steps for these ascending rows at least. Blocks that nothing depends on may be left out."""
    if not steps or not len(rows):
        return
    program = Program(steps)
    whole = _Scan(program, slice(int(rows[0]), int(rows[-1]) + 1), lambda _: None)
    if not program.has_state and len(rows) <= _FEW_ROWS:
        gaps = np.flatnonzero(np.diff(rows) > (program.lead or 0) + _SHORTEST_GAP_SKIPPED)
        firsts, lasts = rows[np.append(0, gaps + 1)], rows[np.append(gaps, -1)]
        if (lasts - firsts + _SHORTEST_GAP_SKIPPED).sum() < (rows[-1] - rows[0]) // 2:
            memory = program.new_memory()
            for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
                whole.run_share(memory, [(first, last + 1)])
            return
    whole.run()


def segments_of(rows: slice) -> list[tuple[int, int]]:
    return list(pairwise(_bounds_of(rows, _MOST_SEGMENTS))) if rows.start < rows.stop else []


def _bounds_of(rows: slice, most: int) -> list[int]:
    size = -(-(rows.stop - rows.start) // (most * SEGMENT_UNIT)) * SEGMENT_UNIT
    return [rows.start, *range(rows.start // SEGMENT_UNIT * SEGMENT_UNIT + size, rows.stop, size), rows.stop]


class _Scan:
    def __init__(
        self, program: Program, rows: slice, harvest: Harvest, edges: np.ndarray | None = None
    ) -> None:
        self.program, self.rows, self.harvest = program, rows, harvest
        self._edges = _EVERY_ROW if edges is None or not program.can_skip else edges
        self._is_stopped = False

    def run(self) -> list[Any]:
        if self.rows.stop <= SEGMENT_UNIT:
            return self.run_share(self.program.new_memory(), [(self.rows.start, self.rows.stop)]).harvests
        if self._is_light:
            return self._run_at_once()
        shares = self._shares()
        waiting, done = deque(enumerate(shares)), {}

        def work(*_: int) -> None:
            memory = self.program.new_memory()
            try:
                while not self._is_stopped:
                    try:
                        index, segments = waiting.popleft()
                    except IndexError:
                        return
                    done[index] = self.run_share(memory, segments)
            except BaseException:
                self._is_stopped = True
                raise

        try:
            in_parts(work, len(shares), (self.rows.stop - shares[0][0][0]) * max(self.program.cost // 4, 1))
        except BaseException:
            self._is_stopped = True
            raise
        for index in range(1, len(shares)):
            if done[index].entered != done[index - 1].left:
                done[index] = self.run_share(self.program.new_memory(), shares[index], done[index - 1].left)
        return [harvest for index in range(len(shares)) for harvest in done[index].harvests]

    @property
    def _is_light(self) -> bool:
        """It carries nothing between rows, keeps a few numbers, and ends too soon for Ctrl-C to matter."""
        program, rows = self.program, self.rows.stop - self.rows.start
        is_small = program.tallied.stop - program.tallied.start <= _FEW_TALLIES
        return is_small and program.can_skip and program.cost * rows <= _LIGHT_WORK

    def _run_at_once(self) -> list[Any]:
        """The threads share the segments out among themselves, with no Python between one and the next."""
        program, rows, tallied = self.program, self.rows, self.program.tallied
        bounds = np.array(_bounds_of(rows, _LIGHT_SEGMENTS))
        tallies, claimed = np.empty((len(bounds) - 1, tallied.stop - tallied.start)), np.zeros(1, np.int64)
        in_parts(
            lambda *_: run_segments(
                program.tables, self._edges, program.new_memory(), bounds, claimed, tallied.start, tallies
            ),
            len(tallies),
            (rows.stop - rows.start) * max(program.cost // 4, 1),
        )
        return [self.harvest(partial(program.read, tallies))]

    def _shares(self) -> list[list[tuple[int, int]]]:
        """The segments, in lists that one thread runs through. A state needs the earlier rows too."""
        program, start = self.program, self.rows.start
        earlier = segments_of(slice(0, start - start % SEGMENT_UNIT)) if program.has_state else []
        segments = earlier + segments_of(self.rows)
        if program.lead is None:
            return [segments]
        worthwhile = (self.rows.stop - segments[0][0]) // max(program.lead * _ROWS_PER_ROW_REPLAYED, 1)
        count = min(max(worthwhile, 1), len(segments))
        return [segments[len(segments) * n // count : len(segments) * (n + 1) // count] for n in range(count)]

    def run_share(self, memory: np.ndarray, segments: list[tuple[int, int]], state: bytes = b"") -> _Share:
        program = self.program
        carried = memory[program.carried if program.has_state else slice(0)]
        row = segments[0][0] - segments[0][0] % (SEGMENT_UNIT if program.has_state else program.stride)
        if state:
            carried[:] = np.frombuffer(state)
        else:
            program.restart(memory)
            if row and program.lead:
                self._advance(memory, max(row - program.lead, 0), row, row)
        entered, harvests = carried.tobytes(), []
        read = partial(program.read, memory[None, program.tallied])
        for _, stop in segments:
            memory[program.tallied] = 0
            self._advance(memory, row, stop, self.rows.start)
            if stop > self.rows.start:
                harvests.append(self.harvest(read))
            row = stop
        return _Share(entered, carried.tobytes(), harvests)

    def _advance(self, memory: np.ndarray, start: int, stop: int, first_reported: int) -> None:
        program = self.program
        rows = max(_WORK_PER_CALL // (program.cost * program.stride), 1) * program.stride
        for row in range(start, stop, rows):
            if not self._is_stopped:
                run_blocks(program.tables, self._edges, memory, row, min(row + rows, stop), first_reported)


def rows_read_back(stream: Stream) -> int | None:
    """How many earlier rows each of its values depends on, or None if there is no such limit."""
    program = Program([storing(stream, np.empty(0))])
    return program.rows_read_back if program.reads_only_back and not program.has_state else None


def column_behind(stream: Stream) -> np.ndarray | None:
    """The column that it merely reads, if it is no more than that."""
    origin = stream.origin
    if isinstance(origin, Step) or not origin.ndim or stream.lag:
        return None
    return origin if origin.dtype == stream.dtype else None


def storing(stream: Stream, out: np.ndarray, first: int = 0) -> Step:
    """The step that writes the stream to `out`, which starts at row `first`."""
    store = _store_conditions if out.dtype == CONDITION else _store
    return Step(store, (Along(out, first), stream), reports=True)


def columns_of(streams: Sequence[Stream], rows: slice | None = None) -> list[np.ndarray]:
    """The streams' rows, or only these, as arrays made in one pass. Never write to them."""
    if not streams:
        return []
    rows = slice(0, len(streams[0])) if rows is None else rows
    columns: dict[Stream, np.ndarray] = {}
    steps = []
    for stream in dict.fromkeys(streams):
        if (column := column_behind(stream)) is not None:
            columns[stream] = column if rows.stop - rows.start == len(column) else column[rows]
        elif stream.constant is not None and stream.dtype != CONDITION:
            columns[stream] = np.full(rows.stop - rows.start, stream.constant, stream.dtype)
        else:
            columns[stream] = empty(rows.stop - rows.start, stream.dtype)
            steps.append(storing(stream, columns[stream], rows.start))
    scan(steps, rows)
    return [columns[stream] for stream in streams]


def column_of(stream: Streamed) -> np.ndarray:
    return columns_of([stream])[0]


def in_blocks(function: F) -> F:
    """Marks a function that takes streams and gives one, which the evaluator can then run among others.

    It can still be called with arrays, and then gives an array. If none has a dimension, nor has the result.
    """

    @wraps(function)
    def on_arrays_too(*arguments: Any, **keywords: Any) -> Any:
        given = [value for value in (*arguments, *keywords.values()) if isinstance(value, _ROWS)]
        if np.ndarray not in map(type, given):
            return function(*arguments, **keywords)
        length = next((len(value) for value in given if isinstance(value, Stream) or value.ndim), None)

        def streamed(value: Any) -> Any:
            return stream_of(value, length) if isinstance(value, np.ndarray) else value

        found = function(*map(streamed, arguments), **{name: streamed(v) for name, v in keywords.items()})
        if any(isinstance(value, Stream) for value in given):
            return found
        return column_of(found).reshape(()) if length is None else column_of(found)

    on_arrays_too.takes_streams = True  # type: ignore[attr-defined]
    return cast(F, on_arrays_too)


def takes_streams(compute: Any) -> bool:
    return getattr(compute.func if type(compute) is partial else compute, "takes_streams", False)


@block_kernel
def _store(out: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = values[row]


@block_kernel
def _store_conditions(out: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = np.int32(values[row] if values[row] == values[row] else NULL_CONDITION)
