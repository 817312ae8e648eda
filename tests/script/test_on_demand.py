"""What a result works out later agrees with it, whatever has changed since."""

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.frames.timeframe import parse_timeframe
from barb_notebook.script import ChartBars, recall

pytestmark = pytest.mark.usefixtures("own_registry")
HOURS = "session: RTH\nfrom: 1h\n"


@pytest.fixture
def notebook():
    state = {"level": 1000}

    @barb.function
    def above(col):
        return col > state["level"]

    @barb.function
    def noisy(col):
        return col + np.random.default_rng().normal(size=len(col))

    barb.define("wide: range() > 15")
    return state


def change_everything(state):
    state["level"] = 0
    barb.define("wide: range() > 0")

    @barb.function
    def sma(col, n: int):
        return col * 0


def later(result):
    return result.evidence, result.comparison, result.baseline.df, result.trace.values(), result.summary


@pytest.mark.parametrize("where", ["above(close)", "on('daily', above(close))", "wide", "hour() in $hours"])
def test_evidence_intervals_and_values(futures, notebook, where):
    query, hours = f"{HOURS}where: {where}\nselect: count(), mean(sma(close, 3))", [9, 10]
    wanted, result = later(futures.query(query, {"hours": hours})), futures.query(query, {"hours": hours})
    change_everything(notebook)
    hours.append(11)
    *tables, text = later(result)
    assert len(tables[0]) == result.value["count"] and text == wanted[-1]
    for found, before in zip(tables, wanted, strict=False):
        pd.testing.assert_frame_equal(found, before)


def test_a_function_that_never_gives_the_same_twice(futures, notebook):
    result = futures.query(HOURS + "map: {x: noisy(close)}\nselect: mean(x)")
    assert result.evidence["x"].mean() == pytest.approx(result.value, rel=1e-12)


def test_a_new_query_sees_the_change(futures, notebook):
    query = HOURS + "select: pct(above(close))"
    assert futures.query(query).value < 1
    notebook["level"] = 0
    assert futures.query(query).value == 1


def test_a_reports_finding_and_verdicts(futures, notebook, tmp_path):
    (tmp_path / "barb.toml").write_text('[define]\nearly = "dayofweek() < 2"\n')
    asked = {"where": "above(close) or early or wide and range() > 60", "by": "early"}
    wanted, result = (
        futures.run_report("time_of_day", **asked).summary,
        futures.run_report("time_of_day", **asked),
    )
    change_everything(notebook)
    (tmp_path / "barb.toml").write_text('[define]\nearly = "dayofweek() < 4"\n')
    assert result.summary == wanted


def test_explore_on_other_bars_keeps_the_meaning_or_leaves_the_column_out(futures, notebook):
    result, daily = futures.query(HOURS + "map: {w: wide, s: sma(close, 2)}"), parse_timeframe("daily")
    own = futures.query(HOURS + "map: {a: above(close)}")
    change_everything(notebook)
    bars = ChartBars(result.plan).on(daily).table.rows()
    assert bars["w"].tolist() == (bars["high"] - bars["low"] > 15).tolist()
    np.testing.assert_allclose(bars["s"], bars["close"].rolling(2).mean())
    assert ChartBars(own.plan).table.rows()["a"].tolist() == own.df["a"].tolist()
    with pytest.raises(barb.BarbError, match="no longer gives"):
        _ = ChartBars(own.plan).on(daily).table


def test_values_too_large_to_keep_are_checked(futures, notebook, monkeypatch):
    monkeypatch.setattr(recall, "_MOST_BYTES", 0)
    result = futures.query(HOURS + "where: above(close)\nselect: count()")
    assert len(result.behind()) == result.value
    notebook["level"] = 0
    with pytest.raises(barb.BarbError, match="no longer gives"):
        result.behind()


def test_the_users_tables_are_their_own(minutes):
    bars = minutes.copy()
    fills = pd.DataFrame({"entry_time": minutes.index[[900, 2300]], "pnl": [10.0, 30.0]})
    market = barb.load(bars, symbol="NQ")
    closes, trades = market.query("select: mean(close)"), market.annotate(fills, select="mean(pnl)")
    bars["close"] *= 2
    fills.loc[0, "pnl"] = 0
    shown = market.bars
    shown["close"] *= 2
    assert market.bars["close"].mean() == pytest.approx(closes.value) == closes.evidence["close"].mean()
    assert trades.evidence["pnl"].tolist() == [10, 30]
