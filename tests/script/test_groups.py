import datetime
import warnings

import numpy as np
import pandas as pd
import pytest

from tests.script.support import daily_market

AGGREGATES = {
    "count()": len,
    "sum(x)": lambda rows: rows.x.sum(min_count=1),
    "mean(x)": lambda rows: rows.x.mean(),
    "min(x)": lambda rows: rows.x.min(),
    "max(x)": lambda rows: rows.x.max(),
    "std(x)": lambda rows: rows.x.std(),
    "median(x)": lambda rows: rows.x.median(),
    "first(x)": lambda rows: rows.x.bfill().iloc[0],
    "last(x)": lambda rows: rows.x.ffill().iloc[-1],
    "pct(x > 0)": lambda rows: (rows.x.dropna() > 0).mean(),
    "percentile(x, 0.9)": lambda rows: rows.x.quantile(0.9),
    "correlation(x, volume)": lambda rows: rows.x.corr(rows.volume),
    "round(sum(x) / count(), 12)": lambda rows: rows.x.sum(min_count=1) / len(rows),
}


@pytest.mark.parametrize("keys", [["h"], ["size"], ["size", "h"], ["up", "date"]])
def test_aggregates_equal_pandas(futures, keys):
    columns = {
        "x": "if(volume > 100, body(), null)",
        "h": "hour()",
        "size": "if(volume > 50, bucket(range(), 2) - 1.5, null)",
        "up": "prev(green())",
        "date": "date",
    }
    rows = futures.query({"map": columns, "where": "minute() < 30"}).df
    select = {f"a{index}": text for index, text in enumerate(AGGREGATES)}
    got = futures.query({"map": columns, "where": "minute() < 30", "group_by": keys, "select": select}).df
    with warnings.catch_warnings(action="ignore"):  # pandas warns of groups with one row
        expected = {key: [f(group) for f in AGGREGATES.values()] for key, group in rows.groupby(keys)}
    assert list(got[keys].itertuples(index=False, name=None)) == list(expected)
    np.testing.assert_allclose(got[list(select)], list(expected.values()), atol=1e-9)


def test_names_of_days_sort_in_calendar_order_and_other_text_by_letter():
    market = daily_market(close=range(1, 11))
    assert market.query("group_by: dayname()").df.iloc[:, 0].tolist()[:3] == [
        "Monday",
        "Tuesday",
        "Wednesday",
    ]
    assert market.query("group_by: if(close < 3, 'b', 'a')").df.values.tolist() == [["a", 8], ["b", 2]]


def test_no_rows_count_as_zero_and_average_as_null():
    market = daily_market(close=[1, 2])
    nothing = market.query(
        "where: false\nselect: count(), mean(close), sum(close), median(close), last(date)"
    )
    assert list(nothing.value.values()) == [0, None, None, None, None]
    assert market.query("where: false\ngroup_by: close").df.shape == (0, 2)


def test_an_aggregate_in_map_is_of_the_period_even_when_select_repeats_it():
    query = "map:\n  m: mean(close)\nwhere: close > 2\nselect:\n  excess: mean(close) - m"
    assert daily_market(close=[1, 2, 3, 6]).query(query).value == 4.5 - 3


def test_times_average_to_a_time(futures):
    assert futures.query("session: 09:00-09:31\nselect: median(time)").value == datetime.time(9, 15)


@pytest.mark.parametrize("limit", [None, 1, 3, 5])
def test_sort_is_stable_with_nulls_last(limit):
    market = daily_market(close=[1, 2, 3, 4, 5, 6], volume=[5, np.nan, 7, 5, 7, np.nan])
    for sort, expected in (
        ("volume", [1, 4, 3, 5, 2, 6]),
        ("volume desc", [3, 5, 1, 4, 2, 6]),
        ("volume desc, close desc", [5, 3, 4, 1, 6, 2]),
    ):
        assert market.query({"sort": sort, "limit": limit}).df["close"].tolist() == expected[:limit]


def test_a_later_step_filters_groups_and_reads_their_columns(futures, minutes):
    first = {"session": "RTH", "group_by": "date", "select": {"high": "max(high)", "low": "min(low)"}}
    got = futures.query({"steps": [first, {"map": {"r": "range()"}, "where": "dayofweek() == 0"}]}).df
    mondays = [
        minutes.loc[day].between_time("09:30", "16:14") for day in ("2024-11-18", "2024-11-25", "2024-12-02")
    ]
    assert got["r"].tolist() == [day["high"].max() - day["low"].min() for day in mondays]


def test_a_later_step_sees_sorted_rows_but_dates_and_levels_stay_right(futures):
    columns = {"top": "session_high()", "level": "high_of('OVERNIGHT')"}
    plain = futures.query({"from": "1h", "map": columns}).df
    shuffled = futures.query({"steps": [{"from": "1h", "sort": "volume"}, {"map": columns}]}).df
    pd.testing.assert_frame_equal(shuffled.sort_values("timestamp", ignore_index=True), plain)
