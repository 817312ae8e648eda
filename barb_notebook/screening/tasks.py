"""Putting a question to a few symbols, in this process or another."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from barb_notebook.data.dataset import Dataset
from barb_notebook.data.storage.layout import StoredFile
from barb_notebook.data.storage.opening import choose_files, open_dataset
from barb_notebook.frames.setting import FindDataset
from barb_notebook.market import Market
from barb_notebook.results.context import Context
from barb_notebook.runtime.executors import portable
from barb_notebook.script import Offer, Round, Settled, UserState

_MOST_BARS_KEPT_OPEN = 5_000_000
_MOST_IN_A_BATCH, _MOST_BYTES_IN_A_BATCH = 32, 6 << 20
NO_ROWS = pd.DataFrame()


@dataclass(kw_only=True)
class Part:
    """One symbol's answer. It holds none of the bars, so they are freed before later symbols open."""

    frame: pd.DataFrame
    context: Context
    notes: list[str]

    @property
    def rows_held(self) -> int:
        return len(self.frame)

    @property
    def values_held(self) -> int:
        """Those that it holds besides its rows of the result."""
        return 0


def _unplanned(market: Market) -> Market:
    return market


class Question(NamedTuple):
    """`answer` takes what `plan` gave, once in each round. It may give None while it makes offers."""

    answer: Callable[[Any], Part | None]
    plan: Callable[[Market], Any] = _unplanned


class Asked(NamedTuple):
    files: list[StoredFile]
    settled: Mapping[str, Settled]

    @property
    def symbol(self) -> str:
        return self.files[0].symbol


# A symbol's answer, what it offers to the comparisons that are still open, or why it failed.
Reply = Part | dict[str, Offer] | BaseException


def in_batches(asked: Sequence[Asked]) -> Iterator[list[Asked]]:
    """Small files go together. The first goes alone, so that a typing mistake shows at once."""
    batch, size = list(asked[:1]), _MOST_BYTES_IN_A_BATCH
    for one in asked[1:]:
        own = sum(map(_size_of, one.files))
        if len(batch) == _MOST_IN_A_BATCH or size + own > _MOST_BYTES_IN_A_BATCH:
            yield batch
            batch, size = [], 0
        batch.append(one)
        size += own
    if batch:
        yield batch


def _size_of(file: StoredFile) -> int:
    try:
        return os.path.getsize(file.path)
    except OSError:  # opening it will say what is wrong
        return 0


@dataclass(eq=False)
class _Opened:
    dataset: Dataset
    round: Round
    plan: Any = None

    @property
    def bars(self) -> int:
        return sum(map(len, self.dataset.held))


class _Shared:
    """What a process's threads share. Another process starts with none of it."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self._kept: dict[str, _Opened] = {}
        self._bars = 0

    def keep(self, symbol: str, opened: _Opened) -> None:
        """For the next round, if it fits."""
        if self._bars + opened.bars <= _MOST_BARS_KEPT_OPEN:
            self._kept[symbol], self._bars = opened, self._bars + opened.bars

    def take(self, symbol: str) -> _Opened | None:
        opened = self._kept.pop(symbol, None)
        self._bars -= opened.bars if opened else 0
        return opened

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, ()


@dataclass(frozen=True)
class SymbolTask:
    """A question with all that another process needs to answer it as this one would."""

    question: Question
    others: FindDataset
    state: UserState
    symbols: tuple[str, ...]
    _shared: _Shared = field(default_factory=_Shared)

    def __call__(self, batch: Sequence[Asked]) -> list[Reply]:
        """Each stage is done for the whole batch, which keeps its code in the processor's cache."""
        with self.state.in_force():
            opened = _each(self._open, batch)
            # Small symbols are nearly all Python, which threads only slow each other at. Files are not.
            with self._shared.turn if len(batch) > 1 else nullcontext():
                return _each(self._answer, _each(self._plan, opened))

    def _open(self, asked: Asked) -> _Opened:
        if opened := self._shared.take(asked.symbol):
            opened.round.begin_again(asked.settled)
            return opened
        return _Opened(
            open_dataset(choose_files(asked.files)), Round(asked.symbol, self.symbols, asked.settled)
        )

    def _plan(self, opened: _Opened) -> _Opened:
        if opened.plan is None:
            with opened.round.in_force():
                opened.plan = self.question.plan(Market(opened.dataset, self.others))
        return opened

    def _answer(self, opened: _Opened) -> Reply:
        with opened.round.in_force():
            part = self.question.answer(opened.plan)
        if opened.round.offers:
            self._shared.keep(opened.round.symbol, opened)
            return opened.round.offers
        assert part is not None
        part.notes += opened.dataset.report.warnings if opened.dataset.report else []
        return part


def _each(stage: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """An error takes the place of its symbol, and passes through the later stages."""
    done = []
    for item in items:
        try:
            done.append(item if isinstance(item, BaseException) else stage(item))
        except Exception as error:
            error.__context__ = error.__cause__ = None
            done.append(portable(error.with_traceback(None)))  # its frames hold the bars
    return done
