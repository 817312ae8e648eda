"""A notebook's markets: those loaded in memory, those in the store, and which one is current."""

import os
from collections.abc import Iterable
from dataclasses import replace as changed
from typing import Any

import pandas as pd

from barb_notebook.data.bars import Bars
from barb_notebook.data.dataset import Dataset
from barb_notebook.data.finding import with_events
from barb_notebook.data.micros import borrowed
from barb_notebook.data.simulated import DEMO, demo_dataset
from barb_notebook.errors import BarbError
from barb_notebook.instruments import parent_of
from barb_notebook.instruments.clock import date_of
from barb_notebook.market import Market
from barb_notebook.notes import note
from barb_notebook.results import Listing
from barb_notebook.storage.layout import files_of, missing_symbol, spellings
from barb_notebook.storage.saving import Saved
from barb_notebook.store import LISTING_COLUMNS, Store

_PREFERRED = "NQ"


class Workspace(Listing):
    """A loaded market hides a stored one with the same symbol until it is saved."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        self.root = root  # None follows barb.toml and the working folder
        self._store: Store | None = None
        self._loaded: dict[str, Market] = {}
        self._opened: Market | None = None
        self._chosen: str | None = None

    @property
    def store(self) -> Store:
        store = Store(self.root)
        if self._store is None or self._store.root != store.root:
            self._store = store
        return self._store

    @property
    def current(self) -> Market:
        """The market last loaded or chosen, else the store's NQ or its only symbol, else DEMO."""
        if symbol := self.current_symbol:
            return self.market(symbol)
        symbols = self.store.symbols()
        raise BarbError(
            f"The store has {len(symbols):,} symbols and none is chosen. "
            f"Pick one with %barb use {symbols[0]}; %barb data lists them."
        )

    @property
    def current_symbol(self) -> str | None:
        """None when the store has several symbols and nothing says which to use."""
        if self._chosen:
            return self._chosen
        if _PREFERRED in self.store:
            return _PREFERRED
        stored = self.store.symbols()
        return None if len(stored) > 1 else next(iter(stored), DEMO)

    def read(self, source: Any, **options: Any) -> Market:
        """Just this source's bars, read with `barb.load`'s options. `add` makes them current."""
        from barb_notebook.ingest.loading import load_dataset

        return Market(load_dataset(source, **options), self.dataset)

    def read_table(self, frame: Any, symbol: str | None) -> Market:
        """The same for a variable's bars, which are never taken for the name of a download."""
        from barb_notebook.ingest.reading import read_dataset

        return Market(read_dataset(frame, symbol), self.dataset)

    def holds_several(self, source: Any, options: dict[str, Any]) -> bool:
        """Whether a source that could not be read has other symbols, which a store would take."""
        from barb_notebook.ingest.downloads.request import single_downloads
        from barb_notebook.ingest.loading import symbols_in

        try:  # one bad file may have stopped the load before it met a second symbol
            return (
                not single_downloads(source)
                and sum(not one.failed for one in symbols_in(source, **options)) > 1
            )
        except BarbError:
            return False

    def add(self, dataset: Dataset) -> Market:
        """Make a dataset current. Daily bars join loaded intraday ones, and the other way round."""
        symbol = dataset.instrument.symbol
        if earlier := self._loaded.get(symbol):
            dataset = _joined(earlier.dataset, dataset)
        self._loaded[symbol] = Market(dataset, self.dataset)
        self._chosen = symbol
        return self._loaded[symbol]

    def adopt(self, market: Market) -> Market:
        """Make current a market that Python code holds, with just the bars that it has there."""
        self._loaded[market.symbol] = Market(market.dataset, market.others or self.dataset)
        self._chosen = market.symbol
        return self._loaded[market.symbol]

    def save(self, market: Market, conflicts: str = "error", replace: bool = False) -> Saved:
        """Add a market's own bars to the store. Its symbol then means all that the store holds of it."""
        saved = self.store.add(market, conflicts, replace)
        loaded, self._chosen = self._loaded.pop(market.symbol, market), market.symbol
        unsaved = [
            f"The {bars.timeframe} bars loaded earlier ({_span(bars)}) were not saved, and {market.symbol} "
            "now means the stored bars. To keep them too, load them again with --save."
            for bars in loaded.dataset.held
            if all(bars is not own for own in market.dataset.held)
        ]
        return changed(saved, messages=(*saved.messages, *unsaved))

    def follow_store(self, symbols: Iterable[str]) -> None:
        """The store has just changed these symbols, so they now mean what it holds."""
        for symbol in symbols:
            self._loaded.pop(symbol, None)
            if symbol == self._chosen and symbol not in self.store:
                self._chosen = None

    def use(self, symbol: str) -> Market:
        market = self.market(symbol)
        self._chosen = market.symbol
        return market

    def market(self, symbol: str | None = None) -> Market:
        """A market by symbol, without making it current. With no symbol, the current one."""
        if symbol is None:
            return self.current
        if loaded := self._loaded.get(self._name_of(symbol)):
            return loaded
        dataset = self.dataset(symbol)
        if self._opened is None or self._opened.dataset is not dataset:
            self._opened = Market(dataset, self.dataset)
        return self._opened

    def dataset(self, symbol: str) -> Dataset:
        symbol = self._name_of(symbol)
        if symbol in self._loaded:
            return self._loaded[symbol].dataset
        if symbol in self.store:
            return self.store.market(symbol).dataset
        if symbol == DEMO:
            return demo_dataset()
        if (parent := parent_of(symbol)) and (parent in self._loaded or parent in self.store):
            return borrowed(self.dataset(parent), symbol)
        raise missing_symbol(symbol, self.symbols(), "This notebook")

    def symbols(self) -> list[str]:
        """Every symbol that `use` accepts."""
        return sorted({*self._loaded, *self.store.symbols(), DEMO})

    def listing(self) -> pd.DataFrame:
        """The store's listing and the markets in memory, with `source` and `current` columns."""
        stored = self.store.listing().assign(source="store")
        datasets = [market.dataset for market in self._loaded.values()]
        if DEMO not in (*self._loaded, *stored["symbol"]) and self.current_symbol == DEMO:
            datasets.append(demo_dataset())
        rows = [*(row for dataset in datasets for row in _rows_of(dataset)), *stored.to_dict("records")]
        table = pd.DataFrame(rows, columns=[*LISTING_COLUMNS, "source"]).astype(
            stored.dtypes[["bars", "simulated"]]
        )
        hidden = table["symbol"].isin(self._loaded) & (table["source"] == "store")
        return table.assign(current=(table["symbol"] == self.current_symbol) & ~hidden)

    def _name_of(self, symbol: str) -> str:
        names = spellings(symbol)
        held = (name for name in names if name in self._loaded or files_of(self.store.root, name))
        return names[0] if len(names) == 1 else next(held, names[0])


