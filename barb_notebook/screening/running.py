"""Asking one question of each symbol, wherever the executor runs it."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from barb_notebook.data.simulated import simulated_dataset
from barb_notebook.errors import BarbError, Interrupted, message_of
from barb_notebook.frames.setting import FindDataset
from barb_notebook.market import Market
from barb_notebook.runtime.executors import run_tasks
from barb_notebook.runtime.processes import on_processes
from barb_notebook.screening.combining import STAND_IN, Answers
from barb_notebook.screening.panels import Group, OutOfPeriod, TakesPanels, in_panels
from barb_notebook.screening.selection import select_symbols
from barb_notebook.screening.tasks import Asked, Offers, Question, Reply, SymbolTask
from barb_notebook.script import QueryError
from barb_notebook.script.for_fields import Variables
from barb_notebook.script.for_screens import Offer, Round, Settled, UserState, settle
from barb_notebook.storage.cache import Days, Source, daily_entries
from barb_notebook.storage.layout import StoredFile, files_by_symbol, missing_symbol

MOST_ROWS = 10_000_000
MOST_VALUES = 120_000_000  # that are pooled or compared across symbols at one time
# A smaller symbol is nearly all Python, at which threads only slow each other.
_BYTES_WORTH_A_THREAD = 1 << 20


@dataclass(frozen=True)
class Screen:
    """A query or backtest, and the store and executor to run it on."""

    root: Path
    others: FindDataset
    symbols: Any
    fields: dict[str, Any]
    params: Mapping[str, Any] | None
    executor: Any

    @property
    def named_params(self) -> dict[str, Any]:
        """Only the variables that the fields name, because `params` may be a whole notebook's."""
        variables, names = Variables(self.params), re.findall(r"\$(\w+)", str(self.fields))
        return {name: variables.value(name) for name in names if name in (self.params or {})}

    @cached_property
    def state(self) -> UserState:
        return UserState.needed_by(str(self.fields))

    @cached_property
    def files(self) -> dict[str, list[StoredFile]]:
        """Those of each symbol that is asked for and stored."""
        files = {symbol: self._held[symbol] for symbol in self._asked if symbol in self._held}
        if not files:
            raise self._missing(self._asked[0] if self._asked else "symbols")
        return files

    @cached_property
    def daily(self) -> dict[str, tuple[Source, Days]]:
        """The symbols that have only daily bars, and that this process has cached."""
        with self.state.in_force():
            return {} if self.executor is not None else daily_entries(self.files)

    def ask(self, question: Question) -> Answers:
        task = self.task(question)
        errors: dict[str, BaseException] = {}
        try:
            with self.state.in_force():
                while not (asking := _Asking(self, task, errors)).finishes():
                    pass
        except KeyboardInterrupt:
            raise Interrupted() from None
        if not asking.parts:
            first = next(iter(self.files))
            lead = f"All {len(self.files):,} symbols failed. " if len(self.files) > 1 else ""
            raise BarbError(f"{lead}{first}: {message_of(errors[first])}")
        errors |= {symbol: self._missing(symbol) for symbol in self._asked if symbol not in self._held}
        return Answers(
            {symbol: asking.parts[symbol] for symbol in self._asked if symbol in asking.parts},
            {symbol: message_of(errors[symbol]) for symbol in self._asked if symbol in errors},
            {symbol for symbol, error in errors.items() if _is_out_of_period(error)},
            {symbol: Round(symbol, task.symbols, asking.settled_for(symbol)) for symbol in asking.parts},
        )

    def task(self, question: Question) -> SymbolTask:
        return SymbolTask(question, self.others, self.state, tuple(sorted(self.files)))

    def replies(self, task: SymbolTask, asked: Sequence[Asked]) -> Generator[tuple[str, Reply], None, None]:
        if not asked:
            return
        sizes = [file.state()[0] for one in asked[:: len(asked) // 16 + 1] for file in one.files]
        # A user's function may keep state or print, so it is run here and once.
        if_small = partial(on_processes, may_leave=not task.state.functions)
        by_default = if_small if np.mean(sizes) < _BYTES_WORTH_A_THREAD else None
        with closing(run_tasks(task, asked, self.executor, "Symbols", by_default)) as outcomes:
            yield from ((one.item.files[0].symbol, one.error or one.result) for one in outcomes)

    @cached_property
    def _held(self) -> dict[str, list[StoredFile]]:
        return files_by_symbol(self.root)

    @cached_property
    def _asked(self) -> list[str]:
        return select_symbols(self.symbols, list(self._held), self.params)

    def _missing(self, symbol: str) -> BarbError:
        return missing_symbol(symbol, list(self._held), f"The store at {self.root}")


@dataclass
class _Asking:
    """One try at a question. The symbols answer again for each depth of comparison across them."""

    screen: Screen
    task: SymbolTask
    errors: dict[str, BaseException]
    parts: dict[str, Any] = field(default_factory=dict)
    outcomes: dict[str, dict[str, Settled]] = field(default_factory=dict)  # by comparison, then by symbol

    def finishes(self) -> bool:
        """False if a symbol failed after it had been compared. The others are then compared without it."""
        running = {group: group.run() for group in self._panels()}
        laid = {symbol for group in running for symbol in group.members}
        alone = [symbol for symbol in self.screen.files if symbol not in laid and symbol not in self.errors]
        while True:
            offers: dict[str, dict[str, Offer]] = {}
            failed, rows, values = len(self.errors), 0, 0
            for symbol, reply in self._round(running, alone):
                if isinstance(reply, Offers):
                    for key, offer in reply.items():
                        offers.setdefault(key, {})[symbol] = offer
                        values += offer.size
                elif not isinstance(reply, BaseException):
                    self.parts[symbol] = reply
                    rows, values = rows + reply.rows_held, values + reply.values_held
                elif not (self.parts or offers) and _is_wrong_anywhere(reply, self.task):
                    raise reply
                else:
                    self.errors[symbol] = reply
                if rows > MOST_ROWS or values > MOST_VALUES:
                    raise _too_much(rows)
            if self.outcomes and len(self.errors) > failed:
                return False
            if not offers:
                return True
            alone[:] = [symbol for symbol in alone if symbol not in self.errors and symbol not in self.parts]
            while offers:
                key, by_symbol = offers.popitem()
                self.outcomes[key] = settle(by_symbol)

    def settled_for(self, symbol: str) -> dict[str, Settled]:
        return {key: outcome[symbol] for key, outcome in self.outcomes.items() if symbol in outcome}

    def _panels(self) -> list[Group]:
        if not isinstance(question := self.task.question, TakesPanels):
            return []
        daily = {symbol: one for symbol, one in self.screen.daily.items() if symbol not in self.errors}
        groups, failures = in_panels(question, daily, self.task.symbols, self.task.others)
        self.errors |= failures
        return groups

    def _round(self, running: dict[Group, Any], alone: list[str]) -> Iterator[tuple[str, Reply]]:
        for group, run in list(running.items()):
            try:
                offers = run.send(self.outcomes or None)
            except StopIteration as done:
                del running[group]
                yield from done.value.items()
            except BarbError:  # asking alone will say why, and of which symbols
                del running[group]
                alone += group.members
            else:
                for symbol in group.members:
                    yield symbol, Offers({key: by_symbol[symbol] for key, by_symbol in offers.items()})
        asked = [Asked(self.screen.files[symbol], self.settled_for(symbol)) for symbol in alone]
        with closing(self.screen.replies(self.task, asked)) as replies:
            yield from replies


def _too_much(rows: int) -> BarbError:
    if rows > MOST_ROWS:
        return BarbError(
            f"The symbols together give over {MOST_ROWS:,} rows. "
            "Narrow them with where or period, aggregate with select, or add a limit."
        )
    return BarbError(
        f"The symbols together give over {MOST_VALUES:,} values to pool or compare. "
        "Use longer bars, fewer symbols or a shorter period."
    )


def _is_wrong_anywhere(error: BaseException, task: SymbolTask) -> bool:
    """A typing mistake recurs word for word on other bars, so no more symbols need opening."""
    if not isinstance(error, QueryError):
        return False
    try:
        with Round(STAND_IN, task.symbols).in_force():
            task.question(Market(simulated_dataset(STAND_IN, 0, "2024-01-02", "2024-01-03"), task.others))
    except QueryError as again:
        return bool(set(again.problems) & set(error.problems))
    except BarbError:
        pass
    return False


def _is_out_of_period(error: BaseException) -> bool:
    is_of_period = isinstance(error, QueryError) and all(one.field == "period" for one in error.problems)
    return is_of_period or isinstance(error, OutOfPeriod)
