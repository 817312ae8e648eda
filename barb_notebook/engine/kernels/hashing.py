"""Hashing a segment's keys to slots, numbered as they are met, and run-length encoding the rows' slots.

Slot 0 takes the rows that belong to no group. A block of rows is described in one of two ways. Where
neighbours usually share a key, each entry is a run: its stop row in the upper half, its slot in the lower.
Otherwise there is an entry for each row, which is just its slot.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from barb_notebook.engine.blocks import program
from barb_notebook.engine.blocks.ranges import first_at_least, tables_of
from barb_notebook.engine.blocks.streams import (
    NUMBER,
    POSITION,
    Accumulator,
    Instruction,
    Stream,
    computed,
    stream_of,
)
from barb_notebook.engine.kernels.elementwise import SHIFTER
from barb_notebook.runtime.compiled import block_kernel, inlined, inner_kernel
from barb_notebook.runtime.intrinsics import bits_of, reader_of, trailing_zeros

_RUNS = np.dtype(np.int64)
_SHORTEST_USUAL_RUN = 12
# A small table remembers the latest slots. Whole keys that are near each other never share a place in it.
_RECENT_BITS = 14
_WORD = 8  # bytes
_word_at = reader_of(np.uint64)
_GOLDEN, _MIXER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0x9E3779B9)


class TooManyKeys(Exception):
    """A segment has more keys than there was room for."""


class KeyHasher:
    """`runs` describes each block of rows. With no keys, every row is in slot 1."""

    def __init__(self, keys: Sequence[Stream], condition: Stream | None, length: int, room: int) -> None:
        self.room = room if keys else 2  # a power of two
        self._condition = stream_of(1, length) if condition is None and keys else condition
        self._found: list[Accumulator] = []
        self.runs = (
            self._hashed(keys[0])
            if keys
            else Stream(Instruction(_one_run, (), _RUNS, is_output=True), length, NUMBER)
        )
        for key in keys[1:]:
            slots = slots_in(self.runs), slots_in(self._hashed(key))
            self.runs = self._hashed(computed(_pair, *slots, self.room))

    def keys_found(self, read: Callable[[Accumulator], np.ndarray]) -> list[np.ndarray]:
        """Each key's value in slot 1 and up."""
        tables = [read(found) for found in self._found]
        if any(table[0] >= self.room for table in tables):
            raise TooManyKeys
        keys: list[np.ndarray] = []
        slots = np.arange(1, int(tables[-1][0]) + 1) if tables else np.arange(0)
        while len(tables) > 1:
            slots, inner = np.divmod(tables.pop()[slots].astype(np.int64), self.room)
            keys.insert(0, tables.pop()[inner])
        return [table[slots] for table in tables] + keys

    def _hashed(self, key: Stream) -> Stream:
        self._found.append(Accumulator(self.room))
        places = Accumulator(2 * self.room, np.dtype(np.int32))
        if ranges := tables_of(key):
            return _runs(_hash_ranges, len(key), *ranges, POSITION, self._found[-1], places)
        recent, changes = (
            Accumulator(1 << _RECENT_BITS, np.dtype(np.int32)),
            Accumulator(program.BLOCK_ROWS, np.dtype(np.uint8)),
        )
        return _runs(_hash_rows, len(key), key, self._condition, self._found[-1], places, recent, changes)


def slots_in(runs: Stream) -> Stream:
    """Each row's slot."""
    return computed(_decode_runs, runs)


def _runs(describe: Callable[..., None], length: int, *arguments: Any) -> Stream:
    return Stream(Instruction(describe, arguments, _RUNS, is_output=True, cost=6), length, NUMBER)


@inlined
def is_by_row(runs: np.ndarray) -> bool:
    return runs[0] >> 32 == 0


@inlined
def run_at(runs: np.ndarray, index: int) -> tuple[np.uint64, np.uint64]:
    """Its stop row and its slot. Unsigned, they spare the loops a check for negative indexes."""
    return np.uint64(runs[index] >> 32), np.uint64(runs[index] & 0xFFFFFFFF)