def _joined(earlier: Dataset, new: Dataset) -> Dataset:
    same_market = (earlier.instrument, earlier.simulated) == (new.instrument, new.simulated)
    same_prices = _adjustment(earlier) == _adjustment(new)
    if not (same_market and same_prices):
        return new
    alone = new
    new = changed(new, splits=(*earlier.splits, *new.splits), stated=(*earlier.stated, *new.stated))
    if new.intraday is None and earlier.intraday is not None:
        joined, kept = changed(new, intraday=earlier.intraday, rolls=earlier.rolls), earlier.intraday
    elif new.daily is None and earlier.daily is not None:
        joined, kept = changed(new, daily=earlier.daily), earlier.daily
    else:
        return alone
    joined = with_events(joined)
    if new.report is None:
        return joined
    stay = note("other_timeframe.loaded", timeframe=kept.timeframe, span=_span(kept))
    return changed(joined, report=changed(new.report, notes=[*new.report.notes, stay]))


def _adjustment(dataset: Dataset) -> str | None:
    """Asking to take out rolls changes nothing in bars that have none."""
    if any(roll.adjusted for roll in dataset.rolls):
        return dataset.adjustment or "difference"
    return dataset.adjustment if dataset.instrument.kind == "stocks" else None


def _span(bars: Bars) -> str:
    return f"{date_of(bars.first_day)} to {date_of(bars.last_day)}"


def _rows_of(dataset: Dataset) -> list[dict[str, Any]]:
    return [
        {
            "symbol": dataset.instrument.symbol,
            "kind": dataset.instrument.kind,
            "timeframe": bars.timeframe,
            "bars": len(bars),
            "first": date_of(bars.first_day),
            "last": date_of(bars.last_day),
            "simulated": dataset.simulated,
            "source": "memory",
        }
        for bars in dataset.held
    ]
