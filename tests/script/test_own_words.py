"""Definitions, own columns, and the rule that a user's word wins over a built-in."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.results import Unit
from barb_notebook.script import all_functions, built_ins_first
from barb_notebook.script.registry import custom_functions_in
from tests.script.notes import codes_of
from tests.script.support import daily_market, listed, market_of, values

HOURLY = {"session": "RTH", "from": "1h"}


pytestmark = pytest.mark.usefixtures("own_registry")


def test_every_example_of_a_built_in_names_it_and_runs(futures):
    built_in = [function for function in all_functions() if not function.is_custom]
    assert [f.name for f in built_in if f.example and f.name not in f.example] == []
    market = futures.beside(*(market_of(futures.bars[:3000], symbol=symbol) for symbol in ("ES", "VIX")))
    examples = {f.name: f.example for f in built_in if f.example and f.form != "across"}
    assert len(market.query(HOURLY | {"map": examples}).df)


def test_a_users_function_or_map_name_keeps_its_meaning():
    market = daily_market(close=[1, 2, 4])

    @barb.function
    def vwap(col):
        return col * 10

    assert listed(market, "vwap(close)") == [10, 20, 40]
    with built_ins_first():
        assert listed(market, "vwap('week')") == pytest.approx([1, 1.5, 7 / 3])
    query = {"map": {"touches": "close + 1", "week": "touches * 2", "by": "week", "x": "prev(by)"}}
    assert market.query(query).df["x"].tolist()[1:] == [4, 6]


def test_a_word_may_take_any_built_ins_name_without_passing_for_it():
    market = daily_market(close=[1, 2, 4, 8])
    barb.define("sma(x, n): x * n\nmean(x): max(x) - min(x)\ncount: 7")

    @barb.function
    def prev(col):
        return col + 1

    assert listed(market, "sma(close, 2)") == [2, 4, 8, 16] and listed(market, "prev(close)") == [2, 3, 5, 9]
    spread = market.query("select: mean(close)")
    assert spread.value == 7 and not spread.estimates
    assert market.query("group_by: close > 1").df["count"].tolist() == [1, 3]


def test_barbs_own_studies_are_the_same_when_every_name_is_taken(demo):
    def texts():
        trades = {"strategy": {"entry": "close > open", "exit_bars": 1, "stop_loss": 50}}
        results = [demo.summary(), demo.run_report("gap_fill", by="weekday"), demo.backtest(trades)]
        today = demo.today()
        return [result.summary for result in results], today.levels.to_dict(), today.setups.to_dict()

    before, spared = texts(), ("date", "time", "forward_return")
    barb.define({f"{f.name}(x=1)": "x * 0" for f in all_functions() if f.name not in spared})
    assert texts() == before
    found = demo.discover("from: daily\ndiscover: {outcome: forward_return(1), conditions: volume > 500000}")
    assert not found.df["condition"].str.contains(r"\w\(").any()
    with pytest.raises(barb.BarbError, match="your own atr"):
        demo.run_report("gap_fill", where="atr() > 100")


def test_a_built_in_formula_ignores_the_users_names(futures):
    expected = values(futures, "floor_pivot('R1')", **HOURLY)
    got = futures.query(HOURLY | {"map": {"low": "0", "x": "floor_pivot('R1')"}}).df["x"]
    np.testing.assert_array_equal(got, expected)


DEFINITIONS = """
ib_high: high_of('09:30-10:30')   # a comment
rvol(n): volume / prev(sma(volume, n, by=time()),
                       by=time())
