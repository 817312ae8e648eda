import pytest

from tests.widgets.cards.support import rth_days


@pytest.fixture(scope="session")
def days(demo):
    return rth_days(demo)
