"""A micro future trades at its parent's prices, so with no bars of its own it borrows those."""

from dataclasses import replace

from barb_notebook.data.dataset import Dataset
from barb_notebook.data.quotes import multiple_of, requoted
from barb_notebook.instruments.catalogue import find_instrument
from barb_notebook.runtime.memo import kept_with


def borrowed(parent: Dataset, symbol: str) -> Dataset:
    """The parent's bars and rolls, with the micro's own point value, tick and costs."""
    instrument = requoted(find_instrument(symbol, "futures"), multiple_of(parent.instrument))
    lender = parent.instrument.symbol

    def lent(dataset: Dataset) -> Dataset:
        reserves = tuple(map(lent, dataset.reserves))
        return replace(
            dataset, instrument=instrument, reserves=reserves, report=None, origin=None, lender=lender
        )

    return kept_with(parent, ("lent to", instrument), lambda: lent(parent))
