import numpy as np
import pandas as pd
import pytest

from barb_notebook import BarbError
from barb_notebook.data.bars import Bars
from barb_notebook.data.simulated import demo_dataset, simulated_dataset


@pytest.fixture(scope="module")
def bars():
    return demo_dataset().finest.to_frame()


def test_demo_never_changes():
    # Saved answers and the docs' figures depend on these exact bars.
    assert demo_dataset().fingerprint == "3af5238529b63cb98dc35c384e920aad10301b0a3934060f0deee4ec4589c8b9"
    assert demo_dataset().simulated


def test_bars_are_well_formed(bars):
    assert bars.index.is_monotonic_increasing and bars.index.is_unique
    assert (bars.high >= bars[["open", "close"]].max(axis=1)).all()
    assert (bars.low <= bars[["open", "close"]].min(axis=1)).all()
    assert (bars.low > 0).all() and (bars.volume >= 1).all()
    assert (bars % 0.25 == 0).all(axis=None)


def test_the_index_is_what_loading_the_bars_gives(bars):
    made = demo_dataset().finest
    loaded = Bars.from_frame(bars, demo_dataset().instrument, 1)
    for name in ("utc", "local", "clock"):
        np.testing.assert_array_equal(getattr(made, name), getattr(loaded, name), strict=True)
    for name in ("starts", "opened", "dates"):
        np.testing.assert_array_equal(getattr(made.days, name), getattr(loaded.days, name), strict=True)


@pytest.mark.parametrize(
    ("day", "last_bar"),
    [
        ("2024-11-26", "16:59"),
        ("2024-11-28", "12:59"),
        ("2024-11-29", "13:14"),
        ("2024-03-29", None),
        ("2024-12-25", None),
    ],
)
def test_holidays_and_early_closes(bars, day, last_bar):
    daytime = bars.loc[f"{day} 00:00" : f"{day} 17:59"]
    assert (f"{daytime.index[-1]:%H:%M}" if len(daytime) else None) == last_bar


def test_the_day_has_a_rhythm_and_events_move_it(bars):
    ranges = bars.high - bars.low
    assert bars.volume.at_time("09:30").mean() > 5 * bars.volume.at_time("09:29").mean()
    assert ranges.between_time("10:00", "11:00").mean() > 2 * ranges.between_time("23:00", "00:00").mean()
    decisions = [f"2024-{day} 14:00" for day in ("01-31", "03-20", "05-01", "06-12", "07-31", "09-18")]
    assert ranges[pd.DatetimeIndex(decisions, tz=bars.index.tz)].mean() > 2 * ranges.at_time("14:00").mean()
    jumps = (bars.open - bars.close.shift()).abs()
    assert jumps.at_time("18:00").mean() > 10 * jumps.mean()


def test_a_seed_decides_the_bars_and_a_longer_span_only_adds_to_them():
    short, long, other = (
        simulated_dataset("a", seed, "2024-01-02", last).finest.to_frame()
        for seed, last in [(3, "2024-01-10"), (3, "2024-04-10"), (4, "2024-01-10")]
    )
    pd.testing.assert_frame_equal(short, long.iloc[: len(short)])
    assert not short.equals(other)


def test_a_span_with_no_trading_date():
    with pytest.raises(BarbError, match="no trading date"):
        simulated_dataset("A", 1, "2024-01-06", "2024-01-07")
