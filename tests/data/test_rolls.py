import pandas as pd
import pytest

from barb_notebook.instruments.clock import date_of
from tests.ingest.reading.samples import NEW_YORK, bars_at, load


@pytest.fixture(scope="module")
def real_nq(shared):
    return load(shared / "data/store/1m/futures/NQ.parquet")


def test_real_nq_has_one_suspect_a_quarter(real_nq):
    found = {str(date_of(roll.day)): roll.gap for roll in real_nq.rolls}
    assert [date[:7] for date in found] == list(
        pd.date_range("2023-03", "2025-03", freq="3MS").strftime("%Y-%m")
    )
    assert (found["2024-06-17"], found["2024-12-17"]) == (258.5, 300.5)
    assert all(roll.suspected for roll in real_nq.rolls)


@pytest.mark.parametrize(
    ("symbol", "when", "jump", "marked"),
    [
        ("NQ", "2024-06-18 18:00", 200, True),
        ("NQ", "2024-06-18 11:00", -200, True),
        ("NQ", "2024-06-18 18:00", 10, False),
        ("NQ", "2024-06-18 18:00", 900, False),
        ("NQ", "2024-05-14 18:00", 200, False),
        ("CL", "2024-05-15 18:00", 200, True),
        ("GC", "2024-05-28 18:00", 200, True),
        ("ZL", "2024-06-20 20:00", 200, True),
        ("ZL", "2024-05-20 20:00", 200, False),
        ("NKD", "2024-06-11 18:00", 200, True),
        ("FGBL", "2024-06-05 11:00", 200, True),
        ("SR3", "2024-06-18 18:00", 200, False),
        ("AAPL", "2024-06-18 11:00", 200, False),
    ],
)
def test_a_jump_is_suspect_only_near_the_contracts_end(symbol, when, jump, marked):
    bars = bars_at(pd.date_range("2024-05-01", "2024-07-01", freq="1h", tz=NEW_YORK))
    bars.loc[when:, ["open", "high", "low", "close"]] += jump
    kind = "stocks" if symbol == "AAPL" else "futures"
    assert [roll.gap for roll in load(bars, symbol, kind=kind).rolls] == [jump] * marked


@pytest.mark.parametrize(
    ("definition", "found"),
    [
        ("", False),
        ('exchange = "EUREX"', False),
        ('kind = "futures"\npoint_value = 2000', False),
        ('kind = "futures"\npoint_value = 2000\ncategory = "index"', True),
        ('kind = "futures"\npoint_value = 2000\nrolls_like = "zc"', True),
    ],
)
def test_no_roll_is_guessed_until_a_futures_cycle_is_known(tmp_path, monkeypatch, definition, found):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "barb.toml").write_text(f"[instruments.ZR]\n{definition}")
    bars = bars_at(pd.date_range("2024-05-01", "2024-07-01", freq="1h", tz=NEW_YORK))
    bars.loc["2024-06-18 18:00":, ["open", "high", "low", "close"]] += 200
    assert len(load(bars, "ZR", kind="futures").rolls) == found
