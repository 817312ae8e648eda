import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from tests.script.support import listed, market_of, random_bars, values


def test_a_daily_value_appears_on_the_bar_that_closes_the_session(futures, minutes):
    closes = minutes.between_time("09:30", "16:14").drop(minutes.loc["2024-11-28"].index, errors="ignore")[
        "close"
    ]
    is_last = ~closes.index.normalize().duplicated(keep="last")  # 13:14 on the day after Thanksgiving
    got = values(futures, "on('daily', close)", session="RTH")
    np.testing.assert_array_equal(got, closes.where(is_last).ffill())


def test_a_longer_intraday_bar_is_seen_only_once_it_was_due_to_end(minutes):
    market = market_of(minutes.drop(minutes.loc["2024-11-19 10:20":"2024-11-19 10:29"].index))
    query = {"session": "RTH", "from": "5m", "period": "2024-11-19", "map": {"x": "on('1h', time())"}}
    seen = market.query(query).df.set_index("timestamp")["x"].astype(str)
    times = ["10:15", "10:30", "11:20", "11:25", "16:05", "16:10"]
    expected = ["15:30", "09:30", "09:30", "10:30", "14:30", "15:30"]
    assert [seen[f"2024-11-19 {time}"][:5] for time in times] == expected


def test_a_week_that_the_data_cuts_short_has_not_closed(minutes):
    market = market_of(minutes.loc[:"2024-12-04 17:00"])
    weeks = listed(market, "on('weekly', day_of_month())", **{"from": "daily"})
    assert weeks == [None] * 4 + [18] * 4 + [25] * 4


def test_a_map_name_is_worked_out_again_on_the_longer_bars(futures):
    query = {
        "session": "RTH",
        "from": "1h",
        "map": {"r": "range()", "twice": "2 * r", "x": "on('daily', twice)"},
    }
    daily = values(futures, "2 * range()", session="RTH", **{"from": "daily"})
    assert futures.query(query).df["x"].iloc[-1] == daily[-1]


def test_another_symbol_is_matched_by_stamp_after_its_own_history_is_read(futures, minutes):
    other = random_bars(minutes.index, seed=3).iloc[::3]
    result = futures.beside(market_of(other, symbol="ES")).query({"map": {"x": "of('es', change(close))"}})
    np.testing.assert_array_equal(result.df["x"], other["close"].diff().reindex(minutes.index))
    assert any(f"on {len(minutes) - len(other):,} rows" in note for note in result.notes)


def test_a_symbol_whose_bar_closes_later_is_called_look_ahead(futures, minutes):
    crude = market_of(minutes, symbol="CL")  # its regular session ends at 14:30
    query = {"session": "RTH", "from": "daily", "map": {"x": "of('NQ', close)"}}
    assert any("looks ahead" in note for note in crude.beside(futures).query(query).notes)


def test_settlement_bars_are_not_seen_before_the_day_ends(minutes):
    daily = random_bars(pd.bdate_range("2024-11-15", "2024-11-27"))
    got = values(market_of(minutes, daily), "on('daily', close)", period="2024-11-18", **{"from": "1h"})
    assert got.tolist() == [daily["close"].iloc[0]] * 22 + [daily["close"].iloc[1]]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({"from": "daily", "map": {"x": "on('1h', close)"}}, "longer timeframe"),
        ({"map": {"x": "on('daily', hour())"}}, "reads the clock"),
        ({"map": {"h": "hour()", "x": "on('daily', h)"}}, "'h' cannot be worked out"),
        ({"steps": [{"map": {"r": "range()"}}, {"map": {"x": "on('daily', r)"}}]}, "earlier step"),
        ({"map": {"close": "open", "x": "on('daily', close)"}}, "another name"),
        ({"map": {"x": "of('ES', close)"}}, "cannot find 'ES'"),
        ({"map": {"x": "of('NQ', " * 5 + "close" + ")" * 5}}, "at most 4 deep"),
    ],
)
def test_mistakes(futures, query, words):
    with pytest.raises(barb.BarbError, match=words):
        futures.query(query)
