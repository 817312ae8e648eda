import pytest

from tests.script.support import globex_stamps, market_of, random_bars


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
