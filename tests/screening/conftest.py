import pytest

from barb_notebook import Market, Store
from barb_notebook.data.simulated import simulated_dataset

SYMBOLS = ["AA", "AB", "ALL", "B"]


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("four"))
    for seed, symbol in enumerate(SYMBOLS):
        store.add(Market(simulated_dataset(symbol, seed, "2024-02-01", "2024-02-16")))
    return store
