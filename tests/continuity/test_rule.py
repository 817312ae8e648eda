"""Every bar sees all other bars in its own terms. The reference restates them first, era by era."""

import numpy as np
import pandas as pd
import pytest

import barb_notebook as barb
from barb_notebook.reports import list_reports
from barb_notebook.script import ChartBars, all_functions
from barb_notebook.script.registry import REQUIRED
from tests.continuity.samples import jumped

SYMBOLS = ["NQ", "AAPL"]
GIVEN = {
    **dict.fromkeys(("col", "x", "a", "then"), "{series}"),
    **dict.fromkeys(("b", "y", "else"), "prev(open)"),
    **{
        "level": "prev(high)",
        "cond": "close > prev(close)",
        "n": "5",
        "within": "3",
        "width": "10",
        "p": "0.3",
    },
    **{"session": "'RTH', 1", "name": "'RTH'", "timeframe": "'weekly'", "expr": "{series}"},
}
OTHERS = [
    *(
        "sma(high + low, 5) / 2",
        "rolling_std(close / open, 10)",
        "prev(close > 12000)",
        "touches(close * 1.004, 2)",
    ),
    *(
        "prev(touches(close + 30, 2), 2)",
        "ema(change_pct(close), 3)",
        "streak(gap_pct() > 0.01)",
        "vwap(since='month')",
    ),
    *("sma(ema(log(close), 2), 3)", "next(change_pct(close, 2), 2)", "sma(range_pct(), 3, by=dayofweek())"),
    *("prev(on('weekly', gap_pct(), back=1))", "close / first(close)", "close - mean(close, by=month())"),
    *("rolling_max(close * volume, 4)", "sma(close / high_of('week', 1), 3)", "prev(poc_of('RTH', 0, 2), 2)"),
    *("vah_of('week', 0, 5)", "cumsum(volume, since='month')", "log(close) - max(log(high))", "mine(close)"),
    *("vwap(close, 'week')", "vwap_std(low, 'month')", "vwap(log(close), 'month')", "vwap(range(), 'month')"),
    *("vwap(sma(close, 3), 'month')", "prev(log(vwap()))", "vwap(volume, 'month')", "linreg(close, 6, 2)"),
    *("valuewhen(change_pct(close) > 0.1, low)", "if(green(), sma(close, 3), 0)", "volume_of('month')"),
]


def calls():
    for function in all_functions():
        if function.is_custom or function.form in ("aggregate", "across") or function.name in ("of", "asof"):
            continue
        needed = [one.name for one in function.parameters if one.default is REQUIRED]
        if function.name == "floor_pivot":
            yield "floor_pivot('R1')"
        elif function.group not in ("Calendar", "Time"):
            call = f"{function.name}({', '.join(GIVEN[name] for name in needed)})"
            yield from dict.fromkeys(call.format(series=one) for one in ("close", "volume", "log(close)"))


@pytest.fixture(autouse=True)
def own_function(monkeypatch):
    monkeypatch.setattr("barb_notebook.script.registry._declared", {})

    @barb.function
    def mine(col):
        return np.sqrt(pd.Series(col).rolling(4).median())


def last_minutes(sample, bars):
    """Of each bar, found from the volume: it ends at the minute by which as much had traded."""
    plain = sample.eras[0]
    minutes = plain.query({**bars, "from": "1m", "columns": "timestamp, volume"}).df
    totals = plain.query({**bars, "columns": "volume"}).df["volume"].cumsum()
    return minutes["timestamp"][minutes["volume"].cumsum().searchsorted(totals - 0.5)]


def assert_follows_the_rule(sample, bars, expressions, beside=lambda market, era: market):
    query = {**bars, "map": {f"c{at}": text for at, text in enumerate(expressions)}}
    found, eras = beside(sample.market, None).query(query).df, sample.era_of(last_minutes(sample, bars))
    wanted = pd.concat(
        beside(market, era).query(query).df[eras == era] for era, market in enumerate(sample.eras)
    )
    wrong = []
    for name, text in [*query["map"].items(), *((name, name) for name in ("open", "high", "low", "volume"))]:
        try:
            pd.testing.assert_series_equal(found[name], wanted[name], rtol=1e-7, atol=1e-7)
        except AssertionError:
            wrong.append(text)
    assert wrong == []


@pytest.mark.parametrize("symbol", SYMBOLS)
@pytest.mark.parametrize(
    "seed,bars", [(0, {"session": "RTH", "from": "daily"}), (1, {"session": "ETH", "from": "45m"})]
)
def test_every_function(symbol, seed, bars):
    is_daily = bars["from"] == "daily"
    usable = [text for text in (*calls(), *OTHERS) if not (is_daily and "in_session" in text)]
    for start in range(0, len(usable), 100):
        assert_follows_the_rule(jumped(symbol, seed), bars, usable[start : start + 100])


@pytest.mark.parametrize("symbol", SYMBOLS)
@pytest.mark.parametrize("timeframe", ["1m", "weekly"])
def test_the_shortest_and_longer_bars(symbol, timeframe):
    expressions = [
        "gap()",
        "sma(change_pct(close), 3)",
        "rsi(close, 2)",
        "time_of_high()",
        "forward_high(1)",
        "obv()",
        "vwap()",
        "vwap_std('month')",
    ]
    assert_follows_the_rule(jumped(symbol), {"session": "ETH", "from": timeframe}, expressions)


