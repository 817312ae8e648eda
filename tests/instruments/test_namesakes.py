import numpy as np
import pandas as pd
import pytest

from barb_notebook import BarbError
from barb_notebook.instruments.catalogue import stored_as
from barb_notebook.instruments.namesakes import has_namesake, kind_by_evidence

WEEKDAYS, EVERY_DAY = pd.bdate_range("2024-03-04", periods=40), pd.date_range("2024-03-04", periods=40)
HOURS = pd.date_range("2024-03-04", "2024-03-15 16:00", freq="h")
GLOBEX = HOURS[(HOURS.day_of_week < 5) & (HOURS.hour != 17)]
EXTENDED = GLOBEX[(GLOBEX.hour >= 4) & (GLOBEX.hour < 20)]


def kind_of(symbol, stamps, level, step, ticker=None, **extras):
    close = (level + step * np.random.default_rng(1).integers(-40, 40, len(stamps))).round(6)
    columns = dict.fromkeys(["open", "high", "low", "close"], close)
    columns |= {name: np.full(len(close), value) for name, value in extras.items()}
    return kind_by_evidence(symbol, [ticker or symbol], stamps.as_unit("s").asi8 // 60, columns)


@pytest.mark.parametrize(
    ("bars", "more", "kind"),
    [
        (("ZM", WEEKDAYS, 330, 0.1), {}, "futures"),
        (("LE", WEEKDAYS, 180, 0.025), {}, "futures"),
        (("NG", WEEKDAYS, 2.5, 0.001), {}, "futures"),
        (("CL", GLOBEX, 80, 0.01), {}, "futures"),
        (("CL", WEEKDAYS, 80, 0.01), {"ticker": "CLM24"}, "futures"),
        (("SB", WEEKDAYS, 20, 0.01), {"open_interest": 9e4}, "futures"),
        (("BTC", WEEKDAYS, 60_000, 5), {}, "futures"),
        (("BTC", GLOBEX, 60_000, 1.37), {}, "futures"),
        (("BTC", EVERY_DAY, 60_000, 1.37), {}, "crypto"),
        (("BTC", HOURS, 60_000, 0.1), {"open_interest": 9e4}, "crypto"),
        (("MET", WEEKDAYS, 70, 0.01), {"adj_close": 66.0}, "stocks"),
        (("CL", WEEKDAYS, 80, 0.01), {"dividend": 0.5}, "stocks"),
    ],
)
def test_evidence_settles_the_kind(bars, more, kind):
    assert kind_of(*bars, **more) == kind


@pytest.mark.parametrize(
    "bars",
    [
        ("ZM", WEEKDAYS, 65, 0.01),
        ("CL", WEEKDAYS, 80, 0.01),
        ("CL", EXTENDED, 80, 0.01),
        ("NG", WEEKDAYS, 2.5, 0.01),  # cents lie on its tick too
        ("ES", WEEKDAYS[:2], 60, 0.25),
        ("BTC", GLOBEX[:40], 60_000, 1.37),
    ],
)
def test_with_no_evidence_barb_asks(bars):
    with pytest.raises(BarbError, match='Pass kind="futures"'):
        kind_of(*bars)


def test_a_definition_or_the_store_settles_it(settings):
    settings('[instruments.CL]\nkind = "futures"\n[instruments.ZM]\nnotes = "Mine."')
    assert [has_namesake(symbol) for symbol in ("CL", "ZM", "NQ", "AAPL")] == [False, True, False, False]
    with stored_as("ZM", "stocks"):
        assert not has_namesake("ZM")
