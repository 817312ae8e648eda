"""A question is checked once for bars that are alike, and never answers for an earlier one."""

import gc
import weakref

import pandas as pd
import pytest

import barb_notebook as barb
from tests.script.support import daily_market, globex_stamps, market_of, random_bars

pytestmark = pytest.mark.usefixtures("own_registry")


def test_other_bars_share_the_checking_and_not_the_answer():
    first, second = (daily_market(close=closes).query("select: sum(close)") for closes in ([1, 2], [5, 6]))
    assert first.plan.steps[0] is second.plan.steps[0]
    assert (first.value, second.value) == (3, 11)


def test_a_changed_variable_is_read_afresh():
    market, query = daily_market(close=[1, 2, 3]), "where: close > $least\nselect: count()"
    assert [market.query(query, {"least": least}).value for least in (0, 2, 2, 1.5)] == [3, 1, 1, 2]
    assert market.query(query, {"least": 1.5}).params == {"least": 1.5}
    with pytest.raises(barb.BarbError, match=r"\$least has no value"):
        market.query(query)
    chosen, query = [1], "where: close in $chosen\nselect: count()"
    assert market.query(query, {"chosen": chosen}).value == 1
    chosen.append(3)
    assert market.query(query, {"chosen": chosen}).value == 2


def test_a_dict_that_is_edited_in_place_is_read_afresh():
    market, query = daily_market(close=[1, 2, 3]), {"map": {"x": "close"}, "select": "sum(x)"}
    assert market.query(query).value == 6
    query["map"]["x"] = "2 * close"
    assert market.query(query).value == 12


def test_a_word_that_is_defined_again_has_its_new_meaning(tmp_path):
    market, query = daily_market(close=[1, 2, 3]), "select: sum(exp(close) > 2)"
    assert market.query(query).value == 3
    (tmp_path / "barb.toml").write_text('[define]\n"exp(x)" = "x + 1"\n')
    assert market.query(query).value == 2
    barb.define("exp(x): x")
    assert market.query(query).value == 1


def test_what_other_bars_lack_is_still_refused():
    minutes = market_of(random_bars(globex_stamps("2024-03-04", "2024-03-06")), symbol="NQ")
    days = market_of(daily=random_bars(pd.bdate_range("2024-03-04", periods=3)), symbol="NQ")
    query = "from: daily\nselect: last(time_of_high())"
    minutes.query(query)
    with pytest.raises(barb.BarbError, match="needs intraday bars"):
        days.query(query)


def test_another_symbol_is_found_afresh():
    market, query = daily_market(close=[1, 2]), "select: sum(of('SPY', close))"
    for price in (10.0, 20.0):
        bars = random_bars(pd.bdate_range("2024-03-04", periods=2)).assign(close=price)
        assert market.beside(market_of(daily=bars, symbol="SPY")).query(query).value == 2 * price


@pytest.mark.parametrize("expression", ["sma(close, 2)", "on('daily', close)", "high_of('RTH')", "hour()"])
def test_nothing_that_is_kept_holds_the_bars(expression):
    market = market_of(random_bars(globex_stamps("2024-03-04", "2024-03-06")))
    assert market.query(f"select: mean({expression})").value > 0
    assert len(market.backtest({"from": "1h", "strategy": {"entry": f"{expression} > 0"}}).trades)
    bars = weakref.ref(market.dataset.finest)
    del market
    gc.collect()
    assert bars() is None


def test_changing_one_result_changes_no_other():
    market = daily_market(close=[1, 2, 3])
    first = market.query("columns: close")
    first.df.columns.name, first.df.loc[0, "close"] = "mine", 9
    first.notes.append("mine")
    second = market.query("columns: close")
    assert (second.df.columns.name, second.df["close"].tolist()) == (None, [1, 2, 3])
    assert "mine" not in second.notes
