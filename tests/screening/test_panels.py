"""Symbols that are laid end to end answer as each does alone."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import barb_notebook as barb
from barb_notebook.instruments.calendars import find_calendar
from barb_notebook.screening import panels, rows
from tests.script.test_properties import FUNCTIONS, call_of

DATES = pd.DatetimeIndex(
    find_calendar("NYSE", "America/New_York").business_days(19360, 19900).astype("M8[D]"), name="date"
)
PRICES = ["open", "high", "low", "close"]


def walk(seed, first=0, last=None):
    rng = np.random.default_rng(seed)
    close = (200 * np.exp(rng.normal(0, 0.012, len(DATES)).cumsum())).round(2)
    opened = (close * (1 + rng.normal(0, 0.004, len(DATES)))).round(2)
    prices = [opened, np.maximum(opened, close) + 0.5, np.minimum(opened, close) - 0.5, close]
    bars = pd.DataFrame(dict(zip(PRICES, prices, strict=True)), DATES)
    return bars.assign(volume=rng.integers(900, 1100, len(DATES)) * 1.0)[first:last]


def split(bars, at, ratio):
    bars = bars.copy()
    bars.loc[DATES[at] :, PRICES] /= ratio
    bars.loc[DATES[at] :, "volume"] *= ratio
    return bars


def rolled(bars, at, gap):
    bars = bars.copy()
    bars.loc[DATES[at] :, PRICES] += gap
    return bars


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    day, flat = [str(date.date()) for date in DATES], walk(8)
    flat.iloc[100:330, :4] = flat["close"].iloc[99]  # on which an RSI forgets nothing
    markets = {
        "AA": (walk(0), {}),
        "BB": (walk(1, 90), {"dividends": {day[200]: 0.7}}),
        "CC": (split(split(walk(2), 120, 4), 365, 1.5), {"splits": {day[120]: 4, day[365]: 1.5}}),
        "DD": (split(walk(3, 0, 300), 299, 0.2), {"splits": {day[299]: 0.2}}),
        "EE": (walk(4).drop(DATES[[50, 250, 251, 368]]), {}),
        "FF": (walk(5, 366), {}),
        "GG": (flat, {}),
        "HH": (walk(9).assign(volume=lambda bars: bars["volume"].mask(bars.index.day == 9)), {}),
        "SPY": (walk(10, 20), {}),
        "ES": (rolled(walk(6), 50, 31.25), {"rolls": {day[50]: 31.25}, "kind": "futures"}),
        "NQ": (rolled(walk(7, 10), 362, -7.5), {"rolls": {day[362]: -7.5}, "kind": "futures"}),
    }
    store = barb.Store(tmp_path_factory.mktemp("panels"))
    for symbol, (bars, options) in markets.items():
        with warnings.catch_warnings(action="ignore"):
            store.add(barb.load(bars, symbol=symbol, **{"kind": "stocks"} | options))
    return store


@pytest.fixture(scope="module")
def markets(store):
    return {symbol: store.market(symbol) for symbol in store.symbols()}


@pytest.fixture
def laid(monkeypatch):
    """The symbols that were in a panel."""
    symbols, run = [], panels.Group.run
    monkeypatch.setattr(panels.Group, "run", lambda group: symbols.extend(group.members) or run(group))
    return symbols


def assert_as_alone(store, markets, query, exact=True):
    alone = {}
    for symbol, market in markets.items():
        try:
            alone[symbol] = market.query(query).df
        except barb.BarbError:
            continue
    if not alone:
        with pytest.raises(barb.BarbError):
            store.query({"symbols": "all", **query})
        return
    found = store.query({"symbols": "all", **query})
    assert found.symbols == list(alone), query
    for symbol, expected in alone.items():
        own = found.df[found.df["symbol"] == symbol].drop(columns="symbol").reset_index(drop=True)
        close_to = {"check_exact": True} if exact else {"rtol": 1e-10}
        pd.testing.assert_frame_equal(
            own, expected, check_dtype=False, obj=f"{symbol} in {query}", **close_to
        )


ON_DAYS = [f for f in FUNCTIONS if not f.reads_minutes and f.form != "aggregate" and f.group != "Context"]


@pytest.mark.parametrize("group", sorted({function.group for function in ON_DAYS}))
def test_every_function(store, markets, group):
    few = {symbol: markets[symbol] for symbol in ("BB", "CC", "FF", "GG", "NQ")}
    chosen = barb.Store(store.root)
    chosen.query = lambda query: store.query(query | {"symbols": list(few)})
    for function in (one for one in ON_DAYS if one.group == group):
        assert_as_alone(chosen, few, {"period": "2024-06-10:2024-06-20", "map": {"x": call_of(function)}})


LEAVES = [
    "close",
    "volume",
    "high - low",
    "gap()",
    "atr(5)",
    "obv()",
    "close * volume",
    "log(close)",
    "dayofweek()",
]
LEAVES += ["of('SPY', change_pct(close, 3))", "of('CC', close)", "days_to_event('FOMC')", "adx(4)", "sar()"]
AROUND = ["sma({}, {})", "ema({}, {})", "rsi({}, {})", "prev({}, {})", "next({}, {})", "change_pct({}, {})"]
AROUND += [
    "rolling_max({}, {})",
    "rolling_std({}, {})",
    "percentrank({}, {})",
    "cummax({}) - {}",
    "cumsum({}) / {}",
]
AROUND += ["streak(rising({}, {}))", "valuewhen(green(), {}) * {}", "cummin({}, since='month') + {}"]
NUMBERS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(str.format, st.sampled_from(AROUND), inner, st.sampled_from([2, 7, 30])),
    max_leaves=3,
).flatmap(lambda text: st.sampled_from([text, f"sma({text}, 3)", f"({text}) - prev(close)"]))
PERIODS = st.sampled_from([None, "2023", "2024-06-26:", "2023-06-20:2023-07-05", "2024-03:", "2024-01-01"])
BARS = st.sampled_from([None, None, "weekly", "weekly", "monthly"])
TOTALS = [
    "count()",
    "mean(x)",
    "last(x)",
    "median(x)",
    "std(close)",
    "last(close) / first(close)",
    "max(high)",
]
TOTALS += ["sum(volume)", "pct(green())", "correlation(x, gap())"]
LATER = [
    {"where": "x > 0"},
    {"map": {"y": "sma(x, 2)"}},
    {"select": "max(x), count()"},
    {"map": {"y": "cumsum(x)"}},
]


@settings(max_examples=80)
@given(
    bars=BARS,
    x=NUMBERS,
    period=PERIODS,
    where=st.sampled_from([None, "x > prev(x)", "close > 210", "close > sma(close, 10)"]),
    first=st.sampled_from([("date desc", 1), ("date desc", 3), ("x", 2), ("volume desc, x", 4), (None, 2)]),
    later=st.sampled_from([None, *LATER]),
)
def test_rows(store, markets, bars, x, period, where, first, later):
    step = {"from": bars, "period": period, "map": {"x": x}, "where": where}
    steps = [step | {"sort": first[0], "limit": first[1]}, later] if later else [step]
    assert_as_alone(store, markets, {"steps": steps})


@settings(max_examples=60)
@given(
    bars=BARS,
    x=NUMBERS,
    period=PERIODS,
    where=st.sampled_from([None, "x > prev(x)", "close > 210"]),
    key=st.sampled_from([None, "year()", "dayname(), green()", "x > 0"]),
    totals=st.lists(st.sampled_from(TOTALS), min_size=1, max_size=2, unique=True),
    later=st.sampled_from([None, {"map": {"y": "change(t0)"}}, {"select": "max(t0)"}]),
)
def test_groups(store, markets, bars, x, period, where, key, totals, later):
    select = {f"t{at}": total for at, total in enumerate(totals)}
    step = {
        "from": bars,
        "period": period,
        "map": {"x": x},
        "where": where,
        "group_by": key,
        "select": select,
    }
    assert_as_alone(store, markets, {"steps": [step, later] if later else [step]}, exact=False)


COMPARED = ["top({}, 2)", "rank({}, across='symbols')", "{0} - median({0}, across='symbols')"]
COMPARED += ["sma(rank({}, across='symbols'), 3)", "bottom({0} / max({0}, across='symbols'), 1)"]
STEPS = [{}, {"where": "top(volume, 3)"}, {"pool": True, "group_by": "date", "select": "max(x), count()"}]


@settings(max_examples=30)
@given(bars=BARS, x=NUMBERS, period=PERIODS, form=st.sampled_from(COMPARED), later=st.sampled_from(STEPS))
def test_comparisons_and_pools(store, bars, x, period, form, later):
    step = {"from": bars, "period": period or "last_9", "map": {"x": form.format(f"({x})")}}
    query = {"symbols": "all", "steps": [step, later] if later else [step]}
    with ThreadPoolExecutor(1) as apart:
        found, expected = store.query(query), store.query(query, executor=apart)
    pd.testing.assert_frame_equal(found.df, expected.df, check_dtype=False, check_exact=True, obj=str(query))
    assert found.failures.keys() == expected.failures.keys()


@pytest.mark.parametrize(
    ("query", "alone"),
    [
        # An RSI reads all history, in which the futures' wide gaps leave some rolls in doubt.
        ("period: last_1\nwhere: rsi(close, 14) < 50 and close > sma(close, 20)", {"DD", "EE", "ES", "NQ"}),
        ("period: 2023-05\nmap:\n  x: change_pct(close, 5) - of('SPY', change_pct(close, 5))", {"FF", "SPY"}),
        ("period: 2023-05\nselect: mean(change(log(close)))", {"CC", "DD", "ES", "NQ", "FF"}),
        ("from: weekly\nperiod: 2023\nselect: mean(change_pct(close))", {"EE", "ES", "NQ", "FF"}),
    ],
)
def test_ordinary_questions_are_laid_end_to_end(store, laid, query, alone):
    store.query(f"symbols: all\n{query}")
    assert set(store.symbols()) - set(laid) == alone


@pytest.mark.parametrize("period", [None, "2023-06:"])
@pytest.mark.parametrize(
    ("bars", "x"),
    [(None, x) for x in ("gap()", "of('EE', gap())", "of('SPY', high_of('week'))", "next(close, 2)")]
    + [("weekly", x) for x in ("gap()", "coalesce(prev(low), 0)", "coalesce(next(low), 0)", "cummax(low)")]
    + [("monthly", "range()")],
)
def test_averages_leave_out_what_each_symbol_would(store, markets, bars, x, period):
    step = {"from": bars, "period": period, "map": {"x": x}}
    assert_as_alone(store, markets, step | {"select": "mean(x), count()"}, exact=False)
    assert_as_alone(store, markets, {"steps": [step, {"select": "std(x)"}]}, exact=False)
    for pooled in ({"select": "mean(x)"}, {"map": {"y": "x - mean(x)"}}):
        query = {"symbols": "all", "steps": [step, {"pool": True, **pooled}]}
        with ThreadPoolExecutor(1) as apart:
            pd.testing.assert_frame_equal(store.query(query).df, store.query(query, executor=apart).df)


def test_a_date_that_all_lack_is_left_out_only_where_it_is_read(tmp_path):
    store, frames = barb.Store(tmp_path), {name: walk(at).drop(DATES[9]) for at, name in enumerate("XYZ")}
    for symbol, bars in frames.items():
        with warnings.catch_warnings(action="ignore"):
            store.add(barb.load(bars, symbol=symbol, kind="stocks"))
    changes = pd.DataFrame({symbol: bars["close"].diff() for symbol, bars in frames.items()}).drop(DATES[10])
    for year in ("2023", "2024"):
        found = store.query({"symbols": "all", "period": year, "select": "mean(change(close))"}).df
        np.testing.assert_allclose(found.iloc[:, -1], changes.loc[year].mean())
        steps = [{"period": year, "map": {"x": "change(close)"}}, {"pool": True, "select": "mean(x)"}]
        pooled = store.query({"symbols": "all", "steps": steps})
        assert pooled.value == pytest.approx(changes.loc[year].mean().mean())


def test_weeks_are_those_of_pandas_and_each_symbol_has_its_own_partial_ends(store, laid):
    result = store.query("symbols: AA, BB, CC, DD\nfrom: weekly\nselect: mean(range()), max(volume)")
    weeks = walk(1, 90).resample("W").agg({"high": "max", "low": "min", "volume": "sum"})
    expected = [(weeks["high"] - weeks["low"])[1:-1].mean(), weeks["volume"].max()]
    assert result.df.iloc[1, 1:].tolist() == pytest.approx(expected) and len(laid) == 4
    with ThreadPoolExecutor(1) as apart:
        assert sorted(result.notes) == sorted(
            store.query({"symbols": laid, **result.query.to_dict()}, executor=apart).notes
        )


def test_a_corrected_dividend_stands_over_its_column(tmp_path):
    store, paid = barb.Store(tmp_path), walk(0).assign(dividend=(np.arange(len(DATES)) == 30) * 5.0)
    store.add(barb.load(paid, symbol="X", kind="stocks"))
    store.add(barb.load(paid, symbol="Y", kind="stocks", dividends={DATES[30].date(): 0.5}))
    assert store.query("symbols: all\nselect: sum(dividend)").df.iloc[:, 1].tolist() == [5, 0.5]


def test_a_column_that_reads_itself(store, markets):
    assert_as_alone(store, markets, {"period": "2024", "map": {"x": "coalesce((prev(x) + close) / 2, open)"}})


def test_only_the_columns_and_dates_that_are_needed_are_read(store, monkeypatch):
    read, make = [], panels.Group._panel
    monkeypatch.setattr(panels.Group, "_panel", lambda group: read.append(make(group)) or read[-1])
    store.query("symbols: AA, BB\nperiod: last_2\nmap:\n  x: change(close, 9)\ncolumns: x")
    store.query("symbols: AA, BB\nsort: date desc\nlimit: 1\nmap:\n  x: prev(high)\ncolumns: x")
    assert [(set(one.columns), one.bounds[-1]) for one in read] == [
        ({"date", "close"}, 22),
        ({"date", "high"}, 4),
    ]


def test_several_panels_are_compared_as_one(store, monkeypatch):
    query = "symbols: SPY, CC, AA, GG, BB\nwhere: top(change_pct(close, 20), 2)"
    whole = store.query(query).df
    monkeypatch.setattr(panels, "_ROWS_IN_A_PANEL", 500)
    pd.testing.assert_frame_equal(store.query(query).df, whole)


def test_notes_count_all_rows_and_each_symbol_keeps_its_own(store, markets, monkeypatch):
    query = {"where": "close > sma(close, 50)"}
    result = store.query({"symbols": "AA, BB, EE", **query})
    assert "Left out 147 rows on which the condition is null." in result.notes
    assert [note for note in result.notes if note.startswith("EE: The data lacks 4 trading dates")]
    for one in (result, pickle.loads(pickle.dumps(result))):
        assert one.notes_by_symbol["BB"] == markets["BB"].query(query).notes
    monkeypatch.setattr(panels, "_FAULTY_ASKED_ALONE", 0)
    assert "EE: Some of these dates are missing" in store.query({"symbols": "AA, EE", **query}).summary


def test_an_entry_that_goes_missing_on_the_way_changes_nothing(store, monkeypatch):
    query = "symbols: AA, BB, CC\nwhere: top(close, 1)"
    expected, asked, ask = store.query(query).df, [], rows.RowsQuestion.__call__
    monkeypatch.setattr(panels.Days, "read_into", lambda *_: False)
    monkeypatch.setattr(rows.RowsQuestion, "__call__", lambda *given: asked.append(1) or ask(*given))
    pd.testing.assert_frame_equal(store.query(query).df, expected)
    assert len(asked) == 6


@pytest.mark.parametrize(
    "portfolio",
    [
        {"hold": "top(change_pct(close, $n), 3)", "weight": "1 / natr(5)", "rebalance": "weekly"},
        {"hold": "close > ema(close, $n)", "leverage": "of('SPY', rsi(close)) / 50", "whole_units": True},
        {"weight": "if(symbol == 'CC', -1, close / cummax(close)) * $n", "rebalance": "daily"},
    ],
)
@pytest.mark.parametrize("fields", [{}, {"period": "2023-06:2024-03", "sweep": {"n": [3, 9]}}])
def test_portfolios(store, laid, portfolio, fields):
    query = {"symbols": "[A-D]?, EE, FF, GG, SPY", "portfolio": {"capital": 1e5, **portfolio}, **fields}
    with ThreadPoolExecutor(1) as apart:
        found, expected = (store.backtest(query, {"n": 20}, executor) for executor in (None, apart))
    assert {"AA", "BB", "CC", "DD"} <= set(laid)
    pd.testing.assert_frame_equal(found.df, expected.df, check_exact=True)
    assert fields or (found.metrics == expected.metrics and found.fills.equals(expected.fills))
