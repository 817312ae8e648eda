"""Scheduled instructions, encoded as the interpreter's records, with a place in memory for each value.

Each thread has its own scratch memory: the current row, then what is carried from block to block, the
accumulators, the constants and the temporaries.
"""

import inspect
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from barb_notebook.engine.blocks import interpreter
from barb_notebook.engine.blocks.interpreter import Call, History, Operand, Prefetched
from barb_notebook.engine.blocks.schedule import Schedule
from barb_notebook.engine.blocks.streams import (
    NUMBER,
    Accumulator,
    Argument,
    ColumnRows,
    Instruction,
    State,
    Stream,
)
from barb_notebook.runtime.arrays import address_of
from barb_notebook.runtime.numba_internals import entry_point

# A power of two. The temporaries of most programs then fit in the processor's first cache.
BLOCK_ROWS = 256
_SIZE = NUMBER.itemsize
_LINE = interpreter.CACHE_LINE // _SIZE
_EVERY_ROW = -1  # as a `row_mask`


class InvalidProgram(Exception):
    """A fault in Barb's own code, which would have a kernel read or write the wrong memory."""


class Program:
    """Does the `wanted` instructions, and whatever they read. Print it to see them."""

    def __init__(self, wanted: Iterable[Instruction]) -> None:
        self.schedule = schedule = Schedule(wanted)
        self.block_rows = BLOCK_ROWS
        self.cost = sum(instruction.cost for instruction in schedule.readers)
        self.has_state = bool(schedule.states)  # if not, starting `lead` rows early is as good as from row 0
        self._size = _LINE
        self._starts: dict[Hashable, int] = {}
        self._arrays: dict[int, tuple[int, np.ndarray]] = {}  # by identity, each with its address
        self._padded: dict[tuple[int, int], np.ndarray] = {}
        self._prefetched: dict[Prefetched, None] = {}
        self._histories = {origin: self._history(origin, rows) for origin, rows in schedule.read_back.items()}
        for state in schedule.states:
            self._starts[state] = self._allocate(len(state.initial))
        self.carried = slice(_LINE, self._size)
        for one in schedule.accumulators:
            self._starts[one] = self._allocate(-(-one.size * one.dtype.itemsize // _SIZE))
        self.accumulated = slice(self.carried.stop, self._size)
        for key in schedule.constants:
            self._starts[key] = self._allocate(self.block_rows)
        self._calls, self._operands = self._encode()
        self._tables = (
            np.array(self._calls, interpreter.CALL),
            np.array(self._operands, interpreter.OPERAND),
            np.array([index for index, one in enumerate(self._operands) if one.row_mask], np.int64),
            np.array(list(self._histories.values()), interpreter.HISTORY),
            np.array(list(self._prefetched), interpreter.PREFETCHED),
        )
        self.lead = self._lead()

    def reads_only(self, columns: Sequence[Any]) -> bool:
        return {column.address for column in self._prefetched} <= set(map(address_of, columns))

    def new_scratch(self) -> np.ndarray:
        scratch = np.empty(self._size + _LINE)
        scratch = scratch[-address_of(scratch) // _SIZE % _LINE :]
        for key, value in self.schedule.constants.items():
            scratch[self._starts[key] : self._starts[key] + self.block_rows] = value
        return scratch

    def restart(self, scratch: np.ndarray) -> None:
        """As before the first row."""
        scratch[self.carried] = np.nan
        for state in self.schedule.states:
            scratch[self._starts[state] :][: len(state.initial)] = state.initial

    def run(self, scratch: np.ndarray, ranges: np.ndarray, start: int, stop: int, with_outputs: bool) -> None:
        frames = np.empty(len(self._operands), interpreter.FRAME)
        interpreter.run_blocks(
            *self._tables, self.block_rows, ranges, scratch, frames, start, stop, with_outputs
        )

    def read(self, scratch: np.ndarray, accumulator: Accumulator) -> np.ndarray:
        return scratch[self._starts[accumulator] :].view(accumulator.dtype)[: accumulator.size]

    def validate(self, rows: slice) -> None:
        """Raises unless each kernel gets the arrays it takes, in bounds on these rows and not aliased."""
        for line, (instruction, operands) in enumerate(self._listing()):
            if len(operands) != len(inspect.signature(instruction.kernel).parameters):
                raise InvalidProgram(f"Line {line} has the wrong number of arguments:\n{self}")
            spans = [list(self._extents(operand, rows, instruction.is_output)) for operand in operands]
            for operand, extents in zip(operands, spans, strict=True):
                room = [(0, self._size * _SIZE)] if operand.in_scratch else self._array_extents()
                if not all(any(a <= low and high <= b for a, b in room) for low, high in extents):
                    raise InvalidProgram(f"Line {line} reaches outside an array:\n{self}")
            others = (
                [one for extents in spans[1:] for one in extents] if instruction.gives is not None else []
            )
            if any(low < b and a < high for a, b in others for low, high in spans[0]):
                raise InvalidProgram(f"Line {line} writes over what it reads:\n{self}")

    def __str__(self) -> str:
        names: dict[Hashable, str] = {}

        def named(prefix: str, value: Any) -> str:
            return names.setdefault(id(value), f"{prefix}{sum(n.startswith(prefix) for n in names.values())}")

        def text(argument: Argument) -> str:
            if isinstance(argument, Stream):
                origin, near, far = argument.origin, argument.lag, argument.lag + argument.earlier
                lag = f"[{-far:+}:{-near:+}]" if argument.earlier else f"[{-near:+}]" if near else ""
                if isinstance(origin, Instruction):
                    return named("t", origin) + lag
                return named("column", origin) + lag if origin.ndim else f"{origin:g}"
            if isinstance(argument, ColumnRows):
                return named("column", argument.values)
            if isinstance(argument, np.ndarray):
                return str(argument.tolist()) if len(argument) <= 4 else named("array", argument)
            return named(type(argument).__name__.lower(), argument)

        lines = []
        for line, one in enumerate(self.schedule.readers):
            target = "" if one.gives is None else f"{named('t', one)} = "
            lines.append(
                f"{line:3} {target}{one.kernel.__name__.lstrip('_')}({', '.join(map(text, one.arguments))})"
            )
        return "\n".join(lines)

    def _listing(self) -> Iterator[tuple[Instruction, list[Operand]]]:
        firsts = [*(call.first_operand for call in self._calls), len(self._operands)]
        for line, instruction in enumerate(self.schedule.readers):
            yield instruction, self._operands[firsts[line] : firsts[line + 1]]

    def _array_extents(self) -> list[tuple[int, int]]:
        return [(address, address + array.nbytes) for address, array in self._arrays.values()]

    def _extents(self, operand: Operand, rows: slice, is_output: bool) -> Iterator[tuple[int, int]]:
        """The bytes that it may cover, on each side of its split."""
        first, split = rows.start if is_output else 0, operand.split_row
        sides = (
            (operand.address_before_split, first, min(split, rows.stop)),
            (operand.address, max(split, first), rows.stop),
        )
        for address, start, stop in sides:
            if start < stop:
                if operand.row_mask != _EVERY_ROW:
                    start, stop = 0, max(operand.row_mask + 1, self.block_rows) * operand.per_row
                yield (
                    address + start * operand.item_size,
                    address + (stop + operand.extra) * operand.item_size,
                )

    def _allocate(self, size: int) -> int:
        # The spare line keeps blocks from lying a whole number of pages apart, which processors handle badly.
        start, self._size = self._size, self._size + _round_up(size, _LINE) + _LINE
        return start

    def _history(self, origin: Instruction, rows: int) -> History:
        """The span is at least as long as the rows kept, so those are moved back only once in that many."""
        kept, span = _round_up(rows, _LINE), max(1 << (rows - 1).bit_length(), self.block_rows)
        history = History(self._allocate(kept + span), kept, span)
        self._starts[origin] = history.start + kept
        return history

    def _encode(self) -> tuple[list[Call], list[Operand]]:
        """Register allocation: a temporary's block is free for another after it is read for the last time."""
        unread, free, calls, operands = dict(self.schedule.readers), list[int](), [], list[Operand]()
        for instruction in self.schedule.readers:
            first, dtypes = len(operands), []
            if instruction.gives is not None:
                if instruction not in self._histories:
                    self._starts[instruction] = free.pop() if free else self._allocate(self.block_rows)
                dtypes.append(instruction.gives)
                operands.append(self._block_operand(instruction, 0, 0))
            for argument in instruction.arguments:
                dtype, operand = self._operand(argument)
                dtypes.append(dtype)
                operands.append(operand)
                if type(argument) is Stream and type(origin := argument.origin) is Instruction:
                    unread[origin] -= 1
                    if not unread[origin] and origin not in self._histories:
                        free.append(self._starts[origin])
            calls.append(Call(entry_point(instruction.kernel, tuple(dtypes)), first, instruction.is_output))
        return calls, operands

    def _operand(self, argument: Argument) -> tuple[np.dtype, Operand]:
        if isinstance(argument, Stream):
            origin, back = argument.origin, argument.lag + argument.earlier
            if isinstance(origin, Instruction):
                assert origin.gives is not None
                return origin.gives, self._block_operand(origin, back, argument.earlier)
            if origin.ndim:
                return NUMBER, self._column_operand(origin, back, argument.earlier)
            return NUMBER, Operand(self._starts[origin.tobytes()] * _SIZE, True, _SIZE, 0, 1, 0)
        if isinstance(argument, ColumnRows):
            size = argument.values.itemsize
            address = self._address(argument.values) - argument.first * size
            if argument.is_prefetched:
                self._prefetched[Prefetched(address, size)] = None
            return argument.values.dtype, Operand(address, False, size, _EVERY_ROW, 1, 0)
        if isinstance(argument, np.ndarray):
            assert argument.ndim == 1 and argument.flags.c_contiguous
            return argument.dtype, Operand(
                self._address(argument), False, argument.itemsize, 0, 0, len(argument)
            )
        if isinstance(argument, State):
            return NUMBER, Operand(self._starts[argument] * _SIZE, True, _SIZE, 0, 0, len(argument.initial))
        if isinstance(argument, Accumulator):
            address, dtype = self._starts[argument] * _SIZE, argument.dtype
            return dtype, Operand(address, True, dtype.itemsize, 0, 0, argument.size)
        return NUMBER, Operand(0, True, _SIZE, 0, 0, 1)  # the position

    def _block_operand(self, origin: Instruction, back: int, earlier: int) -> Operand:
        row_mask = self._histories[origin].span - 1 if origin in self._histories else 0
        return Operand((self._starts[origin] - back) * _SIZE, True, _SIZE, row_mask, 1, earlier)

    def _column_operand(self, values: np.ndarray, back: int, earlier: int) -> Operand:
        before = after = self._address(values)
        self._prefetched[Prefetched(after, _SIZE)], split = None, 0
        if back > 0:
            split = _round_up(back, self.block_rows)
            before = self._padded_copy(values, -split, split)
        elif back < 0:
            split = (len(values) + back) // self.block_rows * self.block_rows
            after = self._padded_copy(values, split, 2 * len(values) - split)
        return Operand(
            after - back * _SIZE, False, _SIZE, _EVERY_ROW, 1, earlier, split, before - back * _SIZE
        )

    def _padded_copy(self, values: np.ndarray, start: int, stop: int) -> int:
        """Where row 0 would be in a copy of these rows, which are null if the column has none such."""
        if (padded := self._padded.get((id(values), start))) is None:
            padded = self._padded[id(values), start] = np.full(stop - start, np.nan)
            known, first = values[max(start, 0) : stop], max(-start, 0)
            padded[first : first + len(known)] = known
        return self._address(padded) - start * _SIZE

    def _address(self, array: np.ndarray) -> int:
        if id(array) not in self._arrays:
            self._arrays[id(array)] = address_of(array), array
        return self._arrays[id(array)][0]

    def _lead(self) -> int | None:
        """How many rows early to start, so that all that is carried is as it would be from row 0."""
        if (warm_up := self.schedule.warm_up) is None or not (self.has_state or self._histories):
            return None if warm_up is None else 0
        # States are compared along with the histories, whose spans hold older rows than anything reads.
        stale = max((one.kept + one.span for one in self._histories.values() if self.has_state), default=0)
        return _round_up(warm_up + stale, self.block_rows)


def _round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit
