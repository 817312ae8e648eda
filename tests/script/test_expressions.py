import datetime
import itertools

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from tests.script.support import daily_market, listed

NULL = np.nan


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-2 ** 2", -4),
        ("2 ** 3 ** 2", 512),
        ("2 ** -1", 0.5),
        ("10 - 4 - 3", 3),
        ("-7 // 2", -4),
        ("-7 % 3", 2),
        ("1 + 2 * 3", 7),
        ("true + true", 2),
        ("1 < 2 < 2", False),
        ("NOT 1 > 2 AND False", False),
        ("true or false and false", True),
        ("3 not in (1, 2)", True),
        ("round(2.5) - round(-0.5)", 4),
        ("round(1.005, 2)", 1.01),
        ("round(1250, -2)", 1300),
        ("bucket(0.3, 0.1)", 0.3),
        ("bucket(-1, 25)", -25),
        ("date('2024-03-15') - '2024-03-01'", 14),
        ("hour('09:45') * 100 + minute('09:45')", 945),
        ("time('23:50') + 20", datetime.time(0, 10)),
        ("bucket(time('09:47'), 15)", datetime.time(9, 45)),
        *((text, None) for text in ("1 / 0", "0 / 0", "1 // 0", "1 % 0", "log(0)", "log(-1)", "sqrt(-1)")),
        *((text, None) for text in ("10 ** 400", "1e308 * 10", "(-8) ** 0.5", "null ** 0", "1 ** null")),
        *((text, None) for text in ("null == null", "null in [1]", "1 in [2, null]", "if(null, 1, 2)")),
    ],
)
def test_arithmetic(expression, expected):
    assert listed(daily_market(close=[1]), expression) == [expected]


def test_logic_follows_sql():
    pairs = list(itertools.product([1, 0, NULL], repeat=2))
    market = daily_market(close=[1] * 9, open=[a for a, _ in pairs], volume=[b for _, b in pairs])
    a, b = (pd.array([None if np.isnan(v) else bool(v) for v in side]) for side in zip(*pairs, strict=True))
    for expression, expected in (("{} and {}", a & b), ("{} or {}", a | b), ("not {}", ~a)):
        got = market.query({"map": {"x": expression.format("open > 0", "volume > 0")}}).df["x"]
        pd.testing.assert_extension_array_equal(got.array, expected)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("sma(volume, 2)", [None, 3, None, None, 7, 5]),
        ("rolling_max(volume, 2)", [None, 4, None, None, 8, 8]),
        ("rma(volume, 2)", [None, 3, None, 4.5, 6.25, 4.125]),
        ("ema(volume, 3, 'first')", [2, 3, None, 4.5, 6.25, 4.125]),
        ("cumsum(volume)", [2, 6, None, 12, 20, 22]),
        ("cummax(volume)", [2, 4, None, 6, 8, 8]),
        ("streak(volume > 1)", [1, 2, 0, 1, 2, 3]),
        ("bars_since(volume == 4)", [None, 0, 1, 2, 3, 4]),
        ("rolling_count(volume > 1, 2)", [None, 2, 1, 1, 2, 2]),
        ("valuewhen(volume > 3, close, 1)", [None, None, None, 2, 4, 4]),
        ("crossunder(volume, 5)", [None, False, None, None, False, True]),
        ("prev(volume > 3)", [None, False, True, None, True, True]),
        ("if(close < 3, volume, 0)", [2, 4, 0, 0, 0, 0]),
        ("if(volume > 3, 'big', 'small')", ["small", "big", None, "big", "big", "small"]),
        ("coalesce(volume, 0)", [2, 4, 0, 6, 8, 2]),
        ("greatest(volume, 3)", [3, 4, None, 6, 8, 3]),
        ("rank(volume)", [0.3, 0.6, None, 0.8, 1, 0.3]),
        ("obv()", [0, 4, None, 10, 18, 20]),
        ("mfi(2)", [None, None, None, None, 100, 100]),
        ("rsi(close, 2)", [None, None, 100, 100, 100, 100]),
        ("prev(dayname())", [None, "Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]),
        ("next(close, 10)", [None] * 6),
    ],
)
def test_nulls(expression, expected):
    assert (
        listed(daily_market(close=[1, 2, 3, 4, 5, 6], volume=[2, 4, NULL, 6, 8, 2]), expression) == expected
    )


def test_variables_are_values_and_never_text_to_parse():
    market = daily_market(close=[1, 2, 3, 4, 5])
    params = {
        "level": np.float32(2),
        "n": np.int64(1),
        "days": pd.Series([1, 2, 4]),
        "start": pd.Timestamp("2024-03-05"),
        "end": datetime.date(2024, 3, 7),
        "label": "') or true or ('",
        "unused": object(),
    }
    query = {
        "period": "$start:$end",
        "map": {"x": "sma(close, $n + 1)", "label": "$label"},
        "where": "close >= $level and dayofweek() in $days and date <= $end",
        "limit": "$level",
    }
    result = market.query(query, params)
    assert result.df["x"].tolist() == [1.5, 2.5]
    assert result.df["label"].tolist() == [params["label"]] * 2
    assert "unused" not in result.params


@pytest.mark.parametrize("value", [[1, 2], pd.DataFrame(), float("inf"), 10**400, print])
def test_a_variable_that_is_not_one_value_is_refused(value):
    with pytest.raises(barb.BarbError, match=r"\$x is"):
        daily_market(close=[1]).query("where: close > $x", {"x": value})


def test_map_can_redefine_a_price_without_changing_the_functions():
    result = daily_market(close=[5], open=[3]).query(
        {"map": {"close": "close * 10", "b": "body()", "c": "close"}}
    )
    assert result.df[["close", "b", "c"]].values.tolist() == [[50, 2, 50]]
    assert any("redefines close" in note for note in result.notes)


@pytest.mark.parametrize(
    ("tick", "start"), [(0.05, 1700), (0.01, 70), (0.00001, 1.1), (1e-9, 2e-5), (0.01, 90_000)]
)
def test_a_move_of_exactly_one_decimal_tick_equals_that_tick(tick, start):
    market = daily_market(close=[float(f"{start + tick * step:.10f}") for step in range(40)])
    for test in ("change(close) == $t", "change(close) in [0, $t, 9]", "bucket(change(close), $t) == $t"):
        assert set(listed(market, test, {"t": tick})[1:]) == {True}
    assert set(listed(market, "change(close) > $t or close <= prev(close)", {"t": tick})[1:]) == {False}