top_of(hours='09:30-10:00', pad=-1): high_of(hours) + pad
yesterday(x, n=2): on('daily', sma(x, n), back=1)
twice(x): x * 2
win_rate(x): pct(x > 0)
stretch: twice(close - ib_high)
"""


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("ib_high", "high_of('09:30-10:30')"),
        ("rvol($n)", "volume / prev(sma(volume, 3, by=time()), by=time())"),
        ("top_of", "high_of('09:30-10:00') - 1"),
        ("TOP_OF('OVERNIGHT', pad=r)", "high_of('OVERNIGHT') + r"),
        ("yesterday(r)", "on('daily', sma(range(), 2), back=1)"),
        ("yesterday(twice(r + 1), 3)", "on('daily', sma((range() + 1) * 2, 3), back=1)"),
        ("on('daily', stretch())", "on('daily', (close - high_of('09:30-10:30')) * 2)"),
        ("win_rate(body(), by=date)", "pct(green(), by=date)"),
    ],
)
def test_a_definition_means_its_expression(futures, written, meant):
    barb.define(DEFINITIONS)
    got = futures.query(HOURLY | {"map": {"r": "range()", "a": written, "b": meant}}, {"n": 3}).df
    assert got["a"].notna().any() and got["a"].equals(got["b"])


def test_a_map_name_hides_a_definition_but_cannot_change_one():
    barb.define({"mid": "(high + low) / 2", "lifted": "mid + 1"})
    query = {"map": {"high": "0", "mid": "7", "a": "mid", "b": "lifted"}, "columns": "a, b"}
    assert daily_market(close=[2]).query(query).df.iloc[0].tolist() == [7, 3]


def test_a_definition_opens_in_the_trace_and_keeps_its_interval(futures):
    barb.define(DEFINITIONS)
    why = str(futures.query(HOURLY | {"where": "rvol(3) > 1"}).trace.explain(40))
    assert "rvol(3) = " in why and "sma(volume, 3, by=time()) = " in why
    assert futures.query(HOURLY | {"select": {"wins": "win_rate(body())"}}).units["wins"] is Unit.SHARE


def test_barb_toml_is_read_as_it_is_now_and_the_notebook_comes_first(tmp_path):
    market, file = daily_market(close=[1, 2]), tmp_path / "barb.toml"
    file.write_text('[define]\n"scaled(k)" = "close * k"\nvwap = "scaled(3)"')
    assert listed(market, "vwap") == [3, 6]
    file.write_text('[define]\n"scaled(k)" = "close + k"\nvwap = "scaled(3)"')
    assert listed(market, "vwap") == [4, 5]
    barb.define("scaled(k): k - close")
    assert listed(market, "vwap") == [2, 1]
    assert [function.name for function in custom_functions_in("where: vwap > 1")] == ["scaled"]
    file.write_text('[define]\na = "b"\nb = "a + 1"')
    with pytest.raises(barb.BarbError, match="a -> b -> a"):
        listed(market, "a")


def test_definitions_travel_to_another_process(futures, tmp_path):
    (tmp_path / "barb.toml").write_text('[define]\n"average(n)" = "sma(close, n)"')
    barb.define("above(n): close > average(n)")
    sweep = HOURLY | {"strategy": {"entry": "above($n)", "direction": "long", "exit_bars": 1}}
    sweep["sweep"] = {"n": [2, 5]}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pd.testing.assert_frame_equal(futures.backtest(sweep, executor=pool).df, futures.backtest(sweep).df)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("a: b\nb: c(1)\nc(x): a + x", "defined in a circle"),
        ("close: open", "column of the bars"),
        ("f(n): close", "never uses its parameter n"),
        ("f(1): close", r"rvol\(n\)"),
        ("f: close > $limit", "Make it a parameter"),
        ("f: close >", "ends where"),
        ("f: 1\nF: 2", "defined twice"),
        ("close > open", "'name: expression'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_defined(text, fix):
    with pytest.raises(barb.BarbError, match=fix):
        barb.define(f"good: close\n{text}")
    assert not any(function.definition for function in all_functions())


def test_mistakes_and_look_ahead_inside_a_definition_are_found_where_it_is_used(futures):
    barb.define("later: next(close) > close\ntypo: clsoe")
    with pytest.raises(barb.BarbError, match=r"typo is defined as clsoe.*Did you mean 'close'"):
        listed(futures, "typo")
    with pytest.raises(barb.BarbError, match=r"next\(\) looks ahead"):
        futures.backtest({"strategy": {"entry": "later", "direction": "long"}})
    barb.define({f"w{i}": f"w{i + 1} + w{i + 1}" for i in range(400)} | {"w400": "close"})
    for word in ("w0", "w380"):
        with pytest.raises(barb.BarbError, match="Name some parts in map"):
            listed(futures, word)


@pytest.fixture(scope="module")
def with_columns(minutes):
    frame = minutes.loc[:"2024-11-22"].copy()
    frame["delta"] = (frame["close"] - frame["open"]).where(frame.index.hour != 11) * 4
    frame["open_interest"] = pd.Series(np.arange(len(frame)), frame.index).where(frame.index.minute < 50)
    return frame


def test_own_columns_are_summed_or_take_their_last_value(with_columns):
    market, rth = barb.load(with_columns, symbol="NQ"), with_columns.between_time("10:00", "15:59")
    for timeframe, keys in (("1h", rth.index.floor("h")), ("daily", rth.index.date)):
        fields = {"session": "10:00-16:00", "from": timeframe}
        got = market.query(fields | {"columns": "delta, open_interest"}).df
        np.testing.assert_array_equal(got["delta"], rth.groupby(keys)["delta"].sum(min_count=1))
        np.testing.assert_array_equal(got["open_interest"], rth.groupby(keys)["open_interest"].last())
    assert list(market.query("from: daily").df) == ["date", "open", "high", "low", "close", "volume"]


def test_a_map_name_hides_an_own_column_on_other_bars_too(with_columns):
    market = barb.load(with_columns, symbol="NQ")
    got = market.query(
        HOURLY | {"map": {"delta": "range()", "x": "on('daily', delta) == on('daily', range())"}}
    )
    assert got.df["x"].dropna().all()


def test_a_backtest_says_that_it_cannot_check_an_own_column(with_columns):
    strategy = {"entry": "on('4h', delta) > 0", "direction": "long", "exit_bars": 1}
    assert "own_columns" in codes_of(
        barb.load(with_columns, symbol="NQ").backtest(HOURLY | {"strategy": strategy})
    )