def test_another_symbols_bars_are_restated_by_its_own_rolls():
    other, own = jumped("ES", 3), jumped("NQ").eras[0]
    expressions = ["of('ES', gap())", "change(close / of('ES', close))", "sma(asof('ES', close), 4)"]
    query = {"session": "ETH", "from": "2h", "map": dict(zip("abc", expressions, strict=True))}
    eras = other.era_of(last_minutes(other, {"session": "ETH", "from": "2h"}))
    wanted = pd.concat(
        own.beside(market).query(query).df[eras == era] for era, market in enumerate(other.eras)
    )
    pd.testing.assert_frame_equal(own.beside(other.market).query(query).df, wanted)


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_aggregates(symbol):
    sample, bars = jumped(symbol), {"session": "RTH", "from": "daily", "where": "dayofweek() != 2"}
    restated = [
        "std(close)",
        "max(high) - min(low)",
        "last(close) / first(open)",
        "sum(close)",
        "std(log(close))",
    ]
    as_traded = {
        "top": "max(high)",
        "usual": "round(mean(close), 2)",
        "move": "mean(gap())",
        "traded": "sum(volume)",
    }
    found = sample.market.query({**bars, "group_by": "month()", "select": restated}).df
    rows = sample.market.query({**bars, "map": {"move": "gap()"}}).df
    by_month = rows.groupby(rows["date"].dt.month)
    ends = (by_month["date"].last() + pd.Timedelta(hours=16)).dt.tz_localize("America/New_York")
    for month, era in enumerate(sample.era_of(ends)):
        wanted = sample.eras[era].query({**bars, "group_by": "month()", "select": restated}).df
        np.testing.assert_allclose(found.iloc[month], wanted.iloc[month])
    lone = sample.market.query({**bars, "group_by": "month()", "select": as_traded}).df
    plain = [
        by_month["high"].max(),
        by_month["close"].mean().round(2),
        by_month["move"].mean(),
        by_month["volume"].sum(),
    ]
    np.testing.assert_allclose(lone[list(as_traded)].T, plain, atol=0.011)


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_a_price_is_still_a_price_in_a_later_step(symbol):
    sample = jumped(symbol)
    first = {"session": "RTH", "from": "daily"}
    later = {
        "map": {"moved": "change(price)", "grown": "sma(change_pct(price), 2)"},
        "columns": "moved, grown",
    }
    wanted = sample.market.query(
        first | {"map": {"price": "close"} | later["map"], "columns": later["columns"]}
    ).df
    for step in (
        {"map": {"price": "close"}},
        {"from": "1h", "group_by": "date", "select": {"price": "last(close)"}},
    ):
        pd.testing.assert_frame_equal(sample.market.query({"steps": [first | step, later]}).df, wanted)


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_the_summary_today_and_annotate_are_in_their_days_terms(symbol):
    sample = jumped(symbol)
    for era, first in enumerate(sample.firsts, start=1):
        when = (first + pd.Timedelta(minutes=40)).tz_localize(None)
        ours, theirs = sample.market, sample.eras[era]
        pd.testing.assert_frame_equal(ours.today(when).levels, theirs.today(when).levels)
        day = str((when + pd.Timedelta(hours=6)).date())
        assert ours.summary(day, "1h").prompt == theirs.summary(day, "1h").prompt
        fills, fields = (
            pd.DataFrame({"entry_time": [when]}),
            {"from_": "daily", "map": {"a": "close", "b": "gap_pct()"}},
        )
        pd.testing.assert_frame_equal(ours.annotate(fills, **fields).df, theirs.annotate(fills, **fields).df)


@pytest.mark.parametrize("report", list_reports(), ids=lambda report: report.name)
def test_every_report_takes_in_the_days_of_a_roll(report):
    sample = jumped("NQ")
    ours, theirs = (market.run_report(report.name).evidence for market in (sample.market, sample.eras[-1]))
    stamps, conditions = ours.columns[0], list(ours.select_dtypes(["bool", "boolean"]))
    pd.testing.assert_frame_equal(ours[[stamps, *conditions]], theirs[[stamps, *conditions]])


def test_rolls_keep_leaves_the_jumps_in():
    market = jumped("NQ").market
    days = market.query("rolls: keep\nfrom: daily\nmap:\n  g: gap()").df
    np.testing.assert_allclose(days["g"], days["open"] - days["close"].shift())
    assert market.query("rolls: keep\nselect: sum(is_roll())").value == 3


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_sql_has_adjusted_prices_beside_the_traded_ones(symbol):
    sample = jumped(symbol)
    found = sample.market.sql("select avg(close), avg(adjusted_close) from ohlcv_1min").df.iloc[0].tolist()
    assert found == pytest.approx(
        [market.bars["close"].mean() for market in (sample.market, sample.eras[-1])]
    )


def test_the_inspector_shows_a_restated_value_beside_the_traded_one(nq):
    result = nq.query("session: RTH\nfrom: daily\nperiod: 2024-12\nwhere: open > prev(close)")
    _, before = result.trace.explain("2024-12-17").parts
    assert (before.as_traded, before.value) == (
        traded := nq.bars["close"]["2024-12-16 16:14"],
        traded + 300.5,
    )
    assert ChartBars(result.plan).jumps == {11: "roll of +300.5"}
