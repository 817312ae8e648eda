import pytest

from barb_notebook.script import registry
from tests.script.support import globex_stamps, market_of, random_bars, run_as


@pytest.fixture(scope="session")
def minutes():
    """Three weeks around Thanksgiving 2024, with its short session and the early close after it."""
    frame = random_bars(globex_stamps("2024-11-18", "2024-12-06"))
    closed = frame.loc["2024-11-28 13:00":"2024-11-28 17:00"].index.union(
        frame.loc["2024-11-29 13:15":"2024-11-29 17:00"].index
    )
    return frame.drop(closed)


@pytest.fixture(scope="session")
def futures(minutes):
    return market_of(minutes)


@pytest.fixture
def own_registry(monkeypatch, tmp_path):
    """Words that a test defines, in the notebook or in barb.toml, last only as long as it does."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_declared", dict(registry._declared))
    yield
    monkeypatch.undo()
    registry.reread_definitions()


@pytest.fixture
def many_threads(monkeypatch):
    run_as(monkeypatch, 256, 4)
