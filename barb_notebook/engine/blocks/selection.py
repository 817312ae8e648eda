"""Some of the rows: those of a range on which a condition is true."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from barb_notebook.engine.blocks import program
from barb_notebook.engine.blocks.bitmap import Bitmap
from barb_notebook.engine.blocks.columns import column_behind, columns_of, storing
from barb_notebook.engine.blocks.ranges import first_at_least, rows_where, totals_of
from barb_notebook.engine.blocks.scanning import Collect, scan, scan_around
from barb_notebook.engine.blocks.streams import (
    POSITION,
    Instruction,
    Stream,
    computed,
    settings,
    stream_of,
)
from barb_notebook.engine.buffers import taken
from barb_notebook.runtime.compiled import block_kernel
from barb_notebook.runtime.intrinsics import greater_known
from barb_notebook.runtime.memo import once

_BLOCKS_PER_ROW_WANTED = 4
_ROWS_READ_FOR_ONE_LISTED = 32
_LOWEST = np.finfo(np.float64).min


class Selection:
    """The condition is worked out along with the first pass that anything needs, and then remembered."""

    def __init__(self, within: slice, condition: Stream | None = None) -> None:
        self.within = within
        self.offered = within.stop - within.start
        self._condition = condition
        self._ranges = None if condition is None else _possible_rows(condition, within)
        self._is_decided = condition is None
        self._bitmap: Bitmap | None = None
        self._candidates: np.ndarray | slice | None = None
        self._count, self._unknown = self.offered, 0
        if condition is not None and (totals := totals_of(condition, within)):
            self._count, self._unknown, self._is_decided = int(totals[1]), self.offered - totals[0], True
            if self._ranges is not None and len(self._ranges) == 2 and not self._unknown:  # as in date > $day
                self.within, self._condition, self._ranges = slice(*self._ranges.tolist()), None, None

    @property
    def condition(self) -> Stream | None:
        """None if all of `within` is kept."""
        return self._bitmap.stream if self._bitmap else self._condition

    @property
    def count(self) -> int:
        self._decide()
        return self._count

    @property
    def unknown(self) -> int:
        """The rows left out because the condition is null."""
        self._decide()
        return self._unknown

    @once
    def rows(self) -> np.ndarray | slice:
        if self._candidates is not None:
            return self._candidates
        return self.within if (bitmap := self._kept_bits()) is None else bitmap.rows()

    def masked(self, values: Stream) -> Stream:
        """Null on the rows that are left out."""
        return values if self.condition is None else computed(_mask, values, self.condition)

    def scan(self, instructions: Sequence[Instruction], collect: Collect = lambda _: None) -> list[Any]:
        """The instructions may not see the rows that are left out."""
        if self._is_decided or self._condition is None:
            return scan(instructions, self.within, collect, self._ranges)
        bitmap = Bitmap(len(self._condition), self.within if self._ranges is None else slice(0, 0))
        found = scan(
            [bitmap.setting(self._condition), *instructions],
            self.within,
            lambda read: (*read(bitmap.counts).tolist(), collect(read)),
            self._ranges,
        )
        self._count = self._unknown = 0
        for kept, unknown, _ in found:
            self._count, self._unknown = self._count + kept, self._unknown + unknown
        self._is_decided, self._condition = True, None
        self._bitmap = None if self._count == self.offered else bitmap
        return [collected for *_, collected in found]

    def gather(self, streams: Sequence[Stream], early: Sequence[Stream] = ()) -> list[np.ndarray]:
        """Each stream's values on the kept rows. Those that the condition reads are best named as `early`."""
        if not streams:
            return []
        whole = {stream: column for stream in streams if (column := column_behind(stream)) is not None}
        if not self._is_decided:
            stored = {stream: np.empty(len(stream), stream.dtype) for stream in early if stream not in whole}
            self.scan([storing(stream, out) for stream, out in stored.items()])
            whole |= stored
        kept = {stream: self._taken(column) for stream, column in whole.items()}
        if others := [stream for stream in dict.fromkeys(streams) if stream not in whole]:
            rows = self.rows
            found = columns_of(others, rows) if isinstance(rows, slice) else values_at(others, rows)
            kept |= zip(others, found, strict=True)
        return [kept[stream] for stream in streams]

    def narrow_to_first(self, limit: int) -> None:
        """From now on `rows` leaves out all but the first `limit`."""
        start, stop = self.within.start, self.within.stop
        bitmap = self._kept_bits()
        self._candidates = slice(start, min(start + limit, stop)) if bitmap is None else bitmap.rows(limit)

    def narrow_to_greatest(self, key: Stream, limit: int) -> None:
        """From now on `rows` may leave out those whose key is below the `limit` greatest.

        Each block of rows gives its greatest key. At least `limit` rows reach the `limit`-th greatest of
        those, so a block that does not can be passed over.
        """
        block = program.BLOCK_ROWS
        if limit * block * _BLOCKS_PER_ROW_WANTED > self.offered:
            return
        best = np.full(-(-self.within.stop // block), -np.inf)
        self.scan(
            [Instruction(_note_greatest, (best, self.masked(key), POSITION, settings(block)), is_output=True)]
        )
        needed = np.partition(best, -limit)[-limit]
        blocks = np.flatnonzero(best >= needed)
        if len(blocks) * block * _ROWS_READ_FOR_ONE_LISTED <= self.offered:
            rows = (blocks[:, None] * block + np.arange(block)).ravel()
            rows = rows[(self.within.start <= rows) & (rows < self.within.stop)]
            self._candidates = rows if (bitmap := self._kept_bits()) is None else rows[bitmap.has(rows)]
        elif needed > -np.inf:  # many blocks tie, so another pass picks out the rows themselves
            self._candidates = Selection(
                self.within, computed(_reaches, self.masked(key), float(needed))
            ).rows

    def _decide(self) -> None:
        if not self._is_decided:
            self.scan([])

    def _kept_bits(self) -> Bitmap | None:
        """The kept rows, or None if all of `within` is kept."""
        if self._condition is not None:
            self._is_decided = False  # its ranges may have given the count alone
            self.scan([])
        return self._bitmap

    def _taken(self, column: np.ndarray) -> np.ndarray:
        if self._candidates is not None or (bitmap := self._kept_bits()) is None:
            return taken(column, self.rows)
        return bitmap.taken(column)


def _possible_rows(condition: Stream, within: slice) -> np.ndarray | None:
    """The ranges outside which it is false, going by a test of the date or the clock that it needs."""
    found, pending = [], [condition]
    while pending:
        if (ranges := rows_where(part := pending.pop(), within)) is not None:
            found.append(ranges)
        elif isinstance(part.origin, Instruction) and part.origin.is_conjunction and not part.lag:
            pending += [one for one in part.origin.arguments if isinstance(one, Stream)]
    return min(found, key=lambda ranges: int(ranges[1::2].sum() - ranges[::2].sum()), default=None)


def values_at(streams: Sequence[Stream], rows: np.ndarray) -> list[np.ndarray]:
    """The streams' values on these ascending rows."""
    found = [np.empty(len(rows)) for _ in streams]
    instructions = [
        Instruction(_pick, (out, stream, rows, POSITION), is_output=True)
        for stream, out in zip(streams, found, strict=True)
    ]
    scan_around(instructions, rows)
    return columns_of([stream_of(out).held_as(s.dtype) for s, out in zip(streams, found, strict=True)])


@block_kernel
def _mask(out: np.ndarray, values: np.ndarray, condition: np.ndarray) -> None:
    for row in range(len(out)):
        value = values[row]
        out[row] = value if condition[row] == 1 else np.nan


@block_kernel
def _note_greatest(best: np.ndarray, values: np.ndarray, position: np.ndarray, block: np.ndarray) -> None:
    greatest = _LOWEST
    for row in range(len(values)):
        greatest = greater_known(greatest, values[row] if values[row] > _LOWEST else _LOWEST)
    at = int(position[0] / block[0])
    best[at] = greatest if greatest > max(best[at], _LOWEST) else best[at]


@block_kernel
def _reaches(out: np.ndarray, values: np.ndarray, needed: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = 1.0 if values[row] >= needed[row] else 0.0


@block_kernel
def _pick(out: np.ndarray, values: np.ndarray, rows: np.ndarray, position: np.ndarray) -> None:
    start = int(position[0])
    index = first_at_least(rows, start)
    while index < len(rows) and rows[index] < start + len(values):
        out[index] = values[rows[index] - start]
        index += 1
