"""Every kind of result has its card, its texts, its inspector page and its pickle from one description."""

import io
import pickle

import pandas as pd
import pytest

import barb_notebook as barb
import barb_widgets
from barb_notebook.data.simulated import simulated_dataset
from barb_notebook.notes import note
from barb_notebook.results import Context, Result, Sheet, parts
from barb_widgets.cards import Card
from barb_widgets.inspector import open_inspector
from tests.agents.samples import write_fills
from tests.widgets.cards.support import Page

STRATEGY = "from: 1h\nstrategy:\n  entry: green()\n  exit_bars: $n\n"
SWEEP = STRATEGY + "sweep: {n: 1..3}\nholdout: '2024-03:'\n"
PORTFOLIO = "symbols: all\nfrom: daily\nportfolio:\n  capital: 1000000\n  hold: close > sma(close, $n)\n"
POOL = "symbols: all\nfrom: daily\nsteps:\n- map: {r: range()}\n- pool: true\n  select: mean(r)"
ASK = {
    "scalar": lambda market, _: market.query("from: daily\nwhere: gap() > 0\nselect: pct(green())"),
    "groups": lambda market, _: market.query("from: daily\ngroup_by: dayname()\nselect: mean(rsi(close))"),
    "picked rows": lambda market, _: market.query("from: daily\nwhere: close > sma(close, 5)"),
    "sql": lambda market, _: market.sql("select trading_date, close from ohlcv_daily"),
    "report": lambda market, _: market.run_report("gap_fill", by="weekday"),
    "summary": lambda market, _: market.summary(),
    "discovery": lambda market, _: market.discover("from: daily\ndiscover: {outcome: forward_return(1)}"),
    "backtest": lambda market, _: market.backtest(STRATEGY + "  capital: 1000000", {"n": 2}),
    "sweep": lambda market, _: market.backtest(SWEEP),
    "today": lambda market, _: market.today(),
    "screen": lambda _, store: store.query(
        "symbols: all\nfrom: daily\nwhere: top(close, 1)\nselect: count()"
    ),
    "pool": lambda _, store: store.query(POOL),
    "screened backtest": lambda _, store: store.backtest("symbols: all\n" + STRATEGY, {"n": 2}),
    "screened sweep": lambda _, store: store.backtest("symbols: all\n" + SWEEP),
    "portfolio": lambda _, store: store.backtest(PORTFOLIO, {"n": 5}),
    "swept portfolio": lambda _, store: store.backtest(PORTFOLIO + "sweep: {n: [3, 5]}"),
    "comparison": lambda market, _: barb.compare(run(market, 1), run(market, 3)),
    "combination": lambda market, _: barb.combine(run(market, 1), run(market, 3)),
    "monte carlo": lambda market, _: run(market, 2).monte_carlo(capital=25_000),
    "trials": lambda market, _: run(market, 2).evaluate(target=3000, max_drawdown=2000),
    "journal": lambda market, _: journal(market),
    "pairing": lambda market, _: barb.compare(journal(market), run(market, 2)).pairing,
    "what if": lambda market, _: journal(market).what_if({"stop_loss": 20}),
    "swept what if": lambda market, _: journal(market).what_if({}, {"stop_loss": [20, 40]}),
}


def run(market, n):
    return market.backtest(STRATEGY, {"n": n})


def journal(market):
    write_fills(market, fills := io.StringIO())
    return barb.journal(pd.read_csv(io.StringIO(fills.getvalue())), market=market)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = barb.Store(tmp_path_factory.mktemp("pickled"))
    for seed, symbol in enumerate(["AAA", "BBB"]):
        store.add(barb.Market(simulated_dataset(symbol, seed, "2024-01-02", "2024-03-28")))
    return store


@pytest.fixture(scope="module", params=ASK)
def result(request, store):
    return ASK[request.param](store.market("AAA"), store)


def pages_of(result):
    inspector = open_inspector(result)
    for tab in range(inspector.html.count('data-act="go"')):
        inspector.act("go", f"0 {tab}")
        assert 'role="alert">' not in inspector.html
        yield Page(inspector.html).text


def test_a_pickle_keeps_the_class_the_card_and_the_text_and_leaves_the_bars(result, store):
    held = pickle.dumps(result)
    again = pickle.loads(pickle.dumps(pickle.loads(held)))
    assert type(again) is type(result) and getattr(barb, type(result).__name__) is type(result)
    assert (again.summary, again.notes) == (result.summary, result.notes)
    pd.testing.assert_frame_equal(again.df, result.df)
    assert barb_widgets.bundle(again) == barb_widgets.bundle(result)
    assert store.market("AAA").dataset.finest.columns["close"][:500].tobytes() not in held
    assert len(Card(again).view().sheet) and again.sheet.table.rows().equals(result.sheet.table.rows())
    assert any("simulated" in page for page in pages_of(again))


def test_every_reader_is_told_the_notes_and_the_inspector_shows_the_models_text(result):
    card, pages = barb_widgets.bundle(result), list(pages_of(result))
    assert result.notes or isinstance(result, barb.Pairing | barb.WhatIfSweep)
    assert all(one in result.summary for one in result.notes if "null" not in one)
    for text in (card["text/plain"], Page(card["text/html"]).text):
        assert all(one in text for one in result.notes)
    assert any(" ".join(result.summary.split()) in page for page in pages)


def test_a_pickled_backtest_keeps_its_figures_and_says_what_needs_the_bars(store):
    run = store.market("AAA").backtest(STRATEGY, {"n": 2})
    again = pickle.loads(pickle.dumps(run))
    changed = again.equity
    changed.iloc[:] = 0
    assert again.equity.equals(run.equity) and again.metrics == run.metrics and again.trace is None
    with pytest.raises(barb.BarbError, match="pickled without its bars"):
        again.candles(0)
    with pytest.raises(barb.BarbError, match="Returns need an account"):
        _ = again.returns


def test_a_pickled_query_still_takes_another_chart(store):
    again = pickle.loads(pickle.dumps(store.market("AAA").query("from: daily\nmap: {r: range()}")))
    assert Card(again, chart="histogram").pieces[2].x_title == "r"


class Tally(Result):
    def _describe(self):
        yield parts.Heading("Tally", self.context, ["by hand"])
        yield parts.Figures([parts.Figure("Net", "+3", ["<after> costs"], "up")])
        yield parts.Notes(self.notes)
        yield parts.Section("Accounts", [parts.Table(Sheet.of(self.df))], to=parts.PEOPLE)


def test_a_new_kind_of_result_needs_only_its_description():
    notes = [note("null_key", count=2), note("no_rows")]
    tally = Tally.from_frame(pd.DataFrame({"account": ["U123"], "net": [3]}), Context("XYZ"), notes)
    assert tally.summary.splitlines() == [
        "XYZ",
        "Tally (by hand)",
        "Net: +3 (<after> costs)",
        "Note: group_by drops 2 rows with a null key.",
        "Note: No row meets the condition.",
    ]
    card = barb_widgets.bundle(pickle.loads(pickle.dumps(tally)), "Mine")
    assert card["text/plain"].startswith("Mine (by hand)\nXYZ\n") and "U123       3" in card["text/plain"]
    shown = Page(card["text/html"]).text
    assert "after" not in Page(card["text/html"]).tags
    assert [shown.index(text) for text in ("<after>", "No row", "U123", "drops")] == sorted(
        shown.index(text) for text in ("<after>", "No row", "U123", "drops")
    )