@inner_kernel
def _slot_of(key: float, is_kept: bool, found: np.ndarray, places: np.ndarray) -> Any:
    """`found` is the count of keys, then the keys. `places` is a hash table of their slots."""
    if key != key:
        return 0
    key += 0.0  # which makes -0 into 0
    bits, last = bits_of(key), np.uint64(len(places) - 1)
    place = ((bits ^ (bits >> np.uint64(32))) * _GOLDEN >> np.uint64(32)) & last
    while places[place]:
        if found[np.uint64(places[place])] == key:
            return np.int64(places[place])
        place = (place + np.uint64(1)) & last
    if not is_kept:
        return 0
    found[0] += 1
    slot = np.int64(found[0])
    if slot >= len(found):
        return 0
    found[slot], places[place] = key, slot
    return slot


@block_kernel
def _hash_rows(
    runs: np.ndarray,
    keys: np.ndarray,
    kept: np.ndarray,
    found: np.ndarray,
    places: np.ndarray,
    recent: np.ndarray,
    changes: np.ndarray,
) -> None:
    rows, count = len(keys), 0
    if found[0] >= len(found):  # there is no room, so the pass will be made again
        runs[0] = rows << 32
        return
    for row in range(rows - 1):
        differs = keys[row] != keys[row + 1]
        changes[row] = differs
        count += differs
    if count * _SHORTEST_USUAL_RUN <= rows:
        # The changes are read a word at a time, since most words hold none.
        words, word, flags = np.int64(changes.ctypes.data), -1, np.uint64(0)
        for index in range(count):
            while flags == 0:
                word += 1
                flags = _word_at(words, word)
            row = word * _WORD + trailing_zeros(flags) // _WORD
            flags &= flags - np.uint64(1)
            runs[index] = (row + 1) << 32 | _slot_of(keys[row], True, found, places)
        runs[count] = rows << 32 | _slot_of(keys[rows - 1], True, found, places)
        return
    for row in range(rows):
        key = np.float64(keys[row])
        whole = bits_of(key + SHIFTER)
        mixed = (bits_of(key) >> np.uint64(29)) * _MIXER >> np.uint64(32 - _RECENT_BITS)
        runs[row] = (whole if key == np.floor(key) else mixed) & np.uint64((1 << _RECENT_BITS) - 1)
    for row in range(rows):
        at = np.uint64(runs[row])
        slot = recent[at]
        if not slot or found[np.uint32(slot)] != keys[row]:
            recent[at] = slot = _slot_of(keys[row], kept[row] == 1, found, places)
        runs[row] = slot


@block_kernel
def _hash_ranges(
    runs: np.ndarray,
    keys: np.ndarray,
    offsets: np.ndarray,
    position: np.ndarray,
    found: np.ndarray,
    places: np.ndarray,
) -> None:
    first = int(position[0])
    index, row, count = first_at_least(offsets, first + 1) - 1, 0, 0
    while row < len(runs):
        stop = min(offsets[index + 1] - first, len(runs))
        if stop > row:
            runs[count], count = stop << 32 | _slot_of(keys[index], True, found, places), count + 1
        index, row = index + 1, stop


@block_kernel
def _one_run(runs: np.ndarray) -> None:
    runs[0] = len(runs) << 32 | 1


@block_kernel
def _decode_runs(slots: np.ndarray, runs: np.ndarray) -> None:
    if is_by_row(runs):
        for row in range(len(slots)):
            slots[row] = np.int32(runs[row])
        return
    start, index = np.uint64(0), 0
    while start < len(slots):
        stop, slot = run_at(runs, index)
        for row in range(start, stop):
            slots[row] = slot
        start, index = stop, index + 1


@block_kernel
def _pair(out: np.ndarray, outer: np.ndarray, inner: np.ndarray, room: np.ndarray) -> None:
    for row in range(len(out)):
        a, b = outer[row], inner[row]
        paired = a * room[row] + b
        out[row] = paired if (a > 0) & (b > 0) else np.nan
