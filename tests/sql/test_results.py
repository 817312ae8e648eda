import datetime

import numpy as np
import pandas as pd
import pytest

from barb_notebook import BarbError


def test_a_result_has_its_context_notes_and_trace(demo):
    sql = "SELECT count(*) AS days FROM ohlcv_daily WHERE year(trading_date) = $year"
    result = demo.sql(sql, {"year": 2024, "unread": object()})
    assert (result.kind, result.value, str(result.context)) == ("scalar", 252, "DEMO (simulated), SQL")
    assert (
        result.notes == ["DEMO is simulated: these are not market prices."] and "days=252" in result.summary
    )
    trace = result.trace
    assert (trace.sql, trace.params, trace.tables, trace.rows) == (sql, {"year": 2024}, ("ohlcv_daily",), 1)


@pytest.mark.parametrize(
    ("select", "rest", "kind", "keys"),
    [
        ("min(low), max(high)", "", "scalar", []),
        ("*", "LIMIT 1", "rows", []),
        ("*", "WHERE false", "rows", []),
        ("count(*), year(trading_date) AS y", "GROUP BY y", "groups", ["y"]),
        ("year(trading_date) AS y, count(*)", "GROUP BY 1", "groups", ["y"]),
        ("year(trading_date) AS y, count(*)", "GROUP BY year(trading_date)", "groups", ["y"]),
        ("symbol, close > open AS up, 1 + avg(low)", "GROUP BY ALL", "groups", ["symbol", "up"]),
        ("symbol, [year(trading_date)] AS y, count(*)", "GROUP BY ALL", "rows", []),
        ("year(trading_date) AS y, count(*)", "GROUP BY y, month(trading_date)", "rows", []),
    ],
)
def test_the_shape_follows_the_query(demo, select, rest, kind, keys):
    result = demo.sql(f"SELECT {select} FROM ohlcv_daily {rest}")
    assert (result.kind, result.keys) == (kind, keys)


def test_columns_come_back_in_plain_types_with_unique_names(demo):
    result = demo.sql(
        "SELECT sum(2) AS a, 1.1 AS a, 3 AS a_1, DATE '2024-03-15' AS d, TIME '09:30' AS t, NULL::BOOL AS b, "
        "INTERVAL 90 MINUTE AS i, [1, 2] AS l, 1 / 0 AS z"
    )
    row = result.df.to_dict("records")[0]
    assert np.isnan(row.pop("z")) and row.pop("b") is None and result.df.a.dtype == np.int64
    assert row == {
        "a": 2,
        "a_2": 1.1,
        "a_1": 3,
        "d": pd.Timestamp("2024-03-15"),
        "t": datetime.time(9, 30),
        "i": pd.Timedelta(minutes=90),
        "l": [1, 2],
    }
    assert "t=09:30" in result.summary


def test_a_model_sees_a_short_list_whole(demo):
    assert "n=117" in demo.sql("SELECT 100 + range AS n FROM range(30)").summary
    assert "n=117" not in demo.sql("SELECT 100 + range AS n FROM range(31)").summary


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("$v = 'x''; DROP TABLE t; --'", "x'; DROP TABLE t; --"),
        ("$v = 'RTH'", np.str_("RTH")),
        ("$v = 2.5", np.float32(2.5)),
        ("$v IS NULL", float("nan")),
        ("2 IN $v", np.array([1, 2])),
        ("$v = DATE '2024-03-15'", datetime.date(2024, 3, 15)),
        ("$v = TIMESTAMP '2024-03-15 09:30'", pd.Timestamp("2024-03-15 13:30", tz="UTC")),
        ("$v = INTERVAL 5 MINUTE", pd.Timedelta(minutes=5)),
    ],
)
def test_a_variable_is_bound_as_a_value(demo, condition, value):
    assert demo.sql(f"SELECT {condition}", {"v": value}).value is True


@pytest.mark.parametrize(
    ("sql", "message"),
    [("SELECT $limt", "Did you mean 'limit'"), ("SELECT $frame", "is a DataFrame"), ("SELECT ?", "a name")],
)
def test_a_bad_variable_is_explained(demo, sql, message):
    with pytest.raises(BarbError, match=message):
        demo.sql(sql, {"limit": 1, "frame": pd.DataFrame()})


@pytest.mark.parametrize(
    ("expression", "note"),
    [
        ("max(timestamp::DATE)", "Use trading_date"),
        ("max(date_trunc('day', timestamp))", "Use trading_date"),
        ("max(dayname(timestamp))", "Use trading_date"),
        ("max(time_bucket(INTERVAL 1 DAY, timestamp))", "Use trading_date"),
        ("max(time_bucket(INTERVAL '1 week', timestamp))", "Use trading_date"),
        ("max(strftime(timestamp, '%A'))", "Use trading_date"),
        ("max(month(timestamp))", "Use trading_date"),
        ("max(extract(year FROM timestamp))", "Use trading_date"),
        ("max(time_bucket(INTERVAL 5 MINUTE, timestamp)), max(timestamp + INTERVAL 1 DAY)", None),
        ("max(strftime(timestamp, '%Y-%m-%d %H:%M')), max(month(trading_date))", None),
        ("first(open)", "no ORDER BY"),
        ("max(timestamp::TIME), max(date_trunc('hour', timestamp)), first(open ORDER BY timestamp)", None),
    ],
)
def test_a_common_trap_gets_a_note(demo, expression, note):
    _, *notes = demo.sql(f"SELECT {expression} FROM ohlcv_1min WHERE trading_date = '2024-03-15'").notes
    assert [note in text for text in notes] == ([True] if note else [])
